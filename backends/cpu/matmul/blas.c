/* OpenBLAS starts its threads as it loads, unless its environment says otherwise, and the program
 * may be using a copy of its own with threads. So akd's copy goes into a new namespace of the
 * loader's, with a second libc whose environment akd can set without touching the program's, and an
 * OpenMP of one thread in place of a second real runtime. */
#include "cpu/matmul/blas.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cpu/matmul/blas_search.h"
#include "pages.h"

/* From cblas.h. */
enum {
    ROW_MAJOR = 101,
    AS_IT_IS = 111,
    TRANSPOSED = 112
};

/* A build has sizes of 32 bits or of 64. Either takes a whole register or stack slot on the
 * little-endian, 64-bit machines that akd runs on, so one declaration serves both. */
#define BLAS_CALLS(real)                                                                      \
    struct {                                                                                  \
        void (*gemm)(int order, int left_form, int right_form, int64_t rows, int64_t columns, \
                     int64_t depth, real alpha, const void *left, int64_t left_pitch,         \
                     const void *right, int64_t right_pitch, real beta, void *sums,           \
                     int64_t pitch);                                                          \
        void (*gemv)(int order, int form, int64_t rows, int64_t columns, real alpha,          \
                     const void *matrix, int64_t pitch, const void *vector, int64_t stride,   \
                     real beta, void *sums, int64_t sum_stride);                              \
    }

static struct {
    atomic_bool is_open;
    /* Held for writing to load and to fork, and for reading during a call. */
    pthread_rwlock_t lock;
    char ***environment;
    Lmid_t space;
    sem_t calls; /* how many more may be under way */
    BLAS_CALLS(float) f32;
    BLAS_CALLS(double) f64;
} blas = {.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};

static void before_fork(void) {
    pthread_rwlock_wrlock(&blas.lock);
}

static void unlock(void) {
    pthread_rwlock_unlock(&blas.lock);
}

static void after_fork_in_child(void) {
    blas.lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void watch_forks(void) {
    pthread_atfork(before_fork, unlock, after_fork_in_child);
}

/* The kernels are named, since an OpenBLAS that is older than the processor falls back to SSE3. */
static char **environment_for(enum isa isa) {
    static char *variables[] = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", NULL, NULL};
#ifdef __x86_64__
    static char *const kernels[] = {[ISA_BASELINE] = "OPENBLAS_CORETYPE=Prescott",
                                    [ISA_AVX2] = "OPENBLAS_CORETYPE=Haswell",
                                    [ISA_AVX512] = "OPENBLAS_CORETYPE=SkylakeX"};
    variables[2] = kernels[isa];
#else
    (void)isa;
#endif
    return variables;
}

/* The bytes of serial_openmp/, as a shared library. */
extern const char serial_openmp[], serial_openmp_end[];
__asm__(".pushsection .rodata\n"
        "serial_openmp: .incbin \"" SERIAL_OPENMP "\"\n"
        "serial_openmp_end:\n"
        ".popsection");

/* In a new namespace. NULL where the system runs no code from a memfd. */
static void *load_serial_openmp(void) {
    size_t bytes = (size_t)(serial_openmp_end - serial_openmp);
    int file = pages_open_memfd(bytes);
    if (file < 0)
        return NULL;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    void *library = pwrite(file, serial_openmp, bytes, 0) == (ssize_t)bytes
                        ? dlmopen(LM_ID_NEWLM, path, RTLD_NOW)
                        : NULL;
    close(file);
    return library;
}

static bool make_space(void) {
    void *openmp = load_serial_openmp();
    if (!openmp || dlinfo(openmp, RTLD_DI_LMID, &blas.space) != 0)
        blas.space = LM_ID_NEWLM;
    void *libc = dlmopen(blas.space, LIBC_SO, RTLD_NOW);
    if (libc && dlinfo(libc, RTLD_DI_LMID, &blas.space) == 0)
        blas.environment = dlsym(libc, "environ");
    return blas.environment != NULL;
}

/* The builds that come with NumPy and SciPy have a prefix, a suffix, or both. */
static void *find(void *library, const char *name) {
    void *function = NULL;
    for (int form = 0; form < 4 && !function; form++) {
        char symbol[64];
        snprintf(symbol, sizeof symbol, "%s%s%s", form & 1 ? "scipy_" : "", name,
                 form & 2 ? "64_" : "");
        function = dlsym(library, symbol);
    }
    return function;
}

/* Each call that is under way takes one of OpenBLAS's buffers. It has two for each thread that it
 * was built for, and at least 50. Past those it warns, or ends the program. */
static unsigned count_buffers(void *library) {
    const char *(*configuration)(void) = find(library, "openblas_get_config");
    const char *setting = configuration ? strstr(configuration(), "MAX_THREADS=") : NULL;
    long threads = setting ? strtol(strchr(setting, '=') + 1, NULL, 10) : 0;
    /* It may keep one for itself. */
    return (unsigned)(threads > 25 ? 2 * threads : 50) - 1;
}

static bool load_and_go_on(const char *path) {
    dlmopen(blas.space, path, RTLD_NOW);
    return false;
}

/* NULL, or what went wrong. */
static const char *load(const char *name) {
    blas_search_runtimes(name, load_and_go_on);
    void *library = dlmopen(blas.space, name, RTLD_NOW);
    if (!library)
        return dlerror();
    int (*threading)(void) = find(library, "openblas_get_parallel");
    blas.f32.gemm = find(library, "cblas_sgemm");
    blas.f32.gemv = find(library, "cblas_sgemv");
    blas.f64.gemm = find(library, "cblas_dgemm");
    blas.f64.gemv = find(library, "cblas_dgemv");
    if (!threading || !blas.f32.gemm || !blas.f32.gemv || !blas.f64.gemm || !blas.f64.gemv) {
        dlclose(library);
        return "that library is something else";
    }
    /* A serial build has no locks of its own. */
    sem_init(&blas.calls, 0, threading() == 0 ? 1 : count_buffers(library));
    return NULL;
}

static bool try_to_load(const char *path) {
    return !load(path);
}

static akd_status open_locked(enum isa isa, struct failure *failure) {
    if (!blas.environment && !make_space())
        return fail(failure, AKD_NO_DEVICE, "cannot make a namespace for OpenBLAS: %s", dlerror());
    *blas.environment = environment_for(isa);
    const char *named = secure_getenv("AKD_OPENBLAS");
    bool is_named = named && *named;
    const char *name = is_named ? named : BLAS_SONAME, *problem = load(name);
    if (problem)
        failure_set(failure, AKD_NO_DEVICE,
                    "matmul on the CPU needs OpenBLAS, and %s will not do (%s): install "
                    "libopenblas0-pthread, or set AKD_OPENBLAS to the library's path",
                    name, problem);
    blas.is_open = !problem || (!is_named && blas_search(try_to_load));
    return blas.is_open ? AKD_OK : AKD_NO_DEVICE;
}

akd_status blas_open(enum isa isa, struct failure *failure) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (blas.is_open)
        return AKD_OK;
    pthread_once(&once, watch_forks);
    pthread_rwlock_wrlock(&blas.lock);
    akd_status status = blas.is_open ? AKD_OK : open_locked(isa, failure);
    unlock();
    return status;
}

