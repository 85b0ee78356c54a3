/* Chunked execution: a back end that cuts a job into smaller jobs, its pieces, for other
 * devices, and gives the bits of the whole.
 *
 * A job has a few staging buffers. A step gathers a piece's operands in one and
 * starts the piece. Once a device has run it, another step scatters the results and refills the
 * buffer. So one piece's copies overlap another's kernels, and no thread waits for a device. */
#ifndef AKD_PIECES_H
#define AKD_PIECES_H

#include "backend.h"

/* A staging buffer must hold two of a scan's tiles. */
#define PIECES_LEAST_STAGING_BYTES (INT64_C(256) << 10)

/* The piece that is in one staging buffer. */
struct staged_piece {
    struct job job;
    int buffer; /* its number */
    /* Its outcome, which whoever runs it fills in. */
    struct failure failure;
    struct profile profile;

    /* The rest is the plan's. */
    int64_t index;
    bool is_needless; /* its step has found that there is nothing for a device to do */
    _Atomic enum piece_state {
        PIECE_IN_HAND,
        PIECE_AWAITING_TURN,
        PIECE_ENDED
    } state;
};

struct pieces_backend {
    struct backend backend;
    int buffers;
    int64_t staging_bytes; /* the most for one buffer */
    /* May be NULL. A lower limit for that job: the same each time. */
    int64_t (*piece_bytes)(const struct job *whole);
    /* pieces_staging_bytes of memory that the devices can reach, and no client or other job can. */
    char *(*staging_of)(struct pieces_backend *pieces, const struct job *whole);
    /* True if the piece has ended by the time that this returns. If not, the phase must be held
     * open until it has. Then call piece_end, and add one step to the phase. */
    bool (*start)(struct pieces_backend *pieces, const struct job *whole,
                  struct staged_piece *piece);
};

/* Fills in `backend`. The rest is the caller's. */
void pieces_init(struct pieces_backend *pieces, int threads);

static inline void piece_end(struct staged_piece *piece) {
    piece->state = PIECE_ENDED;
}

bool pieces_can_cut(const struct job *job);
/* For all of the job's staging buffers. */
int64_t pieces_staging_bytes(const struct pieces_backend *pieces, const struct job *job);
/* The host memory that its plan and its pieces take, with the staging buffers. */
int64_t pieces_workspace_bytes(const struct pieces_backend *pieces, const struct job *job);

#endif
