/* A job's private memory, and the pool that keeps it warm between jobs: a first touch of fresh
 * pages costs as much as sorting them. */
#ifndef AKD_WORKSPACE_H
#define AKD_WORKSPACE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "failure.h"

enum {
    WORKSPACE_ALIGNMENT = 64,
    /* Small jobs live in the workspace itself, and take no lock. */
    WORKSPACE_INLINE_BYTES = 8192,
};

struct cache_quota;
struct block;

/* Holds memory of its own from job to job, within a pool's limit. It outlives the pool. */
struct pool_cache {
    _Atomic size_t bytes;
    /* Frees what no job is using: all that it keeps on that quota, or on any if it is NULL. */
    void (*evict)(struct pool_cache *cache, const struct cache_quota *quota);
};

/* What a cache holds for one user, and the room that the user's running jobs leave for that. */
struct cache_quota {
    _Atomic size_t bytes, room;
    struct pool_cache *_Atomic cache;
};

/* Has the cache evict, if it holds more than there is room for. Takes NULL. */
void cache_quota_enforce(const struct cache_quota *quota);

/* Safe across threads. */
struct block_pool {
    pthread_mutex_t lock;
    struct block *idle;        /* the latest given back comes first */
    _Atomic size_t idle_bytes; /* may be read with no lock */
    size_t idle_limit;
    size_t mapped_bytes, mapped_limit;
    struct pool_cache *cache; /* or NULL */
};

void block_pool_init(struct block_pool *pool, size_t idle_limit);
/* From now on, a request that would map more than this in all fails. It starts with no limit. */
void block_pool_limit(struct block_pool *pool, size_t bytes);
/* Adds to the bytes of the pool's one cache, unless they would pass the quota's room or half
 * of the limit. */
bool block_pool_charge_cache(struct block_pool *pool, struct pool_cache *cache,
                             struct cache_quota *quota, size_t bytes);
void cache_quota_release(struct cache_quota *quota, size_t bytes);
/* Unmaps every idle block. If the pool is still past its limit, its cache evicts. */
void block_pool_trim(struct block_pool *pool);
/* Lets Linux take back the idle blocks when memory is short. */
void block_pool_offer(struct block_pool *pool);
size_t block_pool_mapped_bytes(struct block_pool *pool);

/* For one thread at a time: take memory in a back end's `plan` or `advance`, not in a step. */
struct workspace {
    struct block_pool *pool;
    struct block *blocks;
    struct workspace *inner; /* a sub-job's, which is warmed with this one; or NULL */
    char *next, *end;        /* what is left for small requests */
    size_t taken_bytes;
    char first[WORKSPACE_INLINE_BYTES + WORKSPACE_ALIGNMENT];
};

void workspace_init(struct workspace *workspace, struct block_pool *pool);
/* Aligned memory that lasts until the release, and holds other jobs' old bytes. A large request
 * gets huge pages, which cost nothing until they are touched. NULL is AKD_NO_MEMORY. */
void *workspace_take(struct workspace *workspace, size_t bytes, struct failure *failure);
/* Undoes a request ahead of the release, unless it was small enough to share a block. */
void workspace_give_back(struct workspace *workspace, void *memory, size_t bytes);
void workspace_release(struct workspace *workspace);

/* The first touch of a huge page can take longer than a step should, and one step may touch dozens.
 * The first of these counts the pages that have been taken since it was last called and may be
 * untouched. The second touches one of those, and changes no byte. Threads may share that work. */
int64_t workspace_count_cold_pages(struct workspace *workspace);
void workspace_warm_page(const struct workspace *workspace, int64_t index);

#endif
