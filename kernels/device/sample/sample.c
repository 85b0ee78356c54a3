/* Rejection sampling (see common/rejection.h) in one launch, with a block for each row.
 *
 * The block sweeps its row for the best logit; for a top-k, for histograms that narrow down the
 * k-th (a radix select) and for its ties; and for each round's weights. The first sweep notes the
 * best key of each vector, up to NOTED_VECTORS, so that later ones read only those that their cut
 * reaches. Each group of threads sums one stretch of the row, so a prefix sum over the threads says
 * which stretch holds a given place. */
/* That leaves 64 registers to a thread. With fewer, the kernel spills. */
#define RESIDENT_BLOCKS (1024 / THREADS)

#include "device/dialect.h"

#include "common/logit.h"
#include "device/block.h"
#include "device/sample/arguments.h"

#define VECTOR_LOGITS (128 / LOGIT_BITS)
/* Vectors that a thread loads before it uses any, to cover the memory's latency. */
#define LOADS 4

struct sample_shared {
    struct block_scratch scratch;
    u64 group_starts[BLOCK_GROUPS];
    u32 bins[THREADS];
    u32 found, found_before, found_count;
    u16 notes[NOTED_VECTORS];
};

enum sweep {
    SWEEP_HISTOGRAM, /* of the keys from the cut's to `highest`, falling */
    SWEEP_TIES,
    SWEEP_WEIGHTS
};

/* The row is read as aligned vectors, the first of which starts `lead` logits before it. */
typedef struct {
    SHARED struct sample_shared *shared;
    GLOBAL const logit *logits;
    i64 stride;
    u32 length, lead;
    logit best_bits, highest;
    u32 bin_shift;
    float scale;
    u64 own, before; /* of the last sweep: this thread's sum, and that of the threads below it */
} logit_row;

INLINE logit load_logit(const logit_row *row, u32 index) {
    return row->logits[index * row->stride];
}

/* What lies outside the row reads as NaN. */
INLINE vector16 load_logits(const logit_row *row, u32 number) {
    u32 first = number * VECTOR_LOGITS - row->lead;
    if (row->stride == 1 && first < row->length && first + VECTOR_LOGITS <= row->length)
        return load_vector(row->logits + first);
    vector16 vector;
    vector.as_u64[0] = vector.as_u64[1] = 0;
    NO_UNROLL
    for (u32 at = 0; at < VECTOR_LOGITS; at++) {
        u64 bits = first + at < row->length ? load_logit(row, first + at) : (logit) ~(logit)0;
        bits <<= at * LOGIT_BITS % 64;
        vector.as_u64[0] |= at < VECTOR_LOGITS / 2 ? bits : 0;
        vector.as_u64[1] |= at < VECTOR_LOGITS / 2 ? 0 : bits;
    }
    return vector;
}

#define LOGIT_AT(vector, at) ((vector).PASTE(as_u, LOGIT_BITS)[at])

/* What one logit adds to a sweep's sum. */
INLINE u64 visit(const logit_row *row, enum sweep sweep, struct token_cut cut, logit bits,
                 u32 index) {
    logit key = logit_key(bits);
    if (sweep == SWEEP_TIES)
        return key == cut.key ? 1 : 0;
    if (sweep == SWEEP_WEIGHTS)
        return cut_keeps(cut, key, index) ? logit_weight(bits, row->best_bits, row->scale, true)
                                          : 0;
    if (key >= cut.key && key <= row->highest)
        shared_add(&row->shared->bins[(u32)((row->highest - key) >> row->bin_shift)], 1);
    return 0;
}

/* The best logit is the largest as a signed integer, unless all are negative: then it is the
 * smallest as an unsigned one. That takes half the work of their keys, and only a NaN misleads it.
 */
INLINE logit best_key_of(vector16 vector) {
#if LOGIT_BITS <= 32
    i32 largest = (i32)vector.as_u32[0];
    u32 smallest = vector.as_u32[0];
    UNROLL
    for (u32 at = 0; at < VECTOR_LOGITS; at++) {
        u32 word = vector.as_u32[at % 4] << at / 4 * 16;
        largest = (i32)word > largest ? (i32)word : largest;
        smallest = word < smallest ? word : smallest;
    }
    logit bits = (logit)((largest < 0 ? smallest : (u32)largest) >> (32 - LOGIT_BITS));
    if (largest < 0 || bits <= LOGIT_INFINITY)
        return logit_key(bits);
#endif
    logit best = 0;
    UNROLL
    for (u32 at = 0; at < VECTOR_LOGITS; at++)
        best = logit_key(LOGIT_AT(vector, at)) > best ? logit_key(LOGIT_AT(vector, at)) : best;
    return best;
}

INLINE u16 note_of(logit key) {
    return (u16)(key >> (LOGIT_BITS - 16));
}

INLINE u32 vector_count(const logit_row *row) {
    return (row->lead + row->length + VECTOR_LOGITS - 1) / VECTOR_LOGITS;
}

