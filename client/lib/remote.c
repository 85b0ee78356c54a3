#include "remote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "job_check.h"
#include "last_error.h"
#include "local.h"
#include "residence.h"
#include "staging.h"

struct akd_job {
    struct request request; /* first, so that a request can be cast to its job */
    akd_client *client;
    LIST_ENTRY(akd_job) siblings;

    struct local_job *local; /* NULL unless it runs on the client's own threads */
    struct staging staging;
    char device[DEVICE_NAME_SIZE]; /* the one that was named, and then the one that ran it */
    int64_t deadline_ns;
    int attempts;
    bool cancelled;
    bool is_patient;      /* the caller named its device, so it waits for a stalled daemon */
    bool may_fall_back;   /* on `local`, when it is waited for */
    bool has_fallen_back; /* and so its staging only keeps its inputs */
    bool is_being_polled; /* by akd_next_ended, which may have released the lock */
    void *context;        /* akd_watch's */

    bool (*interrupt)(void *context);
    void *interrupt_context;
    int64_t asked_ns;
    akd_profile *callers_profile;
    int64_t staging_ns;
    char reason[REASON_SIZE]; /* for the device */
    struct profile profile;
    struct job_extras extras[]; /* if it has any */
};

static void read_profile(struct request *request, const Akd__Reply *reply, int *descriptor) {
    (void)descriptor;
    akd_job *job = (akd_job *)request;
    if (!reply->profile)
        return;
    profile_from_message(reply->profile, &job->profile);
    if (*reply->profile->reason)
        snprintf(job->reason, sizeof job->reason, "%s", reply->profile->reason);
    snprintf(job->device, sizeof job->device, "%s", reply->profile->device);
}

akd_status remote_new_job(akd_client *client, const struct call *call, akd_job **made,
                          struct failure *failure) {
    const struct job_fields *fields = call->fields;
    akd_job *job = malloc(sizeof *job + (call->job.extras ? sizeof *job->extras : 0));
    if (!job)
        return fail_errno(failure, "cannot start a job");
    *job = (akd_job){.request = {.state = REQUEST_ANSWERED, .read_reply = read_profile},
                     .client = client,
                     .staging.job = call->job,
                     .deadline_ns =
                         fields->timeout > 0 ? deadline_after(fields->timeout) : NO_DEADLINE,
                     .interrupt = fields->interrupt,
                     .interrupt_context = fields->interrupt_context,
                     .asked_ns = fields->interrupt ? clock_ns() : 0};
    memcpy(job->device, call->device, sizeof job->device);
    if (call->job.extras)
        job->staging.job.extras = memcpy(job->extras, call->job.extras, sizeof *job->extras);
    if (call->reason)
        snprintf(job->reason, sizeof job->reason, "%s", call->reason);
    session_lock(&client->session);
    LIST_INSERT_HEAD(&client->jobs, job, siblings);
    session_unlock(&client->session);
    *made = job;
    return AKD_OK;
}

void remote_adopt(akd_job *job, struct local_job *local) {
    session_lock(&job->client->session);
    job->local = local;
    job->request.state = REQUEST_WAITING;
    session_unlock(&job->client->session);
}

static void settle(akd_job *job) {
    job->request.in_background = true;
    session_complete(&job->client->session, &job->request, REQUEST_ANSWERED);
    pthread_cond_broadcast(&job->client->session.changed);
}

void remote_complete(akd_job *job, const struct failure *outcome) {
    struct session *session = &job->client->session;
    session_lock(session);
    job->request.outcome = *outcome;
    settle(job);
    session_unlock(session);
}

void remote_hold_outputs(akd_job *job, akd_client *output_owner) {
    staging_hold_foreign_outputs(&job->staging, output_owner);
}

static void free_job(akd_job *job) {
    akd_client *client = job->client;
    staging_release_foreign_outputs(&job->staging);
    session_lock(&client->session);
    session_claim(&client->session, &job->request);
    staging_release(&job->staging, client);
    if (job->local)
        local_job_free(job->local);
    LIST_REMOVE(job, siblings);
    session_unlock(&client->session);
    client_note_shared_memory(client);
    free(job);
}

/* ---- Sending ---- */

static bool is_overdue(const akd_job *job) {
    return job->deadline_ns != NO_DEADLINE && clock_ns() >= job->deadline_ns;
}

/* A large job on the CPU wants every core, so nobody should spin for it. */
static int64_t spin_ns_for(const struct job *job) {
    if (job_has_resident_operand(job))
        return RING_GPU_SPIN_NS;
    return job_work(job) >= RING_LARGE_JOB_BYTES ? 0 : RING_SPIN_NS;
}

