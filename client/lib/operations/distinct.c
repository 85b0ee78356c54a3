/* Unique, group-by, rank and isin: each turns its arguments into a job. */
#include "operations/distinct.h"

#include "call.h"
#include "operations/groups.h"

static void ask_for(struct job *job, int output, void *data) {
    job->output[output].data = data;
    job->flags |= flag_if(data, UNIQUE_GIVES(output));
}

static akd_status build_unique(const void *given, struct call *call, struct failure *failure) {
    const akd_unique_args *args = given;
    TRY(call_begin(call, args, OPERATION_UNIQUE, failure));
    if (args->inverse_type && !args->inverse && call->job.input->length > 0)
        return fail(failure, AKD_BAD_ARGUMENT, "inverse_type is set, but there is no `inverse`");
    struct job *job = &call->job;
    job->output->length = args->capacity;
    job->output->data = args->values;
    job->output[UNIQUE_INVERSE].type = args->inverse_type;
    job->output[UNIQUE_COUNT].data = args->count;
    ask_for(job, UNIQUE_INVERSE, args->inverse);
    ask_for(job, UNIQUE_COUNTS, args->counts);
    ask_for(job, UNIQUE_FIRSTS, args->indices);
    return AKD_OK;
}

static akd_status build_group_by(const void *given, struct call *call, struct failure *failure) {
    const akd_group_by_args *args = given;
    TRY(call_begin(call, args, OPERATION_UNIQUE, failure));
    struct job *job = &call->job;
    job->flags |= UNIQUE_MAKES_GROUPS;
    job->output->length = args->capacity;
    job->output->data = args->keys;
    job->output[UNIQUE_COUNT].data = args->count;
    ask_for(job, UNIQUE_INVERSE, args->labels);
    ask_for(job, UNIQUE_COUNTS, args->offsets);
    ask_for(job, UNIQUE_FIRSTS, args->indices);
    return AKD_OK;
}

akd_type akd_label_type(int64_t groups) {
    return label_type(groups);
}

static akd_status build_rank(const void *given, struct call *call, struct failure *failure) {
    const akd_rank_args *args = given;
    TRY(call_begin(call, args, OPERATION_RANK, failure));
    call_by_groups(call, args->by);
    call->job.flags |=
        flag_if(args->descending, JOB_DESCENDING) | flag_if(args->skip_nan, JOB_SKIP_NAN);
    call->job.rank.method = args->method;
    call->job.output->data = args->output;
    return AKD_OK;
}

akd_type akd_rank_type(akd_rank_method method, akd_type input) {
    return type_is_known(input) ? rank_result_type(method, input) : AKD_DEFAULT_TYPE;
}

static akd_status build_isin(const void *given, struct call *call, struct failure *failure) {
    const akd_isin_args *args = given;
    TRY(call_begin(call, args, OPERATION_ISIN, failure));
    call->job.input[ISIN_VALUES] =
        operand_vector(args->value_type, args->values, args->value_count);
    call->job.output->data = args->output;
    return AKD_OK;
}

PUBLIC_OPERATION(unique)
PUBLIC_OPERATION(group_by)
PUBLIC_OPERATION(rank)
PUBLIC_OPERATION(isin)
