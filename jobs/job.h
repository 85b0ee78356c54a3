/* A job, as libakd builds it, the wire carries it and a back end runs it. It owns nothing.
 *
 * A job is an operation, a list of inputs, a list of outputs, and the operation's parameters. Most
 * operations work on each row of the first input, which `job->input->` reaches: the rows along its
 * middle axis, or the ragged rows that offsets cut from one flat array. */
#ifndef AKD_JOB_H
#define AKD_JOB_H

#include "common/order.h"
#include "operand.h"
#include "profile.h"

/* X(CONSTANT, name, family, cpu, gpu). A row promises NAME_operation in jobs/operations/; to test
 * it, reference_FAMILY and FAMILY_cases; and to run it, cpu_plan_CPU, cpu_workspace_CPU and
 * gpu_plan_GPU. Either planner may be `composite`, which exists already. A row's place in the list
 * is its number on the wire. */
#define OPERATION_LIST(X)                                                   \
    X(SORT, sort, sort, sort, sort)                                         \
    X(ARGSORT, argsort, sort, sort, sort)                                   \
    X(SORT_BY_KEY, sort_by_key, sort, sort, sort)                           \
    X(TOPK, topk, topk, topk, topk)                                         \
    X(REDUCE, reduce, reduce, reduce, reduce)                               \
    X(SEARCHSORTED, searchsorted, searchsorted, searchsorted, searchsorted) \
    X(TAKE, take, take, take, take)                                         \
    X(RUNS, runs, runs, runs, runs)                                         \
    X(LEXSORT, lexsort, lexsort, composite, composite)                      \
    X(SCAN, scan, scan, scan, scan)                                         \
    X(MAP, map, map, map, map)                                              \
    X(MAPREDUCE, mapreduce, map, map, map)                                  \
    X(MATMUL, matmul, matmul, matmul, matmul)                               \
    X(NEAREST, nearest, nearest, nearest, nearest)                          \
    X(QUANTILE, quantile, quantile, quantile, quantile)                     \
    X(MERGE, merge, merge, merge, merge)                                    \
    X(SAMPLE, sample, sample, sample, sample)                               \
    X(UNIQUE, unique, unique, distinct, unique)                             \
    X(RANK, rank, rank, distinct, rank)                                     \
    X(ISIN, isin, isin, isin, isin)                                         \
    X(GROUP, group, group, group, composite)                                \
    X(VARIANCE, variance, variance, variance, variance)                     \
    X(HISTOGRAM, histogram, histogram, histogram, histogram)                \
    X(TAKE_ALONG, take_along, take, take, take)

enum operation {
#define OPERATION_CONSTANT(constant, ...) OPERATION_##constant,
    OPERATION_LIST(OPERATION_CONSTANT)
    /* Users' own code, which only backends/user/ runs. */
    OPERATION_USER_KERNEL = 27,
    OPERATION_USER_REDUCE,
    OPERATION_USER_SCAN,
    OPERATION_USER_SORT,
    /* From a GPU's copy of a resident buffer to the host's. It needs no kernel. */
    OPERATION_FETCH = 31,
    OPERATION_END
};

enum {
    JOB_MAX_INPUTS = 8,
    JOB_MAX_OUTPUTS = 5
};

/* An operand's number, for code that treats all operands alike. */
enum slot {
    SLOT_OFFSETS,
    SLOT_INPUT,
    SLOT_OUTPUT = SLOT_INPUT + JOB_MAX_INPUTS,
    SLOT_COUNT = SLOT_OUTPUT + JOB_MAX_OUTPUTS
};

/* An operation's values are its first output, and its indices the second, even if it has no values.
 * Its own header names any other operands. */
enum {
    OUTPUT_VALUES,
    OUTPUT_INDICES
};

enum {
    INPUT_LABELS = JOB_MAX_INPUTS - 1 /* with JOB_GROUPED */
};

