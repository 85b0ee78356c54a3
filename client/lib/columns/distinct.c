/* All threads share one hash table, with linear probing and no lock. It never grows: once it is
 * full, or a probe is long, the attempt is given up. So no input makes it slow. */
#include "distinct.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* With fewer rows, or fewer to each value, sorting them all costs no more. */
    FEWEST_ROWS = 256,
    FEWEST_ROWS_PER_VALUE = 4,
    /* So that a lookup seldom needs a second probe, which is a mispredicted branch. */
    SLOTS_PER_ENTRY = 8,
    LONGEST_PROBE = 64,
    HEAD_HASH_BITS = 16,
    /* The "sizes" in fingerprints that are not views. */
    SIZE_OF_LONG = VIEW_INLINE_BYTES + 1,
    SIZE_OF_NULL,
    SIZE_OF_NOTHING,
};

/* A short string as Arrow's view has it, which tells it from all others. For a long one, a hash. */
struct fingerprint {
    uint64_t low, high;
};

/* An empty slot holds 0, and entry 0 matches nothing. */
struct string_table {
    _Atomic uint16_t *slots;
    int slot_bits;
    struct fingerprint *prints;
    struct byte_string *strings;
    /* Once it is closed: for each head_hash, whether a long string of the table has it. */
    bool *heads;
};

struct string_encoder {
    const struct arrow_column *column;
    struct chosen_rows rows;
    uint16_t *entry_of_row;
    struct string_table table;
    int64_t capacity;
    bool is_closed; /* a string that is not in the table gets entry 0 */
    _Atomic int64_t count;
    _Atomic bool has_given_up;
};

/* For each size, the bytes of a fingerprint that hold the string. */
#define ONES(bytes) ((bytes) >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * ((bytes)&7)) - 1)
#define MASKS(size) \
    { ONES(size) << 32, (size) > 4 ? ONES((size) + 4 - 8) : 0 }
static const struct fingerprint masks[VIEW_INLINE_BYTES + 1] = {
    MASKS(0), MASKS(1), MASKS(2), MASKS(3),  MASKS(4),  MASKS(5), MASKS(6),
    MASKS(7), MASKS(8), MASKS(9), MASKS(10), MASKS(11), MASKS(12)};

/* It reads VIEW_INLINE_BYTES, whatever the size. */
INLINE struct fingerprint short_print(const char *bytes, int64_t size) {
    return (struct fingerprint){(load_u64(bytes) << 32 & masks[size].low) | (uint64_t)size,
                                load_u64(bytes + 4) & masks[size].high};
}

static struct fingerprint print_of(struct byte_string string) {
    if (string.size == NULL_SIZE)
        return (struct fingerprint){SIZE_OF_NULL, 0};
    if (string.size > VIEW_INLINE_BYTES)
        return (struct fingerprint){SIZE_OF_LONG, XXH3_64bits(string.bytes, (size_t)string.size)};
    char padded[VIEW_INLINE_BYTES] = {0};
    memcpy(padded, string.bytes, (size_t)string.size);
    return short_print(padded, string.size);
}

INLINE uint64_t first_slot(const struct string_table *table, struct fingerprint print) {
    uint64_t mixed = print.low * UINT64_C(0x9e3779b97f4a7c15) + print.high;
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93) >> (64 - table->slot_bits);
}

/* 0 if the entry has that fingerprint. */
INLINE uint64_t difference(const struct string_table *table, uint16_t entry,
                           struct fingerprint print) {
    return (table->prints[entry].low ^ print.low) | (table->prints[entry].high ^ print.high);
}

/* Of a long string's size and first four bytes, which a view holds in itself. */
INLINE uint64_t head_hash(int64_t size, const char *first_bytes) {
    uint64_t head = (uint64_t)size << 32 | load_u32(first_bytes);
    return head * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HEAD_HASH_BITS);
}

static bool are_equal(struct byte_string one, struct byte_string other) {
    return one.size == other.size && memcmp(one.bytes, other.bytes, (size_t)one.size) == 0;
}

