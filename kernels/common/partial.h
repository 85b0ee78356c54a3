/* The five operators that serve the ten reductions, on every device.
 *
 * A `struct partial` is the reduction of some of a row's elements. A kernel makes each element's,
 * combines them, and hands the whole row's to partial_finish() in outcome.h. The two float
 * operators must combine in the order below; the others give the same result in any order.
 *
 * A row is cut into leaves of LEAF_LENGTH elements. In a leaf, lane j of LEAF_LANES takes elements
 * j, j + LEAF_LANES, ... in turn, and the lanes fold by halves: j with j + 16, then j with j + 8,
 * and so on. Leaves combine in a tree of adjacent pairs. What is missing counts as the identity. */
#ifndef AKD_COMMON_PARTIAL_H
#define AKD_COMMON_PARTIAL_H

#include "common/float_bits.h"

#define LEAF_LENGTH 512
#define LEAF_LANES 32

#define OPERATOR_FLOAT_SUM 0       /* sum, mean */
#define OPERATOR_FLOAT_PRODUCT 1   /* prod */
#define OPERATOR_INTEGER_SUM 2     /* sum, mean; and on any type: any, all, count_nonzero */
#define OPERATOR_INTEGER_PRODUCT 3 /* prod */
#define OPERATOR_EXTREME 4         /* min, max, argmin, argmax */

/* What a reducer's `options` may hold. */
#define REDUCE_SKIP_NAN 0x001U
#define REDUCE_INITIAL 0x002U
#define REDUCE_WRAP 0x004U
#define REDUCE_MEAN 0x008U
#define REDUCE_COUNT 0x010U     /* add up 1 for each element that is not zero */
#define REDUCE_ZEROS 0x020U     /* with COUNT: for each that is zero, and turn TRUTH round */
#define REDUCE_TRUTH 0x040U     /* with COUNT: the result is whether there was any */
#define REDUCE_LARGEST 0x080U   /* the extreme is the largest element */
#define REDUCE_POSITION 0x100U  /* the result is the extreme's index */
#define REDUCE_MUST_FIND 0x200U /* with POSITION: to find nothing is a fault, and not -1 */

/* A reduction, as kernels see it. A kernel that is compiled for one operator or input format sets
 * those fields to constants, and the other cases fold away. */
struct reducer {
    u64 initial; /* of the result's format for a sum or product, and else of the input's */
    u32 operator_kind;
    u32 options;
    struct element_format input, result;
};

/*                   value                 extra                 position     skipped
 * float sum         f64 bits                                                 NaNs left out
 * float product     f64 bits, as split    exponent
 * integer sum       low 64 bits           high 64 bits, signed
 * integer product   magnitude, wrapped    PRODUCT_ flags
 * extreme           key; the lowest wins                        in the row */
struct partial {
    u64 value, extra, position, skipped;
};

#define PRODUCT_NEGATIVE 1U
#define PRODUCT_TOO_LARGE 2U
/* The position of an extreme of no elements. Min and max give any other the position 0. */
#define NO_POSITION (~(u64)0)

INLINE bool reducer_has(struct reducer reducer, u32 option) {
    return (reducer.options & option) != 0;
}

/* Whether an integer sum adds 1 for each element that is not zero, as a sum of bools does too. */
INLINE bool reducer_counts(struct reducer reducer) {
    return reducer_has(reducer, REDUCE_COUNT) || reducer.input.kind == KIND_BOOL;
}

/* Whether it must keep to the order of leaves and their tree. */
INLINE bool reducer_is_ordered(struct reducer reducer) {
    return reducer.operator_kind <= OPERATOR_FLOAT_PRODUCT;
}

INLINE u64 format_mask(struct element_format format) {
    return ~(u64)0 >> (64 - format.bits);
}

INLINE bool format_is_signed(struct element_format format) {
    return format.kind == KIND_SIGNED || format.kind == KIND_TIME;
}

INLINE bool format_has_nan(struct element_format format) {
    return format.kind == KIND_FLOAT || format.kind == KIND_TIME;
}

/* Here and below, an element is its bits, extended with zeros. */
INLINE bool element_is_nan(u64 bits, struct element_format format) {
    if (format.kind == KIND_FLOAT)
        return (bits & ~format_sign_bit(format)) > format_infinity(format);
    return format.kind == KIND_TIME && bits == format_sign_bit(format);
}

INLINE bool element_is_zero(u64 bits, struct element_format format) {
    return (format.kind == KIND_FLOAT ? bits & ~format_sign_bit(format) : bits) == 0;
}

/* A bool is true if its byte is not 0. This gives 1 for that, and any other element as it is. */
INLINE u64 element_normalize(u64 bits, struct element_format format) {
    return format.kind == KIND_BOOL && bits != 0 ? 1 : bits;
}

INLINE bool integer_is_negative(u64 bits, struct element_format format) {
    return format_is_signed(format) && bits >= format_sign_bit(format);
}

/* An extreme's rank rises with its value, and its key falls as it gets better. Both leave 0 free
 * for a NaN, if the type has any. This turns either into the other. */
INLINE u64 extreme_orient(struct reducer reducer, u64 rank_or_key) {
    u64 top = format_mask(reducer.input) + (format_has_nan(reducer.input) ? 1 : 0);
    return reducer_has(reducer, REDUCE_LARGEST) ? top - rank_or_key : rank_or_key;
}

