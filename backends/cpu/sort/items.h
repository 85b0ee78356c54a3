/* All that a sort reads from the job's inputs and writes to its outputs. */
#ifndef AKD_CPU_ITEMS_H
#define AKD_CPU_ITEMS_H

#include "cpu/sort/sorting.h"

/* Room for a batch of items. */
struct item_batch {
    _Alignas(LINE_BYTES) char bytes[BATCH_BYTES + KEYS_SPARE_BYTES];
};

/* Writes one output array in order: directly if it is contiguous and not streamed, and otherwise
 * through the buffer. Streamed items wait there until they fill a cache line. */
struct writer {
    struct strided to; /* from the first byte that is not written yet */
    size_t held_bytes;
    _Alignas(LINE_BYTES) char buffer[BATCH_BYTES + 2 * LINE_BYTES];
};

/* A step's place in the outputs. */
struct sort_output {
    const struct sorting *sorting;
    struct writer elements, tags;
};

/* An array's first items, packed: where they are, or else put in `room`. */
INLINE const void *packed_items(const struct sorting *sorting, const struct strided *array,
                                i64 count, void *room) {
    if (strided_is_packed(array))
        return array->data;
    struct strided copy = strided_packed(room, array->size);
    sorting->moves->move(&copy, array, NULL, (size_t)count);
    return room;
}

/* Encodes elements as keys of the same size. With `tied`, the two zeros get one key, and so do all
 * NaNs. What lies `ahead` bytes further on is prefetched. */
void read_keys(const struct sorting *sorting, void *keys, const struct strided *elements, i64 count,
               bool tied, ptrdiff_t ahead);
/* The stretch's items from `start`: at most a batch, unless they are in runs. */
void read_items(const struct sorting *sorting, void *items, const struct stretch *stretch,
                i64 start, i64 count);
/* The items' keys as they are compared: the items themselves, or else put in `room`. */
const void *compared_keys(const struct sorting *sorting, const void *items, i64 count, void *room);

void output_open(struct sort_output *output, const struct sorting *sorting, struct item_arrays to);
/* Continues at `to`, which costs nothing if that is the next place anyway. */
void output_seek(struct sort_output *output, struct item_arrays to);
void output_close(struct sort_output *output);

/* Writes the items in the order of `positions`, or in their own if that is NULL. Only pairs can
 * have positions. */
void write_items(struct sort_output *output, const void *items, const u32 *positions, i64 count);
/* The same, straight from a stretch of the job's input. If it holds several rows, whose
 * indices each count from 0, `row_starts` has the start of each item's row. Otherwise it is NULL.
 */
void write_input(struct sort_output *output, const struct stretch *stretch, const u32 *positions,
                 const u32 *row_starts, i64 count);

#endif
