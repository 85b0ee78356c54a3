/* libakd: sort, top-k and reduce on the machine's GPUs and CPU threads.
 *
 * A call returns AKD_OK or a code, and akd_last_error() then gives a sentence that names the
 * cause. Nothing here prints or aborts. Threads may share a client, and a child may go on using it
 * after fork().
 *
 * In an argument struct, set `size` to the struct's sizeof; every other field's zero value is its
 * default. Such a struct may grow at its end, and a program built on an older header goes on
 * working. A field that is set where it would be ignored is an error, unless it is said here not to
 * be read. Outputs are contiguous, in C order, and may overlap the inputs. */
#ifndef AKD_H
#define AKD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "akd_codes.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Names and errors ---- */

const char *akd_version(void);
/* Why this thread's latest failed call failed. Valid until the thread's next failure. */
const char *akd_last_error(void);
/* These give "BAD_TYPE", "f32" and "sum", or NULL for a value that is not in the enum. */
const char *akd_status_name(akd_status status);
const char *akd_type_name(akd_type type);
const char *akd_reduction_name(akd_reduction reduction);
/* Bytes in one element, or 0 for a value that is not a type. */
size_t akd_type_size(akd_type type);
/* The type that a reduction of `input` gives by default; AKD_DEFAULT_TYPE if it takes none. */
akd_type akd_result_type(akd_reduction reduction, akd_type input);

/* ---- Clients ---- */

typedef struct akd_client akd_client;

typedef struct akd_options {
    size_t size;
    const char *socket; /* default: $AKD_SOCKET, else the system's, else the user's own */
    const char *device; /* for jobs that name none; default: $AKD_DEVICE, else "auto" */
    const char *name;   /* shown by `akctl top`; default: the program's */
    /* This client's share of a busy device beside its user's other clients, from 1 to 10000;
     * default: $AKD_WEIGHT, else 100. */
    int weight;
    int : 32; /* where 0.1's struct had padding */
    /* The most threads that a job on `local` may use, the caller's included. With 1, libakd starts
     * none. Default: $AKD_THREADS, else $OMP_NUM_THREADS, else what the caller's affinity mask and
     * the cgroup's quota allow. */
    int threads;
    int reserved; /* leave it zero */
} akd_options;

/* `options` may be NULL. The daemon is reached, or started, by the first call that needs it. */
akd_status akd_connect(const akd_options *options, akd_client **client);
/* Cancels the client's jobs, and frees it and its shared memory. Takes NULL. */
void akd_close(akd_client *client);
/* Changes `threads` for later jobs; 0 is the default again. The second gives what now holds. */
akd_status akd_set_threads(akd_client *client, int threads);
int akd_threads(akd_client *client);

/* Shared memory, aligned to a page and not zeroed. Jobs use any part of it with no copy. After
 * fork(), parent and child see each other's writes to it, and the daemon's results are copied in.
 */
akd_status akd_alloc(akd_client *client, size_t bytes, void **memory);
/* Shared memory that a GPU keeps a copy of. It starts as `data`, or as zeros if that is NULL. Jobs
 * on any part of it go to that device under `auto`, and there they read and write the device's copy
 * alone. Read it only after akd_fetch, and let nothing but jobs write to it. On "cpu" it is plain
 * shared memory. */
akd_status akd_share(akd_client *client, const char *device, const void *data, size_t bytes,
                     void **memory);
/* Brings back what jobs have written on the device. AKD_DATA_LOST if akd or its worker has crashed
 * since, or if a parent or child wrote it and has not fetched it; a job that overwrites the whole
 * array ends that. It does nothing to any other memory. */
akd_status akd_fetch(akd_client *client, const void *memory);
/* For what akd_alloc, akd_share and akd_get gave. Takes NULL. Jobs that still use the memory keep
 * it until they end. */
void akd_free(akd_client *client, const void *memory);

/* ---- Arrays that are on a GPU already ----
 *
 * A stream client is bound to a card and a stream, as a cuBLAS handle is, and one thread at a time
 * may use it. A job's arrays are device pointers. Its offsets, quantiles, `initial` and other
 * scalars are the host's, and are read during the call. A call enqueues its job in this process and
 * returns, and can be captured in a graph once the same call has run. See docs/gpu-arrays.md.
 *
 * A fault that only the device can see, such as an overflow, leaves that job's outputs unspecified.
 * It is reported once: by akd_synchronize, or by the first job to be called after the card has met
 * it, which is then not enqueued. */

typedef struct akd_stream_options {
    size_t size;
    /* "cuda:N" or "hip:N", as this process numbers them; "cuda" or "hip" is the current card. The
     * client uses the current context if that is the card's, and else its primary context. */
    const char *device;
    void *stream; /* a cudaStream_t or a hipStream_t; NULL is the default stream */
    /* Scratch: device memory, aligned to 128 bytes, or NULL if there is no room. It is released
     * before the call returns, so its next use must be ordered after the stream's work so far. By
     * default it is cuMemAllocAsync's or hipMallocAsync's. */
    void *(*allocate)(size_t bytes, void *stream, void *context);
    void (*release)(void *memory, void *stream, void *context);
    void *allocator_context;
} akd_stream_options;

