#include "gpu/reduce/row_classes.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SHORT_ROW = 16,    /* what one thread takes */
    CLASS_COUNT = 21,  /* enough for 2^40 elements */
    LEAST_COLUMNS = 32 /* a warp's */
};

static int class_of(int64_t length) {
    int number = 0;
    for (int64_t longest = SHORT_ROW; longest < length; longest *= 4)
        number++;
    return number;
}

/* The rows of each class in turn. */
static struct gpu_pointer upload_lists(struct gpu_plan *plan, const struct job *job,
                                       const struct row_set *sets) {
    if (job->ragged_rows > UINT32_MAX)
        gpu_refuse(plan, STATUS_NOT_OFFERED,
                   "there are %" PRId64 " ragged rows, and a GPU takes at most 2^32 - 1",
                   job->ragged_rows);
    int64_t bytes = job->ragged_rows * (int64_t)sizeof(u32);
    u32 *lists = gpu_host_memory(plan, bytes);
    if (!lists)
        return (struct gpu_pointer){0};
    u32 *ends[CLASS_COUNT] = {lists};
    for (int number = 1; number < CLASS_COUNT; number++)
        ends[number] = ends[number - 1] + sets[number - 1].count;
    for (int64_t row = 0; row < job->ragged_rows; row++)
        *ends[class_of(job_row(job, row).length)]++ = (u32)row;
    return gpu_upload(plan, lists, bytes);
}

static void plan_ragged_classes(struct row_class batch, row_class_planner *planner, void *context) {
    const struct job *job = &batch.job->job;
    struct row_set sets[CLASS_COUNT] = {0};
    for (int64_t row = 0; row < job->ragged_rows; row++) {
        int64_t length = job_row(job, row).length;
        struct row_set *set = &sets[class_of(length)];
        set->count++;
        set->length = set->length > (u64)length ? set->length : (u64)length;
    }
    for (int number = 0; number < CLASS_COUNT; number++) {
        if (sets[number].count == 0)
            continue;
        if (!batch.rows.is_listed && sets[number].count < (u64)job->ragged_rows) {
            batch.list = upload_lists(batch.plan, job, sets);
            batch.rows.is_listed = true;
        }
        batch.rows.count = sets[number].count;
        batch.rows.length = sets[number].length;
        int64_t mark = gpu_mark_scratch(batch.plan);
        planner(&batch, context);
        gpu_end_scratch(batch.plan, mark);
        batch.list = gpu_offset(batch.list, (int64_t)(batch.rows.count * sizeof(u32)));
    }
}

void plan_row_classes(struct gpu_plan *plan, const struct gpu_job *job, row_class_planner *planner,
                      void *context) {
    const struct job *shape = &job->job;
    struct row_class batch = {.plan = plan,
                              .job = job,
                              .rows = {.count = (u64)job_rows(shape),
                                       .length = (u64)shape->input->length,
                                       .inner = (u64)shape->input->inner,
                                       .outer_stride = shape->input->outer_stride,
                                       .stride = shape->input->stride,
                                       .inner_stride = shape->input->inner_stride,
                                       .is_ragged = job_has(shape, JOB_RAGGED)}};
    if (batch.rows.is_ragged)
        plan_ragged_classes(batch, planner, context);
    else if (batch.rows.count > 0)
        planner(&batch, context);
}

u32 capped_bits(int64_t count, u32 most) {
    u32 bits = 0;
    while (bits < most && (int64_t)1 << bits < count)
        bits++;
    return bits;
}

/* How many rows in turn lie closer together than a row's own elements. */
static int64_t side_by_side(const struct job *job) {
    if (job_has(job, JOB_RAGGED))
        return 1;
    if (job->input->inner > 1)
        return llabs(job->input->inner_stride) < llabs(job->input->stride) ? job->input->inner : 1;
    return llabs(job->input->outer_stride) < llabs(job->input->stride) ? job->input->outer : 1;
}

u32 column_bits_for(const struct job *job, u32 most) {
    int64_t line = LINE_BYTES / type_size(job->input->type);
    return capped_bits(side_by_side(job), capped_bits(larger(line, LEAST_COLUMNS), most));
}

struct row_layout lay_leaves(const struct row_class *batch, struct row_layout layout, int threads,
                             int64_t leaves) {
    u32 free_bits = (u32)__builtin_ctz((u32)threads) - layout.column_bits - layout.member_bits;
    layout.leaf_bits = capped_bits(leaves, free_bits);
    int64_t block_rows = threads >> (layout.member_bits + layout.leaf_bits);
    int64_t groups = divide_up((int64_t)batch->rows.count, block_rows);
    int64_t pieces = leaves ? divide_up(leaves, (int64_t)1 << layout.leaf_bits) : 1;
    if (groups * pieces > UINT32_MAX)
        gpu_refuse(batch->plan, STATUS_NOT_OFFERED, "the job needs over 2^32 - 1 blocks");
    layout.groups = (u32)groups;
    layout.pieces = (u32)pieces;
    return layout;
}
