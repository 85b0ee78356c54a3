#include "core/rings.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clock.h"
#include "container.h"
#include "job_message.h"

enum {
    /* A client that has sent something within this time is likely to want a CPU again. */
    RECENT_NS = 2000000,
    /* The loop gets back to its sockets and timers this often. */
    TURN_NS = 20000,
    /* From one ring, before the next has its turn. */
    MESSAGES_PER_TURN = 16,
};

/* Spinning needs a CPU for the loop and one for each client. */
static bool is_crowded(const struct ring_watcher *watcher) {
    return watcher->recent_clients >= watcher->cpus || *watcher->bulk_jobs > 0;
}

/* The loop and its workers spin for each other only if each has a CPU. A client on the loop's CPU
 * needs none, since it sleeps until its reply. */
static bool has_cpus_for_workers(const struct ring_watcher *watcher) {
    int wanted = 1;
    const struct ring_port *port = TAILQ_FIRST(&watcher->recent);
    for (; port; port = TAILQ_NEXT(port, siblings))
        wanted += port->leads_to_worker || ring_writers_cpu(&port->ring) != watcher->cpu;
    return !is_crowded(watcher) && wanted <= watcher->cpus;
}

/* `ring_has_news` is false if all that is new went by the socket, which is its own doorbell. */
static void sound_alarm(struct ring_port *port, bool ring_has_news) {
    enum ring_alarm alarm = port->buffer ? ring_take_alarm(&port->ring) : RING_NO_ALARM;
    if (alarm == RING_FUTEX) {
        ring_wake(port->ring.out);
    } else if (alarm != RING_NO_ALARM && ring_has_news) {
        Akd__Reply doorbell = reply_to(0, NULL);
        link_send(port->link, &doorbell.base, -1);
    }
}

static void take_turn(uv_idle_t *idle);

/* A client that waited for a job on its own CPU is likely to send another at once. */
static void expect_more(struct ring_port *port) {
    struct ring_watcher *watcher = port->watcher;
    if (!watcher || port->is_being_served || !port->is_recent || is_crowded(watcher) ||
        !ring_may_spin(&port->ring, sched_getcpu()))
        return;
    watcher->used_ns = clock_ns();
    uv_idle_start(&watcher->idle, take_turn);
}

void ring_port_send(struct ring_port *port, struct link *link, const Akd__Reply *reply,
                    int descriptor) {
    const struct ring_watcher *watcher = port->watcher;
    int cpu = watcher && !is_crowded(watcher) ? sched_getcpu() : RING_CROWDED;
    bool by_ring = port->buffer && descriptor < 0 && ring_write(&port->ring, &reply->base, cpu);
    if (!by_ring)
        link_send(link, &reply->base, descriptor);
    if (!by_ring || !port->is_being_served)
        sound_alarm(port, by_ring);
    expect_more(port);
}

/* The alarm costs a fence and perhaps a system call, so a turn's replies share one. */
static bool serve_port(struct ring_port *port) {
    struct link *link = port->link;
    int served = 0;
    uint32_t written = port->ring.written;
    port->is_being_served = true;
    for (; served < MESSAGES_PER_TURN && port->watcher; served++) {
        struct failure failure;
        ProtobufCMessage *message;
        akd_status status =
            ring_next(&port->ring, &link->channel, link->handlers->type, &message, &failure);
        if (status == AKD_PENDING)
            break;
        port->awaits_reply = false;
        if (status == AKD_OK) {
            link->handlers->message(link, message, LINK_BY_RING);
        } else {
            ring_port_stop_reading(port);
            link->handlers->broken(link, &failure);
        }
    }
    port->is_being_served = false;
    if (port->ring.written != written && !port->leads_to_worker)
        sound_alarm(port, true);
    return served > 0;
}

