#include "server/systemd.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "core/log.h"
#include "variables.h"

#define FIND(library, name) ((__typeof__(name) *)dlsym(library, #name))

akd_status systemd_open(struct systemd *systemd, struct failure *failure) {
    *systemd = (struct systemd){.socket = -1, .first_descriptor = SD_LISTEN_FDS_START};
    if (!setting("NOTIFY_SOCKET") && !setting("LISTEN_FDS"))
        return AKD_OK;
    void *library = dlopen("libsystemd.so.0", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(failure, AKD_SYSTEM, "a service manager started akd, but %s", dlerror());
    systemd->notify = FIND(library, sd_pid_notify_with_fds);
    if (FIND(library, sd_watchdog_enabled)(true, &systemd->watchdog_us) <= 0)
        systemd->watchdog_us = 0;
    int count = FIND(library, sd_listen_fds_with_names)(true, &systemd->names);
    if (count < 0)
        return fail(failure, AKD_SYSTEM, "cannot take systemd's descriptors: %s", strerror(-count));
    systemd->descriptor_count = count;
    for (int at = 0; at < count && systemd->socket < 0; at++)
        if (FIND(library, sd_is_socket_unix)(SD_LISTEN_FDS_START + at, SOCK_STREAM, true, NULL, 0) >
            0)
            systemd->socket = SD_LISTEN_FDS_START + at;
    return AKD_OK;
}

void systemd_close(struct systemd *systemd) {
    for (int at = 0; at < systemd->descriptor_count; at++)
        free(systemd->names[at]);
    free(systemd->names);
}

static void tell(const struct systemd *systemd, const char *state, const int *descriptor) {
    int result =
        systemd->notify ? systemd->notify(0, false, state, descriptor, descriptor != NULL) : 0;
    if (result < 0)
        log_line("cannot reach systemd: %s", strerror(-result));
}

void systemd_notify(const struct systemd *systemd, const char *state) {
    tell(systemd, state, NULL);
}

void systemd_store(const struct systemd *systemd, const char *name, int descriptor) {
    char state[128];
    snprintf(state, sizeof state, "FDSTORE=1\nFDPOLL=0\nFDNAME=%s", name);
    tell(systemd, state, &descriptor);
}

void systemd_unstore(const struct systemd *systemd, const char *name) {
    char state[128];
    snprintf(state, sizeof state, "FDSTOREREMOVE=1\nFDNAME=%s", name);
    tell(systemd, state, NULL);
}
