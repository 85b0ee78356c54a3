/* How many of a terminal's columns UTF-8 text takes, whatever the user's locale. */
#ifndef AKCTL_WIDTH_H
#define AKCTL_WIDTH_H

#include <stdio.h>

int text_width(const char *text);
/* Prints the text, or if it is wider than `columns`, its first whole characters and "...". */
void print_cut(FILE *stream, const char *text, size_t length, int columns);

#endif
