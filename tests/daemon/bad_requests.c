/* A client that gets the protocol wrong hears why. The daemon carries on, and keeps nothing. */
#include <fcntl.h>
#include <unistd.h>

#include "operations/ordering.h"
#include "raw_client.h"
#include "suite/random.h"

enum {
    BUFFER_BYTES = 8192
};

struct scene {
    struct test_daemon daemon;
    akd_client *bystander;
    int descriptors;
    struct raw_client raw;
};

static void open_scene(struct scene *scene) {
    scene->daemon = daemon_start();
    scene->bystander = daemon_client(&scene->daemon, "cpu");
    ck_assert(sorts_rightly(scene->bystander, 1000, 1));
    scene->descriptors = descriptors_at_rest(scene->bystander);
    raw_connect(&scene->raw, &scene->daemon);
}

static void close_scene(struct scene *scene) {
    channel_close(&scene->raw.channel);
    ck_assert(sorts_rightly(scene->bystander, 1000, 2));
    wait_until(count_descriptors(scene->daemon.pid) <= scene->descriptors);
    akd_close(scene->bystander);
    daemon_finish(&scene->daemon);
}

static const struct {
    struct frame_header header;
    const char *body;
    size_t descriptors;
    const char *words;
} bad_frames[] = {
    {{0x4547, 0x2054, 4}, "HTTP", 0, "not akd's"},
    {{FRAME_MAGIC, 0, UINT32_MAX}, "", 0, "past the limit of 4096"},
    {{FRAME_MAGIC, 0, 3}, "\xff\xff\xff", 0, "does not hold a valid"},
    {{FRAME_MAGIC, 0, 0}, "", 0, "does not hold a valid"},
    {{FRAME_MAGIC, 1, 2}, "\x08\x01", 0, "announces 1 descriptors, but 0 came"},
    {{FRAME_MAGIC, 1, 2}, "\x08\x01", 1, "no other request does"},
    {{FRAME_MAGIC, 1, 2}, "\x08\x01", 40, "more than one descriptor"},
    {{FRAME_MAGIC, 0, 4}, "\x08\x01\x18\x01", 1, "no frame announced"},
};

TEST_EACH(a_malformed_frame_ends_its_own_connection_only, COUNT_OF(bad_frames)) {
    struct scene scene;
    open_scene(&scene);
    char frame[64];
    int descriptors[64];
    size_t length = strlen(bad_frames[_i].body);
    memcpy(frame, &bad_frames[_i].header, sizeof(struct frame_header));
    memcpy(frame + sizeof(struct frame_header), bad_frames[_i].body, length);
    for (size_t at = 0; at < COUNT_OF(descriptors); at++)
        descriptors[at] = STDERR_FILENO;
    raw_send_bytes(&scene.raw, frame, sizeof(struct frame_header) + length, descriptors,
                   bad_frames[_i].descriptors);
    assert_reply(&scene.raw, raw_reply(&scene.raw), AKD_PROTOCOL, bad_frames[_i].words);
    ck_assert_int_eq(raw_reply(&scene.raw), AKD_NO_DAEMON);
    close_scene(&scene);
}

TEST(a_frame_may_arrive_a_byte_at_a_time_but_an_id_may_not_repeat) {
    struct scene scene;
    open_scene(&scene);
    const char status_request[] = "\x4b\x01\x00\x00\x06\x00\x00\x00\x08\x07\x32\x02\x22\x00";
    for (size_t at = 0; at + 1 < sizeof status_request; at++) {
        raw_send_bytes(&scene.raw, status_request + at, 1, NULL, 0);
        pause_briefly();
    }
    ck_assert_int_eq(raw_reply(&scene.raw), AKD_OK);
    raw_send_bytes(&scene.raw, status_request, sizeof status_request - 1, NULL, 0);
    assert_reply(&scene.raw, raw_reply(&scene.raw), AKD_PROTOCOL, "must be above 7");
    close_scene(&scene);
}

TEST(only_a_sealed_memfd_of_a_sane_size_is_a_buffer) {
    struct scene scene;
    struct raw_client *raw = &scene.raw;
    open_scene(&scene);
    assert_reply(raw, raw_add_buffer(raw, make_memfd(4096, false)), AKD_BAD_ARGUMENT,
                 "F_SEAL_SHRINK");
    assert_reply(raw, raw_add_buffer(raw, open("/dev/null", O_RDWR)), AKD_BAD_ARGUMENT,
                 "must be a memfd");
    assert_reply(raw, raw_add_buffer(raw, make_memfd(0, true)), AKD_BAD_ARGUMENT, "empty");
    assert_reply(raw, raw_add_buffer(raw, make_memfd((size_t)1 << 50, true)), AKD_LIMIT,
                 "shared_memory");
    ck_assert_int_eq(raw_add_buffer(raw, make_memfd(4096, true)), AKD_OK);
    close_scene(&scene);
}

/* A sort of the first half of buffer 1 into its second half. */
static Akd__Job *good_job(struct job_message *message) {
    struct job job = {
        .input[0] = {.type = AKD_U32, .outer = 1, .length = BUFFER_BYTES / 8, .inner = 1}};
    job_pack_strides(&job);
    struct place places[PLACE_COUNT] = {
        [SLOT_INPUT] = {1, 0}, [SLOT_OUTPUT] = {1, BUFFER_BYTES / 2}};
    job_to_message(&job, places, message);
    message->operands[SLOT_INPUT].has_offset = message->job.has_stride = message->job.has_flags =
        true;
    return &message->job;
}

