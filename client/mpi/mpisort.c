/* akd-mpisort: sorts a .npy file over the ranks of an MPI job.
 *
 * Each rank reads and writes its own stretch with MPI-IO. Rank 0 makes the output under a temporary
 * name, as akctl does, and renames it once every rank has written. A rank that dies joins the
 * others at their next checkpoint, where all end together. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <akd_mpi.h>

#include "files/npy.h"
#include "files/sink.h"
#include "report.h"

static const char usage[] =
    "usage: mpirun [...] akd-mpisort [OPTION...] IN.npy OUT.npy\n"
    "\n"
    "Sorts the flat array over all ranks. OUT.npy appears whole or not at all, and may be IN.npy.\n"
    "\n"
    "  --descending  largest first\n"
    "  --nan-first   NaN and NaT first, and not last\n"
    "  --device D    where this rank sorts (default: $AKD_DEVICE, else auto)\n"
    "  --weight W    this rank's part of the work, beside the others' (default: 1)\n"
    "  --help, --version\n";

enum {
    /* MPI counts in ints. */
    MAX_TRANSFER_BYTES = 1 << 30
};

struct file {
    const char *name, *action;
    MPI_File handle;
};

static int own_rank;

/* ---- Ending together, and what files/sink.c needs of report.h ---- */

static _Noreturn void leave(int status) {
    sink_discard_all();
    MPI_Finalize();
    exit(status);
}

/* Returns unless some rank has a status. The lowest with the worst says why. */
static void checkpoint(int status, char *message) {
    struct {
        int status, rank;
    } worst = {status, own_rank};
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
    if (worst.status == 0)
        return;
    if (message && worst.rank == own_rank) {
        for (char *at = message; *at; at++)
            *at = iscntrl((unsigned char)*at) ? '?' : *at;
        fprintf(stderr, "akd-mpisort: %s\n", message);
    }
    leave(worst.status);
}

static _Noreturn void die_with(int status, const char *format, va_list arguments) {
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    checkpoint(status, message);
    leave(status);
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    die_with(1, format, arguments);
}

void die_of_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    die_with(2, format, arguments);
}

void check(akd_status status) {
    if (status != AKD_OK)
        die("rank %d: %s", own_rank, akd_last_error());
}

void *allocated(void *memory) {
    if (!memory)
        die("rank %d is out of memory", own_rank);
    return memory;
}

void progress(const char *stage, int64_t done, int64_t total) {
    (void)stage, (void)done, (void)total;
}

void progress_clear(void) {
}

/* ---- Files ---- */

static void check_file(const struct file *file, int code) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    if (code != MPI_SUCCESS && MPI_Error_string(code, text, &length) == MPI_SUCCESS)
        die("rank %d cannot %s %s: %s", own_rank, file->action, file->name, text);
}

/* Each rank opens it alone, so that one which cannot leaves none waiting. */
static struct file open_file(const char *path, const char *name, int mode) {
    struct file file = {name, mode == MPI_MODE_RDONLY ? "read" : "write", MPI_FILE_NULL};
    struct stat about;
    if (stat(path, &about) != 0 || access(path, mode == MPI_MODE_RDONLY ? R_OK : W_OK) != 0)
        die("rank %d cannot %s %s: %s", own_rank, file.action, name, strerror(errno));
    if (!S_ISREG(about.st_mode))
        die("cannot %s %s: it is not a regular file", file.action, name);
    check_file(&file, MPI_File_open(MPI_COMM_SELF, path, mode, MPI_INFO_NULL, &file.handle));
    return file;
}

static void transfer(const struct file *file, int64_t offset, char *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        int count = (int)smaller(bytes - done, MAX_TRANSFER_BYTES);
        MPI_Status status;
        check_file(file, strcmp(file->action, "read") == 0
                             ? MPI_File_read_at(file->handle, offset + done, data + done, count,
                                                MPI_BYTE, &status)
                             : MPI_File_write_at(file->handle, offset + done, data + done, count,
                                                 MPI_BYTE, &status));
        MPI_Get_count(&status, MPI_BYTE, &count);
        if (count <= 0)
            die("rank %d cannot %s %s past byte %" PRId64, own_rank, file->action, file->name,
                offset + done);
        done += count;
    }
}

static struct npy_header read_header(const struct file *file) {
    MPI_Offset size;
    check_file(file, MPI_File_get_size(file->handle, &size));
    struct npy_header header = {.bytes = NPY_PREFIX_BYTES};
    const char *problem = NULL;
    /* The prefix says how long the whole is. */
    for (int pass = 0; pass < 2; pass++) {
        int64_t length = smaller((int64_t)header.bytes, size);
        char *bytes = allocated(malloc(header.bytes));
        transfer(file, 0, bytes, length);
        problem = npy_parse_header(bytes, (size_t)length, &header);
        free(bytes);
    }
    if (problem || header.opaque)
        die("cannot read %s: %s", file->name,
            problem ? problem : "it holds 2-byte elements of no stated type");
    int64_t expected = shape_count(&header.shape) * size_of(header.element.type);
    if (size - (int64_t)header.bytes != expected)
        die("%s should have %" PRId64 " bytes of data, but has %" PRId64, file->name, expected,
            (int64_t)size - (int64_t)header.bytes);
    return header;
}

