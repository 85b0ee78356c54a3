#include "cpu/sort/waves.h"

#include "cpu/sort/round.h"

enum {
    /* A store starts this part of the row past its group's expected end, and the last store takes
     * as much. A sample of 1,024, or of 2,048, is further out than that about once in 3,000 times.
     */
    MARGIN_PARTS = 16,
    LARGEST_SAMPLES_MARGIN_PARTS = 22,
    /* Rows that are each less than this part of the job's save as much by taking turns. */
    ROW_PARTS = 6,
    /* To take a chunk costs about as much as to fill a block. A short row has fewer groups, so that
     * the chunks that are left partly filled are no more than this part of it. */
    CHUNK_BYTES = 16 << 10,
    UNFILLED_PARTS = 8,
    MIN_GROUPS = 16,
    /* Keys that have misled so many samples are sorted with all their blocks in workspace. */
    MAX_ATTEMPTS = 2,
    /* A wave is short, so its steps are too: the wait at its end is half of one. */
    MIN_WAVE_STEP_ITEMS = 1 << 13,
    WAVE_STEPS_PER_THREAD = 16,
};

enum {
    FRESH_ELEMENTS,
    FRESH_TAGS,
    FRESH_SPARE,
    FRESH_COUNT
};

bool waves_suit(const struct sorting *sorting, const struct stretch *row, i64 total) {
    const struct strided *output = row->to.elements.data ? &row->to.elements : &row->to.tags;
    return job_outputs_are_private(sorting->job) && strided_is_packed(output) &&
           row->count * (i64)sorting->item_size >= STREAMED_SORT_BYTES &&
           row->count > total / ROW_PARTS;
}

/* ---- Before scattering ---- */

static i64 margin_of(i64 count) {
    return count / (sample_size(count) < MAX_SAMPLES ? MARGIN_PARTS : LARGEST_SAMPLES_MARGIN_PARTS);
}

/* An output of the row, and the first byte of it that no store has. */
struct area {
    struct strided array;
    size_t used;
};

/* Puts a store where it covers the earliest places, from `place` on. False if no area has room. */
static bool place_in_outputs(struct area areas[2], i64 count, i64 place, struct block_store *store,
                             i64 *first_place) {
    struct area *best = NULL;
    size_t best_start = 0;
    for (struct area *area = areas; area < areas + 2; area++) {
        uintptr_t data = (uintptr_t)area->array.data;
        size_t size = area->array.size, start = (size_t)larger(place * (i64)size, (i64)area->used);
        start = round_up(data + start, LINE_BYTES) - data;
        /* A vector may be read from past a block's end. */
        if (data && start + store->bytes + LINE_BYTES <= (size_t)count * size &&
            (!best || start / size < best_start / best->array.size))
            best = area, best_start = start;
    }
    if (!best)
        return false;
    store->start = best->array.data + best_start;
    best->used = best_start + store->bytes;
    *first_place = (i64)(best_start / best->array.size);
    return true;
}

/* Fills in the groups, and their stores but for where those in workspace start. */
static void form_groups(const struct sorting *sorting, struct waves *waves,
                        const struct split *split, i64 most) {
    const struct classifier *classifier = &split->classifier;
    i64 count = split->stretch.count, samples = sample_size(count), per_sample = count / samples;
    u32 buckets[MAX_SAMPLES];
    classifier_find_buckets(classifier, waves->sample, (size_t)samples, buckets);
    struct area areas[2] = {{split->stretch.to.elements, 0}, {split->stretch.to.tags, 0}};
    int group = 0;
    for (i64 at = 0, first = 0, scattered = 0; at < samples; at++) {
        scattered += has_pairs(sorting) || bucket_pivot(classifier, buckets[at]) < 0;
        bool is_last = at + 1 == samples;
        if (!is_last && (buckets[at + 1] == buckets[at] || (at + 1 - first) * most < samples))
            continue;
        struct block_store *store = &waves->stores[group];
        *store = (struct block_store){
            .bytes = round_up((size_t)(scattered * per_sample) * sorting->item_size,
                              split->chunk_bytes)};
        waves->end_buckets[group] = is_last ? classifier->buckets : buckets[at] + 1;
        if (!place_in_outputs(areas, count, (at + 1) * per_sample + margin_of(count), store,
                              &waves->store_places[group]))
            waves->store_places[group] = count;
        group++, first = at + 1, scattered = 0;
    }
    waves->group_count = waves->next_group = group;
}

static void lay_out_spare(struct waves *waves, struct split *split, struct memory_layout *layout) {
    split->bucket_stores = layout_take(layout, split->classifier.buckets);
    for (int group = 0; group <= waves->group_count; group++)
        if (waves->store_places[group] == split->stretch.count)
            waves->stores[group].start = layout_take(layout, waves->stores[group].bytes);
    layout_take(layout, LINE_BYTES);
}

static bool place_stores(struct sorting *sorting, struct waves *waves, struct split *split) {
    size_t bytes = (size_t)split->stretch.count * sorting->item_size;
    size_t unfilled_bytes = (size_t)split->stripe_count * CHUNK_BYTES; /* in each group */
    i64 most = (i64)(bytes / UNFILLED_PARTS / unfilled_bytes);
    split->chunk_bytes = CHUNK_BYTES;
    form_groups(sorting, waves, split, larger(MIN_GROUPS, smaller(most, MAX_GROUPS)));
    waves->stores[waves->group_count] = (struct block_store){
        .bytes =
            round_up((size_t)margin_of(split->stretch.count) * sorting->item_size, CHUNK_BYTES) +
            (size_t)waves->group_count * unfilled_bytes};
    waves->store_places[waves->group_count] = split->stretch.count;

    struct memory_layout needed = {0};
    lay_out_spare(waves, split, &needed);
    if (!region_fit(sorting, &waves->spare, needed.bytes))
        return false;
    lay_out_spare(waves, split, &(struct memory_layout){waves->spare.memory, 0});
    for (u32 bucket = 0, group = 0; bucket < split->classifier.buckets; bucket++) {
        group += bucket == waves->end_buckets[group];
        split->bucket_stores[bucket] = (u8)group;
    }
    split->stores = waves->stores;
    split->store_count = (u32)waves->group_count + 1;
    return true;
}

