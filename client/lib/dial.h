/* Finding a daemon: the one that was named, else the system's, else that of the user's systemd
 * unit, else the user's own, which is started if need be. */
#ifndef AKD_DIAL_H
#define AKD_DIAL_H

#include "socket_path.h"
#include "variables.h"

enum daemon_kind {
    DAEMON_UNKNOWN,
    DAEMON_OWN,
    DAEMON_OTHER
};

/* Once a daemon has answered, a client goes back to that one or its successor, and no other. */
struct dialer {
    bool named, avoids_system;
    enum daemon_kind kind;
    struct sockaddr_un address;
    bool answered_last_time, was_for_work;
    /* As they were at the process's first connection, so that its cards keep their numbers. */
    struct variable_list variables;
    pid_t variables_read_by;
};

/* `path` may be NULL. */
akd_status dialer_init(struct dialer *dialer, const char *path, struct failure *failure);
/* Whether it has found the system's daemon by itself. */
bool dialer_is_on_system(const struct dialer *dialer);
/* With `for_work`, starts the user's daemon, or a successor to one that has tighter limits
 * than this process, or waits a little for one that is restarting. Every wait is bounded. */
akd_status dial(struct dialer *dialer, bool for_work, int *socket, struct failure *failure);

/* Before a connection's first work. If it was made only to ask something, this starts the successor
 * that `dial` would have. The connection then ends, as at any restart. */
void dialer_begin_work(struct dialer *dialer);

/* Starts the user's own daemon, and returns once it listens, has failed or has had long enough. */
akd_status autostart(struct failure *failure);

#endif
