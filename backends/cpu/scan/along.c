/* A single-pass chained scan. The rows, a little apart, are cut into equal stretches, and a step
 * takes each tile that starts in its stretch. A row that goes on leaves its total for the next
 * step.
 *
 * Steps start in order, so the one before is always running or done. To keep it waiting as
 * little as it can, a step in the middle of a row first adds up its tiles, passes the total on,
 * and only then writes their outputs, from the cache. */
#include <stdatomic.h>
#include <unistd.h>

#include "cpu/scan/scanning.h"
#include "operations/scan.h"
#include "partition.h"

enum {
    /* A stretch stays in the second cache between its two passes. */
    STRETCH_TILES = 8,
    STRETCH = STRETCH_TILES * SCAN_TILE,
    /* To start a row takes as long as this many elements, so that is the space between two. */
    ROW_COST = 24,
    /* Some 100 µs. After that, the thread that is being waited for needs this one's CPU. */
    PATIENT_LOOKS = 1 << 18
};

struct carry {
    _Alignas(64) struct partial total;
    _Atomic bool is_ready;
};

static struct partial await_carry(struct carry *carry) {
    for (int looks = 0; !atomic_load_explicit(&carry->is_ready, memory_order_acquire);)
        if (++looks > PATIENT_LOOKS)
            usleep(1);
    return carry->total;
}

static void leave_carry(struct carry *carry, struct partial total) {
    carry->total = total;
    atomic_store_explicit(&carry->is_ready, true, memory_order_release);
}

static const struct row_weights weights = {.element = 1, .row = ROW_COST};

/* Of the line that the rows lie on. */
static int64_t row_begin(const struct job *job, int64_t row) {
    return weight_before(job, weights, row);
}

static int64_t row_end(const struct job *job, int64_t row) {
    return row_begin(job, row + 1) - ROW_COST;
}

static int64_t stretch_count(const struct job *job) {
    return divide_up(job_elements(job) + larger(job_rows(job) - 1, 0) * ROW_COST, STRETCH);
}

/* The start of the row's first tile from the position on. */
static int64_t tile_from(const struct job *job, int64_t row, int64_t position) {
    return divide_up(position - row_begin(job, row), SCAN_TILE) * SCAN_TILE;
}

static struct partial scan_piece(struct scan *scan, const struct scan_part *part,
                                 struct partial before) {
    if (part->length > 0 && !scan->kernel->along(&scan->reducer, part, &before))
        scan->has_fault = true;
    return before;
}

static struct partial begin_row(struct scan *scan, int64_t row, int64_t end, struct partial start) {
    const struct job *job = scan->job;
    if (row_end(job, row) == row_begin(job, row))
        return start;
    struct scan_part part = scan_part_of(scan, row, 0, tile_from(job, row, end));
    if (scan->shift)
        store_element(part.output, -job->input->inner, job->output->item_bytes, scan->first_output);
    return scan_piece(scan, &part, start);
}

static struct scan_part tile_of(const struct scan *scan, int64_t row, int64_t first, int tile,
                                int thread) {
    int64_t start = first + tile * SCAN_TILE;
    struct scan_part part = scan_part_of(scan, row, start, start + SCAN_TILE);
    part.kept = scan->kept ? scan->kept + (int64_t)thread * STRETCH + tile * SCAN_TILE : NULL;
    return part;
}

/* For a stretch that has more of its row on both sides. */
static void pass_on_and_scan(struct scan *scan, int64_t row, int64_t first, int64_t index,
                             int thread) {
    struct partial totals[STRETCH_TILES + 1];
    for (int at = 0; at < STRETCH_TILES; at++) {
        struct scan_part tile = tile_of(scan, row, first, at, thread);
        tile.output = NULL;
        totals[at + 1] = scan_piece(scan, &tile, partial_identity(scan->reducer));
    }
    totals[0] = await_carry(&scan->carries[index - 1]);
    for (int at = 0; at < STRETCH_TILES; at++)
        totals[at + 1] = partial_combine(scan->reducer, totals[at], totals[at + 1]);
    leave_carry(&scan->carries[index], totals[STRETCH_TILES]);
    for (int at = 0; at < STRETCH_TILES; at++) {
        struct scan_part tile = tile_of(scan, row, first, at, thread);
        if (tile.kept)
            scan->kernel->settle(&scan->reducer, &tile, f64_of_bits(totals[at].value));
        else
            scan_piece(scan, &tile, totals[at]);
    }
}

static void continue_row(struct scan *scan, int64_t row, int64_t index, int64_t end, int thread) {
    const struct job *job = scan->job;
    int64_t first = tile_from(job, row, index * STRETCH);
    if (row_end(job, row) > end && scan->threads > 1) {
        pass_on_and_scan(scan, row, first, index, thread);
    } else if (first < job_row(job, row).length) {
        struct scan_part part = scan_part_of(scan, row, first, tile_from(job, row, end));
        struct partial after = scan_piece(scan, &part, await_carry(&scan->carries[index - 1]));
        if (row_end(job, row) > end)
            leave_carry(&scan->carries[index], after);
    }
}

static void fill_outside(const struct job *job, int64_t first, int64_t end) {
    if (first >= end)
        return;
    int64_t size = job->output->item_bytes;
    char *output = (char *)job->output->data + first * size;
    size_t bytes = (size_t)((end - first) * size);
    if (job_has(job, SCAN_KEEPS_OUTSIDE))
        memcpy(output, (const char *)job->input->data + first * size, bytes);
    else
        memset(output, 0, bytes);
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct scan *scan = (struct scan *)plan;
    const struct job *job = scan->job;
    int64_t begin = index * STRETCH, end = begin + STRETCH;
    int64_t first_row = first_row_from(job, weights, begin);
    int64_t end_row = first_row_from(job, weights, end);
    struct partial start = scan_start(scan->reducer);
    /* The last row first, since the next step may wait for it. */
    if (first_row < end_row && row_end(job, end_row - 1) > end)
        leave_carry(&scan->carries[index], begin_row(scan, --end_row, end, start));
    for (int64_t row = first_row; row < end_row; row++)
        begin_row(scan, row, end, start);
    if (first_row > 0)
        continue_row(scan, first_row - 1, index, end, thread);
    if (scan->streams)
        scan->kernel->end_stream();

    if (!job_has(job, JOB_RAGGED))
        return;
    fill_outside(job, begin, smaller(job_offsets(job)[0], end));
    fill_outside(job, larger(job_offsets(job)[job->ragged_rows], begin),
                 smaller(end, job->input->length));
}

int64_t scan_along_workspace(const struct job *job) {
    return stretch_count(job) * (int64_t)sizeof(struct carry);
}

akd_status scan_plan_along(struct scan *scan, struct workspace *workspace,
                           struct failure *failure) {
    scan->plan.step = step;
    scan->phases = 1;
    scan->steps = stretch_count(scan->job);
    if (scan->threads > 1 && scan->steps > 2 && scan->reducer.operator_kind == OPERATOR_FLOAT_SUM &&
        !(scan->kept =
              workspace_take(workspace, (size_t)scan->threads * sizeof(double[STRETCH]), failure)))
        return AKD_NO_MEMORY;
    scan->carries = workspace_take(workspace, (size_t)scan_along_workspace(scan->job), failure);
    for (int64_t at = 0; scan->carries && at < scan->steps; at++)
        atomic_init(&scan->carries[at].is_ready, false);
    return scan->carries ? AKD_OK : AKD_NO_MEMORY;
}
