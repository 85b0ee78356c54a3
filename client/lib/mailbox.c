#include "mailbox.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "clock.h"
#include "pages.h"

enum {
    /* The longest futex wait. A futex wakes sooner than a socket, but does not report the daemon's
     * death. A timeout later than Linux's next tick avoids reprogramming the hardware timer. */
    FUTEX_NS = 20000000,
    /* Reading the clock takes as long as this many polls of the ring. */
    POLLS_PER_CLOCK_READ = 32,
};

int mailbox_make(struct mailbox *mailbox) {
    int descriptor = pages_open_memfd(sizeof *mailbox->memory);
    if (descriptor >= 0)
        mailbox->memory = pages_map(descriptor, sizeof *mailbox->memory, true);
    return descriptor;
}

void mailbox_open(struct mailbox *mailbox, int doorbell) {
    mailbox->ring = (struct ring){&mailbox->memory->replies, &mailbox->memory->requests, 0, 0, 0};
    mailbox->doorbell = descriptor_adopt(doorbell);
}

void mailbox_close(struct mailbox *mailbox) {
    if (mailbox_is_open(mailbox))
        descriptor_close(&mailbox->doorbell);
    if (mailbox->memory)
        munmap(mailbox->memory, sizeof *mailbox->memory);
    *mailbox = (struct mailbox){0};
}

bool mailbox_post(struct mailbox *mailbox, const ProtobufCMessage *message) {
    return ring_write(&mailbox->ring, message, sched_getcpu());
}

bool mailbox_wake_daemon(struct mailbox *mailbox) {
    if (ring_take_alarm(&mailbox->ring) == RING_NO_ALARM)
        return true;
    if (!descriptor_is_own(&mailbox->doorbell))
        return false;
    eventfd_write(mailbox->doorbell.number, 1);
    return true;
}

static bool spin(const struct ring *ring, int64_t end_ns) {
    do {
        for (int poll = 0; poll < POLLS_PER_CLOCK_READ; poll++)
            if (ring_has_message(ring))
                return true;
    } while (clock_ns() < end_ns);
    return false;
}

bool mailbox_wait_briefly(struct mailbox *mailbox, int64_t spin_ns, int64_t deadline_ns) {
    struct ring *ring = &mailbox->ring;
    int64_t now = clock_ns(), left = deadline_ns - now;
    if (left <= 0)
        return false;
    if (spin_ns > 0 && ring_may_spin(ring, sched_getcpu()) &&
        spin(ring, now + (left < spin_ns ? left : spin_ns)))
        return true;
    if (ring_set_alarm(ring, RING_FUTEX))
        ring_sleep(ring->in, left < FUTEX_NS ? left : FUTEX_NS);
    return ring_has_message(ring);
}
