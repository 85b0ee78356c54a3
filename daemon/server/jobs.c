#include "server/jobs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "container.h"
#include "job_check.h"

/* A longer timeout is as good as none, and would overflow a timer. */
#define LONGEST_TIMEOUT_SECONDS 1e9

struct job_request {
    struct connection *connection;
    TAILQ_ENTRY(job_request) siblings;
    uint64_t id;     /* on its connection */
    uint64_t number; /* among all the daemon's jobs */
    bool timed, wants_profile;
    uv_timer_t timer;
    struct task task;
    struct job_extras extras[]; /* if it has any */
};

static const char *place_name(const struct job *job, int slot) {
    return slot == PLACE_COMMIT ? "commit word" : job_operand_name(job, (enum slot)slot);
}

/* Finds the `bytes` that start `lead` bytes before a place. */
static akd_status locate(const struct connection *connection, struct task *task, int slot,
                         struct place place, int64_t lead, int64_t bytes, struct failure *failure) {
    struct buffer *buffer = buffer_table_find(&connection->buffers, place.buffer);
    if (!buffer)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`%s` is in buffer %" PRIu64 ", which this connection does not hold",
                    place_name(&task->job, slot), place.buffer);
    uint64_t start = place.offset - (uint64_t)lead;
    if (place.offset < (uint64_t)lead || start > buffer->bytes ||
        (uint64_t)bytes > buffer->bytes - start)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`%s` spans %" PRId64 " bytes at offset %" PRIu64 ", outside its buffer's %zu",
                    place_name(&task->job, slot), bytes, place.offset, buffer->bytes);
    if (buffer->is_read_only && slot >= SLOT_OUTPUT)
        return fail(failure, AKD_BAD_ARGUMENT, "`%s` is in a read-only buffer",
                    place_name(&task->job, slot));
    task->buffers[slot] = buffer;
    task->offsets[slot] = place.offset;
    return AKD_OK;
}

static akd_status bind_operands(const struct connection *connection, struct task *task,
                                const struct place places[PLACE_COUNT], struct failure *failure) {
    struct job *job = &task->job;
    FOR_EACH_OPERAND (slot, job) {
        struct operand *operand = &job->operands[slot];
        if (!places[slot].buffer || !operand->bytes) {
            operand->is_resident = false;
            continue;
        }
        TRY(locate(connection, task, (int)slot, places[slot], operand->lead, operand->bytes,
                   failure));
        const struct buffer *buffer = task->buffers[slot];
        operand->data = buffer->memory + places[slot].offset;
        operand->memory = buffer->is_read_only ? MEMORY_SEALED : MEMORY_SHARED;
        operand->buffer = (struct extent){buffer->memory, buffer->bytes};
    }
    struct place commit = places[PLACE_COMMIT];
    if (commit.buffer) {
        if (commit.offset % sizeof(uint32_t))
            return fail(failure, AKD_BAD_ARGUMENT, "the commit word is not aligned to its 4 bytes");
        TRY(locate(connection, task, PLACE_COMMIT, commit, 0, sizeof(uint32_t), failure));
        task->context.commit_word =
            (uint32_t *)(task->buffers[PLACE_COMMIT]->memory + commit.offset);
    }
    return job_check_operands(job, failure);
}

static void release_buffers(const struct task *task) {
    for (int slot = 0; slot < PLACE_COUNT; slot++)
        if (task->buffers[slot])
            buffer_release(task->buffers[slot]);
}

/* All are held first, so that charging one does not evict another as idle. */
static akd_status take_quotas(const struct task *task, struct failure *failure) {
    for (int slot = 0; slot < PLACE_COUNT; slot++)
        if (task->buffers[slot])
            buffer_hold(task->buffers[slot]);
    akd_status status = AKD_OK;
    for (int slot = 0; slot < PLACE_COUNT && status == AKD_OK; slot++)
        if (task->buffers[slot])
            status = buffer_charge(task->buffers[slot], failure);
    if (status == AKD_OK)
        status = account_add_job(task->client->account, failure);
    if (status != AKD_OK)
        release_buffers(task);
    return status;
}

static akd_status read_task(struct connection *connection, const Akd__Job *message,
                            struct job_request *request, struct failure *failure) {
    struct task *task = &request->task;
    struct place places[PLACE_COUNT];
    TRY(job_from_message(message, &task->job, request->extras, places, failure));
    TRY(bind_operands(connection, task, places, failure));
    TRY(job_check_timeout(message->timeout_seconds, failure));
    TRY(device_name_copy(task->wanted, message->device ? message->device : "", failure));
    struct client *client = task->client = &connection->client;
    task->context.cache_quota = &client->account->cache_quota;
    task->job.context = &task->context;
    if (operations[task->job.operation]->is_users_code && client->account->user != geteuid())
        return fail(failure, AKD_PERMISSION,
                    "this akd runs as user %u, so it will not run user %u's own code: that needs "
                    "the user's own daemon, which libakd finds unless a socket is named",
                    geteuid(), client->account->user);
    const Akd__Owner *given = message->owner;
    if (given && server_is_worker(connection->server))
        task->owner =
            (struct owner){given->user, given->user_weight, given->client, given->client_weight};
    else
        task->owner = (struct owner){client->account->user, (uint32_t)client->account->quota.weight,
                                     client->number, client->weight};
    if (job_work(&task->job) >= RING_LARGE_JOB_BYTES)
        task->clients_cpu = ring_writers_cpu(&connection->ring.ring);
    return take_quotas(task, failure);
}

