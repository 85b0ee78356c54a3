#include "workers/crew.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "clock.h"
#include "placement.h"

enum {
    /* On other CPUs, before a thread gets on with its own work. */
    WAKES_PER_THREAD = 3,
    /* The lock is held for well under this, and to sleep on it would cost ten times as much. */
    LOCK_SPIN_NS = 4000,
};

void crew_lock(struct crew *crew) {
    if (pthread_mutex_trylock(&crew->lock) == 0)
        return;
    for (int64_t end = clock_ns() + LOCK_SPIN_NS; clock_ns() < end;)
        if (pthread_mutex_trylock(&crew->lock) == 0)
            return;
    pthread_mutex_lock(&crew->lock);
}

static struct lane *lane_on(const struct crew *crew, int cpu) {
    for (struct lane *lane = crew->lanes; cpu >= 0 && lane < crew->lanes + crew->count; lane++)
        if (lane->cpu == cpu)
            return lane;
    return NULL;
}

static bool claim_sleeper(struct crew *crew, struct lane *lane) {
    if (!lane || crew->owed_wakes == 0 || lane->state != LANE_ASLEEP)
        return false;
    lane->state = LANE_WORKING;
    crew->sleepers--;
    crew->owed_wakes--;
    return true;
}

/* The lane on this CPU is the first choice, since the loop is about to leave it idle. It is woken
 * last, in case it takes over at once. */
void crew_unlock(struct crew *crew) {
    struct lane *woken[1 + WAKES_PER_THREAD];
    int count = 0;
    struct lane *nearest = crew->owed_wakes > 0 ? lane_on(crew, sched_getcpu()) : NULL;
    if (claim_sleeper(crew, nearest))
        woken[count++] = nearest;
    int most = count + WAKES_PER_THREAD;
    for (int at = 0; crew->owed_wakes > 0 && count < most && at < crew->count; at++)
        if (claim_sleeper(crew, &crew->lanes[at]))
            woken[count++] = &crew->lanes[at];
    pthread_mutex_unlock(&crew->lock);
    while (count > 0)
        sem_post(&woken[--count]->wake);
}

/* Gives how many more are wanted. */
static int64_t call_spinners(struct crew *crew, int64_t lanes) {
    for (struct lane *lane = crew->lanes; lanes > 0 && lane < crew->lanes + crew->count; lane++) {
        if (lane->state == LANE_SPINNING) {
            atomic_store_explicit(&lane->state, LANE_WORKING, memory_order_relaxed);
            lanes--;
        }
    }
    return lanes;
}

void crew_call(struct crew *crew, int64_t lanes) {
    int64_t owed = crew->owed_wakes + call_spinners(crew, lanes);
    crew->owed_wakes = owed < crew->sleepers ? (int)owed : crew->sleepers;
}

void crew_call_spinners(struct crew *crew) {
    call_spinners(crew, crew->count);
}

bool crew_is_awake_on(const struct crew *crew, int cpu) {
    const struct lane *lane = lane_on(crew, cpu);
    return lane && lane->state != LANE_ASLEEP;
}

bool lane_spin(struct lane *lane, int64_t longest_ns) {
    lane->state = LANE_SPINNING;
    crew_unlock(lane->crew);
    for (int64_t end = clock_ns() + longest_ns; lane->state == LANE_SPINNING && clock_ns() < end;)
        continue;
    crew_lock(lane->crew);
    return atomic_exchange(&lane->state, LANE_WORKING) == LANE_WORKING;
}

void lane_sleep(struct lane *lane) {
    lane->state = LANE_ASLEEP;
    lane->crew->sleepers++;
    crew_unlock(lane->crew);
    while (sem_wait(&lane->wake) != 0)
        continue;
    crew_lock(lane->crew);
}

static void *run_lane(void *context) {
    struct lane *lane = context;
    if (lane->cpu >= 0)
        placement_keep_to_cpu(lane->cpu);
    crew_lock(lane->crew);
    lane->crew->serve(lane);
    crew_unlock(lane->crew);
    return NULL;
}

int crew_start(struct crew *crew, int count, void (*serve)(struct lane *lane)) {
    *crew = (struct crew){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .serve = serve,
        .lanes = aligned_alloc(_Alignof(struct lane), (size_t)count * sizeof(struct lane))};
    int error = crew->lanes ? 0 : ENOMEM;
    crew_lock(crew);
    placement_begin_spawning();
    while (!error && crew->count < count) {
        struct lane *lane = &crew->lanes[crew->count];
        *lane = (struct lane){
            .number = crew->count, .cpu = placement_cpu_for(crew->count, count), .crew = crew};
        sem_init(&lane->wake, 0, 0);
        error = pthread_create(&lane->thread, NULL, run_lane, lane);
        crew->count += !error;
    }
    placement_end_spawning();
    crew_unlock(crew);
    return error;
}

void crew_stop(struct crew *crew) {
    crew_lock(crew);
    crew->is_closing = true;
    crew_call(crew, crew->count);
    crew_unlock(crew);
    for (int number = 0; number < crew->count; number++)
        pthread_join(crew->lanes[number].thread, NULL);
    free(crew->lanes);
}
