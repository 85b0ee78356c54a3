/* What the planner tells the sampling kernel. */
#ifndef AKD_DEVICE_SAMPLE_ARGUMENTS_H
#define AKD_DEVICE_SAMPLE_ARGUMENTS_H

#include "common/sample.h"

/* The strides count logits. */
struct logit_layout {
    i64 length, inner, outer_stride, stride, inner_stride;
};

#endif
