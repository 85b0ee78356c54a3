#include "read.h"

#include <inttypes.h>

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Gives a byte of 1 or 0 for each bit, or with `flip` 1, the other way round. */
static void unpack_bits(uint8_t *bytes, const void *bits, int64_t first, int64_t count,
                        uint8_t flip) {
    int64_t at = 0;
    for (; at < count && (first + at) % 8; at++)
        bytes[at] = bit_at(bits, first + at) ^ flip;
    for (const uint8_t *next = (const uint8_t *)bits + (first + at) / 8; at + 8 <= count; at += 8) {
        /* Each byte keeps a bit of its own, and the sum carries that to its top. */
        uint64_t spread = (*next++ * EACH_BYTE & UINT64_C(0x8040201008040201)) + 0x7f * EACH_BYTE;
        spread = (spread >> 7 & EACH_BYTE) ^ flip * EACH_BYTE;
        memcpy(bytes + at, &spread, sizeof spread);
    }
    for (; at < count; at++)
        bytes[at] = bit_at(bits, first + at) ^ flip;
}

static void read_span_nulls(struct chunk_span span, uint8_t *nulls) {
    const struct arrow_chunk *chunk = span.chunk;
    if (chunk->validity)
        unpack_bits(nulls, chunk->validity, chunk->first_bit + span.at, span.count, 1);
    else
        memset(nulls, chunk->layout == LAYOUT_NULLS, (size_t)span.count);
}

bool read_nulls(const struct arrow_column *column, struct chosen_rows batch, uint8_t *nulls) {
    if (!batch.listed) {
        FOR_EACH_SPAN (span, column, batch)
            read_span_nulls(span, nulls + span.done);
    } else if (!column->may_have_nulls) {
        for (int64_t at = 0; at < batch.count; at++)
            nulls[at] = batch.listed[at] == column->length;
    } else {
        for (int64_t at = 0; at < batch.count; at++) {
            const struct arrow_chunk *chunk = chunk_of(column, batch.listed[at]);
            nulls[at] = chunk->layout == LAYOUT_NULLS ||
                        is_marked_null(chunk, batch.listed[at] - chunk->start);
        }
    }
    return memchr(nulls, 1, (size_t)batch.count);
}

/* ---- Elements of a fixed size ---- */

/* The second loop does so little that its cache misses overlap. */
INLINE void gather_sized(const struct arrow_column *column, struct chosen_rows batch, char *room,
                         int64_t size) {
    const char *sources[BATCH_ROWS];
    for (int64_t at = 0; at < batch.count; at++) {
        int64_t row = row_at(batch, at);
        const struct arrow_chunk *chunk = chunk_of(column, row);
        bool is_fixed = __builtin_expect(chunk->layout == LAYOUT_FIXED, true);
        sources[at] = is_fixed ? chunk->elements + (row - chunk->start) * chunk->stride : NULL;
        if (chunk->layout == LAYOUT_BITS)
            room[at] = (char)bit_at(chunk->elements, chunk->first_bit + row - chunk->start);
        else if (!is_fixed)
            memset(room + at * size, 0, (size_t)size);
    }
    for (int64_t at = 0; at < batch.count; at++)
        if (sources[at])
            memcpy(room + at * size, sources[at], (size_t)size);
}

static void gather_elements(const struct arrow_column *column, struct chosen_rows batch,
                            char *room) {
    int64_t size = column->format.size;
    if (size == 8)
        gather_sized(column, batch, room, 8);
    else if (size == 4)
        gather_sized(column, batch, room, 4);
    else if (size == 2)
        gather_sized(column, batch, room, 2);
    else if (size == 1)
        gather_sized(column, batch, room, 1);
    else if (size == 16)
        gather_sized(column, batch, room, 16);
    else
        gather_sized(column, batch, room, size);
}

/* The next batch arrives while this one goes through its passes. */
static const char *read_in_place(struct chunk_span span, int64_t size) {
    const struct arrow_chunk *chunk = span.chunk;
    int64_t next = span.at + span.count,
            end = smaller(next + BATCH_ROWS, chunk->end - chunk->start);
    for (int64_t at = next * size; at < end * size; at += LINE_BYTES)
        __builtin_prefetch(chunk->elements + at, 0, 2);
    return chunk->elements + span.at * size;
}

const char *read_elements(const struct arrow_column *column, struct chosen_rows batch, char *room) {
    if (batch.listed) {
        gather_elements(column, batch, room);
        return room;
    }
    int64_t size = column->format.size;
    FOR_EACH_SPAN (span, column, batch) {
        const struct arrow_chunk *chunk = span.chunk;
        char *to = room + span.done * size;
        if (chunk->layout == LAYOUT_BITS)
            unpack_bits((uint8_t *)to, chunk->elements, chunk->first_bit + span.at, span.count, 0);
        else if (chunk->layout != LAYOUT_FIXED || chunk->stride != size)
            gather_elements(column, (struct chosen_rows){NULL, chunk->start + span.at, span.count},
                            to);
        else if (span.count == batch.count)
            return read_in_place(span, size);
        else
            memcpy(to, chunk->elements + span.at * size, (size_t)(span.count * size));
    }
    return room;
}

