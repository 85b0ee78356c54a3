/* A job's elements to items, and sorted items to the job's outputs. An item's tag is the element's
 * position in its row. */
#ifndef AKD_DEVICE_SORT_OPERANDS_H
#define AKD_DEVICE_SORT_OPERANDS_H

#include "device/sort/item.h"
#include "device/sort/layout.h"

struct sort_operands {
    GLOBAL const key_word *input;
    GLOBAL const u32 *payload;
    GLOBAL key_word *result;
    GLOBAL u32 *values;
};

INLINE key_word read_element(struct sort_job job, GLOBAL const key_word *input, i64 row,
                             u32 position) {
    return input[row + (i64)position * job.strides.position];
}

/* For items that hold elements' own bits: a thread reads them all before it needs any. */
INLINE void encode_items(struct sort_job job, struct item *items, u32 count) {
    UNROLL
    for (u32 turn = 0; turn < count; turn++) {
        key_word bits = (key_word)items[turn].key;
        items[turn].key =
            SORT_TAGGED ? key_encode_tied(bits, job.order) : key_encode(bits, job.order);
    }
}

/* A stable sort's keys have lost the sign of a zero, and the bits of a NaN or a true bool. */
INLINE bool has_lossy_keys(struct key_order order) {
    return SORT_TAGGED && (order.infinity || (KEY_BITS == 8 && order.is_bool));
}

/* Whether an element is one of those. To this test, a bool has an infinity of 0. */
INLINE bool loses_bits(struct key_order order, key_word bits) {
    key_word magnitude = (key_word)(bits & (key_word)~KEY_SIGN);
    return magnitude == 0 || magnitude > (key_word)order.infinity;
}

/* Sorted items of one row, on their way out. */
struct output_batch {
    struct item items[SORT_BATCH];
    u32 count;
    i64 row_input;  /* as in their struct sort_row */
    u64 row_output; /* the same */
    u64 to, step;   /* where the first goes in the outputs, and how far on each next one */
    bool lags;      /* as lags_a_turn has it, for a batch that is full */
};

/* Where 32 threads write 32 neighbouring elements at each turn, whether this thread's lie past a
 * multiple of 32. If those threads write each one a turn late, and their last one first, a turn
 * touches half as many cache lines. */
INLINE bool lags_a_turn(u64 first_element) {
    return (u32)first_element % 32 < thread_index() % 32;
}

/* The member of a batch that a lagging thread writes at this turn. */
INLINE u32 lagged(u32 turn) {
    return (turn + SORT_BATCH - 1) % SORT_BATCH;
}

INLINE u64 turn_place(const struct output_batch *batch, u32 turn) {
    u64 first = batch->lags ? batch->to - batch->step : batch->to;
    return first + (turn == 0 && batch->lags ? SORT_BATCH : turn) * batch->step;
}

INLINE void write_keys(struct sort_job job, struct sort_operands operands,
                       const struct output_batch *batch) {
    key_word bits[SORT_BATCH];
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++)
        bits[at] = key_decode((key_word)batch->items[at].key, job.order);
    if (has_lossy_keys(job.order)) {
        UNROLL
        for (u32 at = 0; at < SORT_BATCH; at++)
            if (at < batch->count && loses_bits(job.order, bits[at]))
                bits[at] =
                    read_element(job, operands.input, batch->row_input, batch->items[at].tag);
    }
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++)
        if (at < batch->count)
            operands.result[turn_place(batch, at)] = batch->lags ? bits[lagged(at)] : bits[at];
}

INLINE void write_values(struct sort_job job, struct sort_operands operands,
                         const struct output_batch *batch) {
    bool is_wide = job.value_bytes == sizeof(u64);
    u64 values[SORT_BATCH];
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++)
        values[at] = batch->items[at].tag;
    if (job.value != SORT_VALUE_INDEX) {
        UNROLL
        for (u32 at = 0; at < SORT_BATCH; at++)
            values[at] = batch->row_output + values[at] * job.shape.inner;
    }
    if (job.value == SORT_VALUE_PAYLOAD) {
        UNROLL
        for (u32 at = 0; at < SORT_BATCH; at++)
            if (at < batch->count)
                values[at] = load_value(operands.payload, values[at], is_wide);
    }
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++)
        if (at < batch->count)
            store_value(operands.values, turn_place(batch, at), is_wide,
                        batch->lags ? values[lagged(at)] : values[at]);
}

INLINE void write_batch(struct sort_job job, struct sort_operands operands,
                        const struct output_batch *batch) {
    if (!SORT_TAGGED || job.writes_keys)
        write_keys(job, operands, batch);
    if (SORT_TAGGED)
        write_values(job, operands, batch);
}

/* How many of a batch's positions, which are 2^gap_bits apart, lie below `end`. */
INLINE u32 batch_count(u32 first, u32 gap_bits, u32 end) {
    return (larger(end, first) - first + (1U << gap_bits) - 1) >> gap_bits;
}

#endif
