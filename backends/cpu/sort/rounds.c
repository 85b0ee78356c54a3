/* A round's list of rows, and its first two phases. A row's sample decides its buckets, and shows
 * whether it may be in order already. Such a row is copied while that is checked; if the check
 * fails, the later phases overwrite the copy. */
#include <math.h>
#include <string.h>

#include "clock.h"
#include "cpu/sort/round.h"

enum {
    /* A shorter stripe would hardly fill its bins. */
    MIN_STRIPE_ITEMS = 1 << 16,
    /* A stripe counts its items, and the bytes of bins that are not streamed, in 32 bits. */
    MAX_STRIPE_ITEMS = 1 << 30,
    /* Shorter leaves keep many threads evenly busy, and their scratch memory small. */
    LEAVES_PER_THREAD = 16,
    /* A leaf is one step, of some 300 µs at this size. But it must hold three times the usual
     * bucket, which is this many times the square root of the row, or many would need a round. */
    MAX_LEAF_BYTES = 768 << 10,
    LEAF_ITEMS_PER_ROOT = 12,
    /* The queue is emptied in about this many turns, or fewer if a turn would be too short to keep
     * the threads busy. */
    TURNS = 8,
    MIN_TURN_ITEMS_PER_THREAD = 1 << 19,
};

bool open_rounds(struct sorting *sorting, i64 item_count) {
    if (sorting->round)
        return true;
    i64 share = item_count / (LEAVES_PER_THREAD * sorting->threads);
    i64 most = larger(MAX_LEAF_BYTES / (i64)sorting->item_size,
                      LEAF_ITEMS_PER_ROOT * (i64)sqrt((double)item_count));
    sorting->longest_bucket =
        larger(LEAF_MAX_COUNT / 4, smaller(smaller(share, most), LEAF_MAX_COUNT));
    size_t capacity = (size_t)(item_count / smaller(sorting->longest_bucket, sorting->longest_row));
    struct round *round =
        workspace_take(sorting->workspace,
                       sizeof *round + capacity * (2 * sizeof *round->rows + sizeof *round->queue),
                       sorting->failure);
    if (!round)
        return false;
    struct long_row *rows = (struct long_row *)(round + 1);
    *round = (struct round){.rows = rows,
                            .next_rows = rows + capacity,
                            .queue = (struct stretch *)(rows + 2 * capacity)};
    sorting->round = round;
    find_ties(sorting);
    return true;
}

void restart_rounds(struct sorting *sorting) {
    struct round *round = sorting->round;
    if (!round)
        return;
    round->next_row_count = round->steps_left = 0;
    round->queued_items = round->queue_end = round->queue_start = 0;
    if (round->waves) {
        round->waves->is_scattering = false;
        round->waves->group_count = 0;
    }
}

void queue_long_row(struct sorting *sorting, const struct stretch *stretch) {
    sorting->round->queue[sorting->round->queue_end++] = *stretch;
    sorting->round->queued_items += stretch->count;
}

void add_long_row(struct sorting *sorting, const struct stretch *stretch) {
    struct split *split = &sorting->round->next_rows[sorting->round->next_row_count++].split;
    i64 stripes = smaller(sorting->threads, stretch->count / MIN_STRIPE_ITEMS);
    *split = (struct split){.stretch = *stretch};
    split->longest_bucket = sorting->longest_bucket;
    /* A core reads a block sooner from memory than from the cache of the core that wrote it. */
    split->streamed = sorting->streamed || stripes > 1;
    split->stripe_count = (int)larger(stripes, divide_up(stretch->count, MAX_STRIPE_ITEMS));
}

i64 number_steps(struct sorting *sorting,
                 i64 count(const struct sorting *, const struct long_row *)) {
    i64 total = 0;
    for (i64 at = 0; at < sorting->round->row_count; at++) {
        sorting->round->rows[at].first_step = total;
        total += count(sorting, &sorting->round->rows[at]);
    }
    return total;
}

