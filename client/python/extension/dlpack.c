/* NumPy reads DLPack tensors, but has no type for bfloat16. These are the parts of DLPack's ABI
 * (version 1) that it takes to relabel one. */
#include "extension.h"

enum {
    DLPACK_UNSIGNED = 1,
    DLPACK_BFLOAT = 4
};

struct dlpack_tensor_start {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
};

struct dlpack_versioned_start {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    struct dlpack_tensor_start tensor;
};

PyObject *core_disguise_bfloat16(PyObject *module, PyObject *capsule) {
    (void)module;
    struct dlpack_tensor_start *tensor = NULL;
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        tensor = PyCapsule_GetPointer(capsule, "dltensor");
    } else if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        struct dlpack_versioned_start *versioned =
            PyCapsule_GetPointer(capsule, "dltensor_versioned");
        tensor = versioned->major == 1 ? &versioned->tensor : NULL;
    }
    if (!tensor || tensor->type_code != DLPACK_BFLOAT || tensor->type_bits != 16)
        return Py_NewRef(Py_False);
    tensor->type_code = DLPACK_UNSIGNED;
    return Py_NewRef(Py_True);
}
