/* Files in $TMPDIR that have no name, so that they go with the process however it ends. These die
 * of any failure. */
#ifndef AKCTL_TEMPORARY_H
#define AKCTL_TEMPORARY_H

#include "sink.h"

int temporary_open(void);
void temporary_write(int descriptor, const void *data, size_t length, int64_t offset);
void temporary_read(int descriptor, void *destination, size_t length, int64_t offset);
/* Gives back the room of bytes that will not be read again, if the file system can. */
void temporary_release(int descriptor, int64_t start, int64_t end);
/* A buffered writer, from the file's own offset. */
void temporary_open_sink(struct file_sink *sink, int descriptor);

#endif
