/* The first rows of a text file, which the stages of layout_find walk through. */
#ifndef AKCTL_SAMPLE_H
#define AKCTL_SAMPLE_H

#include "files/source.h"
#include "record.h"
#include "text/cell.h"

enum {
    SAMPLE_RECORDS = 256 /* enough to outnumber any title */
};

/* A place among them. A copy can look ahead, but overwrites the one record. */
struct table_sample {
    const struct file_source *source;
    const struct options *options;
    struct record *record;
    struct dialect dialect;
    struct text_span rest;
    bool ended;
    int64_t next_line, line; /* `line` is the record's */
    int left;
};

/* It starts after --skip, with no delimiter. `newline` gets the file's own. */
struct table_sample sample_take(struct file_source *source, struct record *record,
                                const char **newline);

/* Moves to the next record that is not blank. */
bool sample_step(struct table_sample *sample);
/* The same, past those that are plainly comments too. */
bool sample_step_to_row(struct table_sample *sample);
/* Moves to the first record that has the name, and at least `cells` cells. A comment that only
 * mentions it is passed over. */
bool sample_step_to_name(struct table_sample *sample, const struct column_choice *choice,
                         size_t cells);

struct text_cell sample_cell(const struct table_sample *sample, size_t index);
/* The usual number of cells, and the rows that have it. */
struct sample_shape {
    size_t width, widest;
    int rows, usual_rows, split_rows; /* the last have more than one cell */
    bool ends_as_usual;
};
struct sample_shape sample_measure(struct table_sample sample);

/* ---- For any record ---- */

bool record_has_value(const struct record *record, const char *missing);

enum hash_use {
    HASH_NONE,
    HASH_IN_WORD, /* the record starts as #ff0000 does */
    HASH_ALONE    /* as # paused does */
};
enum hash_use record_hash(const struct record *record);

/* Counts the cells that have the name, in its own letter case if any has, and gives the first. */
int record_count_named(const struct record *record, struct text_span name, bool exactly,
                       size_t *index);
static inline struct text_span choice_name(const struct column_choice *choice) {
    return (struct text_span){choice->word, choice->word + choice->name_length};
}
/* The first that must be found by its name, or NULL. */
const struct column_choice *first_named(const struct choice_list *list);

#endif
