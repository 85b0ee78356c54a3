/* The calls that a stand-in library has had so far. A test finds standin_counts with dlsym. */
#ifndef AKD_TEST_COUNTS_OF_CALLS_H
#define AKD_TEST_COUNTS_OF_CALLS_H

struct standin_counts {
    int allocations;          /* of device or pinned memory, and loads of modules */
    int allocations_in_order; /* on a stream */
    int copies;               /* to or from the host */
    int waits;                /* for a stream, an event or the whole card */
    int commands;             /* launches, fills, and copies within the card */
};

__attribute__((visibility("default"))) struct standin_counts *standin_counts(void);

#endif
