/* Writes a top-k's outputs. */
#ifndef AKD_DEVICE_TOPK_WINNERS_H
#define AKD_DEVICE_TOPK_WINNERS_H

#include "device/topk/source.h"

#define OPERAND_PARAMETERS \
    BUFFER(const u8, input), BUFFER(const u64, ids), BUFFER(u8, values), BUFFER(u8, indices)

struct topk_operands {
    GLOBAL const u8 *input;
    GLOBAL const u64 *ids;
    GLOBAL u8 *values, *indices;
};

/* A key that never gives its element, which is then read again. Items that all have it sort by
 * their positions. */
#define NO_KEY 0

INLINE word winner_element(struct source row, struct item winner) {
    if (key_is_shared(row.ranking, winner.key))
        return source_element(row, winner.tag);
    return element_of_key(row.ranking, winner.key) >> (KEY_BITS - row.bits);
}

/* item_last() is padding. */
INLINE void write_winner(struct topk_job job, struct row_set rows, struct row_place place,
                         struct topk_operands operands, u64 rank, struct item winner) {
    bool pads = winner.tag == item_last().tag;
    u64 along = place.outer_index * job.k + (job.is_reversed ? job.k - 1 - rank : rank);
    u64 to = along * rows.inner + place.inner_index;
    if (job.writes_values) {
        struct source row = row_source(job, rows, place, operands.input);
        store_element(operands.values, to, row.bits,
                      pads ? job.padding : winner_element(row, winner));
    }
    if (job.index_bits) {
        u64 index = pads ? ~(u64)0 : place.first_index + winner.tag;
        u64 row_start = rows.is_ragged ? 0 : place.outer_index * rows.length;
        if (job.has_ids && !pads)
            index = operands.ids[(row_start + index) * rows.inner + place.inner_index];
        store_element(operands.indices, to, job.index_bits, index);
    }
}

#endif
