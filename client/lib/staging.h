/* Gives a job's operands a place in the memory that the daemon shares. Those that lie there already
 * are held, so that they outlive the job; the others are copied in, and back out.
 *
 * The daemon is never asked to write over an input, so that no crash can leave half of each. */
#ifndef AKD_STAGING_H
#define AKD_STAGING_H

#include "call.h"

struct staging {
    struct job job; /* with every operand in shared memory */
    struct hold holds[SLOT_COUNT];
    void *private_outputs[SLOT_COUNT];     /* where each output that has a copy belongs */
    struct hold replaced[JOB_MAX_OUTPUTS]; /* on those that lie in the client's shared memory */
    akd_client *output_owner; /* NULL, or another client, in whose memory they may lie */
    struct hold foreign[JOB_MAX_OUTPUTS];
    uint32_t quarantined_slots; /* a bit for each output that needs a fresh copy to be sent again */
    uint64_t generation;        /* of the connection that it was last placed for */
};

/* These need the client's lock, which the first two let go of while they copy. */
akd_status staging_copy_in(struct staging *staging, akd_client *client, const struct call *call,
                           struct failure *failure);
/* Where the daemon finds the operands. AKD_PENDING if that changed meanwhile. */
akd_status staging_find_places(struct staging *staging, akd_client *client,
                               struct place places[PLACE_COUNT], struct failure *failure);
/* For job `id`, which the daemon may yet run: whatever it writes will change no caller's array. */
akd_status staging_quarantine(struct staging *staging, akd_client *client, uint64_t id,
                              struct failure *failure);
/* After a success: whether another job's quarantine may have kept the results from the caller. If
 * so, it makes the job fit to run again. */
bool staging_must_repeat(struct staging *staging, akd_client *client);
/* Whether it fetches an array that has nothing left to fetch. */
bool staging_is_needless(const struct staging *staging);
/* After a success: tells resident outputs which of their copies is the newer. */
void staging_note_writes(struct staging *staging);
void staging_release(struct staging *staging, akd_client *client);

void staging_copy_out(struct staging *staging);

/* These two take output_owner's lock. */
void staging_hold_foreign_outputs(struct staging *staging, akd_client *output_owner);
void staging_release_foreign_outputs(struct staging *staging);

#endif
