/* The dialect on CUDA, for NVRTC. */
#include "device/dialect/cuda_like.h"

typedef uint4 dialect_vector;

#ifdef RESIDENT_BLOCKS
/* No registers are given up for blocks that sm_75's 64 KB of shared memory cannot hold. */
#define DIALECT_FITTING(bytes) (__CUDA_ARCH__ == 750 ? 65536 / (bytes) : 32)
#define DIALECT_BOUNDS(bytes)                                                                    \
    __launch_bounds__(THREADS, DIALECT_FITTING(bytes) < RESIDENT_BLOCKS ? DIALECT_FITTING(bytes) \
                                                                        : RESIDENT_BLOCKS)
#else
#define DIALECT_BOUNDS(bytes) __launch_bounds__(THREADS)
#endif

/* Only dynamic shared memory can pass 48 KB. The host reads its size from the module. */
extern __shared__ uint4 dialect_shared[];

#define DIALECT_ENTRY(name, shared_type, ...)                                            \
    extern "C" {                                                                         \
    __device__ u32 name##_shared_bytes = sizeof(shared_type);                            \
    __global__ void DIALECT_BOUNDS(sizeof(shared_type))                                  \
        name(u32 dialect_first, u32 dialect_blocks DIALECT_EACH(DECLARE, __VA_ARGS__)) { \
        name##_body((shared_type *)dialect_shared, dialect_first + blockIdx.x,           \
                    dialect_blocks DIALECT_EACH(PASS, __VA_ARGS__));                     \
    }                                                                                    \
    }

#define warp_ballot(condition) __ballot_sync(~0U, (condition) != 0)
#define warp_shuffle(value, lane) __shfl_sync(~0U, (u32)(value), (int)(lane))
#define warp_barrier() __syncwarp()

/* As dialect.h's, from which the compiler makes over twice as many instructions. */
#define warp_match dialect_match
INLINE u32 dialect_match(u32 value, u32 bits) {
    u32 same = ~0U;
    UNROLL
    for (u32 bit = 0; bit < bits; bit++) {
        u32 agreeing;
        asm volatile("{ .reg .pred set; .reg .b32 own;"
                     "and.b32 own, %1, %2; setp.ne.b32 set, own, 0;"
                     "vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                     : "=r"(agreeing)
                     : "r"(value), "r"(1U << bit));
        same &= agreeing;
    }
    return same;
}

INLINE f32 f32_of_f16_bits(u16 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

#if LOOK_BACK
#define device_fence() __threadfence()

INLINE void store_relaxed(u32 *address, u32 value) {
    asm volatile("st.relaxed.gpu.u32 [%0], %1;" : : "l"(address), "r"(value) : "memory");
}

INLINE void store_relaxed_64(u64 *address, u64 value) {
    asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
}

INLINE void store_release(u32 *address, u32 value) {
    asm volatile("st.release.gpu.u32 [%0], %1;" : : "l"(address), "r"(value) : "memory");
}

INLINE u32 load_relaxed(const u32 *address) {
    u32 value;
    asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    return value;
}

INLINE u64 load_relaxed_64(const u64 *address) {
    u64 value;
    asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
    return value;
}

INLINE u32 load_acquire(const u32 *address) {
    u32 value;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    return value;
}
#endif
