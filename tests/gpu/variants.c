#include "variants.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/sources.h"
#include "job_check.h"
#include "suite/case.h"

enum {
    /* Ten times as many find no other variant. */
    JOBS = 9000
};

/* A program's text ends with its plan. */
static const char *lasting_copy(const char *text) {
    static struct lasting_text {
        struct lasting_text *next;
        char text[];
    } * copies;
    struct lasting_text *copy = malloc(sizeof *copy + strlen(text) + 1);
    if (!copy)
        abort();
    copy->next = copies;
    copies = copy;
    return memcpy(copy->text, text, strlen(text) + 1);
}

static akd_status add_launch(void *context, const struct command *command,
                             struct failure *failure) {
    const struct launch *launch = command->launch;
    struct variants *variants = context;
    struct variant *variant = variants->items, *end = variant + variants->count;
    while (variant < end && !program_equals(&variant->program, &launch->program))
        variant++;
    if (variant == end && variants->count++ == MAX_VARIANTS)
        return fail(failure, AKD_LIMIT, "there are more than %d variants", MAX_VARIANTS);
    if (variant == end) {
        variant->operation = variants->planned;
        variant->program = launch->program;
        variant->program.text = launch->program.text ? lasting_copy(launch->program.text) : NULL;
    }
    for (int at = 0; at < MAX_ENTRIES - 1; at++) {
        if (!variant->entries[at] || strcmp(variant->entries[at], launch->entry) == 0) {
            variant->entries[at] = launch->entry;
            return AKD_OK;
        }
    }
    return fail(failure, AKD_LIMIT, "%s has too many kernels", launch->program.file);
}

bool make_unread_job(int64_t number, int64_t max_length, struct job *job) {
    static _Alignas(16) char nowhere[16];
    static struct test_case test; /* the job points into it */
    random_case(number, &(struct suite_options){.max_length = max_length}, &test);
    *job = test.job;
    if (job->operation == OPERATION_REDUCE && test.shared && test.in_place)
        job->flags |= JOB_PARTIAL;
    if (job_check(job, &(struct failure){0}) != AKD_OK)
        return false;
    FOR_EACH_OPERAND (slot, job)
        job->operands[slot].data =
            job->operands[slot].bytes ? nowhere + (test.misaligned ? 8 : 0) : NULL;
    return true;
}

akd_status find_variants_with(const struct plan_target *device, struct variants *variants,
                              struct failure *failure) {
    struct gpu_traits boundless = *device->traits;
    boundless.largest_allocation = INT64_MAX;
    struct plan_target target = {.traits = &boundless,
                                 .settings = device->settings,
                                 .keeps_misalignment = true,
                                 .asked = &variants->tunables};
    static const int64_t sizes[3] = {1 << 12, 1 << 22, INT64_C(1) << 33};
    struct block_pool pool;
    block_pool_init(&pool, 64 << 20);
    akd_status status = AKD_OK;
    for (int64_t number = 0; number < JOBS && status == AKD_OK; number++) {
        struct job job;
        if (!make_unread_job(number, sizes[number * 3 / JOBS], &job))
            continue;
        variants->planned = job.operation;
        status = gpu_dry_run(&target, &job, &pool, add_launch, variants, failure);
        /* A device need not offer every job. */
        status = status == STATUS_NOT_OFFERED ? AKD_OK : status;
    }
    block_pool_trim(&pool);
    return status;
}

akd_status find_variants(const struct gpu_traits *traits, bool tuned, struct variants *variants,
                         struct failure *failure) {
    struct tunables *tunables = &variants->tunables;
    struct plan_target target = {.traits = traits};
    TRY(find_variants_with(&target, variants, failure));
    for (int at = 0; tuned && at < tunables->count; at++) {
        const struct gpu_tunable *tunable = tunables->items[at];
        for (int choice = 0; choice < candidate_count(tunable); choice++) {
            struct settings settings = {0};
            settings_put(&settings, tunable->name, tunable->candidates[choice]);
            target.settings = &settings;
            TRY(find_variants_with(&target, variants, failure));
        }
    }
    return AKD_OK;
}
