/* Selection by sampling (after Floyd and Rivest, "Expected time bounds for selection", 1975), with
 * a block for each row.
 *
 * A row that fits in shared memory is loaded whole. Of a longer one, the block takes a sample,
 * selects a threshold from that, and reads the row once for the items within it. If those turn out
 * too few or too many, radix selection over the row gives an exact threshold instead. Radix
 * selection in shared memory then leaves little more than the winners, which are sorted. */
#define RESIDENT_BLOCKS (1024 / THREADS)

#include "device/topk/radix_select.h"

#include "device/sort/block_sort.h"
#include "device/topk/winners.h"

typedef struct block_sink {
    SHARED struct selector *selector;
} item_sink;

INLINE void sink_add(item_sink sink, struct item item) {
    u32 at = shared_add(&sink.selector->count, 1);
    if (at < SORT_CAPACITY)
        space_put(&sink.selector->space, at, item);
}

#include "device/topk/filter.h"

/* The items that each thread has in flight as it loads or moves them. */
#define BATCH 4

/* A barrier must lie between this and the sink's last close. */
INLINE void sink_open(SHARED struct selector *selector) {
    if (thread_index() == 0)
        selector->count = 0;
    block_barrier();
}

/* Returns how many items were added, whether or not they fit. */
INLINE u32 sink_close(SHARED struct selector *selector) {
    block_barrier();
    return selector->count;
}

/* With no spacing, that is the whole source. */
INLINE struct radix_candidates load_sample(SHARED struct selector *selector, struct source source,
                                           struct sampling sampling) {
    struct radix_candidates sample = {source, source.length >> sampling.spacing_bits, true};
    NO_UNROLL
    for (u32 first = thread_index(); first < sample.count; first += BATCH * THREADS) {
        word elements[BATCH];
        u32 tags[BATCH];
        UNROLL
        for (u32 turn = 0; turn < BATCH; turn++) {
            u32 run = first + turn * THREADS, at = sample_position(sampling, run);
            elements[turn] = run < sample.count ? source_element(source, at) : 0;
            tags[turn] = run < sample.count ? source_tag(source, at) : 0;
        }
        UNROLL
        for (u32 turn = 0; turn < BATCH; turn++)
            space_put(&selector->space, first + turn * THREADS,
                      item_of(source_key(source, elements[turn]), tags[turn]));
    }
    return sample;
}

/* Packs the space's items that are within the threshold. Every thread must make the call. */
INLINE void keep_within(SHARED struct selector *selector, u32 count, struct item threshold,
                        bool drops_keys) {
    item_sink sink = {selector};
    u32 start = 0;
    NO_UNROLL
    do {
        struct item items[BATCH];
        UNROLL
        for (u32 turn = 0; turn < BATCH; turn++)
            items[turn] = run_item(&selector->space, start + striped(turn), count);
        /* The batch's items land no later than its own end. */
        block_barrier();
        UNROLL
        for (u32 turn = 0; turn < BATCH; turn++)
            if (start + striped(turn) < count && item_within(items[turn], threshold))
                sink_add(sink, item_of(drops_keys ? NO_KEY : items[turn].key, items[turn].tag));
        start += BATCH * THREADS;
    } while (start < count);
}

/* Leaves from the winners alone to `most` items in the space, and returns how many. Each round
 * selects a threshold from a pool: a sample, the whole source if that failed, and last the space's
 * survivors. Where the sampling has no spacing, it does not suit the source. */
