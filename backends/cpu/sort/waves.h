/* A long row whose outputs nobody else can change keeps most of its blocks in them, and so needs
 * about a tenth of its size in workspace.
 *
 * The buckets form groups of about equal size, as judged from the sample. Each group's blocks go to
 * a store that lies in an output, some way past the places where the group belongs. The last
 * groups' stores are in workspace. The buckets are then written from the first, in waves. A wave
 * ends where the first store that is still needed begins. */
#ifndef AKD_CPU_WAVES_H
#define AKD_CPU_WAVES_H

#include "cpu/sort/split.h"

enum {
    MAX_GROUPS = 64
};

struct waves {
    /* One for each group, and a last for what overflows them all. */
    struct block_store stores[MAX_GROUPS + 1];
    i64 store_places[MAX_GROUPS + 1]; /* the first place of the row that each store covers */
    u32 end_buckets[MAX_GROUPS];
    int group_count;
    u64 sample[MAX_SAMPLES];

    bool is_scattering; /* the current round has this row alone */
    int attempts;
    /* Further rounds come between the waves, so the row's split has memory of its own. */
    struct region classifier, tables, spare;
    struct split split;
    i64 longest_leaf;

    int next_group;
    i64 first, end, step_items; /* of the current wave */
};

/* Whether one of the job's long rows, which have `total` items together, should be sorted so. */
bool waves_suit(const struct sorting *sorting, const struct stretch *row, i64 total);

static inline bool waves_are_left(const struct waves *waves) {
    return waves && waves->next_group < waves->group_count;
}

/* The phase before the stripes are scattered. */
phase_start start_stores;
phase_step touch_stores;
/* The phase that stands in for a round's last, and is repeated while waves are left. */
phase_start start_wave;
phase_step write_wave;

#endif
