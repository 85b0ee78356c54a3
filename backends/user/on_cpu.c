/* Users' code on the CPU. A phase is one copy or one launch.
 *
 * A launch is cut into steps by its shape alone. So an element meets the same instructions, vector
 * or scalar, at any number of threads, and the results repeat. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "user/blocks.h"
#include "user/cpu_compiler.h"
#include "user/guarded_outputs.h"
#include "user/launches.h"
#include "user/user.h"

enum {
    COPY_STEP_BYTES = 1 << 20,
    /* What a point costs is not known, so there are always enough steps to share out. */
    LEAST_STEPS = 256,
    MOST_STEP_POINTS = 1 << 18,
    /* A step of many points has whole vectors of them. */
    VECTOR_POINTS = 64,
    VALUE_ALIGNMENT = 64
};

struct user_cpu {
    struct backend backend;
    struct cpu_compiler compiler;
    struct programs programs;
    struct guarded_outputs guarded;
    struct block_runner *runners[];
};

struct user_plan {
    struct plan plan;
    struct user_cpu *cpu;
    const struct job *job;
    struct user_launches launches;
    char *memories[MEMORY_COUNT];
    const struct guarded_output *mappings[SLOT_COUNT]; /* of the outputs */
    uint64_t fault;
    atomic_bool has_failed;
    struct failure failure;

    int phase;
    int64_t units, step_units; /* bytes, points or blocks */
    struct block_launch launch;
    void *arguments[1 + USER_MAX_ARGUMENTS];
    _Alignas(VALUE_ALIGNMENT) char held[USER_MAX_VALUE_BYTES +
                                        (1 + USER_MAX_ARGUMENTS) * VALUE_ALIGNMENT];
};

static akd_status find_kernel(struct user_cpu *cpu, const struct user_launches *launches, int index,
                              const struct cpu_kernel **kernel, struct failure *failure) {
    void *found = NULL;
    akd_status status = programs_find(&cpu->programs, &launches->code.program,
                                      launches->list[index].entry, &found, failure);
    *kernel = found;
    return user_blame_code(status, failure);
}

static void hold_arguments(struct user_plan *plan, const struct user_launch *launch) {
    char *next = plan->held;
    for (int at = 0; at < launch->operand_count; at++) {
        struct user_operand operand = launch->operands[at];
        char *array = operand.bytes && !operand.value
                          ? plan->memories[operand.memory] + operand.bytes
                          : plan->memories[operand.memory];
        int64_t bytes = operand.value ? operand.bytes : (int64_t)sizeof array;
        plan->arguments[at] = memcpy(next, operand.value ? operand.value : &array, (size_t)bytes);
        next += divide_up(bytes, VALUE_ALIGNMENT) * VALUE_ALIGNMENT;
    }
}

static akd_status begin_launch(struct user_plan *plan, int index, struct failure *failure) {
    const struct user_launch *launch = &plan->launches.list[index];
    plan->launch = (struct block_launch){.arguments_end = plan->arguments + launch->operand_count,
                                         .threads = (uint32_t)plan->launches.code.program.threads,
                                         .blocks = (uint32_t)launch->blocks};
    TRY(find_kernel(plan->cpu, &plan->launches, index, &plan->launch.kernel, failure));
    hold_arguments(plan, launch);
    bool by_points = plan->launch.kernel->is_by_points;
    const int64_t *size = launch->grid.size;
    plan->units = by_points && launch->blocks ? size[0] * size[1] * size[2] : launch->blocks;
    int64_t most = by_points ? MOST_STEP_POINTS : MOST_STEP_POINTS / plan->launch.threads;
    int64_t unit = by_points && plan->units >= VECTOR_POINTS * VECTOR_POINTS ? VECTOR_POINTS : 1;
    int64_t share = divide_up(plan->units, LEAST_STEPS * unit) * unit;
    plan->step_units = share < unit ? unit : share < most ? share : most;
    return AKD_OK;
}

static akd_status advance(struct plan *base, int64_t *steps, struct failure *failure) {
    struct user_plan *plan = (struct user_plan *)base;
    const struct user_launches *launches = &plan->launches;
    if (plan->has_failed)
        return (*failure = plan->failure).status;
    if (plan->fault != UINT64_MAX)
        return user_fail_by_fault(plan->job, 0, failure);
    for (*steps = 0; *steps == 0 && ++plan->phase < launches->copy_count + launches->count;) {
        if (plan->phase < launches->copy_count) {
            plan->units = plan->job->operands[launches->copies[plan->phase].input_slot].bytes;
            plan->step_units = COPY_STEP_BYTES;
        } else {
            TRY(begin_launch(plan, plan->phase - launches->copy_count, failure));
        }
        *steps = divide_up(plan->units, plan->step_units);
    }
    for (enum slot slot = SLOT_OUTPUT; *steps == 0 && slot < SLOT_COUNT; slot++)
        if (plan->mappings[slot])
            guarded_output_flush(plan->mappings[slot]);
    return AKD_OK;
}

