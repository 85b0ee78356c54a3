#include "date.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define DAY_SECONDS 86400
#define MOST_DECIMALS 18 /* of a second */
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

__int128 time_unit_attoseconds(enum time_unit unit) {
    return (__int128)units[unit].seconds * power_of_ten(MOST_DECIMALS - units[unit].decimals);
}

/* ---- Words and numbers ---- */

struct date_cursor {
    const char *at, *end;
};

static bool is_digit_at(const struct date_cursor *cursor) {
    return cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';
}

static bool take(struct date_cursor *cursor, char character) {
    bool found = cursor->at < cursor->end && *cursor->at == character;
    cursor->at += found;
    return found;
}

static bool take_spaces(struct date_cursor *cursor) {
    const char *start = cursor->at;
    while (take(cursor, ' '))
        continue;
    return cursor->at > start;
}

/* What parts a month's name from the numbers beside it. */
static bool take_gap(struct date_cursor *cursor) {
    bool has_mark = take(cursor, '-') || take(cursor, '/') || take(cursor, '.');
    has_mark |= take(cursor, ',');
    return take_spaces(cursor) || has_mark;
}

struct date_number {
    int64_t value;
    int digits;
};

static struct date_number take_up_to(struct date_cursor *cursor, int most_digits) {
    struct date_number number = {0};
    for (; number.digits < most_digits && is_digit_at(cursor); number.digits++)
        number.value = number.value * 10 + (*cursor->at++ - '0');
    return number;
}

/* Takes from `least` to `most` digits. Gives -1 if there are fewer. */
static int take_number(struct date_cursor *cursor, int least, int most) {
    struct date_number number = take_up_to(cursor, most);
    return number.digits < least ? -1 : (int)number.value;
}

/* Takes a word that is one of the names, or at least `least` letters of it, in either case. Gives
 * its number from 1, or 0. */
static int take_name(struct date_cursor *cursor, const char *const *names, size_t least) {
    size_t length = 0;
    while (cursor->at + length < cursor->end && (unsigned)((cursor->at[length] | 0x20) - 'a') < 26)
        length++;
    for (int at = 0; length >= least && names[at]; at++)
        if ((*cursor->at | 0x20) == *names[at] && strncasecmp(cursor->at, names[at], length) == 0) {
            cursor->at += length;
            return at + 1;
        }
    return 0;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static int take_month(struct date_cursor *cursor) {
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    return take_name(cursor, months, 3);
}

static void pass_weekday(struct date_cursor *cursor) {
    static const char *const days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday",    NULL};
    if (take_name(cursor, days, 3))
        take_gap(cursor);
}

static void pass_ordinal(struct date_cursor *cursor) {
    take_name(cursor, NAMES("st", "nd", "rd", "th"), 2);
}

/* ---- The time of day ---- */

static bool take_zone(struct date_cursor *cursor, struct date *date) {
    struct date_cursor ahead = *cursor;
    take(&ahead, ' ');
    date->zoned =
        take(&ahead, 'Z') || take(&ahead, 'z') || take_name(&ahead, NAMES("utc", "gmt"), 3);
    bool behind = take(&ahead, '-');
    if (behind || take(&ahead, '+')) {
        int hours = take_number(&ahead, 2, 2);
        int minutes = take(&ahead, ':') || is_digit_at(&ahead) ? take_number(&ahead, 2, 2) : 0;
        if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59)
            return false;
        date->seconds += (behind ? 1 : -1) * (hours * 3600 + minutes * 60);
        date->zoned = true;
    }
    if (date->zoned)
        *cursor = ahead;
    return true;
}

/* Gives 1 for AM, 2 for PM, or 0. */
static int take_half_of_day(struct date_cursor *cursor) {
    static const char narrow_space[] = "\xE2\x80\xAF"; /* which Unicode's locales write there */
    struct date_cursor ahead = *cursor;
    if (!take(&ahead, ' ') && ahead.end - ahead.at > 3 && memcmp(ahead.at, narrow_space, 3) == 0)
        ahead.at += 3;
    int half = take_name(&ahead, NAMES("am", "pm"), 2);
    if (half)
        *cursor = ahead;
    return half;
}

