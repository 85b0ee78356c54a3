/* What the daemon can tell of a job, and remembers of the latest to have ended. */
#ifndef AKD_HISTORY_H
#define AKD_HISTORY_H

#include "core/ledger.h"
#include "core/task.h"

enum {
    HISTORY_LENGTH = 4096
};

struct job_record {
    Akd__JobRecord message; /* points to `client_name`, so a record must not move */
    uint32_t user;
    char client_name[CLIENT_NAME_SIZE];
};

struct history {
    uint64_t count;
    struct job_record *records; /* a ring of HISTORY_LENGTH */
};

#endif
