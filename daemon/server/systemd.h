/* What akd does under systemd: socket activation, readiness, the watchdog and the descriptor
 * store. libsystemd is loaded only where the environment shows a service manager, so that akd runs
 * without it everywhere else. With no manager, each of these does nothing. */
#ifndef AKD_SYSTEMD_H
#define AKD_SYSTEMD_H

#include <stdint.h>

#include "failure.h"

struct systemd {
    int (*notify)(int pid, int unset_environment, const char *state, const int *descriptors,
                  unsigned count);
    int socket; /* that it listens on for akd, or -1 */
    uint64_t watchdog_us;
    /* What the last akd stored. */
    int first_descriptor, descriptor_count;
    char **names;
};

akd_status systemd_open(struct systemd *systemd, struct failure *failure);
void systemd_close(struct systemd *systemd);

/* Such as "READY=1". */
void systemd_notify(const struct systemd *systemd, const char *state);
void systemd_store(const struct systemd *systemd, const char *name, int descriptor);
void systemd_unstore(const struct systemd *systemd, const char *name);

#endif
