/* akd_columns.h, and NumPy's strings as Arrow's.
 *
 * Python gives a column as (name, parts, descending, nan_first, for_membership), where the parts
 * after the first are `more`. A part is a NumPy vector, or (schema, chunks, dictionary): a capsule,
 * a tuple of capsules, and None or the two capsules of a dictionary for those indices. Each
 * function takes the device, the timeout and the number of rows first. */
#include <akd_columns.h>

#include "call.h"

RUN_FUNCTION(keys)
RUN_FUNCTION(values)
RUN_FUNCTION(argsort_table)
RUN_FUNCTION(topk_table)
RUN_FUNCTION(take_column)

/* ---- Columns ---- */

struct column_reader {
    PyObject *held; /* a list of bytes objects, which are the structs' memory */
    PyObject *device, *timeout, *columns;
    Py_ssize_t length;
    akd_table table;
};

static void *hold(struct column_reader *reader, Py_ssize_t count, size_t size) {
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (count + 1) * (Py_ssize_t)size);
    void *memory =
        bytes && PyList_Append(reader->held, bytes) == 0 ? PyBytes_AsString(bytes) : NULL;
    Py_XDECREF(bytes);
    return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

static bool read_vector(PyArrayObject *array, akd_column *column) {
    column->vector =
        akd_vector(type_of_dtype(PyArray_DESCR(array)), PyArray_DATA(array), PyArray_SIZE(array));
    column->vector.strided = true;
    column->vector.strides[0] = PyArray_NDIM(array) ? PyArray_STRIDE(array, 0) : 0;
    return (PyArray_NDIM(array) == 1 && !PyArray_ISBYTESWAPPED(array) && column->vector.type) ||
           raise_error("BAD_TYPE", "a key has the dtype %S, which akd cannot order",
                       PyArray_DESCR(array));
}

static bool attach_dictionary(struct column_reader *reader, PyObject *capsules, akd_column *column,
                              struct ArrowArray *chunks) {
    PyObject *schema_capsule, *array_capsule;
    struct ArrowSchema *schema = hold(reader, 1, sizeof *schema);
    if (!schema || !PyArg_ParseTuple(capsules, "OO", &schema_capsule, &array_capsule))
        return false;
    *schema = *column->schema;
    schema->dictionary = PyCapsule_GetPointer(schema_capsule, "arrow_schema");
    column->schema = schema;
    for (int64_t at = 0; at < column->chunk_count; at++)
        chunks[at].dictionary = PyCapsule_GetPointer(array_capsule, "arrow_array");
    return !PyErr_Occurred();
}

static bool read_part(struct column_reader *reader, PyObject *part, akd_column *column) {
    if (PyArray_Check(part))
        return read_vector((PyArrayObject *)part, column);
    PyObject *schema, *capsules, *dictionary;
    if (!PyArg_ParseTuple(part, "OO!O", &schema, &PyTuple_Type, &capsules, &dictionary) ||
        !(column->schema = PyCapsule_GetPointer(schema, "arrow_schema")))
        return false;
    column->chunk_count = PyTuple_Size(capsules);
    struct ArrowArray *chunks = hold(reader, column->chunk_count, sizeof *chunks);
    column->chunks = chunks;
    for (Py_ssize_t at = 0; chunks && at < column->chunk_count; at++) {
        const struct ArrowArray *chunk =
            PyCapsule_GetPointer(PyTuple_GetItem(capsules, at), "arrow_array");
        if (!chunk)
            return false;
        chunks[at] = *chunk;
    }
    return chunks &&
           (dictionary == Py_None || attach_dictionary(reader, dictionary, column, chunks));
}

