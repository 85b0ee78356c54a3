/* Map and mapreduce, round a generated evaluate(). A mapreduce keeps to the order of partial.h: a
 * thread is a lane of a leaf, a block folds its leaves, and further launches fold the blocks'
 * partials, until each row has one. */

KERNEL(map_elements, NO_SHARED, VALUE(u64, length), BUFFER(u8, output), EACH_ARRAY(AS_BUFFER)) {
    u64 first = (u64)block_index() * (THREADS * MAP_ITEMS) + thread_index(), results[MAP_ITEMS];
    /* No store comes between the loads, so they overlap. */
    UNROLL
    for (u32 item = 0; item < MAP_ITEMS; item++) {
        u64 at = first + item * THREADS;
        results[item] = evaluate((i64)(at < length ? at : length - 1), EACH_ARRAY(AS_ARGUMENT));
    }
    UNROLL
    for (u32 item = 0; item < MAP_ITEMS; item++)
        if (first + item * THREADS < length)
            store_element(output, first + item * THREADS, RESULT_FORMAT.bits, results[item]);
}

struct fold_shared {
    struct partial partials[THREADS];
};

#define FOLD_PARAMETERS                                                             \
    ROW_PARAMETERS, VALUE(struct reducer, given), VALUE(struct row_layout, layout), \
        BUFFER(u8, output), BUFFER(u64, fault)

/* Folds the partials that a block's threads have of each row: by halves within a leaf's team, and
 * then in adjacent pairs. The row's leading thread gets the whole. */
INLINE struct partial fold(SHARED struct fold_shared *shared, struct reducer reducer,
                           struct row_layout layout, struct partial own) {
    u32 self = thread_index(), lanes = 1U << layout.member_bits, above = self >> layout.column_bits;
    shared->partials[self] = own;
    NO_UNROLL
    for (u32 round = 1; round < lanes << layout.leaf_bits; round *= 2) {
        u32 distance = round < lanes ? lanes / 2 / round : round;
        block_barrier();
        if (round < lanes ? (above & (lanes - 1)) < distance : (above & (2 * distance - 1)) == 0)
            shared->partials[self] = own = partial_combine(
                reducer, own, shared->partials[self + (distance << layout.column_bits)]);
    }
    return own;
}

/* A row that has one piece is finished. */
INLINE void store_piece(struct reducer reducer, struct row_layout layout,
                        struct thread_coordinates self, struct row_place row, struct partial piece,
                        GLOBAL u8 *output, GLOBAL u64 *fault) {
    if (layout.pieces > 1) {
        ((GLOBAL struct partial *)output)[self.slot * layout.pieces + self.piece] = piece;
        return;
    }
    struct outcome outcome = partial_finish(reducer, piece, (i64)row.length, (i64)row.first_index);
    store_element(output, row.row, reducer.result.bits, outcome.bits);
    if (outcome.fault)
        report_fault(fault, row.row);
}

/* Its occupancy depends on the expression, which a cap on registers would make spill. */
KERNEL(reduce_elements, struct fold_shared, FOLD_PARAMETERS, EACH_ARRAY(AS_BUFFER)) {
    struct reducer reducer = given;
    reducer.input = RESULT_FORMAT;
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    struct row_place row = {0, 0, 0, 0, 0, 0};
    if (self.slot < rows.count)
        row = row_find(rows, offsets, row_list, self.slot);
    struct partial own = partial_identity(reducer);
    u64 leaf = self.leaf * LEAF_LENGTH;
    NO_UNROLL
    for (u64 at = leaf + self.member; at < leaf + LEAF_LENGTH && at < row.length;
         at += LEAF_LANES) {
        u64 element = evaluate(row.start + (i64)at * rows.stride, EACH_ARRAY(AS_ARGUMENT));
        own = partial_combine(reducer, own, partial_of_element(reducer, element, at));
    }
    own = fold(shared, reducer, layout, own);
    if (self.leads)
        store_piece(reducer, layout, self, row, own, output, fault);
}

/* Here a thread takes one of its row's `count` partials. */
KERNEL(reduce_partials, struct fold_shared, FOLD_PARAMETERS, BUFFER(const struct partial, partials),
       VALUE(u32, count)) {
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    struct partial own = self.slot < rows.count && self.leaf < count
                             ? partials[self.slot * count + self.leaf]
                             : partial_identity(given);
    own = fold(shared, given, layout, own);
    if (self.leads)
        store_piece(given, layout, self, row_find(rows, offsets, row_list, self.slot), own, output,
                    fault);
}
