/* The sample sort's kernels that give a whole segment to one block. Few such blocks run
 * at once, so they have more threads than those of long_rows.c, for the same SORT_CAPACITY. */
#define RESIDENT_BLOCKS (1024 / THREADS)

#include "device/sort/pack.h"
#include "device/sort/sample.h"