INLINE logit note_vector(const logit_row *row, u32 number, vector16 vector, logit best) {
    logit own = best_key_of(vector);
    if (number < NOTED_VECTORS)
        row->shared->notes[number] = note_of(own);
    return own > best ? own : best;
}

/* Gives this thread's best key. */
INLINE logit note_row(const logit_row *row) {
    u32 count = vector_count(row), next = thread_index();
    logit best = 0;
    /* Only the first vector and the last can lie partly outside the row. */
    if (row->stride == 1) {
        if (next == 0 && count > 0)
            best = note_vector(row, 0, load_logits(row, 0), best);
        NO_UNROLL
        for (next++; next + (LOADS - 1) * THREADS + 1 < count; next += LOADS * THREADS) {
            vector16 vectors[LOADS];
            GLOBAL const logit *first = row->logits + (next * VECTOR_LOGITS - row->lead);
            UNROLL
            for (u32 load = 0; load < LOADS; load++)
                vectors[load] = load_vector(first + load * THREADS * VECTOR_LOGITS);
            UNROLL
            for (u32 load = 0; load < LOADS; load++)
                best = note_vector(row, next + load * THREADS, vectors[load], best);
        }
    }
    NO_UNROLL
    for (; next < count; next += THREADS)
        best = note_vector(row, next, load_logits(row, next), best);
    return best;
}

/* The vectors in each group's stretch, when a sweep covers `count`. */
INLINE u32 stretch_of(u32 count) {
    return (count + THREADS - 1) / THREADS * BLOCK_GROUP_THREADS;
}

/* Gives this thread's sum over `count` vectors from `first`. */
INLINE u64 sweep_row(const logit_row *row, enum sweep sweep, struct token_cut cut, u32 first,
                     u32 count) {
    u32 stretch = stretch_of(count), start = thread_index() / BLOCK_GROUP_THREADS * stretch;
    u32 end = first + (start + stretch < count ? start + stretch : count);
    u64 sum = 0;
    NO_UNROLL
    for (u32 number = first + start + thread_index() % BLOCK_GROUP_THREADS; number < end;
         number += BLOCK_GROUP_THREADS) {
        if (number < NOTED_VECTORS && row->shared->notes[number] < note_of(cut.key))
            continue;
        vector16 vector = load_logits(row, number);
        UNROLL
        for (u32 at = 0; at < VECTOR_LOGITS; at++)
            sum += visit(row, sweep, cut, LOGIT_AT(vector, at),
                         number * VECTOR_LOGITS - row->lead + at);
    }
    return sum;
}

INLINE u64 sum_row(logit_row *row, enum sweep sweep, struct token_cut cut, u32 first, u32 count) {
    u64 total;
    row->own = sweep_row(row, sweep, cut, first, count);
    row->before = block_scan_64(&row->shared->scratch, row->own, &total);
    return total;
}

/* After a sum of the whole row: the index at which the running sum passes `place`. It sums that
 * group's stretch again, until each thread has one vector. */
INLINE u32 find_place(logit_row *row, enum sweep sweep, struct token_cut cut, u64 place) {
    SHARED struct sample_shared *shared = row->shared;
    u32 first = 0, count = vector_count(row), group = thread_index() / BLOCK_GROUP_THREADS;
    NO_UNROLL
    while (count > THREADS) {
        if (thread_index() % BLOCK_GROUP_THREADS == 0)
            shared->group_starts[group] = row->before;
        if (place - row->before < row->own)
            shared->found = group;
        block_barrier();
        u32 found = shared->found % BLOCK_GROUPS, stretch = stretch_of(count);
        place -= shared->group_starts[found];
        first += found * stretch;
        count = count - found * stretch < stretch ? count - found * stretch : stretch;
        sum_row(row, sweep, cut, first, count);
    }
    if (place - row->before < row->own) {
        vector16 vector = load_logits(row, first + thread_index());
        u32 start = (first + thread_index()) * VECTOR_LOGITS - row->lead, index = start;
        u64 sum = row->before;
        UNROLL
        for (u32 at = 0; at + 1 < VECTOR_LOGITS; at++) {
            sum += visit(row, sweep, cut, LOGIT_AT(vector, at), start + at);
            index += sum <= place ? 1 : 0;
        }
        shared->found = index;
    }
    block_barrier();
    u32 index = shared->found;
    block_barrier();
    return index < row->length ? index : 0;
}

INLINE u32 locate(logit_row *row, struct token_cut cut, u64 place) {
    return find_place(row, SWEEP_WEIGHTS, cut, place);
}

#include "common/rejection.h"

INLINE u32 draw_token(logit_row *row, struct sampler sampler, struct token_cut cut) {
    struct rejection draw = rejection_start(cut);
    for (bool stands = false; !stands;) {
        u64 total = sum_row(row, SWEEP_WEIGHTS, draw.cut, 0, vector_count(row));
        stands = rejection_round(&draw, row, sampler, total);
    }
    return draw.token;
}

