/* Keeps the daemon where its clients look for it, though its socket or the socket's folder is
 * removed, as at logout. It listens there again, or hands over to a successor that does. If neither
 * works, it listens on a path of its own beside the successor's, or else stops. */
#ifndef AKD_REACHABILITY_H
#define AKD_REACHABILITY_H

#include <stdbool.h>
#include <uv.h>

struct reachability {
    uv_timer_t timer;
    uint64_t give_up_ms; /* on the loop's clock; 0 while it is reachable */
    bool is_aside;       /* on a path of its own */
};

struct server;

/* Once it listens on a socket of its own making. The server closes the timer. */
void reachability_watch(struct server *server);

#endif
