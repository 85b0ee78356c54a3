#include "header.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "dialect.h"
#include "report.h"

enum {
    COMPARED_COLUMNS = 64, /* a mask has a bit for each */
    /* The integers that may be years at the heads of columns. */
    FIRST_YEAR = 1800,
    LAST_YEAR = 2100
};

/* ---- A row beside those below it ---- */

static bool has_value(const struct table_sample *row) {
    return record_has_value(row->record, row->options->missing);
}

typedef bool cell_test(const struct table_sample *row, size_t index);

static bool is_word(const struct table_sample *row, size_t index) {
    return sample_cell(row, index).kind == CELL_TEXT;
}

static bool is_value(const struct table_sample *row, size_t index) {
    struct text_cell cell = sample_cell(row, index);
    return cell_is_value(&cell);
}

/* "5x" and "1.2.3" are bad numbers, not names. */
static bool is_name(const struct table_sample *row, size_t index) {
    struct text_span text = record_cell(row->record, index);
    bool has_digit = false, has_letter = false;
    for (const char *at = text.start; at < text.end; at++) {
        has_digit |= isdigit((unsigned char)*at) != 0;
        has_letter |= isalpha((unsigned char)*at) != 0;
    }
    bool starts_as_number = text.start < text.end && isdigit((unsigned char)*text.start);
    return is_word(row, index) && (!has_digit || (has_letter && !starts_as_number));
}

static bool is_date(const struct table_sample *row, size_t index) {
    return sample_cell(row, index).kind == CELL_DATE;
}

static bool is_empty(const struct table_sample *row, size_t index) {
    return span_length(record_cell(row->record, index)) == 0;
}

/* The cell as a plain integer, or -1. */
static int64_t count_at(const struct table_sample *row, size_t index) {
    struct text_cell cell = sample_cell(row, index);
    bool is_plain = cell.kind == CELL_INTEGER && !cell.negative && !cell.symbol && !cell.mark;
    return is_plain && !cell.is_boolean && cell.magnitude <= INT32_MAX ? (int64_t)cell.magnitude
                                                                       : -1;
}

static bool is_year(const struct table_sample *row, size_t index) {
    int64_t count = count_at(row, index);
    return count >= FIRST_YEAR && count <= LAST_YEAR;
}

static bool is_fraction(const struct table_sample *row, size_t index) {
    return sample_cell(row, index).kind == CELL_REAL;
}

static uint64_t columns_where(const struct table_sample *row, cell_test *test) {
    uint64_t columns = 0;
    for (size_t index = 0; index < COMPARED_COLUMNS && index < row->record->count; index++)
        columns |= (uint64_t)test(row, index) << index;
    return columns;
}

/* Those of `columns` in which some row below has such a cell. This and the next leave the record as
 * they found it. */
static uint64_t columns_below(const struct table_sample *row, uint64_t columns, cell_test *test) {
    struct record record = {0};
    struct table_sample below = *row;
    below.record = &record;
    uint64_t left = columns;
    while (left && sample_step_to_row(&below))
        for (size_t index = 0; index < COMPARED_COLUMNS && index < record.count; index++)
            if (left >> index & 1 && test(&below, index))
                left ^= UINT64_C(1) << index;
    record_free(&record);
    return columns ^ left;
}

/* The columns in which the row has such a cell, and those below have values and no word. */
static uint64_t over_values(const struct table_sample *row, cell_test *test) {
    uint64_t columns = columns_below(row, columns_where(row, test), is_value);
    return columns & ~columns_below(row, columns, is_word);
}

/* A name over numbers, or a date over numbers, cannot be of the same column as they are. */
static bool is_surely_header(const struct table_sample *row) {
    uint64_t dates = over_values(row, is_date);
    return over_values(row, is_name) || (dates && !columns_below(row, dates, is_date));
}

/* Whether its cells from `first` on are two or more integers, each `step` more than the last. With
 * a step of 0, any one will do. */
