#include "extension.h"

PyObject *arrays_module, *dtypes_module, *options_module, *outputs_module;

/* 16-bit words that came from a bfloat16 tensor, for which NumPy has no type. */
static PyArray_Descr *bfloat16_bits;

static const int type_numbers[] = {
    [AKD_BOOL] = NPY_BOOL,   [AKD_U8] = NPY_UINT8,    [AKD_I8] = NPY_INT8,
    [AKD_U16] = NPY_UINT16,  [AKD_I16] = NPY_INT16,   [AKD_U32] = NPY_UINT32,
    [AKD_I32] = NPY_INT32,   [AKD_U64] = NPY_UINT64,  [AKD_I64] = NPY_INT64,
    [AKD_F16] = NPY_HALF,    [AKD_BF16] = NPY_NOTYPE, [AKD_F32] = NPY_FLOAT32,
    [AKD_F64] = NPY_FLOAT64,
};

/* The same the other way round, for NumPy's own types. */
static akd_type types[NPY_HALF + 1] = {[NPY_LONGLONG] = AKD_I64,
                                       [NPY_ULONGLONG] = AKD_U64,
                                       [NPY_DATETIME] = AKD_TIME,
                                       [NPY_TIMEDELTA] = AKD_TIME};

bool operands_init(void) {
    for (akd_type type = AKD_BOOL; type <= AKD_F64; type++)
        if (type != AKD_BF16)
            types[type_numbers[type]] = type;
    if (!(arrays_module = PyImport_ImportModule("akd._arrays")) ||
        !(dtypes_module = PyImport_ImportModule("akd._dtypes")) ||
        !(options_module = PyImport_ImportModule("akd._options")) ||
        !(outputs_module = PyImport_ImportModule("akd._outputs")))
        return false;
    bfloat16_bits = (PyArray_Descr *)PyObject_GetAttrString(dtypes_module, "BFLOAT16_BITS");
    return bfloat16_bits != NULL;
}

bool is_bfloat16_bits(const PyArray_Descr *dtype) {
    return dtype == bfloat16_bits;
}

akd_type type_of_dtype(PyArray_Descr *dtype) {
    if (dtype == bfloat16_bits)
        return AKD_BF16;
    if (dtype->type_num >= 0 && dtype->type_num <= NPY_HALF)
        return types[dtype->type_num];
    PyObject *answer = PyObject_CallMethod(dtypes_module, "is_bfloat16", "O", dtype);
    bool is_bfloat16 = answer == Py_True;
    Py_XDECREF(answer);
    PyErr_Clear();
    return is_bfloat16 ? AKD_BF16 : AKD_DEFAULT_TYPE;
}

PyArray_Descr *plain_dtype(akd_type type) {
    if (type == AKD_BF16)
        return (PyArray_Descr *)Py_NewRef((PyObject *)bfloat16_bits);
    return PyArray_DescrFromType(type_numbers[type]);
}

PyArray_Descr *dtype_of_type(akd_type type, const struct python_input *input) {
    if (type == input->type && !PyArray_ISNOTSWAPPED(input->array))
        return PyArray_DescrNewByteorder(PyArray_DESCR(input->array), NPY_NATIVE);
    if (type == input->type)
        return (PyArray_Descr *)Py_NewRef((PyObject *)PyArray_DESCR(input->array));
    return plain_dtype(type);
}

PyObject *borrow_memory(PyObject *owner, void *data, PyArray_Descr *dtype, int rank,
                        const npy_intp *shape, const npy_intp *strides) {
    /* For NULL, NumPy would allocate. */
    static max_align_t nowhere;
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef((PyObject *)dtype), rank,
                             shape, strides, data ? data : &nowhere, NPY_ARRAY_WRITEABLE, NULL);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(owner)) < 0)
        Py_CLEAR(array);
    return array;
}

/* ---- Inputs ---- */

static PyArrayObject *unswapped(PyArrayObject *array, int requirements) {
    PyArray_Descr *dtype = PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE);
    return dtype ? (PyArrayObject *)PyArray_FromArray(array, dtype, requirements) : NULL;
}

