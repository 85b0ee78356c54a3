/* The CPU back end: plans that cut jobs into calls of the kernels in kernels/simd. It has no
 * threads of its own, and any number of its plans may run at once. */
#ifndef AKD_CPU_H
#define AKD_CPU_H

#include "backend.h"
#include "cpu/nearest/copies.h"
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

/* One planner for each family of operations, as `plan` in struct backend. */
typedef akd_status cpu_planner(const struct cpu_backend *cpu, const struct job *job,
                               struct workspace *workspace, struct plan **plan,
                               struct failure *failure);

#define CPU_PLANNER(constant, name, family, planner) cpu_planner cpu_plan_##planner;
OPERATION_LIST(CPU_PLANNER)

#endif
