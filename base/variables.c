#include "variables.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const card_names[] = {"CUDA_VISIBLE_DEVICES",
                                         "CUDA_DEVICE_ORDER",
                                         "HIP_VISIBLE_DEVICES",
                                         "ROCR_VISIBLE_DEVICES",
                                         "GPU_DEVICE_ORDINAL",
                                         "ZE_AFFINITY_MASK",
                                         NULL};

/* The short ones come first. */
static const char *const library_names[] = {
    "AKD_NVRTC",    "AKD_HIPRTC",      "CUDA_HOME",       "CUDA_PATH", "ROCM_PATH",  "VIRTUAL_ENV",
    "CONDA_PREFIX", "OCL_ICD_VENDORS", "LD_LIBRARY_PATH", "PATH",      "PYTHONPATH", NULL};

const char *setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool variable_is(const char *variable, const char *name) {
    size_t length = strlen(name);
    return strncmp(variable, name, length) == 0 && variable[length] == '=';
}

static bool is_among(const char *variable, const char *const *names) {
    while (*names && !variable_is(variable, *names))
        names++;
    return *names;
}

bool variable_picks_cards(const char *variable) {
    return is_among(variable, card_names);
}

bool variables_pick_cards(const struct variable_list *variables) {
    FOR_EACH_VARIABLE(each, variables) {
        if (variable_picks_cards(each))
            return true;
    }
    return false;
}

/* False if it is set and does not fit. An empty list of cards hides them all, so it counts as set.
 */
static bool add_if_set(struct variable_list *variables, const char *name) {
    const char *value = secure_getenv(name);
    if (!value)
        return true;
    size_t room = sizeof variables->text - variables->bytes;
    size_t length =
        (size_t)snprintf(variables->text + variables->bytes, room, "%s=%s", name, value);
    variables->bytes += length < room ? length + 1 : 0;
    return length < room;
}

akd_status variables_of_process(bool with_libraries, struct variable_list *variables,
                                struct failure *failure) {
    variables->bytes = 0;
    for (const char *const *name = card_names; *name; name++)
        if (!add_if_set(variables, *name))
            return fail(failure, AKD_LIMIT, "%s and its like may have %d bytes in all, and no more",
                        *name, VARIABLES_MAX_BYTES);
    for (const char *const *name = library_names; with_libraries && *name; name++)
        add_if_set(variables, *name);
    return AKD_OK;
}

akd_status variables_parse(const char *text, size_t bytes, bool with_libraries,
                           struct variable_list *variables, struct failure *failure) {
    if (bytes > VARIABLES_MAX_BYTES || (bytes > 0 && text[bytes - 1] != '\0'))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`environment` must end in a NUL, and have at most %d bytes",
                    VARIABLES_MAX_BYTES);
    variables->bytes = 0;
    for (size_t at = 0, size; at < bytes; at += size) {
        const char *each = text + at;
        size = strlen(each) + 1;
        if (variable_picks_cards(each) || (with_libraries && is_among(each, library_names))) {
            memcpy(variables->text + variables->bytes, each, size);
            variables->bytes += size;
        }
    }
    return AKD_OK;
}
