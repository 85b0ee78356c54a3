/* Sums and means of durations. libakd adds their ticks as i64, once each NaT has been made 0, and
 * these then give the result that NumPy would. */
#ifndef AKCTL_DURATIONS_H
#define AKCTL_DURATIONS_H

#include "reducer.h"

/* Makes each NaT 0, and adds the number of them in each row to its entry of `missing`. */
void durations_clear_missing(const struct rows *rows, int64_t *ticks, int64_t *missing);
/* The reducer's result, for a row of `length` whose ticks add up to `sum`. */
int64_t durations_result(const struct reduction_job *reducer, int64_t sum, int64_t length,
                         int64_t missing);

/* Turns running sums of ticks into durations. `given` is the input, with its NaTs. */
void durations_finish_scan(const struct options *options, const struct rows *rows,
                           const int64_t *given, int64_t *sums);

#endif