static void multiply_matrices(const struct blas_product *product) {
    int left_form = product->left.along_lines ? AS_IT_IS : TRANSPOSED;
    int right_form = product->right.along_lines ? TRANSPOSED : AS_IT_IS;
#define GEMM(calls, real)                                                                       \
    (calls).gemm(ROW_MAJOR, left_form, right_form, product->rows, product->columns,             \
                 product->depth, (real)product->alpha, product->left.data, product->left.pitch, \
                 product->right.data, product->right.pitch, (real)product->beta, product->sums, \
                 product->pitch)
    if (product->is_f64)
        GEMM(blas.f64, double);
    else
        GEMM(blas.f32, float);
}

/* GEMM would spend most of its time on copying the matrix. */
static void multiply_vector(const struct blas_product *product) {
    bool is_column = product->columns == 1;
    struct blas_factor matrix = is_column ? product->left : product->right;
    struct blas_factor vector = is_column ? product->right : product->left;
    int64_t lines = is_column ? product->rows : product->columns, depth = product->depth;
#define GEMV(calls, real)                                                                   \
    (calls).gemv(ROW_MAJOR, matrix.along_lines ? AS_IT_IS : TRANSPOSED,                     \
                 matrix.along_lines ? lines : depth, matrix.along_lines ? depth : lines,    \
                 (real)product->alpha, matrix.data, matrix.pitch, vector.data,              \
                 vector.along_lines ? 1 : vector.pitch, (real)product->beta, product->sums, \
                 is_column ? product->pitch : 1)
    /* Some versions multiply by a beta of 0, which would keep a NaN. */
    for (int64_t at = 0; product->beta == 0 && at < lines; at++) {
        int64_t place = is_column ? at * product->pitch : at;
        if (product->is_f64)
            ((double *)product->sums)[place] = 0;
        else
            ((float *)product->sums)[place] = 0;
    }
    if (product->is_f64)
        GEMV(blas.f64, double);
    else
        GEMV(blas.f32, float);
}

void blas_multiply(const struct blas_product *product) {
    pthread_rwlock_rdlock(&blas.lock);
    while (sem_wait(&blas.calls) != 0)
        continue; /* after a signal */
    (product->rows == 1 || product->columns == 1 ? multiply_vector : multiply_matrices)(product);
    sem_post(&blas.calls);
    unlock();
}
