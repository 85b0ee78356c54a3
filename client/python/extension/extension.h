/* akd._core: NumPy arrays to and from the structs of akd.h.
 *
 * The typed, documented functions are in Python and pass every argument by position. They have made
 * each input a NumPy array, of any layout and byte order. A function that gives NULL or false has
 * raised. */
#ifndef AKD_EXTENSION_H
#define AKD_EXTENSION_H

#include <Python.h>

/* From 3.12 on, Python's headers have these return an object with no new reference, even under an
 * older Py_LIMITED_API. Python 3.10 and 3.11 then free it, and die. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_RICHCOMPARE
#pragma GCC poison Py_RETURN_NONE Py_RETURN_TRUE Py_RETURN_FALSE
#pragma GCC poison Py_RETURN_NOTIMPLEMENTED Py_RETURN_RICHCOMPARE

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL akd_numpy_api
#ifndef DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <akd.h>

/* Each file of operations has a table of them. */
extern PyMethodDef ordering_functions[], reduce_functions[], search_functions[],
    lexsort_functions[], map_functions[], matmul_functions[], nearest_functions[], user_functions[],
    sample_functions[], statistics_functions[], distinct_functions[], column_functions[];

typedef PyObject *plain_function(PyObject *module, PyObject *argument);

/* memory.c, dlpack.c, gpu.c and session.c */
plain_function core_allocate, core_fetch, core_put, core_get, core_drop, core_arrays;
plain_function core_disguise_bfloat16, core_describe_dlpack, core_view_dlpack, core_watch;
plain_function core_gpu_header, core_find_card, core_connect_stream, core_synchronize;

/* ---- session.c: the process's one client, and calls on it ---- */

akd_client *session_client(void);

/* Raises the akd.Error for a status name of akd.h, or for "BAD_AXIS". Gives NULL. */
PyObject *raise_error(const char *code, const char *format, ...);
PyObject *raise_status(akd_status status);
/* A str, whatever the bytes, or None for NULL. */
PyObject *text_of(const char *bytes);

/* Makes a call of akd.h with the GIL released. False if that failed. */
#define RELEASED(call)                                      \
    ({                                                      \
        PyThreadState *thread = PyEval_SaveThread();        \
        akd_status outcome = (call);                        \
        PyEval_RestoreThread(thread);                       \
        outcome == AKD_OK || raise_status(outcome) != NULL; \
    })

/* A list that a visitor fills, during a call that runs with the GIL released. */
struct visited_list {
    PyThreadState *thread;
    PyObject *list; /* NULL once something has raised */
};

akd_client *listing_begin(struct visited_list *listing);
/* If this gives true, listing_add must follow. That steals the row, and takes NULL. */
bool listing_resume(struct visited_list *listing);
void listing_add(struct visited_list *listing, PyObject *row);
PyObject *listing_end(struct visited_list *listing, akd_status status);

struct __attribute__((may_alias)) argument_header {
    AKD_JOB_FIELDS;
};

typedef akd_status job_function(akd_client *client, const void *args);

/* Runs a job with the GIL released, until it ends or a signal's handler raises. `results` is
 * the size of its first output. */
bool session_run(job_function *function, void *args, int64_t results, PyObject *device,
                 PyObject *timeout);

/* The same on any client. A brief job keeps the GIL. */
bool client_run(akd_client *on, job_function *function, void *args, bool is_brief, PyObject *device,
                PyObject *timeout);

/* ---- gpu.c ---- */

bool gpu_init(void);
bool is_gpu_header(PyObject *object);
bool is_gpu_call(PyObject *device);
bool has_gpu_argument(PyObject *const *arguments, Py_ssize_t count);
/* Has Python call the operation of that name again, with headers and a GpuCall. */
PyObject *run_on_gpu(const char *name, PyObject *const *arguments, Py_ssize_t count);
/* session_run, for a GpuCall. */
bool gpu_call_run(PyObject *call, job_function *function, void *args, PyObject *timeout);

/* ---- operands.c ---- */

/* A job's input, and how it is cut into rows. */
struct python_input {
    PyArrayObject *array, *offsets;
    PyArrayObject *labels; /* if the rows are groups */
    akd_type type;
    int axis;        /* -1 for the flat array */
    bool transposed; /* a Fortran-ordered array is worked on as its transpose, outputs and all */
};

enum input_freedom {
    KEEP_LAYOUT,  /* other operands are in C order */
    ANY_LAYOUT,   /* the outputs may be in Fortran order */
    ANY_SEQUENCE, /* and the order of a row's elements does not matter either */
    KEEP_BYTES,   /* as KEEP_LAYOUT, and even if byte-swapped: the caller will see to that */
};

bool operands_init(void);

/* An axis or a count. One that is too large is clamped. */
bool read_integer(PyObject *object, const char *name, Py_ssize_t *number);

/* Fills in the job's `input` and `rows`. The input must be closed even after a failure. */
bool input_open(struct python_input *input, PyObject *object, PyObject *axis, PyObject *offsets,
                enum input_freedom freedom, void *args);
void input_close(struct python_input *input);

struct result_shape {
    int rank;
    npy_intp extents[NPY_MAXDIMS + 1];
};

enum {
    ROW_KEPT = -1,
    ROW_DROPPED = -2
};

/* The input's shape, with `row_length` items in each row, or as one of the constants says. */
void output_shape(const struct python_input *input, npy_intp row_length,
                  struct result_shape *shape);

/* An array that the job can write: `out` itself if it will do. Steals `dtype`, and takes NULL. */
PyArrayObject *output_open(const struct python_input *input, PyObject *out, PyArray_Descr *dtype,
                           const struct result_shape *shape);
/* What the caller gets back. Steals `written`. */
PyObject *output_finish(PyObject *out, PyArrayObject *written);

/* Whether it marks a bfloat16 tensor's elements, which go back to the caller as float32. */
bool is_bfloat16_bits(const PyArray_Descr *dtype);
/* AKD_DEFAULT_TYPE, with nothing raised, for a dtype that akd does not have. */
akd_type type_of_dtype(PyArray_Descr *dtype);
/* A new reference, for any type but AKD_TIME. */
PyArray_Descr *plain_dtype(akd_type type);
/* A new reference: the input's own dtype if it has that type. */
PyArray_Descr *dtype_of_type(akd_type type, const struct python_input *input);

/* A new reference to the array, or to a copy, that is contiguous, aligned and not byte-swapped. */
PyArrayObject *packed_array(PyObject *object);

/* An array on memory that `owner` keeps alive. `data` may be NULL if it is empty. */
PyObject *borrow_memory(PyObject *owner, void *data, PyArray_Descr *dtype, int rank,
                        const npy_intp *shape, const npy_intp *strides);

/* ---- tensors.c ---- */

/* Takes a function that makes a tensor. Given as an `out`, that function then makes the result. */
plain_function core_use_tensors;
bool is_tensor_maker(const PyObject *out);
/* output_open and output_finish, for such an `out`. */
PyArrayObject *tensor_open(const struct python_input *input, PyArray_Descr *dtype,
                           const struct result_shape *shape);
PyObject *tensor_finish(PyArrayObject *written);

/* The package's modules that have helpers for the rarer cases. */
extern PyObject *arrays_module, *dtypes_module, *options_module, *outputs_module;

#endif
