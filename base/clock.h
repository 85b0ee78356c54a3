/* Time for deadlines and profiles. */
#ifndef AKD_CLOCK_H
#define AKD_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_MS INT64_C(1000000)

static inline int64_t clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline double microseconds_of(int64_t ns) {
    return (double)ns / 1000;
}

static inline struct timespec timespec_of(int64_t ns) {
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

#endif
