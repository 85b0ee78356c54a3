/* What a scan's planner tells its kernels. */
#ifndef AKD_DEVICE_SCAN_ARGUMENTS_H
#define AKD_DEVICE_SCAN_ARGUMENTS_H

#include "common/scan.h"

/* A thread has a run, and a block a tile. */
#define SCAN_THREADS (SCAN_TILE / SCAN_RUN)

/* How a tile learns the total of those before it. */
#define CARRY_NONE 0 /* it is its row's only one */
#define CARRY_LOOK_BACK 1
#define CARRY_LEAVE 2 /* it only leaves its own total, for chain_tiles */
#define CARRY_TAKE 3  /* from chain_tiles */

/* The two words of a partial that a scan needs. */
struct scan_total {
    u64 value, extra;
};

/* The u64 words in which a tile publishes a total for the look-back. A float sum has no `extra`. */
#define SCAN_STATUS_WORDS(floats) ((floats) ? 2U : 4U)

struct scan_layout {
    struct scan_total start; /* what comes before each row */
    u32 team_bits;           /* of the threads that a row has in a block: at least a segment's */
    u32 tiles;               /* for each row */
    u32 carry;
    u32 shift; /* 1 if it is exclusive */
};

/* An extreme has no use for `extra`, so its position travels there. */
INLINE struct scan_total pack(struct reducer reducer, struct partial partial) {
    struct scan_total total = {partial.value, reducer.operator_kind == OPERATOR_EXTREME
                                                  ? partial.position
                                                  : partial.extra};
    return total;
}

INLINE struct partial unpack(struct reducer reducer, struct scan_total total) {
    bool is_plain = reducer.operator_kind == OPERATOR_FLOAT_SUM;
    struct partial partial = {total.value, is_plain ? 0 : total.extra, total.extra, 0};
    return partial;
}

#endif
