#include "server/tuning.h"

#include <stdlib.h>
#include <unistd.h>

#include "container.h"
#include "schedule/route.h"
#include "workers/gpu_process.h"

struct tuning {
    struct connection *connection;
    uint64_t request; /* 0 once it has been answered */
    struct device *device;
    struct card_claim claim;
    struct child *child; /* NULL while it waits for an exclusive card */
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

/* The failure is its answer, unless it has had one. */
static void end_tuning(struct tuning *tuning, const struct failure *failure) {
    struct connection *connection = tuning->connection;
    answer(tuning, reply_to(0, failure));
    tuning->device->is_being_tuned = false;
    connection->tuning = NULL;
    card_lock_release(&tuning->claim);
    free(tuning);
    connection_close_if_done(connection);
}

static void on_ended(const char *how, void *context) {
    struct failure failure;
    failure_set(&failure, AKD_DEVICE_FAILED, "the tuner %s", how);
    end_tuning(context, &failure);
}

static void start_tuner(struct tuning *tuning) {
    static const struct child_handlers handlers = {on_reply, on_ended};
    const struct scheduler *scheduler = &tuning->connection->server->scheduler;
    struct failure failure;
    if (child_start_in(&tuning->device->card->environment, scheduler->loop,
                       scheduler->liveness_pipe, "--tune", tuning->device->id, &handlers, tuning,
                       &tuning->child, &failure) != AKD_OK)
        end_tuning(tuning, &failure);
}

/* Once it has begun, it keeps the card to its end. */
static void on_card_news(struct card_claim *claim, const struct failure *refusal) {
    struct tuning *tuning = CONTAINER_OF(claim, struct tuning, claim);
    if (refusal)
        end_tuning(tuning, refusal);
    else if (!tuning->child)
        start_tuner(tuning);
}

akd_status tuning_start(struct connection *connection, uint64_t id, const char *name,
                        struct failure *failure) {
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
    *tuning = (struct tuning){connection, id, device, {.notify = on_card_news}, NULL};
    device->is_being_tuned = true;
    connection->tuning = tuning;
    if (!device->info.is_exclusive || card_lock_take(&device->card->lock, &tuning->claim))
        start_tuner(tuning);
    return AKD_PENDING;
}

void tuning_abandon(struct connection *connection) {
    struct tuning *tuning = connection->tuning;
    if (tuning && tuning->child)
        child_kill(tuning->child);
    else if (tuning)
        end_tuning(tuning, &(struct failure){AKD_CANCELLED, "the tuner was not started"});
}