void remote_report_unsent(akd_client *client, const struct job *job,
                          const struct failure *failure) {
    struct session *session = &client->session;
    if (session->channel.socket < 0 || session_is_stalled(session))
        return;
    Akd__UnsentJob unsent = AKD__UNSENT_JOB__INIT;
    unsent.operation = job->operation;
    unsent.status = public_status(failure->status);
    unsent.message = (char *)failure->message;
    Akd__Request request = unsent_job_request(&unsent);
    session_send(session, &request, -1, NULL, &(struct failure){0});
}

static akd_status send_job(akd_job *job, struct failure *failure) {
    struct place places[PLACE_COUNT];
    for (akd_status status = AKD_PENDING; status != AKD_OK;) {
        if (job->attempts++ == SESSION_ATTEMPTS)
            return fail(failure, AKD_NO_DAEMON, "akd went away %d times during this job",
                        SESSION_ATTEMPTS);
        status = staging_find_places(&job->staging, job->client, places, failure);
        if (status != AKD_OK && status != AKD_PENDING)
            return status;
    }
    struct job_message message;
    job_to_message(&job->staging.job, places, &message);
    message.job.device = job->device;
    if (job->deadline_ns != NO_DEADLINE) {
        message.job.has_timeout_seconds = true;
        message.job.timeout_seconds = (double)(job->deadline_ns - clock_ns()) / NS_PER_SECOND;
        if (message.job.timeout_seconds <= 0)
            return job_fail_as_stopped(AKD_TIMED_OUT, failure);
    }
    job->client->session.spin_ns = spin_ns_for(&job->staging.job);
    Akd__Request request = job_request(&message.job);
    return session_send(&job->client->session, &request, -1, &job->request, failure);
}

static bool must_wait_for_daemon(const akd_job *job, akd_status status) {
    return status == AKD_NO_DAEMON && job->is_patient && session_is_stalled(&job->client->session);
}

static akd_status send_or_postpone(akd_job *job, struct failure *failure) {
    int attempts = job->attempts;
    akd_status status = send_job(job, failure);
    if (!must_wait_for_daemon(job, status))
        return status;
    job->attempts = attempts;
    session_postpone(&job->client->session, &job->request);
    return AKD_OK;
}

/* With the lock held, but for the copies. */
static akd_status stage_and_send(akd_job *job, const struct call *call, struct failure *failure) {
    struct session *session = &job->client->session;
    akd_status status = session_open(session, true, failure);
    if (status != AKD_OK && !must_wait_for_daemon(job, status))
        return status;
    int64_t start = job->callers_profile ? clock_ns() : 0;
    TRY(staging_copy_in(&job->staging, job->client, call, failure));
    job->staging_ns = job->callers_profile ? clock_ns() - start : 0;
    return send_or_postpone(job, failure);
}

static akd_status start(akd_client *client, const struct call *call, bool in_background,
                        akd_job **started, struct failure *failure) {
    akd_job *job;
    TRY(remote_new_job(client, call, &job, failure));
    job->callers_profile = call->fields->profile;
    /* A fetch, and the empty job that tries a device, have no timeout or interrupt to end them. */
    bool is_automatic = call->reason || strcmp(call->device, "auto") == 0;
    job->is_patient =
        !is_automatic && call->job.operation != OPERATION_FETCH && job_traffic(&call->job) > 0;
    job->may_fall_back = in_background && is_automatic && call_may_fall_back(call);
    job->request.needs_ticks =
        in_background && (!job->is_patient || job->deadline_ns != NO_DEADLINE);
    session_lock(&client->session);
    job->request.in_background = in_background;
    akd_status status = stage_and_send(job, call, failure);
    if (status != AKD_OK)
        remote_report_unsent(client, &call->job, failure);
    session_unlock(&client->session);
    if (status == AKD_OK)
        *started = job;
    else
        free_job(job);
    return status;
}

/* ---- Waiting ---- */

static void cancel_local(akd_job *job) {
    if (!local_job_cancel(job->local))
        return;
    job_fail_as_stopped(AKD_CANCELLED, &job->request.outcome);
    settle(job);
}

static bool await_local(akd_job *job, int64_t deadline_ns) {
    struct session *session = &job->client->session;
    struct timespec until = timespec_of(deadline_ns);
    while (job->request.state == REQUEST_WAITING && clock_ns() < deadline_ns)
        pthread_cond_timedwait(&session->changed, &session->lock, &until);
    return job->request.state != REQUEST_WAITING;
}

static void send_cancel(akd_job *job) {
    Akd__Request request = cancel_request(job->request.id);
    if (!job->cancelled && job->request.state == REQUEST_WAITING)
        session_send(&job->client->session, &request, -1, NULL, &(struct failure){0});
}

static void ask_to_cancel(akd_job *job) {
    if (job->local)
        cancel_local(job);
    else
        send_cancel(job);
    job->cancelled = true;
}

