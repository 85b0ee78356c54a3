/* Searching keys that a job has sorted, for those who cut sorted runs or join them. */
#ifndef AKD_SORTED_KEYS_H
#define AKD_SORTED_KEYS_H

#include "common/order.h"
#include "element_types.h"

struct sorted_order {
    size_t size; /* of a key */
    struct element_format format;
    bool is_stable; /* the zeros tie, and so do all NaNs */
    struct key_order widened;
};

struct sorted_order sorted_order_of(akd_type type, bool descending, bool nan_first, bool is_stable);

bool sorted_is_nan(const struct sorted_order *order, const void *key);
/* A number that is smaller for a key that sorts earlier, and the same for keys that tie. */
uint64_t sorted_place(const struct sorted_order *order, const void *key);
/* How many of the keys have a smaller place. */
int64_t sorted_count_below(const struct sorted_order *order, const void *keys, int64_t count,
                           uint64_t place);

#endif
