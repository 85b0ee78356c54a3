/* akd_argsort_table and akd_topk_table. */
#include <inttypes.h>

#include "operations.h"
#include "order.h"
#include "text_filter.h"
#include "text_words.h"

FIRST_RELEASE(akd_argsort_table_args, indices);
FIRST_RELEASE(akd_topk_table_args, indices);

enum {
    /* A top-k sorts its candidates once they are no more than twice k, and this many. */
    SPARE_CANDIDATES = 256
};

struct index_output {
    akd_type type;
    void *indices;
};

static akd_status check_indices(struct column_call *call, const struct arrow_table *table,
                                int64_t count, struct index_output *output) {
    struct job job = {.input[0].length = table->length,
                      .output[OUTPUT_INDICES].type = output->type};
    TRY(job_check_index_type(&job, table->length - 1, &call->failure));
    output->type = job.output[OUTPUT_INDICES].type;
    return check_array(call, output->indices, count, type_size(output->type), "indices");
}

struct index_copier {
    const struct digit_kernels *kernels;
    const int64_t *rows;
    struct index_output output;
};

static void copy_step(void *context, int64_t begin, int64_t end) {
    const struct index_copier *copier = context;
    int64_t size = type_size(copier->output.type);
    copier->kernels->narrow((char *)copier->output.indices + begin * size,
                            (const uint64_t *)copier->rows + begin, end - begin, size);
}

/* Gives the first `count` of those rows, in the table's order. */
static akd_status write_order(const struct arrow_table *table, struct chosen_rows rows,
                              int64_t count, struct index_output output) {
    struct column_call *call = table->columns->call;
    struct row_words words;
    TRY(words_plan(table->columns, table->column_count, rows, &words));
    bool is_whole = !rows.listed && count == rows.count;
    if (is_whole && words.count == 1 && !words.words->text) {
        akd_type type = unsigned_type_for(words.words->highest);
        char *keys;
        TRY(ALLOCATE(call, keys, count * type_size(type)));
        TRY(word_write(call, words.words, rows, type, keys));
        return RUN_JOB(call, argsort, .input = akd_vector(type, keys, count),
                       .index_type = output.type, .indices = output.indices);
    }
    struct sorted_rows sorted;
    bool is_direct = is_whole && type_size(output.type) == 8;
    TRY(sort_rows(call, &words, rows, is_direct ? output.indices : NULL, &sorted));
    struct index_copier copier = {call->kernels, sorted.rows, output};
    return is_direct ? AKD_OK : loop_over_rows(call, count, copy_step, &copier);
}

static akd_status argsort_table(struct column_call *call, const void *given) {
    const akd_argsort_table_args *args = given;
    struct index_output output = {args->index_type, args->indices};
    struct arrow_table table;
    akd_array vector;
    TRY(table_open(call, args->table, &table));
    TRY(check_indices(call, &table, table.length, &output));
    if (table.column_count == 1 && column_is_vector(table.columns, &vector))
        return RUN_JOB(call, argsort, .input = vector, .descending = table.columns->descending,
                       .nan_first = table.columns->nan_first, .index_type = output.type,
                       .indices = output.indices);
    return write_order(&table, first_rows(table.length), table.length, output);
}

/* ---- Top-k ----
 *
 * Word by word, a top-k of the rows that are still in doubt gives a threshold. Those below it are
 * chosen, and those that have it stay in doubt. Equal rows stay together, in their own order. */

struct row_selection {
    struct column_call *call;
    int64_t k;
    int64_t *chosen; /* with room for the last candidates too */
    int64_t chosen_count;
    struct chosen_rows in_doubt;

    /* Of the word at hand. */
    const struct row_word *word;
    int64_t depth;
    akd_type type;
    char *keys;
    uint64_t threshold;
    int64_t *tie_counts; /* for each step */
    int64_t *ties;       /* NULL while they are counted */
    uint64_t *best_keys;
    int64_t *best_indices;
};

static bool has_few_in_doubt(const struct row_selection *selection) {
    return selection->in_doubt.count <= 2 * selection->k + SPARE_CANDIDATES;
}

static uint64_t key_at(const void *keys, akd_type type, int64_t at) {
    return type == AKD_U8    ? ((const uint8_t *)keys)[at]
           : type == AKD_U16 ? ((const uint16_t *)keys)[at]
           : type == AKD_U32 ? ((const uint32_t *)keys)[at]
                             : ((const uint64_t *)keys)[at];
}

static void text_step(void *context, int64_t begin, int64_t end) {
    const struct row_selection *selection = context;
    struct chosen_rows rows = selection->in_doubt;
    for (; begin < end; begin += BATCH_ROWS)
        text_words_compute(selection->word->text, batch_of(rows, begin, end), row_at(rows, 0),
                           selection->depth, (uint64_t *)selection->keys + begin);
}

INLINE void find_ties_of(const struct row_selection *given, akd_type type, int64_t begin,
                         int64_t end) {
    const struct row_selection selection = *given;
    int64_t *count = &selection.tie_counts[begin / STEP_ROWS], found = 0;
    if (!selection.ties) {
        for (int64_t at = begin; at < end; at++)
            found += key_at(selection.keys, type, at) == selection.threshold;
        *count = found;
        return;
    }
    for (int64_t at = begin, next = count[0]; next < count[1]; at++) {
        selection.ties[next] = row_at(selection.in_doubt, at);
        next += key_at(selection.keys, type, at) == selection.threshold;
    }
}

