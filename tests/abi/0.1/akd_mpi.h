/* libakd_mpi: sort, top-k and reduce over the ranks of an MPI communicator.
 *
 * The ranks' inputs, in rank order, make one flat array, and each result has the bits that akd.h's
 * call gives for that array. An input is contiguous, and may be empty; `rows` stays zero.
 *
 * Every rank of the communicator makes the same call. If it fails on one, or their arguments
 * disagree, all return the same code and sentence. A failure of MPI itself goes to the
 * communicator's error handler, and is AKD_SYSTEM if that returns.
 *
 * A rank runs its jobs through its own client, so `device`, `timeout` and `interrupt` may differ
 * between ranks. They apply to each of the rank's jobs. */
#ifndef AKD_MPI_H
#define AKD_MPI_H

#include <mpi.h>

#include "akd.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Why this thread's latest failed akd_mpi_ call failed. Valid until its next failure. */
const char *akd_mpi_last_error(void);

/* A rank's stretch of the sorted array. */
typedef struct akd_mpi_range {
    int64_t first, count;
} akd_mpi_range;

/* The range that akd_mpi_sort will give to a rank with `count` keys and this weight. */
akd_status akd_mpi_share(MPI_Comm comm, int64_t count, double weight, akd_mpi_range *range);

/* The input holds the keys. With values, the sort is stable. `profile` is of the first job. */
typedef struct akd_mpi_sort_args {
    AKD_JOB_FIELDS;
    bool descending;
    bool nan_first;
    const void *values; /* one for each key */
    size_t value_size;  /* bytes in one value; 0 for keys alone */
    /* Ranks get shares in proportion to their weights, to within one key; equal shares if all
     * weights are 0. */
    double weight;
    /* These may be the inputs, which saves memory. If such a sort fails, each rank still has its
     * own keys and values, perhaps in another order that sorts to the same result. */
    void *sorted_keys;
    void *sorted_values;
    int64_t capacity;     /* keys that the outputs have room for; default: as many as the input */
    akd_mpi_range *range; /* may be NULL; says what the outputs hold */
} akd_mpi_sort_args;

akd_status akd_mpi_sort(akd_client *client, MPI_Comm comm, const akd_mpi_sort_args *args);

/* Every rank gets all k. Indices are AKD_I64, and count in the whole array. `profile` is of the
 * first job. */
akd_status akd_mpi_topk(akd_client *client, MPI_Comm comm, const akd_topk_args *args);

/* Every rank gets the result. All give the same `initial`, which counts once. */
akd_status akd_mpi_reduce(akd_client *client, MPI_Comm comm, const akd_reduce_args *args);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
