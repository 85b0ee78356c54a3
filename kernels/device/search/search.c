/* Searchsorted, isin, take and runs. All wait on memory, so one program serves every type.
 *
 * A thread bisects the row for each of its queries, several side by side, or gathers its outputs.
 * Runs takes three launches: count the runs that start in each tile, add the counts up, and write.
 */
#include "device/dialect.h"

#include "common/bound.h"
#include "device/block.h"
#include "device/reduce/rows.h"
#include "device/search/arguments.h"

/* It falls as the element rises. The zeros tie, and NaN is highest. */
INLINE u64 falling_key(u64 bits, struct element_format format) {
    struct reducer largest = {0, OPERATOR_EXTREME, REDUCE_LARGEST | REDUCE_POSITION, format,
                              format};
    return extreme_key(largest, bits);
}

INLINE u64 key_at(GLOBAL const u8 *input, struct search_shape shape, i64 index) {
    return falling_key(load_element(input, index * shape.stride, shape.input.bits), shape.input);
}

INLINE i64 item_of(u32 block, u32 item) {
    return ((i64)block * SEARCH_ITEMS + item) * THREADS + thread_index();
}

KERNEL(search_sorted, NO_SHARED, VALUE(struct search_shape, shape), BUFFER(const u8, input),
       BUFFER(const u8, queries), VALUE(u32, right), VALUE(u32, index_bits), BUFFER(u8, indices)) {
    u64 limits[SEARCH_ITEMS];
    bool inclusive[SEARCH_ITEMS];
    i64 places[SEARCH_ITEMS];
    UNROLL
    for (u32 item = 0; item < SEARCH_ITEMS; item++) {
        i64 at = item_of(block_index(), item);
        u64 query = at < shape.count ? load_element(queries, at, shape.second.bits) : 0;
        struct bound bound = bound_of(query, shape.second, shape.input, right != 0);
        limits[item] = falling_key(bound.bits, shape.input);
        inclusive[item] = bound.inclusive;
        places[item] = 0;
    }
    for (i64 left = shape.length + 1; left > 1; left -= left / 2) {
        UNROLL
        for (u32 item = 0; item < SEARCH_ITEMS; item++) {
            u64 key = key_at(input, shape, places[item] + left / 2 - 1);
            bool within = key > limits[item] || (inclusive[item] && key == limits[item]);
            places[item] += within ? left / 2 : 0;
        }
    }
    UNROLL
    for (u32 item = 0; item < SEARCH_ITEMS; item++)
        if (item_of(block_index(), item) < shape.count)
            store_element(indices, item_of(block_index(), item), index_bits, (u64)places[item]);
}

/* The input is the sorted values, and the queries are the job's elements. */
KERNEL(find_elements, NO_SHARED, VALUE(struct search_shape, shape), BUFFER(const u8, input),
       BUFFER(const u8, queries), VALUE(i64, query_stride), BUFFER(u8, output)) {
    i64 at = (i64)block_index() * THREADS + thread_index(), place = 0;
    if (at >= shape.count)
        return;
    u64 element = 0;
    bool is_held = convert_exactly(load_element(queries, at * query_stride, shape.second.bits),
                                   shape.second, shape.input, &element);
    u64 key = falling_key(element, shape.input);
    for (i64 left = shape.length; left > 1; left -= left / 2)
        place += key_at(input, shape, place + left / 2) >= key ? left / 2 : 0;
    output[at] = is_held && shape.length > 0 && key_at(input, shape, place) == key ? 1 : 0;
}

KERNEL(take_elements, NO_SHARED, VALUE(struct search_shape, shape), BUFFER(const u8, input),
       BUFFER(const u8, indices), VALUE(u32, is_along), BUFFER(u8, output), BUFFER(u64, fault)) {
    for (u32 item = 0; item < SEARCH_ITEMS; item++) {
        i64 at = item_of(block_index(), item);
        if (at >= shape.outer * shape.count * shape.inner)
            break;
        i64 slice = shape.inner == 1 ? at : at / shape.inner;
        i64 row = shape.outer == 1 ? 0 : slice / shape.count;
        i64 position = is_along ? at : slice - row * shape.count;
        u64 index = load_element(indices, position, shape.second.bits);
        if (integer_is_negative(index, shape.second))
            index = (index | ~format_mask(shape.second)) + (u64)shape.length;
        u64 element = 0;
        if (index < (u64)shape.length)
            element = load_element(input,
                                   row * shape.outer_stride + (i64)index * shape.stride +
                                       (at - slice * shape.inner) * shape.inner_stride,
                                   shape.input.bits);
        else
            report_fault(fault, (u64)position);
        store_element(output, at, shape.input.bits, element);
    }
}

INLINE u32 starts_run(GLOBAL const u8 *input, struct search_shape shape, i64 at) {
    return at < shape.length &&
                   (at == 0 || key_at(input, shape, at) != key_at(input, shape, at - 1))
               ? 1
               : 0;
}

KERNEL(count_runs, struct block_scratch, VALUE(struct search_shape, shape), BUFFER(const u8, input),
       BUFFER(u64, ranks)) {
    u32 count = 0;
    for (u32 item = 0; item < SEARCH_ITEMS; item++)
        count += starts_run(input, shape, item_of(block_index(), item));
    count = block_reduce_32(shared, COMBINE_SUM, count);
    if (thread_index() == 0)
        ranks[block_index()] = count;
}

/* One block turns each tile's count into that of the tiles before it. */
KERNEL(rank_runs, struct block_scratch, BUFFER(u64, ranks), VALUE(i64, tiles), BUFFER(u64, count)) {
    i64 share = (tiles + THREADS - 1) / THREADS, first = share * thread_index();
    i64 end = first + share < tiles ? first + share : tiles;
    u64 own = 0, total;
    for (i64 tile = first; tile < end; tile++)
        own += ranks[tile];
    u64 rank = block_scan_64(shared, own, &total);
    for (i64 tile = first; tile < end; tile++) {
        u64 counted = ranks[tile];
        ranks[tile] = rank;
        rank += counted;
    }
    if (thread_index() == 0)
        *count = total;
}

/* The grid covers both the input and the outputs, whose unused ends it pads. */
KERNEL(write_runs, struct block_scratch, VALUE(struct search_shape, shape), BUFFER(const u8, input),
       BUFFER(const u64, ranks), BUFFER(const u64, count), BUFFER(u8, keys), BUFFER(i64, offsets)) {
    bool has_input = item_of(block_index(), 0) - thread_index() < shape.length;
    i64 before = has_input ? (i64)ranks[block_index()] : 0;
    NO_UNROLL
    for (u32 item = 0; item < SEARCH_ITEMS; item++) {
        i64 at = item_of(block_index(), item);
        u32 starts = starts_run(input, shape, at), total;
        i64 rank = before + block_scan_32(shared, starts, &total);
        before += total;
        if (starts && rank <= shape.count)
            offsets[rank] = at;
        if (starts && rank < shape.count)
            store_element(keys, rank, shape.input.bits,
                          load_element(input, at * shape.stride, shape.input.bits));
        if (at >= (i64)*count && at <= shape.count)
            offsets[at] = shape.length;
        if (at >= (i64)*count && at < shape.count)
            store_element(keys, at, shape.input.bits, 0);
    }
}
