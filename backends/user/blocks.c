#include "user/blocks.h"

#include <stdlib.h>

#include "gpu/drivers/fiber.h"
#include "operations/user.h"
#include "pages.h"

enum {
    SHARED_ALIGNMENT = 64
};

struct block_runner {
    const struct block_launch *launch;
    struct cpu_share share;
    size_t shared_bytes;
    uint32_t running, waiting, fiber_count;
    bool met_barrier, has_diverged;        /* in this block */
    struct fiber fibers[USER_MAX_THREADS]; /* the first is the CPU thread's stack */
};

static _Thread_local struct block_runner *active;

static void yield_to_next(struct block_runner *runner) {
    struct fiber *own = &runner->fibers[runner->running];
    runner->running = runner->running + 1 < runner->launch->threads ? runner->running + 1 : 0;
    fiber_switch(own, &runner->fibers[runner->running]);
}

/* For the first thread: lets each of the others run up to its next barrier, or its end. */
static void run_other_threads(struct block_runner *runner, uint32_t expected_to_wait) {
    runner->waiting = 0;
    yield_to_next(runner);
    runner->has_diverged = runner->waiting != expected_to_wait;
}

void blocks_barrier(uint32_t thread) {
    struct block_runner *runner = active;
    runner->met_barrier = true;
    runner->has_diverged |= thread != runner->running || runner->launch->kernel->is_by_points;
    if (runner->has_diverged)
        return;
    if (thread == 0) {
        run_other_threads(runner, runner->launch->threads - 1);
    } else {
        runner->waiting++;
        yield_to_next(runner);
    }
}

static void run_thread(void) {
    fiber_begin();
    for (struct block_runner *runner = active;; yield_to_next(runner)) {
        struct cpu_share share = runner->share;
        share.first = runner->running;
        share.end = share.first + 1;
        runner->launch->kernel->run(share, runner->launch->arguments_end);
    }
}

static akd_status prepare_runner(struct block_runner **made, const struct block_launch *launch,
                                 struct failure *failure) {
    struct block_runner *runner = *made = *made ? *made : calloc(1, sizeof *runner);
    if (!runner)
        return fail_errno(failure, "cannot make a block's threads");
    for (; !launch->kernel->is_by_points && runner->fiber_count + 1 < launch->threads;
         runner->fiber_count++)
        if (!fiber_create(&runner->fibers[runner->fiber_count + 1], run_thread,
                          runner->fiber_count))
            return fail_errno(failure, "cannot make a block's threads");
    size_t bytes = round_up(launch->kernel->shared_bytes, SHARED_ALIGNMENT);
    if (runner->shared_bytes < bytes) {
        free(runner->share.shared);
        runner->share.shared = aligned_alloc(SHARED_ALIGNMENT, bytes);
        runner->shared_bytes = runner->share.shared ? bytes : 0;
        if (!runner->share.shared)
            return fail_errno(failure, "cannot make %zu bytes of shared memory", bytes);
    }
    runner->launch = launch;
    runner->share.blocks = launch->blocks;
    return AKD_OK;
}

static void run_share(struct block_runner *runner, int64_t first, int64_t end) {
    runner->met_barrier = false;
    runner->share.first = first;
    runner->share.end = end;
    runner->launch->kernel->run(runner->share, runner->launch->arguments_end);
    if (runner->met_barrier && !runner->has_diverged)
        run_other_threads(runner, 0);
}

akd_status blocks_run(struct block_runner **made, const struct block_launch *launch, int64_t first,
                      int64_t end, struct failure *failure) {
    TRY(prepare_runner(made, launch, failure));
    struct block_runner *runner = active = *made;
    if (launch->kernel->is_by_points) {
        run_share(runner, first, end);
        return runner->has_diverged
                   ? fail(failure, AKD_DEVICE_FAILED, "an EACH has no barriers: make it a KERNEL")
                   : AKD_OK;
    }
    for (runner->share.block = (uint32_t)first; runner->share.block < end; runner->share.block++) {
        run_share(runner, 0, launch->threads);
        if (runner->has_diverged)
            return fail(failure, AKD_DEVICE_FAILED,
                        "only some threads of block %u reached a barrier: `sim` gives the line",
                        runner->share.block);
    }
    return AKD_OK;
}

void blocks_free(struct block_runner *runner) {
    if (!runner)
        return;
    while (runner->fiber_count > 0)
        fiber_destroy(&runner->fibers[runner->fiber_count--]);
    free(runner->share.shared);
    free(runner);
}
