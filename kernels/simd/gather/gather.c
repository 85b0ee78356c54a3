/* With AVX-512, a window of two vectors is loaded whole, and one permutation picks out all of its
 * elements. Elements that lie too far apart for that are copied one at a time. */
#include "simd/gather/gather.h"

#include "simd/vec.h"

INLINE void copy_each(char *restrict to, const char *restrict from, i64 stride_bytes, i64 count,
                      i64 size) {
#pragma GCC unroll 8
    for (i64 at = 0; at < count; at++)
        memcpy(to + at * size, from + at * stride_bytes, (size_t)size);
}

#if VEC_BYTES == 64

enum {
    WINDOW_BYTES = 2 * VEC_BYTES,
    /* A window with fewer elements is no quicker than copying each. */
    LEAST_WINDOW_ELEMENTS = 4
};

typedef u16 words __attribute__((vector_size(VEC_BYTES)));

/* first + lane * step, in lanes of `size` bytes. */
INLINE __m512i progression(i64 first, i64 step, i64 size) {
    words lanes = (words)_mm512_cvtepu8_epi16(_mm512_castsi512_si256((__m512i)vec_iota()));
    __m512i places = (__m512i)(lanes * (u16)step + (u16)first);
    return size == 8   ? _mm512_cvtepu16_epi64(_mm512_castsi512_si128(places))
           : size == 4 ? _mm512_cvtepu16_epi32(_mm512_castsi512_si256(places))
                       : places;
}

/* Stores a register's worth of elements, from those places in the window. x86-64-v4 cannot permute
 * bytes, so each comes in its 16-bit word. */
INLINE void pick(char *to, const char *window, __m512i places, i64 size) {
    __m512i low = _mm512_loadu_si512(window), high = _mm512_loadu_si512(window + VEC_BYTES);
    if (size == 1) {
        words pairs = (words)_mm512_permutex2var_epi16(low, (__m512i)((words)places >> 1), high);
        __m512i bytes = _mm512_srlv_epi16((__m512i)pairs, (__m512i)(((words)places & 1) * 8));
        _mm256_storeu_si256((void *)to, _mm512_cvtepi16_epi8(bytes));
        return;
    }
    _mm512_storeu_si512(to, size == 8   ? _mm512_permutex2var_epi64(low, places, high)
                            : size == 4 ? _mm512_permutex2var_epi32(low, places, high)
                                        : _mm512_permutex2var_epi16(low, places, high));
}

/* Gives how many elements it has copied: it stops where a window would pass the last. */
INLINE i64 copy_windows(char *to, const char *from, i64 stride_bytes, i64 count, i64 size) {
    const i64 lanes = VEC_BYTES / (size == 1 ? 2 : size), last = WINDOW_BYTES / size - 1;
    const i64 stride = stride_bytes / size, distance = stride < 0 ? -stride : stride;
    if (count < 2 * lanes || stride_bytes % size || distance == 0 ||
        distance * (LEAST_WINDOW_ELEMENTS - 1) > last)
        return 0;
    const i64 reach = (i64)((u32)last / (u32)distance) + 1, step = reach < lanes ? reach : lanes;
    const i64 first = stride < 0 ? last : 0, least_left = reach < lanes ? lanes : reach + 1;
    const __m512i places = progression(first, stride, size);
    i64 done = 0;
#pragma GCC unroll 2
    for (; done + least_left <= count; done += step)
        pick(to + done * size, from + done * stride_bytes - first * size, places, size);
    return done;
}

#else

/* A constant stride lets the compiler use vectors. */
INLINE i64 copy_windows(char *to, const char *from, i64 stride_bytes, i64 count, i64 size) {
    if (stride_bytes != 2 * size)
        return 0;
    copy_each(to, from, 2 * size, count, size);
    return count;
}

#endif

INLINE void gather_sized(char *to, const char *from, i64 stride_bytes, i64 count, i64 size) {
    if (stride_bytes == -size) {
        copy_each(to, from, -size, count, size);
        return;
    }
    i64 done = copy_windows(to, from, stride_bytes, count, size);
    if (done < count)
        copy_each(to + done * size, from + done * stride_bytes, stride_bytes, count - done, size);
}

void SIMD_NAME(gather)(void *to, const void *from, i64 stride_bytes, i64 count, i64 size) {
    if (stride_bytes == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 1)
        gather_sized(to, from, stride_bytes, count, 1);
    else if (size == 2)
        gather_sized(to, from, stride_bytes, count, 2);
    else if (size == 4)
        gather_sized(to, from, stride_bytes, count, 4);
    else
        gather_sized(to, from, stride_bytes, count, 8);
}

/* ---- Slices ---- */

enum {
    /* Enough slices in flight to hide a miss to memory. */
    SLICES_AHEAD = 16,
    /* From here the C library's copy repays its call. */
    LEAST_LIBRARY_BYTES = 512
};

/* In moves of a constant size, no larger than a slice, of which the last may overlap the others. */
INLINE void copy_slices(i64 move, char *restrict to, const char *from, const i64 *places, i64 count,
                        i64 size, i64 bytes) {
    for (i64 at = 0; at < count; at++, to += bytes) {
        const char *slice = from + places[at] * size;
        if (at + SLICES_AHEAD < count)
            __builtin_prefetch(from + places[at + SLICES_AHEAD] * size);
        memcpy(to, slice, (size_t)move);
        for (i64 done = move; move == VEC_BYTES && done + move < bytes; done += move) {
            vec lanes = vec_load(slice + done);
            __asm__("" ::: "memory"); /* or the compiler makes a call of memcpy of this loop */
            vec_store(to + done, lanes);
        }
        memcpy(to + bytes - move, slice + bytes - move, (size_t)move);
    }
}

void SIMD_NAME(gather_slices)(char *to, const char *from, const i64 *places, i64 count,
                              i64 element_size, i64 bytes) {
    if (bytes >= LEAST_LIBRARY_BYTES) {
        for (i64 at = 0; at < count; at++)
            memcpy(to + at * bytes, from + places[at] * element_size, (size_t)bytes);
        return;
    }
#define COPY_IF_AT_LEAST(move)                  \
    if ((move) <= VEC_BYTES && bytes >= (move)) \
    return copy_slices(move, to, from, places, count, element_size, bytes)
    COPY_IF_AT_LEAST(64);
    COPY_IF_AT_LEAST(32);
    COPY_IF_AT_LEAST(16);
    COPY_IF_AT_LEAST(8);
    COPY_IF_AT_LEAST(4);
    COPY_IF_AT_LEAST(2);
    COPY_IF_AT_LEAST(1);
}
