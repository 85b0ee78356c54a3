#include "cpu/tree.h"

#include "pages.h"

/* The node's value follows it. */
struct tree_node {
    _Alignas(WORKSPACE_ALIGNMENT) struct tree_node *next;
    int64_t row, index, level;
};

akd_status tree_init(struct tree *tree, int64_t steps, int64_t most_pieces, int threads,
                     size_t value_bytes, struct workspace *workspace, struct failure *failure) {
    /* A node waits only beside the path from the root to an unfinished piece: one of a running
     * step's two, or the first that has not started. Each thread also holds one node. */
    int64_t levels = 64 - __builtin_clzll((uint64_t)most_pieces);
    int64_t capacity = smaller((2 * threads + 1) * levels + threads, 2 * steps);
    *tree = (struct tree){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .node_bytes = sizeof(struct tree_node) + round_up(value_bytes, WORKSPACE_ALIGNMENT),
    };
    tree->unused = workspace_take(workspace, (size_t)capacity * tree->node_bytes, failure);
    return tree->unused ? AKD_OK : AKD_NO_MEMORY;
}

void *tree_take(struct tree *tree) {
    pthread_mutex_lock(&tree->lock);
    struct tree_node *node = tree->spare;
    if (node) {
        tree->spare = node->next;
    } else {
        node = (struct tree_node *)tree->unused;
        tree->unused += tree->node_bytes;
    }
    pthread_mutex_unlock(&tree->lock);
    return node + 1;
}

void tree_give_back(struct tree *tree, void *value) {
    struct tree_node *node = (struct tree_node *)value - 1;
    pthread_mutex_lock(&tree->lock);
    node->next = tree->spare;
    tree->spare = node;
    pthread_mutex_unlock(&tree->lock);
}

/* Takes the node's sibling from the list, or else leaves the node there. */
static struct tree_node *meet_sibling(struct tree *tree, struct tree_node *node) {
    pthread_mutex_lock(&tree->lock);
    struct tree_node **link = &tree->waiting;
    while (*link && ((*link)->row != node->row || (*link)->level != node->level ||
                     (*link)->index != (node->index ^ 1)))
        link = &(*link)->next;
    struct tree_node *sibling = *link;
    if (sibling) {
        *link = sibling->next;
    } else {
        node->next = tree->waiting;
        tree->waiting = node;
    }
    pthread_mutex_unlock(&tree->lock);
    return sibling;
}

void *tree_add(struct tree *tree, void *value, struct piece piece, tree_combiner *combine,
               void *context) {
    struct tree_node *node = (struct tree_node *)value - 1;
    int64_t index = piece.index, last = piece.count - 1;
    for (int64_t level = 0; last > 0; level++, index /= 2, last /= 2) {
        if ((index ^ 1) > last)
            continue;
        *node = (struct tree_node){.row = piece.row, index, level};
        struct tree_node *sibling = meet_sibling(tree, node);
        if (!sibling)
            return NULL;
        struct tree_node *left = index % 2 ? sibling : node, *right = index % 2 ? node : sibling;
        combine(context, left + 1, right + 1);
        tree_give_back(tree, right + 1);
        node = left;
    }
    return node + 1;
}