/* ---- Strings ---- */

struct byte_string malformed_string(const struct arrow_column *column,
                                    const struct arrow_chunk *chunk, int64_t at) {
    step_fail(column->call, AKD_BAD_ARGUMENT, "%s is malformed at row %" PRId64 ": %s",
              column->label, chunk->start + at,
              chunk->layout == LAYOUT_VIEWS ? "its view lies outside the column's buffers"
                                            : "its offsets fall, or pass the last one");
    return (struct byte_string){"", NULL_SIZE};
}

void read_strings(const struct arrow_column *column, struct chosen_rows batch,
                  struct byte_string *strings) {
    if (!batch.listed) {
        FOR_EACH_SPAN (span, column, batch)
            for (int64_t at = 0; at < span.count; at++)
                strings[span.done + at] =
                    chunk_string(column, span.chunk, span.chunk->layout, span.at + at);
        return;
    }
    /* The first loop has no branch that waits for memory, so its cache misses overlap. */
    const struct arrow_chunk *chunks[BATCH_ROWS];
    for (int64_t at = 0; at < batch.count; at++) {
        const struct arrow_chunk *chunk = chunks[at] = chunk_of(column, batch.listed[at]);
        if (chunk->layout != LAYOUT_NULLS)
            __builtin_prefetch(chunk->elements + (batch.listed[at] - chunk->start) * chunk->stride);
    }
    for (int64_t at = 0; at < batch.count; at++) {
        const struct arrow_chunk *chunk = chunks[at];
        strings[at] = chunk_string(column, chunk, chunk->layout, batch.listed[at] - chunk->start);
    }
}

/* ---- Dictionaries ---- */

static int64_t index_at(const struct arrow_chunk *chunk, int64_t at) {
    const char *element = chunk->elements + at * chunk->stride;
    switch (chunk->index_type) {
    case AKD_I8:
        return (signed char)*element; // NOLINT(bugprone-signed-char-misuse): it is a number
    case AKD_U8:
        return (unsigned char)*element;
    case AKD_I16:
    case AKD_U16: {
        uint16_t bits;
        memcpy(&bits, element, sizeof bits);
        return chunk->index_type == AKD_I16 ? (int16_t)bits : bits;
    }
    case AKD_I32:
        return load_i32(element);
    case AKD_U32:
        return load_u32(element);
    default:
        return load_i64(element);
    }
}

static int64_t entry_at(const struct arrow_column *column, const struct arrow_chunk *chunk,
                        int64_t at) {
    if (chunk->layout == LAYOUT_NULLS || is_marked_null(chunk, at))
        return column->entries->length;
    int64_t index = chunk->layout == LAYOUT_COUNTING ? at : index_at(chunk, at);
    if (index >= 0 && index < chunk->entry_count)
        return chunk->first_entry + index;
    step_fail(column->call, AKD_BAD_ARGUMENT,
              "%s is malformed at row %" PRId64 ": its index is %" PRId64
              ", but its dictionary has %" PRId64 " entries",
              column->label, chunk->start + at, index, chunk->entry_count);
    return column->entries->length;
}

/* False if an index is out of range. */
static bool read_span_entries(const struct arrow_column *column, struct chunk_span span,
                              int64_t *entries) {
    const struct digit_kernels *kernels = column->call->kernels;
    const struct arrow_chunk *chunk = span.chunk;
    uint8_t room[BATCH_ROWS], *nulls = chunk->validity ? room : NULL;
    if (nulls)
        read_span_nulls(span, nulls);
    kernels->encode(entries, room, chunk->elements + span.at * chunk->stride, span.count,
                    type_format(chunk->index_type));
    struct code_range range = EMPTY_CODE_RANGE;
    kernels->measure(&range, entries, nulls, span.count);
    for (int64_t at = 0, first = chunk->first_entry; first && at < span.count; at++)
        entries[at] = (int64_t)((uint64_t)entries[at] + (uint64_t)first);
    if (range.has_missing)
        kernels->fill(entries, nulls, span.count, 8, (uint64_t)column->entries->length);
    return range.least >= 0 && range.greatest < chunk->entry_count;
}

void read_entries(const struct arrow_column *column, struct chosen_rows batch, int64_t *entries) {
    for (int64_t at = 0; batch.listed && at < batch.count; at++) {
        const struct arrow_chunk *chunk = chunk_of(column, batch.listed[at]);
        entries[at] = entry_at(column, chunk, batch.listed[at] - chunk->start);
    }
    if (batch.listed)
        return;
    FOR_EACH_SPAN (span, column, batch) {
        int64_t *to = entries + span.done;
        if (span.chunk->layout != LAYOUT_FIXED || !read_span_entries(column, span, to))
            for (int64_t at = 0; at < span.count; at++)
                to[at] = entry_at(column, span.chunk, span.at + at);
    }
}
