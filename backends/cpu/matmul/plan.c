/* Matrix products. A phase adds one slice of the depth to every tile, with a call of BLAS for each.
 * A factor that BLAS cannot read where it lies is widened or gathered first, a block at a time.
 *
 * The sums are kept in the output if they can be. Otherwise they are in the workspace, and a last
 * phase adds up the stretches and the addend, and rounds. */
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/matmul/blas.h"
#include "cpu/matmul/tiling.h"
#include "operations/matmul.h"
#include "simd/matmul/matmul.h"

enum {
    TOTALS_PER_STEP = 1 << 16
};

struct factor {
    const char *first;
    struct factor_strides strides;
    bool along_lines;
    int64_t pitch;
    char *blocks; /* one for each thread, or NULL if BLAS reads the factor itself */
    int64_t block_bytes;
};

struct multiplication {
    struct plan plan;
    const struct matmul_kernels *kernels;
    struct matmul product;
    struct tiling tiling;
    struct factor left, right;
    struct product_totals totals;
    char *sums;
    int64_t calls, slices; /* the first in each of the second */
    int64_t phase;
};

static bool sums_in_output(const struct multiplication *work) {
    return work->sums == work->totals.results;
}

/* Some lines of one matrix of a factor, over a part of the depth. */
struct block_place {
    int64_t matrix, line, lines, start, depth;
};

static struct blas_factor block_of(const struct multiplication *work, const struct factor *factor,
                                   struct block_place place, int thread) {
    struct element_format format = work->product.shape.input;
    struct factor_strides strides = factor->strides;
    int64_t size = format.bits / 8, sum_size = type_size(work->product.sum_type);
    const char *from =
        factor->first + size * (place.matrix * strides.matrix + place.line * strides.line +
                                place.start * strides.depth);
    if (!factor->blocks)
        return (struct blas_factor){from, factor->along_lines, factor->pitch};
    bool along = factor->along_lines;
    int64_t length = along ? place.depth : place.lines;
    char *block = factor->blocks + thread * factor->block_bytes;
    for (int64_t run = 0; run < (along ? place.lines : place.depth); run++)
        work->kernels->widen(format, from + run * (along ? strides.line : strides.depth) * size,
                             along ? strides.depth : strides.line, length,
                             block + run * length * sum_size);
    return (struct blas_factor){block, along, length};
}

static void multiply_tile(const struct multiplication *work, int64_t call, int thread) {
    const struct matmul_shape *shape = &work->product.shape;
    const struct tiling *tiling = &work->tiling;
    int64_t across = divide_up(shape->columns, tiling->columns);
    int64_t down = divide_up(shape->rows, tiling->rows), layer = call / across / down;
    int64_t column = call % across * tiling->columns, row = call / across % down * tiling->rows;
    int64_t matrix = layer % shape->batch, stretch = layer / shape->batch;
    int64_t start = stretch * tiling->stretch + work->phase * tiling->slice;
    int64_t depth =
        smaller(tiling->slice, step_end(stretch, shape->depth, tiling->stretch) - start);
    if (depth <= 0)
        return;
    int64_t rows = smaller(tiling->rows, shape->rows - row);
    int64_t columns = smaller(tiling->columns, shape->columns - column);
    int64_t corner = (layer * shape->rows + row) * shape->columns + column;

    bool has_addend = work->phase == 0 && work->totals.addend && sums_in_output(work);
    for (int64_t at = 0; has_addend && at < rows; at++)
        work->kernels->total(&work->totals, corner + at * shape->columns,
                             corner + at * shape->columns + columns);
    blas_multiply(&(struct blas_product){
        .is_f64 = work->product.sum_type == AKD_F64,
        .rows = rows,
        .columns = columns,
        .depth = depth,
        .left = block_of(work, &work->left, (struct block_place){matrix, row, rows, start, depth},
                         thread),
        .right = block_of(work, &work->right,
                          (struct block_place){matrix, column, columns, start, depth}, thread),
        .alpha = work->product.alpha,
        .beta = work->phase > 0 || has_addend,
        .sums = work->sums + corner * type_size(work->product.sum_type),
        .pitch = shape->rows == 1 ? columns : shape->columns});
}

static void step(struct plan *plan, int64_t index, int thread) {
    const struct multiplication *work = (struct multiplication *)plan;
    if (work->phase == work->slices) {
        work->kernels->total(&work->totals, index * TOTALS_PER_STEP,
                             step_end(index, work->totals.part_stride, TOTALS_PER_STEP));
        return;
    }
    int64_t share = work->tiling.calls_per_step;
    for (int64_t call = index * share; call < step_end(index, work->calls, share); call++)
        multiply_tile(work, call, thread);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)failure;
    struct multiplication *work = (struct multiplication *)plan;
    if (++work->phase < work->slices)
        *steps = divide_up(work->calls, work->tiling.calls_per_step);
    else if (work->phase == work->slices && !sums_in_output(work))
        *steps = divide_up(work->totals.part_stride, TOTALS_PER_STEP);
    else
        *steps = 0;
    return AKD_OK;
}

