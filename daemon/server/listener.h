/* The daemon's socket. A lock file beside it says who owns the path, so a socket that a dead
 * daemon left is replaced, and a live daemon's never is. */
#ifndef AKD_LISTENER_H
#define AKD_LISTENER_H

#include <sys/stat.h>
#include <uv.h>

#include "process_limits.h"
#include "socket_path.h"

struct listener {
    struct sockaddr_un address;
    char lock_path[sizeof(struct sockaddr_un) + sizeof LOCK_FILE_SUFFIX];
    uint64_t group; /* may use the socket, unless it is CONFIG_UNSET */
    int socket;     /* one that systemd has made and owns the path of, or -1 */
    int lock;
    struct process_limits limits;       /* for the lock file */
    struct stat socket_file, lock_file; /* to know them from a successor's */
    int spare; /* given up for a moment, to turn a client away when descriptors have run out */
    uv_poll_t *poll; /* NULL while it is closed */
    bool found_stale_socket;
    /* The socket is the callback's. The second is for when descriptors have run out. */
    void (*accepted)(struct listener *listener, int socket);
    void (*refused)(struct listener *listener, int socket, const struct failure *failure);
};

/* The caller has set the address, the group, the limits, the socket and the callbacks. It may
 * be opened again after a close. */
akd_status listener_open(struct listener *listener, uv_loop_t *loop, struct failure *failure);
/* Whether the socket lets other users in. */
bool listener_is_shared(const struct listener *listener);
/* Whether it is open, and the socket and the lock that it made are still at their paths. */
bool listener_is_reachable(const struct listener *listener);
/* Frees the path at once, for the next daemon. It does nothing to one that is closed. */
void listener_close(struct listener *listener);

#endif
