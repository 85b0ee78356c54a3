/* The k-th least prefix in a sample is a bound on the k-th row's, so a row with a greater one is
 * out. */
#include "text_filter.h"

#include "text_words.h"

enum {
    /* About one row in this many passes the bound, or fewer. */
    SAMPLES_PER_BEST = 16,
    SPARE_SAMPLES = 4096,
    FEWEST_ROWS_PER_SAMPLE = 8,
};

_Static_assert(STEP_ROWS <= UINT16_MAX + 1, "a row's place in its step has 16 bits");

struct string_filter {
    const struct arrow_column *column;
    int64_t spacing;
    uint64_t *samples, bound;
    uint16_t *places; /* each step lists those that pass, from its own first row on */
    int64_t *counts;  /* for each step; and then the sum of those before it */
    int64_t *rows;
};

/* Of two strings, the one that goes first never has the greater. */
INLINE uint64_t prefix_of(struct byte_string string, bool descending, bool nan_first) {
    if (string.size == NULL_SIZE)
        return nan_first ? 0 : UINT64_MAX;
    return bytes_from(string, 0) ^ -(uint64_t)descending;
}

static void sample_step(void *context, int64_t begin, int64_t end) {
    const struct string_filter *filter = context;
    const struct arrow_column *column = filter->column;
    for (int64_t at = begin; at < end; at++)
        filter->samples[at] = prefix_of(string_of(column, at * filter->spacing), column->descending,
                                        column->nan_first);
}

INLINE uint16_t *filter_span(const struct string_filter *filter, struct chunk_span span,
                             enum arrow_layout layout, uint16_t *next) {
    const struct arrow_column *column = filter->column;
    const bool descending = column->descending, nan_first = column->nan_first;
    const uint64_t bound = filter->bound;
    for (int64_t at = 0; at < span.count; at++) {
        struct byte_string string = chunk_string(column, span.chunk, layout, span.at + at);
        *next = (uint16_t)(span.done + at);
        next += prefix_of(string, descending, nan_first) <= bound;
    }
    return next;
}

static void filter_step(void *context, int64_t begin, int64_t end) {
    const struct string_filter *filter = context;
    const struct chosen_rows rows = {.first = begin, .count = end - begin};
    uint16_t *first = filter->places + begin, *next = first;
    FOR_EACH_SPAN (span, filter->column, rows) {
        enum arrow_layout layout = span.chunk->layout;
        if (layout == LAYOUT_VIEWS)
            next = filter_span(filter, span, LAYOUT_VIEWS, next);
        else if (layout == LAYOUT_OFFSETS)
            next = filter_span(filter, span, LAYOUT_OFFSETS, next);
        else if (layout == LAYOUT_LARGE_OFFSETS)
            next = filter_span(filter, span, LAYOUT_LARGE_OFFSETS, next);
        else
            next = filter_span(filter, span, layout, next);
    }
    filter->counts[begin / STEP_ROWS] = next - first;
}

static void list_step(void *context, int64_t begin, int64_t end) {
    (void)end;
    const struct string_filter *filter = context;
    const int64_t *counts = &filter->counts[begin / STEP_ROWS];
    for (int64_t at = 0; at < counts[1] - counts[0]; at++)
        filter->rows[counts[0] + at] = begin + filter->places[begin + at];
}

static akd_status find_bound(struct string_filter *filter, int64_t k, int64_t count,
                             bool *is_selective) {
    struct column_call *call = filter->column->call;
    uint64_t *least;
    filter->spacing = filter->column->length / count;
    TRY(ALLOCATE(call, filter->samples, count));
    TRY(ALLOCATE(call, least, k));
    TRY(loop_over_rows(call, count, sample_step, filter));
    TRY(RUN_JOB(call, topk, .input = akd_vector(AKD_U64, filter->samples, count), .k = k,
                .smallest = true, .values = least));
    filter->bound = least[k - 1];
    int64_t passed = 0;
    for (int64_t at = 0; at < count; at++)
        passed += filter->samples[at] <= filter->bound;
    *is_selective = passed <= count / 4;
    return AKD_OK;
}

akd_status filter_strings(const struct arrow_column *column, int64_t k, struct chosen_rows *kept) {
    struct column_call *call = column->call;
    struct string_filter filter = {.column = column};
    int64_t length = column->length, samples = k * SAMPLES_PER_BEST + SPARE_SAMPLES;
    bool is_selective = false;
    *kept = first_rows(length);
    if (length >= samples * FEWEST_ROWS_PER_SAMPLE)
        TRY(find_bound(&filter, k, samples, &is_selective));
    if (!is_selective)
        return AKD_OK;
    TRY(ALLOCATE(call, filter.places, length));
    TRY(ALLOCATE(call, filter.counts, steps_for(length) + 1));
    TRY(loop_over_rows(call, length, filter_step, &filter));
    int64_t count = filter.counts[steps_for(length)] = sum_over_steps(filter.counts, length);
    TRY(ALLOCATE(call, filter.rows, count));
    *kept = (struct chosen_rows){.listed = filter.rows, .count = count};
    return loop_over_rows(call, length, list_step, &filter);
}
