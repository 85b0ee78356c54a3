#include "simd/isa.h"

enum isa isa_best(void) {
#ifdef SIMD_HAS_AVX
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("fma"))
        return ISA_BASELINE;
    bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd");
    return wide ? ISA_AVX512 : ISA_AVX2;
#else
    return ISA_BASELINE;
#endif
}
