/* Each loop is compiled for each size, so that an item takes one load and one store at most. */
#include "simd/sort/moves.h"

#include "simd/gather/gather.h"
#include "simd/vec.h"

enum {
    /* Enough lines in flight to hide a miss to memory, and few enough to share one cache set. */
    PREFETCH_PLACES = 8,
    /* Items along each side of a square that is transposed in registers. */
    SQUARE_SIDE = 8,
    /* So many lines stay in the first-level cache. */
    SHARED_STRETCH = 256,
};

INLINE void move_sized(const struct strided *to, const struct strided *from, const u32 *positions,
                       size_t count, size_t size) {
    char *restrict target = to->data;
    const char *restrict source = from->data;
    ptrdiff_t to_stride = to->stride, from_stride = from->stride;
    if (positions && strided_is_packed(to) && strided_is_packed(from)) {
#pragma GCC unroll 4
        for (size_t at = 0; at < count; at++)
            memcpy(target + at * size, source + positions[at] * size, size);
        return;
    }
    if (!positions && strided_is_packed(to) && size <= sizeof(u64)) {
        SIMD_GATHER(target, source, from_stride, (i64)count, (i64)size);
        return;
    }
#pragma GCC unroll 4
    for (ptrdiff_t at = 0; at < (ptrdiff_t)count; at++)
        memcpy(target + at * to_stride, source + (positions ? positions[at] : at) * from_stride,
               size);
}

static void move(const struct strided *to, const struct strided *from, const u32 *positions,
                 size_t count) {
    if (!positions && strided_is_packed(to) && strided_is_packed(from))
        memcpy(to->data, from->data, count * to->size);
    else if (to->size == 1)
        move_sized(to, from, positions, count, 1);
    else if (to->size == 2)
        move_sized(to, from, positions, count, 2);
    else if (to->size == 4)
        move_sized(to, from, positions, count, 4);
    else if (to->size == 8)
        move_sized(to, from, positions, count, 8);
    else
        move_sized(to, from, positions, count, 16);
}

/* Rows that are packed on one side and lie apart on the other. */
struct row_move {
    char *packed, *apart;
    ptrdiff_t stride;
    const i64 *starts;
    size_t rows, length;
};

/* Three rounds of zipping line i with line i + 4 are a transposition. */
#define DEFINE_TRANSPOSE(bits)                                                                    \
    INLINE void transpose_##bits(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t step) { \
        u##bits __attribute__((vector_size(bits))) lines[SQUARE_SIDE], next[SQUARE_SIDE];         \
        UNROLLED for (int at = 0; at < SQUARE_SIDE; at++)                                         \
            memcpy(&lines[at], from + at * step, sizeof *lines);                                  \
        UNROLLED for (int round = 0; round < 3; round++) {                                        \
            UNROLLED for (size_t at = 0; at < SQUARE_SIDE / 2; at++) {                            \
                __auto_type one = lines[at];                                                      \
                __auto_type other = lines[at + SQUARE_SIDE / 2];                                  \
                next[2 * at] = __builtin_shufflevector(one, other, 0, 8, 1, 9, 2, 10, 3, 11);     \
                next[2 * at + 1] =                                                                \
                    __builtin_shufflevector(one, other, 4, 12, 5, 13, 6, 14, 7, 15);              \
            }                                                                                     \
            UNROLLED for (int at = 0; at < SQUARE_SIDE; at++) lines[at] = next[at];               \
        }                                                                                         \
        UNROLLED for (int at = 0; at < SQUARE_SIDE; at++)                                         \
            memcpy(to + at * to_step, &lines[at], sizeof *lines);                                 \
    }

DEFINE_TRANSPOSE(8)
DEFINE_TRANSPOSE(16)
DEFINE_TRANSPOSE(32)
DEFINE_TRANSPOSE(64)

INLINE void transpose(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t step, size_t size) {
    if (size == 1)
        transpose_8(to, to_step, from, step);
    else if (size == 2)
        transpose_16(to, to_step, from, step);
    else if (size == 4)
        transpose_32(to, to_step, from, step);
    else
        transpose_64(to, to_step, from, step);
}

/* Moves `count` items of one row, from position `first`. */
INLINE void move_run(const struct row_move *move, size_t row, size_t first, size_t count,
                     bool outward, size_t size) {
    const ptrdiff_t stride = move->stride;
    char *own = move->packed + (row * move->length + first) * size;
    char *theirs = move->apart + (ptrdiff_t)first * stride + move->starts[row] * (i64)size;
    if (!outward && count > SQUARE_SIDE)
        return SIMD_GATHER(own, theirs, stride, (i64)count, (i64)size);
#pragma GCC unroll 8
    for (size_t at = 0; at < count; at++, own += size, theirs += stride)
        memcpy(outward ? theirs : own, outward ? own : theirs, size);
}

