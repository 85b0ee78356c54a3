/* Finds where each part of the sorted array begins in this rank's runs, as in Harsh, Kale and
 * Solomonik, "Histogram Sort with Sampling", 2019.
 *
 * An item is known by its key and its position among all ranks' runs. No two are equal, so a
 * splitter can fall anywhere, among tied keys too, and ties keep their order. Each splitter is
 * bracketed by two items whose places in the sorted array are known. In a round, the ranks sample
 * the items that lie inside open brackets, and add up how many of their own come before each
 * sample; that histogram narrows every bracket. A share's splitter is found exactly, and a slice's
 * only roughly. */
#include <stdlib.h>
#include <string.h>

#include "sorting.h"

enum {
    /* A round narrows a bracket by about half the number of samples that fall in it. */
    SAMPLES_PER_RANK = 64,
    MIN_SAMPLES = 1024,
    /* A slice may begin early by its length over this. */
    SLICE_SLACK = 2
};

struct splitter {
    uint64_t place; /* of its key, in the order */
    int64_t position;
};

struct bracket_end {
    int64_t before; /* items on all ranks */
    int64_t in_runs[RUN_COUNT];
};

struct splitter_bounds {
    int64_t target, slack;
    struct bracket_end low,
        high; /* low.before <= target < high.before, unless the target is the end */
};

struct splitter_search {
    struct mpi_sorting *sorting;
    struct splitter_bounds *brackets;
    int64_t bracket_count;
    int max_samples, sample_count;
    struct splitter *samples;
    struct bracket_end *bounds; /* for each sample */
    int64_t *histogram;
    uint64_t round;
};

static const char *key_at(const struct mpi_sorting *sorting, int64_t index) {
    return items_from(sorting, sorting->runs, index).keys;
}

/* Where `item` would go in a stretch of one run. */
static int64_t locate(const struct mpi_sorting *sorting, int64_t start, int64_t end,
                      struct splitter item) {
    int64_t index = item.position - sorting->team.first;
    if (index >= start && index < end)
        return index;
    bool follows_ties = index >= end;
    if (follows_ties && item.place == UINT64_MAX)
        return end;
    return start + sorted_count_below(&sorting->order, key_at(sorting, start), end - start,
                                      item.place + follows_ties);
}

/* The middle sample halves the search for the others, which are in order. */
static void locate_samples(struct splitter_search *search, int run, int first, int count,
                           int64_t start, int64_t end) {
    if (count == 0)
        return;
    int middle = first + count / 2;
    int64_t index = locate(search->sorting, start, end, search->samples[middle]);
    search->bounds[middle].in_runs[run] = index;
    search->histogram[middle] += index - search->sorting->run_starts[run];
    locate_samples(search, run, first, count / 2, start, index);
    locate_samples(search, run, middle + 1, (count - 1) / 2, index, end);
}

static void open_brackets(struct splitter_search *search) {
    const struct mpi_sorting *sorting = search->sorting;
    struct bracket_end start = {0}, end = {.before = sorting->team.total};
    for (int run = 0; run < RUN_COUNT; run++) {
        start.in_runs[run] = sorting->run_starts[run];
        end.in_runs[run] = sorting->run_starts[run + 1];
    }
    for (int64_t part = 0; part < search->bracket_count; part++) {
        int64_t slices = sorting->slice_count, slice = part % slices;
        const int64_t *share = &sorting->shares[part / slices];
        int64_t length = slice ? share[1] - share[0] : 0;
        int64_t target = share[0] + length * slice / slices;
        search->brackets[part] = (struct splitter_bounds){target, length / slices / SLICE_SLACK,
                                                          target == end.before ? end : start, end};
    }
}

/* Brackets are in order, and two are either the same or apart. This skips to the next that is open
 * and differs from `last`, which may be NULL. NULL at the end. */
static const struct splitter_bounds *next_open(const struct splitter_search *search,
                                               const struct splitter_bounds *last) {
    const struct splitter_bounds *end = search->brackets + search->bracket_count;
    for (const struct splitter_bounds *next = last ? last + 1 : search->brackets; next < end;
         next++)
        if (next->target - next->low.before > next->slack &&
            (!last || next->low.before != last->low.before))
            return next;
    return NULL;
}

/* The pool is cut into equal strata, and one item is drawn from each. Every rank draws the same. */
static int64_t draw(const struct splitter_search *search, int64_t pool, int sample) {
    int64_t start = (int64_t)((__int128)pool * sample / search->sample_count);
    int64_t end = (int64_t)((__int128)pool * (sample + 1) / search->sample_count);
    uint64_t hash = (search->round << 32 | (uint64_t)sample) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return start + (int64_t)((hash ^ hash >> 32) % (uint64_t)(end - start));
}

