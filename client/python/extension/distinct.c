/* Unique, group-by, rank and isin. */
#include "call.h"

JOB_FUNCTION(unique, 5)
JOB_FUNCTION(group_by, 0)
JOB_FUNCTION(rank, 3)
JOB_FUNCTION(isin, 1)

/* Gives the outputs the input's own shape, though the job takes it flat. */
static bool keep_dimensions(struct python_call *call) {
    call->shape.rank = PyArray_NDIM(call->input.array);
    for (int axis = 0; axis < call->shape.rank; axis++)
        call->shape.extents[axis] = PyArray_DIM(call->input.array, axis);
    return true;
}

static bool add_vector(struct python_call *call, npy_intp length, PyArray_Descr *dtype,
                       void *data) {
    call->shape = (struct result_shape){1, {length}};
    return add_output(call, Py_None, dtype, data);
}

/* Gives the values, and those of the indices, the inverse and the counts that are wanted. With a
 * capacity of None, the values just fill them. Otherwise their count goes in an array of one, if
 * any.
 */
static PyObject *core_unique(struct python_call *call, PyObject *const *arguments,
                             akd_unique_args args) {
    enum {
        INDICES = OWN,
        INVERSE,
        COUNTS,
        CAPACITY,
        COUNT
    };
    bool indices, inverse, counts, fits = arguments[CAPACITY] == Py_None;
    int64_t count = 0;
    if (!call_begin(call, KEEP_LAYOUT, &args) ||
        !read_flag(arguments[INDICES], "return_index", &indices) ||
        !read_flag(arguments[INVERSE], "return_inverse", &inverse) ||
        !read_flag(arguments[COUNTS], "return_counts", &counts))
        return call_end(call, false);
    args.capacity = fits ? PyArray_SIZE(call->input.array) : PyLong_AsSsize_t(arguments[CAPACITY]);
    args.count = fits                          ? &count
                 : arguments[COUNT] == Py_None ? NULL
                                               : PyArray_DATA((PyArrayObject *)arguments[COUNT]);
    bool succeeded =
        !PyErr_Occurred() &&
        add_vector(call, args.capacity, dtype_of_type(call->input.type, &call->input),
                   &args.values) &&
        (!indices || add_vector(call, args.capacity, plain_dtype(AKD_I64), &args.indices)) &&
        (!inverse || (keep_dimensions(call) &&
                      add_output(call, Py_None, plain_dtype(AKD_I64), &args.inverse))) &&
        (!counts || add_vector(call, args.capacity, plain_dtype(AKD_I64), &args.counts)) &&
        call_run(call, run_unique, &args);
    for (int at = 0; succeeded && fits && at < call->output_count; at++)
        succeeded = (inverse && at == 1 + indices) || shrink_vector(call->outputs[at], count);
    return call_end(call, succeeded);
}

/* Gives each group's first index, the offsets, and the labels' bytes. */
static PyObject *core_group_by(struct python_call *call, PyObject *const *arguments,
                               akd_group_by_args args) {
    (void)arguments;
    int64_t count = 0;
    if (!call_begin(call, KEEP_LAYOUT, &args))
        return call_end(call, false);
    npy_intp length = args.capacity = PyArray_SIZE(call->input.array);
    args.count = &count;
    return call_end(
        call, add_vector(call, length, plain_dtype(AKD_I64), &args.indices) &&
                  add_vector(call, length + 1, plain_dtype(AKD_I64), &args.offsets) &&
                  add_vector(call, length * (npy_intp)akd_type_size(akd_label_type(length)),
                             plain_dtype(AKD_U8), &args.labels) &&
                  call_run(call, run_group_by, &args) && shrink_vector(call->outputs[0], count) &&
                  shrink_vector(call->outputs[1], count + 1) &&
                  shrink_vector(call->outputs[2],
                                length * (npy_intp)akd_type_size(akd_label_type(count))));
}

static PyObject *core_rank(struct python_call *call, PyObject *const *arguments,
                           akd_rank_args args) {
    enum {
        METHOD = OWN,
        DESCENDING,
        SKIP_NAN
    };
    args.method = (akd_rank_method)PyLong_AsLong(arguments[METHOD]);
    return call_end(call, call_begin_by(call, ANY_LAYOUT, &args, &args.by) &&
                              read_flag(arguments[DESCENDING], "descending", &args.descending) &&
                              read_flag(arguments[SKIP_NAN], "skip_nan", &args.skip_nan) &&
                              keep_shape(call) &&
                              add_output(call, arguments[OUT],
                                         plain_dtype(akd_rank_type(args.method, call->input.type)),
                                         &args.output) &&
                              call_run(call, run_rank, &args));
}

static PyObject *core_isin(struct python_call *call, PyObject *const *arguments,
                           akd_isin_args args) {
    return call_end(
        call, call_begin(call, KEEP_LAYOUT, &args) &&
                  read_packed(call, arguments[OWN], "values", &args.value_type, &args.values,
                              &args.value_count) &&
                  keep_dimensions(call) &&
                  add_output(call, arguments[OUT], plain_dtype(AKD_BOOL), (void **)&args.output) &&
                  call_run(call, run_isin, &args));
}

PyMethodDef distinct_functions[] = {FAST(unique), FAST(group_by), FAST(rank), FAST(isin), {0}};
