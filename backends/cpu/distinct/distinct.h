/* Unique and rank on the CPU. Both sort, and then walk the runs of equal elements.
 *
 * One long row is first tried by hash aggregation (tables.c): each thread counts its part in a
 * table of its own, only the tables' entries are sorted, and a second pass looks each element's
 * result up. If there are too many values for that, the elements themselves are sorted (sorted.c).
 */
#ifndef AKD_CPU_DISTINCT_H
#define AKD_CPU_DISTINCT_H

#include "common/distinct.h"
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/shares.h"
#include "operations/distinct.h"

struct distinct;
struct hash_tables;

/* A phase's `start` gives its number of steps, which may be 0. */
struct distinct_phase {
    akd_status (*start)(struct distinct *distinct, int64_t *steps, struct failure *failure);
    void (*step)(struct distinct *distinct, int64_t index, int thread);
};

/* What a piece of a row holds, and then what the row holds before that piece. */
struct piece_totals {
    int64_t runs, elements;
    bool continues_row;
};

struct distinct {
    struct plan plan;
    const struct job *job;
    const struct cpu_backend *cpu;
    struct workspace *workspace;
    struct canonical_form form;
    /* A `start` may set `next`. A list of phases ends with an empty one. */
    const struct distinct_phase *phase, *next;

    struct job sort;      /* gives the sorted keys, and their indices if those are needed */
    struct plan *sorting; /* while that runs */

    const struct operand *results; /* a rank's output or unique's inverse; NULL for neither */
    int64_t result_size;
    struct shares shares;
    struct piece_totals *totals;
    struct hash_tables *tables;
};

/* tables.c */
extern const struct distinct_phase table_phases[];
bool suits_tables(const struct job *job, int threads);
int64_t tables_workspace(const struct job *job);

/* sorted.c */
extern const struct distinct_phase sorted_phases[];
bool needs_indices(const struct job *job);
/* Starts the sort of `of`'s rows. Its phases come before the next of the list. */
akd_status begin_sort(struct distinct *distinct, const struct job *of, bool with_indices,
                      struct failure *failure);
/* Turns `count` totals into running ones. For unique, it then writes the count. */
void accumulate_totals(struct distinct *distinct, int64_t count);

/* Unique's outputs for one value. */
INLINE void write_value(i64 size, const struct job *job, u64 bits, struct equal_run run,
                        i64 first) {
    if (run.number >= job->output->length)
        return;
    if (!job->output->is_unwanted)
        store_sized(size, job->output->data, run.number, bits);
    if (job_has(job, UNIQUE_GIVES(UNIQUE_FIRSTS)))
        ((i64 *)job->output[UNIQUE_FIRSTS].data)[run.number] = first;
    if (!job_has(job, UNIQUE_GIVES(UNIQUE_COUNTS)))
        return;
    i64 *counts = job->output[UNIQUE_COUNTS].data;
    if (job_has(job, UNIQUE_MAKES_GROUPS))
        counts[run.number + 1] = run.end;
    else
        counts[run.number] = run.end - run.start;
}

/* The element of `results` for the element at that place of a run. */
INLINE u64 result_of(const struct job *job, struct equal_run run, i64 place, bool is_nan) {
    if (job->operation == OPERATION_UNIQUE)
        return (u64)run.number;
    i64 doubled = doubled_rank(job->rank.method, run, place);
    if (job->output->type == AKD_I64)
        return (u64)doubled / 2;
    return is_nan ? format_nan(type_format(AKD_F64)) : bits_of_f64(0.5 * (double)doubled);
}

#endif
