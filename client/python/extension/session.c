#include "extension.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A smaller job keeps the GIL, as in NumPy: taking it back from a busy thread costs
 * milliseconds. */
enum {
    BRIEF_JOB_ELEMENTS = 500
};

/* These are atomic because Python may have no GIL. The client is never closed: shared arrays may
 * outlive the module. */
static akd_client *_Atomic client;
static atomic_bool has_default_device;

/* While any thread is within akd.profile(), this function gets each job's. */
static PyObject *_Atomic profile_recorder;
static atomic_int profile_watchers;

PyObject *raise_error(const char *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *errors = message ? PyImport_ImportModule("akd._errors") : NULL;
    if (errors)
        Py_XDECREF(PyObject_CallMethod(errors, "raise_error", "sO", code, message));
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

PyObject *raise_status(akd_status status) {
    const char *name = akd_status_name(status);
    return raise_error(name ? name : "SYSTEM", "%s", akd_last_error());
}

PyObject *text_of(const char *bytes) {
    return bytes ? PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)strlen(bytes), "replace")
                 : Py_NewRef(Py_None);
}

/* For `akctl top`: the script's name, or the package's for `python -m`. NULL for `python -c` and
 * the like. It lies in `path`. */
static const char *script_name(char path[PATH_MAX]) {
    PyObject *words = PySys_GetObject("argv");
    PyObject *first = words && PyList_Check(words) ? PySequence_GetItem(words, 0) : NULL;
    PyObject *bytes = first && PyUnicode_Check(first) ? PyUnicode_EncodeFSDefault(first) : NULL;
    snprintf(path, PATH_MAX, "%s", bytes ? PyBytes_AsString(bytes) : "");
    Py_XDECREF(bytes);
    Py_XDECREF(first);
    PyErr_Clear();
    char *name = strrchr(path, '/');
    if (name && strcmp(name, "/__main__.py") == 0) {
        *name = '\0';
        name = strrchr(path, '/');
    }
    name = name ? name + 1 : path;
    return *name && *name != '-' ? name : NULL;
}

akd_client *session_client(void) {
    if (!client) {
        char path[PATH_MAX];
        akd_options options = {.size = sizeof options, .name = script_name(path)};
        akd_client *made, *none = NULL;
        akd_status status = akd_connect(&options, &made);
        if (status != AKD_OK) {
            raise_status(status);
            return NULL;
        }
        has_default_device = getenv("AKD_DEVICE") != NULL;
        if (!atomic_compare_exchange_strong(&client, &none, made))
            akd_close(made); /* another thread was first */
    }
    return client;
}

akd_client *listing_begin(struct visited_list *listing) {
    listing->list = session_client() ? PyList_New(0) : NULL;
    if (!listing->list)
        return NULL;
    listing->thread = PyEval_SaveThread();
    return client;
}

bool listing_resume(struct visited_list *listing) {
    if (listing->list)
        PyEval_RestoreThread(listing->thread);
    return listing->list != NULL;
}

void listing_add(struct visited_list *listing, PyObject *row) {
    if (!row || PyList_Append(listing->list, row) < 0)
        Py_CLEAR(listing->list);
    Py_XDECREF(row);
    listing->thread = PyEval_SaveThread();
}

PyObject *listing_end(struct visited_list *listing, akd_status status) {
    PyEval_RestoreThread(listing->thread);
    if (status == AKD_OK || !listing->list)
        return listing->list;
    Py_DECREF(listing->list);
    return raise_status(status);
}

PyObject *core_watch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *recorder;
    int change;
    if (!PyArg_ParseTuple(arguments, "Oi", &recorder, &change))
        return NULL;
    if (!profile_recorder)
        profile_recorder = Py_NewRef(recorder);
    profile_watchers += change;
    return Py_NewRef(Py_None);
}

