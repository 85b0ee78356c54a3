#include "source.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "npy.h"
#include "report.h"

/* Enough to tell text from binary. */
#define SAMPLE_BYTES ((size_t)4096)
/* Short enough for progress to be shown between reads. */
#define LONGEST_READ ((size_t)16 << 20)
/* The most that a pipe may hold by default. Its writer then waits 16 times less often. */
#define PIPE_BYTES (1 << 20)

static size_t read_fully(struct file_source *source, char *destination, size_t length) {
    size_t done = 0;
    while (done < length && !source->ended) {
        size_t wanted = length - done < LONGEST_READ ? length - done : LONGEST_READ;
        ssize_t count = TEMP_FAILURE_RETRY(read(source->descriptor, destination + done, wanted));
        if (count < 0)
            die("cannot read %s: %s", source->name, strerror(errno));
        source->ended = count == 0;
        source->position += count;
        done += (size_t)count;
        if (!isatty(source->descriptor))
            progress("reading", source->position, source->size);
    }
    return done;
}

void source_fill(struct file_source *source, size_t length) {
    struct bytes *window = &source->window;
    size_t more = length > window->length ? length - window->length : 0;
    window->length += read_fully(source, bytes_reserve(window, more + SOURCE_PADDING), more);
    memset(window->data + window->length, 0, SOURCE_PADDING);
}

void source_advance(struct file_source *source, size_t length) {
    source->window.length -= length;
    memmove(source->window.data, source->window.data + length, source->window.length);
}

size_t source_read(struct file_source *source, void *destination, size_t length) {
    size_t waiting = source->window.length < length ? source->window.length : length;
    memcpy(destination, source->window.data, waiting);
    source_advance(source, waiting);
    return waiting + read_fully(source, (char *)destination + waiting, length - waiting);
}

int64_t source_remaining(const struct file_source *source) {
    return source->size < 0 ? -1 : source->size - source->position + (int64_t)source->window.length;
}

void source_make_seekable(struct file_source *source) {
    if (source->size >= 0)
        return;
    /* /tmp is often memory. */
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/var/tmp";
    char *path;
    path = allocated(asprintf(&path, "%s/akctl-XXXXXX", folder) < 0 ? NULL : path);
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *copy = descriptor >= 0 && unlink(path) == 0 ? fdopen(dup(descriptor), "w") : NULL;
    free(path);
    int64_t size = 0;
    for (source_fill(source, PIPE_BYTES); copy && !ferror(copy) && source->window.length > 0;
         source_fill(source, PIPE_BYTES)) {
        size += (int64_t)fwrite(source->window.data, 1, source->window.length, copy);
        source_advance(source, source->window.length);
    }
    if (!copy || ferror(copy) || fclose(copy) != 0 || lseek(descriptor, 0, SEEK_SET) != 0)
        die("cannot keep a copy of %s in %s: %s; set TMPDIR, or name a file", source->name, folder,
            strerror(errno));
    close(source->descriptor);
    source->descriptor = descriptor;
    source->size = size;
    source->position = 0;
    source->ended = false;
}

const char *path_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

enum format format_of_path(const char *path) {
    static const struct {
        const char *extension;
        enum format format;
    } known[] = {{"npy", FORMAT_NPY},  {"raw", FORMAT_RAW},  {"bin", FORMAT_RAW},
                 {"txt", FORMAT_TEXT}, {"csv", FORMAT_TEXT}, {"tsv", FORMAT_TEXT},
                 {"json", FORMAT_JSON}};
    for (size_t at = 0; at < COUNT_OF(known); at++)
        if (strcasecmp(path_extension(path), known[at].extension) == 0)
            return known[at].format;
    return FORMAT_UNKNOWN;
}

bool source_starts_with(const struct file_source *source, const char *magic) {
    return source->window.length >= strlen(magic) &&
           memcmp(source->window.data, magic, strlen(magic)) == 0;
}

static void refuse_other_than_text(const struct file_source *source) {
    static const char *const others[][2] = {
        {"\xFF\xFE", "UTF-16: save it as UTF-8, or pipe it through iconv -f UTF-16 -t UTF-8"},
        {"\xFE\xFF", "UTF-16: save it as UTF-8, or pipe it through iconv -f UTF-16 -t UTF-8"},
        {"\x1F\x8B", "compressed: pipe it through zcat"},
        {"\x28\xB5\x2F\xFD", "compressed: pipe it through zstdcat"},
        {"PK\x03\x04", "a zip archive, such as .npz or .xlsx: unzip it, or save it as CSV"}};
    for (size_t at = 0; at < COUNT_OF(others); at++)
        if (source_starts_with(source, others[at][0]))
            die("%s is %s", source->name, others[at][1]);
    if (memchr(source->window.data, 0, source->window.length))
        die("%s is neither .npy nor UTF-8 text: for raw binary, give its --dtype", source->name);
}

static bool looks_like_lines_of_numbers(const struct bytes *sample) {
    bool has_number_at_line_end = false;
    for (size_t at = 0; at < sample->length; at++) {
        unsigned char byte = (unsigned char)sample->data[at];
        if (!isprint(byte) && !isspace(byte))
            return false;
        has_number_at_line_end |= at > 0 && (byte == '\n' || byte == '\r') &&
                                  isdigit((unsigned char)sample->data[at - 1]);
    }
    return has_number_at_line_end;
}

static enum format find_format(const struct file_source *source, const struct options *options,
                               bool has_text_options) {
    enum format named = format_of_path(source->name);
    if (options->format)
        return options->format;
    if (source_starts_with(source, NPY_MAGIC) || named == FORMAT_NPY)
        return FORMAT_NPY;
    if (named == FORMAT_RAW)
        return FORMAT_RAW;
    if (!options->type || named == FORMAT_TEXT || has_text_options)
        return FORMAT_TEXT;
    if (!looks_like_lines_of_numbers(&source->window))
        return FORMAT_RAW;
    note("%s is read as text; --format raw would read its bytes", source->name);
    return FORMAT_TEXT;
}

bool is_standard_stream(const char *path) {
    return !path || strcmp(path, "-") == 0;
}

static void open_descriptor(struct file_source *source, const char *path) {
    bool standard = is_standard_stream(path);
    *source = (struct file_source){.name = standard ? "standard input" : path, .size = -1};
    source->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                                  : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
        die("cannot open %s: %s", source->name, strerror(errno));
    /* Files in /proc claim to be empty. */
    if (S_ISREG(status.st_mode) && status.st_size > 0) {
        source->size = status.st_size;
        source->position = lseek(source->descriptor, 0, SEEK_CUR);
    }
    if (S_ISFIFO(status.st_mode))
        fcntl(source->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    if (!path && isatty(source->descriptor))
        note("no file is named: type numbers, one a line, and then Ctrl-D");
}

void source_open(struct file_source *source, const char *path, const struct options *options) {
    if (options->no_header && options->column)
        die_of_usage("--no-header cannot go with --column");
    open_descriptor(source, path);
    source->options = options;
    source_fill(source, SAMPLE_BYTES);
    bool has_text_options = options_for_text(options);
    source->format = find_format(source, options, has_text_options);
    if (source->format == FORMAT_TEXT)
        refuse_other_than_text(source);
    else if (has_text_options && !options->one_of_several)
        die_of_usage("%s is binary, and options such as --column and --field are for text",
                     source->name);
    if (source->format == FORMAT_RAW && !options->type)
        die_of_usage("%s is raw binary: give its --dtype, such as f32 or i64", source->name);
}

void source_close(struct file_source *source) {
    close(source->descriptor);
    bytes_free(&source->window);
}
