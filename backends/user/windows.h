/* Where a user's code sees its outputs on the CPU, so that running past one harms no other array.
 *
 * A window is a second mapping of the output's whole pages, between wide ranges of addresses that
 * fault. The pages at its two ends, which other arrays may share, are copies. */
#ifndef AKD_USER_WINDOWS_H
#define AKD_USER_WINDOWS_H

#include <pthread.h>

#include "failure.h"
#include "job.h"

enum {
    /* A new one costs a fault for each page, so those of the latest few jobs are kept. */
    WINDOW_COUNT = 12
};

struct window {
    struct extent reserved; /* the start is NULL if there is no window */
    char *buffer;           /* the shared buffer that it shows a part of, or NULL */
    char *output, *view;
    size_t bytes;
    size_t head, tail; /* the bytes at each end that are copies */
    uint64_t last_use;
};

struct windows {
    pthread_mutex_t lock;
    struct window list[WINDOW_COUNT];
    uint64_t uses;
};

/* Gives a window that holds what the job's output does. It lasts until that job's end. */
akd_status windows_open(struct windows *windows, const struct job *job, enum slot slot,
                        const struct window **opened, struct failure *failure);
/* Completes the output, once the code has run. */
void window_flush(const struct window *window);

/* For a buffer that no job is using, on any thread. */
void windows_forget(struct windows *windows, const void *buffer);
void windows_close(struct windows *windows);

#endif
