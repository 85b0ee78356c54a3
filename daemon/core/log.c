#include "core/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"
#include "counts.h"
#include "failure.h"
#include "variables.h"

enum {
    /* Some thousands of lines, which the loop copies in a fraction of a millisecond. */
    LOG_FILE_BYTES = 512 << 10,
    /* A limit lets through so many lines at once, and then one each period. */
    LIMIT_BURST = 20,
    LIMIT_PERIOD_NS = NS_PER_SECOND,
    SECONDS_PER_DAY = 86400,
};

static bool has_times;
static char log_path[PATH_MAX]; /* empty unless the log is in a file of akd's own */

/* ---- Lines ---- */

/* As 2027-01-31T23:59:59.999Z. A signal's handler may not call gmtime_r, which takes a lock. */
static int format_now(char *text, size_t size) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int day = (int)(now.tv_sec / SECONDS_PER_DAY), second = (int)(now.tv_sec % SECONDS_PER_DAY);
    int year = 1970, month = 0;
    for (;; year += month == 11, month = (month + 1) % 12) {
        bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        int days = (const int[]){31, 28 + is_leap, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month];
        if (day < days)
            break;
        day -= days;
    }
    return snprintf(text, size, "%d-%02d-%02dT%02d:%02d:%02d.%03dZ", year, month + 1, day + 1,
                    second / 3600, second / 60 % 60, second % 60, (int)(now.tv_nsec / NS_PER_MS));
}

/* In one write, since workers share the file. */
static void write_line(const char *text) {
    char now[64], line[sizeof now + 32 + FAILURE_MESSAGE_SIZE];
    int length = has_times && format_now(now, sizeof now)
                     ? snprintf(line, sizeof line, "%s akd[%d]: %s\n", now, getpid(), text)
                     : snprintf(line, sizeof line, "akd: %s\n", text);
    (void)!write(STDERR_FILENO, line, (size_t)length);
}

__attribute__((format(printf, 2, 0))) static void log_after(uint64_t skipped, const char *format,
                                                            va_list arguments) {
    char text[FAILURE_MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    struct failure line;
    if (skipped)
        failure_set(&line, AKD_OK, "(after %" PRIu64 " that were not logged) %s", skipped, text);
    else
        failure_set(&line, AKD_OK, "%s", text);
    write_line(line.message);
}

void log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_after(0, format, arguments);
    va_end(arguments);
}

void log_limited(struct log_limit *limit, const char *format, ...) {
    int64_t now = clock_ns(), full_at = larger(limit->full_at_ns, now) + LIMIT_PERIOD_NS;
    if (full_at - now > (int64_t)LIMIT_BURST * LIMIT_PERIOD_NS) {
        limit->skipped++;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    log_after(limit->skipped, format, arguments);
    va_end(arguments);
    *limit = (struct log_limit){.full_at_ns = full_at};
}

/* ---- Fatal signals ---- */

#define NAMED(signal) [signal] = #signal
static const char *const fatal_signals[NSIG] = {
    NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP), NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),
    NAMED(SIGUSR1), NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGALRM), NAMED(SIGXCPU), NAMED(SIGSYS)};

/* The signal has its default action again, and arrives once this returns. */
static void on_fatal_signal(int number, siginfo_t *cause, void *context) {
    (void)context;
    char text[128];
    if (cause->si_code <= 0)
        snprintf(text, sizeof text, "ending: process %d sent %s", cause->si_pid,
                 fatal_signals[number]);
    else
        snprintf(text, sizeof text, "ending: %s", fatal_signals[number]);
    write_line(text);
    raise(number);
}

/* One that is ignored, or that a sanitizer handles, is left so. */
static void log_fatal_signals(void) {
    struct sigaction logged = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    for (int number = 1; number < NSIG; number++) {
        struct sigaction before;
        if (fatal_signals[number] && sigaction(number, NULL, &before) == 0 &&
            before.sa_handler == SIG_DFL)
            sigaction(number, &logged, NULL);
    }
}

/* systemd gives the journal's device and inode, since a child may have another standard error. */
static bool goes_to_journal(void) {
    const char *journal = setting("JOURNAL_STREAM");
    struct stat file;
    if (!journal || fstat(STDERR_FILENO, &file) != 0)
        return false;
    char own[64];
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return strcmp(own, journal) == 0;
}

void log_begin(void) {
    has_times = !goes_to_journal();
    log_fatal_signals();
}

/* ---- The file ---- */

static int open_privately(const char *path, int flags) {
    return open(path, flags | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

void log_move_beside(const char *socket) {
    snprintf(log_path, sizeof log_path, "%s.log", socket);
    int file = open_privately(log_path, O_RDWR | O_APPEND);
    dup2(file >= 0 ? file : STDOUT_FILENO, STDERR_FILENO);
    if (file >= 0)
        close(file);
    log_trim();
}

void log_reopen_beside(const char *socket) {
    if (log_path[0])
        log_move_beside(socket);
}

/* The file is copied and emptied, not renamed, since workers have it open. */
void log_trim(void) {
    off_t start = (log_path[0] ? lseek(STDERR_FILENO, 0, SEEK_END) : 0) - LOG_FILE_BYTES;
    if (start < 0)
        return;
    char older_path[sizeof log_path + sizeof ".1"];
    snprintf(older_path, sizeof older_path, "%s.1", log_path);
    int older = open_privately(older_path, O_WRONLY | O_TRUNC);
    if (older >= 0) {
        sendfile(older, STDERR_FILENO, &start, LOG_FILE_BYTES);
        close(older);
    }
    (void)!ftruncate(STDERR_FILENO, 0);
}
