/* The kernel cache is only ever a speed-up: whatever happens to it, jobs are right. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu/sources.h"
#include "increment.h"

static struct driver counted;
static int builds;

static akd_status count_build(struct gpu_device *device, const char *source, void **module,
                              struct binary *binary, struct failure *failure) {
    builds++;
    return sim_driver.build(device, source, module, binary, failure);
}

/* Opens a device anew and runs a job. Returns how many programs it compiled. */
static int run_afresh(void) {
    struct gpu_backend *gpu = rig_open("sim");
    counted = sim_driver;
    counted.build = count_build;
    gpu->device->driver = &counted;
    builds = 0;
    assert_increments(gpu, 100);
    rig_close(gpu);
    return builds;
}

static const char *path_of(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("AKD_CACHE_DIR"), name);
    return path;
}

static int open_only_entry(void) {
    glob_t files;
    ck_assert_int_eq(glob(path_of("kernels/*"), 0, NULL, &files), 0);
    ck_assert_uint_eq(files.gl_pathc, 1);
    int file = open(files.gl_pathv[0], O_RDWR);
    globfree(&files);
    ck_assert_int_ge(file, 0);
    return file;
}

TEST(a_damaged_entry_is_compiled_again_and_replaced) {
    rig_set_path("AKD_CACHE_DIR");
    ck_assert_int_eq(run_afresh(), 1);
    for (int damage = 0; damage < 4; damage++) {
        ck_assert_int_eq(run_afresh(), 0);
        int file = open_only_entry();
        off_t size = lseek(file, 0, SEEK_END), sizes[] = {0, size / 2, size + 1, size};
        ck_assert_int_eq(ftruncate(file, sizes[damage]), 0);
        if (sizes[damage] == size)
            ck_assert_int_eq(pwrite(file, "damage", 6, size / 2), 6);
        close(file);
        ck_assert_int_eq(run_afresh(), 1);
    }
}

TEST(an_entry_that_the_driver_refuses_is_compiled_again) {
    rig_set_path("AKD_CACHE_DIR");
    struct gpu_backend *gpu = rig_open("sim");
    struct gpu_program program = increment_program();
    struct failure failure;
    char *source;
    assert_ok(program_source(&program, &gpu->device->info.traits, &source, &failure), &failure);
    struct cache cache = {gpu->cache.folder, TEXT_CACHE_SLOTS};
    ck_assert(cache_write(cache, gpu->device->target, source, (struct binary){"no code", 7}));
    free(source);
    rig_close(gpu);
    ck_assert_int_eq(run_afresh(), 1);
    close(open_only_entry());
    ck_assert_int_eq(run_afresh(), 0);
}

TEST(a_folder_that_others_can_write_to_is_not_used) {
    rig_set_path("AKD_CACHE_DIR");
    ck_assert_int_eq(run_afresh(), 1);
    ck_assert_int_eq(chmod(path_of("kernels"), 0777), 0);
    ck_assert_int_eq(run_afresh(), 1);
}

TEST(jobs_run_where_there_can_be_no_cache) {
    setenv("AKD_CACHE_DIR", "/dev/null/cache", 1);
    ck_assert_int_eq(run_afresh(), 1);
}

enum {
    WRITES = 300,
    UNIT = 50000
};

/* Writer N's entry is N units of the byte N. */
static bool write_entry(struct cache cache, int writer) {
    static char content[2 * UNIT];
    memset(content, writer, sizeof content);
    return cache_write(cache, "target", "source", (struct binary){content, (size_t)writer * UNIT});
}

static void assert_whole(struct cache cache) {
    struct binary entry = cache_read(cache, "target", "source");
    const char *content = entry.data;
    ck_assert_ptr_nonnull(content);
    ck_assert_uint_eq(entry.bytes, (size_t)content[0] * UNIT);
    ck_assert_int_eq(memcmp(content, content + 1, entry.bytes - 1), 0);
    free(entry.data);
}

TEST(a_reader_always_finds_one_whole_entry_between_two_writers) {
    rig_set_path("AKD_CACHE_DIR");
    struct cache cache = cache_open();
    ck_assert(write_entry(cache, 1));
    for (int writer = 1; writer <= 2; writer++) {
        pid_t child = fork();
        ck_assert_int_ge(child, 0);
        for (int done = 0; child == 0; done++)
            if (done == WRITES || !write_entry(cache, writer))
                _exit(done != WRITES);
    }
    for (int ended = 0; ended < 2;) {
        assert_whole(cache);
        int status = 0;
        ended += waitpid(-1, &status, WNOHANG) > 0;
        ck_assert_int_eq(status, 0);
    }
    close(open_only_entry());
    cache_close(cache);
}
