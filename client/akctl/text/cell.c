#include "cell.h"

#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "amount.h"
#include "decimal.h"
#include "half.h"
#include "report.h"

enum {
    SAFE_DIGITS = 19 /* any number of this many fits 64 bits */
};

/* For a number with more digits, or a larger exponent, than decimal_to_double takes. */
static void parse_long_number(struct text_span digits, bool is_integer, struct text_cell *cell) {
    char *copy = allocated(strndup(digits.start, span_length(digits))), *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    cell->real = strtod(copy, NULL);
    cell->kind = isinf(cell->real) ? CELL_OUT_OF_RANGE : CELL_REAL;
    if (is_integer) {
        char exact[DBL_MAX_10_EXP + 2];
        snprintf(exact, sizeof exact, "%.0f", cell->real);
        errno = 0;
        cell->magnitude = strtoull(copy, NULL, 10);
        if (errno == 0)
            cell->kind = CELL_INTEGER;
        else if (cell->kind == CELL_REAL && strcmp(exact, copy + strspn(copy, "0")) != 0)
            cell->kind = CELL_HUGE_INTEGER;
    }
    free(copy);
}

/* Gives the end of "e-12", or `text` if there is no such thing. */
static const char *take_exponent(const char *text, int64_t *exponent) {
    if ((*text | 0x20) != 'e')
        return text;
    uint64_t magnitude = 0;
    const char *digits = text + 1 + (text[1] == '-' || text[1] == '+');
    const char *end = take_digits(digits, &magnitude);
    /* A long one is left to strtod(). */
    magnitude = end - digits > 9 ? INT32_MAX : magnitude;
    *exponent += text[1] == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
    return end > digits ? end : text;
}

/* A number with no sign, as far as it goes. */
struct numeral {
    const char *end;
    uint64_t digits;
    int64_t whole, decimals, exponent;
    char mark;
    bool too_long; /* for `digits` or `exponent` to be used */
};

static inline __attribute__((always_inline)) struct numeral scan(struct text_span text) {
    struct numeral numeral = {0};
    const char *at = take_digits(text.start, &numeral.digits);
    int64_t zeros = 0;
    numeral.whole = at - text.start;
    if (at < text.end && (*at == '.' || *at == ',')) {
        const char *fraction = at + 1;
        numeral.mark = *at;
        at = take_digits(fraction, &numeral.digits);
        numeral.decimals = at - fraction;
        if (numeral.decimals >= SAFE_DIGITS && numeral.whole == 1 && *text.start == '0')
            for (zeros = 1; fraction[zeros - 1] == '0';)
                zeros++;
    }
    int64_t count = numeral.whole + numeral.decimals;
    numeral.exponent = -numeral.decimals;
    numeral.end = count == 0 ? NULL : at < text.end ? take_exponent(at, &numeral.exponent) : at;
    numeral.too_long = count - zeros > SAFE_DIGITS || llabs(numeral.exponent) > DBL_MAX_10_EXP;
    return numeral;
}

static bool numeral_to_double(const struct numeral *numeral, double *value) {
    return !numeral->too_long &&
           decimal_to_double((struct decimal){numeral->digits, (int)numeral->exponent}, value);
}

/* With no branch, since signs are often random. */
static double with_sign(double magnitude, bool negative) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    bits |= (uint64_t)negative << 63;
    memcpy(&magnitude, &bits, sizeof bits);
    return magnitude;
}

const char *take_fraction(struct text_span text, double *value) {
    bool negative = *text.start == '-';
    struct numeral numeral = scan((struct text_span){text.start + negative, text.end});
    if (numeral.mark != '.' || !numeral_to_double(&numeral, value))
        return NULL;
    *value = with_sign(*value, negative);
    return numeral.end;
}

/* The text has no sign. `mark` is the column's, or 0. */
static bool parse_number(struct text_span text, char mark, struct text_cell *cell) {
    struct numeral numeral = scan(text);
    if (numeral.end != text.end)
        return false;
    bool is_integer = numeral.whole == text.end - text.start;
    cell->magnitude = numeral.digits;
    cell->mark = numeral.mark;
    cell->may_split |= numeral.mark == ',';
    cell->may_group = numeral.decimals == 3 && numeral.whole >= 1 && numeral.whole <= 3 &&
                      *text.start != '0' && text.end - text.start == numeral.whole + 4;
    if (cell->may_group && mark && mark != cell->mark) {
        cell->mark = mark;
        is_integer = true;
    }
    cell->kind = is_integer ? CELL_INTEGER : CELL_REAL;
    if (is_integer ? numeral.too_long : !numeral_to_double(&numeral, &cell->real))
        parse_long_number(text, is_integer, cell);
    return true;
}

static bool parse_amount(struct text_span text, char mark, struct text_cell *cell) {
    struct amount amount;
    if (!amount_parse(text, &amount) ||
        !parse_number(span_of(amount.digits), (char)(mark ? mark : amount.usual_mark), cell))
        return false;
    cell->negative = amount.negative;
    cell->symbol = amount.symbol;
    cell->may_split |= amount.separator == ',' || amount.separator == ' ';
    cell->may_be_word = amount.may_be_code;
    cell->may_group &= !amount.separator && !amount.usual_mark;
    if (amount.separator == ',' || amount.separator == '.')
        cell->mark = amount.separator == ',' ? '.' : ',';
    return true;
}

static struct text_span without_sign(struct text_span text) {
    text.start += text.start < text.end && (*text.start == '-' || *text.start == '+');
    return text;
}

