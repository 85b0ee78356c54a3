/* Top-k by a tournament tree, for a small k of a long row. This is the delegate method of Gaihre et
 * al., "Dr. Top-k: delegate-centric top-k on GPUs", 2021, with one or two levels of delegates.
 *
 * The k lowest items of a level lie under the k lowest nodes of the level above (see tree.h). So
 * the row is read once, to build the tree, and a block then descends it, reading the children of
 * little more than k nodes at each level.
 *
 * The threads share the top level, and the threshold is about the k-th lowest of their lowest
 * nodes. At least k items pass it at every level, and on most inputs not many more. Where too many
 * pass, as in a sorted row, the same method on that level gives a closer threshold.
 *
 * As in radix_select.h, no barrier lies in a branch, or in a loop that may be skipped.
 *
 * BUILDS is 1 in the program whose blocks build their own trees. Only that one needs half
 * occupancy, and with 64-bit keys it would spill there. */
#if BUILDS && KEY_BITS < 64
#define RESIDENT_BLOCKS (1024 / THREADS)
#endif

#include "device/topk/tree.h"

#include "device/topk/count_rank.h"
#include "device/topk/winners.h"

/* What a thread has in flight: nodes of the top level, and children's vectors. */
#define TOP_LOADS 9
#define CHILD_LOADS 8
/* The top level is in the L1 cache by the time that it is searched. */
#define CACHED_LOADS 2
#define PARENTS_AT_ONCE (THREADS / NODE_VECTORS)

/* The tags of a level's items that may be winners, in no order. After nodes' tags come ~0. */
struct shortlist {
    u32 tags[THREADS];
    u32 count; /* may be more than it holds */
};

struct tree_descent {
    struct rank_space ranking;
    struct shortlist lists[3]; /* for each level; it holds the parents of the one below */
#if BUILDS
    struct tile_keys tiles[2];
#endif
    struct ragged_row row;
    struct row_place place; /* the descent leaves no registers to keep it in */
};

/* The nodes whose children are searched. At the top that is all, and there is no list. */
struct parent_nodes {
    SHARED const u32 *list;
    u32 count;
    bool are_all;
};

INLINE u32 parent_at(struct parent_nodes parents, u32 at) {
    return parents.are_all ? at : parents.list[at];
}

/* The threads take the top level's nodes in turn. */
struct top_batch {
    word keys[TOP_LOADS];
};

INLINE struct top_batch load_top(struct tree_level top, u32 start) {
    GLOBAL const word *nodes = (GLOBAL const word *)top.source.elements + start + thread_index();
    i32 left = (i32)(top.source.length - start - thread_index());
    struct top_batch batch;
    UNROLL
    for (i32 turn = 0; turn < TOP_LOADS; turn++)
        batch.keys[turn] = turn * THREADS < left ? nodes[turn * THREADS] : WORD_MAX;
    return batch;
}

/* The lowest of a thread's top nodes, given its first batch. */
INLINE struct item lowest_of_top(struct tree_level top, struct top_batch batch) {
    struct item lowest = item_of(WORD_MAX, thread_index() < top.source.length ? 0 : ~0U);
    NO_UNROLL
    for (u32 start = 0;; batch = load_top(top, start)) {
        UNROLL
        for (u32 turn = 0; turn < TOP_LOADS; turn++, start += THREADS)
            if (batch.keys[turn] < lowest.key)
                lowest = item_of(batch.keys[turn], start);
        if (start >= top.source.length)
            return item_of(lowest.key, lowest.tag | thread_index());
    }
}

/* The same for any level's children, but each round of turns begins at a random thread. Then no
 * order of the input leaves its lowest items to a few threads, and most draws succeed. */
INLINE struct item lowest_of_draw(struct tree_level level, struct parent_nodes parents, u32 seed) {
    u32 bits = level.width_bits + NODE_VECTOR_BITS, count = parents.count << bits;
    struct item lowest = item_last();
    NO_UNROLL
    for (u32 round = 0; round < count; round += THREADS) {
        u32 at = round + (thread_index() + (mix_bits(seed + round) >> 16)) % THREADS;
        u32 tag =
            at < count ? parent_at(parents, at >> bits) << bits | (at & ((1U << bits) - 1)) : ~0U;
        if (tag >= level.begin && tag < level.source.length) {
            struct item item = source_item(level.source, tag);
            lowest = item_select(item_before(item, lowest), item, lowest);
        }
    }
    return lowest;
}

/* The row's list starts with its elements that lie in no whole vector, so that the search can skip
 * them. Nodes come in whole vectors. Returns how many there are. */
INLINE u32 list_edges(SHARED struct shortlist *list, struct tree_level row) {
    u32 within = (1U << row.width_bits) - 1, self = thread_index();
    u32 head = (0 - row.begin) & within, count = head + (row.source.length & within);
    if (self < count)
        list->tags[self] = self < head ? row.begin + self : row.source.length - count + self;
    return count;
}

