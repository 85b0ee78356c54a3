/* A histogram of durations, in the buckets that the wire and the metrics have. */
#ifndef AKD_TIME_HISTOGRAM_H
#define AKD_TIME_HISTOGRAM_H

#include <stdint.h>

enum {
    TIME_BUCKETS = 20
};

/* It starts as zeros. */
struct time_histogram {
    uint64_t counts[TIME_BUCKETS];
    int64_t total_ns, longest_ns;
};

/* The longest time in that bucket. */
static inline int64_t time_bucket_bound_ns(int bucket) {
    static const int32_t bounds_us[TIME_BUCKETS - 1] = {
        10,    25,    50,     100,    250,    500,     1000,    2500,    5000,    10000,
        25000, 50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000};
    return bucket < TIME_BUCKETS - 1 ? INT64_C(1000) * bounds_us[bucket] : INT64_MAX;
}

static inline void time_histogram_add(struct time_histogram *histogram, int64_t ns) {
    int bucket = 0;
    while (ns > time_bucket_bound_ns(bucket))
        bucket++;
    histogram->counts[bucket]++;
    histogram->total_ns += ns;
    histogram->longest_ns = ns > histogram->longest_ns ? ns : histogram->longest_ns;
}

#endif
