/* The CPU's kernels for histograms. */
#ifndef AKD_SIMD_HISTOGRAM_H
#define AKD_SIMD_HISTOGRAM_H

#include "simd/isa.h"

enum {
    /* Neighbours may be counted in different copies of a table, so that none waits for another. */
    HISTOGRAM_COPIES = 4
};

/* Edges with this much doubt are uneven. */
#define MOST_DOUBT 0.25

/* An element's slot is the number of thresholds that it reaches: 0 below the bins or for NaN, 1 in
 * the first bin, and so on. The thresholds are the edges, but for the last, which is just above. */
struct binning {
    struct element_format input;
    u32 bins;
    const double *thresholds;
    double origin, scale;
    double doubt; /* the position of each edge i is within this of i */
};

INLINE double binning_position(const struct binning *binning, double value) {
    return (value - binning->origin) * binning->scale;
}

/* A counter for each slot. */
struct slot_table {
    u64 *counters;
    i64 copy_stride; /* 0 for a table with no copies */
    bool is_shared;  /* by threads */
};

struct histogram_kernels {
    /* Widens a range to hold the elements that are not NaN. */
    void (*widen_range)(double range[2], const void *elements, i64 count,
                        struct element_format input);
    void (*count)(const struct slot_table *table, const void *elements, i64 count,
                  const struct binning *binning);
};

extern const struct histogram_kernels SIMD_NAMES(histogram_any);

INLINE const struct histogram_kernels *histogram_kernels_for(enum isa isa) {
    static const struct histogram_kernels *const tables[ISA_COUNT] = SIMD_TABLES(histogram_any);
    return tables[isa];
}

#endif
