/* What the sort's planner hands to its kernels, and what they leave for each other. No struct has
 * padding, so each is laid out alike on the host and on every device. */
#ifndef AKD_DEVICE_SORT_ARGUMENTS_H
#define AKD_DEVICE_SORT_ARGUMENTS_H

#include "common/order.h"

/* 2^32 over the golden ratio: its multiples are spread as evenly as any. */
#define SORT_GOLDEN_STEP 0x9e3779b1U

enum {
    /* A level has at most one bucket for each 16 items of a tile, so a piece averages at least 16.
     * The sample has as many items for each bucket. */
    SORT_LEAST_PIECE = 16,
    /* A curve has one cell for each 4 items of a tile. */
    SORT_ITEMS_PER_CELL = 4,
    /* A short row takes at least 2^3 slots, so that a block has room to describe all its rows. */
    SORT_LEAST_SPAN_BITS = 3,
    /* A thread moves so many items of a row at once, which share the work of finding their place.
     */
    SORT_BATCH_BITS = 2,
    SORT_BATCH = 1 << SORT_BATCH_BITS,
    TRANSPOSE_TILE_BITS = 11,
    GATHER_ITEMS = 8 /* units that each thread has in flight */
};

/* Where element [outer][position][inner] of an array lies. */
struct sort_strides {
    i64 outer, position, inner;
};

/* Rows are numbered as in a job. A ragged job's rows come from a list instead. */
struct sort_shape {
    u64 rows, length, inner;
    u64 inner_reciprocal; /* (2^64 - 1) / inner */
};

struct sort_listed_row {
    u64 start, length;
};

/* Beside its key, a sorted element may give a value. */
enum sort_value {
    SORT_VALUE_NONE,
    SORT_VALUE_INDEX,  /* its position in its row */
    SORT_VALUE_PLACE,  /* its position in an array that has the input's shape */
    SORT_VALUE_PAYLOAD /* what the payload holds at that place */
};

struct sort_job {
    struct key_order order;
    struct sort_shape shape;
    struct sort_strides strides; /* the input's */
    u32 listed, writes_keys;
    u32 value;       /* an enum sort_value */
    u32 value_bytes; /* 4 or 8 */
};

struct sort_row {
    i64 input;  /* its first element there */
    u64 output; /* the same in a contiguous array of the job's shape */
    u64 plane;  /* the same where the rows lie one after another */
    u64 length;
};

/* A block takes 2^row_bits rows, and gives 2^span_bits slots to each. Neighbouring threads read the
 * same position of 2^read_bits rows, and write that of 2^write_bits. Where that is 1, the
 * rows are written one after another, whatever the job's shape. */
struct sort_packing {
    u32 row_bits, span_bits, read_bits, write_bits;
};

/* One level of splitting, over all the segments that the level before left. */
struct sort_level {
    u32 is_first, is_last;
    u32 target; /* the length that a bucket should have */
    u32 fanout; /* the most buckets that a segment may have */
    u32 seed;
};

/* A bucket, or several neighbours, has a piece in each tile of the segment that it was split from.
 * The level's table tells where in its tile each piece starts and ends. */
struct sort_pieces {
    u64 start_entry; /* of the first piece */
    u32 to_end;      /* entries from a piece's start to its end */
    u32 to_next;     /* and to the next piece's start */
    u32 tiles;
    u32 origin; /* the first tile's position in the row */
};

/* An item of any type. */
struct __attribute__((aligned(16))) sort_bound {
    u64 key, tag;
};

/* Maps items to evenly spaced bins: see mapping.h. */
struct sort_mapping {
    u64 low, high;
    u32 key_weight, low_tag;
    u32 shift, scale;
};

/* How an item finds its bucket. */
enum sort_method {
    SORT_BY_MAPPING,
    SORT_BY_CURVE,      /* the mapping gives a cell of a curve: see curve.h */
    SORT_BY_TREE,       /* of the splitters' keys */
    SORT_BY_TAGGED_TREE /* and of their tags */
};

/* A row, or a bucket of the level before, and how it is split. A count of 0 means that no segment
 * has this number. One with no tiles holds a single key, and so is neither read nor written. */
struct __attribute__((aligned(16))) sort_segment {
    struct sort_row row;
    struct sort_pieces pieces; /* where its items lie before the split */
    u32 begin, count;          /* its positions in the row */
    struct sort_mapping mapping;
    struct sort_bound high; /* about where its last bucket ends */
    u64 first_tile, first_bucket;
    u32 tiles, fanout;
    u32 method; /* an enum sort_method */
    u32 depth;  /* the bits of a bucket's number, and so the tree's depth */
};

struct sort_tile {
    u32 owner; /* 1 more than its segment's number, or 0 if no tile has this number */
    u32 first_piece, last_piece;
};

/* Neighbouring buckets of the last level, which one block finishes. With no tiles, it is a run of
 * the mapping's low key. */
struct __attribute__((aligned(16))) sort_pack {
    struct sort_row row;
    struct sort_pieces pieces;
    u32 begin, count; /* its positions in the sorted row */
    struct sort_mapping mapping;
};

INLINE u32 sort_scramble(u32 value) {
    value *= SORT_GOLDEN_STEP;
    return (value ^ value >> 15) * 0x85ebca6bU;
}

/* A row's sample takes only this position of a pair, whatever the device and its tiles. So the
 * suite, which knows the seed of a short row, can hide keys from the sample and force a spill. */
INLINE u32 sort_sampled_position(u32 position, u32 seed) {
    return (position & ~1U) | sort_scramble(seed + position / 2) >> 31;
}

#endif
