/* Who holds what, against each user's quotas and the daemon's own limit on memory. A buffer counts
 * at its declared size, since akd would pay for any page of it that it was the first to touch. */
#ifndef AKD_LEDGER_H
#define AKD_LEDGER_H

#include <sys/queue.h>

#include "core/config.h"
#include "core/log.h"
#include "workspace.h"

/* One user's. It lasts as long as the daemon. */
struct account {
    SLIST_ENTRY(account) next;
    struct ledger *ledger;
    uint32_t user;
    struct quota quota;
    struct quota used;       /* but for the weight */
    uint64_t resident_bytes; /* the part of its device memory that only devices have a copy of */
    struct cache_quota cache_quota; /* its room is what `used` leaves of the workspace quota */
    uint64_t passed_over;
    struct log_limit log_limit; /* for its failures */
};

/* One connection's part of an account. */
struct client {
    struct account *account;
    uint64_t number;
    int64_t pid;
    char name[CLIENT_NAME_SIZE]; /* as the client gave it: any bytes */
    uint32_t weight;
    struct card_view *view; /* of the cards; NULL for the daemon's own */
    uint64_t workspace;
    uint64_t jobs_done;
    int64_t busy_ns;
};

struct ledger {
    const struct config *config; /* NULL in a worker, where akd has already kept count */
    bool shared;
    SLIST_HEAD(, account) accounts;
    uint64_t shared_memory, workspace;
    /* Called when the room that is left for workspace has changed. */
    void (*changed)(struct ledger *ledger);
};

void ledger_free(struct ledger *ledger);
akd_status ledger_find_account(struct ledger *ledger, uint32_t user, struct account **found,
                               struct failure *failure);

/* What all workspaces together may take, beside the shared memory of the moment. */
uint64_t ledger_workspace_room(const struct ledger *ledger);
/* What neither has taken. */
uint64_t ledger_free_bytes(const struct ledger *ledger);
/* What the user's shared_memory quota has left. */
uint64_t account_free_shared(const struct account *account);

akd_status account_add_connection(struct account *account, struct failure *failure);
akd_status account_add_job(struct account *account, struct failure *failure);
akd_status account_add_shared(struct account *account, uint64_t bytes, struct failure *failure);
void account_remove_shared(struct account *account, uint64_t bytes);

#endif
