/* An ArrowArray that libakd makes, which owns its buffers and its dictionary. */
#ifndef AKD_COLUMN_NEW_ARRAY_H
#define AKD_COLUMN_NEW_ARRAY_H

#include "column_call.h"

/* From here on it has a `release`, which frees whatever it has been given. Its first buffer is the
 * validity bitmap, and is not yet written. */
akd_status new_array_begin(struct column_call *call, int64_t length, struct ArrowArray *array);

/* Adds a buffer, aligned to 64 bytes and not zeroed. NULL is AKD_NO_MEMORY. */
void *new_array_add_buffer(struct column_call *call, struct ArrowArray *array, int64_t bytes);

/* A view's offset has 31 bits. So its bytes are listed as buffers that start this far apart. */
#define VIEW_BUFFER_BITS 30

/* Adds the buffers of string views, over one allocation, and their sizes. */
void *new_array_add_view_buffers(struct column_call *call, struct ArrowArray *array, int64_t bytes);

/* Room for the dictionary, which new_array_begin may then be given. */
struct ArrowArray *new_array_add_dictionary(struct ArrowArray *array);

#endif
