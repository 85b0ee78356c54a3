/* Selection of a long row's k-th key, which tells how many winners each slice of the row holds.
 *
 * Two ranks of a sample give a range that should hold that key, as in Floyd and Rivest,
 * "Expected Time Bounds for Selection", 1975. Histograms then narrow the range, as in a radix
 * select, until it parts the winners from the rest.
 *
 * The first histogram's pass also makes two copies, if they are small. The pool has the elements
 * within the range or better, and stands in for the row from then on. The band has those within
 * the range, and is all that later histograms read. If either overflows, the search does without
 * it. */
#ifndef AKD_CPU_SEARCH_H
#define AKD_CPU_SEARCH_H

#include "cpu/topk/selection.h"

enum {
    /* About 100 µs of work where half the elements win. */
    SLICE_LENGTH = 1 << 17,
};

/* Memory that a row's slices take parts of. */
struct store {
    struct candidates room; /* whose count is the capacity */
    _Atomic size_t used;
};

struct kth_search {
    struct row row;
    int64_t wanted;
    struct slice *slices;
    int64_t slice_count;

    void *sample; /* its elements */
    _Atomic int64_t parts_sampled;
    struct store pool, band;
    struct key_range range;
    bool guessed, pooled, banded, settled;
    int64_t slices_per_step;
    pthread_mutex_t lock; /* of the rest */
    int64_t slices_counted, furthest_counted;
    struct histogram histogram;
};

/* A row has slices for its padding too, and those may have no elements. */
struct slice {
    struct kth_search *search;
    int64_t start, length;
    struct candidates pooled, band;
    int64_t below_band, below, within; /* the last two by the search's range */
    /* Once the search is settled: */
    struct cut cut;
    int64_t first_rank, end_rank;
};

int64_t slices_in_row(const struct job *job, int64_t row);
akd_status search_init(struct kth_search *search, const struct cpu_selection *selection,
                       int64_t row, struct slice *slices, struct workspace *workspace,
                       struct failure *failure);
/* The room in scratch memory for this search: the elements that it holds, and that kernels take at
 * once. */
int64_t search_most_held(const struct kth_search *search);
int64_t search_most_read(const struct cpu_selection *selection, const struct kth_search *search);

/* The steps of the phases, in order. The last is repeated until the search is settled. */
void guess_range(const struct cpu_selection *selection, struct topk_scratch *scratch,
                 const struct slice *slice);
void count_slices(const struct cpu_selection *selection, struct topk_scratch *scratch,
                  struct slice *first);
/* Comes before each such phase. If slices have few candidates, one slice's step counts several. */
void begin_histogram(const struct cpu_selection *selection, struct kth_search *search);

/* A slice's candidates from `at` on, as many as fit a chunk; none at the end. Their positions count
 * from the slice's start if it is pooled, and else from `at`. */
struct candidates read_chunk(const struct cpu_selection *selection,
                             const struct topk_scratch *scratch, const struct slice *slice,
                             int64_t at);
/* About the most that the samples, pools and bands of all the rows take. */
int64_t search_store_bytes(const struct job *job);

#endif
