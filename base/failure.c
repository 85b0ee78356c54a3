#include "failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void failure_set(struct failure *failure, akd_status status, const char *format, ...) {
    char text[FAILURE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char *copy = failure->message;
    for (const char *letter = text; *letter; letter++)
        *copy++ = (char)((unsigned char)*letter < ' ' || *letter == '\x7f' ? '?' : *letter);
    *copy = '\0';
    failure->status = status;
}

static akd_status status_of_errno(int number) {
    switch (number) {
    case ENOMEM:
        return AKD_NO_MEMORY;
    case EACCES:
    case EPERM:
        return AKD_PERMISSION;
    case EMFILE:
    case ENFILE:
    case EFBIG:
        return AKD_LIMIT;
    default:
        return AKD_SYSTEM;
    }
}

/* The C library's words for these do not say what to change. */
static const char *advice_for_errno(int number) {
    return number == EMFILE   ? " (see `ulimit -n`)"
           : number == EAGAIN ? " (see `ulimit -u`)"
           : number == EFBIG  ? " (see `ulimit -f`)"
                              : "";
}

void failure_set_errno(struct failure *failure, const char *format, ...) {
    int number = errno;
    char action[FAILURE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);

    errno = number;
    failure_set(failure, status_of_errno(number), "%s: %m%s", action, advice_for_errno(number));
}
