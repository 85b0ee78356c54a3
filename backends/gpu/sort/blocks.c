/* Sizes the sort's blocks to the device and to the items. */
#include "gpu/sort/sorter.h"

enum {
    LEAST_ITEMS = 4,
    /* What stable_bins.h needs. */
    STABLE_WARP_WIDTH = 32,
    MOST_STABLE_THREADS = 256
};

/* The usual values make the largest blocks of which an H100's multiprocessor holds two. */
static const struct gpu_tunable threads_tunable = {"sort.threads", 512, {64, 256, 512, 1024}};
/* Smaller blocks overlap their phases better, but make shorter pieces and need more levels. */
static const struct gpu_tunable tile_threads_tunable = {"sort.tile_threads", 256, {64, 256, 512}};
/* A thread holds half as many of the widest items. */
static const struct gpu_tunable tile_threads_96_tunable = {
    "sort.tile_threads_96", 512, {64, 256, 512}};
/* By the 32-bit words in an item. */
static const struct gpu_tunable items_tunables[] = {
    {"sort.items_32", 16, {LEAST_ITEMS, 8, 16}},
    {"sort.items_64", 16, {LEAST_ITEMS, 8, 16}},
    {"sort.items_96", 8, {LEAST_ITEMS, 8}},
};

static int item_words(const struct gpu_sorter *sorter) {
    return (sorter->key_bytes == 8 ? 2 : 1) + sorter->tagged;
}

static bool block_fits(const struct gpu_sorter *sorter, struct sort_block block) {
    const struct gpu_traits *traits = gpu_traits(sorter->plan);
    int64_t capacity = capacity_of(block), threads = block.threads;
    int64_t item_bytes = 4 * (int64_t)item_words(sorter);
    int64_t padded = capacity * item_bytes + capacity * item_bytes / (item_bytes > 4 ? 16 : 32);
    /* No less than the largest kernel takes: items, bins, a curve, a scan's scratch, descriptors.
     */
    int64_t bytes = padded + capacity * 25 / 8 + 8 * threads + 1024;
    bytes += sorter->carries ? capacity : 0; /* values take the place of the bins and the curve */
    return threads <= traits->max_threads && bytes <= traits->shared_bytes;
}

static struct sort_block fitted_block(const struct gpu_sorter *sorter,
                                      const struct gpu_tunable *threads) {
    struct sort_block block = {gpu_tuned(sorter->plan, threads),
                               gpu_tuned(sorter->plan, &items_tunables[item_words(sorter) - 1])};
    while (!block_fits(sorter, block)) {
        if (block.threads > GPU_LEAST_THREADS)
            block.threads /= 2;
        else
            block.items /= 2;
    }
    return block;
}

struct sort_block short_row_block(const struct gpu_sorter *sorter) {
    return fitted_block(sorter, &threads_tunable);
}

bool can_carry_values(const struct gpu_sorter *sorter) {
    const struct sort_job *job = &sorter->job;
    return job->value == SORT_VALUE_PAYLOAD && job->value_bytes == sizeof(u32) &&
           job->shape.inner == 1 && sorter->key_bytes == 4 &&
           gpu_traits(sorter->plan)->warp_width == STABLE_WARP_WIDTH &&
           gpu_tuned(sorter->plan, &tile_threads_tunable) <= MOST_STABLE_THREADS;
}

struct sort_block tile_block(const struct gpu_sorter *sorter) {
    return fitted_block(sorter,
                        item_words(sorter) == 3 ? &tile_threads_96_tunable : &tile_threads_tunable);
}

struct sort_block widened_block(const struct gpu_sorter *sorter, struct sort_block block) {
    struct sort_block wider = {2 * block.threads, block.items / 2};
    return wider.items >= LEAST_ITEMS && block_fits(sorter, wider) ? wider : block;
}

struct gpu_program sorter_program(const struct gpu_sorter *sorter, struct sort_block block,
                                  const char *file) {
    return (struct gpu_program){.file = file,
                                .threads = block.threads,
                                .defines = {{"KEY_BITS", 8 * sorter->key_bytes},
                                            {"SORT_TAGGED", sorter->tagged},
                                            {"SORT_ITEMS", block.items}}};
}
