/* Where daemons listen. */
#ifndef AKD_SOCKET_PATH_H
#define AKD_SOCKET_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "failure.h"

#define SYSTEM_SOCKET_PATH "/run/akd/akd.sock"
#define UNIT_SOCKET_NAME "akd.sock"

/* Where a user's own daemons may be, the most preferred first. */
enum user_folder {
    FOLDER_OF_RUNTIME, /* $XDG_RUNTIME_DIR/akd */
    FOLDER_OF_LOGIN,   /* /run/user/UID/akd, which goes at the user's last logout */
    FOLDER_IN_TMP,     /* /tmp/akd-UID */
    FOLDER_COUNT
};

akd_status socket_address(const char *path, struct sockaddr_un *address, struct failure *failure);

/* The socket of this user's own daemon, in a folder that is made if need be and that only the user
 * can enter. There is one for each version of akd and each batch job. Fails with AKD_NO_DAEMON. */
akd_status socket_address_of_user(struct sockaddr_un *address, struct failure *failure);
/* Where that daemon was while the user was logged out, if `usual` is in the login's folder. */
bool socket_address_while_logged_out(const struct sockaddr_un *usual, struct sockaddr_un *address);
/* The socket of systemd's user unit, unless this process is in a batch job. */
bool socket_address_of_user_unit(struct sockaddr_un *address);

/* False unless the folder exists, and only this user can enter it. */
bool socket_find_folder(enum user_folder which, char path[PATH_MAX]);

/* Never blocks. The result is AKD_NO_DAEMON if nobody listens there, and AKD_TIMED_OUT if the
 * listener's backlog is full. */
akd_status socket_connect(const struct sockaddr_un *address, int *connected, struct ucred *peer,
                          struct failure *failure);

/* The id of the Slurm, PBS or LSF job that this process is in, or NULL. A job's processes end with
 * it and are confined to its cards, so it shares no daemon. */
const char *batch_job(void);

#endif
