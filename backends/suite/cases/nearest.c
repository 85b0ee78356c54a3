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
    return (akd_type)PICK(random, AKD_F32, AKD_F32, AKD_F32, AKD_F16, AKD_BF16, AKD_F64, AKD_F64,
                          AKD_I8, AKD_U8);
}

static void lay_out(struct random *random, struct operand *matrix, int64_t rows, int64_t length,
                    bool may_reverse) {
    operand_pack(matrix, rows, length, 1);
    if (random_one_in(random, 8)) {
        matrix->outer_stride = 1;
        matrix->stride = rows;
    } else if (random_one_in(random, 6)) {
        matrix->outer_stride = PICK(random, length + 3, may_reverse ? -length : length, 0);
    }
}

/* In one case of three, the vectors are cut into several matrices. */
static void pick_matrices(struct random *random, int64_t vectors, struct job *job) {
    int more = random_one_in(random, 3) ? 1 + (int)random_below(random, NEAREST_MAX_MORE) : 0;
    job->input_count = NEAREST_MORE + more;
    for (int at = NEAREST_MORE; at < job->input_count; at++) {
        lay_out(random, &job->input[at], random_size(random, vectors), job->input->length, false);
        vectors -= job->input[at].outer;
    }
    lay_out(random, job->input, vectors, job->input->length, true);
}

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    struct job *job = &test->job;
    struct operand *input = job->input;
    int64_t elements = smaller(max_length, MOST_ELEMENTS);
    int64_t longest = PICK(random, 8, 70, 70, 800, 3000);
    input->type = vector_type(random);
    job->input[NEAREST_QUERIES].type = random_one_in(random, 2) ? input->type : vector_type(random);
    job->flags = (uint32_t[]){0, NEAREST_COSINE, NEAREST_L2}[turn % 3] | maybe(random, 4, JOB_IDS) |
                 maybe(random, 3, NEAREST_MASKED);
    input->length = 1 + random_size(random, smaller(longest, elements));
    int64_t most = elements / input->length;
    int64_t vectors =
        random_one_in(random, 3) ? random_size(random, most) : random_below(random, most + 1);
    pick_matrices(random, vectors, job);
    int64_t k = PICK(random, 1, 3, 10, 10, random_size(random, vectors), vectors);
    job->topk.k = job_has(job, NEAREST_MASKED) ? k : smaller(k, vectors);
    most = elements * PRODUCTS_PER_ELEMENT / (vectors * (input->length + SCORE_LANES) + 1);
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
        if (!type_is_float(vectors->type))
            value = isfinite(value) ? fmod(floor((double)value), INT8_MAX) : 0;
        if (vectors->type == AKD_U8 && value < 0)
            value += UINT8_MAX;
        operand_store(vectors, row * vectors->outer_stride + at * vectors->stride,
                      bits_of_number(value, vectors->type));
    }
}

/* All, none or a share of the vectors, perhaps in runs. */
static void fill_mask(struct random *random, const struct operand *mask) {
    int64_t percent = PICK(random, 0, 1, 10, 10, 50, 50, 97, 100), run = PICK(random, 1, 1, 100);
    bool is_allowed = false;
    for (int64_t at = 0; at < mask->bytes; at++) {
        is_allowed = at % run ? is_allowed : random_below(random, 100) < percent;
        ((bool *)mask->data)[at] = is_allowed;
    }
}

/* As much as both types have room for. */
static double pick_radius(struct random *random, akd_type one, akd_type other) {
    if (!type_is_float(one) || !type_is_float(other))
        return (double)PICK(random, 2, INT8_MAX);
    if (one == AKD_F16 || other == AKD_F16)
        return 1;
    if ((one == AKD_F64 || other == AKD_F64) && random_one_in(random, 4))
        return ldexp(1, (int)PICK(random, 300, -300, 505, -530, -600));
    return ldexp(1, (int)PICK(random, 0, 0, 0, 38, -38, 63, -70, -135));
}

/* One case in three keeps its kind of input. The others are clouds, at any scale and often far
 * from the origin. */
static void fill(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    const struct operand *queries = &job->input[NEAREST_QUERIES];
    fill_mask(&random, &job->input[NEAREST_MASK]);
    if (random_one_in(&random, 3)) {
        input_fill(test->kind, queries->type, queries->data, operand_items(queries),
                   test->seed + 1);
        return;
    }
    double radius = pick_radius(&random, job->input->type, queries->type);
    struct cloud cloud = {radius * (double)PICK(&random, 0, 0, 1, 30, 10000,
                                                job->input->type == AKD_F64 ? 1 << 24 : 0),
                          radius, PICK(&random, 2, 30, 1000)};
    for (int64_t row = 0; row < job->input->outer; row++)
        fill_vector(job, &random, cloud, row, job->input, row);
    for (const struct operand *more = &job->input[NEAREST_MORE];
         more < job->input + job->input_count; more++)
        for (int64_t row = 0; row < more->outer; row++)
            fill_vector(job, &random, cloud, job->input->outer, more, row);
    cloud.odds = 4;
    cloud.centre *= (double)PICK(&random, 1, 1, 1, 0, -1);
    for (int64_t query = 0; query < nearest_query_count(job); query++)
        fill_vector(job, &random, cloud, job->input->outer, queries, query);
}

const struct case_maker nearest_cases = {.weight = 1, .pick = pick, .fill = fill};
