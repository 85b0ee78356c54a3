/* How an algorithm's host side is written: as a planner, which records the commands that turn a
 * job's inputs into its outputs, all in device memory. docs/internals/gpu.md has an example.
 *
 * A planner only records. The commands run later, in order, with nothing read back between them,
 * and perhaps not at all: jobs are also planned just to learn which kernels and how much scratch
 * they need. That may stop at any launch, so a planner holds nothing that must be freed.
 *
 * A call that fails is remembered, and makes the later ones do nothing, so a planner checks none of
 * them but gpu_host_memory. */
#ifndef AKD_GPU_PLANNER_H
#define AKD_GPU_PLANNER_H

#include "counts.h"
#include "failure.h"
#include "gpu/gemm.h"
#include "gpu/traits.h"
#include "job.h"

struct gpu_plan;

/* A place in device memory. All zeros is the null pointer. A buffer starts on a multiple of 128
 * bytes, so the offset tells the alignment. */
struct gpu_pointer {
    struct gpu_buffer *buffer;
    int64_t offset;
};

static inline struct gpu_pointer gpu_offset(struct gpu_pointer pointer, int64_t bytes) {
    return (struct gpu_pointer){pointer.buffer, pointer.offset + bytes};
}

/* A job whose operands are in device memory, aligned only as the host's must be. No output
 * overlaps an input. Inputs must stay as they are, and every byte of an output must be written. An
 * operand of no bytes is null.
 *
 * Of the operands' `data`, there is only the checked host copy of the offsets, so job_row() works.
 * To plan a sub-job, fill in one of these and call its planner. */
struct gpu_job {
    struct job job;
    union {
        struct {
            struct gpu_pointer offsets, input[JOB_MAX_INPUTS], output[JOB_MAX_OUTPUTS];
        };
        struct gpu_pointer operands[SLOT_COUNT];
    };
};

typedef void gpu_planner(struct gpu_plan *plan, const struct gpu_job *job);

#define GPU_PLANNER(constant, name, family, cpu, gpu) gpu_planner gpu_plan_##gpu;
OPERATION_LIST(GPU_PLANNER)

/* Calls the planner of the job's operation. */
gpu_planner gpu_plan_job;

const struct gpu_traits *gpu_traits(const struct gpu_plan *plan);

/* Fails the job: with STATUS_NOT_OFFERED if the device lacks a feature or the job is past a limit.
 */
__attribute__((format(printf, 3, 4))) void gpu_refuse(struct gpu_plan *plan, akd_status status,
                                                      const char *format, ...);

/* Device memory for the rest of the job. It starts as garbage. */
struct gpu_pointer gpu_scratch(struct gpu_plan *plan, int64_t bytes);
/* A planner that repeats a sub-job takes a mark before it, and then ends all the scratch that was
 * taken since, so that the next turn uses the same memory. */
int64_t gpu_mark_scratch(struct gpu_plan *plan);
void gpu_end_scratch(struct gpu_plan *plan, int64_t mark);
/* Scratch that starts as a copy of what `table` holds now. */
struct gpu_pointer gpu_upload(struct gpu_plan *plan, const void *table, int64_t bytes);
/* Host memory for the rest of the job, to build a table in. After NULL, just return. */
void *gpu_host_memory(struct gpu_plan *plan, int64_t bytes);

void gpu_fill(struct gpu_plan *plan, struct gpu_pointer to, uint8_t value, int64_t bytes);
void gpu_copy(struct gpu_plan *plan, struct gpu_pointer to, struct gpu_pointer from, int64_t bytes);

enum {
    GPU_MAX_DEFINES = 12
};

/* One compilation: a file, with a block size and macros. Its strings must be static, except
 * `text`, which need only last as long as the plan. */
struct gpu_program {
    const char *file; /* under kernels/, such as "device/sort/split.c" */
    int threads;      /* THREADS */
    struct gpu_define {
        const char *name;
        int64_t value;
    } defines[GPU_MAX_DEFINES];
    const char *text;   /* NULL, or the source of a file that is not under kernels/ */
    const char *header; /* NULL, or a file under kernels/ that goes before that text */
};

struct gpu_argument {
    struct gpu_pointer pointer; /* if `bytes` is 0 */
    const void *value;
    size_t bytes;
};

/* One for each BUFFER and VALUE of the kernel, in its order. */
#define GPU_BUFFER(where) ((struct gpu_argument){.pointer = (where)})
#define GPU_VALUE(type, ...) \
    ((struct gpu_argument){.value = (type[]){__VA_ARGS__}, .bytes = sizeof(type)})

/* gpu_launch(plan, &program, "entry", blocks, GPU_BUFFER(keys), GPU_VALUE(u64, count))
 *
 * Takes from 0 to 2^32 - 1 blocks, and copies the program and the values. */
#define gpu_launch(plan, program, entry, blocks, ...)                                   \
    gpu_launch_list(plan, program, entry, blocks, (struct gpu_argument[]){__VA_ARGS__}, \
                    sizeof((struct gpu_argument[]){__VA_ARGS__}) / sizeof(struct gpu_argument))

void gpu_launch_list(struct gpu_plan *plan, const struct gpu_program *program, const char *entry,
                     int64_t blocks, const struct gpu_argument *arguments, size_t count);

/* Turns the launch just recorded into a call of the vendor's BLAS that computes the same. The
 * launch still runs where there is no such library, or it does not offer this product. */
void gpu_prefer_gemm(struct gpu_plan *plan, const struct gemm *gemm,
                     const struct gpu_pointer operands[GEMM_OPERANDS]);

/* Sets the failure of the whole job, given the lowest row that a kernel reported. For a caller's
 * stream it is called beforehand, with a placeholder for the row, and each operand's `data` NULL.
 */
typedef akd_status gpu_fault_handler(const struct job *job, int64_t row, struct failure *failure);

/* The job's one u64 for the dialect's report_fault(). If a kernel reports, the handler is called
 * and no output reaches the caller. Ask for it before the launch that uses it. */
struct gpu_pointer gpu_fault_word(struct gpu_plan *plan, gpu_fault_handler *handler);

enum {
    GPU_MAX_CANDIDATES = 8
};

/* A number that changes speed and never results; a static constant in its planner. The tuner tries
 * one at a time, so any mix of candidates must work, on any device: clamp them to its traits. */
struct gpu_tunable {
    const char *name; /* "sort.items_32": one for each case whose best value may differ */
    int usual;
    int candidates[GPU_MAX_CANDIDATES]; /* above 0 */
};

/* The best value found on this device, or else the default one. */
int gpu_tuned(struct gpu_plan *plan, const struct gpu_tunable *tunable);

#endif
