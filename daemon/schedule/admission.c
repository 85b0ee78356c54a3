#include "schedule/admission.h"

#include <inttypes.h>

#include "core/buffers.h"
#include "counts.h"
#include "cpu/cpu.h"
#include "run.h"
#include "user/user.h"

/* A job that needs less takes it from the margin that the limit leaves, and never waits. */
#define UNCOUNTED_BYTES (INT64_C(1) << 20)

int64_t admission_plan_bytes(struct admission *admission, struct device *device,
                             const struct job *job) {
    if (device->workspace_bytes)
        return device->workspace_bytes(device, job);
    if (job_is_tiny(job))
        return 0;
    if (operations[job->operation]->is_users_code)
        return user_scratch_bytes(job, !device->has_own_memory);
    return device->has_own_memory
               ? gpu_scratch_bytes(&device->info.traits, job, &admission->dry_run_pool)
               : cpu_workspace_bytes(job, admission->threads);
}

/* The operands that a GPU has no copy of yet. */
static int64_t arriving_bytes(const struct task *task) {
    const struct job *job = &task->job;
    int64_t bytes = 0;
    FOR_EACH_OPERAND (slot, job) {
        const struct buffer *buffer = task->buffers[slot];
        bool resident = job->operands[slot].is_resident;
        bool counted = resident && buffer->home;
        for (enum slot earlier = 0; resident && earlier < slot; earlier++)
            counted |= job->operands[earlier].is_resident && task->buffers[earlier] == buffer;
        bytes += !resident ? job->operands[slot].bytes : counted ? 0 : (int64_t)buffer->bytes;
    }
    return bytes;
}

/* The scratch size has a margin. If only that exceeds free device memory, the job is admitted
 * with all of it, and the worker reports a real shortage. A piece that has run short once also gets
 * all of it, since an allocator takes more than it is asked for. */
static int64_t bytes_on_device(const struct task *task, int64_t scratch) {
    int64_t room = (int64_t)(task->device->memory_limit - task->device->resident_bytes);
    int64_t operands = arriving_bytes(task);
    if (operands > room)
        return operands + scratch;
    return task->is_piece && task->shortages ? room : smaller(operands + scratch, room);
}

static void measure(struct admission *admission, struct task *task) {
    const struct job *job = &task->job;
    struct device *device = task->device;
    int64_t workspace = admission_plan_bytes(admission, device, job), host = run_copy_bytes(job);
    int64_t on_device = device->has_own_memory ? bytes_on_device(task, workspace) : 0;
    host += device->has_own_memory ? 0 : workspace;
    host += device->info.emulated ? on_device : 0;
    bool counted =
        task->client && job->operation != OPERATION_FETCH && host + on_device >= UNCOUNTED_BYTES;
    task->host_bytes = counted && !task->is_piece ? (uint64_t)host : 0;
    task->device_bytes = counted || task->is_piece ? (uint64_t)on_device : 0;
}

/* One of the four limits on a task. `lasting` is the part of `used` that no task's end will free.
 */
struct budget {
    const char *name;
    uint64_t wanted, used, lasting, limit;
};

enum {
    BUDGET_USER_COUNT = 2,
    BUDGET_COUNT = 4
};

static void list_budgets(const struct task *task, struct budget budgets[BUDGET_COUNT]) {
    const struct account *account = task->client->account;
    const struct device *device = task->device;
    const struct ledger *ledger = account->ledger;
    budgets[0] = (struct budget){"the user's workspace quota", task->host_bytes,
                                 account->used.workspace, 0, account->quota.workspace};
    /* A piece's job holds memory already, which the user's other jobs may be waiting for. */
    budgets[1] = (struct budget){
        "the user's device_memory quota", task->is_piece ? 0 : task->device_bytes,
        account->used.device_memory, account->resident_bytes, account->quota.device_memory};
    budgets[2] = (struct budget){"akd's memory, beside what is shared", task->host_bytes,
                                 ledger->workspace, 0, ledger_workspace_room(ledger)};
    budgets[3] = (struct budget){"the device's memory", task->device_bytes, device->reserved_bytes,
                                 device->resident_bytes, device->memory_limit};
}

static bool fits(struct budget budget, uint64_t beside) {
    return budget.wanted == 0 || (beside <= budget.limit && budget.wanted <= budget.limit - beside);
}

/* Evicts idle buffers from the ledger. The store is reached through any of the task's buffers. */
static void make_room(const struct task *task) {
    int slot = 0;
    while (slot < PLACE_COUNT && !task->buffers[slot])
        slot++;
    if (slot < PLACE_COUNT)
        buffer_store_make_room(task->buffers[slot]->store, task->client->account->ledger,
                               task->host_bytes);
}

/* AKD_PENDING if it fits within the first `count` budgets only once other tasks have ended. */
static akd_status check_budgets(struct task *task, int count) {
    make_room(task);
    struct budget budgets[BUDGET_COUNT];
    list_budgets(task, budgets);
    akd_status status = AKD_OK;
    for (int at = 0; at < BUDGET_COUNT; at++) {
        struct budget budget = budgets[at];
        if (!fits(budget, budget.lasting))
            return fail(
                &task->failure, at < BUDGET_USER_COUNT ? AKD_LIMIT : AKD_NO_MEMORY,
                "this %s needs about %" PRIu64 " bytes on %s, but %s leaves room for %" PRIu64,
                operations[task->job.operation]->name, budget.wanted, task->device->id, budget.name,
                budget.limit > budget.lasting ? budget.limit - budget.lasting : 0);
        status = at < count && !fits(budget, budget.used) ? AKD_PENDING : status;
    }
    return status;
}