static void set_recent(struct ring_watcher *watcher, struct ring_port *port, bool is_recent) {
    if (port->is_recent == is_recent)
        return;
    if (is_recent)
        TAILQ_INSERT_TAIL(&watcher->recent, port, siblings);
    else
        TAILQ_REMOVE(&watcher->recent, port, siblings);
    if (!port->leads_to_worker)
        watcher->recent_clients += is_recent ? 1 : -1;
    port->is_recent = is_recent;
}

/* Whether any had a message. Serving one may stop the reading of all. */
static bool serve_recent(struct ring_watcher *watcher, int64_t now) {
    bool served = false;
    struct ring_port *port = TAILQ_FIRST(&watcher->recent);
    while (port) {
        if (serve_port(port)) {
            served = true;
            port->used_ns = now;
        }
        struct ring_port *next = port->is_recent ? TAILQ_NEXT(port, siblings) : NULL;
        if (port->is_recent && now - port->used_ns > RECENT_NS &&
            ring_set_alarm(&port->ring, RING_DOORBELL))
            set_recent(watcher, port, false);
        port = next;
    }
    return served;
}

/* The loop spins for the workers that owe it a reply, or if none does, for its clients. Each of
 * those must be on another CPU. */
static bool should_spin(const struct ring_watcher *watcher, int64_t now) {
    bool awaits_worker = false, may_spin_for[2] = {true, true}; /* clients, and workers */
    for (struct ring_port *port = TAILQ_FIRST(&watcher->recent); port;
         port = TAILQ_NEXT(port, siblings)) {
        awaits_worker |= port->awaits_reply;
        if (port->awaits_reply || !port->leads_to_worker)
            may_spin_for[port->leads_to_worker] &= ring_may_spin(&port->ring, watcher->cpu);
    }
    return may_spin_for[awaits_worker] && (!awaits_worker || has_cpus_for_workers(watcher)) &&
           now - watcher->used_ns <= (awaits_worker ? RING_GPU_SPIN_NS : RING_SPIN_NS);
}

/* False if a message came meanwhile. */
static bool set_alarms(struct ring_watcher *watcher) {
    for (struct ring_port *port = TAILQ_FIRST(&watcher->recent); port;
         port = TAILQ_NEXT(port, siblings))
        if (!ring_set_alarm(&port->ring, RING_DOORBELL))
            return false;
    return true;
}

static void take_turn(uv_idle_t *idle) {
    struct ring_watcher *watcher = CONTAINER_OF(idle, struct ring_watcher, idle);
    watcher->cpu = sched_getcpu();
    int64_t start = clock_ns();
    for (int64_t now = start; now - start < TURN_NS;) {
        bool served = serve_recent(watcher, now);
        now = clock_ns();
        if (served) {
            watcher->used_ns = now;
        } else if ((is_crowded(watcher) || !should_spin(watcher, now)) && set_alarms(watcher)) {
            uv_idle_stop(idle);
            return;
        }
    }
}

static void on_doorbell(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct ring_watcher *watcher = CONTAINER_OF(poll, struct ring_watcher, poll);
    struct epoll_event rung[64];
    int count = epoll_wait(watcher->doorbells, rung, sizeof rung / sizeof *rung, 0);
    for (int at = 0; at < count; at++)
        set_recent(watcher, rung[at].data.ptr, true);
    uv_idle_start(&watcher->idle, take_turn);
    take_turn(&watcher->idle);
}

akd_status rings_init(struct ring_watcher *watcher, uv_loop_t *loop, struct failure *failure) {
    watcher->doorbells = epoll_create1(EPOLL_CLOEXEC);
    if (watcher->doorbells < 0)
        return fail_errno(failure, "cannot make an epoll set");
    TAILQ_INIT(&watcher->recent);
    uv_idle_init(loop, &watcher->idle);
    uv_poll_init(loop, &watcher->poll, watcher->doorbells);
    uv_poll_start(&watcher->poll, UV_READABLE, on_doorbell);
    return AKD_OK;
}

