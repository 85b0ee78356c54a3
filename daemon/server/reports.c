#include "server/reports.h"

#include <unistd.h>

#include "clock.h"
#include "operations.h"
#include "schedule/route.h"
#include "server/jobs.h"
#include "workers/threads.h"

/* A report lists no more, so that it takes the loop about a millisecond. */
enum {
    MAX_LISTED_CLIENTS = 4096,
    MAX_LISTED_JOBS = HISTORY_LENGTH
};

/* An answer, with room for all that it can point to. Only what is used is ever touched. */
struct report_message {
    Akd__Answer answer;
    Akd__Daemon daemon;
    Akd__Device devices[MAX_DEVICES], *device_list[MAX_DEVICES];
    char device_names[MAX_DEVICES][DEVICE_NAME_SIZE];
    Akd__Client clients[MAX_LISTED_CLIENTS], *client_list[MAX_LISTED_CLIENTS];
    Akd__JobRecord *job_list[MAX_LISTED_JOBS];
    Akd__Array *array_list[USER_MAX_ARRAYS];
    struct operation_message {
        Akd__Operation operation;
        Akd__Times queued, running, steps;
        struct time_histogram step_times;
    } operations[OPERATION_END + 1];
    Akd__Operation *operation_list[OPERATION_END + 1];
};

static struct report_message *begin_report(void) {
    static struct report_message report;
    report.answer = (Akd__Answer)AKD__ANSWER__INIT;
    report.answer.devices = report.device_list;
    report.answer.clients = report.client_list;
    report.answer.jobs = report.job_list;
    report.answer.arrays = report.array_list;
    report.answer.operations = report.operation_list;
    return &report;
}

static void send_report(struct connection *connection, uint64_t id, struct report_message *report) {
    Akd__Reply reply = reply_to(id, NULL);
    reply.answer = &report->answer;
    connection_reply(connection, &reply, -1);
}

static void add_lasting_memory(Akd__Daemon *daemon, const struct server *server) {
    daemon->has_named_arrays = daemon->has_named_array_bytes = daemon->has_coded_copy_bytes = true;
    const struct named_array *array = TAILQ_FIRST(&server->arrays.list);
    for (; array; array = TAILQ_NEXT(array, siblings)) {
        daemon->named_arrays++;
        daemon->named_array_bytes += array->buffer->bytes;
    }
    const struct account *account = SLIST_FIRST(&server->ledger.accounts);
    for (; account; account = SLIST_NEXT(account, next))
        daemon->coded_copy_bytes += account->cache_quota.bytes;
}

static void add_daemon(struct report_message *report, struct server *server) {
    Akd__Daemon *daemon = report->answer.daemon = &report->daemon;
    *daemon = (Akd__Daemon)AKD__DAEMON__INIT;
    daemon->version = AKD_VERSION;
    daemon->pid = getpid();
    daemon->uptime_seconds = (double)(clock_ns() - server->started_ns) / NS_PER_SECOND;
    daemon->threads = (uint64_t)server->options.backend->threads;
    daemon->clients = server->clients;
    daemon->buffers = server->buffers.count;
    daemon->buffer_bytes = server->buffers.bytes;
    daemon->workspace_bytes = threads_workspace_bytes(server->threads);
    daemon->memory_limit = server->options.config ? server->options.config->memory : 0;
    daemon->jobs_active = server->jobs_active;
    daemon->jobs_done = server->metrics.jobs_done;
    daemon->jobs_failed = server->metrics.jobs_failed;
    daemon->steps = threads_steps(server->threads);
    daemon->n_refusals = STATUS_COUNT;
    daemon->refusals = server->metrics.refusals;
    add_lasting_memory(daemon, server);
}

static Akd__Times *describe_times(Akd__Times *message, struct time_histogram *histogram) {
    *message = (Akd__Times)AKD__TIMES__INIT;
    message->n_counts = TIME_BUCKETS;
    message->counts = histogram->counts;
    message->total_ns = histogram->total_ns;
    message->longest_ns = histogram->longest_ns;
    return message;
}

/* Unless it has had no job. */
static void add_operation(struct report_message *report, struct server *server, uint32_t number) {
    static const uint64_t none[STATUS_COUNT];
    struct operation_metrics *metrics = &server->metrics.operations[number];
    struct operation_message *room = &report->operations[number];
    room->step_times = threads_step_times(server->threads, number);
    if (memcmp(metrics->jobs, none, sizeof none) == 0 && room->step_times.total_ns == 0)
        return;
    Akd__Operation *message = report->operation_list[report->answer.n_operations++] =
        &room->operation;
    *message = (Akd__Operation)AKD__OPERATION__INIT;
    message->operation = number;
    message->n_jobs = STATUS_COUNT;
    message->jobs = metrics->jobs;
    message->queued = describe_times(&room->queued, &metrics->queued);
    message->running = describe_times(&room->running, &metrics->running);
    message->steps = describe_times(&room->steps, &room->step_times);
}

static Akd__Device *add_info(struct report_message *report, const char *id,
                             const struct gpu_info *info) {
    size_t at = report->answer.n_devices++;
    report->devices[at] = device_to_message(id, info);
    return report->device_list[at] = &report->devices[at];
}

