/* What one cell of text holds: a number, a date, or nothing. */
#ifndef AKCTL_CELL_H
#define AKCTL_CELL_H

#include <endian.h>
#include <string.h>

#include "array.h"
#include "span.h"

/* What a whole column settles, since one cell may not show it. The zero value leaves it all open.
 */
struct cell_form {
    char mark; /* the '.' or ',' before fractions */
    enum date_order order;
    const char *missing; /* one more way to write NA, or NULL */
};

struct text_cell {
    enum {
        CELL_TEXT,
        CELL_MISSING,
        CELL_INTEGER,      /* `negative` and `magnitude` */
        CELL_HUGE_INTEGER, /* past 64 bits, and `real` is not exactly it */
        CELL_REAL,
        CELL_OUT_OF_RANGE, /* past f64 */
        CELL_DATE
    } kind;
    bool negative;
    char mark;        /* the decimal mark that it has, or that its thousands imply */
    bool may_group;   /* as in 1,234: the mark could be a thousands separator */
    bool may_split;   /* a comma or a space lies between its digits */
    bool may_be_word; /* as Inf, True, 2011-12 and 192.168.100.200 may, among words */
    bool is_boolean;  /* the integer 1 or 0 */
    uint32_t symbol;  /* as an amount has it */
    uint64_t magnitude;
    double real;
    struct date date;
};

static inline bool cell_is_value(const struct text_cell *cell) {
    return cell->kind != CELL_TEXT && cell->kind != CELL_MISSING;
}

/* Digits that a number would not keep: a postcode's first zero, or an id past 64 bits. */
bool cell_is_code(struct text_span text, const struct text_cell *cell);

/* Reads trimmed text, after which eight more bytes must be readable. */
void cell_parse(struct text_span text, const struct cell_form *form, struct text_cell *cell);
/* A word of the command line, which is a plain number, NA or a date that can be read one way. */
struct text_cell cell_of_word(const char *word);
/* Reads the likes of -1.5 or 1.5e-3 at the text's start, and gives its end. NULL leaves the text
 * to cell_parse. */
const char *take_fraction(struct text_span text, double *value);
/* Stores a number as the type. False if it is no number or does not fit; floats may round. */
bool cell_store(const struct text_cell *cell, akd_type type, void *destination);

/* Appends the digits at `text` to `*value`, modulo 2^64, and gives their end. It reads eight bytes
 * at a time, so seven past that end must be readable. */
static inline const char *take_digits(const char *text, uint64_t *value) {
    static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (int count = 8; count == 8; text += count) {
        uint64_t word;
        memcpy(&word, text, sizeof word);
        word = le64toh(word) ^ UINT64_C(0x3030303030303030);
        uint64_t others =
            (word | (word + UINT64_C(0x0606060606060606))) & UINT64_C(0xF0F0F0F0F0F0F0F0);
        count = others ? __builtin_ctzll(others) / 8 : 8;
        /* Each step joins neighbouring lanes into one of twice the width. */
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
        word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
        *value = *value * tens[count] + (uint32_t)(word * 10000 + (word >> 32));
    }
    return text;
}

#endif
