/* The CPU's kernels for variances. */
#ifndef AKD_SIMD_VARIANCE_H
#define AKD_SIMD_VARIANCE_H

#include <stddef.h>

#include "common/variance.h"
#include "simd/isa.h"

struct variance_kernels {
    /* The moments of packed rows, which end before ends[0], ends[1], ... */
    void (*measure)(struct moments *moments, const void *elements, const u32 *ends, size_t rows,
                    const struct variance_rule *rule);
    void (*write)(void *results, const struct moments *moments, size_t rows,
                  const struct variance_rule *rule);
};

extern const struct variance_kernels SIMD_NAMES(variance_any);

INLINE const struct variance_kernels *variance_kernels_for(enum isa isa) {
    static const struct variance_kernels *const tables[ISA_COUNT] = SIMD_TABLES(variance_any);
    return tables[isa];
}

#endif
