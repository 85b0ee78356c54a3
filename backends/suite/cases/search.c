/* The suite's searchsorted, take, runs and lexsort. */
#include "operations/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "operations.h"
#include "operations/ordering.h"
#include "reference/number.h"
#include "suite/case.h"

static void pick_searchsorted(struct random *random, int64_t turn, int64_t max_length,
                              struct test_case *test) {
    struct job *job = &test->job;
    flatten_input(random, job);
    job->flags = turn % 2 ? SEARCH_RIGHT : 0;
    job->input[SEARCH_QUERIES].length = random_size(random, max_length);
    job->output[OUTPUT_INDICES].type = (akd_type)PICK(random, AKD_I64, AKD_I64, AKD_U32);
    bool mixed = job->input->type != AKD_TIME && random_one_in(random, 2);
    job->input[SEARCH_QUERIES].type = mixed ? any_number_type(random) : job->input->type;
}

static int compare_elements(const void *one, const void *other, void *context) {
    const struct job *job = context;
    number first = number_of_bits(element_load(one, 0, job->input->type), job->input->type);
    number second = number_of_bits(element_load(other, 0, job->input->type), job->input->type);
    int order = isnan(first) || isnan(second) ? !isnan(second) - !isnan(first)
                                              : (first > second) - (first < second);
    return job->input->stride < 0 ? -order : order;
}

static void sort_input(const struct job *job) {
    size_t size = (size_t)type_size(job->input->type);
    if (job->input->length > 0)
        qsort_r(operand_span(job->input), (size_t)job->input->bytes / size, size, compare_elements,
                (void *)job);
}

void fill_queries(const struct test_case *test, const struct job *job) {
    const struct operand *queries = &job->input[SEARCH_QUERIES];
    struct random random = {test->seed};
    input_fill((enum input_kind)PICK(&random, test->kind, INPUT_EDGES, INPUT_ANY_BITS),
               queries->type, queries->data, queries->length, test->seed + 1);
    for (int64_t at = 0; job->input->length > 0 && at < queries->length; at += 2) {
        int64_t place = random_below(&random, job->input->length) * job->input->stride;
        number value = operand_value(job->input, place);
        operand_store(queries, at, bits_of_number(value, queries->type));
    }
}

static void fill_searchsorted(const struct test_case *test, const struct job *job) {
    sort_input(job);
    fill_queries(test, job);
}

const struct case_maker searchsorted_cases = {
    .weight = 1, .pick = pick_searchsorted, .fill = fill_searchsorted};

static void pick_take(struct random *random, int64_t turn, int64_t max_length,
                      struct test_case *test) {
    (void)turn;
    struct job *job = &test->job;
    job->flags = 0;
    job->input[TAKE_INDICES].length = random_size(random, max_length / (job_rows(job) + 1));
    job->input[TAKE_INDICES].type = (akd_type)(AKD_U8 + random_below(random, AKD_I64 - AKD_U8 + 1));
}

/* One case in eight has an index that is just out of range, if its type holds that. */
static void fill_take(const struct test_case *test, const struct job *job) {
    const struct operand *input = job->input, *indices = &job->input[TAKE_INDICES];
    struct random random = {test->seed};
    int64_t count = operand_items(indices);
    int64_t wrong = random_one_in(&random, 8) ? random_below(&random, count) : -1;
    for (int64_t at = 0; at < count; at++) {
        int64_t index = at == wrong ? PICK(&random, input->length, -input->length - 1)
                                    : random_below(&random, 2 * input->length) - input->length;
        if (index < 0 && type_format(indices->type).kind == KIND_UNSIGNED)
            index = -1 - index;
        operand_store(indices, at, bits_of_number(index, indices->type));
    }
}

const struct case_maker take_cases = {.weight = 1, .pick = pick_take, .fill = fill_take};

static void pick_runs(struct random *random, int64_t turn, int64_t max_length,
                      struct test_case *test) {
    struct job *job = &test->job;
    flatten_input(random, job);
    job->flags = maybe(random, 2, JOB_UNPADDED);
    job->output->length = turn % 2 ? job->input->length : random_size(random, max_length);
    test->omitted = random_one_in(random, 4) ? 1 << OUTPUT_VALUES : 0;
}

static void fill_runs(const struct test_case *test, const struct job *job) {
    if (test->seed % 2)
        sort_input(job);
}

void ignore_padding(const struct test_case *test, const struct job *expected,
                    const struct job *actual) {
    (void)test;
    FOR_EACH_OUTPUT (slot, expected) {
        const struct operand *output = &expected->operands[slot];
        int64_t written = job_written_bytes(expected, slot);
        if (output->data)
            memcpy((char *)actual->operands[slot].data + written, (char *)output->data + written,
                   (size_t)(output->bytes - written));
    }
}

const struct case_maker runs_cases = {
    .weight = 1, .pick = pick_runs, .fill = fill_runs, .tolerate = ignore_padding};

static void pick_lexsort(struct random *random, int64_t turn, int64_t max_length,
                         struct test_case *test) {
    (void)turn, (void)max_length;
    struct job *job = &test->job;
    flatten_input(random, job);
    job->flags |= maybe(random, 3, JOB_DESCENDING) | maybe(random, 4, JOB_NAN_FIRST);
    job->output[OUTPUT_INDICES].type = (akd_type)PICK(random, AKD_I64, AKD_I64, AKD_U32);
    job->input_count = (int)PICK(random, 1, 2, 2, 2, 3, 3, JOB_MAX_INPUTS);
    job->input->length /= job->input_count;
    job->ragged_rows /= job->input_count;
    for (int key = 1; key < job->input_count; key++)
        job->input[key].type = any_number_type(random);
    for (int key = 0; key < job->input_count; key++)
        job->flags |= maybe(random, 4, LEXSORT_REVERSES(key));
    if (job->input_count > 1 && random_one_in(random, 4)) {
        job->flags |= LEXSORT_CONTINUES;
        *job->input = operand_vector(job->output[OUTPUT_INDICES].type, NULL, job->input->length);
    }
}

static void fill_lexsort(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    int64_t length = job->input->length;
    for (int64_t at = 0; job_has(job, LEXSORT_CONTINUES) && at < length; at++)
        operand_store(job->input, at, (uint64_t)random_below(&random, length));
    for (int key = 1; key < job->input_count; key++)
        input_fill((enum input_kind)PICK(&random, INPUT_FEW_DISTINCT, INPUT_EDGES, INPUT_ZIPF),
                   job->input[key].type, job->input[key].data, length, random_bits(&random));
}

const struct case_maker lexsort_cases = {.weight = 1, .pick = pick_lexsort, .fill = fill_lexsort};
