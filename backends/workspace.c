#include "workspace.h"

#include <sanitizer/asan_interface.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "counts.h"
#include "pages.h"

/* Smaller requests share a block of this size. */
#define SHARED_BLOCK_BYTES ((size_t)256 << 10)

/* Linux may take back an idle block of this size when memory is short. For a smaller one, telling
 * it so would cost a noticeable part of the job. */
#define RECLAIMABLE_BLOCK_BYTES ((size_t)32 << 20)

/* AddressSanitizer sees a step past the end of one request before it reaches the next. */
#ifdef __SANITIZE_ADDRESS__
#define GUARD_BYTES ((size_t)WORKSPACE_ALIGNMENT)
#else
#define GUARD_BYTES ((size_t)0)
#endif

struct block {
    struct block *next;
    char *memory;
    size_t bytes;
    bool is_offered; /* to Linux, since it was last used */
    /* Huge pages from its start: those that its request covers, and those that were known to be
     * touched before and after the latest count. */
    int64_t taken_pages, warm_pages, counted_pages;
};

void block_pool_init(struct block_pool *pool, size_t idle_limit) {
    *pool = (struct block_pool){
        .lock = PTHREAD_MUTEX_INITIALIZER, .idle_limit = idle_limit, .mapped_limit = SIZE_MAX};
}

void block_pool_limit(struct block_pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    pool->mapped_limit = bytes;
    pthread_mutex_unlock(&pool->lock);
}

/* Keeps the latest blocks that fit in `limit`. */
static void shrink_pool(struct block_pool *pool, size_t limit) {
    struct block *surplus = NULL;
    pthread_mutex_lock(&pool->lock);
    pool->idle_bytes = 0;
    for (struct block **link = &pool->idle; *link;) {
        struct block *block = *link;
        if (pool->idle_bytes + block->bytes <= limit) {
            pool->idle_bytes += block->bytes;
            link = &block->next;
        } else {
            pool->mapped_bytes -= block->bytes;
            *link = block->next;
            block->next = surplus;
            surplus = block;
        }
    }
    pthread_mutex_unlock(&pool->lock);

    while (surplus) {
        struct block *block = surplus;
        surplus = block->next;
        ASAN_UNPOISON_MEMORY_REGION(block->memory, block->bytes);
        munmap(block->memory, block->bytes);
        free(block);
    }
}

/* These two need the lock. */
static size_t bytes_in_all(const struct block_pool *pool) {
    return pool->mapped_bytes + (pool->cache ? pool->cache->bytes : 0);
}

static bool has_room(const struct block_pool *pool, size_t bytes) {
    return bytes <= pool->mapped_limit && bytes_in_all(pool) <= pool->mapped_limit - bytes;
}

static void make_room(struct block_pool *pool, size_t bytes) {
    shrink_pool(pool, 0);
    pthread_mutex_lock(&pool->lock);
    struct pool_cache *cache = has_room(pool, bytes) ? NULL : pool->cache;
    pthread_mutex_unlock(&pool->lock);
    if (cache)
        cache->evict(cache, NULL);
}

void block_pool_trim(struct block_pool *pool) {
    make_room(pool, 0);
}

static void offer(struct block *block) {
    if (!block->is_offered)
        madvise(block->memory, block->bytes, MADV_FREE);
    block->is_offered = true;
}

void block_pool_offer(struct block_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    for (struct block *block = pool->idle; block; block = block->next)
        if (block->bytes >= HUGE_PAGE_BYTES)
            offer(block);
    pthread_mutex_unlock(&pool->lock);
}

bool block_pool_charge_cache(struct block_pool *pool, struct pool_cache *cache,
                             struct cache_quota *quota, size_t bytes) {
    for (bool trimmed = false;; trimmed = true) {
        pthread_mutex_lock(&pool->lock);
        quota->cache = pool->cache = cache;
        bool is_within_limits =
            cache->bytes + bytes <= pool->mapped_limit / 2 && quota->bytes + bytes <= quota->room;
        bool fits = is_within_limits && has_room(pool, bytes);
        cache->bytes += fits ? bytes : 0;
        quota->bytes += fits ? bytes : 0;
        pthread_mutex_unlock(&pool->lock);
        if (fits || !is_within_limits || trimmed)
            return fits;
        shrink_pool(pool, 0);
    }
}

void cache_quota_release(struct cache_quota *quota, size_t bytes) {
    quota->cache->bytes -= bytes;
    quota->bytes -= bytes;
}

void cache_quota_enforce(const struct cache_quota *quota) {
    if (quota && quota->bytes > quota->room)
        quota->cache->evict(quota->cache, quota);
}

size_t block_pool_mapped_bytes(struct block_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    size_t bytes = bytes_in_all(pool);
    pthread_mutex_unlock(&pool->lock);
    return bytes;
}

/* The smallest idle block that holds `bytes` and is no more than twice that. */
static struct block *reuse_block(struct block_pool *pool, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    struct block **best = NULL;
    for (struct block **link = &pool->idle; *link; link = &(*link)->next) {
        size_t size = (*link)->bytes;
        if (size >= bytes && size / 2 <= bytes && (!best || size < (*best)->bytes))
            best = link;
    }
    struct block *block = best ? *best : NULL;
    if (block) {
        *best = block->next;
        pool->idle_bytes -= block->bytes;
        block->is_offered = false;
    }
    pthread_mutex_unlock(&pool->lock);
    return block;
}

