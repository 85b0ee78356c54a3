/* The module, its list of devices, and its limit on threads. */
#define DEFINES_NUMPY_API
#include "extension.h"

static void list_device(const akd_device_info *device, void *context) {
    struct visited_list *listing = context;
    if (listing_resume(listing))
        listing_add(listing,
                    Py_BuildValue("NNNNK", text_of(device->id), text_of(device->name),
                                  text_of(device->problem), PyBool_FromLong(device->emulated),
                                  (unsigned long long)device->memory_bytes));
}

static PyObject *core_devices(PyObject *module, PyObject *nothing) {
    (void)module, (void)nothing;
    struct visited_list listing;
    akd_client *client = listing_begin(&listing);
    return client ? listing_end(&listing, akd_devices(client, list_device, &listing)) : NULL;
}

static PyObject *core_set_threads(PyObject *module, PyObject *arguments) {
    (void)module;
    int threads;
    akd_client *client = PyArg_ParseTuple(arguments, "i", &threads) ? session_client() : NULL;
    return client && RELEASED(akd_set_threads(client, threads)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *core_threads(PyObject *module, PyObject *nothing) {
    (void)module, (void)nothing;
    akd_client *client = session_client();
    return client ? PyLong_FromLong(akd_threads(client)) : NULL;
}

static PyMethodDef functions[] = {
    {"set_threads", core_set_threads, METH_VARARGS, NULL},
    {"threads", core_threads, METH_NOARGS, NULL},
    {"allocate", core_allocate, METH_VARARGS, NULL},
    {"fetch", core_fetch, METH_O, NULL},
    {"put", core_put, METH_VARARGS, NULL},
    {"get", core_get, METH_O, NULL},
    {"drop", core_drop, METH_O, NULL},
    {"arrays", core_arrays, METH_NOARGS, NULL},
    {"watch", core_watch, METH_VARARGS, NULL},
    {"devices", core_devices, METH_NOARGS, NULL},
    {"disguise_bfloat16", core_disguise_bfloat16, METH_O, NULL},
    {"describe_dlpack", core_describe_dlpack, METH_O, NULL},
    {"view_dlpack", core_view_dlpack, METH_O, NULL},
    {"use_tensors", core_use_tensors, METH_VARARGS, NULL},
    {"gpu_header", core_gpu_header, METH_VARARGS, NULL},
    {"find_card", core_find_card, METH_VARARGS, NULL},
    {"connect_stream", core_connect_stream, METH_VARARGS, NULL},
    {"synchronize", core_synchronize, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyObject *reduction_numbers(void) {
    PyObject *numbers = PyDict_New();
    for (akd_reduction each = 0; numbers && akd_reduction_name(each); each++) {
        PyObject *number = PyLong_FromLong(each);
        if (!number || PyDict_SetItemString(numbers, akd_reduction_name(each), number) < 0)
            Py_CLEAR(numbers);
        Py_XDECREF(number);
    }
    return numbers;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "akd._core", .m_size = -1,
                                     .m_methods = functions};
    if (PyArray_ImportNumPyAPI() < 0 || !operands_init() || !gpu_init())
        return NULL;
    PyObject *module = PyModule_Create(&definition), *reductions = reduction_numbers();
    if (module && (PyModule_AddObjectRef(module, "REDUCTIONS", reductions) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", akd_version()) < 0))
        Py_CLEAR(module);
    Py_XDECREF(reductions);
    PyMethodDef *tables[] = {ordering_functions, reduce_functions,   search_functions,
                             lexsort_functions,  map_functions,      matmul_functions,
                             nearest_functions,  sample_functions,   statistics_functions,
                             user_functions,     distinct_functions, column_functions};
    for (size_t at = 0; module && at < sizeof tables / sizeof *tables; at++)
        if (PyModule_AddFunctions(module, tables[at]) < 0)
            Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0)
        Py_CLEAR(module);
#endif
    return module;
}
