#include "checked_job.h"

#include <stdio.h>
#include <unistd.h>

#include "fixtures.h"

enum {
    BEST = 100
};

struct trial {
    akd_client *client;
    const char *device;
    double timeout;
    int64_t count;
    const uint32_t *original; /* what the keys were */
    uint32_t *keys;
    void *output; /* may be the keys */
};

#define RUN(operation, trial, ...)                                                             \
    akd_##operation(                                                                           \
        (trial)->client,                                                                       \
        &(akd_##operation##_args){.size = sizeof(akd_##operation##_args),                      \
                                  .device = (trial)->device,                                   \
                                  .timeout = (trial)->timeout,                                 \
                                  .input = akd_vector(AKD_U32, (trial)->keys, (trial)->count), \
                                  __VA_ARGS__})

static akd_status judge(akd_status status, int64_t wrong) {
    return status == AKD_OK && wrong ? AKD_WRONG_RESULT : status;
}

/* Whether the output holds the index of each of the `count` keys from `first` on, by `step`. */
static akd_status judge_indices(akd_status status, const struct trial *trial, int64_t count,
                                int64_t first, int64_t step) {
    const uint32_t *indices = trial->output;
    int64_t wrong = 0;
    for (int64_t at = 0; at < count; at++)
        wrong += indices[at] >= trial->count || trial->original[indices[at]] != first + at * step;
    return judge(status, wrong);
}

/* A permutation's argsort is its inverse, so a job that ran twice in place would undo itself. */
static akd_status try_argsort(const struct trial *trial) {
    akd_status status = RUN(argsort, trial, .index_type = AKD_U32, .indices = trial->output);
    return judge_indices(status, trial, trial->count, 0, 1);
}

static akd_status try_topk(const struct trial *trial) {
    akd_status status =
        RUN(topk, trial, .k = BEST, .index_type = AKD_U32, .indices = trial->output);
    return judge_indices(status, trial, BEST, trial->count - 1, -1);
}

static akd_status try_sort(const struct trial *trial) {
    akd_status status = RUN(sort, trial, .output = trial->output);
    return judge(status, !is_counting(trial->output, trial->count));
}

static akd_status try_sort_by_key(const struct trial *trial) {
    akd_status status = RUN(sort_by_key, trial, .values = trial->original,
                            .value_size = sizeof *trial->original, .sorted_values = trial->output);
    return judge(status, !is_counting(trial->output, trial->count));
}

static akd_status try_sum(const struct trial *trial) {
    akd_status status = RUN(reduce, trial, .output = trial->output);
    int64_t sum;
    memcpy(&sum, trial->output, sizeof sum);
    return judge(status, sum != trial->count * (trial->count - 1) / 2);
}

static akd_status try_scan(const struct trial *trial) {
    akd_status status = RUN(scan, trial, .output = trial->output);
    int64_t wrong = 0;
    for (int64_t at = 0, expected = 0, found; at < trial->count; at++) {
        memcpy(&found, (int64_t *)trial->output + at, sizeof found);
        wrong += found != (expected += trial->original[at]);
    }
    return judge(status, wrong);
}

/* The first is the one for `sim`, where each would have kernels to compile. */
static const struct kind {
    const char *name;
    akd_status (*try)(const struct trial *trial);
} kinds[] = {{"argsort", try_argsort},         {"top-k", try_topk}, {"sort", try_sort},
             {"sort-by-key", try_sort_by_key}, {"sum", try_sum},    {"scan", try_scan}};

static bool is_acceptable(akd_status status, const struct trial *trial, struct job_mix mix) {
    bool in_place = trial->output == trial->keys, on_gpu = strcmp(trial->device, "sim") == 0;
    bool intact = !memcmp(trial->keys, trial->original, (size_t)trial->count * sizeof *trial->keys);
    switch (status) {
    case AKD_OK:
        return intact || in_place;
    case AKD_TIMED_OUT:
        return intact && trial->timeout > 0;
    case AKD_DEVICE_FAILED:
        return intact && on_gpu;
    case AKD_NO_DAEMON:
        return intact && mix.daemon_dies;
    default:
        return false;
    }
}

bool run_checked_job(akd_client *client, struct job_mix mix, struct random *random,
                     uint32_t *shared) {
    static _Alignas(int64_t) uint32_t original[CPU_KEYS], private[CHECKED_JOB_WORDS];
    bool on_gpu = random_one_in(random, mix.gpu_one_in);
    const struct kind *kind = &kinds[on_gpu ? 0 : random_below(random, COUNT_OF(kinds))];
    struct trial trial = {.client = client, .device = on_gpu ? "sim" : "cpu", .original = original};
    trial.count = on_gpu ? GPU_KEYS : CPU_KEYS >> 3 * random_below(random, 4);
    trial.timeout = random_one_in(random, 10) ? 0.001 : 0;
    trial.keys = random_one_in(random, 4) ? private : shared;
    trial.output = random_one_in(random, 2) ? trial.keys + CPU_KEYS : trial.keys;
    fill_shuffled(original, trial.count, random_bits(random));
    memcpy(trial.keys, original, (size_t)trial.count * sizeof *original);

    akd_status status = kind->try(&trial);
    if (is_acceptable(status, &trial, mix))
        return status == AKD_OK;
    fprintf(stderr, "%s of %jd keys on %s gave %s. The last error: %s\n", kind->name,
            (intmax_t)trial.count, trial.device, akd_status_name(status), akd_last_error());
    _exit(1);
}

bool run_automatic_job(akd_client *client, struct job_mix mix, uint32_t **resident,
                       uint32_t *shared) {
    uint32_t original[GPU_KEYS];
    fill_shuffled(original, GPU_KEYS, 1);
    if (!*resident && akd_share(client, "sim", original, sizeof original, (void **)resident))
        return false;
    memset(shared, 0, sizeof original);
    akd_status status =
        try_argsort(&(struct trial){client, "auto", 0, GPU_KEYS, original, *resident, shared});
    /* `auto` reports a daemon that the client named, if that is dead. */
    if (status == AKD_OK || (status == AKD_NO_DAEMON && mix.daemon_dies))
        return status == AKD_OK;
    fprintf(stderr, "argsort on auto gave %s. The last error: %s\n", akd_status_name(status),
            akd_last_error());
    _exit(1);
}

void use_the_worker(akd_client *client) {
    uint32_t keys[GPU_KEYS], indices[GPU_KEYS];
    fill_shuffled(keys, GPU_KEYS, 1);
    assert_ok(try_argsort(&(struct trial){client, "sim", 0, GPU_KEYS, keys, keys, indices}));
}
