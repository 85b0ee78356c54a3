/* An array of any rank, strides and alignment gives what its contiguous copy gives. */
#include <stdlib.h>

#include "fixtures.h"
#include "suite/inputs.h"
#include "suite/random.h"

enum {
    ARENA_BYTES = 1 << 20,
    MAX_ELEMENTS = 8000
};

static akd_array random_array(struct random *random, const char *arena, int64_t *count) {
    const akd_type types[] = {AKD_U8, AKD_I16, AKD_F32, AKD_I64};
    akd_array array = {.type = types[random_below(random, 4)],
                       .rank = (int)random_below(random, 6),
                       .strided = true};
    int64_t unit = random_one_in(random, 4) ? 1 : (int64_t)akd_type_size(array.type);
    array.data = arena + ARENA_BYTES / 2 + unit * random_below(random, 8);
    *count = 1;
    for (int axis = array.rank - 1; axis >= 0; axis--) {
        int64_t packed = *count * (int64_t)akd_type_size(array.type);
        array.shape[axis] = 1 + random_below(random, array.rank < 3 ? 80 : 6);
        array.strides[axis] =
            random_one_in(random, 2) ? packed : unit * (random_below(random, 200) - 100);
        *count *= array.shape[axis];
    }
    return array;
}

static akd_array copy_plainly(const akd_array *array, int64_t count, char *copy) {
    size_t size = akd_type_size(array->type);
    for (int64_t flat = 0; flat < count; flat++) {
        const char *from = array->data;
        for (int64_t axis = array->rank - 1, rest = flat; axis >= 0; rest /= array->shape[axis--])
            from += rest % array->shape[axis] * array->strides[axis];
        memcpy(copy + (size_t)flat * size, from, size);
    }
    akd_array plain = *array;
    plain.data = copy;
    plain.strided = false;
    memset(plain.strides, 0, sizeof plain.strides);
    return plain;
}

TEST(any_layout_argsorts_like_its_contiguous_copy) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    static _Alignas(8) char private_arena[ARENA_BYTES], copy[MAX_ELEMENTS * 8];
    static int64_t expected[MAX_ELEMENTS], actual[MAX_ELEMENTS];
    void *shared_arena;
    assert_ok(akd_alloc(client, ARENA_BYTES, &shared_arena));
    input_fill(INPUT_ANY_BITS, AKD_U8, shared_arena, ARENA_BYTES, 1);
    input_fill(INPUT_ANY_BITS, AKD_U8, private_arena, ARENA_BYTES, 2);

    for (uint64_t seed = 0; seed < 1500; seed++) {
        struct random random = {seed};
        int64_t count;
        akd_array array = random_array(&random, seed % 3 ? private_arena : shared_arena, &count);
        akd_argsort_args args = {.size = sizeof args,
                                 .device = "local",
                                 .input = copy_plainly(&array, count, copy),
                                 .indices = expected};
        if (array.rank > 0 && !random_one_in(&random, 3))
            args.rows = akd_axis((int)random_below(&random, 2 * array.rank) - array.rank);
        assert_ok(akd_argsort(client, &args));
        args.device = seed % 3 == 1 ? "local" : "cpu";
        args.input = array;
        args.indices = actual;
        assert_ok(akd_argsort(client, &args));
        ck_assert_msg(memcmp(expected, actual, (size_t)count * sizeof *actual) == 0, "seed %d",
                      (int)seed);
    }
    akd_close(client);
    daemon_finish(&daemon);
}
