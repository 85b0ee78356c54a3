/* Runs a recorded job in bounded steps.
 *
 * The commands go to the device in submissions: one chunk of a copy, or a few kernels, and then an
 * event. Several submissions are in flight at once, so the host stages one chunk while the device
 * copies another, and the device never waits between kernels. Large copies have queues of their
 * own, and so overlap other jobs' kernels. */
#include <stdio.h>
#include <string.h>

#include "clock.h"
#include "gpu/issue.h"
#include "gpu/resources.h"
#include "operations.h"

enum {
    MAX_IN_FLIGHT = 4,
    STEP_NS = 200000,
    /* What one step can move: by memcpy into staging memory, and straight over PCIe 4. */
    STAGED_CHUNK_BYTES = 1 << 20,
    DIRECT_CHUNK_BYTES = 4 << 20,
    /* A smaller copy takes less time than one queue takes to signal another. */
    OWN_QUEUE_BYTES = 256 << 10,
    /* Under this much input a kernel takes about as long as its event, so several share one. */
    SMALL_JOB_BYTES = 16 << 20,
    SMALL_JOB_COMMANDS_PER_SUBMISSION = 8,
};

/* Steps poll an event for this long. Then one blocks, which frees the core, and lets a watchdog see
 * a device that has hung. */
#define POLLING_NS (20 * NS_PER_MS)

struct gpu_submission {
    int event;
    char *destination; /* of a download through staging, or NULL */
    size_t bytes;
    bool is_transfer;
    const char *kernel; /* NULL unless it is timed. Then `event` and the one before are timers */
};

struct execution {
    struct plan plan;
    struct gpu_backend *gpu;
    const struct job *job;
    struct gpu_plan recording;
    struct failure failure;

    struct allocation *staging; /* a slot for each submission */
    size_t slot_bytes;

    struct command *command;    /* the next to be issued */
    int64_t done;               /* of its size */
    const struct command *halt; /* is not issued until `advance` has begun the commit */

    struct gpu_submission submissions[MAX_IN_FLIGHT];
    unsigned issued, retired;
    enum gpu_queue queue; /* of the latest submission */
    int64_t waiting_since;

    int64_t stepping_ns, kernel_ns;
    struct profile profile;
};

static bool is_transfer(const struct command *command) {
    return command->kind <= COMMAND_DOWNLOAD;
}

static bool can_issue(const struct execution *execution) {
    const struct command *command = execution->command;
    bool awaits_count = command && command->trimmed_slot && execution->done == 0 &&
                        execution->retired < execution->issued;
    return command && command != execution->halt && !awaits_count;
}

static char *staging_slot(const struct execution *execution, unsigned submission) {
    return (char *)execution->staging->memory + submission % MAX_IN_FLIGHT * execution->slot_bytes;
}

/* Takes up to `most` of what is left of the command, and returns how much. */
static int64_t consume(struct execution *execution, int64_t most) {
    int64_t left = execution->command->size - execution->done;
    if (left > most) {
        execution->done += most;
        return most;
    }
    execution->command = execution->command->next;
    execution->done = 0;
    return left;
}

static akd_status issue_transfer(struct execution *execution, struct gpu_submission *submission) {
    struct gpu_device *device = execution->gpu->device;
    const struct command *command = execution->command;
    bool upload = command->kind != COMMAND_DOWNLOAD;
    /* Concurrent jobs on one mirror each load the next chunk that it lacks. */
    struct mirror *mirror = command->kind == COMMAND_LOAD ? command->to.buffer->mirror : NULL;
    execution->done = mirror ? mirror->loaded_bytes : execution->done;
    /* After a fault the outputs may hold other jobs' bytes, so they are staged, and reach the
     * caller only after the fault word has been checked. */
    bool direct = (upload || !execution->recording.fault_handler) &&
                  pins_cover(&execution->gpu->pins, command->host, (size_t)command->size);
    char *host = command->host + execution->done;
    struct device_address on_device =
        device_address_of(upload ? command->to : command->from, execution->done);
    struct device_address on_host = {direct ? host : staging_slot(execution, execution->issued), 0};
    size_t bytes = (size_t)consume(execution, direct ? DIRECT_CHUNK_BYTES : STAGED_CHUNK_BYTES);
    if (mirror)
        mirror->loaded_bytes += (int64_t)bytes;
    if (bytes == 0)
        return AKD_OK;
    if (!direct && upload)
        memcpy(on_host.memory, host, bytes);
    if (!direct && !upload)
        *submission =
            (struct gpu_submission){.is_transfer = true, .destination = host, .bytes = bytes};
    struct device_copy copy = upload
                                  ? (struct device_copy){COPY_TO_DEVICE, on_device, on_host, bytes}
                                  : (struct device_copy){COPY_TO_HOST, on_host, on_device, bytes};
    return device->driver->copy(device, execution->queue, &copy, &execution->failure);
}

