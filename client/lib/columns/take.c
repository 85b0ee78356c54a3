/* akd_take_column. Strings take two passes: one finds them and their total size, and one copies. */
#include <inttypes.h>

#include "entries.h"
#include "last_error.h"
#include "new_array.h"
#include "operations.h"
#include "read.h"

FIRST_RELEASE(akd_take_column_args, output);

enum {
    /* How many strings ahead of the copy their bytes are fetched. */
    PREFETCH_ROWS = 16,
    NO_ENTRY = -1,
};

struct row_taker {
    const struct arrow_column *column;
    const int64_t *indices;
    struct ArrowArray *array;
    _Atomic int64_t null_count;
    char *elements; /* or the bits, offsets, views or indices */

    struct byte_string *strings;
    int64_t *byte_counts; /* for each step; and then the sum of those before it */
    char *bytes;

    const int64_t *new_entries; /* for each of the column's entries */
    int64_t index_size;
};

/* Checks a batch of the indices, and turns -1 into the null that follows the last row. */
static struct chosen_rows checked_batch(const struct row_taker *taker, int64_t begin, int64_t end,
                                        int64_t *rows) {
    const struct arrow_column *column = taker->column;
    int64_t count = smaller(end - begin, BATCH_ROWS);
    for (int64_t at = 0; at < count; at++) {
        int64_t index = taker->indices[begin + at];
        if (index < -1 || index >= column->length)
            step_fail(column->call, AKD_BAD_ARGUMENT,
                      "indices[%" PRId64 "] is %" PRId64 ", but %s has %" PRId64 " rows",
                      begin + at, index, column->label, column->length);
        rows[at] = (uint64_t)index < (uint64_t)column->length ? index : column->length;
    }
    return (struct chosen_rows){.listed = rows, .count = count};
}

/* Packs bytes of 1 or 0, or with `flip` 1, their opposites. `bytes` has room for a whole batch. */
static void pack_bits(uint8_t *bits, uint8_t *bytes, int64_t count, uint8_t flip) {
    memset(bytes + count, flip, (size_t)(BATCH_ROWS - count));
    for (int64_t at = 0; at < count; at += 8) {
        uint8_t packed = (uint8_t)(load_u64(bytes + at) * UINT64_C(0x0102040810204080) >> 56);
        bits[at / 8] = flip ? (uint8_t)~packed : packed;
    }
}

static void write_validity(struct row_taker *taker, int64_t begin, uint8_t *nulls, int64_t count) {
    int null_count = 0;
    for (int64_t at = 0; at < count; at++)
        null_count += nulls[at];
    if (null_count)
        taker->null_count += null_count;
    pack_bits((uint8_t *)taker->array->buffers[0] + begin / 8, nulls, count, 1);
}

static akd_status add_elements(struct row_taker *taker, int64_t count, int64_t size) {
    int64_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = INT64_MAX / 2;
    taker->elements = new_array_add_buffer(taker->column->call, taker->array, bytes);
    return taker->elements ? AKD_OK : AKD_NO_MEMORY;
}

/* ---- Elements of a fixed size ---- */

static void elements_step(void *context, int64_t begin, int64_t end) {
    struct row_taker *taker = context;
    const struct arrow_column *column = taker->column;
    for (; begin < end; begin += BATCH_ROWS) {
        int64_t rows[BATCH_ROWS];
        uint8_t bytes[BATCH_ROWS];
        struct chosen_rows batch = checked_batch(taker, begin, end, rows);
        read_nulls(column, batch, bytes);
        write_validity(taker, begin, bytes, batch.count);
        if (column->format.layout == LAYOUT_FIXED) {
            read_elements(column, batch, taker->elements + begin * column->format.size);
        } else if (column->format.layout == LAYOUT_BITS) {
            read_elements(column, batch, (char *)bytes);
            pack_bits((uint8_t *)taker->elements + begin / 8, bytes, batch.count, 0);
        }
    }
}

static akd_status take_elements(struct row_taker *taker) {
    const struct arrow_format *format = &taker->column->format;
    int64_t count = taker->array->length;
    if (format->layout == LAYOUT_NULLS)
        taker->array->n_buffers = 0;
    else
        TRY(add_elements(taker, format->layout == LAYOUT_BITS ? divide_up(count, 8) : count,
                         format->size));
    return loop_over_rows(taker->column->call, count, elements_step, taker);
}

/* ---- Strings ---- */

static void write_view(char *view, struct byte_string string, int64_t offset) {
    int32_t words[4] = {(int32_t)string.size, 0, (int32_t)(offset >> VIEW_BUFFER_BITS),
                        (int32_t)(offset & ((INT64_C(1) << VIEW_BUFFER_BITS) - 1))};
    memcpy(&words[1], string.bytes, sizeof words[1]);
    memcpy(view, words, sizeof words);
}

