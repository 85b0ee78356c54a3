/* The stages of a split, up to where its buckets can be written. */
#include "cpu/sort/split.h"

#include <math.h>
#include <string.h>

enum {
    /* Scattering slows down as bins outgrow the caches, and sorting as buckets do. The two balance
     * at about this many times more items in a bucket than there are buckets... */
    BUCKET_RATIO = 16,
    /* ...until a bucket has this many, which is half of what an interpolation sort can take. */
    MAX_BUCKET_ITEMS = 1 << 15,
    MAX_BUCKETS = 4096,
    /* A shorter leaf spends much of its time on starting and ending. */
    MIN_BUCKET_ITEMS = 900,
    MIN_BUCKETS = 4,
    /* Buckets of one key each are worth having at a much smaller size. */
    PURE_BUCKET_ITEMS = 128,
    /* A window's counters are cleared and added up in each stripe. */
    ITEMS_PER_COUNTER = 4,

    /* A sample has the square root of the count in keys, from this to MAX_SAMPLES, and takes about
     * a hundredth of the time. */
    MIN_SAMPLES = 128,

    /* Each block costs a mispredicted branch, and each bin a part of the cache. */
    MIN_BLOCK_BYTES = 256,
    MAX_BLOCK_BYTES = 1024,
    ALL_BINS_BYTES = 2560 << 10,
    /* Bins take no more than this part of the memory that the items do. */
    ITEM_BYTES_PER_BIN_BYTE = 4,
    /* The input is fetched this far ahead of the batch that is scattered. */
    UPCOMING_BATCHES = 6,
};

i64 sample_size(i64 count) {
    return larger(MIN_SAMPLES, smaller((i64)sqrt((double)count), MAX_SAMPLES));
}

/* A pseudo-random place in that part of the stretch, so that periodic data cannot fool it. */
static i64 place_in_part(u64 part, i64 index, u64 seed) {
    u64 bits = ((u64)index + seed) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (i64)((u64)index * part + ((bits >> 32) * part >> 32));
}

i64 sample_position(i64 count, i64 index, u64 seed) {
    return place_in_part((u64)(count / sample_size(count)), index, seed);
}

static size_t sample_array_bytes(i64 count) {
    return leaf_key_bytes((size_t)sample_size(count), 2 * sizeof(u64));
}

size_t sample_scratch_bytes(i64 count) {
    return 2 * sample_array_bytes(count);
}

static const char *item_at(const struct sorting *sorting, const struct stretch *stretch, i64 at) {
    if (!stretch->runs)
        return strided_from(stretch->from.elements, at).data;
    const struct item_run *run = stretch->runs + (at >> stretch->run_levels);
    for (at += stretch->runs->start; run[1].start <= at;)
        run++;
    return run->items + (size_t)(at - run->start) * sorting->item_size;
}

/* Leaves the keys, as they are compared, in the scratch memory's first array, widened to 64 bits.
 * Returns their trends. */
static unsigned take_sample(const struct sorting *sorting, const struct stretch *stretch, u64 seed,
                            char *scratch) {
    i64 count = sample_size(stretch->count);
    char *room = scratch + sample_array_bytes(stretch->count);
    const char **places = (const char **)scratch;
    for (i64 at = 0, part = stretch->count / count; at < count; at++) {
        places[at] = item_at(sorting, stretch, place_in_part((u64)part, at, seed));
        __builtin_prefetch(places[at]);
    }
    size_t size = stretch->runs ? sorting->item_size : sorting->element_size;
    for (i64 at = 0; at < count; at++)
        memcpy(room + (size_t)at * size, places[at], size);

    if (stretch->runs) {
        compared_keys(sorting, room, count, room);
        size = sorting->key_size;
    } else {
        read_keys(sorting, room, &(struct strided){room, (ptrdiff_t)size, size}, count,
                  !sorting->output.elements.data, 0);
    }
    if (size == sizeof(u64))
        memcpy(scratch, room, (size_t)count * size);
    else
        sorting->moves->resize(scratch, sizeof(u64), room, size, (size_t)count);
    for (i64 at = 0; !stretch->runs && sorting->ties.any && at < count; at++)
        ((u64 *)scratch)[at] = tied_key(((u64 *)scratch)[at], &sorting->ties);
    return key_kernels_for(sorting->isa, sizeof(u64))
        ->trends(scratch, (size_t)count, &(struct key_order){0}, true, 0);
}

