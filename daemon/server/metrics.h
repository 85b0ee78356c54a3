/* What the daemon counts of jobs' outcomes and of all else that it refuses. Each failure is also
 * logged, within a limit for each user. */
#ifndef AKD_METRICS_H
#define AKD_METRICS_H

#include "core/ledger.h"
#include "core/task.h"
#include "time_histogram.h"

enum {
#define STATUS_PLACE(name, value, meaning) STATUS_PLACE_##name,
    AKD_STATUS_LIST(STATUS_PLACE) STATUS_COUNT
#undef STATUS_PLACE
};

struct operation_metrics {
    uint64_t jobs[STATUS_COUNT];
    struct time_histogram queued, running;
};

/* It starts as zeros. */
struct daemon_metrics {
    bool is_silent; /* in a worker, whose failures akd logs */
    uint64_t jobs_done, jobs_failed;
    uint64_t refusals[STATUS_COUNT];
    struct log_limit strangers_log_limit;
    struct operation_metrics operations[OPERATION_END + 1]; /* the last is for any unknown one */
};

/* For a task that the scheduler has ended. */
void metrics_count_task(struct daemon_metrics *metrics, const struct task *task);
/* For a job that failed before it became a task. `operation` may be any number. */
void metrics_count_failed_job(struct daemon_metrics *metrics, const struct client *client,
                              uint32_t operation, const struct failure *failure);
/* `client` is NULL for one that has not been let in, and `what` is such as "add_buffer". */
void metrics_count_refusal(struct daemon_metrics *metrics, const struct client *client,
                           const char *what, const struct failure *failure);

#endif
