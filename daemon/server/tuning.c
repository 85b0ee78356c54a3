#include "server/tuning.h"

#include <stdlib.h>
#include <unistd.h>

#include "schedule/route.h"
#include "workers/gpu_process.h"

struct tuning {
    struct connection *connection;
    uint64_t request; /* 0 once it has been answered */
    struct device *device;
    struct child *child;
};

static void answer(struct tuning *tuning, Akd__Reply reply) {
    reply.id = tuning->request;
    if (tuning->request)
        connection_reply(tuning->connection, &reply, -1);
    tuning->request = 0;
}

static void on_reply(const Akd__Reply *reply, void *context) {
    struct tuning *tuning = context;
    if (reply->status == AKD_OK)
        gpu_process_renew(tuning->device);
    answer(tuning, *reply);
}

static void on_ended(const char *how, void *context) {
    struct tuning *tuning = context;
    struct connection *connection = tuning->connection;
    struct failure failure;
    failure_set(&failure, AKD_DEVICE_FAILED, "the tuner %s", how);
    answer(tuning, reply_to(0, &failure));
    tuning->device->is_being_tuned = false;
    connection->tuning = NULL;
    free(tuning);
    connection_close_if_done(connection);
}

akd_status tuning_start(struct connection *connection, uint64_t id, const char *name,
                        struct failure *failure) {
    static const struct child_handlers handlers = {on_reply, on_ended};
    struct scheduler *scheduler = &connection->server->scheduler;
    if (!connection_may_manage(connection, geteuid()))
        return fail(failure, AKD_PERMISSION, "only user %u or root may tune this akd", geteuid());
    struct device *device;
    akd_status status = route_by_name(scheduler, &connection->client, name, &device, failure);
    if (status == AKD_PENDING)
        return fail(failure, AKD_NO_DEVICE, "%s has yet to be found: list the devices first", name);
    TRY(status);
    if (device == scheduler->own)
        return fail(failure, AKD_BAD_ARGUMENT, "only a GPU can be tuned, and not %s", name);
    if (device->is_being_tuned || connection->tuning)
        return fail(failure, AKD_LIMIT, "a device or a connection may have one tuner at a time");

    struct tuning *tuning = malloc(sizeof *tuning);
    if (!tuning)
        return fail_errno(failure, "cannot start the tuner");
    *tuning = (struct tuning){connection, id, device, NULL};
    if (child_start_in(&device->card->environment, scheduler->loop, scheduler->liveness_pipe,
                       "--tune", device->id, &handlers, tuning, &tuning->child,
                       failure) != AKD_OK) {
        free(tuning);
        return failure_status(failure);
    }
    device->is_being_tuned = true;
    connection->tuning = tuning;
    return AKD_PENDING;
}

void tuning_abandon(struct connection *connection) {
    if (connection->tuning)
        child_kill(connection->tuning->child);
}
