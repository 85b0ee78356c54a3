#include <stdlib.h>

#include "fixtures.h"
#include "suite/inputs.h"
#include "suite/random.h"

enum {
    COUNT = 3700001
};

TEST_EACH(pieces_of_any_size_give_the_bits_of_the_whole, 20) {
    struct random random = {(uint64_t)_i};
    akd_type type = _i < 10 ? AKD_F64 : AKD_I16;
    akd_reduction reduction = (akd_reduction)(_i % 10);
    size_t size = akd_type_size(type);
    char *elements = malloc(COUNT * size);
    input_fill(reduction == AKD_PROD ? INPUT_NEAR_ONE : INPUT_SOME_NAN, type, elements, COUNT, 1);
    akd_client *client;
    assert_ok(akd_connect(NULL, &client));
    uint64_t whole = 0, pieced = 0;
    akd_reduce_args args = {.size = sizeof args,
                            .device = "local",
                            .input = akd_vector(type, elements, 0),
                            .reduction = reduction,
                            .skip_nan = true,
                            .output = &whole};
    akd_accumulator *accumulator;
    assert_ok(akd_accumulator_open(client, &args, &accumulator));

    for (int64_t done = 0, piece; done < COUNT; done += piece) {
        piece = 2 + random_below(&random, random_one_in(&random, 2) ? 100 : COUNT / 3);
        piece = piece < COUNT - done ? piece : COUNT - done;
        assert_ok(akd_accumulator_add(accumulator, elements + (size_t)done * size, piece));
        assert_ok(akd_accumulator_result(accumulator, &pieced));
        args.input.shape[0] = done + piece;
        assert_ok(akd_reduce(client, &args));
        ck_assert_uint_eq(pieced, whole);
    }
    akd_accumulator_close(accumulator);
    akd_close(client);
    free(elements);
}

TEST(the_max_of_no_pieces_needs_initial) {
    akd_client *client;
    assert_ok(akd_connect(NULL, &client));
    int32_t initial = 7, result = 0;
    akd_reduce_args args = {.size = sizeof args, .input.type = AKD_I32, .reduction = AKD_MAX};
    akd_accumulator *without, *with;
    assert_ok(akd_accumulator_open(client, &args, &without));
    assert_fails(akd_accumulator_result(without, &result), AKD_BAD_ARGUMENT, "needs `initial`");
    args.initial = &initial;
    assert_ok(akd_accumulator_open(client, &args, &with));
    assert_ok(akd_accumulator_result(with, &result));
    ck_assert_int_eq(result, 7);
    akd_accumulator_close(without);
    akd_accumulator_close(with);
    akd_close(client);
}

static akd_accumulator *open_at(akd_client *client, const akd_reduce_args *args, int64_t position) {
    akd_accumulator *accumulator;
    assert_ok(akd_accumulator_open(client, args, &accumulator));
    assert_ok(akd_accumulator_seek(accumulator, position));
    return accumulator;
}

/* Cuts the stretch in two at random, `depth` times over, and joins the parts through states. */
static akd_accumulator *add_stretch(akd_client *client, const akd_reduce_args *args,
                                    struct random *random, int64_t start, int64_t end, int depth) {
    if (depth == 0) {
        akd_accumulator *accumulator = open_at(client, args, start);
        const char *elements = args->input.data;
        elements += (size_t)start * akd_type_size(args->input.type);
        assert_ok(akd_accumulator_add(accumulator, elements, end - start));
        return accumulator;
    }
    int64_t middle = start + (random_below(random, end - start + 1) >> random_below(random, 3) * 5);
    akd_accumulator *left = add_stretch(client, args, random, start, middle, depth - 1);
    akd_accumulator *right = add_stretch(client, args, random, middle, end, depth - 1);
    akd_accumulator_state state;
    assert_ok(akd_accumulator_save(right, &state));
    akd_accumulator_close(right);
    assert_ok(akd_accumulator_add_saved(left, &state));
    return left;
}

