#include "run.h"

#include <string.h>

#include "counts.h"
#include "float_mode.h"
#include "job_check.h"
#include "operations/scan.h"

/* What one step of a commit copies. */
#define COMMIT_STEP_BYTES (INT64_C(1) << 20)

void run_init(struct run *run, struct backend *backend, struct block_pool *pool,
              const struct job *job) {
    run->backend = backend;
    run->job = job;
    run->plan = NULL;
    run->stage = RUN_NEW;
    run->in_place = job_is_in_place(job);
    workspace_init(&run->workspace, pool);
}

/* Points an operand at new workspace, in the run's own copy of the job. Most jobs need no copy. */
static akd_status move_to_workspace(struct run *run, enum slot slot, struct failure *failure) {
    struct job *job = &run->moved;
    if (run->job != job)
        *job = *run->job;
    run->job = job;
    struct operand *operand = &job->operands[slot];
    operand->is_unwanted = !operand->data;
    operand->memory = MEMORY_PRIVATE;
    operand->data = workspace_take(&run->workspace, (size_t)operand->bytes, failure);
    return operand->data ? AKD_OK : AKD_NO_MEMORY;
}

static bool needs_own_memory(const struct operand *output, bool in_place) {
    return !output->data || (in_place && !output->is_resident);
}

int64_t run_copy_bytes(const struct job *job) {
    bool in_place = job_is_in_place(job);
    int64_t bytes = job->offsets.bytes;
    FOR_EACH_OUTPUT (slot, job)
        if (needs_own_memory(&job->operands[slot], in_place))
            bytes += job->operands[slot].bytes;
    return bytes;
}

/* Sets `steps` only if the copy takes several. */
static akd_status copy_offsets(struct run *run, int64_t *steps, struct failure *failure) {
    run->offsets = (struct own_offsets){.job = &run->moved, .shared = job_offsets(run->job)};
    TRY(move_to_workspace(run, SLOT_OFFSETS, failure));
    scan_note_in_place(&run->moved);
    if (own_offsets_steps(&run->offsets) > 1)
        *steps = own_offsets_steps(&run->offsets);
    else
        own_offsets_copy(&run->offsets, 0);
    return AKD_OK;
}

/* Leaves the plan NULL if the job has no output. */
static akd_status make_plan(struct run *run, struct failure *failure) {
    const struct job *job = run->job;
    if (job_has(job, JOB_RAGGED))
        TRY(own_offsets_check(&run->offsets, failure));

    bool has_output = false;
    FOR_EACH_OUTPUT (slot, job) {
        const struct operand *output = &job->operands[slot];
        void *destination = output->is_resident ? NULL : output->data;
        run->commits[slot - SLOT_OUTPUT].destination = destination;
        has_output |= output->bytes > 0;
        if (output->bytes && needs_own_memory(output, run->in_place))
            TRY(move_to_workspace(run, slot, failure));
    }
    if (!has_output)
        return AKD_OK;
    struct plan *plan;
    TRY(run->backend->plan(run->backend, run->job, &run->workspace, &plan, failure));
    run->plan = plan;
    return AKD_OK;
}

/* Gives the number of steps. */
static int64_t begin_commit(struct run *run) {
    int64_t steps = 0;
    FOR_EACH_OUTPUT (slot, run->job) {
        struct commit *commit = &run->commits[slot - SLOT_OUTPUT];
        commit->bytes = commit->destination ? job_written_bytes(run->job, slot) : 0;
        steps += divide_up(commit->bytes, COMMIT_STEP_BYTES);
    }
    return steps;
}

static void commit(struct run *run, int64_t index) {
    const struct commit *each = run->commits;
    for (; index >= divide_up(each->bytes, COMMIT_STEP_BYTES); each++)
        index -= divide_up(each->bytes, COMMIT_STEP_BYTES);
    int64_t start = index * COMMIT_STEP_BYTES;
    memcpy(each->destination + start, (char *)run->job->output[each - run->commits].data + start,
           (size_t)smaller(each->bytes - start, COMMIT_STEP_BYTES));
}

static void record_commit(const struct run *run, enum commit_state state) {
    if (run->job->context && run->job->context->commit_word)
        __atomic_store_n(run->job->context->commit_word, state, __ATOMIC_SEQ_CST);
}

akd_status run_advance(struct run *run, int64_t *steps, struct failure *failure) {
    *steps = 0;
    if (run->stage == RUN_NEW) {
        if (run->job->context)
            cache_quota_enforce(run->job->context->cache_quota);
        if (job_has(run->job, JOB_RAGGED))
            TRY(copy_offsets(run, steps, failure));
        run->stage = RUN_COPYING_OFFSETS;
    }
    if (run->stage == RUN_COPYING_OFFSETS) {
        if (*steps > 0)
            return AKD_OK;
        TRY(make_plan(run, failure));
        run->stage = run->plan ? RUN_COMPUTING : RUN_ENDED;
    }
    if (run->stage == RUN_COMPUTING) {
        TRY(run->plan->advance(run->plan, steps, failure));
        if (*steps > 0)
            return AKD_OK;
        if (run->in_place) {
            run->stage = RUN_COMMITTING;
            record_commit(run, COMMIT_BEGUN);
            *steps = begin_commit(run);
            return AKD_OK;
        }
    }
    if (run->stage == RUN_COMMITTING)
        record_commit(run, COMMIT_DONE);
    run->stage = RUN_ENDED;
    return AKD_OK;
}

void run_step(struct run *run, int64_t index, int thread) {
    if (run->stage == RUN_COMMITTING)
        commit(run, index);
    else if (run->stage == RUN_COPYING_OFFSETS)
        own_offsets_copy(&run->offsets, index);
    else
        run->plan->step(run->plan, index, thread);
}

bool run_can_stop(const struct run *run) {
    if (run->stage == RUN_COMPUTING && run->backend->is_committing)
        return !run->backend->is_committing(run->plan);
    return run->stage < RUN_COMMITTING;
}

void run_finish(struct run *run, struct profile *profile) {
    profile->workspace_bytes += run->workspace.taken_bytes;
    if (run->plan && run->plan->finish)
        run->plan->finish(run->plan, profile);
    workspace_release(&run->workspace);
}

static akd_status run_phases(struct run *run, const struct run_guard *guard,
                             struct failure *failure) {
    int64_t steps;
    do {
        TRY(run_advance(run, &steps, failure));
        for (int64_t index = 0; index < steps; index++) {
            if (guard && run_can_stop(run))
                TRY(guard->check(guard->context, failure));
            run_step(run, index, 0);
        }
    } while (steps > 0);
    return AKD_OK;
}

akd_status run_here(struct backend *backend, struct block_pool *pool, const struct job *job,
                    const struct run_guard *guard, struct profile *profile,
                    struct failure *failure) {
    struct run run;
    float_mode callers_mode = float_mode_reset();
    run_init(&run, backend, pool, job);
    akd_status status = run_phases(&run, guard, failure);
    run_finish(&run, profile);
    float_mode_restore(callers_mode);
    return status;
}
