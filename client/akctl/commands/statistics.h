/* The reductions that hold the whole input in memory: three statistics, and any by groups. */
#ifndef AKCTL_STATISTICS_H
#define AKCTL_STATISTICS_H

#include "reducer.h"

#define REDUCE_NAMES REDUCTION_NAMES ", median, std, var"
bool is_statistic(const char *name);
/* Both take reduce's operands. */
void reduce_to_statistic(struct akctl_session *session);
void reduce_groups(struct akctl_session *session, akd_reduction reduction);

#endif