void rings_close(struct ring_watcher *watcher) {
    uv_close((uv_handle_t *)&watcher->idle, NULL);
    uv_close((uv_handle_t *)&watcher->poll, NULL);
    close(watcher->doorbells);
}

static akd_status add_doorbell(struct ring_port *port, const struct ring_watcher *watcher,
                               int *doorbell, struct failure *failure) {
    *doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event edges = {EPOLLIN | EPOLLET, {.ptr = port}};
    if (*doorbell >= 0 && epoll_ctl(watcher->doorbells, EPOLL_CTL_ADD, *doorbell, &edges) == 0)
        return AKD_OK;
    failure_set_errno(failure, "cannot make a ring's eventfd");
    if (*doorbell >= 0)
        close(*doorbell);
    return failure_status(failure);
}

akd_status ring_port_open(struct ring_port *port, struct ring_watcher *watcher, struct link *link,
                          struct buffer *buffer, struct failure *failure) {
    int doorbell = -1;
    akd_status status =
        port->buffer || buffer->is_read_only || buffer->bytes < sizeof(struct ring_memory)
            ? fail(failure, AKD_BAD_ARGUMENT,
                   "a connection may have one ring, of %zu writable bytes",
                   sizeof(struct ring_memory))
            : add_doorbell(port, watcher, &doorbell, failure);
    if (status != AKD_OK) {
        buffer_release(buffer);
        return status;
    }
    struct ring_memory *memory = (struct ring_memory *)buffer->memory;
    *port = (struct ring_port){.ring = {&memory->requests, &memory->replies, 0, 0, 0},
                               .watcher = watcher,
                               .link = link,
                               .buffer = buffer,
                               .doorbell = doorbell};
    ring_set_alarm(&port->ring, RING_DOORBELL);
    return AKD_OK;
}

void ring_port_stop_reading(struct ring_port *port) {
    if (!port->watcher)
        return;
    if (!port->leads_to_worker)
        epoll_ctl(port->watcher->doorbells, EPOLL_CTL_DEL, port->doorbell, NULL);
    close(port->doorbell);
    set_recent(port->watcher, port, false);
    port->watcher = NULL;
}

void ring_port_close(struct ring_port *port) {
    ring_port_stop_reading(port);
    if (!port->buffer)
        return;
    /* A client that sleeps on the ring should now look at its socket. */
    ring_wake(port->ring.out);
    buffer_release(port->buffer);
    port->buffer = NULL;
}

/* ---- akd's end of a worker's ring ---- */

void ring_port_connect(struct ring_port *port, struct ring_watcher *watcher, struct link *link,
                       struct ring_memory *memory, int doorbell) {
    *port = (struct ring_port){.ring = {&memory->replies, &memory->requests, 0, 0, 0},
                               .watcher = watcher,
                               .link = link,
                               .doorbell = doorbell,
                               .leads_to_worker = true};
    ring_port_read_all(port);
}

/* The loop polls it until take_turn sets its alarm. */
static void poll_port(struct ring_port *port) {
    struct ring_watcher *watcher = port->watcher;
    set_recent(watcher, port, true);
    port->used_ns = watcher->used_ns = clock_ns();
    if (!uv_is_closing((uv_handle_t *)&watcher->idle))
        uv_idle_start(&watcher->idle, take_turn);
}

bool ring_port_post(struct ring_port *port, const Akd__Request *request) {
    if (!port->watcher)
        return false;
    poll_port(port);
    int cpu = has_cpus_for_workers(port->watcher) ? sched_getcpu() : RING_CROWDED;
    if (!ring_write(&port->ring, &request->base, cpu))
        return false;
    port->awaits_reply = true;
    if (ring_take_alarm(&port->ring) != RING_NO_ALARM)
        eventfd_write(port->doorbell, 1);
    return true;
}

void ring_port_read_all(struct ring_port *port) {
    while (serve_port(port))
        continue;
    if (port->watcher)
        poll_port(port);
}
