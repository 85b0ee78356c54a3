/* The seeded suite, through the same path as any other job. */
#include <stdio.h>

#include "call.h"
#include "last_error.h"
#include "streams.h"
#include "suite/suite.h"

struct selftest_client {
    akd_client *client;
    struct job_fields fields;
};

static akd_status run_job(void *context, const struct job *job, struct failure *failure) {
    struct selftest_client *subject = context;
    struct call call = {.fields = &subject->fields, .job = *job};
    return call_run(subject->client, &call, NULL, failure);
}

/* The suite lays a case's operands out in one block, with guard bytes round each. */
static akd_status run_job_on_stream(void *context, const struct job *job, struct failure *failure) {
    char *start = NULL, *end = NULL;
    FOR_EACH_OPERAND (slot, job) {
        const struct operand *operand = &job->operands[slot];
        if (!operand->data)
            continue;
        char *first = operand_span(operand) - SUITE_GUARD_BYTES;
        char *last = operand_span(operand) + operand->bytes + SUITE_GUARD_BYTES;
        start = start && start < first ? start : first;
        end = end && end > last ? end : last;
    }
    if (!start)
        return run_job(context, job, failure);
    return stream_client_run_on_copy(((struct selftest_client *)context)->client, job,
                                     (struct extent){start, (size_t)(end - start)}, failure);
}

static void *allocate(void *context, size_t bytes, struct failure *failure) {
    void *memory = NULL;
    akd_status status = akd_alloc(((struct selftest_client *)context)->client, bytes, &memory);
    if (status != AKD_OK)
        failure_set(failure, status, "%s", akd_last_error());
    return memory;
}

static void release(void *context, void *memory) {
    akd_free(((struct selftest_client *)context)->client, memory);
}

static void ignore_refusal(const char *description, const char *reason, void *context) {
    (void)description, (void)reason, (void)context;
}

static akd_status run_suite(akd_client *client, const akd_selftest_args *args, int64_t *passed,
                            struct failure *failure) {
    TRY(check_given(client, "client", failure));
    struct struct_room room;
    TRY(READ_STRUCT(akd_selftest_args, args, &room, failure));
    char device[DEVICE_NAME_SIZE], command[2 * DEVICE_NAME_SIZE];
    TRY(device_name_copy(device, args->device ? args->device : client->device, failure));
    snprintf(command, sizeof command, "akctl selftest --device %s", device);
    struct selftest_client context = {client, {.device = device}};
    /* A device that cannot be used at all is no fault of any case. */
    TRY(call_try_device(client, device, failure));

    struct suite_subject subject = {command, run_job, allocate, release, &context};
    if (client->bound)
        subject = (struct suite_subject){.command = "akd_selftest on a stream, with",
                                         .run = run_job_on_stream,
                                         .context = &context};
    struct suite_options options = {.seed = args->seed,
                                    .cases = args->cases ? args->cases : SUITE_DEFAULT_CASES,
                                    .max_length = args->max_length ? args->max_length
                                                                   : SUITE_DEFAULT_MAX_LENGTH,
                                    .only = args->only,
                                    .progress = args->progress,
                                    .refused = args->refused ? args->refused : ignore_refusal,
                                    .context = args->progress_context};
    return suite_run(&subject, &options, passed, failure);
}

akd_status akd_selftest(akd_client *client, const akd_selftest_args *args, int64_t *passed) {
    struct failure failure;
    int64_t count = 0;
    akd_status status = run_suite(client, args, &count, &failure);
    if (passed)
        *passed = count;
    return publish(status, &failure);
}
