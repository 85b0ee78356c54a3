/* Each candidate delimiter reads the sample, and the reading that fits best wins. */
#include "dialect.h"

#include <inttypes.h>

#include "report.h"

#define CANDIDATES "\t;|,"

/* What the wanted columns say of the table. */
struct dialect_clues {
    const struct column_choice *named; /* one that is in the header, or NULL */
    size_t last_field;                 /* or 0 */
};

/* How well a delimiter fits. Each field counts only between readings that tie in those before. */
struct dialect_fit {
    int rows;      /* of the usual width; 0 if the text is no table this way */
    int by_name;   /* the file's extension promises it */
    int is_tab;    /* which few cells hold */
    int values;    /* cells that are numbers or dates */
    int cleanness; /* less the words that hold another candidate */
};

static int compare_fits(struct dialect_fit one, struct dialect_fit other) {
    return one.rows != other.rows         ? one.rows - other.rows
           : one.by_name != other.by_name ? one.by_name - other.by_name
           : one.is_tab != other.is_tab   ? one.is_tab - other.is_tab
           : one.values != other.values   ? one.values - other.values
                                          : one.cleanness - other.cleanness;
}

/* Where the comma is a decimal mark, spreadsheets put semicolons in a .csv. */
static const char *delimiters_by_name(const struct table_sample *sample) {
    const char *extension = sample->source->extension;
    return strcmp(extension, "csv") == 0                                    ? ",;"
           : strcmp(extension, "tsv") == 0 || strcmp(extension, "tab") == 0 ? "\t"
           : strcmp(extension, "psv") == 0                                  ? "|"
                                                                            : "";
}

static int count_in(struct text_span text, char character) {
    int count = 0;
    for (const char *at = text.start; at < text.end; at++)
        count += *at == character;
    return count;
}

/* As the semicolon is in a web server's log: "Mozilla/5.0 (X11; Linux)". */
static bool is_only_in_quotes_among_spaces(struct table_sample sample) {
    char candidate = sample.dialect.delimiter;
    sample.dialect.delimiter = RUNS_OF_SPACES;
    while (sample_step_to_row(&sample)) {
        int outside = count_in(sample.record->text, candidate);
        for (size_t index = 0; outside && index < sample.record->count; index++)
            if (record_is_quoted(sample.record, index))
                outside -= count_in(record_cell(sample.record, index), candidate);
        if (outside)
            return false;
    }
    return true;
}

static struct dialect_fit fit_rows(struct table_sample sample, struct dialect_clues clues) {
    struct sample_shape shape = sample_measure(sample);
    struct dialect_fit fit = {.by_name =
                                  !!strchr(delimiters_by_name(&sample), sample.dialect.delimiter),
                              .is_tab = sample.dialect.delimiter == '\t'};
    /* A title may have more lines than the table has rows, but it is never at the end. */
    bool is_table =
        2 * (fit.by_name ? shape.split_rows : shape.usual_rows) > shape.rows || shape.ends_as_usual;
    if (is_table && !is_only_in_quotes_among_spaces(sample) &&
        (fit.by_name || shape.widest >= clues.last_field))
        fit.rows = shape.usual_rows;
    if (clues.named)
        fit.rows = sample_step_to_name(&sample, clues.named, 2) ? fit.rows + 1 : 0;
    return fit;
}

static void fit_cells(struct table_sample sample, struct dialect_fit *fit) {
    while (sample_step_to_row(&sample))
        for (size_t index = 0; index < sample.record->count; index++) {
            struct text_cell cell = sample_cell(&sample, index);
            fit->values += cell_is_value(&cell);
            if (cell.kind != CELL_TEXT || record_is_quoted(sample.record, index))
                continue;
            for (const char *other = CANDIDATES; *other; other++)
                fit->cleanness -= span_holds(record_cell(sample.record, index), *other);
        }
}

struct dialect_candidate {
    char delimiter;
    struct dialect_fit fit;
};

/* Gives the best, and in `second` the next best. Cells are read only if rows leave a tie. */
static struct dialect_candidate rank_candidates(struct table_sample sample,
                                                struct dialect_clues clues,
                                                struct dialect_candidate *second) {
    struct dialect_candidate all[sizeof CANDIDATES - 1], best = {0};
    int most = 0, with_most = 0;
    for (size_t at = 0; at < COUNT_OF(all); at++) {
        all[at] =
            (struct dialect_candidate){.delimiter = sample.dialect.delimiter = CANDIDATES[at]};
        if (span_holds(sample.rest, all[at].delimiter))
            all[at].fit = fit_rows(sample, clues);
        with_most = all[at].fit.rows > most ? 1 : with_most + (all[at].fit.rows == most);
        most = all[at].fit.rows > most ? all[at].fit.rows : most;
    }
    *second = best;
    for (struct dialect_candidate *each = all; most > 0 && each < all + COUNT_OF(all); each++) {
        if (each->fit.rows < most)
            continue;
        sample.dialect.delimiter = each->delimiter;
        if (with_most > 1)
            fit_cells(sample, &each->fit);
        if (compare_fits(each->fit, best.fit) > 0) {
            *second = best;
            best = *each;
        } else if (compare_fits(each->fit, second->fit) > 0) {
            *second = *each;
        }
    }
    return best;
}

/* Any text may hold spaces, so those win only where nothing else comes close. */
static bool spaces_fit_better(struct table_sample sample, struct dialect_clues clues,
                              struct dialect_fit best) {
    sample.dialect.delimiter = RUNS_OF_SPACES;
    if (clues.named)
        return best.rows == 0 && sample_step_to_name(&sample, clues.named, 2);
    bool is_promised = *delimiters_by_name(&sample) && clues.last_field == 1;
    return clues.last_field && !best.by_name && !(is_promised && !sample.options->as_matrix) &&
           (sample_measure(sample).split_rows + 1) / 2 > best.rows;
}

