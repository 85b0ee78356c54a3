#include "date.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define DAY_SECONDS 86400
#define SECOND_NANOSECONDS 1000000000
#define LAST_YEAR 999999999

static const struct {
    const char *name;
    int64_t seconds; /* 0 where they vary */
    int decimals;    /* a tick is 10^-decimals of those seconds */
    int fields;      /* how many of year, month, day, hour, minute and second are printed */
} units[UNIT_COUNT] = {{"", 0, 0, 0},
                       {"Y", 0, 0, 1},
                       {"M", 0, 0, 2},
                       {"W", 7 * DAY_SECONDS, 0, 3},
                       {"D", DAY_SECONDS, 0, 3},
                       {"h", 3600, 0, 4},
                       {"m", 60, 0, 5},
                       {"s", 1, 0, 6},
                       {"ms", 1, 3, 6},
                       {"us", 1, 6, 6},
                       {"ns", 1, 9, 6},
                       {"ps", 1, 12, 6},
                       {"fs", 1, 15, 6},
                       {"as", 1, 18, 6}};

const char *time_unit_name(enum time_unit unit) {
    return units[unit].name;
}

static int64_t power_of_ten(int exponent) {
    int64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

struct date_cursor {
    const char *at, *end;
};

static bool take(struct date_cursor *cursor, char character) {
    bool found = cursor->at < cursor->end && *cursor->at == character;
    cursor->at += found;
    return found;
}

/* Takes from `least` to `most` digits. Gives -1 if there are fewer. */
static int take_number(struct date_cursor *cursor, int least, int most) {
    int value = 0, count = 0;
    for (; count < most && cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';
         count++)
        value = value * 10 + *cursor->at++ - '0';
    return count < least ? -1 : value;
}

/* timegm() would take the 30th of February, and takes longer than all the rest of a row. */
static bool take_day(struct date_cursor *cursor, int64_t *days) {
    static const int before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int year = take_number(cursor, 4, 4);
    if (year < 1 || !(take(cursor, '-') || take(cursor, '/')))
        return false;
    char separator = cursor->at[-1];
    int month = take_number(cursor, 1, 2);
    int day = take(cursor, separator) ? take_number(cursor, 1, 2) : -1;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (month < 1 || month > 12 || day < 1 ||
        day > before_month[month] - before_month[month - 1] + (leap && month == 2))
        return false;
    int past = year - 1, days_to_1970 = 719162;
    *days = past * 365 + past / 4 - past / 100 + past / 400 + before_month[month - 1] +
            (leap && month > 2) + day - 1 - days_to_1970;
    return true;
}

static bool take_time(struct date_cursor *cursor, struct date *date) {
    int hour = take_number(cursor, 1, 2);
    int minute = take(cursor, ':') ? take_number(cursor, 2, 2) : -1;
    bool has_second = take(cursor, ':');
    int second = has_second ? take_number(cursor, 2, 2) : 0;
    if (has_second && (take(cursor, '.') || take(cursor, ','))) {
        const char *start = cursor->at;
        int fraction = take_number(cursor, 1, 9);
        date->nanoseconds = (int32_t)(fraction * power_of_ten(9 - (int)(cursor->at - start)));
    }
    date->seconds += hour * 3600 + minute * 60 + second;
    return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60 &&
           date->nanoseconds >= 0;
}

static bool take_zone(struct date_cursor *cursor, struct date *date) {
    take(cursor, ' ');
    if (take(cursor, 'U'))
        return take(cursor, 'T') && take(cursor, 'C');
    if (take(cursor, 'Z') || take(cursor, 'z'))
        return true;
    bool behind = take(cursor, '-');
    int hours = behind || take(cursor, '+') ? take_number(cursor, 2, 2) : -1;
    int minutes = take(cursor, ':') || cursor->at < cursor->end ? take_number(cursor, 2, 2) : 0;
    date->seconds += (behind ? 1 : -1) * (hours * 3600 + minutes * 60);
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
}

bool parse_date(const char *start, const char *end, struct date *date) {
    struct date_cursor cursor = {start, end};
    int64_t days;
    if (!take_day(&cursor, &days))
        return false;
    *date = (struct date){.seconds = days * DAY_SECONDS};
    date->has_time = take(&cursor, 'T') || take(&cursor, 't') || take(&cursor, ' ');
    if (date->has_time && !take_time(&cursor, date))
        return false;
    date->zoned = date->has_time && cursor.at < end;
    return (!date->zoned || take_zone(&cursor, date)) && cursor.at == end;
}

bool date_to_ticks(const struct date *date, enum time_unit unit, int64_t *ticks) {
    int decimals = units[unit].decimals;
    __int128 time = (__int128)date->seconds * SECOND_NANOSECONDS + date->nanoseconds;
    int64_t tick = units[unit].seconds * power_of_ten(9 - decimals);
    return tick > 0 && time % tick == 0 &&
           !__builtin_mul_overflow(time / tick, power_of_ten(decimals - 9), ticks) &&
           *ticks != NOT_A_TIME;
}

/* Rounds down, and leaves a remainder that is not negative. */
static __int128 divide(__int128 value, int64_t divisor, int64_t *remainder) {
    *remainder = (int64_t)((value % divisor + divisor) % divisor);
    return (value - *remainder) / divisor;
}

char *print_date(char *text, __int128 ticks, enum time_unit unit) {
    struct tm parts = {0};
    int64_t rest = 0;
    __int128 year;
    if (units[unit].seconds) {
        __int128 seconds =
            divide(ticks, power_of_ten(units[unit].decimals), &rest) * units[unit].seconds;
        if (seconds != (time_t)seconds || !gmtime_r(&(time_t){(time_t)seconds}, &parts))
            return NULL;
        year = (__int128)parts.tm_year + 1900;
    } else {
        year = 1970 + divide(ticks, unit == UNIT_MONTHS ? 12 : 1, &rest);
        parts.tm_mon = (int)rest;
    }
    if (unit == UNIT_NONE || year > LAST_YEAR || year < -LAST_YEAR)
        return NULL;
    int fields[] = {parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec};
    text += sprintf(text, "%04d", (int)year);
    for (int at = 0; at < units[unit].fields - 1; at++) {
        *text++ = "--T::"[at];
        *text++ = (char)('0' + fields[at] / 10);
        *text++ = (char)('0' + fields[at] % 10);
    }
    if (units[unit].decimals)
        text += sprintf(text, ".%0*" PRId64, units[unit].decimals, rest);
    return text;
}
