/* What the back ends need to know of a matrix product: alpha × A × B + beta × the addend.
 *
 * A is the first input, as matrices × rows × depth. */
#ifndef AKD_OPERATIONS_MATMUL_H
#define AKD_OPERATIONS_MATMUL_H

#include "common/matmul.h"
#include "job.h"

enum {
    MATMUL_RIGHT = 1, /* an input: B, as matrices × depth × columns, with any strides */
    MATMUL_ADDEND     /* an input: shaped like the result, and unused if beta is 0 */
};

struct matmul {
    /* The depth is 0 if alpha is. Matrices of A that follow one another evenly, and share one B,
     * are one tall matrix. */
    struct matmul_shape shape;
    double alpha, beta;
    akd_type sum_type; /* AKD_F32 or AKD_F64 */
};

/* Of a job that has passed job_check. */
struct matmul matmul_of(const struct job *job);

/* Whether BLAS can read such a factor where it lies: as lines that are each contiguous, or else
 * across them. `pitch` is then its leading dimension. */
bool factor_is_dense(struct factor_strides strides, int64_t lines, int64_t depth, bool *along_lines,
                     int64_t *pitch);

#endif
