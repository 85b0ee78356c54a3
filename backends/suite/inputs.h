/* Seeded arrays of the kinds that make sorts slow or wrong, for the suite and the benchmarks. */
#ifndef AKD_INPUTS_H
#define AKD_INPUTS_H

#include "element_types.h"

enum input_kind {
    INPUT_UNIFORM, /* an integer type's whole range, or floats from -1 to 1 */
    INPUT_NORMAL,
    INPUT_LOG_NORMAL,
    INPUT_ZIPF,
    INPUT_FEW_DISTINCT,
    INPUT_ALL_EQUAL,
    INPUT_SORTED,
    INPUT_REVERSED,
    INPUT_NEARLY_SORTED,
    INPUT_SAW,
    INPUT_ORGAN_PIPE,
    INPUT_OUTLIERS, /* a narrow range, and one in a thousand from the whole */
    INPUT_TIMESTAMPS,
    INPUT_SOME_NAN, /* one in a hundred */
    INPUT_TIMED_KINDS,
    /* These test results rather than speed. */
    INPUT_ANY_BITS = INPUT_TIMED_KINDS,
    INPUT_EDGES,    /* zeros, infinities, NaNs, subnormals and the ends of the range */
    INPUT_NEAR_ONE, /* so that a product stays in range */
    INPUT_SPARSE,   /* nearly all zero */
    INPUT_CROWDED,  /* differing in their low bits alone */
    INPUT_ALL_NAN,
    INPUT_KINDS
};

extern const char *const input_names[INPUT_KINDS];

void input_fill(enum input_kind kind, akd_type type, void *array, int64_t count, uint64_t seed);
/* Gives one in `odds` of the true bools a random byte other than 0. */
void input_vary_bools(void *array, int64_t count, int64_t odds, uint64_t seed);

#endif