static struct classifier_options options_for(const struct sorting *sorting,
                                             const struct split *split) {
    i64 count = split->stretch.count, per_stripe = count / split->stripe_count;
    i64 most_bins = per_stripe * (i64)sorting->item_size / (2 * MIN_BLOCK_BYTES);
    i64 buckets = larger((i64)sqrt((double)count / BUCKET_RATIO), count / MAX_BUCKET_ITEMS);
    buckets = smaller(buckets, smaller(most_bins, count / MIN_BUCKET_ITEMS));
    i64 pure_buckets = has_pairs(sorting) ? per_stripe / PURE_BUCKET_ITEMS : 0;
    return (struct classifier_options){
        .key_max = UINT64_MAX >> (64 - 8 * sorting->element_size),
        .most_segments = scatter_kernels_for(sorting->isa, sorting->key_size)->most_segments,
        .buckets = (u32)larger(MIN_BUCKETS, smaller(buckets, MAX_BUCKETS)),
        .pure_buckets = (u32)smaller(pure_buckets, MAX_BUCKETS),
        .bare = !has_pairs(sorting),
        .widest_window = (u32)smaller(per_stripe / ITEMS_PER_COUNTER, MAX_WINDOW)};
}

void split_lay_out_classifier(struct split *split, struct memory_layout *layout) {
    split->classifier_memory =
        layout_take(layout, classifier_bytes((size_t)sample_size(split->stretch.count)));
}

unsigned split_sample(const struct sorting *sorting, struct split *split, u64 seed, void *scratch) {
    i64 per_stripe = split->stretch.count / split->stripe_count;
    size_t samples = (size_t)sample_size(split->stretch.count);
    unsigned trends = take_sample(sorting, &split->stretch, seed, scratch);
    scatter_kernels_for(sorting->isa, sizeof(u64))->sort_sample(scratch, samples);
    if (split->sample)
        memcpy(split->sample, scratch, samples * sizeof(u64));
    struct classifier_options options = options_for(sorting, split);
    classifier_build(&split->classifier, split->classifier_memory, scratch, samples, &options);

    i64 bin_bytes =
        smaller(per_stripe * (i64)sorting->item_size / ITEM_BYTES_PER_BIN_BYTE, ALL_BINS_BYTES);
    split->block_bytes = MAX_BLOCK_BYTES;
    while (split->block_bytes > MIN_BLOCK_BYTES &&
           split->block_bytes * split->classifier.buckets > bin_bytes)
        split->block_bytes /= 2;
    return trends;
}

static unsigned block_levels(const struct sorting *sorting, const struct split *split) {
    return (unsigned)(__builtin_ctz(split->block_bytes) - __builtin_ctzll(sorting->item_size));
}

/* Returns the most runs that the stripe can leave. */
static size_t lay_out_stripe(const struct sorting *sorting, const struct split *split, int number,
                             struct memory_layout *layout) {
    size_t buckets = split->classifier.buckets;
    i64 length = divide_up(split->stretch.count, split->stripe_count);
    struct stripe stripe = {.start = smaller(number * length, split->stretch.count),
                            .end = smaller((number + 1) * length, split->stretch.count),
                            .scatter = {.block_bytes = split->block_bytes,
                                        .bin_stride = split->block_bytes + LINE_BYTES,
                                        .streamed = split->streamed,
                                        .bucket_stores = split->bucket_stores,
                                        .stores = split->stores,
                                        .store_count = split->store_count,
                                        .chunk_bytes = split->chunk_bytes}};
    struct scatter *scatter = &stripe.scatter;
    size_t blocks = (size_t)length >> block_levels(sorting, split);
    stripe.next = stripe.start;
    stripe.histogram = layout_take(layout, histogram_length(&split->classifier) * sizeof(u32));
    stripe.portions = layout_take(layout, (buckets + 1) * sizeof *stripe.portions);
    scatter->bins = layout_take(layout, buckets * sizeof *scatter->bins);
    scatter->block_counts = layout_take(layout, buckets * sizeof(u32));
    scatter->records = scatter->records_end =
        layout_take(layout, blocks * sizeof *scatter->records);
    scatter->waiting_bin = (u32)buckets * scatter->bin_stride;
    scatter->used_bytes = (buckets + 1) * scatter->bin_stride;
    scatter->chunks = layout_take(layout, (1 + split->store_count) * sizeof *scatter->chunks);
    size_t block_stride = split->streamed ? scatter->block_bytes : scatter->bin_stride;
    size_t own_blocks = split->stores ? 1 : blocks + 1;
    scatter->memory =
        layout_take(layout, scatter->used_bytes + own_blocks * block_stride + LINE_BYTES);
    if (split->stripes)
        split->stripes[number] = stripe;
    return blocks + buckets;
}