#define assert_refused(change, status, words)                           \
    do {                                                                \
        job = good_job(&message);                                       \
        change;                                                         \
        raw_send_job(&scene.raw, job);                                  \
        assert_reply(&scene.raw, raw_reply(&scene.raw), status, words); \
    } while (0)

TEST(a_wrong_job_is_refused_and_the_connection_goes_on) {
    struct scene scene;
    open_scene(&scene);
    ck_assert_int_eq(raw_add_buffer(&scene.raw, make_memfd(BUFFER_BYTES, true)), AKD_OK);
    struct job_message message;
    Akd__Operand *input = &message.operands[SLOT_INPUT], *output = &message.operands[SLOT_OUTPUT];
    Akd__Job *job;
    assert_refused(output->offset += 4, AKD_BAD_ARGUMENT, "outside its buffer's 8192");
    assert_refused(input->offset = UINT64_MAX - 3, AKD_BAD_ARGUMENT, "outside its buffer");
    assert_refused(input->offset = 2, AKD_BAD_ARGUMENT, "not aligned");
    assert_refused(job->stride = -1, AKD_BAD_ARGUMENT, "outside its buffer");
    assert_refused(job->stride = INT64_MAX, AKD_BAD_ARGUMENT, "leaves all memory");
    assert_refused(job->length = INT64_MAX, AKD_LIMIT, "2^40");
    assert_refused(job->length = -1, AKD_BAD_ARGUMENT, "size of -1");
    assert_refused(job->type = 0, AKD_BAD_TYPE, "type is 0");
    assert_refused(job->operation = 77, AKD_BAD_ARGUMENT, "operation 77");
    assert_refused(job->flags = JOB_WRAP, AKD_BAD_ARGUMENT, "does not take the flags");
    assert_refused(input->slot = 99, AKD_BAD_ARGUMENT, "slot 99");
    assert_refused(job->n_operands = 1, AKD_BAD_ARGUMENT, "needs `output`");
    assert_refused((job->has_resident_slots = true, job->resident_slots = 1), AKD_BAD_ARGUMENT,
                   "must name their GPU");
    /* The bystander has a buffer of this number. */
    assert_refused(input->buffer = 3, AKD_BAD_ARGUMENT, "this connection does not hold");
    raw_send_job(&scene.raw, good_job(&message));
    ck_assert_int_eq(raw_reply(&scene.raw), AKD_OK);
    close_scene(&scene);
}

static int64_t odd_number(struct random *random) {
    const int64_t edges[] = {INT64_MIN, -1, 0, 1, 1, 2, 8, 1024, 2049, INT64_C(1) << 40, INT64_MAX};
    return random_one_in(random, 2) ? random_below(random, 40)
                                    : edges[random_below(random, COUNT_OF(edges))];
}

TEST(jobs_with_random_fields_each_get_an_answer) {
    struct scene scene;
    open_scene(&scene);
    ck_assert_int_eq(raw_add_buffer(&scene.raw, make_memfd(BUFFER_BYTES, true)), AKD_OK);
    struct random random = {1};
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        struct job job = {
            .operation = (enum operation)random_below(&random, OPERATION_REDUCE + 1),
            .flags = (uint32_t)(1 << random_below(&random, 14) >> 3),
            .input[0] = operand_vector((akd_type)random_below(&random, TYPE_END + 1), NULL, 30),
            .reduce.reduction = (akd_reduction)random_below(&random, 11),
            .input[SORT_PAYLOAD].item_bytes = 3};
        int64_t *fields[] = {
            &job.input->outer,        &job.input->length, &job.input->inner,
            &job.input->outer_stride, &job.input->stride, &job.input->inner_stride,
            &job.ragged_rows,         &job.topk.k,        &job.input[SORT_PAYLOAD].item_bytes};
        for (int change = 0; change < 3; change++)
            *fields[random_below(&random, COUNT_OF(fields))] = odd_number(&random);
        struct place places[PLACE_COUNT];
        for (int slot = 0; slot < PLACE_COUNT; slot++)
            places[slot] = (struct place){
                1, (uint64_t)(random_one_in(&random, 12) ? odd_number(&random) : 512 * slot)};
        struct job_message message;
        int64_t length = job.input->length;
        job.input->length = 0;
        job_to_message(&job, places, &message);
        message.job.length = length;
        message.job.has_timeout_seconds = true;
        message.job.timeout_seconds = 0.01;
        raw_send_job(&scene.raw, &message.job);
        akd_status status = raw_reply(&scene.raw);
        ck_assert_int_ne(status, AKD_NO_DAEMON);
        accepted += status == AKD_OK;
    }
    ck_assert_int_gt(accepted, 1000);
    close_scene(&scene);
}

TEST(a_client_that_never_reads_is_dropped) {
    struct scene scene;
    open_scene(&scene);
    Akd__Question question = QUESTION_OF_KIND(STATUS);
    while (scene.raw.failure.status == AKD_OK)
        raw_send(&scene.raw, question_request(&question), -1);
    ck_assert_int_eq(scene.raw.failure.status, AKD_NO_DAEMON);
    close_scene(&scene);
}
