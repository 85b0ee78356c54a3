#include "local.h"

#include <stdlib.h>
#include <string.h>

#include "arrays.h"
#include "clock.h"
#include "float_mode.h"
#include "job_check.h"
#include "operations.h"
#include "remote.h"

enum {
    /* A job that should take no longer is done before a thread could be woken for it. */
    TINY_NS = 8000,
    /* No job of this size holds up the thread that submits it for long, whatever its data. */
    TINY_BYTES = 16 << 10,
};

/* A job as it runs, on whichever thread leads it. */
struct local_run {
    akd_client *client;
    const struct call *call;
    const struct submission *submission; /* NULL for a blocking call */
    _Atomic bool is_cancelled;
    struct stop_request stop;
    int64_t start_ns;
};

struct stop_request stop_request_begin(double timeout, bool (*interrupt)(void *context),
                                       void *context) {
    return (struct stop_request){.deadline_ns = timeout > 0 ? deadline_after(timeout) : NO_DEADLINE,
                                 .asked_ns = interrupt ? clock_ns() : 0,
                                 .interrupt = interrupt,
                                 .context = context};
}

akd_status stop_request_check(struct stop_request *request, struct failure *failure) {
    int64_t now = clock_ns();
    if (now >= request->deadline_ns)
        return job_fail_as_stopped(AKD_TIMED_OUT, failure);
    if (!request->interrupt || now - request->asked_ns < INTERRUPT_PERIOD_NS)
        return AKD_OK;
    request->asked_ns = now;
    return request->interrupt(request->context) ? job_fail_as_stopped(AKD_CANCELLED, failure)
                                                : AKD_OK;
}

static akd_status check_for_stop(void *context, struct failure *failure) {
    struct local_run *run = context;
    if (run->is_cancelled)
        return job_fail_as_stopped(AKD_CANCELLED, failure);
    TRY(stop_request_check(&run->stop, failure));
    if (run->submission)
        helpers_end_overdue(&run->client->helpers, clock_ns());
    return AKD_OK;
}

static akd_status run_on_threads(akd_client *client, int threads, const struct job *job,
                                 const struct run_guard *guard, struct profile *profile,
                                 struct failure *failure) {
    struct cpu_backend cpu = client->local;
    cpu.backend.threads = threads;
    struct run run;
    float_mode callers_mode = float_mode_reset();
    run_init(&run, &cpu.backend, &client->blocks, job);
    akd_status status = helpers_run(&client->helpers, &run, guard, failure);
    run_finish(&run, profile);
    float_mode_restore(callers_mode);
    return status;
}

static akd_status run_gathered(struct local_run *run, const struct job *job,
                               struct failure *failure) {
    akd_client *client = run->client;
    const struct job_fields *fields = run->call->fields;
    struct run_guard checks = {check_for_stop, run};
    const struct run_guard *guard =
        fields->timeout > 0 || fields->interrupt || run->submission ? &checks : NULL;
    bool is_timed = fields->profile || run->call->wants_timing;
    int64_t least_ns = job_least_ns(job), start = is_timed ? clock_ns() : 0;
    int threads = least_ns <= TINY_NS || run->call->is_mostly_masked
                      ? 1
                      : helpers_admit(&client->helpers, least_ns, run->submission);
    struct profile profile;
    profile_reset(&profile);
    TRY(threads > 1
            ? run_on_threads(client, threads, job, guard, &profile, failure)
            : run_here(&client->local.backend, &client->blocks, job, guard, &profile, failure));
    if (!is_timed)
        return AKD_OK;
    profile.queued_ns = run->submission ? start - run->start_ns : 0;
    profile.run_ns = clock_ns() - start;
    if (run->call->wants_timing)
        routing_learn(client, job, profile.run_ns);
    profile_export(&profile, job, "local", run->call->reason, fields->profile);
    return AKD_OK;
}