static bool counts_evenly(const struct table_sample *row, size_t first, int64_t step) {
    size_t end = record_filled(row->record);
    for (size_t index = first + 1; index < end; index++) {
        int64_t before = count_at(row, index - 1), count = count_at(row, index);
        step = step ? step : count - before;
        if (before < 0 || count < 0 || step == 0 || count - before != step)
            return false;
    }
    return end >= first + 2;
}

/* Years, or 0, 1, 2 as pandas writes, may head columns whose cells are not like them. */
static bool may_number_the_columns(const struct table_sample *row) {
    uint64_t values = columns_where(row, is_value);
    if (!values || !columns_below(row, values, is_value))
        return false;
    size_t first = (size_t)__builtin_ctzll(values);
    if (columns_where(row, is_year) == values) {
        bool is_series = counts_evenly(row, first, 0);
        struct record record = {0};
        struct table_sample next = *row;
        next.record = &record;
        bool next_is_alike = sample_step_to_row(&next) &&
                             (columns_where(&next, is_year) & values) == values &&
                             (!is_series || counts_evenly(&next, first, 0));
        record_free(&record);
        return !next_is_alike &&
               (is_series || (first > 0 && columns_below(row, values, is_year) != values));
    }
    /* Among spaces, 0 1 is far more often the first point of a curve. */
    return row->dialect.delimiter != RUNS_OF_SPACES && count_at(row, first) <= 1 &&
           counts_evenly(row, first, 1) &&
           (columns_below(row, values, is_fraction) == values ||
            (first > 0 && is_empty(row, 0) && !columns_below(row, 1, is_empty)));
}

/* Some cell of the row comes again in its column, as a name would not. */
static bool recurs_below(const struct table_sample *row) {
    struct record record = {0};
    struct table_sample below = *row;
    below.record = &record;
    bool recurs = false;
    while (!recurs && sample_step_to_row(&below))
        for (size_t index = 0; index < row->record->count; index++)
            recurs |= !is_empty(row, index) &&
                      spans_agree(record_cell(row->record, index), record_cell(&record, index));
    record_free(&record);
    return recurs;
}

/* ---- The title ---- */

static size_t usual_width(struct table_sample sample) {
    struct sample_shape shape = sample_measure(sample);
    return 2 * shape.split_rows > shape.rows || shape.ends_as_usual ? shape.width : 1;
}

static bool ends_in_values(struct table_sample sample) {
    bool last_has = false;
    while (sample_step_to_row(&sample))
        last_has = has_value(&sample) || (last_has && !is_word(&sample, 0));
    return last_has;
}

/* Above a header, a title may have numbers, or be padded to the table's width. */
static bool is_title(struct table_sample row, size_t width, bool above_header) {
    const struct record *record = row.record;
    enum hash_use hash = row.options->comments == DOUBTFUL_KEEP ? HASH_NONE : record_hash(record);
    if (hash == HASH_ALONE || (hash && (record->count != width || row.options->comments)))
        return true;
    if (width > 1 && above_header)
        return record->count < width || record_filled(record) == 1 ||
               2 * record_filled(record) < width;
    if (has_value(&row) || !is_word(&row, 0))
        return false;
    /* Lines of words may be of any length. */
    bool may_be_data = width == 1 || row.dialect.delimiter == RUNS_OF_SPACES;
    if (width > 1)
        return record->count < width && (!may_be_data || ends_in_values(row));
    /* In one column, only its text tells a title from a header above a bad cell. */
    bool looks_like_title = hash || span_holds(record_cell(record, 0), ' ');
    int64_t next_line = row.next_line;
    return sample_step(&row) && is_word(&row, 0) && (looks_like_title || row.line > next_line) &&
           ends_in_values(row);
}

