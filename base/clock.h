/* Time for deadlines and profiles. */
#ifndef AKD_CLOCK_H
#define AKD_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_MS INT64_C(1000000)
#define NO_DEADLINE INT64_MAX

static inline int64_t clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* NO_DEADLINE if `seconds` is negative, or is over 30 years. */
static inline int64_t deadline_after(double seconds) {
    const double longest = 1e9;
    return seconds >= 0 && seconds < longest ? clock_ns() + (int64_t)(seconds * NS_PER_SECOND)
                                             : NO_DEADLINE;
}

static inline double microseconds_of(int64_t ns) {
    return (double)ns / 1000;
}

static inline struct timespec timespec_of(int64_t ns) {
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

#endif