/* How many rows from the first start side by side, up to a square's. */
INLINE size_t count_adjacent(const i64 *starts, size_t rows) {
    size_t count = 1;
    while (count < rows && count < SQUARE_SIDE && starts[count] == starts[0] + (i64)count)
        count++;
    return count;
}

/* Goes across the rows a few positions at a time, since they share lines. Rows that start side by
 * side go as squares, through registers. The places ahead are too far apart to be guessed. */
INLINE void move_across(struct row_move move, bool outward, size_t size) {
    bool starts_square[MOST_MOVED_ROWS];
    for (size_t row = 0; row < move.rows; row += starts_square[row] ? SQUARE_SIDE : 1)
        starts_square[row] = SQUARE_SIDE * size <= VEC_BYTES &&
                             count_adjacent(move.starts + row, move.rows - row) == SQUARE_SIDE;
    const ptrdiff_t row_bytes = (ptrdiff_t)(move.length * size);
    for (size_t next = 0; next < move.length; next += SQUARE_SIDE) {
        /* The last positions overlap the ones before. */
        const size_t at = next + SQUARE_SIDE <= move.length ? next : move.length - SQUARE_SIDE;
        char *place = move.apart + (ptrdiff_t)at * move.stride;
        UNROLLED for (i64 ahead = PREFETCH_PLACES; ahead < PREFETCH_PLACES + SQUARE_SIDE; ahead++) {
            prefetch_to_read(place + move.starts[0] * (i64)size, ahead * move.stride);
            prefetch_to_read(place + move.starts[move.rows - 1] * (i64)size, ahead * move.stride);
        }
        for (size_t row = 0; row < move.rows; row += starts_square[row] ? SQUARE_SIDE : 1) {
            char *own = move.packed + (row * move.length + at) * size;
            char *theirs = place + move.starts[row] * (i64)size;
            if (SQUARE_SIDE * size > VEC_BYTES || !starts_square[row])
                move_run(&move, row, at, SQUARE_SIDE, outward, size);
            else if (outward)
                transpose(theirs, move.stride, own, row_bytes, size);
            else
                transpose(own, row_bytes, theirs, move.stride, size);
        }
    }
}

/* Rows that are shorter than a square go a position at a time. */
INLINE void move_positions(struct row_move move, bool outward, size_t size) {
    for (size_t at = 0; at < move.length; at++, move.apart += move.stride, move.packed += size) {
#pragma GCC unroll 4
        for (size_t row = 0; row < move.rows; row++) {
            char *own = move.packed + row * move.length * size;
            char *theirs = move.apart + move.starts[row] * (i64)size;
            memcpy(outward ? theirs : own, outward ? own : theirs, size);
        }
    }
}

INLINE void move_rows_sized(struct row_move move, bool outward, size_t size) {
    if (move.length < SQUARE_SIDE)
        return move_positions(move, outward, size);
    if (move.rows >= SQUARE_SIDE || move.stride > LINE_BYTES || move.stride < -LINE_BYTES)
        return move_across(move, outward, size);
    /* A few rows that share every line take turns, a stretch at a time. */
    for (size_t first = 0; first < move.length; first += SHARED_STRETCH) {
        size_t left = move.length - first;
        for (size_t row = 0; row < move.rows; row++)
            move_run(&move, row, first, left < SHARED_STRETCH ? left : SHARED_STRETCH, outward,
                     size);
    }
}

INLINE void move_rows_one_way(char *packed, const struct strided *apart, const i64 *starts,
                              size_t rows, size_t length, bool outward) {
    const struct row_move move = {packed, apart->data, apart->stride, starts, rows, length};
    if (apart->size == 1)
        move_rows_sized(move, outward, 1);
    else if (apart->size == 2)
        move_rows_sized(move, outward, 2);
    else if (apart->size == 4)
        move_rows_sized(move, outward, 4);
    else
        move_rows_sized(move, outward, 8);
}

static void move_rows(void *packed, const struct strided *apart, const i64 *starts, size_t rows,
                      size_t length, bool outward) {
    size_t bytes = length * apart->size;
    if (strided_is_packed(apart)) {
        for (size_t row = 0; row < rows; row++) {
            char *own = (char *)packed + row * bytes;
            char *theirs = apart->data + starts[row] * apart->stride;
            memcpy(outward ? theirs : own, outward ? own : theirs, bytes);
        }
    } else if (outward) {
        move_rows_one_way(packed, apart, starts, rows, length, true);
    } else {
        move_rows_one_way(packed, apart, starts, rows, length, false);
    }
}