static bool take_time(struct date_cursor *cursor, bool hour_serves, struct date *date) {
    int hour = take_number(cursor, 1, 2);
    bool has_minute = take(cursor, ':');
    int minute = has_minute ? take_number(cursor, 2, 2) : 0;
    bool has_second = take(cursor, ':');
    int second = has_second ? take_number(cursor, 2, 2) : 0;
    if (has_second && (take(cursor, '.') || take(cursor, ','))) {
        struct date_number fraction = take_up_to(cursor, MOST_DECIMALS);
        if (fraction.digits == 0)
            return false;
        date->attoseconds = fraction.value * power_of_ten(MOST_DECIMALS - fraction.digits);
    }
    int half = take_half_of_day(cursor);
    if (hour < 0 || hour > (half ? 12 : 23) || minute < 0 || minute > 59 || second < 0 ||
        second > 59 || !(has_minute || half || hour_serves))
        return false;
    date->seconds += (half ? hour % 12 + 12 * (half - 1) : hour) * 3600 + minute * 60 + second;
    date->has_time = true;
    return take_zone(cursor, date);
}

/* ---- The day ---- */

static bool is_leap(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static const int days_before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};

static bool is_day(int64_t year, int64_t month, int64_t day) {
    return month >= 1 && month <= 12 && day >= 1 &&
           day <= days_before_month[month] - days_before_month[month - 1] +
                      (month == 2 && is_leap(year));
}

/* timegm() would take the 30th of February, and takes longer than all the rest of a row. */
static bool add_day(struct date *date, int64_t year, int64_t month, int64_t day) {
    /* The calendar repeats every 400 years. So many of those make any year positive. */
    const int64_t cycles = LAST_YEAR / 400 + 2, cycle_days = 146097, days_to_1970 = 719162;
    if (!is_day(year, month, day))
        return false;
    int64_t past = year - 1 + 400 * cycles;
    int64_t days = past * 365 + past / 4 - past / 100 + past / 400 + days_before_month[month - 1] +
                   (month > 2 && is_leap(year)) + day - 1;
    date->seconds += (days - cycles * cycle_days - days_to_1970) * DAY_SECONDS;
    return true;
}

static int64_t full_year(struct date_number year) {
    return year.digits != 2 ? year.value : year.value + (year.value < 69 ? 2000 : 1900);
}

static bool take_year_last(struct date_cursor *cursor, int month, int64_t day, struct date *date) {
    struct date_number year = take_up_to(cursor, 4);
    date->has_short_year = year.digits == 2;
    return (year.digits == 2 || year.digits == 4) && add_day(date, full_year(year), month, day);
}

/* January 31, 2024; Jan 2024; and Jan 31 10:00:00 2024, as date(1) writes it. */
static bool take_after_month(struct date_cursor *cursor, int month, struct date *date) {
    if (!take_gap(cursor))
        return false;
    struct date_number day = take_up_to(cursor, 4);
    if (day.digits == 4)
        return cursor->at == cursor->end && add_day(date, day.value, month, 1);
    pass_ordinal(cursor);
    if (!take_gap(cursor))
        return false;
    bool time_is_next = cursor->end - cursor->at > 2 && cursor->at[2] == ':';
    return (!time_is_next || (take_time(cursor, false, date) && take_spaces(cursor))) &&
           take_year_last(cursor, month, day.value, date);
}

/* 2024-01-31, 2024-Jan-31 and 2024-01. */
static bool take_after_year(struct date_cursor *cursor, int64_t year, struct date *date) {
    if (!take(cursor, '-') && !take(cursor, '/') && !take(cursor, '.'))
        return false;
    char separator = cursor->at[-1];
    const char *start = cursor->at;
    int month = is_digit_at(cursor) ? take_number(cursor, 1, 2) : take_month(cursor);
    bool has_day = take(cursor, separator);
    date->may_be_code |= !has_day;
    return (has_day || (separator == '-' && cursor->at == cursor->end && cursor->at > start + 1)) &&
           add_day(date, year, month, has_day ? take_number(cursor, 1, 2) : 1);
}

