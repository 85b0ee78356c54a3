#include "durations.h"

#include <stdlib.h>

#include "report.h"

void durations_clear_missing(const struct rows *rows, int64_t *ticks, int64_t *missing) {
    for (int64_t slab = 0; slab < rows->outer; slab++, missing += rows->inner)
        for (int64_t at = 0; at < rows->length; at++)
            for (int64_t row = 0; row < rows->inner; row++, ticks++)
                if (*ticks == NOT_A_TIME) {
                    *ticks = 0;
                    missing[row]++;
                }
}

static int64_t as_duration(const struct options *options, int64_t sum) {
    if (sum == NOT_A_TIME && !options->wrap)
        die("a sum is -2^63, which does not fit a duration: it stands for NaT");
    return sum;
}

int64_t durations_result(const struct reduction_job *reducer, int64_t sum, int64_t length,
                         int64_t missing) {
    const struct options *options = &reducer->session->options;
    if (missing > 0 && !options->skip_nan)
        return NOT_A_TIME;
    if (reducer->durations == DURATIONS_SUM)
        return as_duration(options, sum);
    int64_t count = length - missing + (options->initial != NULL);
    return count > 0 ? sum / count : NOT_A_TIME;
}

void durations_finish_scan(const struct options *options, const struct rows *rows,
                           const int64_t *given, int64_t *sums) {
    bool *has_missing = allocated(malloc((size_t)rows->inner + 1));
    for (int64_t slab = 0; slab < rows->outer; slab++) {
        memset(has_missing, 0, (size_t)rows->inner);
        for (int64_t at = 0; at < rows->length; at++)
            for (int64_t row = 0; row < rows->inner; row++, given++, sums++) {
                bool had_missing = has_missing[row];
                has_missing[row] |= *given == NOT_A_TIME && !options->skip_nan;
                bool is_missing = options->exclusive ? had_missing : has_missing[row];
                *sums = is_missing ? NOT_A_TIME : as_duration(options, *sums);
            }
    }
    free(has_missing);
}
