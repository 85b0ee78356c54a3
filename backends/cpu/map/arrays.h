/* Reads a block of an expression's array as adjacent elements, whatever its layout: where they lie
 * if they are adjacent there, and else from a gathered copy of that block, or of a few rows. */
#ifndef AKD_CPU_MAP_ARRAYS_H
#define AKD_CPU_MAP_ARRAYS_H

#include "operations/map_layout.h"
#include "simd/gather/strided_copy.h"
#include "simd/isa.h"
#include "workspace.h"

struct map_array {
    const char *data;
    int64_t size; /* of an element */
    /* Not 0 for an array that repeats after so few elements that `data` is a copy of them, with a
     * block's worth more. Any block then lies side by side in that. */
    int64_t period;
    /* Not 0 for a transposed array: so many elements are gathered at once, from enough of its rows
     * to use each cache line whole. */
    int64_t panel_length;
    int rank; /* 0 for one that is never gathered */
    enum isa isa;
    struct copy_axis axes[MAP_MAX_RANK]; /* from the array to the contiguous map */
};

/* No read will be longer than `block_length`. */
akd_status map_array_open(struct map_array *array, const struct job *job,
                          const struct map_layout *layout, int number, int block_length,
                          enum isa isa, struct workspace *workspace, struct failure *failure);

/* Each thread has aligned room of its own for the array, which it clears before its first read. */
int64_t map_array_room_bytes(const struct map_array *array);
void map_array_clear_room(const struct map_array *array, void *room);

const void *map_array_gather(const struct map_array *array, int64_t first, int count, bool goes_on,
                             void *room);

/* Gives the map's elements from `first` on. `goes_on` says that later reads are likely to follow.
 */
INLINE const void *map_array_read(const struct map_array *array, int64_t first, int count,
                                  bool goes_on, void *room) {
    if (array->rank > 0)
        return map_array_gather(array, first, count, goes_on, room);
    return array->data + (array->period ? first % array->period : first) * array->size;
}

#endif
