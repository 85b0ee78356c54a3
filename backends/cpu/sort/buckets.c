/* The last three phases of a round: a prefix sum of the buckets' sizes, the list of each
 * bucket's blocks, and sorting the buckets into the output, of which each step has an equal
 * share. */
#include "cpu/sort/round.h"

enum {
    /* The bins that one step totals, and the blocks that one lists. */
    STEP_BINS = 1 << 11,
    STEP_BLOCKS = 1 << 14,
};

static i64 totalled_per_step(const struct split *split) {
    return divide_up(STEP_BINS, split->stripe_count);
}

static i64 total_steps(const struct sorting *sorting, const struct long_row *row) {
    (void)sorting;
    return divide_up(row->split.classifier.buckets, totalled_per_step(&row->split));
}

i64 start_totals(struct sorting *sorting) {
    sorting->longest_leaf = 1;
    return number_steps(sorting, total_steps);
}

void add_long_buckets(struct sorting *sorting, const struct split *split, u32 first, u32 end,
                      i64 end_place) {
    for (u32 bucket = end; bucket-- > first; end_place = split->buckets[bucket].start) {
        i64 count = end_place - split->buckets[bucket].start;
        if (count > sorting->longest_bucket && bucket_is_mixed(&split->classifier, bucket)) {
            struct stretch stretch = bucket_stretch(sorting, split, bucket, count);
            add_long_row(sorting, &stretch);
        }
    }
}

void total_buckets(struct sorting *sorting, i64 index, int thread) {
    (void)thread;
    const struct split *split = &row_of_step(sorting, &index)->split;
    u32 first = (u32)(index * totalled_per_step(split));
    u32 end = (u32)smaller(first + totalled_per_step(split), split->classifier.buckets);
    i64 next_start = split_total(sorting, split, first, end), longest = 0;
    if (!is_scattering_for_waves(sorting->round))
        add_long_buckets(sorting, split, first, end, next_start);
    for (u32 bucket = end; bucket-- > first; next_start = split->buckets[bucket].start) {
        i64 count = next_start - split->buckets[bucket].start;
        if (count > longest && count <= sorting->longest_bucket &&
            bucket_is_mixed(&split->classifier, bucket))
            longest = count;
    }
    note_leaf(sorting, longest);
}

static i64 list_steps(const struct sorting *sorting, const struct long_row *row) {
    (void)sorting;
    i64 most = 0;
    for (int number = 0; number < row->split.stripe_count; number++) {
        const struct scatter *scatter = &row->split.stripes[number].scatter;
        most = larger(most, scatter->records_end - scatter->records);
    }
    return divide_up(most, STEP_BLOCKS) * row->split.stripe_count;
}

i64 start_lists(struct sorting *sorting) {
    return number_steps(sorting, list_steps);
}

void list_blocks(struct sorting *sorting, i64 index, int thread) {
    (void)thread;
    const struct split *split = &row_of_step(sorting, &index)->split;
    split_list_blocks(sorting, split, &split->stripes[index % split->stripe_count],
                      index / split->stripe_count * STEP_BLOCKS, STEP_BLOCKS);
}

static i64 bucket_steps(const struct sorting *sorting, const struct long_row *row) {
    return divide_up(row->split.stretch.count, sorting->step_items);
}

i64 start_buckets(struct sorting *sorting) {
    return steps_with_scratch(sorting, number_steps(sorting, bucket_steps),
                              cache_scratch_bytes(sorting, sorting->longest_leaf));
}

void write_places(struct sorting *sorting, const struct split *split, i64 first, i64 end,
                  struct region scratch) {
    struct sort_output output;
    output_open(&output, sorting, split->stretch.to);
    split_write(&output, split, first, end, scratch);
    output_close(&output);
}

void write_buckets(struct sorting *sorting, i64 index, int thread) {
    struct region scratch = step_scratch(sorting, index, thread);
    const struct split *split = &row_of_step(sorting, &index)->split;
    i64 first = index * sorting->step_items;
    write_places(sorting, split, first, smaller(first + sorting->step_items, split->stretch.count),
                 scratch);
}
