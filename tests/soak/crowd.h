/* A daemon, and client processes that run checked jobs on it while they, its GPU worker and perhaps
 * the daemon itself are killed or stopped at random. */
#ifndef AKD_CROWD_H
#define AKD_CROWD_H

#include <stdatomic.h>

#include "checked_job.h"
#include "fixtures.h"

enum {
    CROWD_MAX_CLIENTS = 64
};

struct crowd_plan {
    int clients;
    int survivors;        /* the first so many are stopped, but never killed */
    int longest_pause_us; /* between a client's jobs */
    struct job_mix mix;
};

/* What the daemon and its worker hold for clients. */
struct holdings {
    int64_t descriptors, workers_descriptors, buffers, buffer_bytes, reserved_bytes;
};

struct crowd {
    struct crowd_plan plan;
    struct test_daemon daemon;
    akd_client *observer;
    struct holdings before;
    struct random random;
    pid_t clients[CROWD_MAX_CLIENTS]; /* 0 for none */
    struct tally {
        _Atomic int64_t right[CROWD_MAX_CLIENTS];
        atomic_bool must_rest;
        _Atomic int resting;
    } * tally; /* in memory that all share */
    int64_t events, kills;
};

/* AKD_SOAK_SECONDS, or 2. */
int64_t soak_seconds(void);

/* Starts the daemon alone. */
void crowd_open(struct crowd *crowd, struct crowd_plan plan);
/* Starts the clients, or sets them going again. */
void crowd_start(struct crowd *crowd);
/* Pauses for up to 30 ms, and then kills or stops one process. Now and then the stop is long
 * enough for clients to give up, or the socket's folder is removed instead. */
void crowd_disturb(struct crowd *crowd);
/* Asserts that each client still gets its answers. Then only the survivors are left, and idle. */
void crowd_rest(struct crowd *crowd);
/* After a rest. It waits until the daemon holds no more than it did at first. */
void crowd_close(struct crowd *crowd);

#endif