static bool is_not_a_number(struct text_span text) {
    return span_is_word(text, "NA") || span_is_word(without_sign(text), "nan") ||
           span_is_word(text, "NaT");
}

/* Those that pandas reads as missing, and the \N of databases' dumps. */
static bool means_missing(struct text_span text) {
    return is_not_a_number(text) || span_is_word(text, "NULL") || span_is_word(text, "None") ||
           span_is_word(text, "N/A") || span_is_word(text, "#N/A") || span_is_word(text, "#NA") ||
           span_is_word(text, "#N/A N/A") || span_is_word(text, "<NA>") ||
           span_is_word(without_sign(text), "1.#IND") ||
           span_is_word(without_sign(text), "1.#QNAN") || span_is_word(text, "\\N");
}

static void parse_other_than_plain(struct text_span text, const struct cell_form *form,
                                   struct text_cell *cell) {
    struct text_span bare = without_sign(text);
    if (means_missing(text)) {
        cell->kind = CELL_MISSING;
    } else if (parse_date(text.start, text.end, form->order, &cell->date)) {
        cell->kind = CELL_DATE;
        cell->may_be_word = cell->date.may_be_code;
    } else if (span_is_word(bare, "inf") || span_is_word(bare, "infinity")) {
        cell->kind = CELL_REAL;
        cell->real = INFINITY;
        cell->may_be_word = true;
    } else if (span_is_word(text, "true") || span_is_word(text, "false")) {
        cell->kind = CELL_INTEGER;
        cell->magnitude = span_is_word(text, "true");
        cell->is_boolean = cell->may_be_word = true;
    } else if (!parse_amount(text, form->mark, cell)) {
        cell->kind = CELL_TEXT;
    }
}

void cell_parse(struct text_span text, const struct cell_form *form, struct text_cell *cell) {
    *cell = (struct text_cell){.kind = CELL_MISSING};
    if (text.start == text.end || (form->missing && span_is_word(text, form->missing)))
        return;
    cell->negative = *text.start == '-';
    if (!parse_number(without_sign(text), form->mark, cell))
        parse_other_than_plain(text, form, cell);
    cell->real = with_sign(cell->real, cell->negative);
    cell->negative &= cell->kind != CELL_INTEGER || cell->magnitude != 0;
}

struct text_cell cell_of_word(const char *word) {
    size_t length = strlen(word);
    char *padded = allocated(calloc(length + 2 * sizeof(uint64_t), 1));
    memcpy(padded, word, length + 1);
    struct text_span text = span_of(padded), bare = without_sign(text);
    struct text_cell cell;
    cell_parse(text, &(struct cell_form){0}, &cell);
    bool is_plain = cell.kind == CELL_MISSING ? length == 0 || is_not_a_number(text)
                    : cell.kind == CELL_DATE
                        ? !cell.date.is_ambiguous
                        : (isinf(cell.real) && cell.may_be_word) || scan(bare).end == bare.end;
    free(padded);
    return is_plain ? cell : (struct text_cell){.kind = CELL_TEXT};
}

static bool store_float(const struct text_cell *cell, akd_type type, void *destination) {
    double value = cell->kind == CELL_MISSING   ? NAN
                   : cell->kind != CELL_INTEGER ? cell->real
                   : cell->negative             ? -(double)cell->magnitude
                                                : (double)cell->magnitude;
    double stored;
    if (type == AKD_F64)
        stored = *(double *)destination = value;
    else if (type == AKD_F32)
        stored = *(float *)destination = (float)value;
    else
        stored = half_to_double(type, *(uint16_t *)destination = half_from_double(type, value));
    return !isinf(stored) || isinf(value);
}

static bool store_integer(const struct text_cell *cell, akd_type type, void *destination) {
    uint64_t magnitude = cell->magnitude;
    if (cell->kind == CELL_REAL && fabs(cell->real) < 0x1p53 && cell->real == trunc(cell->real))
        magnitude = (uint64_t)fabs(cell->real);
    else if (cell->kind != CELL_INTEGER)
        return false;
    int bits = 8 * (int)size_of(type);
    bool is_signed =
        type == AKD_I8 || type == AKD_I16 || type == AKD_I32 || type == AKD_I64 || type == AKD_TIME;
    uint64_t most = type == AKD_BOOL ? 1 : UINT64_MAX >> (64 - bits + is_signed);
    if (magnitude > (!cell->negative ? most : is_signed ? most + 1 : 0))
        return false;
    uint64_t value = cell->negative ? -magnitude : magnitude;
    if (bits == 8)
        *(uint8_t *)destination = (uint8_t)value;
    else if (bits == 16)
        *(uint16_t *)destination = (uint16_t)value;
    else if (bits == 32)
        *(uint32_t *)destination = (uint32_t)value;
    else
        *(uint64_t *)destination = value;
    return true;
}

bool cell_store(const struct text_cell *cell, akd_type type, void *destination) {
    if (cell->kind == CELL_TEXT || cell->kind == CELL_OUT_OF_RANGE || cell->kind == CELL_DATE)
        return false;
    return is_float(type) ? store_float(cell, type, destination)
                          : store_integer(cell, type, destination);
}

bool cell_is_code(struct text_span text, const struct text_cell *cell) {
    bool is_padded = span_length(text) > 1 && *text.start == '0';
    return cell_is_value(cell) && (is_padded || cell->kind == CELL_HUGE_INTEGER) &&
           take_digits(text.start, &(uint64_t){0}) == text.end;
}
