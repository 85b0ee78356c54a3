/* Shares a device's time between users, each user's between their clients, and each client's
 * between its small jobs and its bulk work.
 *
 * These form a tree of shares. Each counts the time that it has had, and the one that has had
 * least goes next. A share exists only while it has work, and starts level with the least served
 * of its siblings, so that a newcomer goes at once but has nothing saved up. The caller locks. */
#ifndef AKD_FAIR_QUEUE_H
#define AKD_FAIR_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

enum {
    SHARE_DEPTH = 3
};

/* One level of the way to a leaf. A share's time is in proportion to its weight. */
struct share_name {
    uint64_t key;
    uint32_t weight;
};

struct fair_entry {
    TAILQ_ENTRY(fair_entry) next;
    struct fair_share *share;
};

struct fair_share {
    struct share_name name;
    int64_t used_ns; /* scaled by its weight */
    struct fair_share *parent;
    TAILQ_ENTRY(fair_share) siblings;
    TAILQ_HEAD(share_list, fair_share) children; /* the least served first */
    TAILQ_HEAD(, fair_entry) entries;            /* in a leaf, the oldest first */
};

void fair_queue_init(struct fair_share *root);
/* False if memory ran out. */
bool fair_queue_add(struct fair_share *root, const struct share_name path[SHARE_DEPTH],
                    struct fair_entry *entry);
void fair_queue_remove(struct fair_entry *entry);
/* Puts it ahead of the others in its leaf. */
void fair_queue_hasten(struct fair_entry *entry);
/* The entry whose turn it is, of those that are ready, or NULL. */
struct fair_entry *fair_queue_pick(const struct fair_share *root,
                                   bool (*ready)(struct fair_entry *));
void fair_queue_charge(struct fair_entry *entry, int64_t ns);

static inline bool fair_queue_is_empty(const struct fair_share *root) {
    return TAILQ_EMPTY(&root->children);
}

#endif