void split_lay_out(const struct sorting *sorting, struct split *split,
                   struct memory_layout *layout) {
    size_t runs = 1 + PREFETCH_RUNS;
    split->stripes = layout_take(layout, (size_t)split->stripe_count * sizeof *split->stripes);
    for (int number = 0; number < split->stripe_count; number++)
        runs += lay_out_stripe(sorting, split, number, layout);
    split->buckets = layout_take(layout, (split->classifier.buckets + 1) * sizeof *split->buckets);
    split->runs = layout_take(layout, runs * sizeof *split->runs);
}

static void open_stripe(const struct classifier *classifier, struct stripe *stripe) {
    struct scatter *scatter = &stripe->scatter;
    /* The bins may be in another core's cache. Writing them in order fetches them soonest. */
    memset(scatter->memory, 0, scatter->used_bytes);
    memset(stripe->histogram, 0, histogram_length(classifier) * sizeof(u32));
    scatter->waiting_block = scatter->memory + scatter->used_bytes;
    memset(scatter->chunks, 0, (1 + scatter->store_count) * sizeof *scatter->chunks);
    if (!scatter->stores)
        scatter->chunks->next = scatter->waiting_block + scatter->block_bytes;
    for (u32 bucket = 0, start = 0; bucket < classifier->buckets; bucket++) {
        scatter->bins[bucket] = (struct bin){start, start + scatter->block_bytes};
        scatter->block_counts[bucket] = 0;
        start += scatter->bin_stride;
    }
}

/* Makes each of the window's counters the total of those before it. */
static void add_up_window(const struct classifier *classifier, u32 *histogram) {
    histogram += classifier->pivot_count;
    size_t stride = window_stride(classifier);
    for (size_t copy = 1; copy < WINDOW_COPIES; copy++)
        for (size_t at = 0; at < stride; at++)
            histogram[at] += histogram[copy * stride + at];
    for (u32 at = 0, total = 0; at <= classifier->window_width; at++) {
        u32 counter = histogram[at];
        histogram[at] = total;
        total += counter;
    }
}

static void close_stripe(const struct sorting *sorting, const struct split *split,
                         struct stripe *stripe) {
    const struct classifier *classifier = &split->classifier;
    const struct scatter *scatter = &stripe->scatter;
    if (classifier->window_width)
        add_up_window(classifier, stripe->histogram);
    int size_levels = __builtin_ctzll(sorting->item_size);
    if (scatter->streamed)
        memcpy(scatter->waiting_block, scatter->memory + scatter->waiting_bin,
               scatter->block_bytes);
    struct portion before = {0};
    for (u32 bucket = 0, pivot = 0; bucket < classifier->buckets; bucket++) {
        stripe->portions[bucket] = before;
        u32 blocks = scatter->block_counts[bucket];
        u32 unfilled = (scatter->bins[bucket].end - scatter->bins[bucket].next) >> size_levels;
        u32 items = ((blocks + 1) << block_levels(sorting, split)) - unfilled;
        before.places += items;
        before.items += items;
        before.runs += blocks + 1;
        if (pivot < classifier->pivot_count && classifier->pivot_buckets[pivot] == bucket)
            before.places += stripe->histogram[pivot_counter(classifier, pivot++)];
    }
    stripe->portions[classifier->buckets] = before;
}

