/* Mirrors: the device's copies of resident buffers. When device memory runs short, the least
 * recently used mirror that equals the host's copy is evicted. Its next job loads it again. */
#ifndef AKD_GPU_MIRRORS_H
#define AKD_GPU_MIRRORS_H

#include "gpu/pool.h"

struct mirror {
    struct mirror *next;
    struct extent host;
    struct allocation *allocation; /* NULL once it is evicted */
    int64_t loaded_bytes;          /* whose upload has been queued */
    bool is_ready;                 /* all of it has been uploaded */
    int users;
    uint64_t writes, fetched; /* counts of jobs; if they differ, the host's copy is stale */
};

/* Only mirrors_remove may be called from another thread than the jobs'. */
struct mirrors {
    struct pool *pool;
    pthread_mutex_t lock;
    struct mirror *first; /* the most recently used */
};

void mirrors_init(struct mirrors *mirrors, struct pool *pool);
void mirrors_close(struct mirrors *mirrors);

/* Finds or makes a buffer's mirror, and counts a user. `written` says that a job has written to it,
 * and so it is AKD_DATA_LOST if this worker knows of none. */
akd_status mirrors_hold(struct mirrors *mirrors, struct extent host, bool written,
                        struct mirror **held, struct failure *failure);
/* For a buffer that no job is using. */
void mirrors_remove(struct mirrors *mirrors, const void *host);

/* pool_take, evicting idle mirrors until it succeeds. */
akd_status mirrors_take_memory(struct mirrors *mirrors, size_t bytes,
                               struct allocation **allocation, struct failure *failure);

#endif
