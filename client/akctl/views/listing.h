/* Prints a list of JSON objects as a table, for people. */
#ifndef AKCTL_LISTING_H
#define AKCTL_LISTING_H

#include <jansson.h>

enum style {
    STYLE_TEXT,
    STYLE_COUNT,
    STYLE_BYTES,
    STYLE_SECONDS,
    STYLE_PERCENT, /* of a fraction */
    STYLE_SHAPE
};

struct heading {
    const char *title, *key;
    enum style style;
};

/* Prints up to `most` rows, and says how many more there are. The headings end with an empty one.
 * The last column is not padded, so it is the place for a name. */
void listing_write(FILE *stream, const struct heading *headings, const json_t *rows, size_t most);

static inline void listing_print(const struct heading *headings, const json_t *rows, size_t most) {
    listing_write(stdout, headings, rows, most);
}

/* One member, as its column would show it. It lasts to the end of the block. */
enum {
    SHOWN_SIZE = 1024
};
#define SHOWN(object, key, style) show((char[SHOWN_SIZE]){0}, json_object_get(object, key), style)
const char *show(char text[SHOWN_SIZE], const json_t *value, enum style style);

#endif
