/* Runs the seeded suite on one back end in this process, with no daemon, so that a debugger or a
 * sanitizer sees the kernel. */
#include <getopt.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "container.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "operations.h"
#include "pages.h"
#include "pieces/pieces.h"
#include "reference/reference.h"
#include "run.h"
#include "skip.h"
#include "suite/random.h"
#include "suite/suite.h"

static const char usage[] =
    "usage: backend-suite cpu|reference|DRIVER[:N] [--threads N] [--scribble] [--verbose]\n"
    "                     [--seed N] [--cases N] [--max-length N] [--only TEXT] [--pieces BYTES]\n"
    "                     [--may-refuse]\n"
    "  --may-refuse  lists the cases that the device does not offer, which otherwise fail\n"
    "  --pieces      cuts each job that can be cut into pieces of that size\n"
    "  --scribble    first runs each job while another thread overwrites its operands\n";

enum {
    MAX_THREADS = 64
};

static struct cpu_backend cpu;

struct rig {
    struct backend *backend;
    struct block_pool pool;
    bool scribble;
    struct pieces_backend pieces; /* used if `staging_bytes` is set */
    char *staging;
    pthread_mutex_t one_piece;
};

struct thread {
    pthread_t id;
    struct run *run;
    _Atomic int64_t *next_step;
    int64_t steps;
    int number;
};

static void *run_thread(void *context) {
    struct thread *thread = context;
    for (int64_t step; (step = (*thread->next_step)++) < thread->steps;) {
        run_step(thread->run, step, thread->number);
        sched_yield(); /* mixes the threads even where there are fewer cores */
    }
    return NULL;
}

static void run_phase(struct run *run, int64_t steps) {
    _Atomic int64_t next_step = 0;
    struct thread threads[MAX_THREADS];
    int count = run->backend->threads;
    for (int number = 0; number < count; number++)
        threads[number] = (struct thread){.run = run, &next_step, steps, number};
    if (count == 1 || steps == 1) {
        run_thread(&threads[count - 1]);
        return;
    }
    for (int number = 0; number < count; number++)
        if (pthread_create(&threads[number].id, NULL, run_thread, &threads[number]) != 0)
            abort();
    for (int number = 0; number < count; number++)
        pthread_join(threads[number].id, NULL);
}

/* The daemon sets aside what the planner says. Threads' scratch is only estimated. */
static akd_status check_workspace(const struct job *job, const struct profile *profile,
                                  struct failure *failure) {
    int threads = cpu.backend.threads;
    int64_t said = run_copy_bytes(job) + (job_is_tiny(job) ? 0 : cpu_workspace_bytes(job, threads));
    int64_t most = said + (job_is_tiny(job) ? 1 << 20 : threads * (INT64_C(4) << 20));
    if ((int64_t)profile->workspace_bytes > most)
        return fail(failure, AKD_WRONG_RESULT,
                    "it took %" PRIu64 " bytes of workspace, but its planner said %" PRId64,
                    profile->workspace_bytes, said);
    return AKD_OK;
}

static akd_status run_on_threads(struct rig *rig, const struct job *job, struct failure *failure) {
    bool cuts = rig->pieces.staging_bytes && pieces_can_cut(job);
    struct backend *backend = cuts ? &rig->pieces.backend : rig->backend;
    if (backend->prepare)
        TRY(backend->prepare(backend, job, failure));
    struct run run;
    run_init(&run, backend, &rig->pool, job);
    akd_status status;
    for (int64_t steps; (status = run_advance(&run, &steps, failure)) == AKD_OK && steps > 0;)
        run_phase(&run, steps);
    struct profile profile = {0};
    run_finish(&run, &profile);
    return status == AKD_OK && backend == &cpu.backend ? check_workspace(job, &profile, failure)
                                                       : status;
}

static struct rig *rig_of(struct pieces_backend *pieces) {
    return CONTAINER_OF(pieces, struct rig, pieces);
}

static char *staging_of(struct pieces_backend *pieces, const struct job *whole) {
    (void)whole;
    return rig_of(pieces)->staging;
}

static akd_status run_piece(struct rig *rig, const struct job *whole, struct staged_piece *piece) {
    int64_t buffer_bytes = pieces_staging_bytes(&rig->pieces, whole) / rig->pieces.buffers;
    FOR_EACH_OPERAND (slot, &piece->job) {
        const struct operand *operand = &piece->job.operands[slot];
        if (operand->data && (char *)operand->data + operand->bytes >
                                 rig->staging + (piece->buffer + 1) * buffer_bytes)
            return fail(&piece->failure, AKD_SYSTEM, "a piece does not fit its staging buffer");
    }
    return run_here(rig->backend, &rig->pool, &piece->job, NULL, &piece->profile, &piece->failure);
}

static bool start_piece(struct pieces_backend *pieces, const struct job *whole,
                        struct staged_piece *piece) {
    struct rig *rig = rig_of(pieces);
    pthread_mutex_lock(&rig->one_piece);
    piece->failure.status = run_piece(rig, whole, piece);
    pthread_mutex_unlock(&rig->one_piece);
    return true;
}

struct scribbler {
    const struct job *job;
    atomic_bool started, stop;
};

/* Runs of one byte make many keys change their bucket at once. */
static void *scribble(void *context) {
    struct scribbler *scribbler = context;
    const struct job *job = scribbler->job;
    struct random random = {(uint64_t)job->input->length};
    for (scribbler->started = true; !scribbler->stop;) {
        enum slot slot = (enum slot)random_below(&random, SLOT_COUNT);
        if (slot == SLOT_OFFSETS || !job->operands[slot].data)
            continue;
        int64_t start = random_below(&random, job->operands[slot].bytes);
        int64_t length = random_below(&random, job->operands[slot].bytes - start) + 1;
        memset(operand_span(&job->operands[slot]) + start, (int)random_below(&random, 256),
               (size_t)length);
    }
    return NULL;
}

