/* However many different programs a device has run, only a few stay loaded. */
#include <stdio.h>
#include <stdlib.h>

#include "increment.h"

static struct driver counted;
static int builds, loaded;
static void *only_module;

/* Every text here is the same code, so one module serves for all. */
static akd_status count_build(struct gpu_device *device, const char *source, void **module,
                              struct binary *binary, struct failure *failure) {
    (void)binary;
    if (!only_module) {
        struct binary unused = {0};
        TRY(sim_driver.build(device, source, &only_module, &unused, failure));
        free(unused.data);
    }
    builds++;
    loaded++;
    *module = only_module;
    return AKD_OK;
}

static void count_unload(struct gpu_device *device, void *module) {
    if (--loaded == 0)
        sim_driver.unload(device, module);
}

static struct gpu_backend *open_counted(void) {
    rig_set_path("AKD_CACHE_DIR");
    struct gpu_backend *gpu = rig_open("sim");
    counted = sim_driver;
    counted.build = count_build;
    counted.unload = count_unload;
    gpu->device->driver = &counted;
    return gpu;
}

/* Each text lies where the last did, as a plan's would. */
static void choose_text(int number) {
    static char text[8192];
    snprintf(text, sizeof text, "%s\n/* %d */\n", rig_program("increment.c", 64).text, number);
    increment.text = text;
}

static void run_text(struct gpu_backend *gpu, int number) {
    choose_text(number);
    assert_increments(gpu, 100);
}

TEST(the_programs_that_were_used_longest_ago_are_unloaded) {
    struct gpu_backend *gpu = open_counted();
    const int count = 3 * MAX_TEXT_PROGRAMS;
    for (int number = 1; number <= count; number++) {
        run_text(gpu, 0);
        run_text(gpu, number);
    }
    ck_assert_int_eq(builds, 1 + count);
    ck_assert_int_eq(loaded, MAX_TEXT_PROGRAMS);
    run_text(gpu, 1);
    ck_assert_int_eq(builds, 2 + count);
    rig_close(gpu);
    ck_assert_int_eq(loaded, 0);
}

TEST(a_program_stays_loaded_while_it_is_held) {
    struct gpu_backend *gpu = open_counted();
    struct failure failure;
    void *kernel;
    choose_text(0);
    struct gpu_program program = increment_program();
    assert_ok(programs_find(&gpu->programs, &program, "increment", &kernel, &failure), &failure);
    for (int number = 1; number <= 2 * MAX_TEXT_PROGRAMS; number++)
        run_text(gpu, number);
    ck_assert_int_eq(loaded, MAX_TEXT_PROGRAMS + 1);
    choose_text(0);
    programs_release(&gpu->programs, &program);
    run_text(gpu, 1);
    ck_assert_int_eq(loaded, MAX_TEXT_PROGRAMS);
    rig_close(gpu);
}

TEST(a_device_that_has_unloaded_many_asks_for_a_new_process) {
    struct gpu_backend *gpu = open_counted();
    const int count = MAX_TEXT_PROGRAMS + UNLOADS_BEFORE_RESTART;
    for (int number = 1; number <= count; number++) {
        struct profile profile = {0};
        struct failure failure;
        uint8_t input = 0, output;
        choose_text(number);
        assert_ok(rig_run_planner(gpu, plan_increment, &input, &output, 1, &profile, &failure),
                  &failure);
        ck_assert_int_eq(profile.wants_restart, number == count);
    }
    rig_close(gpu);
}
