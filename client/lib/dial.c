#include "dial.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"
#include "process_limits.h"

enum {
    RESTART_PATIENCE_MS = 3000,
    /* For a full backlog to drain, or for another client to start the daemon. Either process may
     * have been stopped. */
    STALL_PATIENCE_MS = 2000,
    RETRY_US = 2000,
    START_ATTEMPTS = 3,
    START_PAUSE_US = 10000
};

akd_status dialer_init(struct dialer *dialer, const char *path, struct failure *failure) {
    *dialer = (struct dialer){.named = path, .kind = path ? DAEMON_OTHER : DAEMON_UNKNOWN};
    return path ? socket_address(path, &dialer->address, failure) : AKD_OK;
}

bool dialer_is_on_system(const struct dialer *dialer) {
    return !dialer->named && dialer->kind == DAEMON_OTHER &&
           strcmp(dialer->address.sun_path, SYSTEM_SOCKET_PATH) == 0;
}

/* Pauses, unless the deadline has passed. */
static bool may_retry(int64_t deadline_ns) {
    if (clock_ns() >= deadline_ns)
        return false;
    usleep(RETRY_US);
    return true;
}

/* The daemon sees all that a client shares. So it must run as this user, as root, or as the owner
 * of the socket's directory, and not as just anyone who could put a socket in /tmp. */
static bool is_trusted(const struct ucred *peer, const struct sockaddr_un *address) {
    struct sockaddr_un copy = *address;
    struct stat directory;
    return peer->uid == geteuid() || peer->uid == 0 ||
           (stat(dirname(copy.sun_path), &directory) == 0 && directory.st_uid == peer->uid);
}

static akd_status try_address(const struct sockaddr_un *address, int *socket,
                              struct failure *failure) {
    int64_t deadline = clock_ns() + STALL_PATIENCE_MS * NS_PER_MS;
    struct ucred peer;
    akd_status status;
    do
        status = socket_connect(address, socket, &peer, failure);
    while (status == AKD_TIMED_OUT && may_retry(deadline));
    if (status != AKD_OK || is_trusted(&peer, address))
        return status;
    close(*socket);
    return fail(failure, AKD_PERMISSION,
                "%s is served by user %u, who is not you, root or the owner of its directory",
                address->sun_path, peer.uid);
}

/* As try_address, but a daemon that has tighter limits than this process counts as none. */
static akd_status try_for_fit_daemon(const struct sockaddr_un *address, int *socket,
                                     struct failure *failure) {
    TRY(try_address(address, socket, failure));
    if (!process_limits_beat_record(address))
        return AKD_OK;
    close(*socket);
    return fail(failure, AKD_NO_DAEMON, "the akd at %s is to be replaced", address->sun_path);
}

/* The lock only saves the work of starting several daemons, of which all but one would exit. So a
 * client that cannot get it goes on without. */