/* The context must outlast the client, and the client any graph that has captured its jobs. */
akd_status akd_connect_stream(const akd_stream_options *options, akd_client **client);
/* Later jobs go on that stream. */
akd_status akd_set_stream(akd_client *client, void *stream);
/* Waits for the client's stream, and reports any fault that its jobs have met. */
akd_status akd_synchronize(akd_client *client);
/* Which card of "cuda" or "hip" holds that memory. It is -1 for managed memory, which any can use.
 */
akd_status akd_find_card(const char *driver, const void *memory, int *index);

/* ---- Arrays ---- */

#define AKD_MAX_RANK 8

typedef struct akd_array {
    const void *data; /* the element whose indices are all 0 */
    akd_type type;
    int rank;
    int64_t shape[AKD_MAX_RANK];
    bool strided;                  /* false: contiguous, in C order */
    int64_t strides[AKD_MAX_RANK]; /* in bytes, of any sign. Unless `strided`, 0 or C order's */
} akd_array;

akd_array akd_vector(akd_type type, const void *data, int64_t length);
akd_array akd_matrix(akd_type type, const void *data, int64_t rows, int64_t columns);

/* How a job cuts its input into rows. The zero value takes the whole array, in C order, as one. */
typedef struct akd_rows {
    bool along_axis;
    int axis;               /* only with `along_axis`; negative counts from the last */
    const int64_t *offsets; /* row r of the flat array is [offsets[r], offsets[r + 1]) */
    int64_t count;          /* ragged rows: one fewer than there are offsets */
} akd_rows;

akd_rows akd_axis(int axis);
akd_rows akd_ragged(const int64_t *offsets, int64_t count);

/* ---- Named arrays ----
 *
 * A named array is read-only, belongs to its user, and outlives the process that put it. */

typedef struct akd_named_array {
    size_t size;
    char name[256];
    akd_array array;
    char device[32]; /* the GPU that keeps a copy, as for akd_share; empty for none */
    char label[32];  /* a note. For AKD_TIME, NumPy's name for the type, such as "<M8[ns]" */
} akd_named_array;

typedef struct akd_put_args {
    size_t size;
    const char *name; /* from 1 to 255 bytes */
    akd_array input;
    const char *device, *label; /* may be NULL */
    bool if_absent;             /* leave an array that already has the name, and copy nothing */
    bool *stored;               /* may be NULL. Gets false if such an array was left */
} akd_put_args;

/* Copies the input. Those who hold an array that it replaces keep that. */
akd_status akd_put(akd_client *client, const akd_put_args *args);
/* Maps the array, with no copy, until akd_free(client, found->array.data). Calls that find the same
 * array share one mapping and one descriptor, and each needs its akd_free. */
akd_status akd_get(akd_client *client, const char *name, akd_named_array *found);
akd_status akd_drop(akd_client *client, const char *name);
/* Calls `visit` for each of the user's arrays, with no data. */
akd_status akd_list(akd_client *client, void (*visit)(const akd_named_array *array, void *context),
                    void *context);

/* ---- Jobs ---- */

#define AKD_MAX_KERNELS 16

typedef struct akd_kernel_time {
    char name[32];
    uint64_t launches;
    double us;
} akd_kernel_time;

/* Where a job ran and what it cost. */
typedef struct akd_profile {
    size_t size;
    char device[32];
    char reason[128]; /* why `auto` chose it; empty if it was named */
    double queued_us;
    double copy_us; /* to and from shared memory, and to and from the device */
    double run_us;
    double bytes_per_second;  /* of input and output, over run_us */
    uint64_t launches;        /* GPU kernels */
    uint64_t traffic_bytes;   /* read and written in device memory; counted on `sim` alone */
    uint64_t workspace_bytes; /* taken beside the input and output */
    uint64_t batch;           /* the jobs that ran as one with it, itself included; 0 if none did */
    int kernel_count;
    akd_kernel_time kernels[AKD_MAX_KERNELS]; /* by the GPU's own clock */
} akd_profile;

/* The fields that every job's arguments begin with.
 *
 *   device     "auto", "local", "cpu", "cuda:N", "hip:N", "opencl:N" or "sim"
 *   timeout    seconds, after which the job ends with AKD_TIMED_OUT
 *   profile    filled in when the job succeeds
 *   interrupt  asked every 50 ms or so, on the thread that runs or waits for the job, whether to
 *              cancel it. Nothing else reads `interrupt_context` */
#define AKD_CALL_FIELDS               \
    size_t size;                      \
    const char *device;               \
    double timeout;                   \
    akd_profile *profile;             \
    bool (*interrupt)(void *context); \
    void *interrupt_context
#define AKD_JOB_FIELDS \
    AKD_CALL_FIELDS;   \
    akd_array input;   \
    akd_rows rows

/* NaN goes last in both directions, unless `nan_first` is set. */
typedef struct akd_sort_args {
    AKD_JOB_FIELDS;
    bool descending;
    bool nan_first;
    void *output;   /* the input's shape and type */
    const void *by; /* labels, for rows that are groups: see akd_group_by */
} akd_sort_args;

/* Stable, in both directions. Indices count along the row, or in the flat array if ragged. */
typedef struct akd_argsort_args {
    AKD_JOB_FIELDS;
    bool descending;
    bool nan_first;
    akd_type index_type; /* AKD_I64 (the default), AKD_U64, AKD_I32 or AKD_U32 */
    void *indices;       /* the input's shape */
    const void *by;      /* labels, for rows that are groups: see akd_group_by */
} akd_argsort_args;

