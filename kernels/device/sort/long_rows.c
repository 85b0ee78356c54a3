/* Sample sort (Frazer and McKellar, 1970; on GPUs, Leischner, Osipov and Sanders, 2010), for rows
 * that do not fit in shared memory. docs/internals/gpu-sort.md describes it. This program has the
 * kernels that move every item, and segments.c those that prepare their work.
 *
 * Each level splits every segment into as many as a few hundred buckets, which are the next level's
 * segments, until a bucket fits in shared memory. A level reads and writes each item once, with no
 * histogram before it: tiles are grouped by bucket where they lie, and whoever reads a bucket next
 * gathers its pieces. No block waits for another.
 *
 * Beside item.h's parameters, both programs take SORT_CARRIES. If it is 1, the planes hold a sort
 * by key's elements and values in place of keys and tags, and every split is stable. */

/* A block goes through phases that each keep one of a multiprocessor's units busy, so it takes many
 * blocks to fill them all. */
#if THREADS == 256 && KEY_BITS <= 32 && !SORT_TAGGED
#define RESIDENT_BLOCKS 5
#else
#define RESIDENT_BLOCKS (1024 / THREADS)
#endif

#include "device/sort/finish.h"
#include "device/sort/split.h"
