/* One level of the sample sort, for a list of long rows at once. A round has six phases: sample
 * each row, copy those that are in order already, scatter the others into buckets, total the
 * buckets' sizes, list their blocks, and sort and write the buckets. A bucket that needs sorting
 * and is too long for a leaf is a row of the next round.
 *
 * The job's own long rows wait in a queue, and go a few at a time, so that they can share one
 * workspace. A row that suits waves.h goes alone. */
#ifndef AKD_CPU_ROUND_H
#define AKD_CPU_ROUND_H

#include "cpu/sort/ordered.h"
#include "cpu/sort/waves.h"

struct long_row {
    struct split split;
    i64 first_step;                 /* in the current phase */
    _Atomic enum ordering ordering; /* as far as it has been checked */
};

/* A stripe, for whichever thread takes it next. */
struct claim {
    struct long_row *row;
    struct stripe *stripe;
    atomic_bool taken; /* and stays so once the stripe is scattered */
};

struct round {
    struct stretch *queue;
    i64 queue_start;
    _Atomic i64 queue_end, queued_items;
    struct waves *waves; /* NULL until a row needs them */

    int number; /* from 1, for the rows that last left the queue */
    struct long_row *rows, *next_rows;
    i64 row_count;
    _Atomic i64 next_row_count;
    /* A round's splits lie in one of these, and its rows in the other. */
    struct region splits[2];
    struct region classifiers;

    struct claim *claims;
    i64 claim_count;
    i64 *latest_claims;     /* of each thread */
    _Atomic i64 steps_left; /* until every stripe is scattered */
};

/* rounds.c. A round's list has room for `item_count` items' worth of rows. */
bool open_rounds(struct sorting *sorting, i64 item_count);
/* Empties the lists, if there are any, and keeps their memory. */
void restart_rounds(struct sorting *sorting);
/* Safe in a step: the first for one of the job's rows, and the second for one of the next round. */
void queue_long_row(struct sorting *sorting, const struct stretch *stretch);
void add_long_row(struct sorting *sorting, const struct stretch *stretch);
phase_start start_samples, start_copies;
phase_step sample_row, copy_ordered;

/* Numbers the steps of a phase, given each row's count, and returns their total. */
i64 number_steps(struct sorting *sorting,
                 i64 count(const struct sorting *, const struct long_row *));
/* The row that a step works on. `index` becomes the step's number within that row. */
struct long_row *row_of_step(const struct sorting *sorting, i64 *index);

static inline bool row_was_copied(const struct long_row *row) {
    return row->ordering != IN_DISORDER;
}

static inline bool is_scattering_for_waves(const struct round *round) {
    return round->waves && round->waves->is_scattering;
}

/* stripes.c. The phase is repeated while there are `steps_left`. */
phase_start start_stripes;
phase_step scatter_stripe;

/* buckets.c */
phase_start start_totals, start_lists, start_buckets;
phase_step total_buckets, list_blocks, write_buckets;
/* Passes to the next round each bucket from `first` to before `end` that is too long for a leaf.
 * The last of them ends at `end_place`. */
void add_long_buckets(struct sorting *sorting, const struct split *split, u32 first, u32 end,
                      i64 end_place);
void write_places(struct sorting *sorting, const struct split *split, i64 first, i64 end,
                  struct region scratch);

#endif
