#include "fixtures.h"

#include <stdlib.h>

#include "simd/isa.h"
#include "suite/random.h"

void fill_shuffled(uint32_t *keys, int64_t count, uint64_t seed) {
    struct random random = {seed};
    for (int64_t at = 0; at < count; at++) {
        int64_t other = random_below(&random, at + 1);
        keys[at] = (uint32_t)at;
        keys[at] = keys[other];
        keys[other] = (uint32_t)at;
    }
}

bool is_counting(const uint32_t *keys, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        if (keys[at] != at)
            return false;
    return true;
}

uint32_t *shared_keys(akd_client *client, int64_t count) {
    void *keys;
    assert_ok(akd_alloc(client, (size_t)count * sizeof(uint32_t), &keys));
    fill_shuffled(keys, count, 1);
    return keys;
}

uint32_t *resident_keys(akd_client *client, int64_t count) {
    uint32_t *shuffled = shared_keys(client, count);
    void *keys;
    assert_ok(akd_share(client, "sim", shuffled, (size_t)count * sizeof *shuffled, &keys));
    akd_free(client, shuffled);
    return keys;
}

akd_sort_args sort_args(const uint32_t *keys, int64_t count, uint32_t *sorted) {
    return (akd_sort_args){
        .size = sizeof(akd_sort_args), .input = akd_vector(AKD_U32, keys, count), .output = sorted};
}

bool sorts_rightly(akd_client *client, int64_t count, uint64_t seed) {
    uint32_t *keys = calloc(2 * (size_t)count, sizeof *keys);
    if (!keys)
        return false;
    fill_shuffled(keys, count, seed);
    akd_sort_args args = sort_args(keys, count, keys + count);
    bool right = akd_sort(client, &args) == AKD_OK && is_counting(keys + count, count);
    free(keys);
    return right;
}

void compile_sort(const char *device, int64_t count) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, device);
    ck_assert_msg(sorts_rightly(client, count, 1), "%s", akd_last_error());
    akd_close(client);
    daemon_finish(&daemon);
}

void use_isa(int isa) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    skip_unless(isa <= (int)isa_best(), names[isa]);
    setenv("AKD_ISA", names[isa], 1);
}

akd_reduce_args endless_args(void) {
    enum {
        ROWS = 1 << 12,
        ROW_LENGTH = 1 << 26
    };
    static const double one = 1;
    static double products[ROWS];
    akd_reduce_args args = {.size = sizeof args,
                            .input = akd_matrix(AKD_F64, &one, ROWS, ROW_LENGTH),
                            .rows = akd_axis(1),
                            .reduction = AKD_PROD,
                            .output = products};
    args.input.strided = true;
    return args;
}

akd_job *submit_endless(akd_client *client) {
    akd_reduce_args args = endless_args();
    akd_job *job;
    assert_ok(akd_submit_reduce(client, &args, &job));
    return job;
}
