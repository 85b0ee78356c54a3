/* Holds the devices, and sees each task through routing, admission and its device to an outcome. */
#ifndef AKD_SCHEDULER_H
#define AKD_SCHEDULER_H

#include "schedule/admission.h"
#include "schedule/cards.h"

enum {
    MAX_DEVICES = 1 + MAX_CARDS
};

struct scheduler {
    /* Set before scheduler_init. */
    uv_loop_t *loop;
    int liveness_pipe; /* for worker processes to hold; -1 in a worker, which has none of its own */
    struct buffer_store *buffers;
    struct ring_watcher *rings;
    struct device *own; /* this process's threads */
    struct admission admission;
    /* Called each time that a driver's devices have become known. */
    void (*discovered)(struct scheduler *scheduler);

    struct cards cards;
    /* Each spreads a job over the CPU and so many cards. NULL until a job is large enough. */
    struct device *splitters[MAX_DEVICES];
    struct task_list unrouted;
    bool admitting;
};

void scheduler_init(struct scheduler *scheduler);
/* Once no task is left. */
void scheduler_close(struct scheduler *scheduler);
/* Once the loop has ended. */
void scheduler_free(struct scheduler *scheduler);

/* Has the device report its finished tasks here. */
void scheduler_adopt(struct scheduler *scheduler, struct device *device);

/* Each may call task->done before it returns, for this task or for others. */
void scheduler_submit(struct scheduler *scheduler, struct task *task);
void scheduler_cancel(struct scheduler *scheduler, struct task *task, akd_status reason);
/* Looks again at the tasks that wait for memory. */
void scheduler_admit(struct scheduler *scheduler);

/* `client` may be NULL. */
static inline struct card_view *scheduler_view_of(struct scheduler *scheduler,
                                                  const struct client *client) {
    return client && client->view ? client->view : &scheduler->cards.own;
}

#endif
