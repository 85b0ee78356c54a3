/* The kernels that let a job run on a caller's stream with no copy to or from the host. */
#include "device/dialect.h"

#include "device/reduce/rows.h"
#include "device/stream/arguments.h"

/* A table arrives in the launch's own arguments, which the driver and a graph both keep. */

KERNEL(write_short_table, NO_SHARED, VALUE(struct short_table, table), VALUE(u32, bytes),
       BUFFER(u8, to)) {
    for (u32 at = thread_index(); at < bytes; at += THREADS)
        to[at] = table.bytes[at];
}

KERNEL(write_long_table, NO_SHARED, VALUE(struct long_table, table), VALUE(u32, bytes),
       BUFFER(u8, to)) {
    for (u32 at = thread_index(); at < bytes; at += THREADS)
        to[at] = table.bytes[at];
}

/* `report` is in the host's memory, and is touched only after a fault. The first fault stays. */
KERNEL(publish_fault, NO_SHARED, BUFFER(const u64, fault), VALUE(u64, tag), BUFFER(u64, report)) {
    if (thread_index() == 0 && *fault != ~(u64)0 && *report == 0)
        *report = tag | *fault;
}

/* Makes a contiguous copy. Each element is `parts` aligned words of `bits`. */
KERNEL(gather_view, NO_SHARED, VALUE(struct strided_view, view), VALUE(i64, count),
       VALUE(u32, parts), VALUE(u32, bits), BUFFER(const u8, from), BUFFER(u8, to)) {
    i64 at = (i64)block_index() * THREADS + thread_index(), left = at, offset = 0;
    UNROLL
    for (int axis = VIEW_MAX_RANK - 1; axis >= 0; axis--) {
        if (axis < view.rank) {
            offset += left % view.shape[axis] * view.strides[axis];
            left /= view.shape[axis];
        }
    }
    for (u32 part = 0; at < count && part < parts; part++)
        store_element(to, (u64)at * parts + part, bits, load_element(from + offset, part, bits));
}
