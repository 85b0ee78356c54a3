/* The jobs whose steps are timed. Most come from the suite's case makers, on each of a list of
 * shapes, so a new operation is timed as soon as it is tested. Those makers keep a job small enough
 * for the reference, so a few larger ones are written out. */
#ifndef AKD_STEPS_CASES_H
#define AKD_STEPS_CASES_H

#include "suite/case.h"

enum {
    CASE_NAME_SIZE = 160,
    USUAL_ELEMENTS = 1 << 22
};

/* A case must not move. False past the last. With fewer than the usual elements, the larger jobs
 * are left out. The name is empty for a shape that the operation does not take. */
bool steps_case(int64_t ordinal, int64_t elements, struct test_case *test,
                char name[CASE_NAME_SIZE]);

/* Gives a checked job's inputs memory, and the case's values. */
akd_status steps_fill_inputs(const struct test_case *test, struct job *job,
                             struct workspace *workspace, struct failure *failure);

#endif
