#include "cpu/topk/search.h"

#include <stdatomic.h>
#include <string.h>

#include "cpu/topk/sample.h"

enum {
    /* A pool or a band pays if it is this many times smaller than its row. */
    STORE_SAVING = 4,
    /* Neither is ever more than this many times k. */
    MOST_STORED_K_TIMES = 32,
    /* Keys that one thread counts in about 20 µs. */
    MOST_COUNTED_ALONE = 1 << 16,
    /* A step of a census takes up to this many slices' worth, to pay for adding up its bins. */
    MOST_STEP_SLICES = 4,
};

static bool is_sampled(const struct search *search) {
    return search->wanted < search->row.length && search->row.length > UNSAMPLED_LENGTH;
}

static struct sample row_sample(const struct selection *selection, const struct search *search) {
    return sample_of(input_at(selection->job, search->row, 0), search->row.length, search->wanted,
                     SEARCH_MOST_SAMPLED, 0);
}

void guess_range(const struct selection *selection, struct desk *desk, struct search *search) {
    if (!is_sampled(search))
        return;
    struct sample sample = row_sample(selection, search);
    sample_read(selection, desk, search->row, sample);
    uint64_t first = sample_key(selection, desk, sample_low_rank(sample, search->wanted));
    uint64_t last = sample_key(selection, desk, sample_high_rank(sample, search->wanted));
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
static void pool_slice(const struct selection *selection, struct desk *desk, struct slice *slice,
                       int64_t earlier) {
    struct search *search = slice->search;
    if (!store_holds_all(&search->pool))
        return;
    struct desk sieve = *desk;
    sieve.held = (struct candidates){desk->held.elements,
                                     search->pool.room.positions ? desk->held.positions : NULL, 0};
    int64_t done = sift_part(selection, &sieve, (size_t)larger(search->wanted - earlier, 0),
                             search->row, slice->start, slice->length, 0, search->range.last);
    if (search->range.last > 0)
        sift_part(selection, &sieve, search->pool.room.count + 1, search->row, slice->start + done,
                  slice->length - done, (uint32_t)done, search->range.last - 1);
    slice->pooled = store_add(&search->pool, &sieve.held, (size_t)selection->element_size);
}

static struct candidates chunk_of(const struct candidates *all, int64_t at, int64_t size) {
    if (at >= (int64_t)all->count)
        return (struct candidates){0};
    return (struct candidates){(char *)all->elements + at * size,
                               all->positions ? all->positions + at : NULL,
                               (size_t)smaller(CHUNK_LENGTH, (int64_t)all->count - at)};
}

struct candidates read_chunk(const struct selection *selection, const struct desk *desk,
                             const struct slice *slice, int64_t at) {
    if (slice->search->pooled)
        return chunk_of(&slice->pooled, at, selection->element_size);
    if (at >= slice->length)
        return (struct candidates){0};
    int64_t count = smaller(CHUNK_LENGTH, slice->length - at);
    return (struct candidates){
        (void *)packed_part(selection, desk, slice->search->row, slice->start + at, count), NULL,
        (size_t)count};
}

static void clear_census(struct census *census) {
    *census = (struct census){.seen = {UINT64_MAX, 0}};
}

/* Gives each slice its ranks: for all below the range, and the earliest within it. They add up to
 * what the row wants even if the input has changed under the census. */
static void settle(struct search *search) {
    int64_t rank = 0, ties = larger(search->wanted - (int64_t)search->census.below, 0);
    bool all_within = ties == (int64_t)search->census.within;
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

/* The part of the range that holds the k-th key, going by the census. */
static struct key_range narrowed(const struct search *search) {
    const struct census *census = &search->census;
    uint64_t bin = 0, taken = census->below + census->bins[0];
    while (taken < (uint64_t)search->wanted)
        taken += census->bins[++bin];
    unsigned shift = census_shift(search->range);
    uint64_t first = search->range.first + (bin << shift), span = (UINT64_C(1) << shift) - 1;
    return (struct key_range){first > census->seen.first ? first : census->seen.first,
                              span < census->seen.last - first ? first + span : census->seen.last};
}

static void narrow_or_settle(const struct selection *selection, struct search *search) {
    int64_t below = (int64_t)search->census.below, through = below + (int64_t)search->census.within;
    if (search->census.seen.first == search->census.seen.last)
        search->range = search->census.seen;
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

/* If the pool has failed, the census must be taken again, of the row itself. */
static void conclude_census(const struct selection *selection, struct search *search) {
    if (search->pooled &&
        (!store_holds_all(&search->pool) || search->pool.used < (size_t)search->wanted)) {
        search->pooled = false;
        search->band.used = 0;
    } else {
        narrow_or_settle(selection, search);
    }
    search->slices_counted = 0;
    clear_census(&search->census);
}

static void add_census(struct census *total, const struct census *part) {
    total->below += part->below;
    total->within += part->within;
    census_widen(total, part->seen);
    for (size_t bin = 0; part->within && bin < CENSUS_BINS; bin++)
        total->bins[bin] += part->bins[bin];
}

/* Adds a slice to a census. */
static void count_slice(const struct selection *selection, struct desk *desk, struct slice *slice,
                        struct census *census) {
    struct search *search = slice->search;
    uint64_t below = census->below, within = census->within;
    census->below += search->banded ? (uint64_t)slice->below_band : 0;
    size_t band_room = search->guessed ? search->band.room.count : 0;
    desk->held.count = 0;
    for (int64_t at = 0;; at += CHUNK_LENGTH) {
        struct candidates chunk = search->banded
                                      ? chunk_of(&slice->band, at, selection->element_size)
                                      : read_chunk(selection, desk, slice, at);
        if (chunk.count == 0)
            break;
        selection->kernels->count(census, search->range, &desk->held, &chunk, &selection->order,
                                  desk->work);
        desk->held.count = (size_t)smaller((int64_t)desk->held.count, (int64_t)band_room + 1);
    }
    slice->below = (int64_t)(census->below - below);
    slice->within = (int64_t)(census->within - within);
    if (band_room > 0) {
        slice->below_band = slice->below;
        slice->band = store_add(&search->band, &desk->held, (size_t)selection->element_size);
    }
}

static int64_t items_in_census(const struct search *search) {
    if (search->banded)
        return (int64_t)search->band.used;
    return search->pooled && !search->guessed ? (int64_t)search->pool.used : search->row.length;
}

void begin_census(const struct selection *selection, struct search *search) {
    int64_t items = items_in_census(search), per_slice = larger(items / search->slice_count, 1);
    int64_t per_step =
        step_length(items, selection->threads, SLICE_LENGTH, MOST_STEP_SLICES * SLICE_LENGTH);
    search->slices_per_step = search->settled ? 0 : larger(per_step / per_slice, 1);
}

/* How many candidates are known to lie before a slice. */
static int64_t counted_before(struct search *search, int64_t index) {
    pthread_mutex_lock(&search->lock);
    uint64_t count =
        search->furthest_counted < index ? search->census.below + search->census.within : 0;
    pthread_mutex_unlock(&search->lock);
    return (int64_t)count;
}

void count_slices(const struct selection *selection, struct desk *desk, struct slice *first) {
    struct search *search = first->search;
    int64_t index = first - search->slices;
    if (search->slices_per_step == 0 || index % search->slices_per_step != 0)
        return;
    int64_t count = smaller(search->slices_per_step, search->slice_count - index);
    struct census census;
    clear_census(&census);
    int64_t earlier = counted_before(search, index);
    for (int64_t at = 0; at < count; at++) {
        if (search->pooled && search->guessed)
            pool_slice(selection, desk, first + at,
                       earlier + (int64_t)(census.below + census.within));
        count_slice(selection, desk, first + at, &census);
    }

    pthread_mutex_lock(&search->lock);
    add_census(&search->census, &census);
    search->furthest_counted = larger(search->furthest_counted, index);
    bool is_last = (search->slices_counted += count) == search->slice_count;
    pthread_mutex_unlock(&search->lock);
    if (!is_last)
        return;
    conclude_census(selection, search);
    /* Censuses this small are done before the other threads could join in. */
    while (!search->settled && items_in_census(search) <= MOST_COUNTED_ALONE) {
        for (int64_t at = 0; at < search->slice_count; at++)
            count_slice(selection, desk, &search->slices[at], &search->census);
        conclude_census(selection, search);
    }
}

/* Room for what is likely to lie between two ranks of the sample, if that is little enough. */
static akd_status take_store(const struct selection *selection, struct search *search,
                             struct store *store, int64_t low_rank, struct workspace *workspace,
                             struct failure *failure) {
    struct sample sample = row_sample(selection, search);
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

akd_status search_init(struct search *search, const struct selection *selection, int64_t row,
                       struct slice *slices, struct workspace *workspace, struct failure *failure) {
    const struct job *job = selection->job;
    int64_t length = job_row(job, row).length;
    *search = (struct search){.row = job_row(job, row),
                              .wanted = smaller(job->topk.k, length),
                              .slices = slices,
                              .slice_count = slices_in_row(job, row),
                              .range = {0, selection->worst_key},
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int64_t at = 0; at < search->slice_count; at++) {
        int64_t start = at * SLICE_LENGTH, count = larger(smaller(SLICE_LENGTH, length - start), 0);
        slices[at] = (struct slice){search, start, count, .within = count};
    }
    clear_census(&search->census);
    if (search->wanted == length) {
        search->census.within = (uint64_t)length;
        settle(search);
    }
    if (!is_sampled(search))
        return AKD_OK;
    TRY(take_store(selection, search, &search->pool, 0, workspace, failure));
    search->pooled = search->pool.room.count > 0;
    return take_store(selection, search, &search->band,
                      sample_low_rank(row_sample(selection, search), search->wanted), workspace,
                      failure);
}

int64_t search_most_held(const struct search *search) {
    int64_t stored = larger((int64_t)search->pool.room.count, (int64_t)search->band.room.count);
    return smaller(stored + CHUNK_LENGTH, SLICE_LENGTH);
}

int64_t search_most_read(const struct selection *selection, const struct search *search) {
    return larger(CHUNK_LENGTH, is_sampled(search) ? row_sample(selection, search).count : 0);
}
