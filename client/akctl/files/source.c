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
#include "temporary.h"
#include "transfer.h"

/* Enough to tell text from binary. */
#define SAMPLE_BYTES ((size_t)4096)
/* Short enough for progress to be shown between reads. */
#define LONGEST_READ ((size_t)64 << 20)
/* The most that a pipe may hold by default. Its writer then waits 16 times less often. */
#define PIPE_BYTES (1 << 20)

#define GZIP_MAGIC "\x1F\x8B\x08"

/* Gives 0 at the end. */
static size_t read_some(struct file_source *source, char *destination, size_t length) {
    if (source->decoder)
        return decoder_read(source->decoder, destination, length);
    ssize_t count = source->size >= 0
                        ? transfer_in(source->descriptor, destination, length, source->position)
                        : TEMP_FAILURE_RETRY(read(source->descriptor, destination, length));
    if (count < 0)
        die("cannot read %s: %s", source->name, strerror(errno));
    return (size_t)count;
}

static size_t read_fully(struct file_source *source, char *destination, size_t length) {
    size_t done = 0;
    while (done < length && !source->ended) {
        size_t count = read_some(source, destination + done,
                                 length - done < LONGEST_READ ? length - done : LONGEST_READ);
        source->ended = count == 0;
        source->position += (int64_t)count;
        done += count;
        if (!source->is_quiet)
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

static void close_input(struct file_source *source) {
    decoder_close(source->decoder);
    source->decoder = NULL;
    if (source->descriptor >= 0)
        close(source->descriptor);
}

void source_make_seekable(struct file_source *source) {
    if (source->size >= 0)
        return;
    int copy = temporary_open();
    char *buffer = allocated(malloc(PIPE_BYTES));
    int64_t size = (int64_t)source->window.length;
    temporary_write(copy, source->window.data, source->window.length, 0);
    for (size_t count; (count = read_fully(source, buffer, PIPE_BYTES)); size += (int64_t)count)
        temporary_write(copy, buffer, count, size);
    free(buffer);
    close_input(source);
    source->descriptor = copy;
    source->size = size;
    source->position = (int64_t)source->window.length;
    source->ended = source->position == size;
}

struct file_source source_fork(struct file_source *source, size_t offset) {
    source_make_seekable(source);
    struct file_source fork = *source;
    fork.position -= (int64_t)(source->window.length - offset);
    fork.window = (struct bytes){0};
    fork.ended = false;
    return fork;
}

const char *path_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

static enum format format_of_extension(const char *extension) {
    static const struct {
        const char *extension;
        enum format format;
    } known[] = {{"npy", FORMAT_NPY},  {"raw", FORMAT_RAW},  {"bin", FORMAT_RAW},
                 {"txt", FORMAT_TEXT}, {"csv", FORMAT_TEXT}, {"tsv", FORMAT_TEXT},
                 {"json", FORMAT_JSON}};
    for (size_t at = 0; at < COUNT_OF(known); at++)
        if (strcasecmp(extension, known[at].extension) == 0)
            return known[at].format;
    return FORMAT_UNKNOWN;
}

enum format format_of_path(const char *path) {
    return format_of_extension(path_extension(path));
}

bool source_starts_with(const struct file_source *source, const char *magic) {
    return source->window.length >= strlen(magic) &&
           memcmp(source->window.data, magic, strlen(magic)) == 0;
}

/* Raw binary may start with any bytes, so there only the name tells. */
static void refuse_other_formats(const struct file_source *source, bool may_be_raw) {
    static const struct {
        const char *extension, *magic, *advice;
    } others[] = {
        {"parquet", "PAR1",
         "Parquet: convert it to CSV, as duckdb -csv -c \"FROM 'FILE'\" does, or read it in Python "
         "and give the table to akd"},
        {"feather", "ARROW1", "an Arrow file: read it in Python, and give the table to akd"},
        {"xlsx", NULL, "an Excel workbook (.xlsx): save the sheet as CSV"},
        {"xls", "\xD0\xCF\x11\xE0", "an Excel workbook (.xls): save the sheet as CSV"},
        {"ods", NULL, "a spreadsheet (.ods): save the sheet as CSV"},
        {"zip", "PK\x03\x04", "a zip archive, such as .npz or .xlsx: unzip it, or save it as CSV"},
        {"zst", "\x28\xB5\x2F\xFD", "compressed: pipe it through zstdcat"},
        {"xz", "\xFD\x37zXZ", "compressed: pipe it through xzcat"},
        {"bz2", "BZh91AY&SY", "compressed: pipe it through bzcat"}};
    bool is_binary = memchr(source->window.data, 0, source->window.length);
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        bool is_named = strcmp(source->extension, others[at].extension) == 0;
        bool has_magic = others[at].magic && source_starts_with(source, others[at].magic);
        if (is_named ? is_binary || has_magic : is_binary && has_magic && !may_be_raw)
            die("%s is %s", source->name, others[at].advice);
    }
    if (is_binary && !may_be_raw)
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
    enum format named = format_of_extension(source->extension);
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
    source->is_quiet = isatty(source->descriptor);
    if (!path && source->is_quiet)
        note("no file is named: type numbers, one a line, and then Ctrl-D");
}

/* Says whether the name ends in .gz. */
static bool find_extension(struct file_source *source) {
    char *name = allocated(strdup(source->name));
    bool is_gzip = strcasecmp(path_extension(name), "gz") == 0;
    if (is_gzip)
        *strrchr(name, '.') = '\0';
    const char *extension = path_extension(name);
    if (strlen(extension) < sizeof source->extension)
        for (size_t at = 0; extension[at]; at++)
            source->extension[at] = (char)tolower((unsigned char)extension[at]);
    free(name);
    return is_gzip;
}

static size_t read_encoded(void *context, char *destination, size_t length) {
    return source_read(context, destination, length);
}

static void close_encoded(void *context) {
    source_close(context);
    free(context);
}

/* The source as it was becomes the decoder's input. */
static void decode(struct file_source *source, enum stream_encoding encoding) {
    struct file_source *encoded = allocated(malloc(sizeof *encoded));
    *encoded = *source;
    source->decoder = decoder_open(encoding, source->name,
                                   (struct encoded_input){read_encoded, close_encoded, encoded});
    source->descriptor = -1;
    source->size = -1;
    source->position = 0;
    source->window = (struct bytes){0};
    source->ended = false;
    source->is_quiet = true; /* the encoded source knows how far it is */
    source_fill(source, SAMPLE_BYTES);
}

void source_open(struct file_source *source, const char *path, const struct options *options) {
    open_descriptor(source, path);
    source->options = options;
    source_fill(source, SAMPLE_BYTES);
    bool is_named_gzip = find_extension(source), has_text_options = options_for_text(options);
    if (source_starts_with(source, GZIP_MAGIC) &&
        (is_named_gzip || find_format(source, options, has_text_options) != FORMAT_RAW))
        decode(source, ENCODING_GZIP);
    source->format = find_format(source, options, has_text_options);
    if (source->format == FORMAT_TEXT &&
        (source_starts_with(source, "\xFF\xFE") || source_starts_with(source, "\xFE\xFF")))
        decode(source, ENCODING_UTF16);
    if (source->format == FORMAT_TEXT || !options->format)
        refuse_other_formats(source, source->format != FORMAT_TEXT);
    if (source->format != FORMAT_TEXT && has_text_options && !options->one_of_several)
        die_of_usage("%s is binary, and options such as --column and --field are for text",
                     source->name);
    if (source->format == FORMAT_RAW && !options->type)
        die_of_usage("%s is raw binary: give its --dtype, such as f32 or i64", source->name);
}

void source_close(struct file_source *source) {
    close_input(source);
    bytes_free(&source->window);
}
