/* Vendors' libraries, opened at run time so that one build runs everywhere. They are never closed:
 * most start threads that outlive their last call. */
#ifndef AKD_GPU_LIBRARY_H
#define AKD_GPU_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

#include "failure.h"

/* A function's name, and where in a struct its address goes. A list ends with a NULL name. */
struct symbol {
    const char *name;
    size_t offset;
};

/* `name` is a path, or a name for the loader to search for. */
akd_status library_open(const char *name, void **library, struct failure *failure);

/* Takes a library, or says why it will not do. */
typedef akd_status library_acceptor(void *library, void *context, struct failure *failure);

/* Offers `accept` each library of that name that the loader finds, or that a vendor's toolkit, pip
 * or conda has installed, until it takes one. `failure` is left as it was if there is none. */
bool library_search(const char *name, library_acceptor *accept, void *context,
                    struct failure *failure);

/* Opens a file in the same folder as an open library. NULL if it cannot. */
void *library_open_beside(void *library, const char *name);

akd_status library_bind(void *library, const struct symbol *symbols, void *functions,
                        struct failure *failure);

/* Fails with the part of a compiler's log that starts at its first error. */
akd_status fail_to_compile(struct failure *failure, const char *log);

#endif
