#include "span.h"

static bool is_blank(char character) {
    return character == ' ' || character == '\t' || character == '\r';
}

static bool is_no_break_space(const char *text) {
    return text[0] == '\xC2' && text[1] == '\xA0';
}

struct text_span span_trim_slowly(struct text_span span) {
    for (size_t before = 0; before != span_length(span);) {
        before = span_length(span);
        if (is_blank(*span.start))
            span.start++;
        else if (is_blank(span.end[-1]))
            span.end--;
        else if (before > 1 && is_no_break_space(span.start))
            span.start += 2;
        else if (before > 1 && is_no_break_space(span.end - 2))
            span.end -= 2;
        if (span.start == span.end)
            break;
    }
    return span;
}