TEST_EACH(saved_stretches_give_the_bits_of_the_whole, 6) {
    static const akd_reduction reductions[] = {AKD_SUM, AKD_PROD, AKD_ARGMAX};
    int64_t count = _i < 3 ? COUNT / 2 : 5000;
    double *elements = malloc((size_t)count * sizeof *elements);
    input_fill(INPUT_NEAR_ONE, AKD_F64, elements, count, 1);
    akd_client *client;
    assert_ok(akd_connect(NULL, &client));
    uint64_t whole, joined;
    akd_reduce_args args = {.size = sizeof args,
                            .device = "local",
                            .input = akd_vector(AKD_F64, elements, count),
                            .reduction = reductions[_i % 3],
                            .output = &whole};
    akd_accumulator *all = add_stretch(client, &args, &(struct random){(uint64_t)_i}, 0, count, 5);
    assert_ok(akd_accumulator_result(all, &joined));
    assert_ok(akd_reduce(client, &args));
    ck_assert_uint_eq(joined, whole);
    akd_accumulator_close(all);
    akd_close(client);
    free(elements);
}

TEST(any_type_with_any_options_has_the_outcome_of_the_whole) {
    enum {
        CASES = 4000,
        LONGEST = 4000
    };
    static uint64_t elements[LONGEST];
    struct random random = {1};
    akd_client *client;
    assert_ok(akd_connect(&(akd_options){.size = sizeof(akd_options), .device = "local"}, &client));
    int answered = 0;
    for (int number = 0; number < CASES; number++) {
        akd_type type = (akd_type)(AKD_BOOL + number % AKD_TIME);
        int64_t count = random_below(&random, LONGEST) >> random_below(&random, 3) * 5;
        uint64_t initial = random_bits(&random) >> random_below(&random, 64), whole = 0, joined = 0;
        input_fill((enum input_kind)random_below(&random, INPUT_KINDS), type, elements, count,
                   random_bits(&random));
        if (type == AKD_BOOL)
            input_vary_bools(elements, count, 2, random_bits(&random));
        akd_reduce_args args = {.size = sizeof args,
                                .input = akd_vector(type, elements, count),
                                .reduction = (akd_reduction)random_below(&random, 10),
                                .skip_nan = random_one_in(&random, 2),
                                .wrap = random_one_in(&random, 2),
                                .initial = random_one_in(&random, 2) ? &initial : NULL,
                                .output = &whole};
        if (random_one_in(&random, 4))
            args.result_type = (akd_type)(AKD_BOOL + random_below(&random, AKD_TIME));

        akd_accumulator *all;
        akd_status status = akd_accumulator_open(client, &args, &all);
        if (status == AKD_OK) {
            akd_accumulator_close(all);
            all = add_stretch(client, &args, &random, 0, count, 2);
            status = akd_accumulator_result(all, &joined);
            akd_accumulator_close(all);
        }
        ck_assert_msg(akd_reduce(client, &args) == status && (status != AKD_OK || joined == whole),
                      "case %d: the %s of %s", number, akd_reduction_name(args.reduction),
                      akd_type_name(type));
        answered += status == AKD_OK;
    }
    ck_assert_int_gt(answered, CASES / 2);
    akd_close(client);
}

TEST(a_saved_state_must_follow_on_and_have_the_same_arguments) {
    akd_client *client;
    assert_ok(akd_connect(NULL, &client));
    akd_reduce_args sum = {.size = sizeof sum, .input.type = AKD_I32}, max = sum;
    max.reduction = AKD_MAX;
    akd_accumulator *first = open_at(client, &sum, 0), *later = open_at(client, &sum, 5);
    akd_accumulator *other = open_at(client, &max, 5);
    akd_accumulator_state state;
    int64_t result;
    assert_ok(akd_accumulator_add(later, &(int32_t){1}, 1));
    assert_ok(akd_accumulator_save(later, &state));
    assert_fails(akd_accumulator_add_saved(first, &state), AKD_BAD_ARGUMENT, "starts at 5");
    assert_fails(akd_accumulator_add_saved(other, &state), AKD_BAD_ARGUMENT, "these arguments");
    assert_fails(akd_accumulator_result(later, &result), AKD_BAD_ARGUMENT, "starts at 0");
    assert_fails(akd_accumulator_seek(later, 0), AKD_BAD_ARGUMENT, "once it has elements");
    assert_fails(akd_accumulator_seek(first, -1), AKD_BAD_ARGUMENT, "position is -1");
    akd_accumulator_close(first);
    akd_accumulator_close(later);
    akd_accumulator_close(other);
    akd_close(client);
}
