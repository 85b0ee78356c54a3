#include "schedule/divider.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"
#include "container.h"
#include "core/buffers.h"
#include "counts.h"
#include "pages.h"
#include "pieces/pieces.h"
#include "workers/threads.h"

enum {
    /* While two pieces are on the device, a third is gathered and a fourth put away. */
    THREADS_PER_DEVICE = 4,
    /* A device must hold two pieces and their workspaces, and no allocation may pass a quarter of
     * its memory. */
    TRAYS_PER_DEVICE_MEMORY = 8,
    LARGEST_TRAY_BYTES = 256 << 20,
    TRAY_SETS_PER_HOST_MEMORY = 16,
    IDLE_TRAYS_MS = 10000
};

/* Takes one thread's pieces to the loop. */
struct courier {
    struct task task;
    const struct task *whole;
    const struct task *sent_for; /* the same while the scheduler has the piece, and else NULL */
    atomic_bool is_ready;
    uv_sem_t done;
};

struct divider {
    struct device device;
    struct pieces_backend pieces;
    struct scheduler *scheduler;
    struct device *threads;
    struct buffer *trays; /* NULL while it is idle */
    uv_async_t piece_is_ready;
    uv_timer_t idle_timer;
    struct courier couriers[];
};

static struct divider *divider_of(struct device *device) {
    return CONTAINER_OF(device, struct divider, device);
}

static int64_t all_tray_bytes(const struct divider *divider) {
    return divider->pieces.backend.threads * divider->pieces.staging_bytes;
}

static const struct task *task_of(const struct job *whole) {
    return CONTAINER_OF(whole->context, struct task, context);
}

/* ---- Pieces ---- */

/* Arrays that only the device has a copy of leave less room than the trays were sized for. */
static int64_t piece_bytes(const struct job *whole) {
    int64_t room = (int64_t)task_of(whole)->room_for_pieces;
    return room ? larger(room / TRAYS_PER_DEVICE_MEMORY, PIECES_LEAST_STAGING_BYTES) : INT64_MAX;
}

static void on_piece_done(struct task *task) {
    struct courier *courier = CONTAINER_OF(task, struct courier, task);
    courier->sent_for = NULL;
    uv_sem_post(&courier->done);
}

static akd_status run_piece(struct pieces_backend *pieces, const struct job *whole,
                            const struct job *piece, int thread, struct profile *profile,
                            struct failure *failure) {
    struct divider *divider = CONTAINER_OF(pieces, struct divider, pieces);
    struct courier *courier = &divider->couriers[thread];
    task_init(&courier->task, clock_ns(), on_piece_done);
    courier->task.job = *piece;
    courier->whole = task_of(whole);
    courier->is_ready = true;
    uv_async_send(&divider->piece_is_ready);
    uv_sem_wait(&courier->done);
    *profile = courier->task.profile;
    *failure = courier->task.failure;
    return failure->status;
}

static void send_piece(struct divider *divider, struct courier *courier) {
    struct task *task = &courier->task;
    if (courier->whole->stop) {
        job_fail_as_stopped(courier->whole->stop, &task->failure);
        on_piece_done(task);
        return;
    }
    courier->sent_for = courier->whole;
    task->is_piece = true;
    task->client = courier->whole->client;
    task->owner = courier->whole->owner;
    memcpy(task->wanted, courier->whole->wanted, sizeof task->wanted);
    FOR_EACH_OPERAND (slot, &task->job) {
        if (!task->job.operands[slot].data)
            continue;
        task->buffers[slot] = divider->trays;
        task->offsets[slot] =
            (uint64_t)((char *)task->job.operands[slot].data - divider->trays->memory);
    }
    scheduler_submit(divider->scheduler, task);
}

static void on_piece_ready(uv_async_t *async) {
    struct divider *divider = async->data;
    for (int thread = 0; thread < divider->pieces.backend.threads; thread++)
        if (atomic_exchange(&divider->couriers[thread].is_ready, false))
            send_piece(divider, &divider->couriers[thread]);
}

/* ---- Whole jobs ---- */

