/* The sentence behind akd_last_error(). */
#ifndef AKD_LAST_ERROR_H
#define AKD_LAST_ERROR_H

#include "failure.h"

void last_error_set(const struct failure *failure);

/* For the `return` of every public function. */
static inline akd_status publish(akd_status status, const struct failure *failure) {
    if (status != AKD_OK && status != AKD_PENDING)
        last_error_set(failure);
    return public_status(status);
}

/* The same for a call of `function`, which takes a failure after these arguments. */
#define PUBLISH(function, ...)                              \
    ({                                                      \
        struct failure failure;                             \
        publish(function(__VA_ARGS__, &failure), &failure); \
    })

static inline akd_status check_given(const void *pointer, const char *name,
                                     struct failure *failure) {
    return pointer ? AKD_OK : fail(failure, AKD_BAD_ARGUMENT, "`%s` is NULL", name);
}

#endif
