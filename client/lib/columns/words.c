#include "words.h"

#include "distinct.h"
#include "entries.h"

enum {
    WHOLE_NUMBER = -1,
    /* Each limb of a decimal may need two, and the one that ends a word may start the next. */
    MOST_DIGITS_PER_COLUMN = 2 * 2 * WIDEST_NUMBER / 8,
};

/* ---- Codes ---- */

bool narrow_decimals(const char *decimals, int64_t size, const uint8_t *nulls, int64_t count,
                     int64_t *narrowed) {
    int64_t surplus = 0;
    for (int64_t at = 0; at < count; at++, decimals += size) {
        int64_t low = narrowed[at] = load_i64(decimals), sign = low >> 63;
        int64_t high = load_i64(decimals + 8) ^ sign;
        if (size > 16)
            high |= (load_i64(decimals + 16) ^ sign) | (load_i64(decimals + 24) ^ sign);
        surplus |= high & ((int64_t)nulls[at] - 1);
    }
    return surplus == 0;
}

struct code_batch {
    int64_t codes[BATCH_ROWS];
    uint8_t nulls[BATCH_ROWS];
    bool has_nulls;
};

static void read_ranks(const struct row_digit *digit, struct chosen_rows batch,
                       int64_t *restrict codes) {
    const int64_t *restrict ranks = digit->entry_ranks;
    const uint16_t *restrict entries = digit->entry_of_row;
    if (!entries) {
        read_entries(digit->column, batch, codes);
        for (int64_t at = 0; at < batch.count; at++)
            codes[at] = ranks[codes[at]];
    } else {
        for (int64_t at = 0; at < batch.count; at++)
            codes[at] = ranks[entries[row_at(batch, at)]];
    }
}

/* False if a decimal was to be read whole, and is too wide for that. */
static bool read_codes(const struct row_digit *digit, struct chosen_rows batch,
                       struct code_batch *to) {
    const struct arrow_column *column = digit->column;
    to->has_nulls = false;
    if (digit->entry_ranks) {
        read_ranks(digit, batch, to->codes);
        return true;
    }
    char room[BATCH_ROWS * WIDEST_NUMBER];
    const char *elements = read_elements(column, batch, room);
    int64_t size = column->format.size;
    to->has_nulls = read_nulls(column, batch, to->nulls);
    if (!format_is_wide(&column->format)) {
        to->has_nulls |= column->call->kernels->encode(to->codes, to->nulls, elements, batch.count,
                                                       type_format(column->format.type));
        return true;
    }
    if (digit->limb == WHOLE_NUMBER)
        return narrow_decimals(elements, size, to->nulls, batch.count, to->codes);
    /* Only the highest limb has a sign. */
    int64_t flip = digit->limb == size / 8 - 1 ? 0 : INT64_MIN;
    for (int64_t at = 0; at < batch.count; at++)
        to->codes[at] = load_i64(elements + at * size + 8 * digit->limb) ^ flip;
    return true;
}

/* ---- Each column's digits ---- */

struct range_search {
    const struct row_digit *digit;
    struct chosen_rows rows;
    struct code_range *ranges; /* for each step */
    _Atomic bool is_too_wide;
};

static void measure_step(void *context, int64_t begin, int64_t end) {
    struct range_search *search = context;
    struct code_range range = EMPTY_CODE_RANGE;
    for (int64_t at = begin; at < end && !search->is_too_wide; at += BATCH_ROWS) {
        struct chosen_rows batch = batch_of(search->rows, at, end);
        struct code_batch read;
        if (!read_codes(search->digit, batch, &read))
            search->is_too_wide = true;
        search->digit->column->call->kernels->measure(
            &range, read.codes, read.has_nulls ? read.nulls : NULL, batch.count);
    }
    search->ranges[begin / STEP_ROWS] = range;
}

