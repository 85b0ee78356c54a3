#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "core/placement.h"
#include "machine.h"
#include "test_daemon.h"

static void put(const char *root, const char *group, const char *name, const char *text) {
    char path[128];
    snprintf(path, sizeof path, "%s%s", root, group);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s%s/%s", root, group, name);
    FILE *file = fopen(path, "we");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(the_lowest_cpu_quota_above_a_cgroup_counts) {
    struct test_daemon scratch = daemon_prepare();
    const char *root = scratch.folder;
    put(root, "/slice", "cpu.max", "250000 100000\n");
    put(root, "/slice/job", "cpu.max", "max 100000\n");
    put(root, "/old", "cpu.cfs_quota_us", "50000\n");
    put(root, "/old", "cpu.cfs_period_us", "100000\n");
    put(root, "/free", "cpu.cfs_quota_us", "-1\n");
    ck_assert_int_eq(cgroup_limit(CGROUP_CPUS, root, "/slice/job"), 3);
    ck_assert_int_eq(cgroup_limit(CGROUP_CPUS, root, "/old"), 1);
    ck_assert_int_eq(cgroup_limit(CGROUP_CPUS, root, "/free"), INT64_MAX);
    /* In a container, the group's path is the host's and the quota lies at the root. */
    put(root, "", "cpu.max", "400000 100000\n");
    ck_assert_int_eq(cgroup_limit(CGROUP_CPUS, root, "/docker/1234"), 4);
    daemon_finish(&scratch);
}

TEST(the_lowest_memory_limit_above_a_cgroup_counts) {
    struct test_daemon scratch = daemon_prepare();
    const char *root = scratch.folder;
    put(root, "/job", "memory.max", "8589934592\n");
    put(root, "/job/step", "memory.max", "max\n");
    put(root, "/old", "memory.limit_in_bytes", "1048576\n");
    ck_assert_int_eq(cgroup_limit(CGROUP_BYTES, root, "/job/step"), INT64_C(8) << 30);
    ck_assert_int_eq(cgroup_limit(CGROUP_BYTES, root, "/old"), 1 << 20);
    ck_assert_int_eq(cgroup_limit(CGROUP_BYTES, root, "/"), INT64_MAX);
    daemon_finish(&scratch);
}

static void *read_nice(void *nice) {
    *(int *)nice = getpriority(PRIO_PROCESS, 0);
    return NULL;
}

/* Only a privileged user gets the value below 0. */
TEST(a_hastened_thread_passes_on_its_nice_value) {
    setpriority(PRIO_PROCESS, 0, -3);
    int own = getpriority(PRIO_PROCESS, 0), inherited = own + 1;
    placement_hasten_thread();
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, read_nice, &inherited), 0);
    pthread_join(thread, NULL);
    ck_assert_int_eq(inherited, own);
}
