/* nearest's coded copies of sealed arrays, which the back end keeps from job to job; see
 * nearest/copies.c. A copy is filled by the jobs that scan it. It counts as its user's workspace,
 * and is evicted when other jobs need the memory, or a view that is in more use does. Safe across
 * threads. */
#ifndef AKD_CPU_CODED_COPIES_H
#define AKD_CPU_CODED_COPIES_H

#include "job.h"
#include "workspace.h"

struct base;
struct copy;
struct nearest_scratch;
struct panel;

enum {
    REMEMBERED_MISSES = 16
};

struct copies {
    struct pool_cache cache;
    pthread_mutex_t lock;
    struct copy *first; /* the last to be used comes first */
    uint64_t clock;     /* counts searches */
    /* The views that lately found no room for a copy. */
    struct copy_miss {
        const void *data;
        int64_t count;
        bool is_normalised;
        uint64_t time;
    } misses[REMEMBERED_MISSES];
};

void copies_init(struct copies *copies);
/* For a buffer that no job is using. */
void copies_remove(struct copies *copies, const void *buffer);

/* Finds or starts the copy of `base`, which lies in `buffer`, and gives `base` its centre. NULL if
 * there is no room for one. */
struct copy *copies_hold(struct copies *copies, struct block_pool *pool, struct cache_quota *quota,
                         struct extent buffer, struct base *base,
                         const struct nearest_scratch *scratch);
/* Unmaps a step's worth of the copies that this one displaced. False if none is left. */
bool copy_shed(struct copy *copy);
void copy_release(struct copy *copy);

/* Codes the panel if nobody has, and then sets `is_new`. NULL while another thread is doing so. */
const struct panel *copy_panel(struct copy *copy, int64_t index, const struct base *base,
                               const struct nearest_scratch *scratch, bool *is_new);

#endif
