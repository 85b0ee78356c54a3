/* How akctl describes an array: akd's type, and what only a file cares about. */
#ifndef AKCTL_ARRAY_H
#define AKCTL_ARRAY_H

#include <string.h>

#include <akd.h>

#include "counts.h"
#include "date.h"

struct element {
    akd_type type;
    /* The rest is for AKD_TIME. */
    enum time_meaning {
        TIME_INTEGER, /* an integer of a text column, where some are missing */
        TIME_DURATION,
        TIME_DATE,
        TIME_UTC_DATE
    } meaning;
    enum time_unit unit;
    int32_t multiple; /* units in one tick */
};

static inline const char *time_meaning_name(enum time_meaning meaning) {
    static const char *const names[] = {[TIME_INTEGER] = "numbers",
                                        [TIME_DURATION] = "durations",
                                        [TIME_DATE] = "dates with no time zone",
                                        [TIME_UTC_DATE] = "dates with a time zone"};
    return names[meaning];
}

enum {
    MAX_RANK = 64 /* NumPy's limit */
};

struct shape {
    int rank;
    int64_t lengths[MAX_RANK];
};

/* Contiguous, in C order. */
struct array {
    struct element element;
    struct shape shape;
    const void *data;
};

static inline struct shape vector_shape(int64_t length) {
    return (struct shape){1, {length}};
}

static inline int64_t shape_count(const struct shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->lengths[axis];
    return count;
}

static inline bool shapes_agree(const struct shape *one, const struct shape *other) {
    return one->rank == other->rank &&
           memcmp(one->lengths, other->lengths, (size_t)one->rank * sizeof *one->lengths) == 0;
}

static inline int64_t size_of(akd_type type) {
    return (int64_t)akd_type_size(type);
}

static inline bool is_float(akd_type type) {
    return type >= AKD_F16 && type <= AKD_F64;
}

#endif
