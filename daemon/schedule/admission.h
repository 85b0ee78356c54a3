/* Sets memory aside for a task before its device gets it. A task that could never fit is refused
 * at once. One that does not fit yet waits, and whoever holds least goes next. */
#ifndef AKD_ADMISSION_H
#define AKD_ADMISSION_H

#include "core/ledger.h"
#include "core/task.h"

struct admission {
    struct ledger *ledger;
    int threads;
    struct block_pool dry_run_pool;
    /* A client's tasks for one device form a line, and only the first of each is listed, oldest
     * first. So a search costs no more for a long line. */
    struct task_list waiting;
    uint64_t searches; /* numbers each, to mark the devices and accounts that it has passed over */
};

/* What the device's planner says that a job takes beside its operands, in the device's own memory
 * if it has any. Each device also has a hard limit, in case a plan takes more. */
int64_t admission_plan_bytes(struct admission *admission, struct device *device,
                             const struct job *job);

/* For a task that has its device. AKD_PENDING puts it in the waiting list. */
akd_status admission_request(struct admission *admission, struct task *task);
/* Takes a task off the waiting list. */
void admission_withdraw(struct admission *admission, struct task *task);
void admission_release(struct task *task);

/* After a task's success: what it wrote to resident buffers stays on its device, until
 * it is fetched. */
void admission_keep_outputs(const struct task *task);

/* Takes a waiting task that now has its memory, or has failed to get it; or gives NULL. */
struct task *admission_next(struct admission *admission);

#endif