/* Moves past the lines that could be a title. */
static void pass_title(struct table_sample *sample, size_t width, bool above_header) {
    for (struct table_sample ahead = *sample;
         sample_step(&ahead) && is_title(ahead, width, above_header);)
        *sample = ahead;
}

static _Noreturn void die_listing_columns(const struct table_sample *row, const char *problem) {
    char list[1024] = "";
    for (size_t index = 0; index < row->record->count; index++) {
        struct text_span cell = record_cell(row->record, index);
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", index ? ", " : "",
                 QUOTED(cell.start, span_length(cell)));
    }
    die("%s %s\nline %" PRId64 " has %s", row->source->name, problem, row->line, list);
}

/* Lists the cells of the line that is most like a header. */
static _Noreturn void die_listing_first_row(struct table_sample sample, const char *problem) {
    struct table_sample row = sample;
    pass_title(&row, usual_width(row), true);
    if (!sample_step(&row) && (row = sample, !sample_step(&row)))
        die("%s %s: it has no rows", sample.source->name, problem);
    die_listing_columns(&row, problem);
}

/* ---- A header that no name points to ---- */

static void require_one_column(struct table_sample sample, size_t width) {
    struct table_sample row = sample;
    for (pass_title(&row, width, false); sample_step_to_row(&row);)
        if (record_filled(row.record) > 1)
            die_listing_first_row(sample,
                                  sample.dialect.delimiter == ',' && width == 2
                                      ? "has several columns: give --column NAME or --field N"
                                        ", or --decimal comma if it has one of fractions"
                                      : "has several columns: give --column NAME or --field N");
}

static _Noreturn void ask_about_header(const struct table_sample *row) {
    die("%s, line %" PRId64 ": it may name the columns, or be data: give --header or --no-header",
        row->source->name, row->line);
}

/* Judges a first row that is_surely_header could not. */
static bool is_header_after_all(const struct table_sample *row, const struct column_choice *choice,
                                size_t width) {
    size_t index = (size_t)choice->field - 1;
    if (may_number_the_columns(row))
        ask_about_header(row);
    if (!is_name(row, index))
        return false;
    if (choice->words == WORDS_REFUSED)
        return true;
    if (has_value(row) || recurs_below(row) ||
        columns_below(row, UINT64_MAX, is_value) & columns_where(row, is_empty))
        return false;
    if (!choice->as_text && index < COMPARED_COLUMNS &&
        columns_below(row, UINT64_C(1) << index, is_value))
        return true;
    /* It is all words, and so are the rows. Other tools take a plain list to have no header. */
    const char *extension = row->source->extension;
    if ((width > 1 && row->dialect.delimiter != RUNS_OF_SPACES) || strcmp(extension, "csv") == 0 ||
        strcmp(extension, "tsv") == 0)
        ask_about_header(row);
    note("%s: line %" PRId64 " is taken as data; if it is a header, give --header",
         row->source->name, row->line);
    return false;
}

/* What --header means may be a comment, or be a cell short, as R writes it. */
static bool title_is_header(struct table_sample title, int64_t end_line, size_t width) {
    bool is_header = false;
    while (title.next_line < end_line && sample_step(&title))
        is_header = !has_value(&title) &&
                    (record_hash(title.record) ? title.record->count >= width
                                               : title.record->count + 1 == width) &&
                    width > 2;
    return is_header;
}

