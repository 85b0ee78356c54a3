/* A mistake gets a code, and a sentence that names it, with nothing written. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>

#include "fixtures.h"

static const int32_t numbers[6] = {5, 1, 4, 2, 6, 3};

static akd_client *local_client(void) {
    akd_client *client;
    assert_ok(akd_connect(&(akd_options){.size = sizeof(akd_options), .device = "local"}, &client));
    return client;
}

#define MATRIX .input = akd_matrix(AKD_I32, numbers, 2, 3)
#define VECTOR .input = akd_vector(AKD_I32, numbers, 6)
#define CALL(operation, ...) \
    akd_##operation(         \
        client, &(akd_##operation##_args){.size = sizeof(akd_##operation##_args), __VA_ARGS__})

TEST(a_wrong_shape_type_or_axis_is_named) {
    akd_client *client = local_client();
    int32_t out[6] = {0};
    assert_fails(CALL(sort, MATRIX, .rows = akd_axis(2), .output = out), AKD_BAD_ARGUMENT,
                 "axis is 2");
    assert_fails(CALL(sort, MATRIX, .rows = akd_axis(-3), .output = out), AKD_BAD_ARGUMENT,
                 "2 dimensions");
    assert_fails(CALL(sort, .input = akd_vector(99, numbers, 6), .output = out), AKD_BAD_TYPE,
                 "type is 99");
    assert_fails(CALL(sort, .input = akd_vector(AKD_I32, numbers, -1), .output = out),
                 AKD_BAD_ARGUMENT, "shape[0] is -1");
    assert_fails(CALL(sort, .input = akd_matrix(AKD_I32, numbers, INT64_MAX, 4), .output = out),
                 AKD_LIMIT, "2^40");
    assert_fails(CALL(sort, .input = {.type = AKD_I32, .rank = 9}, .output = out), AKD_BAD_ARGUMENT,
                 "rank is 9");
    assert_fails(CALL(sort, VECTOR, .timeout = NAN, .output = out), AKD_BAD_ARGUMENT,
                 "timeout is nan");
    ck_assert_mem_eq(out, (int32_t[6]){0}, sizeof out);
    akd_close(client);
}

TEST(a_missing_or_misplaced_operand_is_named) {
    akd_client *client = local_client();
    int64_t out[8];
    assert_fails(CALL(sort, VECTOR), AKD_BAD_ARGUMENT, "needs `output`");
    assert_fails(CALL(sort, .input = akd_vector(AKD_I32, NULL, 6), .output = out), AKD_BAD_ARGUMENT,
                 "needs `input`");
    assert_fails(CALL(topk, VECTOR, .k = 2), AKD_BAD_ARGUMENT, "`values` or `indices`");
    assert_fails(CALL(topk, VECTOR, .k = 2, .values = out, .indices = out), AKD_BAD_ARGUMENT,
                 "overlap");
    assert_fails(CALL(argsort, VECTOR, .indices = (char *)out + 4), AKD_BAD_ARGUMENT,
                 "not aligned");
    assert_fails(CALL(sort_by_key, VECTOR, .values = numbers, .sorted_values = out),
                 AKD_BAD_ARGUMENT, "value_size is 0");
    assert_fails(akd_sort(client, NULL), AKD_BAD_ARGUMENT, "akd_sort_args is NULL");
    assert_fails(akd_sort(NULL, &(akd_sort_args){.size = sizeof(akd_sort_args)}), AKD_BAD_ARGUMENT,
                 "`client`");
    akd_close(client);
}

TEST(a_wrong_k_or_index_type_is_named) {
    akd_client *client = local_client();
    int64_t out[8];
    assert_fails(CALL(topk, VECTOR, .k = 7, .indices = out), AKD_BAD_ARGUMENT,
                 "k is 7, but a row has only 6");
    assert_fails(CALL(topk, VECTOR, .k = -1, .indices = out), AKD_BAD_ARGUMENT, "k is -1");
    assert_fails(CALL(argsort, VECTOR, .index_type = AKD_F32, .indices = out), AKD_BAD_TYPE,
                 "index_type is f32");
    assert_fails(CALL(argsort, .input = akd_vector(AKD_U8, numbers, (INT64_C(1) << 31) + 1),
                      .index_type = AKD_I32, .indices = out),
                 AKD_BAD_ARGUMENT, "cannot hold");
    akd_close(client);
}

TEST(wrong_offsets_are_named) {
    akd_client *client = local_client();
    int32_t out[6];
    const int64_t falling[] = {0, 4, 3}, beyond[] = {0, 7}, empty[] = {0, 0, 6};
    assert_fails(CALL(sort, VECTOR, .rows = akd_ragged(falling, 2), .output = out),
                 AKD_BAD_ARGUMENT, "offsets[2] is 3");
    assert_fails(CALL(sort, VECTOR, .rows = akd_ragged(beyond, 1), .output = out), AKD_BAD_ARGUMENT,
                 "offsets[1] is 7");
    assert_fails(CALL(sort, VECTOR, .rows = akd_ragged(NULL, 1), .output = out), AKD_BAD_ARGUMENT,
                 "needs `offsets`");
    assert_fails(
        CALL(reduce, VECTOR, .rows = akd_ragged(empty, 2), .reduction = AKD_MIN, .output = out),
        AKD_BAD_ARGUMENT, "row 0 is empty");
    akd_close(client);
}

TEST(a_reduction_with_no_answer_says_why) {
    akd_client *client = local_client();
    const int64_t large[] = {INT64_MAX, 1, -2};
    int64_t out;
    assert_fails(CALL(reduce, .input = akd_vector(AKD_I64, large, 2), .output = &out), AKD_OVERFLOW,
                 "wrap");
    assert_ok(CALL(reduce, .input = akd_vector(AKD_I64, large, 3), .output = &out));
    ck_assert_int_eq(out, INT64_MAX - 1);
    assert_fails(
        CALL(reduce, .input = akd_vector(AKD_I64, large, 0), .reduction = AKD_MAX, .output = &out),
        AKD_BAD_ARGUMENT, "`initial`");
    assert_fails(CALL(reduce, .input = akd_vector(AKD_TIME, large, 2), .output = &out),
                 AKD_BAD_TYPE, "sum does not take");
    assert_fails(CALL(reduce, VECTOR, .reduction = 10, .output = &out), AKD_BAD_ARGUMENT,
                 "reduction 10");
    assert_fails(CALL(reduce, VECTOR, .result_type = AKD_F32, .output = &out), AKD_BAD_TYPE,
                 "result_type is f32");
    akd_close(client);
}

#define assert_refused(call, words) assert_fails(call, AKD_BAD_ARGUMENT, words)

TEST(rows_that_would_be_ignored_are_refused) {
    akd_client *client = local_client();
    int64_t out[6] = {0};
    assert_refused(CALL(reduce, MATRIX, .rows.axis = -1, .output = out), "`along_axis` is not set");
    assert_refused(CALL(sort, MATRIX, .rows = {.along_axis = true, .count = 1}, .output = out),
                   "not both");
    assert_refused(CALL(take, VECTOR, .rows = akd_ragged(out, 1)), "take takes no offsets");
    akd_array square = akd_matrix(AKD_F32, numbers, 2, 2);
    assert_refused(CALL(matmul, .input = square, .right = square, .rows.axis = 1), "no axis");
    assert_refused(CALL(nearest, .input = square, .rows.axis = 1), "last axis");
    assert_refused(CALL(nearest, .input = square, .rows.count = 1), "last axis");
    akd_close(client);
}

TEST(lengths_and_strides_that_would_be_ignored_are_refused) {
    akd_client *client = local_client();
    int64_t out[6];
    akd_array no_rank = {.data = numbers, .type = AKD_I32, .shape = {6}};
    assert_refused(CALL(reduce, .input = no_rank, .output = out),
                   "shape[0] is set, but its rank is 0");
    akd_array square = akd_matrix(AKD_F32, numbers, 2, 2), turned = square;
    turned.strides[1] = 8;
    assert_refused(CALL(sort, .input = turned, .output = out), "`strided` is not");
    assert_refused(CALL(matmul, .input = square, .right = turned, .output = out),
                   "the right factor's strides[1] is set");
    assert_refused(CALL(put, .name = "turned", .input = turned), "`strided` is not");
    akd_close(client);
}

TEST(keys_and_variables_that_would_be_ignored_are_refused) {
    akd_client *client = local_client();
    int64_t out[6];
    assert_refused(CALL(lexsort, VECTOR, .keys[1] = {AKD_I32, numbers}, .indices = out),
                   "keys[1] is set, but keys[0] is not");
    akd_variable both[] = {{"x", AKD_I32, numbers, 6, AKD_ARRAY},
                           {"x", AKD_I32, numbers, 1, AKD_SCALAR}};
    assert_refused(CALL(mapreduce, .expression = {"x", 6, both, 2}, .output = out),
                   "two variables are called \"x\"");
    assert_refused(CALL(mapreduce, .expression = {"i", 6, both, -1}, .output = out),
                   "variable_count is -1");
    both[0].role = 1 << 24;
    assert_refused(CALL(mapreduce, .expression = {"x", 6, both, 1}, .output = out), "role is");
    akd_close(client);
}

TEST(a_struct_from_a_newer_header_works_until_it_sets_a_new_field) {
    akd_client *client = local_client();
    int32_t out[6];
    struct {
        akd_sort_args known;
        int64_t added;
    } newer = {{.size = sizeof newer, VECTOR, .output = out}, 0};
    assert_ok(akd_sort(client, &newer.known));
    newer.added = 1;
    assert_fails(akd_sort(client, &newer.known), AKD_BAD_ARGUMENT, "sets a field");
    newer.known.size = 0;
    assert_fails(akd_sort(client, &newer.known), AKD_BAD_ARGUMENT, "sizeof(akd_sort_args)");
    akd_close(client);
}

TEST(a_named_device_never_falls_back) {
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    int32_t out[6];
    assert_fails(CALL(sort, VECTOR, .device = "tpu", .output = out), AKD_NO_DEVICE,
                 "\"tpu\" is not a device");
    assert_fails(CALL(sort, VECTOR, .device = "opencl:x", .output = out), AKD_NO_DEVICE,
                 "is not a device");
    assert_fails(CALL(sort, VECTOR, .device = "opencl:63", .output = out), AKD_NO_DEVICE,
                 "there is no opencl:63");
    assert_fails(CALL(sort, VECTOR, .device = "a\nb", .output = out), AKD_NO_DEVICE, "\"a?b\"");
    assert_ok(CALL(sort, VECTOR, .device = "CPU", .output = out));
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(a_reserved_option_must_be_zero) {
    akd_client *client;
    assert_refused(akd_connect(&(akd_options){.size = sizeof(akd_options), .reserved = 1}, &client),
                   "`reserved` is 1");
}

TEST(an_unknown_instruction_set_is_refused) {
    akd_client *client;
    setenv("AKD_ISA", "sse9", 1);
    assert_fails(akd_connect(NULL, &client), AKD_BAD_ARGUMENT, "AKD_ISA is \"sse9\"");
}

TEST(the_callers_rounding_mode_changes_nothing_and_is_kept) {
    akd_client *client = local_client();
    const double terms[] = {1, 0x1p-60};
    double sum;
    fesetround(FE_UPWARD);
    assert_ok(CALL(reduce, .input = akd_vector(AKD_F64, terms, 2), .output = &sum));
    volatile double one = 1, small = 0x1p-60, callers = one + small;
    fesetround(FE_TONEAREST);
    ck_assert(sum == 1 && callers > 1);
    akd_close(client);
}
