/* Device or staging memory, kept between jobs: a driver takes from 0.1 ms to many to allocate, and
 * stalls the device to free. Safe across threads. */
#ifndef AKD_GPU_POOL_H
#define AKD_GPU_POOL_H

#include "gpu/driver.h"

/* Requests are rounded up to size classes, so that jobs of nearly one size share memory. Up to an
 * eighth is wasted. */
enum {
    POOL_CLASSES_PER_DOUBLING = 8
};

struct allocation {
    struct allocation *next;
    void *memory;
    size_t bytes;
};

struct pool {
    struct gpu_device *device;
    enum memory_kind kind;
    pthread_mutex_t lock;
    struct allocation *idle; /* the latest given back comes first */
    bool is_exact; /* sizes are not rounded up, so that a memory checker sees an overrun */
    size_t idle_limit;
    _Atomic size_t bytes, limit; /* in use and idle together */
};

void pool_init(struct pool *pool, struct gpu_device *device, enum memory_kind kind,
               size_t idle_limit);
/* The memory holds other jobs' old bytes. */
akd_status pool_take(struct pool *pool, size_t bytes, struct allocation **allocation,
                     struct failure *failure);
/* The device must be done with it. */
void pool_give(struct pool *pool, struct allocation *allocation);
/* Frees all that is idle. */
void pool_trim(struct pool *pool);

#endif
