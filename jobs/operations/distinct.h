/* What the back ends need to know of unique, rank and isin. */
#ifndef AKD_OPERATIONS_DISTINCT_H
#define AKD_OPERATIONS_DISTINCT_H

#include "job.h"

/* Unique's first output has the values, and its length is the capacity. The others are: */
enum {
    UNIQUE_INVERSE = OUTPUT_INDICES,
    UNIQUE_COUNTS,
    UNIQUE_FIRSTS,
    UNIQUE_COUNT
};

/* The flag that asks for one of the first three of those. */
#define UNIQUE_GIVES(output) ((uint32_t)JOB_OWN_FLAG << ((output)-UNIQUE_INVERSE))
/* A group-by: the inverse is labels, as narrow as the count allows, and the counts are offsets. */
#define UNIQUE_MAKES_GROUPS UNIQUE_GIVES(UNIQUE_COUNT)

enum {
    ISIN_VALUES = 1 /* an input: a vector */
};

akd_type rank_result_type(akd_rank_method method, akd_type input);

/* The bytes in an element of unique's inverse, once the count is known. */
int64_t unique_inverse_size(const struct job *job, int64_t count);

/* The sort or argsort of a rank's or unique's rows. It has been checked, and its output has no
 * `data` yet. The indices are as narrow as they can be. */
struct job distinct_sort(const struct job *job, enum operation operation);

#endif
