/* Map and mapreduce. */
#include "operations/map.h"

#include <ctype.h>
#include <string.h>

#include "job_check.h"

enum {
    KIND_UNIT = 256
};

_Static_assert(2 * EXPRESSION_MAX_VARIABLES + MAP_MAX_RANK * (1 + JOB_MAX_INPUTS) <=
                   JOB_MAX_NUMBERS,
               "a job has room for any variables and layout");

static akd_status append(struct job_extras *extras, const char *start, const char *end,
                         struct failure *failure) {
    size_t length = strlen(extras->text);
    if (strnlen(start, JOB_MAX_TEXT) + strnlen(end, JOB_MAX_TEXT) > JOB_MAX_TEXT - length)
        return fail(failure, AKD_LIMIT,
                    "an expression and its variables' names may have %d bytes, and no more",
                    JOB_MAX_TEXT);
    stpcpy(stpcpy(extras->text + length, start), end);
    return AKD_OK;
}

/* Each name in the text so far has a space after it. */
static bool has_variable(const struct job_extras *extras, const char *name) {
    size_t length = strlen(name);
    for (const char *each = extras->text; *each; each += strcspn(each, " ") + 1)
        if (strncmp(each, name, length) == 0 && each[length] == ' ')
            return true;
    return false;
}

void map_begin(struct job *job, enum operation operation, int64_t length,
               struct job_extras *extras) {
    *job = (struct job){.operation = operation,
                        .extras = extras,
                        .input[0] = {.type = AKD_U8, .outer = 1, .length = length, .inner = 1}};
    extras->count = 0;
    extras->text[0] = '\0';
}

akd_status map_add_scalar(struct job_extras *extras, const char *name, enum variable_kind kind,
                          akd_type type, uint64_t bits, struct failure *failure) {
    if (!name || !*name || isdigit((unsigned char)*name) || strpbrk(name, " ;"))
        return fail(failure, AKD_BAD_ARGUMENT, "\"%s\" cannot name a variable", name ? name : "");
    if (has_variable(extras, name))
        return fail(failure, AKD_BAD_ARGUMENT, "two variables are called \"%s\"", name);
    if (extras->count == 2 * EXPRESSION_MAX_VARIABLES)
        return fail(failure, AKD_LIMIT, "an expression may have %d variables, and no more",
                    EXPRESSION_MAX_VARIABLES);
    extras->numbers[extras->count++] = (type_is_known(type) ? type : 0) + KIND_UNIT * kind;
    extras->numbers[extras->count++] = (int64_t)bits;
    return append(extras, name, " ", failure);
}

akd_status map_add_array(struct job *job, struct job_extras *extras, const char *name,
                         akd_type type, const void *data, struct failure *failure) {
    if (job->input_count < JOB_MAX_INPUTS)
        job->input[job->input_count++] = operand_vector(type, data, job->input->length);
    return map_add_scalar(extras, name, VARIABLE_ARRAY, type, 0, failure);
}

akd_status map_add_expression(struct job_extras *extras, const char *text,
                              struct failure *failure) {
    return text ? append(extras, ";", text, failure)
                : fail(failure, AKD_BAD_ARGUMENT, "`expression` is NULL");
}

/* The numbers that come before a layout. */
static int variable_numbers(const struct job_extras *extras) {
    int count = 0;
    for (const char *next = extras->text; *next != ';'; next++)
        count += *next == ' ' ? 2 : 0;
    return count;
}

void map_set_layout(struct job_extras *extras, struct map_layout *layout) {
    map_layout_simplify(layout);
    extras->count = variable_numbers(extras);
    for (int array = -1; array < layout->array_count; array++)
        for (int axis = 0; axis < layout->rank; axis++)
            extras->numbers[extras->count++] =
                array < 0 ? layout->shape[axis] : layout->strides[array][axis];
}

void map_read_layout(const struct job *job, struct map_layout *layout) {
    int next = variable_numbers(job->extras);
    layout->array_count = job->input_count;
    layout->rank =
        next == job->extras->count ? 0 : (job->extras->count - next) / (1 + job->input_count);
    for (int array = -1; layout->rank > 0 && array < layout->array_count; array++)
        for (int axis = 0; axis < layout->rank; axis++)
            (array < 0 ? layout->shape : layout->strides[array])[axis] =
                job->extras->numbers[next++];
}

void map_set_rows(struct job *job, int64_t outer, int64_t length, int64_t inner) {
    struct operand *first = job->input;
    operand_pack(first, outer, length, inner);
    if (job->input_count == 0)
        first->outer_stride = first->stride = first->inner_stride = 0;
}

struct variables {
    int count, array_count;
    struct variable list[EXPRESSION_MAX_VARIABLES];
    const char *expression;
};

