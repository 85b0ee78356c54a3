/* What the back ends need to know of a scan. Its other arguments are a reduction's. */
#ifndef AKD_OPERATIONS_SCAN_H
#define AKD_OPERATIONS_SCAN_H

#include "failure.h"
#include "job.h"

#define SCAN_EXCLUSIVE JOB_OWN_FLAG

/* On a GPU: a stretch of one longer row. If the job has numbers, they are the total so far. If it
 * is whole tiles, and enough of them, it gives the total for the next stretch in SCAN_CARRY. */
#define SCAN_PIECE (JOB_OWN_FLAG << 1)

/* Outside ragged rows, the output is the input's bytes and not 0. The input is contiguous, and its
 * elements are as large as the output's. */
#define SCAN_KEEPS_OUTSIDE (JOB_OWN_FLAG << 2)

enum {
    SCAN_CARRY = 1, /* an output */
    SCAN_CARRY_NUMBERS = 2,
    SCAN_PIECE_LEAST_TILES = 2
};

/* Sets SCAN_KEEPS_OUTSIDE in a ragged scan whose output is its input, and leaves any other job as
 * it is. It must see the operands before either is moved to a copy. */
void scan_note_in_place(struct job *job);

/* The failure for an output that does not fit, in any row. */
akd_status scan_fail(const struct job *job, int64_t row, struct failure *failure);

#endif
