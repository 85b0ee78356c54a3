#include "workers/fair_queue.h"

#include <stdlib.h>

#include "core/config.h"

void fair_queue_init(struct fair_share *root) {
    *root = (struct fair_share){0};
    TAILQ_INIT(&root->children);
    TAILQ_INIT(&root->entries);
}

/* Behind those that have had as much, so that equals take turns. */
static void insert_in_order(struct fair_share *share) {
    struct share_list *siblings = &share->parent->children;
    struct fair_share *before = TAILQ_LAST(siblings, share_list);
    while (before && before->used_ns > share->used_ns)
        before = TAILQ_PREV(before, share_list, siblings);
    if (before)
        TAILQ_INSERT_AFTER(siblings, before, share, siblings);
    else
        TAILQ_INSERT_HEAD(siblings, share, siblings);
}

static struct fair_share *find_or_add_child(struct fair_share *parent, struct share_name name) {
    struct fair_share *child, *least_served = TAILQ_FIRST(&parent->children);
    for (child = least_served; child; child = TAILQ_NEXT(child, siblings))
        if (child->name.key == name.key)
            return child;
    child = malloc(sizeof *child);
    if (!child)
        return NULL;
    fair_queue_init(child);
    child->name = name;
    child->parent = parent;
    child->used_ns = least_served ? least_served->used_ns : 0;
    insert_in_order(child);
    return child;
}

static void prune(struct fair_share *share) {
    while (share->parent && TAILQ_EMPTY(&share->children) && TAILQ_EMPTY(&share->entries)) {
        struct fair_share *parent = share->parent;
        TAILQ_REMOVE(&parent->children, share, siblings);
        free(share);
        share = parent;
    }
}

bool fair_queue_add(struct fair_share *root, const struct share_name path[SHARE_DEPTH],
                    struct fair_entry *entry) {
    struct fair_share *share = root;
    for (int level = 0; level < SHARE_DEPTH; level++) {
        struct fair_share *child = find_or_add_child(share, path[level]);
        if (!child) {
            prune(share);
            return false;
        }
        share = child;
    }
    entry->share = share;
    TAILQ_INSERT_TAIL(&share->entries, entry, next);
    return true;
}

void fair_queue_remove(struct fair_entry *entry) {
    TAILQ_REMOVE(&entry->share->entries, entry, next);
    prune(entry->share);
    entry->share = NULL;
}

struct fair_entry *fair_queue_pick(const struct fair_share *root,
                                   bool (*ready)(struct fair_entry *)) {
    struct fair_entry *entry;
    for (entry = TAILQ_FIRST(&root->entries); entry; entry = TAILQ_NEXT(entry, next))
        if (ready(entry))
            return entry;
    const struct fair_share *child = TAILQ_FIRST(&root->children);
    for (; child && !entry; child = TAILQ_NEXT(child, siblings))
        entry = fair_queue_pick(child, ready);
    return entry;
}

void fair_queue_charge(struct fair_entry *entry, int64_t ns) {
    for (struct fair_share *share = entry->share; share->parent; share = share->parent) {
        share->used_ns += ns * USUAL_WEIGHT / share->name.weight;
        TAILQ_REMOVE(&share->parent->children, share, siblings);
        insert_in_order(share);
    }
}

void fair_queue_hasten(struct fair_entry *entry) {
    TAILQ_REMOVE(&entry->share->entries, entry, next);
    TAILQ_INSERT_HEAD(&entry->share->entries, entry, next);
}
