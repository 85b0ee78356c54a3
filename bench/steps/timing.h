/* Runs a job's plan on this thread, and times each call that a daemon's thread could not leave. */
#ifndef AKD_STEPS_TIMING_H
#define AKD_STEPS_TIMING_H

#include "cpu/cpu.h"

enum call_kind {
    CALL_STEP,
    CALL_PLAN,
    CALL_ADVANCE, /* which may plan a composite's next sub-job */
    CALL_FINISH,
    CALL_KINDS
};

struct longest_calls {
    int64_t ns[CALL_KINDS];
    int64_t steps, phase; /* how many there are, and the longest one's phase, from 1 */
    int64_t total_ns;
    /* An estimate of the job's time on all the back end's threads: a phase costs the greater of its
     * longest step and an equal share of its steps, and all other calls are serial. */
    int64_t parallel_ns;
};

/* The job has its inputs. A cold run has fresh outputs and workspace, and a warm one those of the
 * run before. The clock is the thread's own, and each call counts with the least of its times in
 * several runs, so a busy machine makes little difference. */
akd_status time_calls(struct cpu_backend *cpu, const struct job *job, bool is_cold,
                      struct longest_calls *longest, struct failure *failure);

#endif
