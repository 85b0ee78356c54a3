/* A table's rows as a series of words, which order them as a string's letters do.
 *
 * Each column gives one *digit* or more: a number's distance from the column's least, or a
 * dictionary entry's rank. A *word* packs as many digits as 64 bits hold, so most tables need one.
 * Strings with many distinct values give text words instead: see text_words.h. */
#ifndef AKD_COLUMN_WORDS_H
#define AKD_COLUMN_WORDS_H

#include "read.h"

struct row_digit {
    const struct arrow_column *column;
    uint64_t highest;
    struct digit_rule rule;
    int limb;                     /* of a wide decimal, or WHOLE_NUMBER */
    const int64_t *entry_ranks;   /* NULL for a number */
    const uint16_t *entry_of_row; /* NULL unless akd found the entries itself */
};

struct row_word {
    const struct arrow_column *text; /* if it is set, there are no digits */
    const struct row_digit *digits;
    int digit_count;
    uint64_t highest;
};

struct row_words {
    struct row_word *words; /* at least one */
    int count;
    /* For a single column that goes last: whether the highest key is a null's. It is unknown for a
     * text word. */
    bool highest_is_null;
};

/* The words are valid for those rows alone. */
akd_status words_plan(const struct arrow_column *columns, int column_count, struct chosen_rows rows,
                      struct row_words *words);

/* For a word of digits, and a batch. */
void word_compute(const struct row_word *word, struct chosen_rows batch, uint64_t *keys);

/* The same for any number of rows, on all threads, in that unsigned type. */
akd_status word_write(struct column_call *call, const struct row_word *word,
                      struct chosen_rows rows, akd_type type, void *keys);

static inline akd_type unsigned_type_for(uint64_t highest) {
    return highest <= UINT8_MAX    ? AKD_U8
           : highest <= UINT16_MAX ? AKD_U16
           : highest <= UINT32_MAX ? AKD_U32
                                   : AKD_U64;
}

/* The low 64 bits of each wide decimal. False if one that is not null has more. */
bool narrow_decimals(const char *decimals, int64_t size, const uint8_t *nulls, int64_t count,
                     int64_t *narrowed);

#endif