enum job_flag {
    JOB_RAGGED = 1 << 0,
    JOB_DESCENDING = 1 << 1, /* for top-k: the largest */
    JOB_NAN_FIRST = 1 << 2,
    JOB_REVERSE = 1 << 3,
    JOB_UNSORTED = 1 << 4,
    JOB_IDS = 1 << 5,
    JOB_SKIP_NAN = 1 << 6,
    JOB_WRAP = 1 << 7,
    JOB_INITIAL = 1 << 8,
    /* Each row's result is its `struct partial`, before `initial`, checks and rounding, for the
     * caller to combine with those of the row's other pieces. */
    JOB_PARTIAL = 1 << 9,
    /* The outputs that the data sizes are written only as far as they are used. */
    JOB_UNPADDED = 1 << 10,
    /* A ragged row's elements are those that have its label: see operations/groups.h. */
    JOB_GROUPED = 1 << 11,
    /* From this one up, each operation has its own. */
    JOB_OWN_FLAG = 1 << 16
};

enum {
    JOB_PARTIAL_BYTES = 32
};

/* How far a job that overwrites its input has got. Whoever outlives a crash reads it, so that the
 * job is never applied twice. */
enum commit_state {
    COMMIT_UNTOUCHED,
    COMMIT_BEGUN,
    COMMIT_DONE
};

enum {
    JOB_MAX_NUMBERS = 136, /* an expression's 32 variables, and 8 axes of 8 arrays */
    JOB_MAX_TEXT = 2048
};

/* Parameters that are too long for the job itself, such as an expression. */
struct job_extras {
    int count;
    int64_t numbers[JOB_MAX_NUMBERS];
    char text[JOB_MAX_TEXT + 1]; /* ends in a NUL */
};

/* What a query keeps of its own job, when it shares a scan with others. */
struct scan_query {
    int64_t k;           /* at most the scan's. The rest of its row of results is not read */
    const uint8_t *mask; /* in the host's memory, or NULL */
};

/* What the daemon lends to a job. */
struct job_context {
    uint32_t *commit_word;           /* an enum commit_state in shared memory, or NULL */
    struct cache_quota *cache_quota; /* for memory that outlasts the job */
    /* For a shared scan, one for each query. Otherwise NULL. */
    const struct scan_query *scan_queries;
};

struct topk_parameters {
    int64_t k;
};

struct reduce_parameters {
    akd_reduction reduction;
    uint64_t initial; /* an element's bits, of job_initial_type() */
};

struct matmul_parameters {
    double alpha, beta;
};

struct quantile_parameters {
    akd_quantile_method method;
};

struct rank_parameters {
    akd_rank_method method;
};

/* The wire carries all of the second word of `parameters`, and only half of the first. */
struct variance_parameters {
    uint64_t unused;
    double ddof;
};

struct histogram_parameters {
    uint64_t unused;
    int64_t bins;
};

struct job {
    enum operation operation;
    uint32_t flags;
    int input_count, output_count; /* set by job_check, unless the operation takes any number */
    int64_t ragged_rows;
    /* Each operation has its own. Shared code only copies and compares `parameters`. */
    union {
        uint64_t parameters[2];
        struct topk_parameters topk;     /* also nearest's */
        struct reduce_parameters reduce; /* also a scan's and a mapreduce's */
        struct matmul_parameters matmul;
        struct quantile_parameters quantile;
        struct variance_parameters variance;
        struct histogram_parameters histogram;
        struct rank_parameters rank;
    };
    const struct job_extras *extras;   /* or NULL. No client can change them */
    const struct job_context *context; /* or NULL */
    bool profiled;                     /* each kernel's time is wanted */

    union {
        struct {
            /* The one operand that the host reads, whatever the device. */
            union {
                struct operand offsets; /* ragged_rows + 1 of i64 */
                struct operand code;    /* a user's */
            };
            struct operand input[JOB_MAX_INPUTS], output[JOB_MAX_OUTPUTS];
        };
        struct operand operands[SLOT_COUNT];
    };
};

/* Loops over a checked job's lists. An operand in them may still be unused, and have no bytes. */
#define FOR_EACH_INPUT(slot, job) \
    for (enum slot slot = SLOT_OFFSETS; (int)slot < SLOT_INPUT + (job)->input_count; slot++)
#define FOR_EACH_OUTPUT(slot, job) \
    for (enum slot slot = SLOT_OUTPUT; (int)slot < SLOT_OUTPUT + (job)->output_count; slot++)
