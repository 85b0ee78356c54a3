/* One element as text: a float in the shortest form that reads back the same, a date as ISO. */
#ifndef AKCTL_PRINT_H
#define AKCTL_PRINT_H

#include "array.h"

/* The room that these need. They give the text's end, and do not terminate it. */
enum {
    PRINT_BYTES = 64
};

char *print_element(char *text, const struct element *element, const void *value);
/* JSON has no NaN, which becomes null, and no infinities or dates, which become strings. */
char *print_json_element(char *text, const struct element *element, const void *value);
char *print_integer(char *text, int64_t value);

#endif
