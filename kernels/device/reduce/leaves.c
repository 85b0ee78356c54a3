/* Tree reduction of rows, or of pieces of long ones, in one read: pairwise summation (Higham, "The
 * accuracy of floating point summation", 1993) in the order of common/partial.h.
 *
 * A team of threads takes a leaf. In each step its members read adjacent vectors, so for floats
 * each member keeps some of the leaf's 32 lanes. The lanes fold across the team, and then the
 * block's leaves fold in a tree. Short rows get small teams, and rows whose elements lie far apart
 * are read side by side: see rows.h.
 *
 * Vectors are aligned to memory, not to the leaf. That only rotates the lanes among the members,
 * and a fold by halves pairs the same lanes at any rotation.
 *
 * ONE_ROW is 1 in the programs that sum one long, contiguous row of floats. They know their layout,
 * so a block starts its loads sooner.
 *
 * An any or all of one long row stops early: once a block has the answer, later ones read nothing.
 *
 * OPERATOR and ELEMENT_BITS pick what a thread keeps as it reads: an `accumulator`, with the
 * functions accumulator_start, accumulator_add and accumulator_finish. A vector's elements that are
 * not `present` are zero. The finish gives the team's partial if FOLDS_TEAM, else the thread's. */
#define RESIDENT_BLOCKS (1024 / THREADS)

#if ELEMENT_BITS == 64
#define WORD_BITS 64
#else
#define WORD_BITS 32
#endif
#include "device/reduce/vectors.h"

#include "common/partial.h"

typedef PASTE(u, ELEMENT_BITS) element;

#define VECTOR_LENGTH (128 / ELEMENT_BITS)
#define WORD_LENGTH (WORD_BITS / ELEMENT_BITS)
/* A set of a vector's elements has a bit for each. */
#define WHOLE_VECTOR ((1U << VECTOR_LENGTH) - 1)

/* Flips some bits of one element. */
INLINE void vector_flip(vector16 *vector, u32 at, word bits) {
    vector->PASTE(as_u, WORD_BITS)[at / WORD_LENGTH] ^= bits << at % WORD_LENGTH * ELEMENT_BITS;
}

#if OPERATOR == OPERATOR_FLOAT_SUM || OPERATOR == OPERATOR_FLOAT_PRODUCT
#define FOLDS_TEAM 1
#define EXCHANGED_WORDS (VECTOR_LENGTH + 1)
#else
#define FOLDS_TEAM 0
#endif

#include "device/reduce/fold.h"

#if FOLDS_TEAM
#include "device/reduce/float_accumulator.h"
#elif OPERATOR == OPERATOR_EXTREME
#include "device/reduce/extreme_accumulator.h"
#elif OPERATOR == OPERATOR_INTEGER_SUM && ELEMENT_BITS < 64
#include "device/reduce/sum_accumulator.h"
#else
#include "device/reduce/partial_accumulator.h"
#endif

/* Vectors that a thread has in flight where it reads an element at a time. */
#define GATHERS (VECTOR_LENGTH <= 4 ? 2 : 1)

struct leaves_shared {
    struct exchange_space exchange;
    struct ragged_row rows[THREADS];
    u32 is_decided;
};

struct row_leaf {
    GLOBAL const element *elements;
    i64 stride;
    i32 length;
    i32 step; /* from a member's vector to its next */
};

/* The elements that lie in the leaf, of a vector that may begin before it. */
INLINE u32 present_in(struct row_leaf leaf, i32 first) {
    i32 left = leaf.length - first;
    u32 present = left >= VECTOR_LENGTH ? WHOLE_VECTOR : left > 0 ? (1U << left) - 1 : 0;
    return first < 0 ? present >> -first << -first : present;
}

INLINE vector16 gather_vector(struct row_leaf leaf, i32 first) {
    u32 present = present_in(leaf, first);
    i64 start = first * leaf.stride;
    vector16 vector;
    vector.as_u64[0] = vector.as_u64[1] = 0;
    UNROLL
    for (u32 at = 0; at < VECTOR_LENGTH; at++) {
        word bits = present >> at & 1 ? leaf.elements[start + at * leaf.stride] : 0;
        vector_flip(&vector, at, bits);
    }
    return vector;
}

