/* A round computes the next word of each row that ties with a neighbour, and runs one ragged
 * sort-by-key, whose rows are the groups of ties. Groups are packed side by side for that: an
 * *index* counts in those packed arrays, and a *place* in the sorted order of all the rows. */
#include "order.h"

#include "text_words.h"

struct tie_groups {
    int64_t count;
    int64_t *offsets; /* each group's first index, and after the last, the number of rows */
    int64_t *places;  /* of each group's first row */
    int64_t *depths;  /* how many bytes its strings are known to share */
};

struct row_sorter {
    struct column_call *call;
    struct sorted_rows *sorted;
    struct chosen_rows unsorted; /* until the first round has ended */
    bool is_first_round;
    const struct row_word *word;
    struct tie_groups groups;
    /* By index. */
    uint64_t *keys, *sorted_keys;
    int64_t *rows, *sorted_rows;
    /* For the next groups: whether they come from this text's words, and each step's counts. */
    const struct arrow_column *open_text;
    int64_t *found_groups, *found_rows;
};

static int64_t group_of(const struct tie_groups *groups, int64_t index) {
    int64_t low = 0;
    for (int64_t count = groups->count; count > 1; count -= count / 2)
        low += groups->offsets[low + count / 2] <= index ? count / 2 : 0;
    return low;
}

/* Runs the body for the part of each group that lies in a range of indices, from `from` to `to`. A
 * place there is its index plus `shift`. */
#define FOR_EACH_GROUP(groups, begin, end)                                                  \
    for (int64_t group = group_of(groups, begin), from = (begin), to, shift;                \
         from < (end) && (to = smaller((groups)->offsets[group + 1], end),                  \
                         shift = (groups)->places[group] - (groups)->offsets[group], true); \
         from = to, group++)

/* ---- Computing the keys ---- */

void text_words_compute(const struct arrow_column *column, struct chosen_rows batch,
                        int64_t pivot_row, int64_t depth, uint64_t *keys) {
    struct byte_string strings[BATCH_ROWS], pivot = string_of(column, pivot_row);
    read_strings(column, batch, strings);
    for (int64_t at = 0; at < batch.count; at++)
        keys[at] = text_word(column, strings[at], pivot, depth);
}

/* Each group's pivot is its first row. */
static void compute_text_of_groups(const struct row_sorter *sorter, struct chosen_rows batch,
                                   int64_t begin) {
    const struct arrow_column *column = sorter->word->text;
    const struct tie_groups *groups = &sorter->groups;
    struct byte_string strings[BATCH_ROWS];
    int64_t depths[BATCH_ROWS];
    bool is_pivot[BATCH_ROWS] = {0};
    int64_t first = group_of(groups, begin);
    for (int64_t group = first + 1; groups->offsets[group] < begin + batch.count; group++)
        is_pivot[groups->offsets[group] - begin] = true;
    read_strings(column, batch, strings);
    for (int64_t at = 0, group = first; at < batch.count; at++) {
        depths[at] = groups->depths[group += is_pivot[at]];
        __builtin_prefetch(strings[at].bytes + depths[at]);
        __builtin_prefetch(strings[at].bytes + smaller(depths[at] + 16, strings[at].size));
    }
    struct byte_string outside = string_of(column, sorter->sorted->rows[groups->places[first]]);
    const struct byte_string *pivot = &outside;
    for (int64_t at = 0; at < batch.count; at++) {
        pivot = is_pivot[at] ? &strings[at] : pivot;
        sorter->keys[begin + at] = text_word(column, strings[at], *pivot, depths[at]);
    }
}

static void compute_step(void *context, int64_t begin, int64_t end) {
    const struct row_sorter *sorter = context;
    struct chosen_rows rows = {.listed = sorter->rows};
    if (sorter->is_first_round) {
        rows = sorter->unsorted;
        for (int64_t at = begin; at < end; at++)
            sorter->rows[at] = row_at(rows, at);
    } else {
        FOR_EACH_GROUP (&sorter->groups, begin, end)
            for (int64_t at = from; at < to; at++)
                sorter->rows[at] = sorter->sorted->rows[at + shift];
    }
    for (; begin < end; begin += BATCH_ROWS) {
        struct chosen_rows batch = batch_of(rows, begin, end);
        if (!sorter->word->text)
            word_compute(sorter->word, batch, sorter->keys + begin);
        else if (sorter->is_first_round)
            text_words_compute(sorter->word->text, batch, row_at(rows, 0), 0, sorter->keys + begin);
        else
            compute_text_of_groups(sorter, batch, begin);
    }
}

