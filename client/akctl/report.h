/* All that akctl says on standard error: failures, notes and progress. */
#ifndef AKCTL_REPORT_H
#define AKCTL_REPORT_H

#include <stddef.h>
#include <stdint.h>

#include <akd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* These end akctl with status 1 and 2, through quick_exit, at which unfinished output files are
 * removed. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void die_of_usage(const char *format, ...) PRINTF_LIKE(1);
/* Dies with libakd's sentence, unless the call succeeded. */
void check(akd_status status);
/* The same for one of several tasks: akctl goes on, and its exit_status will be 1. */
void check_and_go_on(akd_status status);
int exit_status(void);
/* Dies if an allocation gave NULL. */
void *allocated(void *memory);

void note(const char *format, ...) PRINTF_LIKE(1);

/* Text from a file, in quotes and cut short, for a message. It lasts to the end of the block. */
enum {
    QUOTED_SIZE = 64
};
#define QUOTED(text, length) quote((char[QUOTED_SIZE]){0}, text, length)
const char *quote(char buffer[QUOTED_SIZE], const char *text, size_t length);

/* Shows how far the work is, if it has taken long and standard error is a terminal. With a
 * negative total `done` counts bytes, and with a total of 0 only the time is shown. */
void progress(const char *stage, int64_t done, int64_t total);
void progress_clear(void);

#endif