/* Moves to the header, and says so. If there is none, it only passes any title. */
static bool guess_header(struct table_sample *sample, const struct column_choice *choice,
                         size_t width) {
    const struct options *options = sample->options;
    size_t index = (size_t)choice->field - 1;
    struct table_sample above = *sample, row;
    pass_title(&above, width, true);
    row = above;
    bool found = sample_step(&row) &&
                 (is_surely_header(&row) || (is_name(&row, index) && !has_value(&row) &&
                                             (options->header || choice->words == WORDS_REFUSED)));
    if (!found) {
        /* With no header below it, a line of full width is a row, or is itself the header. */
        above = *sample;
        pass_title(&above, width, false);
        if (options->header && title_is_header(*sample, above.next_line, width)) {
            *sample = above;
            return false;
        }
        row = above;
        found = sample_step(&row) && (options->header || is_surely_header(&row) ||
                                      is_header_after_all(&row, choice, width));
    }
    if (above.next_line > sample->next_line)
        note("%s: what is above line %" PRId64 " is taken as a title", sample->source->name,
             row.line);
    struct text_span name = record_cell(row.record, index);
    if (found && !options->header)
        note("%s: line %" PRId64 " (%s) is taken as the header", sample->source->name, row.line,
             QUOTED(name.start, span_length(name)));
    *sample = found ? row : above;
    return found;
}

/* ---- A header that has a wanted name ---- */

static _Noreturn void die_of_no_column(const struct table_sample *sample, bool is_at_header,
                                       const struct column_choice *choice) {
    char problem[2 * QUOTED_SIZE];
    snprintf(problem, sizeof problem, "has no column %s",
             QUOTED(choice->word, choice->name_length));
    if (is_at_header)
        die_listing_columns(sample, problem);
    struct table_sample guessed = *sample;
    guessed.dialect.delimiter = dialect_guess_delimiter(guessed);
    die_listing_first_row(guessed, problem);
}

/* The name may have been found in a row of data, and not in a header. */
static void check_above_header(struct table_sample row, const struct column_choice *choice,
                               int64_t header_line, size_t cells) {
    struct record record = {0};
    row.record = &record;
    bool is_number = strspn(choice->word, "0123456789") == choice->name_length;
    bool has_full_row = false;
    while (!has_full_row && sample_step_to_row(&row) && row.line < header_line)
        has_full_row = record_filled(&record) >= cells &&
                       (cells > 1 || is_number || choice->words != WORDS_REFUSED);
    record_free(&record);
    if (has_full_row && is_number)
        die("%s has no column named %s: for a column's number, give --field", row.source->name,
            choice->word);
    if (is_number || has_full_row)
        note("%s: line %" PRId64 " is taken as the header, since it has %s", row.source->name,
             header_line, QUOTED(choice->word, choice->name_length));
}

static void move_to_named_header(struct table_sample *sample, const struct column_choice *choice) {
    struct table_sample start = *sample;
    /* A title may be no more than the name. */
    if (!sample_step_to_name(sample, choice, 2) && !sample_step_to_name(sample, choice, 1))
        die_of_no_column(sample, false, choice);
    check_above_header(start, choice, sample->line, record_filled(sample->record));
}

/* Gives its cell in the header, from 1, or 0. */
static int64_t find_name(const struct table_sample *header, struct column_choice *choice) {
    size_t index;
    /* What looked like a suffix may be part of the name. */
    if (choice->word[choice->name_length] &&
        record_count_named(header->record, span_of(choice->word), true, &index)) {
        enum word_use words = choice->words;
        *choice = choice_of_name(choice->word);
        choice->words = words;
    }
    int count =
        record_count_named(header->record, choice_name(choice), choice->is_optional, &index);
    if (count > 1)
        die("%s, line %" PRId64 ": several columns are named %s: give --field",
            header->source->name, header->line, QUOTED(choice->word, choice->name_length));
    if (count == 0 && !choice->is_optional)
        die_of_no_column(header, true, choice);
    return count ? (int64_t)index + 1 : 0;
}

/* ---- How the header lies over the rows ---- */

/* The sample's rows, beside a header of so many cells. */
struct row_lengths {
    int rows, one_longer, overfull; /* the last have a cell beyond the header that is not empty */
    bool has_labels;                /* each starts with a word of its own, or a quoted cell */
    bool ends_in_words;             /* from the header's last column on */
    bool last_is_word;              /* in some row */
};

