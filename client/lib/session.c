#include "session.h"

#include <poll.h>
#include <unistd.h>

#include "clock.h"

/* A stopping daemon takes seconds. A worker that outlasts this is stuck in the kernel. */
enum {
    EXIT_PATIENCE_SECONDS = 60,
    /* The ring holds a few times this many replies. */
    MANY_REPLIES = 128,
    /* The daemon takes about a millisecond to empty a full ring. */
    FULL_PAUSE_NS = 100000
};

static bool is_connected(const struct session *session) {
    return session->channel.socket >= 0;
}

/* Whether the descriptor became ready. A signal ends the wait early. */
static bool poll_until(int descriptor, short events, int64_t deadline_ns) {
    int64_t left = deadline_ns - clock_ns();
    struct timespec timeout = timespec_of(left > 0 ? left : 0);
    return ppoll(&(struct pollfd){descriptor, events, 0}, 1, &timeout, NULL) > 0;
}

/* Must be asked before the socket is used. Once it is false, the reader ends the connection. */
static bool has_socket(struct session *session) {
    session->is_cut_off |= !descriptor_is_own(&session->socket);
    return !session->is_cut_off;
}

static akd_status fail_as_stalled(struct session *session, struct failure *failure) {
    session->has_stalled = true;
    return fail(failure, AKD_NO_DAEMON, "akd (process %d) %s", session->liveness.pid,
                session->liveness.stopped_checks ? "is stopped: `kill -CONT` continues it"
                                                 : "does not answer");
}

