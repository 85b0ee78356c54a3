/* Plans the sort of rows that fit in a block's shared memory. */
#include "gpu/sort/sorter.h"

enum {
    /* A block keeps 8 rows, which are a sector of 32-bit elements where rows interleave... */
    LEAST_ROW_BITS = 3,
    /* ...and enough slots for a warp to merge. */
    LEAST_SLOT_BITS = 9
};

static const char file[] = "device/sort/short_rows.c";

/* As many rows as fit, unless that would leave multiprocessors idle. */
static uint32_t choose_row_bits(const struct gpu_sorter *sorter, int64_t rows, uint32_t span_bits,
                                bool interleaved) {
    uint32_t row_bits = bits_for(capacity_of(sorter->row_block) >> span_bits);
    while (row_bits > (interleaved ? LEAST_ROW_BITS : 0) &&
           row_bits + span_bits > LEAST_SLOT_BITS &&
           rows >> row_bits < gpu_traits(sorter->plan)->multiprocessors)
        row_bits--;
    return row_bits;
}

void plan_short_rows(const struct gpu_sorter *sorter, struct row_group group, bool interleaves) {
    struct sort_job job = sorter->job;
    uint32_t read_bits = bits_for(interleaved_rows(job.shape, job.strides));
    uint32_t write_bits = interleaves ? bits_for((int64_t)job.shape.inner) : 0;
    uint32_t span_bits = span_bits_for(group.longest);
    uint32_t row_bits = choose_row_bits(sorter, group.rows, span_bits, read_bits || write_bits);
    struct sort_packing packing = {row_bits, span_bits, fewer_bits(read_bits, row_bits),
                                   fewer_bits(write_bits, row_bits)};
    job.shape.rows = (u64)group.rows;

    struct gpu_program program = sorter_program(sorter, sorter->row_block, file);
    gpu_launch(sorter->plan, &program, "sort_short_rows",
               divide_up(group.rows, INT64_C(1) << row_bits), GPU_VALUE(struct sort_job, job),
               GPU_VALUE(struct sort_packing, packing), GPU_BUFFER(group.list),
               GPU_BUFFER(sorter->input), GPU_BUFFER(sorter->payload), GPU_BUFFER(sorter->result),
               GPU_BUFFER(sorter->values));
}

void plan_copy_outside_rows(const struct gpu_sorter *sorter, int64_t begin, int64_t end) {
    struct sort_listed_row kept = {(u64)begin, (u64)(end - begin)};
    struct gpu_program program = sorter_program(sorter, sorter->row_block, file);
    gpu_launch(sorter->plan, &program, "keep_elements",
               divide_up(end - begin, (int64_t)sorter->row_block.threads * SORT_BATCH),
               GPU_VALUE(struct sort_job, sorter->job), GPU_VALUE(struct sort_listed_row, kept),
               GPU_BUFFER(sorter->input), GPU_BUFFER(sorter->payload), GPU_BUFFER(sorter->result),
               GPU_BUFFER(sorter->values));
}