struct long_row *row_of_step(const struct sorting *sorting, i64 *index) {
    struct long_row *row = sorting->round->rows;
    for (i64 count = sorting->round->row_count; count > 1; count -= count / 2)
        row += row[count / 2].first_step <= *index ? count / 2 : 0;
    *index -= row->first_step;
    return row;
}

static void lay_out_classifiers(const struct sorting *sorting, struct memory_layout *layout) {
    for (i64 at = 0; at < sorting->round->row_count; at++)
        split_lay_out_classifier(&sorting->round->rows[at].split, layout);
}

static bool begin_waves(struct sorting *sorting) {
    struct round *round = sorting->round;
    if (!round->waves) {
        round->waves = workspace_take(sorting->workspace, sizeof *round->waves, sorting->failure);
        if (!round->waves)
            return false;
        memset(round->waves, 0, sizeof *round->waves);
    }
    round->waves->is_scattering = true;
    round->waves->attempts = 0;
    return true;
}

/* Starts a first round. False for want of memory. */
static bool take_from_queue(struct sorting *sorting) {
    struct round *round = sorting->round;
    i64 room =
        larger(round->queued_items / TURNS, sorting->threads * (i64)MIN_TURN_ITEMS_PER_THREAD);
    round->number = 0;
    for (; round->queue_start < round->queue_end; round->queue_start++) {
        const struct stretch *row = &round->queue[round->queue_start];
        bool goes_alone = waves_suit(sorting, row, round->queued_items);
        if (round->next_row_count > 0 && (goes_alone || row->count > room))
            break;
        add_long_row(sorting, row);
        room = goes_alone ? 0 : room - row->count;
        if (goes_alone && !begin_waves(sorting))
            return false;
    }
    return true;
}

i64 start_samples(struct sorting *sorting) {
    struct round *round = sorting->round;
    if (round->next_row_count == 0 && !take_from_queue(sorting))
        return -1;
    struct long_row *rows = round->next_rows;
    round->next_rows = round->rows;
    round->rows = rows;
    round->row_count = round->next_row_count;
    round->next_row_count = 0;
    round->number++;
    struct region *region = &round->classifiers;
    if (is_scattering_for_waves(round)) {
        region = &round->waves->classifier;
        rows->split.sample = round->waves->sample;
    }
    struct memory_layout needed = {0};
    lay_out_classifiers(sorting, &needed);
    if (!region_fit(sorting, region, needed.bytes))
        return -1;
    lay_out_classifiers(sorting, &(struct memory_layout){region->memory, 0});
    return steps_with_scratch(sorting, round->row_count,
                              sample_scratch_bytes(sorting->job->input->length));
}

void sample_row(struct sorting *sorting, i64 index, int thread) {
    struct long_row *row = &sorting->round->rows[index];
    /* Keys can be placed to mislead one round, but not a later one. The result is the same. */
    u64 seed = sorting->round->number > 1 ? (u64)clock_ns() : 0;
    unsigned trends =
        split_sample(sorting, &row->split, seed, step_scratch(sorting, index, thread).memory);
    row->ordering = row->split.stretch.runs ? IN_DISORDER : ordering_of(sorting, trends);
}

static i64 copy_steps(const struct sorting *sorting, const struct long_row *row) {
    return row_was_copied(row) ? divide_up(row->split.stretch.count, sorting->step_items) : 0;
}

i64 start_copies(struct sorting *sorting) {
    return number_steps(sorting, copy_steps);
}

void copy_ordered(struct sorting *sorting, i64 index, int thread) {
    (void)thread;
    struct long_row *row = row_of_step(sorting, &index);
    const struct stretch *stretch = &row->split.stretch;
    enum ordering ordering = row->ordering;
    if (ordering == IN_DISORDER)
        return;
    i64 first = index * sorting->step_items;
    struct sort_output output;
    output_open(&output, sorting, arrays_from(stretch->to, first));
    if (!copy_while_ordered(&output, stretch, first,
                            smaller(first + sorting->step_items, stretch->count), ordering))
        row->ordering = IN_DISORDER;
    output_close(&output);
}
