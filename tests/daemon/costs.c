/* What `auto` learns from the times that jobs took. */
#include "costs.h"
#include "job_check.h"
#include "test.h"

TEST(one_stall_hardly_changes_a_cost_but_a_lasting_slowness_does) {
    static struct costs costs;
    struct job job = {.input[0] = operand_vector(AKD_U32, NULL, 1 << 20)};
    ck_assert_int_eq(job_check(&job, &(struct failure){0}), AKD_OK);
    const int64_t usual_ns = 1000000, slow_ns = 1000 * usual_ns;
    costs_learn(&costs, &job, usual_ns);
    costs_learn(&costs, &job, slow_ns);
    ck_assert_int_lt(costs_expect(&costs, &job), 3 * usual_ns);
    for (int jobs = 0; jobs < 20; jobs++)
        costs_learn(&costs, &job, slow_ns);
    ck_assert_int_gt(costs_expect(&costs, &job), slow_ns / 2);
}
