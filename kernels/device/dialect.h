/* The kernel dialect: C that compiles as CUDA, HIP, OpenCL C and plain C. A kernel file includes
 * this first, and no system header. It keeps to what C99 and C++ share: no designated initialisers,
 * no compound literals, no implicit casts from void *.
 *
 * The host defines these, before the planner's own parameters:
 *
 *   THREADS          threads in a block: a multiple of 32, and of WARP_WIDTH
 *   WARP_WIDTH       32, 64, or 0 where the device has no warp operations
 *   LOOK_BACK        1 where a block may wait for one that started before it
 *   HAS_F64          1 where there is `f64`. It is never flushed, and never fused
 *   FLUSHES_F32      1 where an f32 subnormal may become zero
 *   HAS_ATOMICS_64   1 where there are the atomics that end in _64
 *
 * Types      bool, u8 to u64, i8 to i64, f32, f64, vector16, lane_mask
 * Words      GLOBAL and SHARED qualify what a pointer points to. INLINE begins a function.
 *            UNROLL or NO_UNROLL goes before a loop.
 *
 * Entry      KERNEL(name, shared_type, BUFFER(type, name), VALUE(type, name), ...) { body }
 *            The body has its 1 to 20 parameters, and `SHARED shared_type *shared`, which starts
 *            as garbage on a 16-byte boundary. A VALUE may be a struct, with no bool or pointer.
 *            Defining RESIDENT_BLOCKS before this header asks CUDA to fit as many on each
 *            multiprocessor, by using fewer registers.
 *
 * Place      thread_index(); and in a KERNEL's own body, block_index() and block_count()
 * Barrier    block_barrier() orders shared and global memory within the block. Every thread must
 *            reach the same one.
 *
 * Atomics    Relaxed, on u32, and each returns the old value: shared_OP(SHARED u32 *, value) and
 *            global_OP(GLOBAL u32 *, value), for OP in add, min, max, or, and. With
 *            HAS_ATOMICS_64, shared_OP_64 and global_OP_64 on u64.
 *
 * Warps      Only where WARP_WIDTH is not 0. Every lane must reach the same call.
 *            warp_ballot(condition)        a lane_mask
 *            warp_match(value, bits)       the lanes that have this value, which is below 2^bits
 *            warp_shuffle(value, lane)     that lane's u32; warp_shuffle_64 for a u64
 *            warp_barrier()                orders shared memory within the warp; the others do not
 *            and lane_index(), warp_index(), lanes_below(), lane_count() and first_lane(), below
 *
 * Look-back  Only where LOOK_BACK is 1, on global memory. Blocks start in any order, so number the
 *            tiles with global_add, and wait only for a lower number. Let 0 mean "not yet".
 *            store_relaxed, load_relaxed   u32, or u64 with _64: flag and value in one word
 *            store_release, load_acquire   a u32 flag that guards this thread's other accesses
 *            device_fence()                orders this thread's accesses for the whole device
 *
 * Vectors    load_vector(GLOBAL const void *) and store_vector(GLOBAL void *, vector16), at a
 *            multiple of 16 bytes. misalignment(pointer) is the address modulo 16.
 *
 * Fused      fused_32(one, other, addend) and fused_64 multiply and add with one rounding
 * Bits       count_ones, leading_zeros (32 for 0), and both with _64; multiply_high_64
 * Floats     f64_of_bits, bits_of_f64, f32_of_bits, bits_of_f32. A device may flush an f32
 *            subnormal, but f64_of_f32_bits and f32_of_f16_bits are exact. */
#ifndef AKD_DIALECT
#define AKD_DIALECT

#define NO_SHARED u32

/* A parameter list is expanded several times. DIALECT_EACH(USE, list) gives
 * USE_BUFFER(type, name, left) or USE_VALUE(type, name, left) for each, with `left` falling to 1.
 */
#define BUFFER(type, name) (_BUFFER, type, name)
#define VALUE(type, name) (_VALUE, type, name)

