/* Prefix scan with decoupled look-back (Merrill and Garland, "Single-pass parallel prefix scan with
 * decoupled look-back", 2016), or else reduce-then-scan, in the order of common/scan.h.
 *
 * A thread reads one run of a tile and keeps it, while the runs' and segments' totals pass through
 * shared memory. Where blocks may wait for each other, a tile then looks back for the total before
 * it, so there is one pass. Elsewhere the tiles' totals take two launches of their own. Many short
 * or strided rows get a thread each.
 *
 * INPUT_BITS is 0 in the program that serves every scan. The others are for the commonest sums,
 * which know their formats and move 16 bytes at a time. */
#if INPUT_BITS < 64
#define RESIDENT_BLOCKS (1024 / THREADS)
#endif

#include "device/dialect.h"

#include "device/block.h"
#include "device/reduce/rows.h"
#include "device/scan/arguments.h"

/* The general program's operators are too long to repeat. */
#if INPUT_BITS
#define UNROLL_IF_SUM UNROLL
#else
#define UNROLL_IF_SUM NO_UNROLL
#endif

struct scan_shared {
    /* Each segment's runs are padded, so that the segments fall in different banks. */
    struct scan_total runs[SCAN_THREADS + SCAN_RUN], segments[SCAN_RUN];
    struct scan_total earlier[SCAN_THREADS], before, inclusive;
    u64 destinations[SCAN_THREADS]; /* of each run's outputs, kept here to spare registers */
    struct block_scratch scratch;
    u32 block;
};

INLINE struct reducer specialise(struct reducer reducer) {
    reducer.options &= REDUCE_SKIP_NAN | REDUCE_WRAP | REDUCE_LARGEST | REDUCE_INITIAL;
#if INPUT_BITS
    struct element_format floats = {INPUT_BITS, KIND_FLOAT, INPUT_BITS == 32 ? 23 : 52};
    reducer.operator_kind = FLOATS ? OPERATOR_FLOAT_SUM : OPERATOR_INTEGER_SUM;
    reducer.input.bits = INPUT_BITS;
    reducer.result.bits = 64;
    reducer.input.kind = reducer.input.kind == KIND_SIGNED ? KIND_SIGNED : KIND_UNSIGNED;
    if (FLOATS)
        reducer.input = reducer.result = floats;
#endif
    return reducer;
}

INLINE u64 output_start(struct row_set rows, struct row_place place) {
    return rows.is_ragged ? place.first_index
                          : place.outer_index * rows.length * rows.inner + place.inner_index;
}

INLINE u64 result_of(struct reducer reducer, struct partial total, GLOBAL u64 *fault) {
    struct outcome outcome = scan_outcome(reducer, total);
    if (outcome.fault)
        report_fault(fault, 0);
    return outcome.bits;
}

/* From left to right, of fewer than SCAN_RUN totals. */
INLINE struct partial add_totals(struct reducer reducer, SHARED const struct scan_total *totals,
                                 u32 count) {
    struct partial sum = partial_identity(reducer);
    UNROLL_IF_SUM
    for (u32 at = 0; at < SCAN_RUN - 1; at++)
        if (at < count)
            sum = partial_combine(reducer, sum, unpack(reducer, totals[at]));
    return sum;
}

INLINE SHARED struct scan_total *own_segment_runs(SHARED struct scan_shared *shared) {
    return shared->runs + thread_index() / SCAN_RUN * (SCAN_RUN + 1);
}

/* Given the total of each thread's run, leaves in shared memory each segment's, and for each run
 * that of the earlier ones in its segment. The look-back leaves no registers to keep them in. */
INLINE void share_totals(SHARED struct scan_shared *shared, struct reducer reducer,
                         struct partial own) {
    u32 run = thread_index() % SCAN_RUN;
    SHARED struct scan_total *runs = own_segment_runs(shared);
    runs[run] = pack(reducer, own);
    block_barrier();
    struct partial earlier = add_totals(reducer, runs, run);
    if (run == SCAN_RUN - 1)
        shared->segments[thread_index() / SCAN_RUN] =
            pack(reducer, partial_combine(reducer, earlier, own));
    block_barrier();
    runs[run] = pack(reducer, earlier);
}

INLINE struct partial tile_total(SHARED const struct scan_shared *shared, struct reducer reducer) {
    return partial_combine(reducer, add_totals(reducer, shared->segments, SCAN_RUN - 1),
                           unpack(reducer, shared->segments[SCAN_RUN - 1]));
}

/* What comes before the thread's run at each level, given the total of the earlier tiles. */
INLINE struct scan_levels levels_before(SHARED struct scan_shared *shared, struct reducer reducer,
                                        u32 team_bits, struct partial tiles) {
    struct scan_levels levels = scan_levels_after(reducer, tiles);
    u32 segment = thread_index() / SCAN_RUN, in_team = segment & ((1U << team_bits) / SCAN_RUN - 1);
    levels.runs = unpack(reducer, own_segment_runs(shared)[thread_index() % SCAN_RUN]);
    levels.segments = add_totals(reducer, shared->segments + (segment - in_team), in_team);
    return levels;
}

