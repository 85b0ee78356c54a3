/* Plans the counting sort of long, equal rows of 8- and 16-bit keys. */
#include "gpu/sort/sorter.h"

enum {
    MOST_THREADS = 1024,
    /* With fewer elements for each possible key, the histograms would outweigh the row. */
    LEAST_PER_KEY = 2,
    /* A block reads or writes at least so many elements. */
    LEAST_PART = 8192
};

static int64_t key_count(const struct gpu_sorter *sorter) {
    return INT64_C(1) << 8 * sorter->key_bytes;
}

bool suits_counting_sort(const struct gpu_sorter *sorter, int64_t length) {
    return !sorter->tagged && !sorter->job.listed && sorter->key_bytes <= 2 &&
           length >= LEAST_PER_KEY * key_count(sorter);
}

/* As many as fit in `blocks`, if each has `least` elements. */
static int64_t parts_of_row(struct row_group group, int64_t blocks, int64_t least) {
    return larger(smaller(blocks / group.rows, group.longest / least), 1);
}

void plan_counting_sort(const struct gpu_sorter *sorter, struct row_group group) {
    struct gpu_plan *plan = sorter->plan;
    const struct gpu_traits *traits = gpu_traits(plan);
    int64_t keys = key_count(sorter), histogram_bytes = keys * (int64_t)sizeof(u32);
    uint32_t slice_bits = bits_for(divide_up(histogram_bytes, traits->shared_bytes));
    struct gpu_program program = {
        .file = "device/sort/counting.c",
        .threads = traits->max_threads < MOST_THREADS ? GPU_LEAST_THREADS : MOST_THREADS,
        .defines = {{"KEY_BITS", 8 * sorter->key_bytes}, {"SLICE_BITS", slice_bits}}};

    int64_t parts = parts_of_row(group, traits->multiprocessors >> slice_bits,
                                 larger(LEAST_PER_KEY * keys, LEAST_PART));
    struct gpu_pointer histograms = gpu_scratch(plan, group.rows * parts * histogram_bytes);
    struct gpu_pointer ends = gpu_scratch(plan, group.rows * histogram_bytes);
    gpu_launch(plan, &program, "count_keys", group.rows * parts << slice_bits,
               GPU_VALUE(struct sort_job, sorter->job), GPU_VALUE(u32, (u32)parts),
               GPU_BUFFER(sorter->input), GPU_BUFFER(histograms));
    gpu_launch(plan, &program, "scan_key_counts", group.rows * divide_up(keys, program.threads),
               GPU_VALUE(struct key_order, sorter->job.order), GPU_VALUE(u32, (u32)parts),
               GPU_BUFFER(histograms), GPU_BUFFER(ends));

    /* A multiprocessor holds two blocks that write. */
    parts = parts_of_row(group, 2 * (int64_t)traits->multiprocessors, LEAST_PART);
    gpu_launch(plan, &program, "write_key_runs", group.rows * parts,
               GPU_VALUE(struct sort_job, sorter->job), GPU_VALUE(u32, (u32)parts),
               GPU_BUFFER(ends), GPU_BUFFER(sorter->result));
}
