/* Which device runs a task: the one that it names, or under `auto` the one that should be done
 * first. */
#ifndef AKD_ROUTE_H
#define AKD_ROUTE_H

#include "schedule/scheduler.h"

/* AKD_PENDING: ask again once the named driver's devices are known. A profiled task gets its
 * reason. */
akd_status route(struct scheduler *scheduler, struct task *task, struct device **device,
                 struct failure *failure);
/* When a GPU should have done a task that has only its job, client and owner, or INT64_MAX if none
 * is ready. False if there is none that `auto` could use. It starts to find and test them. */
bool route_forecast(struct scheduler *scheduler, const struct task *task, int64_t *gpu_ns);
akd_status route_by_name(struct scheduler *scheduler, const struct client *client, const char *name,
                         struct device **device, struct failure *failure);

#endif
