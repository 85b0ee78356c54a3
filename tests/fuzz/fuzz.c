#include "fuzz.h"

#include <signal.h>

#include "job_check.h"
#include "reference/reference.h"
#include "run.h"
#include "suite/random.h"

enum {
    SMALL_JOB_BYTES = 4096
};

/* libFuzzer counts the wall's time, and stops with a report on SIGUSR1. This lets `ulimit -t` give
 * it a budget of CPU time. */
static void stop_fuzzing(int signal) {
    (void)signal;
    raise(SIGUSR1);
}

__attribute__((constructor)) static void stop_at_cpu_limit(void) {
    signal(SIGXCPU, stop_fuzzing);
}

uint64_t take_number(struct input *input, size_t bytes) {
    uint64_t number = 0;
    bytes = bytes < input->size ? bytes : input->size;
    memcpy(&number, input->bytes, bytes);
    *input = (struct input){input->bytes + bytes, input->size - bytes};
    return number;
}

char *copy_of(struct input input, size_t zeros) {
    char *copy = calloc(input.size + zeros, 1);
    REQUIRE(copy);
    return memcpy(copy, input.bytes, input.size);
}

void require_sentence(const struct failure *failure) {
    REQUIRE(failure->status != AKD_OK && failure->message[0]);
    for (const char *at = failure->message; *at; at++)
        REQUIRE((unsigned char)*at >= ' ');
}

static bool is_small(const struct job *job) {
    FOR_EACH_OPERAND (slot, job)
        REQUIRE(job->operands[slot].bytes >= 0);
    /* The scheduler adds these up, whatever the job's size. */
    REQUIRE(job_traffic(job) >= 0 && job_work(job) >= 0);
    return job_traffic(job) <= SMALL_JOB_BYTES && job->input->bytes <= SMALL_JOB_BYTES &&
           job_work(job) <= 16 * SMALL_JOB_BYTES;
}

/* Any bits, or else what can pass for offsets and indices. */
static void fill(const struct job *job, enum slot slot, char *memory, struct random *random) {
    const struct operand *operand = &job->operands[slot];
    /* A payload has no type. */
    int64_t size = operand->type ? type_size(operand->type) : 1, count = operand->bytes / size;
    bool ascends = !random_one_in(random, slot == SLOT_OFFSETS ? 8 : 2);
    for (int64_t at = 0; at < count; at++) {
        uint64_t bits =
            ascends ? (uint64_t)((__int128)at * job->input->length / count) : random_bits(random);
        memcpy(memory + at * size, &bits, (size_t)size);
    }
}

void run_if_small(struct job *job, uint64_t seed) {
    static struct block_pool pool;
    if (!pool.idle_limit)
        block_pool_init(&pool, (size_t)16 << 20);
    if (!is_small(job) || job->operation >= OPERATION_USER_KERNEL)
        return;
    struct random random = {seed};
    char *memory[SLOT_COUNT] = {0};
    FOR_EACH_OPERAND (slot, job) {
        job->operands[slot].is_resident = false;
        if (!job->operands[slot].bytes || random_one_in(&random, 32))
            continue;
        REQUIRE(memory[slot] = calloc((size_t)job->operands[slot].bytes, 1));
        job->operands[slot].data = memory[slot] + job->operands[slot].lead;
        if (slot < SLOT_OUTPUT)
            fill(job, slot, memory[slot], &random);
    }
    struct failure failure;
    if (job_check_operands(job, &failure) != AKD_OK ||
        run_here(&reference_backend, &pool, job, NULL, &(struct profile){0}, &failure) != AKD_OK)
        require_sentence(&failure);
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        free(memory[slot]);
}
