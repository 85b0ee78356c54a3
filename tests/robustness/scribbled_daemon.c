/* One client rewrites its operands, its offsets and its ring while its jobs run. Another runs the
 * same jobs on marked data. akd must live, the mark must not cross, and the second must get its
 * usual answer. */
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw_client.h"
#include "ring.h"
#include "scene.h"

enum {
    CASES = 12,
    MAX_LENGTH = 1 << 18,
    JOBS_AT_ONCE = 3,
    RING_SCRIBBLES = 50
};

static const char mark[8] = "\xa7\x3c\x5e\x41\xa7\x3c\x5e\x41";

struct party {
    struct raw_client raw;
    char *block; /* buffer 1 */
    struct job job;
    struct job_message message;
};

static void *map_shared(int descriptor, size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    ck_assert_ptr_ne(memory, MAP_FAILED);
    return memory;
}

static void join(struct party *party, const struct test_daemon *daemon, const struct scene *scene) {
    int descriptor = make_memfd(scene->bytes, true);
    party->block = map_shared(descriptor, scene->bytes);
    party->job = scene_fill(scene, party->block);
    raw_connect(&party->raw, daemon);
    ck_assert_int_eq(raw_add_buffer(&party->raw, descriptor), AKD_OK);
    struct place places[PLACE_COUNT] = {0};
    FOR_EACH_OPERAND (slot, &party->job)
        if (party->job.operands[slot].data)
            places[slot] = (struct place){
                1, (uint64_t)((char *)party->job.operands[slot].data - party->block)};
    job_to_message(&party->job, places, &party->message);
    party->message.job.device = "cpu";
}

static void put_mark(const struct job *job) {
    FOR_EACH_INPUT (slot, job) {
        bool must_be_valid = slot == SLOT_OFFSETS || (job->operation == OPERATION_TAKE && slot);
        for (int64_t at = 0; !must_be_valid && at < job->operands[slot].bytes; at++)
            operand_span(&job->operands[slot])[at] = mark[at % 8];
    }
}

static akd_status run_once(struct party *party) {
    raw_send_job(&party->raw, &party->message.job);
    return raw_reply(&party->raw);
}

struct scribbler {
    const struct job *job;
    struct random random;
    atomic_bool stop;
};

static void *scribble(void *context) {
    struct scribbler *scribbler = context;
    for (int count = 1; !scribbler->stop; count++) {
        scribble_on(scribbler->job, &scribbler->random);
        if (count % 64 == 0)
            sched_yield();
    }
    return NULL;
}

/* Posts the jobs, and spoils the ring while akd reads them. No reply can be trusted to come. */
static void post_and_spoil(struct party *party, struct random *random) {
    int descriptor = make_memfd(sizeof(struct ring_memory), true);
    struct ring_memory *memory = map_shared(descriptor, sizeof *memory);
    raw_send(&party->raw, question_request((Akd__Question[]){QUESTION_OF_KIND(OPEN_RING)}),
             descriptor);
    ck_assert_int_eq(raw_reply(&party->raw), AKD_OK);
    struct ring ring = {.in = &memory->replies, .out = &memory->requests};
    Akd__Request request = job_request(&party->message.job);
    for (int count = 0; count < JOBS_AT_ONCE + RING_SCRIBBLES; count++) {
        uint32_t start = ring.written;
        request.id++;
        if (!ring_write(&ring, &request.base, 0))
            break;
        eventfd_write(party->raw.descriptor, 1);
        uint32_t place = start + (uint32_t)random_below(random, ring.written - start);
        if (count >= JOBS_AT_ONCE) {
            ring.out->bytes[place % RING_QUEUE_BYTES] ^= (uint8_t)(1 << random_below(random, 8));
            ring.in->read = ring.in->alarm = (uint32_t)random_bits(random);
        }
        sched_yield();
    }
    munmap(memory, sizeof *memory);
    close(descriptor);
    close(party->raw.descriptor);
}

static void play(const struct test_daemon *daemon, akd_client *observer, const struct scene *scene,
                 bool by_ring) {
    struct party honest, rogue;
    join(&honest, daemon, scene);
    join(&rogue, daemon, scene);
    put_mark(&honest.job);
    akd_status usual_status = run_once(&honest);
    char *usual = memcpy(malloc(scene->bytes), honest.block, scene->bytes);

    struct scribbler scribbler = {.job = &rogue.job, .random = {scene->test.seed}};
    pthread_t thread;
    for (int count = 0; !by_ring && count < JOBS_AT_ONCE; count++)
        raw_send_job(&rogue.raw, &rogue.message.job);
    ck_assert_int_eq(pthread_create(&thread, NULL, scribble, &scribbler), 0);
    if (by_ring)
        post_and_spoil(&rogue, &(struct random){scene->test.seed});
    ck_assert_int_eq(run_once(&honest), usual_status);
    for (int count = 0; !by_ring && count < JOBS_AT_ONCE; count++)
        ck_assert_int_ne(raw_reply(&rogue.raw), AKD_NO_DAEMON);
    scribbler.stop = true;
    pthread_join(thread, NULL);
    channel_close(&rogue.raw.channel);
    channel_close(&honest.raw.channel);
    wait_until(daemon_info(observer).clients == 1);

    ck_assert_ptr_null(memmem(rogue.block, scene->bytes, mark, sizeof mark));
    ck_assert(usual_status != AKD_OK || memcmp(usual, honest.block, scene->bytes) == 0);
    munmap(rogue.block, scene->bytes);
    munmap(honest.block, scene->bytes);
    free(usual);
}

TEST_EACH(a_client_that_rewrites_all_it_shares_harms_only_itself, case_maker_count) {
    struct test_daemon daemon = daemon_start();
    akd_client *observer = daemon_client(&daemon, "cpu");
    int64_t ordinal = 0;
    for (int count = 0; count < CASES; count++) {
        struct scene scene;
        scene_next(&scene, (enum operation)_i, MAX_LENGTH, &ordinal);
        play(&daemon, observer, &scene, count % 3 == 0);
    }
    akd_close(observer);
    daemon_finish(&daemon);
}
