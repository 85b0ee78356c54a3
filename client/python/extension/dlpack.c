/* NumPy reads DLPack tensors, but none of bfloat16, and none on a GPU. These are the parts of
 * DLPack's ABI (version 1) that it takes to relabel the first, to describe the second, and to view
 * a tensor in a fraction of NumPy's time. */
#include "extension.h"

enum {
    DLPACK_SIGNED = 0,
    DLPACK_UNSIGNED = 1,
    DLPACK_FLOAT = 2,
    DLPACK_BFLOAT = 4,
    DLPACK_BOOL = 6,
    /* A write to a copy would be lost. */
    DLPACK_READ_ONLY_OR_COPIED = 1 | 2
};

struct dlpack_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements; NULL for C order */
    uint64_t byte_offset;
};

struct dlpack_versioned {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    struct dlpack_tensor tensor;
};

/* NULL, with nothing raised, unless it is a capsule of a known version. */
static struct dlpack_tensor *tensor_in(PyObject *capsule, uint64_t *flags) {
    *flags = 0;
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return NULL;
    struct dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1)
        return NULL;
    *flags = versioned->flags;
    return &versioned->tensor;
}

/* The capsule is left unused, so it keeps the tensor until it is dropped. */
PyObject *core_describe_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    uint64_t flags;
    const struct dlpack_tensor *tensor = tensor_in(capsule, &flags);
    if (!tensor || tensor->lanes != 1)
        return raise_error("BAD_TYPE", "it gave no DLPack tensor of version 1 and of scalars");
    return Py_BuildValue("NiiNNN", PyLong_FromVoidPtr((char *)tensor->data + tensor->byte_offset),
                         tensor->type_code, tensor->type_bits,
                         PyArray_IntTupleFromIntp(tensor->rank, tensor->shape),
                         tensor->strides ? PyArray_IntTupleFromIntp(tensor->rank, tensor->strides)
                                         : Py_NewRef(Py_None),
                         PyBool_FromLong(!(flags & DLPACK_READ_ONLY_OR_COPIED)));
}

PyObject *core_disguise_bfloat16(PyObject *module, PyObject *capsule) {
    (void)module;
    struct dlpack_tensor *tensor = tensor_in(capsule, &(uint64_t){0});
    if (!tensor || tensor->type_code != DLPACK_BFLOAT || tensor->type_bits != 16)
        return Py_NewRef(Py_False);
    tensor->type_code = DLPACK_UNSIGNED;
    return Py_NewRef(Py_True);
}

static akd_type type_of_tensor(const struct dlpack_tensor *tensor) {
    static const akd_type by_code_and_bytes[][9] = {
        [DLPACK_SIGNED] = {[1] = AKD_I8, [2] = AKD_I16, [4] = AKD_I32, [8] = AKD_I64},
        [DLPACK_UNSIGNED] = {[1] = AKD_U8, [2] = AKD_U16, [4] = AKD_U32, [8] = AKD_U64},
        [DLPACK_FLOAT] = {[2] = AKD_F16, [4] = AKD_F32, [8] = AKD_F64},
        [DLPACK_BFLOAT] = {[2] = AKD_BF16},
        [DLPACK_BOOL] = {[1] = AKD_BOOL},
    };
    bool is_listed = tensor->type_code <= DLPACK_BOOL && tensor->type_bits <= 64 &&
                     tensor->type_bits % 8 == 0 && tensor->lanes == 1;
    return is_listed ? by_code_and_bytes[tensor->type_code][tensor->type_bits / 8]
                     : AKD_DEFAULT_TYPE;
}

/* Takes the capsule of a tensor that is on the host and may be written. */
PyObject *core_view_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    const struct dlpack_tensor *tensor = tensor_in(capsule, &(uint64_t){0});
    akd_type type = tensor ? type_of_tensor(tensor) : AKD_DEFAULT_TYPE;
    if (type == AKD_DEFAULT_TYPE)
        return raise_error("BAD_TYPE", "akd takes tensors of booleans, integers, and real floats "
                                       "of 16, 32 or 64 bits");
    if (tensor->rank > NPY_MAXDIMS)
        return raise_error("LIMIT", "the tensor has too many dimensions: %d", tensor->rank);
    if (!tensor->data && PyArray_MultiplyList(tensor->shape, tensor->rank) > 0)
        return raise_error("BAD_ARGUMENT", "the tensor's memory has been freed");
    npy_intp strides[NPY_MAXDIMS];
    for (int axis = 0; tensor->strides && axis < tensor->rank; axis++)
        strides[axis] = tensor->strides[axis] * (tensor->type_bits / 8);
    PyArray_Descr *dtype = plain_dtype(type);
    PyObject *array =
        borrow_memory(capsule, tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                      dtype, tensor->rank, tensor->shape, tensor->strides ? strides : NULL);
    Py_DECREF(dtype);
    return array;
}
