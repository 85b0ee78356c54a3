/* Plans the sample sort of rows that do not fit in a block's shared memory. The host knows only how
 * many tiles and buckets a level can have at most, and launches a block for each. */
#include <math.h>

#include "clock.h"
#include "gpu/sort/sorter.h"

/* The most buckets that a level makes of one segment. */
static const struct gpu_tunable fanout_tunable = {"sort.fanout", 512, {4, 64, 128, 512}};
/* A bucket's mean length, in percent of what a block can hold. Above the usual value, enough
 * buckets overflow to cost more than fuller blocks save. */
static const struct gpu_tunable fill_tunable = {"sort.fill", 56, {44, 50, 56, 62, 100}};

enum {
    /* Keys that were crafted against known sampling places could leave a whole row to one block.
     * Past this length that would hold up the device, so the places change with every job. */
    LONGEST_WITH_FIXED_SEED = 1 << 20
};

/* Segments come out unequal, and the longer ones must not run short of buckets at the next level.
 */
static const double fanout_margin = 1.25;

/* What a level leaves for the next, or for the finish. */
struct level_output {
    int64_t segments, table_entries;
    struct gpu_pointer buckets, table;
    struct gpu_pointer spill_count; /* starts as 0 */
    struct sort_planes planes;
};

static int64_t most_fanout(const struct gpu_sorter *sorter) {
    int64_t fanout = gpu_tuned(sorter->plan, &fanout_tunable);
    int64_t sampled = sorter_capacity(sorter) / SORT_LEAST_PIECE;
    return fanout < sampled ? fanout : sampled;
}

static int64_t bucket_length(const struct gpu_sorter *sorter) {
    return sorter_capacity(sorter) * gpu_tuned(sorter->plan, &fill_tunable) / 100;
}

int sorter_levels(const struct gpu_sorter *sorter, int64_t length) {
    int64_t fanout = most_fanout(sorter);
    int levels = 1;
    for (int64_t reach = bucket_length(sorter) * fanout; reach < length; reach *= fanout)
        levels++;
    return levels;
}

/* Shares the splitting evenly among the levels that are left, for segments of about `length`. */
static struct sort_level shape_level(const struct gpu_sorter *sorter, int64_t length,
                                     int levels_left) {
    int64_t target = bucket_length(sorter), most = most_fanout(sorter);
    if (levels_left > 1) {
        double even = pow((double)length / (double)target, 1.0 / levels_left);
        target = divide_up(length, (int64_t)fmin(ceil(even * fanout_margin), (double)most));
    }
    return (struct sort_level){.target = (u32)target, .fanout = (u32)most};
}

static struct sort_planes planes_of(struct gpu_sorter *sorter, int which) {
    struct sort_planes *planes = &sorter->planes[which];
    if (!planes->keys.buffer)
        planes->keys = gpu_scratch(sorter->plan, sorter->elements * sorter->key_bytes);
    if (!planes->tags.buffer && sorter->tagged)
        planes->tags = gpu_scratch(sorter->plan, sorter->elements * (int64_t)sizeof(u32));
    return *planes;
}

