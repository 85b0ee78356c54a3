/* Matrix products: a block for each tile of the result. A launch that ran for a minute would pass
 * for a hang, and cost every user the worker, so a large product is launched in parts. */
#include <string.h>

#include "gpu/matmul/plan.h"

#include <inttypes.h>

#include "device/matmul/arguments.h"
#include "operations.h"
#include "operations/matmul.h"

/* Some 30 ms of work for one multiprocessor of an H100, in f32. */
#define TERMS_PER_MULTIPROCESSOR (INT64_C(1) << 33)
/* One block walks the whole depth, and one launch has a whole row of tiles. Each takes seconds. */
#define MOST_DEPTH (INT64_C(1) << 26)
#define MOST_RIGHT_ELEMENTS (INT64_C(1) << 36)

enum {
    MOST_LAUNCHES = 1 << 16,
    /* The kernel does fewer in about the time of a launch, so they are not worth loading a BLAS. */
    LEAST_GEMM_TERMS = 1 << 21
};

struct product {
    struct gpu_plan *plan;
    const struct gpu_job *job;
    struct matmul whole;
    int64_t tile;
};

static uint64_t bits_of_scale(double scale, akd_type type) {
    uint64_t bits = 0;
    if (type == AKD_F64)
        memcpy(&bits, &scale, sizeof scale);
    else
        memcpy(&bits, &(float){(float)scale}, sizeof(float));
    return bits;
}

/* False if BLAS cannot read the factor where it lies. Untransposed, BLAS's A has its depth across
 * the leading dimension, and its B along it. */
static bool describe_factor(struct factor_strides strides, int64_t lines, int64_t depth, bool is_a,
                            struct gemm_factor *factor) {
    bool along_lines;
    int64_t pitch;
    if (strides.matrix < 0 || !factor_is_dense(strides, lines, depth, &along_lines, &pitch))
        return false;
    *factor = (struct gemm_factor){along_lines == is_a, (int)pitch, strides.matrix};
    return true;
}

/* BLAS is column-major, so it is asked for the transposed product, with the factors swapped. */
static bool describe_gemm(const struct product *product, const struct matmul_shape *shape,
                          struct gemm *gemm) {
    *gemm = (struct gemm){.batch = (int)shape->batch,
                          .m = (int)shape->columns,
                          .n = (int)shape->rows,
                          .k = (int)shape->depth,
                          .factor_type = product->job->job.input->type,
                          .result_type = product->job->job.output->type,
                          .alpha = product->whole.alpha,
                          .beta = product->whole.beta};
    return shape->batch * shape->rows * shape->columns * shape->depth >= LEAST_GEMM_TERMS &&
           (shape->batch | shape->rows | shape->columns | shape->depth) <= INT32_MAX &&
           describe_factor(shape->right, shape->columns, shape->depth, true, &gemm->a) &&
           describe_factor(shape->left, shape->rows, shape->depth, false, &gemm->b);
}

/* Launches so many matrices from `matrix`, or so many rows of that one from `row`. */
static void plan_part(const struct product *product, int64_t matrix, int64_t matrices, int64_t row,
                      int64_t rows) {
    const struct matmul *whole = &product->whole;
    struct matmul_shape shape = whole->shape;
    int64_t size = shape.input.bits / 8;
    int64_t left = (matrix * shape.left.matrix + row * shape.left.line) * size;
    int64_t right = matrix * shape.right.matrix * size;
    int64_t result = (matrix * shape.rows + row) * shape.columns * (shape.result.bits / 8);
    shape.batch = matrices;
    shape.rows = rows;
    struct gpu_program program = {.file = "device/matmul/matmul.c",
                                  .threads = MATMUL_SIDE * MATMUL_SIDE,
                                  .defines = {{"SUM_BITS", type_format(whole->sum_type).bits}}};
    const struct gpu_pointer part[GEMM_OPERANDS] = {
        [GEMM_A] = gpu_offset(product->job->input[MATMUL_RIGHT], right),
        [GEMM_B] = gpu_offset(product->job->input[0], left),
        [GEMM_ADDEND] = gpu_offset(product->job->input[MATMUL_ADDEND], result),
        [GEMM_RESULT] = gpu_offset(product->job->output[0], result)};
    gpu_launch(product->plan, &program, "multiply_tiles",
               matrices * divide_up(rows, product->tile) * divide_up(shape.columns, product->tile),
               GPU_VALUE(struct matmul_shape, shape), GPU_BUFFER(part[GEMM_B]),
               GPU_BUFFER(part[GEMM_A]),
               GPU_VALUE(u64, bits_of_scale(whole->alpha, whole->sum_type)),
               GPU_VALUE(u64, bits_of_scale(whole->beta, whole->sum_type)),
               GPU_BUFFER(part[GEMM_ADDEND]), GPU_BUFFER(part[GEMM_RESULT]));
    struct gemm gemm;
    if (describe_gemm(product, &shape, &gemm))
        gpu_prefer_gemm(product->plan, &gemm, part);
}

void plan_matmul_in_parts(struct gpu_plan *plan, const struct gpu_job *job, int64_t most_terms) {
    struct product product = {plan, job, matmul_of(&job->job), 0};
    const struct matmul_shape *shape = &product.whole.shape;
    u32 sum_bits = type_format(product.whole.sum_type).bits;
    product.tile = (int64_t)MATMUL_SIDE * MATMUL_CELLS(sum_bits);
    /* A tile that is partly empty takes as long as a full one. */
    int64_t bands = divide_up(shape->rows, product.tile);
    int64_t band_tiles = larger(divide_up(shape->columns, product.tile), 1);
    int64_t most_bands = larger(
        most_terms / (product.tile * product.tile) / larger(shape->depth, 1) / band_tiles, 1);
    int64_t matrices = larger(most_bands / larger(bands, 1), 1), rows = most_bands * product.tile;
    if (sum_bits == 64 && !gpu_traits(plan)->has_f64)
        gpu_refuse(plan, STATUS_NOT_OFFERED, "this product needs f64, which this device lacks");
    else if (shape->depth > MOST_DEPTH || shape->depth * shape->columns > MOST_RIGHT_ELEMENTS ||
             divide_up(shape->batch, matrices) * divide_up(shape->rows, rows) > MOST_LAUNCHES)
        gpu_refuse(plan, STATUS_NOT_OFFERED,
                   "this product, of depth %" PRId64
                   ", would hold the GPU for too long: the limits "
                   "are a depth of 2^26, 2^36 elements in a matrix of B, and %d launches",
                   shape->depth, MOST_LAUNCHES);
    else
        for (int64_t matrix = 0; matrix < shape->batch; matrix += matrices)
            for (int64_t row = 0; row < shape->rows; row += rows)
                plan_part(&product, matrix, smaller(matrices, shape->batch - matrix), row,
                          smaller(rows, shape->rows - row));
}

void gpu_plan_matmul(struct gpu_plan *plan, const struct gpu_job *job) {
    plan_matmul_in_parts(plan, job, TERMS_PER_MULTIPROCESSOR * gpu_traits(plan)->multiprocessors);
}
