/* akd_keys. A table's key is its one word if it has no more, and otherwise its row's dense rank. */
#include <math.h>

#include "last_error.h"
#include "order.h"
#include "values.h"

FIRST_RELEASE(akd_keys_args, bound);

/* The greatest up to which a float holds every whole number. */
#define FLOAT_WHOLE_LIMIT (UINT64_C(1) << 24)

struct written_keys {
    void *room;
    akd_type type;
    uint64_t highest;
    bool highest_is_null;
};

/* Keys that will get NaNs are written at the width of that type. */
static void pick_type(struct written_keys *keys, bool wants_nan) {
    keys->type = !wants_nan                          ? unsigned_type_for(keys->highest)
                 : keys->highest < FLOAT_WHOLE_LIMIT ? AKD_U32
                                                     : AKD_U64;
}

static void nan_step(void *context, int64_t begin, int64_t end) {
    const struct written_keys keys = *(const struct written_keys *)context;
    if (keys.type == AKD_U64) {
        int64_t *times = keys.room, null = keys.highest_is_null ? (int64_t)keys.highest : -1;
        for (int64_t at = begin; at < end; at++)
            times[at] = times[at] == null ? INT64_MIN : times[at];
        return;
    }
    int32_t null = keys.highest_is_null ? (int32_t)keys.highest : -1;
    for (char *each = (char *)keys.room + 4 * begin; begin < end; begin++, each += 4) {
        float key = load_i32(each) == null ? NAN : (float)load_i32(each);
        memcpy(each, &key, sizeof key);
    }
}

static akd_status write_dense_ranks(const struct arrow_table *table, const struct row_words *words,
                                    bool wants_nan, struct written_keys *keys) {
    struct column_call *call = table->columns->call;
    struct sorted_rows sorted;
    int64_t count;
    TRY(sort_rows(call, words, first_rows(table->length), NULL, &sorted));
    TRY(count_distinct(call, &sorted, &count));
    keys->highest = (uint64_t)larger(count - 1, 0);
    if (words->words->text && count > 0) {
        struct chosen_rows last = {.first = sorted.rows[table->length - 1], .count = 1};
        keys->highest_is_null = read_nulls(table->columns, last, &(uint8_t){0});
    }
    pick_type(keys, wants_nan);
    return write_ranks(call, &sorted, keys->type, keys->room);
}

static akd_status write_keys(const struct arrow_table *table, bool wants_nan,
                             struct written_keys *keys) {
    struct chosen_rows rows = first_rows(table->length);
    struct row_words words;
    TRY(words_plan(table->columns, table->column_count, rows, &words));
    keys->highest = words.words->highest;
    keys->highest_is_null = words.highest_is_null;
    if (words.count > 1 || words.words->text || (wants_nan && keys->highest > INT64_MAX))
        return write_dense_ranks(table, &words, wants_nan, keys);
    pick_type(keys, wants_nan);
    return word_write(table->columns->call, words.words, rows, keys->type, keys->room);
}

static akd_status find_keys(struct column_call *call, const void *given) {
    const akd_keys_args *args = given;
    struct arrow_table table;
    TRY(table_open(call, args->table, &table));
    TRY(check_given(args->keys, "keys", &call->failure));
    TRY(check_array(call, args->room, table.length, 8, "room"));
    if (args->nulls_as_nan && table.column_count > 1)
        return call_fail(call, AKD_BAD_ARGUMENT, "nulls_as_nan is for a single column");
    struct arrow_column *first = table.columns;
    bool has_nan = first->format.meaning == MEANS_NUMBER && type_has_nan(first->format.type);
    if (args->nulls_as_nan) {
        first->nan_first = false;
        if (first->entries)
            first->entries->nan_first = false;
    }
    if (args->bound)
        *args->bound = 0;
    if (table.column_count == 1 && !first->descending && !(has_nan && first->nan_first) &&
        column_is_vector(first, args->keys))
        return AKD_OK;
    if (args->nulls_as_nan && has_nan && !first->descending && !first->is_ordered)
        return write_values(first, &(akd_values_args){.room = args->room, .values = args->keys});

    bool wants_nan = args->nulls_as_nan && (first->may_have_nulls || has_nan);
    struct written_keys keys = {.room = args->room};
    TRY(write_keys(&table, wants_nan, &keys));
    if (wants_nan) {
        TRY(loop_over_rows(call, table.length, nan_step, &keys));
        keys.type = keys.type == AKD_U32 ? AKD_F32 : AKD_TIME;
    } else if (args->bound) {
        *args->bound = keys.highest + 1;
    }
    *args->keys = akd_vector(keys.type, args->room, table.length);
    return AKD_OK;
}

akd_status akd_keys(akd_client *client, const akd_keys_args *args) {
    return column_call_run(client, find_keys, STRUCT_TYPE(akd_keys_args), args);
}
