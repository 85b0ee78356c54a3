/* Unique and rank, from sorted rows. A thread takes one sorted element, finds the ends of its run
 * of equal ones, and writes where the element came from. Where runs are numbered, a scan of the
 * marks of their starts has done that. All wait on memory, so one program serves every type. */
#include "device/dialect.h"

#include "common/distinct.h"
#include "device/distinct/arguments.h"
#include "device/reduce/rows.h"

/* An element's row, as the flat index of its start, and the element's place in it. The length is 0
 * outside ragged rows. */
struct sorted_place {
    i64 first, length, place;
};

INLINE struct sorted_place locate(struct sorted_shape shape, GLOBAL const i64 *offsets, i64 at) {
    struct sorted_place found = {0, 0, 0};
    if (shape.ragged_rows < 0) {
        found.place = at / shape.inner % shape.length;
        found.first = at - found.place * shape.inner;
        found.length = shape.length;
    } else if (offsets[0] <= at && at < offsets[shape.ragged_rows]) {
        i64 row = 0;
        for (i64 left = shape.ragged_rows; left > 1; left -= left / 2)
            row += offsets[row + left / 2] <= at ? left / 2 : 0;
        found.first = offsets[row];
        found.length = offsets[row + 1] - found.first;
        found.place = at - found.first;
    }
    return found;
}

INLINE u64 key_at(struct sorted_shape shape, GLOBAL const u8 *sorted, struct sorted_place row,
                  i64 place) {
    return canonical_bits(canonical_form_of(shape.format),
                          load_element(sorted, row.first + place * shape.inner, shape.format.bits));
}

/* The last place that has the same key, in that direction. It is a galloping search. */
INLINE i64 run_edge(struct sorted_shape shape, GLOBAL const u8 *sorted, struct sorted_place row,
                    i64 direction) {
    u64 key = key_at(shape, sorted, row, row.place);
    i64 place = row.place;
    bool is_growing = true;
    for (i64 jump = 1; jump > 0; jump = is_growing ? 2 * jump : jump / 2) {
        i64 next = place + jump * direction;
        bool is_same = next >= 0 && next < row.length && key_at(shape, sorted, row, next) == key;
        place = is_same ? next : place;
        is_growing = is_growing && is_same;
    }
    return place;
}

INLINE bool starts_run(struct sorted_shape shape, GLOBAL const u8 *sorted,
                       struct sorted_place row) {
    return row.place == 0 ||
           key_at(shape, sorted, row, row.place) != key_at(shape, sorted, row, row.place - 1);
}

/* The bits of half that number as an f64, for a device that may have no such type. */
INLINE u64 half_as_f64(u64 doubled) {
    u64 top = 63 - leading_zeros_64(doubled);
    return (F64_BIAS - 1 + top) << F64_FRACTION_BITS |
           (doubled << (F64_FRACTION_BITS - top) & F64_FRACTION);
}

#define OWN_ELEMENT ((i64)block_index() * THREADS + thread_index())

KERNEL(mark_starts, NO_SHARED, VALUE(struct sorted_shape, shape), BUFFER(const i64, offsets),
       BUFFER(const u8, sorted), BUFFER(u8, marks)) {
    i64 at = OWN_ELEMENT;
    if (at < shape.elements)
        marks[at] = starts_run(shape, sorted, locate(shape, offsets, at)) ? 1 : 0;
}

KERNEL(write_ranks, NO_SHARED, VALUE(struct sorted_shape, shape), BUFFER(const i64, offsets),
       BUFFER(const u8, sorted), BUFFER(const u8, order), BUFFER(const u8, numbers),
       VALUE(u32, method), VALUE(u32, skips_nan), BUFFER(u64, ranks)) {
    i64 at = OWN_ELEMENT;
    if (at >= shape.elements)
        return;
    struct sorted_place row = locate(shape, offsets, at);
    if (row.length == 0) {
        ranks[at] = 0;
        return;
    }
    struct equal_run run = {0, 0, 0};
    if (method == RANK_DENSE)
        run.number = (i64)load_element(numbers, at, shape.index_bits) - 1;
    if (method == RANK_AVERAGE || method == RANK_MIN)
        run.start = run_edge(shape, sorted, row, -1);
    if (method == RANK_AVERAGE || method == RANK_MAX)
        run.end = run_edge(shape, sorted, row, 1) + 1;
    u64 doubled = (u64)doubled_rank(method, run, row.place);
    u64 rank =
        method == RANK_AVERAGE || format_has_nan(shape.format) ? half_as_f64(doubled) : doubled / 2;
    if (element_is_nan(key_at(shape, sorted, row, skips_nan ? row.place : row.length - 1),
                       shape.format))
        rank = F64_INFINITY | (u64)1 << (F64_FRACTION_BITS - 1);
    i64 index = (i64)load_element(order, at, shape.index_bits);
    ranks[shape.ragged_rows < 0 ? row.first + index * shape.inner : index] = rank;
}

/* The outputs start as zeros. */
KERNEL(write_distinct, NO_SHARED, VALUE(struct sorted_shape, shape), BUFFER(const u8, sorted),
       BUFFER(const u8, order), BUFFER(const u8, numbers), VALUE(i64, capacity), VALUE(u32, wanted),
       VALUE(u32, inverse_bits), BUFFER(u8, values), BUFFER(u8, inverse), BUFFER(i64, counts),
       BUFFER(i64, firsts), BUFFER(i64, count)) {
    i64 at = OWN_ELEMENT;
    if (at >= shape.elements)
        return;
    struct sorted_place row = {0, shape.length, at};
    i64 number = (i64)load_element(numbers, at, shape.index_bits) - 1;
    i64 total = (i64)load_element(numbers, shape.length - 1, shape.index_bits);
    u64 index = wanted & (DISTINCT_INVERSE | DISTINCT_FIRSTS)
                    ? load_element(order, at, shape.index_bits)
                    : 0;
    bool makes_groups = (wanted & DISTINCT_GROUPS) != 0;
    if (at == 0)
        *count = total;
    if (wanted & DISTINCT_INVERSE)
        store_element(inverse, index,
                      makes_groups ? label_bits(total < capacity ? total : capacity) : inverse_bits,
                      (u64)number);
    if (number >= capacity || !starts_run(shape, sorted, row))
        return;
    store_element(values, (u64)number, shape.format.bits, key_at(shape, sorted, row, at));
    if (wanted & DISTINCT_FIRSTS)
        firsts[number] = (i64)index;
    if (wanted & DISTINCT_COUNTS)
        counts[number + (makes_groups ? 1 : 0)] =
            run_edge(shape, sorted, row, 1) + 1 - (makes_groups ? 0 : at);
}
