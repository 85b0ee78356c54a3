/* What the daemon can tell of a job, and remembers of the latest to have ended. */
#ifndef AKD_HISTORY_H
#define AKD_HISTORY_H

#include "core/ledger.h"
#include "core/task.h"

enum {
    HISTORY_LENGTH = 4096
};

struct job_record {
    uint64_t number, client;
    uint32_t user;
    char client_name[CLIENT_NAME_SIZE];
    enum operation operation;
    akd_type type;
    akd_status status; /* AKD_PENDING while it is under way */
    bool waits_for_room;
    const struct device *device; /* or NULL */
    int64_t elements, arrival_ns, queued_ns, copy_ns, run_ns;
};

struct history {
    uint64_t count;
    struct job_record *records; /* a ring of HISTORY_LENGTH */
};

#endif
