/* Plans a composite: each sub-job's planner records in turn. An operand's handle points to its
 * `struct gpu_pointer`. */
#include "composite.h"

#include "gpu/planner.h"
#include "operations/groups.h"

struct gpu_composer {
    struct composer composer;
    struct gpu_plan *plan;
    const struct gpu_job *whole;
};

static void *allocate(struct composer *composer, int64_t bytes) {
    struct gpu_plan *plan = ((struct gpu_composer *)composer)->plan;
    struct gpu_pointer *handle = gpu_host_memory(plan, sizeof *handle);
    if (handle)
        *handle = gpu_scratch(plan, bytes);
    return handle;
}

static void add(struct composer *composer, const struct job *part) {
    const struct gpu_composer *own = (struct gpu_composer *)composer;
    struct gpu_job placed = {.job = *part, .offsets = own->whole->offsets};
    FOR_EACH_OPERAND (slot, part) {
        struct operand *operand = &placed.job.operands[slot];
        if (slot == SLOT_OFFSETS)
            continue;
        if (operand->bytes && operand->data)
            placed.operands[slot] = *(struct gpu_pointer *)operand->data;
        operand->data = NULL;
    }
    int64_t mark = gpu_mark_scratch(own->plan);
    gpu_plan_job(own->plan, &placed);
    gpu_end_scratch(own->plan, mark);
}

void gpu_plan_composite(struct gpu_plan *plan, const struct gpu_job *job) {
    struct gpu_composer own = {{.allocate = allocate, .add = add}, plan, job};
    struct job whole = job->job;
    FOR_EACH_OPERAND (slot, &whole)
        if (slot != SLOT_OFFSETS)
            whole.operands[slot].data = (void *)&job->operands[slot];
    job_compose(&own.composer, &whole);
    if (own.composer.failure.status != AKD_OK)
        gpu_refuse(plan, own.composer.failure.status, "%s", own.composer.failure.message);
}
