#include "cpu/coded_copies.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "cpu/nearest/codes.h"
#include "pages.h"

enum panel_state {
    PANEL_EMPTY,
    PANEL_BEING_CODED,
    PANEL_CODED
};

struct copy {
    struct copy *next;
    const void *buffer;
    struct cache_quota *quota;
    struct base base;
    _Atomic int users; /* rises only under the lock */
    size_t bytes;
    char *panels;
    _Atomic uint8_t *states; /* after the panels */
    float centre[];
};

/* Those of that buffer and on that quota. NULL stands for any. */
static void remove_unused(struct copies *copies, const void *buffer,
                          const struct cache_quota *quota) {
    struct copy *removed = NULL;
    pthread_mutex_lock(&copies->lock);
    for (struct copy **link = &copies->first, *copy; (copy = *link);) {
        if (copy->users > 0 || (buffer && copy->buffer != buffer) ||
            (quota && copy->quota != quota)) {
            link = &copy->next;
            continue;
        }
        *link = copy->next;
        copy->next = removed;
        removed = copy;
    }
    pthread_mutex_unlock(&copies->lock);
    for (struct copy *next; removed; removed = next) {
        next = removed->next;
        munmap(removed->panels, removed->bytes);
        cache_quota_release(removed->quota, removed->bytes);
        free(removed);
    }
}

static void evict(struct pool_cache *cache, const struct cache_quota *quota) {
    remove_unused((struct copies *)cache, NULL, quota);
}

void copies_init(struct copies *copies) {
    *copies = (struct copies){.cache.evict = evict, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void copies_remove(struct copies *copies, const void *buffer) {
    remove_unused(copies, buffer, NULL);
}

static bool is_same_base(const struct base *one, const struct base *other) {
    const struct vectors *first = &one->shape, *second = &other->shape;
    return one->data == other->data && one->is_normalised == other->is_normalised &&
           first->count == second->count && first->dimensions == second->dimensions &&
           first->vector_stride == second->vector_stride && first->stride == second->stride &&
           first->format.fraction_bits == second->format.fraction_bits;
}

static struct copy *add_copy(struct copies *copies, struct block_pool *pool, const struct job *job,
                             size_t room, const struct base *base,
                             const struct nearest_scratch *scratch) {
    size_t panels = (size_t)panel_count(base), bytes = panels * (panel_bytes(base) + 1);
    if (bytes > room ||
        !block_pool_charge_cache(pool, &copies->cache, job->context->cache_quota, bytes))
        return NULL;
    struct copy *copy = malloc(sizeof *copy + (size_t)base->shape.dimensions * sizeof(float));
    char *memory = copy ? pages_map(-1, bytes, true) : NULL;
    if (!memory) {
        cache_quota_release(job->context->cache_quota, bytes);
        free(copy);
        return NULL;
    }
    *copy = (struct copy){.next = copies->first,
                          .buffer = job->input->buffer.start,
                          .quota = job->context->cache_quota,
                          .base = *base,
                          .bytes = bytes,
                          .panels = memory,
                          .states = (_Atomic uint8_t *)(memory + bytes - panels)};
    find_centre(base, scratch, copy->centre);
    copy->base.centre = copy->centre;
    return copies->first = copy;
}

struct copy *copies_hold(struct copies *copies, struct block_pool *pool, const struct job *job,
                         struct base *base, const struct nearest_scratch *scratch) {
    struct extent buffer = job->input->buffer;
    /* However many views of a buffer are searched, their copies take no more than it does. */
    size_t room = buffer.bytes;
    pthread_mutex_lock(&copies->lock);
    struct copy *copy = copies->first;
    for (; copy && !is_same_base(&copy->base, base); copy = copy->next)
        room -= copy->buffer == buffer.start ? copy->bytes : 0;
    if (!copy)
        copy = add_copy(copies, pool, job, room, base, scratch);
    if (copy) {
        copy->users++;
        base->centre = copy->centre;
    }
    pthread_mutex_unlock(&copies->lock);
    return copy;
}

void copy_release(struct copy *copy) {
    const struct cache_quota *quota = copy->quota;
    copy->users--;
    cache_quota_enforce(quota);
}

const struct panel *copy_panel(struct copy *copy, int64_t index,
                               const struct nearest_scratch *scratch) {
    struct panel *panel = (struct panel *)(copy->panels + (size_t)index * panel_bytes(&copy->base));
    uint8_t state = copy->states[index];
    if (state == PANEL_EMPTY &&
        atomic_compare_exchange_strong(&copy->states[index], &state, PANEL_BEING_CODED)) {
        encode_panel(&copy->base, index, scratch, panel);
        copy->states[index] = state = PANEL_CODED;
    }
    return state == PANEL_CODED ? panel : NULL;
}
