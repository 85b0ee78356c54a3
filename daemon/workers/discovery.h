/* Finds one driver's devices, in a child process. */
#ifndef AKD_DISCOVERY_H
#define AKD_DISCOVERY_H

#include "gpu/gpu.h"
#include "workers/child.h"

enum discovery_state {
    DISCOVERY_NEW,
    DISCOVERY_RUNNING,
    DISCOVERY_DONE
};

enum discovery_urgency {
    DISCOVERY_FOR_AUTO, /* nobody waits for the answer */
    DISCOVERY_FOR_USER  /* a caller has named a device, or asked for the list */
};

struct discovery {
    const char *driver;
    const struct child_environment *environment;
    enum discovery_state state;
    struct failure problem; /* once it is done: why there is no device, if there is none */

    /* False if the device could not be listed. A later search may find the same again. */
    bool (*found)(struct discovery *discovery, int index, const struct gpu_info *info);
    void (*done)(struct discovery *discovery);

    struct child *child;
    uv_timer_t timer;
    bool answered, gave_up, has_ended_once;
    bool is_complete; /* it was not cut short, as by a lack of memory */
    int64_t ended_ns, pause_ns;
};

/* The caller has set the driver, the environment and both callbacks. `done` is called later, from
 * the loop, when the discovery holds nothing more. */
void discovery_start(struct discovery *discovery, uv_loop_t *loop, int liveness_pipe);
/* Whether it has ended, and long enough ago that another search might find more. */
bool discovery_may_repeat(const struct discovery *discovery, enum discovery_urgency urgency);
/* Ends a running one early. */
void discovery_abandon(struct discovery *discovery);

/* The message points into `id` and `info`. */
Akd__Device device_to_message(const char *id, const struct gpu_info *info);

#endif
