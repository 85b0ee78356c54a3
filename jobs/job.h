/* A job, as libakd builds it, the wire carries it and a back end runs it. It owns nothing.
 *
 * The input is `outer × length × inner` with strides, and each run of `length` elements is a row:
 * row r starts at outer index r / inner and inner index r % inner. Or it is one flat array of
 * `length` elements that offsets cut into ragged rows. Every other operand is contiguous, with
 * the input's shape but for the row's length: k for a top-k, and 1 for a reduction. */
#ifndef AKD_JOB_H
#define AKD_JOB_H

#include "common/order.h"
#include "element_types.h"

/* X(CONSTANT, name, family). A row promises NAME_operation in jobs/operations/, and then
 * reference_FAMILY, FAMILY_cases, cpu_plan_FAMILY and gpu_plan_FAMILY in backends/. Its place in
 * the list is its number on the wire. */
#define OPERATION_LIST(X)                       \
    X(SORT, sort, sort)                         \
    X(ARGSORT, argsort, sort)                   \
    X(SORT_BY_KEY, sort_by_key, sort)           \
    X(TOPK, topk, topk)                         \
    X(REDUCE, reduce, reduce)                   \
    X(SEARCHSORTED, searchsorted, searchsorted) \
    X(TAKE, take, take)                         \
    X(RUNS, runs, runs)                         \
    X(LEXSORT, lexsort, lexsort)                \
    X(SCAN, scan, scan)                         \
    X(MAP, map, map)                            \
    X(MAPREDUCE, mapreduce, map)                \
    X(MATMUL, matmul, matmul)                   \
    X(NEAREST, nearest, nearest)

enum operation {
#define OPERATION_CONSTANT(constant, name, family) OPERATION_##constant,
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

/* A job's operands: inputs, then outputs. */
enum slot {
    SLOT_INPUT,
    SLOT_OFFSETS,                 /* ragged_rows + 1 of i64 */
    SLOT_PAYLOAD,                 /* a second input: sort-by-key's values, or top-k's ids */
    SLOT_EXTRA,                   /* and the five after it, for an operation with more inputs */
    SLOT_RESULT = SLOT_EXTRA + 6, /* sorted keys, top-k's values, or a reduction's results */
    SLOT_INDICES,                 /* argsort's or top-k's, of index_type */
    SLOT_SORTED_PAYLOAD,          /* sort-by-key's values, moved */
    SLOT_COUNT,
    SLOT_FIRST_OUTPUT = SLOT_RESULT
};

/* For an operation on several like arrays. */
enum {
    JOB_MAX_ARRAYS = 1 + SLOT_FIRST_OUTPUT - SLOT_PAYLOAD
};

static inline enum slot job_array_slot(int array) {
    return array == 0 ? SLOT_INPUT : SLOT_PAYLOAD + (enum slot)(array - 1);
}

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
    JOB_MAX_NUMBERS = 64,
    JOB_MAX_TEXT = 2048
};

/* The arguments of an operation that needs more than a job's own fields. */
struct job_extras {
    int count;
    int64_t numbers[JOB_MAX_NUMBERS];
    char text[JOB_MAX_TEXT + 1]; /* ends in a NUL */
};

/* A whole buffer of shared memory. */
struct extent {
    char *start;
    size_t bytes;
};

struct job {
    enum operation operation;
    uint32_t flags;
    akd_type type;
    akd_type index_type;   /* argsort, top-k */
    akd_type result_type;  /* reduce */
    akd_type payload_type; /* where the second input has one of its own */
    akd_reduction reduction;

    int64_t outer, length, inner;
    int64_t outer_stride, stride, inner_stride; /* in elements, of any sign */
    int64_t ragged_rows;

    int64_t k;
    int64_t payload_size;            /* bytes in one of sort-by-key's values */
    uint64_t initial;                /* an element's bits, of job_initial_type() */
    const struct job_extras *extras; /* or NULL. No client can change them */

    void *data[SLOT_COUNT];
    uint32_t *commit_word; /* an enum commit_state in shared memory, or NULL */
    /* A bit for each slot. A GPU keeps its own copy of the buffer that a resident operand lies in,
     * and reads and writes that alone. A written one's copy must still be there, or it is lost. */
    uint32_t resident_slots, written_slots;
    /* In akd: the buffer that each operand lies in, and a bit for each whose buffer can never
     * change. A back end hears of such a buffer's end through `detach`. */
    const struct extent *buffers;
    uint32_t sealed_slots;
    struct allowance *allowance; /* in akd: for memory that outlasts the job */
    bool profiled;               /* each kernel's time is wanted */
    bool outputs_are_private;    /* no client can change them, so they may be read back */
    /* Set by job_check. Bytes that each operand spans; 0 if the job does not use it. The input's
     * span starts `input_lead` bytes before data[SLOT_INPUT], which is 0 unless a stride is
     * negative. */
    int64_t bytes[SLOT_COUNT];
    int64_t input_lead;
    /* Set by run.c: a bit for each output that the caller left out, and no back end need fill. */
    uint32_t unwanted_slots;
    uint8_t types[SLOT_COUNT]; /* of each operand's elements; 0 for plain bytes */
};

