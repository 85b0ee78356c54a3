#include "server/requests.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "core/log.h"
#include "schedule/self_test.h"
#include "server/handover.h"
#include "server/jobs.h"
#include "server/reports.h"
#include "server/tuning.h"

enum {
    CONNECTION_MAX_BUFFERS = 4096,
    /* Views that no client has are kept for the next, until there are so many in all. */
    MANY_VIEWS = 64
};

/* The functions here give a request's outcome, or AKD_PENDING if it has been answered, will be
 * later, or takes no answer. */

static akd_status answer(struct connection *connection, uint64_t id, const struct failure *failure,
                         int descriptor) {
    Akd__Reply reply = reply_to(id, failure);
    connection_reply(connection, &reply, descriptor);
    return AKD_PENDING;
}

static akd_status open_buffer(struct connection *connection, int descriptor, struct buffer **buffer,
                              struct failure *failure) {
    return buffer_open(&connection->server->buffers, connection->client.account, descriptor, buffer,
                       failure);
}

static akd_status add_buffer(struct connection *connection, uint64_t id, int descriptor,
                             struct failure *failure) {
    struct buffer *buffer;
    TRY(open_buffer(connection, descriptor, &buffer, failure));
    /* A worker's one connection carries all that akd has already let in. */
    if (connection->buffers.count < CONNECTION_MAX_BUFFERS || server_is_worker(connection->server))
        return buffer_table_add(&connection->buffers, id, buffer, failure);
    buffer_release(buffer);
    return fail(failure, AKD_LIMIT, "a connection may hold %d buffers, and no more",
                CONNECTION_MAX_BUFFERS);
}

static void trim_views(struct server *server) {
    struct connection *each = LIST_FIRST(&server->connections);
    for (; each; each = LIST_NEXT(each, siblings))
        if (each->client.view)
            each->client.view->is_in_use = true;
    cards_trim_views(&server->scheduler.cards);
}

static akd_status choose_view(struct connection *connection, ProtobufCBinaryData environment,
                              struct failure *failure) {
    struct cards *cards = &connection->server->scheduler.cards;
    /* To say where libraries are is to choose the code that workers run. */
    bool is_owner = connection->client.account->user == geteuid();
    struct variable_list variables;
    TRY(variables_parse((const char *)environment.data, environment.len, is_owner, &variables,
                        failure));
    if (cards->view_count >= MANY_VIEWS)
        trim_views(connection->server);
    struct card_view *view = cards_find_view(cards, &variables);
    if (!view)
        return fail(failure, AKD_NO_MEMORY, "there is no memory to list a client's cards");
    connection->client.view = view;
    return AKD_OK;
}

static akd_status greet(struct connection *connection, uint64_t id, const Akd__Hello *hello,
                        struct failure *failure) {
    TRY(weight_check(hello->weight, failure));
    /* Jobs may follow with no wait for the reply, and must not reach cards that are hidden. */
    if (choose_view(connection, hello->environment, failure) != AKD_OK) {
        metrics_count_refusal(&connection->server->metrics, &connection->client, "hello", failure);
        connection->last_word = *failure;
        connection_abandon(connection);
        return AKD_PENDING;
    }
    connection->client.weight = hello->weight;
    snprintf(connection->client.name, sizeof connection->client.name, "%s",
             hello->name ? hello->name : "");
    return answer(connection, id, NULL, connection->server->liveness_pipe[0]);
}

static akd_status open_ring(struct connection *connection, uint64_t id, int descriptor,
                            struct failure *failure) {
    struct buffer *buffer;
    TRY(open_buffer(connection, descriptor, &buffer, failure));
    TRY(ring_port_open(&connection->ring, &connection->server->rings, &connection->link, buffer,
                       failure));
    return answer(connection, id, NULL, connection->ring.doorbell);
}

static akd_status list_devices(struct connection *connection, uint64_t id,
                               struct failure *failure) {
    if (connection->device_request_count == MAX_DEVICE_REQUESTS)
        return fail(failure, AKD_LIMIT,
                    "a connection may wait for %d lists of devices, and no more",
                    MAX_DEVICE_REQUESTS);
    connection->device_requests[connection->device_request_count++] = id;
    view_refresh_all(scheduler_view_of(&connection->server->scheduler, &connection->client),
                     DISCOVERY_FOR_USER);
    report_devices(connection);
    return AKD_PENDING;
}

static akd_status cancel_any_job(struct connection *connection, uint64_t number,
                                 struct failure *failure) {
    struct connection *each = LIST_FIRST(&connection->server->connections);
    for (; each; each = LIST_NEXT(each, siblings))
        if (connection_may_manage(connection, each->client.account->user) &&
            jobs_cancel_by_number(each, number))
            return AKD_OK;
    return fail(failure, AKD_NOT_FOUND, "you have no job %" PRIu64 " under way", number);
}

