/* A stand-in card's state, for card.c and streams.c. */
#ifndef AKD_TEST_CARD_H
#define AKD_TEST_CARD_H

#include "standin.h"

enum {
    MAX_ALLOCATIONS = 1024
};

struct standin_card {
    int index;
    struct gpu_device *sim;
    int error;          /* that ended its context */
    bool doomed;        /* a fault is queued */
    bool hurries;       /* the other streams, at this query */
    int64_t busy_until; /* the end of a hang */
    size_t used_bytes;
    struct card_allocation {
        void *memory; /* sim's; NULL for a free slot */
        size_t bytes;
    } allocations[MAX_ALLOCATIONS];
    struct card_stream *streams, *default_stream; /* the second is made on first use */
};

struct card_module {
    struct standin_card *card;
    void *handle; /* sim's */
    const struct standin_image *image;
    struct card_kernel *kernels;
};

/* Takes the one lock, and gives the calling thread's card. */
struct standin_card *card_lock(void);
void card_unlock(struct standin_card **card);

/* Begins a call: it has `card` and the lock until it returns, and fails if the context is lost. */
#define CARD_CALL                                                                  \
    __attribute__((cleanup(card_unlock))) struct standin_card *card = card_lock(); \
    if (card->error)                                                               \
    return card->error

/* Where `bytes` from a device address lie in sim. With no bytes, it may be past either end. */
struct device_address card_locate(const struct standin_card *card, uint64_t address, size_t bytes);
/* With the lock held. */
int card_take_memory(struct standin_card *card, uint64_t *address, size_t bytes);
void card_give_memory(struct standin_card *card, uint64_t address);
bool card_is_pinned(const void *memory, size_t bytes);

/* For the calls that would spoil a capture. */
void card_refuse_capture(const struct standin_card *card);
/* Runs all that is queued, as the real libraries do before they free anything. */
void card_finish(struct standin_card *card);

#endif
