/* The host memory that a device can copy with no staging. Safe across threads. */
#ifndef AKD_GPU_PINS_H
#define AKD_GPU_PINS_H

#include "gpu/driver.h"

struct pins {
    struct gpu_device *device;
    pthread_mutex_t lock;
    struct pin *first;
};

void pins_init(struct pins *pins, struct gpu_device *device);
void pins_close(struct pins *pins);

/* Memory that is too small to gain, or that the driver refuses, is staged as before. */
void pins_add(struct pins *pins, void *memory, size_t bytes);
void pins_remove(struct pins *pins, void *memory);

bool pins_cover(struct pins *pins, const void *memory, size_t bytes);

#endif
