/* One register of unsigned keys, for the instruction set that this file is compiled for.
 *
 * `vec` is a compiler vector type, so arithmetic, shifts, comparisons and subscripts need nothing
 * from here. This adds the few operations that C cannot spell, and the key_*_lanes() of key.h.
 * Define KEY_BITS first. No pointer needs more than its element's alignment unless it says so. */
#ifndef AKD_SIMD_VEC_H
#define AKD_SIMD_VEC_H

#include <stddef.h>
#include <string.h>

#include "common/key.h"
#include "simd/prefetch.h"

#if defined(__AVX512BW__)
#define VEC_BITS 512
#define VEC_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VEC_BITS 256
#define VEC_X86(name) _mm256_##name
#elif defined(__SSE2__)
#define VEC_BITS 128
#define VEC_X86(name) _mm_##name
#else
#define VEC_BITS 128
#endif

/* For a loop over registers. */
#define UNROLLED _Pragma("GCC unroll 16")

#define VEC_BYTES (VEC_BITS / 8)
#define VEC_LANES (VEC_BITS / KEY_BITS)

#if VEC_BYTES > 16
#include <immintrin.h>
#elif defined(VEC_X86)
#include <emmintrin.h> /* a tenth of the other's time to compile */
#endif

typedef key_word vec __attribute__((vector_size(VEC_BYTES)));
/* What the x86 intrinsics take. */
typedef long long vec_raw __attribute__((vector_size(VEC_BYTES)));
/* A bit for each lane; lane 0 is the lowest. */
typedef u64 lane_mask;

