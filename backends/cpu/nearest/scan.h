/* One pass of all a job's queries over one matrix.
 *
 * How many vectors a filter lets through is not known beforehand. So a step has a budget, and no
 * fixed share: it stops when that is spent, and a later step, on any thread, goes on from there. */
#ifndef AKD_CPU_NEAREST_SCAN_H
#define AKD_CPU_NEAREST_SCAN_H

#include "cpu/coded_copies.h"
#include "cpu/nearest/query.h"

/* A step's place in a chunk of panels, for one group of queries. */
struct cursor {
    _Alignas(WORKSPACE_ALIGNMENT) _Atomic enum {
        CURSOR_IDLE,
        CURSOR_SUSPENDED,
        CURSOR_BUSY
    } state;
    i64 panel, end_panel;
    i64 first_query, end_query;
    /* Words for each query of the group, with a bit for each vector of the last panel. */
    u64 *allowed, *passed;
    u64 *candidates; /* one of those: they await exact scores, from `next_query` on */
    i64 next_query;
    struct nearest_scratch scratch;
};

struct nearest_scan {
    struct base base;
    struct copy *copy;            /* or NULL */
    struct query_filter *filters; /* NULL if everything is scored */
    struct query *queries;
    i64 query_count, heap_size;
    _Atomic bool is_restricted; /* some query has a mask, or is degenerate */
    struct cursor *cursors;     /* idle at first, one for each thread */
    int threads;

    /* Set by scan_begin(). A part is one chunk for one group. */
    i64 group_queries, chunk_panels, chunks, parts;
    i64 pair_cost, keeping_cost;
    _Alignas(WORKSPACE_ALIGNMENT) _Atomic i64 next_part;
};

/* Whether the queries are enough to be worth coding a matrix for, with no copy to keep. */
bool scan_repays_coding(const struct nearest_scan *scan);
/* The most queries in a group. */
i64 scan_largest_group(const struct nearest_scan *scan);

/* False if the parts are too many to count. */
bool scan_begin(struct nearest_scan *scan);
/* For the next phase, or 0 once the scan is complete. */
i64 scan_steps(const struct nearest_scan *scan);
void scan_step(struct nearest_scan *scan, int thread);

#endif
