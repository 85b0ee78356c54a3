#include "column_call.h"

#include "clock.h"
#include "float_mode.h"
#include "job_check.h"
#include "last_error.h"
#include "profile_sum.h"

static akd_status check_fields(struct column_call *call) {
    const struct column_call_fields *fields = call->fields;
    TRY(check_given(call->client, "client", &call->failure));
    if (call->client->bound)
        return call_fail(call, AKD_NO_DEVICE,
                         "columns are read on the host, which a stream client does not do");
    if (fields->profile)
        TRY(CHECK_STRUCT(akd_profile, fields->profile, &call->failure));
    return job_check_timeout(fields->timeout, &call->failure);
}

static akd_status run_body(struct column_call *call, column_call_body *body) {
    const struct column_call_fields *fields = call->fields;
    int64_t start_ns = fields->profile ? clock_ns() : 0;
    if (fields->profile)
        call->total = (akd_profile){.device = "local"};
    /* A device that cannot be used is an error, whether or not these values need it. */
    if (fields->device && *fields->device)
        TRY(call_try_device(call->client, fields->device, &call->failure));
    TRY(body(call, fields));
    if (fields->profile) {
        akd_profile *total = &call->total;
        total->run_us = microseconds_of(clock_ns() - start_ns) - total->queued_us - total->copy_us;
        total->workspace_bytes += call->workspace.taken_bytes;
        WRITE_STRUCT(fields->profile, total);
    }
    return AKD_OK;
}

static akd_status run_checked(struct column_call *call, column_call_body *body) {
    TRY(check_fields(call));
    const struct column_call_fields *fields = call->fields;
    call->kernels = digit_kernels_for(call->client->local.isa);
    call->stop = stop_request_begin(fields->timeout, fields->interrupt, fields->interrupt_context);
    call->step_has_failed = false;
    workspace_init(&call->workspace, &call->client->blocks);
    float_mode callers_mode = float_mode_reset();
    akd_status status = run_body(call, body);
    float_mode_restore(callers_mode);
    workspace_release(&call->workspace);
    client_note_workspace(call->client);
    return status;
}

akd_status column_call_run(akd_client *client, column_call_body *body, struct struct_type type,
                           const void *args) {
    struct column_call call;
    struct struct_room room;
    call.client = client;
    call.fields = struct_read(type, args, &room, &call.failure);
    return publish(call.fields ? run_checked(&call, body) : failure_status(&call.failure),
                   &call.failure);
}

akd_status check_array(struct column_call *call, const void *array, int64_t count, int64_t size,
                       const char *name) {
    if ((uintptr_t)array % (uintptr_t)size)
        return call_fail(call, AKD_BAD_ARGUMENT, "`%s` is not aligned to %d bytes", name,
                         (int)size);
    return count ? check_given(array, name, &call->failure) : AKD_OK;
}

/* ---- Loops ---- */

struct rows_loop {
    rows_step *step;
    void *context;
    int64_t count;
};

static void take_step(void *context, int64_t index, int thread) {
    (void)thread;
    const struct rows_loop *loop = context;
    loop->step(loop->context, index * STEP_ROWS, smaller((index + 1) * STEP_ROWS, loop->count));
}

static akd_status check_for_stop(void *context, struct failure *failure) {
    struct column_call *call = context;
    return call->step_has_failed ? AKD_CANCELLED : stop_request_check(&call->stop, failure);
}

akd_status loop_over_rows(struct column_call *call, int64_t count, rows_step *step, void *context) {
    struct step_loop loop = {.step = take_step,
                             .context = &(struct rows_loop){step, context, count},
                             .steps = steps_for(count),
                             .least_ns = count};
    akd_status status = helpers_loop(&call->client->helpers, &loop,
                                     &(struct run_guard){check_for_stop, call}, &call->failure);
    if (!call->step_has_failed)
        return status;
    call->failure = call->step_failure;
    return failure_status(&call->failure);
}

int64_t sum_over_steps(int64_t *counts, int64_t rows) {
    int64_t total = 0;
    for (int64_t step = 0; step < steps_for(rows); step++) {
        total += counts[step];
        counts[step] = total - counts[step];
    }
    return total;
}

/* ---- Jobs ---- */

akd_status job_inherit_fields(struct column_call *call, void *args) {
    TRY(stop_request_check(&call->stop, &call->failure));
    struct column_call_fields *fields = args;
    fields->device = call->fields->device;
    fields->interrupt = call->fields->interrupt;
    fields->interrupt_context = call->fields->interrupt_context;
    if (call->stop.deadline_ns != NO_DEADLINE)
        fields->timeout = (double)larger(call->stop.deadline_ns - clock_ns(), 1) / NS_PER_SECOND;
    call->part.size = sizeof call->part;
    fields->profile = call->fields->profile ? &call->part : NULL;
    return AKD_OK;
}

akd_status job_note_outcome(struct column_call *call, akd_status status) {
    if (status != AKD_OK)
        return call_fail(call, status, "%s", akd_last_error());
    if (call->fields->profile)
        profile_add(&call->total, &call->part);
    return AKD_OK;
}
