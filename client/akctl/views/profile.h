/* What --profile says: the cost of all of a command's jobs together. */
#ifndef AKCTL_PROFILE_H
#define AKCTL_PROFILE_H

#include <akd.h>

/* To standard error. */
void profile_print(const akd_profile *profile, bool as_json);

#endif
