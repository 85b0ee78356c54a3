/* Matrix products, summed in f64 in order and rounded once. */
#include "operations/matmul.h"

#include "reference/number.h"
#include "reference/reference.h"

/* Copies one matrix of a factor, as `lines` runs of `depth`. */
static void read_lines(const struct operand *factor, int64_t matrix, int64_t lines,
                       int64_t line_stride, int64_t depth, int64_t depth_stride, double *values) {
    int64_t start = matrix % factor->outer * factor->outer_stride;
    for (int64_t line = 0; line < lines; line++)
        for (int64_t at = 0; at < depth; at++)
            *values++ =
                (double)operand_value(factor, start + line * line_stride + at * depth_stride);
}

akd_status reference_matmul(const struct job *job, struct workspace *workspace,
                            struct failure *failure) {
    const struct operand *a = job->input, *b = &job->input[MATMUL_RIGHT];
    int64_t rows = a->length, depth = a->inner, columns = b->inner, next = 0;
    double alpha = job->matmul.alpha, beta = job->matmul.beta;
    double *left =
        workspace_take(workspace, (size_t)((rows + columns) * depth + 1) * sizeof *left, failure);
    if (!left)
        return AKD_NO_MEMORY;
    double *right = left + rows * depth;

    akd_type type = job->output->type;
    for (int64_t matrix = 0; matrix < job->output->outer; matrix++) {
        read_lines(a, matrix, rows, a->stride, depth, a->inner_stride, left);
        read_lines(b, matrix, columns, b->inner_stride, depth, b->stride, right);
        for (int64_t cell = 0; cell < rows * columns; cell++, next++) {
            const double *row = left + cell / columns * depth;
            const double *column = right + cell % columns * depth;
            double sum = 0;
            for (int64_t at = 0; alpha != 0 && at < depth; at++)
                sum += row[at] * column[at];
            sum *= alpha;
            if (beta != 0)
                sum += beta * (double)operand_value(&job->input[MATMUL_ADDEND], next);
            element_store(job->output->data, next, type, bits_of_number(sum, type));
        }
    }
    return AKD_OK;
}
