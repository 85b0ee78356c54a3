#include "rig.h"

#include <stdlib.h>
#include <string.h>

#include "common/float_bits.h"
#include "counts.h"
#include "cpu/cpu.h"
#include "job_check.h"
#include "operations/ordering.h"
#include "reference/number.h"
#include "reference/reference.h"
#include "run.h"
#include "suite/random.h"
#include "test.h"

static void *allocate(int64_t bytes) {
    void *memory = malloc((size_t)bytes);
    ck_assert_ptr_nonnull(memory);
    return memset(memory, 0x5a, (size_t)bytes); /* so that an output left unwritten shows */
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it loses a pointer that is stored at a variable slot */
struct trial trial_of(struct job job, enum input_kind kind, int variant) {
    job_pack_strides(&job);
    struct failure failure;
    ck_assert_msg(job_check(&job, &failure) == AKD_OK, "%s", failure.message);
    FOR_EACH_OPERAND (slot, &job)
        if (job.operands[slot].bytes && slot != SLOT_OFFSETS)
            job.operands[slot].data = allocate(job.operands[slot].bytes);
    input_fill(kind, job.input->type, job.input->data, job_elements(&job), (uint64_t)variant);
    if (job.input[SORT_PAYLOAD].data)
        input_fill(INPUT_ANY_BITS, AKD_I64, job.input[SORT_PAYLOAD].data,
                   job.input[SORT_PAYLOAD].bytes / type_size(AKD_I64), 1);
    return (struct trial){.job = job, .variant = variant};
}

void trial_omit(struct trial *trial, enum slot slot) {
    free(trial->job.operands[slot].data);
    trial->job.operands[slot].data = NULL;
}

static void rewrite_input(const struct job *job, struct random *random) {
    int64_t start = random_below(random, job->input->bytes);
    int64_t bytes = random_below(random, job->input->bytes - start);
    memset((char *)job->input->data + start, (int)random_below(random, 256), (size_t)bytes);
}

void trial_perform(struct trial *trial) {
    static const char *const isas[] = {"avx512", "avx2", "baseline"};
    static const int thread_counts[] = {1, 2, 3, 16};
    int threads = thread_counts[trial->variant % 4];
    struct random random = {(uint64_t)trial->variant};
    struct failure failure;
    struct cpu_backend cpu;
    struct block_pool pool;
    struct run run;
    struct profile profile = {0};
    ck_assert_int_eq(cpu_backend_init(&cpu, threads, isas[trial->variant % 3], &failure), AKD_OK);
    block_pool_init(&pool, 0);
    run_init(&run, &cpu.backend, &pool, &trial->job);
    for (int64_t steps = 1; steps > 0; trial->phases += steps > 0) {
        ck_assert_int_eq(run_advance(&run, &steps, &failure), AKD_OK);
        for (int64_t step = 0; step < steps; step++) {
            run_step(&run, step, (int)random_below(&random, threads));
            if (trial->rewritten)
                rewrite_input(&trial->job, &random);
        }
    }
    run_finish(&run, &profile);
    trial->workspace_bytes = (int64_t)profile.workspace_bytes;
}

void trial_check(struct trial *trial) {
    trial_perform(trial);
    struct job expected = trial->job;
    FOR_EACH_OUTPUT (slot, &expected)
        expected.operands[slot].data =
            expected.operands[slot].data ? allocate(expected.operands[slot].bytes) : NULL;
    struct block_pool pool;
    block_pool_init(&pool, 0);
    ck_assert_int_eq(run_here(&reference_backend, &pool, &expected, NULL, &(struct profile){0},
                              &(struct failure){0}),
                     AKD_OK);
    FOR_EACH_OUTPUT (slot, &trial->job) {
        if (trial->job.operands[slot].data && expected.operands[slot].data)
            ck_assert_mem_eq(trial->job.operands[slot].data, expected.operands[slot].data,
                             (size_t)expected.operands[slot].bytes);
        free(expected.operands[slot].data);
    }
}

void trial_free(struct trial *trial) {
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        if (slot != SLOT_OFFSETS)
            trial_omit(trial, slot);
}

void check_job(struct job job, enum input_kind kind, int variant) {
    struct trial trial = trial_of(job, kind, variant);
    trial_check(&trial);
    trial_free(&trial);
}

void check_plunging(struct job job, int variant) {
    struct trial trial = trial_of(job, INPUT_NEAR_ONE, variant);
    struct element_format format = type_format(job.input->type);
    int64_t least = 1 - format_bias(format) - (int64_t)format.fraction_bits, exponent = 0;
    for (int64_t at = 0; at < job.input->length; at++) {
        bool sinks = at % PLUNGE_PERIOD < PLUNGE_PERIOD / 3;
        int64_t power = sinks ? least : smaller(-exponent, format_bias(format));
        exponent += power;
        for (int64_t column = 0; (power != 0 || at % 7 == 0) && column < job.input->inner; column++)
            element_store(trial.job.input->data, at * job.input->inner + column, job.input->type,
                          power != 0 ? float_round(1, power, format) : format_nan(format));
    }
    trial_check(&trial);
    trial_free(&trial);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
