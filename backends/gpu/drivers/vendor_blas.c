/* The two libraries have the same calls, and number their constants differently. */
#include "gpu/drivers/vendor_blas.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/drivers/cuda_like.h"

enum {
    /* cudaDataType and hipDataType. */
    TYPE_F32 = 0,
    TYPE_F64 = 1,
    TYPE_F16 = 2,
    TYPE_BF16 = 14
};

struct blas_api {
    const struct driver *driver;
    const char *create, *destroy, *set_stream, *set_mode;
    int mode;
    int op_n, op_t, algorithm, no_memory;
    int compute_type_16, compute_type_32, compute_type_64; /* by the factors' bits */
};

/* CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION keeps partial sums in f32. The pedantic compute
 * types rule out TF32 and emulation. */
static const struct blas_api cublas = {.driver = &cuda_driver,
                                       .create = "cublasCreate_v2",
                                       .destroy = "cublasDestroy_v2",
                                       .set_stream = "cublasSetStream_v2",
                                       .set_mode = "cublasSetMathMode",
                                       .mode = 16,
                                       .op_n = 0,
                                       .op_t = 1,
                                       .algorithm = -1,
                                       .no_memory = 3,
                                       .compute_type_16 = 68,
                                       .compute_type_32 = 69,
                                       .compute_type_64 = 71};

/* HIPBLAS_ATOMICS_NOT_ALLOWED makes results repeat. TF32 is off unless it is asked for. */
static const struct blas_api hipblas = {.driver = &hip_driver,
                                        .create = "hipblasCreate",
                                        .destroy = "hipblasDestroy",
                                        .set_stream = "hipblasSetStream",
                                        .set_mode = "hipblasSetAtomicsMode",
                                        .mode = 0,
                                        .op_n = 111,
                                        .op_t = 112,
                                        .algorithm = 160,
                                        .no_memory = 2,
                                        .compute_type_16 = 2,
                                        .compute_type_32 = 2,
                                        .compute_type_64 = 7};

/* The best first. cuBLAS runs on any later driver, and hipBLAS on its own release of ROCm. */
static const struct blas_release {
    const struct blas_api *api;
    const char *file, *gemm;
    int first_version, end_version; /* as the driver gives them */
} releases[] = {
    {&cublas, "libcublas.so.13", "cublasGemmStridedBatchedEx", 13000, INT32_MAX},
    {&cublas, "libcublas.so.12", "cublasGemmStridedBatchedEx", 12000, INT32_MAX},
    {&hipblas, "libhipblas.so.3", "hipblasGemmStridedBatchedEx", 70000000, 80000000},
    {&hipblas, "libhipblas.so.2", "hipblasGemmStridedBatchedEx_v2", 60000000, 70000000},
};

void vendor_blas_close(struct vendor_blas *blas) {
    if (blas->handle)
        blas->calls.destroy(blas->handle);
    blas->handle = NULL;
}

/* The acceptor for library_search. */
static akd_status start(void *library, void *context, struct failure *failure) {
    struct cuda_like_device *gpu = context;
    struct vendor_blas *blas = &gpu->blas;
    const struct blas_api *api = blas->release->api;
    const struct symbol symbols[] = {
        {api->create, offsetof(struct vendor_blas_calls, create)},
        {api->destroy, offsetof(struct vendor_blas_calls, destroy)},
        {api->set_stream, offsetof(struct vendor_blas_calls, set_stream)},
        {api->set_mode, offsetof(struct vendor_blas_calls, set_mode)},
        {blas->release->gemm, offsetof(struct vendor_blas_calls, gemm)},
        {0}};
    TRY(library_bind(library, symbols, &blas->calls, failure));
    void *handle;
    int code = blas->calls.create(&handle);
    blas->handle = code ? NULL : handle;
    code = code ? code : blas->calls.set_stream(handle, blas->stream = gpu->streams[QUEUE_COMPUTE]);
    code = code ? code : blas->calls.set_mode(handle, api->mode);
    if (code == 0)
        return AKD_OK;
    vendor_blas_close(blas);
    return fail(failure, code == api->no_memory ? AKD_NO_MEMORY : AKD_NO_DEVICE,
                "%s could not start (error %d)", blas->release->file, code);
}

/* A library that lacks memory fails the job, since that may pass, and results must not depend on
 * it. */
