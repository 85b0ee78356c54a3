/* A bitonic merge sort on vectors (Batcher, "Sorting Networks and Their Applications", 1968).
 *
 * A block is as many words as the registers hold. It is sorted there column by column, because
 * comparing one register with another takes no shuffle, and is then transposed. Sorted blocks are
 * merged depth first, so that most passes stay in the first-level cache. Each pass over memory
 * does several stages of a merge, and the last stages are again done on a block in registers.
 *
 * Every comparison sends the smaller word to the lower address. So words past the end, taken to be
 * the largest, never move, and any count costs about its share of the next power of two. */
#include "simd/sort/network.h"

#include "simd/sort/tiny_rows.h"

/* Half the registers hold words, and the rest shuffle patterns and results on their way. */
#if VEC_BYTES == 64 || defined(__aarch64__)
#define BLOCK_LEVELS 4
#else
#define BLOCK_LEVELS 3
#endif

enum {
    BLOCK_VECTORS = 1 << BLOCK_LEVELS,
    BLOCK_WORDS = BLOCK_VECTORS * VEC_LANES,
    /* A block can instead hold up to 2^this short rows, of at least a vector and a column each. */
    MAX_ROW_LEVELS = BLOCK_LEVELS < LANE_LEVELS ? BLOCK_LEVELS : LANE_LEVELS,
    /* Stages in one pass over memory. More streams than 8 would evict each other from one set. */
    PASS_LEVELS = 3,
};

/* The vector at `start`, with the largest word in place of those from `count` on. */
INLINE vec load_padded(const key_word *words, size_t start, size_t count) {
    vec places = vec_iota() + (key_word)start;
    return vec_load(words + start) | (vec)(places >= (key_word)count);
}

/* Sorts each of the block's 2^row_levels equal parts. */
__attribute__((noinline)) static void sort_block(key_word *words, int row_levels) {
    vec rows[BLOCK_VECTORS];
    UNROLLED for (int row = 0; row < BLOCK_VECTORS; row++) rows[row] =
        vec_load(words + row * VEC_LANES);
    /* Each part moves from its own registers to its own lanes. */
    UNROLLED for (int level = 0; level < MAX_ROW_LEVELS; level++) {
        if (level == row_levels)
            break;
        int apart = BLOCK_VECTORS / 2 >> level, run = VEC_LANES / 2 >> level;
        UNROLLED for (int row = 0; row < BLOCK_VECTORS; row++) {
            if (!(row & apart))
                interleave(&rows[row], &rows[row + apart], 2 * run, run, 0);
        }
    }
    sort_columns(rows, BLOCK_LEVELS);
    UNROLLED for (int lane_levels = 1; lane_levels <= LANE_LEVELS; lane_levels++) {
        if (lane_levels + row_levels > LANE_LEVELS)
            break;
        merge_lanes(rows, BLOCK_LEVELS, lane_levels, true);
        merge_columns(rows, BLOCK_LEVELS);
    }
    transpose(rows, BLOCK_LEVELS);
    UNROLLED for (int row = 0; row < BLOCK_VECTORS; row++)
        vec_store(words + row * VEC_LANES, rows[row]);
}

/* Sorts a bitonic block. */
static void merge_block(key_word *words) {
    vec rows[BLOCK_VECTORS];
    UNROLLED for (int row = 0; row < BLOCK_VECTORS; row++) rows[row] =
        vec_load(words + row * VEC_LANES);
    merge_columns(rows, BLOCK_LEVELS);
    merge_lanes(rows, BLOCK_LEVELS, LANE_LEVELS, false);
    UNROLLED for (int row = 0; row < BLOCK_VECTORS; row++)
        vec_store(words + row * VEC_LANES, rows[row]);
}

/* The first `levels` stages of a merge of 2^size_levels blocks, which leave 2^levels bitonic parts,
 * each below the next. With `mirrored` the blocks start as two sorted halves, else as one bitonic
 * whole. At `end` lies a block of the largest words, which stands for all that are missing. */
INLINE void merge_pass(key_word *words, key_word *end, int size_levels, int levels, bool mirrored) {
    size_t part = (size_t)BLOCK_WORDS << (size_levels - levels), left = (size_t)(end - words);
    int count = 1 << levels, half = count / 2;
    for (size_t offset = 0; offset < part; offset += BLOCK_WORDS) {
        if (!mirrored && offset + part >= left)
            break;
        key_word *blocks[1 << PASS_LEVELS];
        UNROLLED for (int row = 0; row < count; row++) {
            bool backward = mirrored && row >= half;
            size_t start = (size_t)row * part + (backward ? part - BLOCK_WORDS - offset : offset);
            blocks[row] = words + (start < left ? start : left);
        }
        _Pragma("GCC unroll 1") for (size_t at = 0; at < BLOCK_WORDS; at += VEC_LANES) {
            size_t upper_at = mirrored ? BLOCK_WORDS - VEC_LANES - at : at;
            vec rows[1 << PASS_LEVELS];
            UNROLLED for (int row = 0; row < count; row++) rows[row] =
                vec_load(blocks[row] + (row < half ? at : upper_at));
            /* The upper lanes stay reversed, which leaves each vector as bitonic as it was. */
            UNROLLED for (int row = 0; row < half; row++) {
                vec *upper = &rows[mirrored ? count - 1 - row : half + row];
                if (mirrored)
                    *upper = vec_shuffle(*upper, *upper, vec_iota() ^ (VEC_LANES - 1));
                order_pair(&rows[row], upper);
            }
            merge_columns(rows, levels - 1);
            merge_columns(rows + half, levels - 1);
            UNROLLED for (int row = 0; row < count; row++)
                vec_store(blocks[row] + (row < half ? at : upper_at), rows[row]);
        }
    }
}

