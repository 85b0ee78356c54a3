#include "costs.h"

#include "operations.h"

/* The first job of a kind also pays for fresh pages and pinning. */
enum {
    WARM_SAMPLES = 2
};

/* A slower sample may have been disturbed, so it moves a cost only this far. A faster one is
 * believed. */
#define SLOWER_SAMPLE_WEIGHT 0.25F
/* One stall must not make a device look so slow that it is never tried, or timed, again. */
#define SLOWEST_SAMPLE_RATIO 5
#define GUESSED_NS_PER_BYTE 0.25F

static int size_class(const struct job *job) {
    int size = (63 - __builtin_clzll((uint64_t)job_work(job) >> 12 | 1)) / 2;
    return size < COST_SIZES ? size : COST_SIZES - 1;
}

static const struct cost *sizes_of(const struct costs *costs, const struct job *job) {
    return costs->by_kind[job->operation][__builtin_ctzll((uint64_t)type_size(job->input->type))];
}

void costs_learn(struct costs *costs, const struct job *job, int64_t ns) {
    struct cost *cost = (struct cost *)&sizes_of(costs, job)[size_class(job)];
    float sample = (float)ns / (float)(job_work(job) + 1);
    bool believed = cost->samples == 0 || sample < cost->ns_per_byte;
    if (!believed && cost->ns_per_byte > 0 && sample > SLOWEST_SAMPLE_RATIO * cost->ns_per_byte)
        sample = SLOWEST_SAMPLE_RATIO * cost->ns_per_byte;
    cost->ns_per_byte += (sample - cost->ns_per_byte) * (believed ? 1 : SLOWER_SAMPLE_WEIGHT);
    cost->samples += cost->samples < WARM_SAMPLES;
}

bool costs_are_known(const struct costs *costs, const struct job *job) {
    return sizes_of(costs, job)[size_class(job)].samples >= WARM_SAMPLES;
}

int64_t costs_expect(const struct costs *costs, const struct job *job) {
    const struct cost *sizes = sizes_of(costs, job);
    int own = size_class(job);
    float rate = GUESSED_NS_PER_BYTE;
    for (int turn = 0; turn < 2 * COST_SIZES; turn++) {
        int size = own + (turn % 2 ? (turn + 1) / 2 : -turn / 2);
        if (size >= 0 && size < COST_SIZES && sizes[size].samples > 0) {
            rate = sizes[size].ns_per_byte;
            break;
        }
    }
    const float longest = 1e12F; /* so that a backlog cannot overflow */
    float expected = rate * (float)job_work(job);
    return (int64_t)(expected < longest ? expected : longest);
}
