#include "workers/batcher.h"

#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "container.h"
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

/* Each operand is the members' own, end to end, unless they have it in common. */
struct job_batch {
    struct task task;
    int count, cancelled;
    struct batch_member {
        struct task *task; /* NULL once it has been cancelled */
        int64_t first_row;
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

/* The input whose rows a batch joins. Each other operand has an equal part for each of them. */
static int joined_input(const struct job *job) {
    return scan_of(job) ? scan_of(job)->query_input : 0;
}

static int64_t rows_of(const struct job *job) {
    return job->input[joined_input(job)].outer;
}

static int64_t own_bytes(const struct job *job) {
    int64_t bytes = 0;
    FOR_EACH_OPERAND (slot, job)
        bytes += is_common(job, slot) ? 0 : job->operands[slot].bytes;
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
    FOR_EACH_OPERAND (slot, job)
        suits &= is_common(job, slot) ? job->operands[slot].memory == MEMORY_SEALED
                                      : !job->operands[slot].is_resident;
    return suits && own_bytes(job) <= MEMBER_BYTES && !job_is_in_place(job);
}

static bool are_one_array(const struct operand *one, const struct operand *other) {
    return one->data == other->data && one->outer == other->outer &&
           one->outer_stride == other->outer_stride && one->stride == other->stride &&
           one->is_resident == other->is_resident && one->was_written == other->was_written;
}

static bool have_one_shape(const struct job *one, const struct job *other) {
    if (one->operation != other->operation || one->flags != other->flags ||
        memcmp(one->parameters, other->parameters, sizeof one->parameters) != 0)
        return false;
    FOR_EACH_OPERAND (slot, one) {
        const struct operand *own = &one->operands[slot], *others = &other->operands[slot];
        if ((own->bytes || others->bytes) &&
            (own->type != others->type || own->item_bytes != others->item_bytes ||
             own->length != others->length ||
             (is_common(one, slot) && !are_one_array(own, others))))
            return false;
    }
    return true;
}

static void report(struct batcher *batcher, struct task *task) {
    batcher->device.finished(task, batcher->device.context);
}

/* Copies a member's inputs into the batch, or its outputs back. */
static void copy_operands(const struct job_batch *batch, struct batch_member member, bool outputs) {
    const struct job *whole = &batch->task.job, *part = &member.task->job;
    FOR_EACH_OPERAND (slot, part) {
        if (!part->operands[slot].data || is_common(part, slot) || outputs != (slot >= SLOT_OUTPUT))
            continue;
        char *place = (char *)whole->operands[slot].data +
                      part->operands[slot].bytes / rows_of(part) * member.first_row;
        memcpy(outputs ? part->operands[slot].data : place,
               outputs ? place : part->operands[slot].data, (size_t)part->operands[slot].bytes);
    }
}

/* The first job, but with `rows` rows, whose operands take `bytes`. NULL on failure. */
static struct job_batch *new_batch(struct task *first, int64_t rows, int64_t bytes) {
    size_t size =
        round_up(sizeof(struct job_batch) + (size_t)bytes + SLOT_COUNT * WORKSPACE_ALIGNMENT,
                 WORKSPACE_ALIGNMENT);
    struct job_batch *batch = aligned_alloc(WORKSPACE_ALIGNMENT, size);
    if (!batch)
        return NULL;
    task_init(&batch->task, clock_ns(), NULL);
    batch->task.owner = first->owner;
    batch->cancelled = 0;
    struct job *job = &batch->task.job;
    *job = first->job;
    job->input[joined_input(job)].outer = rows;
    if (job_check(job, &(struct failure){0}) != AKD_OK) {
        free(batch);
        return NULL;
    }
    batch->task.context.cache_quota = first->context.cache_quota;
    job->context = &batch->task.context;
    char *next = batch->operands;
    FOR_EACH_OPERAND (slot, job) {
        if (is_common(job, slot))
            continue;
        job->operands[slot].data = job->operands[slot].bytes ? next : NULL;
        job->operands[slot].memory = MEMORY_PRIVATE;
        next += round_up((size_t)job->operands[slot].bytes, WORKSPACE_ALIGNMENT);
    }
    return batch;
}

/* Takes the group's first waiting jobs. NULL if there is only one, or no memory. */
static struct job_batch *make_batch(struct batch_group *group) {
    struct task *first = TAILQ_FIRST(&group->waiting), *task = first;
    int count = 0;
    const struct shared_scan *scan = scan_of(&first->job);
    int64_t rows = 0, bytes = 0, most_rows = scan ? scan->most_batch_queries : INT64_MAX;
    for (; task && count < BATCH_MEMBERS && bytes < BATCH_BYTES && rows < most_rows; count++) {
        rows += rows_of(&task->job);
        bytes += own_bytes(&task->job);
        task = TAILQ_NEXT(task, waiting);
    }
    struct job_batch *batch = count > 1 ? new_batch(first, rows, bytes) : NULL;
    if (!batch)
        return NULL;
    int64_t row = 0;
    for (batch->count = 0; batch->count < count; batch->count++) {
        task = TAILQ_FIRST(&group->waiting);
        TAILQ_REMOVE(&group->waiting, task, waiting);
        batch->members[batch->count] = (struct batch_member){task, row};
        copy_operands(batch, batch->members[batch->count], false);
        batch->task.job.profiled |= task->job.profiled;
        row += rows_of(&task->job);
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

/* The device works on copies, so a member can go at once. But the last one holds the common
 * operands, and stays until the batch has stopped. */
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
