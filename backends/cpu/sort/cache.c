/* Writes a split's buckets in order, each on one thread and within its cache. A mixed bucket,
 * whose keys may differ, is gathered from its runs and sorted as a leaf. If the leaf declines
 * because its keys are uneven, it is split again in the scratch memory. */
#include "cpu/sort/split.h"

enum {
    /* No leaf this short declines. */
    UNSPLIT_ITEMS = 1024,
    /* Room for a split's bins and tables, besides its blocks. */
    SPLIT_SPARE_BYTES = 48 << 10,
    /* The window's counters are added up over the stripes this many at a time. */
    COUNTER_BATCH = 512,
};

struct bucket_leaf {
    struct sort_leaf leaf;
    struct sort_output *output;
    /* In a ranking, the leaf has the keys that the pairs are compared by. */
    void *pairs, *compared;
    /* The next leaf's runs are fetched at the pace at which this one is delivered. */
    const struct item_run *upcoming;
    i64 upcoming_item;
};

static struct bucket_leaf lay_out_leaf(const struct sorting *sorting, size_t count,
                                       struct memory_layout *layout) {
    struct bucket_leaf bucket = {.leaf.count = count};
    size_t word_size = sorting->pairs_are_keys ? sorting->item_size : sorting->key_size;
    bucket.leaf.keys = layout_take(layout, leaf_key_bytes(count, sorting->item_size));
    bucket.leaf.work = layout_take(layout, leaf_work_bytes(count, word_size));
    if (has_pairs(sorting))
        bucket.compared = layout_take(layout, leaf_key_bytes(count, sorting->key_size));
    return bucket;
}

static size_t leaf_bytes(const struct sorting *sorting, i64 count) {
    struct memory_layout layout = {0};
    lay_out_leaf(sorting, (size_t)count, &layout);
    return layout.bytes;
}

size_t cache_scratch_bytes(const struct sorting *sorting, i64 count) {
    size_t split_bytes = (size_t)count * (sorting->item_size * 3 / 2 + 1) + SPLIT_SPARE_BYTES;
    return leaf_bytes(sorting, count) + (count > UNSPLIT_ITEMS ? split_bytes : 0);
}

static void fetch_upcoming(struct bucket_leaf *bucket, size_t count) {
    const struct item_run *run = bucket->upcoming;
    i64 size = (i64)bucket->output->sorting->item_size;
    for (bucket->upcoming_item += (i64)count; run->items && run->start < bucket->upcoming_item;
         run++)
        for (i64 at = 0; at < (run[1].start - run->start) * size; at += LINE_BYTES)
            __builtin_prefetch(run->items + at, 0, 2);
    bucket->upcoming = run;
}

static void deliver_bucket(struct sort_leaf *leaf, const void *piece, size_t count) {
    struct bucket_leaf *bucket = (struct bucket_leaf *)leaf;
    if (bucket->upcoming)
        fetch_upcoming(bucket, count);
    if (bucket->pairs)
        write_items(bucket->output, bucket->pairs, piece, (i64)count);
    else
        write_items(bucket->output, piece, NULL, (i64)count);
}

static bool sort_as_leaf(struct sort_output *output, const struct stretch *stretch, void *scratch,
                         bool may_decline) {
    const struct sorting *sorting = output->sorting;
    const struct leaf_kernels *kernels = leaf_kernels_for(sorting->isa, sorting->key_size);
    struct bucket_leaf bucket =
        lay_out_leaf(sorting, (size_t)stretch->count, &(struct memory_layout){scratch, 0});
    bucket.output = output;
    bucket.leaf.may_decline = may_decline;
    bucket.leaf.deliver = deliver_bucket;
    bucket.upcoming = stretch->upcoming;
    bucket.upcoming_item = stretch->runs->start + stretch->count;
    read_items(sorting, bucket.leaf.keys, stretch, 0, stretch->count);
    if (!has_pairs(sorting))
        return kernels->sort_keys(&bucket.leaf);
    if (sorting->pairs_are_keys &&
        leaf_kernels_for(sorting->isa, sorting->item_size)->sort_pairs(&bucket.leaf))
        return true;
    bucket.pairs = bucket.leaf.keys;
    bucket.leaf.keys = bucket.compared;
    compared_keys(sorting, bucket.pairs, stretch->count, bucket.compared);
    return kernels->rank_keys(&bucket.leaf);
}

/* The keys of the window that lie below its key number `index`. */
static i64 counted_before(const struct split *split, u32 index) {
    i64 total = 0;
    for (int number = 0; number < split->stripe_count; number++)
        total += split->stripes[number].histogram[split->classifier.pivot_count + index];
    return total;
}

/* For the window's keys from `index`: where each ends, counted from place `first`. Returns how many
 * of the places before `end` they cover. */
