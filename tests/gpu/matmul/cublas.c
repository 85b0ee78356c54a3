/* Matrix products through the stand-in for cuBLAS, and those that are left to the kernel. */
#include "operations/matmul.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "job_check.h"
#include "rig.h"
#include "suite/case.h"

/* Just enough terms for the library, and more than one of the kernel's tiles. */
enum {
    BATCH = 2,
    ROWS = 130,
    DEPTH = 59,
    COLUMNS = 137
};

static const struct product_case {
    akd_type type, result_type;
    int64_t left[3], right[3]; /* strides */
    double beta;
    int calls; /* of the library's */
} products[] = {
    {AKD_F32, AKD_F32, {9000, DEPTH, 1}, {9000, COLUMNS, 1}, 0, 1},
    {AKD_F64, AKD_F64, {9000, 1, ROWS + 1}, {0, COLUMNS + 2, 1}, -2, 1},
    {AKD_F16, AKD_F16, {0, DEPTH + 1, 1}, {9000, 1, DEPTH}, 0.5, 1},
    {AKD_F16, AKD_F32, {9000, 1, ROWS}, {9000, 1, DEPTH + 3}, 1, 1},
    {AKD_BF16, AKD_BF16, {9000, DEPTH, 1}, {9000, COLUMNS, 1}, 1, 0},
    {AKD_F32, AKD_F32, {9000, DEPTH, 1}, {9000, COLUMNS, -1}, 0, 0},
};

static akd_status run_job(void *gpu, const struct job *job, struct failure *failure) {
    return rig_run(gpu, *job, &(struct profile){0}, failure);
}

static struct operand factor(akd_type type, int64_t rows, int64_t columns,
                             const int64_t strides[3]) {
    return (struct operand){.type = type,
                            .outer = BATCH,
                            .length = rows,
                            .inner = columns,
                            .outer_stride = strides[0],
                            .stride = strides[1],
                            .inner_stride = strides[2]};
}

static void describe(const struct product_case *product, int64_t rows, struct test_case *test) {
    *test =
        (struct test_case){.job = {.operation = OPERATION_MATMUL,
                                   .matmul = {0.75, product->beta},
                                   .input = {factor(product->type, rows, DEPTH, product->left),
                                             factor(product->type, DEPTH, COLUMNS, product->right)},
                                   .output[0].type = product->result_type},
                           .kind = INPUT_FEW_DISTINCT};
}

/* Checks the product against the reference, and gives the lines of the log that are `line`. */
static int count_after(const struct product_case *product, int64_t rows, const char *line) {
    const char *path = rig_set_path("STANDIN_LOG");
    struct test_case test;
    describe(product, rows, &test);
    struct gpu_backend *gpu = rig_open("cuda");
    struct failure failure;
    assert_ok(trial_run(&(struct suite_subject){.run = run_job, .context = gpu}, &test,
                        &gpu->dry_run_pool, &failure),
              &failure);
    rig_close(gpu);

    FILE *log = fopen(path, "r");
    ck_assert_ptr_nonnull(log);
    int count = 0;
    for (char text[128]; fgets(text, sizeof text, log);)
        count += strcmp(text, line) == 0;
    fclose(log);
    return count;
}

TEST_EACH(the_library_takes_what_it_can_and_the_kernel_the_rest, COUNT_OF(products)) {
    ck_assert_int_eq(count_after(&products[_i], ROWS, "multiply\n"), products[_i].calls);
}

TEST(a_small_product_loads_no_library) {
    ck_assert_int_eq(count_after(products, 2, "blas\n"), 0);
}

TEST(the_library_can_be_turned_off) {
    setenv("AKD_GPU_BLAS", "0", true);
    ck_assert_int_eq(count_after(products, ROWS, "blas\n"), 0);
}

static void *prepare_product(void *gpu) {
    struct backend *backend = gpu;
    struct test_case test;
    describe(products, ROWS, &test);
    struct failure failure;
    assert_ok(job_check(&test.job, &failure), &failure);
    assert_ok(backend->prepare(backend, &test.job, &failure), &failure);
    return NULL;
}

TEST(the_library_loads_as_a_product_is_prepared_while_other_jobs_run) {
    const char *path = rig_set_path("STANDIN_BLAS_GATE");
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    struct gpu_backend *gpu = rig_open("cuda");
    pthread_t preparer;
    ck_assert_int_eq(pthread_create(&preparer, NULL, prepare_product, gpu), 0);
    FILE *gate = fopen(path, "we"); /* returns once the library has begun to start */
    ck_assert_ptr_nonnull(gate);
    rig_measure(gpu, rig_job(OPERATION_SORT, AKD_U32, 1, 100), INPUT_UNIFORM);
    fclose(gate);
    pthread_join(preparer, NULL);
    rig_close(gpu);
}
