#include "cpu/statistics/brackets.h"

#include <math.h>

#include "cpu/elements.h"
#include "operations/statistics.h"

/* How far a bracket reaches to each side, in standard deviations of a rank in the sample. It then
 * misses once in 2,000 times. A second attempt reaches twice as far. */
#define DEVIATIONS 3.5

enum {
    MOST_ATTEMPTS = 2,
    /* A sample balances its own cache misses against the keys that its brackets let in. It takes
     * one of each so many keys, up to what a step can read. */
    SAMPLE_SPACING = 128,
    LEAST_SAMPLE = 1 << 10,
    MOST_SAMPLE = 1 << 14,
    /* A key with this many copies in the sample gets a bracket of its own, which only counts. */
    FREQUENT_COPIES = 8,
    MOST_BRACKETS = 3 * MOST_SELECTED_QUANTILES,

    /* Keys in a step, for a search with up to two brackets. */
    FILTERED_PER_STEP = 1 << 18,
    /* Keys that are cut at once. What all brackets keep is sorted out among them once there is as
     * much of it. Both stay in the first-level cache. */
    BATCH_KEYS = 2048
};

struct bracket {
    struct key_bracket keys;
    int64_t capacity; /* 0 for a single key, whose copies are only counted */
    char *kept;
    _Atomic int64_t below, within;
};

struct bracketed_row {
    int64_t index;
    int64_t population;
    _Atomic uint32_t missing; /* the set of ranks that are not found yet */
    struct ranked_keys wanted;
};

/* The keys that a search looks among: a row's elements, or what a bracket has kept. */
struct key_list {
    const char *kept; /* or NULL for the row */
    int64_t count;
    int64_t first_rank;
};

struct rank_search {
    struct bracketed_row *row;
    struct key_list list;
    uint32_t
        set; /* of ranks; 0 in a row's first search, which counts the NaNs that they depend on */
    int attempt;
    _Atomic int64_t nans;
    int64_t first_step, step_keys;
    int bracket_count;
    struct bracket brackets[MOST_BRACKETS]; /* ascending */
    struct bracketed_row own_row;           /* in a row's first search */
};

static int64_t key_size(const struct long_rows *rows) {
    return (int64_t)select_key_size(rows->request->rule.input);
}

static u64 top_key(const struct long_rows *rows) {
    return UINT64_MAX >> (64 - 8 * key_size(rows));
}

/* ---- Results ---- */

void place_results(const struct job *job, int64_t first_row, int64_t count, const char *results) {
    const struct operand *output = job->output;
    for (int64_t row = first_row; row < first_row + count; row++) {
        const int64_t start = job_packed_start(job, row, output->length);
        for (int64_t at = 0; at < output->length; at++, results += output->item_bytes)
            store_element(output->data, start + at * output->inner, output->item_bytes,
                          load_element(results, 0, output->item_bytes));
    }
}

static void write_row(const struct long_rows *rows, const struct bracketed_row *row) {
    u64 results[MOST_SELECTED_QUANTILES];
    rows->kernels->write(results, row->wanted.keys, row->population, rows->request);
    place_results(rows->job, row->index, 1, (char *)results);
}

/* ---- Sampling ---- */

struct key_sample {
    const char *keys;
    int64_t count, numbers;
    int64_t spacing;
    char *spare; /* has room for as many keys */
};

/* One item from each of `count` equal stretches. */
INLINE void read_sample(i64 size, char *restrict to, const char *from, int64_t stride,
                        struct key_sample sample, uint64_t seed) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    for (int64_t at = 0; at < sample.count; at++) {
        uint64_t mixed = (seed + (uint64_t)at) * golden_ratio;
        mixed = (mixed ^ mixed >> 32) * golden_ratio >> 32;
        int64_t place = at * sample.spacing + (int64_t)(mixed * (uint64_t)sample.spacing >> 32);
        store_sized(size, to, at, load_element(from, place * stride, size));
    }
}

/* Leaves the keys in `scratch.keys`. The seed has the list's address, which no input is built for.
 */
