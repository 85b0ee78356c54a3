/* Turns many items, such as numbers or rows, into text on every thread, and writes it in order. */
#ifndef AKCTL_ITEMS_H
#define AKCTL_ITEMS_H

#include "bytes.h"
#include "sink.h"

/* Appends items from `first` on to `text`, and gives the first that it left: `end`, unless the text
 * has passed SINK_PART_BYTES. Several threads may call it at once. */
typedef int64_t sink_formatter(const void *context, int64_t first, int64_t end, struct bytes *text);
#define SINK_PART_BYTES ((size_t)512 << 10)
/* Writes `count` items of about `item_bytes` each, in order. Every thread formats some, while one
 * writes. */
void sink_write_items(struct file_sink *sink, int64_t count, int64_t item_bytes,
                      sink_formatter *format, const void *context);

#endif