/* Its timed waits then take deadlines of clock_ns. */
static void init_monotonic(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

akd_status session_init(struct session *session, const char *path, struct failure *failure) {
    *session = (struct session){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .generation = 1,
                                .spin_ns = RING_SPIN_NS,
                                .socket = NO_DESCRIPTOR,
                                .liveness_pipe = NO_DESCRIPTOR,
                                .events = NO_EVENTS};
    init_monotonic(&session->changed);
    channel_open(&session->channel, -1, 0);
    TAILQ_INIT(&session->waiting);
    TAILQ_INIT(&session->watched);
    TAILQ_INIT(&session->due);
    return dialer_init(&session->dialer, path, failure);
}

/* ---- The event descriptor ---- */

static void read_replies(struct session *session, int64_t deadline_ns);

/* The socket is watched only while a reply is due. At other times the caller has no job to wait
 * for, and so no way to take a late doorbell, or the daemon's end, off the socket. */
static akd_status watch_socket(struct session *session, struct failure *failure) {
    if (events_exist(&session->events) && !events_watch(&session->events, &session->socket))
        return fail_errno(failure, "cannot watch the connection");
    return AKD_OK;
}

static void set_next_tick(struct session *session) {
    if (!events_exist(&session->events))
        return;
    const struct request *request = TAILQ_FIRST(&session->waiting);
    while (request && !request->needs_ticks)
        request = TAILQ_NEXT(request, next);
    int64_t left = session->liveness.next_check_ns - clock_ns();
    bool is_wanted = request || session->postponed_count > 0;
    events_set_tick(&session->events, !is_wanted ? 0 : left > 0 ? left : 1);
}

akd_status session_event_descriptor(struct session *session, int *descriptor,
                                    struct failure *failure) {
    TRY(events_open(&session->events, failure));
    events_set_finished(&session->events, session->unclaimed_count > 0);
    if (session->waiting_count)
        TRY(watch_socket(session, failure));
    if (is_connected(session) && !session->reading)
        read_replies(session, 0);
    *descriptor = session->events.set.number;
    return AKD_OK;
}

bool session_unwatch(struct request *request) {
    if (!request->watch_list)
        return false;
    TAILQ_REMOVE(request->watch_list, request, next_watched);
    request->watch_list = NULL;
    return true;
}

static void move_to(struct request_list *list, struct request *request) {
    session_unwatch(request);
    TAILQ_INSERT_TAIL(list, request, next_watched);
    request->watch_list = list;
}

void session_watch(struct session *session, struct request *request) {
    bool has_ended = request->state != REQUEST_WAITING && !request->is_postponed;
    move_to(has_ended ? &session->due : &session->watched, request);
}

void session_look_for_due(struct session *session) {
    if (session->waiting_count > 0 || session->postponed_count > 0)
        session_await_change(session, 0);
    if (session->postponed_count > 0 || liveness_is_suspect(&session->liveness))
        while (!TAILQ_EMPTY(&session->watched))
            move_to(&session->due, TAILQ_FIRST(&session->watched));
}

void session_complete(struct session *session, struct request *request, enum request_state state) {
    request->state = state;
    if (request->watch_list)
        move_to(&session->due, request);
    request->unclaimed = request->in_background;
    if (request->unclaimed && session->unclaimed_count++ == 0)
        events_set_finished(&session->events, true);
}

void session_postpone(struct session *session, struct request *request) {
    request->state = REQUEST_LOST;
    request->is_postponed = true;
    session->postponed_count++;
    set_next_tick(session);
}

void session_claim(struct session *session, struct request *request) {
    if (request->is_postponed && --session->postponed_count == 0)
        set_next_tick(session);
    request->is_postponed = false;
    if (request->unclaimed && --session->unclaimed_count == 0)
        events_set_finished(&session->events, false);
    request->unclaimed = false;
}

/* ---- Replies, and the end of a connection ---- */

static void end_request(struct session *session, struct request *request,
                        enum request_state state) {
    TAILQ_REMOVE(&session->waiting, request, next);
    if (--session->waiting_count == 0 && events_exist(&session->events)) {
        events_unwatch(&session->events, &session->socket);
        set_next_tick(session);
    }
    session->question_count -= request->is_question;
    session_complete(session, request, state);
}

/* What was waiting gets `cause` as its answer, or is lost if that is NULL. `is_quiet` says that
 * nothing can act on it any more. */
static void disconnect(struct session *session, const struct failure *cause, bool is_quiet) {
    /* A child that has yet to run its fork handlers would keep the socket in the set. */
    events_unwatch(&session->events, &session->socket);
    if (!descriptor_is_own(&session->socket))
        session->channel.socket = -1;
    channel_close(&session->channel);
    session->socket = NO_DESCRIPTOR;
    session->is_cut_off = false;
    liveness_note_message(&session->liveness);
    descriptor_close(&session->liveness_pipe);
    mailbox_close(&session->mailbox);
    session->ring_id = 0;
    session->hang_up_reason.status = AKD_OK;
    session->generation++;
    for (struct request *request; (request = TAILQ_FIRST(&session->waiting));) {
        if (cause)
            request->outcome = *cause;
        request->may_still_run = !is_quiet;
        end_request(session, request, cause ? REQUEST_ANSWERED : REQUEST_LOST);
    }
}

void session_disown(struct session *session) {
    events_close(&session->events);
    disconnect(session, &(struct failure){AKD_CANCELLED, "the job belongs to the parent process"},
               true);
    init_monotonic(&session->changed);
    session->reading = false;
}

static void answer_request(struct session *session, const Akd__Reply *reply, int *descriptor) {
    struct request *request = TAILQ_FIRST(&session->waiting);
    while (request && request->id != reply->id)
        request = TAILQ_NEXT(request, next);
    if (!request) {
        session->on_notice(session->listener, reply);
        return;
    }
    if (reply_status(reply, &request->outcome) == AKD_OK && request->read_reply)
        request->read_reply(request, reply, descriptor);
    end_request(session, request, REQUEST_ANSWERED);
}

/* A daemon that refuses the ring is served by the socket alone. */
static akd_status deliver(struct session *session, const ProtobufCMessage *message, int descriptor,
                          struct failure *failure) {
    const Akd__Reply *reply = (const Akd__Reply *)message;
    liveness_note_message(&session->liveness);
    if (reply->id == session->hello_id && session->liveness_pipe.number < 0) {
        session->liveness_pipe = descriptor_adopt(descriptor);
    } else if (reply->id == session->ring_id && session->mailbox.memory && descriptor >= 0) {
        mailbox_open(&session->mailbox, descriptor);
    } else {
        if (reply->id != 0)
            answer_request(session, reply, &descriptor);
        if (descriptor >= 0)
            close(descriptor);
    }
    return reply->id == 0 ? reply_status(reply, failure) : AKD_OK;
}

/* These two give AKD_PENDING while the connection is sound. */
static akd_status read_socket(struct session *session, struct failure *failure) {
    TRY(channel_receive(&session->channel, failure));
    for (;;) {
        ProtobufCMessage *message;
        int descriptor;
        TRY(channel_next(&session->channel, &akd__reply__descriptor, &message, &descriptor,
                         failure));
        session->socket_is_busy |= ((const Akd__Reply *)message)->id != 0;
        TRY(deliver(session, message, descriptor, failure));
    }
}

/* For the event descriptor, it leaves the ring empty and its doorbell set. */
static akd_status read_ring(struct session *session, struct failure *failure) {
    struct ring *ring = &session->mailbox.ring;
    for (int count = 1; mailbox_is_open(&session->mailbox); count++) {
        ProtobufCMessage *message;
        akd_status status =
            ring_next(ring, &session->channel, &akd__reply__descriptor, &message, failure);
        if (status == AKD_PENDING &&
            (!events_exist(&session->events) || ring_set_alarm(ring, RING_DOORBELL)))
            break;
        if (status != AKD_PENDING)
            TRY(status == AKD_OK ? deliver(session, message, -1, failure) : status);
        session->socket_is_busy |= count == MANY_REPLIES;
    }
    return AKD_PENDING;
}

/* The daemon then cancels the connection's jobs and closes it, and the reader deals with that. */
static void hang_up(struct session *session, const struct failure *cause) {
    if (session->hang_up_reason.status == AKD_OK && cause->status != AKD_NO_DAEMON)
        session->hang_up_reason = *cause;
    if (has_socket(session))
        shutdown(session->socket.number, SHUT_WR);
}

/* AKD_PENDING if the socket is full. */
static akd_status flush(struct session *session) {
    struct failure failure;
    akd_status status = has_socket(session) ? channel_flush(&session->channel, &failure) : AKD_OK;
    if (status != AKD_OK && status != AKD_PENDING)
        hang_up(session, &failure);
    return status;
}

/* For whoever waits on the daemon. Any reply would show that it is alive. */
static void check_daemon(struct session *session) {
    if (liveness_check(&session->liveness)) {
        Akd__Question question = QUESTION_OF_KIND(STATUS);
        Akd__Request message = question_request(&question);
        message.id = ++session->last_id;
        channel_queue(&session->channel, &message.base, -1, &(struct failure){0});
    }
    if (channel_unsent_bytes(&session->channel) > 0)
        flush(session);
}

/* Releases the lock. Only the thread that is reading may call it. */
static bool await_end(struct session *session, struct descriptor descriptor, short events) {
    int64_t deadline = clock_ns() + EXIT_PATIENCE_SECONDS * NS_PER_SECOND;
    struct liveness liveness = session->liveness;
    session_unlock(session);
    bool ended = descriptor.number < 0;
    while (!ended && clock_ns() < deadline && descriptor_is_own(&descriptor) &&
           !(liveness.is_stalled && liveness.stopped_checks)) {
        ended = poll_until(descriptor.number, events, clock_ns() + LIVENESS_PERIOD_NS);
        liveness_check(&liveness);
    }
    session_lock(session);
    return ended;
}

/* It waits for whatever could still write to a job's outputs: a daemon that has yet to hear that
 * the connection is broken, or the workers of one that has died. */
static void end_connection(struct session *session, struct failure *failure) {
    hang_up(session, failure);
    bool has_died = session->hang_up_reason.status == AKD_OK;
    bool has_jobs = session->waiting_count > session->question_count;
    liveness_note_message(&session->liveness);
    bool is_quiet = has_died ? await_end(session, session->liveness_pipe, POLLIN)
                             : !has_jobs || await_end(session, session->socket, POLLRDHUP);
    *failure = session->hang_up_reason;
    disconnect(session, has_died ? NULL : failure, is_quiet);
}

/* Releases the lock until there may be a reply, and says whether the socket is readable. */
static bool await_replies(struct session *session, int64_t deadline_ns) {
    struct mailbox *mailbox = &session->mailbox;
    struct descriptor socket = session->socket;
    bool has_ring = mailbox_is_open(mailbox);
    bool only_ring = has_ring && !session->question_count && !session->socket_is_busy;
    bool must_poll = !only_ring || events_exist(&session->events);
    int64_t spin_ns = session->spin_ns;
    session->socket_is_busy = false;
    session_unlock(session);
    bool arrived = ring_has_message(&mailbox->ring) ||
                   (only_ring && mailbox_wait_briefly(mailbox, spin_ns, deadline_ns)) ||
                   (has_ring && !ring_set_alarm(&mailbox->ring, RING_DOORBELL));
    bool polls = !arrived || must_poll, is_lost = polls && !descriptor_is_own(&socket);
    bool readable =
        polls && !is_lost && poll_until(socket.number, POLLIN, arrived ? 0 : deadline_ns);
    session_lock(session);
    session->is_cut_off |= is_lost;
    return readable && has_socket(session);
}

static void read_replies(struct session *session, int64_t deadline_ns) {
    session->reading = true;
    struct failure failure, ring_failure;
    int64_t check_ns = session->liveness.next_check_ns;
    bool readable = !session->is_cut_off &&
                    await_replies(session, deadline_ns < check_ns ? deadline_ns : check_ns);
    akd_status status = readable ? read_socket(session, &failure) : AKD_PENDING;
    /* The daemon closes the socket last, so by now every reply is in the ring. */
    if (read_ring(session, &ring_failure) != AKD_PENDING && status == AKD_PENDING)
        status = (failure = ring_failure).status;
    if (session->is_cut_off)
        disconnect(session, NULL, false);
    else if (status != AKD_PENDING)
        end_connection(session, &failure);
    else
        check_daemon(session);
    set_next_tick(session);
    session->reading = false;
    pthread_cond_broadcast(&session->changed);
}

void session_await_change(struct session *session, int64_t deadline_ns) {
    if (is_connected(session) && !session->reading) {
        read_replies(session, deadline_ns);
        return;
    }
    int64_t latest = clock_ns() + LIVENESS_PERIOD_NS;
    struct timespec deadline = timespec_of(deadline_ns < latest ? deadline_ns : latest);
    pthread_cond_timedwait(&session->changed, &session->lock, &deadline);
}

bool session_await(struct session *session, struct request *request, int64_t deadline_ns) {
    while (request->state == REQUEST_WAITING) {
        session_await_change(session, deadline_ns);
        if (liveness_is_suspect(&session->liveness) ||
            (deadline_ns != NO_DEADLINE && clock_ns() >= deadline_ns))
            break;
    }
    return request->state != REQUEST_WAITING;
}

void session_abandon(struct session *session, struct request *request) {
    fail_as_stalled(session, &request->outcome);
    request->may_still_run = true;
    end_request(session, request, REQUEST_ANSWERED);
}

akd_status session_await_exit(struct session *session, struct failure *failure) {
    int64_t deadline = clock_ns() + 2 * NS_PER_SECOND * EXIT_PATIENCE_SECONDS;
    uint64_t generation = session->generation;
    while (is_connected(session) && session->generation == generation) {
        if (clock_ns() >= deadline)
            return fail(failure, AKD_TIMED_OUT, "akd agreed to stop, but is still running");
        session_await_change(session, deadline);
    }
    return AKD_OK;
}

/* ---- Requests ---- */

static akd_status connect_and_greet(struct session *session, bool for_work,
                                    struct failure *failure) {
    int socket;
    TRY(dial(&session->dialer, for_work, &socket, failure));
    channel_open(&session->channel, socket, FRAME_MAX_REPLY);
    session->socket = descriptor_adopt(socket);
    liveness_start(&session->liveness, socket);
    Akd__Hello hello = AKD__HELLO__INIT;
    hello.name = session->name;
    hello.has_weight = true;
    hello.weight = session->weight;
    struct variable_list *variables = &session->dialer.variables;
    hello.has_environment = true;
    hello.environment = (ProtobufCBinaryData){variables->bytes, (uint8_t *)variables->text};
    Akd__Question question = QUESTION_OF_KIND(HELLO);
    question.hello = &hello;
    Akd__Request message = question_request(&question);
    akd_status status = session_send(session, &message, -1, NULL, failure);
    session->hello_id = message.id;
    if (status != AKD_OK)
        disconnect(session, failure, true);
    return status;
}

/* The daemon answers this before it accepts any buffer, so a job and its cancel both go by the
 * ring, or both by the socket. */
static void offer_ring(struct session *session) {
    int descriptor = mailbox_make(&session->mailbox);
    Akd__Question question = QUESTION_OF_KIND(OPEN_RING);
    Akd__Request message = question_request(&question);
    session->ring_id = UINT64_MAX;
    if (session->mailbox.memory &&
        session_send(session, &message, descriptor, NULL, &(struct failure){0}) == AKD_OK)
        session->ring_id = message.id;
    if (descriptor >= 0)
        close(descriptor);
}

akd_status session_open(struct session *session, bool for_work, struct failure *failure) {
    if (session_is_stalled(session)) {
        liveness_refresh(&session->liveness);
        session_await_change(session, 0);
    }
    while (session->is_cut_off ||
           (session->waiting_count >= CONNECTION_MAX_JOBS && !session_is_stalled(session)))
        session_await_change(session, NO_DEADLINE);
    if (session_is_stalled(session))
        return fail_as_stalled(session, failure);
    if (!is_connected(session))
        TRY(connect_and_greet(session, for_work, failure));
    if (for_work && !session->ring_id) {
        dialer_begin_work(&session->dialer);
        offer_ring(session);
    }
    return AKD_OK;
}

/* Waits for room. False if the daemon stalls first. */
static bool send_by_ring(struct session *session, Akd__Request *message) {
    for (message->id = ++session->last_id; !mailbox_post(&session->mailbox, &message->base);) {
        if (!has_socket(session) ||
            poll_until(session->socket.number, POLLRDHUP, clock_ns() + FULL_PAUSE_NS))
            return true;
        check_daemon(session);
        if (session_is_stalled(session))
            return false;
    }
    session->is_cut_off |= !mailbox_wake_daemon(&session->mailbox);
    return true;
}

/* A running daemon always reads its socket. If it has stalled, what does not fit stays queued
 * here. */
static akd_status send_by_socket(struct session *session, Akd__Request *message, int descriptor,
                                 struct failure *failure) {
    message->id = ++session->last_id;
    if (!has_socket(session))
        return AKD_OK;
    TRY(channel_queue(&session->channel, &message->base, descriptor, failure));
    while (flush(session) == AKD_PENDING && !session_is_stalled(session)) {
        poll_until(session->socket.number, POLLOUT, clock_ns() + LIVENESS_PERIOD_NS);
        check_daemon(session);
    }
    return AKD_OK;
}

akd_status session_send(struct session *session, Akd__Request *message, int descriptor,
                        struct request *request, struct failure *failure) {
    bool is_question = message->kind_case == AKD__REQUEST__KIND_QUESTION;
    bool by_ring = mailbox_is_open(&session->mailbox) && !is_question && descriptor < 0;
    if (request && session->waiting_count == 0) {
        TRY(watch_socket(session, failure));
        session->liveness.next_check_ns = clock_ns() + LIVENESS_PERIOD_NS;
    }
    if (by_ring && !send_by_ring(session, message)) {
        if (request)
            return fail_as_stalled(session, failure);
        by_ring = false;
    }
    if (!by_ring && send_by_socket(session, message, descriptor, failure) != AKD_OK) {
        /* A cancel or a drop must not be lost. Closing the connection has the effect of both. */
        if (!request && !is_question)
            hang_up(session, failure);
        return failure_status(failure);
    }
    if (request) {
        request->id = message->id;
        request->state = REQUEST_WAITING;
        request->may_still_run = false;
        TAILQ_INSERT_TAIL(&session->waiting, request, next);
        session->waiting_count++;
        session->question_count += request->is_question = is_question;
        if (request->needs_ticks && !session->events.is_ticking)
            set_next_tick(session);
    }
    return AKD_OK;
}

void session_drop_now(struct session *session, uint64_t buffer) {
    Akd__Request drop = drop_buffer_request(buffer);
    struct failure failure;
    if (send_by_socket(session, &drop, -1, &failure) != AKD_OK)
        hang_up(session, &failure);
}

/* If the daemon accepts an abandoned buffer later, nothing here will remember it, so a drop is
 * queued behind it. */
static void abandon_question(struct session *session, const Akd__Request *message,
                             struct request *request) {
    session_abandon(session, request);
    if (message->kind_case == AKD__REQUEST__KIND_ADD_BUFFER)
        session_drop_now(session, request->id);
}

akd_status session_ask(struct session *session, bool for_work, Akd__Request *message,
                       int descriptor, struct request *request, struct failure *failure) {
    for (int attempt = 0; attempt < SESSION_ATTEMPTS; attempt++) {
        TRY(session_open(session, for_work, failure));
        TRY(session_send(session, message, descriptor, request, failure));
        while (!session_await(session, request, NO_DEADLINE))
            if (session_is_stalled(session))
                abandon_question(session, message, request);
        if (request->state == REQUEST_ANSWERED) {
            *failure = request->outcome;
            return failure->status;
        }
    }
    return fail(failure, AKD_NO_DAEMON, "akd went away %d times without an answer",
                SESSION_ATTEMPTS);
}
