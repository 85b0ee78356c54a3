/* matmul, nearest and sample, whose inputs are matrices: a table gives all its columns. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "commands.h"
#include "files/output.h"
#include "operand.h"
#include "report.h"
#include "text/print.h"

static void open_matrices(struct command_operand *matrices, int count,
                          const struct akctl_session *session) {
    struct options options = session->options;
    options.one_of_several = options.as_matrix = true;
    for (int at = 0; at < count; at++) {
        operand_open(&matrices[at], options.operands[at], &options);
        if (matrices[at].format == FORMAT_RAW && !options.width)
            die_of_usage("%s is raw binary: give the --width of its rows", matrices[at].name);
    }
    operands_check_options(&options);
    if (options.width && matrices[0].format != FORMAT_RAW &&
        matrices[count - 1].format != FORMAT_RAW)
        die_of_usage("--width is for raw binary");
}

static void load_matrix(struct command_operand *matrix, struct akctl_session *session) {
    operand_load(matrix, session);
    require_numbers(&matrix->array.element, matrix->name);
    int64_t count = shape_count(&matrix->array.shape), width = session->options.width;
    if (matrix->format != FORMAT_RAW)
        return;
    if (count % width)
        die("%s has %" PRId64 " elements, which is not a whole number of rows of --width %" PRId64,
            matrix->name, count, width);
    matrix->array.shape = (struct shape){2, {count / width, width}};
}

/* Whether `stored` is right to the last decimal digit of `value`. The nearest f32 is, for 0.1 and
 * for any f32 that was written as text, but not for 100000.001. */
static bool keeps_digits(double stored, double value) {
    double scale = exp10(-floor(log10(fabs(value))));
    for (int digits = 1; digits < DBL_DIG; digits++, scale *= 10) {
        double scaled = fabs(value * scale);
        if (fabs(scaled - nearbyint(scaled)) <= DBL_DIG * DBL_EPSILON * scaled)
            break;
    }
    const double half_a_digit = 0.501; /* with room for this arithmetic's own rounding */
    return fabs(stored - value) * scale <= half_a_digit;
}

static void refuse_f32(const struct command_operand *matrix, const struct array *array,
                       int64_t at) {
    char text[PRINT_BYTES + 1];
    const char *element = (const char *)array->data + at * size_of(array->element.type);
    *print_element(text, &array->element, element) = '\0';
    die("%s has %s, which f32 would round: convert it first, with akctl map 'f32(x)', or read text "
        "with --dtype f32",
        matrix->name, text);
}

/* `type` is f32 or f64. */
static void convert(struct command_operand *matrix, akd_type type) {
    struct array old = matrix->array;
    if (old.element.type == type)
        return;
    void *values = operand_replace(matrix, (struct element){.type = type});
    bool rounded = false;
    for (int64_t at = 0, count = shape_count(&old.shape); at < count; at++) {
        long double value = element_value(&old, at);
        double stored = type == AKD_F32 ? (((float *)values)[at] = (float)value)
                                        : (((double *)values)[at] = (double)value);
        if (isinf(stored) && !isinf(value))
            die("%s has %Lg, which is too large for %s", matrix->name, value, akd_type_name(type));
        if (stored == value || isnan(value))
            continue;
        rounded = true;
        if (type == AKD_F32 && !(is_float(old.element.type) && keeps_digits(stored, (double)value)))
            refuse_f32(matrix, &old, at);
    }
    if (rounded && type == AKD_F64)
        note("%s is rounded from %s to f64", matrix->name, akd_type_name(old.element.type));
}

/* ---- matmul ---- */

static long double largest_magnitude(const struct array *array) {
    long double largest = 0;
    for (int64_t at = 0, count = shape_count(&array->shape); at < count; at++)
        largest = fmaxl(largest, fabsl(element_value(array, at)));
    return largest;
}

static bool integers_may_round(const struct command_operand factors[2], int64_t depth) {
    const struct array *left = &factors[0].array, *right = &factors[1].array;
    return !is_float(left->element.type) && !is_float(right->element.type) &&
           largest_magnitude(left) * largest_magnitude(right) * (long double)depth >= 0x1p53L;
}

static double *magnitudes_of(const struct array *array) {
    int64_t count = shape_count(&array->shape);
    double *magnitudes = allocated(calloc((size_t)count + 1, sizeof *magnitudes));
    for (int64_t at = 0; at < count; at++)
        magnitudes[at] = fabs(((const double *)array->data)[at]);
    return magnitudes;
}

/* Sums of whole numbers are exact in f64, in any order, if those of their magnitudes stay under
 * 2^53. This finds those in the job's output, which has `count` elements. */
static void refuse_rounding(struct akctl_session *session, const struct command_operand factors[2],
                            akd_matmul_args args, int64_t count) {
    double *left = magnitudes_of(&factors[0].array), *right = magnitudes_of(&factors[1].array);
    args.input.data = left;
    args.right.data = right;
    session_job_ended(session, akd_matmul(session->client, &args));
    free(left);
    free(right);
    for (int64_t at = 0; at < count; at++)
        if (((const double *)args.output)[at] >= 0x1p53)
            die("the integers are multiplied as f64, and a sum's terms reach 2^53: give "
                "--result-type f64 to round it");
}

