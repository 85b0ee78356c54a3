/* The CPU's steps of an expression, each a loop over one block of lanes. */
#ifndef AKD_SIMD_MAP_H
#define AKD_SIMD_MAP_H

#include "common/steps.h"
#include "simd/isa.h"

enum {
    /* Lanes of 64 bits. An expression's live blocks fit the first cache. */
    MAP_BLOCK = 256,
    /* A step works on a multiple of this many lanes, so its loop has no tail. */
    MAP_GRAIN = 16,
    /* No step writes past a count that is a multiple of this: a vector of the shortest lanes. */
    MAP_WIDEST_LANES = 64
};

/* Several arrays take turns, a block each, so the processor's own prefetching falls behind. */
#define MAP_PREFETCH_BYTES 4096

union map_block {
    _Alignas(64) u64 integers[MAP_BLOCK];
    double floats[MAP_BLOCK];
};

/* The result overlaps no operand. */
typedef void map_step(const struct step *step, const void *const operands[3], void *result,
                      int count);

struct map_kernel {
    int block_length;
    /* By kind and lane, for each step that has operands. */
    map_step *steps[STEP_KINDS][LANE_KINDS];
    /* Gives the lanes: the block, or the elements themselves. It prefetches that far on, if not 0.
     */
    const void *(*load)(const struct step *step, const void *elements, i64 ahead_bytes, int count,
                        union map_block *block);
    /* For a constant, or the index from `first`. */
    void (*produce)(const struct step *step, i64 first, int count, union map_block *block);
    /* `streams` stores past the caches, where the place allows. */
    void (*store)(struct element_format format, const void *lanes, int count, void *elements,
                  bool streams);
    void (*end_stream)(void); /* NULL if it never does */
};

extern const struct map_kernel SIMD_NAMES(map_8), SIMD_NAMES(map_16), SIMD_NAMES(map_32),
    SIMD_NAMES(map_64);

#endif
