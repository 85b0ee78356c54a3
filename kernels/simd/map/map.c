/* Each step of arithmetic.h as a loop that the compiler makes of vectors, and SLEEF's functions, to
 * within one unit in the last place. */
#include "simd/map/map.h"

#include <math.h>
#include <private_sleef.h>

#include "common/arithmetic.h"
#include "simd/map/ends.h"

#define EACH_LANE(count)                                     \
    for (int grain = 0; grain < (count); grain += MAP_GRAIN) \
    _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (int at = grain; at < grain + MAP_GRAIN; at++)

#define ARGUMENTS_1 a[at]
#define ARGUMENTS_2 a[at], b[at]

#define LOOP(name, lane, first, ...)                                                  \
    static void name##_##lane(const struct step *step, const void *const operands[3], \
                              void *result, int count) {                              \
        const first *a = operands[0];                                                 \
        const lane *b = operands[1], *c = operands[2];                                \
        const struct element_format format = step->format;                            \
        (void)b, (void)c, (void)format;                                               \
        EACH_LANE(count)                                                              \
        ((__typeof__(step_##name##_##lane(__VA_ARGS__)) *)result)[at] =               \
            step_##name##_##lane(__VA_ARGS__);                                        \
    }

/* See cmake/private_libraries.cmake. */
#define SLEEF(name) SlefE_##name
#if VEC_BYTES == 64
#define SLEEF_f32(name) SLEEF(name##f16_u10avx512f)
#define SLEEF_f64(name) SLEEF(name##d8_u10avx512f)
#elif VEC_BYTES == 32
#define SLEEF_f32(name) SLEEF(name##f8_u10avx2)
#define SLEEF_f64(name) SLEEF(name##d4_u10avx2)
#else
#define SLEEF_f32(name) SLEEF(name##f4_u10)
#define SLEEF_f64(name) SLEEF(name##d2_u10)
#endif
#define VECTOR(operand) (lanes) vec_load((const char *)operands[operand] + at)
#define VECTORS_1 VECTOR(0)
#define VECTORS_2 VECTOR(0), VECTOR(1)

/* cosh(89.0f) and log1p(3e38f) are finite, and SLEEF gives infinity. */
INLINE bool overflows_early(enum step_kind kind) {
    return kind == STEP_exp || kind == STEP_log1p || kind == STEP_sinh || kind == STEP_cosh ||
           kind == STEP_pow;
}

/* For those, libm is asked again about an infinity from an ordinary number. Its double function is
 * quick to confirm a true overflow, and its long double one gives the last bit. */
#define MEND_OVERFLOWS(name, lane, arity)                                                     \
    static __attribute__((noinline)) void mend_##name##_##lane(const void *const operands[3], \
                                                               lane result[], int count) {    \
        const lane *a = operands[0], *b = operands[1];                                        \
        (void)b;                                                                              \
        for (int at = 0; at < count; at++)                                                    \
            if (isinf(result[at]) && isfinite(a[at]) && a[at] != 0 &&                         \
                !isinf((lane)name(ARGUMENTS_##arity)))                                        \
                result[at] = (lane)name##l(ARGUMENTS_##arity);                                \
    }

#define LIBRARY_LOOP(name, lane, arity)                                                      \
    MEND_OVERFLOWS(name, lane, arity)                                                        \
    static void name##_##lane(const struct step *step, const void *const operands[3],        \
                              void *result, int count) {                                     \
        typedef lane lanes __attribute__((vector_size(VEC_BYTES)));                          \
        (void)step;                                                                          \
        vec infinite = {0};                                                                  \
        for (size_t at = 0; at < (size_t)count * sizeof(lane); at += VEC_BYTES) {            \
            lanes values = SLEEF_##lane(name)(VECTORS_##arity);                              \
            infinite |= (vec)((lanes)((vec)values & ~(vec)(-(lanes){0})) == (lane)INFINITY); \
            vec_store((char *)result + at, (vec)values);                                     \
        }                                                                                    \
        if (overflows_early(STEP_##name) && vec_any(infinite))                               \
            mend_##name##_##lane(operands, result, count);                                   \
    }

#define INTEGER_LOOPS(name, operands) \
    LOOP(name, i64, i64, ARGUMENTS_##operands) LOOP(name, u64, u64, ARGUMENTS_##operands)
#define FLOAT_LOOPS(name, operands) \
    LOOP(name, f32, f32, ARGUMENTS_##operands) LOOP(name, f64, f64, ARGUMENTS_##operands)
#define ALL_LOOPS(name, operands) INTEGER_LOOPS(name, operands) FLOAT_LOOPS(name, operands)
#define LIBRARY_LOOPS(name, operands) \
    LIBRARY_LOOP(name, f32, operands) LIBRARY_LOOP(name, f64, operands)
#define SELECT_LOOP(lane) LOOP(select, lane, i64, a[at], b[at], c[at])
#define OTHER_LOOPS(lane) SELECT_LOOP(lane) LOOP(narrow, lane, lane, a[at], format)

/* step_narrow_f32 has branches, which would keep its loop scalar. */
static void narrow_f32(const struct step *step, const void *const operands[3], void *result,
                       int count) {
    u16 halves[MAP_BLOCK];
    round_to_halves(step->format, operands[0], count, halves);
    widen_halves(step->format, halves, count, result);
}

INTEGER_STEPS(INTEGER_LOOPS)
NUMBER_STEPS(ALL_LOOPS)
FLOAT_STEPS(FLOAT_LOOPS)
COMPARISON_STEPS(ALL_LOOPS)
CONVERSION_STEPS(ALL_LOOPS)
LIBRARY_STEPS(LIBRARY_LOOPS)
OTHER_LOOPS(i64)
OTHER_LOOPS(u64)
SELECT_LOOP(f32)
OTHER_LOOPS(f64)

#define INTEGER_ROW(name, operands) [STEP_##name] = {name##_i64, name##_u64},
#define FLOAT_ROW(name, operands) [STEP_##name] = {NULL, NULL, name##_f32, name##_f64},
#define FULL_ROW(name, operands) [STEP_##name] = {name##_i64, name##_u64, name##_f32, name##_f64},

const struct map_kernel SIMD_NAME(map) = {
    MAP_BLOCK,
    {INTEGER_STEPS(INTEGER_ROW) NUMBER_STEPS(FULL_ROW) FLOAT_STEPS(FLOAT_ROW)
         COMPARISON_STEPS(FULL_ROW) CONVERSION_STEPS(FULL_ROW) LIBRARY_STEPS(FLOAT_ROW)
             FULL_ROW(select, 3) FULL_ROW(narrow, 1)},
    load,
    produce,
    store,
    end_stream};
