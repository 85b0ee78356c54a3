/* The clients' buffers that have been exported to a worker process. One stays mapped there until it
 * is freed, so that the worker keeps it pinned, or resident. */
#ifndef AKD_EXPORTS_H
#define AKD_EXPORTS_H

#include "core/buffers.h"
#include "workers/child.h"

struct export_table {
    LIST_HEAD(, buffer_export) list;
};

/* Sends the buffer unless the worker has it. Gives its id there, or 0 if memory ran out. */
uint64_t exports_add(struct export_table *table, struct child *worker, struct buffer *buffer,
                     bool is_resident);
/* Whether a job has had the device keep a copy of any. */
bool exports_any_is_resident(const struct export_table *table);
/* Makes the worker drop them all. */
void exports_revoke_all(struct export_table *table);
/* Once the device's worker has gone. */
void exports_forget(struct export_table *table, const struct device *device);

#endif
