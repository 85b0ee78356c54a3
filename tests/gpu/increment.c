#include "increment.h"

#include <stdlib.h>

enum {
    THREADS = 64,
    BLOCKS = 3
};

struct increment increment = {.shared_bytes = THREADS, .entry = "increment"};

struct gpu_program increment_program(void) {
    struct gpu_program program = rig_program("increment.c", THREADS);
    program.defines[0] = (struct gpu_define){"SHARED_BYTES", increment.shared_bytes};
    program.text = increment.text ? increment.text : program.text;
    return program;
}

/* It has every kind of command. */
void plan_increment(struct gpu_plan *plan, const struct gpu_job *job) {
    struct gpu_program program = increment_program();
    int64_t bytes = job->job.input->length;
    struct gpu_pointer scratch = gpu_offset(gpu_scratch(plan, 1 + bytes), 1);
    gpu_fill(plan, scratch, 0, bytes);
    gpu_launch(plan, &program, increment.entry, BLOCKS, GPU_BUFFER(job->input[0]),
               GPU_BUFFER(scratch), GPU_VALUE(u64, (u64)bytes));
    gpu_copy(plan, job->output[0], scratch, bytes);
}

akd_status increment_between(struct gpu_backend *gpu, uint8_t *input, uint8_t *output,
                             int64_t bytes, struct failure *failure) {
    /* Each job's input is new, so that an earlier result cannot pass for this one's. */
    static _Atomic uint64_t seed;
    input_fill(INPUT_ANY_BITS, AKD_U8, input, bytes, seed++);
    TRY(rig_run_planner(gpu, plan_increment, input, output, bytes, &(struct profile){0}, failure));
    int64_t at = 0;
    while (at < bytes && output[at] == (uint8_t)(input[at] + 1))
        at++;
    ck_assert_int_eq(at, bytes);
    return AKD_OK;
}

akd_status increment_run(struct gpu_backend *gpu, int64_t bytes, struct failure *failure) {
    uint8_t *memory = malloc(2 * (size_t)bytes);
    ck_assert_ptr_nonnull(memory);
    akd_status status = increment_between(gpu, memory, memory + bytes, bytes, failure);
    free(memory);
    return status;
}

void assert_increments(struct gpu_backend *gpu, int64_t bytes) {
    struct failure failure;
    assert_ok(increment_run(gpu, bytes, &failure), &failure);
}