typedef u16 loose_u16 __attribute__((aligned(1)));
typedef u32 loose_u32 __attribute__((aligned(1)));
typedef u64 loose_u64 __attribute__((aligned(1)));

INLINE u64 load_number(const void *numbers, size_t at, size_t size) {
    return size == 1   ? ((const u8 *)numbers)[at]
           : size == 2 ? ((const loose_u16 *)numbers)[at]
           : size == 4 ? ((const loose_u32 *)numbers)[at]
                       : ((const loose_u64 *)numbers)[at];
}

INLINE void store_number(void *numbers, size_t at, size_t size, u64 number) {
    if (size == 1)
        ((u8 *)numbers)[at] = (u8)number;
    else if (size == 2)
        ((loose_u16 *)numbers)[at] = (u16)number;
    else if (size == 4)
        ((loose_u32 *)numbers)[at] = (u32)number;
    else
        ((loose_u64 *)numbers)[at] = number;
}

INLINE void convert(void *restrict to, size_t to_size, const void *restrict from, size_t from_size,
                    size_t count, u64 base) {
    for (size_t at = 0; at < count; at++)
        store_number(to, at, to_size, load_number(from, at, from_size) + base);
}

INLINE void resize_either_way(void *to, size_t to_size, const void *from, size_t count,
                              size_t narrow, size_t wide) {
    if (to_size == wide)
        convert(to, wide, from, narrow, count, 0);
    else
        convert(to, narrow, from, wide, count, 0);
}

static void resize(void *to, size_t to_size, const void *from, size_t from_size, size_t count) {
    size_t sizes = to_size | from_size;
    if (sizes == (1 | 4))
        resize_either_way(to, to_size, from, count, 1, 4);
    else if (sizes == (1 | 8))
        resize_either_way(to, to_size, from, count, 1, 8);
    else if (sizes == (2 | 4))
        resize_either_way(to, to_size, from, count, 2, 4);
    else if (sizes == (2 | 8))
        resize_either_way(to, to_size, from, count, 2, 8);
    else
        resize_either_way(to, to_size, from, count, 4, 8);
}

INLINE void index_sized(void *restrict to, size_t size, const u32 *restrict positions,
                        const u32 *restrict origins, size_t count, u64 base) {
    if (origins)
        for (size_t at = 0; at < count; at++)
            store_number(to, at, size, base + (positions[at] - origins[at]));
    else
        convert(to, size, positions, sizeof(u32), count, base);
}

static void write_indices(void *to, size_t size, const u32 *positions, const u32 *origins,
                          size_t count, u64 base) {
    if (size == sizeof(u64))
        index_sized(to, sizeof(u64), positions, origins, count, base);
    else
        index_sized(to, sizeof(u32), positions, origins, count, base);
}

static void number(void *to, size_t size, size_t count, u64 first, i64 step) {
    if (size == sizeof(u64))
        for (size_t at = 0; at < count; at++, first += (u64)step)
            store_number(to, at, sizeof(u64), first);
    else
        for (size_t at = 0; at < count; at++, first += (u64)step)
            store_number(to, at, sizeof(u32), first);
}

static void join(void *joined, const struct item_run *run, i64 start, size_t count, size_t size,
                 bool cold) {
    while (run[1].start <= start)
        run++;
    char *to = joined;
    for (i64 end = start + (i64)count; start < end; start = (++run)->start) {
        const char *from = run->items + (size_t)(start - run->start) * size;
        const char *later = cold ? run[PREFETCH_RUNS].items : from;
        size_t bytes = (size_t)((run[1].start < end ? run[1].start : end) - start) * size;
        for (size_t at = 0; at < bytes; at += LINE_BYTES) {
            prefetch_to_read(later, (i64)at);
            for (size_t part = at; part < at + LINE_BYTES; part += VEC_BYTES)
                vec_store(to + part, vec_load(from + part));
        }
        to += bytes;
    }
}

static void stream(void *target, const void *source, size_t bytes) {
    char *to = target;
    const char *from = source;
    size_t at = -(uintptr_t)to % LINE_BYTES;
    at = at < bytes ? at : bytes;
    if (at)
        memcpy(to, from, at);
    for (; at + LINE_BYTES <= bytes; at += LINE_BYTES)
        for (size_t part = 0; part < LINE_BYTES; part += VEC_BYTES)
            vec_stream(to + at + part, vec_load(from + at + part));
    if (at < bytes)
        memcpy(to + at, from + at, bytes - at);
}

static void end_streams(void) {
    vec_stream_end();
}

const struct move_kernels SIMD_NAME(moves) = {move,   move_rows, resize, write_indices,
                                              number, join,      stream, end_streams};
