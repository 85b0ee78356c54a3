/* Oclgrind finds no data race and no uninitialised read in any kernel. */
#include <stdio.h>

#include "coverage.h"
#include "oclgrind.h"

static const char *faulty_entry;

static void plan_fault(struct gpu_plan *plan, const struct gpu_job *job) {
    struct gpu_program program = rig_program("faults.c", 32);
    struct gpu_pointer scratch = gpu_scratch(plan, 32);
    gpu_fill(plan, scratch, 1, 31);
    gpu_launch(plan, &program, faulty_entry, 2, GPU_BUFFER(scratch), GPU_BUFFER(job->output[0]));
}

TEST_EACH(oclgrind_does_report_a_race_and_an_uninitialised_read, 2) {
    struct gpu_backend *gpu = oclgrind_open();
    faulty_entry = _i ? "races" : "reads_garbage";
    struct failure failure;
    char input[32] = "", output[32];
    assert_ok(rig_run_planner(gpu, plan_fault, input, output, sizeof input, &(struct profile){0},
                              &failure),
              &failure);
    assert_contains(oclgrind_report(), _i ? "data race" : "Uninitialized value");
    assert_contains(oclgrind_report(), _i ? "Group(1,0,0)" : "Global(31,0,0)");
    rig_close(gpu);
}

static akd_status read_report(struct failure *failure) {
    const char *report = oclgrind_report();
    if (!*report)
        return AKD_OK;
    fputs(report, stderr);
    return fail(failure, AKD_WRONG_RESULT, "Oclgrind objects");
}

TEST(oclgrind_finds_nothing_in_any_kernel) {
    struct gpu_backend *gpu = oclgrind_open();
    assert_covers(gpu, (struct coverage){.min_length = 100,
                                         .max_length = 2000,
                                         .max_threads = 3000,
                                         .runs = is_thorough() ? 1 : 0,
                                         .inspect = read_report});
    rig_close(gpu);
}