/* ---- A round ---- */

static void put_back_step(void *context, int64_t begin, int64_t end) {
    const struct row_sorter *sorter = context;
    const uint64_t *restrict keys = sorter->sorted_keys;
    uint8_t *restrict starts = sorter->sorted->starts;
    FOR_EACH_GROUP (&sorter->groups, begin, end) {
        for (int64_t at = from + (from == sorter->groups.offsets[group]); at < to; at++)
            starts[at + shift] = keys[at] != keys[at - 1];
        for (int64_t at = from; !sorter->is_first_round && at < to; at++)
            sorter->sorted->rows[at + shift] = sorter->sorted_rows[at];
    }
}

static akd_status run_round(struct row_sorter *sorter) {
    const struct tie_groups *groups = &sorter->groups;
    int64_t count = groups->offsets[groups->count];
    TRY(loop_over_rows(sorter->call, count, compute_step, sorter));
    TRY(RUN_JOB(
        sorter->call, sort_by_key, .input = akd_vector(AKD_U64, sorter->keys, count),
        .rows = groups->count > 1 ? akd_ragged(groups->offsets, groups->count) : (akd_rows){0},
        .values = sorter->rows, .value_size = sizeof *sorter->rows,
        .sorted_keys = sorter->sorted_keys,
        .sorted_values = sorter->is_first_round ? sorter->sorted->rows : sorter->sorted_rows));
    TRY(loop_over_rows(sorter->call, count, put_back_step, sorter));
    sorter->is_first_round = false;
    return AKD_OK;
}

/* ---- Finding the next groups ----
 *
 * Each step lists the groups that start in it, in its own part of `keys` and `rows`, which are free
 * between rounds. A group has two rows or more, so there is room for two numbers in each. */

static void find_step(void *context, int64_t begin, int64_t end) {
    const struct row_sorter *sorter = context;
    const struct tie_groups *groups = &sorter->groups;
    int64_t *ranges = (int64_t *)sorter->keys + begin, *depths = sorter->rows + begin;
    int64_t count = 0, rows = 0;
    FOR_EACH_GROUP (groups, begin, end) {
        const uint8_t *starts = sorter->sorted->starts + shift;
        int64_t last = groups->offsets[group + 1];
        /* The byte after the last row is a start too. */
        for (int64_t at = from; at < to; at++) {
            if (starts[at] <= starts[at + 1])
                continue;
            int64_t advance = sorter->open_text
                                  ? text_word_advance(sorter->open_text, sorter->sorted_keys[at])
                                  : 0;
            if (sorter->open_text && advance == 0)
                continue;
            const uint8_t *next = memchr(starts + at + 2, 1, (size_t)(last - at - 1));
            int64_t length = next - starts - at;
            ranges[2 * count] = at + shift;
            ranges[2 * count + 1] = length;
            depths[count++] = groups->depths[group] + advance;
            rows += length;
            at += length - 1;
        }
    }
    sorter->found_groups[begin / STEP_ROWS] = count;
    sorter->found_rows[begin / STEP_ROWS] = rows;
}

static void list_step(void *context, int64_t begin, int64_t end) {
    (void)end;
    const struct row_sorter *sorter = context;
    const int64_t *ranges = (int64_t *)sorter->keys + begin, *depths = sorter->rows + begin;
    int64_t step = begin / STEP_ROWS, offset = sorter->found_rows[step];
    for (int64_t group = sorter->found_groups[step]; group < sorter->found_groups[step + 1];
         group++, ranges += 2) {
        sorter->groups.offsets[group] = offset;
        sorter->groups.places[group] = ranges[0];
        sorter->groups.depths[group] = *depths++;
        offset += ranges[1];
    }
}

/* Narrows the groups to their runs of ties. With `open_text`, only to those whose strings go on. */
static akd_status find_ties(struct row_sorter *sorter, const struct arrow_column *open_text) {
    struct tie_groups *groups = &sorter->groups;
    int64_t count = groups->offsets[groups->count];
    sorter->open_text = open_text;
    TRY(loop_over_rows(sorter->call, count, find_step, sorter));
    groups->count = sum_over_steps(sorter->found_groups, count);
    sorter->found_groups[steps_for(count)] = groups->count;
    groups->offsets[groups->count] = sum_over_steps(sorter->found_rows, count);
    return loop_over_rows(sorter->call, count, list_step, sorter);
}

