#include "structs.h"

#include <string.h>

/* No struct will grow to this, so a larger size was never set. */
enum {
    MAX_STRUCT_BYTES = 4096
};

/* The bytes that both the caller's struct and the library's have. */
static size_t common_size(const void *given, size_t known_size) {
    size_t size = *(const size_t *)given;
    return size < known_size ? size : known_size;
}

akd_status struct_check(struct struct_type type, const void *given, struct failure *failure) {
    if (!given)
        return fail(failure, AKD_BAD_ARGUMENT, "the %s is NULL", type.name);
    size_t size = *(const size_t *)given;
    if (size < type.first_size || size > MAX_STRUCT_BYTES || size % _Alignof(size_t))
        return fail(failure, AKD_BAD_ARGUMENT, "`size` is %zu, but must be sizeof(%s), which is %u",
                    size, type.name, type.size);
    for (size_t at = type.size; at < size; at++)
        if (((const char *)given)[at])
            return fail(failure, AKD_BAD_ARGUMENT,
                        "the %s sets a field that this version of libakd does not have", type.name);
    return AKD_OK;
}

const void *struct_widen(struct struct_type type, const void *given, struct struct_room *room,
                         struct failure *failure) {
    if (struct_check(type, given, failure) != AKD_OK)
        return NULL;
    size_t size = type.size;
    memset(room, 0, size);
    memcpy(room, given, common_size(given, size));
    memcpy(room, &size, sizeof size);
    return room;
}

void struct_write(void *destination, const void *whole, size_t whole_size) {
    memcpy((char *)destination + sizeof(size_t), (const char *)whole + sizeof(size_t),
           common_size(destination, whole_size) - sizeof(size_t));
}
