/* What the back ends need to know of a matrix product: alpha × A × B + beta × the addend.
 *
 * A is the job's input, as matrices × rows × depth. The job's numbers describe B, whose operand
 * starts at its lowest address. The addend is shaped like the result, and absent if beta is 0. */
#ifndef AKD_OPERATIONS_MATMUL_H
#define AKD_OPERATIONS_MATMUL_H

#include <string.h>

#include "common/matmul.h"
#include "job.h"

#define SLOT_RIGHT SLOT_PAYLOAD
#define SLOT_ADDEND SLOT_EXTRA

enum matmul_number {
    MATMUL_SHAPE,                      /* B's matrices, rows and columns */
    MATMUL_STRIDES = MATMUL_SHAPE + 3, /* theirs, in elements, of any sign */
    MATMUL_ALPHA = MATMUL_STRIDES + 3, /* the bits of an f64 */
    MATMUL_BETA,
    MATMUL_NUMBERS
};

struct matmul {
    /* The depth is 0 if alpha is. Matrices of A that follow one another evenly, and share one B,
     * are one tall matrix. */
    struct matmul_shape shape;
    int64_t right_lead; /* elements from the start of B's operand to its first element */
    double alpha, beta;
    akd_type sum_type; /* AKD_F32 or AKD_F64 */
};

/* Of a job that has passed job_check. */
struct matmul matmul_of(const struct job *job);

/* Whether BLAS can read such a factor where it lies: as lines that are each contiguous, or else
 * across them. `pitch` is then its leading dimension. */
bool factor_is_dense(struct factor_strides strides, int64_t lines, int64_t depth, bool *along_lines,
                     int64_t *pitch);

static inline void matmul_set_scale(struct job_extras *extras, enum matmul_number which,
                                    double scale) {
    memcpy(&extras->numbers[which], &scale, sizeof scale);
}

#endif
