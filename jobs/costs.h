/* What jobs have cost on one device, copies included, by operation, key width and size. */
#ifndef AKD_COSTS_H
#define AKD_COSTS_H

#include "job.h"

/* Each class of size is four times the last, from 4 KiB. */
enum {
    COST_WIDTHS = 4,
    COST_SIZES = 16
};

struct costs {
    struct cost {
        float ns_per_byte;
        uint32_t samples;
    } by_kind[OPERATION_END][COST_WIDTHS][COST_SIZES];
};

void costs_learn(struct costs *costs, const struct job *job, int64_t ns);
/* Whether jobs of this kind and size have been timed when warm. */
bool costs_are_known(const struct costs *costs, const struct job *job);
/* From the nearest size that has been timed, or else from a guess. */
int64_t costs_expect(const struct costs *costs, const struct job *job);

#endif