static struct key_sample take_sample(const struct long_rows *rows, const struct rank_search *search,
                                     struct select_scratch scratch) {
    const struct key_list list = search->list;
    const struct operand *input = rows->job->input;
    const int64_t wanted = smaller(larger(list.count / SAMPLE_SPACING, LEAST_SAMPLE), MOST_SAMPLE);
    struct key_sample sample = {
        .keys = scratch.keys, .spacing = divide_up(list.count, wanted), .spare = scratch.spare};
    sample.numbers = sample.count = list.count / sample.spacing;
    const char *from =
        list.kept ? list.kept : input_at(rows->job, job_row(rows->job, search->row->index), 0);
    const uint64_t seed =
        (uintptr_t)from +
        (uint64_t)(search->row->index * MOST_ATTEMPTS + search->attempt) * MOST_SAMPLE;
    FOR_SIZE(list.kept ? key_size(rows) : input->item_bytes, read_sample,
             list.kept ? scratch.keys : scratch.spare, from, list.kept ? 1 : input->stride, sample,
             seed);
    if (!list.kept)
        sample.numbers -= (int64_t)rows->kernels->encode(scratch.keys, scratch.spare,
                                                         (size_t)sample.count, rows->request);
    return sample;
}

static int64_t count_within(const struct long_rows *rows, struct key_sample sample,
                            struct key_bracket keys) {
    return (int64_t)rows->kernels->filter(sample.spare, sample.keys, (size_t)sample.count, keys);
}

/* Appends what the brackets so far leave of those keys. */
static void add_bracket(struct rank_search *search, struct key_bracket keys, bool keeps) {
    struct bracket *next = &search->brackets[search->bracket_count];
    if (search->bracket_count > 0) {
        const u64 taken = next[-1].keys.last;
        if (taken >= keys.last)
            return;
        keys.first = keys.first > taken ? keys.first : taken + 1;
    }
    *next = (struct bracket){.keys = keys, .capacity = keeps};
    search->bracket_count++;
}

/* A frequent key at either end is counted apart, so that ties take no room. So is the highest
 * key of all, which no cut can end above. */
static void add_brackets(const struct long_rows *rows, struct rank_search *search,
                         struct key_sample sample, struct key_bracket keys) {
    const struct key_bracket first = {keys.first, keys.first}, last = {keys.last, keys.last};
    if (keys.first == keys.last || count_within(rows, sample, first) >= FREQUENT_COPIES) {
        add_bracket(search, first, false);
        if (keys.first++ == keys.last)
            return;
    }
    bool is_apart =
        keys.last == top_key(rows) || count_within(rows, sample, last) >= FREQUENT_COPIES;
    keys.last -= is_apart;
    if (keys.first <= keys.last)
        add_bracket(search, keys, true);
    if (is_apart)
        add_bracket(search, last, false);
}

/* Lists where each quantile that the search wants lies in its list, from 0 to 1, in order. */
static int list_shares(const struct long_rows *rows, const struct rank_search *search,
                       double *shares) {
    int count = 0;
    for (size_t at = 0; at < rows->request->count; at++) {
        uint32_t own = search->set & 3U << 2 * at;
        if (search->set && !own)
            continue;
        double share = rows->request->levels[at];
        if (search->list.kept)
            share =
                (double)(search->row->wanted.ranks[__builtin_ctz(own)] - search->list.first_rank) /
                (double)search->list.count;
        share = fmin(fmax(share, 0), 1);
        int place = count++;
        for (; place > 0 && shares[place - 1] > share; place--)
            shares[place] = shares[place - 1];
        shares[place] = share;
    }
    return count;
}

