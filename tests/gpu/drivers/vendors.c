/* The CUDA or the HIP driver, as AKD_TEST_DRIVER says, on the stand-in for its library. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "increment.h"
#include "job_check.h"
#include "run.h"

enum {
    SMALL = 1000,
    /* More pieces than are ever under way at once, so that each staging slot is used again. */
    LARGE = (5 << 20) + 3
};

static struct failure failure;
static struct gpu_info found[GPU_MAX_DEVICES];

static const char *driver(void) {
    const char *name = getenv("AKD_TEST_DRIVER");
    ck_assert_msg(name, "AKD_TEST_DRIVER must be cuda or hip");
    return name;
}

static const char *either(const char *cuda, const char *hip) {
    return strcmp(driver(), "cuda") == 0 ? cuda : hip;
}

/* Returns the file's path. */
static const char *set_faults(const char *lines) {
    const char *path = rig_set_path("STANDIN_FAULTS");
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(lines, file) >= 0 && fclose(file) == 0);
    return path;
}

/* How many lines of the stand-in's log start so. */
static int count_calls(const char *start) {
    FILE *log = fopen(getenv("STANDIN_LOG"), "r");
    ck_assert_ptr_nonnull(log);
    int count = 0;
    for (char line[128]; fgets(line, sizeof line, log);)
        count += strncmp(line, start, strlen(start)) == 0;
    fclose(log);
    return count;
}

/* The card is listed, with the same reason that opening it gives. */
static void assert_unusable(const char *cause, const char *remedy) {
    int count;
    assert_ok(gpu_discover(driver(), found, &count, &failure), &failure);
    ck_assert_int_eq(count, 1);
    assert_contains(found->name, "Stand-in");
    assert_contains(found->problem, cause);
    assert_contains(found->problem, remedy);
    ck_assert_int_eq(gpu_open(driver(), 0, &(struct backend *){0}, &failure), AKD_NO_DEVICE);
    assert_contains(failure.message, found->problem);
}

TEST(a_card_is_described_as_its_library_has_it) {
    struct gpu_backend *gpu = rig_open(driver()), *model = rig_open(either("sim:0", "sim:1"));
    const struct gpu_traits *traits = &gpu->device->info.traits,
                            *expected = &model->device->info.traits;
    ck_assert_int_eq(traits->warp_width, expected->warp_width);
    ck_assert_int_eq(traits->look_back, expected->look_back);
    ck_assert_int_eq(traits->multiprocessors, expected->multiprocessors);
    ck_assert_int_eq(traits->max_threads, expected->max_threads);
    ck_assert_int_eq(traits->shared_bytes, expected->shared_bytes);
    ck_assert_uint_eq(gpu->device->info.memory_bytes, UINT64_C(4) << 30);
    ck_assert(!gpu->device->info.emulated);
    assert_contains(gpu->device->target, either("=sm_90 ", "=gfx90a:sramecc+:xnack- "));
    rig_close(model);
    rig_close(gpu);
}

TEST(another_chip_gets_code_that_it_runs) {
    setenv("STANDIN_CHIP", either("sm_89", "gfx1100"), 1);
    struct gpu_backend *gpu = rig_open(driver());
    assert_contains(gpu->device->target, either("=sm_86 ", "=gfx1100 "));
    ck_assert_int_eq(gpu->device->info.traits.warp_width, 32);
    assert_increments(gpu, SMALL);
    rig_close(gpu);
}

TEST(two_cards_are_told_apart_and_each_runs_its_own_jobs) {
    setenv("STANDIN_CARDS", "2", 1);
    rig_set_path("STANDIN_LOG");
    int count;
    assert_ok(gpu_discover(driver(), found, &count, &failure), &failure);
    ck_assert_int_eq(count, 2);
    ck_assert_str_eq(found[0].bus_address, either("0000:3b:00", "0000:c1:00"));
    ck_assert_str_eq(found[1].bus_address, either("0000:3c:00", "0000:c2:00"));
    ck_assert_str_eq(found[1].problem, "");

    struct gpu_backend *first = rig_open(driver()), *second = rig_open(either("cuda:1", "hip:1"));
    ck_assert(count_calls("context 0") == 1 && count_calls("context 1") == 1);
    assert_increments(first, SMALL);
    set_faults("lose\n");
    ck_assert_int_eq(increment_run(second, SMALL, &failure), AKD_DEVICE_FAILED);
    assert_increments(first, SMALL);
    rig_close(first);
    rig_close(second);
    ck_assert_int_eq(gpu_open(driver(), 2, &(struct backend *){0}, &failure), AKD_NO_DEVICE);
    assert_contains(failure.message, either("the last is cuda:1", "the last is hip:1"));
}

