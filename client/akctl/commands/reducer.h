/* What reduce, scan and map --reduce share: a reduction, as the command line asks for it. */
#ifndef AKCTL_REDUCER_H
#define AKCTL_REDUCER_H

#include "files/binary.h"
#include "session.h"

#define SCAN_NAMES "sum, prod, min, max"
#define REDUCTION_NAMES SCAN_NAMES ", mean, argmin, argmax, any, all, count_nonzero"
/* The akd_reduction, or -1. */
int reduction_named(const char *name);
/* The same, but it dies of wrong usage. `name` may be NULL, and `choices` is for the message. */
akd_reduction reduction_from(const char *name, const char *choices);

/* Whether it gives an element, or that element's index. */
static inline bool reduction_picks(akd_reduction reduction) {
    return reduction == AKD_MIN || reduction == AKD_MAX || reduction == AKD_ARGMIN ||
           reduction == AKD_ARGMAX;
}

/* One reduction of elements of one type. `args` points into it, so it must not move. */
struct reduction_job {
    struct akctl_session *session;
    akd_reduce_args args;
    struct element result;
    uint64_t initial;
    /* For these, `args` is a sum of ticks, and durations.h has the rest of the work. */
    enum {
        DURATIONS_NONE,
        DURATIONS_SUM,
        DURATIONS_MEAN
    } durations;
};

/* False if --initial does not fit the type. */
bool reducer_prepare(struct reduction_job *reducer, struct akctl_session *session,
                     akd_reduction reduction, const struct element *input);
/* The same, but it dies. */
void reducer_open(struct reduction_job *reducer, struct akctl_session *session,
                  akd_reduction reduction, const struct element *input);
void reduce_rows(const struct reduction_job *reducer, const struct rows *rows, const void *data,
                 void *output);

/* The reducer's fields, in the arguments of another kind of job. */
#define REDUCER_ARGUMENTS(reducer)                                              \
    .reduction = (reducer).args.reduction, .skip_nan = (reducer).args.skip_nan, \
    .wrap = (reducer).args.wrap, .result_type = (reducer).args.result_type,     \
    .initial = (reducer).args.initial

#endif
