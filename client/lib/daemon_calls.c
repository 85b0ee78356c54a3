/* Questions to the daemon about itself. */
#include <math.h>
#include <stdio.h>

#include "call.h"
#include "clock.h"
#include "last_error.h"
#include "operations.h"
#include "questions.h"
#include "time_histogram.h"

static double seconds_of(int64_t ns) {
    return (double)ns / NS_PER_SECOND;
}

static akd_device_info device_of(const Akd__Device *device) {
    return (akd_device_info){.id = device->id,
                             .name = device->name,
                             .problem = *device->problem ? device->problem : NULL,
                             .emulated = device->emulated,
                             .memory_bytes = device->memory_bytes,
                             .reserved_bytes = device->reserved_bytes,
                             .jobs_active = device->jobs_active,
                             .jobs_done = device->jobs_done,
                             .busy_seconds = seconds_of(device->busy_ns),
                             .restarts = device->restarts,
                             .note = device->note};
}

static akd_client_info client_of(const Akd__Client *client) {
    return (akd_client_info){.number = client->number,
                             .user = client->user,
                             .pid = client->pid,
                             .name = client->name,
                             .weight = client->weight,
                             .buffer_bytes = client->buffer_bytes,
                             .jobs_active = client->jobs_active,
                             .jobs_done = client->jobs_done,
                             .busy_seconds = seconds_of(client->busy_ns)};
}

static const char *operation_name(uint32_t operation) {
    return operation_is_known(operation) ? operations[operation]->name : "unknown";
}

static akd_job_info job_of(const Akd__JobRecord *job) {
    return (akd_job_info){.number = job->number,
                          .client = job->client,
                          .client_name = job->client_name,
                          .operation = operation_name(job->operation),
                          .type = (akd_type)job->type,
                          .elements = job->elements,
                          .device = job->device,
                          .status = (akd_status)job->status,
                          .waits_for_room = job->waits_for_room,
                          .arrival_us = microseconds_of(job->arrival_ns),
                          .queued_us = microseconds_of(job->queued_ns),
                          .copy_us = microseconds_of(job->copy_ns),
                          .run_us = microseconds_of(job->run_ns)};
}

static void copy_counts(uint64_t *counts, size_t room, const uint64_t *given, size_t count) {
    for (size_t at = 0; at < room && at < count; at++)
        counts[at] = given[at];
}

static akd_times times_of(const Akd__Times *message) {
    _Static_assert(AKD_TIME_BUCKETS == TIME_BUCKETS, "akd.h has the wire's buckets");
    akd_times times = {.total_seconds = seconds_of(message->total_ns),
                       .longest_seconds = seconds_of(message->longest_ns),
                       .bounds[TIME_BUCKETS - 1] = INFINITY};
    for (int bucket = 0; bucket < TIME_BUCKETS - 1; bucket++)
        times.bounds[bucket] = seconds_of(time_bucket_bound_ns(bucket));
    copy_counts(times.counts, TIME_BUCKETS, message->counts, message->n_counts);
    return times;
}

static void visit_operation(const Akd__Operation *message, const akd_inspect_args *args) {
    akd_operation_info operation = {.name = operation_name(message->operation),
                                    .queued = (akd_times[]){times_of(message->queued)},
                                    .running = (akd_times[]){times_of(message->running)},
                                    .steps = (akd_times[]){times_of(message->steps)}};
    copy_counts(operation.jobs, AKD_MAX_STATUSES, message->jobs, message->n_jobs);
    args->visit_operation(&operation, args->context);
}

static void export_daemon(akd_client *client, const Akd__Daemon *daemon, akd_daemon_info *info) {
    akd_daemon_info whole = {.pid = daemon->pid,
                             .uptime_seconds = daemon->uptime_seconds,
                             .threads = daemon->threads,
                             .clients = daemon->clients,
                             .buffers = daemon->buffers,
                             .buffer_bytes = daemon->buffer_bytes,
                             .workspace_bytes = daemon->workspace_bytes,
                             .memory_limit = daemon->memory_limit,
                             .jobs_active = daemon->jobs_active,
                             .jobs_done = daemon->jobs_done,
                             .jobs_failed = daemon->jobs_failed,
                             .named_arrays = daemon->named_arrays,
                             .named_array_bytes = daemon->named_array_bytes,
                             .coded_copy_bytes = daemon->coded_copy_bytes};
    copy_counts(whole.refusals, AKD_MAX_STATUSES, daemon->refusals, daemon->n_refusals);
    snprintf(whole.version, sizeof whole.version, "%s", daemon->version);
    snprintf(whole.socket, sizeof whole.socket, "%s", client->session.dialer.address.sun_path);
    WRITE_STRUCT(info, &whole);
}