static struct level_output plan_level(const struct gpu_sorter *sorter,
                                      const struct gpu_program *program, struct sort_level level,
                                      struct gpu_pointer list, struct level_output last,
                                      struct sort_planes planes) {
    struct gpu_plan *plan = sorter->plan;
    int64_t tile_count = sorter->elements / sorter_capacity(sorter) + last.segments;
    struct level_output next = {.segments = sorter->elements / level.target + last.segments,
                                .table_entries = tile_count * (level.fanout + 1),
                                .planes = planes};
    next.table = gpu_scratch(plan, next.table_entries * (int64_t)sizeof(u16));
    struct gpu_pointer ranks = gpu_scratch(plan, last.table_entries * (int64_t)sizeof(u32));
    struct gpu_pointer segments =
        gpu_scratch(plan, last.segments * (int64_t)sizeof(struct sort_segment));
    struct gpu_pointer splitters =
        gpu_scratch(plan, next.segments * (int64_t)sizeof(struct sort_bound));

    int64_t tile_bytes = tile_count * (int64_t)sizeof(struct sort_tile);
    int64_t described_bytes = tile_bytes + next.segments * (int64_t)sizeof(struct sort_bucket);
    int64_t zeroed_bytes = described_bytes + (int64_t)sizeof(u32);
    struct gpu_pointer tiles = gpu_scratch(plan, zeroed_bytes);
    next.buckets = gpu_offset(tiles, tile_bytes);
    next.spill_count = gpu_offset(tiles, described_bytes);
    gpu_fill(plan, tiles, 0, zeroed_bytes);

    gpu_launch(plan, program, "choose_splitters", last.segments,
               GPU_VALUE(struct sort_job, sorter->job), GPU_VALUE(struct sort_level, level),
               GPU_BUFFER(list), GPU_BUFFER(sorter->input), GPU_BUFFER(last.buckets),
               GPU_BUFFER(last.table), GPU_BUFFER(ranks), GPU_BUFFER(last.planes.keys),
               GPU_BUFFER(last.planes.tags), GPU_BUFFER(tiles), GPU_BUFFER(segments),
               GPU_BUFFER(next.buckets), GPU_BUFFER(splitters));
    gpu_launch(plan, program, "split_tiles", tile_count, GPU_VALUE(struct sort_job, sorter->job),
               GPU_VALUE(struct sort_level, level), GPU_BUFFER(sorter->input), GPU_BUFFER(tiles),
               GPU_BUFFER(segments), GPU_BUFFER(splitters), GPU_BUFFER(last.table),
               GPU_BUFFER(ranks), GPU_BUFFER(last.planes.keys), GPU_BUFFER(last.planes.tags),
               GPU_BUFFER(next.table), GPU_BUFFER(planes.keys), GPU_BUFFER(planes.tags));
    return next;
}

static void plan_finish(struct gpu_sorter *sorter, const struct gpu_program *program,
                        struct level_output stage) {
    struct gpu_plan *plan = sorter->plan;
    int64_t most_spills = sorter->elements / sorter_capacity(sorter);
    struct gpu_pointer spills = gpu_scratch(plan, most_spills * (int64_t)sizeof(struct sort_spill));
    gpu_launch(plan, program, "finish_buckets", stage.segments,
               GPU_VALUE(struct sort_job, sorter->job), GPU_BUFFER(stage.buckets),
               GPU_BUFFER(stage.table), GPU_BUFFER(stage.planes.keys),
               GPU_BUFFER(stage.planes.tags), GPU_BUFFER(stage.spill_count), GPU_BUFFER(spills),
               GPU_BUFFER(sorter->input), GPU_BUFFER(sorter->payload), GPU_BUFFER(sorter->result),
               GPU_BUFFER(sorter->values));

    struct sort_planes spilled = planes_of(sorter, 1);
    int64_t most_blocks = gpu_traits(plan)->multiprocessors;
    gpu_launch(plan, program, "finish_spills",
               most_spills < most_blocks ? most_spills : most_blocks,
               GPU_VALUE(struct sort_job, sorter->job), GPU_BUFFER(stage.buckets),
               GPU_BUFFER(stage.table), GPU_BUFFER(stage.planes.keys),
               GPU_BUFFER(stage.planes.tags), GPU_BUFFER(stage.spill_count), GPU_BUFFER(spills),
               GPU_BUFFER(spilled.keys), GPU_BUFFER(spilled.tags), GPU_BUFFER(sorter->input),
               GPU_BUFFER(sorter->payload), GPU_BUFFER(sorter->result), GPU_BUFFER(sorter->values));
}

void plan_long_rows(struct gpu_sorter *sorter, struct row_group group) {
    struct gpu_program program = sorter_program(sorter, "device/sort/long_rows.c");
    u32 seed = group.longest > LONGEST_WITH_FIXED_SEED ? (u32)clock_ns() : 0;
    struct level_output stage = {.segments = group.rows};
    int64_t length = group.longest;
    for (int levels = sorter_levels(sorter, length), left = levels; left > 0; left--) {
        struct sort_level level = shape_level(sorter, length, left);
        level.is_first = left == levels;
        level.seed = seed + (u32)left;
        stage = plan_level(sorter, &program, level, group.list, stage,
                           planes_of(sorter, (left - 1) % 2));
        length = level.target;
    }

    plan_finish(sorter, &program, stage);
}