/* Empties the lists from this height down, but for the row's `edges`. */
INLINE void open_shortlists(SHARED struct shortlist *lists, u32 height, u32 edges) {
    if (thread_index() <= height)
        lists[thread_index()].count = thread_index() ? 0 : edges;
    UNROLL
    for (u32 above = 1; above <= 2; above++)
        if (above <= height)
            lists[above].tags[thread_index()] = ~0U;
}

/* Lists the children that are within the threshold, and any that tie with it in its own vector. The
 * elements have a constant width of `bits`. */
INLINE void search_children(SHARED struct shortlist *list, struct tree_level level, u32 bits,
                            struct parent_nodes parents, struct item threshold) {
    const u32 width = 128 / bits;
    const u32 loads = parents.are_all ? CACHED_LOADS : smaller(CHILD_LOADS, 32 / width);
    struct key_ranking ranking = level.source.ranking;
    /* Past the threshold's own position, its key loses. */
    word with_ties = rough_bound(ranking, threshold.key);
    word without_ties = rough_bound(ranking, threshold.key - 1);
    u32 last_tie = threshold.tag / width, child = thread_index() % NODE_VECTORS;
    u32 last = threshold.key > top_word(ranking.lowest) ? ~0U : last_tie;
    NO_UNROLL
    for (u32 start = 0; start < parents.count; start += loads * PARENTS_AT_ONCE) {
        u32 first = start + thread_index() / NODE_VECTORS, vectors[CHILD_LOADS], matches = 0;
        vector16 batch[CHILD_LOADS];
        UNROLL
        for (u32 turn = 0; turn < loads; turn++)
            vectors[turn] =
                parent_at(parents, first + turn * PARENTS_AT_ONCE) * NODE_VECTORS + child;
        UNROLL
        for (u32 turn = 0; turn < loads; turn++)
            if (is_whole(level, vectors[turn]))
                batch[turn] = level_vector(level, vectors[turn]);
        UNROLL
        for (u32 turn = 0; turn < loads && start + turn * PARENTS_AT_ONCE < parents.count; turn++)
            if (is_whole(level, vectors[turn]) && vectors[turn] <= last)
                matches |= rough_matches(ranking, bits, batch[turn],
                                         vectors[turn] > last_tie ? without_ties : with_ties)
                           << turn * width;
        u32 at = matches ? shared_add(&list->count, count_ones(matches)) : THREADS;
        NO_UNROLL
        for (; matches && at < THREADS; at++) {
            u32 bit = 31 - leading_zeros(matches);
            u32 parent = parent_at(parents, first + bit / width * PARENTS_AT_ONCE);
            list->tags[at] = (parent * NODE_VECTORS + child) * width + bit % width;
            matches ^= 1U << bit;
        }
    }
}

/* A row's levels, by their height: the row itself is 0. */
struct tournament_tree {
    struct tree_level row, lower, top;
    u32 top_height;
};

INLINE struct tree_level level_at(struct tournament_tree tree, u32 height) {
    return height == 0 ? tree.row : height == tree.top_height ? tree.top : tree.lower;
}

INLINE struct parent_nodes listed_parents(SHARED const struct shortlist *list) {
    struct parent_nodes parents = {list->tags, list->count, false};
    return parents;
}

INLINE struct parent_nodes top_parents(SHARED const struct shortlist *lists,
                                       struct tree_level top) {
    struct parent_nodes all = {lists->tags, (top.source.length - 1) / NODE_KEYS(KEY_BITS) + 1,
                               true};
    return all;
}

/* Each call has its own constants, which fold away. */
INLINE void search_level(SHARED struct shortlist *lists, struct tournament_tree tree, u32 height,
                         struct item threshold) {
    if (height == tree.top_height)
        search_children(lists + height, tree.top, KEY_BITS, top_parents(lists, tree.top),
                        threshold);
    else if (height == 1)
        search_children(lists + 1, tree.lower, KEY_BITS, listed_parents(lists + 2), threshold);
    else if (KEY_BITS == 64 || tree.row.source.bits == 32)
        search_children(lists, tree.row, KEY_BITS, listed_parents(lists + 1), threshold);
    else if (tree.row.source.bits == 16)
        search_children(lists, tree.row, 16, listed_parents(lists + 1), threshold);
    else
        search_children(lists, tree.row, 8, listed_parents(lists + 1), threshold);
}

/* Fills the shortlist of each level in turn, and last the row's. `lowest` is the thread's lowest
 * top node. */
