/* Runs one job on the CPU back end, with its steps dealt to threads at random. */
#ifndef AKD_SELECT_RIG_H
#define AKD_SELECT_RIG_H

#include "job.h"
#include "suite/inputs.h"

struct trial {
    struct job job;
    int variant;    /* picks the instruction set and the threads in turn */
    bool rewritten; /* the input changes after each step */
    /* What the run found: */
    int phases;
    int64_t workspace_bytes;
};

/* Takes a contiguous job with no operands but its offsets, and gives it memory and an input. */
struct trial trial_of(struct job job, enum input_kind kind, int variant);
void trial_omit(struct trial *trial, enum slot slot);
void trial_perform(struct trial *trial);
/* Performs it, and compares every output with the reference's. */
void trial_check(struct trial *trial);
void trial_free(struct trial *trial);
/* All of that, for an input that needs no changes. */
void check_job(struct job job, enum input_kind kind, int variant);
/* The same for one matrix of floats, with skip_nan. In each period, a row's product sinks far below
 * the least float, comes back by the largest powers of two, and then stays near 1. */
void check_plunging(struct job job, int variant);

enum {
    PLUNGE_PERIOD = 1800
};

static const akd_type float_types[] = {AKD_F32, AKD_F64, AKD_F16, AKD_BF16};

#endif
