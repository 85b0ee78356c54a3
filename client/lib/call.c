#include "call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arrays.h"
#include "clock.h"
#include "job_check.h"
#include "last_error.h"
#include "local.h"
#include "remote.h"
#include "residence.h"
#include "routing.h"
#include "streams.h"

akd_status call_begin(struct call *call, const void *args, enum operation operation,
                      struct failure *failure) {
    const struct job_fields *fields = args;
    call->fields = fields;
    call->job = (struct job){.operation = operation};
    return array_to_job(&fields->input, &fields->rows, &call->job, &call->scattered, failure);
}

void call_by_groups(struct call *call, const void *labels) {
    if (!labels)
        return;
    call->job.flags |= JOB_GROUPED;
    call->job.input[INPUT_LABELS].data = (void *)labels;
    call->scattered |= call->job.input->stride != 1;
    job_pack_strides(&call->job);
}

void profile_export(const struct profile *profile, const struct job *job, const char *device,
                    const char *reason, akd_profile *destination) {
    if (!destination)
        return;
    double seconds = (double)profile->run_ns / NS_PER_SECOND;
    akd_profile whole = {.queued_us = microseconds_of(profile->queued_ns),
                         .copy_us = microseconds_of(profile->copy_ns),
                         .run_us = microseconds_of(profile->run_ns),
                         .bytes_per_second = seconds > 0 ? (double)job_traffic(job) / seconds : 0,
                         .launches = profile->launches,
                         .traffic_bytes = profile->traffic_bytes,
                         .workspace_bytes = profile->workspace_bytes,
                         .batch = profile->batch};
    snprintf(whole.device, sizeof whole.device, "%s", device);
    snprintf(whole.reason, sizeof whole.reason, "%s", reason ? reason : "");
    for (uint32_t at = 0; at < profile->kernel_count && at < AKD_MAX_KERNELS; at++) {
        const struct kernel_time *time = &profile->kernels[at];
        akd_kernel_time *kernel = &whole.kernels[whole.kernel_count++];
        *kernel = (akd_kernel_time){.launches = time->launches, .us = microseconds_of(time->ns)};
        snprintf(kernel->name, sizeof kernel->name, "%s", time->name);
    }
    WRITE_STRUCT(destination, &whole);
}

/* ---- The choice ---- */

/* strcmp's wide loads would wait for the bytes that were just stored. */
INLINE bool is_named(const struct call *call, const char *device) {
    for (size_t at = 0; at <= strlen(device); at++)
        if (call->device[at] != device[at])
            return false;
    return true;
}

/* `auto` falls back to `local` when the daemon lacks resources or is absent. Other errors, and the
 * death of a daemon that the caller named, are reported. */
bool call_should_fall_back(const akd_client *client, akd_status status) {
    const struct session *session = &client->session;
    return status == AKD_NO_MEMORY || status == AKD_LIMIT || status == AKD_DEVICE_FAILED ||
           (status == AKD_NO_DAEMON && (!session->dialer.named || session->has_stalled));
}

bool call_may_fall_back(const struct call *call) {
    const struct operation_entry *operation = operations[call->job.operation];
    return !operation->is_users_code &&
           !(operation->is_inexact && job_has_resident_operand(&call->job));
}

static akd_status check_call(const akd_client *client, struct call *call, struct failure *failure) {
    const struct job_fields *fields = call->fields;
    if (fields->profile)
        TRY(CHECK_STRUCT(akd_profile, fields->profile, failure));
    if (fields->timeout != 0)
        TRY(job_check_timeout(fields->timeout, failure));
    call->job.profiled = fields->profile;
    TRY(job_check(&call->job, failure));
    int count = operations[call->job.operation]->count_output;
    bool omits_count = client->bound && count && !call->job.output[count].data;
    if (!call->scattered && !omits_count)
        return job_check_operands(&call->job, failure);
    /* A gathered copy, or a count that nobody wants, will be aligned and will overlap nothing. */
    struct job given = call->job;
    if (call->scattered)
        given.input->bytes = 0;
    if (omits_count)
        given.output[count].bytes = 0;
    return job_check_operands(&given, failure);
}

