/* The suite's inputs, and akd's side of a race, through the public API. */
#include <string.h>

#include "bench.h"
#include "job.h"
#include "suite/inputs.h"

/* A device that hangs must not take the rest of a run with it. */
static const double TIMEOUT_SECONDS = 60;

static void *advance(const void *memory, int64_t bytes) {
    return memory ? (char *)memory + bytes : NULL;
}

bool bench_fill(const char *name, akd_type type, void *array, int64_t rows, int64_t length,
                uint64_t seed) {
    enum input_kind kind = 0;
    while (kind < INPUT_KINDS && strcmp(name, input_names[kind]) != 0)
        kind++;
    for (int64_t row = 0; kind < INPUT_KINDS && row < rows; row++)
        input_fill(kind, type, advance(array, row * length * type_size(type)), length,
                   (seed << 32) + (uint64_t)row);
    return kind < INPUT_KINDS;
}

static void ignore_device(const akd_device_info *device, void *context) {
    (void)device;
    (void)context;
}

akd_client *bench_connect(const char *socket, int64_t *threads) {
    akd_client *client = NULL;
    akd_daemon_info info = {.size = sizeof info};
    /* The list comes once the daemon has looked for GPUs, which would disturb a timing. */
    if (akd_connect(&(akd_options){.size = sizeof(akd_options), .socket = socket}, &client) !=
            AKD_OK ||
        akd_devices(client, ignore_device, NULL) != AKD_OK ||
        akd_daemon_status(client, &info) != AKD_OK) {
        akd_close(client);
        return NULL;
    }
    *threads = (int64_t)info.threads;
    return client;
}

static akd_array array_of(const struct bench_job *job, int64_t call) {
    switch (job->layout) {
    case BENCH_ROWS:
        return akd_matrix(job->type, job->input, job->rows, job->length);
    case BENCH_COLUMNS:
        return akd_matrix(job->type, job->input, job->length, job->rows);
    case BENCH_RAGGED:
        return akd_vector(job->type, job->input, job->offsets[job->rows]);
    default:
        return akd_vector(job->type, advance(job->input, call * job->length * type_size(job->type)),
                          job->length);
    }
}

static akd_rows rows_of(const struct bench_job *job) {
    if (job->layout == BENCH_RAGGED)
        return akd_ragged(job->offsets, job->rows);
    return job->layout == BENCH_FLAT ? (akd_rows){0} : akd_axis(job->layout == BENCH_ROWS);
}

#define ARGUMENTS(kind, ...)                                                            \
    &(kind) {                                                                           \
        .size = sizeof(kind), .device = device, .timeout = timeout, .profile = profile, \
        .input = array_of(job, call), .rows = rows_of(job), __VA_ARGS__                 \
    }

static akd_status run_call(akd_client *client, const char *device, const struct bench_job *job,
                           akd_profile *profile, int64_t call) {
    double timeout = profile ? TIMEOUT_SECONDS : 0;
    if (job->operation == BENCH_REDUCE) {
        int64_t size = type_size(akd_result_type(job->reduction, job->type));
        return akd_reduce(client, ARGUMENTS(akd_reduce_args, .reduction = job->reduction,
                                            .skip_nan = job->skip_nan,
                                            .output = advance(job->values, call * size)));
    }
    int64_t first = call * (job->operation == BENCH_TOPK ? job->k : job->length);
    void *values = advance(job->values, first * type_size(job->type));
    void *indices = advance(job->indices, first * job->index_size);
    akd_type index_type = job->index_size == sizeof(int32_t) ? AKD_I32 : AKD_I64;
    switch (job->operation) {
    case BENCH_SORT:
        return akd_sort(client, ARGUMENTS(akd_sort_args, .output = values));
    case BENCH_SCAN:
        return akd_scan(client, ARGUMENTS(akd_scan_args, .reduction = AKD_SUM, .output = values));
    case BENCH_ARGSORT:
        return akd_argsort(
            client, ARGUMENTS(akd_argsort_args, .index_type = index_type, .indices = indices));
    case BENCH_SORT_BY_KEY:
        return akd_sort_by_key(client, ARGUMENTS(akd_sort_by_key_args, .values = job->positions,
                                                 .value_size = (size_t)job->index_size,
                                                 .sorted_keys = values, .sorted_values = indices));
    default:
        return akd_topk(client, ARGUMENTS(akd_topk_args, .k = job->k, .index_type = index_type,
                                          .values = values, .indices = indices));
    }
}

static akd_status run_calls(akd_client *client, const char *device, const struct bench_job *job,
                            akd_profile *profile) {
    int64_t calls = job->layout == BENCH_FLAT ? job->rows : 1;
    akd_status status = AKD_OK;
    for (int64_t call = 0; call < calls && status == AKD_OK; call++)
        status = run_call(client, device, job, profile, call);
    return status;
}

akd_status bench_run(akd_client *client, const char *device, const struct bench_job *job,
                     struct bench_cost *cost) {
    if (!cost)
        return run_calls(client, device, job, NULL);
    akd_profile profile = {.size = sizeof profile};
    akd_status status = run_calls(client, device, job, &profile);
    *cost = (struct bench_cost){.run_us = profile.run_us,
                                .workspace_bytes = profile.workspace_bytes,
                                .kernel_count = profile.kernel_count};
    memcpy(cost->kernels, profile.kernels, sizeof cost->kernels);
    return status;
}

const char *bench_operation_names(void) {
#define NAME(constant, name, ...) #name " "
    return OPERATION_LIST(NAME);
#undef NAME
}
