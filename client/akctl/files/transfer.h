/* Whole reads and writes at an offset in a regular file. They give -1 and set errno on failure. */
#ifndef AKCTL_TRANSFER_H
#define AKCTL_TRANSFER_H

#include <stdint.h>
#include <sys/types.h>

/* On every thread, if it is long. Gives fewer than `length` bytes only at the file's end. */
ssize_t transfer_in(int descriptor, void *destination, size_t length, int64_t offset);
ssize_t transfer_out(int descriptor, const void *data, size_t length, int64_t offset);

#endif
