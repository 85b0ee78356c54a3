#include "gpu/stream/faults.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* The word's fields, from the lowest. */
enum {
    ROW_BITS = 41,
    STATUS_BITS = 5,
    HASH_BITS = 64 - ROW_BITS - STATUS_BITS
};

/* Holds the row's place in a message. No job has so many rows, or elements. */
#define UNKNOWN_ROW INT64_MAX
#define UNKNOWN_ROW_TEXT "9223372036854775807"

uint64_t fault_report_expect(struct fault_report *report, gpu_fault_handler *handler,
                             const struct job *job) {
    struct job unread = *job;
    FOR_EACH_OPERAND (slot, job)
        unread.operands[slot].data = NULL;
    struct failure fault;
    akd_status status = handler(&unread, UNKNOWN_ROW, &fault);
    uint32_t hash =
        (uint32_t)(XXH3_64bits(fault.message, strlen(fault.message)) >> (64 - HASH_BITS));
    struct fault_message *message = &report->messages[hash % FAULT_MESSAGES];
    message->hash = hash;
    snprintf(message->text, sizeof message->text, "%.*s", FAULT_MESSAGE_SIZE - 1, fault.message);
    return ((uint64_t)hash << STATUS_BITS | status) << ROW_BITS;
}

akd_status fault_report_take(struct fault_report *report, struct failure *failure) {
    uint64_t word = __atomic_load_n(report->word, __ATOMIC_ACQUIRE);
    if (word == 0)
        return AKD_OK;
    __atomic_store_n(report->word, 0, __ATOMIC_RELEASE);
    uint64_t row = word % (UINT64_C(1) << ROW_BITS), hash = word >> (ROW_BITS + STATUS_BITS);
    akd_status status = (akd_status)((word >> ROW_BITS) % (1U << STATUS_BITS));
    const struct fault_message *message = &report->messages[hash % FAULT_MESSAGES];
    const char *text =
        message->hash == hash ? message->text : "its fault was at row or index " UNKNOWN_ROW_TEXT;
    const char *place = strstr(text, UNKNOWN_ROW_TEXT);
    if (!place)
        return fail(failure, status, "an earlier job failed on the device: %s", text);
    return fail(failure, status, "an earlier job failed on the device: %.*s%" PRIu64 "%s",
                (int)(place - text), text, row, place + strlen(UNKNOWN_ROW_TEXT));
}
