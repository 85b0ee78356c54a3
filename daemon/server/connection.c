#include "server/connection.h"

#include <stdlib.h>
#include <unistd.h>

#include "container.h"
#include "server/jobs.h"
#include "server/requests.h"
#include "server/saving.h"
#include "server/tuning.h"

static struct connection *connection_of(struct link *link) {
    return CONTAINER_OF(link, struct connection, link);
}

void connection_reply(struct connection *connection, const Akd__Reply *reply, int descriptor) {
    ring_port_send(&connection->ring, &connection->link, reply, descriptor);
}

bool connection_may_manage(const struct connection *connection, uint32_t user) {
    uint32_t own = connection->client.account->user;
    return own == user || own == 0 || own == geteuid();
}

void connection_close_if_done(struct connection *connection) {
    if (connection->state == CONNECTION_OPEN || connection->state == CONNECTION_CLOSED ||
        connection->job_count > 0 || connection->self_test_request || connection->tuning)
        return;
    if (connection->server->stopping && !connection->has_begun_saving) {
        connection->has_begun_saving = true;
        saving_start(connection);
    }
    if (connection->saves > 0)
        return;
    connection->state = CONNECTION_CLOSED;
    ring_port_close(&connection->ring);
    buffer_table_clear(&connection->buffers);
    /* With no last word, a client takes akd for dead, and waits for its workers to end. */
    Akd__Reply reply = reply_to(0, &connection->last_word);
    link_close(&connection->link, connection->last_word.status != AKD_OK ? &reply.base : NULL);
}

static void wind_down(struct connection *connection, enum connection_state state) {
    if (connection->state >= state)
        return;
    connection->state = state;
    connection->device_request_count = 0;
    link_stop_reading(&connection->link);
    ring_port_stop_reading(&connection->ring);
    tuning_abandon(connection);
    if (state == CONNECTION_ABANDONED)
        jobs_cancel_all(connection);
    connection_close_if_done(connection);
}

void connection_drain(struct connection *connection) {
    wind_down(connection, CONNECTION_DRAINING);
}

void connection_abandon(struct connection *connection) {
    wind_down(connection, CONNECTION_ABANDONED);
}

static void on_broken(struct link *link, const struct failure *failure) {
    struct connection *connection = connection_of(link);
    if (failure->status != AKD_NO_DAEMON) {
        metrics_count_refusal(&connection->server->metrics, &connection->client,
                              "closing the connection", failure);
        connection->last_word = *failure;
    }
    connection_abandon(connection);
}

static void on_message(struct link *link, const ProtobufCMessage *message, int descriptor) {
    struct failure failure;
    if (request_serve(connection_of(link), (const Akd__Request *)message, descriptor, &failure) !=
        AKD_OK)
        on_broken(link, &failure);
}

static void on_closed(struct link *link) {
    struct connection *connection = connection_of(link);
    struct server *server = connection->server;
    LIST_REMOVE(connection, siblings);
    connection->client.account->used.connections--;
    free(connection);
    server->clients--;
    server_note_departure(server);
}

/* On a shared daemon, the socket's own permissions have said who may connect. */
static akd_status admit(struct server *server, int socket, struct client *client,
                        struct failure *failure) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return fail_errno(failure, "cannot learn who is connecting");
    if (!server->ledger.shared && peer.uid != geteuid() && peer.uid != 0)
        return fail(failure, AKD_PERMISSION, "this akd serves user %u alone, not user %u",
                    geteuid(), peer.uid);
    *client =
        (struct client){.number = ++server->clients_ever, .pid = peer.pid, .weight = USUAL_WEIGHT};
    TRY(ledger_find_account(&server->ledger, peer.uid, &client->account, failure));
    return account_add_connection(client->account, failure);
}

akd_status connection_open(struct server *server, int socket, struct failure *failure) {
    static const struct link_handlers handlers = {&akd__request__descriptor, FRAME_MAX_REQUEST,
                                                  on_message, on_broken, on_closed};
    struct client client;
    TRY(admit(server, socket, &client, failure));
    struct connection *connection = calloc(1, sizeof *connection);
    akd_status status =
        connection ? link_open(&connection->link, &server->loop, socket, &handlers, failure)
                   : fail_errno(failure, "akd cannot take another connection");
    if (status != AKD_OK) {
        client.account->used.connections--;
        free(connection);
        return status;
    }
    connection->server = server;
    connection->client = client;
    TAILQ_INIT(&connection->jobs);
    LIST_INSERT_HEAD(&server->connections, connection, siblings);
    server->clients++;
    return AKD_OK;
}
