/* Records a job for a caller's stream, with the usual planners.
 *
 * The caller's arrays are recorded as resident operands, whose buffers are already loaded. What
 * would cross to or from the host is then turned into launches, since a copy of unpinned memory may
 * wait, and a graph would read that memory again at each replay. */
#ifndef AKD_GPU_STREAM_RECORD_H
#define AKD_GPU_STREAM_RECORD_H

#include "gpu/recording.h"
#include "gpu/stream/faults.h"
#include "gpu/stream/library.h"

struct stream_plan {
    struct gpu_plan plan; /* a buffer with a `host` is the caller's, and that is its address */
    const struct strided_view *scattered;
};

/* The job as it is to be run: with its device operands resident, and a scattered input's true span.
 */
struct job stream_job_as_resident(const struct stream_job *given);

/* `job` is from stream_job_as_resident, after run.c. Only commands for issue_command are left. */
akd_status stream_record(struct stream_plan *recording, const struct plan_target *target,
                         const struct job *job, struct fault_report *faults,
                         struct workspace *workspace, struct failure *failure);

/* The kernels that this adds to the planners' own. The list of entries ends with NULL. */
extern const struct gpu_program stream_program;
extern const char *const stream_entries[];

#endif
