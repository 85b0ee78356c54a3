#include "coverage.h"

#include <inttypes.h>
#include <stdio.h>

#include "gpu/sources.h"
#include "job_check.h"
#include "suite/case.h"
#include "variants.h"

enum {
    /* Enough that even a rarely planned kernel has a small case. */
    CASES = 12000,
    MAX_KERNELS = 1024,
    /* Each round after the first has four times the length and eight times the threads, since a
     * sort launches for its worst case at every level. */
    ROUNDS = 5
};

struct coverage_progress {
    struct gpu_backend *gpu;
    struct coverage coverage;
    int round;
    struct kernel_runs {
        struct gpu_program program;
        const char *entry;
        int runs;
    } kernels[MAX_KERNELS];
};

static struct kernel_runs *runs_of(struct coverage_progress *progress,
                                   const struct launch *launch) {
    struct kernel_runs *kernel = progress->kernels;
    while (kernel->entry && (strcmp(kernel->entry, launch->entry) != 0 ||
                             !program_equals(&kernel->program, &launch->program)))
        kernel++;
    if (kernel == progress->kernels + MAX_KERNELS - 1)
        ck_abort_msg("there are more than %d kernels", MAX_KERNELS);
    if (kernel->entry)
        return kernel;
    *kernel = (struct kernel_runs){launch->program, launch->entry, 0};
    /* Generated source lasts only as long as its plan. */
    if (launch->program.text)
        kernel->program.text = strdup(launch->program.text);
    return kernel;
}

/* In any variant. */
static bool has_run(const struct coverage_progress *progress, const char *file, const char *entry) {
    for (const struct kernel_runs *kernel = progress->kernels; kernel->entry; kernel++)
        if (kernel->runs && strcmp(kernel->entry, entry) == 0 &&
            strcmp(kernel->program.file, file) == 0)
            return true;
    return false;
}

/* If so, its launches are counted. */
static bool wants_commands(struct coverage_progress *progress, const struct command *first) {
    bool wanted = false;
    int64_t threads = 0;
    for (const struct command *command = first; command; command = command->next) {
        const struct launch *launch = command->launch;
        if (!launch)
            continue;
        wanted |= !has_run(progress, launch->program.file, launch->entry) ||
                  (!progress->round && runs_of(progress, launch)->runs < progress->coverage.runs);
        threads += command->size * launch->program.threads;
    }
    if (!wanted || threads > progress->coverage.max_threads << 3 * progress->round)
        return false;
    for (const struct command *command = first; command; command = command->next)
        if (command->launch)
            runs_of(progress, command->launch)->runs++;
    return true;
}

static bool wants_case(struct coverage_progress *progress, const struct test_case *test) {
    struct job job = test->job;
    struct failure failure;
    if (job_check(&job, &failure) != AKD_OK || job_elements(&job) < progress->coverage.min_length ||
        job.output->bytes + job.output[OUTPUT_INDICES].bytes == 0)
        return false;
    struct workspace workspace;
    workspace_init(&workspace, &progress->gpu->dry_run_pool);
    if (job_has(&job, JOB_RAGGED)) {
        job.offsets.data = workspace_take(&workspace, (size_t)job.offsets.bytes, &failure);
        ck_assert_ptr_nonnull(job.offsets.data);
        random_offsets(test, job.offsets.data);
    }
    struct gpu_plan plan;
    bool wanted = gpu_record(&plan, &progress->gpu->target, &job, &workspace, &failure) == AKD_OK &&
                  wants_commands(progress, plan.commands);
    workspace_release(&workspace);
    return wanted;
}

static akd_status run_job(void *context, const struct job *job, struct failure *failure) {
    struct coverage_progress *progress = context;
    /* Memory that an earlier job used would count as initialised. */
    progress->gpu->backend.trim(&progress->gpu->backend);
    akd_status status = rig_run(progress->gpu, *job, &(struct profile){0}, failure);
    if (progress->coverage.inspect)
        TRY(progress->coverage.inspect(failure));
    return status;
}

static void run_round(struct coverage_progress *progress) {
    char label[32];
    struct suite_options options = {
        .max_length = progress->coverage.max_length << 2 * progress->round, .only = label};
    struct suite_subject subject = {
        .command = "with these tiles, backend-suite", .run = run_job, .context = progress};
    for (int64_t number = 0; number < CASES; number++) {
        struct test_case test;
        random_case(number, &options, &test);
        if (!wants_case(progress, &test))
            continue;
        snprintf(label, sizeof label, "[r%" PRId64 "]", number);
        options.cases = number + 1;
        struct failure failure;
        assert_ok(suite_run(&subject, &options, &(int64_t){0}, &failure), &failure);
    }
}

/* NULL if every kernel has run. */
static const char *find_idle_kernel(const struct coverage_progress *progress,
                                    const struct variants *variants) {
    for (int at = 0; at < variants->count; at++)
        for (const char *const *entry = variants->items[at].entries; *entry; entry++)
            if (!has_run(progress, variants->items[at].program.file, *entry))
                return *entry;
    return NULL;
}

void assert_covers(struct gpu_backend *gpu, struct coverage coverage) {
    static struct variants variants;
    struct failure failure;
    assert_ok(find_variants(gpu->target.traits, false, &variants, &failure), &failure);
    for (int at = 0; at < variants.tunables.count; at++) {
        const struct gpu_tunable *tunable = variants.tunables.items[at];
        int choice = coverage.largest_tiles ? candidate_count(tunable) - 1 : 0;
        settings_put(&gpu->settings, tunable->name, tunable->candidates[choice]);
    }
    /* With these tiles, some kernels may be of no use. */
    variants = (struct variants){0};
    assert_ok(find_variants_with(&gpu->target, &variants, &failure), &failure);
    ck_assert_int_gt(variants.count, 0);

    static struct coverage_progress progress;
    progress = (struct coverage_progress){.gpu = gpu, .coverage = coverage};
    for (const char *idle; (idle = find_idle_kernel(&progress, &variants)); progress.round++) {
        ck_assert_msg(progress.round < ROUNDS, "no job is large enough to run %s", idle);
        run_round(&progress);
    }
}
