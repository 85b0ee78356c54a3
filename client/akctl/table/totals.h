/* Tells a row that may hold a table's totals, by its label. Such a row would double a sum and win
 * any max. */
#ifndef AKCTL_TOTALS_H
#define AKCTL_TOTALS_H

#include <endian.h>

#include "sample.h"

/* A label is a row's first cell that is not empty, or its last, as wc and du write it. */
enum label_place {
    LABEL_FIRST = 1,
    LABEL_LAST = 2,
    /* Any row may be a film called Total Recall, but "Total for March" comes last. */
    LABEL_IF_LAST_ROW = 4
};

/* Gives the places at which the record has such a label. `label` gets the first of them. */
unsigned totals_find_labels(const struct record *record, struct text_span *label);
/* The places at which the sample has such labels, in rows that total nothing. */
unsigned totals_find_plain_labels(struct table_sample sample, const struct choice_list *wanted);

/* False for most raw cells that are no such label. Five bytes must be readable. */
static inline bool totals_may_label(const char *cell) {
#define LETTERS(a, b, c, d) \
    ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)
    if (*cell >= '0' && *cell <= '9')
        return false;
    uint32_t start;
    cell += *cell == '"';
    memcpy(&start, cell, sizeof start);
    start = le32toh(start) | LETTERS(' ', ' ', ' ', ' ');
    return (start == LETTERS('t', 'o', 't', 'a')) | (start == LETTERS('g', 'r', 'a', 'n')) |
           (start << 16 == LETTERS(0, 0, 's', 'u')) | (*cell == ' ') | (*cell == '\t') |
           (*cell == '\xC2');
#undef LETTERS
}

#endif