/* Sorts the bitonic parts of 2^size_levels blocks each from `words` up to `stop`. */
static void merge_parts(key_word *words, const key_word *stop, key_word *end, int size_levels) {
    size_t part = (size_t)BLOCK_WORDS << size_levels;
    for (size_t left = (size_t)(stop - words), start = 0; start < left; start += part) {
        if (size_levels == 0) {
            merge_block(words + start);
            continue;
        }
        merge_pass(words + start, end, size_levels, PASS_LEVELS, false);
        merge_parts(words + start, words + (start + part < left ? start + part : left), end,
                    size_levels - PASS_LEVELS);
    }
}

/* Sorts up to 2^size_levels blocks. The last before `end` has words only in the first of its
 * 2^last_row_levels parts. */
static void sort_blocks(key_word *words, key_word *end, int size_levels, int last_row_levels) {
    if (size_levels == 0) {
        sort_block(words, words + BLOCK_WORDS == end ? last_row_levels : 0);
        return;
    }
    size_t half = (size_t)BLOCK_WORDS << (size_levels - 1), left = (size_t)(end - words);
    sort_blocks(words, end, size_levels - 1, last_row_levels);
    if (left <= half)
        return;
    sort_blocks(words + half, end, size_levels - 1, last_row_levels);

    int levels = (size_levels - 1) % PASS_LEVELS + 1;
    if (levels == 1)
        merge_pass(words, end, size_levels, 1, true);
    else if (levels == 2)
        merge_pass(words, end, size_levels, 2, true);
    else
        merge_pass(words, end, size_levels, PASS_LEVELS, true);
    merge_parts(words, left < 2 * half ? end : words + 2 * half, end, size_levels - levels);
}

/* Below 0 for a row that is longer than a block. */
INLINE int row_levels_of(size_t count) {
    int levels = BLOCK_LEVELS + LANE_LEVELS - (int)bit_width(count - 1);
    return levels < MAX_ROW_LEVELS ? levels : MAX_ROW_LEVELS;
}

INLINE void copy_padded(key_word *to, const key_word *from, size_t count, size_t padded) {
    _Pragma("GCC unroll 1") for (size_t at = 0; at < padded; at += VEC_LANES)
        vec_store(to + at, load_padded(from, at, count));
}

/* Fills the last block, and one more, with the largest word. Returns the number of blocks. */
static size_t pad_blocks(key_word *words, size_t count) {
    size_t blocks = (count + BLOCK_WORDS - 1) / BLOCK_WORDS, last = (blocks - 1) * BLOCK_WORDS;
    copy_padded(words + last, words + last, count - last, 2 * BLOCK_WORDS);
    return blocks;
}

static void sort(void *unsorted, size_t count) {
    key_word *words = unsorted;
    if (count <= BLOCK_WORDS) {
        int row_levels = row_levels_of(count);
        copy_padded(words, words, count, (size_t)BLOCK_WORDS >> row_levels);
        sort_block(words, row_levels);
        return;
    }
    size_t blocks = pad_blocks(words, count);
    sort_blocks(words, words + blocks * BLOCK_WORDS, (int)bit_width(blocks - 1),
                row_levels_of(count - (blocks - 1) * BLOCK_WORDS));
}

static void merge(void *bitonic, size_t count) {
    key_word *words = bitonic;
    size_t blocks = pad_blocks(words, count);
    int passes = ((int)bit_width(blocks - 1) + PASS_LEVELS - 1) / PASS_LEVELS;
    key_word *end = words + blocks * BLOCK_WORDS;
    merge_parts(words, end, end, passes * PASS_LEVELS);
}