static akd_status measure(const struct row_digit *digit, struct chosen_rows rows,
                          struct code_range *range, bool *is_too_wide) {
    struct column_call *call = digit->column->call;
    struct range_search search = {.digit = digit, .rows = rows};
    TRY(ALLOCATE(call, search.ranges, steps_for(rows.count)));
    TRY(loop_over_rows(call, rows.count, measure_step, &search));
    *range = EMPTY_CODE_RANGE;
    for (int64_t step = 0; step < steps_for(rows.count); step++) {
        const struct code_range *part = &search.ranges[step];
        *range = (struct code_range){smaller(range->least, part->least),
                                     larger(range->greatest, part->greatest),
                                     range->ones | part->ones, range->zeros | part->zeros,
                                     range->has_missing || part->has_missing};
    }
    *is_too_wide = search.is_too_wide;
    return AKD_OK;
}

struct word_planner {
    struct row_words *words;
    struct row_digit *next_digit;
};

static struct row_word *begin_word(struct word_planner *planner) {
    struct row_word *word = &planner->words->words[planner->words->count++];
    *word = (struct row_word){.digits = planner->next_digit};
    return word;
}

static void append_digit(struct word_planner *planner, struct row_word *word,
                         struct row_digit digit) {
    *planner->next_digit++ = digit;
    word->digit_count++;
    word->highest = word->highest * (digit.highest + 1) + digit.highest;
}

static bool fits(const struct row_word *word, uint64_t highest) {
    return (unsigned __int128)word->highest * highest + word->highest + highest <= UINT64_MAX;
}

/* A digit that does not fit starts a new word. The last one still takes its leading bits, which
 * leave fewer ties. */
static void add_digit(struct word_planner *planner, struct row_digit digit) {
    struct row_words *words = planner->words;
    /* A dictionary's indices are read, and so checked, even if it has nothing but nulls. */
    if (digit.highest == 0 && !digit.entry_ranks)
        return;
    struct row_word *word = words->count ? &words->words[words->count - 1] : NULL;
    if (word && !word->text && !fits(word, digit.highest)) {
        struct row_digit leading = digit;
        for (; !fits(word, leading.highest); leading.highest /= 2)
            leading.rule.dropped++;
        if (leading.highest)
            append_digit(planner, word, leading);
        word = NULL;
    }
    append_digit(planner, word && !word->text ? word : begin_word(planner), digit);
}

/* Low bits that all the codes share are left out. */
static void add_range(struct word_planner *planner, struct row_digit digit,
                      struct code_range range) {
    const struct arrow_column *column = digit.column;
    planner->words->highest_is_null = range.has_missing;
    if (range.least > range.greatest)
        return;
    uint64_t span = (uint64_t)range.greatest - (uint64_t)range.least;
    digit.rule = (struct digit_rule){
        .flip = -(uint64_t)column->descending,
        .base = (uint64_t)(column->descending ? ~range.greatest : range.least),
        .shift = span ? (uint32_t)__builtin_ctzll(range.ones & range.zeros) : 0};
    digit.highest = span >> digit.rule.shift;
    if (range.has_missing) {
        /* If every value is taken, a first digit leaves out the last bit, to make room. */
        bool is_full = digit.highest == UINT64_MAX;
        struct row_digit nullable = digit;
        nullable.rule.shift += is_full;
        nullable.highest = (digit.highest >> is_full) + 1;
        nullable.rule.bias = column->nan_first;
        nullable.rule.missing = column->nan_first ? 0 : nullable.highest;
        add_digit(planner, nullable);
        if (!is_full)
            return;
    }
    add_digit(planner, digit);
}

