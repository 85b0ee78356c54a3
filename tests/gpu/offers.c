/* The suite on a device with no f64, as many of Intel's GPUs are. */
#include "job_message.h"
#include "rig.h"
#include "suite/suite.h"

static akd_status run_job(void *gpu, const struct job *job, struct failure *failure) {
    return rig_run(gpu, *job, &(struct profile){0}, failure);
}

static void count_refusal(const char *description, const char *reason, void *count) {
    (void)description;
    assert_contains(reason, "f64, which this device lacks");
    ++*(int64_t *)count;
}

static bool takes(enum operation operation) {
    return operation == OPERATION_MATMUL || operation == OPERATION_NEAREST ||
           operation == OPERATION_MAP;
}

TEST(a_case_that_the_device_does_not_offer_fails_the_suite_unless_refusals_are_counted) {
    struct gpu_backend *gpu = rig_open("sim:2");
    gpu->device->info.traits.has_f64 = false;
    struct suite_subject subject = {"the test", run_job, .context = gpu};
    int64_t passed, refused = 0;
    struct suite_options options = {
        .cases = 300, .max_length = 300, .takes = takes, .context = &refused};
    struct failure failure;
    ck_assert_int_eq(suite_run(&subject, &options, &passed, &failure), STATUS_NOT_OFFERED);

    options.refused = count_refusal;
    assert_ok(suite_run(&subject, &options, &passed, &failure), &failure);
    ck_assert_int_gt(passed, 0);
    ck_assert_int_gt(refused, 0);
    rig_close(gpu);
}

TEST(the_wire_says_no_device_and_the_receiver_still_learns_that_it_was_a_refusal) {
    struct failure sent, received;
    failure_set(&sent, STATUS_NOT_OFFERED, "no f64");
    Akd__Reply reply = reply_to(1, &sent);
    ck_assert_int_eq(reply.status, AKD_NO_DEVICE);
    ck_assert(reply.has_not_offered);
    ck_assert_int_eq(reply_status(&reply, &received), STATUS_NOT_OFFERED);
}
