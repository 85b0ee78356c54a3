/* A thread's run of a scan: reading it for its total, and then writing its outputs. A program that
 * knows its formats keeps the run in registers between the two, and the other reads it again. */
#ifndef AKD_DEVICE_SCAN_RUN_H
#define AKD_DEVICE_SCAN_RUN_H

#if INPUT_BITS
#define RUN_LOOP UNROLL
#define RESULT_BITS (FLOATS ? INPUT_BITS : 64)
#define KEPT(vectors, at) \
    (vectors)[(at)*INPUT_BITS / 128].PASTE(as_u, INPUT_BITS)[(at) % (128 / INPUT_BITS)]
#else
#define RUN_LOOP NO_UNROLL
#endif

struct scan_run {
    i64 from, stride;
    u32 count;
#if INPUT_BITS
    vector16 vectors[SCAN_RUN * INPUT_BITS / 128];
#endif
};

INLINE struct partial run_element(struct reducer reducer, GLOBAL const u8 *input,
                                  const struct scan_run *run, u32 at) {
#if INPUT_BITS
    return partial_of_element(reducer, KEPT(run->vectors, at), 0);
#else
    u64 bits = load_element(input, run->from + at * run->stride, reducer.input.bits);
    return partial_of_element(reducer, bits, 0);
#endif
}

INLINE struct partial read_run(struct reducer reducer, GLOBAL const u8 *input,
                               struct scan_run *run) {
#if INPUT_BITS
    if (run->count == SCAN_RUN && run->stride == 1 &&
        misalignment(input + run->from * (INPUT_BITS / 8)) == 0) {
        UNROLL
        for (u32 at = 0; at < SCAN_RUN * INPUT_BITS / 128; at++)
            run->vectors[at] = load_vector(input + run->from * (INPUT_BITS / 8) + 16 * at);
    } else {
        UNROLL
        for (u32 at = 0; at < SCAN_RUN; at++)
            KEPT(run->vectors, at) = (PASTE(u, INPUT_BITS))(
                at < run->count ? load_element(input, run->from + at * run->stride, INPUT_BITS)
                                : 0);
    }
#endif
    struct partial total = partial_identity(reducer);
    RUN_LOOP
    for (u32 at = 0; at < SCAN_RUN; at++)
        if (at < run->count)
            total = partial_combine(reducer, total, run_element(reducer, input, run, at));
    return total;
}

INLINE void write_run(struct reducer reducer, GLOBAL const u8 *input, const struct scan_run *run,
                      struct scan_levels levels, GLOBAL u8 *output, u64 to, u64 stride,
                      GLOBAL u64 *fault) {
#if INPUT_BITS
    const u32 width = 128 / RESULT_BITS;
    bool by_vectors =
        run->count == SCAN_RUN && stride == 1 && misalignment(output + to * (RESULT_BITS / 8)) == 0;
    vector16 results;
#endif
    RUN_LOOP
    for (u32 at = 0; at < SCAN_RUN; at++) {
        if (at >= run->count)
            break;
        levels.prefix =
            partial_combine(reducer, levels.prefix, run_element(reducer, input, run, at));
        struct partial total = partial_combine(reducer, levels.runs, levels.prefix);
        total = partial_combine(reducer, levels.tiles,
                                partial_combine(reducer, levels.segments, total));
        u64 bits = result_of(reducer, total, fault);
#if INPUT_BITS
        if (RESULT_BITS == 32)
            results.as_u32[at % 4] = (u32)bits;
        else
            results.as_u64[at % 2] = bits;
        if (by_vectors && at % width == width - 1)
            store_vector(output + (to + at + 1 - width) * (RESULT_BITS / 8), results);
        if (by_vectors)
            continue;
#endif
        store_element(output, to + at * stride, reducer.result.bits, bits);
    }
}

#endif