PyArrayObject *packed_array(PyObject *object) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_Check(object))
        return (PyArrayObject *)raise_error("BAD_TYPE", "%R is not an array", object);
    if (!PyArray_ISNOTSWAPPED(array))
        return unswapped(array, NPY_ARRAY_IN_ARRAY);
    return (PyArrayObject *)(PyArray_ISCARRAY_RO(array) ? Py_NewRef(object)
                             : is_gpu_header(object) ? PyObject_CallMethod(object, "packed", NULL)
                                                     : PyArray_NewCopy(array, NPY_CORDER));
}

bool read_integer(PyObject *object, const char *name, Py_ssize_t *number) {
    PyObject *integer = PyLong_CheckExact(object)
                            ? Py_NewRef(object)
                            : PyObject_CallMethod(options_module, "as_integer", "Os", object, name);
    if (!integer)
        return false;
    *number = PyNumber_AsSsize_t(integer, NULL);
    Py_DECREF(integer);
    return true;
}

static bool read_array(struct python_input *input, PyObject *object, enum input_freedom freedom) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_Check(object))
        return raise_error("BAD_TYPE", "%R is not an array", object);
    input->array = PyArray_ISNOTSWAPPED(array) || freedom == KEEP_BYTES
                       ? (PyArrayObject *)Py_NewRef(object)
                       : unswapped(array, 0);
    if (!input->array)
        return false;
    input->type = type_of_dtype(PyArray_DESCR(input->array));
    return input->type != AKD_DEFAULT_TYPE ||
           raise_error("BAD_TYPE",
                       "the input's dtype is %S, but akd takes booleans, integers, floats "
                       "of up to 64 bits, dates and durations",
                       PyArray_DESCR(input->array));
}

static bool read_axis(struct python_input *input, PyObject *axis) {
    int rank = PyArray_NDIM(input->array);
    Py_ssize_t number;
    if (!read_integer(axis, "axis", &number))
        return false;
    /* A 0-d array is one row of one element. */
    if (rank == 0 && (number == 0 || number == -1))
        return true;
    if (number < -rank || number >= rank)
        return raise_error("BAD_AXIS", "axis is %zd, but the input has %d dimension%s", number,
                           rank, rank == 1 ? "" : "s");
    input->axis = (int)(number < 0 ? number + rank : number);
    return true;
}

/* An array of more dimensions than akd.h has room for is made contiguous, and so has three. */
static bool describe_deep(struct python_input *input, struct argument_header *fields) {
    PyArrayObject *contiguous = PyArray_GETCONTIGUOUS(input->array);
    if (!contiguous)
        return false;
    Py_DECREF(input->array);
    input->array = contiguous;
    fields->input = (akd_array){PyArray_DATA(contiguous), input->type, 3, {1, 1, 1}, false, {0}};
    for (int axis = 0; axis < PyArray_NDIM(contiguous); axis++)
        fields->input.shape[(axis >= input->axis) + (axis > input->axis)] *=
            PyArray_DIM(contiguous, axis);
    if (input->axis >= 0)
        fields->rows = akd_axis(1);
    return true;
}

static void face_forward(akd_array *array, int axis) {
    if (array->strides[axis] >= 0 || array->shape[axis] == 0)
        return;
    array->data = (const char *)array->data + (array->shape[axis] - 1) * array->strides[axis];
    array->strides[axis] = -array->strides[axis];
}

static bool describe(struct python_input *input, enum input_freedom freedom,
                     struct argument_header *fields) {
    PyArrayObject *array = input->array;
    int rank = PyArray_NDIM(array);
    if (rank > AKD_MAX_RANK)
        return describe_deep(input, fields);

    bool may_transpose = input->axis >= 0 ? freedom == ANY_LAYOUT || freedom == ANY_SEQUENCE
                                          : freedom == ANY_SEQUENCE && !input->offsets;
    input->transposed =
        may_transpose && PyArray_IS_F_CONTIGUOUS(array) && !PyArray_IS_C_CONTIGUOUS(array);
    if (input->axis >= 0)
        fields->rows = akd_axis(input->transposed ? rank - 1 - input->axis : input->axis);
    fields->input.data = PyArray_DATA(array);
    fields->input.type = input->type;
    fields->input.rank = rank;
    fields->input.strided = true;
    for (int axis = 0; axis < rank; axis++) {
        int from = input->transposed ? rank - 1 - axis : axis;
        fields->input.shape[axis] = PyArray_DIM(array, from);
        fields->input.strides[axis] = PyArray_STRIDE(array, from);
        if (freedom == ANY_SEQUENCE && !input->offsets && (input->axis < 0 || input->axis == from))
            face_forward(&fields->input, axis);
    }
    return true;
}