INLINE u64 extreme_key(struct reducer reducer, u64 bits) {
    struct element_format format = reducer.input;
    u64 sign = format_sign_bit(format);
    if (element_is_nan(bits, format))
        return 0;
    if (format.kind != KIND_FLOAT)
        return extreme_orient(reducer, format_is_signed(format) ? bits ^ sign
                                                                : element_normalize(bits, format));
    /* The zeros tie when a position is wanted. */
    bool negative = reducer_has(reducer, REDUCE_POSITION) ? bits > sign : bits >= sign;
    return extreme_orient(reducer, negative ? bits ^ format_mask(format) : bits | sign);
}

INLINE struct partial partial_identity(struct reducer reducer) {
    struct partial identity = {0, 0, 0, 0};
    if (reducer.operator_kind == OPERATOR_FLOAT_SUM)
        identity.value = F64_SIGN;
    else if (reducer.operator_kind == OPERATOR_FLOAT_PRODUCT)
        identity.value = F64_ONE;
    else if (reducer.operator_kind == OPERATOR_INTEGER_PRODUCT)
        identity.value = 1;
    else if (reducer.operator_kind == OPERATOR_EXTREME)
        identity.value = identity.position = NO_POSITION;
    return identity;
}

INLINE struct partial partial_of_element(struct reducer reducer, u64 bits, u64 position) {
    struct element_format format = reducer.input;
    struct partial partial = partial_identity(reducer);
    bool negative = integer_is_negative(bits, format);
    u64 extended = negative ? bits | ~format_mask(format) : element_normalize(bits, format);

    if (reducer_has(reducer, REDUCE_SKIP_NAN) && element_is_nan(bits, format)) {
        partial.skipped = reducer.operator_kind == OPERATOR_FLOAT_SUM ? 1 : 0;
    } else if (reducer.operator_kind == OPERATOR_EXTREME) {
        partial.value = extreme_key(reducer, bits);
        partial.position = reducer_has(reducer, REDUCE_POSITION) ? position : 0;
    } else if (reducer.operator_kind == OPERATOR_INTEGER_PRODUCT) {
        partial.value = negative ? 0 - extended : extended;
        partial.extra = negative ? PRODUCT_NEGATIVE : 0;
    } else if (reducer.operator_kind == OPERATOR_INTEGER_SUM) {
        bool counts = element_is_zero(bits, format) == reducer_has(reducer, REDUCE_ZEROS);
        partial.value = reducer_has(reducer, REDUCE_COUNT) ? (u64)counts : extended;
        partial.extra = negative && !reducer_has(reducer, REDUCE_COUNT) ? ~(u64)0 : 0;
#ifndef AKD_NO_F64
    } else if (reducer.operator_kind == OPERATOR_FLOAT_SUM) {
        partial.value = bits_of_f64(float_widen(bits, format));
    } else {
        struct scaled_f64 split = float_split(float_widen(bits, format));
        partial.value = split.bits;
        partial.extra = (u64)split.exponent;
#endif
    }
    return partial;
}

INLINE bool product_overflows(u64 one, u64 other) {
    u64 larger = one > other ? one : other, smaller = one > other ? other : one;
    u64 middle = (larger >> 32) * smaller + ((larger & 0xffffffffU) * smaller >> 32);
    return (smaller >> 32 | middle >> 32) != 0;
}

INLINE struct partial integer_product_combine(struct partial left, struct partial right) {
    bool zero = (left.value | (left.extra & PRODUCT_TOO_LARGE)) == 0 ||
                (right.value | (right.extra & PRODUCT_TOO_LARGE)) == 0;
    u64 too_large = product_overflows(left.value, right.value)
                        ? PRODUCT_TOO_LARGE
                        : (left.extra | right.extra) & PRODUCT_TOO_LARGE;
    left.extra = zero ? 0 : too_large | ((left.extra ^ right.extra) & PRODUCT_NEGATIVE);
    left.value *= right.value;
    return left;
}

/* Both sides' positions count from the same element. */
INLINE struct partial partial_combine(struct reducer reducer, struct partial left,
                                      struct partial right) {
    if (reducer.operator_kind == OPERATOR_EXTREME) {
        bool right_wins = right.value < left.value ||
                          (right.value == left.value && right.position < left.position);
        left.value = right_wins ? right.value : left.value;
        left.position = right_wins ? right.position : left.position;
    } else if (reducer.operator_kind == OPERATOR_INTEGER_PRODUCT) {
        left = integer_product_combine(left, right);
    } else if (reducer.operator_kind == OPERATOR_INTEGER_SUM) {
        left.value += right.value;
        left.extra += right.extra + (left.value < right.value ? 1 : 0);
#ifndef AKD_NO_F64
    } else if (reducer.operator_kind == OPERATOR_FLOAT_SUM) {
        left.value = bits_of_f64(f64_of_bits(left.value) + f64_of_bits(right.value));
        left.skipped += right.skipped;
    } else {
        struct scaled_f64 split = float_split(f64_of_bits(left.value) * f64_of_bits(right.value));
        left.value = split.bits;
        left.extra += right.extra + (u64)split.exponent;
#endif
    }
    return left;
}

/* The partial of a piece of a row, as seen from `distance` elements before the piece. */
INLINE struct partial partial_shift(struct reducer reducer, struct partial partial, u64 distance) {
    if (reducer_has(reducer, REDUCE_POSITION) && partial.position != NO_POSITION)
        partial.position += distance;
    return partial;
}

#endif
