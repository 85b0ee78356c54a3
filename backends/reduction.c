#include "reduction.h"

#include <inttypes.h>
#include <string.h>

#include "common/outcome.h"
#include "float_mode.h"
#include "operations.h"

/* Each reduction's operator on integers, and the options that it always has. */
static const struct {
    u32 operator_kind, options;
} recipes[REDUCTION_COUNT] = {
    [AKD_SUM] = {OPERATOR_INTEGER_SUM, 0},
    [AKD_PROD] = {OPERATOR_INTEGER_PRODUCT, 0},
    [AKD_MIN] = {OPERATOR_EXTREME, 0},
    [AKD_MAX] = {OPERATOR_EXTREME, REDUCE_LARGEST},
    [AKD_MEAN] = {OPERATOR_INTEGER_SUM, REDUCE_MEAN},
    [AKD_ARGMIN] = {OPERATOR_EXTREME, REDUCE_POSITION},
    [AKD_ARGMAX] = {OPERATOR_EXTREME, REDUCE_POSITION | REDUCE_LARGEST},
    [AKD_ANY] = {OPERATOR_INTEGER_SUM, REDUCE_COUNT | REDUCE_TRUTH},
    [AKD_ALL] = {OPERATOR_INTEGER_SUM, REDUCE_COUNT | REDUCE_TRUTH | REDUCE_ZEROS},
    [AKD_COUNT_NONZERO] = {OPERATOR_INTEGER_SUM, REDUCE_COUNT},
};

struct reducer reduction_reducer(const struct job *job) {
    u32 kind = recipes[job->reduce.reduction].operator_kind,
        options = recipes[job->reduce.reduction].options;
    if (type_is_float(job->input->type) && kind != OPERATOR_EXTREME && !(options & REDUCE_COUNT))
        kind = kind == OPERATOR_INTEGER_SUM ? OPERATOR_FLOAT_SUM : OPERATOR_FLOAT_PRODUCT;
    if (job_has(job, JOB_SKIP_NAN) && type_has_nan(job->input->type))
        options |= REDUCE_SKIP_NAN;
    if (job_has(job, JOB_WRAP))
        options |= REDUCE_WRAP;
    if (job_has(job, JOB_INITIAL))
        options |= REDUCE_INITIAL;
    else if (options & REDUCE_POSITION && !job_has(job, JOB_RAGGED))
        options |= REDUCE_MUST_FIND;
    return (struct reducer){job->reduce.initial, kind, options, type_format(job->input->type),
                            type_format(job->output->type)};
}

bool reduction_needs_f64(const struct job *job) {
    return type_is_float(job->output->type) &&
           recipes[job->reduce.reduction].operator_kind != OPERATOR_EXTREME;
}

akd_status reduction_fail(const struct job *job, int64_t row, struct failure *failure) {
    const char *name = reduction_names[job->reduce.reduction];
    if (recipes[job->reduce.reduction].options & REDUCE_POSITION)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "row %" PRId64 " has no %s, since skip_nan skips all of its %s elements: "
                    "give `initial` to get -1 for such a row",
                    row, name, type_name(job->input->type));
    return fail(failure, AKD_OVERFLOW,
                "the %s of row %" PRId64 " does not fit %s: ask for `wrap` to keep its low bits%s",
                name, row, type_name(job->output->type),
                type_size(job->output->type) < 8 ? ", or for a wider result type" : "");
}

/* The arithmetic is in functions of its own, so that the compiler cannot move it past a change of
 * floating-point mode. They write through a pointer for the same reason. */

__attribute__((noinline)) static void combine(struct reducer reducer, struct partial *left,
                                              struct partial right) {
    *left = partial_combine(reducer, *left, right);
}

__attribute__((noinline)) static void finish(struct reducer reducer, struct partial partial,
                                             struct row row, struct outcome *outcome) {
    *outcome = partial_finish(reducer, partial, row.length, row.first_index);
}

struct partial reduction_combine(const struct job *job, struct partial left, int64_t left_length,
                                 struct partial right) {
    struct reducer reducer = reduction_reducer(job);
    float_mode callers_mode = float_mode_reset();
    combine(reducer, &left, partial_shift(reducer, right, (u64)left_length));
    float_mode_restore(callers_mode);
    return left;
}

struct partial reduction_fold(const struct job *job, struct partial *partials, int64_t count,
                              int64_t length) {
    for (int64_t width = 1; width < count; width *= 2)
        for (int64_t left = 0; left + width < count; left += 2 * width)
            partials[left] =
                reduction_combine(job, partials[left], width * length, partials[left + width]);
    return partials[0];
}

static akd_status conclude(const struct job *job, int64_t index, struct row row,
                           struct partial partial, void *result, struct failure *failure) {
    struct outcome outcome;
    float_mode callers_mode = float_mode_reset();
    finish(reduction_reducer(job), partial, row, &outcome);
    float_mode_restore(callers_mode);
    if (outcome.fault)
        return reduction_fail(job, index, failure);
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a result is the first bytes");
    memcpy(result, &outcome.bits, (size_t)type_size(job->output->type));
    return AKD_OK;
}

akd_status reduction_finish(const struct job *job, struct partial row, int64_t length, void *result,
                            struct failure *failure) {
    if (length == 0 && recipes[job->reduce.reduction].operator_kind == OPERATOR_EXTREME &&
        !job_has(job, JOB_INITIAL))
        return fail(failure, AKD_BAD_ARGUMENT, "the %s of no elements needs `initial`",
                    reduction_names[job->reduce.reduction]);
    return conclude(job, 0, (struct row){.length = length}, row, result, failure);
}

akd_status reduction_finish_row(const struct job *job, int64_t index, struct partial partial,
                                void *result, struct failure *failure) {
    return conclude(job, index, job_row(job, index), partial, result, failure);
}