bool input_open(struct python_input *input, PyObject *object, PyObject *axis, PyObject *offsets,
                enum input_freedom freedom, void *args) {
    struct argument_header *fields = args;
    *input = (struct python_input){.axis = -1};
    if (!read_array(input, object, freedom))
        return false;
    if (offsets != Py_None) {
        PyObject *rows =
            PyObject_CallMethod(arrays_module, "read_rows", "OOO", offsets, axis, input->array);
        if (!rows)
            return false;
        input->offsets = (PyArrayObject *)Py_NewRef(PyTuple_GetItem(rows, 0));
        if (PyTuple_GetItem(rows, 1) != Py_None)
            input->labels = (PyArrayObject *)Py_NewRef(PyTuple_GetItem(rows, 1));
        Py_DECREF(rows);
        fields->rows = akd_ragged(PyArray_DATA(input->offsets), PyArray_DIM(input->offsets, 0) - 1);
    } else if (axis != Py_None && !read_axis(input, axis)) {
        return false;
    }
    return describe(input, freedom, fields);
}

void input_close(struct python_input *input) {
    Py_XDECREF((PyObject *)input->array);
    Py_XDECREF((PyObject *)input->offsets);
    Py_XDECREF((PyObject *)input->labels);
}

/* ---- Outputs ---- */

void output_shape(const struct python_input *input, npy_intp row_length,
                  struct result_shape *shape) {
    shape->rank = 0;
    if (input->axis < 0) {
        if (input->offsets && row_length != ROW_KEPT)
            shape->extents[shape->rank++] = PyArray_DIM(input->offsets, 0) - 1;
        if (row_length != ROW_DROPPED)
            shape->extents[shape->rank++] =
                row_length == ROW_KEPT ? PyArray_SIZE(input->array) : row_length;
        return;
    }
    for (int axis = 0; axis < PyArray_NDIM(input->array); axis++) {
        if (axis != input->axis || row_length == ROW_KEPT)
            shape->extents[shape->rank++] = PyArray_DIM(input->array, axis);
        else if (row_length != ROW_DROPPED)
            shape->extents[shape->rank++] = row_length;
    }
}

static bool is_just_like(PyObject *out, const PyArray_Descr *dtype,
                         const struct result_shape *shape) {
    PyArrayObject *array = (PyArrayObject *)out;
    return PyArray_CheckExact(out) && PyArray_DESCR(array) == dtype && PyArray_ISCARRAY(array) &&
           PyArray_NDIM(array) == shape->rank &&
           PyArray_CompareLists(PyArray_DIMS(array), shape->extents, shape->rank);
}

PyArrayObject *output_open(const struct python_input *input, PyObject *out, PyArray_Descr *dtype,
                           const struct result_shape *shape) {
    if (!dtype)
        return NULL;
    if (out == Py_None)
        return (PyArrayObject *)PyArray_NewFromDescr(
            &PyArray_Type, dtype, shape->rank, shape->extents, NULL, NULL, input->transposed, NULL);
    if (is_tensor_maker(out))
        return tensor_open(input, dtype, shape);
    if (is_just_like(out, dtype, shape)) {
        Py_DECREF(dtype);
        return (PyArrayObject *)Py_NewRef(out);
    }
    return (PyArrayObject *)PyObject_CallMethod(
        outputs_module, "open_out", "ONN", out,
        PyArray_IntTupleFromIntp(shape->rank, shape->extents), dtype);
}

PyObject *output_finish(PyObject *out, PyArrayObject *written) {
    if (out == (PyObject *)written || (out == Py_None && !is_bfloat16_bits(PyArray_DESCR(written))))
        return (PyObject *)written;
    if (is_tensor_maker(out))
        return tensor_finish(written);
    return PyObject_CallMethod(outputs_module, "finish_out", "ON", out, written);
}
