/* Bare keys can be counted in three ways, and the quickest that catches most of them is taken: by
 * comparing each with a few pivots, in a window, or through a hash table of many pivots. A key
 * that fills much of the row is set aside before that, so that those ways have less to do. */
#include "simd/sort/pivots.h"

#include <string.h>

enum {
    /* A pivot that every key is compared with pays once it catches one key in this many... */
    PIVOT_RARITY = 48,
    /* ...or in this many, if the keys that are left must also be moved together. */
    COUNTED_PIVOT_RARITY = 12,
    /* A pass that sets the commonest key aside pays if that is one key in this many. */
    COMMONEST_RARITY = 4,
    /* Fewer copies in a sample may be chance. */
    PIVOT_MIN_COPIES = 3,
    /* A way of counting is good enough if it leaves under one key in this many. */
    LEFTOVER_RARITY = 8,
    /* A hash table has about this many slots for each pivot, and is the best of this many. */
    SLOTS_PER_PIVOT = 16,
    HASH_TRIALS = 4,
    MAX_SLOTS = 4096,
};

static size_t copies_at(struct sorted_sample sample, size_t first) {
    size_t end = first + 1;
    while (end < sample.count && sample.keys[end] == sample.keys[first])
        end++;
    return end - first;
}

/* Makes pivots of up to `most` keys that have `least` copies or more, and notes those copies in
 * `pivot_buckets`. Returns the samples so caught. */
static size_t choose_frequent_keys(struct classifier *classifier, struct sorted_sample sample,
                                   size_t least, size_t most) {
    for (;; least += least / 4 + 1) {
        size_t caught = 0, at = 0;
        u32 count = 0;
        for (size_t copies; at < sample.count; at += copies) {
            copies = copies_at(sample, at);
            if (copies < least)
                continue;
            if (count == most)
                break;
            classifier->pivots[count] = sample.keys[at];
            classifier->pivot_buckets[count++] = (u32)copies;
            caught += copies;
        }
        classifier->pivot_count = count;
        if (at == sample.count)
            return caught;
    }
}

static size_t choose_few_keys(struct classifier *classifier, struct sorted_sample sample,
                              size_t rarity, size_t most) {
    size_t least = sample.count / rarity;
    return choose_frequent_keys(classifier, sample,
                                least > PIVOT_MIN_COPIES ? least : PIVOT_MIN_COPIES, most);
}

/* The longest part of the sample that fits in a window. */
static struct sorted_sample find_window(struct sorted_sample sample, u32 widest) {
    struct sorted_sample best = {sample.keys, 0};
    for (size_t first = 0; first + best.count < sample.count; first++) {
        while (first + best.count < sample.count &&
               sample.keys[first + best.count] - sample.keys[first] < widest)
            best = (struct sorted_sample){sample.keys + first, best.count + 1};
    }
    return best;
}

static u64 least_of(u64 one, u64 other, u64 third) {
    one = one < other ? one : other;
    return one < third ? one : third;
}

/* Puts a window round those keys, with a margin, in place of the pivots that it holds. */
static void add_window(struct classifier *classifier, struct sorted_sample held,
                       const struct classifier_options *options) {
    u64 low = held.keys[0], high = held.keys[held.count - 1];
    u64 margin = (high - low) / 4 + 2, spare = options->widest_window - 1 - (high - low);
    u64 below = least_of(margin, low, spare);
    high += least_of(margin, options->key_max - high, spare - below);
    low -= below;

    u64 *pivots = classifier->pivots;
    u32 first = 0, count = classifier->pivot_count;
    while (first < count && pivots[first] < low)
        first++;
    u32 end = first;
    while (end < count && pivots[end] <= high)
        end++;
    memmove(pivots + first + 1, pivots + end, (count - end) * sizeof *pivots);
    pivots[first] = low;
    classifier->pivot_count += first + 1 - end;
    classifier->window = first;
    classifier->window_width = (u32)(high - low + 1);
}

/* Gives each slot the number of the most frequent of its pivots, and returns the others' samples.
 */
static size_t try_hash_factor(struct classifier *classifier, u32 factor) {
    const u32 *copies = classifier->pivot_buckets;
    u64 *slots = classifier->slots;
    size_t lost = 0;
    classifier->hash_factor = factor;
    for (u32 pivot = 0; pivot < classifier->pivot_count; pivot++)
        slots[pivot_slot(classifier, pivot)] = pivot;
    for (u32 pivot = 0; pivot < classifier->pivot_count; pivot++) {
        u64 *slot = &slots[pivot_slot(classifier, pivot)];
        *slot = copies[pivot] > copies[*slot] ? pivot : *slot;
    }
    for (u32 pivot = 0; pivot < classifier->pivot_count; pivot++)
        lost += slots[pivot_slot(classifier, pivot)] == pivot ? 0 : copies[pivot];
    return lost;
}

