/* Map and mapreduce. Python first gives the caller's own text and dict of variables. Unless those
 * are plain, it gets NotImplemented, and gives a list of names and values that it has made so.
 *
 * It gives no input. An array of the shape that the variables broadcast to takes that place, so
 * that axes and outputs are found as they are for any operation. */
#include <ctype.h>
#include <string.h>

#include "call.h"

/* The last arguments of both. */
enum {
    TEXT,
    VARIABLES,
    RESULT_SHAPE, /* None, or a tuple that stands in for the usual one */
    EXPRESSION_ARGUMENTS
};

enum {
    MAP_DTYPE = OWN,
    MAP_EXPRESSION
};

enum {
    KEEPDIMS = OWN + REDUCTION_ARGUMENTS,
    FURTHER_AXES,
    MAPREDUCE_EXPRESSION,
    MOST_ARGUMENTS = MAPREDUCE_EXPRESSION + EXPRESSION_ARGUMENTS
};

JOB_FUNCTION(map, MAP_EXPRESSION + EXPRESSION_ARGUMENTS - OWN)
JOB_FUNCTION(mapreduce, MOST_ARGUMENTS - OWN)

struct python_expression {
    akd_expression expression;
    akd_array shape;
    akd_type type;
    PyObject *list;                      /* owned */
    PyObject *arguments[MOST_ARGUMENTS]; /* the call's, with an input, which this owns */
    akd_variable variables[MAX_FURTHER_INPUTS];
    struct python_variable {
        PyArrayObject *array; /* owned, or NULL for a number */
        union {
            akd_array shaped;
            int64_t integer;
            double real;
        };
    } values[MAX_FURTHER_INPUTS];
};

static bool is_plain(PyObject *text, PyObject *variables) {
    Py_ssize_t size, place = 0;
    const char *bytes = PyUnicode_CheckExact(text) ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    if (!bytes || strlen(bytes) != (size_t)size) {
        PyErr_Clear();
        return false;
    }
    for (PyObject *value; PyDict_Check(variables) && PyDict_Next(variables, &place, NULL, &value);)
        if (PyArray_CheckExact(value) ? PyArray_NDIM((PyArrayObject *)value) > AKD_MAX_RANK
                                      : !PyFloat_CheckExact(value) && !PyLong_CheckExact(value))
            return false;
    return true;
}

static bool is_in_word(char character) {
    return isalnum((unsigned char)character) || character == '_' || (unsigned char)character > 127;
}

/* Whether the text has the name as a word of its own, and not as a function's. */
static bool mentions(const char *text, const char *name) {
    size_t length = strlen(name);
    for (const char *found = text; length > 0 && (found = strstr(found, name)); found++) {
        const char *after = found + length;
        if ((found > text && is_in_word(found[-1])) || is_in_word(*after))
            continue;
        while (isspace((unsigned char)*after))
            after++;
        if (*after != '(')
            return true;
    }
    return false;
}

/* Any keyword could be a variable, so a misspelt or unknown option would pass for one. */
static bool check_is_meant(const char *text, const akd_variable *variable) {
    /* What other functions, akd's or NumPy's, take an array for. */
    static const char *const options[] = {"axis", "offsets", "where",   "mask",  "weights",
                                          "by",   "ids",     "initial", "output"};
    if (mentions(text, variable->name))
        return true;
    bool is_meant = variable->role == AKD_SHAPED;
    for (size_t at = 0; at < sizeof options / sizeof *options; at++)
        is_meant &= strcmp(variable->name, options[at]) != 0;
    return is_meant ||
           raise_error("BAD_ARGUMENT", "%s is neither an option nor used in the expression",
                       variable->name);
}

static bool read_number(PyObject *number, akd_variable *variable, struct python_variable *value) {
    variable->role = AKD_WEAK_SCALAR;
    variable->data = &value->integer;
    if (PyFloat_Check(number)) {
        variable->type = AKD_F64;
        value->real = PyFloat_AsDouble(number);
        return true;
    }
    int overflow;
    value->integer = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow)
        value->integer = (int64_t)PyLong_AsUnsignedLongLong(number);
    variable->type = overflow ? AKD_U64 : AKD_I64;
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    return raise_error("OVERFLOW", "%s is %S, which has more than 64 bits", variable->name, number);
}

