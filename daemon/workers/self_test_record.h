/* What akd knows of one card's self-test. A wrong result is final. A test that could not finish, as
 * on a card that is full, is tried again later. Both leave a note on the device, and in the log. */
#ifndef AKD_SELF_TEST_RECORD_H
#define AKD_SELF_TEST_RECORD_H

#include "core/task.h"

enum self_test_state {
    SELF_TEST_DUE,
    SELF_TEST_RUNNING,
    SELF_TEST_PASSED,
    SELF_TEST_FAILED
};

struct self_test_record {
    enum self_test_state state;
    uint64_t request; /* to the worker, while it is running */
    uint64_t pause_ns;
    int64_t retry_ns;
};

void self_test_record_outcome(struct self_test_record *record, struct device *device,
                              const struct failure *outcome);
void self_test_postpone(struct self_test_record *record, struct device *device,
                        const struct failure *cause);
/* Whether it has failed, or must wait before it is tried again. */
bool self_test_bars_device(const struct self_test_record *record);

#endif
