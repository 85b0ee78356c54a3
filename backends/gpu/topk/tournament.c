/* Plans the top-k of long rows by a tournament tree: see device/topk/tournament.c. */
#include "gpu/topk/selection.h"

enum {
    NODE_BYTES = NODE_VECTORS * VECTOR_BYTES,
    /* More threads would each repeat the descent's bookkeeping. Fewer would keep too few loads in
     * flight where the block builds the tree. */
    DESCENT_THREADS = 512,
    /* Its shared memory is no larger than this many keys for each thread. */
    SHARED_KEYS_PER_THREAD = 15,
    /* The descent reads about k nodes' children again, so a row needs this many times k nodes. */
    LEAST_NODES_PER_WINNER = 2,
    /* One block reads the top level twice. Past this many nodes, those of a 2 MB row at any
     * alignment, a second level is quicker. */
    MOST_TOP_NODES = 8256,
    /* This share of the multiprocessors can draw all of the memory's bandwidth. */
    SATURATING_PERCENT = 40
};

/* A shorter row is quicker in blocks.c, which loads it whole. */
static const struct gpu_tunable least_row = {"topk.tree_row_kilobytes", 32, {4, 32, 128, 512}};
/* Of a few rows, the longest whose block builds its tree. It takes as long as one more launch. */
static const struct gpu_tunable unshared_row = {
    "topk.tree_block_kilobytes", 128, {8, 64, 128, 256}};

static int64_t row_bytes(const struct gpu_selection *selection) {
    return selection->length * type_size(selection->batch->job->job.input->type);
}

/* How far into its first vector a row may start, in bytes. */
static int64_t most_misalignment(const struct gpu_selection *selection) {
    const struct row_class *batch = selection->batch;
    int64_t steps = batch->rows.is_ragged ? 1 : 0;
    steps |= batch->rows.inner > 1 ? batch->rows.inner_stride : 0;
    steps |= batch->rows.count > batch->rows.inner ? batch->rows.outer_stride : 0;
    int64_t starts = batch->job->input[0].offset | steps * type_size(batch->job->job.input->type);
    return starts % VECTOR_BYTES ? VECTOR_BYTES - 1 : 0;
}

/* Its SORT_ITEMS only completes item.h's parameters: nothing here is sorted in shared memory. */
static struct gpu_program tree_program(const struct gpu_selection *selection, const char *file,
                                       int threads) {
    return selection_program(selection, file, (struct block_size){threads, TILE_LOADS});
}

static int descent_threads(const struct gpu_selection *selection) {
    const struct gpu_traits *traits = gpu_traits(selection->plan);
    bool fits =
        traits->max_threads >= DESCENT_THREADS &&
        traits->shared_bytes >= DESCENT_THREADS * SHARED_KEYS_PER_THREAD * selection->key_bytes;
    return fits ? DESCENT_THREADS : GPU_LEAST_THREADS;
}

bool suits_tournament(const struct gpu_selection *selection) {
    int64_t wanted = selection->job.wanted;
    return selection->batch->rows.stride == 1 && 2 * wanted <= descent_threads(selection) &&
           row_bytes(selection) >= larger((int64_t)gpu_tuned(selection->plan, &least_row) << 10,
                                          wanted * LEAST_NODES_PER_WINNER * NODE_BYTES);
}

static bool blocks_build_their_trees(const struct gpu_selection *selection,
                                     struct tree_shape tree) {
    struct gpu_plan *plan = selection->plan;
    return row_bytes(selection) <= (int64_t)gpu_tuned(plan, &unshared_row) << 10 ||
           (tree.upper_count == 0 && selection->rows > 1 &&
            100 * selection->rows >=
                SATURATING_PERCENT * (int64_t)gpu_traits(plan)->multiprocessors);
}

void plan_tournament(const struct gpu_selection *selection) {
    struct gpu_plan *plan = selection->plan;
    struct gpu_program build =
        tree_program(selection, "device/topk/build_trees.c", GPU_LEAST_THREADS);
    int64_t key_bytes = selection->key_bytes, vector_keys = VECTOR_BYTES / key_bytes;
    int64_t tile_nodes = TILE_LOADS * build.threads / NODE_VECTORS;
    int64_t tiles =
        divide_up(row_bytes(selection) + most_misalignment(selection), tile_nodes * NODE_BYTES);
    int64_t node_keys = NODE_KEYS(8 * key_bytes);
    /* A top level of few more than k nodes would let nearly everything pass. */
    bool has_upper =
        tiles * tile_nodes > larger(MOST_TOP_NODES, 2 * node_keys * selection->job.wanted);
    tiles = has_upper ? divide_up(tiles, vector_keys) * vector_keys : tiles;
    struct tree_shape tree = {.lower_count = (u32)(tiles * tile_nodes)};
    tree.upper_count = has_upper ? tree.lower_count / (u32)node_keys : 0;
    struct gpu_pointer lower = gpu_scratch(plan, selection->rows * tree.lower_count * key_bytes);
    struct gpu_pointer upper = gpu_scratch(plan, selection->rows * tree.upper_count * key_bytes);
#define TREE_ARGUMENTS GPU_VALUE(struct tree_shape, tree), GPU_BUFFER(lower), GPU_BUFFER(upper)

    bool is_shared = !blocks_build_their_trees(selection, tree);
    if (is_shared)
        gpu_launch(plan, &build, "build_trees", selection->rows * tiles,
                   SELECTION_ARGUMENTS(selection), OPERAND(selection, SLOT_INPUT), TREE_ARGUMENTS);
    struct gpu_program descent =
        tree_program(selection, "device/topk/tournament.c", descent_threads(selection));
    descent.defines[SELECTION_DEFINES] = (struct gpu_define){"BUILDS", !is_shared};
    gpu_launch(plan, &descent, is_shared ? "descend_trees" : "build_and_descend", selection->rows,
               SELECTION_ARGUMENTS(selection), OPERAND_ARGUMENTS(selection), TREE_ARGUMENTS,
               GPU_VALUE(u32, selection->seed));
}
