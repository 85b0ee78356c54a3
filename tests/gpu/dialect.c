/* Each word of the dialect means the same on every driver. The devices are those in
 * AKD_TEST_DEVICES, with spaces between, or else every model of `sim`. */
#include <math.h>
#include <stdlib.h>

#include "rig.h"
#include "suite/random.h"

#define KEY_BITS 64
#include "common/key.h"

enum {
    THREADS = 128,
    BLOCKS = 7,
    COUNT = THREADS * BLOCKS
};

static const struct key_order order = {.infinity = 0x7ff0000000000000, .flip = ~(u64)0};
static _Alignas(16) u64 input[COUNT], output[COUNT];
static const char *entry;
static u32 width;

union word {
    u64 bits;
    double wide;
    u32 low_bits;
    float narrow;
};

static u64 bits(u32 at) {
    u64 value = input[at];
    u32 low = (u32)value;
    int counts = __builtin_popcount(low) | __builtin_popcountll(value) << 8 |
                 (low ? __builtin_clz(low) : 32) << 16 |
                 (value ? __builtin_clzll(value) : 64) << 24;
    u64 high = (u64)((unsigned __int128)value * ~value >> 64);
    return (u64)counts + high + key_encode(value, order) + BLOCKS;
}

static u64 floats(u32 at) {
    u64 value = input[at];
    union word narrow = {.low_bits = (u32)value & 0x80ffffff}, wide = {.wide = narrow.narrow};
    int exponent = (int)(value >> 10 & 0x1e), fraction = (int)(value & 0x3ff);
    float size =
        exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
    union word half = {.narrow = value & 0x8000 ? -size : size};
    return 2 * (value >> 12) + wide.bits + half.low_bits;
}

static u64 vectors(u32 at) {
    return at % 2 ? input[at] : (u32)input[at] | ((u8)input[at] + (input[at + 1] >> 48)) << 32;
}

static u64 block_folds(u32 at) {
    u64 below = 0, total = 0, most = 0;
    u32 least = UINT32_MAX;
    for (u32 other = at - at % THREADS, end = other + THREADS; other < end; other++) {
        below += other < at ? input[other] : 0;
        total += input[other];
        most = input[other] > most ? input[other] : most;
        least = ((u32)input[other] | 1) < least ? (u32)input[other] | 1 : least;
    }
    return (u32)below + below + most + least + (u32)total + 3 * total;
}

static u64 fold_atomically(u32 at, u64 all, u64 mask) {
    u64 sum = 0, least = all, most = 0, any = 0, every = all;
    for (u32 other = at - at % THREADS, end = other + THREADS; other < end; other++) {
        u64 value = input[other] & all;
        sum += value;
        least = (value | 1) < least ? value | 1 : least;
        most = value > most ? value : most;
        any |= value & mask;
        every &= value | mask;
    }
    return (u64[]){sum & all, least, most, any, every}[at % THREADS % 5];
}

static u64 atomics(u32 at) {
    return fold_atomically(at, UINT32_MAX, 0xf0f) + fold_atomically(at, UINT64_MAX, 0xf0f00000000);
}

static u64 warps(u32 at) {
    const u64 *lanes = input + at - at % width;
    u64 odd = 0, same = 0;
    for (u32 lane = 0; lane < width; lane++) {
        odd |= (lanes[lane] & 1) << lane;
        same |= (u64)(lanes[lane] % 8 == input[at] % 8) << lane;
    }
    int below = __builtin_popcountll(odd & (((u64)1 << at % width) - 1));
    u64 counts = odd + (u64)below + (u64)__builtin_ctzll(odd);
    return (u32)input[at ^ 1] + counts + same + lanes[input[at] % width];
}

static u64 look_back(u32 at) {
    return (u32)input[at] + (at < THREADS ? 0 : look_back(at - THREADS));
}

static void plan_probe(struct gpu_plan *plan, const struct gpu_job *job) {
    struct gpu_program program = rig_program("dialect.c", THREADS);
    program.defines[0] = (struct gpu_define){"KEY_BITS", 64};
    struct gpu_pointer words = gpu_scratch(plan, sizeof(u64) * (COUNT + 1));
    gpu_fill(plan, words, 0, sizeof(u64) * (COUNT + 1));
    gpu_launch(plan, &program, entry, BLOCKS, GPU_BUFFER(job->input[0]), GPU_BUFFER(job->output[0]),
               GPU_BUFFER(words), GPU_VALUE(struct key_order, order));
}

static void probe(struct gpu_backend *gpu, const char *name, u64 (*expected)(u32 at)) {
    struct failure failure;
    entry = name;
    assert_ok(rig_run_planner(gpu, plan_probe, input, output, sizeof input, &(struct profile){0},
                              &failure),
              &failure);
    u32 at = 0;
    while (at < COUNT && output[at] == expected(at))
        at++;
    ck_assert_msg(at == COUNT, "on %s, %s gives %#lx for thread %u, and not %#lx",
                  gpu->backend.description, name, output[at], at, expected(at));
}

TEST(every_word_means_the_same_on_every_device) {
    struct random random = {1};
    for (int at = 1; at < COUNT; at++)
        input[at] = random_bits(&random) >> (at % 3 ? 0 : at % 64);
    const char *chosen = getenv("AKD_TEST_DEVICES");
    char *devices = strdup(chosen ? chosen : "sim:0 sim:1 sim:2 sim:3 sim:4"), *rest = devices;
    for (const char *device; (device = strsep(&rest, " "));) {
        struct gpu_backend *gpu = rig_open(device);
        probe(gpu, "bits", bits);
        probe(gpu, "floats", floats);
        probe(gpu, "vectors", vectors);
        probe(gpu, "block_folds", block_folds);
        probe(gpu, "atomics", atomics);
        width = (u32)gpu->device->info.traits.warp_width;
        const char *asked = getenv("AKD_OPENCL_WARP");
        if (asked && gpu->device->driver == &opencl_driver)
            ck_assert_uint_eq(width, strtoul(asked, NULL, 10));
        if (width)
            probe(gpu, "warps", warps);
        if (gpu->device->info.traits.look_back)
            probe(gpu, "look_back", look_back);
        rig_close(gpu);
    }
    free(devices);
}
