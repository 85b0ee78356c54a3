/* For leaves.c: an integer product, or a sum or count of 64-bit elements, by the common operators
 * as they are. */

/* A product's code is too long to repeat for many elements. */
#if VECTOR_LENGTH > 2
#define EACH_STEP NO_UNROLL
#else
#define EACH_STEP UNROLL
#endif

typedef struct partial_accumulator {
    struct partial partial;
} accumulator;

INLINE accumulator accumulator_start(struct reducer reducer) {
    accumulator running = {partial_identity(reducer)};
    return running;
}

INLINE void accumulator_add(accumulator *running, struct reducer reducer,
                            struct key_ranking ranking, vector16 vector, u32 present, i32 first) {
    EACH_STEP
    for (u32 at = 0; at < VECTOR_LENGTH; at++) {
        struct partial next =
            partial_of_element(reducer, vector_element(vector, ELEMENT_BITS, at), 0);
        if (present >> at & 1)
            running->partial = partial_combine(reducer, running->partial, next);
    }
}

INLINE struct partial accumulator_finish(SHARED struct exchange_space *exchange,
                                         accumulator running, struct reducer reducer,
                                         struct key_ranking ranking, struct row_layout layout,
                                         u64 leaf_start) {
    return running.partial;
}
