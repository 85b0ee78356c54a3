/* The third phase of a round. A stripe must be scattered in order, by one thread at a time, so a
 * step is not tied to a place: it takes its thread's latest stripe a little further, or else the
 * next one that is free. If none is, the step is left for a repeat of the phase. */
#include <string.h>

#include "cpu/sort/round.h"

/* Rows that were copied are done, and leave the list. */
static void drop_copied_rows(struct round *round) {
    i64 kept = 0;
    round->claim_count = 0;
    for (i64 at = 0; at < round->row_count; at++) {
        if (row_was_copied(&round->rows[at]))
            continue;
        round->claim_count += round->rows[at].split.stripe_count;
        if (kept++ < at)
            memcpy(&round->rows[kept - 1], &round->rows[at], sizeof *round->rows);
    }
    round->row_count = kept;
}

static void lay_out_round(const struct sorting *sorting, struct memory_layout *layout) {
    struct round *round = sorting->round;
    round->claims = layout_take(layout, (size_t)round->claim_count * sizeof *round->claims);
    round->latest_claims = layout_take(layout, (size_t)sorting->threads * sizeof(i64));
    for (i64 at = 0; at < round->row_count; at++)
        split_lay_out(sorting, &round->rows[at].split, layout);
}

/* Returns the number of steps that the stripes take. */
static i64 list_claims(const struct sorting *sorting) {
    struct round *round = sorting->round;
    struct claim *claim = round->claims;
    i64 steps = 0;
    for (struct long_row *row = round->rows; row < round->rows + round->row_count; row++) {
        for (int number = 0; number < row->split.stripe_count; number++) {
            struct stripe *stripe = &row->split.stripes[number];
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the region has memory */
            *claim++ = (struct claim){row, stripe, false};
            steps += divide_up(stripe->end - stripe->start, sorting->step_items);
        }
    }
    for (int thread = 0; thread < sorting->threads; thread++)
        round->latest_claims[thread] = round->claim_count * thread / sorting->threads;
    return steps;
}

i64 start_stripes(struct sorting *sorting) {
    struct round *round = sorting->round;
    if (round->steps_left > 0)
        return round->steps_left;
    drop_copied_rows(round);
    if (round->row_count == 0)
        return 0;
    struct region *region = &round->splits[round->number % 2];
    if (is_scattering_for_waves(round))
        region = &round->waves->tables;
    struct memory_layout needed = {0};
    lay_out_round(sorting, &needed);
    if (!region_fit(sorting, region, needed.bytes))
        return -1;
    lay_out_round(sorting, &(struct memory_layout){region->memory, 0});
    round->steps_left = list_claims(sorting);
    return round->steps_left;
}

void scatter_stripe(struct sorting *sorting, i64 index, int thread) {
    (void)index;
    struct round *round = sorting->round;
    i64 at = round->latest_claims[thread];
    for (i64 tried = 0; tried < round->claim_count; tried++, at++) {
        at = at < round->claim_count ? at : 0;
        struct claim *claim = &round->claims[at];
        if (claim->taken || atomic_exchange(&claim->taken, true))
            continue;
        split_scatter(sorting, &claim->row->split, claim->stripe, sorting->step_items);
        round->latest_claims[thread] = at;
        round->steps_left--;
        claim->taken = claim->stripe->next == claim->stripe->end;
        return;
    }
}
