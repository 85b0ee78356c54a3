#include "workers/batcher.h"

#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "container.h"
#include "core/buffers.h"
#include "operations.h"
#include "pages.h"

enum {
    /* Above this, a job's copies take longer than the launches that a batch would save. */
    MEMBER_BYTES = 128 << 10,
    BATCH_BYTES = 4 << 20,
    BATCH_MEMBERS = 1024,
    MAX_GROUPS = 64,
};

/* Jobs of one shape. It exists while one of them, or a batch of them, is on the device. */
struct batch_group {
    struct job shape;
    struct task *flight; /* NULL for a free group */
    struct task_list waiting;
    struct job_batch *batch; /* if the flight is one */
};

/* Each operand is the members' own, end to end, unless they have it in common. But a shared scan's
 * masks are as long as its array, so they are read where they lie. */
struct job_batch {
    struct task task;
    struct scan_query *scan_queries; /* or NULL */
    int count, cancelled;
    struct batch_member {
        struct task *task; /* NULL once it has been cancelled */
        int64_t first_row;
        struct buffer *mask; /* held, or NULL */
    } members[BATCH_MEMBERS];
    _Alignas(WORKSPACE_ALIGNMENT) char operands[];
};

struct batcher {
    struct device device;
    struct device *inner;
    bool joins_rows;
    int flights;
    struct batch_group groups[MAX_GROUPS];
};

static struct batcher *batcher_of(struct device *device) {
    return CONTAINER_OF(device, struct batcher, device);
}

static const struct shared_scan *scan_of(const struct job *job) {
    return operations[job->operation]->shared_scan;
}

/* Whether a batch's members have that operand in common. */
static bool is_common(const struct job *job, enum slot slot) {
    return scan_of(job) && job->operands[slot].bytes > 0 &&
           scan_of(job)->common_inputs << SLOT_INPUT >> slot & 1;
}

static bool is_mask(const struct job *job, enum slot slot) {
    return scan_of(job) && (int)slot == SLOT_INPUT + scan_of(job)->mask_input;
}

static bool is_copied(const struct job *job, enum slot slot) {
    return !is_common(job, slot) && !is_mask(job, slot);
}

/* The input whose rows a batch joins. Each other operand has an equal part for each of them. */
static int joined_input(const struct job *job) {
    return scan_of(job) ? scan_of(job)->query_input : 0;
}

static int64_t rows_of(const struct job *job) {
    return job->input[joined_input(job)].outer;
}

static int64_t copied_bytes(const struct job *job) {
    int64_t bytes = 0;
    FOR_EACH_OPERAND (slot, job)
        bytes += is_copied(job, slot) ? job->operands[slot].bytes : 0;
    return bytes;
}

static bool has_joinable_rows(const struct job *job) {
    bool packed = job->input->inner == 1 && job->input->stride == 1 &&
                  job->input->outer_stride == job->input->length;
    return packed && operations[job->operation]->is_row_wise && job_elements(job) > 0 &&
           !job_has(job, JOB_RAGGED) && !job->extras;
}

static bool can_join(const struct batcher *batcher, const struct job *job) {
    bool suits = scan_of(job)
                     ? job->output->bytes > 0 && rows_of(job) <= scan_of(job)->most_job_queries
                     : batcher->joins_rows && has_joinable_rows(job);
    FOR_EACH_OPERAND (slot, job) {
        const struct operand *operand = &job->operands[slot];
        bool is_sealed = operand->memory == MEMORY_SEALED;
        suits &= is_common(job, slot) ? is_sealed
                                      : !operand->is_resident || (is_mask(job, slot) && is_sealed);
    }
    return suits && copied_bytes(job) <= MEMBER_BYTES && !job_is_in_place(job);
}

static bool are_one_array(const struct operand *one, const struct operand *other) {
    return one->data == other->data && one->outer == other->outer &&
           one->outer_stride == other->outer_stride && one->stride == other->stride &&
           one->is_resident == other->is_resident && one->was_written == other->was_written;
}

/* The members of a shared scan may differ in their masks, and in k, which sizes their outputs. */
static bool have_one_shape(const struct job *one, const struct job *other) {
    const struct shared_scan *scan = scan_of(one);
    if (one->operation != other->operation || one->input_count != other->input_count ||
        (one->flags ^ other->flags) & ~(scan ? scan->mask_flag : 0) ||
        (!scan && memcmp(one->parameters, other->parameters, sizeof one->parameters) != 0))
        return false;
    FOR_EACH_OPERAND (slot, one) {
        const struct operand *own = &one->operands[slot], *others = &other->operands[slot];
        if ((own->bytes || others->bytes) && !is_mask(one, slot) &&
            (own->type != others->type || own->item_bytes != others->item_bytes ||
             (own->length != others->length && !(scan && slot >= SLOT_OUTPUT)) ||
             ((is_common(one, slot) || is_common(other, slot)) && !are_one_array(own, others))))
            return false;
    }
    return true;
}

