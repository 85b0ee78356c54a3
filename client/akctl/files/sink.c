#include "sink.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report.h"

enum {
    MAX_LINKS = 40 /* Linux's own limit */
};

/* Short enough for progress to be shown between writes. */
#define LONGEST_WRITE ((size_t)16 << 20)

static struct file_sink *volatile unfinished;

void sink_discard_all(void) {
    for (struct file_sink *sink = unfinished; sink; sink = sink->next_unfinished)
        unlink(sink->temporary);
}

static void discard_and_end(int signal_number) {
    sink_discard_all();
    raise(signal_number);
}

static void discard_on_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGBUS, SIGXCPU};
    struct sigaction action = {.sa_handler = discard_and_end, .sa_flags = (int)SA_RESETHAND}, old;
    for (size_t at = 0; at < COUNT_OF(fatal); at++)
        if (sigaction(fatal[at], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(fatal[at], &action, NULL);
}

/* A signal handler reads the list of unfinished files, so signals are blocked while a file and its
 * entry are made or renamed. */
static sigset_t block_signals(void) {
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    return old;
}

static _Noreturn void die_of_writing(const struct file_sink *sink) {
    die("cannot write %s: %s", sink->name, strerror(errno));
}

static void join(const struct file_sink *sink, char path[PATH_MAX], const char *folder,
                 const char *name) {
    errno = ENAMETOOLONG;
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        die_of_writing(sink);
}

/* Finds the file behind any symbolic links, though it may not exist yet. Gives -1, or the
 * descriptor that a name such as /dev/stdout stands for. */
static int follow_links(struct file_sink *sink, char folder[PATH_MAX]) {
    char own_descriptors[32], path[PATH_MAX], link[PATH_MAX];
    snprintf(own_descriptors, sizeof own_descriptors, "/proc/%d/fd", getpid());
    join(sink, path, sink->name[0] == '/' ? "" : ".", sink->name);
    for (int links = 0; links < MAX_LINKS; links++) {
        char *name = strrchr(path, '/');
        *name++ = '\0';
        if (!realpath(*path ? path : "/", folder))
            die_of_writing(sink);
        join(sink, sink->target, folder, name);
        ssize_t length = readlink(sink->target, link, sizeof link - 1);
        if (length < 0)
            return -1;
        if (strcmp(folder, own_descriptors) == 0)
            return (int)strtol(name, NULL, 10);
        link[length] = '\0';
        join(sink, path, link[0] == '/' ? "" : folder, link);
    }
    errno = ELOOP;
    die_of_writing(sink);
}

static void open_temporary(struct file_sink *sink, const char *folder, const struct stat *old) {
    for (const struct file_sink *other = unfinished; other; other = other->next_unfinished)
        if (strcmp(other->target, sink->target) == 0)
            die_of_usage("%s is named for two outputs", sink->name);
    if (old && access(sink->target, W_OK) != 0)
        die_of_writing(sink);
    join(sink, sink->temporary, folder, ".akctl-XXXXXX");
    discard_on_signals();
    at_quick_exit(sink_discard_all);
    sigset_t signals = block_signals();
    sink->descriptor = mkostemp(sink->temporary, O_CLOEXEC);
    if (sink->descriptor < 0)
        die("cannot write %s: cannot make a file in %s: %s", sink->name, folder, strerror(errno));
    sink->next_unfinished = unfinished;
    unfinished = sink;
    sigprocmask(SIG_SETMASK, &signals, NULL);

    mode_t mask = umask(0), mode = old ? old->st_mode & 0777 : 0666 & ~mask;
    umask(mask);
    /* Only root can keep another's ownership. Where the group cannot be kept either, what it
     * was allowed must not pass to ours. */
    if (old && fchown(sink->descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(sink->descriptor, (uid_t)-1, old->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(sink->descriptor, mode);
    sink->replaces = old;
}

static int open_path(struct file_sink *sink) {
    char folder[PATH_MAX];
    int own = follow_links(sink, folder);
    if (own >= 0)
        return fcntl(own, F_DUPFD_CLOEXEC, 0);
    struct stat old;
    bool exists = stat(sink->name, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return open(sink->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    open_temporary(sink, folder, exists ? &old : NULL);
    return sink->descriptor;
}

void sink_open(struct file_sink *sink, const char *path) {
    bool standard = !path || strcmp(path, "-") == 0;
    *sink = (struct file_sink){.name = standard ? "standard output" : path};
    /* These two then come as errors from write(). */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sink->descriptor = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open_path(sink);
    if (sink->descriptor < 0)
        die_of_writing(sink);
    sink->is_terminal = isatty(sink->descriptor);
    sink->buffer = allocated(malloc(SINK_BUFFER_BYTES));
}

void sink_open_scratch(struct file_sink *sink, int descriptor, const char *name) {
    *sink = (struct file_sink){.name = name,
                               .descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                               .is_scratch = true,
                               .buffer = allocated(malloc(SINK_BUFFER_BYTES))};
    if (sink->descriptor < 0)
        die_of_writing(sink);
}

static void write_fully(struct file_sink *sink, const char *data, size_t length) {
    while (length > 0 && !sink->abandoned) {
        /* What reads a pipe may be printing to the same terminal. */
        if (*sink->temporary || sink->is_scratch)
            progress("writing", sink->written, -1);
        else
            progress_clear();
        ssize_t count = TEMP_FAILURE_RETRY(
            write(sink->descriptor, data, length < LONGEST_WRITE ? length : LONGEST_WRITE));
        if (count < 0 && errno != EPIPE)
            die_of_writing(sink);
        sink->abandoned = count < 0;
        if (count > 0) {
            data += count;
            length -= (size_t)count;
            sink->written += count;
            /* The disk then works while akctl does, and leaves sink_finish less to wait for. */
            if (sink->replaces)
                sync_file_range(sink->descriptor, sink->written - count, count,
                                SYNC_FILE_RANGE_WRITE);
        }
    }
}

void sink_flush(struct file_sink *sink) {
    write_fully(sink, sink->buffer, sink->length);
    sink->length = 0;
}

void sink_write(struct file_sink *sink, const void *data, size_t length) {
    if (length > SINK_BUFFER_BYTES) {
        sink_flush(sink);
        write_fully(sink, data, length);
    } else if (length > 0) {
        sink_advance(sink, mempcpy(sink_reserve(sink, length), data, length));
    }
}

void sink_finish(struct file_sink *sink) {
    sink_flush(sink);
    free(sink->buffer);
    /* The old file goes only once the new one would outlast a power cut. */
    if ((sink->replaces && fdatasync(sink->descriptor) != 0 && errno != EINVAL) ||
        close(sink->descriptor) != 0)
        die_of_writing(sink);
}

void sink_commit_all(void) {
    sigset_t signals = block_signals();
    for (; unfinished; unfinished = unfinished->next_unfinished)
        if (rename(unfinished->temporary, unfinished->target) != 0)
            die_of_writing(unfinished);
    sigprocmask(SIG_SETMASK, &signals, NULL);
}
