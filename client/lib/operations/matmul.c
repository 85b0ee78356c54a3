/* Matrix products: the arguments, as a job. */
#include "operations/matmul.h"

#include "array_check.h"
#include "arrays.h"
#include "call.h"
#include "job_check.h"

static akd_status check_factors(const akd_matmul_args *args, struct failure *failure) {
    const akd_array *left = &args->input, *right = &args->right;
    if (rows_are_set(&args->rows))
        return fail(failure, AKD_BAD_ARGUMENT, "matmul takes no axis and no offsets");
    if (left->rank < 2 || left->rank > 3 || right->rank < 2 || right->rank > 3)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the factors have the ranks %d and %d, but each must have 2 or 3", left->rank,
                    right->rank);
    if (!type_is_known(right->type))
        return fail(failure, AKD_BAD_TYPE, "the type of `right` is %u, which is unknown",
                    right->type);
    if (type_is_known(left->type) && left->type != right->type)
        return fail(failure, AKD_BAD_TYPE, "the factors are %s and %s, but must have one type",
                    type_name(left->type), type_name(right->type));
    return array_check(right, "the right factor", failure);
}

static akd_status describe_right(const akd_array *right, int64_t *numbers,
                                 struct failure *failure) {
    int64_t size = type_size(right->type);
    int64_t packed = 1;
    for (int axis = 2, given = right->rank - 1; axis >= 0; axis--, given--) {
        int64_t extent = numbers[MATMUL_SHAPE + axis] = given < 0 ? 1 : right->shape[given];
        bool strided = right->strided && extent > 1;
        if (strided && right->strides[given] % size)
            return fail(
                failure, AKD_BAD_ARGUMENT,
                "`right` has a stride of %lld bytes, which is no multiple of its element's %d",
                (long long)right->strides[given], (int)size);
        numbers[MATMUL_STRIDES + axis] = strided ? right->strides[given] / size : packed;
        packed *= extent;
    }
    return AKD_OK;
}

static akd_status build_matmul(const void *given, struct call *call, struct failure *failure) {
    const akd_matmul_args *args = given;
    TRY(check_factors(args, failure));
    TRY(call_begin(call, args, OPERATION_MATMUL, failure));
    struct job *job = &call->job;
    TRY(array_to_job(&args->input, (akd_rows[]){akd_axis(-2)}, job, &call->scattered, failure));
    TRY(describe_right(&args->right, call->extras.numbers, failure));
    matmul_set_scale(&call->extras, MATMUL_ALPHA, args->alpha ? *args->alpha : 1);
    matmul_set_scale(&call->extras, MATMUL_BETA, args->beta);
    call->extras.count = MATMUL_NUMBERS;
    call->extras.text[0] = '\0';
    job->extras = &call->extras;
    job->result_type = args->result_type;
    job->data[SLOT_ADDEND] = args->beta != 0 ? (void *)args->addend : NULL;
    job->data[SLOT_RESULT] = args->output;
    TRY(job_check(job, failure));
    if (args->right.data)
        job->data[SLOT_RIGHT] =
            (char *)args->right.data - matmul_of(job).right_lead * type_size(job->type);
    return AKD_OK;
}

PUBLIC_OPERATION(matmul)