static bool record_profile(const akd_profile *profile) {
    PyObject *kernels = PyDict_New();
    for (int at = 0; kernels && at < profile->kernel_count; at++) {
        PyObject *us = PyFloat_FromDouble(profile->kernels[at].us);
        if (!us || PyDict_SetItemString(kernels, profile->kernels[at].name, us) < 0)
            Py_CLEAR(kernels);
        Py_XDECREF(us);
    }
    PyObject *none = PyObject_CallFunction(
        profile_recorder, "NNddddKKKKN", text_of(profile->device), text_of(profile->reason),
        profile->queued_us, profile->copy_us, profile->run_us, profile->bytes_per_second,
        (unsigned long long)profile->launches, (unsigned long long)profile->traffic_bytes,
        (unsigned long long)profile->workspace_bytes, (unsigned long long)profile->batch, kernels);
    Py_XDECREF(none);
    return none != NULL;
}

struct released {
    PyThreadState *thread;
    bool raised;
};

static bool run_signal_handlers(void *context) {
    struct released *released = context;
    PyEval_RestoreThread(released->thread);
    released->raised = released->raised || PyErr_CheckSignals() < 0;
    released->thread = PyEval_SaveThread();
    return released->raised;
}

static bool read_options(struct argument_header *fields, PyObject *device, PyObject *timeout) {
    if (device != Py_None) {
        if (!PyUnicode_Check(device))
            return raise_error("BAD_TYPE", "device is %R, but must be a name such as 'cpu'",
                               device);
        Py_ssize_t length;
        fields->device = PyUnicode_AsUTF8AndSize(device, &length);
        if (!fields->device || length == 0 || strlen(fields->device) != (size_t)length) {
            PyErr_Clear();
            return raise_error("NO_DEVICE", "%R is not a device", device);
        }
    }
    if (timeout != Py_None) {
        bool is_flag = PyBool_Check(timeout) || PyArray_IsScalar(timeout, Bool);
        /* NumPy would give a duration's ticks, whatever their unit. */
        bool is_number = !is_flag && !PyArray_IsScalar(timeout, Timedelta);
        fields->timeout = is_number ? PyFloat_AsDouble(timeout) : 0;
        if (PyErr_Occurred() || !(fields->timeout > 0)) {
            PyErr_Clear();
            return raise_error("BAD_ARGUMENT", "timeout is %R, but must be seconds above 0",
                               timeout);
        }
    }
    return true;
}

static bool is_small(const struct argument_header *fields, int64_t results) {
    int64_t elements = 1;
    for (int axis = 0; axis < fields->input.rank; axis++)
        elements *= fields->input.shape[axis];
    return elements <= BRIEF_JOB_ELEMENTS && results <= BRIEF_JOB_ELEMENTS && !fields->rows.offsets;
}

bool session_run(job_function *function, void *args, int64_t results, PyObject *device,
                 PyObject *timeout) {
    if (!session_client())
        return false;
    bool is_brief = device == Py_None && !has_default_device && is_small(args, results);
    return client_run(client, function, args, is_brief, device, timeout);
}

bool client_run(akd_client *on, job_function *function, void *args, bool is_brief, PyObject *device,
                PyObject *timeout) {
    struct argument_header *fields = args;
    if (!read_options(fields, device, timeout))
        return false;
    akd_profile profile;
    profile.size = sizeof profile;
    bool profiled = profile_watchers > 0;
    fields->profile = profiled ? &profile : NULL;
    akd_status status;
    bool raised = false;
    if (is_brief) {
        status = function(on, args);
    } else {
        struct released released = {PyEval_SaveThread(), false};
        fields->interrupt = run_signal_handlers;
        fields->interrupt_context = &released;
        status = function(on, args);
        fields->interrupt_context = NULL;
        PyEval_RestoreThread(released.thread);
        raised = released.raised || (status != AKD_OK && PyErr_Occurred());
    }
    fields->profile = NULL;
    if (raised || status != AKD_OK)
        return !raised && raise_status(status);
    return !profiled || record_profile(&profile);
}
