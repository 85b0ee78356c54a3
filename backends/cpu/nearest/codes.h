/* A job's vectors as panels of 8-bit codes. Each is coded as its offset from a centre, so that
 * vectors far from the origin lose no precision; for a cosine, after scaling to length 1. */
#ifndef AKD_CPU_NEAREST_CODES_H
#define AKD_CPU_NEAREST_CODES_H

#include <stddef.h>

#include "counts.h"
#include "simd/nearest/nearest.h"

struct base {
    const struct nearest_kernel *kernel;
    const void *data;
    struct vectors shape;
    bool is_normalised;
    const float *centre;
};

/* One thread's scratch. Each array has room for one vector. */
struct nearest_scratch {
    float *wide, *room;
    i8 *codes;
    struct panel *panel;
    u64 *passed; /* but this has a word for each query of a step */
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

static inline const float *base_vector(const struct base *base, i64 index,
                                       const struct nearest_scratch *scratch) {
    return base->kernel->widen(&base->shape, base->data, index, scratch->wide);
}

/* Any centre gives the same results. This is the mean of a sample. */
void find_centre(const struct base *base, const struct nearest_scratch *scratch, float *centre);
/* The last panel's spare places are left as they are. */
void encode_panel(const struct base *base, i64 index, const struct nearest_scratch *scratch,
                  struct panel *panel);

#endif
