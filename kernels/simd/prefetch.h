/* Each asks for the line that lies `bytes` past `from`, which need not be inside any object. */
#ifndef AKD_SIMD_PREFETCH_H
#define AKD_SIMD_PREFETCH_H

#include "common/types.h"

INLINE void prefetch_to_read(const void *from, i64 bytes) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its array */
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)bytes));
}

INLINE void prefetch_to_write(const void *from, i64 bytes) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its array */
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)bytes), 1);
}

#endif
