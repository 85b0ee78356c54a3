/* The end of both reduction kernels: threads' partials fold into one for each row in the block,
 * which is stored as a piece or finished as a result. */
#ifndef AKD_DEVICE_REDUCE_FOLD_H
#define AKD_DEVICE_REDUCE_FOLD_H

#include "device/dialect.h"

#include "common/outcome.h"
#include "device/reduce/coordinates.h"
#include "device/reduce/layout.h"

/* For a loop over the layout's bits. */
#if ONE_ROW && WARP_WIDTH
#define UNROLL_IF_KNOWN UNROLL
#else
#define UNROLL_IF_KNOWN NO_UNROLL
#endif

INLINE u32 log2_of(u32 power) {
    return 31 - leading_zeros(power);
}

/* Each operator uses `value` and one other field, so a partial packs into a vector. */
INLINE u64 partial_second(struct reducer reducer, struct partial partial) {
    if (reducer.operator_kind == OPERATOR_EXTREME)
        return partial.position;
    return reducer.operator_kind == OPERATOR_FLOAT_SUM ? partial.skipped : partial.extra;
}

INLINE struct partial partial_unpack(struct reducer reducer, u64 value, u64 second) {
    struct partial partial = {value, 0, 0, 0};
    if (reducer.operator_kind == OPERATOR_EXTREME)
        partial.position = second;
    else if (reducer.operator_kind == OPERATOR_FLOAT_SUM)
        partial.skipped = second;
    else
        partial.extra = second;
    return partial;
}

/* A tree of adjacent pairs over the threads whose indices differ in the bits from `bit` up to
 * `end`. Operators commute, so all of those threads get the result. */
INLINE struct partial fold_threads(SHARED struct exchange_space *exchange, struct reducer reducer,
                                   struct partial partial, u32 bit, u32 end) {
    UNROLL_IF_KNOWN
    for (; bit < end; bit++) {
        u64 words[2] = {partial.value, partial_second(reducer, partial)};
        shuffle_exchange(exchange, words, 2, 1U << bit);
        partial = partial_combine(reducer, partial, partial_unpack(reducer, words[0], words[1]));
    }
    return partial;
}

/* fold_threads() up to the last of a row's threads in the block. */
INLINE struct partial fold_rows(SHARED struct exchange_space *exchange, struct reducer reducer,
                                struct partial partial, u32 bit, u32 end) {
#if ONE_ROW && WARP_WIDTH
    /* The warps' partials move to the lanes of a warp, which takes only one barrier. */
    partial = fold_threads(exchange, reducer, partial, bit, log2_of(WARP_WIDTH));
    if (end <= log2_of(WARP_WIDTH))
        return partial;
    if (lane_index() == 0) {
        exchange->words[0][warp_index()] = partial.value;
        exchange->words[1][warp_index()] = partial_second(reducer, partial);
    }
    block_barrier();
    u32 warp = lane_index() % WARPS;
    partial = partial_unpack(reducer, exchange->words[0][warp], exchange->words[1][warp]);
    return fold_threads(exchange, reducer, partial, 0, log2_of(WARPS));
#else
    return fold_threads(exchange, reducer, partial, bit, end);
#endif
}

/* Where a row's piece is stored. A thread of the merge takes a run of adjacent pieces, so the first
 * of every run comes first, and then the second: neighbouring threads then read neighbours. */
INLINE u64 piece_place(struct row_set rows, u64 slot, u32 pieces, u32 run, u32 in_run) {
    u32 longer = in_run < pieces % MERGE_RUN ? in_run : pieces % MERGE_RUN;
    return (u64)(in_run * (pieces / MERGE_RUN) + longer + run) * rows.count + slot;
}

INLINE void store_piece(struct reducer reducer, struct row_layout layout, struct row_set rows,
                        u64 slot, u32 piece, struct partial partial, GLOBAL vector16 *pieces) {
    vector16 packed;
    packed.as_u64[0] = partial.value;
    packed.as_u64[1] = partial_second(reducer, partial);
    store_vector(pieces +
                     piece_place(rows, slot, layout.pieces, piece / MERGE_RUN, piece % MERGE_RUN),
                 packed);
}

/* `output` is the results, or else a packed partial for each piece of each row. */
INLINE void store_partial(struct reducer reducer, struct row_layout layout, struct row_set rows,
                          struct thread_coordinates self, struct row_place place,
                          struct partial partial, bool gives_partial, GLOBAL u8 *output,
                          GLOBAL u64 *fault) {
    if (layout.pieces > 1) {
        store_piece(reducer, layout, rows, self.slot, self.piece, partial,
                    (GLOBAL vector16 *)output);
    } else if (gives_partial) {
        ((GLOBAL struct partial *)output)[place.row] = partial;
    } else {
        struct outcome outcome =
            partial_finish(reducer, partial, (i64)place.length, (i64)place.first_index);
        store_element(output, place.row, reducer.result.bits, outcome.bits);
        if (outcome.fault)
            report_fault(fault, place.row);
    }
}

#endif
