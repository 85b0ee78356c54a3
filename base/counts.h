/* Arithmetic on counts, for cutting work into parts. */
#ifndef AKD_COUNTS_H
#define AKD_COUNTS_H

#include <stdint.h>

static inline int64_t smaller(int64_t one, int64_t other) {
    return one < other ? one : other;
}

static inline int64_t larger(int64_t one, int64_t other) {
    return one > other ? one : other;
}

/* How many parts of `unit` hold `count`, which is not negative. A small job, with one part, pays
 * for no division. */
static inline int64_t divide_up(int64_t count, int64_t unit) {
    if (count > 0 && count <= unit)
        return 1;
    unit = larger(unit, 1);
    return (count + unit - 1) / unit;
}

#endif