/* Only one that is byte-swapped or misaligned is copied. */
static bool read_array(PyArrayObject *array, akd_variable *variable,
                       struct python_variable *value) {
    if (PyArray_NDIM(array) > AKD_MAX_RANK)
        return raise_error("LIMIT", "%s has more than %d axes", variable->name, AKD_MAX_RANK);
    array = value->array = PyArray_ISBEHAVED_RO(array)
                               ? (PyArrayObject *)Py_NewRef((PyObject *)array)
                               : packed_array((PyObject *)array);
    if (!array)
        return false;
    akd_array *shaped = &value->shaped;
    *shaped = (akd_array){PyArray_DATA(array), type_of_dtype(PyArray_DESCR(array)),
                          PyArray_NDIM(array), .strided = true};
    for (int axis = 0; axis < shaped->rank; axis++) {
        shaped->shape[axis] = PyArray_DIM(array, axis);
        shaped->strides[axis] = PyArray_STRIDE(array, axis);
    }
    if (shaped->rank == 0 && !is_gpu_header((PyObject *)array))
        *variable = (akd_variable){variable->name, shaped->type, shaped->data, .role = AKD_SCALAR};
    else
        *variable = (akd_variable){variable->name, .data = shaped, .role = AKD_SHAPED};
    return shaped->type != AKD_DEFAULT_TYPE ||
           raise_error("BAD_TYPE", "%s has the dtype %S, which akd does not have", variable->name,
                       PyArray_DESCR(array));
}

/* A new reference to an array of the map's shape. It is in Fortran order only if one of the
 * variables is, and none is in C order. */
static PyObject *pick_input(const struct python_expression *own) {
    PyArrayObject *best = NULL;
    npy_intp extents[AKD_MAX_RANK], strides[AKD_MAX_RANK] = {0};
    for (int axis = 0; axis < own->shape.rank; axis++)
        extents[axis] = own->shape.shape[axis];
    for (int at = 0; at < own->expression.variable_count; at++) {
        PyArrayObject *array = own->values[at].array;
        if (array && PyArray_NDIM(array) == own->shape.rank &&
            memcmp(own->values[at].shaped.shape, own->shape.shape, sizeof own->shape.shape) == 0 &&
            (!best || (!PyArray_IS_C_CONTIGUOUS(best) && PyArray_ISONESEGMENT(array))))
            best = array;
    }
    static npy_bool element;
    return best ? Py_NewRef((PyObject *)best)
                : PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(NPY_BOOL),
                                       own->shape.rank, extents, strides, &element, 0, NULL);
}

/* close_expression must follow, even after a failure. */
static bool open_expression(struct python_expression *own, PyObject *const *arguments, int first) {
    memcpy(own->arguments, arguments, (size_t)(first + EXPRESSION_ARGUMENTS) * sizeof *arguments);
    own->arguments[INPUT] = NULL;
    akd_expression *expression = &own->expression;
    *expression = (akd_expression){PyUnicode_AsUTF8AndSize(arguments[first + TEXT], NULL), 0,
                                   own->variables, 0};
    PyObject *given_list = arguments[first + VARIABLES];
    PyObject *list = own->list =
        PyDict_Check(given_list) ? PyDict_Items(given_list) : Py_NewRef(given_list);
    if (!list)
        return false;
    for (Py_ssize_t at = 0; at < PyList_Size(list) && at < MAX_FURTHER_INPUTS; at++) {
        akd_variable *variable = &own->variables[expression->variable_count++];
        PyObject *pair = PyList_GetItem(list, at), *given = PyTuple_GetItem(pair, 1);
        own->values[at].array = NULL;
        if (!given)
            return false;
        *variable = (akd_variable){.name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(pair, 0), NULL)};
        if (!variable->name ||
            !(PyArray_Check(given) ? read_array((PyArrayObject *)given, variable, &own->values[at])
                                   : read_number(given, variable, &own->values[at])) ||
            !check_is_meant(expression->text, variable))
            return false;
    }
    bool has_array = false;
    for (int at = 0; at < expression->variable_count; at++)
        has_array |= own->variables[at].role == AKD_SHAPED;
    expression->length = !has_array;
    akd_status status = akd_expression_shape(expression, &own->shape);
    if (status != AKD_OK || (status = akd_expression_type(expression, &own->type)) != AKD_OK)
        return raise_status(status);
    if (!has_array)
        own->shape = (akd_array){0};
    return (own->arguments[INPUT] = pick_input(own)) != NULL;
}

static void close_expression(struct python_expression *own) {
    Py_XDECREF(own->arguments[INPUT]);
    Py_XDECREF(own->list);
    for (int at = 0; at < own->expression.variable_count; at++)
        Py_XDECREF((PyObject *)own->values[at].array);
}

static void transpose(akd_array *array, int rank) {
    const akd_array given = *array;
    array->rank = rank;
    for (int axis = 0, from = given.rank - 1; axis < rank; axis++, from--) {
        array->shape[axis] = from < 0 ? 1 : given.shape[from];
        array->strides[axis] = from < 0 ? 0 : given.strides[from];
    }
}

/* call_begin, after which the variables are transposed if the input is. That would change `i`, and
 * the order of joined axes. */
static bool begin(struct python_call *call, struct python_expression *own, int first,
                  enum input_freedom freedom, void *args) {
    call->arguments = own->arguments;
    bool keeps_order =
        own->arguments[first + RESULT_SHAPE] != Py_None || mentions(own->expression.text, "i");
    if (!call_begin(call, keeps_order ? KEEP_LAYOUT : freedom, args))
        return false;
    for (int at = 0; call->input.transposed && at < own->expression.variable_count; at++)
        if (own->variables[at].role == AKD_SHAPED)
            transpose(&own->values[at].shaped, own->shape.rank);
    return true;
}

