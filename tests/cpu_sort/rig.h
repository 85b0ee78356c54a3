/* Sorts one long row on the CPU back end, and checks the outputs in one pass: the reference would
 * take too long. */
#ifndef AKD_SORT_RIG_H
#define AKD_SORT_RIG_H

#include "job.h"

struct sort_trial {
    enum operation operation; /* a sort-by-key's values are the keys' indices */
    akd_type type;
    int64_t length;
    int variant;    /* picks the instruction set, the threads and the direction in turn */
    bool rewritten; /* the input changes after each step, and only the indices are checked */
};

/* Memory for the input, which run_trial() frees. */
void *trial_input(const struct sort_trial *trial);
/* Returns the workspace as a multiple of the job's inputs and outputs together. */
double run_trial(const struct sort_trial *trial, void *input);
/* The same, with outputs that the sort may keep its blocks in. */
double run_private_trial(const struct sort_trial *trial, void *input);

#endif