/* Stable, in both directions. The input holds the keys. */
typedef struct akd_sort_by_key_args {
    AKD_JOB_FIELDS;
    bool descending;
    bool nan_first;
    const void *values; /* one for each key, contiguous, in C order */
    size_t value_size;  /* bytes in one value */
    void *sorted_keys;  /* may be NULL */
    void *sorted_values;
    const void *by; /* labels, for rows that are groups: see akd_group_by */
} akd_sort_by_key_args;

/* The first k of each row's stable sort, best first. The outputs have the input's shape, with k
 * in place of the row's length. A short ragged row is padded with NaN (or 0) and index -1. */
typedef struct akd_topk_args {
    AKD_JOB_FIELDS;
    int64_t k;
    bool smallest;
    bool nan_first;
    bool reverse;        /* best last, and any padding first */
    bool unsorted;       /* the same k, in their input order */
    akd_type index_type; /* as for argsort; signed if ragged, and AKD_I64 with `ids` */
    const int64_t *ids;  /* one for each element, contiguous: given back in place of indices */
    void *values;        /* one of these two may be NULL */
    void *indices;       /* `ids` is not read without it */
    const void *by;      /* labels, for rows that are groups: see akd_group_by */
} akd_topk_args;

/* One result for each row. `skip_nan` is not read for a type that has no NaN, nor `wrap` for a
 * result that is not an integer sum or product. */
typedef struct akd_reduce_args {
    AKD_JOB_FIELDS;
    akd_reduction reduction;
    bool skip_nan;
    bool wrap;            /* integer sums and products are modular, and never AKD_OVERFLOW */
    akd_type result_type; /* another float type for a float result, or integer for an integer */
    /* One more element of each row, at index -1. It has the result's type for a sum or a product,
     * and otherwise the input's. */
    const void *initial;
    void *output;
    const void *by; /* labels, for rows that are groups: see akd_group_by */
} akd_reduce_args;

/* Each row's running AKD_SUM, AKD_PROD, AKD_MIN or AKD_MAX. The other fields are a reduction's.
 * Outside ragged rows the output becomes 0, unless it is the input, which is left as it was. */
typedef struct akd_scan_args {
    AKD_JOB_FIELDS;
    akd_reduction reduction;
    bool skip_nan;
    bool wrap;
    /* Each result leaves out its own element, so the first is `initial`: by default 0, 1, or the
     * value that any element beats. */
    bool exclusive;
    akd_type result_type;
    const void *initial;
    void *output;   /* the input's shape */
    const void *by; /* labels, for rows that are groups: see akd_group_by */
} akd_scan_args;

/* Where each query would go in the sorted, flat input: how many elements are below it. NaN is
 * highest. If the input is not sorted, each answer is still from 0 to its length. */
typedef struct akd_searchsorted_args {
    AKD_JOB_FIELDS;
    const void *queries; /* contiguous */
    int64_t query_count;
    akd_type query_type; /* the input's by default; another is compared exactly, by value */
    bool right;          /* count the elements that equal it too */
    akd_type index_type;
    void *indices;
} akd_searchsorted_args;

/* The same elements of each row. An index that is negative counts from the end. */
typedef struct akd_take_args {
    AKD_JOB_FIELDS;
    const void *indices; /* contiguous */
    int64_t count;
    akd_type index_type; /* any integer type; AKD_I64 by default */
    void *output;        /* the input's shape, with `count` in place of the row's length */
} akd_take_args;

/* As akd_take, but each row has indices of its own. */
typedef struct akd_take_along_args {
    AKD_JOB_FIELDS;
    const void *indices; /* contiguous, in the output's shape */
    int64_t count;
    akd_type index_type;
    void *output; /* the input's shape, with `count` in place of the row's length */
} akd_take_along_args;

/* The first `capacity` runs of equal elements in the flat input. The zeros are equal, and so are
 * NaNs. Past the last run, keys are 0 and offsets are the input's length. */
typedef struct akd_runs_args {
    AKD_JOB_FIELDS;
    int64_t capacity;
    void *keys;       /* each run's first element; may be NULL */
    int64_t *offsets; /* capacity + 1 of them, as akd_ragged takes them */
    int64_t
        *count; /* of all the runs, which may be more than the capacity; on a stream, may be NULL */
    /* Past the last run, the outputs are unspecified, and on the CPU untouched. So the input's
     * length is a capacity that always suffices, and costs only the pages that are used. */
    bool unpadded;
} akd_runs_args;

#define AKD_LEXSORT_KEYS 7

/* A stable argsort by several keys, flat or ragged. The input is the least significant. */
typedef struct akd_lexsort_args {
    AKD_JOB_FIELDS;
    struct {
        akd_type type;
        const void *data;     /* contiguous, with as many elements as the input */
    } keys[AKD_LEXSORT_KEYS]; /* ever more significant, with the unused ones last, and zero */
    bool descending;
    bool nan_first;
    akd_type index_type;
    void *indices;
    /* Each turns one key's direction round. NaN stays where `nan_first` puts it. */
    bool reverse_input, reverse_keys[AKD_LEXSORT_KEYS];
    /* For more keys than one job takes: the input is the `indices` that less significant ones gave.
     */
    bool input_is_order;
} akd_lexsort_args;

