/* The job's own rows. A step sorts, as leaves, the short rows that start within its share of the
 * work. Long rows are queued for round.h. */
#include "cpu/sort/round.h"
#include "cpu/sort/tiles.h"
#include "partition.h"

enum {
    /* The shortest rows are sorted together, as many as stay in the first-level cache. */
    GROUP_ITEMS = 2048,
    GROUP_ROWS = NETWORK_MAX_ROWS,
    /* A row up to this long is sorted in about the time that it takes to look for order in it. */
    UNCHECKED_ROW = 64,
};

/* A row takes about as long as 16 more items would. */
static const struct row_weights weights = {.element = 1, .row = 16};

/* One row or a group of them, as a leaf. */
struct rows_leaf {
    struct sort_leaf leaf;
    struct sort_output *output;
    struct stretch stretch; /* the first row's, which the others follow */
    /* For each position, where its row starts. NULL if the indices do not start afresh. */
    const u32 *row_starts;
};

static struct strided array_at(struct strided array, i64 item) {
    if (array.data)
        array.data += item * (i64)array.size;
    return array;
}

/* `shaped` is where the row starts in the operands that have the input's shape. */
INLINE struct stretch stretch_at(const struct sorting *sorting, struct row row, i64 shaped) {
    const struct item_arrays *input = &sorting->input, *output = &sorting->output;
    return (struct stretch){
        .from = {array_at(input->elements, row.start), array_at(input->tags, shaped)},
        .to = {array_at(output->elements, shaped), array_at(output->tags, shaped)},
        .count = row.length,
        .first_index = row.first_index};
}

INLINE struct stretch row_stretch(const struct sorting *sorting, i64 row) {
    return stretch_at(sorting, job_row(sorting->job, row), job_shaped_start(sorting->job, row));
}

i64 start_survey(struct sorting *sorting) {
    const struct job *job = sorting->job;
    if (job->input->length > sorting->longest_row && !open_rounds(sorting, job->input->length))
        return -1;
    return divide_up(job->ragged_rows, sorting->step_items);
}

void survey_rows(struct sorting *sorting, i64 index, int thread) {
    (void)thread;
    const i64 *offsets = job_offsets(sorting->job);
    i64 first = index * sorting->step_items, longest = 0;
    for (i64 row = first; row < smaller(first + sorting->step_items, sorting->job->ragged_rows);
         row++) {
        i64 length = offsets[row + 1] - offsets[row];
        if (length > sorting->longest_row) {
            struct stretch stretch = row_stretch(sorting, row);
            queue_long_row(sorting, &stretch);
        } else {
            longest = larger(longest, length);
        }
    }
    note_leaf(sorting, longest);
}

i64 start_short_rows(struct sorting *sorting) {
    const struct job *job = sorting->job;
    if (!job_has(job, JOB_RAGGED) && job->input->length > sorting->longest_row) {
        if (!open_rounds(sorting, job_elements(job)))
            return -1;
        for (i64 row = 0; row < job_rows(job); row++) {
            struct stretch stretch = row_stretch(sorting, row);
            queue_long_row(sorting, &stretch);
        }
        return 0;
    }
    i64 work = job->input->length + job_rows(job) * weights.row;
    if (!job_has(job, JOB_RAGGED)) {
        atomic_store_explicit(&sorting->longest_leaf, job->input->length, memory_order_relaxed);
        work = weight_before(job, weights, job_rows(job) - 1) + 1;
    }
    i64 longest = atomic_load_explicit(&sorting->longest_leaf, memory_order_relaxed);
    size_t bytes = 0;
    if (longest > NETWORK_SHORT_ROW) {
        find_ties(sorting);
        bytes = cache_scratch_bytes(sorting, longest);
    }
    size_t grouped = (size_t)smaller(GROUP_ITEMS, job_elements(job));
    size_t group_bytes = leaf_key_bytes(grouped, sorting->element_size) +
                         leaf_work_bytes(grouped, sorting->element_size);
    struct memory_layout layout = {NULL, bytes > group_bytes ? bytes : group_bytes};
    if (tile_rows(sorting)) {
        struct row_tile tile;
        tile_open(&tile, sorting, &layout);
    }
    return steps_with_scratch(
        sorting, work <= sorting->step_items ? 1 : divide_up(work, sorting->step_items),
        layout.bytes);
}

/* Copies the part of the flat array from `start` to before `end`, if there is one. */
static void keep_in_place(struct sort_output *output, i64 start, i64 end) {
    if (start >= end)
        return;
    struct row outside = {start * output->sorting->job->input->stride, end - start, start};
    struct stretch stretch = stretch_at(output->sorting, outside, start);
    output_seek(output, stretch.to);
    write_input(output, &stretch, NULL, NULL, stretch.count);
}

static void deliver_group(struct sort_leaf *leaf, const void *piece, size_t count) {
    struct rows_leaf *group = (struct rows_leaf *)leaf;
    if (has_pairs(group->output->sorting))
        write_input(group->output, &group->stretch, piece, group->row_starts, (i64)count);
    else
        write_items(group->output, piece, NULL, (i64)count);
}