static void choose_brackets(const struct long_rows *rows, struct rank_search *search,
                            struct key_sample sample, struct select_scratch scratch) {
    const double deviations = DEVIATIONS * (search->attempt + 1), numbers = (double)sample.numbers;
    double shares[MOST_SELECTED_QUANTILES];
    const int count = list_shares(rows, search, shares);
    struct ranked_keys ends;
    uint32_t inside = 0;
    for (int at = 0; at < 2 * count; at++) {
        /* The second term allows for the skew near either end. */
        double share = shares[at / 2];
        double reach = deviations * (sqrt(numbers * share * (1 - share)) + 1);
        ends.ranks[at] = (int64_t)floor(numbers * share + (at % 2 ? reach : -reach));
        ends.keys[at] = at % 2 ? rows->request->highest_key : 0;
        inside |= ends.ranks[at] >= 0 && ends.ranks[at] < sample.numbers ? 1U << at : 0;
    }
    char *copy = scratch.keys + MOST_SAMPLE * key_size(rows);
    memcpy(copy, sample.keys, (size_t)(sample.count * key_size(rows)));
    rows->kernels->select(&ends, inside, copy, (size_t)sample.count, 0, scratch.spare);
    for (int at = 0; at < 2 * count; at += 2)
        add_brackets(rows, search, sample, (struct key_bracket){ends.keys[at], ends.keys[at + 1]});

    for (int at = 0; at < search->bracket_count; at++) {
        struct bracket *bracket = &search->brackets[at];
        if (!bracket->capacity)
            continue;
        double sampled = (double)count_within(rows, sample, bracket->keys);
        double most = sampled + (deviations + 1) * (sqrt(sampled) + deviations);
        bracket->capacity = smaller((int64_t)most * sample.spacing, search->list.count);
    }
}

/* Adds a search to the next round. */
static struct rank_search *open_search(struct long_rows *rows, struct bracketed_row *row,
                                       struct key_list list, uint32_t set, int attempt) {
    struct rank_search *search = &rows->next_searches[rows->next_count++];
    search->row = row ? row : &search->own_row;
    search->list = list;
    search->set = set;
    search->attempt = attempt;
    search->bracket_count = 0;
    atomic_init(&search->nans, 0);
    return search;
}

void long_rows_add(struct long_rows *rows, int64_t row, struct select_scratch scratch) {
    const struct key_list whole = {.count = job_row(rows->job, row).length};
    struct rank_search *search = open_search(rows, NULL, whole, 0, 0);
    search->row->index = row;
    struct key_sample sample = take_sample(rows, search, scratch);
    /* A NaN that is not skipped settles the row, which then needs no bracket and no pass. */
    if (sample.numbers < sample.count && !rows->request->rule.skips_nan)
        search->nans = whole.count;
    else
        choose_brackets(rows, search, sample, scratch);
}

static void search_further(struct long_rows *rows, struct bracketed_row *row, struct key_list list,
                           uint32_t set, int attempt, struct select_scratch scratch) {
    struct rank_search *search = open_search(rows, row, list, set, attempt);
    choose_brackets(rows, search, take_sample(rows, search, scratch), scratch);
}

/* ---- Rounds ---- */

static akd_status make_room_for_searches(struct long_rows *rows, int64_t count,
                                         struct failure *failure) {
    rows->next_count = 0;
    rows->next_searches =
        workspace_take(rows->workspace, (size_t)count * sizeof(struct rank_search), failure);
    return rows->next_searches ? AKD_OK : AKD_NO_MEMORY;
}

static int64_t most_long_rows(const struct job *job) {
    return job->input->length > LONGEST_CACHED_LIST
               ? smaller(job_rows(job), job_elements(job) / LONGEST_CACHED_LIST)
               : 0;
}

akd_status long_rows_open(struct long_rows *rows, struct failure *failure) {
    return make_room_for_searches(rows, most_long_rows(rows->job), failure);
}

static int64_t kept_bytes(const struct long_rows *rows, const struct bracket *bracket) {
    return bracket->capacity ? bracket->capacity * key_size(rows) + SELECT_SPARE_BYTES : 0;
}

akd_status long_rows_begin_round(struct long_rows *rows, int64_t *steps, struct failure *failure) {
    rows->searches = rows->next_searches;
    rows->search_count = rows->next_count;
    struct rank_search *const end = rows->searches + rows->search_count;
    int64_t bytes = 0, further = 0;
    *steps = 0;
    if (rows->search_count == 0)
        return AKD_OK;
    for (struct rank_search *search = rows->searches; search < end; search++) {
        search->first_step = *steps;
        search->step_keys =
            search->bracket_count == 0
                ? search->list.count
                : FILTERED_PER_STEP / BATCH_KEYS / divide_up(search->bracket_count, 2) * BATCH_KEYS;
        *steps += divide_up(search->list.count, search->step_keys);
        further++;
        for (int at = 0; at < search->bracket_count; at++) {
            bytes += kept_bytes(rows, &search->brackets[at]);
            further += search->brackets[at].capacity > LONGEST_CACHED_LIST;
        }
    }
    char *kept = workspace_take(rows->workspace, (size_t)bytes, failure);
    if (!kept)
        return AKD_NO_MEMORY;
    for (struct rank_search *search = rows->searches; search < end; search++) {
        for (int at = 0; at < search->bracket_count; at++) {
            search->brackets[at].kept = kept;
            kept += kept_bytes(rows, &search->brackets[at]);
        }
    }
    return make_room_for_searches(rows, further, failure);
}

