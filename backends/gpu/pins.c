#include "gpu/pins.h"

#include <stdlib.h>

/* Staging this much takes some 25 µs, and pinning it takes ten times as long. */
#define LEAST_PINNED_BYTES ((size_t)256 << 10)
/* Pinning takes up to a second for each gigabyte, and a driver may launch nothing meanwhile. Much
 * more would pass for a hang. */
#define MOST_PINNED_BYTES ((size_t)8 << 30)

struct pin {
    struct pin *next;
    void *memory;
    size_t bytes;
};

void pins_init(struct pins *pins, struct gpu_device *device) {
    *pins = (struct pins){device, PTHREAD_MUTEX_INITIALIZER, NULL};
}

void pins_close(struct pins *pins) {
    while (pins->first)
        pins_remove(pins, pins->first->memory);
}

void pins_add(struct pins *pins, void *memory, size_t bytes) {
    struct gpu_device *device = pins->device;
    if (!device->driver->pin || bytes < LEAST_PINNED_BYTES || bytes > MOST_PINNED_BYTES)
        return;
    struct pin *pin = malloc(sizeof *pin);
    if (!pin || !device->driver->pin(device, memory, bytes)) {
        free(pin);
        return;
    }
    pthread_mutex_lock(&pins->lock);
    *pin = (struct pin){pins->first, memory, bytes};
    pins->first = pin;
    pthread_mutex_unlock(&pins->lock);
}

void pins_remove(struct pins *pins, void *memory) {
    pthread_mutex_lock(&pins->lock);
    struct pin **link = &pins->first;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    struct pin *pin = *link;
    if (pin)
        *link = pin->next;
    pthread_mutex_unlock(&pins->lock);
    if (pin)
        pins->device->driver->unpin(pins->device, memory);
    free(pin);
}

bool pins_cover(struct pins *pins, const void *memory, size_t bytes) {
    bool covered = !pins->device->driver->pin;
    pthread_mutex_lock(&pins->lock);
    for (const struct pin *pin = pins->first; pin && !covered; pin = pin->next) {
        size_t start = (uintptr_t)memory - (uintptr_t)pin->memory;
        covered = start < pin->bytes && bytes <= pin->bytes - start;
    }
    pthread_mutex_unlock(&pins->lock);
    return covered;
}
