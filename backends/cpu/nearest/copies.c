/* The least recently used copy is evicted first. But making one takes as long as several searches
 * with none, so a view displaces only copies that have lain idle since it last asked for room.
 * Views that take turns then do not evict each other, and one that is searched once evicts nothing.
 */
#include "cpu/coded_copies.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "cpu/nearest/codes.h"
#include "pages.h"

/* From here on, one system call costs less than the page faults. */
#define LEAST_POPULATED_BYTES ((size_t)8 << 10)
/* What one step unmaps. */
#define SHED_BYTES ((size_t)1 << 20)

enum panel_state {
    PANEL_EMPTY,
    PANEL_BEING_CODED,
    PANEL_CODED
};

struct copy {
    struct copy *next;
    struct copies *copies;
    struct copy *_Atomic displaced; /* those evicted for it, until they are unmapped */
    const void *buffer;
    struct cache_quota *quota;
    struct base base;
    _Atomic int users; /* rises only under the lock */
    uint64_t last_use;
    size_t bytes;
    char *panels;
    _Atomic uint8_t *states; /* after the panels */
    float centre[];
};

/* Some of the copies that no job is using. NULL stands for any buffer, or any quota. */
struct victims {
    const void *buffer;
    const struct cache_quota *quota;
    uint64_t idle_since;
};

static bool is_victim(const struct copy *copy, struct victims victims) {
    return copy->users == 0 && copy->last_use < victims.idle_since &&
           (!victims.buffer || copy->buffer == victims.buffer) &&
           (!victims.quota || copy->quota == victims.quota);
}

static int64_t victim_bytes(const struct copies *copies, struct victims victims) {
    int64_t bytes = 0;
    for (const struct copy *copy = copies->first; copy; copy = copy->next)
        bytes += is_victim(copy, victims) ? (int64_t)copy->bytes : 0;
    return bytes;
}

/* With the lock held: moves the least recently used to `removed`, until they make up `bytes`. */
static void remove_victims(struct copies *copies, struct victims victims, int64_t bytes,
                           struct copy **removed) {
    int64_t spared = victim_bytes(copies, victims) - bytes;
    for (struct copy **link = &copies->first, *copy; bytes > 0 && (copy = *link);) {
        if (!is_victim(copy, victims) || (spared -= (int64_t)copy->bytes) >= 0) {
            link = &copy->next;
            continue;
        }
        *link = copy->next;
        copy->next = *removed;
        *removed = copy;
        cache_quota_release(copy->quota, copy->bytes);
    }
}

static void free_copies(struct copy *removed) {
    for (struct copy *next; removed; removed = next) {
        next = removed->next;
        munmap(removed->panels, removed->bytes);
        free(removed);
    }
}

/* Those of that buffer; or enough to bring that quota within its room; or else all. */
static void remove_unused(struct copies *copies, const void *buffer,
                          const struct cache_quota *quota) {
    struct copy *removed = NULL;
    pthread_mutex_lock(&copies->lock);
    size_t held = quota ? quota->bytes : copies->cache.bytes, room = quota ? quota->room : 0;
    if (held > room)
        remove_victims(copies, (struct victims){buffer, quota, UINT64_MAX}, (int64_t)(held - room),
                       &removed);
    pthread_mutex_unlock(&copies->lock);
    free_copies(removed);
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
           first->format.kind == second->format.kind &&
           first->format.fraction_bits == second->format.fraction_bits;
}

static size_t copy_bytes(const struct base *base) {
    return (size_t)panel_count(base) * (panel_bytes(base) + 1);
}

/* Gives the time of the view's last miss, or 0. Two views that are mistaken for one only get their
 * copies sooner. */
static uint64_t note_miss(struct copies *copies, const struct base *base) {
    struct copy_miss *chosen = copies->misses;
    uint64_t last = 0;
    for (struct copy_miss *miss = chosen; !last && miss < copies->misses + REMEMBERED_MISSES;
         miss++) {
        if (miss->data == base->data && miss->count == base->shape.count &&
            miss->is_normalised == base->is_normalised)
            last = miss->time;
        chosen = last || miss->time < chosen->time ? miss : chosen;
    }
    *chosen = (struct copy_miss){base->data, base->shape.count, base->is_normalised, copies->clock};
    return last;
}

/* However many views of a buffer are searched, their copies take no more than it does. But one copy
 * of bytes is a little larger than they are, so those get twice that. */
static int64_t buffer_shortfall(const struct copies *copies, struct extent buffer,
                                const struct base *base) {
    int64_t room = (int64_t)buffer.bytes * (base->shape.format.bits == 8 ? 2 : 1);
    for (const struct copy *copy = copies->first; copy; copy = copy->next)
        room -= copy->buffer == buffer.start ? (int64_t)copy->bytes : 0;
    return (int64_t)copy_bytes(base) - room;
}

static int64_t excess(size_t bytes, size_t limit) {
    return bytes > limit ? (int64_t)(bytes - limit) : 0;
}

