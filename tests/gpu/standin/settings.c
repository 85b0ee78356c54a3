#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "standin.h"

const char *standin_text(const char *variable, const char *usual) {
    const char *text = getenv(variable);
    return text ? text : usual;
}

long long standin_number(const char *variable, long long usual) {
    const char *text = getenv(variable);
    return text ? strtoll(text, NULL, 0) : usual;
}

void standin_log(const char *format, ...) {
    const char *path = getenv("STANDIN_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fputc('\n', log);
    fclose(log);
}

void standin_take_fault(char *line, size_t size) {
    *line = '\0';
    const char *path = getenv("STANDIN_FAULTS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    /* Each card's worker is a process of its own. */
    flock(file, LOCK_EX);
    char text[4096] = "";
    if (read(file, text, sizeof text - 1) > 0) {
        size_t length = strcspn(text, "\n");
        snprintf(line, size, "%.*s", (int)length, text);
        const char *rest = text + length + (text[length] == '\n');
        standin_require(pwrite(file, rest, strlen(rest), 0) >= 0 &&
                            ftruncate(file, (off_t)strlen(rest)) == 0,
                        "STANDIN_FAULTS must be writable");
    }
    close(file);
}

static bool find_condition(const char *name, char path[PATH_MAX]) {
    const char *folder = getenv("STANDIN_CONDITIONS");
    return folder && snprintf(path, PATH_MAX, "%s/%s", folder, name) > 0;
}

bool standin_has_condition(const char *name) {
    char path[PATH_MAX];
    return find_condition(name, path) && access(path, F_OK) == 0;
}

/* A record lock belongs to the process, so that may take it twice. The file stays open. */
bool standin_lock_card(int place) {
    char path[PATH_MAX];
    if (!find_condition("locks", path))
        return true;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    standin_require(file >= 0, "STANDIN_CONDITIONS must be writable");
    return fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = place, .l_len = 1}) ==
           0;
}

void standin_abort(const char *rule) {
    fprintf(stderr, "stand-in: %s\n", rule);
    abort();
}
