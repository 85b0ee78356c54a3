/* The ten reductions. */
#include "operations.h"

const char *const reduction_names[REDUCTION_COUNT] = {
    [AKD_SUM] = "sum",       [AKD_PROD] = "prod",
    [AKD_MIN] = "min",       [AKD_MAX] = "max",
    [AKD_MEAN] = "mean",     [AKD_ARGMIN] = "argmin",
    [AKD_ARGMAX] = "argmax", [AKD_ANY] = "any",
    [AKD_ALL] = "all",       [AKD_COUNT_NONZERO] = "count_nonzero",
};

akd_type reduction_result_type(akd_reduction reduction, akd_type input) {
    switch (reduction) {
    case AKD_SUM:
    case AKD_PROD:
    case AKD_MEAN:
        if (input == AKD_TIME)
            return AKD_DEFAULT_TYPE;
        if (type_is_float(input))
            return input;
        if (reduction == AKD_MEAN)
            return AKD_F64;
        return type_format(input).kind == KIND_UNSIGNED ? AKD_U64 : AKD_I64;
    case AKD_MIN:
    case AKD_MAX:
        return input;
    case AKD_ANY:
    case AKD_ALL:
        return AKD_BOOL;
    default:
        return AKD_I64;
    }
}

akd_status job_check_reduction(struct job *job, struct failure *failure) {
    if ((unsigned)job->reduce.reduction >= REDUCTION_COUNT)
        return fail(failure, AKD_BAD_ARGUMENT, "reduction %u is unknown: the last is %d",
                    job->reduce.reduction, REDUCTION_COUNT - 1);
    const char *name = reduction_names[job->reduce.reduction];
    akd_type usual = reduction_result_type(job->reduce.reduction, job->input->type);
    if (usual == AKD_DEFAULT_TYPE)
        return fail(failure, AKD_BAD_TYPE, "%s does not take type %s", name,
                    type_name(job->input->type));
    if (job->output->type == AKD_DEFAULT_TYPE)
        job->output->type = usual;
    akd_type wanted = job->output->type;
    if (!type_is_known(wanted))
        return fail(failure, AKD_BAD_TYPE, "result_type %u is not a type", wanted);
    bool arithmetic = job->reduce.reduction == AKD_SUM || job->reduce.reduction == AKD_PROD ||
                      job->reduce.reduction == AKD_MEAN;
    bool same_class = type_is_float(usual) ? type_is_float(wanted) : type_is_integer(wanted);
    if (wanted != usual && !(arithmetic && same_class))
        return fail(failure, AKD_BAD_TYPE, "result_type is %s, but the %s of %s is %s",
                    type_name(wanted), name, type_name(job->input->type), type_name(usual));
    job->reduce.initial &= UINT64_MAX >> (64 - type_format(job_initial_type(job)).bits);
    return AKD_OK;
}

static bool is_extreme(akd_reduction reduction) {
    return reduction == AKD_MIN || reduction == AKD_MAX;
}

static bool is_position(akd_reduction reduction) {
    return reduction == AKD_ARGMIN || reduction == AKD_ARGMAX;
}

static akd_status measure_reduce(struct job *job, struct failure *failure) {
    TRY(job_check_reduction(job, failure));
    bool needs_element = is_extreme(job->reduce.reduction) || is_position(job->reduce.reduction);
    if (needs_element && job->input->length == 0 &&
        !(job->flags & (JOB_RAGGED | JOB_INITIAL | JOB_PARTIAL)))
        return fail(failure, AKD_BAD_ARGUMENT, "the %s of no elements needs `initial`",
                    reduction_names[job->reduce.reduction]);
    operand_describe(job->output, job->output->type, job_outer_rows(job), 1, job->input->inner);
    if (job_has(job, JOB_PARTIAL))
        operand_describe_items(job->output, JOB_PARTIAL_BYTES, sizeof(uint64_t),
                               job_outer_rows(job), 1, job->input->inner);
    return AKD_OK;
}

const struct operation_entry reduce_operation = {
    .name = "reduce",
    .inputs = OPERANDS("input"),
    .outputs = OPERANDS("output"),
    .flags = JOB_RAGGED | JOB_GROUPED | JOB_SKIP_NAN | JOB_WRAP | JOB_INITIAL | JOB_PARTIAL,
    .one_pass = true,
    .is_row_wise = true,
    .measure = measure_reduce,
};

bool job_takes_empty_rows(const struct job *job) {
    bool reduces = job->operation == OPERATION_REDUCE || job->operation == OPERATION_MAPREDUCE;
    return !reduces || !is_extreme(job->reduce.reduction) || type_has_nan(job->output->type) ||
           (job->flags & (JOB_INITIAL | JOB_PARTIAL));
}
