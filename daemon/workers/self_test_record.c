#include "workers/self_test_record.h"

#include <stdio.h>

#include "clock.h"
#include "core/backoff.h"
#include "core/log.h"

#define FIRST_PAUSE_NS NS_PER_SECOND
#define LONGEST_PAUSE_NS (600 * NS_PER_SECOND)

static void leave_note(struct device *device, const char *verdict, const struct failure *cause) {
    snprintf(device->note, sizeof device->note, "%s: %.400s", verdict, cause->message);
    log_line("%s: %s: %s", device->id, verdict, cause->message);
}

void self_test_postpone(struct self_test_record *record, struct device *device,
                        const struct failure *cause) {
    record->state = SELF_TEST_DUE;
    record->pause_ns = backoff_next(record->pause_ns, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
    record->retry_ns = clock_ns() + (int64_t)record->pause_ns;
    leave_note(device, "`auto` will try it again later, as its self-test could not finish", cause);
}

void self_test_record_outcome(struct self_test_record *record, struct device *device,
                              const struct failure *outcome) {
    if (outcome->status == AKD_OK) {
        record->state = SELF_TEST_PASSED;
        device->note[0] = '\0';
    } else if (outcome->status == AKD_NO_MEMORY || outcome->status == AKD_SYSTEM) {
        self_test_postpone(record, device, outcome);
    } else {
        record->state = SELF_TEST_FAILED;
        leave_note(device, "`auto` will not use it, as its self-test failed", outcome);
    }
}

bool self_test_bars_device(const struct self_test_record *record) {
    return record->state == SELF_TEST_FAILED ||
           (record->state == SELF_TEST_DUE && clock_ns() < record->retry_ns);
}
