/* Kernels that misbehave on request, and tell which process ran them. */
#ifndef AKD_TESTS_USER_RIG_H
#define AKD_TESTS_USER_RIG_H

#include "raw_client.h"

enum deed {
    BEHAVE,
    CRASH,
    SPIN,
    SKIP_BARRIER
};

/* What the kernel updates. It adds 1 to the count, and then does the deed. */
struct report {
    int32_t count, process;
};

struct test_launch {
    int32_t deed;
    akd_argument arguments[2];
    akd_launch_args args;
};

/* The arguments lie in the launch. */
akd_launch_args *test_launch_args(struct test_launch *launch, enum deed deed,
                                  struct report *report);
akd_status run_test_launch(akd_client *client, enum deed deed, struct report *report);
/* The process that a well-behaved job runs in. */
pid_t worker_of(akd_client *client);

#endif