static bool read_column(struct column_reader *reader, PyObject *given, akd_column *column) {
    PyObject *name, *parts, *descending, *nan_first, *for_membership;
    if (!PyArg_ParseTuple(given, "O!O!OOO", &PyBytes_Type, &name, &PyTuple_Type, &parts,
                          &descending, &nan_first, &for_membership) ||
        !read_flag(descending, "descending", &column->descending) ||
        !read_flag(nan_first, "nan_first", &column->nan_first) ||
        !read_flag(for_membership, "for_membership", &column->for_membership))
        return false;
    column->name = PyBytes_AsString(name);
    for (Py_ssize_t at = 0; at < PyTuple_Size(parts); at++) {
        akd_column *part = at ? hold(reader, 1, sizeof *part) : column;
        if (!part || !read_part(reader, PyTuple_GetItem(parts, at), part))
            return false;
        column->more = at ? part : NULL;
        column = part;
    }
    return true;
}

/* reader_close must follow, even after a failure. */
static bool reader_open(struct column_reader *reader) {
    Py_ssize_t count = PyTuple_Size(reader->columns);
    reader->held = PyList_New(0);
    akd_column *columns = reader->held ? hold(reader, count, sizeof *columns) : NULL;
    reader->table = (akd_table){columns, (int)count};
    for (Py_ssize_t at = 0; columns && at < count; at++)
        if (!read_column(reader, PyTuple_GetItem(reader->columns, at), &columns[at]))
            return false;
    return columns;
}

static bool reader_run(const struct column_reader *reader, job_function *function, void *args) {
    akd_client *client = session_client();
    return client && client_run(client, function, args, false, reader->device, reader->timeout);
}

static PyObject *reader_close(struct column_reader *reader, PyObject *result) {
    Py_XDECREF(reader->held);
    return result;
}

/* Reads the arguments that every function has, and then those of `format`. */
#define READ_ARGUMENTS(reader, arguments, format, ...)                                    \
    (PyArg_ParseTuple(arguments, "OOnO!" format, &(reader).device, &(reader).timeout,     \
                      &(reader).length, &PyTuple_Type, &(reader).columns, __VA_ARGS__) && \
     reader_open(&(reader)))

/* ---- Keys and values ---- */

static PyObject *new_vector(Py_ssize_t length, int type, void **data) {
    PyObject *array = PyArray_SimpleNew(1, &(npy_intp){length}, type);
    *data = array ? PyArray_DATA((PyArrayObject *)array) : NULL;
    return array;
}

/* Steals `room`. One that lies in the column's own memory is read-only. */
static PyObject *found_vector(const struct column_reader *reader, PyObject *room,
                              const akd_array *found, PyObject *time_dtype) {
    bool is_own = found->data == PyArray_DATA((PyArrayObject *)room);
    PyArray_Descr *dtype =
        found->type == AKD_TIME ? (PyArray_Descr *)Py_NewRef(time_dtype) : plain_dtype(found->type);
    PyObject *vector = borrow_memory(is_own ? room : reader->columns, (void *)found->data, dtype, 1,
                                     &(npy_intp){reader->length}, NULL);
    Py_DECREF(room);
    if (vector && !is_own)
        PyArray_CLEARFLAGS((PyArrayObject *)vector, NPY_ARRAY_WRITEABLE);
    return vector;
}

static PyObject *core_keys(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct column_reader reader = {0};
    PyObject *time_dtype, *room = NULL;
    int nulls_as_nan;
    akd_array keys;
    akd_keys_args args = {.size = sizeof args, .keys = &keys};
    if (READ_ARGUMENTS(reader, arguments, "pO!", &nulls_as_nan, &PyArrayDescr_Type, &time_dtype) &&
        (room = new_vector(reader.length, NPY_UINT64, &args.room))) {
        args.table = reader.table;
        args.nulls_as_nan = nulls_as_nan;
        if (reader_run(&reader, run_keys, &args))
            return reader_close(&reader, found_vector(&reader, room, &keys, time_dtype));
    }
    Py_XDECREF(room);
    return reader_close(&reader, NULL);
}

/* Takes the dtype that the values are to have; None, or a bool array for the nulls; and
 * `unfilled`. */
