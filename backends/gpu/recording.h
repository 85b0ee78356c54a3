/* What planning a job leaves: buffers that have no memory yet, and commands whose kernels are not
 * compiled yet. It needs no device, and lives in a workspace. */
#ifndef AKD_GPU_RECORDING_H
#define AKD_GPU_RECORDING_H

#include <setjmp.h>

#include "gpu/settings.h"
#include "workspace.h"

#define SCRATCH_IS_SPARE (-1)

struct gpu_buffer {
    struct gpu_buffer *next;
    int64_t bytes;
    char *host; /* the resident buffer that this is the mirror of, or NULL */
    bool was_written, is_output, is_fetched;
    /* For scratch: the mark that was current when it was taken, or SCRATCH_IS_SPARE. Else 0. */
    int64_t taken_at;

    /* While the job runs. */
    struct allocation *allocation;
    struct mirror *mirror;
    uint64_t writes_at_start;
};

enum command_kind {
    COMMAND_UPLOAD,
    COMMAND_LOAD, /* an upload of what a mirror lacks */
    COMMAND_DOWNLOAD,
    COMMAND_COPY,
    COMMAND_FILL,
    COMMAND_LAUNCH,
    COMMAND_GEMM /* a call of the vendor's BLAS, with a launch to fall back on */
};

struct launch {
    struct gpu_program program;
    const char *entry;
    void *kernel; /* once it is compiled */
    int argument_count;
    struct gpu_argument arguments[];
};

struct gemm_call {
    struct gemm gemm;
    struct gpu_pointer operands[GEMM_OPERANDS];
};

struct command {
    struct command *next;
    enum command_kind kind;
    int64_t size; /* bytes, or a launch's blocks */
    struct gpu_pointer to, from;
    char *host;             /* the other end of an upload or a download */
    enum slot trimmed_slot; /* 0, or the output whose written part is all that need be downloaded */
    uint8_t value;
    struct launch *launch;
    struct gemm_call *gemm_call;
};

/* Ends the planning of a job early, by a longjmp. */
struct launch_limit {
    int left;
    jmp_buf reached;
};

/* The device and options that a plan is made for. */
struct plan_target {
    const struct gpu_traits *traits;
    gpu_planner *planner;            /* NULL for the operation's own */
    const struct settings *settings; /* may be NULL */
    /* Operands lie as far from a 16-byte boundary as the host's do, as resident arrays would. */
    bool keeps_misalignment;
    struct tunables *asked;     /* may be NULL; gains each that the planner asks for */
    struct launch_limit *limit; /* may be NULL */
};

struct gpu_plan {
    struct plan_target target;
    struct workspace *workspace;
    struct failure failure;

    struct gpu_buffer *buffers;
    int64_t scratch_bytes, scratch_mark;
    struct command *commands, **end;
    struct command **commit; /* to the first that overwrites a resident input, if any does */

    gpu_fault_handler *fault_handler;
    struct gpu_pointer fault_word;
    uint64_t fault; /* where the word is downloaded to, ahead of the outputs */
};

#define NO_FAULT UINT64_MAX

/* Records the job's uploads, its planner's commands and its downloads. Of the operands it reads the
 * offsets alone. */
akd_status gpu_record(struct gpu_plan *plan, const struct plan_target *target,
                      const struct job *job, struct workspace *workspace, struct failure *failure);

typedef akd_status launch_visitor(void *context, const struct command *command,
                                  struct failure *failure);

/* A dry run: plans the job and visits its launches, but runs nothing and reads no operand. For
 * ragged rows it plans made-up rows of each power-of-two length. `visit` may be NULL. */
akd_status gpu_dry_run(const struct plan_target *target, const struct job *job,
                       struct block_pool *pool, launch_visitor *visit, void *context,
                       struct failure *failure);

#endif
