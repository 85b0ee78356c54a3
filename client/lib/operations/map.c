/* An expression and its variables, as a job. */
#include "operations/map.h"

#include <inttypes.h>
#include <string.h>

#include "call.h"
#include "job_check.h"
#include "last_error.h"

static akd_status add_variable(struct call *call, const akd_variable *variable,
                               struct failure *failure) {
    if ((unsigned)variable->role > AKD_WEAK_SCALAR)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "a variable's role is %d, but must be AKD_ARRAY, AKD_SCALAR or AKD_WEAK_SCALAR",
                    (int)variable->role);
    bool is_array = variable->role == AKD_ARRAY;
    uint64_t bits = 0;
    if (!is_array && variable->data)
        memcpy(&bits, variable->data, akd_type_size(variable->type));
    TRY(is_array ? map_add_array(&call->job, &call->extras, variable->name, variable->type,
                                 variable->data, failure)
                 : map_add_scalar(&call->extras, variable->name, (enum variable_kind)variable->role,
                                  variable->type, bits, failure));
    if (!variable->data && (!is_array || call->job.input->length > 0))
        return fail(failure, AKD_BAD_ARGUMENT, "the data of \"%s\" is NULL", variable->name);
    if (is_array && variable->length != call->job.input->length)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "\"%s\" has %" PRId64 " elements, but the expression's length is %" PRId64,
                    variable->name, variable->length, call->job.input->length);
    return AKD_OK;
}

static akd_status begin(struct call *call, const void *args, const akd_expression *expression,
                        enum operation operation, struct failure *failure) {
    static const uint8_t nothing;
    if (expression->variable_count < 0)
        return fail(failure, AKD_BAD_ARGUMENT, "variable_count is %d", expression->variable_count);
    if (expression->variable_count > 0)
        TRY(check_given(expression->variables, "variables", failure));
    call->fields = args;
    map_begin(&call->job, operation, expression->length, &call->extras);
    call->job.input->data = (void *)&nothing;
    for (int at = 0; at < expression->variable_count; at++)
        TRY(add_variable(call, &expression->variables[at], failure));
    call->host_inputs = call->job.input->data == &nothing;
    return map_add_expression(&call->extras, expression->text, failure);
}

static akd_status find_type(const akd_expression *given, akd_type *type, struct failure *failure) {
    TRY(check_given(given, "expression", failure));
    TRY(check_given(type, "type", failure));
    struct call call;
    TRY(begin(&call, NULL, given, OPERATION_MAP, failure));
    TRY(job_check(&call.job, failure));
    *type = call.job.output->type;
    return AKD_OK;
}

akd_status akd_expression_type(const akd_expression *expression, akd_type *type) {
    return PUBLISH(find_type, expression, type);
}

static akd_status build_map(const void *given, struct call *call, struct failure *failure) {
    const akd_map_args *args = given;
    TRY(begin(call, args, &args->expression, OPERATION_MAP, failure));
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
    struct job reduction = {0};
    /* Only `initial` needs the type so soon, and finding it costs as much as a small job. */
    if (args->initial)
        TRY(find_type(&args->expression, &reduction.input->type, failure));
    TRY(begin(call, args, &args->expression, OPERATION_MAPREDUCE, failure));
    reduce_args_to_job(&(akd_reduce_args){.reduction = args->reduction,
                                          .skip_nan = args->skip_nan,
                                          .wrap = args->wrap,
                                          .result_type = args->result_type,
                                          .initial = args->initial},
                       &reduction);
    struct job *job = &call->job;
    job->flags = reduction.flags;
    job->reduce = reduction.reduce;
    job->output->type = reduction.output->type;
    job->output->data = args->output;
    return AKD_OK;
}

PUBLIC_OPERATION(map)
PUBLIC_OPERATION(mapreduce)