/* Any answer will do, so long as no sanitizer objects and the guard bytes survive. */
static void run_scribbled(struct rig *rig, const struct job *job) {
    char *saved[SLOT_COUNT] = {0};
    FOR_EACH_OPERAND (slot, job)
        if (job->operands[slot].data && (saved[slot] = malloc((size_t)job->operands[slot].bytes)))
            memcpy(saved[slot], operand_span(&job->operands[slot]),
                   (size_t)job->operands[slot].bytes);

    struct scribbler scribbler = {.job = job};
    pthread_t thread;
    if (pthread_create(&thread, NULL, scribble, &scribbler) != 0)
        abort();
    while (!scribbler.started)
        sched_yield();
    run_on_threads(rig, job, &(struct failure){0});
    scribbler.stop = true;
    pthread_join(thread, NULL);

    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (saved[slot])
            memcpy(operand_span(&job->operands[slot]), saved[slot],
                   (size_t)job->operands[slot].bytes);
        free(saved[slot]);
    }
}

static akd_status run_job(void *context, const struct job *job, struct failure *failure) {
    struct rig *rig = context;
    if (rig->scribble)
        run_scribbled(rig, job);
    return run_on_threads(rig, job, failure);
}

static void print_case(const char *description, void *context) {
    (void)context;
    fprintf(stderr, "%s\n", description);
}

static void print_refusal(const char *description, const char *reason, void *count) {
    printf("refused %s: %s\n", description, reason);
    ++*(int64_t *)count;
}

static akd_status open_backend(const char *device, int threads, struct backend **backend,
                               struct failure *failure) {
    *backend = strcmp(device, "cpu") == 0 ? &cpu.backend : &reference_backend;
    if (strcmp(device, "cpu") == 0 || strcmp(device, "reference") == 0)
        return cpu_backend_init(&cpu, threads, getenv("AKD_ISA"), failure);
    char driver[32];
    size_t length = strcspn(device, ":");
    snprintf(driver, sizeof driver, "%.*s", (int)length, device);
    return gpu_open(driver, device[length] ? atoi(device + length + 1) : 0, backend, failure);
}

static bool parse_flags(int count, char **words, struct suite_options *options, struct rig *rig,
                        int *threads) {
    static const struct option flags[] = {
        {"threads", 1, NULL, 'l'},    {"scribble", 0, NULL, 'x'},
        {"verbose", 0, NULL, 'v'},    {"seed", 1, NULL, 's'},
        {"cases", 1, NULL, 'c'},      {"max-length", 1, NULL, 'm'},
        {"only", 1, NULL, 'o'},       {"pieces", 1, NULL, 'p'},
        {"may-refuse", 0, NULL, 'r'}, {0},
    };
    for (int flag; (flag = getopt_long(count, words, "", flags, NULL)) != -1;) {
        if (flag == 'l')
            *threads = atoi(optarg);
        else if (flag == 'x')
            rig->scribble = true;
        else if (flag == 'v')
            options->progress = print_case;
        else if (flag == 'r')
            options->refused = print_refusal;
        else if (flag == 's')
            options->seed = strtoull(optarg, NULL, 0);
        else if (flag == 'c')
            options->cases = atoll(optarg);
        else if (flag == 'm')
            options->max_length = atoll(optarg);
        else if (flag == 'p')
            rig->pieces.staging_bytes = atoll(optarg);
        else if (flag == 'o')
            options->only = optarg;
        else
            return false;
    }
    return optind + 1 == count && *threads >= 1 && *threads <= MAX_THREADS;
}

int main(int count, char **words) {
    int64_t passed = 0, refused = 0;
    struct suite_options options = {
        .context = &refused, .cases = SUITE_DEFAULT_CASES, .max_length = SUITE_DEFAULT_MAX_LENGTH};
    static struct rig rig = {.pieces = {.staging_of = staging_of, .start = start_piece},
                             .one_piece = PTHREAD_MUTEX_INITIALIZER};
    int threads = 1;
    if (!parse_flags(count, words, &options, &rig, &threads)) {
        fputs(usage, stderr);
        return 2;
    }
    char command[256];
    snprintf(command, sizeof command, "%s %s --threads %d --pieces %" PRId64, words[0],
             words[optind], threads, rig.pieces.staging_bytes);
    pieces_init(&rig.pieces, threads);
    rig.pieces.buffers = threads;
    rig.staging = malloc((size_t)threads * round_up((size_t)rig.pieces.staging_bytes + 1, 128));
    block_pool_init(&rig.pool, SIZE_MAX);

    struct failure failure;
    akd_status status = open_backend(words[optind], threads, &rig.backend, &failure);
    /* The CPU back end would take the best instruction set that there is in place of a better. */
    const char *isa = strcmp(words[optind], "cpu") == 0 ? getenv("AKD_ISA") : NULL;
    if (status == AKD_OK && isa && !strcasestr(rig.backend->description, isa)) {
        print_skip("the suite", isa);
        return EXIT_SKIPPED;
    }
    if (status == AKD_OK) {
        struct suite_subject subject = {.command = command, .run = run_job, .context = &rig};
        status = suite_run(&subject, &options, &passed, &failure);
        if (rig.backend->close)
            rig.backend->close(rig.backend);
    }
    if (status != AKD_OK)
        fprintf(stderr, "%s\n", failure.message);
    printf("%" PRId64 " cases passed, and %" PRId64 " were refused\n", passed, refused);
    return status != AKD_OK;
}