static akd_status open_trays(struct divider *divider, struct failure *failure) {
    uv_timer_stop(&divider->idle_timer);
    if (divider->trays)
        return AKD_OK;
    int descriptor = pages_open_memfd((size_t)all_tray_bytes(divider));
    if (descriptor < 0)
        return fail_errno(failure, "cannot make room for a job's pieces");
    TRY(buffer_open(divider->scheduler->buffers, NULL, descriptor, &divider->trays, failure));
    divider->pieces.staging = divider->trays->memory;
    return AKD_OK;
}

static void close_trays(uv_timer_t *timer) {
    struct divider *divider = timer->data;
    if (divider->trays)
        buffer_release(divider->trays);
    divider->trays = NULL;
}

static void on_finished(struct task *task, void *context) {
    struct divider *divider = context;
    if (divider->threads->jobs_queued == 0)
        uv_timer_start(&divider->idle_timer, close_trays, IDLE_TRAYS_MS, 0);
    divider->device.finished(task, divider->device.context);
}

static void submit(struct device *device, struct task *task) {
    struct divider *divider = divider_of(device);
    if (open_trays(divider, &task->failure) == AKD_OK)
        divider->threads->submit(divider->threads, task);
    else
        on_finished(task, divider);
}

static void cancel(struct device *device, struct task *task) {
    struct divider *divider = divider_of(device);
    divider->threads->cancel(divider->threads, task);
    for (int thread = 0; thread < divider->pieces.backend.threads; thread++)
        if (divider->couriers[thread].sent_for == task)
            scheduler_cancel(divider->scheduler, &divider->couriers[thread].task, task->stop);
}

static int64_t workspace_bytes(struct device *device, const struct job *job) {
    return pieces_workspace_bytes(&divider_of(device)->pieces, job);
}

static void on_closed(uv_handle_t *timer) {
    free(timer->data);
}

static void on_async_closed(uv_handle_t *async) {
    uv_close((uv_handle_t *)&((struct divider *)async->data)->idle_timer, on_closed);
}

static void close_device(struct device *device) {
    struct divider *divider = divider_of(device);
    divider->threads->close(divider->threads);
    close_trays(&divider->idle_timer);
    uv_close((uv_handle_t *)&divider->piece_is_ready, on_async_closed);
}

static int64_t tray_bytes_for(const struct scheduler *scheduler, int threads,
                              uint64_t memory_limit) {
    uint64_t on_host =
        scheduler->admission.ledger->config->memory / TRAY_SETS_PER_HOST_MEMORY / (uint64_t)threads;
    uint64_t bytes = memory_limit / TRAYS_PER_DEVICE_MEMORY;
    bytes = bytes < on_host ? bytes : on_host;
    bytes = bytes < LARGEST_TRAY_BYTES ? bytes : LARGEST_TRAY_BYTES;
    return (int64_t)(bytes - bytes % PIECES_LEAST_STAGING_BYTES);
}

struct device *divider_open(struct scheduler *scheduler, const char *id, int device_count,
                            uint64_t memory_limit) {
    int threads = device_count * THREADS_PER_DEVICE;
    int64_t tray_bytes = tray_bytes_for(scheduler, threads, memory_limit);
    struct divider *divider =
        tray_bytes ? calloc(1, sizeof *divider + (size_t)threads * sizeof(struct courier)) : NULL;
    if (!divider)
        return NULL;
    divider->scheduler = scheduler;
    divider->pieces = (struct pieces_backend){
        .staging_bytes = tray_bytes, .piece_bytes = piece_bytes, .run = run_piece};
    pieces_init(&divider->pieces, threads);
    if (threads_open(scheduler->loop, id, &divider->pieces.backend, &divider->threads,
                     &(struct failure){0}) != AKD_OK) {
        free(divider);
        return NULL;
    }
    divider->threads->finished = on_finished;
    divider->threads->context = divider;
    divider->device = (struct device){.submit = submit,
                                      .cancel = cancel,
                                      .close = close_device,
                                      .workspace_bytes = workspace_bytes};
    snprintf(divider->device.id, sizeof divider->device.id, "%s", id);
    for (int thread = 0; thread < threads; thread++)
        uv_sem_init(&divider->couriers[thread].done, 0);
    uv_async_init(scheduler->loop, &divider->piece_is_ready, on_piece_ready);
    uv_timer_init(scheduler->loop, &divider->idle_timer);
    divider->piece_is_ready.data = divider->idle_timer.data = divider;
    scheduler_adopt(scheduler, &divider->device);
    return &divider->device;
}
