/* What the planners of the statistics tell their kernels. */
#ifndef AKD_DEVICE_STATISTICS_ARGUMENTS_H
#define AKD_DEVICE_STATISTICS_ARGUMENTS_H

#include "common/types.h"

/* For each thread of a histogram: enough that a block's counts are worth adding up. */
#define HISTOGRAM_ITEMS 64

struct histogram_shape {
    i64 length, stride, bins;
    struct element_format input;
};

#endif
