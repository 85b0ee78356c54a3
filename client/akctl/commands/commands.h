/* akctl's commands. Each returns when it has succeeded, and otherwise dies. */
#ifndef AKCTL_COMMANDS_H
#define AKCTL_COMMANDS_H

#include "session.h"

/* In the order of akd_quantile_method and akd_rank_method. */
#define QUANTILE_METHODS "linear|lower|higher|nearest|midpoint"
#define RANK_METHODS "average|min|max|dense|ordinal"

void run_sort(struct akctl_session *session);
void run_argsort(struct akctl_session *session);
void run_topk(struct akctl_session *session);
void run_reduce(struct akctl_session *session);
void run_scan(struct akctl_session *session);
void run_search(struct akctl_session *session);
void run_runs(struct akctl_session *session);
void run_unique(struct akctl_session *session);
void run_quantile(struct akctl_session *session);
void run_rank(struct akctl_session *session);
void run_histogram(struct akctl_session *session);
void run_isin(struct akctl_session *session);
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
