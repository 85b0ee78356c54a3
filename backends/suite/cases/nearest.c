/* The suite's nearest neighbours. */
#include "operations/nearest.h"

#include <math.h>

#include "reference/number.h"
#include "suite/case.h"

enum {
    /* For each element that another job would have. */
    PRODUCTS_PER_ELEMENT = 16,
    MOST_ELEMENTS = 1 << 24,
    MOST_QUERIES = 70
};

static akd_type vector_type(struct random *random) {
    return (akd_type)PICK(random, AKD_F32, AKD_F32, AKD_F16, AKD_BF16);
}

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    struct job *job = &test->job;
    struct operand *input = job->input;
    int64_t elements = smaller(max_length, MOST_ELEMENTS);
    int64_t longest = PICK(random, 8, 70, 70, 800, 3000);
    input->type = vector_type(random);
    job->input[NEAREST_QUERIES].type = random_one_in(random, 2) ? input->type : vector_type(random);
    job->flags = (uint32_t[]){0, NEAREST_COSINE, NEAREST_L2}[turn % 3] | maybe(random, 4, JOB_IDS);
    input->length = 1 + random_size(random, smaller(longest, elements));
    int64_t most = elements / input->length;
    input->outer =
        random_one_in(random, 3) ? random_size(random, most) : random_below(random, most + 1);
    input->inner = 1;
    job_pack_strides(job);
    if (random_one_in(random, 8)) {
        input->outer_stride = 1;
        input->stride = input->outer;
    } else if (random_one_in(random, 6)) {
        input->outer_stride = PICK(random, input->length + 3, -input->length, 0);
    }
    int64_t k = PICK(random, 1, 3, 10, 10, random_size(random, input->outer), input->outer);
    job->topk.k = smaller(k, input->outer);
    most = elements * PRODUCTS_PER_ELEMENT / (input->outer * (input->length + SCORE_LANES) + 1);
    most = smaller(most, MOST_QUERIES);
    job->input[NEAREST_QUERIES].outer =
        random_one_in(random, 2) ? most + 1 : random_size(random, most + 1);
    test->omitted = (uint32_t)PICK(random, 0, 0, 0, 0, 1 << OUTPUT_VALUES, 1 << OUTPUT_INDICES);
}

/* A cluster of vectors, some of which are special cases. */
struct cloud {
    double centre, radius;
    int64_t odds; /* one vector in this many is special */
};

static number element_of(const struct job *job, int64_t row, int64_t at) {
    return operand_value(job->input, row * job->input->outer_stride + at * job->input->stride);
}

/* A special vector is zero, or holds a NaN or an infinity, or is an exact or near copy of one of
 * the first `earlier` vectors. */
static void fill_vector(const struct job *job, struct random *random, struct cloud cloud,
                        int64_t earlier, const struct operand *vectors, int64_t row) {
    enum {
        ZERO,
        UNBOUNDED,
        COPY,
        NEAR_COPY,
        PLAIN
    };
    int64_t kind = random_one_in(random, cloud.odds) ? random_below(random, PLAIN) : PLAIN;
    int64_t source = random_below(random, earlier), spot = random_below(random, job->input->length);
    for (int64_t at = 0; at < job->input->length; at++) {
        number value = cloud.centre + cloud.radius * (2 * random_fraction(random) - 1);
        if (kind == ZERO)
            value = 0;
        else if (kind == UNBOUNDED && at == spot)
            value = random_one_in(random, 2) ? NAN : INFINITY;
        else if ((kind == COPY || kind == NEAR_COPY) && earlier > 0)
            value = element_of(job, source, at) * (kind == NEAR_COPY && at == spot ? 1.00001 : 1);
        operand_store(vectors, row * vectors->outer_stride + at * vectors->stride,
                      bits_of_number(value, vectors->type));
    }
}

/* One case in three keeps its kind of input. The others are clouds, at any scale and often far
 * from the origin. */
static void fill(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    const struct operand *queries = &job->input[NEAREST_QUERIES];
    if (random_one_in(&random, 3)) {
        input_fill(test->kind, queries->type, queries->data, operand_items(queries),
                   test->seed + 1);
        return;
    }
    bool has_range = job->input->type != AKD_F16 && queries->type != AKD_F16;
    double radius = ldexp(1, has_range ? (int)PICK(&random, 0, 0, 0, 38, -38, 63, -70, -135) : 0);
    struct cloud cloud = {radius * (double)PICK(&random, 0, 0, 1, 30, 10000), radius,
                          PICK(&random, 2, 30, 1000)};
    for (int64_t row = 0; row < job->input->outer; row++)
        fill_vector(job, &random, cloud, row, job->input, row);
    cloud.odds = 4;
    cloud.centre *= (double)PICK(&random, 1, 1, 1, 0, -1);
    for (int64_t query = 0; query < nearest_query_count(job); query++)
        fill_vector(job, &random, cloud, job->input->outer, queries, query);
}

const struct case_maker nearest_cases = {.weight = 1, .pick = pick, .fill = fill};
