#include "transfer.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "counts.h"
#include "parallel.h"

/* One thread's read at a time: long enough to hide the system call, and to keep a disk in order. */
#define PART_BYTES (INT64_C(256) << 10)

struct shared_read {
    int descriptor;
    char *destination;
    int64_t offset;
    _Atomic int64_t length; /* falls to where the file ends */
    _Atomic int error;
};

static void read_part(void *context, int64_t part) {
    struct shared_read *read = context;
    for (int64_t at = part * PART_BYTES, end = smaller(at + PART_BYTES, read->length); at < end;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(read->descriptor, read->destination + at, (size_t)(end - at), read->offset + at));
        if (count < 0)
            read->error = errno;
        if (count <= 0) {
            for (int64_t length = read->length;
                 at < length && !atomic_compare_exchange_weak(&read->length, &length, at);)
                continue;
            return;
        }
        at += count;
    }
}

ssize_t transfer_in(int descriptor, void *destination, size_t length, int64_t offset) {
    struct shared_read read = {descriptor, destination, offset, (int64_t)length, 0};
    parallel_for(divide_up((int64_t)length, PART_BYTES), read_part, &read);
    errno = read.error;
    return read.error ? -1 : read.length;
}

ssize_t transfer_out(int descriptor, const void *data, size_t length, int64_t offset) {
    for (size_t at = 0; at < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(descriptor, (const char *)data + at, length - at, offset + (int64_t)at));
        if (count < 0)
            return -1;
        at += (size_t)count;
    }
    return (ssize_t)length;
}