/* Returns where the member's first vector that is not whole begins. */
INLINE i32 add_whole_vectors(accumulator *running, struct reducer reducer,
                             struct key_ranking ranking, struct row_leaf leaf, i32 first) {
    i32 last = leaf.length - VECTOR_LENGTH;
    GLOBAL const element *next = leaf.elements + first;
    NO_UNROLL
    while (first <= last) {
        vector16 batch[LOADS];
        UNROLL
        for (i32 at = 0; at < LOADS; at++, next += leaf.step)
            if (first + at * leaf.step <= last)
                batch[at] = load_vector(next);
        UNROLL
        for (i32 at = 0; at < LOADS; at++) {
            if (first <= last) {
                accumulator_add(running, reducer, ranking, batch[at], WHOLE_VECTOR, first);
                first += leaf.step;
            }
        }
    }
    return first;
}

INLINE void add_leaf(accumulator *running, struct reducer reducer, struct key_ranking ranking,
                     struct row_leaf leaf, u32 member) {
    i32 first = (i32)member * VECTOR_LENGTH;
    if (leaf.stride == 1) {
        first -= (i32)(misalignment(leaf.elements) / sizeof(element));
        if (first < 0) {
            accumulator_add(running, reducer, ranking, gather_vector(leaf, first),
                            present_in(leaf, first), first);
            first += leaf.step;
        }
        first = add_whole_vectors(running, reducer, ranking, leaf, first);
    }
    NO_UNROLL
    while (first < leaf.length) {
        vector16 batch[GATHERS];
        UNROLL
        for (i32 at = 0; at < GATHERS; at++)
            batch[at] = gather_vector(leaf, first + at * leaf.step);
        UNROLL
        for (i32 at = 0; at < GATHERS; at++, first += leaf.step)
            if (first < leaf.length)
                accumulator_add(running, reducer, ranking, batch[at], present_in(leaf, first),
                                first);
    }
}

/* Sets the fields that this program knows, so that the other cases fold away. */
INLINE void specialise(struct reducer *reducer, struct row_set *rows, struct row_layout *layout) {
    reducer->operator_kind = OPERATOR;
    reducer->input.bits = ELEMENT_BITS;
#if FOLDS_TEAM
    reducer->input.kind = KIND_FLOAT;
    reducer->input.fraction_bits = FRACTION_BITS;
#endif
    if (ONE_ROW) {
        struct row_set one = {1, rows->length, 1, 0, 1, 0, 0, 0};
        *rows = one;
        layout->column_bits = 0;
        layout->groups = 1;
    }
}

KERNEL(reduce_leaves, struct leaves_shared, ROW_PARAMETERS, VALUE(struct reducer, reducer),
       VALUE(struct row_layout, layout), BUFFER(const element, input),
       VALUE(struct key_ranking, ranking), VALUE(u32, gives_partial), BUFFER(u8, output),
       BUFFER(u64, fault), VALUE(u32, stops_early), BUFFER(u32, verdict)) {
    specialise(&reducer, &rows, &layout);
    if (ONE_ROW) {
        layout.member_bits = log2_of(LEAF_LANES / VECTOR_LENGTH);
        layout.leaf_bits = log2_of(THREADS) - layout.member_bits;
    }
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    u32 step = VECTOR_LENGTH << layout.member_bits;
    u64 leaf_start = self.leaf * (step * LEAF_STEPS);

    accumulator running = accumulator_start(reducer);
    stops_early = OPERATOR == OPERATOR_INTEGER_SUM ? stops_early : 0;
    if (stops_early && thread_index() == 0)
        shared->is_decided = global_or(verdict, 0);
#if ONE_ROW
    struct row_place place = place_equal_row(rows, 0);
#else
    struct row_place place =
        row_share(shared->rows + self.row_in_block, self.leads, rows, offsets, row_list, self.slot);
#endif
    if (leaf_start < place.length && !(stops_early && shared->is_decided)) {
        struct row_leaf leaf = {input + place.start + (i64)leaf_start * rows.stride, rows.stride,
                                (i32)count_within(place.length, leaf_start, step * LEAF_STEPS),
                                (i32)step};
        add_leaf(&running, reducer, ranking, leaf, self.member);
    }

    struct partial partial =
        accumulator_finish(&shared->exchange, running, reducer, ranking, layout, leaf_start);
    u32 leaf_bit = layout.column_bits + layout.member_bits;
    partial = fold_rows(&shared->exchange, reducer, partial,
                        FOLDS_TEAM ? leaf_bit : layout.column_bits, leaf_bit + layout.leaf_bits);
    if (stops_early && self.leads && partial.value != 0)
        global_or(verdict, 1);
    if (self.leads)
        store_partial(reducer, layout, rows, self, place, partial, gives_partial, output, fault);
}

#include "device/reduce/merge.h"
#if ONE_ROW
#include "device/reduce/wide_teams.h"
#endif
