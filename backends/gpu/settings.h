/* The values chosen for the planners' tunables, which the cache keeps for each model of device. */
#ifndef AKD_GPU_SETTINGS_H
#define AKD_GPU_SETTINGS_H

#include "gpu/cache.h"
#include "gpu/planner.h"

enum {
    GPU_MAX_SETTINGS = 64,
    SETTING_NAME_SIZE = 48
};

struct settings {
    int count;
    struct setting {
        char name[SETTING_NAME_SIZE];
        int value;
    } items[GPU_MAX_SETTINGS];
};

/* The default value, unless a candidate is set. `settings` may be NULL. */
int settings_get(const struct settings *settings, const struct gpu_tunable *tunable);
void settings_put(struct settings *settings, const char *name, int value);

/* There are none until they have been saved. */
void settings_load(struct settings *settings, struct cache cache, const struct gpu_device *device);
bool settings_save(const struct settings *settings, struct cache cache,
                   const struct gpu_device *device);

/* A set of tunables, in the order that they were added. */
struct tunables {
    int count;
    const struct gpu_tunable *items[GPU_MAX_SETTINGS];
};

void tunables_add(struct tunables *tunables, const struct gpu_tunable *tunable);
bool tunables_have(const struct tunables *tunables, const struct gpu_tunable *tunable);

int candidate_count(const struct gpu_tunable *tunable);

#endif
