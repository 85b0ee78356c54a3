/* The checks that every job passes before a back end sees it. libakd and the daemon both run
 * them, so a mistake gets the same words on every device. */
#ifndef AKD_JOB_CHECK_H
#define AKD_JOB_CHECK_H

#include "operations.h"

/* Checks all that does not depend on where the operands are, and describes each operand. */
akd_status job_check(struct job *job, struct failure *failure);
/* Then: each operand is there and aligned, and no two outputs overlap. */
akd_status job_check_operands(const struct job *job, struct failure *failure);
/* Then, for ragged rows, on a copy of the offsets that the client cannot change. It reads those
 * from `first` to before `end`. */
akd_status job_check_offsets(const struct job *job, int64_t first, int64_t end,
                             struct failure *failure);

/* 0 stands for none. */
akd_status job_check_timeout(double seconds, struct failure *failure);

/* The failure for AKD_CANCELLED or AKD_TIMED_OUT. */
static inline akd_status job_fail_as_stopped(akd_status reason, struct failure *failure) {
    if (reason == AKD_TIMED_OUT)
        return fail(failure, AKD_TIMED_OUT, "the job ran past its timeout");
    return fail(failure, AKD_CANCELLED, "the job was cancelled");
}

/* Whether that output overlaps an input in the same memory. */
bool job_overwrites_input(const struct job *job, const struct operand *output);
/* Whether any does: in the host's memory, and among resident operands. */
bool job_is_in_place(const struct job *job);
bool job_is_in_place_on_device(const struct job *job);

/* For a job whose runner has died: AKD_PENDING if it may run again, AKD_OK if it had finished, and
 * AKD_INPUT_LOST if it had begun to overwrite its input. */
akd_status job_outcome_after_crash(const struct job *job, struct failure *failure);

#endif