/* The number of vectors depends on `padded` alone, so that the processor guesses it. */
INLINE void copy_exactly(key_word *to, const key_word *from, size_t count, size_t padded) {
    if (VEC_BYTES < 64 && count < VEC_LANES) {
        vec_store_first(to, count, vec_load(from));
        return;
    }
    _Pragma("GCC unroll 1") for (size_t at = 0; at < padded; at += VEC_LANES) {
#if VEC_BYTES == 64
        lane_mask inside = vec_mask_less(vec_iota() + (key_word)at, vec_splat((key_word)count));
        VEC_512(mask_storeu_epi)(to + at, VEC_512_MASK(inside), (vec_raw)vec_load(from + at));
#else
        size_t start = at < count - VEC_LANES ? at : count - VEC_LANES;
        vec_store(to + start, vec_load(from + start));
#endif
    }
}

struct short_row {
    u16 start, count;
};

/* Sorts rows that each fit one of a block's 2^row_levels parts. */
static void sort_side_by_side(key_word *words, const struct short_row *rows, size_t count,
                              int row_levels, bool adjacent) {
    _Alignas(VEC_BYTES) key_word block[BLOCK_WORDS];
    size_t padded = (size_t)BLOCK_WORDS >> row_levels, most = (size_t)1 << row_levels;
    /* Rows that fill their parts and follow each other are sorted where they lie. */
    for (; adjacent && count >= most && rows->count == padded; rows += most, count -= most)
        sort_block(words + rows->start, row_levels);
    for (size_t some; count > 0; rows += some, count -= some) {
        some = count < most ? count : most;
        for (size_t at = 0; at < some; at++)
            /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all are listed */
            copy_padded(block + at * padded, words + rows[at].start, rows[at].count, padded);
        sort_block(block, row_levels);
        for (size_t at = 0; at < some; at++)
            copy_exactly(words + rows[at].start, block + at * padded, rows[at].count, padded);
    }
}

static void sort_rows(void *unsorted, const u32 *ends, size_t count) {
    key_word *words = unsorted;
    if (count <= 1) {
        sort(words, ends[0]);
        return;
    }
    /* List 0 has the rows that are longer than a block, and list 1 + l those that 2^l share one. */
    struct short_row lists[MAX_ROW_LEVELS + 2][NETWORK_MAX_ROWS];
    size_t sizes[MAX_ROW_LEVELS + 2] = {0};
    lists[0][0] = (struct short_row){0, (u16)ends[0]};
    u32 unequal = 0;
    for (size_t row = 1; row < count; row++) {
        lists[0][row] = (struct short_row){(u16)ends[row - 1], (u16)(ends[row] - ends[row - 1])};
        unequal |= (ends[row] - ends[row - 1]) ^ ends[0];
    }
    if (!unequal && ends[0] <= TINY_ROW) {
        sort_tiny_rows(words, count, ends[0]);
        return;
    }
    if (!unequal && ends[0] <= BLOCK_WORDS) {
        sort_side_by_side(words, lists[0], count, row_levels_of(ends[0]), true);
        return;
    }
    for (size_t at = 0; at < count; at++) {
        struct short_row row = lists[0][at];
        int list = 1 + row_levels_of(row.count ? row.count : 1U);
        list = list > 0 ? list : 0;
        lists[list][sizes[list]] = row;
        sizes[list] += row.count > 1;
    }
    for (int levels = 0; levels <= MAX_ROW_LEVELS; levels++)
        sort_side_by_side(words, lists[1 + levels], sizes[1 + levels], levels, false);
    _Alignas(VEC_BYTES) key_word alone[NETWORK_SHORT_ROW + NETWORK_SPARE_BYTES / sizeof *words];
    for (const struct short_row *row = lists[0]; row < lists[0] + sizes[0]; row++) {
        copy_padded(alone, words + row->start, row->count, row->count);
        sort(alone, row->count);
        copy_exactly(words + row->start, alone, row->count, row->count);
    }
}

static size_t unpack(void *sorted, size_t count, unsigned position_bits, u32 *positions,
                     bool find_ties) {
    typedef u32 position_lanes __attribute__((vector_size(VEC_LANES * sizeof(u32))));
    key_word *words = sorted, limit = (key_word)((key_word)1 << position_bits);
    size_t ties = 0;
    for (size_t at = 0; at < count; at += VEC_LANES) {
        vec these = vec_load(words + at);
        position_lanes low = __builtin_convertvector(these & (key_word)(limit - 1), position_lanes);
        memcpy(positions + at, &low, sizeof low);
        if (!find_ties)
            continue;
        vec next = vec_shuffle(these, vec_load(words + at + VEC_LANES), vec_iota() + 1);
        lane_mask tied = vec_mask_less(these ^ next, vec_splat(limit));
        if (count - at <= VEC_LANES)
            tied &= lane_mask_first(count - at - 1);
        ties += vec_store_chosen(words + ties, tied, vec_iota() + (key_word)at);
    }
    for (size_t tie = 0; KEY_BITS > 32 && tie < ties; tie++)
        memcpy((u32 *)sorted + tie, &(u32){(u32)words[tie]}, sizeof(u32));
    return ties;
}

const struct network SIMD_NAME(network) = {sort, merge, sort_rows, KEY_BITS >= 32 ? unpack : NULL};
