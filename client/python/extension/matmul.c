/* Matrix products. Python has given the factors one dtype and a rank of 2 or 3, and has worked out
 * the result's shape and dtype. Alpha and beta are floats. */
#include "call.h"

JOB_FUNCTION(matmul, 6)

static bool add_result(struct python_call *call, PyObject *shape, PyObject *dtype,
                       akd_matmul_args *args) {
    call->shape.rank = PyArray_IntpFromSequence(shape, call->shape.extents, NPY_MAXDIMS);
    args->result_type = type_of_dtype((PyArray_Descr *)dtype);
    return call->shape.rank >= 0 &&
           add_output(call, call->arguments[OUT], (PyArray_Descr *)Py_NewRef(dtype), &args->output);
}

static PyObject *core_matmul(struct python_call *call, PyObject *const *arguments,
                             akd_matmul_args args) {
    enum {
        RIGHT = OWN,
        ALPHA,
        BETA,
        ADDEND,
        SHAPE,
        DTYPE
    };
    double alpha;
    args.alpha = &alpha;
    struct argument_header described = {0};
    struct python_input right = {0};
    bool ready = call_begin(call, KEEP_LAYOUT, &args) &&
                 input_open(&right, arguments[RIGHT], Py_None, Py_None, KEEP_LAYOUT, &described) &&
                 add_result(call, arguments[SHAPE], arguments[DTYPE], &args);
    args.right = described.input;
    alpha = ready ? PyFloat_AsDouble(arguments[ALPHA]) : 0;
    if (ready && arguments[ADDEND] != Py_None) {
        args.addend = PyArray_DATA((PyArrayObject *)arguments[ADDEND]);
        args.beta = PyFloat_AsDouble(arguments[BETA]);
    }
    PyObject *result = call_end(call, ready && call_run(call, run_matmul, &args));
    input_close(&right);
    return result;
}

PyMethodDef matmul_functions[] = {FAST(matmul), {0}};
