/* The dialect on OpenCL C 1.2 or 3.0, with sub-groups for warps where there are any. OpenCL does
 * not promise what look-back needs. */
#pragma OPENCL FP_CONTRACT OFF

typedef uchar u8;
typedef char i8;
typedef ushort u16;
typedef short i16;
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
typedef float f32;
typedef uint4 dialect_vector;

#define GLOBAL __global
#define SHARED __local
#define INLINE static inline __attribute__((always_inline))
#define NO_UNROLL _Pragma("unroll 1")
#define DIALECT_BODY_PREFIX INLINE

/* PoCL gains no registers by unrolling, and takes minutes over unrolled code between barriers. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define UNROLL NO_UNROLL
#else
#define UNROLL _Pragma("unroll")
#endif

#if WARP_WIDTH
#define DIALECT_WARP_SIZE __attribute__((intel_reqd_sub_group_size(WARP_WIDTH)))
#define warp_ballot(condition) ((lane_mask)as_ulong(sub_group_ballot((condition) != 0).xy))
#define warp_shuffle(value, lane) sub_group_shuffle((u32)(value), (u32)(lane) % WARP_WIDTH)
#define warp_barrier() sub_group_barrier(CLK_LOCAL_MEM_FENCE)
#else
#define DIALECT_WARP_SIZE
#endif

/* The host has no pointers into a buffer, so each comes with an offset. */
#define RECEIVE_BUFFER(type, name, left) , GLOBAL u8 *name, i64 name##_at_byte
#define RECEIVE_VALUE DECLARE_VALUE
#define LOCATE_BUFFER(type, name, left) , (GLOBAL type *)(name + name##_at_byte)
#define LOCATE_VALUE PASS_VALUE

#define DIALECT_ENTRY(name, shared_type, ...)                                                  \
    __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) DIALECT_WARP_SIZE void name( \
        u32 dialect_first, u32 dialect_blocks DIALECT_EACH(RECEIVE, __VA_ARGS__)) {            \
        SHARED shared_type dialect_shared __attribute__((aligned(16)));                        \
        name##_body(&dialect_shared, dialect_first + (u32)get_group_id(0),                     \
                    dialect_blocks DIALECT_EACH(LOCATE, __VA_ARGS__));                         \
    }

#define thread_index() ((u32)get_local_id(0))
#ifdef POCL_DEVICE_ADDRESS_BITS
/* Where a branch is all that follows a barrier, PoCL 3 may take it once for the whole block. */
#define block_barrier()                                      \
    do {                                                     \
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
        __asm__ volatile("");                                \
    } while (0)
#else
#define block_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

#define global_add(address, value) atomic_add(address, (u32)(value))
#define global_min(address, value) atomic_min(address, (u32)(value))
#define global_max(address, value) atomic_max(address, (u32)(value))
#define global_or(address, value) atomic_or(address, (u32)(value))
#define global_and(address, value) atomic_and(address, (u32)(value))

#if HAS_ATOMICS_64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define global_add_64(address, value) atom_add(address, (u64)(value))
#define global_min_64(address, value) atom_min(address, (u64)(value))
#define global_max_64(address, value) atom_max(address, (u64)(value))
#define global_or_64(address, value) atom_or(address, (u64)(value))
#define global_and_64(address, value) atom_and(address, (u64)(value))
#endif

#include "device/dialect/shared_atomics.h"

#define count_ones(value) popcount((u32)(value))
#define count_ones_64(value) ((u32)popcount((u64)(value)))
#define leading_zeros(value) clz((u32)(value))
#define leading_zeros_64(value) ((u32)clz((u64)(value)))
#define multiply_high_64(one, other) mul_hi((u64)(one), (u64)(other))

#define fused_32(one, other, addend) fma(one, other, addend)
#define fused_64(one, other, addend) fma(one, other, addend)
#define f32_of_bits(bits) as_float((u32)(bits))
#define bits_of_f32(value) as_uint((f32)(value))

INLINE f32 f32_of_f16_bits(u16 bits) {
    return vload_half(0, (const half *)&bits);
}

#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;

INLINE f64 f64_of_f32_bits(u32 bits) {
#if FLUSHES_F32
    if ((bits & 0x7f800000) == 0)
        return (f64)(bits & 0x7fffff) * (bits >> 31 ? -0x1p-149 : 0x1p-149);
#endif
    return f32_of_bits(bits);
}
#endif
