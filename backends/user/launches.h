/* A user's job as a list of kernel launches, which the CPU and a GPU both run. */
#ifndef AKD_USER_LAUNCHES_H
#define AKD_USER_LAUNCHES_H

#include "device/user/arguments.h"
#include "user/program.h"

/* Memory that a launch may use, beside the job's slots. */
enum {
    MEMORY_SCRATCH = SLOT_COUNT,
    MEMORY_FAULT, /* a u64, for report_fault */
    MEMORY_COUNT
};

enum {
    /* A sort of 2^43 elements has the most. */
    USER_MAX_LAUNCHES = 44
};

struct user_operand {
    const void *value; /* NULL for an array */
    int64_t bytes;     /* of the value; or of the memory before the array */
    int memory;
};

struct user_launch {
    const char *entry;
    struct user_grid grid;
    int64_t blocks;
    union {
        struct user_level level;
        struct user_pass pass;
    };
    int operand_count;
    struct user_operand operands[1 + USER_MAX_ARGUMENTS];
};

/* It points into itself. The copies come first. */
struct user_launches {
    struct user_program code;
    int copy_count;
    struct user_placement copies[USER_MAX_WRITTEN]; /* from the input slot to the output slot */
    int64_t scratch_bytes;
    bool may_fault;
    int count;
    struct user_launch list[USER_MAX_LAUNCHES];
};

akd_status user_launches_of(const struct job *job, bool on_cpu, struct user_launches *launches,
                            struct failure *failure);

/* The failure of a job whose kernel has reported a fault. */
gpu_fault_handler user_fail_by_fault;

#endif
