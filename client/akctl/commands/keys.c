#include "keys.h"

#include "report.h"

void keys_free(struct table_keys *keys) {
    for (int at = 0; at < MOST_CHOICES; at++)
        bytes_free(&keys->validity[at]);
    bytes_free(&keys->order);
    bytes_free(&keys->numbers);
    bytes_free(&keys->offsets);
    bytes_free(&keys->labels);
    bytes_free(&keys->first_rows);
}

void keys_require_one_array(const struct table *table) {
    if (key_count(table) > 1)
        die_of_usage("several columns can be written only as text: name a .csv or .txt file");
    if (table->columns->is_text)
        die("%s has words in that column, which can be written only as text", table->source->name);
}

/* An empty cell is a null. */
static const void *find_validity(struct bytes *bitmap, const struct text_column *column) {
    const int64_t *offsets = (const int64_t *)column->values.elements.data;
    int64_t count = column_count(column);
    size_t length = (size_t)divide_up(count, 8);
    uint8_t *bits = memset(bytes_reserve(bitmap, length), 0, length);
    for (int64_t row = 0; row < count; row++)
        bits[row / 8] |= (uint8_t)((offsets[row + 1] > offsets[row]) << row % 8);
    return bits;
}

static void describe_text(struct table_keys *keys, int at, const struct text_column *column) {
    static const struct ArrowSchema large_binary = {.format = "Z", .flags = ARROW_FLAG_NULLABLE};
    bool has_nulls = column->seen & TRAIT(MISSING);
    const void **buffers = keys->buffers[at];
    buffers[0] = has_nulls ? find_validity(&keys->validity[at], column) : NULL;
    buffers[1] = column->values.elements.data;
    buffers[2] = column->values.characters.data;
    keys->arrays[at] = (struct ArrowArray){.length = column_count(column),
                                           .null_count = has_nulls ? -1 : 0,
                                           .n_buffers = 3,
                                           .buffers = buffers};
    keys->columns[at] =
        (akd_column){.schema = &large_binary, .chunks = &keys->arrays[at], .chunk_count = 1};
}

akd_table keys_describe(struct table_keys *keys, const struct table *table, int first, int count) {
    for (int at = 0; at < count; at++) {
        const struct text_column *column = &table->columns[first + at];
        akd_column *key = &keys->columns[at];
        if (column->is_text)
            describe_text(keys, at, column);
        else
            *key = (akd_column){.vector = akd_vector(column->element.type,
                                                     column->values.elements.data, table->rows)};
        if (column->choice.words != WORDS_ORDERED)
            continue;
        key->descending = key_descends(table, column);
        key->nan_first = table->options->nan_first;
    }
    return (akd_table){keys->columns, count};
}

int64_t *keys_order(struct table_keys *keys, struct akctl_session *session, akd_table columns,
                    int64_t rows, int64_t count) {
    int64_t *order = room_for(&keys->order, count);
    if (count == rows) {
        akd_argsort_table_args args = {JOB_ARGUMENTS(akd_argsort_table_args, session),
                                       .table = columns, .indices = order};
        session_job_ended(session, akd_argsort_table(session->client, &args));
    } else {
        akd_topk_table_args args = {JOB_ARGUMENTS(akd_topk_table_args, session), .table = columns,
                                    .k = count, .indices = order};
        session_job_ended(session, akd_topk_table(session->client, &args));
    }
    return order;
}

akd_array keys_as_numbers(struct table_keys *keys, struct akctl_session *session, akd_table columns,
                          int64_t rows, bool nulls_as_nan) {
    akd_array numbers;
    akd_keys_args args = {JOB_ARGUMENTS(akd_keys_args, session), .table = columns,
                          .nulls_as_nan = nulls_as_nan, .room = room_for(&keys->numbers, rows),
                          .keys = &numbers};
    session_job_ended(session, akd_keys(session->client, &args));
    return numbers;
}

struct array keys_take(struct akctl_session *session, const struct text_column *column,
                       const int64_t *rows, int64_t count) {
    int64_t size = column_size(column);
    char *values = buffer_take(session, count, column->element.type);
    for (int64_t at = 0; at < count; at++)
        memcpy(values + at * size, column->values.elements.data + rows[at] * size, (size_t)size);
    return (struct array){column->element, vector_shape(count), values};
}

struct row_groups keys_group(struct table_keys *keys, struct akctl_session *session,
                             const struct table *table) {
    int count = session->options.by.count;
    if (count == 0)
        return (struct row_groups){0};
    akd_table columns = keys_describe(keys, table, key_count(table), count);
    int64_t groups = 0;
    akd_group_by_args args = {JOB_ARGUMENTS(akd_group_by_args, session),
                              .input = keys_as_numbers(keys, session, columns, table->rows, false),
                              .capacity = table->rows,
                              .indices = room_for(&keys->first_rows, table->rows),
                              .offsets = room_for(&keys->offsets, table->rows + 1),
                              .labels = room_for(&keys->labels, table->rows),
                              .count = &groups};
    *args.offsets = 0;
    session_job_ended(session, akd_group_by(session->client, &args));
    return (struct row_groups){groups, args.offsets, args.indices, args.labels};
}
