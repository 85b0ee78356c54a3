/* One case of the suite: all that it takes to make a job's operands. */
#ifndef AKD_CASE_H
#define AKD_CASE_H

#include "counts.h"
#include "suite/inputs.h"
#include "suite/random.h"
#include "suite/suite.h"
#include "workspace.h"

enum {
    PITFALL_MAX_VALUES = 8
};

/* An input that broke another library. Each stands for a kind of fault. */
struct pitfall {
    const char *name;
    struct job job; /* its shape is contiguous, and any ragged rows are empty */
    /* The input is `fill`'s, or else these values over and over. */
    void (*fill)(void *input, int64_t count);
    int value_count;
    double values[PITFALL_MAX_VALUES];
    /* The last values of the job's last output, for the case at its original length. */
    int answer_count;
    double answer[PITFALL_MAX_VALUES];
};

#define VALUES(...) \
    .value_count = sizeof((double[]){__VA_ARGS__}) / sizeof(double), .values = {__VA_ARGS__}
#define ANSWER(...) \
    .answer_count = sizeof((double[]){__VA_ARGS__}) / sizeof(double), .answer = {__VA_ARGS__}
#define JOB(name, element_type, rows, row_length, ...)                                        \
    {                                                                                         \
        .operation = OPERATION_##name, .input[0].type = element_type, .input[0].outer = rows, \
        .input[0].length = row_length, .input[0].inner = 1, __VA_ARGS__                       \
    }

struct test_case {
    struct job job; /* with no operands */
    uint64_t seed;
    const struct pitfall *pitfall; /* or NULL for an input of `kind` */
    bool stretched;
    enum input_kind kind;
    bool misaligned;          /* operands are aligned to their elements only */
    bool shared;              /* in the subject's own memory */
    bool in_place;            /* the first output starts where the input does */
    uint32_t omitted;         /* a bit for each optional output that is left out */
    struct job_extras extras; /* room for the job's, so a case must not move */
};

/* How a family of operations is tested: one of these is in each file of cases/. */
struct case_maker {
    int weight; /* random cases for each of its operations, in a round of all */
    /* Completes a random case that has its operation, and a type, shape and strides that it may
     * change. For each type, `turn` runs through the numbers. */
    void (*pick)(struct random *random, int64_t turn, int64_t max_length, struct test_case *test);
    /* May be NULL. Makes a random case's inputs valid: they hold `kind`, or else any bits. */
    void (*fill)(const struct test_case *test, const struct job *job);
    /* NULL if results must match bit for bit. Otherwise it copies the expected value over each
     * actual one that is within tolerance. An in-place job's input is gone by then. */
    void (*tolerate)(const struct test_case *test, const struct job *expected,
                     const struct job *actual);
    const struct pitfall *pitfalls;
    int pitfall_count;
};

#define PITFALLS(table) .pitfalls = (table), .pitfall_count = sizeof(table) / sizeof *(table)

#define CASE_MAKER(constant, name, family, ...) extern const struct case_maker family##_cases;
OPERATION_LIST(CASE_MAKER)

extern const struct case_maker *const case_makers[]; /* by operation */
extern const int case_maker_count;

#define PICK(random, ...)                                                                          \
    ((const int64_t[]){__VA_ARGS__})[random_below(random, sizeof((const int64_t[]){__VA_ARGS__}) / \
                                                              sizeof(int64_t))]

/* From 0 to `limit`, log-uniform, and often beside a power of two. */
int64_t random_size(struct random *random, int64_t limit);

static inline uint32_t maybe(struct random *random, int64_t odds, uint32_t flag) {
    return random_one_in(random, odds) ? flag : 0;
}

/* False past the last. A case larger than `max_length` has a length of -1. */
bool pitfall_case(int64_t ordinal, int64_t max_length, struct test_case *test);
/* A `fill` of the bytes 0, 4, 255, 0 and 1, over and over. */
void fill_any_true_bytes(void *input, int64_t count);
void pitfall_fill(const struct pitfall *pitfall, void *input, int64_t count);

void random_case(int64_t ordinal, const struct suite_options *options, struct test_case *test);
void random_offsets(const struct test_case *test, int64_t *offsets);
/* Labels that agree with the job's offsets, in the groups' order or shuffled. */
void random_labels(const struct test_case *test, const struct job *job);

/* For a case maker's `pick`. */
akd_type any_number_type(struct random *random);
void flatten_input(struct random *random, struct job *job);
void pick_groups(struct random *random, struct job *job);
/* A `fill` of the second input, half of which are the nearest in their own type to some element. */
void fill_queries(const struct test_case *test, const struct job *job);
/* A `tolerate`: past what is written, an unpadded output may hold anything. */
void ignore_padding(const struct test_case *test, const struct job *expected,
                    const struct job *actual);

/* Runs the case on the reference and on the subject, and compares all their memory. */
akd_status trial_run(const struct suite_subject *subject, const struct test_case *test,
                     struct block_pool *pool, struct failure *failure);

#endif