/* Keys from `lowest` to `highest`, of which the k-th best is wanted. */
struct logit_range {
    logit lowest, highest;
    u32 k, count;
};

/* Narrows the range to the bin that has the k-th key, unless it has no more than k keys. Those are
 * the row's, or with `own_key`, one from each thread. */
INLINE struct logit_range narrow_range(logit_row *row, struct logit_range range,
                                       const logit *own_key) {
    SHARED struct sample_shared *shared = row->shared;
    u32 range_bits = 64 - leading_zeros_64(range.highest - range.lowest),
        bin_bits = 31 - leading_zeros(THREADS);
    row->bin_shift = range_bits > bin_bits ? range_bits - bin_bits : 0;
    row->highest = range.highest;
    shared->bins[thread_index()] = 0;
    block_barrier();
    if (own_key)
        visit(row, SWEEP_HISTOGRAM, cut_at(range.lowest, 0), logit_of_key(*own_key), 0);
    else
        sweep_row(row, SWEEP_HISTOGRAM, cut_at(range.lowest, 0), 0, vector_count(row));
    block_barrier();
    u32 own = shared->bins[thread_index()],
        before = block_scan_32(&shared->scratch, own, &range.count);
    if (range.count <= range.k)
        return range;
    if (range.k - 1 - before < own) {
        shared->found = thread_index();
        shared->found_before = before;
        shared->found_count = own;
    }
    block_barrier();
    logit width = (logit)(((logit)1 << row->bin_shift) - 1);
    range.highest -= (logit)((logit)shared->found << row->bin_shift);
    range.lowest = range.highest - range.lowest > width ? range.highest - width : range.lowest;
    range.k -= shared->found_before;
    range.count = shared->found_count;
    return range;
}

/* The k-th best of the threads' best keys is a lower bound on the row's k-th. */
INLINE struct token_cut find_top_k(logit_row *row, logit own_best, logit best, u32 k) {
    struct logit_range range = {1, best, k, 0};
    range.lowest = narrow_range(row, range, &own_best).lowest;
    NO_UNROLL
    do
        range = narrow_range(row, range, 0);
    while (range.lowest < range.highest && range.count > range.k);
    struct token_cut cut = cut_at(range.lowest, row->length);
    if (range.count > range.k) {
        sum_row(row, SWEEP_TIES, cut, 0, vector_count(row));
        cut.end = find_place(row, SWEEP_TIES, cut, range.k);
    }
    return cut;
}

KERNEL(sample_rows, struct sample_shared, VALUE(struct logit_layout, layout),
       BUFFER(const logit, logits), VALUE(struct sample_settings, given),
       BUFFER(const u8, temperatures), BUFFER(const u8, top_ps), BUFFER(const u8, min_ps),
       BUFFER(const u8, top_ks), BUFFER(const u8, seeds), BUFFER(const u8, steps),
       BUFFER(i64, tokens), BUFFER(u64, fault)) {
    const i64 number = block_index();
    const struct sample_settings settings = given;
    const u64 bits[SAMPLE_OPTIONS] = {
        option_bits(&settings, SAMPLE_TEMPERATURE, temperatures, number),
        option_bits(&settings, SAMPLE_TOP_P, top_ps, number),
        option_bits(&settings, SAMPLE_MIN_P, min_ps, number),
        option_bits(&settings, SAMPLE_TOP_K, top_ks, number),
        option_bits(&settings, SAMPLE_SEED, seeds, number),
        option_bits(&settings, SAMPLE_STEP, steps, number)};
    const struct sampler sampler = sampler_of(&settings, bits, number);
    const bool is_wrong = sampler_wrong_option(sampler) != SAMPLE_OPTIONS;
    if (is_wrong && thread_index() == 0)
        report_fault(fault, (u64)number);

    logit_row row;
    row.shared = shared;
    row.logits = logits + (layout.length ? number / layout.inner * layout.outer_stride +
                                               number % layout.inner * layout.inner_stride
                                         : 0);
    row.stride = layout.stride;
    row.length = (u32)layout.length;
    row.lead = misalignment(row.logits) / (u32)sizeof(logit);
    row.scale = sampler_scale(sampler);
    logit own_best = note_row(&row);
    logit best = (logit)block_reduce_64(&shared->scratch, COMBINE_MAX, own_best);
    row.best_bits = logit_of_key(best);

    i64 token = -1;
    if (best != 0 && !is_wrong) {
        u32 k = (u32)sampler_count(sampler, layout.length);
        struct token_cut cut = cut_at(0, 0);
        if (k < row.length)
            cut = find_top_k(&row, own_best, best, k);
        token = draw_token(&row, sampler, cut);
    }
    if (thread_index() == 0)
        tokens[number] = token;
}