/* False if the leaf declines: its keys are so uneven that it is quicker to split them first. */
static bool sort_group(struct rows_leaf *group, char *scratch) {
    const struct sorting *sorting = group->output->sorting;
    struct sort_leaf *leaf = &group->leaf;
    bool tied = has_pairs(sorting);
    leaf->keys = scratch;
    leaf->work = scratch + leaf_key_bytes(leaf->count, sorting->element_size);
    leaf->deliver = deliver_group;
    read_keys(sorting, scratch, &group->stretch.from.elements, (i64)leaf->count, tied,
              KEYS_AHEAD_BYTES);
    output_seek(group->output, group->stretch.to);
    const struct leaf_kernels *kernels = leaf_kernels_for(sorting->isa, sorting->element_size);
    return (tied ? kernels->rank_keys : kernels->sort_keys)(leaf);
}

static void sort_row(struct sort_output *output, i64 row, struct region scratch) {
    struct rows_leaf group = {.output = output, .stretch = row_stretch(output->sorting, row)};
    if (group.stretch.count == 0 || group.stretch.count > output->sorting->longest_row)
        return;
    if (group.stretch.count > UNCHECKED_ROW && copy_if_ordered(output, &group.stretch))
        return;
    group.leaf.count = (size_t)group.stretch.count;
    group.leaf.may_decline = true;
    if (sort_group(&group, scratch.memory) || sort_by_split(output, &group.stretch, scratch))
        return;
    group.leaf.may_decline = false;
    sort_group(&group, scratch.memory);
}

/* Lists the ends of the rows from `first` that can form a group, and returns their number. */
static size_t find_group(const struct job *job, i64 first, i64 stop, u32 *ends) {
    const struct operand *input = job->input;
    i64 rows = 0, most = smaller(stop - first, GROUP_ROWS);
    if (!job_has(job, JOB_RAGGED)) {
        rows = input->length > NETWORK_SHORT_ROW ? 0 : smaller(most, GROUP_ITEMS / input->length);
        for (i64 row = 0, length = input->length; row < rows; row++)
            ends[row] = (u32)(row + 1) * (u32)length;
        return (size_t)rows;
    }
    for (const i64 *offsets = job_offsets(job) + first; rows < most; rows++) {
        i64 end = offsets[rows + 1] - offsets[0];
        if (offsets[rows + 1] - offsets[rows] > NETWORK_SHORT_ROW || end > GROUP_ITEMS)
            break;
        ends[rows] = (u32)end;
    }
    return (size_t)rows;
}

static void sort_rows(struct sort_output *output, i64 row, i64 stop, struct region scratch) {
    const struct sorting *sorting = output->sorting;
    const struct job *job = sorting->job;
    u32 ends[GROUP_ROWS], row_starts[GROUP_ITEMS];
    bool restarted = sorting->tag_kind == TAG_INDEX && !job_has(job, JOB_RAGGED);
    for (size_t rows, listed = 0; row < stop; row += (i64)rows) {
        rows = find_group(job, row, stop, ends);
        if (rows < 2 || ends[rows - 1] == 0) {
            sort_row(output, row, scratch);
            rows += rows == 0;
            continue;
        }
        for (u32 length = (u32)job->input->length; restarted && listed < ends[rows - 1];
             listed += length)
            for (u32 at = 0; at < length; at++)
                row_starts[listed + at] = (u32)listed;
        struct rows_leaf group = {{.count = ends[rows - 1], .row_ends = ends, .rows = rows},
                                  output,
                                  row_stretch(sorting, row),
                                  restarted ? row_starts : NULL};
        sort_group(&group, scratch.memory);
    }
}

static void sort_tiles(const struct sorting *sorting, i64 row, i64 stop, struct region scratch) {
    struct row_tile tile;
    struct memory_layout used = {scratch.memory, 0};
    tile_open(&tile, sorting, &used);
    struct region rest = {scratch.memory + used.bytes, scratch.bytes - used.bytes};
    for (i64 most = tile_rows(sorting); row < stop; row += most) {
        struct sort_output output;
        tile_load(&tile, sorting, row, smaller(most, stop - row));
        output_open(&output, &tile.sorting, tile.sorting.output);
        sort_rows(&output, 0, tile.job.input->outer, rest);
        output_close(&output);
        tile_store(&tile, sorting);
    }
}

void sort_short_rows(struct sorting *sorting, i64 index, int thread) {
    const struct job *job = sorting->job;
    i64 start = index * sorting->step_items, end = start + sorting->step_items;
    struct region scratch = step_scratch(sorting, index, thread);
    struct sort_output output;
    output_open(&output, sorting, sorting->output);
    if (job_rows(job) == 1 && index == 0)
        sort_row(&output, 0, scratch);
    else if (tile_rows(sorting))
        sort_tiles(sorting, first_row_from(job, weights, start), first_row_from(job, weights, end),
                   scratch);
    else if (job_rows(job) > 1)
        sort_rows(&output, first_row_from(job, weights, start), first_row_from(job, weights, end),
                  scratch);
    if (job_has(job, JOB_RAGGED)) {
        keep_in_place(&output, start, smaller(end, job_offsets(job)[0]));
        keep_in_place(&output, larger(start, job_offsets(job)[job->ragged_rows]),
                      smaller(end, job->input->length));
    }
    output_close(&output);
}
