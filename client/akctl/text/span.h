/* A stretch of text that lies in some other buffer, with no NUL at its end. */
#ifndef AKCTL_SPAN_H
#define AKCTL_SPAN_H

#include <stdbool.h>
#include <string.h>

struct text_span {
    const char *start, *end;
};

static inline size_t span_length(struct text_span span) {
    return (size_t)(span.end - span.start);
}

static inline struct text_span span_of(const char *text) {
    return (struct text_span){text, text + strlen(text)};
}

struct text_span span_trim_slowly(struct text_span span);
/* Without the spaces, tabs, carriage returns and no-break spaces round it. */
static inline struct text_span span_trim(struct text_span span) {
    bool is_trim =
        span.start < span.end && (signed char)*span.start > ' ' && (signed char)span.end[-1] > ' ';
    return is_trim ? span : span_trim_slowly(span);
}

static inline bool spans_agree(struct text_span one, struct text_span other) {
    return span_length(one) == span_length(other) &&
           memcmp(one.start, other.start, span_length(one)) == 0;
}

/* In either letter case. */
static inline bool span_is_word(struct text_span text, const char *word) {
    return span_length(text) == strlen(word) && strncasecmp(text.start, word, strlen(word)) == 0;
}

static inline bool span_holds(struct text_span text, char character) {
    return memchr(text.start, character, span_length(text));
}

#endif
