/* Dates and times as people write them, to ticks since 1970 in NumPy's units, and back as ISO 8601.
 */
#ifndef AKCTL_DATE_H
#define AKCTL_DATE_H

#include <stdbool.h>
#include <stdint.h>

#define NOT_A_TIME INT64_MIN

enum time_unit {
    UNIT_NONE,
    UNIT_YEARS,
    UNIT_MONTHS,
    UNIT_WEEKS,
    UNIT_DAYS,
    UNIT_HOURS,
    UNIT_MINUTES,
    UNIT_SECONDS,
    UNIT_MILLISECONDS,
    UNIT_MICROSECONDS,
    UNIT_NANOSECONDS,
    UNIT_PICOSECONDS,
    UNIT_FEMTOSECONDS,
    UNIT_ATTOSECONDS,
    UNIT_COUNT
};

/* NumPy's name: "D", "ns". */
const char *time_unit_name(enum time_unit unit);
/* The length of a unit from weeks down. */
__int128 time_unit_attoseconds(enum time_unit unit);

/* Of the three numbers in a date such as 01/02/2024. */
enum date_order {
    DATE_ORDER_UNKNOWN,
    DATE_ORDER_DMY,
    DATE_ORDER_MDY,
    DATE_ORDER_YMD
};

struct date {
    int64_t seconds; /* in UTC, if it is zoned */
    int64_t attoseconds;
    bool has_time, zoned;
    enum date_order order; /* that it was read in, if that matters */
    bool is_ambiguous;     /* no order was asked for, and another gives another day */
    bool has_short_year;   /* two digits, for 1969 to 2068, as POSIX has it */
    bool may_be_code;      /* as 2011-12 and 12345-01-02 may */
};

/* Takes 2024-01-31, 31.01.2024, 1/31/24, 31-Jan-2024, Wed, January 31st, 2024 and their like, then
 * perhaps a time, then perhaps Z, UTC, GMT or an offset. It reads the numbers in another order only
 * if they make no date in `order`. */
bool parse_date(const char *start, const char *end, enum date_order order, struct date *date);
/* A tick is `multiple` units. False if the date is not a whole number of ticks, or is too far from
 * 1970 for them. */
bool date_to_ticks(const struct date *date, enum time_unit unit, int32_t multiple, int64_t *ticks);

/* Writes up to 48 bytes and gives their end, or NULL if the year has more than nine digits. */
char *print_date(char *text, __int128 ticks, enum time_unit unit);

#endif
