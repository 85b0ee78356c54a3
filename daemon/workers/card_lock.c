#include "workers/card_lock.h"

#include <stddef.h>

static bool is_holder(const struct card_claim *claim) {
    return claim->lock && TAILQ_FIRST(claim->lock) == claim;
}

bool card_lock_take(struct card_lock *lock, struct card_claim *claim) {
    if (claim->lock)
        return is_holder(claim);
    struct card_claim *holder = TAILQ_FIRST(lock);
    claim->lock = lock;
    TAILQ_INSERT_TAIL(lock, claim, siblings);
    if (holder)
        holder->notify(holder, NULL);
    return !holder;
}

void card_lock_release(struct card_claim *claim) {
    if (!claim->lock)
        return;
    struct card_claim *successor = is_holder(claim) ? TAILQ_NEXT(claim, siblings) : NULL;
    TAILQ_REMOVE(claim->lock, claim, siblings);
    claim->lock = NULL;
    if (successor)
        successor->notify(successor, NULL);
}

bool card_lock_is_wanted(const struct card_claim *claim) {
    return is_holder(claim) && TAILQ_NEXT(claim, siblings);
}

void card_lock_refuse_waiters(struct card_claim *holder, const struct failure *refusal) {
    while (card_lock_is_wanted(holder)) {
        struct card_claim *waiter = TAILQ_NEXT(holder, siblings);
        card_lock_release(waiter);
        waiter->notify(waiter, refusal);
    }
}
