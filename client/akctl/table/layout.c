#include "layout.h"

#include "dialect.h"
#include "header.h"
#include "report.h"
#include "totals.h"

static void list_wanted(struct choice_list *wanted, const struct options *options) {
    *wanted = options->columns;
    /* With no field, it stands for the only column that there is. */
    if (wanted->count == 0)
        wanted->items[wanted->count++] = (struct column_choice){.field = options->as_matrix};
    for (int at = 0; at < wanted->count; at++)
        wanted->items[at].words = options->words;
    for (int at = 0; at < options->by.count; at++) {
        wanted->items[wanted->count] = options->by.items[at];
        wanted->items[wanted->count++].words = WORDS_GROUPED;
    }
    if (options->no_header && first_named(wanted))
        die_of_usage("--no-header cannot go with a column's name: give its number");
}

static void check_suffixes(const struct column_choice *choice) {
    if (choice->direction && choice->words != WORDS_ORDERED)
        die_of_usage("%s has a direction, but no order is asked of it", choice->word);
    if (choice->as_text && choice->words == WORDS_REFUSED)
        die_of_usage("%s is text, but numbers or dates are needed here", choice->word);
}

static bool may_show_mark(struct text_span text) {
    while (text.start < text.end && *text.start != '.' && *text.start != ',')
        text.start++;
    return text.start < text.end;
}

static void survey_cells(struct table_sample sample, struct table_layout *layout) {
    while (sample_step_to_row(&sample))
        for (size_t index = 0; index < sample.record->count; index++) {
            struct text_span text = record_raw_cell(sample.record, index);
            if (layout->has_values && !may_show_mark(text))
                continue;
            struct text_cell cell = sample_cell(&sample, index);
            bool shows_mark = !cell.may_group && !cell.may_be_word;
            layout->has_values |= cell_is_value(&cell);
            layout->has_decimal_point |= cell.mark == '.' && shows_mark;
            layout->has_decimal_comma |= cell.mark == ',' && shows_mark;
        }
}

void layout_find(struct table_layout *layout, struct file_source *source) {
    const struct options *options = source->options;
    *layout = (struct table_layout){.comments = options->comments, .totals = options->totals};
    list_wanted(&layout->wanted, options);

    struct record record = {0};
    struct table_sample sample = sample_take(source, &record, &layout->newline);
    dialect_find(&sample, &layout->wanted);
    header_find(&sample, layout);
    layout->dialect = sample.dialect;
    layout->preamble = (size_t)(sample.rest.start - source->window.data);
    layout->first_line = sample.next_line;
    /* One column of text has no other cells to show whether its quotes are stray ones. */
    layout->trusts_quotes = options->quotes == QUOTES_CSV ||
                            (layout->width == 1 && strcmp(source->extension, "csv") == 0);
    for (int at = 0; at < layout->wanted.count; at++)
        check_suffixes(&layout->wanted.items[at]);

    survey_cells(sample, layout);
    if (!options->totals && layout->width > 1)
        layout->plain_labels = totals_find_plain_labels(sample, &layout->wanted);
    record_free(&record);
}
