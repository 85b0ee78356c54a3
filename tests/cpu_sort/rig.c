#include "rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "job_check.h"
#include "operations/ordering.h"
#include "reference/number.h"
#include "run.h"
#include "suite/random.h"
#include "test.h"

static void *allocate(int64_t bytes) {
    void *memory = malloc((size_t)bytes);
    ck_assert_ptr_nonnull(memory);
    return memory;
}

void *trial_input(const struct sort_trial *trial) {
    return allocate(trial->length * type_size(trial->type));
}

static struct job make_job(const struct sort_trial *trial, void *input) {
    struct job job = {
        .operation = trial->operation,
        .flags = trial->variant % 4 == 3 ? JOB_DESCENDING : 0,
        .input[0] =
            {.type = trial->type, .outer = 1, .length = trial->length, .inner = 1, .data = input},
        .output[OUTPUT_INDICES].type = trial->operation == OPERATION_ARGSORT ? AKD_I64 : 0,
        .input[SORT_PAYLOAD].item_bytes = trial->operation == OPERATION_SORT_BY_KEY ? 4 : 0};
    job_pack_strides(&job);
    ck_assert_int_eq(job_check(&job, &(struct failure){0}), AKD_OK);
    for (enum slot slot = SLOT_INPUT + 1; slot < SLOT_COUNT; slot++)
        job.operands[slot].data =
            job.operands[slot].bytes ? allocate(job.operands[slot].bytes) : NULL;
    for (int64_t at = 0; job.input[SORT_PAYLOAD].data && at < job.input->length; at++)
        ((uint32_t *)job.input[SORT_PAYLOAD].data)[at] = (uint32_t)at;
    return job;
}

static void rewrite_input(const struct job *job, struct random *random) {
    int64_t start = random_below(random, job->input->bytes);
    int64_t bytes = random_below(random, job->input->bytes - start) / 8;
    memset((char *)job->input->data + start, (int)random_below(random, 256), (size_t)bytes);
}

/* Steps go to threads at random, as they do when other jobs share them. */
static size_t run_job(const struct sort_trial *trial, const struct job *job) {
    static const char *const isas[] = {"avx512", "avx2", "baseline"};
    static const int thread_counts[] = {1, 2, 3, 16, 64};
    int threads = thread_counts[trial->variant % (int)COUNT_OF(thread_counts)];
    struct random random = {(uint64_t)trial->variant};
    struct failure failure;
    struct cpu_backend cpu;
    struct block_pool pool;
    struct run run;
    struct profile profile = {0};
    ck_assert_int_eq(cpu_backend_init(&cpu, threads, isas[trial->variant % 3], &failure), AKD_OK);
    block_pool_init(&pool, 0);
    run_init(&run, &cpu.backend, &pool, job);
    for (int64_t steps = 1; steps > 0;) {
        ck_assert_int_eq(run_advance(&run, &steps, &failure), AKD_OK);
        for (int64_t step = 0; step < steps; step++) {
            run_step(&run, step, (int)random_below(&random, threads));
            if (trial->rewritten)
                rewrite_input(job, &random);
        }
    }
    run_finish(&run, &profile);
    return profile.workspace_bytes;
}

/* Negative, zero or positive, as `one` belongs before, beside or after `other`. */
static int compare(const struct job *job, uint64_t one, uint64_t other) {
    number first = number_of_bits(one, job->input->type),
           second = number_of_bits(other, job->input->type);
    if (isnan(first) || isnan(second))
        return !!isnan(first) - !!isnan(second);
    return ((first > second) - (first < second)) * (job_has(job, JOB_DESCENDING) ? -1 : 1);
}

static uint64_t hash(uint64_t bits) {
    return random_bits(&(struct random){bits});
}

static void check_values(const struct job *job) {
    uint64_t difference = 0, previous = 0;
    for (int64_t at = 0; at < job->input->length; at++) {
        uint64_t bits = element_load(job->output->data, at, job->input->type);
        if (at > 0 && bits != previous && compare(job, previous, bits) > 0)
            ck_abort_msg("result %lld is out of order", (long long)at);
        difference += hash(bits) - hash(element_load(job->input->data, at, job->input->type));
        previous = bits;
    }
    ck_assert_msg(difference == 0, "the result is no permutation of the input");
}

static int64_t index_at(const struct job *job, int64_t at) {
    return job->operation == OPERATION_ARGSORT ? ((int64_t *)job->output[OUTPUT_INDICES].data)[at]
                                               : ((uint32_t *)job->output[SORTED_PAYLOAD].data)[at];
}

static void check_permutation(const struct job *job) {
    bool *seen = memset(allocate(job->input->length), 0, (size_t)job->input->length);
    for (int64_t at = 0; at < job->input->length; at++) {
        int64_t index = index_at(job, at);
        if (index < 0 || index >= job->input->length || seen[index])
            ck_abort_msg("index %lld is out of range or repeated", (long long)at);
        seen[index] = true;
    }
    free(seen);
}

static void check_stable_order(const struct job *job) {
    uint64_t previous = 0;
    for (int64_t at = 0; at < job->input->length; at++) {
        uint64_t bits = element_load(job->input->data, index_at(job, at), job->input->type);
        int order = at == 0 ? -1 : bits == previous ? 0 : compare(job, previous, bits);
        if (order > 0 || (order == 0 && index_at(job, at) < index_at(job, at - 1)))
            ck_abort_msg("index %lld is out of order", (long long)at);
        if (job->output->data && element_load(job->output->data, at, job->input->type) != bits)
            ck_abort_msg("key %lld has left its value", (long long)at);
        previous = bits;
    }
}

static double run_and_check(const struct sort_trial *trial, void *input, bool outputs_are_private) {
    struct job job = make_job(trial, input);
    FOR_EACH_OUTPUT (slot, &job)
        job.operands[slot].memory = outputs_are_private ? MEMORY_PRIVATE : MEMORY_SHARED;
    size_t workspace_bytes = run_job(trial, &job);
    if (trial->operation != OPERATION_SORT)
        check_permutation(&job);
    if (!trial->rewritten)
        (trial->operation == OPERATION_SORT ? check_values : check_stable_order)(&job);
    int64_t operand_bytes = 0;
    FOR_EACH_OPERAND (slot, &job) {
        operand_bytes += job.operands[slot].bytes;
        free(job.operands[slot].data);
    }
    return (double)workspace_bytes / (double)operand_bytes;
}

double run_trial(const struct sort_trial *trial, void *input) {
    return run_and_check(trial, input, false);
}

double run_private_trial(const struct sort_trial *trial, void *input) {
    return run_and_check(trial, input, true);
}