static struct block *map_block(struct block_pool *pool, size_t bytes) {
    struct block *block = malloc(sizeof *block);
    if (!block)
        return NULL;
    pthread_mutex_lock(&pool->lock);
    bool allowed = has_room(pool, bytes);
    *block = (struct block){.memory = allowed ? pages_map(-1, bytes, true) : NULL, .bytes = bytes};
    pool->mapped_bytes += block->memory ? bytes : 0;
    pthread_mutex_unlock(&pool->lock);
    if (block->memory)
        return block;
    free(block);
    return NULL;
}

static char *add_block(struct workspace *workspace, size_t bytes) {
    bytes = round_up(bytes, bytes > HUGE_PAGE_BYTES / 2 ? HUGE_PAGE_BYTES : SHARED_BLOCK_BYTES);
    struct block *block = reuse_block(workspace->pool, bytes);
    if (!block)
        block = map_block(workspace->pool, bytes);
    if (!block) {
        make_room(workspace->pool, bytes);
        block = map_block(workspace->pool, bytes);
    }
    if (!block)
        return NULL;
    block->taken_pages = (int64_t)(bytes / HUGE_PAGE_BYTES);
    block->counted_pages = block->warm_pages;
    block->next = workspace->blocks;
    workspace->blocks = block;
    ASAN_POISON_MEMORY_REGION(block->memory, block->bytes);
    return block->memory;
}

void workspace_init(struct workspace *workspace, struct block_pool *pool) {
    uintptr_t first = (uintptr_t)workspace->first;
    workspace->pool = pool;
    workspace->inner = NULL;
    workspace->blocks = NULL;
    workspace->next = workspace->first + (round_up(first, WORKSPACE_ALIGNMENT) - first);
    workspace->end = workspace->next + WORKSPACE_INLINE_BYTES;
    workspace->taken_bytes = 0;
    ASAN_POISON_MEMORY_REGION(workspace->first, sizeof workspace->first);
}

static char *find_room(struct workspace *workspace, size_t bytes) {
    if (bytes > (size_t)(workspace->end - workspace->next)) {
        if (bytes > SHARED_BLOCK_BYTES / 2)
            return add_block(workspace, bytes);
        char *shared = add_block(workspace, SHARED_BLOCK_BYTES);
        if (!shared)
            return NULL;
        workspace->next = shared;
        workspace->end = shared + SHARED_BLOCK_BYTES;
    }
    workspace->next += bytes;
    return workspace->next - bytes;
}

void *workspace_take(struct workspace *workspace, size_t bytes, struct failure *failure) {
    char *memory = NULL;
    if (bytes <= PTRDIFF_MAX)
        memory = find_room(workspace, round_up(bytes, WORKSPACE_ALIGNMENT) + GUARD_BYTES);
    if (!memory) {
        failure_set(failure, AKD_NO_MEMORY, "there is no memory for %zu bytes of workspace", bytes);
        return NULL;
    }
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    workspace->taken_bytes += bytes;
    return memory;
}

static void return_blocks(struct block_pool *pool, struct block *blocks) {
    for (struct block *block = blocks; block; block = block->next)
        if (block->bytes >= RECLAIMABLE_BLOCK_BYTES)
            offer(block);

    pthread_mutex_lock(&pool->lock);
    while (blocks) {
        struct block *block = blocks;
        blocks = block->next;
        block->next = pool->idle;
        pool->idle = block;
        pool->idle_bytes += block->bytes;
    }
    bool over = pool->idle_bytes > pool->idle_limit;
    pthread_mutex_unlock(&pool->lock);
    if (over)
        shrink_pool(pool, pool->idle_limit);
}

void workspace_give_back(struct workspace *workspace, void *memory, size_t bytes) {
    /* No request this large fits in a block that others share. */
    if (bytes <= SHARED_BLOCK_BYTES)
        return;
    struct block **link = &workspace->blocks;
    while ((*link)->memory != memory)
        link = &(*link)->next;
    struct block *block = *link;
    *link = block->next;
    block->next = NULL;
    workspace->taken_bytes -= bytes;
    ASAN_POISON_MEMORY_REGION(memory, bytes);
    return_blocks(workspace->pool, block);
}

int64_t workspace_count_cold_pages(struct workspace *workspace) {
    int64_t count = 0;
    for (; workspace; workspace = workspace->inner) {
        for (struct block *block = workspace->blocks; block; block = block->next) {
            block->warm_pages = block->counted_pages;
            block->counted_pages = larger(block->warm_pages, block->taken_pages);
            count += block->counted_pages - block->warm_pages;
        }
    }
    return count;
}

void workspace_warm_page(const struct workspace *workspace, int64_t index) {
    for (; workspace; workspace = workspace->inner) {
        for (const struct block *block = workspace->blocks; block; block = block->next) {
            int64_t page = block->warm_pages + index;
            if (page < block->counted_pages) {
                pages_populate(block->memory + (size_t)page * HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);
                return;
            }
            index = page - block->counted_pages;
        }
    }
}

void workspace_release(struct workspace *workspace) {
    ASAN_UNPOISON_MEMORY_REGION(workspace->first, sizeof workspace->first);
    if (workspace->blocks)
        return_blocks(workspace->pool, workspace->blocks);
    workspace->blocks = NULL;
}
