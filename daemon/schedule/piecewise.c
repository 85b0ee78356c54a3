#include "schedule/piecewise.h"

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
    /* While two pieces are on the device, a third is gathered and a fourth scattered. */
    BUFFERS_PER_DEVICE = 4,
    /* A device must hold two pieces and their workspaces, and no allocation may pass a quarter of
     * its memory. */
    PIECES_PER_DEVICE_MEMORY = 8,
    LARGEST_PIECE_BYTES = 256 << 20,
    /* One job's staging buffers together take at most this part of akd's memory. */
    JOBS_PER_HOST_MEMORY = 16,
    SPARE_STAGING_MS = 10000
};

struct child_task {
    struct task task;
    struct task_family *family;
    struct staged_piece *piece;
    atomic_bool is_ready; /* a thread has gathered it, and the loop has yet to submit it */
    bool is_submitted;
};

/* A task that runs in pieces, and a child for each of its staging buffers. */
struct task_family {
    LIST_ENTRY(task_family) siblings;
    struct piecewise_device *piecewise;
    struct task *parent;
    struct buffer *staging;
    int64_t started_ns;
    struct child_task children[];
};

struct piecewise_device {
    struct device device;
    struct pieces_backend pieces;
    struct scheduler *scheduler;
    struct device *threads;
    LIST_HEAD(, task_family) families;
    /* Kept for the next job, which is spared its page faults and its pinning. May be NULL. */
    struct buffer *spare_staging;
    uv_async_t child_is_ready;
    uv_timer_t idle_timer;
};

static struct piecewise_device *piecewise_of(struct device *device) {
    return CONTAINER_OF(device, struct piecewise_device, device);
}

static struct task *task_of(const struct job *whole) {
    return CONTAINER_OF(whole->context, struct task, context);
}

/* Pieces are smaller if the device holds resident arrays, or if two would not fit with their
 * scratch, which is taken to be in proportion to the whole job's. */
void piecewise_size_pieces(struct task *task, int64_t scratch_bytes) {
    int64_t room = (int64_t)(task->device->memory_limit - task->device->resident_bytes);
    int64_t growth = 1 + divide_up(scratch_bytes, larger(job_traffic(&task->job), 1));
    task->piece_bytes =
        larger(room / larger(PIECES_PER_DEVICE_MEMORY, 2 * growth), PIECES_LEAST_STAGING_BYTES);
}

/* ---- On the threads ---- */

static int64_t piece_bytes(const struct job *whole) {
    return task_of(whole)->piece_bytes ? task_of(whole)->piece_bytes : INT64_MAX;
}

static char *staging_of(struct pieces_backend *pieces, const struct job *whole) {
    (void)pieces;
    return task_of(whole)->family->staging->memory;
}

static bool start_piece(struct pieces_backend *pieces, const struct job *whole,
                        struct staged_piece *piece) {
    struct piecewise_device *piecewise = CONTAINER_OF(pieces, struct piecewise_device, pieces);
    struct child_task *child = &task_of(whole)->family->children[piece->buffer];
    threads_hold_phase(piecewise->threads, task_of(whole));
    child->piece = piece;
    child->is_ready = true;
    uv_async_send(&piecewise->child_is_ready);
    return false;
}

/* ---- Child tasks ---- */

static void on_child_done(struct task *task) {
    struct child_task *child = CONTAINER_OF(task, struct child_task, task);
    child->is_submitted = false;
    child->piece->failure = task->failure;
    child->piece->profile = task->profile;
    piece_end(child->piece);
    threads_add_step(child->family->piecewise->threads, child->family->parent);
}

static void submit_child(struct child_task *child) {
    const struct task *parent = child->family->parent;
    struct buffer *staging = child->family->staging;
    struct task *task = &child->task;
    task_init(task, clock_ns(), on_child_done);
    if (parent->stop) {
        job_fail_as_stopped(parent->stop, &task->failure);
        on_child_done(task);
        return;
    }
    task->job = child->piece->job;
    task->is_piece = true;
    task->client = parent->client;
    task->owner = parent->owner;
    memcpy(task->wanted, parent->wanted, sizeof task->wanted);
    FOR_EACH_OPERAND (slot, &task->job) {
        const char *data = task->job.operands[slot].data;
        task->buffers[slot] = data ? staging : NULL;
        task->offsets[slot] = data ? (uint64_t)(data - staging->memory) : 0;
    }
    child->is_submitted = true;
    scheduler_submit(child->family->piecewise->scheduler, task);
}

/* A family ends only when the threads report it, so the list stays as it is meanwhile. */
static void submit_ready_children(uv_async_t *async) {
    struct piecewise_device *piecewise = async->data;
    struct task_family *family = LIST_FIRST(&piecewise->families);
    for (; family; family = LIST_NEXT(family, siblings))
        for (int at = 0; at < piecewise->pieces.buffers; at++)
            if (atomic_exchange(&family->children[at].is_ready, false))
                submit_child(&family->children[at]);
}

/* ---- Staging buffers ---- */

static void drop_spare_staging(uv_timer_t *timer) {
    struct piecewise_device *piecewise = timer->data;
    if (piecewise->spare_staging)
        buffer_release(piecewise->spare_staging);
    piecewise->spare_staging = NULL;
}

static akd_status take_staging(struct piecewise_device *piecewise, size_t bytes,
                               struct buffer **staging, struct failure *failure) {
    *staging = piecewise->spare_staging;
    if (*staging && (*staging)->bytes >= bytes) {
        piecewise->spare_staging = NULL;
        return AKD_OK;
    }
    drop_spare_staging(&piecewise->idle_timer);
    int descriptor = pages_open_memfd(bytes);
    if (descriptor < 0)
        return fail_errno(failure, "cannot make room for a job's pieces");
    return buffer_open(piecewise->scheduler->buffers, NULL, descriptor, staging, failure);
}

