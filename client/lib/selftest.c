/* The seeded suite, through the same path as any other job. */
#include <stdio.h>

#include "call.h"
#include "last_error.h"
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
