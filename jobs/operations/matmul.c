/* Matrix products. */
#include "operations/matmul.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/float_bits.h"
#include "operations.h"

/* More would take years, and less cannot overflow a count of work. */
#define MAX_TERMS 0x1p56
enum {
    SHAPE_TEXT_SIZE = 72,
    /* In the time that a sort takes over one byte of its traffic, a core multiplies this many
     * bytes' worth of terms, or streams this many. */
    TERM_BYTES_PER_WORK = 96,
    STREAMED_BYTES_PER_WORK = 8,
    /* Any product may have to load OpenBLAS, so none is small enough for the daemon's loop. */
    LEAST_WORK = 8192
};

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
    return job->input->outer == 1 ? job->input[MATMUL_RIGHT].outer : job->input->outer;
}

static double term_count(const struct job *job) {
    return (double)batch_of(job) * (double)job->input->length * (double)job->input->inner *
           (double)job->input[MATMUL_RIGHT].inner;
}

static akd_status check_shapes(const struct job *job, struct failure *failure) {
    const int64_t left[] = {job->input->outer, job->input->length, job->input->inner};
    const struct operand *factor = &job->input[MATMUL_RIGHT];
    const int64_t right[] = {factor->outer, factor->length, factor->inner};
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
    if (!type_is_float(job->input->type))
        return fail(failure, AKD_BAD_TYPE, "matmul takes f16, bf16, f32 or f64, not %s",
                    type_name(job->input->type));
    akd_type result = job->output->type = job->output->type ? job->output->type : job->input->type;
    if (result != job->input->type && (result != AKD_F32 || job->input->type == AKD_F64))
        return fail(failure, AKD_BAD_TYPE, "a product of %s cannot have the result_type %s",
                    type_name(job->input->type),
                    type_is_known(result) ? type_name(result) : "unknown");
    return AKD_OK;
}

static akd_status check_scale(const struct job *job, const char *name, double scale,
                              struct failure *failure) {
    double least = job->input->type == AKD_F64 ? DBL_MIN : FLT_MIN;
    double most = job->input->type == AKD_F64 ? DBL_MAX : FLT_MAX;
    /* By its bits, as the caller's floating-point mode may take a subnormal for 0. */
    if (bits_of_f64(scale) << 1 == 0 || (fabs(scale) >= least && fabs(scale) <= most))
        return AKD_OK;
    return fail(failure, AKD_BAD_ARGUMENT, "%s is %g, but must be 0 or of a size from %g to %g",
                name, scale, least, most);
}

static akd_status measure_matmul(struct job *job, struct failure *failure) {
    struct operand *right = &job->input[MATMUL_RIGHT], *output = job->output;
    TRY(check_types(job, failure));
    TRY(check_shapes(job, failure));
    TRY(check_scale(job, "alpha", job->matmul.alpha, failure));
    TRY(check_scale(job, "beta", job->matmul.beta, failure));
    right->type = job->input->type;
    TRY(operand_measure_strided(right, "right", failure));
    operand_describe(output, output->type, batch_of(job), job->input->length, right->inner);
    if (job->matmul.beta != 0)
        operand_describe_like(&job->input[MATMUL_ADDEND], output->type, output);
    return AKD_OK;
}

static int64_t matmul_work(const struct job *job) {
    return LEAST_WORK +
           (int64_t)term_count(job) * type_size(job->input->type) / TERM_BYTES_PER_WORK +
           job_traffic(job) / STREAMED_BYTES_PER_WORK;
}

const struct operation_entry matmul_operation = {
    .name = "matmul",
    .inputs = OPERANDS("input", "right", "addend"),
    .outputs = OPERANDS("output"),
    .is_inexact = true,
    .work_bytes = matmul_work,
    .measure = measure_matmul,
};

struct matmul matmul_of(const struct job *job) {
    const struct operand *right = &job->input[MATMUL_RIGHT];
    struct matmul product = {
        .shape = {.batch = batch_of(job),
                  .rows = job->input->length,
                  .columns = right->inner,
                  .depth = job->matmul.alpha == 0 ? 0 : job->input->inner,
                  .left = {job->input->outer > 1 ? job->input->outer_stride : 0, job->input->stride,
                           job->input->inner_stride},
                  .right = {right->outer > 1 ? right->outer_stride : 0, right->inner_stride,
                            right->stride},
                  .input = type_format(job->input->type),
                  .result = type_format(job->output->type)},
        .alpha = job->matmul.alpha,
        .beta = job->matmul.beta,
        .sum_type = job->input->type == AKD_F64 ? AKD_F64 : AKD_F32};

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
