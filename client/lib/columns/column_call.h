/* One call of akd_columns.h as it runs: its memory, its loops over rows on `local`'s threads, and
 * the jobs that it runs on its device. Whatever fails leaves its sentence in the call. */
#ifndef AKD_COLUMN_CALL_H
#define AKD_COLUMN_CALL_H

#include <stdatomic.h>

#include "akd_columns.h"
#include "counts.h"
#include "local.h"
#include "simd/digits/digits.h"

enum {
    /* From 30 to 300 µs of work. A multiple of 8, so that no two steps share a byte of a bitmap. */
    STEP_ROWS = 32768,
    /* A step takes this many at a time through its passes, so that they stay in L1. */
    BATCH_ROWS = 512,
};

struct __attribute__((may_alias)) column_call_fields {
    AKD_CALL_FIELDS;
};

struct column_call {
    akd_client *client;
    const struct column_call_fields *fields;
    const struct digit_kernels *kernels;
    struct stop_request stop;
    struct failure failure;
    _Atomic bool step_has_failed;
    struct failure step_failure;
    akd_profile total, part;
    struct workspace workspace;
};

typedef akd_status column_call_body(struct column_call *call, const void *args);

/* The whole of a public function. */
akd_status column_call_run(akd_client *client, column_call_body *body, struct struct_type type,
                           const void *args);

#define call_fail(call, status, ...) fail(&(call)->failure, status, __VA_ARGS__)

/* Points `pointer` at that many elements, until the call ends. It is a status. */
#define ALLOCATE(call, pointer, count)                                                    \
    (((pointer) = workspace_take(&(call)->workspace, (size_t)(count) * sizeof *(pointer), \
                                 &(call)->failure))                                       \
         ? AKD_OK                                                                         \
         : AKD_NO_MEMORY)
#define GIVE_BACK(call, pointer, count) \
    workspace_give_back(&(call)->workspace, pointer, (size_t)(count) * sizeof *(pointer))

/* Checks that a caller's array of that many elements is there, and aligned. */
akd_status check_array(struct column_call *call, const void *array, int64_t count, int64_t size,
                       const char *name);

/* ---- Loops ---- */

/* `begin` is a multiple of STEP_ROWS. */
typedef void rows_step(void *context, int64_t begin, int64_t end);

akd_status loop_over_rows(struct column_call *call, int64_t count, rows_step *step, void *context);

static inline int64_t steps_for(int64_t rows) {
    return divide_up(rows, STEP_ROWS);
}

/* Turns each step's count into the sum of those before it, and gives the total. */
int64_t sum_over_steps(int64_t *counts, int64_t rows);

/* For a step, which then carries on with harmless values. The loop ends with the first of these. */
#define step_fail(call, status, ...)                                 \
    do {                                                             \
        if (!atomic_exchange(&(call)->step_has_failed, true))        \
            failure_set(&(call)->step_failure, status, __VA_ARGS__); \
    } while (0)

/* ---- Jobs ---- */

akd_status job_inherit_fields(struct column_call *call, void *args);
akd_status job_note_outcome(struct column_call *call, akd_status status);

/* Such as RUN_JOB(call, argsort, .input = keys, .indices = order). It is a status. */
#define RUN_JOB(call, operation, ...)                                         \
    ({                                                                        \
        akd_##operation##_args job = {.size = sizeof job, __VA_ARGS__};       \
        job_inherit_fields(call, &job)                                        \
            ?: job_note_outcome(call, akd_##operation((call)->client, &job)); \
    })

#endif
