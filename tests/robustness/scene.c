#include "scene.h"

#include <string.h>

#include "job_check.h"
#include "pages.h"
#include "test.h"

void scene_next(struct scene *scene, enum operation operation, int64_t max_length,
                int64_t *ordinal) {
    struct job *job = &scene->test.job;
    do
        random_case((*ordinal)++, &(struct suite_options){.seed = 1, .max_length = max_length},
                    &scene->test);
    while (job->operation != operation);
    ck_assert_int_eq(job_check(job, &(struct failure){0}), AKD_OK);
    scene->bytes = WORKSPACE_ALIGNMENT;
    FOR_EACH_OPERAND (slot, job) {
        scene->starts[slot] = scene->bytes;
        scene->bytes += round_up((size_t)job->operands[slot].bytes, WORKSPACE_ALIGNMENT);
    }
}

/* A payload, or an operand that is not used, has no type. */
static akd_type type_or_bytes(const struct operand *operand) {
    return operand->type ? operand->type : AKD_U8;
}

struct job scene_fill(const struct scene *scene, char *block) {
    const struct test_case *test = &scene->test;
    struct job job = test->job;
    memset(block, 0, scene->bytes);
    FOR_EACH_OPERAND (slot, &job) {
        char *start = block + scene->starts[slot];
        akd_type type = type_or_bytes(&job.operands[slot]);
        if (job.operands[slot].bytes)
            job.operands[slot].data = start + job.operands[slot].lead;
        if (slot == SLOT_OFFSETS && job.operands[slot].bytes)
            random_offsets(test, (int64_t *)start);
        else if (slot < SLOT_OUTPUT)
            input_fill(test->kind, type, start, job.operands[slot].bytes / type_size(type),
                       test->seed + slot);
    }
    if (case_makers[job.operation]->fill)
        case_makers[job.operation]->fill(test, &job);
    return job;
}

void scribble_on(const struct job *job, struct random *random) {
    enum slot slot = (enum slot)random_below(random, SLOT_COUNT);
    for (int tries = 0; !job->operands[slot].data; slot = (slot + 1) % SLOT_COUNT)
        if (++tries == SLOT_COUNT)
            return;
    int64_t size = type_size(type_or_bytes(&job->operands[slot])),
            count = job->operands[slot].bytes / size;
    int64_t first = random_below(random, count);
    size_t bytes = (size_t)((1 + random_size(random, count - first - 1)) * size);
    char *start = operand_span(&job->operands[slot]) + first * size;
    int64_t way = random_below(random, 3), small = random_below(random, job->input->length + 2);
    if (way == 0)
        memset(start, (int)random_below(random, 256), bytes);
    else if (way == 1)
        memmove(start, operand_span(&job->operands[slot]) + random_below(random, first + 1) * size,
                bytes);
    else
        for (size_t at = 0; at < bytes; at += (size_t)size)
            memcpy(start + at, &small, (size_t)size);
}
