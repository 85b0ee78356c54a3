/* An OpenMP runtime that has one thread, and no state.
 *
 * A build of OpenBLAS for OpenMP would otherwise bring a second real runtime into the process, and
 * LLVM's aborts when it meets itself. This is a shared library of its own, with libgomp's soname,
 * which blas.c loads first in OpenBLAS's namespace. The program never sees it. */
#pragma GCC visibility push(default)

#define RETURNS(name, value) \
    int name(void) {         \
        return value;        \
    }

RETURNS(omp_get_max_threads, 1)
RETURNS(omp_get_num_threads, 1)
RETURNS(omp_get_num_procs, 1)
RETURNS(omp_get_thread_num, 0)
RETURNS(omp_get_num_places, 0)
RETURNS(omp_get_place_num_procs, 0)
RETURNS(omp_in_parallel, 0)
/* Fortran's names. */
RETURNS(omp_get_max_threads_, 1)
RETURNS(omp_get_num_threads_, 1)
RETURNS(omp_get_thread_num_, 0)
/* Clang's code starts with this, which would start its own runtime. */
RETURNS(__kmpc_global_thread_num, 0) /* NOLINT(bugprone-reserved-identifier) */

void omp_set_num_threads(int count) {
    (void)count;
}

/* OpenBLAS links to these, but calls them only with several threads, or from LAPACK. */
#define NEVER_CALLED(name) \
    void name(void) {      \
        __builtin_trap();  \
    }

NEVER_CALLED(GOMP_parallel)
NEVER_CALLED(GOMP_parallel_start)
NEVER_CALLED(GOMP_parallel_end)
NEVER_CALLED(GOMP_barrier)
NEVER_CALLED(GOMP_single_start)
NEVER_CALLED(GOMP_task)
NEVER_CALLED(GOMP_taskwait)
NEVER_CALLED(omp_init_lock)
NEVER_CALLED(omp_destroy_lock)
NEVER_CALLED(omp_set_lock)
NEVER_CALLED(omp_test_lock)
NEVER_CALLED(omp_unset_lock)
