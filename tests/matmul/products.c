/* akd_matmul: its arguments, the ways that it cuts a product up, and its copy of OpenBLAS. */
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/float_bits.h"
#include "common/matmul.h"
#include "element_types.h"
#include "suite/inputs.h"
#include "test_daemon.h"

static const float left[] = {1, 2, 3, 4, 5, 6}, right[] = {1, 0, 0, 1, 10, 100};

static akd_client *local_client(void) {
    akd_client *client;
    assert_ok(akd_connect(&(akd_options){.size = sizeof(akd_options), .device = "local"}, &client));
    return client;
}

static akd_matmul_args product_of(const float *one, const float *other, const int64_t sizes[3],
                                  float *output) {
    return (akd_matmul_args){.size = sizeof(akd_matmul_args),
                             .input = akd_matrix(AKD_F32, one, sizes[0], sizes[1]),
                             .right = akd_matrix(AKD_F32, other, sizes[1], sizes[2]),
                             .output = output};
}

static akd_matmul_args small_product(float output[4]) {
    return product_of(left, right, (int64_t[]){2, 3, 2}, output);
}

static float *random_floats(int64_t count, uint64_t seed) {
    float *values = malloc((size_t)count * sizeof *values);
    ck_assert_ptr_nonnull(values);
    input_fill(INPUT_UNIFORM, AKD_F32, values, count, seed);
    return values;
}

TEST(the_output_may_be_the_addend) {
    akd_client *client = local_client();
    float sums[] = {1, 2, 3, 4};
    akd_matmul_args args = small_product(sums);
    args.alpha = &(double){2};
    args.beta = -1;
    args.addend = sums;
    assert_ok(akd_matmul(client, &args));
    ck_assert(sums[0] == 61 && sums[1] == 602 && sums[2] == 125 && sums[3] == 1206);
    akd_close(client);
}

TEST(mistakes_are_named) {
    akd_client *client = local_client();
    float sums[4];
    akd_matmul_args args;
#define assert_refused(change, status, words) \
    args = small_product(sums);               \
    change;                                   \
    assert_fails(akd_matmul(client, &args), status, words)
    assert_refused(args.right.shape[0] = 2, AKD_BAD_ARGUMENT, "cannot multiply 2 x 3 by 2 x 2");
    assert_refused(args.right.shape[1] = -1, AKD_BAD_ARGUMENT, "shape[1] is -1");
    assert_refused(args.right.shape[1] = INT64_MAX, AKD_LIMIT, "2^40 elements");
    assert_refused(args.right.rank = 1, AKD_BAD_ARGUMENT, "ranks 2 and 1");
    assert_refused(args.right.type = AKD_F64, AKD_BAD_TYPE, "f32 and f64");
    assert_refused(args.right.type = args.input.type = AKD_I32, AKD_BAD_TYPE, "not i32");
    assert_refused(args.result_type = AKD_F16, AKD_BAD_TYPE, "result_type f16");
    assert_refused(args.right.data = NULL, AKD_BAD_ARGUMENT, "needs `right`");
    assert_refused(args.beta = 1, AKD_BAD_ARGUMENT, "needs `addend`");
    assert_refused(args.beta = 1e300, AKD_BAD_ARGUMENT, "beta is 1e+300");
    assert_refused(args.alpha = &(double){NAN}, AKD_BAD_ARGUMENT, "alpha is nan");
    assert_refused(args.rows = akd_axis(0), AKD_BAD_ARGUMENT, "no axis");
    assert_refused((args.right.strided = true, args.right.strides[0] = 6), AKD_BAD_ARGUMENT,
                   "a stride of 6 bytes");
    assert_refused((args.right.strided = true, args.right.strides[0] = INT64_MIN), AKD_BAD_ARGUMENT,
                   "leaves all memory");
    args = small_product(sums);
    args.input = (akd_array){left, AKD_F32, 3, {2, 1, 3}, false, {0}};
    args.right = (akd_array){right, AKD_F32, 3, {0, 3, 1}, false, {0}};
    assert_fails(akd_matmul(client, &args), AKD_BAD_ARGUMENT, "2 x 1 x 3 by 0 x 3 x 1");
    akd_close(client);
}

TEST(a_missing_library_says_what_to_install_and_is_looked_for_again) {
    akd_client *client = local_client();
    float sums[4];
    akd_matmul_args args = small_product(sums);
    setenv("AKD_OPENBLAS", "/nowhere/libopenblas.so.0", true);
    assert_fails(akd_matmul(client, &args), AKD_NO_DEVICE, "install libopenblas0-pthread");
    setenv("AKD_OPENBLAS", "libm.so.6", true);
    assert_fails(akd_matmul(client, &args), AKD_NO_DEVICE, "something else");
    unsetenv("AKD_OPENBLAS");
    assert_ok(akd_matmul(client, &args));
    akd_close(client);
}

