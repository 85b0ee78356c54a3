#include "totals.h"

#include <inttypes.h>
#include <math.h>

#include "report.h"

enum {
    SUMMED_COLUMNS = 64
};
/* A total of rounded figures may be out by this share. */
#define TOLERANCE 0.02

/* Gives 0, LABEL_IF_LAST_ROW, or `place`. */
static unsigned match_label(struct text_span label, enum label_place place) {
    static const char *const words[] = {"total",     "totals",      "subtotal", "subtotals",
                                        "sub-total", "grand total", "sum"};
    int initial = label.start < label.end ? *label.start | 0x20 : 0;
    if (initial != 't' && initial != 's' && initial != 'g')
        return 0;
    label.end -= label.end[-1] == ':';
    for (size_t at = 0; at < COUNT_OF(words); at++) {
        size_t length = strlen(words[at]);
        if (span_is_word(label, words[at]))
            return place;
        if (place == LABEL_FIRST && span_length(label) > length && label.start[length] == ' ' &&
            strncasecmp(label.start, words[at], length) == 0)
            return LABEL_IF_LAST_ROW;
    }
    return 0;
}

unsigned totals_find_labels(const struct record *record, struct text_span *label) {
    if (record->count < 2)
        return 0;
    struct text_span first = record_cell(record, 0), last = record_cell(record, record->count - 1);
    for (size_t index = 1; first.start == first.end && index < record->count; index++)
        first = record_cell(record, index);
    unsigned at_first = match_label(first, LABEL_FIRST), at_last = match_label(last, LABEL_LAST);
    *label = at_first == LABEL_FIRST || !at_last ? first : last;
    return at_first | at_last;
}

/* A row's numbers, or a sum of them. The two readings are for 1,234 and its like. */
struct row_sums {
    double columns[SUMMED_COLUMNS][2];
    int rows;
};

static void add_row(struct row_sums *sums, const struct record *record) {
    for (size_t index = 0; index < SUMMED_COLUMNS && index < record->count; index++)
        for (int reading = 0; reading < 2; reading++) {
            struct text_cell cell;
            double value;
            cell_parse(record_cell(record, index), &(struct cell_form){.mark = ".,"[reading]},
                       &cell);
            if (cell_is_value(&cell) && cell_store(&cell, AKD_F64, &value))
                sums->columns[index][reading] += value;
        }
    sums->rows++;
}

static bool is_near(double one, double other) {
    return one != 0 && fabs(one - other) <= TOLERANCE * fabs(one);
}

/* Whether the row has the sum of the rows between these two running sums, in any of the columns. */
static bool is_total_of(const struct row_sums *row, const struct row_sums *from,
                        const struct row_sums *to, uint64_t columns) {
    for (int index = 0; index < SUMMED_COLUMNS && to->rows > from->rows; index++)
        for (int reading = 0; reading < 2 && columns >> index & 1; reading++)
            if (is_near(row->columns[index][reading],
                        to->columns[index][reading] - from->columns[index][reading]))
                return true;
    return false;
}

static bool has_empty_cell(const struct record *record, size_t width) {
    for (size_t index = 0; index < width; index++)
        if (span_length(record_cell(record, index)) == 0)
            return true;
    return false;
}

static unsigned labels_in(const struct record *record) {
    struct text_span label;
    return totals_find_labels(record, &label) & (LABEL_FIRST | LABEL_LAST);
}

static bool has_any_label(struct table_sample sample) {
    while (sample_step_to_row(&sample))
        if (labels_in(sample.record))
            return true;
    return false;
}

unsigned totals_find_plain_labels(struct table_sample sample, const struct choice_list *wanted) {
    if (!has_any_label(sample))
        return 0;
    /* The first column often numbers the rows, and 1 + 2 is 3. */
    uint64_t columns = ~UINT64_C(1);
    for (int at = 0; at < wanted->count; at++)
        columns |= wanted->items[at].field == 1;
    const struct row_sums none = {0};
    struct row_sums all = none, at_last_label = none, latest = none;
    unsigned places = 0, last_places = 0;
    int labelled = 0;
    int64_t first_line = 0;
    size_t width = 0;
    /* A total is of the rows above it, or of those since the last, or of those up to the next. */
    for (; sample_step_to_row(&sample); width = width ? width : record_filled(sample.record)) {
        last_places = labels_in(sample.record);
        if (!last_places) {
            add_row(&all, sample.record);
            continue;
        }
        struct row_sums row = none;
        add_row(&row, sample.record);
        if (has_empty_cell(sample.record, width) || is_total_of(&row, &none, &all, columns) ||
            is_total_of(&row, &at_last_label, &all, columns) ||
            is_total_of(&latest, &at_last_label, &all, columns))
            return 0;
        latest = row;
        at_last_label = all;
        places |= last_places;
        first_line = labelled++ ? first_line : sample.line;
    }
    bool is_whole = sample.ended && sample.left > 0;
    /* A lone one may total rows that are out of sight, or have left it. */
    if (is_total_of(&latest, &at_last_label, &all, columns) ||
        (labelled == 1 && (!is_whole || last_places == LABEL_FIRST)))
        return 0;
    note("%s: line %" PRId64 " totals no other rows, so it and any like it are read as data",
         sample.source->name, first_line);
    return places;
}
