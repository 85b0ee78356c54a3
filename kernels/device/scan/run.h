/* A thread's run of a scan: reading it for its total, and then writing its outputs. A program that
 * knows its formats keeps the run in registers between the two, and the other reads it again. */
#ifndef AKD_DEVICE_SCAN_RUN_H
#define AKD_DEVICE_SCAN_RUN_H

struct scan_run {
    i64 from, stride;
    u32 count;
#if INPUT_BITS
    vector16 vectors[SCAN_RUN * INPUT_BITS / 128];
#endif
};

/* Takes in the run's next element, and gives the row's total up to and with it. */
INLINE struct partial run_advance(struct reducer reducer, struct scan_levels *levels,
                                  struct partial element) {
    levels->prefix = partial_combine(reducer, levels->prefix, element);
    struct partial total = partial_combine(reducer, levels->runs, levels->prefix);
    total = partial_combine(reducer, levels->segments, total);
    return partial_combine(reducer, levels->tiles, total);
}

#if INPUT_BITS

#define RESULT_BITS (FLOATS ? INPUT_BITS : 64)
#define KEPT(run, at) \
    (run)->vectors[(at)*INPUT_BITS / 128].PASTE(as_u, INPUT_BITS)[(at) % (128 / INPUT_BITS)]
/* The element that changes no sum: 0, or -0.0. It stands for one that is missing or skipped. */
#define NEUTRAL ((input_word)FLOATS << (INPUT_BITS - 1))

typedef PASTE(u, INPUT_BITS) input_word;

INLINE struct partial kept_element(struct reducer reducer, input_word bits) {
#if FLOATS
    struct partial partial = {INPUT_BITS == 64 ? bits : bits_of_f64(f64_of_f32_bits((u32)bits)), 0,
                              0, 0};
    return partial;
#else
    return partial_of_element(reducer, bits, 0);
#endif
}

INLINE struct partial read_run(struct reducer reducer, GLOBAL const u8 *input,
                               struct scan_run *run) {
    GLOBAL const input_word *elements = (GLOBAL const input_word *)input + run->from;
    if (run->count == SCAN_RUN && run->stride == 1 && misalignment(elements) == 0) {
        UNROLL
        for (u32 at = 0; at < SCAN_RUN * INPUT_BITS / 128; at++)
            run->vectors[at] = load_vector((GLOBAL const vector16 *)elements + at);
    } else {
        UNROLL
        for (u32 at = 0; at < SCAN_RUN; at++)
            KEPT(run, at) = at < run->count ? elements[at * run->stride] : NEUTRAL;
    }
    if (FLOATS && reducer_has(reducer, REDUCE_SKIP_NAN)) {
        UNROLL
        for (u32 at = 0; at < SCAN_RUN; at++)
            KEPT(run, at) = element_is_nan(KEPT(run, at), reducer.input) ? NEUTRAL : KEPT(run, at);
    }
    struct partial total = partial_identity(reducer);
    UNROLL
    for (u32 at = 0; at < SCAN_RUN; at++)
        total = partial_combine(reducer, total, kept_element(reducer, KEPT(run, at)));
    return total;
}

INLINE void write_run(struct reducer reducer, GLOBAL const u8 *input, const struct scan_run *run,
                      struct scan_levels levels, GLOBAL u8 *output, u64 to, u64 stride,
                      GLOBAL u64 *fault) {
    const u32 width = 128 / RESULT_BITS;
    output += to * (RESULT_BITS / 8);
    bool by_vectors = run->count == SCAN_RUN && stride == 1 && misalignment(output) == 0;
    bool overflows = false;
    UNROLL
    for (u32 first = 0; first < SCAN_RUN; first += width) {
        vector16 results;
        UNROLL
        for (u32 at = 0; at < width; at++) {
            struct partial element = kept_element(reducer, KEPT(run, first + at));
            struct outcome outcome = scan_outcome(reducer, run_advance(reducer, &levels, element));
            overflows |= outcome.fault && first + at < run->count;
            if (RESULT_BITS == 32)
                results.as_u32[at] = (u32)outcome.bits;
            else
                results.as_u64[at] = outcome.bits;
        }
        if (by_vectors) {
            store_vector(output + first * (RESULT_BITS / 8), results);
            continue;
        }
        UNROLL
        for (u32 at = 0; at < width; at++)
            if (first + at < run->count)
                store_element(output, (first + at) * stride, RESULT_BITS,
                              RESULT_BITS == 32 ? results.as_u32[at] : results.as_u64[at]);
    }
    if (overflows)
        report_fault(fault, 0);
}

#else

INLINE struct partial run_element(struct reducer reducer, GLOBAL const u8 *input,
                                  const struct scan_run *run, u32 at) {
    u64 bits = load_element(input, run->from + at * run->stride, reducer.input.bits);
    return partial_of_element(reducer, bits, 0);
}

INLINE struct partial read_run(struct reducer reducer, GLOBAL const u8 *input,
                               struct scan_run *run) {
    struct partial total = partial_identity(reducer);
    NO_UNROLL
    for (u32 at = 0; at < run->count; at++)
        total = partial_combine(reducer, total, run_element(reducer, input, run, at));
    return total;
}

INLINE void write_run(struct reducer reducer, GLOBAL const u8 *input, const struct scan_run *run,
                      struct scan_levels levels, GLOBAL u8 *output, u64 to, u64 stride,
                      GLOBAL u64 *fault) {
    NO_UNROLL
    for (u32 at = 0; at < run->count; at++) {
        struct partial total = run_advance(reducer, &levels, run_element(reducer, input, run, at));
        store_element(output, to + at * stride, reducer.result.bits,
                      result_of(reducer, total, fault));
    }
}

#endif

#endif
