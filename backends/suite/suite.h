/* The one seeded suite that compares a device with the reference, bit for bit: in the tests, in
 * `akctl selftest`, and before `auto` trusts a GPU.
 *
 * It runs the inputs that broke other libraries, also stretched to just under, at and just over
 * every power of two, and then random cases. So a back end changes algorithm at powers of two. */
#ifndef AKD_SUITE_H
#define AKD_SUITE_H

#include <stddef.h>

#include "failure.h"
#include "job.h"

enum {
    SUITE_GUARD_BYTES = 256, /* before and after each operand, where nothing may be written */
    SUITE_DEFAULT_CASES = 1000,
    SUITE_DEFAULT_MAX_LENGTH = 1 << 20
};

struct suite_options {
    uint64_t seed;
    int64_t cases;                           /* random ones */
    int64_t max_length;                      /* elements in the largest case */
    int64_t max_pitfall_length;              /* 0 for the same */
    const char *only;                        /* NULL, or text that a case's description must hold */
    bool (*takes)(enum operation operation); /* NULL for all */
    void (*progress)(const char *description, void *context); /* may be NULL */
    /* Told of each case that the device does not offer. If NULL, such a case fails the suite. */
    void (*refused)(const char *description, const char *reason, void *context);
    void *context; /* for both */
};

/* The device under test. */
struct suite_subject {
    const char *command; /* runs the suite on it, given the options as flags */
    akd_status (*run)(void *context, const struct job *job, struct failure *failure);
    /* Optional: the memory that the device uses with no copy, for half the cases. */
    void *(*allocate)(void *context, size_t bytes, struct failure *failure);
    void (*release)(void *context, void *memory);
    void *context;
};

/* Stops at the first case that fails, with the command that repeats it. */
akd_status suite_run(const struct suite_subject *subject, const struct suite_options *options,
                     int64_t *passed, struct failure *failure);

#endif
