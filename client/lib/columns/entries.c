#include "entries.h"

#include <inttypes.h>

#include "order.h"

akd_status rank_entries(const struct arrow_column *entries, struct entry_ranks *ranks) {
    struct chosen_rows rows = first_rows(entries->length + 1);
    struct row_words words;
    struct sorted_rows sorted;
    TRY(ALLOCATE(entries->call, ranks->of_entry, rows.count));
    TRY(words_plan(entries, 1, rows, &words));
    TRY(sort_rows(entries->call, &words, rows, NULL, &sorted));
    TRY(count_distinct(entries->call, &sorted, &ranks->count));
    return write_ranks(entries->call, &sorted, AKD_U64, ranks->of_entry);
}

struct arrow_chunk longest_dictionary(const struct arrow_column *column) {
    struct arrow_chunk longest = {0};
    for (int64_t at = 0; at < column->entries->chunk_count; at++) {
        const struct arrow_chunk *chunk = &column->entries->chunks[at];
        if (column->entry_chunk_is_dictionary[at] &&
            chunk->end - chunk->start > longest.end - longest.start)
            longest = *chunk;
    }
    return longest;
}

enum {
    NO_PLACE = -1
};

/* `places` has each value's place among the categories, by its rank. */
static akd_status check_places(const struct arrow_column *column,
                               const struct entry_ranks *by_value, const int64_t *places,
                               const struct arrow_chunk *longest) {
    const struct arrow_column *entries = column->entries;
    int64_t null_rank = by_value->of_entry[entries->length];
    for (int64_t at = 0; at < entries->chunk_count; at++) {
        const struct arrow_chunk *chunk = &entries->chunks[at];
        bool is_dictionary = column->entry_chunk_is_dictionary[at];
        for (int64_t entry = chunk->start, last = 0; entry < chunk->end; entry++) {
            int64_t rank = by_value->of_entry[entry], place = places[rank];
            if (rank == null_rank || chunk->start == longest->start)
                continue;
            if (is_dictionary && place < last)
                return call_fail(column->call, AKD_BAD_TYPE,
                                 "%s has ordered dictionaries that differ, and so no one order",
                                 column->label);
            if (place == NO_PLACE)
                return call_fail(column->call, AKD_BAD_ARGUMENT,
                                 "%s has an order of its own, and value %" PRId64
                                 " is not among its categories",
                                 column->label, entry - chunk->start);
            last = place;
        }
    }
    return AKD_OK;
}

akd_status rank_categories(const struct arrow_column *column, struct entry_ranks *ranks) {
    TRY(rank_entries(column->entries, ranks));
    int64_t *places, count = 0, null_rank = ranks->of_entry[column->entries->length];
    TRY(ALLOCATE(column->call, places, ranks->count));
    for (int64_t rank = 0; rank < ranks->count; rank++)
        places[rank] = NO_PLACE;
    struct arrow_chunk longest = longest_dictionary(column);
    for (int64_t entry = longest.start; entry < longest.end; entry++) {
        int64_t rank = ranks->of_entry[entry];
        if (places[rank] == NO_PLACE && rank != null_rank)
            places[rank] = count++;
    }
    longest.start = longest.end ? longest.start : -1;
    TRY(check_places(column, ranks, places, &longest));
    for (int64_t entry = 0; entry <= column->entries->length; entry++) {
        int64_t *rank = &ranks->of_entry[entry], place = places[*rank];
        if (*rank == null_rank)
            *rank = column->nan_first ? 0 : count;
        else
            *rank = (column->descending ? count - 1 - place : place) + column->nan_first;
    }
    ranks->count = count + 1;
    return AKD_OK;
}
