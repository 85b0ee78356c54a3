#include "escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Gives the bytes in the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const unsigned char *text, size_t length, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t bytes = *text < 0x80 ? 1 : *text < 0xC0 ? 0 : *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
    if (bytes == 0 || bytes > length)
        return 0;
    *code = *text & 0xFFu >> bytes;
    for (size_t at = 1; at < bytes; at++) {
        if ((text[at] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (text[at] & 0x3F);
    }
    bool is_surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code >= least[bytes] && *code <= 0x10FFFF && !is_surrogate ? bytes : 0;
}

static bool is_visible(uint32_t code) {
    bool is_control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
    /* Unicode's line separators, and its marks for the direction of writing. */
    bool lays_out = code == 0x61C || code == 0x200E || code == 0x200F ||
                    (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return !is_control && !lays_out;
}

char *escape(char *destination, size_t size, const char *text, size_t length, enum keep keep) {
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        uint32_t code = 0;
        size_t bytes = decode((const unsigned char *)text + at, length - at, &code);
        bool kept = bytes && code &&
                    (keep == KEEP_UTF8 || is_visible(code) ||
                     (keep == KEEP_LINES && (code == '\n' || code == '\t')));
        if (written + (kept ? bytes : 4) >= size)
            break;
        if (kept)
            memcpy(destination + written, text + at, bytes);
        else
            snprintf(destination + written, 5, "\\x%02x", (unsigned char)text[at]);
        written += kept ? bytes : 4;
        at += kept ? bytes : 1;
    }
    destination[written] = '\0';
    return destination;
}
