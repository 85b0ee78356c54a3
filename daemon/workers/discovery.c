#include "workers/discovery.h"

#include <stdio.h>
#include <string.h>

#include "clock.h"
#include "container.h"
#include "core/backoff.h"
#include "counts.h"
#include "job_message.h"

/* A driver that has to wake eight cards takes tens of seconds. */
enum {
    DISCOVERY_LIMIT_SECONDS = 120
};

/* The pause between searches doubles, so that a driver which is absent costs next to nothing. */
#define FIRST_PAUSE_NS (50 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)
/* A user who has just installed something should see it at once. */
#define USERS_PAUSE_NS NS_PER_SECOND

Akd__Device device_to_message(const char *id, const struct gpu_info *info) {
    Akd__Device message = AKD__DEVICE__INIT;
    message.id = (char *)id;
    message.name = (char *)info->name;
    message.problem = (char *)info->problem;
    message.bus_address = (char *)info->bus_address;
    message.serial = (char *)info->serial;
    message.emulated = info->emulated;
    message.has_is_exclusive = message.is_exclusive = info->is_exclusive;
    message.memory_bytes = info->memory_bytes;
    return message;
}

static void on_reply(const Akd__Reply *reply, void *context) {
    struct discovery *discovery = context;
    if (discovery->answered)
        return;
    discovery->answered = discovery->is_complete = true;
    reply_status(reply, &discovery->problem);
    size_t count = reply->answer ? reply->answer->n_devices : 0;
    for (size_t index = 0; index < count && index < GPU_MAX_DEVICES; index++) {
        const Akd__Device *device = reply->answer->devices[index];
        struct gpu_info info = {.emulated = device->emulated,
                                .is_exclusive = device->is_exclusive,
                                .memory_bytes = device->memory_bytes};
        snprintf(info.name, sizeof info.name, "%s", device->name);
        snprintf(info.problem, sizeof info.problem, "%s", device->problem);
        snprintf(info.bus_address, sizeof info.bus_address, "%s", device->bus_address);
        snprintf(info.serial, sizeof info.serial, "%s", device->serial ? device->serial : "");
        if (device->traits.len == sizeof info.traits)
            memcpy(&info.traits, device->traits.data, sizeof info.traits);
        discovery->is_complete &= discovery->found(discovery, (int)index, &info);
    }
}

static void on_timer_closed(uv_handle_t *timer) {
    struct discovery *discovery = CONTAINER_OF(timer, struct discovery, timer);
    discovery->state = DISCOVERY_DONE;
    discovery->has_ended_once = true;
    discovery->ended_ns = clock_ns();
    discovery->pause_ns = (int64_t)backoff_next(
        (uint64_t)discovery->pause_ns, discovery->is_complete ? USERS_PAUSE_NS : FIRST_PAUSE_NS,
        LONGEST_PAUSE_NS);
    discovery->done(discovery);
}

/* A driver that has hung once would make each user wait for the whole limit again. */
bool discovery_may_repeat(const struct discovery *discovery, enum discovery_urgency urgency) {
    int64_t pause_ns = urgency == DISCOVERY_FOR_USER ? smaller(discovery->pause_ns, USERS_PAUSE_NS)
                                                     : discovery->pause_ns;
    return discovery->state == DISCOVERY_DONE && !discovery->gave_up &&
           clock_ns() - discovery->ended_ns >= pause_ns;
}

static void on_ended(const char *how, void *context) {
    struct discovery *discovery = context;
    discovery->child = NULL;
    if (!discovery->answered)
        failure_set(&discovery->problem, AKD_NO_DEVICE, "the search for %s devices %s",
                    discovery->driver, discovery->gave_up ? "did not end in time" : how);
    uv_close((uv_handle_t *)&discovery->timer, on_timer_closed);
}

void discovery_abandon(struct discovery *discovery) {
    discovery->gave_up = true;
    if (discovery->child)
        child_kill(discovery->child);
}

static void on_too_long(uv_timer_t *timer) {
    discovery_abandon(CONTAINER_OF(timer, struct discovery, timer));
}

void discovery_start(struct discovery *discovery, uv_loop_t *loop, int liveness_pipe) {
    static const struct child_handlers handlers = {on_reply, on_ended};
    discovery->state = DISCOVERY_RUNNING;
    discovery->answered = discovery->gave_up = discovery->is_complete = false;
    uv_timer_init(loop, &discovery->timer);
    uv_timer_start(&discovery->timer, on_too_long, DISCOVERY_LIMIT_SECONDS * UINT64_C(1000), 0);
    if (child_start_in(discovery->environment, loop, liveness_pipe, "--discover", discovery->driver,
                       &handlers, discovery, &discovery->child, &discovery->problem) != AKD_OK)
        uv_close((uv_handle_t *)&discovery->timer, on_timer_closed);
}