static void step(struct plan *base, int64_t index, int thread) {
    struct user_plan *plan = (struct user_plan *)base;
    int64_t first = index * plan->step_units;
    int64_t end = first + plan->step_units < plan->units ? first + plan->step_units : plan->units;
    if (plan->phase < plan->launches.copy_count) {
        struct user_placement placement = plan->launches.copies[plan->phase];
        memcpy(plan->memories[placement.output_slot] + first,
               plan->memories[placement.input_slot] + first, (size_t)(end - first));
        return;
    }
    if (plan->has_failed)
        return;
    struct failure failure;
    akd_status status =
        blocks_run(&plan->cpu->runners[thread], &plan->launch, first, end, &failure);
    if (status != AKD_OK && !atomic_exchange(&plan->has_failed, true))
        plan->failure = failure;
}

static akd_status place_arrays(struct user_plan *plan, struct failure *failure) {
    const struct job *job = plan->job;
    FOR_EACH_OPERAND (slot, job) {
        if (slot >= SLOT_OUTPUT && job->operands[slot].bytes)
            TRY(guarded_outputs_open(&plan->cpu->guarded, job, slot, &plan->mappings[slot],
                                     failure));
        plan->memories[slot] =
            plan->mappings[slot] ? plan->mappings[slot]->view : job->operands[slot].data;
    }
    return AKD_OK;
}

/* Unmaps outputs that lie in the job's workspace, for which no `detach` will come. */
static void finish(struct plan *base, struct profile *profile) {
    (void)profile;
    guarded_outputs_forget(&((struct user_plan *)base)->cpu->guarded, NULL);
}

static akd_status plan_job(struct backend *backend, const struct job *job,
                           struct workspace *workspace, struct plan **made,
                           struct failure *failure) {
    struct user_plan *plan = workspace_take(workspace, sizeof *plan, failure);
    if (!plan)
        return AKD_NO_MEMORY;
    *plan = (struct user_plan){.plan = {advance, step, finish},
                               .cpu = (struct user_cpu *)backend,
                               .job = job,
                               .fault = UINT64_MAX,
                               .phase = -1};
    /* No other job waits for this thread, so there is no need to compile on another. */
    user_programs_make_room(&plan->cpu->programs);
    TRY(user_launches_of(job, true, &plan->launches, failure));
    if (plan->launches.count > 0)
        TRY(find_kernel(plan->cpu, &plan->launches, 0, &plan->launch.kernel, failure));
    TRY(place_arrays(plan, failure));
    plan->memories[MEMORY_FAULT] = (char *)&plan->fault;
    plan->memories[MEMORY_SCRATCH] =
        workspace_take(workspace, (size_t)plan->launches.scratch_bytes, failure);
    *made = &plan->plan;
    return plan->memories[MEMORY_SCRATCH] ? AKD_OK : AKD_NO_MEMORY;
}

static void detach(struct backend *backend, void *memory) {
    guarded_outputs_forget(&((struct user_cpu *)backend)->guarded, memory);
}

static void close_cpu(struct backend *backend) {
    struct user_cpu *cpu = (struct user_cpu *)backend;
    for (int thread = 0; thread < backend->threads; thread++)
        blocks_free(cpu->runners[thread]);
    guarded_outputs_close(&cpu->guarded);
    programs_close(&cpu->programs);
    cache_close(cpu->programs.cache);
    free(cpu);
}

akd_status user_open_cpu(int threads, const char *isa_name, struct backend **backend,
                         struct failure *failure) {
    struct cpu_backend builtin;
    TRY(cpu_backend_init(&builtin, threads, isa_name, failure));
    struct user_cpu *cpu = calloc(1, sizeof *cpu + (size_t)threads * sizeof(struct block_runner *));
    akd_status status = cpu ? cpu_compiler_init(&cpu->compiler, builtin.isa, failure)
                            : fail_errno(failure, "cannot open the CPU");
    if (status != AKD_OK) {
        free(cpu);
        return status;
    }
    cpu->backend = (struct backend){
        .threads = threads, .plan = plan_job, .detach = detach, .close = close_cpu};
    pthread_mutex_init(&cpu->guarded.lock, NULL);
    programs_init(&cpu->programs, &cpu->compiler.device, cache_open());
    *backend = &cpu->backend;
    return AKD_OK;
}