static void group_all(struct row_sorter *sorter) {
    struct tie_groups *groups = &sorter->groups;
    groups->count = 1;
    groups->offsets[0] = groups->places[0] = groups->depths[0] = 0;
    groups->offsets[1] = sorter->sorted->count;
}

static akd_status run_rounds(struct row_sorter *sorter, const struct row_words *words) {
    for (int at = 0; at < words->count; at++) {
        sorter->word = &words->words[at];
        group_all(sorter);
        if (at > 0)
            TRY(find_ties(sorter, NULL));
        if (sorter->groups.count == 0)
            break;
        do {
            TRY(run_round(sorter));
            if (sorter->word->text)
                TRY(find_ties(sorter, sorter->word->text));
        } while (sorter->word->text && sorter->groups.count > 0);
    }
    return AKD_OK;
}

akd_status sort_rows(struct column_call *call, const struct row_words *words,
                     struct chosen_rows rows, int64_t *room, struct sorted_rows *sorted) {
    int64_t count = rows.count, most_groups = count / 2 + 2;
    *sorted = (struct sorted_rows){.rows = room, .count = count};
    if (!room)
        TRY(ALLOCATE(call, sorted->rows, count));
    TRY(ALLOCATE(call, sorted->starts, count + 1));
    sorted->starts[0] = sorted->starts[count] = 1;
    if (count == 0)
        return AKD_OK;

    struct row_sorter sorter = {
        .call = call, .sorted = sorted, .unsorted = rows, .is_first_round = true};
    TRY(ALLOCATE(call, sorter.found_groups, steps_for(count) + 1));
    TRY(ALLOCATE(call, sorter.found_rows, steps_for(count)));
    TRY(ALLOCATE(call, sorter.groups.offsets, 3 * most_groups));
    sorter.groups.places = sorter.groups.offsets + most_groups;
    sorter.groups.depths = sorter.groups.places + most_groups;
    TRY(ALLOCATE(call, sorter.keys, count));
    TRY(ALLOCATE(call, sorter.sorted_keys, count));
    TRY(ALLOCATE(call, sorter.rows, count));
    TRY(ALLOCATE(call, sorter.sorted_rows, count));
    TRY(run_rounds(&sorter, words));
    GIVE_BACK(call, sorter.groups.offsets, 3 * most_groups);
    GIVE_BACK(call, sorter.keys, count);
    GIVE_BACK(call, sorter.sorted_keys, count);
    GIVE_BACK(call, sorter.rows, count);
    GIVE_BACK(call, sorter.sorted_rows, count);
    return AKD_OK;
}

/* ---- Ranks ---- */

static void count_step(void *context, int64_t begin, int64_t end) {
    const struct sorted_rows *sorted = context;
    int64_t count = 0;
    for (int64_t at = begin; at < end; at++)
        count += sorted->starts[at];
    sorted->first_ranks[begin / STEP_ROWS] = count;
}

akd_status count_distinct(struct column_call *call, struct sorted_rows *sorted, int64_t *count) {
    TRY(ALLOCATE(call, sorted->first_ranks, steps_for(sorted->count)));
    TRY(loop_over_rows(call, sorted->count, count_step, sorted));
    *count = sum_over_steps(sorted->first_ranks, sorted->count);
    return AKD_OK;
}

struct rank_writer {
    const struct sorted_rows *sorted;
    akd_type type;
    void *ranks;
};

static void rank_step(void *context, int64_t begin, int64_t end) {
    const struct rank_writer writer = *(const struct rank_writer *)context;
    const struct sorted_rows sorted = *writer.sorted;
    int64_t rank = sorted.first_ranks[begin / STEP_ROWS] - 1;
    for (int64_t at = begin; at < end; at++) {
        int64_t row = sorted.rows[at];
        rank += sorted.starts[at];
        if (writer.type == AKD_U8)
            ((uint8_t *)writer.ranks)[row] = (uint8_t)rank;
        else if (writer.type == AKD_U16)
            ((uint16_t *)writer.ranks)[row] = (uint16_t)rank;
        else if (writer.type == AKD_U32)
            ((uint32_t *)writer.ranks)[row] = (uint32_t)rank;
        else
            ((uint64_t *)writer.ranks)[row] = (uint64_t)rank;
    }
}

akd_status write_ranks(struct column_call *call, const struct sorted_rows *sorted, akd_type type,
                       void *ranks) {
    return loop_over_rows(call, sorted->count, rank_step,
                          &(struct rank_writer){sorted, type, ranks});
}
