/* One matrix of vectors as panels of 8-bit codes. Each is coded as its offset from a centre, so
 * that vectors far from the origin lose no precision; for a cosine, after scaling to length 1. */
#ifndef AKD_CPU_NEAREST_CODES_H
#define AKD_CPU_NEAREST_CODES_H

#include <stddef.h>

#include "counts.h"
#include "simd/nearest/nearest.h"

struct base {
    const struct nearest_kernel *kernel;
    const void *data;
    struct vectors shape;
    i64 first_index; /* the rows of the job's earlier matrices */
    bool is_normalised;
    const float *centre;
};

/* For one thread at a time. Each array has room for one vector. */
struct nearest_scratch {
    void *wide, *room; /* of the kernel's reals */
    i8 *codes;
    struct panel *panel;
};

static inline i64 code_groups(const struct base *base) {
    return divide_up(base->shape.dimensions, CODE_GROUP);
}

static inline size_t panel_bytes(const struct base *base) {
    return sizeof(struct panel) + (size_t)code_groups(base) * PANEL_VECTORS * CODE_GROUP;
}

static inline i64 panel_count(const struct base *base) {
    return divide_up(base->shape.count, PANEL_VECTORS);
}

static inline const void *base_vector(const struct base *base, i64 index,
                                      const struct nearest_scratch *scratch) {
    return base->kernel->widen(&base->shape, base->data, index, scratch->wide);
}

/* Asks for the start of a vector whose elements are adjacent. The processor foresees the rest. GCC
 * would drop a call of this as having no effect, were it not inlined first. */
INLINE void base_prefetch(const struct base *base, i64 index) {
    const i64 line = 64, most = 2048, size = base->shape.format.bits / 8;
    const char *start = (const char *)base->data + index * base->shape.vector_stride * size;
    i64 bytes = base->shape.stride == 1 ? smaller(base->shape.dimensions * size, most) : 1;
    for (i64 at = 0; at < bytes; at += line)
        __builtin_prefetch(start + at);
    __builtin_prefetch(start + bytes - 1);
}

/* What scales a vector of that square to length 1. It is 0 for a zero vector, and NaN, which no
 * bound survives, where the square has lost bits. */
double normaliser(double square);
/* Any centre gives the same results. This is the mean of a sample. */
void find_centre(const struct base *base, const struct nearest_scratch *scratch, float *centre);
/* The last panel's spare places are left as they are. */
void encode_panel(const struct base *base, i64 index, const struct nearest_scratch *scratch,
                  struct panel *panel);

#endif
