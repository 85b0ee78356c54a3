/* The filter's error bound, where it is all but reached: one side's codes are all rounded down by
 * nearly a half, and the other side points along those remainders. */
#include <stdlib.h>

#include "cpu/nearest/query.h"
#include "element_types.h"
#include "test.h"

enum {
    DIMENSIONS = 301,
    SIDES = 2,
    METRICS = 3,
    CASES = SIDES * METRICS * ISA_COUNT
};

/* The first element sets the scale to 1. */
static void fill_rounded(float *vector, int limit) {
    for (int at = 0; at < DIMENSIONS; at++)
        vector[at] = at ? 0.499F : (float)limit;
}

static void fill_aligned(float *vector) {
    for (int at = 0; at < DIMENSIONS; at++)
        vector[at] = at ? 1 : 0;
}

TEST_EACH(a_tie_with_the_threshold_gets_through_and_a_far_vector_does_not, CASES) {
    static float vectors[2][DIMENSIONS], vector[DIMENSIONS], origin[DIMENSIONS], room[DIMENSIONS];
    static i8 codes[2][DIMENSIONS + CODE_GROUP];
    enum isa isa = (enum isa)(_i / (SIDES * METRICS));
    u32 metric = (u32)_i / SIDES % METRICS;
    struct base base = {.kernel = nearest_kernel_for(isa < isa_best() ? isa : isa_best(), false),
                        .data = vectors,
                        .shape = {2, DIMENSIONS, DIMENSIONS, 1, type_format(AKD_F32)},
                        .is_normalised = metric == METRIC_COSINE,
                        .centre = origin};
    fill_rounded(_i % SIDES ? vector : vectors[0],
                 _i % SIDES ? base.kernel->query_limit : CODE_LIMIT);
    fill_aligned(_i % SIDES ? vectors[0] : vector);
    for (int at = 0; at < DIMENSIONS; at++)
        vectors[1][at] = -16 * vector[at];

    struct nearest_scratch scratch = {
        .room = room, .codes = codes[0], .panel = calloc(1, panel_bytes(&base))};
    struct query_filter filter;
    u64 best, passed;
    struct query query = {.probe = {.vector = vector,
                                    .metric = metric,
                                    .square = base.kernel->product(vector, vector, DIMENSIONS)},
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .heap = &best,
                          .k = 1,
                          .threshold = UINT64_MAX};
    query_make_filter(&query, &base, origin, &scratch, codes[1], &filter);
    query_offer(&query, &(struct held_ranks){0}, &base, vectors[0], 0);
    encode_panel(&base, 0, &scratch, scratch.panel);
    base.kernel->apply_filters(scratch.panel, code_groups(&base), &filter, 1, &passed);
    ck_assert_uint_eq(passed & 3, 1);
    free(scratch.panel);
}