/* Pivots that find no slot are dropped. */
static void build_hash_table(struct classifier *classifier, size_t sample_count) {
    u64 slots = least_of(2 * SLOTS_PER_PIVOT * classifier->pivot_count, most_slots(sample_count),
                         MAX_SLOTS);
    classifier->hash_shift = (u32)__builtin_clz((u32)slots) + 1;
    classifier->slot_count = (UINT32_MAX >> classifier->hash_shift) + 1;
    u32 best = 0, kept = 0;
    size_t least_lost = SIZE_MAX;
    for (u32 trial = 0, factor = 0x9e3779b1; trial < HASH_TRIALS && least_lost > 0; trial++) {
        size_t lost = try_hash_factor(classifier, factor);
        best = lost < least_lost ? factor : best;
        least_lost = lost < least_lost ? lost : least_lost;
        factor *= 0x85ebca6b;
    }
    try_hash_factor(classifier, best);
    for (u32 pivot = 0; pivot < classifier->pivot_count; pivot++)
        if (classifier->slots[pivot_slot(classifier, pivot)] == pivot)
            classifier->pivots[kept++] = classifier->pivots[pivot];
    classifier->pivot_count = kept;
    for (size_t slot = 0; slot < classifier->slot_count; slot++)
        classifier->slots[slot] = classifier->pivots[0];
    for (u32 pivot = 0; pivot < kept; pivot++)
        classifier->slots[pivot_slot(classifier, pivot)] = classifier->pivots[pivot];
}

/* Leaves the commonest key only as many copies as make it a pivot, so that the way of counting
 * suits the other keys. */
static void thin_out_commonest(struct classifier *classifier, struct sorted_sample *sample) {
    size_t first = 0, most = 0;
    for (size_t at = 0, copies; at < sample->count; at += copies)
        if ((copies = copies_at(*sample, at)) > most)
            first = at, most = copies;
    if (most < sample->count / COMMONEST_RARITY)
        return;
    classifier->has_commonest = true;
    classifier->commonest = sample->keys[first];
    size_t kept = (sample->count - most) / (COUNTED_PIVOT_RARITY - 1) + PIVOT_MIN_COPIES + 1;
    memmove(sample->keys + first + kept, sample->keys + first + most,
            (sample->count - first - most) * sizeof *sample->keys);
    sample->count -= most - kept;
}

/* It has none if another key took its slot of the hash table. */
static void find_commonest_pivot(struct classifier *classifier) {
    u32 pivot = 0;
    while (pivot < classifier->pivot_count &&
           classifier->commonest - classifier->pivots[pivot] >= pivot_width(classifier, pivot))
        pivot++;
    classifier->commonest_pivot = pivot;
    classifier->has_commonest &= pivot < classifier->pivot_count;
}

/* Returns the sample, with fewer copies of some pivots. */
static struct sorted_sample choose_counted_keys(struct classifier *classifier,
                                                struct sorted_sample sample,
                                                const struct classifier_options *options) {
    /* A vector compares more keys at once the narrower they are. */
    size_t few = options->key_max > UINT32_MAX ? 16 : options->key_max > UINT16_MAX ? 20 : 32;
    size_t singles = 0;
    for (size_t at = 0, copies; at < sample.count; at += copies) {
        copies = copies_at(sample, at);
        singles += copies == 1;
    }
    if (singles == 0 && choose_frequent_keys(classifier, sample, 1, few) == sample.count)
        return sample;
    thin_out_commonest(classifier, &sample);
    size_t spare = sample.count / LEFTOVER_RARITY;
    struct sorted_sample held = find_window(sample, options->widest_window);
    size_t caught = choose_few_keys(classifier, sample, COUNTED_PIVOT_RARITY, few);
    /* The keys that were seen once tell the share of those that were not seen. */
    bool hashable = singles < spare;
    if (held.count >= (hashable ? sample.count - spare : sample.count / 2)) {
        add_window(classifier, held, options);
    } else if (hashable && caught < sample.count - spare) {
        choose_frequent_keys(classifier, sample, 1, most_pivots(sample.count));
        build_hash_table(classifier, sample.count);
    }
    find_commonest_pivot(classifier);
    return sample;
}

struct sorted_sample choose_pivots(struct classifier *classifier, struct sorted_sample sample,
                                   const struct classifier_options *options) {
    if (options->bare)
        sample = choose_counted_keys(classifier, sample, options);
    else
        choose_few_keys(classifier, sample, PIVOT_RARITY, CLASSIFIER_FEW_PIVOTS / 2);
    if (!classifier->pivot_count)
        return sample;
    size_t left = 0;
    for (size_t at = 0, pivot = 0; at < sample.count; at++) {
        while (pivot + 1 < classifier->pivot_count &&
               classifier->pivots[pivot + 1] <= sample.keys[at])
            pivot++;
        if (sample.keys[at] - classifier->pivots[pivot] >= pivot_width(classifier, (u32)pivot))
            sample.keys[left++] = sample.keys[at];
    }
    return (struct sorted_sample){sample.keys, left};
}
