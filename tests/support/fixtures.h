/* Jobs whose right answer is plain to see. */
#ifndef AKD_FIXTURES_H
#define AKD_FIXTURES_H

#include "test_daemon.h"

/* The numbers from 0 to count - 1, in a seeded order. */
void fill_shuffled(uint32_t *keys, int64_t count, uint64_t seed);
bool is_counting(const uint32_t *keys, int64_t count);
uint32_t *shared_keys(akd_client *client, int64_t count);
/* The same keys, resident on `sim`. */
uint32_t *resident_keys(akd_client *client, int64_t count);

akd_sort_args sort_args(const uint32_t *keys, int64_t count, uint32_t *sorted);
/* Sorts private arrays on the client's device, and checks them. */
bool sorts_rightly(akd_client *client, int64_t count, uint64_t seed);

/* Puts that sort's kernels in the cache, for a test whose daemon will not wait for a compiler. */
void compile_sort(const char *device, int64_t count);

/* Sets AKD_ISA to baseline, avx2 or avx512, for 0, 1 or 2. Skips the test if the CPU lacks it. */
void use_isa(int isa);

/* A job that takes next to no memory, and minutes on any device. */
akd_reduce_args endless_args(void);
akd_job *submit_endless(akd_client *client);

#endif