static akd_status stop(struct connection *connection, uint64_t id, struct failure *failure) {
    if (!connection_may_manage(connection, geteuid()))
        return fail(failure, AKD_PERMISSION, "only user %u or root may stop this akd", geteuid());
    log_line("stopping, as user %u asks from process %" PRId64, connection->client.account->user,
             connection->client.pid);
    answer(connection, id, NULL, -1);
    server_stop(connection->server);
    return AKD_PENDING;
}

static akd_status hand_over(struct connection *connection, int socket, struct failure *failure) {
    struct server *server = connection->server;
    if (!server->options.is_automatic || connection->client.account->user != geteuid()) {
        buffer_store_discard(&server->buffers, socket);
        return fail(failure, AKD_PERMISSION,
                    "only a daemon that libakd started hands over, and only to its own user");
    }
    TRY(handover_give(server, socket, failure));
    return AKD_PENDING;
}

static akd_status put_array(struct connection *connection, uint64_t id, const Akd__Put *put,
                            int descriptor, struct failure *failure) {
    struct buffer *buffer;
    TRY(open_buffer(connection, descriptor, &buffer, failure));
    bool was_present = false;
    akd_status status =
        arrays_put(&connection->server->arrays, buffer, put->if_absent, &was_present, failure);
    buffer_release(buffer);
    if (!was_present)
        return status;
    Akd__Answer content = AKD__ANSWER__INIT;
    content.has_was_present = content.was_present = true;
    Akd__Reply reply = reply_to(id, NULL);
    reply.answer = &content;
    connection_reply(connection, &reply, -1);
    return AKD_PENDING;
}

static akd_status get_or_drop_array(struct connection *connection, uint64_t id,
                                    const Akd__Question *question, struct failure *failure) {
    struct named_arrays *arrays = &connection->server->arrays;
    bool getting = question->kind_case == AKD__QUESTION__KIND_GET;
    struct named_array *array;
    TRY(arrays_find(arrays, connection->client.account, getting ? question->get : question->drop,
                    &array, failure));
    if (getting)
        return answer(connection, id, NULL, array->buffer->descriptor);
    arrays_drop(arrays, array);
    return AKD_OK;
}

static void on_self_test_done(const struct failure *outcome, void *context) {
    struct connection *connection = context;
    answer(connection, connection->self_test_request, outcome, -1);
    connection->self_test_request = 0;
    connection_close_if_done(connection);
}

static akd_status self_test(struct connection *connection, uint64_t id, struct failure *failure) {
    if (!server_is_worker(connection->server) || connection->self_test_request)
        return fail(failure, AKD_BAD_ARGUMENT, "only akd asks for a self-test, of its workers");
    TRY(self_test_start(&connection->server->scheduler, on_self_test_done, connection, failure));
    connection->self_test_request = id;
    return AKD_PENDING;
}

static akd_status refuse_unknown(struct failure *failure) {
    return fail(failure, AKD_BAD_ARGUMENT, "the request is of no kind that akd %s knows",
                AKD_VERSION);
}

static akd_status limit_memory(struct server *server, uint64_t bytes, struct failure *failure) {
    if (!server_is_worker(server))
        return refuse_unknown(failure);
    gpu_limit_memory(server->options.backend, bytes);
    return AKD_PENDING;
}

static akd_status consider(struct connection *connection, uint64_t id,
                           const Akd__Question *question, int descriptor, struct failure *failure) {
    switch (question->kind_case) {
    case AKD__QUESTION__KIND_HELLO:
        return greet(connection, id, question->hello, failure);
    case AKD__QUESTION__KIND_OPEN_RING:
        return open_ring(connection, id, descriptor, failure);
    case AKD__QUESTION__KIND_LIST_DEVICES:
        return list_devices(connection, id, failure);
    case AKD__QUESTION__KIND_CANCEL_JOB:
        return cancel_any_job(connection, question->cancel_job, failure);
    case AKD__QUESTION__KIND_STOP:
        return stop(connection, id, failure);
    case AKD__QUESTION__KIND_HAND_OVER:
        return hand_over(connection, descriptor, failure);
    case AKD__QUESTION__KIND_PUT:
        return put_array(connection, id, question->put, descriptor, failure);
    case AKD__QUESTION__KIND_GET:
    case AKD__QUESTION__KIND_DROP:
        return get_or_drop_array(connection, id, question, failure);
    case AKD__QUESTION__KIND_TUNE:
        return tuning_start(connection, id, question->tune, failure);
    case AKD__QUESTION__KIND_FORECAST:
        return report_forecast(connection, id, question->forecast, failure);
    case AKD__QUESTION__KIND_SELF_TEST:
        return self_test(connection, id, failure);
    case AKD__QUESTION__KIND_LIMIT_MEMORY:
        return limit_memory(connection->server, question->limit_memory, failure);
    case AKD__QUESTION__KIND_STATUS:
        report_status(connection, id);
        return AKD_PENDING;
    case AKD__QUESTION__KIND_INSPECT:
        report_activity(connection, id, question->inspect->history);
        return AKD_PENDING;
    case AKD__QUESTION__KIND_LIST_ARRAYS:
        report_arrays(connection, id);
        return AKD_PENDING;
    default:
        return refuse_unknown(failure);
    }
}

