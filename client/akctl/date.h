/* ISO 8601 dates and times, to and from ticks since 1970 in NumPy's units. */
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

struct date {
    int64_t seconds; /* in UTC, if it is zoned */
    int32_t nanoseconds;
    bool has_time, zoned;
};

/* Takes 2024-01-31 or 2024/01/31, then perhaps a time, then perhaps Z, UTC or an offset. */
bool parse_date(const char *start, const char *end, struct date *date);
/* False if the date is not a whole number of the unit, or is too far from 1970 for it. */
bool date_to_ticks(const struct date *date, enum time_unit unit, int64_t *ticks);

/* Writes up to 48 bytes and gives their end, or NULL if the year has more than nine digits. */
char *print_date(char *text, __int128 ticks, enum time_unit unit);

#endif
