/* Named arrays. Each belongs to one user, whose names are apart from everyone else's, and outlives
 * the client that put it. Under systemd it outlives akd too. */
#ifndef AKD_ARRAYS_H
#define AKD_ARRAYS_H

#include "akd.pb-c.h"
#include "core/buffers.h"
#include "server/systemd.h"

/* Four users' arrays fill the descriptor store that the unit asks for. */
enum {
    USER_MAX_ARRAYS = 1024,
    MAX_ARRAYS = 4000
};

struct named_array {
    TAILQ_ENTRY(named_array) siblings;
    struct buffer *buffer;
    Akd__Array *description;
    uint64_t serial;
};

struct named_arrays {
    TAILQ_HEAD(, named_array) list;
    const struct systemd *systemd;
    uint64_t last_serial;
};

void arrays_init(struct named_arrays *arrays, const struct systemd *systemd);
/* Takes back what the last daemon stored with systemd. */
void arrays_restore(struct named_arrays *arrays, struct buffer_store *store, struct ledger *ledger);
/* Leaves them in systemd's store. */
void arrays_close(struct named_arrays *arrays);

/* Holds the buffer if it keeps it. `was_present` is whether `if_absent` left another array. */
akd_status arrays_put(struct named_arrays *arrays, struct buffer *buffer, bool if_absent,
                      bool *was_present, struct failure *failure);
akd_status arrays_find(const struct named_arrays *arrays, const struct account *account,
                       const char *name, struct named_array **found, struct failure *failure);
void arrays_drop(struct named_arrays *arrays, struct named_array *array);

#endif
