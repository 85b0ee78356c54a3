/* For leaves.c: sums one contiguous row that is too short to fill the device with the usual teams.
 * Here each lane of a leaf has a thread of its own, which loads all its elements at once. */

KERNEL(sum_in_wide_teams, struct exchange_space, VALUE(struct row_set, rows),
       VALUE(struct reducer, reducer), VALUE(struct row_layout, layout),
       BUFFER(const element, input), BUFFER(vector16, pieces)) {
    specialise(&reducer, &rows, &layout);
    u32 first = (block_index() * THREADS + thread_index()) / LEAF_LANES * LEAF_LENGTH +
                thread_index() % LEAF_LANES;
    i32 left = (i32)((u32)rows.length - first);
    word elements[LEAF_STEPS], identity = identity_bits(reducer.input);
    UNROLL
    for (i32 step = 0; step < LEAF_STEPS; step++)
        elements[step] = step * LEAF_LANES < left ? (input + first)[step * LEAF_LANES] : identity;

    struct partial partial = partial_identity(reducer);
    if (reducer_has(reducer, REDUCE_SKIP_NAN)) {
        UNROLL
        for (u32 step = 0; step < LEAF_STEPS; step++) {
            bool is_nan = element_is_nan(elements[step], reducer.input);
            elements[step] = is_nan ? identity : elements[step];
            partial.skipped += is_nan;
        }
    }
    UNROLL
    for (u32 step = 0; step < LEAF_STEPS; step++)
        partial.value = bits_of_f64(f64_of_bits(partial.value) + widen(elements[step]));
    UNROLL
    for (u32 bit = log2_of(LEAF_LANES); bit > 0; bit--)
        partial = fold_threads(shared, reducer, partial, bit - 1, bit);
    partial = fold_rows(shared, reducer, partial, log2_of(LEAF_LANES), log2_of(THREADS));
    if (thread_index() == 0)
        store_piece(reducer, layout, rows, 0, block_index(), partial, pieces);
}
