/* The bytes of an input file or pipe, with a window on those that come next. What gzip has
 * compressed is expanded, and UTF-16 becomes UTF-8. */
#ifndef AKCTL_SOURCE_H
#define AKCTL_SOURCE_H

#include "bytes.h"
#include "decoder.h"
#include "options.h"

/* This many zeros follow a window that has just been filled, so that a parser can load whole words.
 */
enum {
    SOURCE_PADDING = 64
};

struct file_source {
    const char *name;
    const struct options *options;
    enum format format;
    char extension[8]; /* of its name, in lower case and without any .gz; or empty */
    int descriptor;
    struct stream_decoder *decoder; /* or NULL */
    int64_t size;                   /* of a regular file with no decoder, and otherwise -1 */
    int64_t position;               /* where the next read starts */
    struct bytes window;
    bool is_quiet; /* reading it shows no progress */
    bool ended;    /* nothing follows the window */
};

bool is_standard_stream(const char *path);
/* Opens `path`, or standard input for NULL or "-", and works out its format. It keeps `options`. */
void source_open(struct file_source *source, const char *path, const struct options *options);
void source_close(struct file_source *source);

/* Makes the window at least `length` bytes long, unless the input ends first. */
void source_fill(struct file_source *source, size_t length);
bool source_starts_with(const struct file_source *source, const char *magic);
/* Drops the window's first `length` bytes. */
void source_advance(struct file_source *source, size_t length);
/* Takes `length` bytes, or fewer at the end. */
size_t source_read(struct file_source *source, void *destination, size_t length);
/* The bytes that have not been taken, or -1 if that is not known. */
int64_t source_remaining(const struct file_source *source);
/* Turns the rest of a pipe into a temporary file, for a reader that cannot go in order. The window
 * stays as it is. */
void source_make_seekable(struct file_source *source);
/* A second reader, whose window starts at `offset` in this one's. Free its window, and do not close
 * it. */
struct file_source source_fork(struct file_source *source, size_t offset);

/* What the name's extension promises, and the extension itself, or "". */
enum format format_of_path(const char *path);
const char *path_extension(const char *path);

#endif