INLINE u32 load_winners(SHARED struct selector *selector, struct topk_job job, struct source source,
                        struct sampling sampling, u32 most) {
    bool has_survivors = source.length <= SORT_CAPACITY, is_last;
    sampling.spacing_bits = has_survivors ? 0 : sampling.spacing_bits;
    struct radix_candidates pool = {source, source.length, false};
    if (has_survivors || sampling.spacing_bits)
        pool = load_sample(selector, source, sampling);
    u32 count;
    NO_UNROLL
    do {
        is_last = has_survivors;
        bool is_sample = pool.in_space && !is_last;
        struct item threshold =
            radix_select(selector, pool, element_bits(job), is_sample ? sampling.least : job.wanted,
                         is_sample ? sampling.most
                         : is_last ? most
                                   : SORT_CAPACITY);
        sink_open(selector);
        struct filter filter = {source, {selector}, threshold, thread_index(), THREADS};
        if (!is_last)
            filter_source(filter);
        keep_within(selector, is_last ? pool.count : 0, threshold, job.is_unsorted);
        count = sink_close(selector);
        has_survivors = holds_winners(job, source.length, count, SORT_CAPACITY);
        pool.in_space = has_survivors;
        pool.count = has_survivors ? count : source.length;
    } while (!is_last);
    return count;
}

/* The whole top-k of each row, from its list if it has a sound one. At most `sorted` are sorted. */
KERNEL(select_in_blocks, struct selector, ROW_PARAMETERS, VALUE(struct topk_job, job),
       OPERAND_PARAMETERS, LIST_PARAMETERS, VALUE(struct sampling, sampling), VALUE(u32, sorted)) {
    struct row_place place =
        row_share(&shared->row, thread_index() == 0, rows, offsets, row_list, block_index());
    if (thread_index() == 0)
        shared->place = place;
    struct source source = row_source(job, rows, place, input);
    if (list_shape.capacity) {
        struct list list = list_of(list_shape, keys, tags, block_index());
        u32 listed = heads[block_index()].count;
        if (holds_winners(job, source.length, listed, list_shape.capacity))
            source = list_source(list.keys, list.tags, listed);
        else
            sampling.spacing_bits = 0;
    }

    u32 count = load_winners(shared, job, source, sampling, sorted);
    block_sort(&shared->space, count);

    struct topk_operands operands = {input, ids, values, indices};
    for (u32 rank = thread_index(); rank < job.wanted; rank += THREADS)
        write_winner(job, rows, shared->place, operands, rank,
                     run_item(&shared->space, rank, count));
}

/* Starts each row's list, with a threshold from a sample. With no spacing, it takes everything. */
KERNEL(open_lists, struct selector, ROW_PARAMETERS, VALUE(struct topk_job, job),
       BUFFER(const u8, input), BUFFER(struct list_head, heads), VALUE(struct sampling, sampling)) {
    struct row_place place =
        row_share(&shared->row, thread_index() == 0, rows, offsets, row_list, block_index());
    place.length = sampling.spacing_bits ? place.length : 0;
    struct radix_candidates sample =
        load_sample(shared, row_source(job, rows, place, input), sampling);
    struct item threshold =
        radix_select(shared, sample, element_bits(job), sampling.least, sampling.most);
    struct list_head head = {threshold.key, threshold.tag, 0};
    if (thread_index() == 0)
        heads[block_index()] = head;
}

/* For lists that go on to be sorted: one whose sample misled is made again, exactly. */
KERNEL(repair_lists, struct selector, ROW_PARAMETERS, VALUE(struct topk_job, job),
       BUFFER(const u8, input), LIST_PARAMETERS) {
    struct row_place place =
        row_share(&shared->row, thread_index() == 0, rows, offsets, row_list, block_index());
    struct source row = row_source(job, rows, place, input);
    if (holds_winners(job, row.length, heads[block_index()].count, list_shape.capacity))
        return;

    struct radix_candidates whole = {row, row.length, false};
    struct item threshold =
        radix_select(shared, whole, element_bits(job), job.wanted, list_shape.capacity);
    struct list list = list_of(list_shape, keys, tags, block_index());
    sink_open(shared);
    for (u32 at = thread_index(); at < row.length; at += THREADS) {
        struct item item = source_item(row, at);
        if (item_within(item, threshold))
            list_put(list, shared_add(&shared->count, 1), item);
    }
    for (u32 at = sink_close(shared) + thread_index(); at < list_shape.capacity; at += THREADS)
        list_put(list, at, item_last());
}