#define DIALECT_OPEN(kind, type, name) kind, type, name
#define DIALECT_JOIN(use, left, kind, type, name) use##kind(type, name, left)
#define DIALECT_SPLIT(...) DIALECT_JOIN(__VA_ARGS__)
#define DIALECT_USE(use, left, item) DIALECT_SPLIT(use, left, DIALECT_OPEN item)
#define DIALECT_1(use, item) DIALECT_USE(use, 1, item)
#define DIALECT_2(use, item, ...) DIALECT_USE(use, 2, item) DIALECT_1(use, __VA_ARGS__)
#define DIALECT_3(use, item, ...) DIALECT_USE(use, 3, item) DIALECT_2(use, __VA_ARGS__)
#define DIALECT_4(use, item, ...) DIALECT_USE(use, 4, item) DIALECT_3(use, __VA_ARGS__)
#define DIALECT_5(use, item, ...) DIALECT_USE(use, 5, item) DIALECT_4(use, __VA_ARGS__)
#define DIALECT_6(use, item, ...) DIALECT_USE(use, 6, item) DIALECT_5(use, __VA_ARGS__)
#define DIALECT_7(use, item, ...) DIALECT_USE(use, 7, item) DIALECT_6(use, __VA_ARGS__)
#define DIALECT_8(use, item, ...) DIALECT_USE(use, 8, item) DIALECT_7(use, __VA_ARGS__)
#define DIALECT_9(use, item, ...) DIALECT_USE(use, 9, item) DIALECT_8(use, __VA_ARGS__)
#define DIALECT_10(use, item, ...) DIALECT_USE(use, 10, item) DIALECT_9(use, __VA_ARGS__)
#define DIALECT_11(use, item, ...) DIALECT_USE(use, 11, item) DIALECT_10(use, __VA_ARGS__)
#define DIALECT_12(use, item, ...) DIALECT_USE(use, 12, item) DIALECT_11(use, __VA_ARGS__)
#define DIALECT_13(use, item, ...) DIALECT_USE(use, 13, item) DIALECT_12(use, __VA_ARGS__)
#define DIALECT_14(use, item, ...) DIALECT_USE(use, 14, item) DIALECT_13(use, __VA_ARGS__)
#define DIALECT_15(use, item, ...) DIALECT_USE(use, 15, item) DIALECT_14(use, __VA_ARGS__)
#define DIALECT_16(use, item, ...) DIALECT_USE(use, 16, item) DIALECT_15(use, __VA_ARGS__)
#define DIALECT_17(use, item, ...) DIALECT_USE(use, 17, item) DIALECT_16(use, __VA_ARGS__)
#define DIALECT_18(use, item, ...) DIALECT_USE(use, 18, item) DIALECT_17(use, __VA_ARGS__)
#define DIALECT_19(use, item, ...) DIALECT_USE(use, 19, item) DIALECT_18(use, __VA_ARGS__)
#define DIALECT_20(use, item, ...) DIALECT_USE(use, 20, item) DIALECT_19(use, __VA_ARGS__)
#define DIALECT_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, count, ...) \
    DIALECT_##count
#define DIALECT_EACH(use, ...)                                                                    \
    DIALECT_PICK(__VA_ARGS__, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, \
                 1, 0)                                                                            \
    (use, __VA_ARGS__)

#define DECLARE_BUFFER(type, name, left) , GLOBAL type *name
#define DECLARE_VALUE(type, name, left) , type name
#define PASS_BUFFER(type, name, left) , name
#define PASS_VALUE(type, name, left) , name

/* The host cuts a grid that is too large for the device into several launches, so an entry is told
 * where its launch lies in the grid. */
#define DIALECT_BODY(name, shared_type, ...)                        \
    void name##_body(SHARED shared_type *shared, u32 dialect_block, \
                     u32 dialect_blocks DIALECT_EACH(DECLARE, __VA_ARGS__))
