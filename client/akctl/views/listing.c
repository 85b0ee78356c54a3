#include "listing.h"

#include <string.h>

#include "escape.h"
#include "report.h"
#include "width.h"

enum {
    MAX_COLUMNS = 16
};

static void show_bytes(char text[SHOWN_SIZE], double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    snprintf(text, SHOWN_SIZE, "%.*f %s", unit > 0, bytes, units[unit]);
}

static void show_seconds(char text[SHOWN_SIZE], double seconds) {
    long long whole = (long long)seconds;
    if (seconds < 60)
        snprintf(text, SHOWN_SIZE, "%.2f s", seconds);
    else
        snprintf(text, SHOWN_SIZE, "%lld:%02lld:%02lld", whole / 3600, whole / 60 % 60, whole % 60);
}

const char *show(char text[SHOWN_SIZE], const json_t *value, enum style style) {
    *text = '\0';
    switch (style) {
    case STYLE_TEXT:
        escape(text, SHOWN_SIZE, json_string_value(value), json_string_length(value), KEEP_VISIBLE);
        break;
    case STYLE_COUNT:
        snprintf(text, SHOWN_SIZE, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        break;
    case STYLE_BYTES:
        show_bytes(text, json_number_value(value));
        break;
    case STYLE_SECONDS:
        show_seconds(text, json_number_value(value));
        break;
    case STYLE_PERCENT:
        snprintf(text, SHOWN_SIZE, "%.0f%%", 100 * json_number_value(value));
        break;
    case STYLE_SHAPE:
        for (size_t axis = 0; axis < json_array_size(value); axis++)
            snprintf(text + strlen(text), SHOWN_SIZE - strlen(text), "%s%" JSON_INTEGER_FORMAT,
                     axis ? "x" : "", json_integer_value(json_array_get(value, axis)));
    }
    return *text && value ? text : "-";
}

/* With no row, it prints the titles. */
static void print_row(FILE *stream, const struct heading *headings, const int *widths,
                      const json_t *row) {
    for (const struct heading *heading = headings; heading->title; heading++) {
        char shown[SHOWN_SIZE];
        const char *text =
            row ? show(shown, json_object_get(row, heading->key), heading->style) : heading->title;
        /* printf counts bytes, and not columns. */
        int width = widths[heading - headings] + (int)strlen(text) - text_width(text);
        if (heading[1].title)
            fprintf(stream, "%*s  ", heading->style == STYLE_TEXT ? -width : width, text);
        else
            fprintf(stream, "%s\n", text);
    }
}

void listing_write(FILE *stream, const struct heading *headings, const json_t *rows, size_t most) {
    size_t count = json_array_size(rows) < most ? json_array_size(rows) : most;
    int widths[MAX_COLUMNS] = {0};
    for (size_t column = 0; headings[column].title; column++) {
        const struct heading *heading = &headings[column];
        widths[column] = (int)strlen(heading->title);
        for (size_t row = 0; row < count; row++) {
            int width = text_width(SHOWN(json_array_get(rows, row), heading->key, heading->style));
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    print_row(stream, headings, widths, NULL);
    for (size_t row = 0; row < count; row++)
        print_row(stream, headings, widths, json_array_get(rows, row));
    if (count < json_array_size(rows))
        fprintf(stream, "and %zu more\n", json_array_size(rows) - count);
}
