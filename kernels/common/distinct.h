/* What unique and rank make of a run of equal elements, on every device. */
#ifndef AKD_COMMON_DISTINCT_H
#define AKD_COMMON_DISTINCT_H

#include "common/partial.h"

/* In the order of akd_rank_method. */
#define RANK_AVERAGE 0U
#define RANK_MIN 1U
#define RANK_MAX 2U
#define RANK_DENSE 3U
#define RANK_ORDINAL 4U

/* Gives equal elements the same bits: +0.0, the quiet NaN, or 1 for true. An element whose
 * `magnitude` bits are above `highest` becomes `beyond`. */
struct canonical_form {
    u64 magnitude, highest, beyond;
};

INLINE struct canonical_form canonical_form_of(struct element_format format) {
    struct canonical_form form = {~(u64)0, format.kind == KIND_BOOL ? 0 : ~(u64)0, 1};
    if (format.kind == KIND_FLOAT) {
        form.magnitude = ~format_sign_bit(format);
        form.highest = format_infinity(format);
        form.beyond = format_nan(format);
    }
    return form;
}

INLINE u64 canonical_bits(struct canonical_form form, u64 bits) {
    u64 magnitude = bits & form.magnitude;
    return magnitude > form.highest ? form.beyond : magnitude != 0 ? bits : 0;
}

/* Places `start` to before `end` of a sorted row, which has `number` runs before them. */
struct equal_run {
    i64 number, start, end;
};

/* Twice the rank of the element at `place`, which keeps an average whole. */
INLINE i64 doubled_rank(u32 method, struct equal_run run, i64 place) {
    return method == RANK_AVERAGE ? run.start + run.end + 1
           : method == RANK_MIN   ? 2 * run.start + 2
           : method == RANK_MAX   ? 2 * run.end
           : method == RANK_DENSE ? 2 * run.number + 2
                                  : 2 * place + 2;
}

/* The width of the labels of so many groups. */
INLINE u32 label_bits(i64 groups) {
    return groups <= 1 << 8 ? 8 : groups <= 1 << 16 ? 16 : groups <= (i64)1 << 32 ? 32 : 64;
}

#endif