static void ties_step(void *context, int64_t begin, int64_t end) {
    const struct row_selection *selection = context;
    if (selection->type == AKD_U8)
        find_ties_of(selection, AKD_U8, begin, end);
    else if (selection->type == AKD_U16)
        find_ties_of(selection, AKD_U16, begin, end);
    else if (selection->type == AKD_U32)
        find_ties_of(selection, AKD_U32, begin, end);
    else
        find_ties_of(selection, AKD_U64, begin, end);
}

static akd_status keep_ties(struct row_selection *selection) {
    struct column_call *call = selection->call;
    struct chosen_rows old = selection->in_doubt;
    selection->ties = NULL;
    TRY(loop_over_rows(call, old.count, ties_step, selection));
    int64_t count = sum_over_steps(selection->tie_counts, old.count);
    selection->tie_counts[steps_for(old.count)] = count;
    if (count == old.count)
        return AKD_OK;
    TRY(ALLOCATE(call, selection->ties, count));
    TRY(loop_over_rows(call, old.count, ties_step, selection));
    if (old.listed)
        GIVE_BACK(call, (int64_t *)old.listed, old.count);
    selection->in_doubt = (struct chosen_rows){.listed = selection->ties, .count = count};
    return AKD_OK;
}

static akd_status select_by_word(struct row_selection *selection) {
    struct column_call *call = selection->call;
    struct chosen_rows rows = selection->in_doubt;
    int64_t wanted = selection->k - selection->chosen_count;
    akd_type type = selection->type = unsigned_type_for(selection->word->highest);
    TRY(selection->word->text ? loop_over_rows(call, rows.count, text_step, selection)
                              : word_write(call, selection->word, rows, type, selection->keys));
    TRY(RUN_JOB(call, topk, .input = akd_vector(type, selection->keys, rows.count), .k = wanted,
                .smallest = true, .values = selection->best_keys,
                .indices = selection->best_indices));
    selection->threshold = key_at(selection->best_keys, type, wanted - 1);
    for (int64_t at = 0; key_at(selection->best_keys, type, at) < selection->threshold; at++)
        selection->chosen[selection->chosen_count++] = row_at(rows, selection->best_indices[at]);
    return keep_ties(selection);
}

static akd_status select_by_column(struct row_selection *selection,
                                   const struct arrow_column *column) {
    struct row_words words;
    TRY(words_plan(column, 1, selection->in_doubt, &words));
    for (int at = 0; at < words.count; at++) {
        selection->word = &words.words[at];
        selection->depth = 0;
        for (int64_t advance = 1; advance && !has_few_in_doubt(selection);) {
            TRY(select_by_word(selection));
            advance = selection->word->text ? text_word_advance(column, selection->threshold) : 0;
            selection->depth += advance;
        }
    }
    return AKD_OK;
}

/* Leaves few enough rows to sort, among which are the first k. */
static akd_status select_candidates(const struct arrow_table *table, int64_t k,
                                    struct chosen_rows *candidates) {
    struct column_call *call = table->columns->call;
    struct row_selection selection = {.call = call, .k = k, .in_doubt = first_rows(table->length)};
    *candidates = selection.in_doubt;
    if (has_few_in_doubt(&selection))
        return AKD_OK;
    if (table->columns->format.meaning == MEANS_TEXT && !table->columns->entries)
        TRY(filter_strings(table->columns, k, &selection.in_doubt));
    TRY(ALLOCATE(call, selection.chosen, 3 * k + SPARE_CANDIDATES));
    TRY(ALLOCATE(call, selection.keys, 8 * selection.in_doubt.count));
    TRY(ALLOCATE(call, selection.tie_counts, steps_for(table->length) + 1));
    TRY(ALLOCATE(call, selection.best_keys, k));
    TRY(ALLOCATE(call, selection.best_indices, k));
    for (int at = 0; at < table->column_count && !has_few_in_doubt(&selection); at++)
        TRY(select_by_column(&selection, &table->columns[at]));
    /* If many are left, they are all equal, and the first ones win. */
    int64_t left = has_few_in_doubt(&selection) ? selection.in_doubt.count : k;
    for (int64_t at = 0; at < left; at++)
        selection.chosen[selection.chosen_count++] = row_at(selection.in_doubt, at);
    *candidates = (struct chosen_rows){.listed = selection.chosen, .count = selection.chosen_count};
    return AKD_OK;
}

static akd_status topk_table(struct column_call *call, const void *given) {
    const akd_topk_table_args *args = given;
    struct index_output output = {args->index_type, args->indices};
    struct arrow_table table;
    TRY(table_open(call, args->table, &table));
    if (args->k < 0 || args->k > table.length)
        return call_fail(call, AKD_BAD_ARGUMENT,
                         "k is %" PRId64 ", but must be from 0 to the %" PRId64 " rows", args->k,
                         table.length);
    TRY(check_indices(call, &table, args->k, &output));
    if (args->k == 0)
        return AKD_OK;
    akd_array vector;
    if (table.column_count == 1 && column_is_vector(table.columns, &vector))
        return RUN_JOB(call, topk, .input = vector, .k = args->k,
                       .smallest = !table.columns->descending,
                       .nan_first = table.columns->nan_first, .index_type = output.type,
                       .indices = output.indices);
    struct chosen_rows candidates;
    TRY(select_candidates(&table, args->k, &candidates));
    return write_order(&table, candidates, args->k, output);
}

akd_status akd_argsort_table(akd_client *client, const akd_argsort_table_args *args) {
    return column_call_run(client, argsort_table, STRUCT_TYPE(akd_argsort_table_args), args);
}

akd_status akd_topk_table(akd_client *client, const akd_topk_table_args *args) {
    return column_call_run(client, topk_table, STRUCT_TYPE(akd_topk_table_args), args);
}