#define FOR_EACH_OPERAND(slot, job)                                                    \
    for (enum slot slot = SLOT_OFFSETS; (int)slot < SLOT_OUTPUT + (job)->output_count; \
         slot = (int)slot + 1 == SLOT_INPUT + (job)->input_count ? SLOT_OUTPUT : slot + 1)

static inline bool job_has(const struct job *job, uint32_t flag) {
    return (job->flags & flag) != 0;
}

static inline bool job_has_resident_operand(const struct job *job) {
    FOR_EACH_OPERAND (slot, job)
        if (job->operands[slot].is_resident)
            return true;
    return false;
}

static inline bool job_outputs_are_private(const struct job *job) {
    FOR_EACH_OUTPUT (slot, job)
        if (job->operands[slot].bytes && job->operands[slot].memory != MEMORY_PRIVATE)
            return false;
    return true;
}

static inline int64_t job_elements(const struct job *job) {
    return operand_items(job->input);
}

/* The bytes that a job must read and write, with a repeated element counted each time. */
static inline int64_t job_traffic(const struct job *job) {
    int64_t bytes = job_elements(job) * job->input->item_bytes - job->input->bytes;
    FOR_EACH_OPERAND (slot, job)
        bytes += job->operands[slot].bytes;
    return bytes;
}

/* The `outer` of an output that has as many items for every row. */
static inline int64_t job_outer_rows(const struct job *job) {
    return job_has(job, JOB_RAGGED) ? job->ragged_rows : job->input->outer;
}

static inline int64_t job_rows(const struct job *job) {
    return job_outer_rows(job) * job->input->inner;
}

/* Gives the input the strides of a contiguous array. */
static inline void job_pack_strides(struct job *job) {
    operand_pack(job->input, job->input->outer, job->input->length, job->input->inner);
}

/* The job that copies a GPU's copy of a whole buffer over the host's. It needs job_check. */
static inline struct job job_to_fetch(struct extent whole) {
    struct job job = {.operation = OPERATION_FETCH};
    *job.input = *job.output = operand_vector(AKD_U8, whole.start, (int64_t)whole.bytes);
    job.input->is_resident = job.input->was_written = true;
    return job;
}

static inline const int64_t *job_offsets(const struct job *job) {
    return job->offsets.data;
}

static inline struct key_order job_order(const struct job *job) {
    return key_order_of(type_format(job->input->type), job_has(job, JOB_DESCENDING),
                        job_has(job, JOB_NAN_FIRST));
}

static inline akd_type job_initial_type(const struct job *job) {
    return job->reduce.reduction == AKD_SUM || job->reduce.reduction == AKD_PROD ? job->output->type
                                                                                 : job->input->type;
}

/* One row's place. Its elements are input[start + i * job->input->stride], for i below `length`,
 * and the index that a job reports for one is first_index + i. */
struct row {
    int64_t start, length, first_index;
};

static inline struct row job_row(const struct job *job, int64_t row) {
    if (job_has(job, JOB_RAGGED)) {
        const int64_t *offsets = job_offsets(job) + row;
        return (struct row){offsets[0] * job->input->stride, offsets[1] - offsets[0], offsets[0]};
    }
    if (job->input->inner == 1)
        return (struct row){row * job->input->outer_stride, job->input->length, 0};
    int64_t start = row / job->input->inner * job->input->outer_stride +
                    row % job->input->inner * job->input->inner_stride;
    return (struct row){start, job->input->length, 0};
}

/* Where a row starts in a contiguous operand whose rows all have `length` items. The row's items
 * lie job->input->inner apart. */
static inline int64_t job_packed_start(const struct job *job, int64_t row, int64_t length) {
    if (job->input->inner == 1)
        return row * length;
    return row / job->input->inner * length * job->input->inner + row % job->input->inner;
}

/* The same in an operand that has the input's shape: a payload, or a sort's outputs. */
static inline int64_t job_shaped_start(const struct job *job, int64_t row) {
    return job_has(job, JOB_RAGGED) ? job_offsets(job)[row]
                                    : job_packed_start(job, row, job->input->length);
}

#endif