static void add_device(struct report_message *report, const char *name,
                       const struct device *device) {
    Akd__Device *message = add_info(report, name, &device->info);
    message->reserved_bytes = device->reserved_bytes;
    message->jobs_active = device->jobs_active;
    message->jobs_done = device->jobs_done;
    message->busy_ns = device->busy_ns;
    message->restarts = device->restarts;
    message->note = device->note[0] ? (char *)device->note : NULL;
}

static void add_own_device(struct report_message *report, const struct server *server) {
    add_device(report, server->scheduler.own->id, server->scheduler.own);
    report->devices[0].reserved_bytes = server->ledger.workspace;
}

/* All that have been found for anyone, by akd's own numbers. */
static void add_all_devices(struct report_message *report, const struct server *server) {
    const struct cards *cards = &server->scheduler.cards;
    add_own_device(report, server);
    for (int driver = 0; driver < cards->driver_count; driver++)
        for (int at = 0; at < cards->count; at++)
            if (cards->all[at]->driver == driver)
                add_device(report, cards->all[at]->device->id, cards->all[at]->device);
}

static void add_visible_devices(struct report_message *report, const struct server *server,
                                const struct card_view *view) {
    static const struct gpu_info nothing;
    add_own_device(report, server);
    for (int at = 0; at < view->cards->driver_count; at++) {
        const struct card_listing *listing = &view->listings[at];
        for (int index = 0; index < listing->count; index++) {
            char *name = report->device_names[report->answer.n_devices];
            view_name_device(view, listing->cards[index]->device, name);
            add_device(report, name, listing->cards[index]->device);
        }
        if (listing->count == 0)
            add_info(report, listing->discovery.driver, &nothing)->problem =
                (char *)listing->discovery.problem.message;
    }
}

static void add_client(struct report_message *report, struct connection *connection) {
    size_t at = report->answer.n_clients++;
    Akd__Client *message = report->client_list[at] = &report->clients[at];
    *message = (Akd__Client)AKD__CLIENT__INIT;
    message->number = connection->client.number;
    message->user = connection->client.account->user;
    message->pid = connection->client.pid;
    message->name = connection->client.name;
    message->weight = connection->client.weight;
    message->buffer_bytes = connection->buffers.bytes;
    message->jobs_active = connection->job_count;
    message->jobs_done = connection->client.jobs_done;
    message->busy_ns = connection->client.busy_ns;
}

void report_status(struct connection *connection, uint64_t id) {
    struct report_message *report = begin_report();
    add_daemon(report, connection->server);
    send_report(connection, id, report);
}

void report_activity(struct connection *connection, uint64_t id, bool history) {
    static struct job_record active[MAX_LISTED_JOBS];
    struct server *server = connection->server;
    struct report_message *report = begin_report();
    add_daemon(report, server);
    add_all_devices(report, server);
    for (uint32_t operation = 0; operation <= OPERATION_END; operation++)
        add_operation(report, server, operation);
    size_t count = 0;
    struct connection *each = LIST_FIRST(&server->connections);
    for (; each && report->answer.n_clients < MAX_LISTED_CLIENTS;
         each = LIST_NEXT(each, siblings)) {
        if (!connection_may_manage(connection, each->client.account->user))
            continue;
        add_client(report, each);
        count += history ? 0 : jobs_list(each, active + count, MAX_LISTED_JOBS - count);
    }
    for (size_t at = 0; at < count; at++)
        report->job_list[report->answer.n_jobs++] = &active[at].message;

    uint64_t ended = history ? server->history.count : 0;
    for (uint64_t at = ended > HISTORY_LENGTH ? ended - HISTORY_LENGTH : 0; at < ended; at++) {
        struct job_record *record = &server->history.records[at % HISTORY_LENGTH];
        if (connection_may_manage(connection, record->user))
            report->job_list[report->answer.n_jobs++] = &record->message;
    }
    send_report(connection, id, report);
}

void report_arrays(struct connection *connection, uint64_t id) {
    struct report_message *report = begin_report();
    struct named_array *each = TAILQ_FIRST(&connection->server->arrays.list);
    for (; each && report->answer.n_arrays < USER_MAX_ARRAYS; each = TAILQ_NEXT(each, siblings))
        if (each->buffer->account == connection->client.account)
            report->array_list[report->answer.n_arrays++] = each->description;
    send_report(connection, id, report);
}

akd_status report_forecast(struct connection *connection, uint64_t id, const Akd__Job *message,
                           struct failure *failure) {
    struct task task = {.client = &connection->client};
    struct job_extras extras;
    struct place places[PLACE_COUNT];
    TRY(job_from_message(message, &task.job, &extras, places, failure));
    struct report_message *report = begin_report();
    report->answer.has_gpu_ns =
        !operation_reason_to_stay(&task.job) &&
        route_forecast(&connection->server->scheduler, &task, &report->answer.gpu_ns);
    send_report(connection, id, report);
    return AKD_PENDING;
}

void report_devices(struct connection *connection) {
    struct card_view *view = scheduler_view_of(&connection->server->scheduler, &connection->client);
    if (connection->device_request_count == 0 || !view_search_all(view) ||
        view_is_being_searched(view))
        return;
    struct report_message *report = begin_report();
    add_visible_devices(report, connection->server, view);
    while (connection->device_request_count > 0)
        send_report(connection, connection->device_requests[--connection->device_request_count],
                    report);
}
