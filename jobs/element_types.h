/* The one table of element types. */
#ifndef AKD_ELEMENT_TYPES_H
#define AKD_ELEMENT_TYPES_H

#include <stddef.h>

#include "akd_codes.h"
#include "common/types.h"

enum {
    TYPE_FIRST = AKD_BOOL,
    TYPE_END = AKD_TIME + 1
};

struct element_type {
    const char *name;
    struct element_format format;
};

extern const struct element_type element_types[TYPE_END];

static inline bool type_is_known(akd_type type) {
    return (unsigned)type >= TYPE_FIRST && (unsigned)type < TYPE_END;
}

/* The rest take a known type. */

static inline const char *type_name(akd_type type) {
    return element_types[type].name;
}

static inline struct element_format type_format(akd_type type) {
    return element_types[type].format;
}

static inline int64_t type_size(akd_type type) {
    return element_types[type].format.bits / 8;
}

static inline bool type_is_float(akd_type type) {
    return type_format(type).kind == KIND_FLOAT;
}

static inline bool type_is_integer(akd_type type) {
    return type_format(type).kind == KIND_SIGNED || type_format(type).kind == KIND_UNSIGNED;
}

static inline bool type_has_nan(akd_type type) {
    return type_is_float(type) || type == AKD_TIME;
}

#endif
