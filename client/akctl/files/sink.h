/* Where output goes. A regular file is written under another name and renamed once it is whole,
 * so that no failure or signal can damage the old one. */
#ifndef AKCTL_SINK_H
#define AKCTL_SINK_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SINK_BUFFER_BYTES ((size_t)256 << 10)

struct file_sink {
    const char *name;
    int descriptor;
    bool is_terminal;
    bool is_scratch; /* from sink_open_scratch */
    bool abandoned;  /* its reader has gone, as `head` does: the rest is dropped */
    bool replaces;   /* there is an old file */
    char target[PATH_MAX], temporary[PATH_MAX]; /* empty for a pipe or a device */
    struct file_sink *next_unfinished;

    char *buffer;
    size_t length;
    int64_t written;
};

/* NULL and "-" are standard output. The sink must not move until it is committed. */
void sink_open(struct file_sink *sink, const char *path);
/* Writes to an open file, which stays open after sink_finish. `name` is for messages. */
void sink_open_scratch(struct file_sink *sink, int descriptor, const char *name);
void sink_write(struct file_sink *sink, const void *data, size_t length);
static inline void sink_print(struct file_sink *sink, const char *text) {
    sink_write(sink, text, strlen(text));
}
void sink_flush(struct file_sink *sink);
/* Room for a few bytes. Say how far they went with sink_advance. */
static inline char *sink_reserve(struct file_sink *sink, size_t length) {
    if (length > SINK_BUFFER_BYTES - sink->length)
        sink_flush(sink);
    return sink->buffer + sink->length;
}
static inline void sink_advance(struct file_sink *sink, const char *end) {
    sink->length = (size_t)(end - sink->buffer);
}

/* Ends the writing. The file keeps its temporary name. */
void sink_finish(struct file_sink *sink);

/* Gives every finished file its name. */
void sink_commit_all(void);
/* Removes the temporary files. A signal handler may call this. */
void sink_discard_all(void);

#endif