static bool add_day_in_order(struct date *date, const struct date_number numbers[3],
                             enum date_order order) {
    static const struct {
        int year, month, day;
    } places[] = {
        [DATE_ORDER_DMY] = {2, 1, 0}, [DATE_ORDER_MDY] = {2, 0, 1}, [DATE_ORDER_YMD] = {0, 1, 2}};
    struct date_number year = numbers[places[order].year];
    date->order = order;
    return year.digits >= 2 && add_day(date, full_year(year), numbers[places[order].month].value,
                                       numbers[places[order].day].value);
}

/* 31/01/2024, 1/31/24 and their like. The year comes first only if it is asked to, or must. */
static bool take_three_numbers(struct date_cursor *cursor, struct date_number first,
                               enum date_order order, struct date *date) {
    if (!take(cursor, '/') && !take(cursor, '-') && !take(cursor, '.'))
        return false;
    char separator = cursor->at[-1];
    struct date_number numbers[3] = {first, take_up_to(cursor, 2)};
    if (!take(cursor, separator))
        return false;
    numbers[2] = take_up_to(cursor, 4);
    date->has_short_year = numbers[2].digits == 2;
    date->may_be_code = date->has_short_year && separator != '/';
    bool is_version = separator == '.' && first.digits + numbers[1].digits < 4;
    if (date->has_short_year ? is_version : numbers[2].digits != 4)
        return false;
    if (order && add_day_in_order(date, numbers, order))
        return true;
    if (!add_day_in_order(date, numbers, DATE_ORDER_DMY))
        return add_day_in_order(date, numbers, DATE_ORDER_MDY) ||
               add_day_in_order(date, numbers, DATE_ORDER_YMD);
    if (first.value == numbers[1].value && !order)
        date->order = DATE_ORDER_UNKNOWN;
    date->is_ambiguous = !order && first.value != numbers[1].value && first.value <= 12;
    return true;
}

static bool take_day(struct date_cursor *cursor, enum date_order order, struct date *date) {
    if (!is_digit_at(cursor)) {
        pass_weekday(cursor);
        int month = take_month(cursor);
        if (month)
            return take_after_month(cursor, month, date);
    }
    bool is_negative = take(cursor, '-');
    struct date_number first = take_up_to(cursor, 9);
    if (first.digits + is_negative >= 4) {
        date->may_be_code = is_negative || first.digits > 4;
        return take_after_year(cursor, is_negative ? -first.value : first.value, date);
    }
    if (is_negative || first.digits == 0 || first.digits == 3)
        return false;
    struct date_cursor ahead = *cursor;
    pass_ordinal(&ahead);
    take_gap(&ahead);
    int month = take_month(&ahead);
    if (!month)
        return take_three_numbers(cursor, first, order, date);
    take_gap(&ahead);
    *cursor = ahead;
    return take_year_last(cursor, month, first.value, date);
}

bool parse_date(const char *start, const char *end, enum date_order order, struct date *date) {
    struct date_cursor cursor = {start, end};
    *date = (struct date){0};
    if (!take_day(&cursor, order, date))
        return false;
    if (cursor.at == end || date->has_time)
        return cursor.at == end;
    bool is_iso = take(&cursor, 'T') || take(&cursor, 't');
    /* A web server's log has a colon there. */
    if (!is_iso && !take(&cursor, ':')) {
        take(&cursor, ',');
        if (!take_spaces(&cursor))
            return false;
    }
    return take_time(&cursor, is_iso, date) && cursor.at == end;
}

/* ---- Ticks ---- */

bool date_to_ticks(const struct date *date, enum time_unit unit, int32_t multiple, int64_t *ticks) {
    int decimals = units[unit].decimals;
    __int128 time = (__int128)date->seconds * power_of_ten(decimals);
    if (date->attoseconds) {
        int64_t least = power_of_ten(MOST_DECIMALS - decimals);
        if (date->attoseconds % least)
            return false;
        time += date->attoseconds / least;
    }
    int64_t tick = units[unit].seconds * multiple;
    if (tick != 1) {
        if (tick == 0 || time % tick)
            return false;
        time /= tick;
    }
    *ticks = (int64_t)time;
    return *ticks == time && *ticks != NOT_A_TIME;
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