#define DIALECT_KERNEL(name, shared_type, ...)                        \
    DIALECT_BODY_PREFIX DIALECT_BODY(name, shared_type, __VA_ARGS__); \
    DIALECT_ENTRY(name, shared_type, __VA_ARGS__)                     \
    DIALECT_BODY_PREFIX DIALECT_BODY(name, shared_type, __VA_ARGS__)
#define KERNEL DIALECT_KERNEL
#define block_index() (dialect_block + 0)
#define block_count() (dialect_blocks + 0)

#if defined(__HIPCC_RTC__)
#include "device/dialect/hip.h"
#elif defined(__CUDACC_RTC__)
#include "device/dialect/cuda.h"
#elif defined(__OPENCL_VERSION__)
#include "device/dialect/opencl.h"
#elif defined(ON_CPU)
#include "device/dialect/cpu.h"
#else
#include "device/dialect/sim.h"
#endif

#if !HAS_F64
#define AKD_NO_F64
#elif !FLUSHES_F32 && !defined(ON_CPU)
/* The device's own conversion gives float_round()'s bits. A CPU's depends on the caller's modes. */
#define AKD_ROUNDS_F32
#endif

#include "common/float_bits.h"

/* Index it with constants, as in an unrolled loop, and it stays in registers. */
typedef union {
    u8 as_u8[16];
    u16 as_u16[8];
    u32 as_u32[4];
    u64 as_u64[2];
    dialect_vector whole;
} vector16;

INLINE vector16 load_vector(GLOBAL const void *address) {
    vector16 vector;
    vector.whole = *(GLOBAL const dialect_vector *)address;
    return vector;
}

INLINE void store_vector(GLOBAL void *address, vector16 vector) {
    *(GLOBAL dialect_vector *)address = vector.whole;
}

INLINE u32 misalignment(GLOBAL const void *address) {
    return (u32)((size_t)address % sizeof(vector16));
}

/* Fails the job through the word that the planner got from gpu_fault_word. The lowest row wins. */
INLINE void report_fault(GLOBAL u64 *word, u64 row) {
#if HAS_ATOMICS_64
    global_min_64(word, row);
#else
    global_min((GLOBAL u32 *)word, row >> 32 ? ~0U : (u32)row);
    global_and((GLOBAL u32 *)word + 1, 0);
#endif
}

#if WARP_WIDTH
#define WARPS (THREADS / WARP_WIDTH)

typedef PASTE(u, WARP_WIDTH) lane_mask;

INLINE u32 lane_index(void) {
    return thread_index() % WARP_WIDTH;
}

INLINE u32 warp_index(void) {
    return thread_index() / WARP_WIDTH;
}

INLINE lane_mask lanes_below(void) {
    return ((lane_mask)1 << lane_index()) - 1;
}

INLINE u32 lane_count(lane_mask lanes) {
    return WARP_WIDTH == 32 ? count_ones((u32)lanes) : count_ones_64(lanes);
}

/* WARP_WIDTH if there is none. */
INLINE u32 first_lane(lane_mask lanes) {
    return lane_count(~lanes & (lanes - 1));
}

#ifndef warp_shuffle_64
INLINE u64 warp_shuffle_64(u64 value, u32 lane) {
    u32 high = warp_shuffle((u32)(value >> 32), lane);
    return (u64)high << 32 | warp_shuffle((u32)value, lane);
}
#endif

#ifndef warp_match
/* NVIDIA's own match instruction takes time for each distinct value, so ballots are faster. */
INLINE lane_mask warp_match(u32 value, u32 bits) {
    lane_mask same = ~(lane_mask)0;
    UNROLL
    for (u32 bit = 0; bit < bits; bit++) {
        bool set = (value & 1U << bit) != 0;
        lane_mask voters = warp_ballot(set);
        same &= set ? voters : ~voters;
    }
    return same;
}
#endif
#endif

#endif
