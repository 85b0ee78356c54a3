/* The programs that the planners can ask of a device. */
#ifndef AKD_TEST_VARIANTS_H
#define AKD_TEST_VARIANTS_H

#include "gpu/recording.h"

enum {
    MAX_VARIANTS = 2048,
    MAX_ENTRIES = 16
};

struct variants {
    struct tunables tunables; /* that were asked for on the way */
    enum operation planned;   /* by the latest job */
    int count;
    struct variant {
        struct gpu_program program;
        enum operation operation;         /* the first that asked for it */
        const char *entries[MAX_ENTRIES]; /* that are launched, up to a NULL */
    } items[MAX_VARIANTS];
};

/* A seeded job whose operands are addresses that nothing may read. False if it is not valid. */
bool make_unread_job(int64_t number, int64_t max_length, struct job *job);

/* Plans thousands of seeded jobs of every size, with the device's traits and settings. */
akd_status find_variants_with(const struct plan_target *device, struct variants *variants,
                              struct failure *failure);

/* The same with the usual settings, and if `tuned` again with each candidate of each tunable. */
akd_status find_variants(const struct gpu_traits *traits, bool tuned, struct variants *variants,
                         struct failure *failure);

#endif