static akd_status check_wanted(const akd_job *job, struct failure *failure) {
    if (job->cancelled || is_overdue(job))
        return job_fail_as_stopped(job->cancelled ? AKD_CANCELLED : AKD_TIMED_OUT, failure);
    return AKD_OK;
}

/* For a job that is lost or postponed. */
static void send_again(akd_job *job) {
    struct failure *outcome = &job->request.outcome;
    session_claim(&job->client->session, &job->request);
    akd_status status = AKD_OK;
    if (!staging_is_needless(&job->staging)) {
        status = check_wanted(job, outcome);
        if (status == AKD_OK && (status = send_or_postpone(job, outcome)) == AKD_OK)
            return;
        remote_report_unsent(job->client, &job->staging.job, outcome);
    }
    outcome->status = status;
    job->request.state = REQUEST_ANSWERED;
}

/* Stops waiting for a daemon that has stalled, unless the caller would rather wait. */
static void consider_giving_up(akd_job *job) {
    struct session *session = &job->client->session;
    if (!liveness_is_suspect(&session->liveness))
        return;
    struct failure unwanted;
    bool is_wanted = check_wanted(job, &unwanted) == AKD_OK;
    if (is_wanted && (job->is_patient || !session_is_stalled(session)))
        return;
    send_cancel(job);
    session_abandon(session, &job->request);
    if (!is_wanted)
        job->request.outcome = unwanted;
}

/* The inputs are as they were, whether they are copies or the caller's own. */
static akd_status start_on_local(akd_job *job, struct failure *failure) {
    struct job_fields fields = {.size = sizeof fields, .profile = job->callers_profile};
    if (job->deadline_ns != NO_DEADLINE) {
        fields.timeout = (double)(job->deadline_ns - clock_ns()) / NS_PER_SECOND;
        if (fields.timeout <= 0)
            return job_fail_as_stopped(AKD_TIMED_OUT, failure);
    }
    struct call call = {.fields = &fields,
                        .job = job->staging.job,
                        .device = "local",
                        .reason = "the daemon could not take it"};
    FOR_EACH_OUTPUT (slot, &call.job)
        if (job->staging.private_outputs[slot])
            call.job.operands[slot].data = job->staging.private_outputs[slot];
    TRY(residence_prepare(job->client, &call, failure));
    local_start(job->client, &call, job);
    return AKD_OK;
}

/* Releases the lock. */
static void fall_back(akd_job *job) {
    struct session *session = &job->client->session;
    session_claim(session, &job->request);
    job->has_fallen_back = true;
    session_unlock(session);
    struct failure failure;
    if (start_on_local(job, &failure) != AKD_OK)
        remote_complete(job, &failure);
    session_lock(session);
}

/* Takes the job as far as it can go with no waiting. True once it has its outcome. */
static bool advance(akd_job *job) {
    struct request *request = &job->request;
    if (job->local || job->has_fallen_back)
        return request->state == REQUEST_ANSWERED;
    if (request->state == REQUEST_WAITING)
        consider_giving_up(job);
    if (request->may_still_run &&
        staging_quarantine(&job->staging, job->client, request->id, &request->outcome) != AKD_OK)
        request->state = REQUEST_ANSWERED;
    request->may_still_run = false;
    bool has_succeeded = request->state == REQUEST_ANSWERED && request->outcome.status == AKD_OK;
    if (request->state == REQUEST_LOST ||
        (has_succeeded && staging_must_repeat(&job->staging, job->client)))
        send_again(job);
    if (request->state == REQUEST_ANSWERED && job->may_fall_back && !job->cancelled &&
        call_should_fall_back(job->client, request->outcome.status))
        fall_back(job);
    return request->state == REQUEST_ANSWERED;
}

static void ask_interrupt(akd_job *job) {
    job->asked_ns = clock_ns();
    session_unlock(&job->client->session);
    bool interrupted = job->interrupt(job->interrupt_context);
    session_lock(&job->client->session);
    if (interrupted)
        ask_to_cancel(job);
}

/* With the lock held. False if the job is still running at the deadline. */
static bool await_outcome(akd_job *job, int64_t deadline_ns) {
    struct session *session = &job->client->session;
    for (bool is_late = false; !advance(job);) {
        if (is_late)
            return false;
        bool may_ask = job->interrupt && !job->cancelled;
        int64_t next_ask = may_ask ? job->asked_ns + INTERRUPT_PERIOD_NS : NO_DEADLINE;
        int64_t until = next_ask < deadline_ns ? next_ask : deadline_ns;
        if (job->request.state == REQUEST_LOST)
            session_await_change(session, until);
        else if (job->local ? await_local(job, until)
                            : session_await(session, &job->request, until))
            continue;
        int64_t now = clock_ns();
        is_late = now >= deadline_ns;
        if (now >= next_ask && !is_late)
            ask_interrupt(job);
    }
    return true;
}

