/* NVIDIA's CUB, on one job at a time whose arrays stay on the device. */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/version.cuh>
#include <functional>
#include <vector>
#if __has_include(<cub/device/device_topk.cuh>)
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#define HAS_TOPK
#endif

#include "bench.h"

/* As CUB's calls do, this gives only the size of its scratch when that is null. */
using algorithm = std::function<cudaError_t(void *scratch, size_t &bytes)>;

static struct {
    std::vector<void *> allocations;
    cudaError_t error;
    algorithm run;
    void *values, *scratch;
    int *indices;
    size_t scratch_bytes, value_bytes, index_bytes;
} loaded;

static void note(cudaError_t error) {
    if (loaded.error == cudaSuccess)
        loaded.error = error;
}

static const char *problem() {
    return loaded.error == cudaSuccess ? nullptr : cudaGetErrorString(loaded.error);
}

/* Starts as `contents`, if there are any. */
template <typename Element> static Element *allocate(size_t count, const void *contents = nullptr) {
    void *memory = nullptr;
    note(cudaMalloc(&memory, count * sizeof(Element)));
    loaded.allocations.push_back(memory);
    if (memory && contents)
        note(cudaMemcpy(memory, contents, count * sizeof(Element), cudaMemcpyHostToDevice));
    return static_cast<Element *>(memory);
}

static const int *multiples_of(int step, size_t count) {
    std::vector<int> numbers(count);
    for (size_t at = 0; at < count; at++)
        numbers[at] = static_cast<int>(at) * step;
    return allocate<int>(count, numbers.data());
}

#define ALGORITHM(function, ...) \
    [=](void *scratch, size_t &bytes) { return cub::function(scratch, bytes, __VA_ARGS__); }

/* What CUB has for f32 alone here, since each instance is slow to compile. */
static algorithm choose_for_floats(const bench_job &job, const float *input, float *values) {
    int count = static_cast<int>(job.rows * job.length), rows = static_cast<int>(job.rows);
    int *indices = loaded.indices;
    if (job.operation == BENCH_SORT) {
        const int *offsets = multiples_of(static_cast<int>(job.length), size_t(rows) + 1);
        return ALGORITHM(DeviceSegmentedSort::SortKeys, input, values, count, rows, offsets,
                         offsets + 1);
    }
    if (rows > 1)
        return nullptr;
    if (job.operation == BENCH_ARGSORT) {
        const int *positions = multiples_of(1, size_t(count));
        return ALGORITHM(DeviceRadixSort::SortPairs, input, values, positions, indices, count);
    }
    if (job.operation == BENCH_REDUCE && job.reduction == AKD_SUM)
        return ALGORITHM(DeviceReduce::Sum, input, values, count);
    if (job.operation == BENCH_REDUCE && job.reduction == AKD_MAX)
        return ALGORITHM(DeviceReduce::Max, input, values, count);
    if (job.operation == BENCH_SCAN)
        return ALGORITHM(DeviceScan::InclusiveSum, input, values, count);
#ifdef HAS_TOPK
    namespace execution = cuda::execution;
    auto any_order = execution::require(execution::determinism::not_guaranteed,
                                        execution::output_ordering::unsorted);
    int k = static_cast<int>(job.k);
    if (job.operation == BENCH_TOPK)
        return ALGORITHM(DeviceTopK::MaxPairs, input, values, cuda::make_counting_iterator(0),
                         indices, count, k, any_order);
#endif
    return nullptr;
}

template <typename Key> static algorithm choose(const bench_job &job) {
    size_t count = size_t(job.rows * job.length), kept = size_t(job.rows * job.k);
    const Key *input = allocate<Key>(count, job.input);
    Key *values = allocate<Key>(kept);
    loaded.values = values;
    loaded.value_bytes = kept * sizeof(Key);
    loaded.index_bytes = job.indices ? kept * sizeof(int) : 0;
    loaded.indices = job.indices ? allocate<int>(kept) : nullptr;
    if (job.operation == BENCH_SORT && job.rows == 1)
        return ALGORITHM(DeviceRadixSort::SortKeys, input, values, static_cast<int>(count));
    if constexpr (std::is_same_v<Key, float>)
        return choose_for_floats(job, input, values);
    return nullptr;
}

int bench_cub_version() {
    return CUB_MAJOR_VERSION * 10000 + CUB_MINOR_VERSION * 100 + CUB_SUBMINOR_VERSION;
}

void bench_cub_unload() {
    for (void *memory : loaded.allocations)
        cudaFree(memory);
    loaded = {};
    cudaGetLastError();
}

bool bench_cub_load(int device, const bench_job *job) {
    bench_cub_unload();
    if (job->rows * job->length > INT32_MAX)
        return false;
    note(cudaSetDevice(device));
    loaded.run = job->type == AKD_F32   ? choose<float>(*job)
                 : job->type == AKD_I32 ? choose<int32_t>(*job)
                 : job->type == AKD_I64 ? choose<int64_t>(*job)
                                        : nullptr;
    if (!loaded.run)
        return false;
    if (!problem())
        note(loaded.run(nullptr, loaded.scratch_bytes));
    loaded.scratch = allocate<char>(loaded.scratch_bytes + 1);
    return true;
}

const char *bench_cub_run() {
    if (!problem())
        note(loaded.run(loaded.scratch, loaded.scratch_bytes));
    note(cudaDeviceSynchronize());
    return problem();
}

const char *bench_cub_fetch(const bench_job *job) {
    if (job->values)
        note(cudaMemcpy(job->values, loaded.values, loaded.value_bytes, cudaMemcpyDeviceToHost));
    if (job->indices)
        note(cudaMemcpy(job->indices, loaded.indices, loaded.index_bytes, cudaMemcpyDeviceToHost));
    return problem();
}

double bench_cub_copy(int device, size_t bytes, int copies) {
    bench_cub_unload();
    note(cudaSetDevice(device));
    char *from = allocate<char>(bytes), *to = allocate<char>(bytes);
    cudaEvent_t start = nullptr, end = nullptr;
    note(cudaEventCreate(&start));
    note(cudaEventCreate(&end));
    /* The first copy is not timed. */
    for (int copy = 0; copy <= copies && !problem(); copy++) {
        note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice));
        note(cudaEventRecord(copy == 0 ? start : end));
    }
    float milliseconds = 0;
    note(cudaDeviceSynchronize());
    note(cudaEventElapsedTime(&milliseconds, start, end));
    cudaEventDestroy(start);
    cudaEventDestroy(end);
    double seconds = problem() ? -1 : milliseconds / 1e3;
    bench_cub_unload();
    return seconds;
}
