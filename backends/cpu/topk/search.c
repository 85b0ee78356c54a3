#include "cpu/topk/search.h"

#include <stdatomic.h>
#include <string.h>

#include "cpu/topk/sample.h"

enum {
    /* A pool or a band pays if it is this many times smaller than its row. */
    STORE_SAVING = 4,
    /* Neither is ever more than this many times k. */
    MOST_STORED_K_TIMES = 32,
    /* Cache misses that take about 10 µs. */
    SAMPLED_PER_STEP = 1 << 10,
    /* Keys that one thread counts in about 20 µs. */
    MOST_COUNTED_ALONE = 1 << 16,
    /* A step of a histogram takes up to this many slices' worth, to pay for adding up its bins. */
    MOST_STEP_SLICES = 4,
};

static bool is_sampled(const struct kth_search *search) {
    return search->wanted < search->row.length && search->row.length > UNSAMPLED_LENGTH;
}

static struct row_sample row_sample(const struct cpu_selection *selection,
                                    const struct kth_search *search) {
    return sample_of(input_at(selection->job, search->row, 0), search->row.length, search->wanted,
                     SEARCH_MOST_SAMPLED, 0);
}

/* The slices take a part of the sample each, and the last to end makes the guess. */
void guess_range(const struct cpu_selection *selection, struct topk_scratch *scratch,
                 const struct slice *slice) {
    struct kth_search *search = slice->search;
    if (!is_sampled(search))
        return;
    struct row_sample sample = row_sample(selection, search);
    int64_t parts = smaller(search->slice_count, divide_up(sample.count, SAMPLED_PER_STEP));
    int64_t part = slice - search->slices;
    if (part >= parts)
        return;
    sample_read(selection, search->sample, search->row, sample, sample.count * part / parts,
                sample.count * (part + 1) / parts);
    if (++search->parts_sampled < parts)
        return;
    uint64_t first = sample_key(selection, search->sample, sample,
                                sample_low_rank(sample, search->wanted), scratch->work);
    uint64_t last = sample_key(selection, search->sample, sample,
                               sample_high_rank(sample, search->wanted), scratch->work);
    search->range = (struct key_range){first < last ? first : last, last};
    search->guessed = true;
}

static bool store_holds_all(const struct store *store) {
    return store->room.count > 0 && store->used <= store->room.count;
}

/* A copy of the candidates in the store, or none if they overflow it. */
static struct candidates store_add(struct store *store, const struct candidates *from,
                                   size_t size) {
    size_t at = atomic_fetch_add(&store->used, from->count);
    if (from->count == 0 || at + from->count > store->room.count)
        return (struct candidates){0};
    struct candidates copy = {(char *)store->room.elements + at * size, NULL, from->count};
    memcpy(copy.elements, from->elements, copy.count * size);
    if (store->room.positions) {
        copy.positions = store->room.positions + at;
        memcpy(copy.positions, from->positions, copy.count * sizeof(uint32_t));
    }
    return copy;
}

/* `earlier` candidates are known to come before the slice. Once they would be enough for the row,
 * no later element that ties with the end of the range can win. */
static void pool_slice(const struct cpu_selection *selection, struct topk_scratch *scratch,
                       struct slice *slice, int64_t earlier) {
    struct kth_search *search = slice->search;
    if (!store_holds_all(&search->pool))
        return;
    struct topk_scratch pooling = *scratch;
    pooling.held = (struct candidates){
        scratch->held.elements, search->pool.room.positions ? scratch->held.positions : NULL, 0};
    int64_t done = filter_part(selection, &pooling, (size_t)larger(search->wanted - earlier, 0),
                               search->row, slice->start, slice->length, 0, search->range.last);
    if (search->range.last > 0)
        filter_part(selection, &pooling, search->pool.room.count + 1, search->row,
                    slice->start + done, slice->length - done, (uint32_t)done,
                    search->range.last - 1);
    slice->pooled = store_add(&search->pool, &pooling.held, (size_t)selection->element_size);
}