enum {
    PROFILE_MAX_KERNELS = 16,
    KERNEL_NAME_SIZE = 32
};

/* What a job cost. */
struct profile {
    int64_t queued_ns, copy_ns, run_ns;
    int64_t busy_ns; /* what it would have taken with the device to itself */
    uint64_t launches, traffic_bytes, workspace_bytes;
    uint32_t batch;     /* the jobs that ran as one with it; 0 if it ran alone */
    bool wants_restart; /* its worker holds memory that only its end would give back */
    uint32_t kernel_count;
    struct kernel_time {
        char name[KERNEL_NAME_SIZE];
        uint32_t launches;
        int64_t ns;
    } kernels[PROFILE_MAX_KERNELS];
};

/* Leaves the list of kernels alone, since clearing it would slow a small job. */
static inline void profile_reset(struct profile *profile) {
    __builtin_memset(profile, 0, offsetof(struct profile, kernels));
}

static inline bool job_has(const struct job *job, uint32_t flag) {
    return (job->flags & flag) != 0;
}

static inline bool job_is_resident(const struct job *job, enum slot slot) {
    return job->resident_slots >> slot & 1;
}

static inline bool job_wants(const struct job *job, enum slot slot) {
    return !(job->unwanted_slots >> slot & 1);
}

static inline int64_t job_elements(const struct job *job) {
    return job->outer * job->length * job->inner;
}

/* For an operation's `measure`. */
static inline void job_size_slot(struct job *job, enum slot slot, akd_type type, int64_t count) {
    job->types[slot] = (uint8_t)type;
    job->bytes[slot] = count * type_size(type);
}

static inline akd_type job_slot_type(const struct job *job, enum slot slot) {
    return job->types[slot] ? (akd_type)job->types[slot] : AKD_U8;
}

/* The bytes that a job must read and write, with a repeated element counted each time. */
static inline int64_t job_traffic(const struct job *job) {
    int64_t bytes = job_elements(job) * type_size(job->type);
    for (enum slot slot = SLOT_INPUT + 1; slot < SLOT_COUNT; slot++)
        bytes += job->bytes[slot];
    return bytes;
}

static inline int64_t job_rows(const struct job *job) {
    return job_has(job, JOB_RAGGED) ? job->ragged_rows : job->outer * job->inner;
}

/* Gives the input the strides of a contiguous array. */
static inline void job_pack_strides(struct job *job) {
    job->outer_stride = job->length * job->inner;
    job->stride = job->inner;
    job->inner_stride = 1;
}

/* The job that copies a GPU's copy of a whole buffer over the host's. It needs job_check. */
static inline struct job job_to_fetch(struct extent whole) {
    struct job job = {.operation = OPERATION_FETCH,
                      .type = AKD_U8,
                      .outer = 1,
                      .length = (int64_t)whole.bytes,
                      .inner = 1,
                      .resident_slots = 1 << SLOT_INPUT,
                      .written_slots = 1 << SLOT_INPUT};
    job.data[SLOT_INPUT] = job.data[SLOT_RESULT] = whole.start;
    job_pack_strides(&job);
    return job;
}

static inline const int64_t *job_offsets(const struct job *job) {
    return job->data[SLOT_OFFSETS];
}

/* Where an operand's span begins. */
static inline char *job_span(const struct job *job, enum slot slot) {
    return (char *)job->data[slot] - (slot == SLOT_INPUT ? job->input_lead : 0);
}

static inline struct key_order job_order(const struct job *job) {
    return key_order_of(type_format(job->type), job_has(job, JOB_DESCENDING),
                        job_has(job, JOB_NAN_FIRST));
}

static inline akd_type job_initial_type(const struct job *job) {
    return job->reduction == AKD_SUM || job->reduction == AKD_PROD ? job->result_type : job->type;
}

/* One row's place. Its elements are input[start + i * job->stride], for i below `length`, and the
 * index that a job reports for one is first_index + i. */
struct row {
    int64_t start, length, first_index;
};

static inline struct row job_row(const struct job *job, int64_t row) {
    if (job_has(job, JOB_RAGGED)) {
        const int64_t *offsets = job_offsets(job) + row;
        return (struct row){offsets[0] * job->stride, offsets[1] - offsets[0], offsets[0]};
    }
    if (job->inner == 1)
        return (struct row){row * job->outer_stride, job->length, 0};
    int64_t start = row / job->inner * job->outer_stride + row % job->inner * job->inner_stride;
    return (struct row){start, job->length, 0};
}

/* Where a row starts in a contiguous operand whose rows all have `length` items. The row's items
 * lie job->inner apart. */
static inline int64_t job_packed_start(const struct job *job, int64_t row, int64_t length) {
    if (job->inner == 1)
        return row * length;
    return row / job->inner * length * job->inner + row % job->inner;
}

/* The same in an operand that has the input's shape: a payload, or a sort's outputs. */
static inline int64_t job_shaped_start(const struct job *job, int64_t row) {
    return job_has(job, JOB_RAGGED) ? job_offsets(job)[row]
                                    : job_packed_start(job, row, job->length);
}

#endif
