/* Segmented merge sort, by block_sort.h, of rows that fit in shared memory: one read and one write.
 *
 * A block gives each of its rows a span of slots, a power of two, and sorts all the spans at once.
 * So a row has part of a thread, a warp or the whole block, by its length. Where neighbouring rows
 * interleave in memory, neighbouring threads move neighbouring rows. */
#define RESIDENT_BLOCKS (1024 / THREADS)

#include "device/sort/block_sort.h"
#include "device/sort/operands.h"

#define MOST_ROWS (SORT_CAPACITY >> SORT_LEAST_SPAN_BITS)
#define BATCHES (SORT_ITEMS / SORT_BATCH)
/* A thread has up to 64 bytes of items in flight. */
#define READ_BATCHES (sizeof(item_word) > 4 && BATCHES > 2 ? 2 : BATCHES)

struct rows_space {
    struct sort_space space;
    i64 inputs[MOST_ROWS];
    u64 outputs[MOST_ROWS];
    u16 lengths[MOST_ROWS]; /* 0 past the block's last row */
};

INLINE void describe_rows(SHARED struct rows_space *shared, struct sort_job job,
                          struct sort_packing packing, GLOBAL const struct sort_listed_row *list,
                          u64 first) {
    NO_UNROLL
    for (u32 number = thread_index(); number < SORT_CAPACITY >> packing.span_bits;
         number += THREADS) {
        struct sort_row row = {0, 0, 0, 0};
        if (number >> packing.row_bits == 0 && first + number < job.shape.rows)
            row = row_of(job, list, first + number);
        shared->inputs[number] = row.input;
        shared->outputs[number] = row.output;
        shared->lengths[number] = (u16)row.length;
    }
    block_barrier();
}

/* A batch has one position in each quarter of a row's span. This is the first. */
INLINE struct cell batch_cell(u32 batch, u32 span_bits, u32 across_bits) {
    return cell_of(striped(batch), span_bits - SORT_BATCH_BITS, across_bits);
}

/* Gives item_last to the slots that have no element. */
INLINE void read_batches(SHARED struct rows_space *shared, struct sort_job job,
                         struct sort_packing packing, GLOBAL const key_word *input, u32 first) {
    u32 gap = 1U << (packing.span_bits - SORT_BATCH_BITS), lengths[READ_BATCHES];
    struct item items[READ_BATCHES * SORT_BATCH];
    UNROLL
    for (u32 batch = 0; batch < READ_BATCHES; batch++) {
        struct cell cell = batch_cell(first + batch, packing.span_bits, packing.read_bits);
        GLOBAL const key_word *element =
            input + shared->inputs[cell.row] + cell.position * job.strides.position;
        lengths[batch] = shared->lengths[cell.row];
        UNROLL
        for (u32 at = 0; at < SORT_BATCH; at++) {
            u32 position = cell.position + at * gap;
            items[batch * SORT_BATCH + at] =
                item_of(position < lengths[batch] ? *element : 0, position);
            element += gap * job.strides.position;
        }
    }
    encode_items(job, items, READ_BATCHES * SORT_BATCH);
    UNROLL
    for (u32 turn = 0; turn < READ_BATCHES * SORT_BATCH; turn++) {
        u32 batch = turn / SORT_BATCH, position = items[turn].tag;
        u32 row = batch_cell(first + batch, packing.span_bits, packing.read_bits).row;
        space_put(&shared->space, (row << packing.span_bits) + position,
                  item_select(position < lengths[batch], items[turn], item_last()));
    }
}

INLINE void write_rows(SHARED const struct rows_space *shared, struct sort_job job,
                       struct sort_packing packing, struct sort_operands operands, u64 first_row) {
    u32 gap_bits = packing.span_bits - SORT_BATCH_BITS;
    bool lie_in_turn = job.shape.inner > 1 && !packing.write_bits;
    u64 stride = lie_in_turn ? 1 : job.shape.inner;
    NO_UNROLL
    for (u32 number = 0; number < BATCHES; number++) {
        struct cell cell = batch_cell(number, packing.span_bits, packing.write_bits);
        struct output_batch batch;
        batch.count = batch_count(cell.position, gap_bits, shared->lengths[cell.row]);
        batch.row_input = shared->inputs[cell.row];
        batch.row_output = shared->outputs[cell.row];
        batch.to = lie_in_turn ? (first_row + cell.row) * job.shape.length : batch.row_output;
        batch.to += cell.position * stride;
        batch.lags = false;
        batch.step = stride << gap_bits;
        UNROLL
        for (u32 at = 0; at < SORT_BATCH; at++)
            batch.items[at] = space_get(&shared->space, (cell.row << packing.span_bits) +
                                                            cell.position + (at << gap_bits));
        write_batch(job, operands, &batch);
    }
}

KERNEL(sort_short_rows, struct rows_space, VALUE(struct sort_job, job),
       VALUE(struct sort_packing, packing), BUFFER(const struct sort_listed_row, list),
       BUFFER(const key_word, input), BUFFER(const u32, payload), BUFFER(key_word, result),
       BUFFER(u32, values)) {
    struct sort_operands operands = {input, payload, result, values};
    u64 first_row = (u64)block_index() << packing.row_bits;
    describe_rows(shared, job, packing, list, first_row);
    NO_UNROLL
    for (u32 batch = 0; batch < BATCHES; batch += READ_BATCHES)
        read_batches(shared, job, packing, input, batch);

    /* A thread that has several rows sorts their padding too. */
    u32 span = 1U << packing.span_bits, row = thread_index() * SORT_ITEMS >> packing.span_bits;
    u32 end = span < SORT_ITEMS ? span << packing.row_bits : row * span + shared->lengths[row];
    block_sort_runs(&shared->space, end, span);
    write_rows(shared, job, packing, operands, first_row);
}

/* What lies before or after a ragged job's offsets stays put. */
KERNEL(keep_elements, NO_SHARED, VALUE(struct sort_job, job), VALUE(struct sort_listed_row, kept),
       BUFFER(const key_word, input), BUFFER(const u32, payload), BUFFER(key_word, result),
       BUFFER(u32, values)) {
    struct sort_operands operands = {input, payload, result, values};
    u64 first = (u64)block_index() * SORT_BATCH * THREADS + thread_index();
    struct sort_listed_row own = {kept.start + first, 0};
    struct sort_row row = ragged_row(job, own);
    struct output_batch batch = {{{0, 0}}, 0, row.input, row.output, row.output, THREADS, false};
    UNROLL
    for (u32 at = 0; at < SORT_BATCH; at++) {
        if (first + at * THREADS < kept.length) {
            batch.items[at] =
                item_of(read_element(job, input, row.input, at * THREADS), at * THREADS);
            batch.count++;
        }
    }
    encode_items(job, batch.items, SORT_BATCH);
    write_batch(job, operands, &batch);
}
