#include "core/ledger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void ledger_free(struct ledger *ledger) {
    for (struct account *account = SLIST_FIRST(&ledger->accounts), *next; account; account = next) {
        next = SLIST_NEXT(account, next);
        free(account);
    }
    SLIST_INIT(&ledger->accounts);
}

akd_status ledger_find_account(struct ledger *ledger, uint32_t user, struct account **found,
                               struct failure *failure) {
    for (*found = SLIST_FIRST(&ledger->accounts); *found; *found = SLIST_NEXT(*found, next))
        if ((*found)->user == user)
            return AKD_OK;
    struct account *account = malloc(sizeof *account);
    if (!account)
        return fail_errno(failure, "cannot keep count of another user");
    *account = (struct account){.ledger = ledger, .user = user};
    memset(&account->quota, 0xff, sizeof account->quota);
    account->quota.weight = USUAL_WEIGHT;
    if (ledger->config)
        account->quota = config_quota(ledger->config, user, ledger->shared);
    account->cache_quota.room = account->quota.workspace;
    SLIST_INSERT_HEAD(&ledger->accounts, account, next);
    *found = account;
    return AKD_OK;
}

uint64_t ledger_workspace_room(const struct ledger *ledger) {
    return (ledger->config ? ledger->config->memory : UINT64_MAX) - ledger->shared_memory;
}

uint64_t ledger_free_bytes(const struct ledger *ledger) {
    return ledger_workspace_room(ledger) - ledger->workspace;
}

uint64_t account_free_shared(const struct account *account) {
    return account->quota.shared_memory - account->used.shared_memory;
}

static akd_status add_one(const struct account *account, uint64_t *used, uint64_t quota,
                          const char *name, struct failure *failure) {
    if (*used >= quota)
        return fail(failure, AKD_LIMIT, "user %u already has its quota of %" PRIu64 " %s",
                    account->user, quota, name);
    ++*used;
    return AKD_OK;
}

akd_status account_add_connection(struct account *account, struct failure *failure) {
    return add_one(account, &account->used.connections, account->quota.connections, "connections",
                   failure);
}

akd_status account_add_job(struct account *account, struct failure *failure) {
    return add_one(account, &account->used.jobs, account->quota.jobs, "jobs", failure);
}

akd_status account_add_shared(struct account *account, uint64_t bytes, struct failure *failure) {
    struct ledger *ledger = account->ledger;
    if (bytes > account_free_shared(account))
        return fail(failure, AKD_LIMIT,
                    "%" PRIu64 " bytes, with the %" PRIu64
                    " that user %u already shares, pass its shared_memory quota of %" PRIu64,
                    bytes, account->used.shared_memory, account->user,
                    account->quota.shared_memory);
    uint64_t free_bytes = ledger_free_bytes(ledger);
    if (bytes > free_bytes)
        return fail(failure, AKD_NO_MEMORY,
                    "%" PRIu64 " bytes cannot be shared, since only %" PRIu64
                    " of akd's memory are free",
                    bytes, free_bytes);
    account->used.shared_memory += bytes;
    ledger->shared_memory += bytes;
    ledger->changed(ledger);
    return AKD_OK;
}

void account_remove_shared(struct account *account, uint64_t bytes) {
    account->used.shared_memory -= bytes;
    account->ledger->shared_memory -= bytes;
    account->ledger->changed(account->ledger);
}
