#include "liveness.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Counts of checks. A running daemon answers a ping at once, however busy its devices are. */
enum {
    CHECKS_TO_PING = 3,
    /* Tracers and CPU limiters stop a process for less than this. */
    STOPPED_CHECKS_TO_STALL = 5,
    CHECKS_TO_SUSPECT = 15,
    /* For a daemon that /proc does not show as stopped. One that is shutting down is silent for 5
     * s. */
    SILENT_CHECKS_TO_STALL = 100
};

void liveness_start(struct liveness *liveness, int socket) {
    struct ucred peer = {0};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    *liveness = (struct liveness){.pid = peer.pid};
}

/* By a signal or by a debugger. The state follows the name, which is in brackets: see proc(5). */
static bool is_stopped(pid_t pid) {
    char path[32], text[64] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const char *name_end = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    return name_end && (strncmp(name_end, ") T", 3) == 0 || strncmp(name_end, ") t", 3) == 0);
}

bool liveness_check(struct liveness *liveness) {
    int64_t now = clock_ns();
    if (now < liveness->next_check_ns)
        return false;
    liveness->next_check_ns = now + LIVENESS_PERIOD_NS;
    liveness_refresh(liveness);
    liveness->silent_checks += liveness->silent_checks < SILENT_CHECKS_TO_STALL;
    if (liveness->stopped_checks < STOPPED_CHECKS_TO_STALL)
        liveness->stopped_checks = is_stopped(liveness->pid) ? liveness->stopped_checks + 1 : 0;
    liveness->is_stalled = liveness->stopped_checks == STOPPED_CHECKS_TO_STALL ||
                           liveness->silent_checks == SILENT_CHECKS_TO_STALL;
    return liveness->silent_checks == CHECKS_TO_PING;
}

void liveness_refresh(struct liveness *liveness) {
    if (liveness->stopped_checks == STOPPED_CHECKS_TO_STALL && !is_stopped(liveness->pid))
        liveness_note_message(liveness);
}

bool liveness_is_suspect(const struct liveness *liveness) {
    return liveness->is_stalled || liveness->silent_checks >= CHECKS_TO_SUSPECT;
}
