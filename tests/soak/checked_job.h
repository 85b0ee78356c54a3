/* A random job on a permutation, whose right answer is therefore plain to see. */
#ifndef AKD_CHECKED_JOB_H
#define AKD_CHECKED_JOB_H

#include <akd.h>

#include "suite/random.h"

enum {
    CPU_KEYS = 200000,
    GPU_KEYS = 1000,
    /* The keys, and an output of up to twice their size. */
    CHECKED_JOB_WORDS = 3 * CPU_KEYS
};

struct job_mix {
    int gpu_one_in;
    bool daemon_dies; /* or loses its socket, so a job may fail for want of one */
};

/* `shared` holds CHECKED_JOB_WORDS. It ends the process at anything wrong, and gives false after a
 * failure that was to be expected and left the input as it should. */
bool run_checked_job(akd_client *client, struct job_mix mix, struct random *random,
                     uint32_t *shared);

/* The same for an argsort on `auto`, which `resident` draws to `sim`. That array is made by the
 * first call that can, and is never written. */
bool run_automatic_job(akd_client *client, struct job_mix mix, uint32_t **resident,
                       uint32_t *shared);

/* Runs the one kind of job that goes to `sim`. */
void use_the_worker(akd_client *client);

#endif
