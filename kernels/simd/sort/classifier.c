/* Segments are found by splitting, each time where that most lowers the mean logarithm of the
 * buckets' sizes, which is what the time to sort them depends on. */
#include "simd/sort/classifier.h"

#include <math.h>
#include <string.h>

#include "simd/sort/pivots.h"

enum {
    SUMMARY_MAX = INT32_MAX - 1,
    /* Segments start at these many sampled keys or fewer, so that few rest on chance. */
    MAX_KNOTS = 128,
    KNOT_MIN_SPACING = 8,
    /* One key in this many, at each end, may be taken for an outlier... */
    OUTLIER_RARITY = 128,
    /* ...if the rest then lie in this small a part of the range. */
    OUTLIER_DISTANCE = 16,
};

/* In bits over the whole sample. Chance alone gains about half this. */
#define MIN_SPLIT_GAIN 10.0F

/* Sampled summaries, with the number of samples below each. The last is past the top. */
struct knots {
    u32 summaries[MAX_KNOTS + 2], below[MAX_KNOTS + 2];
    int count;
};

struct knot_span {
    int first, end, split; /* knots */
    float gain;            /* of that split */
};

static u32 summary_of(const struct classifier *classifier, u64 key) {
    u64 summary = (key > classifier->lowest ? key - classifier->lowest : 0) >> classifier->shift;
    return summary < classifier->top ? (u32)summary : classifier->top;
}

static u32 bucket_in(const struct classifier *classifier, int segment, u32 summary) {
    float distance = (float)((i32)summary - classifier->starts[segment]);
    return (u32)(classifier->bases[segment] + (i32)(distance * classifier->scales[segment]));
}

static u32 bucket_of(const struct classifier *classifier, u64 key) {
    u32 summary = summary_of(classifier, key);
    int segment = classifier->segments - 1;
    while ((u32)classifier->starts[segment] > summary)
        segment--;
    return bucket_in(classifier, segment, summary);
}

/* The summaries' range is the sample's, less its outliers, and with one more at each end for the
 * keys that lie outside. A marker for missing values is an outlier however frequent it is. */
static void choose_range(struct classifier *classifier, struct sorted_sample sample, u64 key_max) {
    const u64 *keys = sample.keys;
    size_t last = sample.count - 1, low = sample.count / OUTLIER_RARITY + 1, high = last - low;
    while (low < high && keys[low] == keys[0])
        low++;
    while (low < high && keys[high] == keys[last])
        high--;
    u64 inner = keys[high] - keys[low];
    u64 lowest = (keys[low] - keys[0]) / OUTLIER_DISTANCE > inner ? keys[low] : keys[0];
    u64 highest = (keys[last] - keys[high]) / OUTLIER_DISTANCE > inner ? keys[high] : keys[last];

    u32 shift = 0;
    while ((highest - lowest) >> shift > SUMMARY_MAX - 2)
        shift++;
    classifier->shift = shift;
    classifier->lowest = lowest - (lowest > 0);
    classifier->top =
        (u32)((highest - classifier->lowest) >> shift) + (!shift && highest < key_max);
}

static void find_knots(const struct classifier *classifier, struct sorted_sample sample,
                       struct knots *knots) {
    u32 spacing = (u32)(sample.count + MAX_KNOTS - 1) / MAX_KNOTS;
    spacing = spacing > KNOT_MIN_SPACING ? spacing : KNOT_MIN_SPACING;
    int last = 0;
    knots->summaries[0] = knots->below[0] = 0;
    for (u32 below = spacing; below < sample.count; below += spacing) {
        u32 summary = summary_of(classifier, sample.keys[below]);
        if (summary > knots->summaries[last]) {
            knots->summaries[++last] = summary;
            knots->below[last] = below;
        }
    }
    knots->summaries[++last] = classifier->top + 1;
    knots->below[last] = (u32)sample.count;
    knots->count = last + 1;
}

/* The bits that it takes to place the samples between two knots, if they are taken to be even. */
static float span_cost(const struct knots *knots, int first, int end) {
    float samples = (float)(knots->below[end] - knots->below[first]);
    return samples * log2f((float)(knots->summaries[end] - knots->summaries[first]) / samples);
}

static struct knot_span best_split(const struct knots *knots, int first, int end) {
    struct knot_span span = {first, end, first, 0};
    float whole = span_cost(knots, first, end);
    for (int split = first + 1; split < end; split++) {
        float gain = whole - span_cost(knots, first, split) - span_cost(knots, split, end);
        if (gain > span.gain)
            span = (struct knot_span){first, end, split, gain};
    }
    return span;
}

