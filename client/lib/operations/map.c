/* An expression and its variables, as a job. */
#include "operations/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "array_check.h"
#include "arrays.h"
#include "call.h"
#include "job_check.h"
#include "last_error.h"

_Static_assert(AKD_MAX_RANK == MAP_MAX_RANK, "a layout holds any akd_array");

static const char *name_of(const akd_variable *variable) {
    return variable->name ? variable->name : "";
}

static akd_status check_variable(const akd_variable *variable, struct failure *failure) {
    if ((unsigned)variable->role > AKD_SHAPED)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "a variable's role is %d, but must be AKD_ARRAY, AKD_SCALAR, AKD_WEAK_SCALAR "
                    "or AKD_SHAPED",
                    (int)variable->role);
    if (variable->role != AKD_SHAPED)
        return AKD_OK;
    if (!variable->data || variable->type || variable->length)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "\"%s\" is AKD_SHAPED, so it needs an akd_array as its `data`, and no `type` "
                    "or `length`",
                    name_of(variable));
    return array_check(variable->data, name_of(variable), failure);
}

/* ---- Broadcasting ---- */

struct shape_text {
    char text[AKD_MAX_RANK * sizeof "1099511627776, " + sizeof "()"];
};

/* As Python writes a tuple. */
static struct shape_text text_of_shape(const akd_array *array) {
    struct shape_text shape = {"("};
    char *end = shape.text + 1;
    for (int axis = 0; axis < array->rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", array->shape[axis]);
    stpcpy(end, array->rank == 1 ? ",)" : ")");
    return shape;
}

/* An array's extent along an axis of a shape of that rank, with which its own last axis lines up.
 */
static int64_t extent_along(const akd_array *array, int axis, int rank) {
    int own = axis - (rank - array->rank);
    return own < 0 ? 1 : array->shape[own];
}

static akd_status broadcast(akd_array *shape, const akd_variable *variable,
                            struct failure *failure) {
    const akd_array *array = variable->data;
    int rank = array->rank > shape->rank ? array->rank : shape->rank;
    int64_t extents[AKD_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        int64_t own = extent_along(array, axis, rank), others = extent_along(shape, axis, rank);
        if (own != others && own != 1 && others != 1)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "%s has the shape %s, which cannot be broadcast with %s", name_of(variable),
                        text_of_shape(array).text, text_of_shape(shape).text);
        extents[axis] = own == 1 ? others : own;
    }
    shape->rank = rank;
    memcpy(shape->shape, extents, sizeof extents);
    return AKD_OK;
}

static int64_t count_elements(const akd_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

static akd_status find_shape(const akd_expression *expression, akd_array *shape,
                             struct failure *failure) {
    TRY(check_given(expression, "expression", failure));
    TRY(check_given(shape, "shape", failure));
    if (expression->variable_count < 0)
        return fail(failure, AKD_BAD_ARGUMENT, "variable_count is %d", expression->variable_count);
    if (expression->variable_count > 0)
        TRY(check_given(expression->variables, "variables", failure));
    *shape = (akd_array){0};
    bool has_shaped = false;
    for (int at = 0; at < expression->variable_count; at++) {
        const akd_variable *variable = &expression->variables[at];
        TRY(check_variable(variable, failure));
        if (variable->role == AKD_SHAPED)
            TRY(broadcast(shape, variable, failure));
        has_shaped |= variable->role == AKD_SHAPED;
    }
    if (!has_shaped)
        *shape = akd_vector(AKD_DEFAULT_TYPE, NULL, expression->length);
    TRY(array_check(shape, "the map", failure));
    if (expression->length != 0 && expression->length != count_elements(shape))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the expression's length is %" PRId64 ", but its arrays broadcast to %s",
                    expression->length, text_of_shape(shape).text);
    return AKD_OK;
}

akd_status akd_expression_shape(const akd_expression *expression, akd_array *shape) {
    return PUBLISH(find_shape, expression, shape);
}

/* Gives the layout one more array. Past a job's inputs, job_check refuses the expression. */
static akd_status add_strides(struct map_layout *layout, const akd_array *array, const char *name,
                              struct failure *failure) {
    if (layout->array_count == JOB_MAX_INPUTS || !type_is_known(array->type))
        return AKD_OK;
    int64_t *strides = layout->strides[layout->array_count++];
    int64_t size = type_size(array->type), packed = size, addresses = (intptr_t)array->data;
    for (int axis = layout->rank, own = array->rank; own--, axis-- > 0;) {
        int64_t extent = own < 0 ? 1 : array->shape[own];
        int64_t bytes = extent == 1 ? 0 : array->strided ? array->strides[own] : packed;
        strides[axis] = bytes >> __builtin_ctzll((uint64_t)size);
        addresses |= bytes;
        packed *= extent;
    }
    if (packed > 0 && addresses & (size - 1))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "\"%s\" is not aligned to its element's %" PRId64 " bytes", name, size);
    return AKD_OK;
}

/* ---- Jobs ---- */

static akd_status add_scalar(struct call *call, const akd_variable *variable,
                             struct failure *failure) {
    uint64_t bits = 0;
    if (variable->data)
        memcpy(&bits, variable->data, akd_type_size(variable->type));
    TRY(map_add_scalar(&call->extras, variable->name, (enum variable_kind)variable->role,
                       variable->type, bits, failure));
    return variable->data
               ? AKD_OK
               : fail(failure, AKD_BAD_ARGUMENT, "the data of \"%s\" is NULL", variable->name);
}

