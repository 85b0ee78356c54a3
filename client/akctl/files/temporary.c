#include "temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report.h"
#include "transfer.h"

static const char *folder(void) {
    const char *named = getenv("TMPDIR");
    return named && *named ? named : "/var/tmp"; /* /tmp is often memory */
}

static const char *description(void) {
    static char text[PATH_MAX];
    snprintf(text, sizeof text, "a temporary file in %s (TMPDIR names another folder)", folder());
    return text;
}

static _Noreturn void temporary_die(void) {
    const char *reason = strerror(errno);
    die("cannot use %s: %s", description(), reason);
}

int temporary_open(void) {
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(path, sizeof path, "%s/akctl-XXXXXX", folder()) >= PATH_MAX)
        temporary_die();
    /* It then comes as an error from a write. */
    signal(SIGXFSZ, SIG_IGN);
    /* No signal may end akctl while the file has a name. */
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0 || unlink(path) != 0)
        temporary_die();
    sigprocmask(SIG_SETMASK, &old, NULL);
    return descriptor;
}

void temporary_release(int descriptor, int64_t start, int64_t end) {
    fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, end - start);
}

void temporary_open_sink(struct file_sink *sink, int descriptor) {
    sink_open_scratch(sink, descriptor, description());
}

void temporary_write(int descriptor, const void *data, size_t length, int64_t offset) {
    if (transfer_out(descriptor, data, length, offset) < 0)
        temporary_die();
}

void temporary_read(int descriptor, void *destination, size_t length, int64_t offset) {
    ssize_t count = transfer_in(descriptor, destination, length, offset);
    if (count == (ssize_t)length)
        return;
    errno = count < 0 ? errno : EIO;
    temporary_die();
}
