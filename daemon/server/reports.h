/* Answers about the daemon. A user sees their own clients, jobs and arrays; the daemon's owner and
 * root see everyone's clients and jobs. */
#ifndef AKD_REPORTS_H
#define AKD_REPORTS_H

#include "server/connection.h"

/* Each sends its own reply. */
void report_status(struct connection *connection, uint64_t id);
void report_activity(struct connection *connection, uint64_t id, bool history);
void report_arrays(struct connection *connection, uint64_t id);
/* AKD_PENDING once it has replied. */
akd_status report_forecast(struct connection *connection, uint64_t id, const Akd__Job *message,
                           struct failure *failure);
/* For the connection's waiting requests, if all drivers' devices are known by now. */
void report_devices(struct connection *connection);

#endif