/* A bracket's width falls with the root of the sample's size. With its margin, and the brackets of
 * later rounds, it takes up to six times that part of its row. */
int64_t long_rows_workspace(const struct job *job) {
    const int64_t rows = most_long_rows(job), levels = job->output->length;
    if (rows == 0)
        return 0;
    const int64_t sample =
        smaller(larger(job_elements(job) / rows / SAMPLE_SPACING, LEAST_SAMPLE), MOST_SAMPLE);
    const double kept =
        (double)job_elements(job) * fmin(6 * (double)levels / sqrt((double)sample), 2);
    return (int64_t)kept * (int64_t)select_key_size(type_format(job->input->type)) +
           rows * (2 + levels) * (int64_t)sizeof(struct rank_search);
}

/* ---- Filtering ---- */

static struct rank_search *search_of_step(const struct long_rows *rows, int64_t step) {
    struct rank_search *search = rows->searches;
    for (int64_t left = rows->search_count; left > 1; left -= left / 2)
        search += search[left / 2].first_step <= step ? left / 2 : 0;
    return search;
}

/* Gives the cut's place. It may be the last one already. */
static size_t add_cut(struct key_cuts *cuts, u64 key, u64 end) {
    cuts->count += cuts->count == 0 || cuts->keys[cuts->count - 1] != key;
    const size_t last = cuts->count - 1;
    cuts->keys[last] = key;
    cuts->ends[last] = end;
    cuts->reached[last] = 0;
    return last;
}

/* Adds each key to its bracket's count, and to its list while that has room. */
static void hand_in(const struct long_rows *rows, struct rank_search *search, const char *keys,
                    size_t count, char *spare) {
    for (int at = 0; at < search->bracket_count; at++) {
        struct bracket *bracket = &search->brackets[at];
        if (!bracket->capacity)
            continue;
        const int64_t within = (int64_t)rows->kernels->filter(spare, keys, count, bracket->keys);
        const int64_t start = atomic_fetch_add(&bracket->within, within);
        if (start + within <= bracket->capacity)
            memcpy(bracket->kept + start * key_size(rows), spare,
                   (size_t)(within * key_size(rows)));
    }
}

/* Gives how many keys of the batch it has kept. */
static size_t cut_batch(const struct long_rows *rows, const struct rank_search *search,
                        int64_t start, size_t count, struct key_cuts *cuts, char *kept,
                        char *spare) {
    const struct operand *input = rows->job->input;
    const struct key_order of_keys = {0};
    if (search->list.kept)
        return rows->kernels->cut(kept, search->list.kept + start * key_size(rows), count, cuts,
                                  &of_keys);
    const char *elements = input_at(rows->job, job_row(rows->job, search->row->index), start);
    if (input->stride != 1) {
        gather_elements(rows->isa, spare, elements, input->stride, (int64_t)count,
                        input->item_bytes);
        elements = spare;
    }
    if (input->item_bytes == key_size(rows))
        return rows->kernels->cut(kept, elements, count, cuts, &rows->request->order);
    char *keys = spare + BATCH_KEYS * input->item_bytes;
    rows->kernels->encode(keys, elements, count, rows->request);
    return rows->kernels->cut(kept, keys, count, cuts, &of_keys);
}

/* Cuts the keys from `start` to before `end`, and hands in what is kept. */
static void cut_stretch(const struct long_rows *rows, struct rank_search *search, int64_t start,
                        int64_t end, struct key_cuts *cuts, struct select_scratch scratch) {
    for (size_t held = 0; start < end; start += BATCH_KEYS) {
        held += cut_batch(rows, search, start, (size_t)smaller(BATCH_KEYS, end - start), cuts,
                          scratch.keys + (int64_t)held * key_size(rows), scratch.spare);
        if (held >= BATCH_KEYS || start + BATCH_KEYS >= end) {
            hand_in(rows, search, scratch.keys, held, scratch.spare);
            held = 0;
        }
    }
}