static void report(struct batcher *batcher, struct task *task) {
    batcher->device.finished(task, batcher->device.context);
}

/* Copies a member's inputs into the batch, or its outputs back. Its rows may be the shorter. */
static void copy_operands(const struct job_batch *batch, struct batch_member member, bool outputs) {
    const struct job *whole = &batch->task.job, *part = &member.task->job;
    FOR_EACH_OPERAND (slot, part) {
        const struct operand *own = &part->operands[slot];
        if (!own->data || !is_copied(part, slot) || outputs != (slot >= SLOT_OUTPUT))
            continue;
        int64_t pitch = whole->operands[slot].bytes / rows_of(whole);
        int64_t row_bytes = own->bytes / rows_of(part);
        int64_t run = row_bytes == pitch ? own->bytes : row_bytes;
        char *place = (char *)whole->operands[slot].data + pitch * member.first_row;
        for (char *at = own->data; at < (char *)own->data + own->bytes; at += run, place += pitch)
            memcpy(outputs ? at : place, outputs ? place : at, (size_t)run);
    }
}

/* The model's job, but with `rows` rows. NULL on failure. */
static struct job_batch *new_batch(const struct task *first, const struct job *model,
                                   int64_t rows) {
    struct job job = *model;
    job.input[joined_input(&job)].outer = rows;
    if (job_check(&job, &(struct failure){0}) != AKD_OK)
        return NULL;
    size_t query_bytes = scan_of(&job) ? (size_t)rows * sizeof(struct scan_query) : 0;
    size_t size = sizeof(struct job_batch) + (size_t)copied_bytes(&job) + query_bytes +
                  SLOT_COUNT * WORKSPACE_ALIGNMENT;
    struct job_batch *batch =
        aligned_alloc(WORKSPACE_ALIGNMENT, round_up(size, WORKSPACE_ALIGNMENT));
    if (!batch)
        return NULL;
    char *next = batch->operands;
    FOR_EACH_OPERAND (slot, &job) {
        if (!is_copied(&job, slot))
            continue;
        job.operands[slot].data = job.operands[slot].bytes ? next : NULL;
        job.operands[slot].memory = MEMORY_PRIVATE;
        next += round_up((size_t)job.operands[slot].bytes, WORKSPACE_ALIGNMENT);
    }
    task_init(&batch->task, clock_ns(), NULL);
    batch->count = batch->cancelled = 0;
    batch->scan_queries = query_bytes ? (struct scan_query *)next : NULL;
    batch->task.owner = first->owner;
    batch->task.context = (struct job_context){.cache_quota = first->context.cache_quota,
                                               .scan_queries = batch->scan_queries};
    batch->task.job = job;
    batch->task.job.context = &batch->task.context;
    return batch;
}

static void add_member(struct job_batch *batch, struct task *task, int64_t first_row) {
    const struct job *job = &task->job;
    struct batch_member *member = &batch->members[batch->count++];
    *member = (struct batch_member){task, first_row, NULL};
    copy_operands(batch, *member, false);
    batch->task.job.profiled |= job->profiled;
    if (!batch->scan_queries)
        return;
    enum slot mask = (enum slot)(SLOT_INPUT + scan_of(job)->mask_input);
    member->mask = task->buffers[mask];
    if (member->mask)
        buffer_hold(member->mask);
    for (int64_t row = first_row; row < first_row + rows_of(job); row++)
        batch->scan_queries[row] = (struct scan_query){job->topk.k, job->operands[mask].data};
}

/* Takes the group's first waiting jobs. NULL if there is only one, or no memory. */
static struct job_batch *make_batch(struct batch_group *group) {
    struct task *first = TAILQ_FIRST(&group->waiting), *task = first;
    const struct job *widest = &first->job;
    int count = 0;
    const struct shared_scan *scan = scan_of(&first->job);
    int64_t rows = 0, bytes = 0, most_rows = scan ? scan->most_batch_queries : INT64_MAX;
    for (; task && count < BATCH_MEMBERS && bytes < BATCH_BYTES && rows < most_rows; count++) {
        rows += rows_of(&task->job);
        bytes += copied_bytes(&task->job);
        widest = task->job.output->length > widest->output->length ? &task->job : widest;
        task = TAILQ_NEXT(task, waiting);
    }
    struct job_batch *batch = count > 1 ? new_batch(first, widest, rows) : NULL;
    for (int64_t row = 0; batch && batch->count < count; row += rows_of(&task->job)) {
        task = TAILQ_FIRST(&group->waiting);
        TAILQ_REMOVE(&group->waiting, task, waiting);
        add_member(batch, task, row);
    }
    return batch;
}

