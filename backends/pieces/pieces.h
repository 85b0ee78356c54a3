/* A back end that cuts a job into smaller jobs for other devices, with the bits of the whole.
 *
 * A step gathers one piece's operands on its thread's tray, waits while a device runs it, and puts
 * the results in their places. With several threads, one piece's copies overlap another's kernels.
 */
#ifndef AKD_PIECES_H
#define AKD_PIECES_H

#include "backend.h"

/* A tray must hold two of a scan's tiles. */
#define PIECES_LEAST_TRAY_BYTES (INT64_C(256) << 10)

struct pieces_backend {
    struct backend backend;
    /* One tray for each thread, in memory that the devices can reach and no client can. */
    char *trays;
    int64_t tray_bytes;
    /* May be NULL. How much of a tray that job's pieces may fill: the same each time. */
    int64_t (*piece_bytes)(const struct job *whole);
    /* Returns once the piece has ended. Its operands lie on the thread's tray. */
    akd_status (*run)(struct pieces_backend *pieces, const struct job *whole,
                      const struct job *piece, int thread, struct profile *profile,
                      struct failure *failure);
};

/* Fills in `backend`. The rest is the caller's, and `trays` may wait until there is a job. */
void pieces_init(struct pieces_backend *pieces, int threads);

bool pieces_can_cut(const struct job *job);
/* The host memory that its plan and its pieces take. */
int64_t pieces_workspace_bytes(const struct pieces_backend *pieces, const struct job *job);

#endif
