/* For leaves.c: folds the pieces of long rows, in a tree of adjacent pairs: first a run in each
 * thread, and then the threads. A row with more pieces than one block takes is merged again. */

KERNEL(merge_pieces, struct exchange_space, ROW_PARAMETERS, VALUE(struct reducer, reducer),
       VALUE(struct row_layout, layout), BUFFER(const vector16, pieces), VALUE(u32, piece_count),
       VALUE(u32, gives_partial), BUFFER(u8, output), BUFFER(u64, fault)) {
    specialise(&reducer, &rows, &layout);
    u32 end_bit = layout.column_bits + layout.leaf_bits;
    if (ONE_ROW) {
        layout.member_bits = 0;
        layout.leaf_bits = log2_of(THREADS);
    }
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    u32 own_run = (u32)self.leaf;
    u32 count =
        self.slot < rows.count ? count_within(piece_count, own_run * MERGE_RUN, MERGE_RUN) : 0;
    GLOBAL const vector16 *next = pieces + piece_place(rows, self.slot, piece_count, own_run, 0);

    struct partial run[MERGE_RUN];
    UNROLL
    for (u32 at = 0; at < MERGE_RUN; at++) {
        run[at] = partial_identity(reducer);
        if (at < count) {
            vector16 packed = load_vector(next);
            run[at] = partial_unpack(reducer, packed.as_u64[0], packed.as_u64[1]);
        }
        next += (piece_count + MERGE_RUN - 1 - at) / MERGE_RUN * rows.count;
    }
    UNROLL
    for (u32 width = MERGE_RUN / 2; width > 0; width /= 2) {
        UNROLL
        for (u32 at = 0; at < width; at++)
            run[at] = partial_combine(reducer, run[2 * at], run[2 * at + 1]);
    }

    struct partial partial = fold_rows(shared, reducer, run[0], layout.column_bits, end_bit);
    if (self.leads)
        store_partial(reducer, layout, rows, self, row_find(rows, offsets, row_list, self.slot),
                      partial, gives_partial, output, fault);
}
