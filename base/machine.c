#include "machine.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "counts.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Reads up to two numbers, leaving 0 for what is missing or is the word "max". */
static void read_numbers(const char *directory, const char *name, long long numbers[2]) {
    char path[2 * PATH_MAX], text[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static long long cpus_of(const char *directory) {
    long long quota[2], period[2];
    read_numbers(directory, "cpu.max", quota);
    period[0] = quota[1];
    if (quota[0] == 0) {
        read_numbers(directory, "cpu.cfs_quota_us", quota);
        read_numbers(directory, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? divide_up(quota[0], period[0]) : 0;
}

static long long bytes_of(const char *directory) {
    long long limit[2];
    read_numbers(directory, "memory.max", limit);
    if (limit[0] == 0)
        read_numbers(directory, "memory.limit_in_bytes", limit);
    return limit[0];
}

static const struct {
    const char *name;
    long long (*limit_of)(const char *directory); /* 0 if it has none */
} controllers[] = {[CGROUP_CPUS] = {"cpu", cpus_of}, [CGROUP_BYTES] = {"memory", bytes_of}};

int64_t cgroup_limit(enum cgroup_resource resource, const char *root, const char *group) {
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s%s/", root, group);
    int64_t lowest = INT64_MAX;
    for (char *slash; (slash = strrchr(directory + strlen(root), '/'));) {
        *slash = '\0';
        long long limit = controllers[resource].limit_of(directory);
        lowest = limit > 0 ? smaller(limit, lowest) : lowest;
    }
    return lowest;
}

static bool lists(char *names, const char *name) {
    for (const char *each; (each = strsep(&names, ","));)
        if (strcmp(each, name) == 0)
            return true;
    return false;
}

/* Each line is "id:controllers:group". Version 2 of cgroups names no controllers. */
static int64_t own_limit(enum cgroup_resource resource) {
    const char *name = controllers[resource].name;
    char old_root[64];
    snprintf(old_root, sizeof old_root, CGROUP_ROOT "/%s", name);
    int64_t lowest = INT64_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        char *names = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!*names || lists(names, name)))
            lowest =
                smaller(lowest, cgroup_limit(resource, *names ? old_root : CGROUP_ROOT, group));
    }
    if (groups)
        fclose(groups);
    return lowest;
}

int64_t machine_cpu_quota(void) {
    return own_limit(CGROUP_CPUS);
}

int machine_threads(void) {
    cpu_set_t allowed;
    int cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    return (int)smaller(machine_cpu_quota(), cpus);
}

uint64_t machine_memory_bytes(void) {
    return (uint64_t)smaller(sysconf(_SC_PHYS_PAGES) * getpagesize(), own_limit(CGROUP_BYTES));
}

int64_t machine_address_room(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    long long pages[2];
    read_numbers("/proc/self", "statm", pages);
    return larger(0, (int64_t)limit.rlim_cur - pages[0] * getpagesize());
}
