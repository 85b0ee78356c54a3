/* What each step of an expression does, as step_NAME_LANE(), for the CPU and every GPU. None can
 * trap or is undefined: integers wrap, and dividing one by zero gives zero. */
#ifndef AKD_COMMON_ARITHMETIC_H
#define AKD_COMMON_ARITHMETIC_H

#include "common/partial.h"

#ifndef AKD_DIALECT
typedef float f32;
typedef double f64;
#endif

#if defined(__OPENCL_VERSION__)
#define MATH_f32(name) name
#define MATH_f64(name) name
#ifdef ROUNDS_F32_DIVISION
typedef f32 exact_f32;
#else
/* This device's f32 division and square root may be a few units out, so they are done in f64.
 * `volatile` keeps the compiler from narrowing them again. */
typedef volatile f64 exact_f32;
#endif
#elif defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
#define MATH_f32(name) name##f
#define MATH_f64(name) name
typedef f32 exact_f32;
#else
#define MATH_f32(name) __builtin_##name##f
#define MATH_f64(name) __builtin_##name
typedef f32 exact_f32;
#endif
typedef f64 exact_f64;

#define LANE i64
#define LANE_IS_SIGNED 1
#include "common/integer_steps.h"
#define LANE u64
#define LANE_IS_SIGNED 0
#include "common/integer_steps.h" /* NOLINT(readability-duplicate-include) */
#define LANE f32
#include "common/float_steps.h"
#define LANE f64
#include "common/float_steps.h" /* NOLINT(readability-duplicate-include) */

#endif