#define AKD_MERGE_OTHERS 7

/* Merges runs that are each in akd_sort's order, and gives what it would for them all. The input is
 * flat: one run, or with offsets, one in each row and on each side of the rows. If a run is not in
 * order, the output's elements are unspecified. */
typedef struct akd_merge_args {
    AKD_JOB_FIELDS;
    struct {
        const void *data; /* contiguous, of the input's type */
        int64_t length;
    } others[AKD_MERGE_OTHERS]; /* further runs */
    bool descending;
    bool nan_first;
    void *output; /* as long as all the runs together */
} akd_merge_args;

/* Exact quantiles of each row. A row that is empty, or has a NaN that is not skipped, gives NaN. */
typedef struct akd_quantile_args {
    AKD_JOB_FIELDS;
    const double *quantiles; /* each from 0 to 1 */
    int64_t quantile_count;
    akd_quantile_method method;
    bool skip_nan;
    /* Of akd_quantile_type. It has the input's shape, with quantile_count for the row's length. */
    void *output;
    const void *by; /* labels, for rows that are groups: see akd_group_by */
} akd_quantile_args;

/* The input's type, or AKD_F64 where integers or bools are interpolated. */
akd_type akd_quantile_type(akd_quantile_method method, akd_type input);

/* Each row's sum of squared distances from its mean, over its length less `ddof`. */
typedef struct akd_variance_args {
    AKD_JOB_FIELDS;
    double ddof;
    bool root; /* give the square root: the standard deviation */
    bool skip_nan;
    void *output;   /* one for each row, of the type that AKD_MEAN gives */
    const void *by; /* labels, for rows that are groups: see akd_group_by */
} akd_variance_args;

/* How many elements of the flat input lie in each bin. Bin b is [edges[b], edges[b + 1]), and the
 * last one holds its upper edge too. NaN, and whatever is outside the bins, is not counted. */
typedef struct akd_histogram_args {
    AKD_JOB_FIELDS;
    int64_t bin_count;
    const double *edges; /* bin_count + 1 of them, which do not fall; NULL for bins of one width */
    /* For bins of one width: the first and last edge, by default the input's least and greatest. */
    const double *range;
    double *found_edges; /* for bins of one width: gets their edges; may be NULL */
    int64_t *counts;
} akd_histogram_args;

/* Each element's place in its row's order, from 1. NaN ranks as NaN; without `skip_nan`, so does
 * the rest of its row. Times rank as integers do, with NaT as NaN. */
typedef struct akd_rank_args {
    AKD_JOB_FIELDS;
    akd_rank_method method;
    bool descending;
    bool skip_nan;
    void *output;   /* of akd_rank_type, in the input's shape; 0 outside ragged rows */
    const void *by; /* labels, for rows that are groups: see akd_group_by */
} akd_rank_args;

/* AKD_F64 for AKD_RANK_AVERAGE and for a type that has NaN, and otherwise AKD_I64. */
akd_type akd_rank_type(akd_rank_method method, akd_type input);

/* The first `capacity` distinct elements of the flat input, ascending, with NaN last. The zeros are
 * equal, and come back as +0.0, and so are NaNs. Past the last, the outputs are unspecified, and on
 * the CPU untouched. So the input's length is a capacity that always suffices, and costs only the
 * pages that are used. Any output but `count` may be NULL. */
typedef struct akd_unique_args {
    AKD_JOB_FIELDS;
    int64_t capacity;
    void *values;
    int64_t *indices; /* where each first occurs */
    int64_t *counts;
    akd_type inverse_type; /* any integer type that holds the capacity less 1; AKD_I64 by default */
    void *inverse;         /* for each element of the input, its value's place among them all */
    int64_t *count;        /* of all the distinct elements, which may be more than the capacity */
} akd_unique_args;

/* Puts equal elements of the flat input in one group, with the groups in akd_unique's order. Its
 * outputs are sized as that's are, and any but `count` may be NULL.
 *
 * To run a job on each group of some other array of that length, give it `by = labels` and
 * `rows = akd_ragged(offsets, count)`. It gives what it would if each group's elements lay side by
 * side. But indices are into its input, and scans and ranks come in the input's order. If labels
 * and offsets disagree, the CPU refuses the job, and a GPU's results are unspecified. */
typedef struct akd_group_by_args {
    AKD_JOB_FIELDS;
    int64_t capacity;
    void *keys;
    int64_t *indices; /* each group's first element */
    int64_t *offsets; /* capacity + 1 of them: the running total of the groups' sizes, from 0 */
    /* Each element's group, as akd_label_type(*count). It has room for akd_label_type(capacity). */
    void *labels;
    int64_t *count;
} akd_group_by_args;

/* The narrowest unsigned type that numbers so many groups. */
akd_type akd_label_type(int64_t groups);

/* Whether each element of the flat input equals one of the values. NaN equals nothing. */
typedef struct akd_isin_args {
    AKD_JOB_FIELDS;
    const void *values; /* contiguous, in any order */
    int64_t value_count;
    akd_type value_type; /* the input's by default; another is compared exactly, by value */
    bool *output;
} akd_isin_args;

