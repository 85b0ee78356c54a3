#include "chunks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "array_check.h"
#include "operations.h"
#include "read.h"

enum {
    /* So that few cells hold the border between two chunks, and need a search. */
    CELLS_PER_CHUNK = 32,
    MOST_CELLS = 1 << 16,
};

#define malformed(column, problem, ...) \
    call_fail((column)->call, AKD_BAD_ARGUMENT, "%s " problem, (column)->label, ##__VA_ARGS__)

static akd_status reserve_chunks(struct arrow_column *column, int64_t count) {
    return ALLOCATE(column->call, column->chunks, count + 1);
}

static akd_status add_chunk(struct arrow_column *column, struct arrow_chunk chunk, int64_t length) {
    if (length > JOB_MAX_ELEMENTS - column->length)
        return call_fail(column->call, AKD_LIMIT, "%s passes the limit of 2^40 rows",
                         column->label);
    if (length == 0)
        return AKD_OK;
    chunk.start = column->length;
    chunk.end = column->length += length;
    column->may_have_nulls |= chunk.validity || chunk.layout == LAYOUT_NULLS;
    column->chunks[column->chunk_count++] = chunk;
    return AKD_OK;
}

/* Adds the null that follows the last row, and the cells. */
static akd_status finish_chunks(struct arrow_column *column) {
    column->chunks[column->chunk_count] = (struct arrow_chunk){
        .start = column->length, .end = column->length + 1, .layout = LAYOUT_NULLS};
    int64_t most = smaller(CELLS_PER_CHUNK * (column->chunk_count + 1), MOST_CELLS);
    while (column->length >> column->cell_bits > most)
        column->cell_bits++;
    int64_t count = (column->length >> column->cell_bits) + 2;
    TRY(ALLOCATE(column->call, column->cells, count));
    for (int64_t cell = 0, chunk = 0; cell < count; cell++) {
        while (chunk < column->chunk_count && column->chunks[chunk].end <= cell
                                                                               << column->cell_bits)
            chunk++;
        column->cells[cell] = chunk;
    }
    return AKD_OK;
}

/* ---- Arrow's arrays ---- */

static akd_status find_bytes(const struct arrow_column *column, const struct ArrowArray *array,
                             struct arrow_chunk *chunk) {
    chunk->byte_count = chunk_offset(chunk, chunk->layout, array->length);
    chunk->bytes = array->buffers[2] ? array->buffers[2] : "";
    if (chunk->byte_count < 0)
        return malformed(column, "has the offset %" PRId64, chunk->byte_count);
    if (chunk->byte_count > 0 && !array->buffers[2])
        return malformed(column, "has strings, but no buffer for their bytes");
    return AKD_OK;
}

static akd_status find_buffers(const struct arrow_column *column, const struct ArrowArray *array,
                               struct arrow_chunk *chunk) {
    chunk->buffers = array->buffers + 2;
    chunk->buffer_count = array->n_buffers - 3;
    chunk->buffer_sizes = array->buffers[array->n_buffers - 1];
    if (chunk->buffer_count > 0 && !chunk->buffer_sizes)
        return malformed(column, "has string views, but no sizes for their buffers");
    for (int64_t at = 0; at < chunk->buffer_count; at++)
        if (!chunk->buffers[at] && load_i64(chunk->buffer_sizes + 8 * at) > 0)
            return malformed(column, "has string views, but their buffer %" PRId64 " is NULL", at);
    return AKD_OK;
}

static akd_status describe_array(const struct arrow_column *column, const struct ArrowArray *array,
                                 const struct arrow_format *format, struct arrow_chunk *chunk) {
    enum arrow_layout layout = format->layout;
    *chunk = (struct arrow_chunk){.layout = layout, .stride = format->size};
    int64_t skipped;
    if (array->length < 0 || array->offset < 0 || array->length > JOB_MAX_ELEMENTS ||
        array->offset > JOB_MAX_ELEMENTS ||
        __builtin_mul_overflow(array->offset, format->size, &skipped))
        return malformed(column, "has a chunk of length %" PRId64 " at offset %" PRId64,
                         array->length, array->offset);
    if (layout == LAYOUT_NULLS || array->length == 0)
        return AKD_OK;
    int64_t needed = layout == LAYOUT_BITS || layout == LAYOUT_FIXED ? 2 : 3;
    if (!array->buffers || array->n_buffers < needed ||
        (array->n_buffers > needed && layout != LAYOUT_VIEWS))
        return malformed(column, "has %" PRId64 " buffers, but its format \"%s\" needs %" PRId64,
                         array->buffers ? array->n_buffers : 0, format->text, needed);
    if (array->null_count > 0 && !array->buffers[0])
        return malformed(column, "has nulls, but no bitmap of them");
    if (!array->buffers[1] && format->size > 0)
        return malformed(column, "has rows, but no buffer for them");
    chunk->validity = array->null_count ? array->buffers[0] : NULL;
    chunk->first_bit = array->offset;
    chunk->elements = array->buffers[1] ? array->buffers[1] : "";
    chunk->elements += layout == LAYOUT_BITS ? 0 : skipped;
    if (layout == LAYOUT_OFFSETS || layout == LAYOUT_LARGE_OFFSETS)
        return find_bytes(column, array, chunk);
    return layout == LAYOUT_VIEWS ? find_buffers(column, array, chunk) : AKD_OK;
}

/* ---- Values, and dictionaries of them ---- */

static akd_status add_entries(struct arrow_column *column, struct arrow_chunk chunk, int64_t length,
                              bool is_dictionary) {
    column->entry_chunk_is_dictionary[column->entries->chunk_count] = is_dictionary;
    return add_chunk(column->entries, chunk, length);
}

static akd_status add_values(struct arrow_column *column, struct arrow_chunk chunk,
                             int64_t length) {
    if (!column->entries)
        return add_chunk(column, chunk, length);
    struct arrow_chunk counting = {
        .layout = LAYOUT_COUNTING, .first_entry = column->entries->length, .entry_count = length};
    TRY(add_entries(column, chunk, length, false));
    return add_chunk(column, counting, length);
}

static bool are_same_array(const struct ArrowArray *one, const struct ArrowArray *other) {
    if (one->length != other->length || one->offset != other->offset ||
        one->null_count != other->null_count || one->n_buffers != other->n_buffers)
        return false;
    for (int64_t at = 0; one->length && at < one->n_buffers; at++)
        if (one->buffers[at] != other->buffers[at])
            return false;
    return true;
}

static akd_status add_indices(struct arrow_column *column, const akd_column *part,
                              const struct arrow_format *values) {
    struct arrow_format indices;
    TRY(format_read(part->schema, column->label, &indices, &column->call->failure));
    if (indices.meaning != MEANS_NUMBER || !type_is_integer(indices.type))
        return malformed(column, "has dictionary indices of the format \"%s\"", indices.text);
    for (int64_t at = 0; at < part->chunk_count; at++) {
        const struct ArrowArray *array = &part->chunks[at], *dictionary = array->dictionary;
        struct arrow_chunk chunk;
        if (!dictionary)
            return malformed(column, "has a chunk with no dictionary");
        TRY(describe_array(column, dictionary, values, &chunk));
        if (at == 0 || values->layout == LAYOUT_NULLS ||
            !are_same_array(dictionary, array[-1].dictionary))
            TRY(add_entries(column, chunk, dictionary->length, true));
        TRY(describe_array(column, array, &indices, &chunk));
        /* So that an index is its own code. One of 2^63 or more is out of range either way. */
        chunk.index_type = indices.type == AKD_U64 ? AKD_I64 : indices.type;
        chunk.entry_count = dictionary->length;
        chunk.first_entry = column->entries->length - dictionary->length;
        TRY(add_chunk(column, chunk, array->length));
    }
    return AKD_OK;
}

static akd_status add_vector(struct arrow_column *column, const akd_array *vector) {
    int64_t length = vector->shape[0], size = type_size(vector->type);
    if (length && !vector->data)
        return malformed(column, "has rows, but its data is NULL");
    struct arrow_chunk chunk = {.layout = LAYOUT_FIXED,
                                .elements = vector->data,
                                .stride = vector->strided ? vector->strides[0] : size};
    return add_values(column, chunk, length);
}

static akd_status read_values_format(struct arrow_column *column, const akd_column *part,
                                     struct arrow_format *format) {
    struct failure *failure = &column->call->failure;
    if (part->schema) {
        const struct ArrowSchema *values = part->schema->dictionary ?: part->schema;
        if (values->dictionary)
            return fail(failure, AKD_BAD_TYPE, "%s is a dictionary of a dictionary", column->label);
        return format_read(values, column->label, format, failure);
    }
    akd_type type = part->vector.type;
    if (!type_is_known(type) || part->vector.rank != 1)
        return malformed(column, "has no schema, and no vector of rank 1 and a known type");
    *format = (struct arrow_format){
        .text = type_name(type), .layout = LAYOUT_FIXED, .type = type, .size = type_size(type)};
    return array_check(&part->vector, column->label, failure);
}

static akd_status add_part(struct arrow_column *column, const akd_column *part) {
    struct arrow_format format;
    TRY(read_values_format(column, part, &format));
    if (!formats_agree(&column->format, &format))
        return call_fail(column->call, AKD_BAD_TYPE,
                         "%s has the format \"%s\", which cannot be compared with \"%s\"",
                         column->label, column->format.text, format.text);
    if (column->format.layout == LAYOUT_NULLS)
        column->format = format;
    if (!part->schema)
        return add_vector(column, &part->vector);
    if (part->schema->dictionary)
        return add_indices(column, part, &format);
    for (int64_t at = 0; at < part->chunk_count; at++) {
        struct arrow_chunk chunk;
        TRY(describe_array(column, &part->chunks[at], &format, &chunk));
        TRY(add_values(column, chunk, part->chunks[at].length));
    }
    return AKD_OK;
}

/* ---- Columns and tables ---- */

static void begin_like(const struct arrow_column *model, struct arrow_column *column) {
    *column = (struct arrow_column){.call = model->call,
                                    .format = model->format,
                                    .descending = model->descending,
                                    .nan_first = model->nan_first};
    memcpy(column->label, model->label, sizeof column->label);
}

static void write_label(struct arrow_column *column, const akd_column *given, int number) {
    const char *name = given->name ? given->name : given->schema ? given->schema->name : NULL;
    if (name && *name)
        snprintf(column->label, sizeof column->label, "column \"%.80s\"", name);
    else if (number >= 0)
        snprintf(column->label, sizeof column->label, "column %d", number);
    else
        snprintf(column->label, sizeof column->label, "the column");
}

static akd_status reserve_for(struct arrow_column *column, const akd_column *given) {
    int64_t count = 0;
    bool has_dictionary = false;
    for (const akd_column *part = given; part; part = part->more) {
        if (part->chunk_count < 0 || part->chunk_count > JOB_MAX_ELEMENTS ||
            (part->chunk_count && !part->chunks))
            return malformed(column, "has a chunk_count of %" PRId64 "%s", part->chunk_count,
                             part->chunks ? "" : ", but no chunks");
        if (part->schema ? part->vector.rank : part->chunk_count)
            return malformed(column, "must have either a schema and chunks, or a vector");
        count += part->schema ? part->chunk_count : 1;
        has_dictionary |= part->schema && part->schema->dictionary;
    }
    if (has_dictionary) {
        TRY(ALLOCATE(column->call, column->entries, 1));
        TRY(ALLOCATE(column->call, column->entry_chunk_is_dictionary, count + 1));
        begin_like(column, column->entries);
        TRY(reserve_chunks(column->entries, count));
    }
    return reserve_chunks(column, count);
}

akd_status column_open(struct column_call *call, const akd_column *given, int number,
                       struct arrow_column *column) {
    const struct ArrowSchema *schema = given->schema;
    *column = (struct arrow_column){.call = call,
                                    .format.layout = LAYOUT_NULLS,
                                    .descending = given->descending,
                                    .nan_first = given->nan_first,
                                    .is_ordered = schema && schema->dictionary &&
                                                  !given->for_membership &&
                                                  (schema->flags & ARROW_FLAG_DICTIONARY_ORDERED)};
    write_label(column, given, number);
    TRY(reserve_for(column, given));
    for (const akd_column *part = given; part; part = part->more) {
        TRY(add_part(column, part));
        if (part == given && given->for_membership)
            column->probing_rows = column->length;
    }
    if (column->entries) {
        column->entries->format = column->format;
        column->may_have_nulls |= column->entries->may_have_nulls;
        TRY(finish_chunks(column->entries));
    }
    return finish_chunks(column);
}

akd_status table_open(struct column_call *call, akd_table given, struct arrow_table *table) {
    if (given.column_count < 1 || !given.columns)
        return call_fail(call, AKD_BAD_ARGUMENT, "a table needs one column or more");
    *table = (struct arrow_table){.column_count = given.column_count};
    TRY(ALLOCATE(call, table->columns, given.column_count));
    for (int at = 0; at < given.column_count; at++) {
        struct arrow_column *column = &table->columns[at];
        TRY(column_open(call, &given.columns[at], given.column_count > 1 ? at : -1, column));
        table->length = table->columns->length;
        if (column->length != table->length)
            return malformed(column, "has %" PRId64 " rows, but %s has %" PRId64, column->length,
                             table->columns->label, table->length);
    }
    return AKD_OK;
}

akd_status column_of_strings(const struct arrow_column *model, const struct byte_string *strings,
                             int64_t count, struct arrow_column *column) {
    begin_like(model, column);
    struct arrow_chunk chunk = {
        .layout = LAYOUT_LISTED, .elements = (const char *)strings, .stride = sizeof *strings};
    TRY(reserve_chunks(column, 1));
    TRY(add_chunk(column, chunk, count));
    return finish_chunks(column);
}

bool column_is_vector(const struct arrow_column *column, akd_array *vector) {
    const struct arrow_format *format = &column->format;
    const struct arrow_chunk *chunk = column->chunks;
    if (column->chunk_count != 1 || column->entries || column->may_have_nulls ||
        format->meaning == MEANS_TEXT || format_is_wide(format) || chunk->layout != LAYOUT_FIXED ||
        chunk->stride != format->size || (uintptr_t)chunk->elements % (uintptr_t)format->size)
        return false;
    *vector = akd_vector(format->type, chunk->elements, column->length);
    return true;
}