static struct row_lengths measure_rows(struct table_sample row, size_t cells) {
    struct record record = {0};
    struct text_span labels[SAMPLE_RECORDS];
    struct row_lengths lengths = {.has_labels = true, .ends_in_words = true};
    for (row.record = &record; sample_step_to_row(&row); lengths.rows++) {
        lengths.one_longer += record.count == cells + 1;
        lengths.overfull += record_filled(&record) > cells;
        lengths.ends_in_words &= record.count < cells || is_word(&row, cells - 1);
        lengths.last_is_word |=
            is_word(&row, record.count - 1) && !record_is_quoted(&record, record.count - 1);
        lengths.has_labels &= is_word(&row, 0) || record_is_quoted(&record, 0);
        labels[lengths.rows] = record_cell(&record, 0);
        for (int other = 0; lengths.has_labels && other < lengths.rows; other++)
            lengths.has_labels = !spans_agree(labels[other], labels[lengths.rows]);
    }
    record_free(&record);
    return lengths;
}

/* Gives what to add to a name's place in the header, for its column's place in a row. */
static int align_header(struct table_sample *header, struct table_layout *layout) {
    const char *name = header->source->name;
    size_t cells = record_filled(header->record);
    bool has_spaces = header->dialect.delimiter == RUNS_OF_SPACES;
    int shift = 0;
    if (has_spaces && header->options->comments != DOUBTFUL_KEEP &&
        span_is_word(record_cell(header->record, 0), "#")) {
        shift = -1;
        cells--;
    }
    struct row_lengths lengths = measure_rows(*header, cells);
    bool all_one_longer = lengths.overfull > 0 && lengths.one_longer == lengths.rows;
    layout->width = shift ? cells : header->record->count;
    if (shift && all_one_longer) {
        /* The # may also name a column of row numbers. */
        if (!header->options->comments && (lengths.last_is_word || lengths.ends_in_words))
            die("%s, line %" PRId64 ": its # may start a comment, or name the first column: give "
                "--comments skip or --comments keep",
                name, header->line);
        if (!header->options->comments)
            note("%s: the # on line %" PRId64 " is taken to start a comment; if it names the first "
                 "column, give --comments keep",
                 name, header->line);
        layout->width++;
    } else if (all_one_longer && lengths.has_labels && cells == header->record->count &&
               !(has_spaces && lengths.last_is_word && lengths.ends_in_words)) {
        note("%s: line %" PRId64 " has no name for the first column, as R writes a header", name,
             header->line);
        shift = 1;
        layout->width++;
    } else if (has_spaces && lengths.ends_in_words && lengths.rows > 0) {
        /* As in the output of ps. */
        header->dialect.most_cells = cells;
    }
    return shift;
}

/* The sample is at the header, if there is one. */
static void find_fields(struct table_sample *sample, struct table_layout *layout) {
    struct choice_list *wanted = &layout->wanted;
    int shift = first_named(wanted) ? align_header(sample, layout) : 0, count = 0;
    for (int at = 0; at < wanted->count; at++) {
        struct column_choice choice = wanted->items[at];
        if (choice.name_length && !layout->header_line && !choice.is_optional)
            die_of_no_column(sample, false, &choice);
        if (choice.name_length) {
            int64_t cell = layout->header_line ? find_name(sample, &choice) : 0;
            if (cell + shift <= 0 && !choice.is_optional)
                die_of_no_column(sample, true, &choice);
            choice.field = cell ? cell + shift : 0;
        }
        if (choice.field > shift && choice.field > 0 && layout->header_line) {
            struct text_span name = record_cell(sample->record, (size_t)(choice.field - shift - 1));
            layout->names[count].start = (size_t)(name.start - sample->source->window.data);
            layout->names[count].end = layout->names[count].start + span_length(name);
        }
        if (choice.field > 0)
            wanted->items[count++] = choice;
        layout->last_field = (size_t)larger((int64_t)layout->last_field, choice.field);
    }
    wanted->count = count;
}

