/* Gives a kernel rows that lie end to end: where they are if they lie so, and otherwise as a copy.
 */
#ifndef AKD_CPU_STATISTICS_PACKING_H
#define AKD_CPU_STATISTICS_PACKING_H

#include "job.h"
#include "simd/sort/moves.h"

struct packed_rows {
    const char *elements;
    size_t count;
    u32 ends[MOST_MOVED_ROWS];
};

/* Where copies go. */
struct row_packer {
    const struct job *job;
    enum isa isa;
    char *room;
    int64_t capacity; /* in elements. It limits rows that are not copied, too */
};

/* Whether any of the job's rows may be copied. If not, `room` may be NULL. */
bool rows_need_packing(const struct job *job);
/* Whether neighbouring rows lie closer than a row's own elements, and so share cache lines. */
bool rows_lie_side_by_side(const struct job *job);

/* As many whole rows from `first` to before `stop` as fit. It ends before one that is longer than
 * `longest`, so it may have none. */
void pack_rows(struct packed_rows *rows, const struct row_packer *packer, int64_t first,
               int64_t stop, int64_t longest);
/* The same part of `count` rows from `first`. They must fit. */
void pack_parts(struct packed_rows *rows, const struct row_packer *packer, int64_t first,
                int64_t count, int64_t start, int64_t length);

#endif