void long_rows_filter(struct long_rows *rows, int64_t step, struct select_scratch scratch) {
    struct rank_search *search = search_of_step(rows, step);
    if (search->bracket_count == 0)
        return;
    /* A single key is counted by a second cut just above it, unless no key is higher. */
    struct key_cuts cuts;
    size_t places[MOST_BRACKETS];
    cuts.count = 0;
    for (int at = 0; at < search->bracket_count; at++) {
        const struct bracket *bracket = &search->brackets[at];
        places[at] =
            add_cut(&cuts, bracket->keys.first, bracket->capacity ? bracket->keys.last + 1 : 0);
        if (!bracket->capacity && bracket->keys.last < top_key(rows))
            add_cut(&cuts, bracket->keys.last + 1, 0);
    }
    const bool counts_nans = !search->set && rows->request->highest_key < top_key(rows);
    if (counts_nans)
        add_cut(&cuts, rows->request->highest_key + 1, 0);

    const int64_t start = (step - search->first_step) * search->step_keys;
    const int64_t end = smaller(start + search->step_keys, search->list.count);
    cut_stretch(rows, search, start, end, &cuts, scratch);
    for (int at = 0; at < search->bracket_count; at++) {
        struct bracket *bracket = &search->brackets[at];
        const u64 *reached = cuts.reached + places[at];
        bracket->below += end - start - (int64_t)*reached;
        if (!bracket->capacity)
            bracket->within += (int64_t)(*reached - (places[at] + 1 < cuts.count ? reached[1] : 0));
    }
    if (counts_nans)
        search->nans += (int64_t)cuts.reached[cuts.count - 1];
}

/* ---- Concluding ---- */

static void note_found(const struct long_rows *rows, struct bracketed_row *row, uint32_t set) {
    if (atomic_fetch_and(&row->missing, ~set) == set)
        write_row(rows, row);
}

/* Finds the ranks that a bracket holds, or starts a search for them. Gives their set. */
static uint32_t conclude_bracket(struct long_rows *rows, const struct rank_search *search,
                                 const struct bracket *bracket, struct select_scratch scratch) {
    struct bracketed_row *row = search->row;
    const struct key_list kept = {bracket->kept, bracket->within,
                                  search->list.first_rank + bracket->below};
    const uint32_t set = ranks_below(&row->wanted, search->set, kept.first_rank + kept.count) ^
                         ranks_below(&row->wanted, search->set, kept.first_rank);
    if (!set || (bracket->capacity && kept.count > bracket->capacity))
        return 0;
    if (bracket->capacity && kept.count > LONGEST_CACHED_LIST) {
        /* A list that has hardly shrunk counts as a miss, so that the rounds must end. */
        int attempt = kept.count > search->list.count / 8 * 7 ? search->attempt + 1 : 0;
        if (attempt == MOST_ATTEMPTS)
            return 0;
        search_further(rows, row, kept, set, attempt, scratch);
        return set;
    }
    if (bracket->capacity)
        rows->kernels->select(&row->wanted, set, bracket->kept, (size_t)kept.count, kept.first_rank,
                              scratch.spare);
    else
        give_key(&row->wanted, set, bracket->keys.first);
    note_found(rows, row, set);
    return set;
}

void long_rows_conclude(struct long_rows *rows, int64_t step, struct select_scratch scratch) {
    struct rank_search *search = &rows->searches[step];
    struct bracketed_row *row = search->row;
    if (!search->set) {
        row->population =
            quantile_population(rows->request->rule, search->list.count, search->nans);
        row->missing = search->set = place_quantiles(&row->wanted, row->population, rows->request);
        if (!search->set)
            write_row(rows, row);
    }
    uint32_t missed = search->set;
    for (int at = 0; at < search->bracket_count; at++)
        missed ^= conclude_bracket(rows, search, &search->brackets[at], scratch);
    if (missed && search->attempt + 1 == MOST_ATTEMPTS)
        rows->has_given_up = true;
    else if (missed)
        search_further(rows, row, search->list, missed, search->attempt + 1, scratch);
}
