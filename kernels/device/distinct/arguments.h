/* What the planners of unique and rank tell their kernels. */
#ifndef AKD_DEVICE_DISTINCT_ARGUMENTS_H
#define AKD_DEVICE_DISTINCT_ARGUMENTS_H

#include "common/types.h"

/* The sorted rows, which are contiguous in the input's shape. */
struct sorted_shape {
    i64 elements, length, inner;
    i64 ragged_rows; /* -1 for equal rows */
    struct element_format format;
    u32 index_bits; /* of the order, and of the runs' numbers */
};

/* A bit for each of unique's outputs that is wanted. */
#define DISTINCT_INVERSE 1U
#define DISTINCT_COUNTS 2U
#define DISTINCT_FIRSTS 4U
#define DISTINCT_GROUPS 8U /* labels and offsets, for the first two */

#endif
