/* Stream compaction for the sampled selection of blocks.c, where many blocks share a row. One
 * kernel lists the items within the row's threshold, in no order. The other writes the outputs from
 * a list that has been sorted. */
#define RESIDENT_BLOCKS (1024 / THREADS)

#include "device/topk/winners.h"

#include "device/reduce/coordinates.h"

/* A block that has one row gathers its survivors here, and adds them to the list with one atomic.
 */
struct list_staging {
    struct sort_space space;
    u32 count, start;
    word threshold_keys[THREADS];
    u32 threshold_tags[THREADS];
    struct ragged_row row;
};

typedef struct list_sink {
    SHARED struct list_staging *staging;
    GLOBAL u32 *listed;
    struct list list;
    bool is_staged;
} item_sink;

INLINE void sink_add(item_sink sink, struct item item) {
    u32 at = sink.is_staged ? shared_add(&sink.staging->count, 1) : SORT_CAPACITY;
    if (at < SORT_CAPACITY)
        space_put(&sink.staging->space, at, item);
    else
        list_put(sink.list, global_add(sink.listed, 1), item);
}

#include "device/topk/filter.h"

INLINE void flush_staging(item_sink sink) {
    SHARED struct list_staging *staging = sink.staging;
    block_barrier();
    u32 count = smaller(staging->count, SORT_CAPACITY);
    if (thread_index() == 0 && count > 0)
        staging->start = global_add(sink.listed, count);
    block_barrier();
    for (u32 at = thread_index(); at < count; at += THREADS)
        list_put(sink.list, staging->start + at, space_get(&staging->space, at));
}

/* A block takes part of a row, or of each of several rows that interleave. A row's blocks take its
 * vectors in turn, so that they share the survivors of a sorted row. */
KERNEL(fill_lists, struct list_staging, ROW_PARAMETERS, VALUE(struct topk_job, job),
       BUFFER(const u8, input), LIST_PARAMETERS, VALUE(struct row_layout, layout)) {
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    u32 own = self.row_in_block;
    if (self.leads) {
        shared->threshold_keys[own] = (word)heads[self.slot].threshold_key;
        shared->threshold_tags[own] = heads[self.slot].threshold_tag;
    }
    if (thread_index() == 0)
        shared->count = 0;
    struct row_place place =
        row_share(&shared->row, self.leads, rows, offsets, row_list, self.slot);

    item_sink sink = {shared, &heads[self.slot].count, list_of(list_shape, keys, tags, self.slot),
                      layout.column_bits == 0};
    if (self.slot < rows.count) {
        struct filter filter = {row_source(job, rows, place, input), sink,
                                item_of(shared->threshold_keys[own], shared->threshold_tags[own]),
                                (self.piece << layout.member_bits) + self.member,
                                layout.pieces << layout.member_bits};
        filter_source(filter);
    }
    flush_staging(sink);
}

/* Writes each row's ranks from `first` up to `end`. Those past the job's `wanted` are padding. */
KERNEL(write_ranks, NO_SHARED, ROW_PARAMETERS, VALUE(struct topk_job, job), OPERAND_PARAMETERS,
       VALUE(struct list_shape, list_shape), BUFFER(const u32, tags), VALUE(u64, first),
       VALUE(u64, end)) {
    u64 number = (u64)block_index() * THREADS + thread_index();
    u64 slot = number / (end - first), rank = first + number % (end - first);
    if (slot >= rows.count)
        return;
    struct item winner = item_last();
    if (rank < job.wanted)
        winner = item_of(NO_KEY, tags[(slot * list_shape.capacity + rank) * list_shape.step]);
    struct topk_operands operands = {input, ids, values, indices};
    write_winner(job, rows, row_find(rows, offsets, row_list, slot), operands, rank, winner);
}