/* An AVX-512 intrinsic at the key's width: VEC_512(min_epu) is _mm512_min_epu32. */
#define VEC_512(name) PASTE(_mm512_##name, KEY_BITS)
#define VEC_512_MASK(mask) ((__typeof__(PASTE(VEC_512(movepi), _mask)((vec_raw){0})))(mask))
/* Of unsigned lanes, as the narrow mask that the intrinsics take: `how` is lt, le or eq. */
#define VEC_512_COMPARE(how, one, other) \
    PASTE(VEC_512(cmp##how##_epu), _mask)((vec_raw)(one), (vec_raw)(other))

/* A comparison's result as a lane_mask. GCC 12 takes a mask register to be zero-extended already,
 * even where it spills just the narrow part and reloads all 64 bits. The asm hides the source. */
#define VEC_512_WIDEN(comparison)          \
    ({                                     \
        __auto_type narrow = (comparison); \
        __asm__("" : "+k"(narrow));        \
        (lane_mask) narrow;                \
    })

/* The number of bits that it takes to write `value`. */
INLINE unsigned bit_width(u64 value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

INLINE vec vec_splat(key_word value) {
    return (vec){0} + value;
}

/* 0, 1, 2, ... */
INLINE vec vec_iota(void) {
    vec lanes = {0};
#pragma GCC unroll 64
    for (int lane = 0; lane < VEC_LANES; lane++)
        lanes[lane] = (key_word)lane;
    return lanes;
}

/* Each lane of `condition` is all ones or all zeros, as a comparison leaves it. */
INLINE vec vec_select(vec condition, vec yes, vec no) {
    return (condition & yes) | (~condition & no);
}

/* The lowest `count` lanes, for a count up to VEC_LANES. */
INLINE lane_mask lane_mask_first(size_t count) {
    return VEC_LANES == 64 && count == 64 ? ~(lane_mask)0 : ((lane_mask)1 << count) - 1;
}

INLINE vec vec_load(const void *from) {
    vec lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

INLINE void vec_store(void *to, vec lanes) {
    memcpy(to, &lanes, sizeof lanes);
}

/* For a loop that does little but read. It takes this much to keep the last cache busy while some
 * lines come from memory, and much more would not stay in the first. */
#define STREAM_PREFETCH_BYTES 12288

/* Reads only `count` keys, up to VEC_LANES. The other lanes come from `rest`. */
INLINE vec vec_load_first(const void *from, size_t count, vec rest) {
#if VEC_BYTES == 64
    return (vec)VEC_512(mask_loadu_epi)((vec_raw)rest, VEC_512_MASK(lane_mask_first(count)), from);
#elif VEC_BYTES == 32 && KEY_BITS >= 32
    vec wanted = (vec)(vec_iota() < (key_word)count);
    return vec_select(wanted, (vec)_mm256_maskload_epi32(from, (vec_raw)wanted), rest);
#else
    memcpy(&rest, from, count * sizeof(key_word));
    return rest;
#endif
}

/* Writes only `count` keys, up to VEC_LANES. */
INLINE void vec_store_first(void *to, size_t count, vec lanes) {
#if VEC_BYTES == 64
    VEC_512(mask_storeu_epi)(to, VEC_512_MASK(lane_mask_first(count)), (vec_raw)lanes);
#else
    memcpy(to, &lanes, count * sizeof(key_word));
#endif
}

/* Stores past the caches, to a multiple of VEC_BYTES. Call vec_stream_end() before the step ends:
 * nothing else orders these stores. */
INLINE void vec_stream(void *to, vec lanes) {
#ifdef VEC_X86
    PASTE(VEC_X86(stream_si), VEC_BITS)((vec_raw *)to, (vec_raw)lanes);
#else
    vec_store(to, lanes);
#endif
}

INLINE void vec_stream_end(void) {
#ifdef VEC_X86
    _mm_sfence();
#endif
}

/* Lane i is lane sources[i] of `one` followed by `other`. For `sources` known when compiling. */
INLINE vec vec_shuffle(vec one, vec other, vec sources) {
#ifdef __clang__
    vec lanes;
#pragma unroll
    for (int lane = 0; lane < VEC_LANES; lane++)
        lanes[lane] = (sources[lane] < VEC_LANES ? one : other)[sources[lane] % VEC_LANES];
    return lanes;
#else
    return __builtin_shuffle(one, other, sources);
#endif
}

INLINE vec vec_min(vec one, vec other) {
#if VEC_BYTES == 64 || (VEC_BYTES == 32 && KEY_BITS < 64)
    return (vec)PASTE(VEC_X86(min_epu), KEY_BITS)((vec_raw)one, (vec_raw)other);
#else
    return vec_select((vec)(one < other), one, other);
#endif
}

INLINE vec vec_max(vec one, vec other) {
#if VEC_BYTES == 64 || (VEC_BYTES == 32 && KEY_BITS < 64)
    return (vec)PASTE(VEC_X86(max_epu), KEY_BITS)((vec_raw)one, (vec_raw)other);
#else
    return vec_select((vec)(one < other), other, one);
#endif
}

/* The smallest lane. */
INLINE key_word vec_least(vec lanes) {
#pragma GCC unroll 6
    for (int level = 0; level < __builtin_ctz(VEC_LANES); level++)
        lanes = vec_min(lanes, vec_shuffle(lanes, lanes, vec_iota() ^ (key_word)(1 << level)));
    return lanes[0];
}

/* The lanes in which a comparison held. */
INLINE lane_mask vec_mask_of(vec condition) {
#if VEC_BYTES == 64
    return VEC_512_WIDEN(PASTE(VEC_512(movepi), _mask)((vec_raw)condition));
#elif defined(VEC_X86) && KEY_BITS == 8
    return (u32)VEC_X86(movemask_epi8)((vec_raw)condition);
#elif VEC_BYTES == 32 && KEY_BITS == 16
    return _pext_u32((u32)_mm256_movemask_epi8((vec_raw)condition), 0x55555555);
#elif defined(VEC_X86) && KEY_BITS == 16
    return (u32)_mm_movemask_epi8(_mm_packs_epi16((vec_raw)condition, _mm_setzero_si128()));
#elif defined(VEC_X86) && KEY_BITS == 32
    return (u32)VEC_X86(movemask_ps)((float __attribute__((vector_size(VEC_BYTES))))condition);
#elif defined(VEC_X86)
    return (u32)VEC_X86(movemask_pd)((double __attribute__((vector_size(VEC_BYTES))))condition);
#else
    lane_mask mask = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        mask |= (lane_mask)(condition[lane] & 1) << lane;
    return mask;
#endif
}

/* The lanes in which `one` is below `other`. */
INLINE lane_mask vec_mask_less(vec one, vec other) {
#if VEC_BYTES == 64
    return VEC_512_WIDEN(VEC_512_COMPARE(lt, one, other));
#else
    return vec_mask_of((vec)(one < other));
#endif
}

/* `one < other ? yes : no` in each lane. */
INLINE vec vec_if_below(vec one, vec other, vec yes, vec no) {
#if VEC_BYTES == 64
    return (vec)VEC_512(mask_blend_epi)(VEC_512_COMPARE(lt, one, other), (vec_raw)no, (vec_raw)yes);
#elif VEC_BYTES == 32
    return (vec)_mm256_blendv_epi8((vec_raw)no, (vec_raw)yes, (vec_raw)(one < other));
#else
    return vec_select((vec)(one < other), yes, no);
#endif
}

#define KEY_LANES vec
#include "common/key.h" /* NOLINT(readability-duplicate-include): this time for vectors */

INLINE lane_mask vec_mask_equal(vec one, vec other) {
#if VEC_BYTES == 64
    return VEC_512_WIDEN(VEC_512_COMPARE(eq, one, other));
#else
    return vec_mask_of((vec)(one == other));
#endif
}

/* Whether any bit is set. */
INLINE bool vec_any(vec lanes) {
#if VEC_BYTES == 64
    return _mm512_test_epi64_mask((vec_raw)lanes, (vec_raw)lanes) != 0;
#elif VEC_BYTES == 32
    return !_mm256_testz_si256((vec_raw)lanes, (vec_raw)lanes);
#else
    return (((vec_raw)lanes)[0] | ((vec_raw)lanes)[1]) != 0;
#endif
}

/* Stores the chosen lanes side by side and returns their number. It may write a whole vector. */
INLINE size_t vec_store_chosen(key_word *to, lane_mask chosen, vec lanes) {
#if VEC_BYTES == 64 && KEY_BITS >= 32
    /* In a register, and merged: Zen 4 takes 140 cycles to compress straight to memory. */
    vec_store(
        to, (vec)VEC_512(mask_compress_epi)((vec_raw)lanes, VEC_512_MASK(chosen), (vec_raw)lanes));
    return (size_t)__builtin_popcountll(chosen);
#elif VEC_BYTES == 32 && KEY_BITS >= 32
    /* A byte for each of the eight 32-bit lanes picks out that lane's number. */
    u64 bytes = KEY_BITS == 32 ? _pdep_u64(chosen, 0x0101010101010101) * 0xff
                               : _pdep_u64(chosen, 0x0001000100010001) * 0xffff;
    __m128i numbers = _mm_cvtsi64_si128((i64)_pext_u64(0x0706050403020100, bytes));
    vec_store(to, (vec)_mm256_permutevar8x32_epi32((vec_raw)lanes, _mm256_cvtepu8_epi32(numbers)));
    return (size_t)__builtin_popcountll(chosen);
#else
    size_t count = 0;
    for (; chosen; chosen &= chosen - 1)
        to[count++] = lanes[__builtin_ctzll(chosen)];
    return count;
#endif
}

#endif
