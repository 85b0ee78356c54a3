/* The operation table: each operation's arguments, checks and result shapes. */
#ifndef AKD_OPERATIONS_H
#define AKD_OPERATIONS_H

#include "failure.h"
#include "job.h"

/* Elements in a job's input or in one of its outputs. */
#define JOB_MAX_ELEMENTS (INT64_C(1) << 40)
#define JOB_MAX_PAYLOAD_SIZE (INT64_C(1) << 20)

enum {
    REDUCTION_COUNT = AKD_COUNT_NONZERO + 1
};

struct composer;

/* The names are as akd.h has them, for messages. An operand that is never used has NULL. */
struct operand_names {
    int count;
    const char *names[JOB_MAX_INPUTS];
};

#define OPERANDS(...)                                                   \
    {                                                                   \
        sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *), { \
            __VA_ARGS__                                                 \
        }                                                               \
    }

/* How akd runs several jobs on one sealed array as one, so that they read it once. Each job has
 * queries of its own, a `topk.k` and perhaps a mask, and k items of every output for each query. */
struct shared_scan {
    uint32_t common_inputs; /* a bit for each input that the jobs must have in common */
    int query_input;        /* has a row for each query */
    int mask_input;
    uint32_t mask_flag;
    int64_t most_job_queries, most_batch_queries;
};

struct operation_entry {
    const char *name;
    struct operand_names inputs, outputs;
    bool takes_input_list;     /* the job's own input_count says how many of those it has */
    uint32_t optional_outputs; /* a bit for each that the caller may leave out */
    /* 0, or the output that says how many results the data gave. Each other output has room for as
     * many as the first is long, and may have further items after them. */
    int count_output;
    /* How much of another output that many results fill. NULL for job_bytes_of_results. */
    int64_t (*written_bytes)(const struct job *job, enum slot slot, int64_t count);
    uint32_t flags;     /* those that it takes */
    bool is_row_wise;   /* every operand has one equal part for each row */
    bool is_inexact;    /* its bits may differ between devices */
    bool is_users_code; /* native code: for a disposable worker of that user alone */
    bool one_pass;      /* costs no more than a copy of its input would */
    const struct shared_scan *shared_scan; /* or NULL */
    /* May be NULL. What it costs, as the bytes that a sort would get through meanwhile, where that
     * is far more than its operands' own. */
    int64_t (*work_bytes)(const struct job *job);
    /* Checks the operation's own arguments, fills in their defaults and describes its operands. */
    akd_status (*measure)(struct job *job, struct failure *failure);
    /* Lists its sub-jobs, for a back end whose planner is `composite`. See composite.h. */
    void (*compose)(struct composer *composer, const struct job *job);
};

#define OPERATION_ENTRY(constant, name, ...) extern const struct operation_entry name##_operation;
OPERATION_LIST(OPERATION_ENTRY)

extern const struct operation_entry *const operations[OPERATION_END];

static inline bool operation_is_known(uint32_t number) {
    return number < OPERATION_END && operations[number];
}

/* Whether `auto` may choose a GPU for one that the host holds. */
static inline bool operation_may_move(enum operation operation) {
    return !operations[operation]->is_inexact && !operations[operation]->one_pass;
}

/* How large a job is, for those who must guess its time. */
static inline int64_t job_work(const struct job *job) {
    const struct operation_entry *operation = operations[job->operation];
    return operation->work_bytes ? operation->work_bytes(job) : job_traffic(job);
}

/* Whether its workspace is sure to be under 1 MiB on any device, so that nobody need ask. */
static inline bool job_is_tiny(const struct job *job) {
    return job_work(job) < 16 << 10;
}

/* About the least that one CPU thread takes for it. */
static inline int64_t job_least_ns(const struct job *job) {
    const int64_t read_bytes_per_ns = 32, sorted_bytes_per_ns = 4;
    int64_t work = job_work(job);
    return operations[job->operation]->one_pass ? work / read_bytes_per_ns
                                                : work / sorted_bytes_per_ns;
}

/* Why `auto` would choose no GPU for a job that the host holds, or NULL if it might. */
const char *operation_reason_to_stay(const struct job *job);

const char *job_operand_name(const struct job *job, enum slot slot);

int64_t job_output_bytes(const struct job *job);
/* Whether only a first part of that output is written, and how much, once the count is there. */
bool job_is_sized_by_data(const struct job *job, enum slot slot);
int64_t job_written_bytes(const struct job *job, enum slot slot);
int64_t job_bytes_of_results(const struct job *job, enum slot slot, int64_t count);

/* Checks that several operations share. Each fills in the default. */

akd_status job_check_flat(const struct job *job, struct failure *failure);
/* `count` results, which the caller knows as `name`, for each of `rows`. */
akd_status job_check_count(const char *name, int64_t count, int64_t rows, struct failure *failure);
/* Sets the span of an input that may have any strides. Afterwards an axis of one element or none
 * has the stride that it would have in a contiguous array. Its shape must be within the limit. */
akd_status operand_measure_strided(struct operand *operand, const char *name,
                                   struct failure *failure);
/* `highest` is the largest index that the job can give. */
akd_status job_check_index_type(struct job *job, int64_t highest, struct failure *failure);
/* The reduction, `initial` and the result's type. A sum, product or mean may be rounded to, or
 * checked against, another type of its own class. */
akd_status job_check_reduction(struct job *job, struct failure *failure);

extern const char *const reduction_names[REDUCTION_COUNT];

/* AKD_DEFAULT_TYPE if the reduction does not take the type. Both must be known. */
akd_type reduction_result_type(akd_reduction reduction, akd_type input);
akd_type quantile_result_type(akd_quantile_method method, akd_type input);

/* False for a ragged min or max that has neither NaN nor `initial` to give for an empty row. */
bool job_takes_empty_rows(const struct job *job);

#endif
