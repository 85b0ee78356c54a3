#include "server/metrics.h"

#include <inttypes.h>

#include "clock.h"
#include "operations.h"

#define STATUS_NAME(name, value, meaning) [value] = #name,
static const char *const status_names[STATUS_COUNT] = {AKD_STATUS_LIST(STATUS_NAME)};

/* A client or a worker may have given any number. */
static akd_status status_of(const struct failure *failure) {
    akd_status status = public_status(failure->status);
    return (unsigned)status < STATUS_COUNT && status > AKD_PENDING ? status : AKD_PROTOCOL;
}

static void log_failure(struct daemon_metrics *metrics, const struct client *client,
                        const char *what, const struct failure *failure) {
    const char *status = status_names[status_of(failure)];
    if (metrics->is_silent)
        return;
    if (!client)
        log_limited(&metrics->strangers_log_limit, "%s: %s: %s", what, status, failure->message);
    else
        log_limited(&client->account->log_limit,
                    "client %" PRIu64 " (user %" PRIu32 ", pid %" PRId64 ", \"%s\"): %s: %s: %s",
                    client->number, client->account->user, client->pid, client->name, what, status,
                    failure->message);
}

void metrics_count_failed_job(struct daemon_metrics *metrics, const struct client *client,
                              uint32_t operation, const struct failure *failure) {
    bool is_known = operation_is_known(operation);
    metrics->operations[is_known ? operation : OPERATION_END].jobs[status_of(failure)]++;
    metrics->jobs_failed++;
    if (failure->status != AKD_CANCELLED)
        log_failure(metrics, client, is_known ? operations[operation]->name : "a job", failure);
}

void metrics_count_task(struct daemon_metrics *metrics, const struct task *task) {
    struct operation_metrics *operation = &metrics->operations[task->job.operation];
    const struct profile *profile = &task->profile;
    bool has_succeeded = task->failure.status == AKD_OK;
    if (has_succeeded || profile->run_ns > 0) {
        time_histogram_add(&operation->queued, profile->queued_ns);
        time_histogram_add(&operation->running, profile->copy_ns + profile->run_ns);
    } else {
        time_histogram_add(&operation->queued, clock_ns() - task->arrival_ns);
    }
    operation->jobs[AKD_OK] += has_succeeded;
    metrics->jobs_done += has_succeeded;
    if (!has_succeeded)
        metrics_count_failed_job(metrics, task->client, task->job.operation, &task->failure);
}

void metrics_count_refusal(struct daemon_metrics *metrics, const struct client *client,
                           const char *what, const struct failure *failure) {
    metrics->refusals[status_of(failure)]++;
    log_failure(metrics, client, what, failure);
}