/* `sign` is 1 to set the task's memory aside, and -1 to give it back. */
static void reserve(const struct task *task, int sign) {
    struct account *account = task->client->account;
    uint64_t host = (uint64_t)sign * task->host_bytes,
             on_device = (uint64_t)sign * task->device_bytes;
    task->client->workspace += host + on_device;
    account->used.workspace += host;
    account->cache_quota.room -= host;
    account->ledger->workspace += host;
    account->used.device_memory += on_device;
    task->device->reserved_bytes += on_device;
}

static bool is_counted(const struct task *task) {
    return task->host_bytes || task->device_bytes;
}

/* The first in the task's line, or NULL. A piece is in a line of its own. */
static struct task *leader_of(const struct admission *admission, const struct task *task) {
    struct task *each = TAILQ_FIRST(&admission->waiting);
    while (each && each != task &&
           (each->is_piece || task->is_piece || each->client != task->client ||
            each->device != task->device))
        each = TAILQ_NEXT(each, waiting);
    return each;
}

void admission_withdraw(struct admission *admission, struct task *task) {
    struct task *leader = leader_of(admission, task);
    if (leader != task) {
        TAILQ_REMOVE(&leader->followers, task, waiting);
        return;
    }
    struct task *successor = TAILQ_FIRST(&task->followers), *older = task;
    if (successor) {
        TAILQ_REMOVE(&task->followers, successor, waiting);
        TAILQ_CONCAT(&successor->followers, &task->followers, waiting);
        while (TAILQ_NEXT(older, waiting) &&
               TAILQ_NEXT(older, waiting)->arrival_ns <= successor->arrival_ns)
            older = TAILQ_NEXT(older, waiting);
        TAILQ_INSERT_AFTER(&admission->waiting, older, successor, waiting);
    }
    TAILQ_REMOVE(&admission->waiting, task, waiting);
}

akd_status admission_request(struct admission *admission, struct task *task) {
    task->host_bytes = task->device_bytes = 0;
    if (admission->ledger->config)
        measure(admission, task);
    if (!is_counted(task))
        return AKD_OK;
    akd_status status = check_budgets(task, BUDGET_COUNT);
    if (status == AKD_OK && (task->is_piece || TAILQ_EMPTY(&admission->waiting))) {
        reserve(task, 1);
        return AKD_OK;
    }
    if (status != AKD_OK && status != AKD_PENDING)
        return status;
    struct task *leader = leader_of(admission, task);
    struct task_list *line = leader ? &leader->followers : &admission->waiting;
    TAILQ_INIT(&task->followers);
    TAILQ_INSERT_TAIL(line, task, waiting);
    return AKD_PENDING;
}

void admission_release(struct task *task) {
    if (is_counted(task))
        reserve(task, -1);
}

void admission_keep_outputs(const struct task *task) {
    if (task->job.operation == OPERATION_FETCH && task->buffers[SLOT_INPUT])
        buffer_set_home(task->buffers[SLOT_INPUT], NULL);
    FOR_EACH_OUTPUT (slot, &task->job)
        if (task->job.operands[slot].is_resident && task->device->has_own_memory)
            buffer_set_home(task->buffers[slot], task->device);
}

static bool holds_less(const struct client *one, const struct client *other) {
    const struct quota *ones = &one->account->used, *others = &other->account->used;
    if (ones == others)
        return one->workspace < other->workspace;
    return ones->workspace + ones->device_memory < others->workspace + others->device_memory;
}

/* Of the device's tasks that no user's quota holds back, the one whose client holds least memory.
 * Those behind it wait even if they would fit, or a large task might never go. */
static struct task *first_in_line(struct admission *admission, const struct device *device) {
    for (uint64_t search = ++admission->searches;;) {
        struct task *best = NULL, *task = TAILQ_FIRST(&admission->waiting);
        for (; task; task = TAILQ_NEXT(task, waiting))
            if (task->device == device && task->client->account->passed_over != search &&
                (!best || holds_less(task->client, best->client)))
                best = task;
        if (!best || check_budgets(best, BUDGET_USER_COUNT) != AKD_PENDING)
            return best;
        best->client->account->passed_over = search;
    }
}

/* False if the task must go on waiting. */
static bool take(struct admission *admission, struct task *task) {
    akd_status status = check_budgets(task, BUDGET_COUNT);
    if (status == AKD_PENDING)
        return false;
    admission_withdraw(admission, task);
    task->failure.status = status;
    if (status == AKD_OK)
        reserve(task, 1);
    return true;
}

struct task *admission_next(struct admission *admission) {
    uint64_t search = ++admission->searches;
    for (struct task *each = TAILQ_FIRST(&admission->waiting); each;
         each = TAILQ_NEXT(each, waiting)) {
        /* A piece does not queue: the first in line may be waiting for its job's memory. */
        if (each->is_piece && take(admission, each))
            return each;
        if (each->device->passed_over == search)
            continue;
        each->device->passed_over = search;
        struct task *task = first_in_line(admission, each->device);
        if (task && take(admission, task))
            return task;
    }
    return NULL;
}
