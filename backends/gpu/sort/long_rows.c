/* Plans the sample sort of rows that do not fit in a block's shared memory. The host knows only how
 * many tiles, buckets and packs there can be at most, and launches a block for each. */
#include <math.h>

#include "clock.h"
#include "gpu/sort/sorter.h"

/* The most buckets that a level makes of one segment. */
static const struct gpu_tunable fanout_tunable = {"sort.fanout", 256, {4, 64, 128, 256, 512}};
/* The mean length of the last level's buckets, in percent of what a block can hold. Three of the
 * usual length nearly fill a block. Above 36, buckets start to overflow. */
static const struct gpu_tunable fill_tunable = {"sort.fill", 32, {16, 24, 32, 100}};

enum {
    /* Keys that were crafted against known sampling places could leave a whole row to one block.
     * Past this length that would hold up the device, so the places change with every job. */
    LONGEST_WITH_FIXED_SEED = 1 << 20,
    /* With the smallest tiles and fanout. */
    MOST_LEVELS = 18
};

/* Segments come out unequal, and most should stay within the next level's usual fanout. */
static const double fanout_margin = 1.1;

/* A level, with what it leaves for the next or for the finish. */
struct level_plan {
    struct sort_level level;
    int64_t segment_count, tile_count, bucket_count;
    struct gpu_pointer segments, tiles, owners; /* start as zeros */
    struct gpu_pointer splitters, table;
    struct sort_planes planes;
};

struct sample_sort {
    const struct gpu_sorter *sorter;
    struct gpu_program per_tile, per_segment;
    struct gpu_pointer list, pack_count;
    struct level_plan levels[1 + MOST_LEVELS]; /* the first is all zeros: the input */
    int level_count;
};

static int64_t most_fanout(const struct gpu_sorter *sorter) {
    return smaller(gpu_tuned(sorter->plan, &fanout_tunable),
                   capacity_of(sorter->tile_block) / SORT_LEAST_PIECE);
}

static int64_t bucket_length(const struct gpu_sorter *sorter) {
    return capacity_of(sorter->tile_block) * gpu_tuned(sorter->plan, &fill_tunable) / 100;
}

int sorter_levels(const struct gpu_sorter *sorter, int64_t length) {
    int64_t fanout = most_fanout(sorter);
    int levels = 1;
    for (int64_t reach = bucket_length(sorter) * fanout; reach < length; reach *= fanout)
        levels++;
    return levels;
}

/* Shares the splitting among the levels that are left, for segments of about `length`. A level's
 * cost rises with each power of two in its fanout, so the later levels fill theirs. */
static int64_t level_target(const struct gpu_sorter *sorter, int64_t length, int levels_left) {
    int64_t target = bucket_length(sorter);
    if (levels_left == 1)
        return target;
    double buckets = (double)length / (double)target;
    double later = exp2(ceil(log2(buckets) / levels_left));
    double fanout = ceil(buckets / pow(later, levels_left - 1) * fanout_margin);
    return divide_up(length, smaller((int64_t)fanout, most_fanout(sorter)));
}

static void shape_levels(struct sample_sort *sort, struct row_group group) {
    const struct gpu_sorter *sorter = sort->sorter;
    u32 seed = group.longest > LONGEST_WITH_FIXED_SEED ? (u32)clock_ns() : 0;
    int64_t length = group.longest, segments = group.rows;
    sort->level_count = sorter_levels(sorter, length);
    for (int done = 0; done < sort->level_count; done++) {
        length = level_target(sorter, length, sort->level_count - done);
        int64_t fanout = smaller(divide_up(group.longest, length), most_fanout(sorter));
        sort->levels[done + 1] = (struct level_plan){
            .level = {.is_first = done == 0,
                      .is_last = done + 1 == sort->level_count,
                      .target = (u32)length,
                      .fanout = (u32)fanout,
                      .seed = seed + (u32)done},
            .segment_count = segments,
            .tile_count = sorter->elements / capacity_of(sorter->tile_block) + segments,
            .bucket_count = sorter->elements / length + segments};
        segments = sort->levels[done + 1].bucket_count;
    }
}