TEST(a_product_that_a_gpu_does_not_offer_fails_with_no_device) {
    const int64_t depth = (1 << 26) + 1;
    struct test_daemon daemon = daemon_start_with("");
    akd_client *client = daemon_client(&daemon, "sim");
    void *untouched;
    float sum;
    assert_ok(akd_alloc(client, (size_t)depth * sizeof(float), &untouched));
    akd_matmul_args args = product_of(untouched, untouched, (int64_t[]){1, depth, 1}, &sum);
    assert_fails(akd_matmul(client, &args), AKD_NO_DEVICE, "a depth of 2^26");
    akd_close(client);
    daemon_finish(&daemon);
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(tasks);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

TEST(openblas_starts_no_thread_and_the_environment_stays) {
    setenv("AKD_THREADS", "1", true);
    setenv("OPENBLAS_NUM_THREADS", "2", true);
    int threads = count_threads();
    akd_client *client = local_client();
    const int64_t side = 300;
    float *values = random_floats(2 * side * side, 1);
    akd_matmul_args args =
        product_of(values, values, (int64_t[]){side, side, side}, values + side * side);
    assert_ok(akd_matmul(client, &args));
    ck_assert_int_eq(count_threads(), threads);
    ck_assert_str_eq(getenv("OPENBLAS_NUM_THREADS"), "2");
    free(values);
    akd_close(client);
}

/* Rows, depth and columns: tiles and slices, stretches, both at once, and a vector on each side. */
static const int64_t cut_sizes[][3] = {{1100, 1030, 1050}, {20, 90001, 30}, {3, 1200000, 2},
                                       {3001, 1500, 1},    {1, 3001, 1500}, {1, 3000000, 1}};

TEST_EACH(a_cut_product_is_right_and_the_same_on_any_threads, COUNT_OF(cut_sizes)) {
    const int64_t *sizes = cut_sizes[_i], depth = sizes[1], columns = sizes[2];
    const int64_t count = sizes[0] * columns;
    float *one = random_floats(sizes[0] * depth, 1), *other = random_floats(depth * columns, 2);
    float *addend = random_floats(3 * count, 3), *alone = addend + count, *shared = alone + count;
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, "cpu");
    akd_matmul_args args = product_of(one, other, sizes, shared);
    args.addend = addend;
    args.beta = 64;
    assert_ok(akd_matmul(client, &args));
    args.device = "local";
    args.output = alone;
    assert_ok(akd_matmul(client, &args));
    ck_assert(memcmp(alone, shared, (size_t)count * sizeof *alone) == 0);

    for (int64_t cell = count - 1; cell >= 0; cell -= 1 + count / 997) {
        double sum = args.beta * addend[cell];
        for (int64_t at = 0; at < depth; at++)
            sum += (double)one[cell / columns * depth + at] * other[at * columns + cell % columns];
        /* Under a typical term, so that a missing one shows. */
        ck_assert_double_eq_tol(alone[cell], sum, 0.02);
    }
    free(one);
    free(other);
    free(addend);
    akd_close(client);
    daemon_finish(&daemon);
}

static atomic_bool should_stop;

static void *multiply_on(void *client) {
    float sums[4];
    akd_matmul_args args = small_product(sums);
    while (!should_stop)
        if (akd_matmul(client, &args) != AKD_OK || sums[3] != 605)
            abort();
    return NULL;
}

TEST(a_child_can_multiply_though_another_thread_was_at_the_fork) {
    akd_client *client = local_client();
    float sums[4];
    akd_matmul_args args = small_product(sums);
    assert_ok(akd_matmul(client, &args));
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, multiply_on, client), 0);
    for (int turn = 0; turn < 10; turn++) {
        sums[0] = 0;
        pid_t child = fork();
        if (child == 0)
            _exit(akd_matmul(client, &args) != AKD_OK || sums[0] != 31);
        ck_assert_int_eq(exit_status_of(child), 0);
    }
    should_stop = true;
    pthread_join(thread, NULL);
    akd_close(client);
}

TEST(sums_round_to_16_bits_as_every_other_result_does) {
    const u32 endings[] = {0, 1, 0xfff};
    for (akd_type type = AKD_F16; type <= AKD_BF16; type++) {
        struct element_format format = {16, KIND_FLOAT, type == AKD_F16 ? 10 : 7};
        for (u32 turn = 0; turn < COUNT_OF(endings) << 20; turn++) {
            u32 bits = turn << 12 | endings[turn >> 20];
            if (narrow_f32_bits(bits, format.fraction_bits) !=
                float_round(float_widen(bits, type_format(AKD_F32)), 0, format))
                ck_abort_msg("0x%x rounds wrongly to %s", bits, type_name(type));
        }
    }
}
