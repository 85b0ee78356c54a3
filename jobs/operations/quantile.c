/* Quantiles of each row, as a composite: sort the rows, take the elements on each side of each
 * quantile's position, and interpolate. The methods are NumPy's. */
#include "composite.h"
#include "operations.h"

/* Expressions of `q` and of `n`, the last index in a row. A q outside 0 to 1 gives an index that
 * the take refuses. */
#define INDEX(rounded) "where(0 <= q <= 1, " rounded ", n + 1)"
#define FRACTION "(q * n - floor(q * n))"

static const struct quantile_method {
    const char *index;  /* of the result, or of the element below it */
    const char *weight; /* of the element above it; NULL if the result is an element */
} methods[] = {
    [AKD_LINEAR] = {INDEX("floor(q * n)"), FRACTION},
    [AKD_LOWER] = {INDEX("floor(q * n)"), NULL},
    [AKD_HIGHER] = {INDEX("ceil(q * n)"), NULL},
    [AKD_NEAREST] = {INDEX("floor(q * n) + (" FRACTION " > 0.5 or " FRACTION
                           " == 0.5 and floor(q * n) % 2 == 1)"),
                     NULL},
    [AKD_MIDPOINT] = {INDEX("floor(q * n)"), "0.5"},
};

/* From a to b by t, starting at the nearer end so that both ends are exact. `z` is the row's last
 * element, which is NaN if any is. */
#define STEP "(f64(b) - f64(a))"
static const char interpolation[] =
    "where(isnan(z), nan, where(a == b, f64(a), where(abs" STEP " == inf, a * (1 - t) + b * t, "
    "where(t < 0.5, a + " STEP " * t, b - " STEP " * (1 - t)))))";

akd_type quantile_result_type(akd_quantile_method method, akd_type input) {
    bool interpolates = method == AKD_LINEAR || method == AKD_MIDPOINT;
    return interpolates && !type_is_float(input) ? AKD_F64 : input;
}

static akd_status measure(struct job *job, struct failure *failure) {
    const struct operand *input = job->input;
    struct operand *q = &job->input[1];
    akd_quantile_method method = job->quantile.method;
    if ((unsigned)method > AKD_MIDPOINT)
        return fail(failure, AKD_BAD_ARGUMENT, "method %u is unknown: the last is %d", method,
                    AKD_MIDPOINT);
    TRY(job_check_count("quantile_count", q->length, job_rows(job), failure));
    if (methods[method].weight && input->type == AKD_TIME)
        return fail(failure, AKD_BAD_TYPE,
                    "times cannot be interpolated: use the method lower, higher or nearest");
    akd_type type = quantile_result_type(method, input->type);
    if (input->length == 0 && !type_has_nan(type))
        return fail(failure, AKD_BAD_ARGUMENT, "the rows are empty, and %s has no NaN to say so",
                    type_name(type));
    operand_describe_vector(q, AKD_F64, q->length);
    operand_describe(job->output, type, input->outer, q->length, input->inner);
    return AKD_OK;
}

/* Gives an expression's value for each quantile. */
static struct operand for_each_q(struct composer *composer, const struct job *job,
                                 const char *expression, akd_type type) {
    const struct composite_variable variables[] = {
        {"q", .array = &job->input[1]}, {"n", .integer = job->input->length - 1}, {0}};
    return composite_map(composer, expression, variables, type, job->input[1].length, NULL);
}

/* Repeats a vector for every row of the output. */
static struct operand broadcast(struct composer *composer, const struct job *job,
                                struct operand vector) {
    vector.outer = job->output->outer;
    vector.inner = job->output->inner;
    vector.outer_stride = vector.inner_stride = 0;
    return composite_take(composer, vector, for_each_q(composer, job, "i", AKD_I64), NULL);
}

static void compose(struct composer *composer, const struct job *job) {
    const struct quantile_method *method = &methods[job->quantile.method];
    const struct operand *output = job->output;
    /* Expressions have no times, so those go as integers. */
    bool is_time = output->type == AKD_TIME;
    akd_type type = is_time ? AKD_I64 : output->type;
    const struct composite_variable nat = {"nat", .integer = INT64_MIN};
    if (job->input->length == 0) {
        composite_map(composer, is_time ? "nat" : "nan", (struct composite_variable[]){nat, {0}},
                      type, operand_items(output), output->data);
        return;
    }

    struct job sort = {.operation = OPERATION_SORT, .input = {*job->input}};
    composite_add(composer, &sort);
    struct operand sorted = *sort.output;
    sorted.type = is_time ? AKD_I64 : sorted.type;
    bool is_done = !method->weight && !type_has_nan(output->type);
    struct operand a =
        composite_take(composer, sorted, for_each_q(composer, job, method->index, AKD_I64),
                       is_done ? output->data : NULL);
    if (is_done)
        return;

    struct operand z =
        composite_take(composer, sorted, for_each_q(composer, job, "n", AKD_I64), NULL);
    struct operand b = a, t = a;
    if (method->weight) {
        b = composite_take(composer, sorted,
                           for_each_q(composer, job, methods[AKD_HIGHER].index, AKD_I64), NULL);
        t = broadcast(composer, job, for_each_q(composer, job, method->weight, AKD_F64));
    }
    const struct composite_variable variables[] = {
        {"a", .array = &a}, {"b", .array = &b}, {"t", .array = &t}, {"z", .array = &z}, nat, {0}};
    const char *pick = is_time ? "where(z == nat, z, a)" : "where(isnan(z), z, a)";
    composite_map(composer, method->weight ? interpolation : pick, variables, type,
                  operand_items(output), output->data);
}

const struct operation_entry quantile_operation = {
    .name = "quantile",
    .inputs = OPERANDS("input", "quantiles"),
    .outputs = OPERANDS("output"),
    .measure = measure,
    .compose = compose,
};
