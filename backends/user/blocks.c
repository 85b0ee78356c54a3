#include "user/blocks.h"

#include <stdlib.h>

#include "gpu/drivers/fiber.h"
#include "operations/user.h"
#include "pages.h"

enum {
    SHARED_ALIGNMENT = 64
};

struct team {
    const struct block_launch *launch;
    struct cpu_share share;
    size_t shared_bytes;
    uint32_t running, waiting, fiber_count;
    bool met_barrier, has_diverged;        /* in this block */
    struct fiber fibers[USER_MAX_THREADS]; /* the first is the CPU thread's stack */
};

static _Thread_local struct team *active;

static void pass_on(struct team *team) {
    struct fiber *own = &team->fibers[team->running];
    team->running = team->running + 1 < team->launch->threads ? team->running + 1 : 0;
    fiber_switch(own, &team->fibers[team->running]);
}

/* For the first thread: lets each of the others run up to its next barrier, or its end. */
static void go_round(struct team *team, uint32_t expected_to_wait) {
    team->waiting = 0;
    pass_on(team);
    team->has_diverged = team->waiting != expected_to_wait;
}

void blocks_barrier(uint32_t thread) {
    struct team *team = active;
    team->met_barrier = true;
    team->has_diverged |= thread != team->running || team->launch->kernel->is_by_points;
    if (team->has_diverged)
        return;
    if (thread == 0) {
        go_round(team, team->launch->threads - 1);
    } else {
        team->waiting++;
        pass_on(team);
    }
}

static void run_thread(void) {
    fiber_begin();
    for (struct team *team = active;; pass_on(team)) {
        struct cpu_share share = team->share;
        share.first = team->running;
        share.end = share.first + 1;
        team->launch->kernel->run(share, team->launch->arguments_end);
    }
}

static akd_status equip(struct team **made, const struct block_launch *launch,
                        struct failure *failure) {
    struct team *team = *made = *made ? *made : calloc(1, sizeof *team);
    if (!team)
        return fail_errno(failure, "cannot make a block's threads");
    for (; !launch->kernel->is_by_points && team->fiber_count + 1 < launch->threads;
         team->fiber_count++)
        if (!fiber_create(&team->fibers[team->fiber_count + 1], run_thread, team->fiber_count))
            return fail_errno(failure, "cannot make a block's threads");
    size_t bytes = round_up(launch->kernel->shared_bytes, SHARED_ALIGNMENT);
    if (team->shared_bytes < bytes) {
        free(team->share.shared);
        team->share.shared = aligned_alloc(SHARED_ALIGNMENT, bytes);
        team->shared_bytes = team->share.shared ? bytes : 0;
        if (!team->share.shared)
            return fail_errno(failure, "cannot make %zu bytes of shared memory", bytes);
    }
    team->launch = launch;
    team->share.blocks = launch->blocks;
    return AKD_OK;
}

static void run_share(struct team *team, int64_t first, int64_t end) {
    team->met_barrier = false;
    team->share.first = first;
    team->share.end = end;
    team->launch->kernel->run(team->share, team->launch->arguments_end);
    if (team->met_barrier && !team->has_diverged)
        go_round(team, 0);
}

akd_status blocks_run(struct team **made, const struct block_launch *launch, int64_t first,
                      int64_t end, struct failure *failure) {
    TRY(equip(made, launch, failure));
    struct team *team = active = *made;
    if (launch->kernel->is_by_points) {
        run_share(team, first, end);
        return team->has_diverged
                   ? fail(failure, AKD_DEVICE_FAILED, "an EACH has no barriers: make it a KERNEL")
                   : AKD_OK;
    }
    for (team->share.block = (uint32_t)first; team->share.block < end; team->share.block++) {
        run_share(team, 0, launch->threads);
        if (team->has_diverged)
            return fail(failure, AKD_DEVICE_FAILED,
                        "only some threads of block %u reached a barrier: `sim` gives the line",
                        team->share.block);
    }
    return AKD_OK;
}

void blocks_free(struct team *team) {
    if (!team)
        return;
    while (team->fiber_count > 0)
        fiber_destroy(&team->fibers[team->fiber_count--]);
    free(team->share.shared);
    free(team);
}
