/* The command line. One table says how each option is spelled, read and explained. */
#ifndef AKCTL_OPTIONS_H
#define AKCTL_OPTIONS_H

#include <akd.h>

#define NOT_GIVEN INT64_MIN

/* In the order of their names in the table. */
enum format {
    FORMAT_UNKNOWN,
    FORMAT_TEXT,
    FORMAT_NPY,
    FORMAT_RAW,
    FORMAT_JSON
};

enum decimal_mark {
    DECIMAL_UNKNOWN,
    DECIMAL_POINT,
    DECIMAL_COMMA
};

enum doubtful_row {
    DOUBTFUL_REFUSE,
    DOUBTFUL_SKIP,
    DOUBTFUL_KEEP
};

enum measure {
    METRIC_UNKNOWN,
    METRIC_IP,
    METRIC_COSINE,
    METRIC_L2
};

struct options {
    char **operands; /* the words that are not options, ending in NULL */
    uint64_t given;  /* a bit for each row of the table */

    const char *output, *indices, *counts, *initial, *reduction;
    int64_t k, axis, width;
    bool descending, nan_first, smallest, reverse, unsorted, skip_nan, wrap, if_absent;
    bool exclusive, right;
    float temperature, top_p, min_p;
    int64_t top_k;
    enum measure metric;
    akd_type type, index_type, result_type;
    enum format format, output_format;

    const char *column, *missing;
    int64_t field, skip;
    char delimiter;
    enum decimal_mark decimal;
    bool header, no_header;
    enum doubtful_row totals, units;

    /* A command sets these in the copy that it reads one input with. */
    bool one_of_several;     /* options for text may be meant for another input */
    bool lone_column_serves; /* a file of one column need not have the name of `column` */
    bool as_matrix;          /* every cell of each row is read */
    bool keeps_lines;        /* for table_line_of */

    const char *only;
    uint64_t seed;
    int64_t cases, max_length;
    bool verbose;

    const char *device, *socket;
    int64_t threads;
    double timeout, interval;
    bool profile, json, help, version;
};

/* Dies of wrong usage. */
void options_parse(int count, char **arguments, struct options *options);
/* Whether any of these was. Each name has a space after it. */
bool options_were_given(const struct options *options, const char *names);
/* `names` lists long options, each with a space after it. */
const char *options_first_outside(const struct options *options, const char *names);
void options_explain(const char *names);

/* The name of the first option for text that is set, or NULL. */
static inline const char *options_for_text(const struct options *options) {
    return options->column      ? "column"
           : options->field     ? "field"
           : options->delimiter ? "delimiter"
           : options->decimal   ? "decimal"
           : options->missing   ? "na"
           : options->header    ? "header"
           : options->no_header ? "no-header"
           : options->skip      ? "skip"
           : options->totals    ? "totals"
           : options->units     ? "units"
                                : NULL;
}

#endif
