/* What a job on a caller's stream tells the kernels that take the place of copies. */
#ifndef AKD_DEVICE_STREAM_ARGUMENTS_H
#define AKD_DEVICE_STREAM_ARGUMENTS_H

#include "common/types.h"

/* A launch's arguments may take 4 KB in all, and cost more the larger they are. */
#define SHORT_TABLE_BYTES 256
#define LONG_TABLE_BYTES 3840

struct short_table {
    u8 bytes[SHORT_TABLE_BYTES];
};

struct long_table {
    u8 bytes[LONG_TABLE_BYTES];
};

#define VIEW_MAX_RANK 8

/* An array of any layout. Strides are in bytes. */
struct strided_view {
    i64 rank, shape[VIEW_MAX_RANK], strides[VIEW_MAX_RANK];
};

#endif