/* Scatters the stripe's items from its next to before `end`. */
static void scatter_batches(const struct sorting *sorting, const struct split *split,
                            struct stripe *stripe, i64 end) {
    const struct scatter_kernels *kernels = scatter_kernels_for(sorting->isa, sorting->key_size);
    const struct classifier *classifier = &split->classifier;
    const struct ties *ties = has_pairs(sorting) ? &sorting->ties : NULL;
    size_t full = (size_t)sorting->batch_items, size = sorting->item_size, waiting = 0;
    /* If few keys are left once the pivots are counted, they wait until they fill a batch. */
    struct item_batch batch, leftovers;
    for (i64 at = stripe->next; at < end; at += sorting->batch_items) {
        size_t count = (size_t)smaller(sorting->batch_items, end - at);
        read_items(sorting, &batch, &split->stretch, at, (i64)count);
        if (!split->stretch.runs) {
            i64 upcoming = smaller(at + UPCOMING_BATCHES * sorting->batch_items, stripe->end - 1);
            stripe->scatter.upcoming = strided_from(split->stretch.from.elements, upcoming).data;
            stripe->scatter.upcoming_size = split->stretch.from.elements.stride;
        }
        if (!ties && classifier->pivot_count)
            count = kernels->count_pivots(&batch, count, classifier, stripe->histogram,
                                          stripe->scatter.upcoming);
        if (count > full / 4) {
            kernels->scatter(&stripe->scatter, &batch, count, classifier, ties);
            continue;
        }
        memcpy(leftovers.bytes + waiting * size, &batch, count * size);
        if ((waiting += count) > full - full / 4) {
            kernels->scatter(&stripe->scatter, &leftovers, waiting, classifier, ties);
            waiting = 0;
        }
    }
    if (waiting)
        kernels->scatter(&stripe->scatter, &leftovers, waiting, classifier, ties);
}

void split_scatter(const struct sorting *sorting, const struct split *split, struct stripe *stripe,
                   i64 count) {
    if (stripe->next == stripe->start)
        open_stripe(&split->classifier, stripe);
    i64 end = smaller(stripe->next + count, stripe->end);
    scatter_batches(sorting, split, stripe, end);
    stripe->next = end;
    if (end == stripe->end)
        close_stripe(sorting, split, stripe);
    if (split->streamed)
        sorting->moves->end_streams();
}

/* Returns the bucket's place, and sets `item` to the start of its first run. */
static struct bucket find_bucket(const struct split *split, u32 bucket, i64 *item) {
    struct bucket found = {0};
    *item = 0;
    for (int number = 0; number < split->stripe_count; number++) {
        const struct portion *before = &split->stripes[number].portions[bucket];
        found.start += before->places;
        found.first_run += before->runs;
        *item += before->items;
    }
    return found;
}

/* What is left in a stripe's bin is the last of its runs in that bucket. */
i64 split_total(const struct sorting *sorting, const struct split *split, u32 first, u32 end) {
    i64 item;
    struct bucket next = find_bucket(split, first, &item);
    for (u32 bucket = first; bucket < end; bucket++) {
        split->buckets[bucket] = next;
        for (int number = 0; number < split->stripe_count; number++) {
            const struct scatter *scatter = &split->stripes[number].scatter;
            struct portion *portion = &split->stripes[number].portions[bucket];
            i64 blocks = scatter->block_counts[bucket];
            portion->last_run = next.first_run + blocks;
            split->runs[portion->last_run] = (struct item_run){
                scatter->memory + scatter->bins[bucket].end - scatter->block_bytes,
                item + (blocks << block_levels(sorting, split))};
            next.start += portion[1].places - portion->places;
            next.first_run += blocks + 1;
            item += portion[1].items - portion->items;
        }
    }
    if (end == split->classifier.buckets) {
        split->buckets[end] = next;
        for (int spare = 0; spare <= PREFETCH_RUNS; spare++)
            split->runs[next.first_run + spare] = (struct item_run){NULL, item};
    }
    return next.start;
}

void split_list_blocks(const struct sorting *sorting, const struct split *split,
                       const struct stripe *stripe, i64 first, i64 count) {
    const struct scatter *scatter = &stripe->scatter;
    unsigned levels = block_levels(sorting, split);
    for (i64 at = first; at < smaller(first + count, scatter->records_end - scatter->records);
         at++) {
        struct block_record record = scatter->records[at];
        struct item_run *last = &split->runs[stripe->portions[record.bucket].last_run];
        i64 back = scatter->block_counts[record.bucket] - record.ordinal;
        last[-back] = (struct item_run){record.block, last->start - (back << levels)};
    }
}

struct stretch bucket_stretch(const struct sorting *sorting, const struct split *split, u32 bucket,
                              i64 count) {
    const struct item_run *next_runs = split->runs + split->buckets[bucket + 1].first_run;
    return (struct stretch){.to = arrays_from(split->stretch.to, split->buckets[bucket].start),
                            .count = count,
                            .runs = split->runs + split->buckets[bucket].first_run,
                            .run_levels = block_levels(sorting, split),
                            .upcoming = split->streamed ? next_runs : NULL};
}