/* Hands what the answer holds to whichever visitors there are, and frees it. */
static void visit_all(akd_client *client, struct daemon_answer *answer,
                      const akd_inspect_args *args) {
    const Akd__Answer *content =
        answer->content ? answer->content : &(Akd__Answer)AKD__ANSWER__INIT;
    if (args->daemon && content->daemon)
        export_daemon(client, content->daemon, args->daemon);
    for (size_t at = 0; args->visit_device && at < content->n_devices; at++)
        args->visit_device((akd_device_info[]){device_of(content->devices[at])}, args->context);
    for (size_t at = 0; args->visit_client && at < content->n_clients; at++)
        args->visit_client((akd_client_info[]){client_of(content->clients[at])}, args->context);
    for (size_t at = 0; args->visit_job && at < content->n_jobs; at++)
        args->visit_job((akd_job_info[]){job_of(content->jobs[at])}, args->context);
    for (size_t at = 0; args->visit_operation && at < content->n_operations; at++)
        visit_operation(content->operations[at], args);
    answer_free(answer);
}

static akd_status list_devices(akd_client *client, void (*visit)(const akd_device_info *, void *),
                               void *context, struct failure *failure) {
    if (!visit)
        return fail(failure, AKD_BAD_ARGUMENT, "`visit` is NULL");
    struct daemon_answer answer;
    TRY(ask(client, true, QUESTION_OF_KIND(LIST_DEVICES), -1, &answer, failure));
    visit(&(akd_device_info){.id = "local",
                             .name = client->local.backend.description,
                             .memory_bytes = client->memory.largest},
          context);
    visit_all(client, &answer, &(akd_inspect_args){.visit_device = visit, .context = context});
    return AKD_OK;
}

akd_status akd_devices(akd_client *client,
                       void (*visit)(const akd_device_info *device, void *context), void *context) {
    return PUBLISH(list_devices, client, visit, context);
}

static akd_status get_status(akd_client *client, akd_daemon_info *info, struct failure *failure) {
    TRY(CHECK_STRUCT(akd_daemon_info, info, failure));
    struct daemon_answer answer;
    if (ask(client, false, QUESTION_OF_KIND(STATUS), -1, &answer, failure) == AKD_OK) {
        visit_all(client, &answer, &(akd_inspect_args){.daemon = info});
        return AKD_OK;
    }
    struct session *session = &client->session;
    session_lock(session);
    if (session_is_stalled(session))
        export_daemon(client, &(Akd__Daemon){.version = "", .pid = session->liveness.pid}, info);
    session_unlock(session);
    return failure_status(failure);
}

akd_status akd_daemon_status(akd_client *client, akd_daemon_info *info) {
    return PUBLISH(get_status, client, info);
}

static akd_status inspect(akd_client *client, const akd_inspect_args *args,
                          struct failure *failure) {
    struct struct_room room;
    TRY(READ_STRUCT(akd_inspect_args, args, &room, failure));
    if (args->daemon)
        TRY(CHECK_STRUCT(akd_daemon_info, args->daemon, failure));
    Akd__Inspect wanted = AKD__INSPECT__INIT;
    wanted.has_history = wanted.history = args->history;
    Akd__Question question = QUESTION_OF_KIND(INSPECT);
    question.inspect = &wanted;
    struct daemon_answer answer;
    TRY(ask(client, false, question, -1, &answer, failure));
    visit_all(client, &answer, args);
    return AKD_OK;
}

akd_status akd_daemon_inspect(akd_client *client, const akd_inspect_args *args) {
    return PUBLISH(inspect, client, args);
}

akd_status akd_daemon_cancel(akd_client *client, uint64_t number) {
    Akd__Question question = QUESTION_OF_KIND(CANCEL_JOB);
    question.cancel_job = number;
    return PUBLISH(ask, client, false, question, -1, NULL);
}

static akd_status stop(akd_client *client, struct failure *failure) {
    TRY(ask(client, false, QUESTION_OF_KIND(STOP), -1, NULL, failure));
    session_lock(&client->session);
    akd_status status = session_await_exit(&client->session, failure);
    session_unlock(&client->session);
    return status;
}

akd_status akd_daemon_stop(akd_client *client) {
    return PUBLISH(stop, client);
}

static akd_status tune(akd_client *client, const char *name, void (*report)(const char *, void *),
                       void *context, struct failure *failure) {
    TRY(check_given(name, "device", failure));
    char device[DEVICE_NAME_SIZE];
    TRY(device_name_copy(device, name, failure));
    TRY(call_try_device(client, device, failure));
    Akd__Question question = QUESTION_OF_KIND(TUNE);
    question.tune = device;
    struct daemon_answer answer;
    TRY(ask(client, true, question, -1, &answer, failure));
    if (report && answer.content && answer.content->report)
        report(answer.content->report, context);
    answer_free(&answer);
    return AKD_OK;
}

akd_status akd_tune(akd_client *client, const char *device,
                    void (*report)(const char *text, void *context), void *context) {
    return PUBLISH(tune, client, device, report, context);
}
