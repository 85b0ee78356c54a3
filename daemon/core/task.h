/* A job on its way through the daemon, and the devices that run one. Everything here belongs to
 * the loop's thread, except while a device's threads have the task. */
#ifndef AKD_TASK_H
#define AKD_TASK_H

#include <string.h>
#include <sys/queue.h>

#include "costs.h"
#include "gpu/gpu.h"
#include "job_check.h"
#include "job_message.h"

struct buffer;
struct card;
struct client;
struct task_family;

/* Whose share of a device a task uses. */
struct owner {
    uint32_t user, user_weight;
    uint64_t client;
    uint32_t client_weight;
};

enum task_stage {
    TASK_UNROUTED,   /* waits to learn whether its device exists */
    TASK_UNADMITTED, /* waits for memory */
    TASK_ON_DEVICE
};

TAILQ_HEAD(task_list, task);

struct task {
    struct job job;
    struct buffer *buffers[PLACE_COUNT]; /* held until it is done; NULL where unused */
    uint64_t offsets[PLACE_COUNT];
    struct job_context context;
    struct client *client; /* NULL for the daemon's own */
    struct owner owner;
    char wanted[DEVICE_NAME_SIZE]; /* the device that the client named */
    bool is_piece;                 /* of a larger job, which has set its host memory aside */
    bool is_alone;       /* when it arrived, this process had no other job, read or unread */
    int shortages;       /* the times that a device had too little memory for it */
    int64_t piece_bytes; /* the most in a piece, if it did not fit its GPU; otherwise 0 */
    int64_t arrival_ns;
    int clients_cpu; /* that its client has left idle until the reply, or -1 */
    void (*done)(struct task *task);

    enum task_stage stage;
    struct device *device;
    void *device_state;
    struct task_family *family; /* its child tasks, while it runs in pieces */
    TAILQ_ENTRY(task) waiting;  /* in the list of whatever has it now */
    akd_status stop;            /* AKD_CANCELLED or AKD_TIMED_OUT, once it has been asked to end */
    int64_t expected_ns;
    uint64_t host_bytes, device_bytes; /* set aside for it */
    struct task_list followers;        /* while it is first in a line for memory */

    /* These are large, and task_init only marks them as empty. */
    struct profile profile;
    char
        device_name[DEVICE_NAME_SIZE]; /* its device, as its client numbers them, once it is done */
    char reason[REASON_SIZE];          /* for its device, if it is profiled */
    struct failure failure;            /* its outcome: the status is AKD_OK for a success */
};

struct device {
    char id[DEVICE_NAME_SIZE];
    struct gpu_info info;
    char note[512]; /* why `auto` leaves it alone though it is usable; or empty */

    /* The device calls `finished` once nothing can write to the task's outputs, which may be
     * before these return. `cancel` follows the setting of task->stop. */
    void (*submit)(struct device *device, struct task *task);
    void (*cancel)(struct device *device, struct task *task);
    /* Called when it has no task. It frees itself, in the loop's own time. */
    void (*close)(struct device *device);
    /* May be NULL. The host memory that a job takes here, if no planner of a device runs it. */
    int64_t (*workspace_bytes)(struct device *device, const struct job *job);

    void (*finished)(struct task *task, void *context);
    void *context;

    uint64_t jobs_queued; /* for this process's threads */

    /* The scheduler's records. */
    bool has_own_memory, is_being_tuned, is_splitter;
    struct card *card;           /* that it runs jobs on, or NULL */
    struct device *user_workers; /* what runs users' code in its place; NULL until there is any */
    uint64_t memory_limit, reserved_bytes, resident_bytes;
    uint64_t passed_over;
    struct device *piecewise; /* for jobs that are too large for it; NULL until there is one */
    struct costs costs;
    int64_t backlog_ns, busy_ns;
    uint64_t jobs_active, jobs_done, restarts;
};

static inline void task_init(struct task *task, int64_t arrival_ns, void (*done)(struct task *)) {
    memset(task, 0, offsetof(struct task, profile));
    profile_reset(&task->profile);
    task->reason[0] = '\0';
    task->failure.status = AKD_OK;
    task->arrival_ns = arrival_ns;
    task->clients_cpu = -1;
    task->done = done;
}

static inline bool task_is_auto(const struct task *task) {
    return !task->wanted[0] || strcmp(task->wanted, "auto") == 0;
}

#endif