/* An option of akd_sample. With a `count` of 0, `values` is NULL for the default, or points to one
 * value, which is read during the call. Otherwise it is an array of one, or of one for each row. */
typedef struct akd_floats {
    const float *values;
    int64_t count;
} akd_floats;

typedef struct akd_integers {
    const int64_t *values;
    int64_t count;
} akd_integers;

/* Draws an index from each row of float logits, by their softmax. docs/sampling.md has the rules.
 */
typedef struct akd_sample_args {
    AKD_JOB_FIELDS;
    akd_floats temperature; /* 1 by default; 0 gives the best */
    akd_integers top_k;     /* by default 0, for no limit */
    akd_floats top_p;       /* 1 by default */
    akd_floats min_p;       /* 0 by default */
    akd_integers seed;      /* by default a new one for each call */
    akd_integers step;      /* 0 by default */
    int64_t *tokens;        /* one for each row; -1 if it has nothing but NaN and -inf */
} akd_sample_args;

typedef enum akd_role {
    AKD_ARRAY,  /* contiguous */
    AKD_SCALAR, /* one element, which is read during the call */
    /* An i64, u64 or f64 that takes the other operand's type, as a number in the text does. */
    AKD_WEAK_SCALAR,
    /* `data` points to an akd_array, which is broadcast as in NumPy. `type` and `length` are zero.
     */
    AKD_SHAPED
} akd_role;

typedef struct akd_variable {
    const char *name;
    akd_type type;
    const void *data;
    int64_t length; /* an array's, which must be the expression's; a scalar's is not read */
    akd_role role;
} akd_variable;

/* Such as "where(x > 0, a * x, i)", where `i` is the index. docs/expressions.md has the language.
 */
typedef struct akd_expression {
    const char *text;
    int64_t length;
    const akd_variable *variables; /* each with a name of its own; the text need not use all */
    int variable_count;
} akd_expression;

/* Checks the expression, and gives the type that NumPy's rules would. */
akd_status akd_expression_type(const akd_expression *expression, akd_type *type);
/* Gives the rank and shape that its arrays broadcast to, which must have `length` elements if that
 * is not 0. With no AKD_SHAPED variable, it is a vector of `length`. */
akd_status akd_expression_shape(const akd_expression *expression, akd_array *shape);

/* In these two, `input` and `rows` are not read. */
typedef struct akd_map_args {
    AKD_JOB_FIELDS;
    akd_expression expression;
    akd_type result_type; /* needed: the expression is cast to it */
    void *output;
} akd_map_args;

/* The other fields are those of a reduction of the map. */
typedef struct akd_mapreduce_args {
    AKD_JOB_FIELDS;
    akd_expression expression;
    akd_reduction reduction;
    bool skip_nan;
    bool wrap;
    akd_type result_type;
    const void *initial;
    void *output;
    akd_rows along;   /* how the map, in the shape of akd_expression_shape, is cut into rows */
    int further_axes; /* with an axis: so many of those after it are reduced with it, as one */
} akd_mapreduce_args;

akd_status akd_sort(akd_client *client, const akd_sort_args *args);
akd_status akd_argsort(akd_client *client, const akd_argsort_args *args);
akd_status akd_sort_by_key(akd_client *client, const akd_sort_by_key_args *args);
akd_status akd_topk(akd_client *client, const akd_topk_args *args);
akd_status akd_reduce(akd_client *client, const akd_reduce_args *args);
akd_status akd_scan(akd_client *client, const akd_scan_args *args);
akd_status akd_map(akd_client *client, const akd_map_args *args);
akd_status akd_mapreduce(akd_client *client, const akd_mapreduce_args *args);
akd_status akd_searchsorted(akd_client *client, const akd_searchsorted_args *args);
akd_status akd_take(akd_client *client, const akd_take_args *args);
akd_status akd_runs(akd_client *client, const akd_runs_args *args);
akd_status akd_lexsort(akd_client *client, const akd_lexsort_args *args);
akd_status akd_merge(akd_client *client, const akd_merge_args *args);
akd_status akd_quantile(akd_client *client, const akd_quantile_args *args);
akd_status akd_take_along(akd_client *client, const akd_take_along_args *args);
akd_status akd_variance(akd_client *client, const akd_variance_args *args);
akd_status akd_histogram(akd_client *client, const akd_histogram_args *args);
akd_status akd_rank(akd_client *client, const akd_rank_args *args);
akd_status akd_unique(akd_client *client, const akd_unique_args *args);
akd_status akd_group_by(akd_client *client, const akd_group_by_args *args);
akd_status akd_isin(akd_client *client, const akd_isin_args *args);
akd_status akd_sample(akd_client *client, const akd_sample_args *args);

/* ---- Jobs in the background ----
 *
 * A submitted job uses its arrays and its profile until akd_wait or akd_cancel ends it. Jobs on
 * `local` start in turn on libakd's threads. One that is tiny, or for which there can be no thread,
 * runs during the call that submits it. */

typedef struct akd_job akd_job;

akd_status akd_submit_sort(akd_client *client, const akd_sort_args *args, akd_job **job);
akd_status akd_submit_argsort(akd_client *client, const akd_argsort_args *args, akd_job **job);
akd_status akd_submit_sort_by_key(akd_client *client, const akd_sort_by_key_args *args,
                                  akd_job **job);