/* Gives 0 if it has given up, or may not add. */
static uint16_t find_or_add(struct string_encoder *encoder, struct fingerprint print,
                            struct byte_string string) {
    const struct string_table *table = &encoder->table;
    uint64_t slot = first_slot(table, print), last = (UINT64_C(1) << table->slot_bits) - 1;
    int64_t added = 0;
    for (int probe = 0; probe < LONGEST_PROBE; probe++, slot = (slot + 1) & last) {
        uint16_t entry = atomic_load_explicit(&table->slots[slot], memory_order_acquire);
        if (entry == 0) {
            if (encoder->is_closed)
                return 0;
            added = added ? added : encoder->count++;
            if (added >= encoder->capacity)
                break;
            table->prints[added] = print;
            table->strings[added] = string;
            if (atomic_compare_exchange_strong(&table->slots[slot], &entry, (uint16_t)added))
                return (uint16_t)added;
        }
        if (difference(table, entry, print) == 0 &&
            (print.low != SIZE_OF_LONG || are_equal(table->strings[entry], string)))
            return entry;
    }
    encoder->has_given_up = true;
    return 0;
}

static __attribute__((noinline)) uint16_t encode_row(struct string_encoder *encoder,
                                                     const struct arrow_chunk *chunk, int64_t at) {
    struct byte_string string = chunk_string(encoder->column, chunk, chunk->layout, at);
    return find_or_add(encoder, print_of(string), string);
}

/* A short string's fingerprint, where that takes no branch on its size. */
INLINE bool print_quickly(const struct arrow_chunk *chunk, enum arrow_layout layout, int64_t at,
                          struct fingerprint *print) {
    if (layout == LAYOUT_VIEWS) {
        memcpy(print, chunk->elements + at * (int64_t)sizeof *print, sizeof *print);
        return (uint32_t)print->low <= VIEW_INLINE_BYTES;
    }
    bool is_fixed = layout == LAYOUT_FIXED;
    int64_t begin = is_fixed ? at * chunk->stride : chunk_offset(chunk, layout, at);
    uint64_t size = is_fixed ? (uint64_t)chunk->stride
                             : (uint64_t)chunk_offset(chunk, layout, at + 1) - (uint64_t)begin;
    int64_t all = is_fixed ? (chunk->end - chunk->start) * chunk->stride : chunk->byte_count;
    if (size > VIEW_INLINE_BYTES || (uint64_t)begin >= (uint64_t)larger(all - VIEW_INLINE_BYTES, 0))
        return false;
    *print = short_print((is_fixed ? chunk->elements : chunk->bytes) + begin, (int64_t)size);
    return true;
}

/* Most long strings that a closed table lacks are told by their heads, and are never hashed. */
INLINE bool is_ruled_out(const struct string_encoder *encoder, const struct arrow_chunk *chunk,
                         enum arrow_layout layout, int64_t at) {
    struct byte_string string = chunk_string(encoder->column, chunk, layout, at);
    if (string.size <= VIEW_INLINE_BYTES)
        return false;
    const char *first_bytes =
        layout == LAYOUT_VIEWS ? chunk->elements + at * chunk->stride + 4 : string.bytes;
    return !encoder->table.heads[head_hash(string.size, first_bytes)];
}

INLINE void encode_span_of(struct string_encoder *encoder, struct chunk_span span,
                           enum arrow_layout layout, bool has_nulls) {
    /* Copies, which stay in registers across the atomic loads. */
    const struct string_table table = encoder->table;
    const struct arrow_chunk chunk = *span.chunk;
    const uint16_t first_to_match = encoder->is_closed;
    uint16_t *entries = encoder->entry_of_row + chunk.start;
    for (int64_t at = span.at; at < span.at + span.count; at++) {
        struct fingerprint print;
        if (__builtin_expect(!(has_nulls && is_marked_null(&chunk, at)) &&
                                 print_quickly(&chunk, layout, at, &print),
                             true)) {
            uint16_t entry =
                atomic_load_explicit(&table.slots[first_slot(&table, print)], memory_order_acquire);
            entries[at] = entry;
            /* One branch for both, since hits and misses come at random. */
            uint64_t must_match = -(uint64_t)(entry >= first_to_match);
            if (__builtin_expect((difference(&table, entry, print) & must_match) == 0, true))
                continue;
        }
        if (table.heads && is_ruled_out(encoder, span.chunk, layout, at))
            entries[at] = 0;
        else
            entries[at] = encode_row(encoder, span.chunk, at);
    }
}

INLINE void encode_span_in(struct string_encoder *encoder, struct chunk_span span,
                           enum arrow_layout layout) {
    if (span.chunk->validity)
        encode_span_of(encoder, span, layout, true);
    else
        encode_span_of(encoder, span, layout, false);
}

