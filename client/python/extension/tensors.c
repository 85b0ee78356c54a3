/* Results that are made as PyTorch's tensors, for akd.torch. Nothing here links to PyTorch. */
#include "extension.h"

/* It takes a shape, strides in elements, and one of `tensor_dtypes`. */
static PyObject *make_tensor, *tensor_dtypes[AKD_F64 + 1], *data_ptr_name;

PyObject *core_use_tensors(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *function, *dtypes;
    if (!PyArg_ParseTuple(arguments, "OO", &function, &dtypes) ||
        !(data_ptr_name = PyUnicode_InternFromString("data_ptr")))
        return NULL;
    for (akd_type type = AKD_BOOL; type <= AKD_F64; type++)
        if (!(tensor_dtypes[type] = PyMapping_GetItemString(dtypes, akd_type_name(type))))
            return NULL;
    make_tensor = Py_NewRef(function);
    return Py_NewRef(Py_None);
}

bool is_tensor_maker(const PyObject *out) {
    return out == make_tensor;
}

static PyObject *new_tensor(akd_type type, int rank, const npy_intp *extents) {
    npy_intp steps[NPY_MAXDIMS + 1];
    for (int axis = rank - 1; axis >= 0; axis--)
        if (axis == rank - 1 ||
            __builtin_mul_overflow(steps[axis + 1], extents[axis + 1] ?: 1, &steps[axis]))
            steps[axis] = 1; /* PyTorch refuses a shape that overflows */
    PyObject *shape = PyArray_IntTupleFromIntp(rank, extents);
    PyObject *strides = shape ? PyArray_IntTupleFromIntp(rank, steps) : NULL;
    PyObject *tensor = strides ? PyObject_CallFunctionObjArgs(make_tensor, shape, strides,
                                                              tensor_dtypes[type], NULL)
                               : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    return tensor;
}

PyArrayObject *tensor_open(const struct python_input *input, PyArray_Descr *dtype,
                           const struct result_shape *shape) {
    /* In PyTorch, a scalar's sort or running sum is a scalar. */
    bool is_scalar = PyArray_NDIM(input->array) == 0 && shape->rank == 1 && shape->extents[0] == 1;
    int rank = is_scalar ? 0 : shape->rank;
    PyObject *tensor = new_tensor(type_of_dtype(dtype), rank, shape->extents);
    PyObject *address = tensor ? PyObject_CallMethodObjArgs(tensor, data_ptr_name, NULL) : NULL;
    PyObject *array = address ? borrow_memory(tensor, PyLong_AsVoidPtr(address), dtype, rank,
                                              shape->extents, NULL)
                              : NULL;
    Py_XDECREF(address);
    Py_XDECREF(tensor);
    Py_DECREF(dtype);
    return (PyArrayObject *)array;
}

PyObject *tensor_finish(PyArrayObject *written) {
    PyObject *tensor = Py_NewRef(PyArray_BASE(written));
    Py_DECREF(written);
    return tensor;
}
