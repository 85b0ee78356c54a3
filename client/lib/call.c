#include "call.h"

#include <stdio.h>
#include <string.h>

#include "arrays.h"
#include "clock.h"
#include "job_check.h"
#include "last_error.h"
#include "remote.h"
#include "residence.h"
#include "run.h"

/* Under `auto`, the daemon's threads must save more than reaching them costs: a round trip for
 * shared memory, and two copies for private memory, which only a sort can repay. */
#define SHARED_SORT_ELEMENTS (INT64_C(1) << 17)
#define SHARED_ONE_PASS_BYTES (INT64_C(16) << 20)
#define PRIVATE_SORT_ELEMENTS (INT64_C(1) << 19)
/* Starting the daemon takes about as long as sorting this many. */
#define DAEMON_START_ELEMENTS (INT64_C(1) << 22)

akd_status call_begin(struct call *call, const void *args, enum operation operation,
                      struct failure *failure) {
    const struct job_fields *fields = args;
    call->fields = fields;
    call->reason = NULL;
    call->job = (struct job){.operation = operation};
    return array_to_job(&fields->input, &fields->rows, &call->job, &call->scattered, failure);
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

/* ---- On this thread ---- */

struct watch {
    const struct job_fields *fields;
    int64_t start_ns, asked_ns;
};

static akd_status check_watch(void *context, struct failure *failure) {
    struct watch *watch = context;
    const struct job_fields *fields = watch->fields;
    int64_t now = clock_ns();
    if (fields->timeout > 0 && (double)(now - watch->start_ns) > fields->timeout * NS_PER_SECOND)
        return job_fail_as_stopped(AKD_TIMED_OUT, failure);
    if (!fields->interrupt || now - watch->asked_ns < INTERRUPT_PERIOD_NS)
        return AKD_OK;
    watch->asked_ns = now;
    return fields->interrupt(fields->interrupt_context)
               ? job_fail_as_stopped(AKD_CANCELLED, failure)
               : AKD_OK;
}

static akd_status run_gathered(akd_client *client, const struct call *call, const struct job *job,
                               struct failure *failure) {
    const struct job_fields *fields = call->fields;
    bool watched = fields->timeout > 0 || fields->interrupt;
    int64_t start = watched || fields->profile ? clock_ns() : 0;
    struct watch watch = {fields, start, start};
    struct run_guard guard = {check_watch, &watch};
    struct profile profile;
    profile_reset(&profile);
    TRY(run_here(&client->local.backend, &client->blocks, job, watched ? &guard : NULL, &profile,
                 failure));
    profile.run_ns = fields->profile ? clock_ns() - start : 0;
    profile_export(&profile, job, "local", call->reason, fields->profile);
    return AKD_OK;
}

static akd_status run_local(akd_client *client, const struct call *call, struct failure *failure) {
    if (!call->scattered)
        return run_gathered(client, call, &call->job, failure);
    struct job job = call->job;
    struct workspace workspace;
    workspace_init(&workspace, &client->blocks);
    void *copy = workspace_take(&workspace, (size_t)job.bytes[SLOT_INPUT], failure);
    if (copy)
        array_gather(&call->fields->input, copy, &job);
    akd_status status = copy ? run_gathered(client, call, &job, failure) : AKD_NO_MEMORY;
    workspace_release(&workspace);
    return status;
}

/* ---- The choice ---- */

/* strcmp's wide loads would wait for the bytes that were just stored. */
INLINE bool is_named(const struct call *call, const char *device) {
    for (size_t at = 0; at <= strlen(device); at++)
        if (call->device[at] != device[at])
            return false;
    return true;
}

static bool daemon_would_gain(akd_client *client, const struct call *call) {
    const struct job *job = &call->job;
    bool one_pass = operations[job->operation]->one_pass;
    int64_t elements = operations[job->operation]->work_bytes
                           ? job_work(job) / (2 * type_size(job->type))
                           : job_elements(job);
    if (one_pass ? elements * type_size(job->type) < SHARED_ONE_PASS_BYTES
                 : elements < SHARED_SORT_ELEMENTS)
        return false;
    session_lock(&client->session);
    bool shared = !call->scattered && shared_memory_find(&client->memory, job_span(job, SLOT_INPUT),
                                                         (size_t)job->bytes[SLOT_INPUT], NULL);
    /* Fresh buffers for the copies cost more than one sort saves. So a program sorts by itself
     * until it has done enough to show that it will use them again. */
    bool repeats = false;
    if (!shared && !one_pass && elements >= PRIVATE_SORT_ELEMENTS &&
        job_work(job) >= job_traffic(job)) {
        repeats = client->elements_sorted >=
                  (elements > DAEMON_START_ELEMENTS ? elements : DAEMON_START_ELEMENTS);
        client->elements_sorted += repeats ? 0 : elements;
    }
    session_unlock(&client->session);
    return shared || repeats;
}

/* `auto` is there to get the job done. But a refusal, or a dead daemon that the caller named, is
 * something to hear about. */
bool call_should_do_without(const akd_client *client, akd_status status) {
    const struct session *session = &client->session;
    return status == AKD_NO_MEMORY || status == AKD_LIMIT ||
           (status == AKD_NO_DAEMON && (!session->dialer.named || session->has_stalled));
}

bool call_may_fall_back(const struct call *call) {
    const struct operation_entry *operation = operations[call->job.operation];
    return !operation->is_users_code && !(operation->is_inexact && call->job.resident_slots);
}

static akd_status check_call(const akd_client *client, struct call *call, struct failure *failure) {
    const struct job_fields *fields = call->fields;
    TRY(check_given(client, "client", failure));
    if (fields->profile)
        TRY(CHECK_STRUCT(akd_profile, fields->profile, failure));
    if (fields->timeout != 0)
        TRY(job_check_timeout(fields->timeout, failure));
    TRY(device_name_copy(call->device,
                         fields->device && *fields->device ? fields->device : client->device,
                         failure));
    call->job.profiled = fields->profile;
    TRY(job_check(&call->job, failure));
    if (!call->scattered)
        return job_check_operands(&call->job, failure);
    /* The gathered copy will be aligned, and will overlap nothing. */
    struct job gathered = call->job;
    gathered.bytes[SLOT_INPUT] = 0;
    return job_check_operands(&gathered, failure);
}

static akd_status run_remote(akd_client *client, struct call *call, akd_job **submitted,
                             struct failure *failure) {
    if (client->memory.residence_count > 0)
        TRY(residence_prepare(client, call, failure));
    return submitted ? remote_submit(client, call, submitted, failure)
                     : remote_run(client, call, failure);
}

/* It has one device, whatever the load, and nothing to fall back on. */
static akd_status run_users_code(akd_client *client, struct call *call, akd_job **submitted,
                                 struct failure *failure) {
    if (is_named(call, "local"))
        return fail(failure, AKD_NO_DEVICE,
                    "a user's code runs in a worker, and not on `local`: name cpu or a GPU");
    akd_client *runner;
    TRY(client_of_own_daemon(client, &runner, failure));
    residence_attract(client, call);
    TRY(residence_prepare(client, call, failure));
    if (!submitted)
        return remote_run(runner, call, failure);
    TRY(remote_submit(runner, call, submitted, failure));
    if (runner != client)
        remote_hold_outputs(*submitted, client);
    return AKD_OK;
}

akd_status call_run(akd_client *client, struct call *call, akd_job **submitted,
                    struct failure *failure) {
    TRY(check_call(client, call, failure));
    if (operations[call->job.operation]->is_users_code)
        return run_users_code(client, call, submitted, failure);
    bool automatic = is_named(call, "auto");
    if (automatic && client->memory.residence_count > 0)
        residence_attract(client, call);
    if (automatic ? call->reason || daemon_would_gain(client, call) : !is_named(call, "local")) {
        akd_status status = run_remote(client, call, submitted, failure);
        if (!automatic || !call_may_fall_back(call) || !call_should_do_without(client, status))
            return status;
        call->reason = "the daemon could not take it";
    } else if (automatic) {
        call->reason = "reaching the daemon would cost more than it saves";
    }
    memcpy(call->device, "local", sizeof "local");
    if (client->memory.residence_count > 0)
        TRY(residence_prepare(client, call, failure));
    if (!submitted)
        return run_local(client, call, failure);
    akd_job *job;
    TRY(remote_new_job(client, call, &job, failure));
    failure->status = run_local(client, call, failure);
    remote_settle(job, failure);
    *submitted = job;
    return AKD_OK;
}

akd_status call_try_device(akd_client *client, const char *device, struct failure *failure) {
    struct call call = {.fields = &(struct job_fields){.device = device},
                        .job = {.type = AKD_U8, .outer = 1, .inner = 1}};
    return call_run(client, &call, NULL, failure);
}

static akd_status start(akd_client *client, call_builder *build, struct struct_type type,
                        const void *args, akd_job **job) {
    struct call call;
    struct failure failure;
    struct struct_room room;
    args = struct_read(type, args, &room, &failure);
    akd_status status = args ? build(args, &call, &failure) : failure_status(&failure);
    return publish(status == AKD_OK ? call_run(client, &call, job, &failure) : status, &failure);
}

akd_status call_operation(akd_client *client, call_builder *build, struct struct_type type,
                          const void *args) {
    return start(client, build, type, args, NULL);
}

akd_status call_submit(akd_client *client, call_builder *build, struct struct_type type,
                       const void *args, akd_job **job) {
    struct failure failure;
    TRY(publish(check_given(job, "job", &failure), &failure));
    *job = NULL;
    return start(client, build, type, args, job);
}
