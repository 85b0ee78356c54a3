#include "gpu/pool.h"

#include <stdlib.h>
#include <string.h>

#include "pages.h"

enum {
    SMALLEST_BYTES = 64 << 10
};

void pool_init(struct pool *pool, struct gpu_device *device, enum memory_kind kind,
               size_t idle_limit) {
    const char *exact = secure_getenv("AKD_GPU_EXACT_BUFFERS");
    *pool = (struct pool){.device = device,
                          .kind = kind,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .is_exact = kind == MEMORY_DEVICE && exact && strcmp(exact, "1") == 0,
                          .idle_limit = idle_limit,
                          .limit = SIZE_MAX};
}

static size_t size_class(const struct pool *pool, size_t bytes) {
    if (pool->is_exact)
        return bytes;
    if (bytes <= SMALLEST_BYTES)
        return SMALLEST_BYTES;
    size_t power = (size_t)1 << (63 - __builtin_clzll(bytes));
    size_t rounded = round_up(bytes, power / POOL_CLASSES_PER_DOUBLING);
    return rounded > (size_t)pool->device->info.traits.largest_allocation ? bytes : rounded;
}

/* Frees the idle allocations that come after the first `kept_bytes`. */
static void shrink(struct pool *pool, size_t kept_bytes) {
    pthread_mutex_lock(&pool->lock);
    struct allocation **link = &pool->idle;
    for (; *link && (*link)->bytes <= kept_bytes; link = &(*link)->next)
        kept_bytes -= (*link)->bytes;
    struct allocation *surplus = *link;
    *link = NULL;
    pthread_mutex_unlock(&pool->lock);

    for (struct allocation *allocation; (allocation = surplus); free(allocation)) {
        surplus = allocation->next;
        pool->bytes -= allocation->bytes;
        pool->device->driver->release(pool->device, pool->kind, allocation->memory);
    }
}

void pool_trim(struct pool *pool) {
    shrink(pool, 0);
}

static struct allocation *take_idle(struct pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    struct allocation **link = &pool->idle;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    struct allocation *allocation = *link;
    if (allocation)
        *link = allocation->next;
    pthread_mutex_unlock(&pool->lock);
    return allocation;
}

static akd_status allocate(struct pool *pool, size_t bytes, void **memory,
                           struct failure *failure) {
    if (pool->bytes + bytes > pool->limit)
        return fail(failure, AKD_NO_MEMORY, "%zu of the %zu that akd may take are in use",
                    (size_t)pool->bytes, (size_t)pool->limit);
    return pool->device->driver->allocate(pool->device, pool->kind, bytes, memory, failure);
}

static akd_status take_new(struct pool *pool, size_t bytes, struct allocation **allocation,
                           struct failure *failure) {
    struct gpu_device *device = pool->device;
    shrink(pool, pool->idle_limit);
    void *memory;
    akd_status status = allocate(pool, bytes, &memory, failure);
    if (status == AKD_NO_MEMORY) {
        pool_trim(pool);
        status = allocate(pool, bytes, &memory, failure);
    }
    if (status != AKD_OK)
        return fail(failure, status, "cannot allocate %zu bytes %s %s: %s", bytes,
                    pool->kind == MEMORY_DEVICE ? "on" : "of staging memory for", device->info.name,
                    failure->message);
    *allocation = malloc(sizeof **allocation);
    if (!*allocation) {
        device->driver->release(device, pool->kind, memory);
        return fail(failure, AKD_NO_MEMORY, "no memory to track an allocation");
    }
    **allocation = (struct allocation){.memory = memory, .bytes = bytes};
    pool->bytes += bytes;
    return AKD_OK;
}

akd_status pool_take(struct pool *pool, size_t bytes, struct allocation **allocation,
                     struct failure *failure) {
    size_t rounded = size_class(pool, bytes);
    *allocation = take_idle(pool, rounded);
    if (!*allocation)
        TRY(take_new(pool, rounded, allocation, failure));
    if (pool->kind == MEMORY_DEVICE && pool->device->driver->recycle)
        pool->device->driver->recycle(pool->device, (*allocation)->memory, bytes);
    return AKD_OK;
}

void pool_give(struct pool *pool, struct allocation *allocation) {
    pthread_mutex_lock(&pool->lock);
    allocation->next = pool->idle;
    pool->idle = allocation;
    pthread_mutex_unlock(&pool->lock);
}
