/* Elements whose size is known only at run time. A loop that is inlined for each size, through
 * FOR_SIZE, has these as single instructions. */
#ifndef AKD_CPU_ELEMENTS_H
#define AKD_CPU_ELEMENTS_H

#include <stdatomic.h>
#include <string.h>

#include "counts.h"
#include "job.h"
#include "simd/gather/gather.h"
#include "simd/prefetch.h"

/* An output this large is written past the caches. A smaller one is likely to be read from them. */
#define STREAMED_BYTES (INT64_C(16) << 20)

/* Copies elements that lie `stride` elements apart, and puts them side by side. */
static inline void gather_elements(enum isa isa, void *to, const void *from, int64_t stride,
                                   int64_t count, int64_t size) {
    gather_for(isa)(to, from, stride * size, count, size);
}

/* A job of no elements may have no input: this is then some other address, with nothing to read. */
static inline const char *input_start(const struct job *job) {
    return job->input->bytes ? job->input->data : (const char *)job;
}

static inline const char *input_end(const struct job *job) {
    return input_start(job) - job->input->lead + job->input->bytes;
}

static inline const char *input_at(const struct job *job, struct row row, int64_t position) {
    return input_start(job) + (row.start + position * job->input->stride) * job->input->item_bytes;
}

INLINE u64 load_element(const void *array, i64 index, i64 size) {
    u64 bits = 0;
    memcpy(&bits, (const char *)array + index * size, (size_t)size);
    return bits;
}

INLINE u64 load_sized(i64 size, const void *array, i64 index) {
    return load_element(array, index, size);
}

INLINE void store_sized(i64 size, void *array, i64 index, u64 bits) {
    memcpy((char *)array + index * size, &bits, (size_t)size);
}

/* Calls function(size, ...) with a constant size. */
#define FOR_SIZE(size, function, ...)         \
    ((size) == 8   ? function(8, __VA_ARGS__) \
     : (size) == 4 ? function(4, __VA_ARGS__) \
     : (size) == 2 ? function(2, __VA_ARGS__) \
                   : function(1, __VA_ARGS__))

INLINE void store_element(void *array, i64 index, i64 size, u64 bits) {
    FOR_SIZE(size, store_sized, array, index, bits);
}

/* How far ahead a pass reads whose stores would otherwise hold back the hardware's prefetcher. */
enum {
    READ_AHEAD_BYTES = 2048
};

/* Takes the page faults of memory that is about to be written. It overwrites some of the bytes. */
static inline void touch_pages(char *memory, int64_t bytes) {
    const int64_t smallest_page = 4096;
    for (int64_t at = 0; at < bytes; at += smallest_page)
        ((volatile char *)memory)[at] = 0;
}

/* Where that step's part of `count` ends. */
static inline i64 step_end(i64 index, i64 count, i64 per_step) {
    return smaller((index + 1) * per_step, count);
}

#define NO_FAULT INT64_MAX

/* Keeps the lowest position at which any step has found a fault. */
static inline void note_fault(_Atomic int64_t *first_fault, int64_t position) {
    int64_t seen = *first_fault;
    while (position < seen && !atomic_compare_exchange_weak(first_fault, &seen, position))
        continue;
}

#endif
