#include "events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "clock.h"

akd_status events_open(struct events *events, struct failure *failure) {
    if (descriptor_is_own(&events->set) && descriptor_is_own(&events->finished) &&
        descriptor_is_own(&events->ticker))
        return AKD_OK;
    events_close(events);
    events->set = descriptor_adopt(epoll_create1(EPOLL_CLOEXEC));
    events->finished = descriptor_adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    events->ticker = descriptor_adopt(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    if (events_exist(events) && events->finished.number >= 0 && events->ticker.number >= 0 &&
        events_watch(events, &events->finished) && events_watch(events, &events->ticker))
        return AKD_OK;
    failure_set_errno(failure, "cannot make the event descriptor");
    events_close(events);
    return failure_status(failure);
}

void events_close(struct events *events) {
    descriptor_close(&events->set);
    descriptor_close(&events->finished);
    descriptor_close(&events->ticker);
    events->is_ticking = false;
}

static bool control(struct events *events, int operation, const struct descriptor *descriptor) {
    return !descriptor_is_own(&events->set) || !descriptor_is_own(descriptor) ||
           epoll_ctl(events->set.number, operation, descriptor->number,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

bool events_watch(struct events *events, const struct descriptor *descriptor) {
    return control(events, EPOLL_CTL_ADD, descriptor) || errno == EEXIST;
}

void events_unwatch(struct events *events, const struct descriptor *descriptor) {
    control(events, EPOLL_CTL_DEL, descriptor);
}

void events_set_finished(struct events *events, bool any) {
    if (!descriptor_is_own(&events->finished))
        return;
    if (any)
        eventfd_write(events->finished.number, 1);
    else
        eventfd_read(events->finished.number, &(eventfd_t){0});
}

void events_set_tick(struct events *events, int64_t ns) {
    if ((!ns && !events->is_ticking) || !descriptor_is_own(&events->ticker))
        return;
    events->is_ticking = ns > 0;
    timerfd_settime(events->ticker.number, 0, &(struct itimerspec){.it_value = timespec_of(ns)},
                    NULL);
}