static akd_status issue_on_device(struct execution *execution) {
    struct issued_part part;
    akd_status status = issue_command(execution->gpu->device, execution->command, execution->done,
                                      &part, &execution->failure);
    execution->profile.launches += execution->command->launch != NULL;
    if (part.by_blas)
        execution->submissions[execution->issued % MAX_IN_FLIGHT].kernel = "vendor_gemm";
    consume(execution, part.size);
    return status;
}

/* A timer costs the host and the device microseconds, so there is none that nobody asked for. */
static bool is_timed(const struct execution *execution) {
    return execution->job->profiled || execution->gpu->is_being_tuned;
}

/* A job that is profiled has a submission for each command, to time them apart. */
static akd_status issue_commands(struct execution *execution) {
    struct gpu_device *device = execution->gpu->device;
    bool shares = execution->job->input->bytes < SMALL_JOB_BYTES && !execution->job->profiled;
    uint64_t traffic_before = device->traffic_bytes;
    for (int left = shares ? SMALL_JOB_COMMANDS_PER_SUBMISSION : 1;
         left > 0 && can_issue(execution) && !is_transfer(execution->command); left--)
        TRY(issue_on_device(execution));
    execution->profile.traffic_bytes += device->traffic_bytes - traffic_before;
    return AKD_OK;
}

static akd_status issue_timed_commands(struct execution *execution,
                                       struct gpu_submission *submission) {
    struct gpu_backend *gpu = execution->gpu;
    struct gpu_device *device = gpu->device;
    const struct command *command = execution->command;
    submission->kernel = command->launch                 ? command->launch->entry
                         : command->kind == COMMAND_FILL ? "fill"
                                                         : "copy";
    submission->event = FIRST_TIMER + 1 + (int)(gpu->timers_used % EVENTS_PER_QUEUE);
    gpu->timers_used += 2;
    TRY(device->driver->record(device, QUEUE_COMPUTE, submission->event - 1, &execution->failure));
    TRY(issue_commands(execution));
    return device->driver->record(device, QUEUE_COMPUTE, submission->event, &execution->failure);
}

static akd_status record_event(struct execution *execution, int *event, struct failure *failure) {
    struct gpu_backend *gpu = execution->gpu;
    enum gpu_queue queue = execution->queue;
    *event = (int)(queue * EVENTS_PER_QUEUE + gpu->events_used[queue]++ % EVENTS_PER_QUEUE);
    return gpu->device->driver->record(gpu->device, queue, *event, failure);
}

static akd_status issue_submission(struct execution *execution) {
    struct gpu_device *device = execution->gpu->device;
    const struct command *command = execution->command;
    if (command->kind == COMMAND_LOAD && command->to.buffer->mirror->is_ready) {
        consume(execution, INT64_MAX);
        return AKD_OK;
    }
    if (command->trimmed_slot && execution->done == 0)
        execution->command->size = job_written_bytes(execution->job, command->trimmed_slot);
    enum gpu_queue queue = QUEUE_COMPUTE;
    if (is_transfer(command) && command->size >= OWN_QUEUE_BYTES)
        queue = command->kind == COMMAND_DOWNLOAD ? QUEUE_DOWNLOAD : QUEUE_UPLOAD;
    if (queue != execution->queue && execution->retired < execution->issued) {
        int previous = execution->submissions[(execution->issued - 1) % MAX_IN_FLIGHT].event;
        TRY(device->driver->follow(device, queue, previous, &execution->failure));
    }
    execution->queue = queue;

    struct gpu_submission *submission = &execution->submissions[execution->issued % MAX_IN_FLIGHT];
    *submission = (struct gpu_submission){.is_transfer = is_transfer(command)};
    TRY(submission->is_transfer ? issue_transfer(execution, submission)
        : is_timed(execution)   ? issue_timed_commands(execution, submission)
                                : issue_commands(execution));
    if (!submission->kernel)
        TRY(record_event(execution, &submission->event, &execution->failure));
    execution->issued++;
    return AKD_OK;
}

/* Kernels past the last that the profile has room for go unlisted. */
static void note_time(struct execution *execution, const char *name, int64_t ns) {
    execution->kernel_ns += ns;
    struct profile *profile = &execution->profile;
    uint32_t at = 0;
    while (at < profile->kernel_count &&
           strncmp(profile->kernels[at].name, name, KERNEL_NAME_SIZE - 1) != 0)
        at++;
    if (!execution->job->profiled || at == PROFILE_MAX_KERNELS)
        return;
    struct kernel_time *time = &profile->kernels[at];
    if (at == profile->kernel_count) {
        profile->kernel_count++;
        snprintf(time->name, sizeof time->name, "%s", name);
    }
    time->launches++;
    time->ns += ns;
}

