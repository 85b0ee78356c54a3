/* What others need to know of sampling. The job's numbers are a `struct sample_settings`, and
 * option n's list, if it has one, is input 1 + n. */
#ifndef AKD_OPERATIONS_SAMPLE_H
#define AKD_OPERATIONS_SAMPLE_H

#include <string.h>

#include "common/sample.h"
#include "failure.h"
#include "job.h"

static inline struct sample_settings sample_settings_of(const struct job *job) {
    struct sample_settings settings;
    memcpy(&settings, job->extras->numbers, sizeof settings);
    return settings;
}

/* The job then points to `room`. */
static inline void sample_set_settings(struct job *job, struct job_extras *room,
                                       const struct sample_settings *settings) {
    room->count = sizeof *settings / sizeof *room->numbers;
    memcpy(room->numbers, settings, sizeof *settings);
    room->text[0] = '\0';
    job->extras = room;
}

/* Reads a row's options. A list that has no `data` on the host reads as 0. */
struct sampler sample_read_options(const struct job *job, int64_t row);

/* The failure for a row that has an option out of range. */
akd_status sample_fail(const struct job *job, int64_t row, struct failure *failure);

#endif
