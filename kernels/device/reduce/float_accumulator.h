/* For leaves.c: a float sum or product, as one lane for each element of a vector. */

#define IS_SUM (OPERATOR == OPERATOR_FLOAT_SUM)

typedef struct float_accumulator {
    f64 lanes[VECTOR_LENGTH];
    i32 extra; /* for all lanes: the NaNs that a sum has skipped, or a product's exponent */
} accumulator;

INLINE accumulator accumulator_start(struct reducer reducer) {
    accumulator running;
    UNROLL
    for (u32 at = 0; at < VECTOR_LENGTH; at++)
        running.lanes[at] = f64_of_bits(partial_identity(reducer).value);
    running.extra = 0;
    return running;
}

/* float_widen(), by the device's own instructions. */
INLINE f64 widen(word bits) {
#if ELEMENT_BITS == 64
    return f64_of_bits(bits);
#elif FRACTION_BITS == 10
    return f32_of_f16_bits((u16)bits);
#else
    return f64_of_f32_bits(bits << (32 - ELEMENT_BITS));
#endif
}

INLINE f64 take_exponent(accumulator *running, f64 number) {
    struct scaled_f64 split = float_split(number);
    running->extra += (i32)split.exponent;
    return f64_of_bits(split.bits);
}

INLINE void combine_lane(accumulator *running, u32 at, f64 number) {
    f64 lane = running->lanes[at];
    running->lanes[at] = IS_SUM ? lane + number : take_exponent(running, lane * number);
}

INLINE word identity_bits(struct element_format format) {
    u64 one = (u64)format_bias(format) << format.fraction_bits;
    return (word)(IS_SUM ? format_sign_bit(format) : one);
}

/* Turns NaNs into the identity. */
INLINE vector16 skip_nans(accumulator *running, struct element_format format, vector16 vector) {
    word magnitude = (word)format_sign_bit(format) - 1;
    UNROLL
    for (u32 at = 0; at < VECTOR_LENGTH; at++) {
        word bits = vector_element(vector, ELEMENT_BITS, at);
        if ((bits & magnitude) > (word)format_infinity(format)) {
            vector_flip(&vector, at, bits ^ identity_bits(format));
            running->extra += IS_SUM;
        }
    }
    return vector;
}

INLINE void accumulator_add(accumulator *running, struct reducer reducer,
                            struct key_ranking ranking, vector16 vector, u32 present, i32 first) {
    if (reducer_has(reducer, REDUCE_SKIP_NAN))
        vector = skip_nans(running, reducer.input, vector);
    UNROLL
    for (u32 at = 0; at < VECTOR_LENGTH; at++) {
        f64 number = widen(present >> at & 1 ? vector_element(vector, ELEMENT_BITS, at)
                                             : identity_bits(reducer.input));
#if ELEMENT_BITS == 64 && !IS_SUM
        /* Only an f64 can take a lane out of range in one multiplication. */
        number = take_exponent(running, number);
#endif
        combine_lane(running, at, number);
    }
}

INLINE struct partial accumulator_finish(SHARED struct exchange_space *exchange,
                                         accumulator running, struct reducer reducer,
                                         struct key_ranking ranking, struct row_layout layout,
                                         u64 leaf_start) {
    UNROLL_IF_KNOWN
    for (u32 bit = layout.member_bits; bit > 0; bit--) {
        u64 words[EXCHANGED_WORDS];
        UNROLL
        for (u32 at = 0; at < VECTOR_LENGTH; at++)
            words[at] = bits_of_f64(running.lanes[at]);
        words[VECTOR_LENGTH] = (u32)running.extra;
        shuffle_exchange(exchange, words, EXCHANGED_WORDS, 1U << (layout.column_bits + bit - 1));
        UNROLL
        for (u32 at = 0; at < VECTOR_LENGTH; at++)
            combine_lane(&running, at, f64_of_bits(words[at]));
        running.extra += (i32)words[VECTOR_LENGTH];
    }
    UNROLL
    for (u32 apart = VECTOR_LENGTH / 2; apart > 0; apart /= 2) {
        UNROLL
        for (u32 at = 0; at < apart; at++)
            combine_lane(&running, at, running.lanes[at + apart]);
    }
    return partial_unpack(reducer, bits_of_f64(running.lanes[0]), (u64)(i64)running.extra);
}