static PyObject *core_values(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct column_reader reader = {0};
    PyObject *dtype, *nulls, *room = NULL;
    int unfilled;
    akd_array values;
    akd_values_args args = {.size = sizeof args, .values = &values};
    if (READ_ARGUMENTS(reader, arguments, "O!Op", &PyArrayDescr_Type, &dtype, &nulls, &unfilled) &&
        (room = new_vector(reader.length, NPY_UINT64, &args.room))) {
        args.column = *reader.table.columns;
        args.type = type_of_dtype((PyArray_Descr *)dtype);
        args.unfilled = unfilled;
        args.nulls = PyArray_Check(nulls) ? PyArray_DATA((PyArrayObject *)nulls) : NULL;
        if (reader_run(&reader, run_values, &args))
            return reader_close(&reader, found_vector(&reader, room, &values, dtype));
    }
    Py_XDECREF(room);
    return reader_close(&reader, NULL);
}

/* ---- Orders and rows ---- */

/* Takes k, or -1 for an argsort; and the contiguous array for the indices. */
static PyObject *core_order_table(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct column_reader reader = {0};
    long long k;
    PyArrayObject *indices;
    if (!READ_ARGUMENTS(reader, arguments, "LO!", &k, &PyArray_Type, &indices))
        return reader_close(&reader, NULL);
    akd_type type = type_of_dtype(PyArray_DESCR(indices));
    akd_argsort_table_args all = {.size = sizeof all,
                                  .table = reader.table,
                                  .index_type = type,
                                  .indices = PyArray_DATA(indices)};
    akd_topk_table_args best = {.size = sizeof best,
                                .table = reader.table,
                                .k = k,
                                .index_type = type,
                                .indices = all.indices};
    bool succeeded = k < 0 ? reader_run(&reader, run_argsort_table, &all)
                           : reader_run(&reader, run_topk_table, &best);
    return reader_close(&reader, succeeded ? Py_NewRef(Py_None) : NULL);
}

static void free_array(PyObject *capsule) {
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    if (array->release)
        array->release(array);
    free(array);
}

/* Takes contiguous int64 indices, and gives an array's capsule. */
static PyObject *core_take_column(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct column_reader reader = {0};
    PyArrayObject *indices;
    if (!READ_ARGUMENTS(reader, arguments, "O!", &PyArray_Type, &indices))
        return reader_close(&reader, NULL);
    akd_take_column_args args = {.size = sizeof args,
                                 .column = *reader.table.columns,
                                 .indices = PyArray_DATA(indices),
                                 .count = PyArray_SIZE(indices),
                                 .output = calloc(1, sizeof *args.output)};
    PyObject *capsule =
        args.output ? PyCapsule_New(args.output, "arrow_array", free_array) : PyErr_NoMemory();
    if (!capsule)
        free(args.output);
    else if (!reader_run(&reader, run_take_column, &args))
        Py_CLEAR(capsule);
    return reader_close(&reader, capsule);
}

/* ---- NumPy's strings ---- */

struct string_packer {
    PyArrayObject *strings; /* flat and contiguous */
    PyObject *missing;      /* an object that is a null, as None and NaN are */
    PyTypeObject *type;     /* str or bytes, once there has been one */
    int64_t *offsets;
    char *bytes;
    npy_bool *nulls;
};

static char *append_utf8(char *to, uint32_t point) {
    if (point < 0x80) {
        *to = (char)point;
        return to + 1;
    }
    int further = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *to++ = (char)(0xff80U >> further | (point >> 6 * further & 0x3fU >> further));
    while (further--)
        *to++ = (char)(0x80 | (point >> 6 * further & 0x3f));
    return to;
}

/* Trailing zeros are padding. */
static void pack_fixed(const struct string_packer *packer) {
    npy_intp size = PyArray_ITEMSIZE(packer->strings), count = PyArray_SIZE(packer->strings);
    bool is_unicode = PyArray_TYPE(packer->strings) == NPY_UNICODE;
    const char *from = PyArray_DATA(packer->strings);
    char *to = packer->bytes;
    for (npy_intp row = 0; row < count; row++, from += size) {
        char *end = to;
        for (npy_intp at = 0; is_unicode && at < size / 4; at++) {
            uint32_t point = ((const uint32_t *)from)[at];
            to = append_utf8(to, point);
            end = point ? to : end;
        }
        for (npy_intp at = 0; !is_unicode && at < size; at++) {
            *to++ = from[at];
            end = from[at] ? to : end;
        }
        to = end;
        packer->offsets[row + 1] = to - packer->bytes;
    }
}