static void encode_span(struct string_encoder *encoder, struct chunk_span span) {
    enum arrow_layout layout = span.chunk->layout;
    if (layout == LAYOUT_VIEWS)
        encode_span_in(encoder, span, LAYOUT_VIEWS);
    else if (layout == LAYOUT_OFFSETS)
        encode_span_in(encoder, span, LAYOUT_OFFSETS);
    else if (layout == LAYOUT_LARGE_OFFSETS)
        encode_span_in(encoder, span, LAYOUT_LARGE_OFFSETS);
    else if (layout == LAYOUT_FIXED)
        encode_span_in(encoder, span, LAYOUT_FIXED);
    else
        for (int64_t at = span.at; at < span.at + span.count; at++)
            encoder->entry_of_row[span.chunk->start + at] = encode_row(encoder, span.chunk, at);
}

static void encode_step(void *context, int64_t begin, int64_t end) {
    struct string_encoder *encoder = context;
    for (; begin < end && !encoder->has_given_up; begin += BATCH_ROWS) {
        struct chosen_rows batch = batch_of(encoder->rows, begin, end);
        if (!batch.listed) {
            FOR_EACH_SPAN (span, encoder->column, batch)
                encode_span(encoder, span);
            continue;
        }
        struct byte_string strings[BATCH_ROWS];
        read_strings(encoder->column, batch, strings);
        for (int64_t at = 0; at < batch.count; at++)
            encoder->entry_of_row[batch.listed[at]] =
                find_or_add(encoder, print_of(strings[at]), strings[at]);
    }
}

static akd_status encode_afresh(struct string_encoder *encoder, struct chosen_rows rows) {
    struct string_table *table = &encoder->table;
    memset((void *)table->slots, 0, sizeof *table->slots << table->slot_bits);
    table->prints[0] = (struct fingerprint){SIZE_OF_NOTHING, 0};
    table->strings[0] = (struct byte_string){"", NULL_SIZE};
    encoder->rows = rows;
    encoder->count = 1;
    encoder->has_given_up = false;
    return loop_over_rows(encoder->column->call, rows.count, encode_step, encoder);
}

static akd_status close_table(struct string_encoder *encoder) {
    struct string_table *table = &encoder->table;
    TRY(ALLOCATE(encoder->column->call, table->heads, 1 << HEAD_HASH_BITS));
    memset(table->heads, false, 1 << HEAD_HASH_BITS);
    for (int64_t entry = 0; entry < encoder->count; entry++) {
        struct byte_string string = table->strings[entry];
        if (string.size > VIEW_INLINE_BYTES)
            table->heads[head_hash(string.size, string.bytes)] = true;
    }
    encoder->is_closed = true;
    return AKD_OK;
}

/* A test of membership needs a table of its values alone, however many the column has. */
static akd_status encode_for_membership(struct string_encoder *encoder) {
    const struct arrow_column *column = encoder->column;
    int64_t probing = column->probing_rows;
    TRY(encode_afresh(encoder, (struct chosen_rows){NULL, probing, column->length - probing}));
    if (encoder->has_given_up)
        return AKD_OK;
    TRY(close_table(encoder));
    encoder->rows = first_rows(probing);
    return loop_over_rows(column->call, probing, encode_step, encoder);
}

akd_status encode_strings(const struct arrow_column *column, struct chosen_rows rows,
                          struct encoded_strings *encoded) {
    struct column_call *call = column->call;
    encoded->entry_of_row = NULL;
    if (rows.count < FEWEST_ROWS)
        return AKD_OK;
    struct string_encoder encoder = {
        .column = column, .capacity = smaller(rows.count / FEWEST_ROWS_PER_VALUE, UINT16_MAX + 1)};
    struct string_table *table = &encoder.table;
    while (INT64_C(1) << table->slot_bits < encoder.capacity * SLOTS_PER_ENTRY)
        table->slot_bits++;
    TRY(ALLOCATE(call, table->slots, INT64_C(1) << table->slot_bits));
    TRY(ALLOCATE(call, table->prints, encoder.capacity));
    TRY(ALLOCATE(call, table->strings, encoder.capacity));
    TRY(ALLOCATE(call, encoder.entry_of_row, column->length + 1));
    TRY(column->probing_rows ? encode_for_membership(&encoder) : encode_afresh(&encoder, rows));
    GIVE_BACK(call, table->prints, encoder.capacity);
    if (encoder.has_given_up) {
        GIVE_BACK(call, table->strings, encoder.capacity);
        GIVE_BACK(call, encoder.entry_of_row, column->length + 1);
        return AKD_OK;
    }
    encoded->entry_of_row = encoder.entry_of_row;
    return column_of_strings(column, table->strings, encoder.count, &encoded->entries);
}
