#include "workers/crew.h"

#include <sched.h>

#include "placement.h"
#include "test_daemon.h"

enum {
    /* Far more than one thread wakes. */
    LANES = 37
};

static int tickets, cpus_of_lane[CPU_SETSIZE + 1];
static pthread_barrier_t meetings[LANES + 1], *meeting;

static int allowed_cpus(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

/* A lane that takes a ticket does nothing more until every ticket is taken. */
static void meet(struct lane *lane) {
    cpus_of_lane[lane->number] = allowed_cpus();
    while (!lane->crew->is_closing) {
        if (tickets > 0) {
            tickets--;
            pthread_barrier_t *own = meeting;
            crew_unlock(lane->crew);
            pthread_barrier_wait(own);
            crew_lock(lane->crew);
        } else if (lane->number % 2 || !lane_spin(lane, 1000)) {
            if (tickets == 0 && !lane->crew->is_closing)
                lane_sleep(lane);
        }
    }
}

TEST(a_call_brings_as_many_lanes_as_it_asks_for) {
    struct crew crew;
    ck_assert_int_eq(crew_start(&crew, LANES, meet), 0);
    for (int wanted = 1; wanted <= LANES; wanted++) {
        crew_lock(&crew);
        meeting = &meetings[wanted];
        pthread_barrier_init(meeting, NULL, (unsigned)wanted + 1);
        tickets = wanted;
        crew_call(&crew, wanted);
        crew_unlock(&crew);
        pthread_barrier_wait(meeting);
    }
    crew_stop(&crew);
    ck_assert_int_eq(tickets, 0);
}

TEST(new_threads_do_not_inherit_the_cpu_that_the_loop_is_kept_to) {
    int cpus = allowed_cpus();
    placement_keep_loop_to_cpu(sched_getcpu());
    ck_assert_int_eq(allowed_cpus(), 1);
    struct crew crew;
    ck_assert_int_eq(crew_start(&crew, cpus + 1, meet), 0);
    crew_stop(&crew);
    for (int lane = 0; lane <= cpus; lane++)
        ck_assert_int_eq(cpus_of_lane[lane], cpus);
}
