#include "rig.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/sources.h"
#include "job_check.h"
#include "operations/ordering.h"
#include "reference/reference.h"
#include "run.h"

extern const struct embedded_file test_kernel_files[];

struct gpu_backend *rig_open(const char *device) {
    char driver[16];
    size_t length = strcspn(device, ":");
    snprintf(driver, sizeof driver, "%.*s", (int)length, device);
    struct backend *backend;
    struct failure failure;
    int index = device[length] ? atoi(device + length + 1) : 0;
    assert_ok(gpu_open(driver, index, &backend, &failure), &failure);
    return (struct gpu_backend *)backend;
}

void rig_close(struct gpu_backend *gpu) {
    gpu->backend.close(&gpu->backend);
}

static char scratch_folder[] = P_tmpdir "/akd-test-XXXXXX";
static pid_t scratch_owner;

static int remove_file(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    if (getpid() == scratch_owner)
        nftw(scratch_folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

const char *rig_set_path(const char *variable) {
    if (!scratch_owner) {
        scratch_owner = getpid();
        ck_assert(mkdtemp(scratch_folder) && atexit(remove_scratch) == 0);
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch_folder, variable);
    ck_assert_int_eq(setenv(variable, path, 1), 0);
    return getenv(variable);
}

struct job rig_job(enum operation operation, akd_type type, int64_t rows, int64_t length) {
    return (struct job){.operation = operation,
                        .input[0] = {.type = type,
                                     .outer = rows,
                                     .length = length,
                                     .inner = 1,
                                     .outer_stride = length,
                                     .stride = 1,
                                     .inner_stride = 1}};
}

static akd_status run_on(struct backend *backend, struct job job, struct profile *profile,
                         struct failure *failure) {
    TRY(job_check(&job, failure));
    struct block_pool pool;
    block_pool_init(&pool, 0);
    *profile = (struct profile){0};
    akd_status status = run_here(backend, &pool, &job, NULL, profile, failure);
    block_pool_trim(&pool);
    return status;
}

akd_status rig_run(struct gpu_backend *gpu, struct job job, struct profile *profile,
                   struct failure *failure) {
    return run_on(&gpu->backend, job, profile, failure);
}

static char *allocate(int64_t bytes) {
    char *memory = calloc(1, (size_t)bytes + 1);
    ck_assert_ptr_nonnull(memory);
    return memory;
}

#define ALIGNMENT INT64_C(16)

struct profile rig_measure(struct gpu_backend *gpu, struct job job, enum input_kind kind) {
    struct failure failure;
    assert_ok(job_check(&job, &failure), &failure);
    char *input = allocate(job.input->bytes), *payload = allocate(job.input[SORT_PAYLOAD].bytes);
    input_fill(kind, job.input->type, input, job.input->bytes / type_size(job.input->type), 1);
    input_fill(INPUT_ANY_BITS, AKD_U8, payload, job.input[SORT_PAYLOAD].bytes, 2);
    job.input->data = input + job.input->lead;
    job.input[SORT_PAYLOAD].data = job.input[SORT_PAYLOAD].bytes ? payload : NULL;
    struct job expected = job;
    char *outputs = allocate(2 * job_output_bytes(&job) + 2 * ALIGNMENT * JOB_MAX_OUTPUTS),
         *next = outputs;
    FOR_EACH_OUTPUT (slot, &job) {
        int64_t room = divide_up(job.operands[slot].bytes, ALIGNMENT) * ALIGNMENT;
        job.operands[slot].data = room ? next : NULL;
        expected.operands[slot].data = room ? next + room : NULL;
        next += 2 * room;
    }

    struct profile profile;
    assert_ok(run_on(&reference_backend, expected, &profile, &failure), &failure);
    assert_ok(rig_run(gpu, job, &profile, &failure), &failure);
    FOR_EACH_OUTPUT (slot, &job) {
        size_t bytes = (size_t)job.operands[slot].bytes;
        const void *found = job.operands[slot].data, *right = expected.operands[slot].data;
        ck_assert_msg(!found || !right || memcmp(found, right, bytes) == 0,
                      "%s is wrong on %s input", job_operand_name(&job, slot), input_names[kind]);
    }
    free(outputs);
    free(input);
    free(payload);
    return profile;
}

double rig_traffic(struct gpu_backend *sim, struct job job, enum input_kind kind) {
    struct profile profile = rig_measure(sim, job, kind);
    ck_assert_uint_gt(profile.traffic_bytes, 0);
    return (double)profile.traffic_bytes /
           (double)(job_elements(&job) * type_size(job.input->type));
}

struct gpu_program rig_program(const char *file, int threads) {
    const struct embedded_file *found = embedded_file(test_kernel_files, file);
    ck_assert_ptr_nonnull(found);
    return (struct gpu_program){.file = file, .threads = threads, .text = found->text};
}

akd_status rig_run_planner(struct gpu_backend *gpu, gpu_planner *planner, const void *input,
                           void *result, int64_t bytes, struct profile *profile,
                           struct failure *failure) {
    struct job job = rig_job(OPERATION_SORT, AKD_U8, 1, bytes);
    job.input->data = (void *)input;
    job.output->data = result;
    gpu->target.planner = planner;
    akd_status status = rig_run(gpu, job, profile, failure);
    gpu->target.planner = NULL;
    return status;
}
