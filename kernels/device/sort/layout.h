/* Where rows lie, and which of a block's elements each thread moves. */
#ifndef AKD_DEVICE_SORT_LAYOUT_H
#define AKD_DEVICE_SORT_LAYOUT_H

#include "device/dialect.h"

#include "device/sort/arguments.h"

struct row_index {
    u64 outer, inner;
};

/* A division, without the hundred instructions that one takes. */
INLINE struct row_index row_index_of(struct sort_shape shape, u64 row) {
    u64 outer = multiply_high_64(row, shape.inner_reciprocal);
    outer += row - outer * shape.inner >= shape.inner ? 1 : 0;
    struct row_index index = {outer, row - outer * shape.inner};
    return index;
}

INLINE i64 row_start(struct sort_strides strides, struct row_index index) {
    return (i64)index.outer * strides.outer + (i64)index.inner * strides.inner;
}

INLINE struct sort_row ragged_row(struct sort_job job, struct sort_listed_row listed) {
    struct sort_row row = {(i64)listed.start * job.strides.position, listed.start, listed.start,
                           listed.length};
    return row;
}

INLINE struct sort_row equal_row(struct sort_job job, u64 number) {
    struct row_index index = row_index_of(job.shape, number);
    struct sort_row row = {row_start(job.strides, index),
                           index.outer * job.shape.length * job.shape.inner + index.inner,
                           number * job.shape.length, job.shape.length};
    return row;
}

INLINE struct sort_row row_of(struct sort_job job, GLOBAL const struct sort_listed_row *list,
                              u64 number) {
    if (job.listed)
        return ragged_row(job, list[number]);
    return equal_row(job, number);
}

/* In an array of u32, or of u64 if it is wide. */
INLINE u64 load_value(GLOBAL const u32 *values, u64 at, bool is_wide) {
    return is_wide ? ((GLOBAL const u64 *)values)[at] : values[at];
}

INLINE void store_value(GLOBAL u32 *values, u64 at, bool is_wide, u64 value) {
    if (is_wide)
        ((GLOBAL u64 *)values)[at] = value;
    else
        values[at] = (u32)value;
}

/* An element among a block's rows. */
struct cell {
    u32 row, position;
};

/* Consecutive numbers go across 2^across_bits rows, then along them, then on to the next rows. */
INLINE struct cell cell_of(u32 number, u32 span_bits, u32 across_bits) {
    u32 along = number >> across_bits;
    struct cell cell = {(along >> span_bits << across_bits) + number - (along << across_bits),
                        along & ((1U << span_bits) - 1)};
    return cell;
}

#endif
