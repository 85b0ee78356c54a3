#include "cpu/shares.h"

/* Enough that a thread which starts late does not hold up the rest. */
#define STEPS_PER_THREAD 4

int64_t step_length(int64_t total, int threads, int64_t least, int64_t most) {
    if (threads == 1)
        return most;
    int64_t length = least;
    while (length < most && 2 * length * STEPS_PER_THREAD * threads <= total)
        length *= 2;
    return length;
}

/* Where a row starts on the line, counted from the first. */
static int64_t place_of(const struct shares *shares, int64_t row) {
    return weight_before(shares->job, shares->weights, row) - shares->origin;
}

struct shares shares_of(const struct job *job, int64_t piece_length, int64_t row_cost) {
    struct shares shares = {job, piece_length, .weights = {1, row_cost}};
    shares.origin = weight_before(job, shares.weights, 0);
    /* The last row's fixed cost starts nothing, unless it has no elements. */
    int64_t last = job_rows(job) - 1;
    shares.steps =
        divide_up(place_of(&shares, last) + larger(job_row(job, last).length, 1), piece_length);
    shares.most_pieces = larger(divide_up(job->input->length, piece_length), 1);
    return shares;
}

static int64_t first_row_of(const struct shares *shares, int64_t step) {
    if (step == 0 || step == shares->steps)
        return step == 0 ? 0 : job_rows(shares->job);
    return first_row_from(shares->job, shares->weights,
                          shares->origin + step * shares->piece_length);
}

/* The piece that starts in this step, of a row that starts in it or before. */
static struct piece piece_of(const struct shares *shares, int64_t row, int64_t step) {
    int64_t length = job_row(shares->job, row).length, size = shares->piece_length;
    if (length <= size)
        return (struct piece){0};
    int64_t index = step - place_of(shares, row) / size, start = index * size;
    if (start >= length)
        return (struct piece){0};
    return (struct piece){row, index, divide_up(length, size), start,
                          smaller(size, length - start)};
}

struct step_share share_of_step(const struct shares *shares, int64_t step) {
    struct step_share share = {.first_row = first_row_of(shares, step),
                               .end_row = first_row_of(shares, step + 1)};
    if (shares->most_pieces == 1)
        return share;
    if (share.first_row > 0)
        share.before = piece_of(shares, share.first_row - 1, step);
    if (share.end_row > share.first_row)
        share.after = piece_of(shares, share.end_row - 1, step);
    share.end_row -= share.after.count > 0;
    return share;
}