static akd_status read_variables(const struct job *job, struct variables *variables,
                                 struct failure *failure) {
    if (!job->extras)
        return fail(failure, AKD_BAD_ARGUMENT, "the job's text and numbers do not list variables");
    const char *next = job->extras->text;
    for (variables->count = variables->array_count = 0; *next != ';'; variables->count++) {
        size_t length = strcspn(next, " ;");
        if (next[length] != ' ' || variables->count == EXPRESSION_MAX_VARIABLES ||
            2 * variables->count + 2 > job->extras->count)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "the job's text and numbers do not list variables");
        uint64_t code = (uint64_t)job->extras->numbers[2 * variables->count];
        akd_type type = (akd_type)(code % KIND_UNIT);
        if (!type_is_known(type) || type == AKD_TIME || code / KIND_UNIT > VARIABLE_WEAK)
            return fail(failure, AKD_BAD_TYPE, "\"%.*s\" must hold numbers or bools", (int)length,
                        next);
        enum variable_kind kind = (enum variable_kind)(code / KIND_UNIT);
        if (kind == VARIABLE_WEAK && type_size(type) != 8)
            return fail(failure, AKD_BAD_TYPE, "\"%.*s\" is weak, so it must be i64, u64 or f64",
                        (int)length, next);
        if (kind == VARIABLE_ARRAY && variables->array_count == JOB_MAX_INPUTS)
            return fail(failure, AKD_LIMIT, "an expression may have %d arrays, and no more",
                        JOB_MAX_INPUTS);
        uint64_t bits = kind == VARIABLE_ARRAY
                            ? (uint64_t)variables->array_count++
                            : (uint64_t)job->extras->numbers[2 * variables->count + 1];
        variables->list[variables->count] = (struct variable){next, length, kind, type, bits};
        next += length + 1;
    }
    variables->expression = next + 1;
    return AKD_OK;
}

akd_status map_parse(const struct job *job, struct expression *expression,
                     struct failure *failure) {
    struct variables variables;
    TRY(read_variables(job, &variables, failure));
    akd_type wanted = job->operation == OPERATION_MAP ? job->output->type : AKD_DEFAULT_TYPE;
    if (wanted && (!type_is_known(wanted) || wanted == AKD_TIME))
        return fail(failure, AKD_BAD_TYPE, "result_type %u is not a type of number", wanted);
    return expression_parse(variables.expression, variables.list, variables.count, wanted,
                            expression, failure);
}

static bool is_contiguous(const struct operand *operand) {
    return operand->inner_stride == 1 && operand->stride == operand->inner &&
           operand->outer_stride == operand->length * operand->inner;
}

static akd_status measure_layout(struct job *job, const struct variables *variables,
                                 struct failure *failure) {
    int count = job->extras->count - 2 * variables->count, per_axis = 1 + variables->array_count;
    if (count == 0)
        return AKD_OK;
    if (variables->array_count == 0 || count % per_axis || count / per_axis > MAP_MAX_RANK)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the job's last %d numbers are not a shape and each array's strides", count);
    struct map_layout layout;
    map_read_layout(job, &layout);
    return map_layout_measure(&layout, job, failure);
}

static akd_status measure_arrays(struct job *job, struct failure *failure) {
    struct variables variables;
    TRY(read_variables(job, &variables, failure));
    if (variables.array_count > 0 && !is_contiguous(job->input))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "an expression's strides go among the job's numbers, and not in its input");
    job->input_count = variables.array_count ? variables.array_count : 1;
    for (struct variable *each = variables.list; each < variables.list + variables.count; each++) {
        if (each->kind == VARIABLE_ARRAY && each->bits == 0 && each->type != job->input->type)
            return fail(failure, AKD_BAD_TYPE, "the first array must have the job's type");
        if (each->kind == VARIABLE_ARRAY)
            operand_describe_like(&job->input[each->bits], each->type, job->input);
    }
    return measure_layout(job, &variables, failure);
}

static akd_status measure_map(struct job *job, struct failure *failure) {
    struct expression expression;
    TRY(measure_arrays(job, failure));
    TRY(map_parse(job, &expression, failure));
    operand_describe_like(job->output, expression.type, job->input);
    return AKD_OK;
}

struct job map_reduction(const struct job *job, akd_type type) {
    struct job reduction = {.operation = OPERATION_REDUCE,
                            .flags = job->flags,
                            .ragged_rows = job->ragged_rows,
                            .offsets = job->offsets,
                            .output[0].type = job->output->type,
                            .reduce = job->reduce};
    operand_describe_like(reduction.input, type, job->input);
    return reduction;
}

static akd_status measure_mapreduce(struct job *job, struct failure *failure) {
    struct expression expression;
    TRY(measure_arrays(job, failure));
    TRY(map_parse(job, &expression, failure));
    struct job reduction = map_reduction(job, expression.type);
    TRY(job_check(&reduction, failure));
    job->reduce.initial = reduction.reduce.initial;
    operand_describe_like(job->output, reduction.output->type, reduction.output);
    return AKD_OK;
}

/* A step takes about as long as reading a byte does. */
static int64_t map_work(const struct job *job) {
    return job_traffic(job) + job_elements(job) * (int64_t)strlen(job->extras->text) / 8;
}

#define ARRAYS \
    OPERANDS("array 0", "array 1", "array 2", "array 3", "array 4", "array 5", "array 6", "array 7")

const struct operation_entry map_operation = {
    .name = "map",
    .inputs = ARRAYS,
    .outputs = OPERANDS("output"),
    .takes_input_list = true,
    .is_inexact = true,
    .one_pass = true,
    .work_bytes = map_work,
    .measure = measure_map,
};

const struct operation_entry mapreduce_operation = {
    .name = "mapreduce",
    .inputs = ARRAYS,
    .outputs = OPERANDS("output"),
    .takes_input_list = true,
    .flags = JOB_RAGGED | JOB_SKIP_NAN | JOB_WRAP | JOB_INITIAL,
    .is_inexact = true,
    .one_pass = true,
    .work_bytes = map_work,
    .measure = measure_mapreduce,
};
