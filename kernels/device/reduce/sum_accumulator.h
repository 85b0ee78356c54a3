/* For leaves.c: a sum or a count of elements of up to 32 bits. A thread's share of a leaf is too
 * short to overflow a plain integer. */

#if ELEMENT_BITS == 32
typedef u64 total_word;
#else
typedef u32 total_word;
#endif

/* Times an element, gives a word that is full of it. */
#define EACH_ELEMENT (WORD_MAX / (element)WORD_MAX)
#define ELEMENT_SIGN (1U << (ELEMENT_BITS - 1))

typedef struct sum_accumulator {
    total_word total; /* of the elements, each plus sum_bias(); or how many are not zero */
    u32 vectors, elements;
} accumulator;

INLINE accumulator accumulator_start(struct reducer reducer) {
    accumulator running = {0, 0, 0};
    return running;
}

/* Makes a signed element unsigned. */
INLINE u32 sum_bias(struct reducer reducer) {
    return format_is_signed(reducer.input) ? ELEMENT_SIGN : 0;
}

/* Counts a word's elements at once: a sum carries into an element's top bit just if the rest of
 * it is large enough. Skipped NaNs are left out, unless it is the zeros that are wanted. */
INLINE u32 count_nonzero(struct reducer reducer, u32 elements) {
    const u32 signs = ELEMENT_SIGN * EACH_ELEMENT;
    u32 magnitudes = elements & ~signs;
    if (ELEMENT_BITS == 8 || reducer.input.kind != KIND_FLOAT)
        return count_ones(((magnitudes + ~signs) | elements) & signs);
    bool skips = reducer_has(reducer, REDUCE_SKIP_NAN) && !reducer_has(reducer, REDUCE_ZEROS);
    u32 to_nan = skips ? ~signs - (u32)format_infinity(reducer.input) * EACH_ELEMENT : 0;
    return count_ones((magnitudes + ~signs) & ~(magnitudes + to_nan) & signs);
}

INLINE void accumulator_add(accumulator *running, struct reducer reducer,
                            struct key_ranking ranking, vector16 vector, u32 present, i32 first) {
    running->vectors++;
    running->elements += count_ones(present);
    if (reducer_counts(reducer)) {
        UNROLL
        for (u32 at = 0; at < 4; at++)
            running->total += count_nonzero(reducer, vector.as_u32[at]);
        return;
    }
    UNROLL
    for (u32 at = 0; at < 4; at++)
        vector.as_u32[at] ^= sum_bias(reducer) * EACH_ELEMENT;
    UNROLL
    for (u32 at = 0; at < VECTOR_LENGTH; at++)
        running->total += vector_element(vector, ELEMENT_BITS, at);
}

INLINE struct partial accumulator_finish(SHARED struct exchange_space *exchange,
                                         accumulator running, struct reducer reducer,
                                         struct key_ranking ranking, struct row_layout layout,
                                         u64 leaf_start) {
    i64 total = (i64)running.total;
    if (!reducer_counts(reducer))
        total -= (i64)sum_bias(reducer) * running.vectors * VECTOR_LENGTH;
    else if (reducer_has(reducer, REDUCE_ZEROS))
        total = running.elements - total;
    return partial_unpack(reducer, (u64)total, total < 0 ? ~(u64)0 : 0);
}
