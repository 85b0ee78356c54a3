/* Map and mapreduce. Python gives the variables as a list of names, arrays and roles,
 * and as the input an array of the result's shape. */
#include "call.h"

JOB_FUNCTION(map, 3)
JOB_FUNCTION(mapreduce, REDUCTION_ARGUMENTS + 2)

/* The variables point into the list. */
static bool read_expression(struct python_call *call, PyObject *text, PyObject *list,
                            akd_variable variables[MAX_FURTHER_INPUTS], akd_expression *expression,
                            akd_type *type) {
    *expression =
        (akd_expression){PyBytes_AsString(text), PyArray_SIZE(call->input.array), variables, 0};
    if (!expression->text)
        return false;
    for (Py_ssize_t at = 0; at < PyList_Size(list) && at < MAX_FURTHER_INPUTS; at++) {
        akd_variable *variable = &variables[expression->variable_count++];
        PyObject *array;
        if (!PyArg_ParseTuple(PyList_GetItem(list, at), "sO!i", &variable->name, &PyArray_Type,
                              &array, &variable->role) ||
            !read_packed(call, array, variable->name, &variable->type, &variable->data,
                         &variable->length))
            return false;
    }
    akd_status status = akd_expression_type(expression, type);
    return status == AKD_OK || raise_status(status);
}

enum {
    TEXT = OWN,
    VARIABLES,
    DTYPE
};

static PyObject *core_map(struct python_call *call, PyObject *const *arguments, akd_map_args args) {
    akd_variable variables[MAX_FURTHER_INPUTS];
    if (!call_begin(call, KEEP_LAYOUT, &args) ||
        !read_expression(call, arguments[TEXT], arguments[VARIABLES], variables, &args.expression,
                         &args.result_type))
        return call_end(call, false);
    PyArray_Descr *dtype = arguments[DTYPE] == Py_None
                               ? dtype_of_type(args.result_type, &call->input)
                               : (PyArray_Descr *)Py_NewRef(arguments[DTYPE]);
    args.result_type = dtype ? type_of_dtype(dtype) : args.result_type;
    return call_end(call, keep_shape(call) &&
                              add_output(call, arguments[OUT], dtype, &args.output) &&
                              call_run(call, run_map, &args));
}

static PyObject *core_mapreduce(struct python_call *call, PyObject *const *arguments,
                                akd_mapreduce_args args) {
    enum {
        /* After a reduction's own. */
        OWN_TEXT = OWN + REDUCTION_ARGUMENTS,
        OWN_VARIABLES
    };
    akd_variable variables[MAX_FURTHER_INPUTS];
    akd_type type;
    if (!call_begin(call, KEEP_LAYOUT, &args) ||
        !read_expression(call, arguments[OWN_TEXT], arguments[OWN_VARIABLES], variables,
                         &args.expression, &type))
        return call_end(call, false);
    akd_reduce_args options = {0};
    uint64_t initial = 0;
    PyArray_Descr *result = read_reduction(call, type, &initial, &options);
    COPY_REDUCTION(args, options);
    call->shape.rank = 0;
    return call_end(call, add_output(call, arguments[OUT], result, &args.output) &&
                              call_run(call, run_mapreduce, &args));
}

PyMethodDef map_functions[] = {FAST(map), FAST(mapreduce), {0}};
