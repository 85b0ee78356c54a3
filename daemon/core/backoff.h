/* Exponential backoff. */
#ifndef AKD_BACKOFF_H
#define AKD_BACKOFF_H

#include <stdint.h>

/* The pause that follows `pause`, which is 0 if there has been none. */
static inline uint64_t backoff_next(uint64_t pause, uint64_t first, uint64_t longest) {
    return !pause ? first : 2 * pause < longest ? 2 * pause : longest;
}

#endif