static struct candidates chunk_of(const struct candidates *all, int64_t at, int64_t size) {
    if (at >= (int64_t)all->count)
        return (struct candidates){0};
    return (struct candidates){(char *)all->elements + at * size,
                               all->positions ? all->positions + at : NULL,
                               (size_t)smaller(CHUNK_LENGTH, (int64_t)all->count - at)};
}

struct candidates read_chunk(const struct cpu_selection *selection,
                             const struct topk_scratch *scratch, const struct slice *slice,
                             int64_t at) {
    if (slice->search->pooled)
        return chunk_of(&slice->pooled, at, selection->element_size);
    if (at >= slice->length)
        return (struct candidates){0};
    int64_t count = smaller(CHUNK_LENGTH, slice->length - at);
    return (struct candidates){
        (void *)packed_part(selection, scratch, slice->search->row, slice->start + at, count), NULL,
        (size_t)count};
}

static void clear_histogram(struct histogram *histogram) {
    *histogram = (struct histogram){.seen = {UINT64_MAX, 0}};
}

/* Gives each slice its ranks: for all below the range, and the earliest within it. They add up to
 * what the row wants even if the input has changed under the histogram. */
static void settle(struct kth_search *search) {
    int64_t rank = 0, ties = larger(search->wanted - (int64_t)search->histogram.below, 0);
    bool all_within = ties == (int64_t)search->histogram.within;
    for (struct slice *slice = search->slices; slice < search->slices + search->slice_count;
         slice++) {
        int64_t taken = smaller(slice->within, ties);
        slice->cut = all_within ? (struct cut){search->range.last, ALL_TIES}
                                : (struct cut){search->range.first, (size_t)taken};
        ties -= taken;
        slice->first_rank = rank;
        slice->end_rank = rank = smaller(rank + slice->below + taken, search->wanted);
    }
    search->slices[search->slice_count - 1].end_rank = search->wanted;
    search->settled = true;
}

/* The part of the range that holds the k-th key, going by the histogram. */
static struct key_range narrowed(const struct kth_search *search) {
    const struct histogram *histogram = &search->histogram;
    uint64_t bin = 0, taken = histogram->below + histogram->bins[0];
    while (taken < (uint64_t)search->wanted)
        taken += histogram->bins[++bin];
    unsigned shift = histogram_shift(search->range);
    uint64_t first = search->range.first + (bin << shift), span = (UINT64_C(1) << shift) - 1;
    return (struct key_range){first > histogram->seen.first ? first : histogram->seen.first,
                              span < histogram->seen.last - first ? first + span
                                                                  : histogram->seen.last};
}

static void narrow_or_settle(const struct cpu_selection *selection, struct kth_search *search) {
    int64_t below = (int64_t)search->histogram.below,
            through = below + (int64_t)search->histogram.within;
    if (search->histogram.seen.first == search->histogram.seen.last)
        search->range = search->histogram.seen;
    if (search->guessed)
        search->banded =
            store_holds_all(&search->band) && search->wanted >= below && search->wanted <= through;
    if (search->guessed && search->wanted < below)
        search->range = (struct key_range){0, search->range.first - 1};
    else if (search->guessed && search->wanted > through)
        search->range = (struct key_range){search->range.last + 1, selection->worst_key};
    else if (search->wanted > below && search->wanted < through &&
             search->range.first < search->range.last)
        search->range = narrowed(search);
    else
        settle(search);
    search->guessed = false;
}

/* If the pool has failed, the histogram must be taken again, of the row itself. */
static void conclude_histogram(const struct cpu_selection *selection, struct kth_search *search) {
    if (search->pooled &&
        (!store_holds_all(&search->pool) || search->pool.used < (size_t)search->wanted)) {
        search->pooled = false;
        search->band.used = 0;
    } else {
        narrow_or_settle(selection, search);
    }
    search->slices_counted = 0;
    clear_histogram(&search->histogram);
}