/* Rank 0 makes the file and writes its header. */
static struct file open_output(struct file_sink *sink, const char *name, const char *header,
                               size_t header_bytes) {
    struct stat old;
    if (own_rank == 0) {
        if (strcmp(name, "-") != 0 && (stat(name, &old) != 0 || S_ISREG(old.st_mode)))
            sink_open(sink, name);
        if (!*sink->temporary)
            die("cannot write %s: it is not a regular file", name);
        sink_write(sink, header, header_bytes);
        sink_flush(sink);
    }
    checkpoint(0, NULL);
    MPI_Bcast(sink->temporary, sizeof sink->temporary, MPI_CHAR, 0, MPI_COMM_WORLD);
    return open_file(sink->temporary, name, MPI_MODE_WRONLY);
}

/* ---- The command ---- */

static double parse_weight(const char *text) {
    char *end;
    double weight = strtod(text, &end);
    if (end == text || *end || !(weight >= 0 && weight - weight == 0))
        die_of_usage("--weight is \"%s\", but must be a number from 0 up", text);
    return weight;
}

/* Leaves `optind` at the two files. */
static akd_mpi_sort_args parse_options(int count, char **words) {
    static const struct option options[] = {{"descending", no_argument, NULL, 'd'},
                                            {"nan-first", no_argument, NULL, 'n'},
                                            {"device", required_argument, NULL, 'D'},
                                            {"weight", required_argument, NULL, 'w'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    akd_mpi_sort_args args = {.size = sizeof args, .weight = 1};
    bool has_weight = false;
    for (int option; (option = getopt_long(count, words, ":", options, NULL)) != -1;) {
        if ((option == 'D' && args.device) || (option == 'w' && has_weight))
            die_of_usage("--%s is given twice", option == 'D' ? "device" : "weight");
        has_weight |= option == 'w';
        args.descending |= option == 'd';
        args.nan_first |= option == 'n';
        args.device = option == 'D' ? optarg : args.device;
        args.weight = option == 'w' ? parse_weight(optarg) : args.weight;
        if (option == ':')
            die_of_usage("%s needs a value", words[optind - 1]);
        if (option == '?')
            die_of_usage("there is no such option as %s: see --help",
                         words[optind - 1][1] == '-' ? words[optind - 1]
                                                     : (char[]){'-', (char)optopt, 0});
        if (option == 'h' && own_rank == 0)
            fputs(usage, stdout);
        if (option == 'v' && own_rank == 0)
            printf("akd-mpisort %s\n", akd_version());
        if (option == 'h' || option == 'v')
            leave(0);
    }
    if (count - optind != 2)
        die_of_usage("name two files, IN.npy and OUT.npy: see --help");
    return args;
}

static void check_together(akd_status status) {
    if (status != AKD_OK)
        die("%s", akd_mpi_last_error());
}

/* A rank reads the stretch that it will write, so that it can sort in place. */
static akd_mpi_range find_range(int64_t count, double weight) {
    int64_t first_count = count;
    checkpoint(0, NULL);
    MPI_Bcast(&first_count, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    if (count != first_count)
        die("rank %d's input has %" PRId64 " elements, but rank 0's has %" PRId64, own_rank, count,
            first_count);
    checkpoint(0, NULL);
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    akd_mpi_range range;
    check_together(
        akd_mpi_share(MPI_COMM_WORLD, count / ranks + (own_rank < count % ranks), weight, &range));
    return range;
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    signal(SIGXFSZ, SIG_IGN); /* so that a write fails, and says why */
    akd_mpi_sort_args args = parse_options(count, words);
    struct file input = open_file(words[optind], words[optind], MPI_MODE_RDONLY);
    struct npy_header header = read_header(&input);
    struct array whole = {header.element, vector_shape(shape_count(&header.shape)), NULL};
    akd_mpi_range range = find_range(shape_count(&whole.shape), args.weight);

    static struct file_sink sink;
    char new_header[NPY_WRITTEN_BYTES];
    size_t new_header_bytes = npy_format_header(new_header, &whole);
    struct file output = open_output(&sink, words[optind + 1], new_header, new_header_bytes);

    akd_client *client;
    int64_t size = size_of(header.element.type), bytes = range.count * size;
    check(akd_connect(NULL, &client));
    check(akd_alloc(client, (size_t)larger(bytes, 1), &args.sorted_keys));
    transfer(&input, (int64_t)header.bytes + range.first * size, args.sorted_keys, bytes);
    check_file(&input, MPI_File_close(&input.handle));
    npy_make_native(&header, args.sorted_keys, range.count);
    checkpoint(0, NULL);

    args.input = akd_vector(header.element.type, args.sorted_keys, range.count);
    check_together(akd_mpi_sort(client, MPI_COMM_WORLD, &args));
    transfer(&output, (int64_t)new_header_bytes + range.first * size, args.sorted_keys, bytes);
    check_file(&output, MPI_File_sync(output.handle));
    check_file(&output, MPI_File_close(&output.handle));
    akd_close(client);
    checkpoint(0, NULL);
    if (own_rank == 0) {
        sink_finish(&sink);
        sink_commit_all();
    }
    checkpoint(0, NULL);
    leave(0);
}
