/* A reduction's last stage: a whole row's partial takes in `initial`, is checked, and is rounded
 * once to the result's type. */
#ifndef AKD_COMMON_OUTCOME_H
#define AKD_COMMON_OUTCOME_H

#include "common/partial.h"

/* A reducer has only one way to fail: a sum or product overflows, or a position is not found. */
struct outcome {
    u64 bits; /* the result, extended with zeros */
    bool fault;
};

INLINE struct partial partial_of_initial(struct reducer reducer) {
    if (!reducer_has(reducer, REDUCE_INITIAL))
        return partial_identity(reducer);
    if (reducer.operator_kind != OPERATOR_EXTREME &&
        !reducer_has(reducer, REDUCE_MEAN | REDUCE_COUNT))
        reducer.input = reducer.result;
    return partial_of_element(reducer, reducer.initial, 0);
}

/* The inverse of extreme_key(). */
INLINE u64 extreme_element(struct reducer reducer, u64 key) {
    struct element_format format = reducer.input;
    u64 sign = format_sign_bit(format), rank = extreme_orient(reducer, key);
    if (format_has_nan(format) && key == 0)
        return format_nan(format);
    if (format.kind == KIND_FLOAT)
        return rank ^ (rank >= sign ? sign : format_mask(format));
    return format_is_signed(format) ? rank ^ sign : rank;
}

INLINE struct outcome extreme_finish(struct reducer reducer, struct partial row, i64 first_index) {
    struct partial initial = partial_of_initial(reducer);
    bool has_initial = initial.position != NO_POSITION;
    bool row_wins = row.position != NO_POSITION && (!has_initial || row.value < initial.value);
    struct outcome outcome = {format_nan(reducer.input), false};
    if (reducer_has(reducer, REDUCE_POSITION)) {
        outcome.bits = row_wins ? (u64)first_index + row.position : NO_POSITION;
        outcome.fault = !row_wins && reducer_has(reducer, REDUCE_MUST_FIND);
    } else if (row_wins || has_initial) {
        outcome.bits = extreme_element(reducer, row_wins ? row.value : initial.value);
    }
    return outcome;
}

/* `high` and `low` are the halves of a signed 128-bit number. */
INLINE struct outcome integer_narrow(struct reducer reducer, u64 high, u64 low) {
    struct outcome outcome = {low & format_mask(reducer.result), false};
    u64 fill = integer_is_negative(outcome.bits, reducer.result) ? ~(u64)0 : 0;
    bool fits = high == fill && low == (outcome.bits | (fill & ~format_mask(reducer.result)));
    outcome.fault = !fits && !reducer_has(reducer, REDUCE_WRAP);
    return outcome;
}

INLINE struct outcome integer_product_finish(struct reducer reducer, struct partial total) {
    bool negative = (total.extra & PRODUCT_NEGATIVE) != 0;
    /* Any high half but 0 or -1 is out of every type's range. */
    u64 high = (total.extra & PRODUCT_TOO_LARGE) != 0 ? 1 : negative ? ~(u64)0 : 0;
    return integer_narrow(reducer, high, negative ? 0 - total.value : total.value);
}

#ifndef AKD_NO_F64

/* The sum of 2^40 integers has at most 105 bits, so both parts are exact and one rounding is all.
 */
INLINE double integer_sum_to_f64(struct partial total) {
    i64 upper = (i64)(total.extra << (64 - F64_FRACTION_BITS) | total.value >> F64_FRACTION_BITS);
    return (double)upper * f64_power_of_two(F64_FRACTION_BITS) +
           (double)(i64)(total.value & F64_FRACTION);
}

INLINE u64 float_finish(struct reducer reducer, struct partial total, i64 length) {
    double number = f64_of_bits(total.value);
    if (reducer.operator_kind == OPERATOR_FLOAT_PRODUCT)
        return float_round(number, (i64)total.extra, reducer.result);

    bool has_initial = reducer_has(reducer, REDUCE_INITIAL);
    if (reducer.operator_kind == OPERATOR_INTEGER_SUM)
        number = integer_sum_to_f64(total);
    else if (!has_initial || partial_of_initial(reducer).skipped != 0)
        number += 0.0; /* what `initial` is by default */
    if (reducer_has(reducer, REDUCE_MEAN))
        number /= (double)(length + (has_initial ? 1 : 0) - (i64)total.skipped);
    return float_round(number, 0, reducer.result);
}

#endif

/* `length` is the row's, and `first_index` is what a position of 0 is reported as. */
INLINE struct outcome partial_finish(struct reducer reducer, struct partial row, i64 length,
                                     i64 first_index) {
    if (reducer.operator_kind == OPERATOR_EXTREME)
        return extreme_finish(reducer, row, first_index);
    struct partial total = partial_combine(reducer, row, partial_of_initial(reducer));
    if (reducer.operator_kind == OPERATOR_INTEGER_PRODUCT)
        return integer_product_finish(reducer, total);

    struct outcome outcome = {0, false};
    if (reducer_has(reducer, REDUCE_TRUTH))
        outcome.bits = (total.value != 0) != reducer_has(reducer, REDUCE_ZEROS) ? 1 : 0;
    else if (reducer.operator_kind == OPERATOR_INTEGER_SUM && !reducer_has(reducer, REDUCE_MEAN))
        outcome = integer_narrow(reducer, total.extra, total.value);
#ifndef AKD_NO_F64
    else
        outcome.bits = float_finish(reducer, total, length);
#else
    (void)length;
#endif
    return outcome;
}

#endif
