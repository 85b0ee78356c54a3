#include "cpu/sort/tiles.h"

enum {
    /* Short rows make a tile that stays in the first-level cache. */
    SMALL_TILE_ITEMS = 2048
};

i64 tile_rows(const struct sorting *sorting) {
    const struct job *job = sorting->job;
    const struct operand *input = job->input;
    bool follow = input->outer_stride == input->length * input->stride;
    if (job_has(job, JOB_RAGGED) || job_rows(job) < 2 || input->length > sorting->longest_row ||
        (input->inner == 1 && (follow || input->length > NETWORK_SHORT_ROW)))
        return 0;
    i64 line = LINE_BYTES / (i64)sorting->element_size;
    i64 rows = larger(SMALL_TILE_ITEMS / input->length / line, 1) * line;
    rows = smaller(rows, smaller(job_rows(job), divide_up(sorting->step_items, input->length)));
    return rows > 1 ? smaller(rows, TILE_MAX_ROWS) : 0;
}

static struct strided packed_copy(struct strided array, i64 items, struct memory_layout *layout) {
    return array.data ? strided_packed(layout_take(layout, (size_t)items * array.size), array.size)
                      : array;
}

void tile_open(struct row_tile *tile, const struct sorting *sorting, struct memory_layout *layout) {
    i64 items = tile_rows(sorting) * sorting->job->input->length;
    tile->job = *sorting->job;
    tile->job.input->inner = 1;
    job_pack_strides(&tile->job);
    tile->sorting = *sorting;
    tile->sorting.job = &tile->job;
    tile->sorting.streamed = false;
    tile->sorting.input.elements = packed_copy(sorting->input.elements, items, layout);
    if (sorting->job->input->inner == 1)
        return;
    tile->sorting.input.tags = packed_copy(sorting->input.tags, items, layout);
    tile->sorting.output.elements = packed_copy(sorting->output.elements, items, layout);
    tile->sorting.output.tags = packed_copy(sorting->output.tags, items, layout);
}

static void move_rows(const struct row_tile *tile, const struct strided *packed,
                      const struct strided *apart, const i64 *starts, bool outward) {
    if (apart->data)
        tile->sorting.moves->move_rows(packed->data, apart, starts, (size_t)tile->job.input->outer,
                                       (size_t)tile->job.input->length, outward);
}

void tile_load(struct row_tile *tile, const struct sorting *sorting, i64 first, i64 count) {
    const struct job *job = sorting->job;
    tile->job.input->outer = count;
    for (i64 row = 0, outer = first / job->input->inner, inner = first % job->input->inner;
         row < count; row++) {
        tile->starts[row] = outer * job->input->outer_stride + inner * job->input->inner_stride;
        tile->shaped_starts[row] = outer * job->input->length * job->input->inner + inner;
        if (++inner == job->input->inner) {
            inner = 0;
            outer++;
        }
    }
    move_rows(tile, &tile->sorting.input.elements, &sorting->input.elements, tile->starts, false);
    if (job->input->inner > 1) {
        move_rows(tile, &tile->sorting.input.tags, &sorting->input.tags, tile->shaped_starts,
                  false);
        return;
    }
    /* In the operands that have the input's shape, these rows are packed already. */
    tile->sorting.input.tags = strided_from(sorting->input.tags, tile->shaped_starts[0]);
    tile->sorting.output = arrays_from(sorting->output, tile->shaped_starts[0]);
}

void tile_store(const struct row_tile *tile, const struct sorting *sorting) {
    if (sorting->job->input->inner == 1)
        return;
    const struct item_arrays *results = &tile->sorting.output;
    move_rows(tile, &results->elements, &sorting->output.elements, tile->shaped_starts, true);
    move_rows(tile, &results->tags, &sorting->output.tags, tile->shaped_starts, true);
}
