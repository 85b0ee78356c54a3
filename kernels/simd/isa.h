/* The instruction sets that each CPU kernel is compiled for. A kernel file ends in a table of its
 * functions named SIMD_NAME(stem), and a plan picks one of those tables at run time. */
#ifndef AKD_SIMD_ISA_H
#define AKD_SIMD_ISA_H

#include "common/types.h"

/* Baseline is SSE2 or NEON; the others are x86-64-v3 and x86-64-v4. */
enum isa {
    ISA_BASELINE,
    ISA_AVX2,
    ISA_AVX512
};

enum {
    LINE_BYTES = 64 /* of a cache */
};

/* The best that this processor has. */
enum isa isa_best(void);

/* In a kernel file: stem_32_akd_avx2, for variant 32 and that instruction set. libakd-kernels
 * exports these names, and "akd" keeps them apart from a program's own. */
#define SIMD_NAME(stem) PASTE(PASTE(stem##_, SIMD_VARIANT), PASTE(_, SIMD_ISA))

/* SIMD_NAMES lists one variant's tables, for an extern declaration. SIMD_TABLES is an initialiser
 * of their addresses, indexed by `enum isa`. */
#ifdef SIMD_HAS_AVX
#define SIMD_NAMES(name) name##_akd_baseline, name##_akd_avx2, name##_akd_avx512
#define SIMD_TABLES(name) \
    { &name##_akd_baseline, &name##_akd_avx2, &name##_akd_avx512 }
enum {
    ISA_COUNT = 3
};
#else
#define SIMD_NAMES(name) name##_akd_baseline
#define SIMD_TABLES(name) \
    { &name##_akd_baseline }
enum {
    ISA_COUNT = 1
};
#endif

#endif
