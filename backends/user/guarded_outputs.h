/* Where a user's code sees its outputs on the CPU, so that running past one harms no other array.
 *
 * Each output's whole pages are mapped a second time, between wide guard regions that
 * fault. The pages at its two ends, which other arrays may share, are copies. */
#ifndef AKD_USER_GUARDED_OUTPUTS_H
#define AKD_USER_GUARDED_OUTPUTS_H

#include <pthread.h>

#include "failure.h"
#include "job.h"

enum {
    /* A new one costs a fault for each page, so those of the latest few jobs are kept. */
    CACHED_MAPPINGS = 12
};

struct guarded_output {
    struct extent reserved; /* the start is NULL if there is no mapping */
    char *buffer;           /* the shared buffer that the output lies in, or NULL */
    char *output, *view;
    size_t bytes;
    size_t head, tail; /* the bytes at each end that are copies */
    uint64_t last_use;
};

struct guarded_outputs {
    pthread_mutex_t lock;
    struct guarded_output list[CACHED_MAPPINGS];
    uint64_t uses;
};

/* Gives a mapping that holds what the job's output does. It lasts until that job's end. */
akd_status guarded_outputs_open(struct guarded_outputs *guarded, const struct job *job,
                                enum slot slot, const struct guarded_output **opened,
                                struct failure *failure);
/* Completes the output, once the code has run. */
void guarded_output_flush(const struct guarded_output *mapping);

/* For a buffer that no job is using, on any thread. */
void guarded_outputs_forget(struct guarded_outputs *guarded, const void *buffer);
void guarded_outputs_close(struct guarded_outputs *guarded);

#endif