/* Each part starts on 16 bytes. */
static struct gpu_pointer take_part(struct gpu_pointer *next, int64_t count, size_t size) {
    struct gpu_pointer part = *next;
    next->offset += divide_up(count * (int64_t)size, 16) * 16;
    return part;
}

/* Lays out all that starts as zeros from `next` on, for one fill, and returns where that ends. */
static int64_t place_zeroed(struct sample_sort *sort, struct gpu_pointer next) {
    sort->pack_count = take_part(&next, 1, sizeof(u32));
    for (struct level_plan *own = sort->levels + 1; own <= sort->levels + sort->level_count;
         own++) {
        own->segments = take_part(&next, own->segment_count, sizeof(struct sort_segment));
        own->tiles = take_part(&next, own->tile_count, sizeof(struct sort_tile));
        if (!own->level.is_last)
            own->owners = take_part(&next, own->bucket_count, sizeof(u32));
    }
    return next.offset;
}

static void allocate_planes(const struct gpu_sorter *sorter, struct sort_planes *planes) {
    if (!planes->keys.buffer)
        planes->keys = gpu_scratch(sorter->plan, sorter->elements * sorter->key_bytes);
    if (!planes->tags.buffer && sorter->tagged)
        planes->tags = gpu_scratch(sorter->plan, sorter->elements * (int64_t)sizeof(u32));
}

static int64_t table_bytes(const struct level_plan *own) {
    return own->tile_count * (own->level.fanout + 1) * (int64_t)sizeof(u16);
}

static void plan_level(struct sample_sort *sort, int number) {
    const struct gpu_sorter *sorter = sort->sorter;
    struct gpu_plan *plan = sorter->plan;
    struct level_plan *own = &sort->levels[number], *parent = own - 1;
    own->planes = sorter->planes[(sort->level_count - number) % 2];
    own->table = gpu_scratch(plan, table_bytes(own));
    struct gpu_pointer offsets = gpu_scratch(plan, table_bytes(parent));
    int64_t cells = capacity_of(sorter->tile_block) / SORT_ITEMS_PER_CELL;
    struct gpu_pointer curves =
        gpu_scratch(plan, own->segment_count * cells * (int64_t)sizeof(u32));
    own->splitters = gpu_scratch(plan, own->bucket_count * (int64_t)sizeof(struct sort_bound));

    gpu_launch(plan, &sort->per_segment, "choose_splitters", own->segment_count,
               GPU_VALUE(struct sort_job, sorter->job), GPU_VALUE(struct sort_level, own->level),
               GPU_BUFFER(sort->list), GPU_BUFFER(sorter->input),
               GPU_VALUE(struct sort_level, parent->level), GPU_BUFFER(parent->owners),
               GPU_BUFFER(parent->segments), GPU_BUFFER(parent->splitters),
               GPU_BUFFER(parent->table), GPU_BUFFER(parent->planes.keys),
               GPU_BUFFER(parent->planes.tags), GPU_BUFFER(offsets), GPU_BUFFER(own->owners),
               GPU_BUFFER(own->segments), GPU_BUFFER(own->splitters), GPU_BUFFER(curves),
               GPU_BUFFER(own->tiles));
    gpu_launch(plan, &sort->per_tile, "split_tiles", own->tile_count,
               GPU_VALUE(struct sort_job, sorter->job), GPU_VALUE(struct sort_level, own->level),
               GPU_BUFFER(sorter->input), GPU_BUFFER(sorter->payload), GPU_BUFFER(own->tiles),
               GPU_BUFFER(own->segments), GPU_BUFFER(own->splitters), GPU_BUFFER(curves),
               GPU_BUFFER(parent->table), GPU_BUFFER(offsets), GPU_BUFFER(parent->planes.keys),
               GPU_BUFFER(parent->planes.tags), GPU_BUFFER(own->table),
               GPU_BUFFER(own->planes.keys), GPU_BUFFER(own->planes.tags));
}

