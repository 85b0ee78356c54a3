/* NumPy reads DLPack tensors, but none of bfloat16, and none on a GPU. These are the parts of
 * DLPack's ABI (version 1) that it takes to relabel the first, and to describe the second. */
#include "extension.h"

enum {
    DLPACK_UNSIGNED = 1,
    DLPACK_BFLOAT = 4,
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
    return Py_BuildValue(
        "KiiNNN", (unsigned long long)((uintptr_t)tensor->data + tensor->byte_offset),
        tensor->type_code, tensor->type_bits, PyArray_IntTupleFromIntp(tensor->rank, tensor->shape),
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
