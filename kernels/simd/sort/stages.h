/* The stages of sorting networks, on words that stay in registers. Every loop here must unroll, so
 * each argument but the registers is a constant. */
#ifndef AKD_SORT_STAGES_H
#define AKD_SORT_STAGES_H

#include "simd/sort/lanes.h"

enum {
    LANE_LEVELS = __builtin_ctz(VEC_LANES),
    /* Shuffles that stay within 16 bytes are the cheapest. */
    NEAR_LANES = 128 / KEY_BITS,
};

/* A file whose words are all vec_biased() defines BIASED_WORDS. */
INLINE void order_pair(vec *low, vec *high) {
#if defined(BIASED_WORDS) && KEY_BITS == 64 && VEC_BYTES < 64
    choice swaps = signed_less(*high, *low);
    vec least = choose(swaps, *high, *low);
    *high = choose(swaps, *low, *high);
#elif KEY_BITS == 64
    vec least = vec_min(*low, *high);
    /* A 64-bit maximum is at best half as quick as this. */
    *high ^= *low ^ least;
#else
    vec least = vec_min(*low, *high);
    *high = vec_max(*low, *high);
#endif
    *low = least;
}

/* Sorts each lane of 2^levels registers, where every lane is bitonic. */
INLINE void merge_columns(vec *rows, int levels) {
    UNROLLED for (int level = levels - 1; level >= 0; level--) {
        UNROLLED for (int row = 0; row < 1 << levels; row++) {
            if (!(row >> level & 1))
                order_pair(&rows[row], &rows[row + (1 << level)]);
        }
    }
}

/* Batcher's odd-even merges: how far on a place's partner lies in a stage of a level, or 0. */
INLINE int odd_even_gap(int level, int stage, int place) {
    int gap = 1 << level >> stage;
    return !(place & gap) == !stage && place >> (level + 1) == (place + gap) >> (level + 1) ? gap
                                                                                            : 0;
}

/* Sorts each lane of 2^levels registers. */
INLINE void sort_columns(vec *rows, int levels) {
    UNROLLED for (int level = 0; level < levels; level++) {
        UNROLLED for (int stage = 0; stage < levels; stage++) {
            UNROLLED for (int row = 0; row < 1 << levels; row++) {
                int gap = odd_even_gap(level, stage, row);
                if (gap)
                    order_pair(&rows[row], &rows[row + gap]);
            }
        }
    }
}

/* Interleaves two registers, `run` lanes from each in turn, within groups of `group`
 * lanes: the groups' lower halves to `one`, and their upper halves to `other`. Lane i of `other`
 * then moves to i ^ mirror. */
INLINE void interleave(vec *one, vec *other, int group, int run, int mirror) {
    vec lower = {0}, upper = {0};
    _Pragma("GCC unroll 32") for (int lane = 0; lane < VEC_LANES; lane++) {
        int within = lane % group, side = within / run % 2;
        int source = side * VEC_LANES + lane - within + within / (2 * run) * run + within % run;
        lower[lane] = (key_word)source;
        upper[lane ^ mirror] = (key_word)(source + group / 2);
    }
    vec first = vec_shuffle(*one, *other, lower);
    *other = vec_shuffle(*one, *other, upper);
    *one = first;
}

/* The stages of a merge that compare lanes, within groups of 2^lane_levels. Registers work in
 * pairs, and each stage first brings the words that it compares into different ones. With
 * `mirrored`, the first stage compares each word with its mirror image in the group's columns. */
INLINE void merge_lanes(vec *rows, int levels, int lane_levels, bool mirrored) {
    int last = (1 << levels) - 1, group = 1 << lane_levels;
    UNROLLED for (int stage = 0; stage < lane_levels; stage++) {
        int gap = group / 2 >> stage, mirror = mirrored && stage == 0 ? group - 1 : 0;
        UNROLLED for (int row = 0; row < 1 << levels >> 1; row++) {
            if (gap >= NEAR_LANES)
                interleave(&rows[row], &rows[last - row], 2 * gap, gap, mirror);
            else
                interleave(&rows[row], &rows[last - row], group < NEAR_LANES ? group : NEAR_LANES,
                           1, mirror);
            order_pair(&rows[row], &rows[last - row]);
        }
    }
    UNROLLED for (int row = 0; row < 1 << levels >> 1; row++)
        interleave(&rows[row], &rows[last - row], group, 1, 0);
}

/* Transposes VEC_LANES registers, with as many of its shuffles as can be within 16 bytes. */
INLINE void transpose_square(vec *rows) {
    UNROLLED for (int level = 0; level < LANE_LEVELS; level++) {
        int run = 1 << level, apart = run < NEAR_LANES ? NEAR_LANES / 2 / run : run;
        UNROLLED for (int row = 0; row < VEC_LANES; row++) {
            if (!(row & apart) && run < NEAR_LANES)
                interleave(&rows[row], &rows[row + apart], NEAR_LANES, 1, 0);
            else if (!(row & apart))
                interleave(&rows[row], &rows[row + apart], 2 * run, run, 0);
        }
    }
}

/* From column order to address order. */
INLINE void transpose(vec *rows, int levels) {
    if (levels < LANE_LEVELS) {
        UNROLLED for (int level = levels - 1; level >= 0; level--) {
            UNROLLED for (int row = 0; row < 1 << levels; row++) {
                if (!(row >> level & 1))
                    interleave(&rows[row], &rows[row + (1 << level)], VEC_LANES, 1, 0);
            }
        }
        return;
    }
    int squares = (1 << levels) / VEC_LANES;
    vec columns[16];
    UNROLLED for (int square = 0; square < squares; square++) {
        transpose_square(rows + square * VEC_LANES);
        UNROLLED for (int lane = 0; lane < VEC_LANES; lane++) columns[lane * squares + square] =
            rows[square * VEC_LANES + lane];
    }
    UNROLLED for (int row = 0; row < 1 << levels; row++) rows[row] = columns[row];
}

#endif
