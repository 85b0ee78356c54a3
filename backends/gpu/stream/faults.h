/* How a fault that only the device can see, such as an overflow, reaches a caller that never waits.
 *
 * A job that can fault ends with a kernel that looks at its fault word. After a fault it stores one
 * word in pinned host memory: the row, the status, and the hash of the message. The host worked the
 * message out when it enqueued the job, which is gone by now, or is being replayed by a graph. */
#ifndef AKD_GPU_STREAM_FAULTS_H
#define AKD_GPU_STREAM_FAULTS_H

#include "gpu/planner.h"

enum {
    FAULT_MESSAGES = 256,
    FAULT_MESSAGE_SIZE = 252
};

struct fault_report {
    uint64_t *word; /* pinned; 0 while there is no fault */
    /* A direct-mapped cache, by hash. A fault whose message has been evicted gets a vaguer one. */
    struct fault_message {
        uint32_t hash;
        char text[FAULT_MESSAGE_SIZE];
    } messages[FAULT_MESSAGES];
};

/* Keeps the message that the handler would give. Gives the word's bits, but for the row. */
uint64_t fault_report_expect(struct fault_report *report, gpu_fault_handler *handler,
                             const struct job *job);
/* Fails with the fault that the device has reported, if any, and forgets it. */
akd_status fault_report_take(struct fault_report *report, struct failure *failure);

#endif
