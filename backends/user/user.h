/* The back ends that run users' own code, and nothing else. They load that code into this process,
 * so only a disposable worker opens one. It is given one job at a time. */
#ifndef AKD_USER_H
#define AKD_USER_H

#include "backend.h"

/* What a job's launches take beside its operands. Any process may ask, since it reads no code. */
int64_t user_scratch_bytes(const struct job *job, bool on_cpu);

/* `isa_name` is as for cpu_backend_init. */
akd_status user_open_cpu(int threads, const char *isa_name, struct backend **backend,
                         struct failure *failure);

/* Makes a back end from gpu_open run users' code in place of akd's operations. */
void user_convert_gpu(struct backend *backend);

#endif
