/* How a test program says that it left something out. scripts/skips.py reads these lines. */
#ifndef AKD_SKIP_H
#define AKD_SKIP_H

#include <stdio.h>

/* The exit status of a program in which something was skipped, and nothing failed. */
enum {
    EXIT_SKIPPED = 77
};

static inline void print_skip(const char *test, const char *need) {
    printf("SKIPPED %s: needs %s\n", test, need);
    fflush(stdout);
}

#endif
