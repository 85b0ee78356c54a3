#include "liveness.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* In looks. A running daemon answers a question at once, however busy its devices are. */
enum {
    LOOKS_TO_ASK = 3,
    /* Tracers and CPU limiters stop a process for less than this. */
    STOPPED_LOOKS_TO_STALL = 5,
    LOOKS_TO_DOUBT = 15,
    /* For one that /proc does not show as stopped. One that is shutting down is deaf for 5 s. */
    SILENT_LOOKS_TO_STALL = 100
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

bool liveness_look(struct liveness *liveness) {
    int64_t now = clock_ns();
    if (now < liveness->next_look_ns)
        return false;
    liveness->next_look_ns = now + LOOK_PERIOD_NS;
    liveness_refresh(liveness);
    liveness->silent_looks += liveness->silent_looks < SILENT_LOOKS_TO_STALL;
    if (liveness->stopped_looks < STOPPED_LOOKS_TO_STALL)
        liveness->stopped_looks = is_stopped(liveness->pid) ? liveness->stopped_looks + 1 : 0;
    liveness->is_stalled = liveness->stopped_looks == STOPPED_LOOKS_TO_STALL ||
                           liveness->silent_looks == SILENT_LOOKS_TO_STALL;
    return liveness->silent_looks == LOOKS_TO_ASK;
}

void liveness_refresh(struct liveness *liveness) {
    if (liveness->stopped_looks == STOPPED_LOOKS_TO_STALL && !is_stopped(liveness->pid))
        liveness_hear(liveness);
}

bool liveness_is_in_doubt(const struct liveness *liveness) {
    return liveness->is_stalled || liveness->silent_looks >= LOOKS_TO_DOUBT;
}
