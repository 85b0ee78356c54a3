/* One client, and all that it holds. Its socket closes only after its last job has ended, so a
 * client that sees the close knows that nothing is writing to its memory. */
#ifndef AKD_CONNECTION_H
#define AKD_CONNECTION_H

#include "server/buffer_table.h"
#include "server/server.h"

enum connection_state {
    CONNECTION_OPEN,
    CONNECTION_DRAINING,  /* reads no more, and answers the jobs that it has */
    CONNECTION_ABANDONED, /* its jobs are being cancelled */
    CONNECTION_CLOSED
};

enum {
    MAX_DEVICE_REQUESTS = 256
};

struct job_request;

struct connection {
    struct server *server;
    LIST_ENTRY(connection) siblings;
    struct link link;
    enum connection_state state;
    struct ring_port ring;
    struct client client;
    uint64_t last_by_socket, last_by_ring;         /* requests' ids */
    uint64_t device_requests[MAX_DEVICE_REQUESTS]; /* waiting for the drivers */
    int device_request_count;
    uint64_t self_test_request;
    struct tuning *tuning;
    struct buffer_table buffers;
    TAILQ_HEAD(job_list, job_request) jobs;
    size_t job_count;
    bool has_begun_saving;
    size_t saves;             /* see saving.h */
    struct failure last_word; /* the error that is sent before the close, unless it is AKD_OK */
};

/* On failure the socket is still the caller's. */
akd_status connection_open(struct server *server, int socket, struct failure *failure);
void connection_reply(struct connection *connection, const Akd__Reply *reply, int descriptor);

/* Whether the client may see and cancel what is that user's. */
bool connection_may_manage(const struct connection *connection, uint32_t user);

/* The connection is freed later, from the loop. */
void connection_drain(struct connection *connection);
void connection_abandon(struct connection *connection);
/* Closes one that is no longer open and waits for nothing. */
void connection_close_if_done(struct connection *connection);

#endif
