/* The suite's maps and mapreduces. A GPU compiles each expression, so there are only a few, which
 * between them take every step in every kind of lane. Only the short ones get random layouts, each
 * of which would be another program for a GPU to compile. */
#include "operations/map.h"

#include <math.h>
#include <string.h>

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
    {{AKD_F32, AKD_F64, AKD_I16}, "x * y - z + i % 7"},
    {{AKD_U8, AKD_I16, AKD_BOOL}, "where(z, x, y - x)"},
    /* Each device has its own of these functions. Every term is positive, so that none cancels. */
    {{AKD_F32, AKD_F64, AKD_F32},
     "exp(x) + expm1(y) + log(2 + x) + log2(2 + y) + log10(2 + z) + log1p(y) + sin(x) + cos(y) + "
     "tan(z)"
     " + asin(y) + acos(x) + atan(y) + sinh(x) + cosh(y) + tanh(z) + atan2(x, z) + pow(y, x) + z "
     "** x"},
};

enum {
    FIRST_SHORT = 3,
    INEXACT = 5,
    ARRAYS = 3
};

/* Shrinks the case's rows until the reference can do them. A map has one. */
static void pick_rows(struct random *random, int64_t most, const struct job *job, int64_t rows[3]) {
    bool reduces = job->operation == OPERATION_MAPREDUCE;
    rows[0] = reduces ? job->input->outer : 1;
    rows[1] = reduces ? job->input->length : random_size(random, most);
    rows[2] = reduces ? job->input->inner : 1;
    while (larger(rows[0], 1) * larger(rows[1], 1) * larger(rows[2], 1) > larger(most, 1)) {
        int64_t *extent = &rows[random_below(random, 3)];
        *extent = (*extent + 1) / 2;
    }
}

/* Cuts the rows' axes into more, which may shorten them. */
static void pick_axes(struct random *random, int64_t rows[3], struct map_layout *layout) {
    layout->rank = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t left = rows[axis], product = 1;
        for (int cuts = axis == 1 ? 3 : 1; cuts > 0 && left > 3 && !random_one_in(random, 3);
             cuts--) {
            int64_t extent = left / (2 + random_size(random, left / 2 - 2));
            product *= layout->shape[layout->rank++] = extent;
            left /= extent;
        }
        rows[axis] = product * (layout->shape[layout->rank++] = left);
    }
}

/* Mostly in C order, with axes that are broadcast, reversed or have gaps. */
static void pick_strides(struct random *random, int array, struct map_layout *layout) {
    bool is_fortran = random_one_in(random, 5), is_plain = random_one_in(random, 4);
    int64_t step = is_plain ? 1 : PICK(random, 1, 1, 1, 2, 3);
    for (int turn = 0; turn < layout->rank; turn++) {
        int axis = is_fortran ? turn : layout->rank - 1 - turn;
        int64_t sign = is_plain ? 1 : PICK(random, 1, 1, 1, -1, 0, 0, 0);
        layout->strides[array][axis] = step * sign;
        step = sign ? step * layout->shape[axis] + (is_plain ? 0 : PICK(random, 0, 0, 0, 1)) : step;
    }
}

static void pick(struct random *random, int64_t turn, int64_t max_length, struct test_case *test) {
    struct job *job = &test->job;
    bool reduces = job->operation == OPERATION_MAPREDUCE;
    bool is_short = turn % 2;
    int64_t which = turn / 2 % (is_short ? INEXACT - FIRST_SHORT : FIRST_SHORT + !reduces);
    const struct example *example = &examples[is_short              ? FIRST_SHORT + which
                                              : which < FIRST_SHORT ? which
                                                                    : INEXACT];
    int64_t rows[3], most = is_short ? max_length : smaller(max_length / SHORTEN_BY, LONGEST);
    pick_rows(random, smaller(most, SHORTEN_BY * LONGEST), job, rows);
    struct map_layout layout = {.array_count = ARRAYS};
    if (is_short)
        pick_axes(random, rows, &layout);
    uint32_t ragged = job->flags;
    int64_t ragged_rows = smaller(job->ragged_rows, most);
    map_begin(job, job->operation, rows[0] * rows[1] * rows[2], &test->extras);
    struct failure unused;
    for (int at = 0; at < ARRAYS; at++) {
        map_add_array(job, &test->extras, (char[]){(char)('x' + at), 0}, example->types[at], NULL,
                      &unused);
        pick_strides(random, at, &layout);
    }
    map_add_scalar(&test->extras, "s", VARIABLE_WEAK, AKD_F64,
                   bits_of_number(random_fraction(random), AKD_F64), &unused);
    map_add_expression(&test->extras, example->text, &unused);
    map_set_layout(&test->extras, &layout);
    if (reduces) {
        map_set_rows(job, rows[0], rows[1], rows[2]);
        job->ragged_rows = ragged_rows;
        job->reduce.reduction = (akd_reduction)random_below(random, REDUCTION_COUNT);
        job->flags = ragged | maybe(random, 2, JOB_SKIP_NAN) | maybe(random, 2, JOB_WRAP) |
                     (job->input->length ? maybe(random, 3, JOB_INITIAL) : JOB_INITIAL);
        job->reduce.initial = random_bits(random);
    }
}

static bool is_inexact(const struct job *job) {
    return strstr(job->extras->text, examples[INEXACT].text);
}

static void fill(const struct test_case *test, const struct job *job) {
    struct random random = {test->seed};
    for (int array = 0; array < ARRAYS; array++) {
        akd_type type = job->input[array].type;
        char *span = operand_span(&job->input[array]);
        int64_t count = job->input[array].bytes / type_size(type);
        input_fill((enum input_kind)PICK(&random, test->kind, INPUT_NORMAL, INPUT_EDGES), type,
                   span, count, random_bits(&random));
        for (int64_t at = 0, end = is_inexact(job) ? count : 0; at < end; at++)
            element_store(span, at, type, bits_of_number(random_fraction(&random), type));
    }
}

static void tolerate(const struct test_case *test, const struct job *expected,
                     const struct job *actual) {
    (void)test;
    const double *wanted = expected->output->data,
                 tolerance = 2e-6; /* OpenCL allows 16 units in an f32's last place */
    double *given = actual->output->data;
    for (int64_t at = 0, end = is_inexact(expected) ? job_elements(expected) : 0; at < end; at++)
        given[at] = fabs(given[at] - wanted[at]) <= tolerance * wanted[at] ? wanted[at] : given[at];
}

const struct case_maker map_cases = {.weight = 2, .pick = pick, .fill = fill, .tolerate = tolerate};
