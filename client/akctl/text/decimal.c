/* 10^n is 5^n and a shift, so for all but very large and very small numbers the conversions are
 * exact in 128-bit integers. The rest go through the C library. */
#include "decimal.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "half.h"

typedef unsigned __int128 wide;

enum {
    MOST_FIVES_IN_64_BITS = 27,
    MOST_FIVES_IN_128_BITS = 55
};

/* Below 2^53 a division of doubles would do. But floats that were printed in full have 15 to 17
 * digits, and a branch among those cannot be predicted. */
#define SHORT_NUMBER UINT64_C(100000000000000)

static wide powers_of_five[MOST_FIVES_IN_128_BITS + 1];

/* Before any thread starts. */
__attribute__((constructor)) static void find_powers_of_five(void) {
    for (int at = 0; at <= MOST_FIVES_IN_128_BITS; at++)
        powers_of_five[at] = at ? 5 * powers_of_five[at - 1] : 1;
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

bool decimal_to_double(struct decimal decimal, double *value) {
    int fives = abs(decimal.exponent);
    if (fives > MOST_FIVES_IN_64_BITS)
        return false;
    uint64_t power = (uint64_t)powers_of_five[fives];
    if (decimal.exponent >= 0) {
        *value = (double)((wide)decimal.digits * power) * power_of_two(fives);
    } else if ((decimal.digits < SHORT_NUMBER && power >> 53 == 0) || decimal.digits == 0) {
        *value = (double)(int64_t)decimal.digits / (double)(int64_t)power * power_of_two(-fives);
    } else {
        /* The quotient has 62 or 63 bits. Its last, set by any remainder, breaks false ties. */
        int shift = 62 + __builtin_clzll(decimal.digits) - __builtin_clzll(power);
        wide dividend = (wide)decimal.digits << shift;
        int64_t quotient = (int64_t)(dividend / power);
        quotient |= (wide)quotient * power != dividend;
        *value = (double)quotient * power_of_two(-fives - shift);
    }
    return true;
}

static bool reads_back(akd_type type, struct decimal decimal, double value) {
    char text[48];
    snprintf(text, sizeof text, "%llue%d", (unsigned long long)decimal.digits, decimal.exponent);
    return value == (type == AKD_F64 ? strtod(text, NULL)
                     : type == AKD_F32
                         ? strtof(text, NULL)
                         : half_to_double(type, half_from_double(type, strtod(text, NULL))));
}

static struct decimal shortest_by_trial(akd_type type, double value) {
    /* A normal double keeps any 15 digits, so a shorter form shows as zeros at their end. */
    for (int decimals = type == AKD_F64 && isnormal(value) ? 14 : 0;; decimals++) {
        char text[48], *at = text;
        snprintf(text, sizeof text, "%.*e", decimals, value);
        struct decimal nearest = {0};
        for (; *at != 'e'; at++)
            if (isdigit((unsigned char)*at))
                nearest.digits = nearest.digits * 10 + (uint64_t)(*at - '0');
        nearest.exponent = (int)strtol(at + 1, NULL, 10) - decimals;
        if (reads_back(type, nearest, value))
            return nearest;
        /* A power of two has more room above it than below. */
        nearest.digits++;
        if (reads_back(type, nearest, value))
            return nearest;
    }
}

/* number * 2^twos * 5^fives, rounded down and then made odd if it was not whole. */
static uint64_t scale(uint64_t number, int twos, int fives) {
    wide product = (wide)number * powers_of_five[fives];
    if (twos >= 0)
        return (uint64_t)product << twos;
    return (uint64_t)(product >> -twos) | (product << (128 + twos) != 0);
}

/* Giulietti's Schubfach: at the right power of ten, the interval that rounds to the value holds
 * at least one integer and at most one multiple of ten. All is counted in quarters. */
static struct decimal shortest_with_zeros(akd_type type, double value) {
    int fraction_bits = type == AKD_F64 ? 52 : type == AKD_F32 ? 23 : half_fraction_bits(type);
    int least = type == AKD_F64 ? -1022 : type == AKD_F32 ? -126 : half_least_exponent(type);
    int top = ilogb(value), twos = (top > least ? top : least) - fraction_bits;
    bool power = top > least && value == power_of_two(top);
    /* The logarithm of the interval's width: 2^twos, or 3/4 of that below a power of two. */
    int exponent = (twos * 1262611 - (power ? 524031 : 0)) >> 22;
    if (exponent > 0 || -exponent * 7 / 3 + fraction_bits + 4 > 128 || exponent - twos >= 128)
        return shortest_by_trial(type, value);

    uint64_t significand = (uint64_t)(int64_t)(value * power_of_two(-twos)), odd = significand & 1;
    uint64_t lower = scale(4 * significand - 2 + power, twos - exponent, -exponent) + odd;
    uint64_t upper = scale(4 * significand + 2, twos - exponent, -exponent) - odd;
    uint64_t exact = scale(4 * significand, twos - exponent, -exponent);
    uint64_t units = exact / 4, tens = units / 10;
    bool down = lower <= 40 * tens, up = 40 * tens + 40 <= upper;
    if (tens > 0 && down != up)
        return (struct decimal){tens + up, exponent + 1};
    down = lower <= 4 * units;
    up = 4 * units + 4 <= upper;
    bool nearer_up = exact + (units & 1) > 4 * units + 2;
    return (struct decimal){units + (down != up ? up : nearer_up), exponent};
}

struct decimal decimal_shortest(akd_type type, double value) {
    struct decimal decimal = shortest_with_zeros(type, value);
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    return decimal;
}
