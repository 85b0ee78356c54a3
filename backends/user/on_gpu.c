/* Users' code on a GPU: the GPU back end, with a planner that knows no other operation. */
#include "gpu/state.h"
#include "user/launches.h"
#include "user/user.h"

static akd_status (*gpu_prepare)(struct backend *backend, const struct job *job,
                                 struct failure *failure);

static void record_launch(struct gpu_plan *plan, const struct gpu_program *program,
                          const struct user_launch *launch, const struct gpu_pointer *memories) {
    struct gpu_argument arguments[1 + USER_MAX_ARGUMENTS];
    for (int at = 0; at < launch->operand_count; at++) {
        struct user_operand operand = launch->operands[at];
        arguments[at] =
            operand.value
                ? (struct gpu_argument){.value = operand.value, .bytes = (size_t)operand.bytes}
                : GPU_BUFFER(gpu_offset(memories[operand.memory], operand.bytes));
    }
    gpu_launch_list(plan, program, launch->entry, launch->blocks, arguments,
                    (size_t)launch->operand_count);
}

static void plan_job(struct gpu_plan *plan, const struct gpu_job *job) {
    struct user_launches launches;
    if (user_launches_of(&job->job, false, &launches, &plan->failure) != AKD_OK)
        return;
    struct gpu_pointer memories[MEMORY_COUNT] = {{0}};
    FOR_EACH_OPERAND (slot, &job->job)
        memories[slot] = job->operands[slot];
    memories[MEMORY_SCRATCH] = gpu_scratch(plan, launches.scratch_bytes);
    if (launches.may_fault)
        memories[MEMORY_FAULT] = gpu_fault_word(plan, user_fail_by_fault);
    for (int at = 0; at < launches.copy_count; at++) {
        struct user_placement placement = launches.copies[at];
        gpu_copy(plan, memories[placement.output_slot], memories[placement.input_slot],
                 job->job.operands[placement.input_slot].bytes);
    }
    for (int at = 0; at < launches.count; at++)
        record_launch(plan, &launches.code.program, &launches.list[at], memories);
}

static akd_status prepare(struct backend *backend, const struct job *job, struct failure *failure) {
    user_programs_make_room(&((struct gpu_backend *)backend)->programs);
    return user_blame_code(gpu_prepare(backend, job, failure), failure);
}

void user_convert_gpu(struct backend *backend) {
    struct gpu_backend *gpu = (struct gpu_backend *)backend;
    gpu->target.planner = plan_job;
    gpu_prepare = backend->prepare;
    backend->prepare = prepare;
}