akd_status akd_submit_topk(akd_client *client, const akd_topk_args *args, akd_job **job);
akd_status akd_submit_reduce(akd_client *client, const akd_reduce_args *args, akd_job **job);
akd_status akd_submit_scan(akd_client *client, const akd_scan_args *args, akd_job **job);
akd_status akd_submit_map(akd_client *client, const akd_map_args *args, akd_job **job);
akd_status akd_submit_mapreduce(akd_client *client, const akd_mapreduce_args *args, akd_job **job);
akd_status akd_submit_searchsorted(akd_client *client, const akd_searchsorted_args *args,
                                   akd_job **job);
akd_status akd_submit_take(akd_client *client, const akd_take_args *args, akd_job **job);
akd_status akd_submit_runs(akd_client *client, const akd_runs_args *args, akd_job **job);
akd_status akd_submit_lexsort(akd_client *client, const akd_lexsort_args *args, akd_job **job);
akd_status akd_submit_merge(akd_client *client, const akd_merge_args *args, akd_job **job);
akd_status akd_submit_quantile(akd_client *client, const akd_quantile_args *args, akd_job **job);
akd_status akd_submit_take_along(akd_client *client, const akd_take_along_args *args,
                                 akd_job **job);
akd_status akd_submit_variance(akd_client *client, const akd_variance_args *args, akd_job **job);
akd_status akd_submit_histogram(akd_client *client, const akd_histogram_args *args, akd_job **job);
akd_status akd_submit_rank(akd_client *client, const akd_rank_args *args, akd_job **job);
akd_status akd_submit_unique(akd_client *client, const akd_unique_args *args, akd_job **job);
akd_status akd_submit_group_by(akd_client *client, const akd_group_by_args *args, akd_job **job);
akd_status akd_submit_isin(akd_client *client, const akd_isin_args *args, akd_job **job);
akd_status akd_submit_sample(akd_client *client, const akd_sample_args *args, akd_job **job);

#define AKD_FOREVER (-1.0)

/* Waits up to `seconds`. AKD_PENDING leaves the job running; anything else is the job's result,
 * and frees it. */
akd_status akd_wait(akd_job *job, double seconds);
/* Returns once nothing can write to the job's outputs, and frees it. Gives AKD_CANCELLED, or the
 * job's own result if it came first. A cancelled job leaves its inputs as they were. */
akd_status akd_cancel(akd_job *job);
/* A descriptor for an event loop, owned by the client. When it is readable, call akd_next_ended
 * until it gives NULL, and akd_wait(job, 0) on any jobs that are not watched. */
akd_status akd_event_descriptor(akd_client *client, int *descriptor);
/* Has akd_next_ended give the job once it has ended, with a pointer of the caller's own. */
akd_status akd_watch(akd_job *job, void *context);
/* Gives each watched job once, in the order that they ended, or NULL if there is none now. It does
 * not wait. akd_wait then has the job's result, and frees it. `context` may be NULL. */
akd_job *akd_next_ended(akd_client *client, void **context);

/* ---- Matrix products ---- */

/* alpha × input × right + beta × addend. Each factor is a matrix, or has rank 3 and is a batch of
 * them; a single matrix meets every one of a batch. Both have the same type of float. f16 and bf16
 * are summed in f32. The last bits may differ between devices. */
typedef struct akd_matmul_args {
    AKD_JOB_FIELDS;      /* with no `rows` */
    akd_array right;     /* aligned to its elements */
    const double *alpha; /* 1 by default. If it is 0, the factors' values do not count */
    double beta;
    const void *addend;   /* like the output, and may be the output; not read if beta is 0 */
    akd_type result_type; /* the input's by default; or AKD_F32, for f16 and bf16 */
    void *output;         /* matrices × the input's rows × right's columns */
} akd_matmul_args;

akd_status akd_matmul(akd_client *client, const akd_matmul_args *args);
akd_status akd_submit_matmul(akd_client *client, const akd_matmul_args *args, akd_job **job);

/* ---- Nearest neighbours ---- */

typedef enum akd_metric {
    AKD_INNER_PRODUCT,
    AKD_COSINE, /* 0 where either vector is zero */
    AKD_L2      /* the squared distance: the smallest is best */
} akd_metric;

/* Each query's k best among the rows of the input, a matrix of floats, i8 or u8. They come best
 * first, with ties to the lowest index and NaN last. Leave `rows` as it is. */
typedef struct akd_nearest_args {
    AKD_JOB_FIELDS;
    int64_t k;
    akd_metric metric;
    akd_type query_type; /* the input's, by default */
    int64_t query_count;
    const void *queries; /* contiguous, and each as long as a row */
    const int64_t *ids;  /* one for each row: given back in place of indices */
    float *scores;       /* query_count × k; one of these two may be NULL */
    int64_t *indices;
    /* Further matrices of the input's type and width, whose rows are numbered on from the input's.
     */
    const akd_array *more;
    int64_t more_count;
    /* One for each row, or NULL for all: those that may be chosen. With fewer than k, the results
     * are padded with NaN and index -1. */
    const bool *mask;
} akd_nearest_args;

akd_status akd_nearest(akd_client *client, const akd_nearest_args *args);
akd_status akd_submit_nearest(akd_client *client, const akd_nearest_args *args, akd_job **job);

