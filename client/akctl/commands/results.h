/* A result that is itself a table, such as keys beside their means. In text it has a header if the
 * input had one, and in JSON it is an object with a list for each column. */
#ifndef AKCTL_RESULTS_H
#define AKCTL_RESULTS_H

#include "files/output.h"
#include "table/table.h"

struct result_column {
    struct text_span name;
    const struct text_column *words; /* or NULL, for `element` and `values` */
    struct element element;
    const void *values;
    int64_t stride;      /* elements from one line's to the next's; 0 stands for 1 */
    const int64_t *rows; /* if it is set, line i has the cell of rows[i] */
};

/* Set the first two. */
struct result_table {
    const struct table *input; /* NULL, or closed, if it was not text */
    int64_t lines;
    struct bytes columns;
};

static inline struct result_column result_of(const char *name, akd_type type, const void *values) {
    return (struct result_column){.name = span_of(name), .element.type = type, .values = values};
}

void results_add(struct result_table *results, struct result_column column);
/* Adds those rows of the input's columns from `first` on. */
void results_add_keys(struct result_table *results, int first, const int64_t *rows);
/* Writes them to an output of text or JSON, and frees them. */
void results_write(struct result_table *results, struct output_file *output);

static inline bool output_takes_tables(const struct output_file *output) {
    return output->format == FORMAT_TEXT || output->format == FORMAT_JSON;
}

#endif