/* Ends the oldest submission, if the device has. */
static akd_status retire_submission(struct execution *execution, int64_t now) {
    struct gpu_device *device = execution->gpu->device;
    const struct gpu_submission *submission =
        &execution->submissions[execution->retired % MAX_IN_FLIGHT];
    if (!execution->waiting_since)
        execution->waiting_since = now;
    /* An emulated device needs the core that polling would take. */
    bool block = device->info.emulated || now - execution->waiting_since > POLLING_NS;
    akd_status status = device->driver->wait(device, submission->event, block, &execution->failure);
    if (status != AKD_OK)
        return status == AKD_PENDING ? AKD_OK : status;

    if (submission->destination)
        memcpy(submission->destination, staging_slot(execution, execution->retired),
               submission->bytes);
    if (submission->kernel)
        note_time(execution, submission->kernel,
                  device->driver->elapsed_ns(device, submission->event - 1, submission->event));
    execution->retired++;
    execution->waiting_since = 0;
    const struct gpu_plan *recording = &execution->recording;
    if (recording->fault == NO_FAULT)
        return AKD_OK;
    return recording->fault_handler(execution->job, (int64_t)recording->fault, &execution->failure);
}

static bool is_idle(const struct execution *execution) {
    return !can_issue(execution) && execution->retired == execution->issued;
}

static bool is_complete(const struct execution *execution) {
    return !execution->command && is_idle(execution);
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)index, (void)thread;
    struct execution *execution = (struct execution *)plan;
    int64_t start = clock_ns(), now = start;
    akd_status status = AKD_OK;
    while (status == AKD_OK && !is_idle(execution) && now - start < STEP_NS) {
        bool issues =
            can_issue(execution) && execution->issued - execution->retired < MAX_IN_FLIGHT;
        bool copies = issues
                          ? is_transfer(execution->command)
                          : execution->submissions[execution->retired % MAX_IN_FLIGHT].is_transfer;
        status = issues ? issue_submission(execution) : retire_submission(execution, now);
        int64_t before = now;
        now = clock_ns();
        /* With no timers, the kernels' time is what the host spent launching and awaiting them. */
        if (!copies && !is_timed(execution))
            execution->kernel_ns += now - before;
    }
    execution->failure.status = status;
    execution->stepping_ns += now - start;
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct execution *execution = (struct execution *)plan;
    if (is_idle(execution))
        execution->halt = NULL;
    *steps = !is_complete(execution);
    if (execution->failure.status != AKD_OK)
        *failure = execution->failure;
    return execution->failure.status;
}

bool execution_is_committing(const struct plan *plan) {
    const struct execution *execution = (const struct execution *)plan;
    return execution->recording.commit && !execution->halt;
}

static void finish(struct plan *plan, struct profile *profile) {
    struct execution *execution = (struct execution *)plan;
    struct gpu_backend *gpu = execution->gpu;
    struct gpu_device *device = gpu->device;
    bool complete = execution->failure.status == AKD_OK && is_complete(execution);
    /* Each submission follows the one before, so a last event covers all. If even that fails, the
     * device is lost, and writes no more. */
    int event;
    if (!complete && record_event(execution, &event, &execution->failure) == AKD_OK)
        device->driver->wait(device, event, true, &execution->failure);
    resources_release(gpu, &execution->recording, complete ? JOB_COMPLETE : JOB_CUT_SHORT);
    pool_give(&gpu->staging, execution->staging);

    gpu->kernel_ns = complete ? execution->kernel_ns : 0;
    if (complete && gpu->kernel_ns < execution->stepping_ns)
        profile->copy_ns += execution->stepping_ns - gpu->kernel_ns;
    profile->wants_restart = gpu->programs.unloaded >= UNLOADS_BEFORE_RESTART;
    profile->launches += execution->profile.launches;
    profile->traffic_bytes += execution->profile.traffic_bytes;
    profile->workspace_bytes += (uint64_t)execution->recording.scratch_bytes;
    profile->kernel_count = execution->profile.kernel_count;
    memcpy(profile->kernels, execution->profile.kernels,
           profile->kernel_count * sizeof *profile->kernels);
}

static akd_status take_staging(struct execution *execution, struct failure *failure) {
    for (struct command *command = execution->recording.commands; command; command = command->next)
        while (is_transfer(command) && execution->slot_bytes < (size_t)command->size &&
               execution->slot_bytes < STAGED_CHUNK_BYTES)
            execution->slot_bytes *= 2;
    return pool_take(&execution->gpu->staging, MAX_IN_FLIGHT * execution->slot_bytes,
                     &execution->staging, failure);
}

akd_status execution_start(struct backend *backend, const struct job *job,
                           struct workspace *workspace, struct plan **plan,
                           struct failure *failure) {
    struct gpu_backend *gpu = (struct gpu_backend *)backend;
    struct execution *execution = workspace_take(workspace, sizeof *execution, failure);
    if (!execution)
        return AKD_NO_MEMORY;
    *execution = (struct execution){
        .plan = {advance, step, finish}, .gpu = gpu, .job = job, .slot_bytes = GPU_ALIGNMENT};
    TRY(gpu_record(&execution->recording, &gpu->target, job, workspace, failure));
    akd_status status = resources_acquire(gpu, &execution->recording, failure);
    if (status == AKD_OK)
        status = take_staging(execution, failure);
    if (status != AKD_OK) {
        resources_release(gpu, &execution->recording, JOB_NEVER_RAN);
        return status;
    }
    execution->command = execution->recording.commands;
    execution->halt = execution->recording.commit ? *execution->recording.commit : NULL;
    *plan = &execution->plan;
    return AKD_OK;
}
