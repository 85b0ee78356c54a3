/* The CPU's kernels for nearest neighbours: exact sums, and a filter on 8-bit codes. */
#ifndef AKD_SIMD_NEAREST_H
#define AKD_SIMD_NEAREST_H

#include <math.h>

#include "common/nearest.h"
#include "simd/isa.h"

enum {
    /* Four registers of AVX-512, and a bit each in a word. */
    PANEL_VECTORS = 64,
    /* The codes that one lane multiplies at a time. */
    CODE_GROUP = 4,
    CODE_LIMIT = 127
};

/* A vector v is `scale` times its codes, and a remainder. For two of them,
 *
 *     v·w ≤ v.scale w.scale (codes·codes) + v.remainder w.length + v.length w.remainder
 *
 * by Cauchy and Schwarz. The fields have margins, so this holds when it is worked out in f32, and
 * less `half_square`. A vector that is too large for that, or not finite, has infinite ones. */
struct coding {
    float scale, remainder, length;
    float half_square; /* at most v·v / 2 */
};

/* Coded vectors, side by side. Each code is stored plus 128. */
struct panel {
    float scale[PANEL_VECTORS], remainder[PANEL_VECTORS], length[PANEL_VECTORS];
    float half_square[PANEL_VECTORS];
    _Alignas(64) u64 zeros;                  /* for a cosine, a bit for each zero vector */
    _Alignas(64) u32 codes[][PANEL_VECTORS]; /* a group in each word */
};

/* A coded query y, which lets a vector v through unless y·v - weight v·v / 2 is below `floor`. */
struct query_filter {
    const i8 *codes;
    i32 start; /* takes the 128s back out */
    struct coding coding;
    float weight;
    _Atomic float floor;
};

/* A query as it is scored. */
struct probe {
    const void *vector; /* of reals */
    u32 metric;
    double square; /* of its length */
};

/* A kernel works on adjacent reals, which hold any element of its jobs exactly: doubles for jobs
 * that have f64, and floats for the rest. */
struct nearest_kernel {
    i64 real_bytes;
    int query_limit; /* the largest code that a filter may have */
    /* One vector as reals: in `room`, unless it is so already. */
    const void *(*widen)(const struct vectors *shape, const void *data, i64 index, void *room);
    /* In f64 and in the fixed order: the sum of products, or of squared differences. */
    double (*product)(const void *one, const void *other, i64 dimensions);
    double (*distance)(const void *one, const void *other, i64 dimensions);
    /* Either of those for each of `count` vectors, which lie `stride` reals apart. It prefetches
     * those that follow. */
    void (*sum_each)(bool is_distance, const void *vectors, i64 stride, i64 count,
                     const void *other, i64 dimensions, double *totals);
    /* The ranks of the panel that starts at `first`, with a vector in each lane, and `index` in the
     * first. Gives the best. */
    u64 (*rank_across)(const struct vectors *shape, const void *data, i64 first, i64 index,
                       const struct probe *probe, u64 ranks[PANEL_VECTORS]);
    /* The bits of the largest magnitude, as an f64. */
    u64 (*largest)(const void *vector, i64 dimensions);
    void (*add_scaled)(float *total, const void *vector, double factor, i64 dimensions);
    /* Codes factor × vector - centre, in whole groups. `room` is for as many reals. */
    struct coding (*encode)(const void *vector, double factor, const float *centre, i64 dimensions,
                            int limit, void *room, i8 *codes);
    /* Gives each filter a bit for each vector that it lets through. */
    void (*apply_filters)(const struct panel *panel, i64 groups, const struct query_filter *filters,
                          i64 count, u64 *passed);
    /* A bit for each true one of `count` bools, up to a panel's. */
    u64 (*pack_mask)(const u8 *mask, i64 count);
};

extern const struct nearest_kernel SIMD_NAMES(nearest_32), SIMD_NAMES(nearest_64);

static inline const struct nearest_kernel *nearest_kernel_for(enum isa isa, bool has_f64) {
    static const struct nearest_kernel *const kernels[2][ISA_COUNT] = {SIMD_TABLES(nearest_32),
                                                                       SIMD_TABLES(nearest_64)};
#ifdef __x86_64__
    if (isa == ISA_AVX512 && !__builtin_cpu_supports("avx512vnni"))
        isa = ISA_AVX2;
#endif
    return kernels[has_f64][isa];
}

#endif