/* For a call that has failed its checks. The daemon counts it, if it would have gone there. */
static akd_status report_refusal(akd_client *client, const struct call *call,
                                 const struct failure *failure) {
    if (is_named(call, "auto") ? routing_scans_named_array(client, call)
                               : !is_named(call, "local")) {
        session_lock(&client->session);
        remote_report_unsent(client, &call->job, failure);
        session_unlock(&client->session);
    }
    return failure_status(failure);
}

static akd_status run_remote(akd_client *client, struct call *call, akd_job **submitted,
                             struct failure *failure) {
    if (client->memory.residence_count > 0)
        TRY(residence_prepare(client, call, failure));
    return remote_run(client, call, submitted, failure);
}

/* A user's code always runs in a worker: it is not routed by load, and never falls back to
 * `local`. */
static akd_status run_users_code(akd_client *client, struct call *call, akd_job **submitted,
                                 struct failure *failure) {
    if (is_named(call, "local"))
        return fail(failure, AKD_NO_DEVICE,
                    "a user's code runs in a worker, and not on `local`: name cpu or a GPU");
    akd_client *runner;
    TRY(client_of_own_daemon(client, &runner, failure));
    residence_pick_device(client, call);
    TRY(residence_prepare(client, call, failure));
    TRY(remote_run(runner, call, submitted, failure));
    if (submitted && runner != client)
        remote_hold_outputs(*submitted, client);
    return AKD_OK;
}

akd_status call_run(akd_client *client, struct call *call, akd_job **submitted,
                    struct failure *failure) {
    TRY(check_given(client, "client", failure));
    const char *device = call->fields->device;
    TRY(device_name_copy(call->device, device && *device ? device : client->device, failure));
    if (check_call(client, call, failure) != AKD_OK)
        return report_refusal(client, call, failure);
    if (client->bound)
        return stream_client_run(client, call, submitted, failure);
    if (operations[call->job.operation]->is_users_code)
        return run_users_code(client, call, submitted, failure);
    bool automatic = is_named(call, "auto");
    if (automatic && client->memory.residence_count > 0)
        residence_pick_device(client, call);
    if (automatic ? call->reason || routing_prefers_daemon(client, call)
                  : !is_named(call, "local")) {
        akd_status status = run_remote(client, call, submitted, failure);
        if (!automatic || !call_may_fall_back(call) || !call_should_fall_back(client, status))
            return status;
        call->reason = "the daemon could not take it";
    }
    memcpy(call->device, "local", sizeof "local");
    FOR_EACH_OUTPUT (slot, &call->job)
        call->job.operands[slot].memory = MEMORY_PRIVATE;
    if (client->memory.residence_count > 0)
        TRY(residence_prepare(client, call, failure));
    return submitted ? local_submit(client, call, submitted, failure)
                     : local_run(client, call, failure);
}

akd_status call_try_device(akd_client *client, const char *device, struct failure *failure) {
    struct call call = {.fields = &(struct job_fields){.device = device},
                        .job = {.input[0] = {.type = AKD_U8, .outer = 1, .inner = 1}}};
    return call_run(client, &call, NULL, failure);
}

akd_status call_operation(akd_client *client, call_builder *build, struct struct_type type,
                          const void *args, akd_job **job) {
    /* Zeroing all of it would slow a small job. */
    struct call call;
    call.scattered = call.wants_timing = call.is_mostly_masked = false;
    call.host_inputs = 0;
    call.reason = NULL;
    call.allocation = NULL;
    struct failure failure;
    struct struct_room room;
    args = struct_read(type, args, &room, &failure);
    akd_status status = args ? build(args, &call, &failure) : failure_status(&failure);
    if (status == AKD_OK)
        status = call_run(client, &call, job, &failure);
    if (call.allocation)
        free(call.allocation);
    return publish(status, &failure);
}

akd_status call_submit(akd_client *client, call_builder *build, struct struct_type type,
                       const void *args, akd_job **job) {
    TRY(PUBLISH(check_given, job, "job"));
    *job = NULL;
    return call_operation(client, build, type, args, job);
}
