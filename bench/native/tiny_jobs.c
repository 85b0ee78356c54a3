/* Round trips to the daemon, and to the least that any daemon could be: a socket that echoes. */
#include <poll.h>
#include <unistd.h>

#include "bench.h"
#include "clock.h"

enum {
    MAX_DEPTH = 256,
    /* About the size of a job's message. */
    ECHO_BYTES = 64
};

/* What a trip may tell of itself, in seconds. */
struct trip_times {
    double untimed; /* that do not count */
    double queued;
};

/* `bystander` may be NULL. */
static int64_t time_trips(bool (*trip)(void *context, struct trip_times *times), void *context,
                          const struct bench_pace *pace, const struct bench_bystander *bystander) {
    struct timespec gap = {0, (long)(pace->gap_seconds * NS_PER_SECOND)};
    int64_t count = 0, now = clock_ns(), end = now + (int64_t)(pace->seconds * NS_PER_SECOND);
    do {
        if (gap.tv_nsec) {
            nanosleep(&gap, NULL);
            now = clock_ns();
        }
        int64_t start = now;
        struct trip_times times = {0, 0};
        if (!trip(context, &times))
            return -1;
        now = clock_ns();
        if (bystander) {
            bystander->starts[count] = (double)start / NS_PER_SECOND;
            bystander->queued[count] = times.queued;
        }
        pace->latencies[count++] = (double)(now - start) / NS_PER_SECOND - times.untimed;
    } while (now < end && count < pace->capacity && !(bystander && *bystander->stop));
    return count;
}

struct sums {
    akd_client *client;
    int64_t length;
    int depth;
    akd_profile *profile; /* or NULL */
    struct shared {
        int64_t results[MAX_DEPTH];
        int32_t elements[];
    } * shared;
};

static bool sum_trip(void *context, struct trip_times *times) {
    struct sums *sums = context;
    akd_reduce_args args = {.size = sizeof args,
                            .device = "cpu",
                            .profile = sums->profile,
                            .input = akd_vector(AKD_I32, sums->shared->elements, sums->length),
                            .output = sums->shared->results};
    /* Every trip has another sum, so that a stale one shows. */
    int64_t expected = sums->length - 1 + ++sums->shared->elements[0];
    if (sums->depth == 1) {
        akd_status status = akd_reduce(sums->client, &args);
        times->queued = sums->profile ? sums->profile->queued_us / 1e6 : 0;
        return status == AKD_OK && sums->shared->results[0] == expected;
    }
    akd_job *jobs[MAX_DEPTH];
    int submitted = 0, right = 0;
    for (; submitted < sums->depth; submitted++) {
        args.output = &sums->shared->results[submitted];
        if (akd_submit_reduce(sums->client, &args, &jobs[submitted]) != AKD_OK)
            break;
    }
    for (int at = 0; at < submitted; at++)
        right += akd_wait(jobs[at], AKD_FOREVER) == AKD_OK && sums->shared->results[at] == expected;
    return right == sums->depth;
}

static int64_t time_sums(akd_client *client, int64_t length, int depth,
                         const struct bench_pace *pace, const struct bench_bystander *bystander) {
    akd_profile profile = {.size = sizeof profile};
    struct sums sums = {client, length, depth, bystander ? &profile : NULL, NULL};
    size_t bytes = sizeof *sums.shared + (size_t)length * sizeof(int32_t);
    if (depth > MAX_DEPTH || akd_alloc(client, bytes, (void **)&sums.shared) != AKD_OK)
        return -1;
    for (int64_t at = 0; at < length; at++)
        sums.shared->elements[at] = 1;
    /* The first job connects and hands over the memory. */
    int64_t count = sum_trip(&sums, &(struct trip_times){0})
                        ? time_trips(sum_trip, &sums, pace, bystander)
                        : -1;
    akd_free(client, sums.shared);
    return count;
}

int64_t bench_sum_trips(akd_client *client, int64_t length, int depth,
                        const struct bench_pace *pace) {
    return time_sums(client, length, depth, pace, NULL);
}

int64_t bench_bystander_trips(akd_client *client, int64_t length, const struct bench_pace *pace,
                              const struct bench_bystander *bystander) {
    return time_sums(client, length, 1, pace, bystander);
}

struct resident_sums {
    akd_client *client;
    akd_reduce_args args;
};

static bool resident_trip(void *context, struct trip_times *times) {
    struct resident_sums *sums = context;
    int64_t *sum = sums->args.output;
    *sum = 0;
    if (akd_reduce(sums->client, &sums->args) != AKD_OK)
        return false;
    const akd_profile *profile = sums->args.profile;
    for (int at = 0; at < profile->kernel_count; at++)
        times->untimed += profile->kernels[at].us / 1e6;
    return *sum == sums->args.input.shape[0];
}

int64_t bench_resident_trips(akd_client *client, const char *device, int64_t length,
                             const struct bench_pace *pace) {
    int32_t ones[length];
    for (int64_t at = 0; at < length; at++)
        ones[at] = 1;
    void *input = NULL, *output = NULL;
    int64_t count = -1;
    if (akd_share(client, device, ones, sizeof ones, &input) == AKD_OK &&
        akd_alloc(client, sizeof(int64_t), &output) == AKD_OK) {
        akd_profile profile = {.size = sizeof profile};
        struct resident_sums sums = {client,
                                     {.size = sizeof sums.args,
                                      .device = device,
                                      .profile = &profile,
                                      .input = akd_vector(AKD_I32, input, length),
                                      .output = output}};
        /* The first job starts the worker, compiles the kernel and loads the array. */
        count = resident_trip(&sums, &(struct trip_times){0})
                    ? time_trips(resident_trip, &sums, pace, NULL)
                    : -1;
    }
    akd_free(client, input);
    akd_free(client, output);
    return count;
}

static bool echo_trip(void *context, struct trip_times *times) {
    (void)times;
    char message[ECHO_BYTES] = {0};
    int socket = *(int *)context;
    return write(socket, message, sizeof message) == sizeof message &&
           read(socket, message, sizeof message) == sizeof message;
}

int64_t bench_echo_trips(int socket, const struct bench_pace *pace) {
    return time_trips(echo_trip, &socket, pace, NULL);
}

void bench_echo_serve(const int *sockets, int count) {
    struct pollfd watched[count];
    for (int at = 0; at < count; at++)
        watched[at] = (struct pollfd){.fd = sockets[at], .events = POLLIN};
    for (int open_count = count; open_count && poll(watched, (nfds_t)count, -1) > 0;) {
        for (struct pollfd *one = watched; one < watched + count; one++) {
            char message[ECHO_BYTES];
            if (!one->revents)
                continue;
            ssize_t length = read(one->fd, message, sizeof message);
            if (length <= 0 || write(one->fd, message, (size_t)length) != length) {
                one->fd = -1;
                open_count--;
            }
        }
    }
}
