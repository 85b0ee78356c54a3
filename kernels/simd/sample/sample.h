/* The CPU's kernel that draws one token from a row of logits. */
#ifndef AKD_SIMD_SAMPLE_H
#define AKD_SIMD_SAMPLE_H

#include "common/sample.h"
#include "simd/isa.h"

enum {
    /* Logits in a chunk: enough to hide the sum of a vector's lanes, and few to search one by one.
     */
    SAMPLE_CHUNK = 512,
    SAMPLE_UNFINISHED = -2
};

struct chunk_summary {
    u64 best_key, weight;
};

/* A draw is `draw_bytes` of memory, and then a summary for each chunk of its row. */
struct sample_kernel {
    u32 draw_bytes;
    void (*start)(void *draw, const void *logits, i64 stride, u32 length, struct sampler sampler);
    /* Gives the token, or -1 if none can be drawn, or SAMPLE_UNFINISHED once it has spent the
     * budget, in which each logit that is read counts for about 1. */
    i64 (*resume)(void *draw, i64 *budget);
};

extern const struct sample_kernel SIMD_NAMES(sample_f16), SIMD_NAMES(sample_bf16),
    SIMD_NAMES(sample_f32), SIMD_NAMES(sample_f64);

static inline const struct sample_kernel *sample_kernel_for(struct element_format format,
                                                            enum isa isa) {
    static const struct sample_kernel *const kernels[][ISA_COUNT] = {
        SIMD_TABLES(sample_bf16), SIMD_TABLES(sample_f32), SIMD_TABLES(sample_f64),
        SIMD_TABLES(sample_f16)};
    return kernels[format.fraction_bits == 10 ? 3 : format.bits / 32][isa];
}

#endif
