/* Moves items of 1, 2, 4, 8 or 16 bytes without looking at them. Items may have any alignment. */
#ifndef AKD_SORT_MOVES_H
#define AKD_SORT_MOVES_H

#include <stddef.h>

#include "simd/isa.h"

enum {
    /* Enough runs in flight to hide a miss to memory. A list ends with this many empty ones. */
    PREFETCH_RUNS = 8,
    /* In one call of move_rows. */
    MOST_MOVED_ROWS = 256,
};

/* Items of `size` bytes, `stride` bytes apart. */
struct strided {
    char *data;
    ptrdiff_t stride;
    size_t size;
};

INLINE struct strided strided_packed(const void *data, size_t size) {
    return (struct strided){(char *)data, (ptrdiff_t)size, size};
}

INLINE bool strided_is_packed(const struct strided *array) {
    return array->stride == (ptrdiff_t)array->size;
}

/* The same array from item `start` on. One with no data stays so. */
INLINE struct strided strided_from(struct strided array, i64 start) {
    if (array.data)
        array.data += start * array.stride;
    return array;
}

/* In a list of runs, each has the items from its `start` to before the next one's. A line past its
 * end can be read. */
struct item_run {
    const char *items;
    i64 start;
};

struct move_kernels {
    /* to[i] = from[positions[i]], or from[i] if `positions` is NULL. */
    void (*move)(const struct strided *to, const struct strided *from, const u32 *positions,
                 size_t count);
    /* Copies rows that start so many items into an array to `packed` or, if `outward`, back. */
    void (*move_rows)(void *packed, const struct strided *apart, const i64 *starts, size_t rows,
                      size_t length, bool outward);
    /* Widens or cuts packed unsigned numbers of up to 8 bytes. The wider size is at least 4. */
    void (*resize)(void *to, size_t to_size, const void *from, size_t from_size, size_t count);
    /* to[i] = base + positions[i] - origins[i], in 4 or 8 bytes. NULL origins stand for zeros. */
    void (*index)(void *to, size_t size, const u32 *positions, const u32 *origins, size_t count,
                  u64 base);
    /* to[i] = first + i * step, in 4 or 8 bytes. */
    void (*number)(void *to, size_t size, size_t count, u64 first, i64 step);
    /* Joins `count` items from `start`, which lies in `run` or a later one, and may write a line
     * more. With `cold`, it fetches runs ahead of itself. */
    void (*join)(void *to, const struct item_run *run, i64 start, size_t count, size_t size,
                 bool cold);
    /* Copies bytes, the whole lines among them past the caches. */
    void (*stream)(void *to, const void *from, size_t bytes);
    /* Call it before a step that has streamed ends: nothing else orders those stores. */
    void (*end_streams)(void);
};

extern const struct move_kernels SIMD_NAMES(moves_any);

INLINE const struct move_kernels *move_kernels_for(enum isa isa) {
    static const struct move_kernels *const tables[ISA_COUNT] = SIMD_TABLES(moves_any);
    return tables[isa];
}

#endif