/* A short view is finished here, while it is in the cache. */
static void find_strings_step(void *context, int64_t begin, int64_t end) {
    struct row_taker *taker = context;
    bool has_views = taker->column->format.layout == LAYOUT_VIEWS;
    int64_t total = 0;
    for (int64_t first = begin; first < end; first += BATCH_ROWS) {
        int64_t rows[BATCH_ROWS];
        uint8_t nulls[BATCH_ROWS];
        struct chosen_rows batch = checked_batch(taker, first, end, rows);
        struct byte_string *strings = taker->strings + first;
        read_strings(taker->column, batch, strings);
        for (int64_t at = 0; at < batch.count; at++) {
            nulls[at] = strings[at].size == NULL_SIZE;
            strings[at].size += nulls[at];
            if (has_views && strings[at].size <= VIEW_INLINE_BYTES) {
                static const char empty[16];
                memcpy(taker->elements + 16 * (first + at),
                       nulls[at] ? empty : strings[at].bytes - 4, 16);
                strings[at].size = 0;
            }
            total += strings[at].size;
        }
        write_validity(taker, first, nulls, batch.count);
    }
    taker->byte_counts[begin / STEP_ROWS] = total;
}

static void write_offset(const struct row_taker *taker, int64_t at, int64_t offset) {
    if (taker->column->format.layout == LAYOUT_OFFSETS)
        ((int32_t *)taker->elements)[at] = (int32_t)offset;
    else
        ((int64_t *)taker->elements)[at] = offset;
}

static void copy_strings_step(void *context, int64_t begin, int64_t end) {
    const struct row_taker *taker = context;
    int64_t offset = taker->byte_counts[begin / STEP_ROWS];
    for (int64_t at = begin; at < end; at++) {
        struct byte_string string = taker->strings[at],
                           ahead = taker->strings[smaller(at + PREFETCH_ROWS, end - 1)];
        __builtin_prefetch(ahead.size ? ahead.bytes : taker->bytes);
        if (taker->column->format.layout != LAYOUT_VIEWS)
            write_offset(taker, at, offset);
        else if (string.size)
            write_view(taker->elements + 16 * at, string, offset);
        if (string.size)
            memcpy(taker->bytes + offset, string.bytes, (size_t)string.size);
        offset += string.size;
    }
}

static akd_status take_strings(struct row_taker *taker) {
    const struct arrow_column *column = taker->column;
    struct column_call *call = column->call;
    int64_t count = taker->array->length;
    bool has_views = column->format.layout == LAYOUT_VIEWS;
    TRY(add_elements(taker, count + !has_views, column->format.size));
    TRY(ALLOCATE(call, taker->strings, count));
    TRY(ALLOCATE(call, taker->byte_counts, steps_for(count)));
    TRY(loop_over_rows(call, count, find_strings_step, taker));
    int64_t total = sum_over_steps(taker->byte_counts, count);
    if (column->format.layout == LAYOUT_OFFSETS && total > INT32_MAX)
        return call_fail(call, AKD_OVERFLOW,
                         "those rows of %s have %" PRId64
                         " bytes, too many for its offsets: cast it to large strings or views",
                         column->label, total);
    taker->bytes = has_views ? new_array_add_view_buffers(call, taker->array, total)
                             : new_array_add_buffer(call, taker->array, total);
    if (!taker->bytes)
        return AKD_NO_MEMORY;
    if (!has_views)
        write_offset(taker, count, total);
    return has_views && total == 0 ? AKD_OK : loop_over_rows(call, count, copy_strings_step, taker);
}

/* ---- Dictionaries ---- */

static void indices_step(void *context, int64_t begin, int64_t end) {
    struct row_taker *taker = context;
    for (; begin < end; begin += BATCH_ROWS) {
        int64_t rows[BATCH_ROWS], entries[BATCH_ROWS];
        uint8_t nulls[BATCH_ROWS];
        struct chosen_rows batch = checked_batch(taker, begin, end, rows);
        read_entries(taker->column, batch, entries);
        for (int64_t at = 0; at < batch.count; at++) {
            int64_t entry = taker->new_entries[entries[at]];
            nulls[at] = entry == NO_ENTRY;
            entries[at] = entry + nulls[at];
        }
        write_validity(taker, begin, nulls, batch.count);
        taker->column->call->kernels->narrow(taker->elements + begin * taker->index_size,
                                             (uint64_t *)entries, batch.count, taker->index_size);
    }
}

/* One dictionary for all the chunks: the entries that it keeps, and where each entry went. */
struct joint_dictionary {
    int64_t *kept, *new_entries;
    int64_t count;
};