/* ---- Your own code ----
 *
 * Source in the dialect of <akd/device/user.h>, which docs/kernels.md describes. It is compiled on
 * first use, and runs as you, in a disposable worker of your own daemon, and never on `local`.
 * Under `auto` it runs where one of its arrays is resident, or else on `cpu`. */

typedef struct akd_code {
    const char *source;
    const char *name; /* of an EACH, KERNEL, OPERATOR or COMPARISON in it */
    const char *file; /* what messages and debuggers call the source; default: "kernel.c" */
} akd_code;

/* A contiguous array, or a value. A number is converted to its parameter's type, if that holds it.
 */
typedef struct akd_argument {
    const void *data;
    akd_type type;      /* AKD_DEFAULT_TYPE for a struct */
    size_t struct_size; /* not read if there is a type */
    int64_t count;      /* not read for a value */
    bool is_value;
    bool is_read_only; /* refuse code that would write to it */
} akd_argument;

akd_argument akd_buffer(akd_type type, const void *data, int64_t count);
akd_argument akd_struct_buffer(size_t struct_size, const void *data, int64_t count);
akd_argument akd_value(akd_type type, const void *data);
akd_argument akd_struct_value(size_t struct_size, const void *data);

typedef struct akd_launch_args {
    AKD_CALL_FIELDS;
    akd_code code;
    int rank;         /* the range's axes: 1 (the default), 2 or 3 */
    int64_t range[3]; /* x, y and z; x is the fastest */
    int block[3];     /* its threads are a multiple of 64, up to 1024; by default 256 */
    const akd_argument *arguments;
    int argument_count;
} akd_launch_args;

/* A reduction has one output, and a scan one for each element. */
typedef struct akd_fold_args {
    AKD_CALL_FIELDS;
    akd_code code;
    const char *conversion; /* may name a CONVERSION, which each element goes through first */
    akd_argument input, output;
    const void *initial; /* may be NULL. It has the output's type, and goes first */
    bool exclusive;      /* for a scan, which then needs `initial` */
} akd_fold_args;

/* Stable. */
typedef struct akd_sort_with_args {
    AKD_CALL_FIELDS;
    akd_code code;
    akd_argument input, output;
} akd_sort_with_args;

akd_status akd_launch(akd_client *client, const akd_launch_args *args);
akd_status akd_reduce_with(akd_client *client, const akd_fold_args *args);
akd_status akd_scan_with(akd_client *client, const akd_fold_args *args);
akd_status akd_sort_with(akd_client *client, const akd_sort_with_args *args);
akd_status akd_submit_launch(akd_client *client, const akd_launch_args *args, akd_job **job);
akd_status akd_submit_reduce_with(akd_client *client, const akd_fold_args *args, akd_job **job);
akd_status akd_submit_scan_with(akd_client *client, const akd_fold_args *args, akd_job **job);
akd_status akd_submit_sort_with(akd_client *client, const akd_sort_with_args *args, akd_job **job);

/* ---- Reducing more than fits in memory ----
 *
 * An accumulator takes one long row in pieces of any size, and gives the bits that akd_reduce
 * would give for the whole. One thread at a time may use it. */

typedef struct akd_accumulator akd_accumulator;

/* Of `args->input`, only the type is read; `rows` and `output` are not. The profile, if any, adds
 * up all the pieces, and the timeout is for each of the jobs that they make. */
akd_status akd_accumulator_open(akd_client *client, const akd_reduce_args *args,
                                akd_accumulator **accumulator);
akd_status akd_accumulator_add(akd_accumulator *accumulator, const void *elements, int64_t count);
/* The reduction of all that has been added so far. */
akd_status akd_accumulator_result(akd_accumulator *accumulator, void *output);
/* Takes NULL. */
void akd_accumulator_close(akd_accumulator *accumulator);

/* Several accumulators with the same arguments, in any processes, can each take a stretch of the
 * row. Each seeks to its stretch before it adds anything, and the one that starts at 0 adds the
 * others' saved states, in order. A state is plain bytes, for the same version of libakd. */
typedef struct akd_accumulator_state {
    uint64_t opaque[1536];
} akd_accumulator_state;

akd_status akd_accumulator_seek(akd_accumulator *accumulator, int64_t position);
akd_status akd_accumulator_save(akd_accumulator *accumulator, akd_accumulator_state *state);
akd_status akd_accumulator_add_saved(akd_accumulator *accumulator,
                                     const akd_accumulator_state *state);

/* ---- The daemon and its devices ---- */

typedef struct akd_device_info {
    const char *id;      /* "cuda:0"; just "cuda" for a driver that offers no device */
    const char *name;    /* the maker's name for it */
    const char *problem; /* why it is unusable and what to install, or NULL */
    bool emulated;       /* GPU code on a CPU, which `auto` never picks */
    uint64_t memory_bytes;
    uint64_t reserved_bytes; /* for jobs under way, and what only the device has a copy of */
    uint64_t jobs_active, jobs_done;
    double busy_seconds;
    uint64_t restarts; /* of its worker */
    const char *note;  /* what its self-test found, if `auto` is not using it; or NULL */
} akd_device_info;

/* Calls `visit` for each device. What it is given lasts until it returns. */
akd_status akd_devices(akd_client *client,
                       void (*visit)(const akd_device_info *device, void *context), void *context);

