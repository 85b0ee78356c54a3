#include "width.h"

#include <limits.h>
#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "counts.h"

#define ELLIPSIS "..."

struct prefix {
    size_t bytes;
    int width;
};

/* The longest that fits. Where the C library has no UTF-8 locale, each byte counts as a column. */
static struct prefix fitting_prefix(const char *text, size_t length, int columns) {
    static locale_t utf8;
    utf8 = utf8 ? utf8 : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    struct prefix prefix = {0, 0};
    while (prefix.bytes < length) {
        wchar_t character = 0;
        size_t left = length - prefix.bytes;
        size_t bytes = mbrtowc(&character, text + prefix.bytes, left, &(mbstate_t){0});
        bool is_character = bytes > 0 && bytes <= left;
        int width = is_character && wcwidth(character) >= 0 ? wcwidth(character) : 1;
        if (width > columns - prefix.width)
            break;
        prefix.bytes += is_character ? bytes : 1;
        prefix.width += width;
    }
    uselocale(before);
    return prefix;
}

int text_width(const char *text) {
    return fitting_prefix(text, strlen(text), INT_MAX).width;
}

void print_cut(FILE *stream, const char *text, size_t length, int columns) {
    bool fits = fitting_prefix(text, length, columns).bytes == length;
    int dots = fits ? 0 : (int)smaller(columns, sizeof ELLIPSIS - 1);
    fwrite(text, 1, fitting_prefix(text, length, columns - dots).bytes, stream);
    fwrite(ELLIPSIS, 1, (size_t)dots, stream);
}