/* An AKD_ARRAY has the map's own shape. */
static akd_status add_array(struct call *call, const akd_variable *variable, akd_array shape,
                            struct map_layout *layout, struct failure *failure) {
    const akd_array *array = variable->role == AKD_SHAPED ? variable->data : &shape;
    int64_t length = call->job.input->length;
    shape.type = variable->type;
    shape.data = variable->data;
    TRY(map_add_array(&call->job, &call->extras, variable->name, array->type, array->data,
                      failure));
    if (!array->data && length > 0)
        return fail(failure, AKD_BAD_ARGUMENT, "the data of \"%s\" is NULL", variable->name);
    if (array == &shape && variable->length != length)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "\"%s\" has %" PRId64 " elements, but the expression's length is %" PRId64,
                    variable->name, variable->length, length);
    return add_strides(layout, array, variable->name, failure);
}

/* Also gives the map's shape. */
static akd_status begin(struct call *call, const void *args, const akd_expression *expression,
                        enum operation operation, akd_array *shape, struct failure *failure) {
    static const uint8_t nothing;
    TRY(find_shape(expression, shape, failure));
    call->fields = args;
    map_begin(&call->job, operation, count_elements(shape), &call->extras);
    call->job.input->data = (void *)&nothing;
    struct map_layout layout;
    layout.rank = shape->rank;
    layout.array_count = 0;
    memcpy(layout.shape, shape->shape, sizeof layout.shape);
    for (int at = 0; at < expression->variable_count; at++) {
        const akd_variable *variable = &expression->variables[at];
        TRY(variable->role == AKD_ARRAY || variable->role == AKD_SHAPED
                ? add_array(call, variable, *shape, &layout, failure)
                : add_scalar(call, variable, failure));
    }
    call->host_inputs = call->job.input->data == &nothing;
    TRY(map_add_expression(&call->extras, expression->text, failure));
    map_set_layout(&call->extras, &layout);
    return AKD_OK;
}

/* Makes `further_axes` part of the axis before them. An axis that is out of range is left for
 * array_to_job to refuse. */
static akd_status join_axes(const akd_mapreduce_args *args, akd_array *shape,
                            struct failure *failure) {
    int axis = args->along.axis + (args->along.axis < 0 ? shape->rank : 0);
    if (args->further_axes == 0 || (args->along.along_axis && (axis < 0 || axis >= shape->rank)))
        return AKD_OK;
    if (!args->along.along_axis || args->further_axes < 0 ||
        args->further_axes >= shape->rank - axis)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "further_axes is %d, but must count axes that follow along.axis in %s",
                    args->further_axes, text_of_shape(shape).text);
    for (int next = axis + 1; next <= axis + args->further_axes; next++) {
        shape->shape[axis] *= shape->shape[next];
        shape->shape[next] = 1;
    }
    return AKD_OK;
}

static akd_status find_type(const akd_expression *given, akd_type *type, struct failure *failure) {
    TRY(check_given(type, "type", failure));
    struct call call;
    akd_array shape;
    TRY(begin(&call, NULL, given, OPERATION_MAP, &shape, failure));
    TRY(job_check(&call.job, failure));
    *type = call.job.output->type;
    return AKD_OK;
}

akd_status akd_expression_type(const akd_expression *expression, akd_type *type) {
    return PUBLISH(find_type, expression, type);
}

static akd_status build_map(const void *given, struct call *call, struct failure *failure) {
    const akd_map_args *args = given;
    akd_array shape;
    TRY(begin(call, args, &args->expression, OPERATION_MAP, &shape, failure));
    if (!args->result_type)
        return fail(
            failure, AKD_BAD_TYPE,
            "a map needs the output's result_type: akd_expression_type gives the expression's own");
    call->job.output->type = args->result_type;
    call->job.output->data = args->output;
    return AKD_OK;
}

static akd_status build_mapreduce(const void *given, struct call *call, struct failure *failure) {
    const akd_mapreduce_args *args = given;
    akd_array shape;
    TRY(begin(call, args, &args->expression, OPERATION_MAPREDUCE, &shape, failure));
    TRY(join_axes(args, &shape, failure));
    struct job reduction = {0};
    bool scattered;
    TRY(array_to_job(&shape, &args->along, &reduction, &scattered, failure));
    /* Only `initial` needs the type so soon, and finding it costs as much as a small job. */
    if (args->initial)
        TRY(find_type(&args->expression, &reduction.input->type, failure));
    reduce_args_to_job(&(akd_reduce_args){.reduction = args->reduction,
                                          .skip_nan = args->skip_nan,
                                          .wrap = args->wrap,
                                          .result_type = args->result_type,
                                          .initial = args->initial},
                       &reduction);
    struct job *job = &call->job;
    map_set_rows(job, reduction.input->outer, reduction.input->length, reduction.input->inner);
    job->flags = reduction.flags;
    job->ragged_rows = reduction.ragged_rows;
    job->offsets = reduction.offsets;
    job->reduce = reduction.reduce;
    job->output->type = reduction.output->type;
    job->output->data = args->output;
    return AKD_OK;
}

PUBLIC_OPERATION(map)
PUBLIC_OPERATION(mapreduce)