TEST(a_machine_with_the_library_but_no_card_says_so) {
    setenv("STANDIN_CARDS", "0", 1);
    ck_assert_int_eq(gpu_discover(driver(), found, &(int){0}, &failure), AKD_NO_DEVICE);
    assert_contains(failure.message, "no device is detected");
}

TEST(a_driver_that_is_too_old_names_one_that_will_do) {
    setenv("STANDIN_VERSION", either("11040", "50221153"), 1);
    assert_unusable(either("CUDA 11.4", "ROCm 5.2"), either("driver 525", "needs 5.7"));
}

TEST(a_missing_compiler_names_what_to_install) {
    const char *path = rig_set_path(either("AKD_NVRTC", "AKD_HIPRTC"));
    assert_unusable(path, either("`pip install nvidia-cuda-nvrtc`", "hip-runtime-amd"));
}

TEST(a_library_that_is_not_the_compiler_is_refused) {
    setenv(either("AKD_NVRTC", "AKD_HIPRTC"), "libm.so.6", 1);
    assert_unusable(either("no nvrtcCreateProgram", "no hiprtcCreateProgram"), "install");
}

TEST(running_out_of_memory_fails_one_job_and_names_the_card) {
    setenv("STANDIN_MEMORY", "1000000", 1);
    struct gpu_backend *gpu = rig_open(driver());
    ck_assert_int_eq(increment_run(gpu, 400000, &failure), AKD_NO_MEMORY);
    assert_contains(failure.message, "cannot allocate 425984 bytes on Stand-in");
    assert_contains(failure.message, "out of memory");
    ck_assert_int_eq(increment_run(gpu, 1000001, &failure), AKD_NO_MEMORY);
    assert_contains(failure.message, "at most 1000000");
    /* This fits only once the pool has let go of what the first job left there. */
    assert_increments(gpu, 300000);
    rig_close(gpu);
}

TEST(buffers_can_be_exact_for_a_memory_checker) {
    setenv("AKD_GPU_EXACT_BUFFERS", "1", 1);
    rig_set_path("STANDIN_LOG");
    struct gpu_backend *gpu = rig_open(driver());
    assert_increments(gpu, 1001);
    assert_increments(gpu, 1000);
    ck_assert(count_calls("allocate 1001\n") == 2 && count_calls("allocate 1000\n") == 2);
    rig_close(gpu);
}

TEST(a_lost_context_fails_every_later_job) {
    struct gpu_backend *gpu = rig_open(driver());
    set_faults("pass\nlose\n");
    assert_increments(gpu, SMALL);
    for (int64_t bytes = SMALL; bytes < LARGE; bytes *= 50) {
        ck_assert_int_eq(increment_run(gpu, bytes, &failure), AKD_DEVICE_FAILED);
        assert_contains(failure.message, "illegal memory access was encountered (error 700)");
    }
    rig_close(gpu);
}

TEST(a_slow_kernel_is_waited_for) {
    struct gpu_backend *gpu = rig_open(driver());
    set_faults("hang 60\n");
    assert_increments(gpu, SMALL);
    rig_close(gpu);
}

static akd_status note_step(void *context, struct failure *unused) {
    (void)unused;
    return write(*(int *)context, "", 1) == 1 ? AKD_OK : AKD_SYSTEM;
}

/* Writes a byte between the steps of a job. */
static void run_noting_steps(int notes) {
    static uint8_t input[SMALL], output[SMALL];
    struct gpu_backend *gpu = rig_open(driver());
    gpu->target.planner = plan_increment;
    struct job job = rig_job(OPERATION_SORT, AKD_U8, 1, SMALL);
    job.input->data = input;
    job.output->data = output;
    struct block_pool pool;
    block_pool_init(&pool, 0);
    if (job_check(&job, &failure) == AKD_OK)
        run_here(&gpu->backend, &pool, &job, &(struct run_guard){note_step, &notes},
                 &(struct profile){0}, &failure);
}

