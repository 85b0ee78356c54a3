/* nearest's coded copies of sealed arrays, which the back end keeps from job to job; see
 * nearest/copies.c. A copy is filled by the jobs that scan it. It counts as its user's workspace,
 * and is evicted when other jobs need the memory. Safe across threads. */
#ifndef AKD_CPU_CODED_COPIES_H
#define AKD_CPU_CODED_COPIES_H

#include "job.h"
#include "workspace.h"

struct base;
struct copy;
struct nearest_scratch;
struct panel;

struct copies {
    struct pool_cache cache;
    pthread_mutex_t lock;
    struct copy *first;
};

void copies_init(struct copies *copies);
/* For a buffer that no job is using. */
void copies_remove(struct copies *copies, const void *buffer);

/* Finds or starts the copy of the job's vectors, and gives `base` its centre. NULL if
 * there is no room for one. */
struct copy *copies_hold(struct copies *copies, struct block_pool *pool, const struct job *job,
                         struct base *base, const struct nearest_scratch *scratch);
void copy_release(struct copy *copy);

/* Codes the panel if nobody has. NULL while another thread is doing so. */
const struct panel *copy_panel(struct copy *copy, int64_t index,
                               const struct nearest_scratch *scratch);

#endif
