/* A borrowed device: a CUDA or HIP card in the caller's own process and context, whose
 * QUEUE_COMPUTE is the caller's stream. It has no other queue and no events. The driver's `close`
 * ends it. */
#ifndef AKD_GPU_BORROWED_H
#define AKD_GPU_BORROWED_H

#include "gpu/driver.h"

/* What was current on the calling thread: CUDA's context, or HIP's card. */
struct callers_context {
    void *context;
    int card; /* -1 if there is none */
};

/* Takes the current context if it is that card's, and else the card's primary context. An `index`
 * of -1 becomes the current card's. It leaves the thread as it found it. */
akd_status borrowed_open(const char *driver, int *index, struct gpu_device **device,
                         struct failure *failure);

/* Any call on the device makes it current, so all of them go between these two. */
akd_status borrowed_enter(struct gpu_device *device, void *stream, struct callers_context *saved,
                          struct failure *failure);
void borrowed_leave(const struct driver *driver, struct callers_context saved, akd_status outcome);

/* What borrowed_card_of gives for memory that is not on one card. */
enum {
    CARD_NONE = -1, /* the host's, or none at all */
    CARD_ANY = -2   /* managed memory */
};

int borrowed_card_of(struct gpu_device *device, const void *memory);
/* The same with no device open. It makes no context. */
akd_status borrowed_find_card(const char *driver, const void *memory, int *card,
                              struct failure *failure);

/* These act on the stream. */
akd_status borrowed_allocate(struct gpu_device *device, size_t bytes, void **memory,
                             struct failure *failure);
akd_status borrowed_release(struct gpu_device *device, void *memory, struct failure *failure);
akd_status borrowed_is_capturing(struct gpu_device *device, bool *is_capturing,
                                 struct failure *failure);
akd_status borrowed_synchronize(struct gpu_device *device, struct failure *failure);

#endif