/* That is how a watchdog tells a hang from a long job. */
TEST(on_a_card_that_hangs_a_step_never_returns) {
    enum {
        QUIET_MS = 300
    };
    struct gpu_backend *gpu = rig_open(driver());
    assert_increments(gpu, SMALL);
    rig_close(gpu);
    const char *path = set_faults("hang\n");
    int notes[2];
    ck_assert_int_eq(pipe(notes), 0);
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        run_noting_steps(notes[1]);
        _exit(0);
    }
    close(notes[1]);
    struct pollfd watched = {notes[0], POLLIN, 0};
    struct stat faults = {.st_size = 1};
    for (char note; poll(&watched, 1, QUIET_MS) == 1 || faults.st_size > 0;) {
        ck_assert_msg(!watched.revents || read(notes[0], &note, 1) == 1, "the job ended");
        ck_assert_int_eq(stat(path, &faults), 0);
    }
    int status;
    ck_assert(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

TEST(a_kernel_may_have_all_the_shared_memory_and_no_more) {
    struct gpu_backend *gpu = rig_open(driver());
    increment.shared_bytes = gpu->device->info.traits.shared_bytes;
    assert_increments(gpu, SMALL);
    increment.shared_bytes++;
    ck_assert_int_eq(increment_run(gpu, SMALL, &failure), AKD_NO_DEVICE);
    assert_contains(failure.message, "bytes of shared memory, and the device has");
    rig_close(gpu);
}

TEST(a_bad_kernel_fails_its_own_job_alone) {
    struct gpu_backend *gpu = rig_open(driver());
    struct increment good = increment;
    increment.entry = "absent";
    ck_assert_int_eq(increment_run(gpu, SMALL, &failure), AKD_NO_DEVICE);
    assert_contains(failure.message, "kernel absent of increment.c");
    increment.text = "\nint broken = undeclared;\n";
    ck_assert_int_eq(increment_run(gpu, SMALL, &failure), AKD_NO_DEVICE);
    assert_contains(failure.message, "increment.c:2");
    increment = good;
    assert_increments(gpu, SMALL);
    rig_close(gpu);
}

TEST_EACH(a_large_job_is_right_whether_pinned_or_refused_or_staged, 3) {
    bool attached = _i < 2, refused = _i == 1;
    if (refused)
        setenv("STANDIN_NO_PINNING", "1", 1);
    rig_set_path("STANDIN_LOG");
    struct gpu_backend *gpu = rig_open(driver());
    static uint8_t memory[2 * LARGE];
    if (attached)
        gpu->backend.attach(&gpu->backend, memory, sizeof memory);
    ck_assert_int_eq(count_calls("pin"), attached);
    ck_assert_int_eq(pins_cover(&gpu->pins, memory + LARGE, LARGE), attached && !refused);
    assert_ok(increment_between(gpu, memory, memory + LARGE, LARGE, &failure), &failure);
    gpu->backend.detach(&gpu->backend, memory);
    assert_ok(increment_between(gpu, memory, memory + LARGE, SMALL, &failure), &failure);
    rig_close(gpu);
}

TEST(a_warm_job_allocates_and_compiles_nothing) {
    rig_set_path("STANDIN_LOG");
    struct gpu_backend *gpu = rig_open(driver());
    struct job jobs[] = {rig_job(OPERATION_SORT, AKD_F32, 1, 70000),
                         rig_job(OPERATION_REDUCE, AKD_F32, 3, 9000)};
    jobs[1].output->type = AKD_F32;
    for (size_t at = 0; at < COUNT_OF(jobs); at++)
        rig_measure(gpu, jobs[at], INPUT_UNIFORM);
    int cold = count_calls("");
    ck_assert(count_calls("allocate") && count_calls("stage") && count_calls("load"));
    for (size_t at = 0; at < COUNT_OF(jobs); at++)
        rig_measure(gpu, jobs[at], INPUT_ZIPF);
    ck_assert_int_eq(count_calls(""), cold);
    rig_close(gpu);
}

TEST(what_was_compiled_once_is_loaded_from_then_on) {
    rig_set_path("AKD_CACHE_DIR");
    rig_set_path("STANDIN_LOG");
    for (int turn = 1; turn <= 2; turn++) {
        struct gpu_backend *gpu = rig_open(driver());
        assert_increments(gpu, SMALL);
        rig_close(gpu);
        ck_assert_int_eq(count_calls("compile"), 1);
        ck_assert_int_eq(count_calls("load"), turn);
    }
}

static void *run_elsewhere(void *gpu) {
    assert_increments(gpu, SMALL);
    return NULL;
}

TEST(any_thread_may_use_the_card) {
    struct gpu_backend *gpu = rig_open(driver());
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run_elsewhere, gpu), 0);
    pthread_join(thread, NULL);
    rig_close(gpu);
}