static akd_status place_factor(const struct multiplication *work, struct factor *factor,
                               int64_t lines, int64_t tile_lines, int threads,
                               struct workspace *workspace, struct failure *failure) {
    const struct matmul_shape *shape = &work->product.shape;
    if (shape->input.bits > 16 &&
        factor_is_dense(factor->strides, lines, shape->depth, &factor->along_lines, &factor->pitch))
        return AKD_OK;
    factor->along_lines = lines == 1 || (shape->depth > 1 && llabs(factor->strides.depth) <=
                                                                 llabs(factor->strides.line));
    int64_t bytes = tile_lines * work->tiling.slice * type_size(work->product.sum_type);
    factor->block_bytes = divide_up(bytes, WORKSPACE_ALIGNMENT) * WORKSPACE_ALIGNMENT;
    factor->blocks = workspace_take(workspace, (size_t)(threads * factor->block_bytes), failure);
    return factor->blocks ? AKD_OK : AKD_NO_MEMORY;
}

/* The sums need memory of their own if the depth is split, or if the result has a narrower type. */
int64_t cpu_workspace_matmul(const struct job *job) {
    struct matmul product = matmul_of(job);
    if (product.shape.depth == 0)
        return 0;
    int64_t stretches = divide_up(product.shape.depth, tiling_of(&product.shape).stretch);
    if (stretches == 1 && job->output->type == product.sum_type)
        return 0;
    return stretches * operand_items(job->output) * type_size(product.sum_type);
}

static akd_status plan_calls(struct multiplication *work, const struct cpu_backend *cpu,
                             const struct job *job, struct workspace *workspace,
                             struct failure *failure) {
    const struct matmul_shape *shape = &work->product.shape;
    if (shape->rows > 1 && shape->columns > INT32_MAX)
        return fail(failure, AKD_LIMIT, "the product has %lld columns, and BLAS takes 2^31 - 1",
                    (long long)shape->columns);
    TRY(blas_open(cpu->isa, failure));
    struct tiling tiling = work->tiling = tiling_of(shape);
    int64_t stretches = divide_up(shape->depth, tiling.stretch);
    work->slices = divide_up(tiling.stretch, tiling.slice);
    work->calls = stretches * shape->batch * divide_up(shape->rows, tiling.rows) *
                  divide_up(shape->columns, tiling.columns);
    work->left = (struct factor){.first = job->input->data, .strides = shape->left};
    work->right = (struct factor){.first = job->input[MATMUL_RIGHT].data, .strides = shape->right};
    int threads = cpu->backend.threads;
    TRY(place_factor(work, &work->left, shape->rows, tiling.rows, threads, workspace, failure));
    TRY(place_factor(work, &work->right, shape->columns, tiling.columns, threads, workspace,
                     failure));

    work->sums = work->totals.results;
    int64_t bytes = cpu_workspace_matmul(job);
    if (bytes == 0)
        return AKD_OK;
    work->totals.sums = work->sums = workspace_take(workspace, (size_t)bytes, failure);
    work->totals.parts = stretches;
    return work->sums ? AKD_OK : AKD_NO_MEMORY;
}

akd_status cpu_plan_matmul(const struct cpu_backend *cpu, const struct job *job,
                           struct workspace *workspace, struct plan **plan,
                           struct failure *failure) {
    static const struct matmul_kernels *const kernels[] = SIMD_TABLES(matmul_kernels_any);
    struct multiplication *work = workspace_take(workspace, sizeof *work, failure);
    if (!work)
        return AKD_NO_MEMORY;
    struct matmul product = matmul_of(job);
    *work = (struct multiplication){.plan = {advance, step, NULL},
                                    .kernels = kernels[cpu->isa],
                                    .product = product,
                                    .totals = {.addend = job->input[MATMUL_ADDEND].bytes
                                                             ? job->input[MATMUL_ADDEND].data
                                                             : NULL,
                                               .results = job->output->data,
                                               .part_stride = operand_items(job->output),
                                               .beta = product.beta,
                                               .format = product.shape.result},
                                    .phase = -1};
    *plan = &work->plan;
    return product.shape.depth > 0 ? plan_calls(work, cpu, job, workspace, failure) : AKD_OK;
}
