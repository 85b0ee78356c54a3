/* The state of one akd_mpi_sort, which the files of this folder share.
 *
 * sort.c       has the rank's device sort its input, as RUN_COUNT runs
 * splitters.c  cuts the runs where the ranks' shares begin, and each share into slices
 * exchange.c   sends the pieces, a slice at a time, and merges one while the next travels
 *
 * So a rank holds its runs and two slices, besides its input and output. */
#ifndef AKD_MPI_SORTING_H
#define AKD_MPI_SORTING_H

#include "sorted_keys.h"
#include "team.h"

enum {
    /* A job's workspace is about as large as its input, so halves need half of it. */
    RUN_COUNT = 2
};

/* With no values, `values` points at no bytes. */
struct items {
    char *keys, *values;
};

struct mpi_sorting {
    struct team team;
    const akd_mpi_sort_args *args;
    struct sorted_order order;
    int64_t *shares; /* where each rank's begins in the sorted array, and the last one's end */
    int slice_count; /* in each share */

    struct items runs;
    int64_t run_starts[RUN_COUNT + 1];
    bool sorted_on_cpu;

    /* Slice s of rank r is part r * slice_count + s. This is where it begins in each run. */
    int64_t (*cuts)[RUN_COUNT];
    bool has_written; /* to the output */
};

static inline int64_t part_count(const struct mpi_sorting *sorting) {
    return (int64_t)sorting->team.size * sorting->slice_count;
}

static inline struct items items_from(const struct mpi_sorting *sorting, struct items items,
                                      int64_t start) {
    return (struct items){items.keys + (size_t)start * sorting->order.size,
                          items.values + (size_t)start * sorting->args->value_size};
}

/* The first three are in items.c. */
struct items items_take(struct mpi_sorting *sorting, int64_t count);
void items_copy(const struct mpi_sorting *sorting, struct items to, struct items from,
                int64_t count);
/* One job on the rank's device. `profile` may be NULL. */
bool items_sort(struct mpi_sorting *sorting, struct items to, struct items from, int64_t count,
                akd_profile *profile);

/* Each starts by agreeing that no rank has failed. */
bool find_cuts(struct mpi_sorting *sorting);
bool exchange_and_merge(struct mpi_sorting *sorting);

#endif