static void launch(struct batcher *batcher, struct batch_group *group) {
    group->flight = TAILQ_FIRST(&group->waiting);
    if (!group->flight) {
        batcher->flights--;
        return;
    }
    group->batch = make_batch(group);
    if (group->batch)
        group->flight = &group->batch->task;
    else
        TAILQ_REMOVE(&group->waiting, group->flight, waiting);
    batcher->inner->submit(batcher->inner, group->flight);
}

/* After a failure, such as one row's overflow, each member runs again for an outcome of its own. */
static void break_up(struct batcher *batcher, struct job_batch *batch) {
    const struct task *whole = &batch->task;
    for (int at = 0; at < batch->count; at++)
        if (batch->members[at].mask)
            buffer_release(batch->members[at].mask);
    for (int at = 0; at < batch->count; at++) {
        struct task *task = batch->members[at].task;
        if (task && task->stop) {
            job_fail_as_stopped(task->stop, &task->failure);
            report(batcher, task);
        } else if (task && whole->failure.status != AKD_OK) {
            batcher->inner->submit(batcher->inner, task);
        } else if (task) {
            copy_operands(batch, batch->members[at], true);
            task->profile = whole->profile;
            task->profile.queued_ns += whole->arrival_ns - task->arrival_ns;
            task->profile.busy_ns /= batch->count;
            task->profile.batch = (uint32_t)batch->count;
            report(batcher, task);
        }
    }
    free(batch);
}

static void on_finished(struct task *task, void *context) {
    struct batcher *batcher = context;
    struct batch_group *group = batcher->groups + (batcher->flights ? 0 : MAX_GROUPS);
    while (group < batcher->groups + MAX_GROUPS && group->flight != task)
        group++;
    struct job_batch *batch = NULL;
    if (group < batcher->groups + MAX_GROUPS) {
        batch = group->batch;
        group->batch = NULL;
        launch(batcher, group);
    }
    if (batch)
        break_up(batcher, batch);
    else
        report(batcher, task);
}

static void submit(struct device *device, struct task *task) {
    struct batcher *batcher = batcher_of(device);
    struct batch_group *unused = NULL;
    for (int at = 0; at < MAX_GROUPS && (at > 0 || can_join(batcher, &task->job)); at++) {
        struct batch_group *group = &batcher->groups[at];
        if (group->flight && have_one_shape(&group->shape, &task->job)) {
            TAILQ_INSERT_TAIL(&group->waiting, task, waiting);
            return;
        }
        unused = group->flight || unused ? unused : group;
    }
    if (unused) {
        unused->shape = task->job;
        unused->flight = task;
        batcher->flights++;
    }
    batcher->inner->submit(batcher->inner, task);
}

static struct batch_member *find_member(struct job_batch *batch, const struct task *task) {
    for (int at = 0; batch && at < batch->count; at++)
        if (batch->members[at].task == task)
            return &batch->members[at];
    return NULL;
}

static bool is_waiting(const struct batch_group *group, const struct task *task) {
    const struct task *waiting = TAILQ_FIRST(&group->waiting);
    while (waiting && waiting != task)
        waiting = TAILQ_NEXT(waiting, waiting);
    return waiting != NULL;
}

/* The device works on copies, and the batch holds the masks, so a member can go at once. But the
 * last one holds the common operands, and stays until the batch has stopped. */
static void cancel(struct device *device, struct task *task) {
    struct batcher *batcher = batcher_of(device);
    for (struct batch_group *group = batcher->groups; group < batcher->groups + MAX_GROUPS;
         group++) {
        struct job_batch *batch = group->batch;
        struct batch_member *member = find_member(batch, task);
        if (member && ++batch->cancelled == batch->count) {
            batch->task.stop = task->stop;
            batcher->inner->cancel(batcher->inner, &batch->task);
            return;
        }
        if (member)
            member->task = NULL;
        else if (is_waiting(group, task))
            TAILQ_REMOVE(&group->waiting, task, waiting);
        else
            continue;
        job_fail_as_stopped(task->stop, &task->failure);
        report(batcher, task);
        return;
    }
    /* Else its batch is being broken up, and it is about to be reported. */
    if (task->device_state)
        batcher->inner->cancel(batcher->inner, task);
}

static void close_device(struct device *device) {
    struct batcher *batcher = batcher_of(device);
    batcher->inner->close(batcher->inner);
    free(batcher);
}

struct device *batcher_open(struct device *inner, bool joins_rows) {
    struct batcher *batcher = calloc(1, sizeof *batcher);
    if (!batcher)
        return NULL;
    batcher->device = (struct device){
        .info = inner->info, .submit = submit, .cancel = cancel, .close = close_device};
    memcpy(batcher->device.id, inner->id, sizeof inner->id);
    batcher->inner = inner;
    batcher->joins_rows = joins_rows;
    inner->finished = on_finished;
    inner->context = batcher;
    for (int at = 0; at < MAX_GROUPS; at++)
        TAILQ_INIT(&batcher->groups[at].waiting);
    return &batcher->device;
}