static int lock_directory(const struct sockaddr_un *address) {
    struct sockaddr_un copy = *address;
    int directory = open(dirname(copy.sun_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int64_t deadline = clock_ns() + STALL_PATIENCE_MS * NS_PER_MS;
    while (directory >= 0 && flock(directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           may_retry(deadline))
        continue;
    return directory;
}

/* Of many clients that start at once, the first to lock the directory starts the daemon. A start
 * can lose to a daemon that is just then leaving or arriving, so it is tried more than once. If a
 * daemon cannot be replaced, it is used as it is. */
static akd_status start_and_connect(const struct sockaddr_un *address, int *socket,
                                    struct failure *failure) {
    int directory = lock_directory(address);
    struct failure start = {AKD_OK, ""};
    akd_status status = try_for_fit_daemon(address, socket, failure);
    for (int attempt = 0;
         status == AKD_NO_DAEMON && start.status != AKD_TIMED_OUT && attempt < START_ATTEMPTS;
         attempt++) {
        start.status = autostart(&start);
        if (start.status != AKD_OK)
            usleep(START_PAUSE_US);
        status = try_address(address, socket, failure);
    }
    if (directory >= 0) {
        /* A child of another thread's fork would keep the lock past the close. */
        flock(directory, LOCK_UN);
        close(directory);
    }
    if (status == AKD_NO_DAEMON && start.status != AKD_OK)
        return fail(failure, AKD_NO_DAEMON, "cannot start akd: %s", start.message);
    return status;
}

static akd_status dial_own(struct dialer *dialer, bool for_work, int *socket,
                           struct failure *failure) {
    struct sockaddr_un *address = &dialer->address, earlier;
    TRY(socket_address_of_user(address, failure));
    const char *autostarts = setting("AKD_AUTOSTART");
    bool may_start = for_work && !(autostarts && strcmp(autostarts, "0") == 0);
    akd_status status = may_start ? try_for_fit_daemon(address, socket, failure)
                                  : try_address(address, socket, failure);
    if (status != AKD_NO_DAEMON)
        return status;
    /* Just after a login, the daemon has yet to move back. */
    if (socket_address_while_logged_out(address, &earlier) &&
        try_address(&earlier, socket, &(struct failure){0}) == AKD_OK) {
        *address = earlier;
        return AKD_OK;
    }
    if (may_start)
        return start_and_connect(address, socket, failure);
    if (for_work)
        return fail(failure, status, "%s, and AKD_AUTOSTART=0 forbids starting one",
                    failure->message);
    return status;
}

static akd_status dial_again(const struct dialer *dialer, bool patient, int *socket,
                             struct failure *failure) {
    int64_t deadline = clock_ns() + (patient ? RESTART_PATIENCE_MS * NS_PER_MS : 0);
    akd_status status;
    do
        status = try_address(&dialer->address, socket, failure);
    while (status == AKD_NO_DAEMON && may_retry(deadline));
    return status;
}

static akd_status dial_first(struct dialer *dialer, bool for_work, int *socket,
                             struct failure *failure) {
    TRY(socket_address(SYSTEM_SOCKET_PATH, &dialer->address, failure));
    enum daemon_kind kind = DAEMON_OTHER;
    akd_status status =
        dialer->avoids_system ? AKD_NO_DAEMON : try_address(&dialer->address, socket, failure);
    if (status == AKD_NO_DAEMON && socket_address_of_user_unit(&dialer->address))
        status = try_address(&dialer->address, socket, failure);
    if (status == AKD_NO_DAEMON) {
        kind = DAEMON_OWN;
        status = dial_own(dialer, for_work, socket, failure);
    }
    if (status == AKD_OK)
        dialer->kind = kind;
    return status;
}

/* A daemon that the user started by hand, or the system's, finds its own libraries. */
static akd_status read_variables(struct dialer *dialer, struct failure *failure) {
    if (dialer->variables_read_by == getpid())
        return AKD_OK;
    bool with_libraries = !dialer->named && !dialer_is_on_system(dialer);
    TRY(variables_of_process(with_libraries, &dialer->variables, failure));
    dialer->variables_read_by = getpid();
    return AKD_OK;
}

void dialer_begin_work(struct dialer *dialer) {
    int socket;
    if (dialer->kind == DAEMON_OWN && !dialer->was_for_work &&
        process_limits_beat_record(&dialer->address) &&
        dial_own(dialer, true, &socket, &(struct failure){0}) == AKD_OK)
        close(socket);
}

akd_status dial(struct dialer *dialer, bool for_work, int *socket, struct failure *failure) {
    akd_status status;
    if (dialer->kind == DAEMON_UNKNOWN)
        status = dial_first(dialer, for_work, socket, failure);
    else if (dialer->kind == DAEMON_OWN)
        status = dial_own(dialer, for_work, socket, failure);
    else
        status = dial_again(dialer, for_work && dialer->answered_last_time, socket, failure);
    dialer->answered_last_time = status == AKD_OK;
    dialer->was_for_work = for_work;
    if (status == AKD_OK && (status = read_variables(dialer, failure)) != AKD_OK)
        close(*socket);
    /* To a caller, AKD_TIMED_OUT would mean that the job's own time had run out. */
    if (status == AKD_TIMED_OUT)
        return failure->status = AKD_NO_DAEMON;
    return status;
}
