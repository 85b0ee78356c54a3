#include "last_error.h"

#include <string.h>

#include "akd.h"

static _Thread_local char last_error[FAILURE_MESSAGE_SIZE];

const char *akd_last_error(void) {
    return last_error;
}

void last_error_set(const struct failure *failure) {
    memcpy(last_error, failure->message, strlen(failure->message) + 1);
}
