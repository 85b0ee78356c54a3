/* Copies a stretch of the job's input that is in order already, or in reverse. */
#ifndef AKD_CPU_ORDERED_H
#define AKD_CPU_ORDERED_H

#include "cpu/sort/items.h"

enum ordering {
    IN_DISORDER,
    IN_ORDER,
    IN_REVERSE
};

/* `trends` has a bit for each `enum trend` that was seen between neighbours. */
enum ordering ordering_of(const struct sorting *sorting, unsigned trends);
/* Writes the places from `first` to before `end`, but stops and returns false where the stretch
 * does not have that ordering. */
bool copy_while_ordered(struct sort_output *output, const struct stretch *stretch, i64 first,
                        i64 end, enum ordering ordering);
/* For a stretch that fits in the cache. Writes all of it or, returning false, none. */
bool copy_if_ordered(struct sort_output *output, const struct stretch *stretch);

#endif
