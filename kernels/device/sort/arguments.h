/* What the sort's planner hands to its kernels, and what they leave for each other. No struct has
 * padding, so each is laid out alike on the host and on every device. */
#ifndef AKD_DEVICE_SORT_ARGUMENTS_H
#define AKD_DEVICE_SORT_ARGUMENTS_H

#include "common/order.h"

enum {
    /* A block's capacity over its most buckets. A tile's piece of a bucket averages at least so
     * many items, and a bucket has so many samples. */
    SORT_LEAST_PIECE = 32,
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

/* One round of splitting, over all the segments that the round before left. */
struct sort_level {
    u32 is_first;
    u32 target; /* the length that a bucket should have */
    u32 fanout; /* the most buckets that a segment may have */
    u32 seed;
};

/* A bucket has a piece in each tile of the segment that it was split from. */
struct sort_pieces {
    u64 column; /* in the table: each piece's start in its tile, and then each one's end */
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
    u64 last; /* bin */
};

/* All zeros if there is none with this number. Nearly all its items lie from `low` to `high`. */
struct __attribute__((aligned(16))) sort_bucket {
    struct sort_row row;
    struct sort_pieces pieces;
    struct sort_bound low, high;
};

/* A bucket that is too long for shared memory. */
struct sort_spill {
    u64 start; /* in the planes and the outputs */
    u32 bucket, count;
};

/* How a row, or a bucket of the level before, is split. */
struct __attribute__((aligned(16))) sort_segment {
    struct sort_row row;
    struct sort_pieces pieces;
    struct sort_mapping mapping;
    u64 first_tile, first_bucket;
    u32 begin, count; /* its positions in the row */
    u32 tiles, fanout;
    u32 depth; /* of the tree of its splitters, or 0 if the mapping splits it */
    u32 has_heavy_keys;
};

/* All zeros if there is none with this number. */
struct sort_tile {
    u32 exists, segment;
    u32 first_piece, last_piece;
};

#endif
