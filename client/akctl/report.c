#include "report.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "escape.h"

/* Quick work shows nothing, and slow work redraws no faster than the eye can follow. */
#define PROGRESS_DELAY_SECONDS 0.5
#define PROGRESS_PERIOD_SECONDS 0.1

static bool progress_shown;

void progress(const char *stage, int64_t done, int64_t total) {
    static double start, next;
    double now = (double)clock_ns() / NS_PER_SECOND;
    if (start == 0) {
        start = now;
        next = now + PROGRESS_DELAY_SECONDS;
    }
    if (now < next)
        return;
    next = now + PROGRESS_PERIOD_SECONDS;
    if (!isatty(STDERR_FILENO))
        return;
    char amount[32] = "";
    if (total > 0)
        snprintf(amount, sizeof amount, " %.0f%%", 100 * (double)done / (double)total);
    else if (total < 0)
        snprintf(amount, sizeof amount, " %.0f MB", (double)done / 1e6);
    fprintf(stderr, "\rakctl: %s%s (%.0f s)\033[K", stage, amount, now - start);
    progress_shown = true;
}

void progress_clear(void) {
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

static void say(const char *format, va_list arguments) {
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    char shown[ESCAPED_SIZE(sizeof message)];
    escape(shown, sizeof shown, message, strlen(message), KEEP_LINES);
    progress_clear();
    fprintf(stderr, "akctl: %s\n", shown);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

/* If two threads fail at once, the second waits here for the first to end the process. */
static void claim_last_word(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
}

static _Noreturn void leave(int status) {
    fflush(stdout);
    quick_exit(status);
}

void die(const char *format, ...) {
    claim_last_word();
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    leave(1);
}

void die_of_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    leave(2);
}

void check(akd_status status) {
    if (status != AKD_OK)
        die("%s", akd_last_error());
}

static bool failed;

void check_and_go_on(akd_status status) {
    if (status != AKD_OK)
        note("%s", akd_last_error());
    failed |= status != AKD_OK;
}

int exit_status(void) {
    return failed;
}

void *allocated(void *memory) {
    if (!memory)
        die("out of memory");
    return memory;
}

const char *quote(char buffer[QUOTED_SIZE], const char *text, size_t length) {
    char shown[QUOTED_SIZE - sizeof "\"...\""], longer[QUOTED_SIZE];
    escape(shown, sizeof shown, text, length, KEEP_VISIBLE);
    escape(longer, sizeof longer, text, length, KEEP_VISIBLE);
    snprintf(buffer, QUOTED_SIZE, "\"%s%s\"", shown, strcmp(shown, longer) != 0 ? "..." : "");
    return buffer;
}
