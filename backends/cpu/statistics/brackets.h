/* Selects the quantiles of long rows, on all threads, as Floyd and Rivest's algorithm does.
 *
 * A search looks for some ranks in a list, which at first is a row. A sample of the list gives a
 * bracket of keys that should hold each rank. One pass counts the keys below each bracket, and
 * keeps those within it. Where those are few, the ranks are selected among them, and otherwise they
 * are the list of a further search. A rank that its bracket has missed is looked for again.
 *
 * The searches of all rows go in rounds of two phases: filter, and conclude. */
#ifndef AKD_CPU_STATISTICS_BRACKETS_H
#define AKD_CPU_STATISTICS_BRACKETS_H

#include "job.h"
#include "simd/statistics/select.h"
#include "workspace.h"

enum {
    /* One thread selects among up to this many keys, within its cache and a step's time. */
    LONGEST_CACHED_LIST = 1 << 16
};

/* What one thread works in. Each of the two has room for LONGEST_CACHED_LIST keys, or for as many
 * as the job has elements. */
struct select_scratch {
    char *keys, *spare;
};

struct rank_search;

struct long_rows {
    const struct job *job;
    const struct quantile_request *request;
    const struct select_kernels *kernels;
    enum isa isa;
    struct workspace *workspace;
    struct rank_search *searches, *next_searches;
    int64_t search_count;
    _Atomic int64_t next_count;
    _Atomic bool has_given_up; /* samples have misled a search again and again */
};

/* Follows the setting of the fields up to `workspace`, in a struct that is otherwise zero. */
akd_status long_rows_open(struct long_rows *rows, struct failure *failure);
/* In a step, for a row that is longer than LONGEST_CACHED_LIST. */
void long_rows_add(struct long_rows *rows, int64_t row, struct select_scratch scratch);

/* Gives the number of steps that filter, which is 0 once every row is written. */
akd_status long_rows_begin_round(struct long_rows *rows, int64_t *steps, struct failure *failure);
void long_rows_filter(struct long_rows *rows, int64_t step, struct select_scratch scratch);
/* A step for each of `search_count`. */
void long_rows_conclude(struct long_rows *rows, int64_t step, struct select_scratch scratch);

/* About the most that all the rounds take. */
int64_t long_rows_workspace(const struct job *job);

/* Copies the results of `count` rows, each row's together, to their places in the output. */
void place_results(const struct job *job, int64_t first_row, int64_t count, const char *results);

#endif
