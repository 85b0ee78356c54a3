/* Stream compaction. Keeps the elements in a window, a batch at a time: one loop marks them, and
 * another copies them. In a single loop, each store's address would wait for a comparison, and
 * hold up the next loads. */
#ifndef AKD_SIMD_KEEPING_H
#define AKD_SIMD_KEEPING_H

#include "simd/topk/window.h"

enum {
    /* A batch stays in the first cache. */
    BATCH_GROUPS = 32,
    BATCH_LENGTH = BATCH_GROUPS * GROUP_LENGTH,
    /* A sparse group's bits are listed this many at a time, so that the loop seldom goes round. */
    LISTED_AT_ONCE = 4,
};

/* A bit for each element of a batch. */
struct marks {
    u64 groups[BATCH_GROUPS];
    u64 occupied; /* a bit for each group that has any */
    size_t count;
};

INLINE size_t batch_length(size_t count, size_t at) {
    return count - at < BATCH_LENGTH ? count - at : BATCH_LENGTH;
}

INLINE void mark_groups(struct marks *marks, const key_word *elements, size_t count,
                        struct key_window window, bool folded) {
    u64 occupied = 0;
    size_t marked = 0;
    for (size_t group = 0; group < count / GROUP_LENGTH; group++, elements += GROUP_LENGTH) {
        prefetch_group(elements);
        u64 bits = marks->groups[group] = group_bits(elements, window, folded);
        occupied |= (u64)(bits != 0) << group;
        marked += (size_t)__builtin_popcountll(bits);
    }
    marks->occupied = occupied;
    marks->count = marked;
}

static void mark(struct marks *marks, const key_word *elements, size_t count,
                 const struct key_window *window) {
    if (window->folded)
        mark_groups(marks, elements, count, *window, true);
    else
        mark_groups(marks, elements, count, *window, false);
    if (count % GROUP_LENGTH) {
        u64 bits = marks->groups[count / GROUP_LENGTH] = last_bits(elements, count, *window);
        marks->count += (size_t)__builtin_popcountll(bits);
        marks->occupied |= (u64)1 << count / GROUP_LENGTH;
    }
}

/* Each of these two lists start + i for each bit i, and may write a vector's worth too many. */

INLINE void list_few(u32 *to, u32 start, u64 bits) {
    do {
#pragma GCC unroll 4
        for (int at = 0; at < LISTED_AT_ONCE; at++, bits &= bits - 1)
            *to++ = start + (u32)__builtin_ctzll(bits | (u64)1 << 63);
    } while (bits);
}

#if VEC_BYTES > 16

#define PLACES (VEC_BYTES / 4)
typedef u32 places __attribute__((vector_size(VEC_BYTES)));

/* Stores the lanes that the lowest PLACES bits choose side by side, and returns their number. */
INLINE size_t squeeze(u32 *to, u64 bits, places lanes) {
#if VEC_BYTES == 64
    vec_store(to, (vec)_mm512_mask_compress_epi32((vec_raw)lanes, (u16)bits, (vec_raw)lanes));
    return (size_t)__builtin_popcount((u16)bits);
#else
    __m128i list = _mm_loadl_epi64((const void *)&bit_lists[(u8)bits]);
    vec_store(to, (vec)_mm256_permutevar8x32_epi32((vec_raw)lanes, _mm256_cvtepu8_epi32(list)));
    return (size_t)__builtin_popcount((u8)bits);
#endif
}

INLINE void list_many(u32 *to, u32 start, u64 bits) {
    places next = {0};
#pragma GCC unroll 16
    for (u32 lane = 0; lane < PLACES; lane++)
        next[lane] = lane;
#pragma GCC unroll 8
    for (u32 at = 0; at < GROUP_LENGTH; at += PLACES)
        to += squeeze(to, bits >> at, next + at + start);
}

#else
#define list_many list_few
#endif

/* Where a vector has enough lanes, squeezing its elements beats copying them one by one. */
#if VEC_BYTES > 16 && KEY_BITS >= 32 && VEC_LANES >= 8
#define SQUEEZES

INLINE void squeeze_group(u32 *to, const u32 *group, u64 bits) {
#pragma GCC unroll 8
    for (int at = 0; at < GROUP_LENGTH; at += PLACES)
        to += squeeze(to, bits >> at, (places)vec_load(group + at));
}

INLINE void keep_group(struct candidates *to, struct candidates batch, size_t first, u32 start,
                       u64 bits) {
    key_word *kept = (key_word *)to->elements + to->count;
    const key_word *group = (const key_word *)batch.elements + first;
#if KEY_BITS == 32
    squeeze_group(kept, group, bits);
#else
#pragma GCC unroll 8
    for (int at = 0; at < GROUP_LENGTH; at += VEC_LANES)
        kept += vec_store_chosen(kept, (u8)(bits >> at), vec_load(group + at));
#endif
    if (to->positions && batch.positions)
        squeeze_group(to->positions + to->count, batch.positions + first, bits);
    else if (to->positions)
        list_many(to->positions + to->count, start + (u32)first, bits);
    to->count += (size_t)__builtin_popcountll(bits);
}

#endif

INLINE void keep_listed(struct candidates *to, struct candidates batch, u32 start, const u32 *list,
                        size_t count) {
    key_word *kept = (key_word *)to->elements + to->count;
    u32 *positions = to->positions ? to->positions + to->count : NULL;
    for (size_t at = 0; at < count; at++) {
        kept[at] = ((const key_word *)batch.elements)[list[at]];
        if (positions)
            positions[at] = batch.positions ? batch.positions[list[at]] : start + list[at];
    }
    to->count += count;
}

/* Stops after the group that fills the room, and returns how many elements it has been through. If
 * the batch has no positions, they count from `start`. */
static size_t keep_marked(struct candidates *to, size_t room, const struct marks *marks,
                          struct candidates batch, u32 start) {
    struct candidates kept = *to;
    bool crowded = marks->count * GROUP_LENGTH > (LISTED_AT_ONCE - 1) * batch.count;
    u64 left = marks->occupied;
#ifdef SQUEEZES
    u64 whole = crowded ? ((u64)1 << batch.count / GROUP_LENGTH) - 1 : 0;
    for (; (left & whole) && kept.count < room; left &= left - 1) {
        size_t group = (size_t)__builtin_ctzll(left);
        keep_group(&kept, batch, group * GROUP_LENGTH, start, marks->groups[group]);
    }
#endif
    u32 list[BATCH_LENGTH + GROUP_LENGTH];
    size_t listed = 0;
    for (; left && kept.count + listed < room; left &= left - 1) {
        u32 group = (u32)__builtin_ctzll(left);
        u64 bits = marks->groups[group];
        if (crowded)
            list_many(list + listed, group * GROUP_LENGTH, bits);
        else
            list_few(list + listed, group * GROUP_LENGTH, bits);
        listed += (size_t)__builtin_popcountll(bits);
    }
    keep_listed(&kept, batch, start, list, listed);
    to->count = kept.count;
    return left ? (size_t)__builtin_ctzll(left) * GROUP_LENGTH : batch.count;
}

#endif