/* The pool is all items in open brackets, in rank order. Each sample comes from its one owner. */
static bool share_samples(struct splitter_search *search, int64_t pool, int64_t own) {
    struct mpi_sorting *sorting = search->sorting;
    struct team *team = &sorting->team;
    int64_t passed;
    if (!team_check_mpi(team, MPI_Scan(&own, &passed, 1, MPI_INT64_T, MPI_SUM, team->comm)))
        return false;
    passed -= own;
    search->sample_count = (int)smaller(pool, search->max_samples);
    int sample = 0;
    for (int at = 0; at < search->sample_count; at++) {
        search->samples[at] = (struct splitter){0};
        sample += draw(search, pool, at) < passed;
    }
    for (const struct splitter_bounds *open = NULL; (open = next_open(search, open));) {
        for (int run = 0; run < RUN_COUNT; run++) {
            int64_t low = open->low.in_runs[run], high = open->high.in_runs[run];
            for (; sample < search->sample_count; sample++) {
                int64_t index = low + draw(search, pool, sample) - passed;
                if (index >= high)
                    break;
                search->samples[sample] = (struct splitter){
                    sorted_place(&sorting->order, key_at(sorting, index)), team->first + index};
            }
            passed += high - low;
        }
    }
    return team_check_mpi(team,
                          MPI_Allreduce(MPI_IN_PLACE, search->samples, 2 * search->sample_count,
                                        MPI_UINT64_T, MPI_BOR, team->comm));
}

static int compare_items(const void *left, const void *right) {
    const struct splitter *one = left, *other = right;
    if (one->place != other->place)
        return one->place < other->place ? -1 : 1;
    return (one->position > other->position) - (one->position < other->position);
}

static bool share_histogram(struct splitter_search *search) {
    struct mpi_sorting *sorting = search->sorting;
    qsort(search->samples, (size_t)search->sample_count, sizeof *search->samples, compare_items);
    memset(search->histogram, 0, (size_t)search->sample_count * sizeof *search->histogram);
    for (int run = 0; run < RUN_COUNT; run++)
        locate_samples(search, run, 0, search->sample_count, sorting->run_starts[run],
                       sorting->run_starts[run + 1]);
    return team_check_mpi(&sorting->team,
                          MPI_Allreduce(MPI_IN_PLACE, search->histogram, search->sample_count,
                                        MPI_INT64_T, MPI_SUM, sorting->team.comm));
}

static void narrow_brackets(struct splitter_search *search) {
    for (int sample = 0; sample < search->sample_count; sample++)
        search->bounds[sample].before = search->histogram[sample];
    const struct bracket_end *above = search->bounds, *end = above + search->sample_count;
    for (int64_t part = 0; part < search->bracket_count; part++) {
        struct splitter_bounds *bracket = &search->brackets[part];
        while (above < end && above->before <= bracket->target)
            above++;
        if (above > search->bounds && above[-1].before > bracket->low.before)
            bracket->low = above[-1];
        if (above < end && above->before < bracket->high.before)
            bracket->high = *above;
    }
}

static bool run_round(struct splitter_search *search) {
    int64_t pool = 0, own = 0;
    for (const struct splitter_bounds *open = NULL; (open = next_open(search, open));) {
        pool += open->high.before - open->low.before;
        for (int run = 0; run < RUN_COUNT; run++)
            own += open->high.in_runs[run] - open->low.in_runs[run];
    }
    search->round++;
    if (!share_samples(search, pool, own) || !share_histogram(search))
        return false;
    narrow_brackets(search);
    return true;
}

bool find_cuts(struct mpi_sorting *sorting) {
    struct team *team = &sorting->team;
    struct splitter_search search = {.sorting = sorting,
                                     .bracket_count = part_count(sorting) + 1,
                                     .max_samples =
                                         (int)larger(MIN_SAMPLES, SAMPLES_PER_RANK * team->size)};
    search.brackets = team_take(team, search.bracket_count, sizeof *search.brackets);
    search.samples = team_take(team, search.max_samples, sizeof *search.samples);
    search.bounds = team_take(team, search.max_samples, sizeof *search.bounds);
    search.histogram = team_take(team, search.max_samples, sizeof *search.histogram);
    sorting->cuts = team_take(team, search.bracket_count, sizeof *sorting->cuts);
    if (!team_agree(team))
        return false;
    open_brackets(&search);
    while (next_open(&search, NULL))
        if (!run_round(&search))
            return false;
    for (int64_t part = 0; part < search.bracket_count; part++)
        for (int run = 0; run < RUN_COUNT; run++)
            sorting->cuts[part][run] = search.brackets[part].low.in_runs[run];
    return true;
}
