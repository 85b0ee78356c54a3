/* An external merge sort's files and rounds, for items of any kind: rows of text, or elements.
 *
 * Sorted runs are written in blocks, and each block's first item is kept apart as its fence. The
 * order of the fences is the order in which the blocks are needed (Knuth's forecasting, TAOCP
 * 5.4.6). A round of the merge loads the next blocks in that order. What comes before the last of
 * their fences is final, and at most a block of each run is left over, whatever the keys are. */
#ifndef AKCTL_SPILL_H
#define AKCTL_SPILL_H

#include "bytes.h"
#include "sink.h"

enum {
    SPILL_FAN_IN = 64 /* more runs than this are merged in several passes */
};

/* It must not move while it is open. */
struct spill {
    int64_t round_bytes;
    int item_file, fence_file;
    struct file_sink items, fences;
    struct bytes marks; /* where each block starts, and then where the last ends */
    struct bytes runs;  /* an int64_t for each: its first block; and then one for the end */
};

/* A round takes about `round_bytes` of memory, counted as for spill_block_bytes. */
void spill_open(struct spill *spill, int64_t round_bytes);
void spill_close(struct spill *spill);

/* The memory that a block's items should take while they are merged. */
int64_t spill_block_bytes(const struct spill *spill);
/* Lists the next block, whose items the caller writes to `spill->items`. */
void spill_add_block(struct spill *spill, const void *fence, int64_t fence_bytes, int64_t count,
                     int64_t bytes);
void spill_end_run(struct spill *spill);

/* Items of one run that lie side by side in a file. */
struct spill_part {
    int64_t offset, bytes, count;
};

/* A part of each run, in the runs' order. */
struct spill_round {
    int file;
    int part_count;
    struct spill_part parts[SPILL_FAN_IN];
    int64_t bytes, count; /* of all the parts */
    /* Among the parts' items, laid end to end, the first that is not final; -1 in the last round.
     */
    int64_t boundary;
};

/* Lays the parts end to end. */
void spill_read(const struct spill_round *round, char *destination);
/* Which part has that item. */
int spill_part_of(const struct spill_round *round, int64_t item);

struct spill_merger {
    void *context;
    /* Gives the first `count` items of a stable sort of the round's. */
    const int64_t *(*order)(void *context, const struct spill_round *round, int64_t count);
    /* Writes the final items as blocks of `next`, or to the output if that is NULL. It leaves in
     * each part what it wants to be given again. */
    void (*merge)(void *context, struct spill_round *round, struct spill *next);
};

/* Closes the spill too. It stops early if the output's reader has gone. */
void spill_merge(struct spill *spill, const struct spill_merger *merger,
                 const struct file_sink *output);

#endif