/* Room for a count of each akd_status, by its number. */
#define AKD_MAX_STATUSES 32

typedef struct akd_daemon_info {
    size_t size;
    char version[32];
    char socket[108];
    int64_t pid;
    double uptime_seconds;
    uint64_t threads;
    uint64_t clients; /* the one that asks included */
    uint64_t buffers;
    uint64_t buffer_bytes;
    uint64_t workspace_bytes; /* in use, or kept for the next job */
    uint64_t memory_limit;    /* on buffers and workspace together */
    uint64_t jobs_active;
    uint64_t jobs_done;
    uint64_t jobs_failed;
    uint64_t named_arrays;
    uint64_t named_array_bytes;          /* part of buffer_bytes */
    uint64_t coded_copy_bytes;           /* akd_nearest's, and part of workspace_bytes */
    uint64_t refusals[AKD_MAX_STATUSES]; /* of connections, buffers and all else but jobs */
} akd_daemon_info;

#define AKD_TIME_BUCKETS 20

/* A histogram. Bucket b has the times above bounds[b - 1] and up to bounds[b]. */
typedef struct akd_times {
    double bounds[AKD_TIME_BUCKETS]; /* in seconds; the last is infinity */
    uint64_t counts[AKD_TIME_BUCKETS];
    double total_seconds, longest_seconds;
} akd_times;

/* All users' jobs of one operation, since the daemon started. */
typedef struct akd_operation_info {
    const char *name;
    uint64_t jobs[AKD_MAX_STATUSES]; /* that have ended with each status */
    const akd_times *queued;         /* of those that the daemon took, until they began or ended */
    const akd_times *running;        /* of those that began, copies to and from a GPU included */
    const akd_times *steps;          /* on `cpu`: another job waits for one to end */
} akd_operation_info;

typedef struct akd_client_info {
    uint64_t number;
    uint32_t user;
    int64_t pid;
    const char *name; /* as the client gave it: any bytes */
    uint32_t weight;
    uint64_t buffer_bytes;
    uint64_t jobs_active, jobs_done;
    double busy_seconds;
} akd_client_info;

typedef struct akd_job_info {
    uint64_t number, client;
    const char *client_name;
    const char *operation;
    akd_type type;
    int64_t elements;
    const char *device;                /* empty until it has one */
    akd_status status;                 /* AKD_PENDING while it is under way */
    bool waits_for_room;               /* in a quota, or in its device's memory */
    double arrival_us;                 /* since the daemon started */
    double queued_us, copy_us, run_us; /* once it has ended */
} akd_job_info;

/* All are optional. The clients and jobs are those of the caller's own user, or everyone's for
 * root and the daemon's owner, up to 4096 of each. The devices are those found so far, and the
 * operations those that have had a job. */
typedef struct akd_inspect_args {
    size_t size;
    akd_daemon_info *daemon; /* filled in first */
    void (*visit_device)(const akd_device_info *device, void *context);
    void (*visit_client)(const akd_client_info *client, void *context);
    void (*visit_job)(const akd_job_info *job, void *context);
    void *context;
    bool history; /* `visit_job` gets the latest jobs to have ended, not those under way */
    void (*visit_operation)(const akd_operation_info *operation, void *context);
} akd_inspect_args;

/* None of these starts a daemon. akd_daemon_cancel takes a job's number from akd_daemon_inspect.
 * akd_daemon_stop returns once the daemon has gone. If the daemon is stopped or frozen,
 * akd_daemon_status fails, but still gives its `socket` and `pid`. */
akd_status akd_daemon_status(akd_client *client, akd_daemon_info *info);
akd_status akd_daemon_inspect(akd_client *client, const akd_inspect_args *args);
akd_status akd_daemon_cancel(akd_client *client, uint64_t number);
akd_status akd_daemon_stop(akd_client *client);

/* Calls `visit` for each daemon that has been started for this user, whatever its version or batch
 * job. A client that names the socket reaches it. The pid is 0 if it is unknown. */
akd_status akd_own_daemons(void (*visit)(const char *socket, int64_t pid, void *context),
                           void *context);

/* Searches for the fastest tile sizes on a GPU, which takes minutes, and keeps them for later jobs.
 * `report` gets lines of text that say what was chosen. Only the daemon's owner or root may. */
akd_status akd_tune(akd_client *client, const char *device,
                    void (*report)(const char *text, void *context), void *context);

typedef struct akd_selftest_args {
    size_t size;
    const char *device;
    uint64_t seed;
    int64_t cases;      /* random cases, after the fixed ones; default 1000 */
    int64_t max_length; /* elements in the largest case; default 2^20 */
    const char *only;   /* run the cases whose description holds this text: there must be one */
    /* Told each case's description before it runs. */
    void (*progress)(const char *description, void *context);
    void *progress_context; /* for `refused` too */
    /* Told of each case that the device does not offer, which neither passes nor fails. */
    void (*refused)(const char *description, const char *reason, void *context);
} akd_selftest_args;

/* Compares a device with the plain reference, bit for bit, and counts the cases that passed. It
 * stops at the first that does not, with AKD_WRONG_RESULT and the command that repeats it. */
akd_status akd_selftest(akd_client *client, const akd_selftest_args *args, int64_t *passed);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