/* A row is as wide as the header, or with no header as the first row or most others. Empty cells
 * may follow the header's last, if most rows have them. */
static void find_width(struct table_sample rows, struct table_layout *layout) {
    size_t named = layout->matrix_width;
    struct sample_shape shape = sample_measure(rows);
    size_t usual = 2 * shape.usual_rows > shape.rows ? shape.width : 1;
    if (layout->header_line && usual > layout->width && !measure_rows(rows, layout->width).overfull)
        layout->width = usual;
    layout->width_line = layout->header_line;
    if (!sample_step_to_row(&rows))
        return;
    if (!layout->header_line) {
        layout->width = rows.record->count;
        layout->width_line = rows.line;
    }
    layout->matrix_width = (size_t)larger((int64_t)named, (int64_t)record_filled(rows.record));
    while (!layout->header_line && layout->width < usual && sample_step_to_row(&rows))
        if (rows.record->count == usual) {
            layout->width = usual;
            layout->width_line = rows.line;
        }
}

/* ---- Units ---- */

static bool has_only_bracketed_cells(const struct record *record) {
    for (size_t index = 0; index < record->count; index++) {
        struct text_span cell = record_cell(record, index);
        if (cell.start < cell.end && !(*cell.start == '(' && cell.end[-1] == ')') &&
            !(*cell.start == '[' && cell.end[-1] == ']'))
            return false;
    }
    return record_filled(record) > 0;
}

/* A row of units would pass for data, unless it has a word where a number is wanted. */
static void pass_units(struct table_sample *sample, const struct table_layout *layout) {
    enum doubtful_row choice = sample->options->units;
    struct table_sample row = *sample;
    if (!layout->header_line || choice == DOUBTFUL_KEEP || !sample_step_to_row(&row))
        return;
    bool has_values = has_value(&row), would_pass = true;
    if (has_values && choice != DOUBTFUL_SKIP)
        return;
    uint64_t units = over_values(&row, is_word);
    bool has_units = units || has_only_bracketed_cells(row.record);
    for (int at = 0; at < layout->wanted.count; at++)
        would_pass &= layout->wanted.items[at].words != WORDS_REFUSED ||
                      !is_word(&row, (size_t)layout->wanted.items[at].field - 1);
    if (choice == DOUBTFUL_SKIP && (has_units || !has_values))
        *sample = row;
    else if (choice == DOUBTFUL_SKIP)
        note("%s: line %" PRId64 " has no units, and is read as data", row.source->name, row.line);
    else if (has_units && would_pass && layout->width > 1)
        die("%s, line %" PRId64 ": it may give the columns' units, or be data with a missing "
            "value: give --units skip or --units keep",
            row.source->name, row.line);
}

void header_find(struct table_sample *sample, struct table_layout *layout) {
    const struct options *options = sample->options;
    const struct column_choice *named = first_named(&layout->wanted);
    struct column_choice *first = &layout->wanted.items[0];
    bool has_header = named;
    size_t width = usual_width(*sample);
    if (!first->name_length && !first->field) {
        require_one_column(*sample, width);
        first->field = 1;
    } else {
        layout->is_ragged =
            !named && sample->dialect.delimiter == RUNS_OF_SPACES && !options->as_matrix;
    }
    if (named)
        move_to_named_header(sample, named);
    else if (!options->no_header)
        has_header = guess_header(sample, first, width);

    layout->width = layout->matrix_width = 1;
    if (has_header) {
        if (options->as_matrix && is_empty(sample, 0))
            die("%s, line %" PRId64 ": the first column has no name, so it may hold labels: name "
                "it, or cut it off",
                sample->source->name, sample->line);
        layout->header_line = sample->line;
        layout->width = sample->record->count;
        layout->matrix_width = record_filled(sample->record);
    }
    find_fields(sample, layout);
    pass_units(sample, layout);
    find_width(*sample, layout);
}