/* What block_pool_charge_cache() would find missing. */
static int64_t quota_shortfall(struct copies *copies, struct block_pool *pool,
                               const struct cache_quota *quota, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    size_t limit = pool->mapped_limit / 2;
    pthread_mutex_unlock(&pool->lock);
    return larger(excess(quota->bytes + bytes, quota->room),
                  excess(copies->cache.bytes + bytes, limit));
}

/* Evicts nothing unless that makes room. */
static bool make_room(struct copies *copies, struct block_pool *pool,
                      const struct cache_quota *quota, struct extent buffer,
                      const struct base *base, struct copy **removed) {
    int64_t in_buffer = buffer_shortfall(copies, buffer, base);
    int64_t in_quota = quota_shortfall(copies, pool, quota, copy_bytes(base));
    if (in_buffer <= 0 && in_quota <= 0)
        return true;
    struct victims users = {NULL, quota, note_miss(copies, base)};
    struct victims buffers = {buffer.start, NULL, users.idle_since};
    if (victim_bytes(copies, buffers) < in_buffer || victim_bytes(copies, users) < in_quota)
        return false;
    remove_victims(copies, buffers, in_buffer, removed);
    remove_victims(copies, users, quota_shortfall(copies, pool, quota, copy_bytes(base)), removed);
    return true;
}

static struct copy *new_copy(struct copies *copies, struct block_pool *pool,
                             struct cache_quota *quota, struct extent buffer,
                             const struct base *base, const struct nearest_scratch *scratch) {
    size_t bytes = copy_bytes(base);
    if (!block_pool_charge_cache(pool, &copies->cache, quota, bytes))
        return NULL;
    struct copy *copy = malloc(sizeof *copy + (size_t)base->shape.dimensions * sizeof(float));
    char *memory = copy ? pages_map(-1, bytes, true) : NULL;
    if (!memory) {
        cache_quota_release(quota, bytes);
        free(copy);
        return NULL;
    }
    /* A huge page's first touch can outlast twenty steps, and a scan gains little from it. */
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    *copy = (struct copy){.copies = copies,
                          .buffer = buffer.start,
                          .quota = quota,
                          .base = *base,
                          .bytes = bytes,
                          .panels = memory,
                          .states = (_Atomic uint8_t *)(memory + bytes - panel_count(base))};
    find_centre(base, scratch, copy->centre);
    return copy;
}

struct copy *copies_hold(struct copies *copies, struct block_pool *pool, struct cache_quota *quota,
                         struct extent buffer, struct base *base,
                         const struct nearest_scratch *scratch) {
    pthread_mutex_lock(&copies->lock);
    copies->clock++;
    struct copy **link = &copies->first, *removed = NULL;
    while (*link && !is_same_base(&(*link)->base, base))
        link = &(*link)->next;
    struct copy *copy = *link;
    if (copy)
        *link = copy->next;
    else if (make_room(copies, pool, quota, buffer, base, &removed))
        copy = new_copy(copies, pool, quota, buffer, base, scratch);
    if (copy && removed) {
        copy->displaced = removed;
        removed = NULL;
    }
    if (copy) {
        copy->users++;
        copy->last_use = copies->clock;
        copy->next = copies->first;
        copies->first = copy;
        base->centre = copy->centre;
    }
    pthread_mutex_unlock(&copies->lock);
    free_copies(removed);
    return copy;
}

bool copy_shed(struct copy *copy) {
    if (!copy->displaced)
        return false;
    pthread_mutex_lock(&copy->copies->lock);
    struct copy *old = copy->displaced;
    struct extent slice = {0};
    if (old) {
        size_t kept = (old->bytes - 1) / SHED_BYTES * SHED_BYTES;
        slice = (struct extent){old->panels + kept, old->bytes - kept};
        old->bytes = kept;
    }
    if (old && old->bytes == 0) {
        copy->displaced = old->next;
        free(old);
    }
    pthread_mutex_unlock(&copy->copies->lock);
    if (slice.start)
        munmap(slice.start, slice.bytes);
    return slice.start;
}

void copy_release(struct copy *copy) {
    while (copy_shed(copy))
        continue;
    const struct cache_quota *quota = copy->quota;
    copy->users--;
    cache_quota_enforce(quota);
}

const struct panel *copy_panel(struct copy *copy, int64_t index, const struct base *base,
                               const struct nearest_scratch *scratch, bool *is_new) {
    struct panel *panel = (struct panel *)(copy->panels + (size_t)index * panel_bytes(base));
    uint8_t state = copy->states[index];
    if (state == PANEL_EMPTY &&
        atomic_compare_exchange_strong(&copy->states[index], &state, PANEL_BEING_CODED)) {
        if (panel_bytes(base) >= LEAST_POPULATED_BYTES)
            pages_populate((char *)panel, panel_bytes(base));
        encode_panel(base, index, scratch, panel);
        copy->states[index] = state = PANEL_CODED;
        *is_new = true;
    }
    return state == PANEL_CODED ? panel : NULL;
}
