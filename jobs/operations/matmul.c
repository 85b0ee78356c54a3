/* Matrix products. */
#include "operations/matmul.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/float_bits.h"
#include "operations.h"

/* No address space is wider, and sums of such spans cannot overflow. */
#define MAX_REACH (INT64_C(1) << 56)
/* More would take years, and less cannot overflow a count of work. */
#define MAX_TERMS 0x1p56
/* Each thread's blocks, and the partial sums of a deep product. */
#define MAX_SPARE_BYTES (INT64_C(32) << 20)

enum {
    SHAPE_TEXT_SIZE = 72,
    /* In the time that a sort takes over one byte of its traffic, a core multiplies this many
     * bytes' worth of terms, or streams this many. */
    TERM_BYTES_PER_WORK = 96,
    STREAMED_BYTES_PER_WORK = 8,
    /* Any product may have to load OpenBLAS, so none is small enough for the daemon's loop. */
    LEAST_WORK = 8192
};

static double scale_of(const struct job *job, enum matmul_number which) {
    return f64_of_bits((uint64_t)job->extras->numbers[which]);
}

static const char *shape_text(const int64_t shape[3], char text[SHAPE_TEXT_SIZE]) {
    int used = shape[0] == 1 ? 0 : snprintf(text, SHAPE_TEXT_SIZE, "%" PRId64 " x ", shape[0]);
    snprintf(text + used, (size_t)(SHAPE_TEXT_SIZE - used), "%" PRId64 " x %" PRId64, shape[1],
             shape[2]);
    return text;
}

/* An empty axis counts as 1, so that no product of the others overflows. */
static bool is_within_limit(int64_t matrices, int64_t rows, int64_t columns) {
    return (double)(matrices ? matrices : 1) * (double)(rows ? rows : 1) *
               (double)(columns ? columns : 1) <=
           (double)JOB_MAX_ELEMENTS;
}

static int64_t batch_of(const struct job *job) {
    return job->outer == 1 ? job->extras->numbers[MATMUL_SHAPE] : job->outer;
}

static double term_count(const struct job *job) {
    return (double)batch_of(job) * (double)job->length * (double)job->inner *
           (double)job->extras->numbers[MATMUL_SHAPE + 2];
}

static akd_status check_shapes(const struct job *job, struct failure *failure) {
    const int64_t left[] = {job->outer, job->length, job->inner};
    const int64_t *right = job->extras->numbers + MATMUL_SHAPE;
    const char *fault = NULL;
    akd_status status = AKD_BAD_ARGUMENT;
    if (right[0] < 0 || right[1] < 0 || right[2] < 0) {
        fault = "a size is negative";
    } else if (left[2] != right[1]) {
        fault = "the first must have as many columns as the second has rows";
    } else if (left[0] != right[0] && left[0] != 1 && right[0] != 1) {
        fault = "they must have as many matrices, unless one has a single matrix";
    } else if (!is_within_limit(right[0], right[1], right[2]) ||
               !is_within_limit(batch_of(job), left[1], right[2]) || term_count(job) > MAX_TERMS) {
        fault = "the limits are 2^40 elements in an array, and 2^56 terms";
        status = AKD_LIMIT;
    }
    if (!fault)
        return AKD_OK;
    char one[SHAPE_TEXT_SIZE], other[SHAPE_TEXT_SIZE];
    return fail(failure, status, "cannot multiply %s by %s: %s", shape_text(left, one),
                shape_text(right, other), fault);
}

static akd_status check_types(struct job *job, struct failure *failure) {
    if (!type_is_float(job->type))
        return fail(failure, AKD_BAD_TYPE, "matmul takes f16, bf16, f32 or f64, not %s",
                    type_name(job->type));
    akd_type result = job->result_type = job->result_type ? job->result_type : job->type;
    if (result != job->type && (result != AKD_F32 || job->type == AKD_F64))
        return fail(failure, AKD_BAD_TYPE, "a product of %s cannot have the result_type %s",
                    type_name(job->type), type_is_known(result) ? type_name(result) : "unknown");
    return AKD_OK;
}

static akd_status check_scale(const struct job *job, enum matmul_number which,
                              struct failure *failure) {
    double scale = scale_of(job, which);
    double least = job->type == AKD_F64 ? DBL_MIN : FLT_MIN;
    double most = job->type == AKD_F64 ? DBL_MAX : FLT_MAX;
    if ((uint64_t)job->extras->numbers[which] << 1 == 0 ||
        (fabs(scale) >= least && fabs(scale) <= most))
        return AKD_OK;
    return fail(failure, AKD_BAD_ARGUMENT, "%s is %g, but must be 0 or of a size from %g to %g",
                which == MATMUL_ALPHA ? "alpha" : "beta", scale, least, most);
}