static u32 find_ends(const struct split *split, u32 index, i64 first, i64 end, u32 *ends) {
    u32 count = (u32)smaller(COUNTER_BATCH, split->classifier.window_width - index);
    i64 covered = counted_before(split, index + count);
    if (covered - first > UINT32_MAX) {
        for (u32 at = 0; at < count; at++)
            ends[at] = (u32)(smaller(counted_before(split, index + at + 1), end) - first);
        return (u32)(end - first);
    }
    for (u32 at = 0; at < count; at++)
        ends[at] = -(u32)first;
    for (int number = 0; number < split->stripe_count; number++) {
        const u32 *totals =
            split->stripes[number].histogram + split->classifier.pivot_count + index + 1;
        for (size_t at = 0; at < count; at++)
            ends[at] += totals[at];
    }
    return (u32)(smaller(covered, end) - first);
}

/* Writes the window's places from `first` to before `end`. */
static void write_window(struct sort_output *output, const struct split *split, u64 lowest,
                         i64 first, i64 end) {
    const struct sorting *sorting = output->sorting;
    u32 index = 0, ends[COUNTER_BATCH];
    for (u32 count = split->classifier.window_width; count > 1; count -= count / 2)
        index += counted_before(split, index + count / 2) <= first ? count / 2 : 0;
    struct item_batch batch;
    for (; first < end; index += COUNTER_BATCH) {
        u32 count = find_ends(split, index, first, end, ends);
        for (u32 done = 0, key = 0, part; done < count; done += part) {
            part = (u32)smaller(sorting->batch_items, count - done);
            key += (u32)sorting->keys->fill(&batch, ends + key, lowest + index + key, 1, done,
                                            done + part);
            write_items(output, &batch, NULL, part);
        }
        first += count;
    }
}

static void write_counted(struct sort_output *output, const struct split *split, u32 bucket,
                          i64 first, i64 end) {
    u32 pivot = (u32)bucket_pivot(&split->classifier, bucket);
    u64 key = split->classifier.pivots[pivot];
    if (pivot_width(&split->classifier, pivot) > 1) {
        write_window(output, split, key, first, end);
        return;
    }
    struct item_batch batch;
    u32 count = (u32)smaller(output->sorting->batch_items, end - first);
    output->sorting->keys->fill(&batch, &count, key, 1, 0, count);
    for (; first < end; first += count)
        write_items(output, &batch, NULL, smaller(count, end - first));
}

static void write_pure(struct sort_output *output, const struct stretch *bucket, i64 first,
                       i64 end) {
    struct item_batch batch;
    for (i64 part; first < end; first += part) {
        part = smaller(output->sorting->batch_items, end - first);
        read_items(output->sorting, &batch, bucket, first, part);
        write_items(output, &batch, NULL, part);
    }
}

/* The bucket that holds a place. */
static u32 bucket_at(const struct split *split, i64 place) {
    u32 bucket = 0;
    for (u32 count = split->classifier.buckets; count > 1; count -= count / 2)
        bucket += split->buckets[bucket + count / 2].start <= place ? count / 2 : 0;
    return bucket;
}

static void write_mixed(struct sort_output *output, const struct stretch *stretch,
                        struct region scratch) {
    if (!sort_as_leaf(output, stretch, scratch.memory, true) &&
        !sort_by_split(output, stretch, scratch))
        sort_as_leaf(output, stretch, scratch.memory, false);
}

void split_write(struct sort_output *output, const struct split *split, i64 first, i64 end,
                 struct region scratch) {
    const struct sorting *sorting = output->sorting;
    u32 last = bucket_at(split, end - 1);
    for (u32 bucket = bucket_at(split, first); bucket <= last; bucket++) {
        i64 start = split->buckets[bucket].start, count = split->buckets[bucket + 1].start - start;
        i64 from = larger(first - start, 0), to = smaller(end - start, count);
        bool mixed = bucket_is_mixed(&split->classifier, bucket);
        if (count == 0 || (mixed && (from > 0 || count > split->longest_bucket)))
            continue;
        struct stretch stretch = bucket_stretch(sorting, split, bucket, count);
        output_seek(output, arrays_from(stretch.to, from));
        if (mixed)
            write_mixed(output, &stretch, scratch);
        else if (has_pairs(sorting))
            write_pure(output, &stretch, from, to);
        else
            write_counted(output, split, bucket, from, to);
    }
}

bool sort_by_split(struct sort_output *output, const struct stretch *stretch,
                   struct region scratch) {
    const struct sorting *sorting = output->sorting;
    struct split split = {.stretch = *stretch, .stripe_count = 1, .longest_bucket = stretch->count};
    split.stretch.upcoming = NULL;
    struct memory_layout used = {scratch.memory, 0};
    split_lay_out_classifier(&split, &used);
    split_sample(sorting, &split, 0, scratch.memory + used.bytes);
    struct memory_layout layout = {NULL, used.bytes};
    split_lay_out(sorting, &split, &layout);
    if (layout.bytes + leaf_bytes(sorting, stretch->count) > scratch.bytes)
        return false;
    split_lay_out(sorting, &split, &used);
    split_scatter(sorting, &split, split.stripes, stretch->count);
    split_total(sorting, &split, 0, split.classifier.buckets);
    split_list_blocks(sorting, &split, split.stripes, 0, stretch->count);
    split_write(output, &split, 0, stretch->count,
                (struct region){scratch.memory + layout.bytes, scratch.bytes - layout.bytes});
    return true;
}
