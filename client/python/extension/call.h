/* One call of an operation. A function that gives NULL or false has raised. */
#ifndef AKD_EXTENSION_CALL_H
#define AKD_EXTENSION_CALL_H

#include "extension.h"

/* Every operation takes these arguments first, and then its own. */
enum {
    INPUT,
    AXIS,
    OFFSETS,
    DEVICE,
    TIMEOUT,
    OUT,
    OWN
};

enum {
    MAX_OUTPUTS = 4,
    /* One more than an expression may have, so that too many get libakd's own error message. */
    MAX_FURTHER_INPUTS = 33
};

/* All that one call holds. */
struct python_call {
    PyObject *const *arguments;
    PyObject *gpu; /* NULL, or the GpuCall. Its arrays are headers, and must not be read */
    struct python_input input;
    struct result_shape shape;
    int output_count;
    PyObject *outs[MAX_OUTPUTS];
    PyArrayObject *outputs[MAX_OUTPUTS];
    int held_count;
    PyArrayObject *held[MAX_FURTHER_INPUTS];
};

/* call_end must follow, even after a failure. `args` is the operation's struct. */
bool call_begin(struct python_call *call, enum input_freedom freedom, void *args);
/* The same, for an operation that takes groups: `by` is that field of its struct. */
bool call_begin_by(struct python_call *call, enum input_freedom freedom, void *args,
                   const void **by);
bool call_run(const struct python_call *call, job_function *function, void *args);
/* Gives the output, or a tuple of them, and frees the rest. */
PyObject *call_end(struct python_call *call, bool succeeded);

bool read_flag(PyObject *object, const char *name, bool *flag);
/* For a further input. If it must be copied to be contiguous, the call holds the copy. */
bool read_packed(struct python_call *call, PyObject *object, const char *name, akd_type *type,
                 const void **data, int64_t *count);

/* Lets go of those copies before the call ends. */
void call_release_inputs(struct python_call *call);

/* Gives the outputs the input's shape. */
bool keep_shape(struct python_call *call);
/* Each adds an output of call->shape. The first steals `dtype`. For the last it is a numpy.dtype,
 * or None for int64. */
bool add_output(struct python_call *call, PyObject *out, PyArray_Descr *dtype, void **data);
bool add_like_input(struct python_call *call, PyObject *out, void **data);
bool add_indices(struct python_call *call, PyObject *out, PyObject *dtype, akd_type *type,
                 void **data);

/* Gives back the unused end of a new vector. */
bool shrink_vector(PyArrayObject *vector, npy_intp length);

/* A scan and a mapreduce start their own arguments with a reduction's, too. */
enum {
    REDUCTION_ARGUMENTS = 5
};

/* Reads those, for elements of that type. Gives a new reference to the result's dtype. */
PyArray_Descr *read_reduction(const struct python_call *call, akd_type type, uint64_t *initial,
                              akd_reduce_args *args);

/* swapped.c: whether a reduction's input is best left byte-swapped, and call_run for one that is.
 */
bool is_reduced_in_pieces(PyObject *const *arguments);
bool reduce_in_pieces(const struct python_call *call, const akd_reduce_args *args);

#define COPY_REDUCTION(to, from)                                                                  \
    ((to).reduction = (from).reduction, (to).skip_nan = (from).skip_nan, (to).wrap = (from).wrap, \
     (to).result_type = (from).result_type, (to).initial = (from).initial)

/* Defines the job_function run_NAME, since akd.h's functions take their own structs. */
#define RUN_FUNCTION(name)                                               \
    static akd_status run_##name(akd_client *client, const void *args) { \
        return akd_##name(client, args);                                 \
    }

/* Defines that, and route_NAME, which Python calls with `own_count` arguments after the usual ones.
 * It goes on to the file's own core_NAME, unless an array is on a GPU. */
#define JOB_FUNCTION(name, own_count)                                                         \
    RUN_FUNCTION(name)                                                                        \
    static PyObject *core_##name(struct python_call *, PyObject *const *, akd_##name##_args); \
    static PyObject *route_##name(PyObject *Py_UNUSED(module), PyObject *const *arguments,    \
                                  Py_ssize_t count) {                                         \
        if (count != OWN + (own_count))                                                       \
            return raise_error("BAD_TYPE", "akd._core got %zd arguments, not %d", count,      \
                               OWN + (own_count));                                            \
        if (has_gpu_argument(arguments, count))                                               \
            return run_on_gpu(#name, arguments, count);                                       \
        struct python_call call;                                                              \
        call.arguments = arguments;                                                           \
        return core_##name(&call, arguments,                                                  \
                           (akd_##name##_args){.size = sizeof(akd_##name##_args)});           \
    }

#define FAST(name) \
    { #name, (PyCFunction)(void (*)(void))route_##name, METH_FASTCALL, NULL }

#endif
