/* Reads a batch of a column's rows, whatever its chunks and layout. A row that is malformed fails
 * the loop that reads it, and meanwhile reads as a null. */
#ifndef AKD_COLUMN_READ_H
#define AKD_COLUMN_READ_H

#include <string.h>

#include "chunks.h"

/* Some rows of a table: those listed, or with no list, those from `first` on. */
struct chosen_rows {
    const int64_t *listed;
    int64_t first, count;
};

INLINE struct chosen_rows first_rows(int64_t count) {
    return (struct chosen_rows){.count = count};
}

INLINE int64_t row_at(struct chosen_rows rows, int64_t at) {
    return rows.listed ? rows.listed[at] : rows.first + at;
}

/* Up to BATCH_ROWS of the set, from its position `begin`, and before `end`. */
INLINE struct chosen_rows batch_of(struct chosen_rows rows, int64_t begin, int64_t end) {
    return (struct chosen_rows){rows.listed ? rows.listed + begin : NULL, rows.first + begin,
                                smaller(end - begin, BATCH_ROWS)};
}

struct byte_string {
    const char *bytes;
    int64_t size; /* NULL_SIZE for a null */
};

enum {
    NULL_SIZE = -1,
    /* A view is its size and then its bytes, or if they are more than this, four of them, a
     * buffer's number and an offset. */
    VIEW_INLINE_BYTES = 12,
    WIDEST_NUMBER = 32
};

/* Each of these takes a batch. `nulls` gets 1 or 0 for each row, and the result says whether it may
 * hold a 1. Only read_entries takes a dictionary. */

bool read_nulls(const struct arrow_column *column, struct chosen_rows batch, uint8_t *nulls);
/* Elements of a fixed size, packed: in the column itself, or in `room`. A null's is unspecified. */
const char *read_elements(const struct arrow_column *column, struct chosen_rows batch, char *room);
void read_strings(const struct arrow_column *column, struct chosen_rows batch,
                  struct byte_string *strings);
/* Each row's row among the column's entries. A null's is the null after the last. */
void read_entries(const struct arrow_column *column, struct chosen_rows batch, int64_t *entries);

/* ---- One row, which counts from its chunk's start ---- */

#define DEFINE_LOAD(type)                     \
    INLINE type load_##type(const void *at) { \
        type value;                           \
        memcpy(&value, at, sizeof value);     \
        return value;                         \
    }
DEFINE_LOAD(i32)
DEFINE_LOAD(u32)
DEFINE_LOAD(i64)
DEFINE_LOAD(u64)

INLINE bool bit_at(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at >> 3] >> (at & 7) & 1;
}

/* But for LAYOUT_NULLS and LAYOUT_LISTED. */
INLINE bool is_marked_null(const struct arrow_chunk *chunk, int64_t at) {
    return chunk->validity && !bit_at(chunk->validity, chunk->first_bit + at);
}

INLINE int64_t chunk_offset(const struct arrow_chunk *chunk, enum arrow_layout layout, int64_t at) {
    return layout == LAYOUT_OFFSETS ? load_i32(chunk->elements + 4 * at)
                                    : load_i64(chunk->elements + 8 * at);
}

/* Fails the loop, and gives a null. */
__attribute__((cold)) struct byte_string
malformed_string(const struct arrow_column *column, const struct arrow_chunk *chunk, int64_t at);

/* `layout` is the chunk's, given apart so that a loop can be compiled for one. */
INLINE struct byte_string chunk_string(const struct arrow_column *column,
                                       const struct arrow_chunk *chunk, enum arrow_layout layout,
                                       int64_t at) {
    if (layout == LAYOUT_NULLS || is_marked_null(chunk, at))
        return (struct byte_string){"", NULL_SIZE};
    if (layout == LAYOUT_OFFSETS || layout == LAYOUT_LARGE_OFFSETS) {
        int64_t begin = chunk_offset(chunk, layout, at), end = chunk_offset(chunk, layout, at + 1);
        if ((uint64_t)begin > (uint64_t)end || (uint64_t)end > (uint64_t)chunk->byte_count)
            return malformed_string(column, chunk, at);
        return (struct byte_string){chunk->bytes + begin, end - begin};
    }
    const char *element = chunk->elements + at * chunk->stride;
    if (layout == LAYOUT_LISTED)
        return *(const struct byte_string *)element;
    if (layout != LAYOUT_VIEWS)
        return (struct byte_string){element, chunk->stride};
    int64_t size = load_i32(element);
    if ((uint64_t)size <= VIEW_INLINE_BYTES)
        return (struct byte_string){element + 4, size};
    int64_t buffer = load_u32(element + 8), offset = load_i32(element + 12);
    if ((size | offset) < 0 || buffer >= chunk->buffer_count ||
        offset + size > load_i64(chunk->buffer_sizes + 8 * buffer))
        return malformed_string(column, chunk, at);
    return (struct byte_string){(const char *)chunk->buffers[buffer] + offset, size};
}

/* This row counts from the column's start. */
static inline struct byte_string string_of(const struct arrow_column *column, int64_t row) {
    const struct arrow_chunk *chunk = chunk_of(column, row);
    return chunk_string(column, chunk, chunk->layout, row - chunk->start);
}

/* A batch that has no list, cut where its chunks meet: `count` rows from the chunk's row `at`,
 * which follow `done` others. */
struct chunk_span {
    const struct arrow_chunk *chunk;
    int64_t at, count, done;
};

INLINE struct chunk_span span_from(const struct arrow_column *column, struct chosen_rows batch,
                                   int64_t done) {
    if (done == batch.count)
        return (struct chunk_span){0};
    int64_t row = batch.first + done;
    const struct arrow_chunk *chunk = chunk_of(column, row);
    return (struct chunk_span){chunk, row - chunk->start,
                               smaller(batch.count - done, chunk->end - row), done};
}

#define FOR_EACH_SPAN(span, column, batch)                                   \
    for (struct chunk_span span = span_from(column, batch, 0); (span).chunk; \
         (span) = span_from(column, batch, (span).done + (span).count))

#endif
