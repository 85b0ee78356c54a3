/* A view that fills a terminal and is redrawn in place, until the user presses q. */
#ifndef AKCTL_SCREEN_H
#define AKCTL_SCREEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether standard output is a terminal that can show one. */
bool screen_is_possible(void);
/* Keys then arrive one by one, unechoed. That is undone however akctl ends or is suspended. */
void screen_open(void);

/* SIZE_MAX if the terminal does not say. */
size_t screen_lines(void);
/* Shows as much as fits of this text, which has no control character but its line ends. A line that
 * is cut ends in "...". False if the terminal has gone. */
bool screen_show(const char *text);
/* Until the next frame is due, which is sooner after a resize or another key. False for q. */
bool screen_wait(int64_t ns);

#endif