/* Gives NULL for a null, and if it raises. */
static const char *bytes_of(struct string_packer *packer, PyObject *item, Py_ssize_t *size) {
    *size = 0;
    if (!item || item == Py_None || item == packer->missing ||
        (Py_TYPE(item) != packer->type && PyFloat_Check(item) && isnan(PyFloat_AsDouble(item))))
        return NULL;
    if (!packer->type)
        packer->type = PyBytes_Check(item) ? &PyBytes_Type : &PyUnicode_Type;
    if (!PyObject_TypeCheck(item, packer->type)) {
        PyErr_Format(PyExc_TypeError, "it holds %R, but objects must be all str or all bytes",
                     Py_TYPE(item));
        return NULL;
    }
    if (packer->type == &PyUnicode_Type)
        return PyUnicode_AsUTF8AndSize(item, size);
    *size = PyBytes_Size(item);
    return PyBytes_AsString(item);
}

/* With no `bytes` yet, it finds the offsets and the nulls. */
static bool pack_objects(struct string_packer *packer) {
    PyObject **items = (PyObject **)PyArray_DATA(packer->strings);
    for (npy_intp row = 0, count = PyArray_SIZE(packer->strings); row < count; row++) {
        Py_ssize_t size;
        const char *bytes = bytes_of(packer, items[row], &size);
        if (!bytes && PyErr_Occurred())
            return false;
        if (!packer->bytes) {
            packer->nulls[row] = !bytes;
            packer->offsets[row + 1] = packer->offsets[row] + size;
        } else if (bytes && size == packer->offsets[row + 1] - packer->offsets[row]) {
            memcpy(packer->bytes + packer->offsets[row], bytes, (size_t)size);
        }
    }
    return true;
}

/* Takes an array of S, U or objects, and a further object that means a null. Gives the offsets, the
 * bytes in UTF-8, the nulls, and whether they were bytes. */
static PyObject *core_pack_strings(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct string_packer packer = {0};
    if (!PyArg_ParseTuple(arguments, "O!O", &PyArray_Type, &packer.strings, &packer.missing))
        return NULL;
    npy_intp count = PyArray_SIZE(packer.strings);
    bool has_objects = PyArray_TYPE(packer.strings) == NPY_OBJECT;
    PyObject *offsets = new_vector(count + 1, NPY_INT64, (void **)&packer.offsets), *bytes = NULL;
    PyObject *nulls =
        offsets ? new_vector(has_objects ? count : 0, NPY_BOOL, (void **)&packer.nulls) : NULL;
    if (nulls) {
        packer.offsets[0] = 0;
        if (!has_objects || pack_objects(&packer))
            bytes = new_vector(has_objects ? packer.offsets[count] : PyArray_NBYTES(packer.strings),
                               NPY_UINT8, (void **)&packer.bytes);
    }
    if (bytes && !has_objects)
        pack_fixed(&packer);
    bool are_bytes = packer.type == &PyBytes_Type || PyArray_TYPE(packer.strings) == NPY_STRING;
    PyObject *result =
        bytes && (!has_objects || pack_objects(&packer))
            ? Py_BuildValue("OOON", offsets, bytes, nulls, PyBool_FromLong(are_bytes))
            : NULL;
    Py_XDECREF(offsets);
    Py_XDECREF(bytes);
    Py_XDECREF(nulls);
    return result;
}

PyMethodDef column_functions[] = {{"keys", core_keys, METH_VARARGS, NULL},
                                  {"values", core_values, METH_VARARGS, NULL},
                                  {"order_table", core_order_table, METH_VARARGS, NULL},
                                  {"take_column", core_take_column, METH_VARARGS, NULL},
                                  {"pack_strings", core_pack_strings, METH_VARARGS, NULL},
                                  {0}};