static void give_one_type(struct command_operand factors[2]) {
    akd_type left = factors[0].array.element.type, right = factors[1].array.element.type;
    if (left == right && is_float(left))
        return;
    bool is_narrow = is_float(left) && is_float(right) && left != AKD_F64 && right != AKD_F64;
    for (int at = 0; at < 2; at++)
        convert(&factors[at], is_narrow ? AKD_F32 : AKD_F64);
}

/* A factor, as matrices of one size. */
struct stack {
    struct shape batch; /* the axes before the last two */
    int64_t rows, columns;
};

/* A vector is a row on the left, and a column on the right. */
static struct stack stack_of(const struct command_operand *factor, bool is_left) {
    struct shape shape = factor->array.shape;
    if (shape.rank == 0)
        die("%s is one number, not a matrix or a vector", factor->name);
    if (shape.rank == 1)
        return (struct stack){.rows = is_left ? 1 : shape.lengths[0],
                              .columns = is_left ? shape.lengths[0] : 1};
    shape.rank -= 2;
    return (struct stack){shape, shape.lengths[shape.rank], shape.lengths[shape.rank + 1]};
}

static akd_array stack_array(const struct stack *stack, const struct array *array) {
    if (stack->batch.rank == 0)
        return akd_matrix(array->element.type, array->data, stack->rows, stack->columns);
    return (akd_array){.data = array->data,
                       .type = array->element.type,
                       .rank = 3,
                       .shape = {shape_count(&stack->batch), stack->rows, stack->columns}};
}

static struct shape product_shape(const struct command_operand factors[2], const struct stack *left,
                                  const struct stack *right) {
    const struct shape *one = &factors[0].array.shape, *other = &factors[1].array.shape;
    const char *problem =
        left->columns != right->rows ? "the first's rows must be as long as the second's columns"
        : left->batch.rank && right->batch.rank && !shapes_agree(&left->batch, &right->batch)
            ? "two stacks of matrices must agree in all but their last two axes"
            : NULL;
    struct shape shape = left->batch.rank ? left->batch : right->batch;
    int64_t count;
    if (!problem && (__builtin_mul_overflow(shape_count(&shape), left->rows, &count) ||
                     __builtin_mul_overflow(count, right->columns, &count)))
        problem = "their product would not fit in memory";
    if (problem)
        die("%s has the shape %s, and %s has %s: %s", factors[0].name, SHAPE_TEXT(one),
            factors[1].name, SHAPE_TEXT(other), problem);
    if (one->rank > 1)
        shape.lengths[shape.rank++] = left->rows;
    if (other->rank > 1)
        shape.lengths[shape.rank++] = right->columns;
    return shape;
}

void run_matmul(struct akctl_session *session) {
    const struct options *options = &session->options;
    if (!options->operands[0])
        die_of_usage("name the two matrices");
    struct command_operand factors[2];
    struct output_file output;
    open_matrices(factors, 2, session);
    output_open(&output, options->output, factors[0].format, options);
    output.separator = output_delimiter(&output);
    load_matrix(&factors[0], session);
    load_matrix(&factors[1], session);
    struct stack left = stack_of(&factors[0], true), right = stack_of(&factors[1], false);
    struct shape shape = product_shape(factors, &left, &right);
    bool may_round = !options->result_type && integers_may_round(factors, left.columns);
    give_one_type(factors);

    akd_type type = options->result_type ? options->result_type : factors[0].array.element.type;
    void *product = buffer_take(session, shape_count(&shape), type);
    akd_matmul_args args = {
        JOB_ARGUMENTS(akd_matmul_args, session), .input = stack_array(&left, &factors[0].array),
        .right = stack_array(&right, &factors[1].array), .result_type = type, .output = product};
    if (may_round)
        refuse_rounding(session, factors, args, shape_count(&shape));
    session_job_ended(session, akd_matmul(session->client, &args));
    output_commit(&output, &(struct array){{.type = type}, shape, product});
    operand_close(&factors[0], session);
    operand_close(&factors[1], session);
}

/* ---- nearest ---- */

static void write_neighbours(struct output_file *output, const struct array *scores,
                             const int64_t *indices, int64_t k) {
    char delimiter = output_delimiter(output);
    for (int64_t at = 0, count = shape_count(&scores->shape); at < count && !output->sink.abandoned;
         at++) {
        char *end = print_integer(sink_reserve(&output->sink, (size_t)3 * PRINT_BYTES), at / k);
        *end++ = delimiter;
        end = print_integer(end, indices[at]);
        *end++ = delimiter;
        end = print_element(end, &scores->element, (const float *)scores->data + at);
        *end++ = '\n';
        sink_advance(&output->sink, end);
    }
}

