/* Enqueues a recorded job on the caller's stream, and returns. All that can refuse the job comes
 * before its first command: the pointers, the plan, the kernels and the scratch. */
#include "gpu/borrowed.h"
#include "gpu/issue.h"
#include "gpu/pool.h"
#include "gpu/stream/backend.h"
#include "gpu/stream/record.h"
#include "operations.h"
#include "pages.h"
#include "run.h"

struct enqueued_job {
    struct plan plan;
    struct stream_plan recording;
    size_t scratch_bytes;
    uint64_t launches;
};

/* A kernel that touched any other memory would end the caller's context. */
static akd_status check_pointers(const struct stream_backend *backend, const struct job *job,
                                 struct failure *failure) {
    const char *driver = backend->device->driver->name;
    FOR_EACH_OPERAND (slot, job) {
        if (!job->operands[slot].is_resident)
            continue;
        int card = borrowed_card_of(backend->device, job->operands[slot].data);
        if (card == CARD_NONE)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "`%s` is not in a GPU's memory, but the job runs on a stream of %s:%d: "
                        "copy it there first",
                        job_operand_name(job, slot), driver, backend->card);
        if (card != CARD_ANY && card != backend->card)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "`%s` is on %s:%d, but the job runs on a stream of %s:%d",
                        job_operand_name(job, slot), driver, card, driver, backend->card);
    }
    return AKD_OK;
}

/* Loading a kernel or a library waits for the card, which would spoil a capture. */
static akd_status load_kernels(struct stream_backend *backend, const struct gpu_plan *plan,
                               struct failure *failure) {
    bool is_capturing;
    TRY(borrowed_is_capturing(backend->device, &is_capturing, failure));
    for (const struct command *command = plan->commands; command; command = command->next) {
        struct launch *launch = command->launch;
        bool calls_blas = command->kind == COMMAND_GEMM;
        if (!launch)
            continue;
        if (is_capturing && ((calls_blas && !backend->has_loaded_blas) ||
                             !programs_has(&backend->programs, &launch->program, launch->entry)))
            return fail(failure, AKD_BAD_ARGUMENT,
                        "the stream is being captured, and kernel %s is not loaded yet: make the "
                        "same call once before the capture",
                        launch->entry);
        TRY(programs_load_command(&backend->programs, command, &launch->kernel, failure));
        programs_release(&backend->programs, &launch->program);
        backend->has_loaded_blas |= calls_blas;
    }
    return AKD_OK;
}

static size_t room_for(const struct gpu_buffer *buffer) {
    return buffer->host ? 0 : round_up((size_t)buffer->bytes, GPU_ALIGNMENT);
}

static akd_status take_scratch(const struct stream_backend *backend, size_t bytes, void **memory,
                               struct failure *failure) {
    const struct callers_stream *stream = backend->stream;
    if (!stream->allocate)
        return borrowed_allocate(backend->device, bytes, memory, failure);
    *memory = stream->allocate(bytes, stream->handle, stream->allocator_context);
    return *memory ? AKD_OK
                   : fail(failure, AKD_NO_MEMORY,
                          "the caller's allocator has no room for %zu bytes of scratch", bytes);
}

static void give_scratch(const struct stream_backend *backend, void *memory) {
    const struct callers_stream *stream = backend->stream;
    if (stream->allocate)
        stream->release(memory, stream->handle, stream->allocator_context);
    else
        borrowed_release(backend->device, memory, &(struct failure){0});
}

/* The job's own buffers lie one after another in its scratch. */
static akd_status place_buffers(struct gpu_plan *plan, char *scratch, struct failure *failure) {
    if ((uintptr_t)scratch % GPU_ALIGNMENT)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the caller's allocator gave %p, which is not aligned to %d bytes",
                    (void *)scratch, GPU_ALIGNMENT);
    size_t used = 0;
    for (struct gpu_buffer *buffer = plan->buffers; buffer; buffer = buffer->next) {
        buffer->allocation = workspace_take(plan->workspace, sizeof *buffer->allocation, failure);
        if (!buffer->allocation)
            return AKD_NO_MEMORY;
        buffer->allocation->memory = buffer->host ? buffer->host : scratch + used;
        used += room_for(buffer);
    }
    return AKD_OK;
}

static akd_status issue_commands(struct gpu_device *device, struct enqueued_job *enqueued,
                                 struct failure *failure) {
    struct issued_part part;
    for (struct command *each = enqueued->recording.plan.commands; each; each = each->next) {
        for (int64_t done = 0; done < each->size; done += part.size) {
            TRY(issue_command(device, each, done, &part, failure));
            enqueued->launches += each->launch != NULL;
        }
    }
    return AKD_OK;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)plan, (void)failure;
    *steps = 0;
    return AKD_OK;
}

static void finish(struct plan *plan, struct profile *profile) {
    const struct enqueued_job *enqueued = (struct enqueued_job *)plan;
    profile->launches += enqueued->launches;
    profile->workspace_bytes = enqueued->scratch_bytes;
}

static akd_status plan_and_issue(struct backend *base, const struct job *job,
                                 struct workspace *workspace, struct plan **plan,
                                 struct failure *failure) {
    struct stream_backend *backend = (struct stream_backend *)base;
    struct enqueued_job *enqueued = workspace_take(workspace, sizeof *enqueued, failure);
    if (!enqueued)
        return AKD_NO_MEMORY;
    *enqueued = (struct enqueued_job){.plan = {.advance = advance, .finish = finish},
                                      .recording.scattered = backend->current->scattered};
    *plan = &enqueued->plan;
    struct gpu_plan *recorded = &enqueued->recording.plan;
    struct plan_target target = {.traits = &backend->device->info.traits,
                                 .settings = &backend->settings};
    TRY(stream_record(&enqueued->recording, &target, job, &backend->faults, workspace, failure));
    TRY(load_kernels(backend, recorded, failure));

    for (const struct gpu_buffer *buffer = recorded->buffers; buffer; buffer = buffer->next)
        enqueued->scratch_bytes += room_for(buffer);
    void *scratch = NULL;
    if (enqueued->scratch_bytes)
        TRY(take_scratch(backend, enqueued->scratch_bytes, &scratch, failure));
    akd_status status = place_buffers(recorded, scratch, failure);
    if (status == AKD_OK)
        status = issue_commands(backend->device, enqueued, failure);
    if (scratch)
        give_scratch(backend, scratch);
    return status;
}

akd_status stream_enqueue(struct stream_backend *backend, const struct stream_job *job,
                          struct profile *profile, struct failure *failure) {
    TRY(fault_report_take(&backend->faults, failure));
    struct job resident = stream_job_as_resident(job);
    TRY(check_pointers(backend, &resident, failure));
    backend->backend = (struct backend){.threads = 1, .plan = plan_and_issue};
    backend->current = job;
    return run_here(&backend->backend, &backend->plans, &resident, NULL, profile, failure);
}
