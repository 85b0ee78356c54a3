/* Counting sort (Seward, 1954; Knuth, volume 3, section 5.2), for long rows of 8- or 16-bit keys.
 * Equal keys have equal bits, so the sorted row is written from its histogram alone.
 *
 * A row is cut into parts. One block's shared memory may not hold a counter for every key, so
 * 2^SLICE_BITS blocks read each part, and each counts the elements whose low bits are its number.
 */
#include "device/dialect.h"

#include "common/key.h"
#include "device/block.h"
#include "device/sort/layout.h"

#define KEYS (1U << KEY_BITS)
#define SLICES (1U << SLICE_BITS)
#define SLICE_KEYS (KEYS / SLICES)
/* The histogram is scanned in groups of THREADS keys. */
#define GROUPS ((KEYS + THREADS - 1) / THREADS)
#define VECTOR_KEYS (128U / KEY_BITS)

enum {
    VECTORS_IN_FLIGHT = 4
};

/* Positions from `begin`: `head` of them, then whole aligned vectors, and then the rest. */
struct sort_part {
    u32 begin, head, vectors;
    u32 singles; /* the head and the rest */
};

INLINE struct sort_part part_of(GLOBAL const key_word *row, u64 length, u32 number, u32 parts,
                                bool is_contiguous) {
    u32 begin = (u32)(length * number / parts);
    u32 count = (u32)(length * (number + 1) / parts) - begin;
    u32 head = (16 - misalignment(row + begin)) % 16 / (u32)sizeof(key_word);
    u32 vectors = is_contiguous && count > head ? (count - head) / VECTOR_KEYS : 0;
    struct sort_part part = {begin, head, vectors, count - vectors * VECTOR_KEYS};
    return part;
}

INLINE u32 single_position(struct sort_part part, u32 single) {
    return part.begin + single + (single < part.head ? 0 : part.vectors * VECTOR_KEYS);
}

INLINE u32 vector_position(struct sort_part part, u32 vector) {
    return part.begin + part.head + vector * VECTOR_KEYS;
}

struct slice_histogram {
    u32 counts[SLICE_KEYS];
};

INLINE void count_element(SHARED struct slice_histogram *histogram, u32 slice, u32 bits) {
    if (bits % SLICES == slice)
        shared_add(&histogram->counts[bits % KEYS / SLICES], 1);
}

INLINE void count_vector(SHARED struct slice_histogram *histogram, u32 slice, vector16 vector) {
    UNROLL
    for (u32 at = 0; at < VECTOR_KEYS; at++)
        count_element(histogram, slice, vector.as_u32[at * KEY_BITS / 32] >> at * KEY_BITS % 32);
}

/* `histograms` is indexed by row, part and slice, and then by the elements' other bits. */
KERNEL(count_keys, struct slice_histogram, VALUE(struct sort_job, job), VALUE(u32, parts),
       BUFFER(const key_word, input), BUFFER(u32, histograms)) {
    u32 slice = block_index() % SLICES, number = block_index() / SLICES;
    struct sort_row row = equal_row(job, number / parts);
    input += row.input;
    struct sort_part part =
        part_of(input, row.length, number % parts, parts, job.strides.position == 1);
    for (u32 at = thread_index(); at < SLICE_KEYS; at += THREADS)
        shared->counts[at] = 0;
    block_barrier();

    NO_UNROLL
    for (u32 first = thread_index(); first < part.vectors; first += VECTORS_IN_FLIGHT * THREADS) {
        vector16 vectors[VECTORS_IN_FLIGHT];
        UNROLL
        for (u32 turn = 0; turn < VECTORS_IN_FLIGHT; turn++) {
            u32 vector = first + turn * THREADS < part.vectors ? first + turn * THREADS : first;
            vectors[turn] = load_vector(input + vector_position(part, vector));
        }
        UNROLL
        for (u32 turn = 0; turn < VECTORS_IN_FLIGHT; turn++)
            if (first + turn * THREADS < part.vectors)
                count_vector(shared, slice, vectors[turn]);
    }
    for (u32 single = thread_index(); single < part.singles; single += THREADS)
        count_element(shared, slice, input[single_position(part, single) * job.strides.position]);
    block_barrier();

    for (u32 at = thread_index(); at < SLICE_KEYS; at += THREADS)
        histograms[(u64)block_index() * SLICE_KEYS + at] = shared->counts[at];
}