INLINE void descend(SHARED struct tree_descent *shared, struct tournament_tree tree,
                    struct item lowest, u32 wanted, u32 seed) {
    SHARED struct shortlist *lists = shared->lists;
    u32 height = tree.top_height, edges = list_edges(lists, tree.row);
    bool fits;
    NO_UNROLL
    do {
        struct item threshold = rank_roughly(&shared->ranking, lowest, wanted);
        open_shortlists(lists, height, edges);
        block_barrier();
        NO_UNROLL
        for (;;) {
            search_level(lists, tree, height, threshold);
            block_barrier();
            fits = lists[height].count <= THREADS;
            if (!fits || height == 0)
                break;
            u32 bits = (--height ? tree.lower : tree.row).width_bits + NODE_VECTOR_BITS;
            threshold.tag = ((threshold.tag + 1) << bits) - 1;
        }
        if (!fits)
            lowest = lowest_of_draw(level_at(tree, height),
                                    height == tree.top_height ? top_parents(lists, tree.top)
                                                              : listed_parents(lists + height + 1),
                                    mix_bits(++seed));
    } while (!fits);
}

/* Ranks the row's shortlist, and writes the winners. */
INLINE void write_winners(SHARED struct tree_descent *shared, struct topk_job job,
                          struct row_set rows, struct tree_level row,
                          struct topk_operands operands) {
    u32 count = shared->lists[0].count;
    struct item own = item_last();
    if (thread_index() < count)
        own = source_item(row.source, shared->lists[0].tags[thread_index()]);
    /* For their input order, the winners are ranked again without their keys. */
    struct item ranked = own;
    u32 rank, passes = job.is_unsorted ? 2 : 1;
    NO_UNROLL
    do {
        rank = rank_exactly(&shared->ranking, ranked, count);
        ranked = item_select(rank < job.wanted, item_of(NO_KEY, own.tag), item_last());
    } while (--passes);
    if (rank < job.wanted)
        write_winner(job, rows, shared->place, operands, rank,
                     item_of(own.key, own.tag - row.begin));
}

#if !BUILDS

/* A block takes a row whose tree build_trees has built. */
KERNEL(descend_trees, struct tree_descent, ROW_PARAMETERS, VALUE(struct topk_job, job),
       OPERAND_PARAMETERS, TREE_PARAMETERS, VALUE(u32, seed)) {
    struct tournament_tree tree;
    u32 top_count = shape.upper_count ? shape.upper_count : shape.lower_count;
    tree.top =
        node_level((shape.upper_count ? upper_nodes : lower_nodes) + (u64)block_index() * top_count,
                   top_count);
    struct top_batch batch = load_top(tree.top, 0);

    struct row_place place =
        row_share(&shared->row, thread_index() == 0, rows, offsets, row_list, block_index());
    if (thread_index() == 0)
        shared->place = place;
    tree.row = row_level(row_source(job, rows, place, input));
    tree.lower =
        node_level(lower_nodes + (u64)block_index() * shape.lower_count, shape.lower_count);
    tree.top_height = shape.upper_count ? 2 : 1;
    descend(shared, tree, lowest_of_top(tree.top, batch), job.wanted, seed);
    struct topk_operands operands = {input, ids, values, indices};
    write_winners(shared, job, rows, tree.row, operands);
}

#else

/* Builds the lower level. Each tile's loads are in flight while the block folds the one before. */
INLINE void build_level(SHARED struct tile_keys *keys, struct tree_level row, GLOBAL word *nodes,
                        u32 count) {
    struct tile_share next = load_tile(row, 0);
    u32 tile = 0;
    NO_UNROLL
    do {
        struct tile_share share = next;
        next = load_tile(row, tile + 1);
        put_tile_keys(keys + tile % 2, row, tile, share);
        block_barrier();
        u32 node = tile * TILE_NODES + thread_index();
        if (thread_index() < TILE_NODES && node < count)
            nodes[node] = node_key(keys + tile % 2, row, thread_index());
    } while (++tile * TILE_NODES < count);
    block_barrier();
}

/* A block takes a row, and first builds its tree, which has no upper level. */
KERNEL(build_and_descend, struct tree_descent, ROW_PARAMETERS, VALUE(struct topk_job, job),
       OPERAND_PARAMETERS, TREE_PARAMETERS, VALUE(u32, seed)) {
    struct row_place place =
        row_share(&shared->row, thread_index() == 0, rows, offsets, row_list, block_index());
    if (thread_index() == 0)
        shared->place = place;
    lower_nodes += (u64)block_index() * shape.lower_count;
    struct tree_level row = row_level(row_source(job, rows, place, input));
    struct tree_level top = node_level(lower_nodes, shape.lower_count);
    build_level(shared->tiles, row, lower_nodes, shape.lower_count);

    struct tournament_tree tree = {row, top, top, 1};
    descend(shared, tree, lowest_of_top(top, load_top(top, 0)), job.wanted, seed);
    struct topk_operands operands = {input, ids, values, indices};
    write_winners(shared, job, rows, row, operands);
}

#endif
