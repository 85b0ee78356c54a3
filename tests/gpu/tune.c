/* The tuner, on a planner of the test's own, and on a clock that reads the settings. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/workloads.h"
#include "rig.h"
#include "variants.h"

enum {
    REFUSED = 9
};

static const struct gpu_tunable width = {"test.width", 2, {1, 2, 4, REFUSED, 8}};
static const struct gpu_tunable depth = {"test.depth", 3, {3, 5}};

static struct gpu_backend *gpu;
static struct failure failure;
static char report[1024];
static enum {
    RIGHT,
    WRONG,
    IDLE
} at_width_8;

/* A width of 4 is best. A depth of 5 gains too little to tell from noise. */
static int64_t pretend_ns(struct gpu_device *device, int earlier, int later) {
    (void)device, (void)earlier, (void)later;
    int64_t apart = abs(settings_get(&gpu->settings, &width) - 4);
    return (1000 + 100 * apart) * (settings_get(&gpu->settings, &depth) == 5 ? 99 : 100);
}

/* Its outputs are the start of its input. Only a reduction asks for the depth. */
static void plan_copy(struct gpu_plan *plan, const struct gpu_job *job) {
    int chosen = gpu_tuned(plan, &width);
    if (job->job.operation == OPERATION_REDUCE)
        gpu_tuned(plan, &depth);
    if (chosen == REFUSED || job->job.operation == OPERATION_TOPK)
        gpu_refuse(plan, AKD_NO_DEVICE, "too wide");
    enum slot slot = job->job.output->bytes ? SLOT_OUTPUT : SLOT_OUTPUT + OUTPUT_INDICES;
    int64_t bytes = job->job.operands[slot].bytes -
                    (chosen == 8 && at_width_8 == IDLE ? job->job.operands[slot].bytes / 2 : 0);
    if (chosen == 8 && at_width_8 == WRONG)
        gpu_fill(plan, job->operands[slot], 0, bytes);
    else
        gpu_copy(plan, job->operands[slot], job->input[0], bytes);
}

static void add_line(void *context, const char *line) {
    char *text = context;
    snprintf(text + strlen(text), sizeof report - strlen(text), "%s\n", line);
}

/* Like a real device, this one leaves old bytes in its memory. */
static akd_status tune(void) {
    static struct driver pretending;
    pretending = sim_driver;
    pretending.elapsed_ns = pretend_ns;
    pretending.recycle = NULL;
    gpu = rig_open("sim");
    gpu->device->driver = &pretending;
    gpu->target.planner = plan_copy;
    gpu->target.keeps_misalignment = false;
    akd_status status = gpu_tune(&gpu->backend, add_line, report, &failure);
    rig_close(gpu);
    return status;
}

static int kept(const char *device, const struct gpu_tunable *tunable) {
    gpu = rig_open(device);
    int value = settings_get(gpu->target.settings, tunable);
    rig_close(gpu);
    return value;
}

TEST(the_fastest_candidate_is_kept_for_that_model_alone) {
    rig_set_path("AKD_CACHE_DIR");
    assert_ok(tune(), &failure);
    ck_assert_str_eq(report, "test.width: 4 (2 takes 120.0 us, 1 takes 130.0 us, 4 takes 100.0 us, "
                             "9 does not run, 8 takes 140.0 us)\n"
                             "test.depth: 3 (3 takes 100.0 us, 5 takes 99.0 us)\n");
    ck_assert_int_eq(kept("sim", &width), 4);
    ck_assert_int_eq(kept("sim", &depth), 3);
    ck_assert_int_eq(kept("sim:1", &width), 2);
    ck_assert_int_eq(kept("sim", &(struct gpu_tunable){"test.width", 16, {16, 32}}), 16);
}

TEST_EACH(a_candidate_with_a_wrong_or_unwritten_answer_keeps_the_earlier_values, 2) {
    rig_set_path("AKD_CACHE_DIR");
    assert_ok(tune(), &failure);
    at_width_8 = _i ? IDLE : WRONG;
    ck_assert_int_eq(tune(), AKD_DEVICE_FAILED);
    assert_contains(failure.message,
                    "\"sort u32\": with test.width at 8, it gave a different answer");
    ck_assert_int_eq(kept("sim", &width), 4);
}

TEST(with_nowhere_to_keep_its_result_it_does_not_start) {
    setenv("AKD_CACHE_DIR", "/dev/null/cache", 1);
    ck_assert_int_eq(tune(), AKD_SYSTEM);
    assert_contains(failure.message, "set AKD_CACHE_DIR");
    ck_assert_str_eq(report, "");
}

TEST(the_workloads_ask_for_every_tunable_of_the_real_planners) {
    static struct variants variants;
    gpu = rig_open("sim");
    assert_ok(find_variants(gpu->target.traits, false, &variants, &failure), &failure);
    struct tunables asked = {0};
    struct plan_target target = {.traits = gpu->target.traits, .asked = &asked};
    for (int number = 0; number < workload_count; number++) {
        struct tuning_workload workload;
        assert_ok(workload_make(number, WORKLOAD_MOST_ELEMENTS, &workload, &failure), &failure);
        gpu_dry_run(&target, &workload.job, &gpu->dry_run_pool, NULL, NULL, &failure);
    }
    ck_assert_int_gt(variants.tunables.count, 0);
    for (int at = 0; at < variants.tunables.count; at++)
        ck_assert_msg(tunables_have(&asked, variants.tunables.items[at]), "no workload asks for %s",
                      variants.tunables.items[at]->name);
    rig_close(gpu);
}
