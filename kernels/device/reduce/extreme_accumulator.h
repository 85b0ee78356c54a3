/* For leaves.c: an extreme, as the first vector that has the lowest key. Only that vector is ever
 * searched for the element itself. */

typedef struct extreme_accumulator {
    vector16 vector;
    word key;
    u32 present; /* 0 until there is a vector */
    i32 first;
} accumulator;

INLINE accumulator accumulator_start(struct reducer reducer) {
    accumulator running;
    running.vector.as_u64[0] = running.vector.as_u64[1] = 0;
    running.key = WORD_MAX;
    running.present = 0;
    running.first = 0;
    return running;
}

INLINE void accumulator_add(accumulator *running, struct reducer reducer,
                            struct key_ranking ranking, vector16 vector, u32 present, i32 first) {
    word key = tied_key(ranking, lowest_rough_key(ranking, ELEMENT_BITS, vector, present));
    if (key < running->key || running->present == 0) {
        running->vector = vector;
        running->key = key;
        running->present = present;
        running->first = first;
    }
}

INLINE struct partial accumulator_finish(SHARED struct exchange_space *exchange,
                                         accumulator running, struct reducer reducer,
                                         struct key_ranking ranking, struct row_layout layout,
                                         u64 leaf_start) {
    if (running.present == 0)
        return partial_identity(reducer);
    u32 matches = 0;
    UNROLL
    for (u32 at = 0; at < VECTOR_LENGTH; at++)
        if (element_key(ranking, ELEMENT_BITS, vector_element(running.vector, ELEMENT_BITS, at)) ==
            running.key)
            matches |= 1U << at;
    matches &= running.present;
    u32 at = count_ones(~matches & (matches - 1));
    return partial_of_element(reducer, vector_element(running.vector, ELEMENT_BITS, at),
                              leaf_start + (u64)(i64)(running.first + (i32)at));
}
