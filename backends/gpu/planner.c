#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/driver.h"
#include "gpu/recording.h"
#include "job_check.h"

#define TABLE_ROW(constant, name, family, cpu, gpu) [OPERATION_##constant] = gpu_plan_##gpu,

static gpu_planner *const planners[] = {OPERATION_LIST(TABLE_ROW)};

static bool has_failed(const struct gpu_plan *plan) {
    return plan->failure.status != AKD_OK;
}

const struct gpu_traits *gpu_traits(const struct gpu_plan *plan) {
    return plan->target.traits;
}

void gpu_refuse(struct gpu_plan *plan, akd_status status, const char *format, ...) {
    if (has_failed(plan))
        return;
    char text[FAILURE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    failure_set(&plan->failure, status, "%s", text);
}

void *gpu_host_memory(struct gpu_plan *plan, int64_t bytes) {
    return has_failed(plan) ? NULL : workspace_take(plan->workspace, (size_t)bytes, &plan->failure);
}

static void *keep(struct gpu_plan *plan, const void *data, size_t bytes) {
    void *copy = gpu_host_memory(plan, (int64_t)bytes);
    return copy ? memcpy(copy, data, bytes) : NULL;
}

static void check_size(struct gpu_plan *plan, int64_t bytes) {
    if (bytes > gpu_traits(plan)->largest_allocation)
        gpu_refuse(plan, AKD_NO_MEMORY,
                   "the job needs %" PRId64 " bytes of device memory in one piece, and the device "
                   "gives at most %" PRId64,
                   bytes, gpu_traits(plan)->largest_allocation);
}

static struct gpu_pointer add_buffer(struct gpu_plan *plan, int64_t bytes) {
    check_size(plan, bytes);
    struct gpu_buffer wanted = {.next = plan->buffers, .bytes = bytes};
    struct gpu_buffer *buffer = bytes > 0 ? keep(plan, &wanted, sizeof wanted) : NULL;
    if (buffer)
        plan->buffers = buffer;
    return (struct gpu_pointer){buffer, 0};
}

static void add_command(struct gpu_plan *plan, struct command wanted) {
    struct command *command = wanted.size > 0 ? keep(plan, &wanted, sizeof wanted) : NULL;
    if (command) {
        *plan->end = command;
        plan->end = &command->next;
    }
}

/* The nearest in size, or NULL. */
static struct gpu_buffer *find_spare(const struct gpu_plan *plan, int64_t bytes) {
    struct gpu_buffer *best = NULL;
    for (struct gpu_buffer *each = plan->buffers; each; each = each->next)
        if (each->taken_at == SCRATCH_IS_SPARE &&
            (!best || llabs(each->bytes - bytes) < llabs(best->bytes - bytes)))
            best = each;
    return best;
}

/* No buffer has its memory yet, so a spare one can still grow. */
struct gpu_pointer gpu_scratch(struct gpu_plan *plan, int64_t bytes) {
    struct gpu_buffer *buffer = bytes > 0 ? find_spare(plan, bytes) : NULL;
    int64_t growth = buffer ? larger(bytes - buffer->bytes, 0) : bytes;
    check_size(plan, bytes);
    plan->scratch_bytes += growth;
    if (buffer)
        buffer->bytes += growth;
    else
        buffer = add_buffer(plan, bytes).buffer;
    if (buffer)
        buffer->taken_at = plan->scratch_mark;
    return (struct gpu_pointer){buffer, 0};
}

int64_t gpu_mark_scratch(struct gpu_plan *plan) {
    return ++plan->scratch_mark;
}

void gpu_end_scratch(struct gpu_plan *plan, int64_t mark) {
    for (struct gpu_buffer *each = plan->buffers; each; each = each->next)
        if (each->taken_at >= mark)
            each->taken_at = SCRATCH_IS_SPARE;
}

struct gpu_pointer gpu_upload(struct gpu_plan *plan, const void *table, int64_t bytes) {
    struct gpu_pointer to = gpu_scratch(plan, bytes);
    if (to.buffer)
        add_command(plan, (struct command){.kind = COMMAND_UPLOAD,
                                           .size = bytes,
                                           .to = to,
                                           .host = keep(plan, table, (size_t)bytes)});
    return to;
}

/* A driver would not notice, since the pool's allocations are larger than their buffers. */
static void check_range(struct gpu_plan *plan, struct gpu_pointer start, int64_t bytes) {
    int64_t size = start.buffer ? start.buffer->bytes : 0;
    if (bytes != 0 && (bytes < 0 || start.offset < 0 || start.offset + bytes > size))
        gpu_refuse(plan, AKD_NO_DEVICE,
                   "the plan uses %" PRId64 " bytes from byte %" PRId64 " of a buffer of %" PRId64,
                   bytes, start.offset, size);
}

void gpu_fill(struct gpu_plan *plan, struct gpu_pointer to, uint8_t value, int64_t bytes) {
    check_range(plan, to, bytes);
    add_command(plan,
                (struct command){.kind = COMMAND_FILL, .size = bytes, .to = to, .value = value});
}

void gpu_copy(struct gpu_plan *plan, struct gpu_pointer to, struct gpu_pointer from,
              int64_t bytes) {
    check_range(plan, to, bytes);
    check_range(plan, from, bytes);
    add_command(plan,
                (struct command){.kind = COMMAND_COPY, .size = bytes, .to = to, .from = from});
}

static void check_launch(struct gpu_plan *plan, int threads, const char *entry, int64_t blocks,
                         size_t count) {
    const struct gpu_traits *traits = gpu_traits(plan);
    int unit = traits->warp_width ? traits->warp_width : 32;
    if (threads < unit || threads % unit || threads > traits->max_threads)
        gpu_refuse(plan, AKD_NO_DEVICE,
                   "kernel %s has %d threads, but needs a multiple of %d up to %d", entry, threads,
                   unit, traits->max_threads);
    if (blocks < 0 || blocks > UINT32_MAX)
        gpu_refuse(plan, AKD_LIMIT, "kernel %s has %" PRId64 " blocks, and the limit is 2^32 - 1",
                   entry, blocks);
    if (count > GPU_MAX_ARGUMENTS)
        gpu_refuse(plan, AKD_LIMIT, "kernel %s has %zu arguments, and the limit is %d", entry,
                   count, GPU_MAX_ARGUMENTS);
}

void gpu_launch_list(struct gpu_plan *plan, const struct gpu_program *program, const char *entry,
                     int64_t blocks, const struct gpu_argument *arguments, size_t count) {
    if (plan->target.limit && plan->target.limit->left-- == 0)
        longjmp(plan->target.limit->reached, 1);
    check_launch(plan, program->threads, entry, blocks, count);
    struct launch *launch =
        gpu_host_memory(plan, (int64_t)(sizeof *launch + count * sizeof *arguments));
    if (!launch)
        return;
    *launch = (struct launch){.program = *program, .entry = entry, .argument_count = (int)count};
    for (size_t at = 0; at < count; at++) {
        launch->arguments[at] = arguments[at];
        if (arguments[at].bytes)
            launch->arguments[at].value = keep(plan, arguments[at].value, arguments[at].bytes);
    }
    add_command(plan, (struct command){.kind = COMMAND_LAUNCH, .size = blocks, .launch = launch});
}

void gpu_prefer_gemm(struct gpu_plan *plan, const struct gemm *gemm,
                     const struct gpu_pointer operands[GEMM_OPERANDS]) {
    struct gemm_call *call = gpu_host_memory(plan, sizeof *call);
    if (!call)
        return;
    call->gemm = *gemm;
    memcpy(call->operands, operands, sizeof call->operands);
    struct command *launch = (struct command *)plan->end; /* `next` is its first member */
    launch->kind = COMMAND_GEMM;
    launch->gemm_call = call;
}

struct gpu_pointer gpu_fault_word(struct gpu_plan *plan, gpu_fault_handler *handler) {
    if (!plan->fault_handler) {
        plan->fault_word = add_buffer(plan, sizeof plan->fault);
        gpu_fill(plan, plan->fault_word, (uint8_t)NO_FAULT, sizeof plan->fault);
    }
    plan->fault_handler = handler;
    return plan->fault_word;
}

int gpu_tuned(struct gpu_plan *plan, const struct gpu_tunable *tunable) {
    if (plan->target.asked)
        tunables_add(plan->target.asked, tunable);
    return settings_get(plan->target.settings, tunable);
}

/* Where the operand's span starts. */
static struct gpu_pointer place_operand(struct gpu_plan *plan, const struct job *job,
                                        enum slot slot) {
    bool shifted =
        plan->target.keeps_misalignment && job->operands[slot].bytes && job->operands[slot].data;
    int64_t shift = shifted ? (int64_t)((uintptr_t)operand_span(&job->operands[slot]) % 16) : 0;
    return gpu_offset(add_buffer(plan, shift + job->operands[slot].bytes), shift);
}

static void add_download(struct gpu_plan *plan, void *to, struct gpu_pointer from, int64_t bytes) {
    add_command(
        plan, (struct command){.kind = COMMAND_DOWNLOAD, .size = bytes, .from = from, .host = to});
}

/* Where a resident operand's span starts in its buffer's mirror. */
static struct gpu_pointer place_in_mirror(struct gpu_plan *plan, const struct job *job,
                                          enum slot slot) {
    struct extent whole = job->operands[slot].buffer;
    struct gpu_pointer start = {plan->buffers, 0};
    while (start.buffer && start.buffer->host != whole.start)
        start.buffer = start.buffer->next;
    if (!start.buffer) {
        start = add_buffer(plan, (int64_t)whole.bytes);
        add_command(plan, (struct command){.kind = COMMAND_LOAD,
                                           .size = (int64_t)whole.bytes,
                                           .to = start,
                                           .host = whole.start});
    }
    if (start.buffer) {
        start.buffer->host = whole.start;
        start.buffer->was_written |= job->operands[slot].was_written;
        start.buffer->is_output |= slot >= SLOT_OUTPUT;
    }
    return gpu_offset(start, operand_span(&job->operands[slot]) - whole.start);
}

static void record_fetch(struct gpu_plan *plan, const struct job *job) {
    if (!job->input->is_resident)
        gpu_refuse(plan, AKD_BAD_ARGUMENT, "a fetch needs a resident input");
    if (has_failed(plan))
        return;
    struct gpu_pointer from = place_in_mirror(plan, job, SLOT_INPUT);
    add_download(plan, job->output->data, from, job->output->bytes);
    if (from.buffer)
        from.buffer->is_fetched =
            job->output->data == from.buffer->host && job->output->bytes == from.buffer->bytes;
}

void gpu_plan_job(struct gpu_plan *plan, const struct gpu_job *job) {
    if (!has_failed(plan))
        (job_has(&job->job, JOB_GROUPED) ? gpu_plan_composite : planners[job->job.operation])(plan,
                                                                                              job);
}

/* Those that the data sizes go last, after their count. */
static void download_outputs(struct gpu_plan *plan, const struct job *job,
                             const struct gpu_job *placed) {
    for (int turn = 0; turn < 2; turn++)
        FOR_EACH_OUTPUT (slot, job) {
            const struct operand *output = &job->operands[slot];
            bool is_trimmed = job_is_sized_by_data(job, slot);
            if (!output->is_resident && is_trimmed == turn)
                add_command(plan, (struct command){.kind = COMMAND_DOWNLOAD,
                                                   .size = output->bytes,
                                                   .from = placed->operands[slot],
                                                   .host = output->data,
                                                   .trimmed_slot = is_trimmed ? slot : 0});
        }
}

static void record_operation(struct gpu_plan *plan, const struct job *job) {
    bool in_place = job_is_in_place_on_device(job);
    struct gpu_job placed = {.job = *job};
    struct gpu_pointer mirrored[SLOT_COUNT] = {{0}};
    FOR_EACH_OPERAND (slot, job) {
        bool is_input = slot < SLOT_OUTPUT, resident = job->operands[slot].is_resident;
        if (resident)
            mirrored[slot] = place_in_mirror(plan, job, slot);
        placed.operands[slot] =
            resident && (is_input || !in_place) ? mirrored[slot] : place_operand(plan, job, slot);
        if (is_input && !resident && job->operands[slot].data)
            add_command(plan, (struct command){.kind = COMMAND_UPLOAD,
                                               .size = job->operands[slot].bytes,
                                               .to = placed.operands[slot],
                                               .host = operand_span(&job->operands[slot])});
        placed.operands[slot].offset += job->operands[slot].lead;
        if (slot != SLOT_OFFSETS)
            placed.job.operands[slot].data = NULL;
    }

    if (!has_failed(plan))
        (plan->target.planner ? plan->target.planner : gpu_plan_job)(plan, &placed);

    if (plan->fault_handler)
        add_download(plan, &plan->fault, plan->fault_word, sizeof plan->fault);
    download_outputs(plan, job, &placed);
    plan->commit = in_place ? plan->end : NULL;
    for (enum slot slot = SLOT_OUTPUT; in_place && slot < SLOT_COUNT; slot++)
        if (job->operands[slot].is_resident)
            gpu_copy(plan, mirrored[slot], placed.operands[slot], job->operands[slot].bytes);
}

akd_status gpu_record(struct gpu_plan *plan, const struct plan_target *target,
                      const struct job *job, struct workspace *workspace, struct failure *failure) {
    *plan = (struct gpu_plan){
        .target = *target, .workspace = workspace, .end = &plan->commands, .fault = NO_FAULT};
    (job->operation == OPERATION_FETCH ? record_fetch : record_operation)(plan, job);
    if (has_failed(plan))
        *failure = plan->failure;
    return plan->failure.status;
}