/* Returns the number of spans, which are in order. */
static int split_spans(const struct knots *knots, struct knot_span *spans, int most) {
    spans[0] = best_split(knots, 0, knots->count - 1);
    int count = 1;
    for (; count < most; count++) {
        struct knot_span *best = spans;
        for (struct knot_span *span = spans; span < spans + count; span++)
            best = span->gain > best->gain ? span : best;
        if (best->gain < MIN_SPLIT_GAIN)
            break;
        memmove(best + 1, best, (size_t)(spans + count - best) * sizeof *spans);
        best[0] = best_split(knots, best[1].first, best[1].split);
        best[1] = best_split(knots, best[1].split, best[1].end);
    }
    return count;
}

/* Appends the summaries from `start` to before `end`, in about `share` buckets. */
static void add_segment(struct classifier *classifier, u32 start, u32 end, float share) {
    int segment = classifier->segments++;
    classifier->starts[segment] = (i32)start;
    classifier->bases[segment] = (i32)classifier->buckets;
    classifier->scales[segment] = fminf(1, share / (float)(end - start));
    classifier->buckets = bucket_in(classifier, segment, end - 1) + 1;
}

static void add_segments(struct classifier *classifier, struct sorted_sample sample,
                         float per_sample, int most) {
    struct knots knots;
    struct knot_span spans[CLASSIFIER_SEGMENTS];
    find_knots(classifier, sample, &knots);
    int count = split_spans(&knots, spans, most);
    for (const struct knot_span *span = spans; span < spans + count; span++)
        add_segment(classifier, knots.summaries[span->first], knots.summaries[span->end],
                    per_sample * (float)(knots.below[span->end] - knots.below[span->first]));
}

static bool choose_pure_buckets(struct classifier *classifier, struct sorted_sample sample,
                                const struct classifier_options *options) {
    choose_range(classifier, sample, options->key_max);
    if (classifier->top >= options->pure_buckets)
        return false;
    add_segment(classifier, 0, classifier->top + 1, (float)options->pure_buckets);
    classifier->first_pure = classifier->lowest > 0;
    classifier->end_pure =
        classifier->top + (classifier->lowest + classifier->top == options->key_max);
    return true;
}

static void build_search_tree(struct classifier *classifier) {
    for (int level = 0; level < CLASSIFIER_LEVELS; level++) {
        for (int node = 0; node < 1 << level; node++) {
            int segment = (2 * node + 1) << (CLASSIFIER_LEVELS - 1 - level);
            classifier->tree[level][node] =
                segment < classifier->segments ? classifier->starts[segment] - 1 : INT32_MAX;
        }
    }
}

size_t classifier_bytes(size_t sample_count) {
    return most_pivots(sample_count) * (sizeof(u64) + sizeof(u32)) +
           most_slots(sample_count) * sizeof(u64);
}

void classifier_build(struct classifier *classifier, void *memory, u64 *sorted, size_t sample_count,
                      const struct classifier_options *options) {
    struct sorted_sample sample = {sorted, sample_count};
    *classifier = (struct classifier){.slots = memory};
    classifier->pivots = classifier->slots + most_slots(sample_count);
    classifier->pivot_buckets = (u32 *)(classifier->pivots + most_pivots(sample_count));
    if (choose_pure_buckets(classifier, sample, options))
        return;
    sample = choose_pivots(classifier, sample, options);
    if (sample.count < KNOT_MIN_SPACING) {
        add_segment(classifier, 0, classifier->top + 1, 0);
    } else {
        choose_range(classifier, sample, options->key_max);
        add_segments(classifier, sample, (float)options->buckets / (float)sample_count,
                     options->most_segments);
    }
    build_search_tree(classifier);
    for (u32 at = 0; at < classifier->pivot_count; at++)
        classifier->pivot_buckets[at] = bucket_of(classifier, classifier->pivots[at]) + 2 * at + 1;
    classifier->buckets += 2 * classifier->pivot_count;
}

void classifier_find_buckets(const struct classifier *classifier, const u64 *sorted, size_t count,
                             u32 *buckets) {
    const u64 *pivots = classifier->pivots;
    u32 below = 0;
    for (size_t at = 0; at < count; at++) {
        u64 key = sorted[at];
        while (below < classifier->pivot_count && key >= pivots[below] &&
               key - pivots[below] >= pivot_width(classifier, below))
            below++;
        bool is_pivot = below < classifier->pivot_count && key >= pivots[below];
        buckets[at] =
            is_pivot ? classifier->pivot_buckets[below] : bucket_of(classifier, key) + 2 * below;
    }
}
