/* An element fills a vector, which is stored whole. The next element overwrites what was too much.
 */
#include "simd/map/repeat.h"

#include "simd/vec.h"

enum {
    /* A store of this size seldom crosses a cache line, as a whole vector's nearly always would. */
    SHORT_RUN_BYTES = 16
};

INLINE void repeat_sized(char *to, const char *from, i64 stride_bytes, i64 count, i64 times,
                         i64 size) {
    const u64 ones = ~(u64)0 / (~(u64)0 >> (64 - 8 * size));
    const i64 bytes = times * size;
    for (i64 at = 0; at < count; at++, to += bytes) {
        u64 element = 0;
        memcpy(&element, from + at * stride_bytes, (size_t)size);
        vec copies = vec_splat(element * ones);
        if (bytes <= SHORT_RUN_BYTES)
            memcpy(to, &copies, SHORT_RUN_BYTES);
        else
            for (i64 done = 0; done < bytes; done += VEC_BYTES)
                vec_store(to + done, copies);
    }
}

void SIMD_NAME(repeat)(char *to, const char *from, i64 stride_bytes, i64 count, i64 times,
                       i64 size) {
    if (size == 1)
        repeat_sized(to, from, stride_bytes, count, times, 1);
    else if (size == 2)
        repeat_sized(to, from, stride_bytes, count, times, 2);
    else if (size == 4)
        repeat_sized(to, from, stride_bytes, count, times, 4);
    else
        repeat_sized(to, from, stride_bytes, count, times, 8);
}