/* The longest dictionary stays as it is. The others add the values that it lacks. */
static akd_status join_dictionaries(const struct arrow_column *column,
                                    struct joint_dictionary *joint) {
    const struct arrow_column *entries = column->entries;
    struct arrow_chunk longest = longest_dictionary(column);
    TRY(ALLOCATE(column->call, joint->kept, entries->length));
    TRY(ALLOCATE(column->call, joint->new_entries, entries->length + 1));
    joint->count = 0;
    joint->new_entries[entries->length] = NO_ENTRY;
    for (int64_t entry = longest.start; entry < longest.end; entry++)
        joint->kept[joint->new_entries[entry] = joint->count++] = entry;
    if (entries->chunk_count <= 1)
        return AKD_OK;

    struct entry_ranks ranks;
    int64_t *entry_of_rank;
    TRY(column->is_ordered ? rank_categories(column, &ranks) : rank_entries(entries, &ranks));
    TRY(ALLOCATE(column->call, entry_of_rank, ranks.count));
    for (int64_t rank = 0; rank < ranks.count; rank++)
        entry_of_rank[rank] = NO_ENTRY;
    /* From the longest on, and round to it again. A NaN shares its rank with the nulls. */
    for (int64_t at = 0; at < entries->length; at++) {
        int64_t entry = (longest.start + at) % entries->length;
        int64_t *found = &entry_of_rank[ranks.of_entry[entry]];
        bool is_kept = entry >= longest.start && entry < longest.end;
        if (read_nulls(entries, (struct chosen_rows){.first = entry, .count = 1}, &(uint8_t){0})) {
            joint->new_entries[entry] = NO_ENTRY;
            continue;
        }
        if (*found == NO_ENTRY && is_kept)
            *found = joint->new_entries[entry];
        else if (*found == NO_ENTRY)
            joint->kept[ *found = joint->count++] = entry;
        joint->new_entries[entry] = *found;
    }
    return AKD_OK;
}

static akd_status take_rows(const struct arrow_column *column, const struct ArrowSchema *schema,
                            const int64_t *indices, int64_t count, struct ArrowArray *array);

static akd_status take_indices(struct row_taker *taker, const struct ArrowSchema *schema) {
    const struct arrow_column *column = taker->column;
    struct arrow_format indices;
    struct joint_dictionary joint;
    TRY(format_read(schema, column->label, &indices, &column->call->failure));
    TRY(join_dictionaries(column, &joint));
    int64_t bits = 8 * indices.size - (type_format(indices.type).kind == KIND_SIGNED);
    if (column->entries->chunk_count > 1 && bits < 63 && joint.count > INT64_C(1) << bits)
        return call_fail(column->call, AKD_OVERFLOW,
                         "the dictionaries of %s have %" PRId64 " values, too many for %s indices",
                         column->label, joint.count, type_name(indices.type));
    taker->new_entries = joint.new_entries;
    taker->index_size = indices.size;
    TRY(add_elements(taker, taker->array->length, indices.size));
    TRY(loop_over_rows(column->call, taker->array->length, indices_step, taker));
    return take_rows(column->entries, schema->dictionary, joint.kept, joint.count,
                     new_array_add_dictionary(taker->array));
}

/* ---- Any column ---- */

static akd_status take_rows(const struct arrow_column *column, const struct ArrowSchema *schema,
                            const int64_t *indices, int64_t count, struct ArrowArray *array) {
    struct row_taker taker = {.column = column, .indices = indices, .array = array};
    TRY(new_array_begin(column->call, count, array));
    if (column->entries)
        TRY(take_indices(&taker, schema));
    else if (column->format.meaning == MEANS_TEXT && column->format.layout != LAYOUT_FIXED)
        TRY(take_strings(&taker));
    else
        TRY(take_elements(&taker));
    array->null_count = taker.null_count;
    return AKD_OK;
}

static akd_status take_column(struct column_call *call, const void *given) {
    const akd_take_column_args *args = given;
    TRY(check_given(args->output, "output", &call->failure));
    TRY(check_given(args->column.schema, "column.schema", &call->failure));
    if (args->column.more)
        return call_fail(call, AKD_BAD_ARGUMENT, "a column that rows are taken from has no `more`");
    if (args->count < 0 || args->count > JOB_MAX_ELEMENTS)
        return call_fail(call, AKD_BAD_ARGUMENT, "count is %" PRId64 ", but must be from 0 to 2^40",
                         args->count);
    TRY(check_array(call, args->indices, args->count, 8, "indices"));
    struct arrow_column column;
    TRY(column_open(call, &args->column, -1, &column));
    struct ArrowArray array = {0};
    akd_status status = take_rows(&column, args->column.schema, args->indices, args->count, &array);
    if (status == AKD_OK)
        *args->output = array;
    else if (array.release)
        array.release(&array);
    return status;
}

akd_status akd_take_column(akd_client *client, const akd_take_column_args *args) {
    return column_call_run(client, take_column, STRUCT_TYPE(akd_take_column_args), args);
}