/* How far B reaches below its first element, and in all. False if that leaves all memory. */
static bool find_right_span(const struct job *job, int64_t *lead, int64_t *span) {
    const int64_t *shape = job->extras->numbers + MATMUL_SHAPE;
    *lead = 0;
    *span = shape[0] && shape[1] && shape[2];
    for (int axis = 0; *span && axis < 3; axis++) {
        int64_t reach, stride = job->extras->numbers[MATMUL_STRIDES + axis];
        if (__builtin_mul_overflow(shape[axis] - 1, stride, &reach) || reach > MAX_REACH ||
            reach < -MAX_REACH)
            return false;
        *lead += reach < 0 ? -reach : 0;
        *span += reach < 0 ? -reach : reach;
    }
    return true;
}

static akd_status measure_matmul(struct job *job, struct failure *failure) {
    if (!job->extras || job->extras->count != MATMUL_NUMBERS)
        return fail(failure, AKD_BAD_ARGUMENT, "matmul needs %d numbers, and has %d",
                    MATMUL_NUMBERS, job->extras ? job->extras->count : 0);
    TRY(check_types(job, failure));
    TRY(check_shapes(job, failure));
    TRY(check_scale(job, MATMUL_ALPHA, failure));
    TRY(check_scale(job, MATMUL_BETA, failure));
    int64_t lead, span;
    if (!find_right_span(job, &lead, &span))
        return fail(failure, AKD_BAD_ARGUMENT, "a stride of `right` leaves all memory");
    int64_t results = batch_of(job) * job->length * job->extras->numbers[MATMUL_SHAPE + 2];
    job_size_slot(job, SLOT_RIGHT, job->type, span);
    job_size_slot(job, SLOT_ADDEND, job->result_type,
                  scale_of(job, MATMUL_BETA) != 0 ? results : 0);
    job_size_slot(job, SLOT_RESULT, job->result_type, results);
    return AKD_OK;
}

static int64_t matmul_work(const struct job *job) {
    return LEAST_WORK + (int64_t)term_count(job) * type_size(job->type) / TERM_BYTES_PER_WORK +
           job_traffic(job) / STREAMED_BYTES_PER_WORK;
}

/* A 16-bit result is summed in f32 first. */
static int64_t matmul_workspace(const struct job *job) {
    int64_t traffic = job_traffic(job);
    return (type_size(job->result_type) == 2 ? 2 * job->bytes[SLOT_RESULT] : 0) +
           (traffic < MAX_SPARE_BYTES / 2 ? 2 * traffic : MAX_SPARE_BYTES);
}

const struct operation_entry matmul_operation = {
    .name = "matmul",
    .slot_names =
        {"input", [SLOT_RIGHT] = "right", [SLOT_ADDEND] = "addend", [SLOT_RESULT] = "output"},
    .is_inexact = true,
    .workspace_bytes = matmul_workspace,
    .work_bytes = matmul_work,
    .measure = measure_matmul,
};

struct matmul matmul_of(const struct job *job) {
    const int64_t *extents = job->extras->numbers + MATMUL_SHAPE;
    /* Nothing has bounded the stride of an axis that is never stepped along. */
    int64_t strides[3];
    for (int axis = 0; axis < 3; axis++)
        strides[axis] = extents[axis] > 1 && job->bytes[SLOT_RIGHT]
                            ? job->extras->numbers[MATMUL_STRIDES + axis]
                            : 0;
    struct matmul product = {
        .shape = {.batch = batch_of(job),
                  .rows = job->length,
                  .columns = extents[2],
                  .depth = scale_of(job, MATMUL_ALPHA) == 0 ? 0 : job->inner,
                  .left = {job->outer > 1 ? job->outer_stride : 0, job->stride, job->inner_stride},
                  .right = {strides[0], strides[2], strides[1]},
                  .input = type_format(job->type),
                  .result = type_format(job->result_type)},
        .alpha = scale_of(job, MATMUL_ALPHA),
        .beta = scale_of(job, MATMUL_BETA),
        .sum_type = job->type == AKD_F64 ? AKD_F64 : AKD_F32};
    find_right_span(job, &product.right_lead, &(int64_t){0});

    struct matmul_shape *shape = &product.shape;
    if (shape->batch > 1 && shape->right.matrix == 0 &&
        (shape->rows == 1 || shape->left.matrix == shape->rows * shape->left.line)) {
        shape->left.line = shape->rows == 1 ? shape->left.matrix : shape->left.line;
        shape->rows *= shape->batch;
        shape->batch = 1;
    }
    return product;
}

bool factor_is_dense(struct factor_strides strides, int64_t lines, int64_t depth, bool *along_lines,
                     int64_t *pitch) {
    *along_lines = (depth == 1 || strides.depth == 1) && (lines == 1 || strides.line >= depth);
    if (*along_lines)
        *pitch = lines == 1 ? depth : strides.line;
    else
        *pitch = depth == 1 ? lines : strides.depth;
    bool across = (lines == 1 || strides.line == 1) && *pitch >= lines;
    return (*along_lines || across) && *pitch <= INT32_MAX;
}
