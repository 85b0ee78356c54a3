/* The CPU back end: plans that cut jobs into calls of the kernels in kernels/simd. It has no
 * threads of its own, and any number of its plans may run at once. */
#ifndef AKD_CPU_H
#define AKD_CPU_H

#include "backend.h"
#include "cpu/coded_copies.h"
#include "simd/isa.h"

struct cpu_backend {
    struct backend backend;
    enum isa isa;
    struct copies copies;
};

/* Picks the best instruction set that the processor has, or the lower one that `isa_name` gives
 * (the value of AKD_ISA, or NULL). */
akd_status cpu_backend_init(struct cpu_backend *cpu, int threads, const char *isa_name,
                            struct failure *failure);

/* The workspace that a job's plan takes on so many threads, as its planner gives it. It reads no
 * operand, and its time does not grow with the job. */
int64_t cpu_workspace_bytes(const struct job *job, int threads);

/* One planner for each family of operations, as `plan` in struct backend. */
typedef akd_status cpu_planner(const struct cpu_backend *cpu, const struct job *job,
                               struct workspace *workspace, struct plan **plan,
                               struct failure *failure);

/* Beside each planner: the most that its plan takes, apart from each thread's scratch. */
typedef int64_t cpu_workspace_query(const struct job *job);

#define CPU_PLANNER(constant, name, family, cpu, gpu) \
    cpu_planner cpu_plan_##cpu;                       \
    cpu_workspace_query cpu_workspace_##cpu;
OPERATION_LIST(CPU_PLANNER)
/* For any operation by groups. */
CPU_PLANNER(, , , by_groups, )

#endif
