/* The tables of jobs/, for programs. */
#include "akd.h"
#include "operations.h"

const char *akd_version(void) {
    return AKD_VERSION;
}

const char *akd_status_name(akd_status status) {
    switch (status) {
#define STATUS_CASE(name, value, meaning) \
    case AKD_##name:                      \
        return #name;
        AKD_STATUS_LIST(STATUS_CASE)
    default:
        return NULL;
    }
}

const char *akd_type_name(akd_type type) {
    return type_is_known(type) ? type_name(type) : NULL;
}

const char *akd_reduction_name(akd_reduction reduction) {
    return (unsigned)reduction < REDUCTION_COUNT ? reduction_names[reduction] : NULL;
}

size_t akd_type_size(akd_type type) {
    return type_is_known(type) ? (size_t)type_size(type) : 0;
}

akd_type akd_result_type(akd_reduction reduction, akd_type input) {
    bool known = akd_reduction_name(reduction) && type_is_known(input);
    return known ? reduction_result_type(reduction, input) : AKD_DEFAULT_TYPE;
}