static akd_status add_numbers(struct word_planner *planner, const struct arrow_column *column,
                              struct chosen_rows rows) {
    struct row_digit digit = {.column = column, .limb = WHOLE_NUMBER};
    struct code_range range;
    bool is_too_wide;
    TRY(measure(&digit, rows, &range, &is_too_wide));
    if (!is_too_wide) {
        add_range(planner, digit, range);
        return AKD_OK;
    }
    for (digit.limb = (int)column->format.size / 8 - 1; digit.limb >= 0; digit.limb--) {
        TRY(measure(&digit, rows, &range, &is_too_wide));
        add_range(planner, digit, range);
    }
    return AKD_OK;
}

static akd_status add_entries(struct word_planner *planner, const struct arrow_column *column,
                              const struct arrow_column *entries, const uint16_t *entry_of_row) {
    struct entry_ranks ranks;
    TRY(column->is_ordered ? rank_categories(column, &ranks) : rank_entries(entries, &ranks));
    planner->words->highest_is_null = true;
    add_digit(planner, (struct row_digit){.column = column,
                                          .highest = (uint64_t)ranks.count - 1,
                                          .entry_ranks = ranks.of_entry,
                                          .entry_of_row = entry_of_row});
    return AKD_OK;
}

static akd_status add_column(struct word_planner *planner, const struct arrow_column *column,
                             struct chosen_rows rows) {
    if (column->entries)
        return add_entries(planner, column, column->entries, NULL);
    if (column->format.meaning != MEANS_TEXT)
        return add_numbers(planner, column, rows);
    struct encoded_strings encoded;
    TRY(encode_strings(column, rows, &encoded));
    if (encoded.entry_of_row)
        return add_entries(planner, column, &encoded.entries, encoded.entry_of_row);
    *begin_word(planner) = (struct row_word){.text = column, .highest = UINT64_MAX};
    return AKD_OK;
}

akd_status words_plan(const struct arrow_column *columns, int column_count, struct chosen_rows rows,
                      struct row_words *words) {
    struct word_planner planner = {.words = words};
    int64_t most = (int64_t)column_count * MOST_DIGITS_PER_COLUMN;
    *words = (struct row_words){0};
    TRY(ALLOCATE(columns->call, words->words, most));
    TRY(ALLOCATE(columns->call, planner.next_digit, most));
    for (int at = 0; at < column_count; at++)
        TRY(add_column(&planner, &columns[at], rows));
    if (words->count == 0)
        begin_word(&planner);
    return AKD_OK;
}

/* ---- Each row's word ---- */

void word_compute(const struct row_word *word, struct chosen_rows batch, uint64_t *keys) {
    if (word->digit_count == 0)
        memset(keys, 0, (size_t)batch.count * sizeof *keys);
    for (int at = 0; at < word->digit_count; at++) {
        const struct row_digit *digit = &word->digits[at];
        struct code_batch read;
        if (word->digit_count == 1 && digit->entry_ranks) {
            read_ranks(digit, batch, (int64_t *)keys);
            return;
        }
        read_codes(digit, batch, &read);
        digit->column->call->kernels->append(keys, at ? digit->highest + 1 : 0, read.codes,
                                             read.has_nulls ? read.nulls : NULL, batch.count,
                                             &digit->rule);
    }
}

struct word_writer {
    const struct digit_kernels *kernels;
    const struct row_word *word;
    struct chosen_rows rows;
    char *keys;
    int64_t size;
};

static void write_step(void *context, int64_t begin, int64_t end) {
    const struct word_writer *writer = context;
    for (; begin < end; begin += BATCH_ROWS) {
        struct chosen_rows batch = batch_of(writer->rows, begin, end);
        uint64_t keys[BATCH_ROWS];
        word_compute(writer->word, batch, keys);
        writer->kernels->narrow(writer->keys + begin * writer->size, keys, batch.count,
                                writer->size);
    }
}

akd_status word_write(struct column_call *call, const struct row_word *word,
                      struct chosen_rows rows, akd_type type, void *keys) {
    struct word_writer writer = {call->kernels, word, rows, keys, type_size(type)};
    return loop_over_rows(call, rows.count, write_step, &writer);
}
