/* Makes text that someone else chose safe to show: a client's name, an array's, a cell. */
#ifndef AKCTL_ESCAPE_H
#define AKCTL_ESCAPE_H

#include <stddef.h>

/* What is left as it is. Every other byte becomes four, as in \x1b. */
enum keep {
    KEEP_VISIBLE, /* UTF-8, less what can drive a terminal or reorder a line */
    KEEP_LINES,   /* that, with line ends and tabs */
    KEEP_UTF8
};

#define ESCAPED_SIZE(length) (4 * (length) + 1)

/* Writes a terminated string, cut at a character if it does not fit `size`, and gives it. */
char *escape(char *destination, size_t size, const char *text, size_t length, enum keep keep);

#endif
