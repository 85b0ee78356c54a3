/* How a product is cut into calls of BLAS. It depends on the job and the machine, never on akd's
 * threads, so that results repeat. */
#ifndef AKD_CPU_TILING_H
#define AKD_CPU_TILING_H

#include "common/matmul.h"

struct tiling {
    i64 rows, columns; /* of a tile of the result */
    /* The depth is cut into stretches, which have sums of their own and so can run at once. A
     * stretch is cut into slices, which are added in turn. */
    i64 stretch, slice;
    i64 calls_per_step;
};

/* No size of the product is 0. The tiles decide the bits, so `local` and `cpu` have the same. */
struct tiling tiling_of(const struct matmul_shape *shape);

#endif
