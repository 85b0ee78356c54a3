/* The tuning workloads: a few typical jobs of each operation, which the tuner times. Together
 * they make the planners ask for every tunable. */
#ifndef AKD_GPU_WORKLOADS_H
#define AKD_GPU_WORKLOADS_H

#include "failure.h"
#include "job.h"
#include "suite/inputs.h"

enum {
    WORKLOAD_LEAST_ELEMENTS = 1 << 16,
    /* Several times an H100's cache, and a few milliseconds' work. */
    WORKLOAD_MOST_ELEMENTS = 1 << 25
};

struct tuning_workload {
    const char *name;
    struct job job; /* checked, with no operands */
    enum input_kind input;
};

extern const int workload_count;

/* Makes one of about that many elements. */
akd_status workload_make(int number, int64_t elements, struct tuning_workload *workload,
                         struct failure *failure);

#endif
