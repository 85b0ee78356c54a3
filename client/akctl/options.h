/* The command line. One table says how each option is spelled, read and explained. */
#ifndef AKCTL_OPTIONS_H
#define AKCTL_OPTIONS_H

#include <string.h>

#include <akd.h>

#include "date.h"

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

enum quote_use {
    QUOTES_UNKNOWN,
    QUOTES_CSV,
    QUOTES_PLAIN
};

/* What a command can do with a column of words. */
enum word_use {
    WORDS_REFUSED,
    WORDS_ORDERED,
    WORDS_GROUPED
};

/* What -c, -f or --by asks for. */
struct column_choice {
    const char *word;   /* as it was typed, or NULL if only `field` is known */
    size_t name_length; /* of the word without :asc, :desc and :text; 0 for a number */
    int64_t field;      /* from 1. A name's is found in the header */
    enum {
        DIRECTION_USUAL,
        DIRECTION_RISING,
        DIRECTION_FALLING
    } direction;
    bool as_text;
    bool is_optional; /* it is left out unless the header has the name in this very letter case */
    enum word_use words;
};

enum {
    MOST_CHOICES = 64
};

struct choice_list {
    int count;
    struct column_choice items[MOST_CHOICES];
};

enum measure {
    METRIC_UNKNOWN,
    METRIC_IP,
    METRIC_COSINE,
    METRIC_L2
};

struct options {
    char **operands;         /* the words that are not options, ending in NULL */
    unsigned __int128 given; /* a bit for each row of the table */

    const char *output, *indices, *counts, *initial, *reduction, *mask;
    int64_t k, axis, width, memory, ddof;
    const char *quantiles, *method, *bins, *range;
    bool descending, nan_first, smallest, reverse, unsorted, skip_nan, wrap, if_absent;
    bool exclusive, right, with_counts;
    float temperature, top_p, min_p;
    int64_t top_k;
    enum measure metric;
    akd_type type, index_type, result_type;
    enum format format, output_format;

    struct choice_list columns, by;
    const char *missing;
    int64_t skip;
    char delimiter;
    enum decimal_mark decimal;
    bool header, no_header;
    enum date_order date_order;
    enum quote_use quotes;
    enum doubtful_row totals, units, comments;

    /* A command sets these in the copy that it reads one input with. */
    bool one_of_several;     /* options for text may be meant for another input */
    bool lone_column_serves; /* a file of one column need not have the name that is asked for */
    enum word_use words;     /* for `columns` */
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
/* Dies if any was, since it means nothing for `what`. */
void options_refuse(const struct options *options, const char *names, const char *what);
/* The place of --method among the choices, "one|two", from 0. By default it is the first. */
int options_method(const struct options *options, const char *choices);
/* `names` lists long options, each with a space after it. */
const char *options_first_outside(const struct options *options, const char *names);
void options_explain(const char *names);

#define TEXT_OPTIONS \
    "delimiter quotes decimal date-order na header no-header skip comments totals units "
/* The name of the first option for text that was given, or NULL. */
const char *options_for_text(const struct options *options);

/* For a command that orders rows: its columns may be words, and `descending` becomes the direction
 * of those that have none. `names` are the options that it came from. */
void options_order_words(struct options *options, bool descending, const char *names);

/* Of a list whose items commas part. */
static inline int64_t list_length(const char *list) {
    int64_t count = 1;
    for (; *list; list++)
        count += *list == ',';
    return count;
}

/* What FILE:COLUMN and --by take: a name, or a number from 1. */
struct column_choice choice_of_name_or_number(const char *word);

static inline struct column_choice choice_of_name(const char *name) {
    return (struct column_choice){.word = name, .name_length = strlen(name)};
}

#endif