static void plan_finish(const struct sample_sort *sort) {
    const struct gpu_sorter *sorter = sort->sorter;
    struct gpu_plan *plan = sorter->plan;
    const struct level_plan *last = &sort->levels[sort->level_count];
    /* Carried elements and values are no longer found in the job's operands. */
    struct sort_job job = sorter->job;
    job.strides.position = sorter->carries ? 1 : job.strides.position;
    struct gpu_pointer input = sorter->carries ? last->planes.keys : sorter->input;
    struct gpu_pointer payload = sorter->carries ? last->planes.tags : sorter->payload;
    /* Any two neighbouring packs of a segment hold more than a block's capacity. */
    int64_t most_packs =
        2 * sorter->elements / capacity_of(sorter->tile_block) + last->segment_count;
    struct gpu_pointer packs = gpu_scratch(plan, most_packs * (int64_t)sizeof(struct sort_pack));
    struct sort_planes spilled = sorter->planes[1];
    gpu_launch(plan, &sort->per_segment, "pack_buckets", last->segment_count,
               GPU_VALUE(struct sort_job, job), GPU_VALUE(struct sort_level, last->level),
               GPU_BUFFER(last->segments), GPU_BUFFER(last->splitters), GPU_BUFFER(last->table),
               GPU_BUFFER(sort->pack_count), GPU_BUFFER(packs), GPU_BUFFER(last->planes.keys),
               GPU_BUFFER(last->planes.tags), GPU_BUFFER(spilled.keys), GPU_BUFFER(spilled.tags),
               GPU_BUFFER(input), GPU_BUFFER(payload), GPU_BUFFER(sorter->result),
               GPU_BUFFER(sorter->values));
    gpu_launch(plan, &sort->per_tile, "finish_packs", most_packs, GPU_VALUE(struct sort_job, job),
               GPU_BUFFER(sort->pack_count), GPU_BUFFER(packs), GPU_BUFFER(last->table),
               GPU_BUFFER(last->planes.keys), GPU_BUFFER(last->planes.tags), GPU_BUFFER(input),
               GPU_BUFFER(payload), GPU_BUFFER(sorter->result), GPU_BUFFER(sorter->values));
}

static struct gpu_program long_row_program(const struct gpu_sorter *sorter, struct sort_block block,
                                           const char *file) {
    struct gpu_program program = sorter_program(sorter, block, file);
    program.defines[SORTER_DEFINES] = (struct gpu_define){"SORT_CARRIES", sorter->carries};
    return program;
}

void plan_long_rows(struct gpu_sorter *sorter, struct row_group group) {
    struct sort_block block = sorter->tile_block;
    struct sample_sort sort = {
        .sorter = sorter,
        .per_tile = long_row_program(sorter, block, "device/sort/long_rows.c"),
        .per_segment =
            long_row_program(sorter, widened_block(sorter, block), "device/sort/segments.c"),
        .list = group.list};
    shape_levels(&sort, group);
    /* The next group of a ragged job's rows uses the same planes, and the same memory for the rest.
     */
    allocate_planes(sorter, &sorter->planes[0]);
    allocate_planes(sorter, &sorter->planes[1]);
    int64_t mark = gpu_mark_scratch(sorter->plan);

    int64_t zeroed_bytes = place_zeroed(&sort, (struct gpu_pointer){0});
    struct gpu_pointer zeroed = gpu_scratch(sorter->plan, zeroed_bytes);
    place_zeroed(&sort, zeroed);
    gpu_fill(sorter->plan, zeroed, 0, zeroed_bytes);
    for (int number = 1; number <= sort.level_count; number++)
        plan_level(&sort, number);
    plan_finish(&sort);
    gpu_end_scratch(sorter->plan, mark);
}
