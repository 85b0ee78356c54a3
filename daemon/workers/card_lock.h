/* A first-come, first-served lock on a card that admits one process at a time, as in NVIDIA's
 * exclusive-process mode. The card's shared worker, the workers for users' code and the tuner each
 * hold it for as long as their process lives. */
#ifndef AKD_CARD_LOCK_H
#define AKD_CARD_LOCK_H

#include <stdbool.h>
#include <sys/queue.h>

#include "failure.h"

struct card_claim {
    /* With NULL, the claim now holds the lock, or another has begun to wait for it. Otherwise the
     * holder cannot let go, for that reason, and the claim has left the queue. */
    void (*notify)(struct card_claim *claim, const struct failure *refusal);
    struct card_lock *lock; /* NULL while it is in no queue */
    TAILQ_ENTRY(card_claim) siblings;
};

/* The first claim is the holder's. */
TAILQ_HEAD(card_lock, card_claim);

/* Whether the claim held the lock or has it at once. If not it waits, and may be notified before
 * this returns. */
bool card_lock_take(struct card_lock *lock, struct card_claim *claim);
/* For a claim that holds the lock, waits for it, or does neither. */
void card_lock_release(struct card_claim *claim);
/* Whether the claim holds the lock, and another waits. */
bool card_lock_is_wanted(const struct card_claim *claim);
void card_lock_refuse_waiters(struct card_claim *holder, const struct failure *refusal);

#endif
