/* An error: a code, and a sentence that names the argument, its value and the limit. */
#ifndef AKD_FAILURE_H
#define AKD_FAILURE_H

#include "akd_codes.h"

enum {
    FAILURE_MESSAGE_SIZE = 1024
};

/* A status for use inside akd: the device works, but does not offer this job, as when it has no
 * f64. A self-test counts such a case as refused, where AKD_NO_DEVICE would fail it. */
#define STATUS_NOT_OFFERED ((akd_status)64)

/* The status that programs and the wire are given. */
static inline akd_status public_status(akd_status status) {
    return status == STATUS_NOT_OFFERED ? AKD_NO_DEVICE : status;
}

struct failure {
    akd_status status;
    char message[FAILURE_MESSAGE_SIZE];
};

/* Control characters become '?', so that text from outside cannot forge a line of a log. An
 * argument may be the failure's own message. */
__attribute__((format(printf, 3, 4), cold)) void
failure_set(struct failure *failure, akd_status status, const char *format, ...);

/* Appends errno's text, and picks the code from errno. */
__attribute__((format(printf, 2, 3), cold)) void failure_set_errno(struct failure *failure,
                                                                   const char *format, ...);

/* For `return fail(failure, AKD_LIMIT, "...", ...)`. Macros, so that compilers and analysers see
 * that the value is not AKD_OK. */
#define fail(failure, status, ...) (failure_set(failure, status, __VA_ARGS__), (akd_status)(status))
#define fail_errno(failure, ...) (failure_set_errno(failure, __VA_ARGS__), failure_status(failure))

/* The code of a failure that has been set. */
static inline akd_status failure_status(const struct failure *failure) {
    return failure->status == AKD_OK ? AKD_SYSTEM : failure->status;
}

/* Returns from the calling function unless `call` gives AKD_OK. */
#define TRY(call)                  \
    do {                           \
        akd_status tried = (call); \
        if (tried != AKD_OK)       \
            return tried;          \
    } while (0)

#endif