static void add_histogram(struct histogram *total, const struct histogram *part) {
    total->below += part->below;
    total->within += part->within;
    histogram_widen(total, part->seen);
    for (size_t bin = 0; part->within && bin < HISTOGRAM_BINS; bin++)
        total->bins[bin] += part->bins[bin];
}

/* Adds a slice to a histogram. */
static void count_slice(const struct cpu_selection *selection, struct topk_scratch *scratch,
                        struct slice *slice, struct histogram *histogram) {
    struct kth_search *search = slice->search;
    uint64_t below = histogram->below, within = histogram->within;
    histogram->below += search->banded ? (uint64_t)slice->below_band : 0;
    size_t band_room = search->guessed ? search->band.room.count : 0;
    scratch->held.count = 0;
    for (int64_t at = 0;; at += CHUNK_LENGTH) {
        struct candidates chunk = search->banded
                                      ? chunk_of(&slice->band, at, selection->element_size)
                                      : read_chunk(selection, scratch, slice, at);
        if (chunk.count == 0)
            break;
        selection->kernels->count(histogram, search->range, &scratch->held, &chunk,
                                  &selection->order, scratch->work);
        scratch->held.count = (size_t)smaller((int64_t)scratch->held.count, (int64_t)band_room + 1);
    }
    slice->below = (int64_t)(histogram->below - below);
    slice->within = (int64_t)(histogram->within - within);
    if (band_room > 0) {
        slice->below_band = slice->below;
        slice->band = store_add(&search->band, &scratch->held, (size_t)selection->element_size);
    }
}

static int64_t items_in_histogram(const struct kth_search *search) {
    if (search->banded)
        return (int64_t)search->band.used;
    return search->pooled && !search->guessed ? (int64_t)search->pool.used : search->row.length;
}

void begin_histogram(const struct cpu_selection *selection, struct kth_search *search) {
    int64_t items = items_in_histogram(search), per_slice = larger(items / search->slice_count, 1);
    int64_t per_step =
        step_length(items, selection->threads, SLICE_LENGTH, MOST_STEP_SLICES * SLICE_LENGTH);
    search->slices_per_step = search->settled ? 0 : larger(per_step / per_slice, 1);
}

/* How many candidates are known to lie before a slice. */
static int64_t counted_before(struct kth_search *search, int64_t index) {
    pthread_mutex_lock(&search->lock);
    uint64_t count =
        search->furthest_counted < index ? search->histogram.below + search->histogram.within : 0;
    pthread_mutex_unlock(&search->lock);
    return (int64_t)count;
}

void count_slices(const struct cpu_selection *selection, struct topk_scratch *scratch,
                  struct slice *first) {
    struct kth_search *search = first->search;
    int64_t index = first - search->slices;
    if (search->slices_per_step == 0 || index % search->slices_per_step != 0)
        return;
    int64_t count = smaller(search->slices_per_step, search->slice_count - index);
    struct histogram histogram;
    clear_histogram(&histogram);
    int64_t earlier = counted_before(search, index);
    for (int64_t at = 0; at < count; at++) {
        if (search->pooled && search->guessed)
            pool_slice(selection, scratch, first + at,
                       earlier + (int64_t)(histogram.below + histogram.within));
        count_slice(selection, scratch, first + at, &histogram);
    }

    pthread_mutex_lock(&search->lock);
    add_histogram(&search->histogram, &histogram);
    search->furthest_counted = larger(search->furthest_counted, index);
    bool is_last = (search->slices_counted += count) == search->slice_count;
    pthread_mutex_unlock(&search->lock);
    if (!is_last)
        return;
    conclude_histogram(selection, search);
    /* Histograms this small are done before the other threads could join in. */
    while (!search->settled && items_in_histogram(search) <= MOST_COUNTED_ALONE) {
        for (int64_t at = 0; at < search->slice_count; at++)
            count_slice(selection, scratch, &search->slices[at], &search->histogram);
        conclude_histogram(selection, search);
    }
}

