/* The sealed memfds that a client shares with the daemon, kept warm between jobs.
 *
 * A buffer is cut into equal parts, so that small arrays do not take a descriptor each. A part is
 * free once neither the caller (through akd_alloc) nor any job holds it. Every function needs the
 * session's lock held, and those that can fail may release it. */
#ifndef AKD_SHARED_MEMORY_H
#define AKD_SHARED_MEMORY_H

#include "session.h"

struct shared_buffer;

struct shared_memory {
    struct session *session;
    TAILQ_HEAD(buffer_list, shared_buffer) buffers; /* the most recently used first */
    size_t idle_limit;
    size_t largest; /* request that could ever be met */
    /* These two may be read with no lock. The second: some idle buffer is worth giving back. */
    _Atomic size_t residence_count;
    _Atomic bool has_large_idle;
};

/* How often a resident array has been written, and how many of those writes the host's copy has.
 * Children of fork() share this, as they share that copy. */
struct versions {
    _Atomic uint64_t written, fetched;
};

/* Of a buffer that is one resident or named array. Whoever holds it may read the first three with
 * no lock. */
struct residence {
    struct extent whole;
    char device[DEVICE_NAME_SIZE]; /* empty for none */
    bool is_read_only;
    struct versions *versions;
    uint64_t known;            /* the version in this process's copy on the device, if it has one */
    uint64_t saved_generation; /* of the latest connection whose daemon fetched it as it stopped */
};

static inline bool residence_is_unfetched(const struct residence *residence) {
    return residence->versions->written != residence->versions->fetched;
}

static inline void residence_note_write(struct residence *residence, bool on_host) {
    residence->known = ++residence->versions->written;
    if (on_host)
        residence->versions->fetched = residence->known;
}

/* A hold on one part. The buffer is NULL for none. */
struct hold {
    struct shared_buffer *buffer;
    int part;
};

void shared_memory_init(struct shared_memory *memory, struct session *session, size_t idle_limit,
                        size_t largest);
void shared_memory_clear(struct shared_memory *memory);
/* Gives back every buffer that neither the caller nor a job holds. */
void shared_memory_trim(struct shared_memory *memory);

akd_status shared_memory_check_size(const struct shared_memory *memory, size_t bytes,
                                    struct failure *failure);

/* For the caller of akd_alloc, and for a job. */
akd_status shared_memory_allocate(struct shared_memory *memory, size_t bytes, void **address,
                                  struct failure *failure);
void shared_memory_free(struct shared_memory *memory, const void *address);
akd_status shared_memory_take(struct shared_memory *memory, size_t bytes, struct hold *hold,
                              void **address, struct failure *failure);

/* These give the caller a whole buffer, which has a residence. The first makes a new one. The
 * second takes a named array's mapping, and after a success owns it and its descriptor. If it has
 * that array already, it frees those and gives the earlier address. */
akd_status shared_memory_allocate_resident(struct shared_memory *memory, size_t bytes,
                                           const char *device, void **address,
                                           struct failure *failure);
akd_status shared_memory_adopt(struct shared_memory *memory, int descriptor, struct extent whole,
                               const char *device, const void **address, struct failure *failure);
/* NULL if it has none. */
struct residence *shared_memory_residence(struct hold hold);
/* Makes the daemon forget the buffer, and so any GPU its copy, until a job next needs it. */
void shared_memory_withdraw(struct shared_memory *memory, struct hold hold);

/* Whether the bytes lie in memory that the caller has allocated. If so, and `hold` is not NULL,
 * holds it. */
bool shared_memory_find(struct shared_memory *memory, const void *start, size_t bytes,
                        struct hold *hold);
void shared_memory_release(struct shared_memory *memory, struct hold *hold);

/* Makes sure that the daemon has the held buffer, and says where an address lies in it. That is
 * true for as long as the session's generation stays the same. AKD_PENDING: it may have become
 * unreachable. */
akd_status shared_memory_place(struct shared_memory *memory, struct hold hold, const void *address,
                               struct place *place, struct failure *failure);
/* False for a buffer that the daemon can no longer be given, since it has no descriptor or is
 * detached. It is ordinary memory from then on. */
bool shared_memory_is_reachable(const struct shared_memory *memory, struct hold hold);
/* Whether another process may map it too. */
bool shared_memory_is_forked(struct hold hold);

/* These three are for an output of a job that was given up, and that a stalled daemon may yet run.
 * The first is for a copy: its part is never used again. */
void shared_memory_retire(struct hold hold);
/* For the caller's own array: it keeps its address and contents, but leaves the memfd. */
akd_status shared_memory_detach(struct shared_memory *memory, struct hold hold,
                                struct failure *failure);
/* For a resident array that the job would overwrite: no other job has it until the job's reply has
 * come, and it is withdrawn if the job did succeed. */
void shared_memory_block_until_reply(struct hold hold, uint64_t job);
/* If so, any job that was writing to the buffer may have written in vain. */
bool shared_memory_is_detached(struct hold hold);

/* What the caller has allocated stays shared with the child, so neither process may reuse those
 * buffers for anything else. The child drops all the others, and every job's hold. */
void shared_memory_before_fork(struct shared_memory *memory);
void shared_memory_disown(struct shared_memory *memory);

#endif