#if LOOK_BACK
#include "device/scan/look_back.h"
#endif
#include "device/scan/run.h"

/* The word after the last block's status numbers the blocks as they start. A run of 64-bit
 * integers and its 128-bit sums would spill at half occupancy, so that program has less. */
KERNEL(scan_tiles, struct scan_shared, ROW_PARAMETERS, VALUE(struct reducer, given),
       VALUE(struct scan_layout, layout), BUFFER(const u8, input), BUFFER(u8, output),
       BUFFER(u64, statuses), BUFFER(struct scan_total, totals), BUFFER(u64, fault)) {
    const struct reducer reducer = specialise(given);
    u32 block = block_index();
#if LOOK_BACK
    if (layout.carry == CARRY_LOOK_BACK) {
        if (thread_index() == 0)
            shared->block =
                global_add((GLOBAL u32 *)(statuses + (u64)block_count() * STATUS_WORDS), 1);
        block_barrier();
        block = shared->block;
    }
#endif
    u32 tile = block, member = thread_index() & ((1U << layout.team_bits) - 1);
    struct row_place place = {0, rows.length, 0, 0, 0, 0};
    /* One long row needs no division before its first load. */
    if (rows.count > 1 || rows.is_ragged || layout.tiles == 1) {
        u64 slot = ((u64)(block / layout.tiles) * THREADS + thread_index()) >> layout.team_bits;
        tile = block % layout.tiles;
        place.length = 0;
        if (slot < rows.count)
            place = row_find(rows, offsets, row_list, slot);
    }
    u64 first = (u64)tile * SCAN_TILE + member * SCAN_RUN, to = output_start(rows, place);
    if (layout.tiles > 1 && (u64)tile * SCAN_TILE >= place.length)
        return;

    struct scan_run run;
    run.count = count_within(place.length, first + layout.shift, SCAN_RUN);
    run.from = place.start + (i64)first * rows.stride;
    run.stride = rows.stride;
    struct partial tiles = unpack(reducer, layout.start);
    if (layout.shift && first == 0 && place.length > 0 && layout.carry != CARRY_LEAVE)
        store_element(output, to, reducer.result.bits, result_of(reducer, tiles, fault));
    shared->destinations[thread_index()] = to + (first + layout.shift) * rows.inner;
    share_totals(shared, reducer, read_run(reducer, input, &run));
    if (layout.carry == CARRY_LEAVE) {
        if (thread_index() == 0)
            totals[block] = pack(reducer, tile_total(shared, reducer));
        return;
    }
    if (layout.carry == CARRY_TAKE)
        tiles = unpack(reducer, totals[block]);
#if LOOK_BACK
    if (layout.carry == CARRY_LOOK_BACK)
        tiles = look_back(shared, reducer, tile, tiles, statuses + (u64)block * STATUS_WORDS);
    if (layout.carry == CARRY_LOOK_BACK && thread_index() == 0 &&
        shared->block + 1 == block_count())
        totals[block_count()] = shared->inclusive;
#endif
    write_run(reducer, input, &run, levels_before(shared, reducer, layout.team_bits, tiles), output,
              shared->destinations[thread_index()], rows.inner, fault);
}

#if !INPUT_BITS
/* Turns each tile's total into that of the tiles before it. The last row's whole total follows
 * them, as it does after a look-back. */
KERNEL(chain_tiles, NO_SHARED, ROW_PARAMETERS, VALUE(struct reducer, reducer),
       VALUE(struct scan_layout, layout), BUFFER(struct scan_total, totals)) {
    u64 slot = (u64)block_index() * THREADS + thread_index();
    u64 length = slot < rows.count ? row_find(rows, offsets, row_list, slot).length : 0;
    struct partial before = unpack(reducer, layout.start);
    for (u64 tile = 0; tile * SCAN_TILE < length; tile++) {
        struct partial own = unpack(reducer, totals[slot * layout.tiles + tile]);
        totals[slot * layout.tiles + tile] = pack(reducer, before);
        before = partial_combine(reducer, before, own);
    }
    if (slot + 1 == rows.count)
        totals[rows.count * layout.tiles] = pack(reducer, before);
}
#endif

KERNEL(scan_rows, NO_SHARED, ROW_PARAMETERS, VALUE(struct reducer, given),
       VALUE(struct scan_layout, layout), BUFFER(const u8, input), BUFFER(u8, output),
       BUFFER(u64, fault)) {
    const struct reducer reducer = specialise(given);
    u64 slot = (u64)block_index() * THREADS + thread_index();
    if (slot >= rows.count)
        return;
    struct row_place place = row_find(rows, offsets, row_list, slot);
    struct scan_levels levels = scan_levels_after(reducer, unpack(reducer, layout.start));
    struct partial total = levels.tiles;
    NO_UNROLL
    for (u64 at = 0, to = output_start(rows, place); at < place.length; at++) {
        u64 position = at - layout.shift;
        if (at >= layout.shift)
            total = scan_take(
                reducer, &levels,
                load_element(input, place.start + (i64)position * rows.stride, reducer.input.bits),
                position);
        store_element(output, to + at * rows.inner, reducer.result.bits,
                      result_of(reducer, total, fault));
    }
}
