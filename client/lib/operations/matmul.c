/* Matrix products: the arguments, as a job. */
#include "operations/matmul.h"

#include "array_check.h"
#include "arrays.h"
#include "call.h"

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

static akd_status describe_right(const akd_array *right, struct operand *factor,
                                 struct failure *failure) {
    int64_t *extents[] = {&factor->outer, &factor->length, &factor->inner};
    int64_t *strides[] = {&factor->outer_stride, &factor->stride, &factor->inner_stride};
    int64_t size = type_size(right->type), packed = 1;
    factor->data = (void *)right->data;
    for (int axis = 2, given = right->rank - 1; axis >= 0; axis--, given--) {
        int64_t extent = *extents[axis] = given < 0 ? 1 : right->shape[given];
        bool strided = right->strided && extent > 1;
        if (strided && right->strides[given] % size)
            return fail(
                failure, AKD_BAD_ARGUMENT,
                "`right` has a stride of %lld bytes, which is no multiple of its element's %d",
                (long long)right->strides[given], (int)size);
        *strides[axis] = strided ? right->strides[given] / size : packed;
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
    TRY(describe_right(&args->right, &job->input[MATMUL_RIGHT], failure));
    job->matmul = (struct matmul_parameters){args->alpha ? *args->alpha : 1, args->beta};
    job->output->type = args->result_type;
    job->input[MATMUL_ADDEND].data = args->beta != 0 ? (void *)args->addend : NULL;
    job->output->data = args->output;
    return AKD_OK;
}

PUBLIC_OPERATION(matmul)