static void copy_out(akd_job *job) {
    int64_t start = job->callers_profile ? clock_ns() : 0;
    staging_copy_out(&job->staging);
    job->profile.copy_ns += job->staging_ns + (job->callers_profile ? clock_ns() - start : 0);
    profile_export(&job->profile, &job->staging.job, job->device, job->reason,
                   job->callers_profile);
}

/* With the lock held: keeps it from akd_next_ended. Whether it was watched. */
static bool unwatch(akd_job *job) {
    struct session *session = &job->client->session;
    while (job->is_being_polled)
        pthread_cond_wait(&session->changed, &session->lock);
    return session_unwatch(&job->request);
}

static akd_status finish(akd_job *job, bool cancel, double seconds, struct failure *failure) {
    TRY(check_given(job, "job", failure));
    struct session *session = &job->client->session;
    session_lock(session);
    bool was_watched = unwatch(job);
    if (cancel)
        ask_to_cancel(job);
    bool ended = await_outcome(job, deadline_after(seconds));
    if (was_watched && !ended)
        session_watch(session, &job->request);
    akd_status status = job->request.outcome.status;
    bool has_results = ended && status == AKD_OK && !job->has_fallen_back;
    if (has_results)
        staging_note_writes(&job->staging);
    session_unlock(session);
    if (!ended)
        return AKD_PENDING;
    if (has_results)
        copy_out(job);
    if (status != AKD_OK)
        *failure = job->request.outcome;
    free_job(job);
    return status;
}

akd_status remote_run(akd_client *client, const struct call *call, akd_job **submitted,
                      struct failure *failure) {
    akd_job *job;
    TRY(start(client, call, submitted, submitted ? submitted : &job, failure));
    return submitted ? AKD_OK : finish(job, false, AKD_FOREVER, failure);
}

akd_status akd_wait(akd_job *job, double seconds) {
    return PUBLISH(finish, job, false, seconds);
}

akd_status akd_cancel(akd_job *job) {
    return PUBLISH(finish, job, true, AKD_FOREVER);
}

/* ---- Watching ---- */

akd_status akd_watch(akd_job *job, void *context) {
    TRY(PUBLISH(check_given, job, "job"));
    struct session *session = &job->client->session;
    session_lock(session);
    unwatch(job);
    job->context = context;
    session_watch(session, &job->request);
    session_unlock(session);
    return AKD_OK;
}

/* With the lock held. A job that is due may only need sending again, or to fall back. */
static akd_job *first_ended(struct session *session) {
    for (struct request *request; (request = TAILQ_FIRST(&session->due));) {
        akd_job *job = (akd_job *)request;
        session_unwatch(request);
        job->is_being_polled = true;
        bool has_ended = advance(job);
        job->is_being_polled = false;
        pthread_cond_broadcast(&session->changed);
        if (has_ended)
            return job;
        session_watch(session, request);
    }
    return NULL;
}

akd_job *akd_next_ended(akd_client *client, void **context) {
    akd_job *job = NULL;
    while (client && !job) {
        struct session *session = &client->session;
        session_lock(session);
        job = first_ended(session);
        if (!job) {
            session_look_for_due(session);
            job = first_ended(session);
        }
        if (context)
            *context = job ? job->context : NULL;
        client = client->companion;
        session_unlock(session);
    }
    return job;
}

/* ---- The client's end, and fork() ---- */

static void forget_callers_memory(akd_job *job) {
    memset(job->staging.private_outputs, 0, sizeof job->staging.private_outputs);
    job->callers_profile = NULL;
}

void remote_cancel_jobs(akd_client *client) {
    for (akd_job *job = LIST_FIRST(&client->jobs), *next; job; job = next) {
        next = LIST_NEXT(job, siblings);
        forget_callers_memory(job);
        finish(job, true, AKD_FOREVER, &(struct failure){0});
    }
}

void remote_disown_jobs(akd_client *client) {
    for (akd_job *job = LIST_FIRST(&client->jobs); job; job = LIST_NEXT(job, siblings)) {
        forget_callers_memory(job);
        memset(job->staging.holds, 0, sizeof job->staging.holds);
        memset(job->staging.replaced, 0, sizeof job->staging.replaced);
        if (job->local)
            local_job_disown(job->local);
        job->staging.output_owner = NULL;
        job->request.state = REQUEST_ANSWERED;
        failure_set(&job->request.outcome, AKD_CANCELLED, "the job belongs to the parent process");
        if (job->request.watch_list || job->is_being_polled)
            session_watch(&client->session, &job->request);
        job->is_being_polled = false;
    }
}