static void give_back_staging(struct piecewise_device *piecewise, struct buffer *staging) {
    drop_spare_staging(&piecewise->idle_timer);
    piecewise->spare_staging = staging;
    uv_timer_start(&piecewise->idle_timer, drop_spare_staging, SPARE_STAGING_MS, 0);
}

/* ---- Whole tasks ---- */

static akd_status open_family(struct piecewise_device *piecewise, struct task *task) {
    int count = piecewise->pieces.buffers;
    struct task_family *family =
        calloc(1, sizeof *family + (size_t)count * sizeof *family->children);
    if (!family)
        return fail_errno(&task->failure, "cannot make room for a job's pieces");
    size_t bytes = (size_t)pieces_staging_bytes(&piecewise->pieces, &task->job);
    if (take_staging(piecewise, bytes, &family->staging, &task->failure) != AKD_OK) {
        free(family);
        return failure_status(&task->failure);
    }
    family->piecewise = piecewise;
    family->parent = task;
    family->started_ns = clock_ns();
    for (int at = 0; at < count; at++)
        family->children[at].family = family;
    LIST_INSERT_HEAD(&piecewise->families, family, siblings);
    task->family = family;
    return AKD_OK;
}

static void on_finished(struct task *task, void *context) {
    struct piecewise_device *piecewise = context;
    struct task_family *family = task->family;
    /* The threads have counted only the copies, and routing compares whole jobs. */
    task->profile.busy_ns = clock_ns() - family->started_ns;
    give_back_staging(piecewise, family->staging);
    LIST_REMOVE(family, siblings);
    free(family);
    task->family = NULL;
    piecewise->device.finished(task, piecewise->device.context);
}

static void submit(struct device *device, struct task *task) {
    struct piecewise_device *piecewise = piecewise_of(device);
    if (open_family(piecewise, task) == AKD_OK)
        piecewise->threads->submit(piecewise->threads, task);
    else
        device->finished(task, device->context);
}

static void cancel(struct device *device, struct task *task) {
    struct piecewise_device *piecewise = piecewise_of(device);
    piecewise->threads->cancel(piecewise->threads, task);
    for (int at = 0; at < piecewise->pieces.buffers; at++)
        if (task->family->children[at].is_submitted)
            scheduler_cancel(piecewise->scheduler, &task->family->children[at].task, task->stop);
}

static int64_t workspace_bytes(struct device *device, const struct job *job) {
    return pieces_workspace_bytes(&piecewise_of(device)->pieces, job);
}

static void on_closed(uv_handle_t *timer) {
    free(timer->data);
}

static void on_async_closed(uv_handle_t *async) {
    uv_close((uv_handle_t *)&((struct piecewise_device *)async->data)->idle_timer, on_closed);
}

static void close_device(struct device *device) {
    struct piecewise_device *piecewise = piecewise_of(device);
    piecewise->threads->close(piecewise->threads);
    drop_spare_staging(&piecewise->idle_timer);
    uv_close((uv_handle_t *)&piecewise->child_is_ready, on_async_closed);
}

static int64_t largest_piece(const struct scheduler *scheduler, int buffers,
                             uint64_t memory_limit) {
    uint64_t on_host =
        scheduler->admission.ledger->config->memory / JOBS_PER_HOST_MEMORY / (uint64_t)buffers;
    uint64_t bytes = memory_limit / PIECES_PER_DEVICE_MEMORY;
    bytes = bytes < on_host ? bytes : on_host;
    bytes = bytes < LARGEST_PIECE_BYTES ? bytes : LARGEST_PIECE_BYTES;
    return (int64_t)(bytes - bytes % PIECES_LEAST_STAGING_BYTES);
}

struct device *piecewise_open(struct scheduler *scheduler, const char *id, int device_count,
                              uint64_t memory_limit) {
    int buffers = device_count * BUFFERS_PER_DEVICE;
    int64_t staging_bytes = largest_piece(scheduler, buffers, memory_limit);
    struct piecewise_device *piecewise = staging_bytes ? calloc(1, sizeof *piecewise) : NULL;
    if (!piecewise)
        return NULL;
    piecewise->scheduler = scheduler;
    piecewise->pieces = (struct pieces_backend){.buffers = buffers,
                                                .staging_bytes = staging_bytes,
                                                .piece_bytes = piece_bytes,
                                                .staging_of = staging_of,
                                                .start = start_piece};
    pieces_init(&piecewise->pieces, (int)smaller(buffers, scheduler->admission.threads));
    if (threads_open(scheduler->loop, id, &piecewise->pieces.backend, &piecewise->threads,
                     &(struct failure){0}) != AKD_OK) {
        free(piecewise);
        return NULL;
    }
    piecewise->threads->finished = on_finished;
    piecewise->threads->context = piecewise;
    piecewise->device = (struct device){.submit = submit,
                                        .cancel = cancel,
                                        .close = close_device,
                                        .workspace_bytes = workspace_bytes};
    snprintf(piecewise->device.id, sizeof piecewise->device.id, "%s", id);
    uv_async_init(scheduler->loop, &piecewise->child_is_ready, submit_ready_children);
    uv_timer_init(scheduler->loop, &piecewise->idle_timer);
    piecewise->child_is_ready.data = piecewise->idle_timer.data = piecewise;
    scheduler_adopt(scheduler, &piecewise->device);
    return &piecewise->device;
}
