#include "print.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "decimal.h"
#include "half.h"

#define EIGHT_DIGITS UINT64_C(100000000)

/* The eight digits of a number, one in each byte, with the first in the lowest. Each step splits
 * every lane in two, dividing by a multiplication and a shift. */
static uint64_t spread_digits(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007F0000007F);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (twos - tens * 10) << 8;
}

static char *store_digits(char *text, uint64_t digits, int skipped) {
    uint64_t characters = htole64((digits | UINT64_C(0x3030303030303030)) >> 8 * skipped);
    memcpy(text, &characters, sizeof characters);
    return text + 8 - skipped;
}

static char *print_unsigned(char *text, uint64_t value) {
    uint64_t groups[2];
    int count = 0;
    for (; value >= EIGHT_DIGITS; value /= EIGHT_DIGITS)
        groups[count++] = value % EIGHT_DIGITS;
    uint64_t first = spread_digits(value);
    text = store_digits(text, first, __builtin_ctzll(first | UINT64_C(1) << 56) / 8);
    while (count > 0)
        text = store_digits(text, spread_digits(groups[--count]), 0);
    return text;
}

char *print_integer(char *text, int64_t value) {
    *text = '-';
    return print_unsigned(text + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* These copy a fixed length, which is quicker than the exact one: PRINT_BYTES leaves room. */
enum {
    DIGITS_BYTES = 24
};

static char *print_with_exponent(char *text, const char *digits, int count, int exponent) {
    text[0] = digits[0];
    text[1] = '.';
    memcpy(text + 2, digits + 1, DIGITS_BYTES);
    text += count + (count > 1);
    *text++ = 'e';
    *text++ = exponent < 0 ? '-' : '+';
    *text = '0';
    return print_unsigned(text + (abs(exponent) < 10), (uint64_t)abs(exponent));
}

/* `whole` digits come before the point. */
static char *print_plain(char *text, const char *digits, int count, int whole) {
    memset(text, '0', DIGITS_BYTES);
    if (whole <= 0) {
        text[1] = '.';
        memcpy(text + 2 - whole, digits, DIGITS_BYTES);
        return text + 2 - whole + count;
    }
    if (whole >= count) {
        memcpy(text, digits, (size_t)count);
        return text + whole;
    }
    memcpy(text, digits, DIGITS_BYTES);
    text[whole] = '.';
    memcpy(text + whole + 1, digits + whole, DIGITS_BYTES);
    return text + count + 1;
}

static char *print_float(char *text, akd_type type, double value) {
    if (isnan(value))
        return stpcpy(text, "nan");
    /* "-0" would read back as an integer, with no sign. */
    if (value == 0)
        return stpcpy(text, signbit(value) ? "-0.0" : "0");
    *text = '-';
    text += value < 0;
    if (isinf(value))
        return stpcpy(text, "inf");
    struct decimal decimal = decimal_shortest(type, fabs(value));
    char digits[2 * DIGITS_BYTES] = {0};
    int count = (int)(print_unsigned(digits, decimal.digits) - digits);
    int whole = count + decimal.exponent;
    /* From here up, plain digits would claim more precision than the type has. */
    if (whole < -3 || fabs(value) >= (type == AKD_F64 ? 0x1p53 : 0x1p24))
        return print_with_exponent(text, digits, count, whole - 1);
    return print_plain(text, digits, count, whole);
}

static char *print_time(char *text, const struct element *element, int64_t ticks) {
    if (ticks == NOT_A_TIME)
        return stpcpy(text, element->meaning == TIME_INTEGER ? "nan" : "NaT");
    char *end = element->meaning >= TIME_DATE
                    ? print_date(text, (__int128)ticks * element->multiple, element->unit)
                    : NULL;
    if (end && element->meaning == TIME_UTC_DATE)
        *end++ = 'Z';
    return end ? end : print_integer(text, ticks);
}

char *print_element(char *text, const struct element *element, const void *value) {
    switch (element->type) {
    case AKD_BOOL:
        return stpcpy(text, *(const uint8_t *)value ? "true" : "false");
    case AKD_U8:
        return print_unsigned(text, *(const uint8_t *)value);
    case AKD_I8:
        return print_integer(text, *(const int8_t *)value);
    case AKD_U16:
        return print_unsigned(text, *(const uint16_t *)value);
    case AKD_I16:
        return print_integer(text, *(const int16_t *)value);
    case AKD_U32:
        return print_unsigned(text, *(const uint32_t *)value);
    case AKD_I32:
        return print_integer(text, *(const int32_t *)value);
    case AKD_U64:
        return print_unsigned(text, *(const uint64_t *)value);
    case AKD_I64:
        return print_integer(text, *(const int64_t *)value);
    case AKD_F16:
    case AKD_BF16:
        return print_float(text, element->type,
                           half_to_double(element->type, *(const uint16_t *)value));
    case AKD_F32:
        return print_float(text, AKD_F32, *(const float *)value);
    case AKD_F64:
        return print_float(text, AKD_F64, *(const double *)value);
    default:
        return print_time(text, element, *(const int64_t *)value);
    }
}

char *print_json_element(char *text, const struct element *element, const void *value) {
    char plain[PRINT_BYTES + 1];
    *print_element(plain, element, value) = '\0';
    if (strcmp(plain, "nan") == 0 || strcmp(plain, "NaT") == 0)
        return stpcpy(text, "null");
    bool is_string =
        strstr(plain, "inf") || (element->type == AKD_TIME && element->meaning >= TIME_DATE);
    const char *mark = is_string ? "\"" : "";
    return stpcpy(stpcpy(stpcpy(text, mark), plain), mark);
}
