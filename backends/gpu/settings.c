#include "gpu/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_SIZE = 192
};

int candidate_count(const struct gpu_tunable *tunable) {
    int count = 0;
    while (count < GPU_MAX_CANDIDATES && tunable->candidates[count])
        count++;
    return count;
}

/* `count` if there is none. */
static int find(const struct settings *settings, const char *name) {
    int at = 0;
    while (at < settings->count &&
           strncmp(settings->items[at].name, name, SETTING_NAME_SIZE - 1) != 0)
        at++;
    return at;
}

int settings_get(const struct settings *settings, const struct gpu_tunable *tunable) {
    int at = settings ? find(settings, tunable->name) : 0;
    if (!settings || at == settings->count)
        return tunable->usual;
    /* A value that another version of akd chose may no longer be a candidate. */
    for (int choice = 0; choice < candidate_count(tunable); choice++)
        if (tunable->candidates[choice] == settings->items[at].value)
            return tunable->candidates[choice];
    return tunable->usual;
}

void settings_put(struct settings *settings, const char *name, int value) {
    int at = find(settings, name);
    if (at == GPU_MAX_SETTINGS)
        return;
    settings->count += at == settings->count;
    settings->items[at] = (struct setting){.value = value};
    snprintf(settings->items[at].name, SETTING_NAME_SIZE, "%s", name);
}

/* Cards of one chip share their binaries, but may differ in size and speed. */
static const char *key_of(const struct gpu_device *device, char key[KEY_SIZE]) {
    snprintf(key, KEY_SIZE, "settings for %s, %d multiprocessors", device->info.name,
             device->info.traits.multiprocessors);
    return key;
}

void settings_load(struct settings *settings, struct cache cache, const struct gpu_device *device) {
    struct binary saved = cache_read(cache, device->target, key_of(device, (char[KEY_SIZE]){0}));
    const struct settings *kept = saved.data;
    bool whole = saved.bytes == sizeof *kept && (unsigned)kept->count <= GPU_MAX_SETTINGS;
    *settings = whole ? *kept : (struct settings){0};
    free(saved.data);
}

bool settings_save(const struct settings *settings, struct cache cache,
                   const struct gpu_device *device) {
    return cache_write(cache, device->target, key_of(device, (char[KEY_SIZE]){0}),
                       (struct binary){(void *)settings, sizeof *settings});
}

bool tunables_have(const struct tunables *tunables, const struct gpu_tunable *tunable) {
    for (int at = 0; at < tunables->count; at++)
        if (tunables->items[at] == tunable)
            return true;
    return false;
}

void tunables_add(struct tunables *tunables, const struct gpu_tunable *tunable) {
    if (tunables->count < GPU_MAX_SETTINGS && !tunables_have(tunables, tunable))
        tunables->items[tunables->count++] = tunable;
}