static void describe(const struct job_request *request, bool ended, struct job_record *record) {
    const struct task *task = &request->task;
    record->user = task->client->account->user;
    Akd__JobRecord *message = &record->message;
    *message = (Akd__JobRecord)AKD__JOB_RECORD__INIT;
    message->number = request->number;
    message->client = task->client->number;
    message->client_name = memcpy(record->client_name, task->client->name, CLIENT_NAME_SIZE);
    message->operation = task->job.operation;
    message->type = task->job.input->type;
    message->status = ended ? public_status(task->failure.status) : AKD_PENDING;
    message->waits_for_room = !ended && task->stage == TASK_UNADMITTED;
    message->device = task->device ? task->device->id : "";
    message->elements = job_elements(&task->job);
    message->arrival_ns = task->arrival_ns - request->connection->server->started_ns;
    /* Until it ends, its profile is its device's to write. */
    message->queued_ns = ended ? task->profile.queued_ns : 0;
    message->copy_ns = ended ? task->profile.copy_ns : 0;
    message->run_ns = ended ? task->profile.run_ns : 0;
}

size_t jobs_list(const struct connection *connection, struct job_record *records, size_t room) {
    size_t count = 0;
    const struct job_request *request = TAILQ_FIRST(&connection->jobs);
    for (; request && count < room; request = TAILQ_NEXT(request, siblings))
        describe(request, false, &records[count++]);
    return count;
}

static void keep_count(const struct job_request *request) {
    const struct task *task = &request->task;
    struct server *server = request->connection->server;
    server->jobs_active--;
    metrics_count_task(&server->metrics, task);
    task->client->account->used.jobs--;
    task->client->jobs_done += task->failure.status == AKD_OK;
    task->client->busy_ns += task->profile.busy_ns;
    describe(request, true, &server->history.records[server->history.count++ % HISTORY_LENGTH]);
}

static void on_timer_closed(uv_handle_t *timer) {
    free(CONTAINER_OF(timer, struct job_request, timer));
}

static void send_outcome(const struct job_request *request) {
    const struct task *task = &request->task;
    /* A job that akd itself cut short gets no reply, so that its client tries the next daemon. */
    if (request->connection->state == CONNECTION_ABANDONED && task->failure.status == AKD_CANCELLED)
        return;
    Akd__Reply reply = reply_to(request->id, &task->failure);
    struct profile_message message;
    if (task->failure.status == AKD_OK && request->wants_profile) {
        profile_to_message(&task->profile, task->device_name, task->reason, &message);
        reply.profile = &message.profile;
    }
    connection_reply(request->connection, &reply, -1);
}

static void on_done(struct task *task) {
    struct job_request *request = CONTAINER_OF(task, struct job_request, task);
    struct connection *connection = request->connection;
    send_outcome(request);
    keep_count(request);

    release_buffers(task);
    TAILQ_REMOVE(&connection->jobs, request, siblings);
    connection->job_count--;
    if (request->timed)
        uv_close((uv_handle_t *)&request->timer, on_timer_closed);
    else
        free(request);
    connection_close_if_done(connection);
}

static void cancel(struct job_request *request, akd_status reason) {
    scheduler_cancel(&request->connection->server->scheduler, &request->task, reason);
}

static void on_timeout(uv_timer_t *timer) {
    cancel(CONTAINER_OF(timer, struct job_request, timer), AKD_TIMED_OUT);
}

akd_status jobs_start(struct connection *connection, uint64_t id, const Akd__Job *message,
                      struct failure *failure) {
    struct server *server = connection->server;
    if (connection->job_count >= CONNECTION_MAX_JOBS && !server_is_worker(server))
        return fail(failure, AKD_LIMIT, "a connection may have %d jobs under way, and no more",
                    CONNECTION_MAX_JOBS);
    struct job_request *request =
        malloc(sizeof *request + (job_message_has_extras(message) ? sizeof *request->extras : 0));
    if (!request)
        return fail_errno(failure, "cannot queue a job");
    request->connection = connection;
    request->id = id;
    request->number = ++server->jobs_ever;
    request->wants_profile = message->has_profile;
    task_init(&request->task, clock_ns(), on_done);
    if (read_task(connection, message, request, failure) != AKD_OK) {
        free(request);
        return failure_status(failure);
    }

    TAILQ_INSERT_TAIL(&connection->jobs, request, siblings);
    connection->job_count++;
    request->task.is_alone = ++server->jobs_active == 1 && connection->ring.is_being_served &&
                             !ring_has_message(&connection->ring.ring);
    double seconds = message->timeout_seconds;
    request->timed = seconds > 0 && seconds < LONGEST_TIMEOUT_SECONDS;
    if (request->timed) {
        uv_timer_init(&server->loop, &request->timer);
        uv_timer_start(&request->timer, on_timeout, (uint64_t)ceil(seconds * 1000), 0);
    }
    scheduler_submit(&server->scheduler, &request->task);
    return AKD_PENDING;
}

void jobs_cancel(struct connection *connection, uint64_t id) {
    struct job_request *request = TAILQ_FIRST(&connection->jobs);
    while (request && request->id != id)
        request = TAILQ_NEXT(request, siblings);
    if (request)
        cancel(request, AKD_CANCELLED);
}

bool jobs_cancel_by_number(struct connection *connection, uint64_t number) {
    struct job_request *request = TAILQ_FIRST(&connection->jobs);
    while (request && request->number != number)
        request = TAILQ_NEXT(request, siblings);
    if (request)
        cancel(request, AKD_CANCELLED);
    return request != NULL;
}

/* The newest first, so that a device does not start one as it drops another. Cancelling a job may
 * end others, so each turn looks again. */
void jobs_cancel_all(struct connection *connection) {
    for (;;) {
        struct job_request *request = TAILQ_LAST(&connection->jobs, job_list);
        while (request && request->task.stop)
            request = TAILQ_PREV(request, job_list, siblings);
        if (!request)
            return;
        cancel(request, AKD_CANCELLED);
    }
}