static akd_status find_library(struct cuda_like_device *gpu, struct failure *failure) {
    const char *wanted = secure_getenv("AKD_GPU_BLAS");
    struct failure problem = {0};
    int version = 0;
    if (!wanted || strcmp(wanted, "0") != 0)
        gpu->vendor->calls->version(&version);
    TRY(cuda_like_check(gpu->vendor, gpu->vendor->enter(gpu), "use the card", failure));
    for (size_t at = 0; at < sizeof releases / sizeof *releases && !gpu->blas.handle; at++) {
        const struct blas_release *release = gpu->blas.release = &releases[at];
        if (release->api->driver == gpu->device.driver && version >= release->first_version &&
            version < release->end_version &&
            !library_search(release->file, start, gpu, &problem) && problem.status == AKD_NO_MEMORY)
            return fail(failure, AKD_NO_MEMORY, "%s: the card is full", problem.message);
    }
    gpu->blas.was_searched_for = true;
    return AKD_OK;
}

akd_status cuda_like_load_blas(struct gpu_device *device, struct failure *failure) {
    struct cuda_like_device *gpu = (struct cuda_like_device *)device;
    pthread_mutex_lock(&gpu->blas.lock);
    akd_status status = gpu->blas.was_searched_for ? AKD_OK : find_library(gpu, failure);
    pthread_mutex_unlock(&gpu->blas.lock);
    return status;
}

static int code_of(akd_type type) {
    return type == AKD_F64   ? TYPE_F64
           : type == AKD_F32 ? TYPE_F32
           : type == AKD_F16 ? TYPE_F16
                             : TYPE_BF16;
}

akd_status cuda_like_gemm(struct gpu_device *device, const struct gemm *gemm,
                          const struct device_address operands[GEMM_OPERANDS],
                          struct failure *failure) {
    struct cuda_like_device *gpu = (struct cuda_like_device *)device;
    struct vendor_blas *blas = &gpu->blas;
    if (!blas->handle)
        return fail(failure, AKD_NO_DEVICE, "there is no BLAS for %s", device->driver->name);
    TRY(cuda_like_check(gpu->vendor, gpu->vendor->enter(gpu), "use the card", failure));
    void *stream = gpu->streams[QUEUE_COMPUTE];
    if (stream != blas->stream && blas->calls.set_stream(blas->handle, stream) != 0)
        return fail(failure, AKD_NO_DEVICE, "%s refused the stream", blas->release->file);
    blas->stream = stream;
    /* BLAS adds the product to its C. */
    int64_t cells = (int64_t)gemm->m * gemm->n;
    struct device_copy addend = {COPY_WITHIN_DEVICE, operands[GEMM_RESULT], operands[GEMM_ADDEND],
                                 (size_t)(gemm->batch * cells * type_size(gemm->result_type))};
    if (addend.from.memory)
        TRY(cuda_like_copy(device, QUEUE_COMPUTE, &addend, failure));

    const struct blas_api *api = blas->release->api;
    int type = code_of(gemm->factor_type);
    float alpha = (float)gemm->alpha, beta = (float)gemm->beta;
    int code = blas->calls.gemm(
        blas->handle, gemm->a.is_transposed ? api->op_t : api->op_n,
        gemm->b.is_transposed ? api->op_t : api->op_n, gemm->m, gemm->n, gemm->k,
        type == TYPE_F64 ? (const void *)&gemm->alpha : &alpha, cuda_like_pointer(operands[GEMM_A]),
        type, gemm->a.leading_dimension, gemm->a.stride, cuda_like_pointer(operands[GEMM_B]), type,
        gemm->b.leading_dimension, gemm->b.stride,
        type == TYPE_F64 ? (const void *)&gemm->beta : &beta,
        cuda_like_pointer(operands[GEMM_RESULT]), code_of(gemm->result_type), gemm->m, cells,
        gemm->batch,
        type == TYPE_F64   ? api->compute_type_64
        : type == TYPE_F32 ? api->compute_type_32
                           : api->compute_type_16,
        api->algorithm);
    if (code == api->no_memory)
        return fail(failure, AKD_NO_MEMORY, "%s found the card full", blas->release->file);
    /* It may lack the type on this chip. If the card is lost, the next call will say so. */
    return code ? fail(failure, AKD_NO_DEVICE, "%s refused the product (error %d)",
                       blas->release->file, code)
                : AKD_OK;
}
