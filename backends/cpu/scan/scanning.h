/* A scan on the CPU: along each row in turn, or across rows that lie side by side. */
#ifndef AKD_CPU_SCANNING_H
#define AKD_CPU_SCANNING_H

#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "simd/scan/scan.h"

struct scan {
    struct plan plan;
    const struct job *job;
    const struct scan_kernel *kernel;
    struct reducer reducer;
    int64_t shift; /* 1 if it is exclusive: how far each output lies after its input */
    uint64_t first_output;
    bool streams;
    int threads;
    int64_t steps, phases, phase; /* every phase has the same number of steps */
    _Atomic bool has_fault;

    struct carry *carries;      /* along: one for each step */
    double *kept;               /* along: a stretch for each thread, in a long float sum */
    union scan_columns *states; /* across: likewise, if there are several phases */
};

/* Each sets the steps, the phases and the function that takes a step. */
akd_status scan_plan_along(struct scan *scan, struct workspace *workspace, struct failure *failure);
akd_status scan_plan_across(struct scan *scan, struct workspace *workspace,
                            struct failure *failure);

/* The inclusive scan of part of a row, which feeds the outputs that lie `shift` further on. */
struct scan_part scan_part_of(const struct scan *scan, int64_t row, int64_t first, int64_t end);
cpu_workspace_query scan_along_workspace, scan_across_workspace;

#endif
