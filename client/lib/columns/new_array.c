#include "new_array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "pages.h"

enum {
    BUFFER_ALIGNMENT = 64,
    /* The bitmap, the views, their bytes, their buffers' sizes, and a longer list of buffers. */
    MOST_ALLOCATIONS = 5,
};

struct array_owner {
    struct {
        void *memory;
        size_t bytes;
    } allocations[MOST_ALLOCATIONS];
    int count;
    const void *buffers[3];
    struct ArrowArray dictionary;
};

static void release(struct ArrowArray *array) {
    struct array_owner *owner = array->private_data;
    if (owner->dictionary.release)
        owner->dictionary.release(&owner->dictionary);
    for (int at = 0; at < owner->count; at++) {
        if (owner->allocations[at].bytes >= HUGE_PAGE_BYTES)
            munmap(owner->allocations[at].memory, owner->allocations[at].bytes);
        else
            free(owner->allocations[at].memory);
    }
    free(owner);
    array->release = NULL;
}

static void *allocate(struct column_call *call, struct ArrowArray *array, int64_t wanted) {
    struct array_owner *owner = array->private_data;
    size_t bytes = round_up((size_t)wanted + 1, BUFFER_ALIGNMENT);
    void *memory = bytes >= HUGE_PAGE_BYTES ? pages_map(-1, bytes, true)
                                            : aligned_alloc(BUFFER_ALIGNMENT, bytes);
    if (!memory) {
        failure_set(&call->failure, AKD_NO_MEMORY,
                    "there is no memory for a column of %" PRId64 " bytes", wanted);
        return NULL;
    }
    owner->allocations[owner->count].memory = memory;
    owner->allocations[owner->count++].bytes = bytes;
    return memory;
}

akd_status new_array_begin(struct column_call *call, int64_t length, struct ArrowArray *array) {
    struct array_owner *owner = calloc(1, sizeof *owner);
    if (!owner)
        return fail_errno(&call->failure, "cannot make a column");
    *array = (struct ArrowArray){
        .length = length, .buffers = owner->buffers, .release = release, .private_data = owner};
    return new_array_add_buffer(call, array, divide_up(length, 8)) ? AKD_OK : AKD_NO_MEMORY;
}

void *new_array_add_buffer(struct column_call *call, struct ArrowArray *array, int64_t bytes) {
    void *memory = allocate(call, array, bytes);
    array->buffers[array->n_buffers++] = memory;
    return memory;
}

void *new_array_add_view_buffers(struct column_call *call, struct ArrowArray *array,
                                 int64_t bytes) {
    int64_t count = divide_up(bytes, INT64_C(1) << VIEW_BUFFER_BITS);
    char *memory = allocate(call, array, bytes);
    int64_t *sizes = memory ? allocate(call, array, count * 8) : NULL;
    const void **buffers = sizes ? (const void **)allocate(call, array, (count + 3) * 8) : NULL;
    if (!buffers)
        return NULL;
    buffers[0] = array->buffers[0];
    buffers[1] = array->buffers[1];
    /* They overlap, since a string may run on past the next one's start. */
    for (int64_t at = 0; at < count; at++) {
        buffers[2 + at] = memory + (at << VIEW_BUFFER_BITS);
        sizes[at] = smaller(bytes - (at << VIEW_BUFFER_BITS), UINT32_MAX);
    }
    buffers[2 + count] = sizes;
    array->buffers = buffers;
    array->n_buffers = count + 3;
    return memory;
}

struct ArrowArray *new_array_add_dictionary(struct ArrowArray *array) {
    return array->dictionary = &((struct array_owner *)array->private_data)->dictionary;
}