static bool ends_in_lone_values(struct table_sample sample, struct dialect_clues clues) {
    enum decimal_mark decimal = sample.options->decimal;
    int lone = 0, count = 0;
    for (sample.dialect.delimiter = NO_DELIMITER; sample_step_to_row(&sample); count++) {
        struct text_cell cell = sample_cell(&sample, 0);
        bool is_whole = !cell.may_split || record_is_quoted(sample.record, 0) ||
                        (decimal && !clues.last_field) ||
                        (decimal == DECIMAL_COMMA && !span_holds(sample.record->text, ' '));
        lone = cell.kind != CELL_TEXT && is_whole ? lone + 1 : 0;
    }
    return lone > 1 || (lone == 1 && count <= 2);
}

/* As uniq -c writes them. Each of 5 EUR and 5 Jan 2024 is also one value. */
static bool ends_in_number_and_words(struct table_sample sample) {
    bool last_is = false;
    for (sample.dialect.delimiter = RUNS_OF_SPACES; sample_step_to_row(&sample);) {
        struct text_cell cell = sample_cell(&sample, 0);
        last_is = sample.record->count > 1 && cell_is_value(&cell) && cell.kind != CELL_DATE;
    }
    return last_is;
}

static char find_delimiter(struct table_sample sample, struct dialect_clues clues, bool is_final) {
    if (sample.options->delimiter)
        return sample.options->delimiter;
    struct dialect_candidate second, best = rank_candidates(sample, clues, &second);
    bool takes_spaces = spaces_fit_better(sample, clues, best.fit);
    bool may_be_one_column = clues.last_field <= 1 && (!clues.named || best.fit.rows <= 1);
    struct table_sample whole = sample;
    whole.dialect.delimiter = NO_DELIMITER;
    if (may_be_one_column && ends_in_lone_values(sample, clues) &&
        (!clues.named || sample_step_to_name(&whole, clues.named, 1))) {
        if (!takes_spaces || clues.named || !ends_in_number_and_words(sample))
            return NO_DELIMITER;
        note("%s: spaces are taken to part the cells; if each line is one value, leave out --field",
             sample.source->name);
    }
    if (takes_spaces)
        return RUNS_OF_SPACES;
    if (!is_final || !second.fit.rows || best.fit.is_tab || best.fit.by_name > second.fit.by_name)
        return best.delimiter;
    if (compare_fits(best.fit, second.fit) == 0)
        die("%s: either %c or %c may part its cells: give --delimiter", sample.source->name,
            best.delimiter, second.delimiter);
    note("%s: %c is taken to part the cells, and not %c", sample.source->name, best.delimiter,
         second.delimiter);
    return best.delimiter;
}

char dialect_guess_delimiter(struct table_sample sample) {
    return find_delimiter(sample, (struct dialect_clues){0}, false);
}

/* Among spaces, "GET / HTTP/1.1" is one cell as CSV has it, and three for awk, by which people
 * count a log's fields. Awk's way is taken if only that finds the wanted cells, or numbers in them.
 */
static void choose_quotes(struct table_sample *sample, const struct choice_list *wanted) {
    struct record plain = {0};
    struct dialect as_awk = sample->dialect;
    as_awk.plain_quotes = true;
    int gain = 0;
    int64_t differing_line = 0;
    for (struct table_sample row = *sample; sample_step_to_row(&row);) {
        record_split(&plain, as_awk, row.record->text, true);
        for (int at = 0; at < wanted->count && plain.count != row.record->count; at++) {
            size_t index = (size_t)wanted->items[at].field - 1;
            struct text_cell cell, quoted = sample_cell(&row, index);
            cell_parse(record_cell(&plain, index), &(struct cell_form){0}, &cell);
            gain += cell_is_value(&cell) + (index < plain.count) - cell_is_value(&quoted) -
                    (index < row.record->count);
            if (!differing_line &&
                !spans_agree(record_raw_cell(&plain, index), record_raw_cell(row.record, index)))
                differing_line = row.line;
        }
    }
    record_free(&plain);
    sample->dialect.plain_quotes = gain > 0;
    if (differing_line)
        note("%s: fields are counted %s, as on line %" PRId64 "; --quotes %s would not",
             sample->source->name, gain > 0 ? "at spaces within quotes too" : "with quotes as one",
             differing_line, gain > 0 ? "csv" : "plain");
}

static struct dialect_clues clues_of(const struct choice_list *wanted) {
    struct dialect_clues clues = {first_named(wanted), 0};
    for (int at = 0; at < wanted->count; at++)
        clues.last_field = (size_t)larger((int64_t)clues.last_field, wanted->items[at].field);
    return clues;
}

void dialect_find(struct table_sample *sample, struct choice_list *wanted) {
    struct dialect_clues clues = clues_of(wanted);
    sample->dialect.delimiter = find_delimiter(*sample, clues, true);
    struct table_sample ahead = *sample;
    if (sample->options->lone_column_serves && clues.named == wanted->items &&
        !sample_step_to_name(&ahead, clues.named, 1) &&
        dialect_guess_delimiter(*sample) == NO_DELIMITER) {
        sample->dialect.delimiter = NO_DELIMITER;
        wanted->items[0].name_length = 0;
    }
    if (sample->dialect.delimiter == RUNS_OF_SPACES && !clues.named && clues.last_field &&
        !sample->options->quotes && span_holds(sample->rest, '"'))
        choose_quotes(sample, wanted);
}
