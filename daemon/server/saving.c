#include "server/saving.h"

#include <stdlib.h>

#include "clock.h"
#include "container.h"
#include "core/log.h"

struct save {
    struct task task;
    struct connection *connection;
    uint64_t buffer_id;
};

static void report_loss(const struct connection *connection, const struct failure *failure) {
    log_line("cannot keep a resident array of user %u: %s", connection->client.account->user,
             failure->message);
}

static void on_saved(struct task *task) {
    struct save *save = CONTAINER_OF(task, struct save, task);
    struct connection *connection = save->connection;
    Akd__Reply notice = reply_to(save->buffer_id, NULL);
    if (task->failure.status == AKD_OK)
        connection_reply(connection, &notice, -1);
    else
        report_loss(connection, &task->failure);
    free(save);
    connection->saves--;
    connection_close_if_done(connection);
}

/* The connection's table holds the buffer meanwhile. */
static akd_status save_buffer(struct connection *connection, struct buffer_entry entry,
                              struct failure *failure) {
    struct buffer *buffer = entry.buffer;
    struct job job = job_to_fetch((struct extent){buffer->memory, buffer->bytes});
    TRY(job_check(&job, failure));
    struct save *save = malloc(sizeof *save);
    if (!save)
        return fail_errno(failure, "cannot queue a fetch");
    save->connection = connection;
    save->buffer_id = entry.id;
    struct task *task = &save->task;
    task_init(task, clock_ns(), on_saved);
    task->job = job;
    task->buffers[SLOT_INPUT] = task->buffers[SLOT_OUTPUT] = buffer;
    task->owner = (struct owner){.user_weight = USUAL_WEIGHT, .client_weight = USUAL_WEIGHT};
    memcpy(task->wanted, buffer->home->id, sizeof task->wanted);
    connection->saves++;
    scheduler_submit(&connection->server->scheduler, task);
    return AKD_OK;
}

void saving_start(struct connection *connection) {
    /* So that a fetch that fails at once does not close the connection under this loop. */
    connection->saves++;
    for (size_t at = 0; at < connection->buffers.count; at++) {
        struct buffer_entry entry = connection->buffers.entries[at];
        struct failure failure;
        if (entry.buffer->home && save_buffer(connection, entry, &failure) != AKD_OK)
            report_loss(connection, &failure);
    }
    connection->saves--;
}