static akd_status run_scattered(struct local_run *run, struct failure *failure) {
    struct job job = run->call->job;
    struct workspace workspace;
    workspace_init(&workspace, &run->client->blocks);
    void *copy = workspace_take(&workspace, (size_t)job.input->bytes, failure);
    if (copy)
        array_gather(&run->call->fields->input, copy, &job);
    akd_status status = copy ? run_gathered(run, &job, failure) : AKD_NO_MEMORY;
    workspace_release(&workspace);
    return status;
}

static akd_status run_call(struct local_run *run, struct failure *failure) {
    akd_status status = run->call->scattered ? run_scattered(run, failure)
                                             : run_gathered(run, &run->call->job, failure);
    client_note_workspace(run->client);
    return status;
}

akd_status local_run(akd_client *client, const struct call *call, struct failure *failure) {
    const struct job_fields *fields = call->fields;
    struct local_run run = {
        .client = client,
        .call = call,
        .stop = stop_request_begin(fields->timeout, fields->interrupt, fields->interrupt_context)};
    return run_call(&run, failure);
}

/* ---- Submitted jobs ---- */

struct local_job {
    struct submission submission; /* first, so that it can be cast to this struct */
    struct local_run run;
    struct call call;
    struct job_fields fields;
    struct hold holds[SLOT_COUNT]; /* on the operands that lie in shared memory */
    akd_job *handle;
};

static void lead(struct submission *submission) {
    struct local_job *job = (struct local_job *)submission;
    struct failure outcome;
    outcome.status = check_for_stop(&job->run, &outcome);
    if (outcome.status == AKD_OK)
        outcome.status = run_call(&job->run, &outcome);
    remote_complete(job->handle, &outcome);
}

/* The caller's arguments need not outlast its call. Its `interrupt` is asked while it waits. */
static void copy_call(struct local_job *job, akd_client *client, const struct call *call) {
    job->call = *call;
    job->call.fields = &job->fields;
    if (call->job.extras)
        job->call.job.extras = memcpy(&job->call.extras, call->job.extras, sizeof call->extras);
    job->fields = *call->fields;
    job->fields.interrupt = NULL;
    struct stop_request stop = stop_request_begin(job->fields.timeout, NULL, NULL);
    job->submission = (struct submission){.deadline_ns = stop.deadline_ns, .lead = lead};
    job->run = (struct local_run){.client = client,
                                  .call = &job->call,
                                  .submission = &job->submission,
                                  .stop = stop,
                                  .start_ns = clock_ns()};

    session_lock(&client->session);
    FOR_EACH_OPERAND (slot, &call->job)
        if (call->job.operands[slot].bytes && call->job.operands[slot].data)
            shared_memory_find(&client->memory, call->job.operands[slot].data, 1,
                               &job->holds[slot]);
    session_unlock(&client->session);
}

void local_start(akd_client *client, const struct call *call, akd_job *handle) {
    struct failure outcome;
    if (job_work(&call->job) > TINY_BYTES) {
        struct local_job *job = calloc(1, sizeof *job);
        if (!job) {
            failure_set_errno(&outcome, "cannot start a job");
            remote_complete(handle, &outcome);
            return;
        }
        copy_call(job, client, call);
        remote_adopt(job->handle = handle, job);
        if (helpers_submit(&client->helpers, &job->submission))
            return;
    }
    outcome.status = local_run(client, call, &outcome);
    remote_complete(handle, &outcome);
}

akd_status local_submit(akd_client *client, const struct call *call, akd_job **submitted,
                        struct failure *failure) {
    TRY(remote_new_job(client, call, submitted, failure));
    local_start(client, call, *submitted);
    return AKD_OK;
}

bool local_job_cancel(struct local_job *job) {
    job->run.is_cancelled = true;
    return helpers_withdraw(&job->run.client->helpers, &job->submission);
}

void local_job_disown(struct local_job *job) {
    memset(job->holds, 0, sizeof job->holds);
}

void local_job_free(struct local_job *job) {
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        shared_memory_release(&job->run.client->memory, &job->holds[slot]);
    free(job);
}
