#include "totals.h"

#include "report.h"

static bool is_total_label(struct text_span label, bool in_last_row) {
    static const char *const words[] = {"total",     "totals",      "subtotal", "subtotals",
                                        "sub-total", "grand total", "sum"};
    int initial = label.start < label.end ? *label.start | 0x20 : 0;
    if (initial != 't' && initial != 's' && initial != 'g')
        return false;
    label.end -= label.end[-1] == ':';
    /* Any row may be a film called Total Recall, but "Total for March" comes last. */
    for (size_t at = 0; at < COUNT_OF(words); at++) {
        size_t length = strlen(words[at]);
        bool goes_on = in_last_row && span_length(label) > length && label.start[length] == ' ';
        if (span_is_word(goes_on ? (struct text_span){label.start, label.start + length} : label,
                         words[at]))
            return true;
    }
    return false;
}

bool find_total_label(const struct record *record, bool is_last, struct text_span *label) {
    *label = record_cell(record, 0);
    for (size_t index = 1; label->start == label->end && index < record->count; index++)
        *label = record_cell(record, index);
    if (is_total_label(*label, is_last))
        return true;
    *label = record_cell(record, record->count - 1);
    return is_total_label(*label, false);
}
