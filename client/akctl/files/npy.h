/* The header of NumPy's .npy format, versions 1 to 3. This works on bytes, and never dies. */
#ifndef AKCTL_NPY_H
#define AKCTL_NPY_H

#include "array.h"

#define NPY_MAGIC "\x93NUMPY"

enum {
    NPY_PREFIX_BYTES = 12, /* the magic, the version and the header's length */
    NPY_TYPE_BYTES = 32,
    NPY_WRITTEN_BYTES = 2048 /* the most that npy_format_header writes */
};

struct npy_header {
    struct element element;
    struct shape shape;
    bool fortran_order;
    bool swapped; /* not in this machine's byte order */
    bool opaque;  /* two bytes of no stated type, which is how NumPy saves bf16 */
    size_t bytes; /* where the data starts */
};

/* Gives NULL, or what is wrong. Even then `header->bytes` says how much it needs to see. */
const char *npy_parse_header(const char *bytes, size_t length, struct npy_header *header);

/* A type as NumPy spells it, such as <M8[ns]. */
const char *npy_parse_type(const char *name, size_t length, struct npy_header *header);
void npy_format_type(char text[NPY_TYPE_BYTES], const struct element *element);

/* Gives the header's length. */
size_t npy_format_header(char bytes[NPY_WRITTEN_BYTES], const struct array *array);

/* Puts a file's elements into this machine's byte order. */
void npy_make_native(const struct npy_header *header, void *data, int64_t count);

#endif
