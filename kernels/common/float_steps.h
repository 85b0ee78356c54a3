/* A part of arithmetic.h, for one LANE of floats. */
#include "common/lane_steps.h"

#define MATH PASTE(MATH_, LANE)
#define EXACT PASTE(exact_, LANE)

/* clang-format off */
INLINE LANE STEP(add)(LANE a, LANE b) { return a + b; }
INLINE LANE STEP(subtract)(LANE a, LANE b) { return a - b; }
INLINE LANE STEP(multiply)(LANE a, LANE b) { return a * b; }
INLINE LANE STEP(divide)(LANE a, LANE b) { EXACT wide = a; return (LANE)(wide / b); }
INLINE LANE STEP(negate)(LANE a) { return -a; }
INLINE LANE STEP(abs)(LANE a) { return MATH(fabs)(a); }
INLINE LANE STEP(sqrt)(LANE a) { EXACT wide = a; return (LANE)MATH(sqrt)(wide); }
INLINE LANE STEP(floor)(LANE a) { return MATH(floor)(a); }
INLINE LANE STEP(ceil)(LANE a) { return MATH(ceil)(a); }
/* clang-format on */

/* NaN wins. For two zeros, the sum is +0.0 unless both are -0.0. */
INLINE LANE STEP(max)(LANE a, LANE b) {
    return a < b ? b : a > b || (a == b && a != 0) ? a : a + b;
}

INLINE LANE STEP(min)(LANE a, LANE b) {
    LANE negated = STEP(max)(-a, -b);
    return -negated;
}

/* It has the divisor's sign, as in Python. */
INLINE LANE STEP(remainder)(LANE a, LANE b) {
    LANE rest = MATH(fmod)(a, b);
    return rest == 0 ? MATH(copysign)((LANE)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* The quotient that goes with that remainder. */
INLINE LANE STEP(floor_divide)(LANE a, LANE b) {
    LANE rest = MATH(fmod)(a, b), plain = STEP(divide)(a, b);
    LANE quotient = STEP(divide)(a - rest, b) - (LANE)(rest != 0 && (rest < 0) != (b < 0));
    LANE whole = MATH(floor)(quotient);
    whole += (LANE)(quotient - whole > (LANE)0.5F);
    return b == 0 ? plain : quotient == 0 ? MATH(copysign)((LANE)0, plain) : whole;
}

/* Toward zero, held to the range, and with NaN as 0. */
INLINE i64 STEP(to_i64)(LANE a) {
    const LANE end = (LANE)9223372036854775808.0F;
    return a >= end ? (i64)(F64_SIGN - 1) : (i64)(a >= -end ? a : a < 0 ? -end : 0);
}

INLINE u64 STEP(to_u64)(LANE a) {
    return a >= (LANE)18446744073709551616.0F ? ~(u64)0 : (u64)(a > 0 ? a : 0);
}

INLINE LANE STEP(narrow)(LANE a, struct element_format format) {
    return (LANE)float_widen(float_round(a, 0, format), format);
}

#undef MATH
#undef EXACT
#undef LANE
#undef STEP
