/* akctl's commands. Each returns when it has succeeded, and otherwise dies. */
#ifndef AKCTL_COMMANDS_H
#define AKCTL_COMMANDS_H

#include "session.h"

void run_sort(struct akctl_session *session);
void run_argsort(struct akctl_session *session);
void run_topk(struct akctl_session *session);
void run_reduce(struct akctl_session *session);
void run_scan(struct akctl_session *session);
void run_search(struct akctl_session *session);
void run_runs(struct akctl_session *session);
void run_map(struct akctl_session *session);
void run_matmul(struct akctl_session *session);
void run_nearest(struct akctl_session *session);
void run_sample(struct akctl_session *session);

void run_put(struct akctl_session *session);
void run_get(struct akctl_session *session);
void run_drop(struct akctl_session *session);
void run_list(struct akctl_session *session);

void run_devices(struct akctl_session *session);
void run_status(struct akctl_session *session);
void run_top(struct akctl_session *session);
void run_metrics(struct akctl_session *session);
void run_trace(struct akctl_session *session);
void run_cancel(struct akctl_session *session);
void run_tune(struct akctl_session *session);
void run_stop(struct akctl_session *session);
void run_bench(struct akctl_session *session);
void run_selftest(struct akctl_session *session);

#endif
