/* Chunked execution: a back end that cuts a job into smaller jobs, its pieces, for other
 * devices, and gives the bits of the whole.
 *
 * A step gathers one piece's operands in its thread's staging buffer, waits while a device runs
 * it, and puts the results in their places. With several threads, one piece's copies overlap
 * another's kernels. */
#ifndef AKD_PIECES_H
#define AKD_PIECES_H

#include "backend.h"

/* A staging buffer must hold two of a scan's tiles. */
#define PIECES_LEAST_STAGING_BYTES (INT64_C(256) << 10)

struct pieces_backend {
    struct backend backend;
    /* One staging buffer for each thread, in memory that the devices can reach and no client can.
     */
    char *staging;
    int64_t staging_bytes;
    /* May be NULL. How much of a staging buffer that job's pieces may fill: the same each time. */
    int64_t (*piece_bytes)(const struct job *whole);
    /* Returns once the piece has ended. Its operands lie in the thread's staging buffer. */
    akd_status (*run)(struct pieces_backend *pieces, const struct job *whole,
                      const struct job *piece, int thread, struct profile *profile,
                      struct failure *failure);
};

/* Fills in `backend`. The rest is the caller's, and `staging` may wait until there is a job. */
void pieces_init(struct pieces_backend *pieces, int threads);

bool pieces_can_cut(const struct job *job);
/* The host memory that its plan and its pieces take. */
int64_t pieces_workspace_bytes(const struct pieces_backend *pieces, const struct job *job);

#endif
