/* Variances, in one phase. A step takes whole rows, and pieces of long ones, whose moments join in
 * a tree as they finish. Long rows that lie side by side go in bands, which share their pieces. */
#include "simd/statistics/variance.h"

#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/statistics/packing.h"
#include "cpu/tree.h"
#include "operations/statistics.h"
#include "pages.h"

enum {
    /* In a step. Fewer would not repay a thread, and a copy of the most stays in L2. */
    LEAST_STEP_ELEMENTS = 1 << 15,
    MOST_STEP_ELEMENTS = 1 << 18,
    MOST_PACKED_ELEMENTS = 1 << 15,
    /* A row takes about as long as this many more elements would. */
    ROW_COST = 32,
    BAND_ROWS = 32
};

struct variance_plan {
    struct plan plan;
    const struct job *job;
    const struct variance_kernels *kernels;
    struct variance_rule rule;
    struct row_packer packer; /* with the first thread's room */
    size_t room_bytes;
    int threads;
    int64_t band_rows;
    struct job bands; /* has a row for each band, if `band_rows` is above 1 */
    struct shares shares;
    struct tree tree;
    bool has_run;
};

static void write_rows(const struct variance_plan *variance, int64_t first,
                       const struct moments *moments, size_t count) {
    const struct operand *output = variance->job->output;
    variance->kernels->write((char *)output->data + first * output->item_bytes, moments, count,
                             &variance->rule);
}

struct moments_band {
    const struct variance_plan *variance;
    int64_t rows;
};

static void combine_pieces(void *context, void *left, const void *right) {
    const struct moments_band *band = context;
    struct moments *joined = left;
    for (int64_t row = 0; row < band->rows; row++)
        joined[row] = moments_combine(joined[row], ((const struct moments *)right)[row],
                                      band->variance->rule.input);
}

static void measure_piece(struct variance_plan *variance, const struct row_packer *packer,
                          struct piece piece) {
    if (piece.count == 0)
        return;
    const int64_t first = piece.row * variance->band_rows;
    struct moments_band band = {variance,
                                smaller(variance->band_rows, job_rows(variance->job) - first)};
    struct packed_rows rows;
    pack_parts(&rows, packer, first, band.rows, piece.start, piece.length);
    struct moments *moments = tree_take(&variance->tree);
    variance->kernels->measure(moments, rows.elements, rows.ends, rows.count, &variance->rule);
    moments = tree_add(&variance->tree, moments, piece, combine_pieces, &band);
    if (!moments)
        return;
    write_rows(variance, first, moments, rows.count);
    tree_give_back(&variance->tree, moments);
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct variance_plan *variance = (struct variance_plan *)plan;
    struct row_packer packer = variance->packer;
    packer.room += (size_t)scratch_index(variance->shares.steps, variance->threads, index, thread) *
                   variance->room_bytes;
    const struct step_share share = share_of_step(&variance->shares, index);
    measure_piece(variance, &packer, share.before);
    struct packed_rows rows;
    for (int64_t row = share.first_row; row < share.end_row; row += (int64_t)rows.count) {
        struct moments moments[MOST_MOVED_ROWS];
        pack_rows(&rows, &packer, row, share.end_row, packer.capacity);
        variance->kernels->measure(moments, rows.elements, rows.ends, rows.count, &variance->rule);
        write_rows(variance, row, moments, rows.count);
    }
    measure_piece(variance, &packer, share.after);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)failure;
    struct variance_plan *variance = (struct variance_plan *)plan;
    *steps = variance->has_run ? 0 : variance->shares.steps;
    variance->has_run = true;
    return AKD_OK;
}

/* Sets the shares, and the band that has each of their rows. */
static void share_out(struct variance_plan *variance, int64_t step_elements) {
    const struct job *job = variance->job;
    int64_t band_rows = 1;
    while (rows_lie_side_by_side(job) && band_rows < smaller(job_rows(job), BAND_ROWS))
        band_rows *= 2;
    variance->band_rows = job->input->length * band_rows > step_elements ? band_rows : 1;
    if (variance->band_rows > 1) {
        variance->bands = (struct job){0};
        operand_pack(variance->bands.input, divide_up(job_rows(job), band_rows), job->input->length,
                     1);
        job = &variance->bands;
    }
    variance->shares = shares_of(job, step_elements / variance->band_rows, ROW_COST);
}

akd_status cpu_plan_variance(const struct cpu_backend *cpu, const struct job *job,
                             struct workspace *workspace, struct plan **plan,
                             struct failure *failure) {
    struct variance_plan *variance = workspace_take(workspace, sizeof *variance, failure);
    if (!variance)
        return AKD_NO_MEMORY;
    const bool packs = rows_need_packing(job);
    const int threads = cpu->backend.threads;
    const int64_t step_elements = step_length(job_elements(job), threads, LEAST_STEP_ELEMENTS,
                                              packs ? MOST_PACKED_ELEMENTS : MOST_STEP_ELEMENTS);
    variance->plan = (struct plan){advance, step, NULL};
    variance->job = job;
    variance->kernels = variance_kernels_for(cpu->isa);
    variance->rule = variance_rule_of(job);
    variance->threads = threads;
    variance->has_run = false;
    share_out(variance, step_elements);

    const int64_t copied = packs ? smaller(step_elements, job_elements(job)) : 0;
    variance->room_bytes = round_up((size_t)(copied * job->input->item_bytes), LINE_BYTES);
    char *room = workspace_take(
        workspace, (size_t)scratch_count(variance->shares.steps, threads) * variance->room_bytes,
        failure);
    if (!room)
        return AKD_NO_MEMORY;
    variance->packer = (struct row_packer){job, cpu->isa, room, step_elements};
    *plan = &variance->plan;
    if (variance->shares.most_pieces == 1)
        return AKD_OK;
    return tree_init(&variance->tree, variance->shares.steps, variance->shares.most_pieces, threads,
                     (size_t)variance->band_rows * sizeof(struct moments), workspace, failure);
}

int64_t cpu_workspace_variance(const struct job *job) {
    return rows_need_packing(job)
               ? smaller(job_elements(job), MOST_PACKED_ELEMENTS) * job->input->item_bytes
               : 0;
}
