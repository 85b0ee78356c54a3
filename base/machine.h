/* What this process may use of the machine, its cgroups' limits included. */
#ifndef AKD_MACHINE_H
#define AKD_MACHINE_H

#include <stdint.h>

/* The CPUs that a cgroup's quota pays for, or INT64_MAX. */
int64_t machine_cpu_quota(void);
/* The CPUs in the affinity mask, or fewer if a cgroup's quota pays for fewer. */
int machine_threads(void);
uint64_t machine_memory_bytes(void);
/* The bytes that `ulimit -v` still lets this process map, or INT64_MAX. */
int64_t machine_address_room(void);

enum cgroup_resource {
    CGROUP_CPUS, /* rounded up */
    CGROUP_BYTES
};

/* The lowest limit of the cgroup at `root` + `group` and of those above it, or INT64_MAX. */
int64_t cgroup_limit(enum cgroup_resource resource, const char *root, const char *group);

#endif
