#include "spill.h"

#include <unistd.h>

#include "counts.h"
#include "temporary.h"

enum {
    /* The blocks that a round adds. What is left over is then at most a quarter of its work. */
    NEW_BLOCKS = 3 * SPILL_FAN_IN
};

/* Longer rounds would save little, and leave the cache. */
#define MOST_ROUND_BYTES (INT64_C(32) << 20)
/* The largest page that a file's cache may have: the kernel cannot free a part of one. */
#define RELEASED_BYTES (INT64_C(2) << 20)

struct block_mark {
    int64_t item, offset, fence_offset;
};

static const struct block_mark *marks_of(const struct spill *spill) {
    return (const struct block_mark *)spill->marks.data;
}

static int64_t block_count(const struct spill *spill) {
    return (int64_t)(spill->marks.length / sizeof(struct block_mark)) - 1;
}

static int64_t run_count(const struct spill *spill) {
    return (int64_t)(spill->runs.length / sizeof(int64_t)) - 1;
}

void spill_open(struct spill *spill, int64_t round_bytes) {
    *spill = (struct spill){.round_bytes = smaller(round_bytes, MOST_ROUND_BYTES),
                            .item_file = temporary_open(),
                            .fence_file = temporary_open()};
    temporary_open_sink(&spill->items, spill->item_file);
    temporary_open_sink(&spill->fences, spill->fence_file);
    bytes_append(&spill->marks, &(struct block_mark){0}, sizeof(struct block_mark));
    spill_end_run(spill);
}

void spill_close(struct spill *spill) {
    close(spill->item_file);
    close(spill->fence_file);
    bytes_free(&spill->marks);
    bytes_free(&spill->runs);
}

int64_t spill_block_bytes(const struct spill *spill) {
    return spill->round_bytes / (NEW_BLOCKS + SPILL_FAN_IN);
}

void spill_add_block(struct spill *spill, const void *fence, int64_t fence_bytes, int64_t count,
                     int64_t bytes) {
    struct block_mark start = marks_of(spill)[block_count(spill)];
    struct block_mark end = {start.item + count, start.offset + bytes,
                             start.fence_offset + fence_bytes};
    bytes_append(&spill->marks, &end, sizeof end);
    sink_write(&spill->fences, fence, (size_t)fence_bytes);
}

void spill_end_run(struct spill *spill) {
    bytes_append(&spill->runs, &(int64_t){block_count(spill)}, sizeof(int64_t));
}

/* ---- Merging ---- */

void spill_read(const struct spill_round *round, char *destination) {
    for (int at = 0; at < round->part_count; destination += round->parts[at++].bytes)
        temporary_read(round->file, destination, (size_t)round->parts[at].bytes,
                       round->parts[at].offset);
}

int spill_part_of(const struct spill_round *round, int64_t item) {
    int part = 0;
    for (; item >= round->parts[part].count; part++)
        item -= round->parts[part].count;
    return part;
}

static void add_up_parts(struct spill_round *round) {
    round->bytes = round->count = 0;
    for (int at = 0; at < round->part_count; at++) {
        round->bytes += round->parts[at].bytes;
        round->count += round->parts[at].count;
    }
}

/* Some runs, as they are merged. */
struct run_group {
    const struct spill *spill;
    const int64_t *ends;            /* of each run's blocks */
    int64_t next[SPILL_FAN_IN];     /* each run's first block that no round has had */
    int64_t released[SPILL_FAN_IN]; /* each run has been given back up to this offset */
    struct spill_round round;
};

/* The fences of each run's next blocks. */
static struct spill_round list_fences(const struct run_group *group) {
    const struct block_mark *marks = marks_of(group->spill);
    struct spill_round fences = {.file = group->spill->fence_file,
                                 .part_count = group->round.part_count};
    int64_t most_bytes = group->spill->round_bytes / fences.part_count / 2;
    for (int run = 0; run < fences.part_count; run++) {
        int64_t first = group->next[run], end = smaller(first + NEW_BLOCKS, group->ends[run]);
        while (end > first + 1 && marks[end].fence_offset - marks[first].fence_offset > most_bytes)
            end--;
        fences.parts[run] =
            (struct spill_part){marks[first].fence_offset,
                                marks[end].fence_offset - marks[first].fence_offset, end - first};
    }
    add_up_parts(&fences);
    return fences;
}

/* Adds blocks to the round, in the order of their fences. */
static void plan_round(struct run_group *group, const struct spill_merger *merger) {
    struct spill_round fences = list_fences(group), *round = &group->round;
    int64_t count = smaller(fences.count, NEW_BLOCKS), bytes = 0, taken[SPILL_FAN_IN] = {0};
    const int64_t *order = merger->order(merger->context, &fences, count);
    const struct block_mark *block = NULL;
    int run = 0;
    for (int64_t at = 0; at < count && bytes < group->spill->round_bytes; at++) {
        run = spill_part_of(&fences, order[at]);
        block = &marks_of(group->spill)[group->next[run]++];
        round->parts[run].bytes += block[1].offset - block->offset;
        round->parts[run].count += block[1].item - block->item;
        bytes += block[1].offset - block->offset;
        /* The run's next fence was not listed, and may come before any other. */
        if (++taken[run] == fences.parts[run].count && group->next[run] < group->ends[run])
            break;
    }
    add_up_parts(round);
    round->boundary = -1;
    if (!block || memcmp(group->next, group->ends, (size_t)round->part_count * sizeof *taken) == 0)
        return;
    round->boundary = block->item - block[1].item;
    for (int at = 0; at <= run; at++)
        round->boundary += round->parts[at].count;
}

/* The output then takes the disk and the cache that its input leaves. */
static void release_merged(struct run_group *group) {
    for (int run = 0; run < group->round.part_count; run++) {
        int64_t end = group->round.parts[run].offset / RELEASED_BYTES * RELEASED_BYTES;
        if (end <= group->released[run])
            continue;
        temporary_release(group->round.file, group->released[run], end);
        group->released[run] = end;
    }
}

static void merge_group(const struct spill *spill, int64_t first, int64_t count,
                        const struct spill_merger *merger, struct spill *next,
                        const struct file_sink *output) {
    const int64_t *starts = (const int64_t *)spill->runs.data + first;
    struct run_group group = {spill, starts + 1,
                              .round = {.file = spill->item_file, .part_count = (int)count}};
    for (int run = 0; run < count; run++) {
        group.next[run] = starts[run];
        group.round.parts[run].offset = marks_of(spill)[starts[run]].offset;
        group.released[run] =
            divide_up(group.round.parts[run].offset, RELEASED_BYTES) * RELEASED_BYTES;
    }
    do {
        plan_round(&group, merger);
        merger->merge(merger->context, &group.round, next);
        release_merged(&group);
    } while (group.round.boundary >= 0 && !output->abandoned);
}

void spill_merge(struct spill *spill, const struct spill_merger *merger,
                 const struct file_sink *output) {
    sink_finish(&spill->items);
    sink_finish(&spill->fences);
    int64_t runs = run_count(spill), groups = divide_up(runs, SPILL_FAN_IN);
    if (groups <= 1) {
        merge_group(spill, 0, runs, merger, NULL, output);
        spill_close(spill);
        return;
    }
    struct spill next;
    spill_open(&next, spill->round_bytes);
    for (int64_t at = 0; at < groups; at++) {
        int64_t first = runs * at / groups;
        merge_group(spill, first, runs * (at + 1) / groups - first, merger, &next, output);
        spill_end_run(&next);
    }
    spill_close(spill);
    spill_merge(&next, merger, output);
}
