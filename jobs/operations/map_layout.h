/* Where each of an expression's arrays has each element of the map.
 *
 * The map's elements are numbered in C order of one shape, and each array has a stride for each
 * axis: 0 where it is broadcast. That shape only places elements. How a mapreduce cuts the numbered
 * elements into rows is the job's own shape, as for any reduction. */
#ifndef AKD_OPERATIONS_MAP_LAYOUT_H
#define AKD_OPERATIONS_MAP_LAYOUT_H

#include "failure.h"
#include "job.h"

enum {
    MAP_MAX_RANK = 8
};

struct map_layout {
    int rank; /* 0 if every array is contiguous */
    int array_count;
    int64_t shape[MAP_MAX_RANK];
    int64_t strides[JOB_MAX_INPUTS][MAP_MAX_RANK]; /* in elements, of any sign */
};

/* Drops axes of one element, and merges neighbours that one stride walks in every array. */
void map_layout_simplify(struct map_layout *layout);
/* The simplified layout of one of the arrays alone. */
void map_layout_pick(const struct map_layout *layout, int array, struct map_layout *own);

/* Checks the shape against the job's, and sets the span of each of its inputs. */
akd_status map_layout_measure(const struct map_layout *layout, struct job *job,
                              struct failure *failure);

#endif
