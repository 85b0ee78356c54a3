/* Runs a kernel's blocks on one of the processor's threads.
 *
 * A block starts as a plain loop over its threads. If thread 0 reaches a barrier, the loop stops
 * after that thread, and the others run as fibers. At each barrier a thread then yields to the
 * next. */
#ifndef AKD_USER_BLOCKS_H
#define AKD_USER_BLOCKS_H

#include "device/dialect/cpu_link.h"
#include "failure.h"

/* The fibers of one CPU thread. */
struct block_runner;

struct block_launch {
    const struct cpu_kernel *kernel;
    void *const *arguments_end;
    uint32_t threads, blocks;
};

/* Runs those blocks, or points if the kernel has no blocks. Makes the runner if it is NULL. After
 * AKD_DEVICE_FAILED the runner cannot be used again. */
akd_status blocks_run(struct block_runner **made, const struct block_launch *launch, int64_t first,
                      int64_t end, struct failure *failure);
/* Takes NULL. */
void blocks_free(struct block_runner *runner);

cpu_barrier_function blocks_barrier;

#endif
