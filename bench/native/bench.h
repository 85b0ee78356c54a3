/* The parts of the benchmark that Python would be too slow for. akd_bench/native.py loads them. */
#ifndef AKD_BENCH_H
#define AKD_BENCH_H

#include <akd.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

enum bench_operation {
    BENCH_SORT,
    BENCH_ARGSORT,
    BENCH_SORT_BY_KEY, /* its values are the elements' indices, as wide as the keys */
    BENCH_TOPK,
    BENCH_REDUCE,
    BENCH_SCAN /* an inclusive sum, of floats */
};

enum bench_layout {
    BENCH_FLAT, /* one call for each row, so that a short one is not timed on the same data twice */
    BENCH_ROWS,
    BENCH_RAGGED,
    BENCH_COLUMNS /* a matrix of `length` by `rows`; reductions only */
};

struct bench_job {
    enum bench_operation operation;
    enum bench_layout layout;
    akd_type type;
    akd_reduction reduction;
    bool skip_nan;
    int64_t k;
    int64_t rows;
    int64_t length;
    const int64_t *offsets; /* ragged rows only */
    const void *input;
    const void *positions; /* the values of a sort by key */
    void *values;          /* either output may be NULL where the operation allows */
    void *indices;
    int64_t index_size;
};

static inline int64_t bench_row_start(const struct bench_job *job, int64_t row) {
    return job->layout == BENCH_RAGGED ? job->offsets[row] : row * job->length;
}

/* What the benchmark reads of an akd_profile, in a struct that does not grow with the API. */
struct bench_cost {
    double run_us;
    uint64_t workspace_bytes;
    int kernel_count;
    akd_kernel_time kernels[AKD_MAX_KERNELS];
};

/* ---- jobs.c ---- */

/* Fills each row with one of the suite's inputs. Gives false if there is none of that name. */
bool bench_fill(const char *name, akd_type type, void *array, int64_t rows, int64_t length,
                uint64_t seed);
/* Those of the operations that the self-test has cases for, with a space after each. */
const char *bench_operation_names(void);
/* NULL if the daemon does not answer. `threads` is then left alone. */
akd_client *bench_connect(const char *socket, int64_t *threads);
/* `cost` is the last call's. A timed run gives NULL, since a profile takes time. */
akd_status bench_run(akd_client *client, const char *device, const struct bench_job *job,
                     struct bench_cost *cost);

/* ---- answers.c ---- */

/* The first row whose outputs are wrong, or -1, for any operation but a reduction or scan.
 * Peers may break ties as they like, and take NaN for the largest of the top k. */
int64_t bench_first_wrong_row(const struct bench_job *job, bool is_peer);
/* For equal rows of 32- or 64-bit elements: unsigned numbers of twice that width, which sort as
 * the elements do, with the key on top of the index. */
void bench_pack(const struct bench_job *job, uint64_t *words);

/* ---- bandwidth.c ---- */

/* Seconds for the threads, already running, to read the memory once; negative if none started. */
double bench_read(const void *memory, size_t bytes, int threads);

/* ---- tiny_jobs.c ---- */

/* Round trips for `seconds`, each timed into `latencies`. These give their number, or -1. */
struct bench_pace {
    double seconds;
    double gap_seconds; /* asleep between trips */
    double *latencies;
    int64_t capacity;
};

/* A trip is `depth` sums on `cpu`, submitted together. A wrong sum is a failure. */
int64_t bench_sum_trips(akd_client *client, int64_t length, int depth,
                        const struct bench_pace *pace);
/* As that with a depth of 1, but it also ends once `*stop` is set, and tells more of each trip. */
struct bench_bystander {
    const volatile bool *stop;
    double *starts; /* by CLOCK_MONOTONIC */
    double *queued; /* seconds in the daemon's queue */
};

int64_t bench_bystander_trips(akd_client *client, int64_t length, const struct bench_pace *pace,
                              const struct bench_bystander *bystander);
/* A trip is a sum of a short array that is resident on `device`, less the time of its kernels. */
int64_t bench_resident_trips(akd_client *client, const char *device, int64_t length,
                             const struct bench_pace *pace);
int64_t bench_echo_trips(int socket, const struct bench_pace *pace);
/* Sends back what arrives on each socket, until all are closed. */
void bench_echo_serve(const int *sockets, int count);

/* ---- vqsort.cc ---- */

int bench_vqsort_version(void); /* 1.4.0 is 10400 */
void bench_vqsort_limit_to_avx2(void);
/* Sorts each row of `words` in place, as the type that NumPy calls `kind` and `word_size`. */
bool bench_vqsort(const struct bench_job *job, void *words, char kind, int64_t word_size);

/* ---- cub.cu ---- */

int bench_cub_version(void);
/* Copies the job to the device, in place of the one before; false if CUB has no call for it. Its
 * `k` is the number of results in a row, and its indices have 32 bits. */
bool bench_cub_load(int device, const struct bench_job *job);
void bench_cub_unload(void);
/* These two give NULL, or the first error since the job began to load. */
const char *bench_cub_run(void);
const char *bench_cub_fetch(const struct bench_job *job);
/* Seconds for so many copies within the device's memory; negative if they failed. */
double bench_cub_copy(int device, size_t bytes, int copies);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
