/* bench: how long the commonest jobs take on a device, as a program with shared arrays sees it. */
#include <math.h>
#include <stdlib.h>

#include "clock.h"
#include "commands.h"
#include "report.h"
#include "views/listing.h"
#include "views/snapshot.h"

enum {
    LONGEST = 1 << 24,
    SHORTEST = 1 << 12,
    LENGTH_STEP = 16,
    BEST = 100,
    /* The first runs compile kernels and touch memory, so the median is a warm one. */
    RUNS = 7
};

struct arrays {
    akd_array input;
    void *output; /* has room for an i64 for each element */
};

static akd_status sort(struct akctl_session *session, struct arrays arrays) {
    return akd_sort(session->client,
                    &(akd_sort_args){JOB_ARGUMENTS(akd_sort_args, session), .input = arrays.input,
                                     .output = arrays.output});
}

static akd_status argsort(struct akctl_session *session, struct arrays arrays) {
    return akd_argsort(session->client,
                       &(akd_argsort_args){JOB_ARGUMENTS(akd_argsort_args, session),
                                           .input = arrays.input, .indices = arrays.output});
}

static akd_status topk(struct akctl_session *session, struct arrays arrays) {
    int64_t length = arrays.input.shape[0];
    return akd_topk(session->client,
                    &(akd_topk_args){JOB_ARGUMENTS(akd_topk_args, session), .input = arrays.input,
                                     .k = length < BEST ? length : BEST, .indices = arrays.output});
}

static akd_status sum(struct akctl_session *session, struct arrays arrays) {
    return akd_reduce(session->client,
                      &(akd_reduce_args){JOB_ARGUMENTS(akd_reduce_args, session),
                                         .input = arrays.input, .output = arrays.output});
}

static const struct benchmark {
    const char *name;
    akd_status (*run)(struct akctl_session *session, struct arrays arrays);
} jobs[] = {{"sort", sort}, {"argsort", argsort}, {"top-100", topk}, {"sum", sum}};

static int compare_times(const void *one, const void *other) {
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

static json_t *time_job(struct akctl_session *session, const struct benchmark *job,
                        struct arrays arrays) {
    double seconds[RUNS];
    for (int run = 0; run < RUNS; run++) {
        int64_t start = clock_ns();
        session_job_ended(session, job->run(session, arrays));
        seconds[run] = (double)(clock_ns() - start) / NS_PER_SECOND;
    }
    qsort(seconds, RUNS, sizeof *seconds, compare_times);
    double median = seconds[RUNS / 2];
    int64_t length = arrays.input.shape[0];
    return json_pack("{ss sI sI sI so}", "job", job->name, "elements", (json_int_t)length,
                     "microseconds", llround(median * 1e6), "elements_per_second",
                     (json_int_t)((double)length / median), "device",
                     json_text(session->latest.device));
}

void run_bench(struct akctl_session *session) {
    int64_t longest = session->options.max_length > 0 ? session->options.max_length : LONGEST;
    if (longest > INT64_MAX / 8)
        die_of_usage("--max-length is more than any memory holds");
    float *numbers;
    void *output;
    check(akd_alloc(session->client, (size_t)longest * sizeof *numbers, (void **)&numbers));
    check(akd_alloc(session->client, (size_t)longest * sizeof(int64_t), &output));
    for (int64_t at = 0; at < longest; at++)
        numbers[at] = (float)drand48();

    json_t *rows = json_array();
    for (size_t at = 0; at < COUNT_OF(jobs); at++)
        for (int64_t length = longest; length == longest || length >= SHORTEST;
             length /= LENGTH_STEP) {
            progress("timing", 0, 0);
            struct arrays arrays = {akd_vector(AKD_F32, numbers, length), output};
            json_array_append_new(rows, time_job(session, &jobs[at], arrays));
        }
    progress_clear();
    static const struct heading headings[] = {{"JOB", "job", STYLE_TEXT},
                                              {"ELEMENTS", "elements", STYLE_COUNT},
                                              {"MICROSECONDS", "microseconds", STYLE_COUNT},
                                              {"A SECOND", "elements_per_second", STYLE_COUNT},
                                              {"DEVICE", "device", STYLE_TEXT},
                                              {0}};
    if (session->options.json) {
        print_json(stdout, rows);
        return;
    }
    listing_print(headings, rows, SIZE_MAX);
    json_decref(rows);
}
