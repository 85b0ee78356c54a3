#include "gpu/stream/record.h"

#include <string.h>

#include "container.h"
#include "gpu/driver.h"

const struct gpu_program stream_program = {.file = "device/stream/stream.c",
                                           .threads = GPU_LEAST_THREADS};
const char *const stream_entries[] = {"write_short_table", "write_long_table", "publish_fault",
                                      "gather_view", NULL};

static void measure_span(struct operand *input, const struct strided_view *view) {
    input->bytes = input->item_bytes;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t reach = (view->shape[axis] - 1) * view->strides[axis];
        input->lead += larger(-reach, 0);
        input->bytes += larger(-reach, reach);
    }
}

/* A planner reads a pointer's alignment from its offset, so a buffer starts on a boundary. */
static char *buffer_start(const struct operand *operand) {
    return operand_span(operand) - (uintptr_t)operand_span(operand) % GPU_ALIGNMENT;
}

/* Operands whose buffers start at one place are given one buffer, which must hold them all. */
static struct extent buffer_around(const struct job *job, const struct operand *operand) {
    char *start = buffer_start(operand);
    int64_t bytes = 0;
    FOR_EACH_OPERAND (slot, job) {
        const struct operand *other = &job->operands[slot];
        if (other->is_resident && buffer_start(other) == start)
            bytes = larger(bytes, operand_span(other) - start + other->bytes);
    }
    return (struct extent){start, (size_t)bytes};
}

struct job stream_job_as_resident(const struct stream_job *given) {
    struct job job = *given->job;
    if (given->scattered)
        measure_span(job.input, given->scattered);
    uint32_t on_host = 1U << SLOT_OFFSETS | given->host_inputs << SLOT_INPUT;
    FOR_EACH_OPERAND (slot, &job) {
        struct operand *operand = &job.operands[slot];
        operand->is_resident = operand->bytes && operand->data && !(on_host & 1U << slot);
    }
    FOR_EACH_OPERAND (slot, &job)
        if (job.operands[slot].is_resident)
            job.operands[slot].buffer = buffer_around(&job, &job.operands[slot]);
    return job;
}

static void plan_on_gathered_input(struct gpu_plan *plan, const struct gpu_job *job) {
    const struct strided_view *view = CONTAINER_OF(plan, struct stream_plan, plan)->scattered;
    struct gpu_job gathered = *job;
    struct operand *input = gathered.job.input;
    int64_t count = operand_items(input), addresses = job->input[0].offset | input->item_bytes;
    for (int axis = 0; axis < view->rank; axis++)
        addresses |= view->shape[axis] > 1 ? view->strides[axis] : 0;
    int64_t word_bytes = addresses & -addresses;
    input->bytes = count * input->item_bytes;
    input->lead = 0;
    gathered.input[0] = gpu_scratch(plan, input->bytes);
    gpu_launch(plan, &stream_program, "gather_view", divide_up(count, stream_program.threads),
               GPU_VALUE(struct strided_view, *view), GPU_VALUE(i64, count),
               GPU_VALUE(u32, (u32)(input->item_bytes / word_bytes)),
               GPU_VALUE(u32, (u32)word_bytes * 8), GPU_BUFFER(job->input[0]),
               GPU_BUFFER(gathered.input[0]));
    gpu_plan_job(plan, &gathered);
}

static void upload_by_launches(struct gpu_plan *plan, const struct command *upload) {
    for (int64_t done = 0; done < upload->size; done += LONG_TABLE_BYTES) {
        size_t bytes = (size_t)smaller(upload->size - done, LONG_TABLE_BYTES);
        bool is_short = bytes <= SHORT_TABLE_BYTES;
        struct long_table table;
        struct gpu_argument argument = {.value = &table,
                                        .bytes = is_short ? SHORT_TABLE_BYTES : LONG_TABLE_BYTES};
        memcpy(table.bytes, upload->host + done, bytes);
        memset(table.bytes + bytes, 0, argument.bytes - bytes);
        gpu_launch(plan, &stream_program, is_short ? "write_short_table" : "write_long_table", 1,
                   argument, GPU_VALUE(u32, (u32)bytes), GPU_BUFFER(gpu_offset(upload->to, done)));
    }
}

static void publish_fault(struct gpu_plan *plan, const struct job *job,
                          struct fault_report *faults) {
    struct gpu_buffer *report = gpu_host_memory(plan, sizeof *report);
    if (!report)
        return;
    *report = (struct gpu_buffer){.next = plan->buffers, .host = (char *)faults->word};
    plan->buffers = report;
    gpu_launch(plan, &stream_program, "publish_fault", 1, GPU_BUFFER(plan->fault_word),
               GPU_VALUE(u64, fault_report_expect(faults, plan->fault_handler, job)),
               GPU_BUFFER(((struct gpu_pointer){report, 0})));
}

/* Loads are dropped, and so are downloads: of the fault word, and of outputs that nobody wants. */
static void replace_transfers(struct gpu_plan *plan) {
    struct command *recorded = plan->commands;
    plan->end = &plan->commands;
    for (struct command *command; (command = recorded);) {
        recorded = command->next;
        if (command->kind == COMMAND_UPLOAD) {
            upload_by_launches(plan, command);
        } else if (command->kind != COMMAND_LOAD && command->kind != COMMAND_DOWNLOAD) {
            *plan->end = command;
            plan->end = &command->next;
        }
    }
    *plan->end = NULL;
}

akd_status stream_record(struct stream_plan *recording, const struct plan_target *target,
                         const struct job *job, struct fault_report *faults,
                         struct workspace *workspace, struct failure *failure) {
    struct gpu_plan *plan = &recording->plan;
    struct plan_target own = *target;
    own.planner = recording->scattered ? plan_on_gathered_input : NULL;
    TRY(gpu_record(plan, &own, job, workspace, failure));
    replace_transfers(plan);
    if (plan->fault_handler)
        publish_fault(plan, job, faults);
    if (plan->failure.status != AKD_OK)
        *failure = plan->failure;
    return plan->failure.status;
}
