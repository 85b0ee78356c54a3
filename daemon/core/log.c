#include "core/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "failure.h"

void log_line(const char *format, ...) {
    char text[FAILURE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct failure line;
    failure_set(&line, AKD_OK, "%s", text);
    fprintf(stderr, "akd: %s\n", line.message);
}
