/* The suite's maps and mapreduces. A GPU compiles each expression, so there are only a few, which
 * between them take every step in every kind of lane. */
#include "operations/map.h"

#include <math.h>

#include "operations.h"
#include "reference/number.h"
#include "suite/case.h"

/* The reference takes microseconds for each element. */
enum {
    LONGEST = 1 << 16,
    SHORTEN_BY = 4
};

static const struct example {
    akd_type types[3]; /* of x, y and z; s is a weak f64 */
    const char *text;
} examples[] = {
    {{AKD_F32, AKD_F32, AKD_F16},
     "where(i % 4 == 0, x // y + x % y, where(i % 4 == 1, min(x, y) * max(-x, z * z),"
     " where(x <= y or isnan(x), sqrt(abs(x)) / y - s, floor(x) + ceil(y) + f32(i16(x)) + "
     "bf16(u64(y)))))"},
    {{AKD_F64, AKD_I64, AKD_BOOL},
     "where(z, where(x < s, x // y - x % 3, x ** -3 + f16(x)), min(x, y) / max(sqrt(x), -abs(x))"
     " + floor(x) * ceil(x) + (x == f32(x)) + u64(x) % 5 + i64(x) % 5)"},
    {{AKD_I32, AKD_U64, AKD_I8},
     "i64(x // z + x % z - abs(-x) * min(x, z) ^ (x << z | x >> z) & max(x, z) ** z) + (x < y) + "
     "(z <= x)"
     " + i64(y // u64(x) - y % 7 * ~y ^ (y << u8(z) | y >> 3) & max(y, 9) ** u8(z) + min(-y, "
     "abs(y)))"},
    /* Each device has its own of these functions. Every term is positive, so that none cancels. */
    {{AKD_F32, AKD_F64, AKD_F32},
     "exp(x) + expm1(y) + log(2 + x) + log2(2 + y) + log10(2 + z) + log1p(y) + sin(x) + cos(y) + "
     "tan(z)"
     " + asin(y) + acos(x) + atan(y) + sinh(x) + cosh(y) + tanh(z) + atan2(x, z) + pow(y, x) + z "
     "** x"},
};

enum {
    INEXACT = 3
};

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    struct job *job = &test->job;
    bool reduces = job->operation == OPERATION_MAPREDUCE;
    const struct example *example = &examples[turn % (INEXACT + !reduces)];
    map_begin(job, job->operation, random_size(random, smaller(max_length / SHORTEN_BY, LONGEST)),
              &test->extras);
    struct failure unused;
    for (int at = 0; at < 3; at++)
        map_add_array(job, &test->extras, (char[]){(char)('x' + at), 0}, example->types[at], NULL,
                      &unused);
    map_add_scalar(&test->extras, "s", VARIABLE_WEAK, AKD_F64,
                   bits_of_number(random_fraction(random), AKD_F64), &unused);
    map_add_expression(&test->extras, example->text, &unused);
    if (reduces) {
        job->reduce.reduction = (akd_reduction)random_below(random, REDUCTION_COUNT);
        job->flags = maybe(random, 2, JOB_SKIP_NAN) | maybe(random, 2, JOB_WRAP) |
                     (job->input->length ? maybe(random, 3, JOB_INITIAL) : JOB_INITIAL);
        job->reduce.initial = random_bits(random);
    }
}

static bool is_inexact(const struct job *job) {
    return job->input->type == examples[INEXACT].types[0] &&
           job->input[1].type == examples[INEXACT].types[1];
}

static void fill(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    for (int array = 0; array < 3; array++) {
        akd_type type = job->input[array].type;
        input_fill((enum input_kind)PICK(&random, test->kind, INPUT_NORMAL, INPUT_EDGES), type,
                   job->input[array].data, job->input->length, random_bits(&random));
        for (int64_t at = 0; is_inexact(job) && at < job->input->length; at++)
            element_store(job->input[array].data, at, type,
                          bits_of_number(random_fraction(&random), type));
    }
}

static void tolerate(const struct test_case *test, const struct job *expected,
                     const struct job *actual) {
    (void)test;
    const double *wanted = expected->output->data,
                 tolerance = 2e-6; /* OpenCL allows 16 units in an f32's last place */
    double *given = actual->output->data;
    for (int64_t at = 0; is_inexact(expected) && at < expected->input->length; at++)
        given[at] = fabs(given[at] - wanted[at]) <= tolerance * wanted[at] ? wanted[at] : given[at];
}

const struct case_maker map_cases = {.weight = 1, .pick = pick, .fill = fill, .tolerate = tolerate};
