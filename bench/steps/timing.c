#include "timing.h"

#include "clock.h"
#include "counts.h"
#include "run.h"

enum {
    RUNS = 3,
    MOST_CALLS = 1 << 20
};

/* A back end that times the CPU's `plan`, and notes every call of a run in turn. */
struct stopwatch {
    struct backend backend;
    struct cpu_backend *cpu;
    int64_t last_ns;
    int64_t count, known; /* calls in this run, and in the runs before */
    struct timed_call {
        enum call_kind kind;
        int64_t ns;
    } calls[MOST_CALLS];
};

static int64_t thread_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Notes the time since the last call ended. */
static void note_call(struct stopwatch *watch, enum call_kind kind) {
    int64_t ns = thread_ns() - watch->last_ns;
    if (watch->count < MOST_CALLS) {
        struct timed_call *call = &watch->calls[watch->count];
        bool is_known = watch->count++ < watch->known && call->kind == kind;
        *call = (struct timed_call){kind, is_known ? smaller(call->ns, ns) : ns};
    }
    watch->last_ns = thread_ns();
}

static akd_status plan(struct backend *backend, const struct job *job, struct workspace *workspace,
                       struct plan **made, struct failure *failure) {
    struct stopwatch *watch = (struct stopwatch *)backend;
    note_call(watch, CALL_ADVANCE);
    akd_status status =
        watch->cpu->backend.plan(&watch->cpu->backend, job, workspace, made, failure);
    note_call(watch, CALL_PLAN);
    return status;
}

/* The steps go to each of the back end's threads in turn. */
static akd_status run_once(struct stopwatch *watch, const struct job *job, struct block_pool *pool,
                           struct failure *failure) {
    struct run run;
    run_init(&run, &watch->backend, pool, job);
    watch->known = watch->count;
    watch->count = 0;
    watch->last_ns = thread_ns();
    akd_status status;
    int64_t steps;
    do {
        status = run_advance(&run, &steps, failure);
        note_call(watch, CALL_ADVANCE);
        for (int64_t index = 0; status == AKD_OK && index < steps; index++) {
            run_step(&run, index, (int)(index % watch->cpu->backend.threads));
            note_call(watch, CALL_STEP);
        }
    } while (status == AKD_OK && steps > 0);
    run_finish(&run, &(struct profile){0});
    note_call(watch, CALL_FINISH);
    return status;
}

static akd_status run_with_outputs(struct stopwatch *watch, struct job job, struct block_pool *pool,
                                   struct failure *failure) {
    struct workspace outputs;
    workspace_init(&outputs, pool);
    akd_status status = AKD_OK;
    FOR_EACH_OUTPUT (slot, &job) {
        struct operand *output = &job.operands[slot];
        if (output->bytes &&
            !(output->data = workspace_take(&outputs, (size_t)output->bytes, failure)))
            status = AKD_NO_MEMORY;
    }
    if (status == AKD_OK)
        status = run_once(watch, &job, pool, failure);
    workspace_release(&outputs);
    return status;
}

static int64_t estimate_parallel_ns(const struct stopwatch *watch) {
    int64_t ns = 0, phase_ns = 0, longest_step_ns = 0;
    for (const struct timed_call *call = watch->calls; call < watch->calls + watch->count; call++) {
        if (call->kind == CALL_STEP) {
            phase_ns += call->ns;
            longest_step_ns = larger(longest_step_ns, call->ns);
        } else {
            ns += larger(longest_step_ns, phase_ns / watch->cpu->backend.threads) + call->ns;
            phase_ns = longest_step_ns = 0;
        }
    }
    return ns;
}

static struct longest_calls find_longest(const struct stopwatch *watch) {
    struct longest_calls longest = {.parallel_ns = estimate_parallel_ns(watch)};
    int64_t phase = 0;
    for (const struct timed_call *call = watch->calls; call < watch->calls + watch->count; call++) {
        bool is_step = call->kind == CALL_STEP;
        phase += is_step && call[-1].kind != CALL_STEP;
        longest.phase = is_step && call->ns > longest.ns[CALL_STEP] ? phase : longest.phase;
        longest.ns[call->kind] = larger(longest.ns[call->kind], call->ns);
        longest.steps += is_step;
        longest.total_ns += call->ns;
    }
    return longest;
}

static void free_memory(struct cpu_backend *cpu, const struct job *job, struct block_pool *pool) {
    cpu->backend.detach(&cpu->backend, job->input->buffer.start);
    block_pool_trim(pool);
}

akd_status time_calls(struct cpu_backend *cpu, const struct job *job, bool is_cold,
                      struct longest_calls *longest, struct failure *failure) {
    static struct stopwatch watch;
    watch.backend.plan = plan;
    watch.cpu = cpu;
    watch.count = 0;
    struct block_pool pool;
    block_pool_init(&pool, SIZE_MAX);
    akd_status status = AKD_OK;
    for (int turn = 0; turn < RUNS + !is_cold && status == AKD_OK; turn++) {
        status = run_with_outputs(&watch, *job, &pool, failure);
        if (is_cold)
            free_memory(cpu, job, &pool);
    }
    free_memory(cpu, job, &pool);
    *longest = find_longest(&watch);
    return status;
}
