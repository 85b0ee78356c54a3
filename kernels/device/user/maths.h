/* The functions that every device has. Each takes f32 or f64, and gives the same type:
 *
 *   sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p pow hypot erf erfc
 *   sin cos tan asin acos atan atan2 sinh cosh tanh
 *   fabs floor ceil trunc rint round fmod copysign fmin fmax fma isnan isinf
 *
 * min and max take two integers of one type. INFINITY and NAN are f32.
 *
 * The GPUs' languages have nearly all of this built in, and so the rest is for plain C. */
#ifndef AKD_DEVICE_USER_MATHS_H
#define AKD_DEVICE_USER_MATHS_H

#ifndef INFINITY
#define INFINITY f32_of_bits(0x7f800000)
#endif
#ifndef NAN
#define NAN f32_of_bits(0x7fc00000)
#endif

#if !defined(__cplusplus) && !defined(__OPENCL_VERSION__)

/* glibc has vector forms of these, which GCC calls from a loop once it knows of them. */
#if defined(ON_CPU) && defined(__x86_64__) && !defined(__clang__) && __has_include(<gnu/libc-version.h>)
#define MATHS_ON_VECTORS(name, list)                          \
    __attribute__((simd("notinbranch"))) f64 name(list(f64)); \
    __attribute__((simd("notinbranch"))) f32 name##f(list(f32));
#define MATHS_ONE(type) type
#define MATHS_TWO(type) type, type
MATHS_ON_VECTORS(exp, MATHS_ONE)
MATHS_ON_VECTORS(log, MATHS_ONE)
MATHS_ON_VECTORS(sin, MATHS_ONE)
MATHS_ON_VECTORS(cos, MATHS_ONE)
MATHS_ON_VECTORS(pow, MATHS_TWO)
#endif

#define MATHS(name, model, ...) \
    _Generic((model), f32 : __builtin_##name##f, default : __builtin_##name)(__VA_ARGS__)

#define sqrt(x) MATHS(sqrt, x, x)
#define rsqrt(x) (1 / sqrt(x))
#define cbrt(x) MATHS(cbrt, x, x)
#define exp(x) MATHS(exp, x, x)
#define exp2(x) MATHS(exp2, x, x)
#define expm1(x) MATHS(expm1, x, x)
#define log(x) MATHS(log, x, x)
#define log2(x) MATHS(log2, x, x)
#define log10(x) MATHS(log10, x, x)
#define log1p(x) MATHS(log1p, x, x)
#define pow(x, y) MATHS(pow, (x) + (y), x, y)
#define hypot(x, y) MATHS(hypot, (x) + (y), x, y)
#define erf(x) MATHS(erf, x, x)
#define erfc(x) MATHS(erfc, x, x)
#define sin(x) MATHS(sin, x, x)
#define cos(x) MATHS(cos, x, x)
#define tan(x) MATHS(tan, x, x)
#define asin(x) MATHS(asin, x, x)
#define acos(x) MATHS(acos, x, x)
#define atan(x) MATHS(atan, x, x)
#define atan2(y, x) MATHS(atan2, (x) + (y), y, x)
#define sinh(x) MATHS(sinh, x, x)
#define cosh(x) MATHS(cosh, x, x)
#define tanh(x) MATHS(tanh, x, x)
#define fabs(x) MATHS(fabs, x, x)
#define floor(x) MATHS(floor, x, x)
#define ceil(x) MATHS(ceil, x, x)
#define trunc(x) MATHS(trunc, x, x)
#define rint(x) MATHS(rint, x, x)
#define round(x) MATHS(round, x, x)
#define fmod(x, y) MATHS(fmod, (x) + (y), x, y)
#define copysign(x, y) MATHS(copysign, (x) + (y), x, y)
#define fma(x, y, z) MATHS(fma, (x) + (y) + (z), x, y, z)
#define isnan(x) (__builtin_isnan(x) != 0)
#define isinf(x) (__builtin_isinf(x) != 0)

/* Each argument is evaluated once. Of a NaN and a number, the number wins. Calls may nest, so each
 * has variables of its own. */
#define MATHS_PICK_AS(one, other, beats, x, y)          \
    ({                                                  \
        __auto_type one = (x);                          \
        __auto_type other = (y);                        \
        (other beats one) | (one != one) ? other : one; \
    })
#define MATHS_PICK(number, ...) \
    MATHS_PICK_AS(PASTE(maths_one_, number), PASTE(maths_other_, number), __VA_ARGS__)
#define min(x, y) MATHS_PICK(__COUNTER__, <, x, y)
#define max(x, y) MATHS_PICK(__COUNTER__, >, x, y)
#define fmin min
#define fmax max

#endif
#endif