/* Room for what is likely to lie between two ranks of the sample, if that is little enough. */
static akd_status take_store(const struct cpu_selection *selection, struct kth_search *search,
                             struct store *store, int64_t low_rank, struct workspace *workspace,
                             struct failure *failure) {
    struct row_sample sample = row_sample(selection, search);
    int64_t count =
        smaller(sample_most_taken(sample, search->wanted) - larger(low_rank, 0) * sample.spacing,
                MOST_STORED_K_TIMES * search->wanted);
    if (count * STORE_SAVING > search->row.length)
        return AKD_OK;
    /* A pool also takes ties, in each thread until that sees that there are enough. */
    bool is_pool = store == &search->pool;
    int64_t ties = search->wanted + (selection->threads - 1) *
                                        smaller(search->wanted, MOST_STEP_SLICES * SLICE_LENGTH);
    count = is_pool ? smaller(count + ties, search->row.length / 2) : count;
    size_t bytes = candidates_capacity((size_t)count) * (size_t)selection->element_size;
    size_t positions =
        is_pool && !selection->job->output[OUTPUT_INDICES].is_unwanted ? (size_t)count : 0;
    char *memory = workspace_take(workspace, bytes + positions * sizeof(uint32_t), failure);
    if (!memory)
        return AKD_NO_MEMORY;
    store->room =
        (struct candidates){memory, positions ? (uint32_t *)(memory + bytes) : NULL, (size_t)count};
    return AKD_OK;
}

int64_t slices_in_row(const struct job *job, int64_t row) {
    return divide_up(larger(job_row(job, row).length, job->topk.k), SLICE_LENGTH);
}

akd_status search_init(struct kth_search *search, const struct cpu_selection *selection,
                       int64_t row, struct slice *slices, struct workspace *workspace,
                       struct failure *failure) {
    const struct job *job = selection->job;
    int64_t length = job_row(job, row).length;
    *search = (struct kth_search){.row = job_row(job, row),
                                  .wanted = smaller(job->topk.k, length),
                                  .slices = slices,
                                  .slice_count = slices_in_row(job, row),
                                  .range = {0, selection->worst_key},
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int64_t at = 0; at < search->slice_count; at++) {
        int64_t start = at * SLICE_LENGTH, count = larger(smaller(SLICE_LENGTH, length - start), 0);
        slices[at] = (struct slice){search, start, count, .within = count};
    }
    clear_histogram(&search->histogram);
    if (search->wanted == length) {
        search->histogram.within = (uint64_t)length;
        settle(search);
    }
    if (!is_sampled(search))
        return AKD_OK;
    search->sample = workspace_take(
        workspace, (size_t)(row_sample(selection, search).count * selection->element_size),
        failure);
    if (!search->sample)
        return AKD_NO_MEMORY;
    TRY(take_store(selection, search, &search->pool, 0, workspace, failure));
    search->pooled = search->pool.room.count > 0;
    return take_store(selection, search, &search->band,
                      sample_low_rank(row_sample(selection, search), search->wanted), workspace,
                      failure);
}

int64_t search_most_held(const struct kth_search *search) {
    int64_t stored = larger((int64_t)search->pool.room.count, (int64_t)search->band.room.count);
    return smaller(stored + CHUNK_LENGTH, SLICE_LENGTH);
}

int64_t search_most_read(const struct cpu_selection *selection, const struct kth_search *search) {
    return larger(CHUNK_LENGTH, is_sampled(search) ? row_sample(selection, search).count : 0);
}

int64_t search_store_bytes(const struct job *job) {
    int64_t stored =
        smaller(job_elements(job) / 2, MOST_STORED_K_TIMES * job_rows(job) * job->topk.k);
    int64_t sampled = smaller(job_elements(job), job_rows(job) * SEARCH_MOST_SAMPLED);
    return (stored + sampled) * job->input->item_bytes + stored * (int64_t)sizeof(uint32_t);
}