/* Stripes that fill the same stores would meet at each fresh page, and one would clear them all
 * while another ran ahead. So the pages are touched first, by all threads. */
static struct extent fresh_memory(const struct sorting *sorting, int number) {
    const struct waves *waves = sorting->round->waves;
    const struct stretch *row = &sorting->round->rows->split.stretch;
    if (number == FRESH_SPARE)
        return (struct extent){
            waves->spare.memory,
            (size_t)(waves->stores[waves->group_count].start - waves->spare.memory)};
    const struct strided *array = number == FRESH_ELEMENTS ? &row->to.elements : &row->to.tags;
    return (struct extent){array->data, array->data ? (size_t)row->count * array->size : 0};
}

static i64 huge_pages_in(struct extent memory) {
    size_t lead = (uintptr_t)memory.start % HUGE_PAGE_BYTES;
    return memory.bytes ? divide_up((i64)(lead + memory.bytes), HUGE_PAGE_BYTES) : 0;
}

i64 start_stores(struct sorting *sorting) {
    struct round *round = sorting->round;
    if (!is_scattering_for_waves(round) || row_was_copied(round->rows))
        return 0;
    if (!place_stores(sorting, round->waves, &round->rows->split))
        return -1;
    i64 steps = 0;
    for (int number = 0; number < FRESH_COUNT; number++)
        steps += huge_pages_in(fresh_memory(sorting, number));
    return steps;
}

void touch_stores(struct sorting *sorting, i64 index, int thread) {
    (void)thread;
    struct extent memory = fresh_memory(sorting, 0);
    for (int number = 1; index >= huge_pages_in(memory); memory = fresh_memory(sorting, number++))
        index -= huge_pages_in(memory);
    i64 start = index * (i64)HUGE_PAGE_BYTES - (i64)((uintptr_t)memory.start % HUGE_PAGE_BYTES);
    i64 end = smaller(start + (i64)HUGE_PAGE_BYTES, (i64)memory.bytes);
    pages_populate(memory.start + larger(start, 0), (size_t)(end - larger(start, 0)));
}

/* ---- After scattering ---- */

static i64 group_end(const struct waves *waves, int group) {
    return waves->split.buckets[waves->end_buckets[group]].start;
}

/* The first place that is covered by a block of this group or a later one. A store may also hold
 * what has overflowed earlier groups' stores, but never later ones'. */
static i64 first_needed_place(const struct waves *waves, int group) {
    i64 place = waves->split.stretch.count;
    for (; group < waves->group_count; group++)
        if (waves->stores[group].taken > 0)
            place = smaller(place, waves->store_places[group]);
    return place;
}

static bool was_misled(const struct waves *waves) {
    bool misled = false;
    for (int number = 0; number < waves->split.stripe_count; number++)
        misled |= waves->split.stripes[number].scatter.has_overflowed;
    for (int group = 0; group < waves->group_count; group++)
        misled |= group_end(waves, group) > first_needed_place(waves, group);
    return misled;
}

/* The input is untouched, so a row whose sample misled can start again. */
static void end_scattering(struct sorting *sorting, struct waves *waves) {
    waves->is_scattering = false;
    if (sorting->round->row_count == 0)
        return;
    waves->split = sorting->round->rows[0].split;
    waves->longest_leaf = sorting->longest_leaf;
    if (was_misled(waves)) {
        waves->is_scattering = ++waves->attempts < MAX_ATTEMPTS;
        add_long_row(sorting, &waves->split.stretch);
    } else {
        waves->next_group = 0;
    }
}

i64 start_wave(struct sorting *sorting) {
    struct waves *waves = sorting->round->waves;
    if (waves->is_scattering)
        end_scattering(sorting, waves);
    if (!waves_are_left(waves))
        return 0;
    int first = waves->next_group;
    i64 limit = first_needed_place(waves, first);
    while (waves_are_left(waves) && group_end(waves, waves->next_group) <= limit)
        waves->next_group++;
    u32 first_bucket = first > 0 ? waves->end_buckets[first - 1] : 0;
    u32 end_bucket = waves->end_buckets[waves->next_group - 1];
    waves->first = waves->split.buckets[first_bucket].start;
    waves->end = waves->split.buckets[end_bucket].start;
    add_long_buckets(sorting, &waves->split, first_bucket, end_bucket, waves->end);

    i64 count = waves->end - waves->first,
        share = count / (WAVE_STEPS_PER_THREAD * sorting->threads);
    waves->step_items = larger(MIN_WAVE_STEP_ITEMS, smaller(share, sorting->step_items));
    return steps_with_scratch(sorting, divide_up(count, waves->step_items),
                              cache_scratch_bytes(sorting, waves->longest_leaf));
}

void write_wave(struct sorting *sorting, i64 index, int thread) {
    const struct waves *waves = sorting->round->waves;
    i64 first = waves->first + index * waves->step_items;
    write_places(sorting, &waves->split, first, smaller(first + waves->step_items, waves->end),
                 step_scratch(sorting, index, thread));
}
