#include "cpu/cpu.h"

#include <stdio.h>
#include <strings.h>

#include "counts.h"
#include "operations.h"
#include "operations/groups.h"

static const char *const isa_names[] = {"baseline", "avx2", "avx512"};

/* What a large job takes for each thread, such as a sort's buffers. A smaller job takes about twice
 * the size of what it writes. */
#define THREAD_SCRATCH_BYTES (INT64_C(4) << 20)

#define TABLE_ROW(constant, name, family, cpu, gpu) \
    [OPERATION_##constant] = {cpu_plan_##cpu, cpu_workspace_##cpu},

static const struct planner_pair {
    cpu_planner *plan;
    cpu_workspace_query *workspace;
} planners[] = {OPERATION_LIST(TABLE_ROW)};

static const struct planner_pair *planner_of(const struct job *job) {
    static const struct planner_pair by_groups = {cpu_plan_by_groups, cpu_workspace_by_groups};
    return job_is_by_groups(job) ? &by_groups : &planners[job->operation];
}

int64_t cpu_workspace_bytes(const struct job *job, int threads) {
    int64_t bytes = job_output_bytes(job) ? planner_of(job)->workspace(job) : 0;
    return bytes + smaller(2 * (bytes + job_output_bytes(job)), threads * THREAD_SCRATCH_BYTES);
}

static akd_status plan_job(struct backend *backend, const struct job *job,
                           struct workspace *workspace, struct plan **plan,
                           struct failure *failure) {
    return planner_of(job)->plan((struct cpu_backend *)backend, job, workspace, plan, failure);
}

static void detach(struct backend *backend, void *memory) {
    copies_remove(&((struct cpu_backend *)backend)->copies, memory);
}

static akd_status pick_isa(const char *name, enum isa *isa, struct failure *failure) {
    *isa = isa_best();
    if (!name || !*name)
        return AKD_OK;
    for (enum isa named = 0; named < sizeof isa_names / sizeof *isa_names; named++) {
        if (strcasecmp(name, isa_names[named]) == 0) {
            *isa = named < *isa ? named : *isa;
            return AKD_OK;
        }
    }
    return fail(failure, AKD_BAD_ARGUMENT,
                "AKD_ISA is \"%s\", but must be baseline, avx2 or avx512", name);
}

akd_status cpu_backend_init(struct cpu_backend *cpu, int threads, const char *isa_name,
                            struct failure *failure) {
    *cpu =
        (struct cpu_backend){.backend = {.threads = threads, .plan = plan_job, .detach = detach}};
    copies_init(&cpu->copies);
    TRY(pick_isa(isa_name, &cpu->isa, failure));
    snprintf(cpu->backend.description, sizeof cpu->backend.description, "%d thread%s, %s", threads,
             threads == 1 ? "" : "s", isa_names[cpu->isa]);
    return AKD_OK;
}