/* A block adds up the parts' counts of a group of keys. For each key, `ends` gets the number of
 * the group's elements that are not above it. */
KERNEL(scan_key_counts, struct block_scratch, VALUE(struct key_order, order), VALUE(u32, parts),
       BUFFER(const u32, histograms), BUFFER(u32, ends)) {
    u64 row = block_index() / GROUPS;
    u32 key = block_index() % GROUPS * THREADS + thread_index(), count = 0, total;
    u32 bits = key_decode((key_word)key, order);
    histograms += row * parts * KEYS + bits % SLICES * SLICE_KEYS + bits / SLICES;
    if (key < KEYS)
        for (u32 part = 0; part < parts; part++)
            count += histograms[part * KEYS];
    count += block_scan_32(shared, count, &total);
    if (key < KEYS)
        ends[row * KEYS + key] = count;
}

struct group_starts {
    u32 starts[GROUPS];
    struct block_scratch scratch;
};

/* A key, and the position at which its run in the sorted row ends. */
struct key_run {
    u32 key, end;
};

/* The run that holds a position, by a binary search of the groups and then of one's keys. */
INLINE struct key_run find_run(SHARED const struct group_starts *groups, GLOBAL const u32 *ends,
                               u32 position) {
    u32 group = 0;
    UNROLL
    for (u32 step = GROUPS / 2; step > 0; step /= 2)
        group += groups->starts[group + step] <= position ? step : 0;
    u32 start = groups->starts[group];
    GLOBAL const u32 *end = ends + group * THREADS;
    UNROLL
    for (u32 step = KEYS / GROUPS / 2; step > 0; step /= 2)
        if (end[step - 1] <= position - start)
            end += step;
    struct key_run run = {(u32)(end - ends), start + *end};
    return run;
}

/* The run that starts where this one ends. */
INLINE struct key_run next_run(SHARED const struct group_starts *groups, GLOBAL const u32 *ends,
                               struct key_run run) {
    struct key_run next = {run.key + 1,
                           groups->starts[(run.key + 1) / THREADS] + ends[run.key + 1]};
    return next.end > run.end ? next : find_run(groups, ends, run.end);
}

/* Sets the vector's elements from `first` on. */
INLINE void fill_vector(vector16 *vector, u32 first, key_word bits) {
    u64 repeated = ~(u64)0 / KEY_MAX * bits;
    UNROLL
    for (u32 word = 0; word < 2; word++) {
        i32 kept_bits = (i32)(first * KEY_BITS - 64 * word);
        u64 mask = kept_bits >= 64 ? 0 : ~(u64)0 << (kept_bits > 0 ? kept_bits : 0);
        vector->as_u64[word] = (vector->as_u64[word] & ~mask) | (repeated & mask);
    }
}

/* A row's blocks take its vectors in turn, so that they share those that span several runs. */
KERNEL(write_key_runs, struct group_starts, VALUE(struct sort_job, job), VALUE(u32, parts),
       BUFFER(const u32, ends), BUFFER(key_word, result)) {
    struct sort_row row = equal_row(job, block_index() / parts);
    result += row.plane;
    ends += (u64)(block_index() / parts) * KEYS;
    struct sort_part part = part_of(result, row.length, 0, 1, true);
    u32 group = thread_index(), total;
    u32 count = group + 1 < GROUPS ? ends[(group + 1) * THREADS - 1] : 0;
    u32 start = block_scan_32(&shared->scratch, count, &total);
    if (group < GROUPS)
        shared->starts[group] = start;
    block_barrier();

    u32 first = block_index() % parts * THREADS + thread_index();
    NO_UNROLL
    for (u32 number = first; number < part.vectors; number += parts * THREADS) {
        u32 position = vector_position(part, number);
        struct key_run run = find_run(shared, ends, position);
        vector16 vector = {{0}};
        fill_vector(&vector, 0, key_decode((key_word)run.key, job.order));
        NO_UNROLL
        for (u32 at = run.end - position; at < VECTOR_KEYS; at = run.end - position) {
            run = next_run(shared, ends, run);
            fill_vector(&vector, at, key_decode((key_word)run.key, job.order));
        }
        store_vector(result + position, vector);
    }
    if (first < part.singles) {
        u32 position = single_position(part, first);
        result[position] = key_decode((key_word)find_run(shared, ends, position).key, job.order);
    }
}
