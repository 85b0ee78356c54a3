/* The suite's unique, rank and isin, and the grouping that any job by groups starts with. */
#include "operations/distinct.h"

#include "operations.h"
#include "operations/groups.h"
#include "reference/number.h"
#include "suite/case.h"

/* Makes a row of any kind repeat a few of its elements, so that hash tables of every size fill. */
static void repeat_elements(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    struct operand span = *job->input;
    span.data = operand_span(job->input);
    int64_t count = span.bytes / span.item_bytes, kept = 1 + random_size(&random, count);
    for (int64_t at = kept; test->seed % 2 && at < count; at++)
        operand_store(&span, at, operand_bits(&span, random_below(&random, kept)));
}

static void pick_unique(struct random *random, int64_t turn, int64_t max_length,
                        struct test_case *test) {
    struct job *job = &test->job;
    flatten_input(random, job);
    job->flags = (uint32_t)random_below(random, 16) * JOB_OWN_FLAG;
    job->output->length = turn % 4 ? job->input->length : random_size(random, max_length);
    job->output[UNIQUE_INVERSE].type =
        job->output->length <= 256 ? AKD_U8 : (akd_type)PICK(random, AKD_I64, AKD_U32);
    test->omitted = random_one_in(random, 4) ? 1 << OUTPUT_VALUES : 0;
}

const struct case_maker unique_cases = {
    .weight = 1, .pick = pick_unique, .fill = repeat_elements, .tolerate = ignore_padding};

static void pick_rank(struct random *random, int64_t turn, int64_t max_length,
                      struct test_case *test) {
    (void)max_length;
    test->job.rank.method = (akd_rank_method)(turn % (AKD_RANK_ORDINAL + 1));
    test->job.flags |= maybe(random, 2, JOB_DESCENDING) | maybe(random, 2, JOB_SKIP_NAN);
}

const struct case_maker rank_cases = {.weight = 1, .pick = pick_rank, .fill = repeat_elements};

static void pick_isin(struct random *random, int64_t turn, int64_t max_length,
                      struct test_case *test) {
    struct job *job = &test->job;
    flatten_input(random, job);
    job->flags = 0;
    job->input[ISIN_VALUES].length = random_size(random, max_length);
    job->input[ISIN_VALUES].type =
        job->input->type != AKD_TIME && turn % 2 ? any_number_type(random) : job->input->type;
}

const struct case_maker isin_cases = {.weight = 1, .pick = pick_isin, .fill = fill_queries};

static void pick_group(struct random *random, int64_t turn, int64_t max_length,
                       struct test_case *test) {
    (void)max_length;
    struct job *job = &test->job;
    flatten_input(random, job);
    job->flags = turn % 2 ? GROUP_GIVES_ORDER : 0;
    job->output[OUTPUT_INDICES].type = (akd_type)PICK(random, AKD_I64, AKD_I32);
    pick_groups(random, job);
}

const struct case_maker group_cases = {.weight = 1, .pick = pick_group};