/* Gives the number of queries. */
static int64_t check_vectors(const struct command_operand *base,
                             const struct command_operand *queries, int64_t k) {
    const struct shape *all = &base->array.shape, *asked = &queries->array.shape;
    if (all->rank != 2 || all->lengths[1] == 0)
        die("%s has the shape %s, but must be a matrix with a vector in each row", base->name,
            SHAPE_TEXT(all));
    if (asked->rank == 0 || asked->lengths[asked->rank - 1] != all->lengths[1])
        die("%s has the shape %s, but the vectors of %s have %" PRId64 " elements", queries->name,
            SHAPE_TEXT(asked), base->name, all->lengths[1]);
    if (k > all->lengths[0])
        die("-k is %" PRId64 ", but %s has only %" PRId64 " vectors", k, base->name,
            all->lengths[0]);
    return shape_count(asked) / all->lengths[1];
}

static const bool *load_mask(struct akctl_session *session, const struct command_operand *base) {
    if (!session->options.mask)
        return NULL;
    /* The options for reading are the matrices'. */
    struct command_operand mask;
    operand_open(&mask, session->options.mask, &(struct options){.axis = NOT_GIVEN});
    operand_load(&mask, session);
    int64_t count = base->array.shape.lengths[0];
    if (shape_count(&mask.array.shape) != count)
        die("%s has %" PRId64 " elements, but %s has %" PRId64 " vectors", mask.name,
            shape_count(&mask.array.shape), base->name, count);
    bool *chosen = buffer_take(session, count, AKD_BOOL);
    for (int64_t at = 0; at < count; at++) {
        long double value = element_value(&mask.array, at);
        if (value != 0 && value != 1)
            die("%s has %Lg at index %" PRId64 ", but a mask has only true and false, or 1 and 0",
                mask.name, value, at);
        chosen[at] = value == 1;
    }
    operand_close(&mask, session);
    return chosen;
}

void run_nearest(struct akctl_session *session) {
    const struct options *options = &session->options;
    if (!options->operands[0])
        die_of_usage("name the file of vectors to search, or a named array as @NAME");
    if (options->k == NOT_GIVEN)
        die_of_usage("nearest needs -k, the number to give for each query");
    struct command_operand matrices[2], *base = &matrices[0], *queries = &matrices[1];
    struct output_pair outputs;
    open_matrices(matrices, 2, session);
    output_pair_open(&outputs, options->indices, queries->format, options);
    for (int at = 0; at < 2; at++) {
        load_matrix(&matrices[at], session);
        if (matrices[at].array.element.type != AKD_F16 &&
            matrices[at].array.element.type != AKD_BF16)
            convert(&matrices[at], AKD_F32);
    }
    int64_t count = check_vectors(base, queries, options->k);

    void *scores = buffer_take(session, count * options->k, AKD_F32);
    void *indices = buffer_take(session, count * options->k, AKD_I64);
    akd_nearest_args args = {JOB_ARGUMENTS(akd_nearest_args, session),
                             .input = array_for_job(&base->array, base->name),
                             .k = options->k,
                             .metric = options->metric == METRIC_L2       ? AKD_L2
                                       : options->metric == METRIC_COSINE ? AKD_COSINE
                                                                          : AKD_INNER_PRODUCT,
                             .query_type = queries->array.element.type,
                             .query_count = count,
                             .queries = queries->array.data,
                             .scores = scores,
                             .indices = indices,
                             .mask = load_mask(session, base)};
    session_job_ended(session, akd_nearest(session->client, &args));

    struct array best = {{.type = AKD_F32}, queries->array.shape, scores};
    best.shape.lengths[best.shape.rank - 1] = options->k;
    bool as_lines = outputs.first.format == FORMAT_TEXT && !options->indices;
    if (as_lines)
        write_neighbours(&outputs.first, &best, indices, options->k);
    output_pair_commit(&outputs, (const char *[]){"scores", "indices"}, as_lines ? NULL : &best,
                       &(struct array){{.type = AKD_I64}, best.shape, indices});
    operand_close(base, session);
    operand_close(queries, session);
}

/* ---- sample ---- */

void run_sample(struct akctl_session *session) {
    const struct options *options = &session->options;
    struct command_operand logits;
    struct output_file output;
    open_matrices(&logits, 1, session);
    output_open(&output, options->output, logits.format, options);
    load_matrix(&logits, session);
    if (!is_float(logits.array.element.type))
        convert(&logits, AKD_F64);
    struct shape shape = logits.array.shape;
    int64_t length = shape.rank ? shape.lengths[--shape.rank] : 1, rows = shape_count(&shape);
    int64_t *tokens = buffer_take(session, rows, AKD_I64);
    akd_sample_args args = {
        JOB_ARGUMENTS(akd_sample_args, session),
        .input = akd_matrix(logits.array.element.type, logits.array.data, rows, length),
        .rows = akd_axis(-1),
        .temperature.values = &options->temperature,
        .top_k.values = &options->top_k,
        .top_p.values = &options->top_p,
        .min_p.values = &options->min_p,
        .seed.values =
            options_were_given(options, "seed ") ? (const int64_t *)&options->seed : NULL,
        .tokens = tokens};
    session_job_ended(session, akd_sample(session->client, &args));
    output_commit(&output, &(struct array){{.type = AKD_I64}, shape, tokens});
    operand_close(&logits, session);
}
