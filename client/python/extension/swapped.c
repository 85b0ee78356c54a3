/* libakd reads only the machine's byte order. A whole array in the other order is reduced through
 * an accumulator, a cache-sized piece at a time, which gives the same bits and needs no copy. */
#include "call.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A power of two, so that the accumulator can take each piece as it is. */
    PIECE_BYTES = 1 << 17,
    FEWEST_PIECES = 8,
    PIECES_BETWEEN_INTERRUPTS = 1024
};

bool is_reduced_in_pieces(PyObject *const *arguments) {
    PyArrayObject *array = (PyArrayObject *)arguments[INPUT];
    if (!PyArray_Check(arguments[INPUT]) || PyArray_ISNOTSWAPPED(array))
        return false;
    for (int at = OFFSETS; at <= OUT; at++)
        if (arguments[at] != Py_None)
            return false;
    bool is_one_row = PyArray_NDIM(array) == 1 || arguments[AXIS] == Py_None;
    bool is_numpys_own = PyArray_TYPE(array) <= NPY_HALF;
    return is_one_row && is_numpys_own && PyArray_IS_C_CONTIGUOUS(array) && !getenv("AKD_DEVICE") &&
           PyArray_NBYTES(array) >= (npy_intp)FEWEST_PIECES * PIECE_BYTES;
}

#define SWAP_WORDS(bits)                                \
    for (size_t at = 0; at < bytes; at += (bits) / 8) { \
        uint##bits##_t word;                            \
        memcpy(&word, from + at, sizeof word);          \
        word = __builtin_bswap##bits(word);             \
        memcpy(to + at, &word, sizeof word);            \
    }

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static void
swap_bytes(char *restrict to, const char *restrict from, size_t bytes, size_t size) {
    if (size == 2) {
        SWAP_WORDS(16)
    } else if (size == 4) {
        SWAP_WORDS(32)
    } else {
        SWAP_WORDS(64)
    }
}

static akd_status add_pieces(akd_accumulator *accumulator, const akd_reduce_args *args,
                             char *piece) {
    size_t size = akd_type_size(args->input.type), left = size;
    for (int axis = 0; axis < args->input.rank; axis++)
        left *= (size_t)args->input.shape[axis];
    const char *from = args->input.data;
    akd_status status = AKD_OK;
    for (size_t done = 1; status == AKD_OK && left > 0; done++) {
        if (done % PIECES_BETWEEN_INTERRUPTS == 0 && args->interrupt(args->interrupt_context))
            return AKD_CANCELLED;
        size_t bytes = left < PIECE_BYTES ? left : PIECE_BYTES;
        swap_bytes(piece, from, bytes, size);
        status = akd_accumulator_add(accumulator, piece, (int64_t)(bytes / size));
        from += bytes;
        left -= bytes;
    }
    return status;
}

struct swapped_job {
    akd_reduce_args args; /* first, as session_run needs */
    char *piece;
};

static akd_status run_in_pieces(akd_client *client, const void *given) {
    const struct swapped_job *job = given;
    const akd_reduce_args *args = &job->args;
    akd_accumulator *accumulator = NULL;
    akd_reduce_args options = *args;
    options.input = (akd_array){.type = args->input.type};
    options.rows = (akd_rows){0};
    options.output = NULL;
    options.device = "local";
    akd_status status = akd_accumulator_open(client, &options, &accumulator);
    if (status == AKD_OK)
        status = add_pieces(accumulator, args, job->piece);
    if (status == AKD_OK)
        status = akd_accumulator_result(accumulator, args->output);
    akd_accumulator_close(accumulator);
    return status;
}

bool reduce_in_pieces(const struct python_call *call, const akd_reduce_args *args) {
    struct swapped_job job = {*args, aligned_alloc(64, PIECE_BYTES)};
    if (!job.piece)
        return raise_error("NO_MEMORY", "there is no memory for %d bytes", PIECE_BYTES);
    bool succeeded = call_run(call, run_in_pieces, &job);
    free(job.piece);
    return succeeded;
}
