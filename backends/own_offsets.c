#include "own_offsets.h"

#include <string.h>

#include "counts.h"
#include "job_check.h"

enum {
    /* Some 30 µs of work. */
    STEP_OFFSETS = 1 << 15
};

int64_t own_offsets_steps(const struct own_offsets *offsets) {
    return divide_up(offsets->job->ragged_rows + 1, STEP_OFFSETS);
}

void own_offsets_copy(struct own_offsets *offsets, int64_t step) {
    const struct job *job = offsets->job;
    int64_t first = step * STEP_OFFSETS, end = smaller(first + STEP_OFFSETS, job->ragged_rows + 1);
    memcpy((int64_t *)job->offsets.data + first, offsets->shared + first,
           (size_t)(end - first) * sizeof(int64_t));
    struct failure unheard;
    if (job_check_offsets(job, first, end, &unheard) != AKD_OK)
        offsets->has_fault = true;
}

akd_status own_offsets_check(const struct own_offsets *offsets, struct failure *failure) {
    const struct job *job = offsets->job;
    if (offsets->has_fault)
        return job_check_offsets(job, 0, job->ragged_rows + 1, failure);
    for (int64_t seam = STEP_OFFSETS; seam <= job->ragged_rows; seam += STEP_OFFSETS)
        TRY(job_check_offsets(job, seam - 1, seam + 1, failure));
    return AKD_OK;
}
