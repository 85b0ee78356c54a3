/* Combines the pieces of long rows in a tree of adjacent pairs, as steps finish them.
 *
 * A node whose sibling is not ready waits in a list, and whichever thread brings the second of a
 * pair carries it on upward. So there is no serial phase, the order of combination is fixed, and
 * since steps start in rising order, only a few nodes for each thread and level ever exist. */
#ifndef AKD_CPU_TREE_H
#define AKD_CPU_TREE_H

#include <pthread.h>

#include "cpu/shares.h"
#include "workspace.h"

struct tree_node;

/* Leaves the result in `left`. */
typedef void tree_combiner(void *context, void *left, const void *right);

struct tree {
    pthread_mutex_t lock;
    struct tree_node *waiting, *spare;
    char *unused;
    size_t node_bytes;
};

/* Each step may bring two pieces, and a row's pieces come in consecutive steps. */
akd_status tree_init(struct tree *tree, int64_t steps, int64_t most_pieces, int threads,
                     size_t value_bytes, struct workspace *workspace, struct failure *failure);
/* Aligned memory for a piece's value. */
void *tree_take(struct tree *tree);
/* Takes that value back. Returns NULL, or the whole row's value, to be given back once used. */
void *tree_add(struct tree *tree, void *value, struct piece piece, tree_combiner *combine,
               void *context);
void tree_give_back(struct tree *tree, void *value);

#endif
