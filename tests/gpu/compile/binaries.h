/* What a kernel needs of a multiprocessor, read from what a vendor's compiler made. */
#ifndef AKD_TEST_BINARIES_H
#define AKD_TEST_BINARIES_H

#include "gpu/driver.h"

struct needs {
    int warp_width, shared_bytes, stack_bytes;
    int registers, spilled_bytes; /* known only for a cubin */
};

/* `log` is from a compilation with --ptxas-options=-v. */
akd_status cubin_needs(struct binary cubin, const char *log, const char *entry, struct needs *needs,
                       struct failure *failure);
akd_status code_object_needs(struct binary object, const char *entry, struct needs *needs,
                             struct failure *failure);
akd_status ptx_needs(struct binary ptx, const char *entry, struct needs *needs,
                     struct failure *failure);

enum {
    SM_90_THREADS = 2048
};

/* How many of its threads one of sm_90's multiprocessors holds. */
int resident_on_sm_90(struct needs needs, int threads);

#endif
