/* How long each operation can keep another job waiting on the CPU: its longest step, `plan`,
 * `advance` and `finish`. From those times it also estimates the job's on many threads. It prints a
 * table with tabs, in microseconds. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "clock.h"
#include "job_check.h"
#include "timing.h"

static const char usage[] =
    "usage: akd-steps [--elements N] [--threads N] [--local] [--warm] [TEXT...]\n"
    "  --threads  that jobs are planned for. Their steps are timed one at a time\n"
    "  --local    jobs are planned as on `local`, and not as in the daemon\n"
    "  --warm     leaves out the runs on fresh memory\n"
    "  TEXT       times only the cases whose operation and name hold it all\n";

enum {
    USUAL_THREADS = 2
};

struct steps_options {
    int64_t elements;
    int threads;
    enum operand_memory outputs;
    bool is_warm_only;
    char **texts; /* ends in NULL */
};

static bool is_chosen(const struct steps_options *options, const char *name) {
    for (char **text = options->texts; *text; text++)
        if (!strstr(name, *text))
            return false;
    return *name;
}

static akd_status time_case(struct cpu_backend *cpu, const struct test_case *test,
                            const struct steps_options *options, struct workspace *inputs,
                            struct longest_calls calls[2], struct failure *failure) {
    enum operand_memory outputs = options->outputs;
    struct job job = test->job;
    TRY(job_check(&job, failure));
    struct cache_quota quota = {.room = SIZE_MAX};
    job.context = outputs == MEMORY_SHARED ? &(struct job_context){.cache_quota = &quota} : NULL;
    FOR_EACH_OUTPUT (slot, &job)
        job.operands[slot].memory = outputs;
    TRY(steps_fill_inputs(test, &job, inputs, failure));
    if (!options->is_warm_only)
        TRY(time_calls(cpu, &job, true, &calls[1], failure));
    return time_calls(cpu, &job, false, &calls[0], failure);
}

static void print_times(const char *name, const struct longest_calls calls[2]) {
    printf("%s\t%" PRId64 "\t%" PRId64 "\t%.0f\t%.1f", name, calls->steps, calls->phase,
           microseconds_of(calls->total_ns), microseconds_of(calls->parallel_ns));
    for (int is_cold = 0; is_cold < 2; is_cold++)
        for (int kind = 0; kind < CALL_KINDS; kind++)
            printf("\t%.0f", microseconds_of(calls[is_cold].ns[kind]));
    putchar('\n');
    fflush(stdout);
}

/* A case maker also makes jobs that must fail, such as a sum that overflows. Those have no line. */
static void time_cases(struct cpu_backend *cpu, const struct steps_options *options) {
    puts("operation\tcase\tsteps\tphase\ttotal\tparallel\tstep\tplan\tadvance\tfinish\t"
         "cold step\tcold plan\tcold advance\tcold finish");
    struct block_pool pool;
    block_pool_init(&pool, (size_t)256 << 20);
    struct test_case test;
    char name[CASE_NAME_SIZE];
    for (int64_t ordinal = 0; steps_case(ordinal, options->elements, &test, name); ordinal++) {
        if (!is_chosen(options, name))
            continue;
        struct workspace inputs;
        struct longest_calls calls[2] = {0};
        struct failure failure;
        workspace_init(&inputs, &pool);
        if (time_case(cpu, &test, options, &inputs, calls, &failure) == AKD_OK)
            print_times(name, calls);
        else
            fprintf(stderr, "%s: %s\n", name, failure.message);
        workspace_release(&inputs);
    }
    block_pool_trim(&pool);
}

int main(int count, char **arguments) {
    static const struct option flags[] = {{"elements", required_argument, NULL, 'e'},
                                          {"threads", required_argument, NULL, 't'},
                                          {"local", no_argument, NULL, 'l'},
                                          {"warm", no_argument, NULL, 'w'},
                                          {0}};
    struct steps_options options = {USUAL_ELEMENTS, USUAL_THREADS, MEMORY_SHARED, false, NULL};
    for (int flag; (flag = getopt_long(count, arguments, "", flags, NULL)) != -1;) {
        if (flag == 'e')
            options.elements = strtoll(optarg, NULL, 10);
        else if (flag == 't')
            options.threads = (int)strtol(optarg, NULL, 10);
        else if (flag == 'l')
            options.outputs = MEMORY_PRIVATE;
        else if (flag == 'w')
            options.is_warm_only = true;
        if (flag == '?' || options.elements < 1 || options.threads < 1) {
            fputs(usage, stderr);
            return 2;
        }
    }
    options.texts = arguments + optind;
    struct cpu_backend cpu;
    struct failure failure;
    if (cpu_backend_init(&cpu, options.threads, getenv("AKD_ISA"), &failure) != AKD_OK) {
        fprintf(stderr, "%s\n", failure.message);
        return 1;
    }
    time_cases(&cpu, &options);
    return 0;
}