/* Steals `dtype`. */
static bool add_result(struct python_call *call, int first, PyArray_Descr *dtype, void **data) {
    PyObject *shape = call->arguments[first + RESULT_SHAPE];
    if (dtype && shape != Py_None &&
        (call->shape.rank = PyArray_IntpFromSequence(shape, call->shape.extents, NPY_MAXDIMS)) < 0)
        Py_CLEAR(dtype);
    return add_output(call, call->arguments[OUT], dtype, data);
}

/* call_end, which makes a new result of no axes a scalar. */
static PyObject *end(struct python_call *call, bool succeeded) {
    PyObject *result = call_end(call, succeeded);
    return result && call->arguments[OUT] == Py_None && !call->gpu
               ? PyArray_Return((PyArrayObject *)result)
               : result;
}

static PyObject *map_expression(struct python_call *call, struct python_expression *own,
                                akd_map_args *args) {
    if (!begin(call, own, MAP_EXPRESSION, ANY_LAYOUT, args))
        return end(call, false);
    PyObject *wanted = own->arguments[MAP_DTYPE];
    PyArray_Descr *dtype = wanted == Py_None ? dtype_of_type(own->type, &call->input)
                                             : (PyArray_Descr *)Py_NewRef(wanted);
    args->expression = own->expression;
    args->result_type = dtype ? type_of_dtype(dtype) : own->type;
    keep_shape(call);
    call->shape.rank = own->shape.rank;
    return end(call, add_result(call, MAP_EXPRESSION, dtype, &args->output) &&
                         call_run(call, run_map, args));
}

static PyObject *core_map(struct python_call *call, PyObject *const *arguments, akd_map_args args) {
    if (!is_plain(arguments[MAP_EXPRESSION + TEXT], arguments[MAP_EXPRESSION + VARIABLES]))
        return Py_NewRef(Py_NotImplemented);
    struct python_expression own;
    PyObject *result =
        open_expression(&own, arguments, MAP_EXPRESSION) ? map_expression(call, &own, &args) : NULL;
    close_expression(&own);
    return result;
}

static enum input_freedom freedom_of(const struct python_expression *own) {
    /* A reduction's own arguments start with its number. */
    long reduction = PyLong_AsLong(own->arguments[OWN]);
    bool rounds = (reduction == AKD_SUM || reduction == AKD_PROD || reduction == AKD_MEAN) &&
                  own->type > AKD_I64;
    return rounds || reduction == AKD_ARGMIN || reduction == AKD_ARGMAX ? ANY_LAYOUT : ANY_SEQUENCE;
}

static bool find_reduced_shape(struct python_call *call) {
    const struct python_input *input = &call->input;
    bool keeps;
    if (!read_flag(call->arguments[KEEPDIMS], "keepdims", &keeps))
        return false;
    if (input->offsets &&
        (keeps || (call->arguments[AXIS] != Py_None && PyArray_NDIM(input->array) > 1)))
        return raise_error("BAD_ARGUMENT",
                           "offsets give a result for each row, with no axis or keepdims");
    output_shape(input, keeps ? 1 : ROW_DROPPED, &call->shape);
    if (keeps && input->axis < 0)
        for (call->shape.rank = 0; call->shape.rank < PyArray_NDIM(input->array);)
            call->shape.extents[call->shape.rank++] = 1;
    return true;
}

static PyObject *reduce_expression(struct python_call *call, struct python_expression *own,
                                   akd_mapreduce_args *args) {
    if (!begin(call, own, MAPREDUCE_EXPRESSION, freedom_of(own), args) || !find_reduced_shape(call))
        return end(call, false);
    akd_reduce_args options = {0};
    uint64_t initial = 0;
    PyArray_Descr *result = read_reduction(call, own->type, &initial, &options);
    COPY_REDUCTION(*args, options);
    args->expression = own->expression;
    args->along = args->rows;
    args->further_axes = (int)PyLong_AsLong(own->arguments[FURTHER_AXES]);
    return end(call, add_result(call, MAPREDUCE_EXPRESSION, result, &args->output) &&
                         call_run(call, run_mapreduce, args));
}

static PyObject *core_mapreduce(struct python_call *call, PyObject *const *arguments,
                                akd_mapreduce_args args) {
    if (!is_plain(arguments[MAPREDUCE_EXPRESSION + TEXT],
                  arguments[MAPREDUCE_EXPRESSION + VARIABLES]))
        return Py_NewRef(Py_NotImplemented);
    struct python_expression own;
    PyObject *result = open_expression(&own, arguments, MAPREDUCE_EXPRESSION)
                           ? reduce_expression(call, &own, &args)
                           : NULL;
    close_expression(&own);
    return result;
}

PyMethodDef map_functions[] = {FAST(map), FAST(mapreduce), {0}};
