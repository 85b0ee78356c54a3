/* A workspace holds other clients' old bytes. However a job's operands change between its steps,
 * its outputs must not depend on those. So each job runs twice, with the same seeded changes and
 * different old bytes, which finds a leak even if the job has recoded what it leaks. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cpu/cpu.h"
#include "run.h"
#include "scene.h"
#include "test.h"

enum {
    THREADS = 3,
    CASES = 20,
    MAX_LENGTH = 1 << 20
};

static int old_byte;
static bool clock_is_stopped;

/* Not hidden, since a sanitizer's library refers to it too. */
__attribute__((visibility("default"))) __typeof__(clock_gettime) __real_clock_gettime,
    __wrap_clock_gettime;

/* A sort seeds its later rounds from the clock, and the two runs must take the same steps. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    *now = (struct timespec){0};
    return clock_is_stopped ? 0 : __real_clock_gettime(clock, now);
}

void *__real_workspace_take(struct workspace *workspace, size_t bytes, struct failure *failure);

void *__wrap_workspace_take(struct workspace *workspace, size_t bytes, struct failure *failure) {
    void *memory = __real_workspace_take(workspace, bytes, failure);
    return memory ? memset(memory, old_byte, bytes) : NULL;
}

static akd_status run_scribbled(struct backend *backend, struct block_pool *pool,
                                const struct job *job, uint64_t seed) {
    struct random random = {seed};
    struct run run;
    clock_is_stopped = true;
    run_init(&run, backend, pool, job);
    akd_status status;
    for (int64_t steps;
         (status = run_advance(&run, &steps, &(struct failure){0})) == AKD_OK && steps;)
        for (int64_t step = 0; step < steps; step++) {
            run_step(&run, step, (int)random_below(&random, THREADS));
            for (int count = 0;
                 count < 4 && (step + 1 == steps || random_below(&random, steps) < 4); count++)
                scribble_on(job, &random);
        }
    run_finish(&run, &(struct profile){0});
    clock_is_stopped = false;
    return status;
}

TEST_EACH(no_output_depends_on_a_workspaces_old_bytes, case_maker_count) {
    static struct cpu_backend cpu;
    ck_assert_int_eq(cpu_backend_init(&cpu, THREADS, getenv("AKD_ISA"), &(struct failure){0}),
                     AKD_OK);
    struct block_pool pool;
    block_pool_init(&pool, SIZE_MAX);
    int64_t ordinal = 0;
    for (int count = 0; count < CASES; count++) {
        struct scene scene;
        scene_next(&scene, (enum operation)_i, MAX_LENGTH, &ordinal);
        char *block = aligned_alloc(WORKSPACE_ALIGNMENT, scene.bytes), *other = malloc(scene.bytes);
        struct job job = scene_fill(&scene, block);
        memcpy(other, block, scene.bytes);
        old_byte = 0x5b;
        akd_status status = run_scribbled(&cpu.backend, &pool, &job, scene.test.seed);
        char *first = memcpy(malloc(scene.bytes), block, scene.bytes);

        memcpy(block, other, scene.bytes);
        old_byte = 0xa4;
        ck_assert_int_eq(run_scribbled(&cpu.backend, &pool, &job, scene.test.seed), status);
        ck_assert_msg(memcmp(block, first, scene.bytes) == 0, "case %jd leaks",
                      (intmax_t)ordinal - 1);
        free(block), free(other), free(first);
    }
    block_pool_trim(&pool);
}