static akd_status count_unsent_job(struct connection *connection, const Akd__UnsentJob *job) {
    struct failure failure;
    failure_set(&failure, (akd_status)job->status, "in the client: %s", job->message);
    metrics_count_failed_job(&connection->server->metrics, &connection->client, job->operation,
                             &failure);
    return AKD_PENDING;
}

static akd_status act(struct connection *connection, const Akd__Request *request, int descriptor,
                      struct failure *failure) {
    switch (request->kind_case) {
    case AKD__REQUEST__KIND_JOB:
        return jobs_start(connection, request->id, request->job, failure);
    case AKD__REQUEST__KIND_CANCEL:
        jobs_cancel(connection, request->cancel);
        return AKD_PENDING;
    case AKD__REQUEST__KIND_ADD_BUFFER:
        return add_buffer(connection, request->id, descriptor, failure);
    case AKD__REQUEST__KIND_DROP_BUFFER:
        buffer_table_drop(&connection->buffers, request->drop_buffer);
        return AKD_PENDING;
    case AKD__REQUEST__KIND_UNSENT_JOB:
        return count_unsent_job(connection, request->unsent_job);
    case AKD__REQUEST__KIND_QUESTION:
        return consider(connection, request->id, request->question, descriptor, failure);
    default:
        return refuse_unknown(failure);
    }
}

static bool carries_descriptor(const Akd__Request *request) {
    if (request->kind_case != AKD__REQUEST__KIND_QUESTION)
        return request->kind_case == AKD__REQUEST__KIND_ADD_BUFFER;
    return request->question->kind_case == AKD__QUESTION__KIND_OPEN_RING ||
           request->question->kind_case == AKD__QUESTION__KIND_PUT ||
           request->question->kind_case == AKD__QUESTION__KIND_HAND_OVER;
}

static akd_status check_envelope(uint64_t last_id, const Akd__Request *request, int descriptor,
                                 struct failure *failure) {
    if (request->id <= last_id)
        return fail(failure, AKD_PROTOCOL,
                    "a request's id is %" PRIu64 ", but must be above %" PRIu64, request->id,
                    last_id);
    if ((descriptor >= 0) != carries_descriptor(request))
        return fail(failure, AKD_PROTOCOL,
                    "hand_over, add_buffer, open_ring and put carry a descriptor, and no other "
                    "request does");
    return AKD_OK;
}

/* As akd.proto has it. */
static const char *name_of(const Akd__Request *request) {
    const ProtobufCFieldDescriptor *field =
        request->kind_case == AKD__REQUEST__KIND_QUESTION
            ? protobuf_c_message_descriptor_get_field(&akd__question__descriptor,
                                                      request->question->kind_case)
            : protobuf_c_message_descriptor_get_field(&akd__request__descriptor,
                                                      request->kind_case);
    return field ? field->name : "a request";
}

/* That a name or a job is not there is an answer, and no refusal. */
static void count_failure(struct connection *connection, const Akd__Request *request,
                          const struct failure *failure) {
    struct daemon_metrics *metrics = &connection->server->metrics;
    if (request->kind_case == AKD__REQUEST__KIND_JOB)
        metrics_count_failed_job(metrics, &connection->client, request->job->operation, failure);
    else if (failure->status != AKD_NOT_FOUND)
        metrics_count_refusal(metrics, &connection->client, name_of(request), failure);
}

akd_status request_serve(struct connection *connection, const Akd__Request *request, int descriptor,
                         struct failure *failure) {
    uint64_t *last_id =
        descriptor == LINK_BY_RING ? &connection->last_by_ring : &connection->last_by_socket;
    if (check_envelope(*last_id, request, descriptor, failure) != AKD_OK) {
        buffer_store_discard(&connection->server->buffers, descriptor);
        return failure_status(failure);
    }
    *last_id = request->id;
    akd_status status = act(connection, request, descriptor, failure);
    if (status == AKD_PENDING)
        return AKD_OK;
    if (status != AKD_OK)
        count_failure(connection, request, failure);
    answer(connection, request->id, status == AKD_OK ? NULL : failure, -1);
    return AKD_OK;
}
