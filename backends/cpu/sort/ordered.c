/* The check for order only reads, and the copy goes straight from input to output, so the two
 * together take about as long as the copy alone. */
#include "cpu/sort/ordered.h"

/* The stretch from its last item to its first. */
static struct stretch turned(struct stretch stretch) {
    stretch.from = arrays_from(stretch.from, stretch.count - 1);
    stretch.from.elements.stride *= -1;
    stretch.from.tags.stride *= -1;
    stretch.first_index += stretch.count - 1;
    stretch.backward = true;
    return stretch;
}

/* Compares each of `count` items from `start` with the next. If strided, they must fit a batch. */
static unsigned find_trends(const struct sorting *sorting, const struct stretch *stretch, i64 start,
                            i64 count, ptrdiff_t ahead) {
    struct strided elements = strided_from(stretch->from.elements, start);
    struct item_batch room;
    count = smaller(count + 1, stretch->count - start);
    const void *packed = packed_items(sorting, &elements, count, &room);
    return sorting->elements->trends(packed, (size_t)count, &sorting->order, has_pairs(sorting),
                                     ahead);
}

static void copy_places(struct sort_output *output, const struct stretch *stretch, i64 first,
                        i64 count, enum ordering ordering) {
    struct stretch part = ordering == IN_REVERSE ? turned(*stretch) : *stretch;
    part.from = arrays_from(part.from, first);
    part.first_index += part.backward ? -first : first;
    write_input(output, &part, NULL, NULL, count);
}

enum ordering ordering_of(const struct sorting *sorting, unsigned trends) {
    /* Copying backward would reverse equal keys. */
    unsigned bars_reversal = TREND_RISE | (has_pairs(sorting) ? TREND_TIE : 0);
    return !(trends & TREND_FALL) ? IN_ORDER : trends & bars_reversal ? IN_DISORDER : IN_REVERSE;
}

bool copy_while_ordered(struct sort_output *output, const struct stretch *stretch, i64 first,
                        i64 end, enum ordering ordering) {
    const struct sorting *sorting = output->sorting;
    bool backward = ordering == IN_REVERSE;
    for (i64 count; first < end; first += count) {
        count = smaller(sorting->batch_items, end - first);
        unsigned trends =
            find_trends(sorting, stretch, backward ? stretch->count - first - count : first, count,
                        backward ? -KEYS_AHEAD_BYTES : KEYS_AHEAD_BYTES);
        if (ordering_of(sorting, trends | (backward ? TREND_FALL : 0)) != ordering)
            return false;
        copy_places(output, stretch, first, count, ordering);
    }
    return true;
}

bool copy_if_ordered(struct sort_output *output, const struct stretch *stretch) {
    const struct sorting *sorting = output->sorting;
    i64 step = strided_is_packed(&stretch->from.elements) ? stretch->count : sorting->batch_items;
    unsigned trends = 0;
    for (i64 start = 0; start < stretch->count; start += step) {
        trends |= find_trends(sorting, stretch, start, step, KEYS_AHEAD_BYTES);
        if (ordering_of(sorting, trends) == IN_DISORDER)
            return false;
    }
    output_seek(output, stretch->to);
    copy_places(output, stretch, 0, stretch->count, ordering_of(sorting, trends));
    return true;
}
