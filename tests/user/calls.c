/* akd.h's calls for users' code, and what the daemon makes of a wrong message. */
#include <stdlib.h>

#include "operations/user.h"
#include "rig.h"

static const char source[] = "OPERATOR(add, u32, one, other) { return one + other; }\n"
                             "COMPARISON(before, u32, one, other) { return one < other; }\n";

TEST_EACH(reduce_scan_and_sort_use_resident_arrays_by_copy, 2) {
    enum {
        COUNT = 5000
    };
    const char *device = _i ? "sim:0" : "cpu";
    struct test_daemon daemon = daemon_start();
    akd_client *client = daemon_client(&daemon, NULL);
    static uint32_t keys[COUNT];
    fill_shuffled(keys, COUNT, 1);
    uint32_t *resident, total = 0;
    assert_ok(akd_share(client, device, keys, sizeof keys, (void **)&resident));
    akd_argument all = akd_buffer(AKD_U32, resident, COUNT);

    akd_profile profile = {.size = sizeof profile};
    assert_ok(akd_sort_with(client, &(akd_sort_with_args){.size = sizeof(akd_sort_with_args),
                                                          .profile = &profile,
                                                          .code = {source, "before"},
                                                          .input = all,
                                                          .output = all}));
    ck_assert_str_eq(profile.device, device);
    assert_ok(akd_fetch(client, resident));
    ck_assert(is_counting(resident, COUNT));

    akd_fold_args fold = {.size = sizeof fold,
                          .code = {source, "add"},
                          .input = all,
                          .output = akd_buffer(AKD_U32, &total, 1)};
    assert_ok(akd_reduce_with(client, &fold));
    ck_assert_uint_eq(total, COUNT * (COUNT - 1) / 2);
    assert_fails(akd_scan_with(client, &fold), AKD_BAD_ARGUMENT,
                 "has 1 elements, but must have 5000");
    fold.output = akd_buffer(AKD_U32, keys, COUNT);
    assert_ok(akd_scan_with(client, &fold));
    for (uint32_t at = 0; at < COUNT; at++)
        ck_assert_uint_eq(keys[at], at * (at + 1) / 2);
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(every_cut_of_a_declaration_is_refused_before_any_daemon_is_needed) {
    static const char whole[] = "/* EACH(f, */ \"\\\"\" 'x' // KERNEL(f,\n"
                                "KERNEL(f, struct s, BUFFER(const /**/ u8, x), VALUE(i32, y))";
    struct test_daemon daemon = daemon_prepare();
    akd_client *client = daemon_client(&daemon, "cpu");
    akd_launch_args args = {.size = sizeof args, .code = {whole, "f"}};
    assert_fails(akd_launch(client, &args), AKD_BAD_ARGUMENT,
                 "f takes 2 arguments, but was given 0");
    for (size_t length = 0; length < strlen(whole); length++) {
        char *cut = strndup(whole, length);
        args.code.source = cut;
        ck_assert_int_eq(akd_launch(client, &args), AKD_BAD_KERNEL);
        free(cut);
    }
    akd_close(client);
    daemon_finish(&daemon);
}

TEST(the_daemon_checks_a_message_for_itself) {
    struct test_daemon daemon = daemon_start();
    struct raw_client raw;
    raw_connect(&raw, &daemon);
    ck_assert_int_eq(raw_add_buffer(&raw, make_memfd(8192, true)), AKD_OK);
    struct job_extras extras = {.count = USER_NUMBER_COUNT};
    struct user_numbers *numbers = (struct user_numbers *)extras.numbers;
    const struct user_numbers sound = {
        .block = {64, 1, 1}, .argument_count = 1, .arguments = {{USER_WRITE, 8, 0}}};
    const struct {
        int64_t *number, value;
        akd_status status;
        const char *words;
    } cases[] = {
        {&numbers->source_bytes, 0, AKD_BAD_ARGUMENT, "a function's name"},
        {&numbers->source_bytes, -1, AKD_LIMIT, "the source has"},
        {&numbers->source_bytes, 8192, AKD_BAD_ARGUMENT, "outside its buffer"},
        {&numbers->argument_count, 17, AKD_BAD_ARGUMENT, "numbers"},
        {&numbers->block[1], INT64_MAX, AKD_BAD_ARGUMENT, "the block is"},
        {&numbers->range[2], INT64_MAX, AKD_LIMIT, "the range is"},
        {&numbers->arguments[0].access, 4, AKD_BAD_ARGUMENT, "wrong kind or size"},
        {&numbers->arguments[0].access, USER_UPDATE, AKD_BAD_ARGUMENT, "the input must be"},
        {&numbers->arguments[0].bytes, -8, AKD_BAD_ARGUMENT, "wrong kind or size"},
    };
    const struct place places[PLACE_COUNT] = {
        [SLOT_OFFSETS] = {raw.last_id, 64}, [SLOT_OUTPUT] = {raw.last_id, 0}};
    struct job job = {.operation = OPERATION_USER_KERNEL,
                      .input[0] = {.type = AKD_U8, .outer = 1, .inner = 1},
                      .extras = &extras};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        *numbers = sound;
        *cases[at].number = cases[at].value;
        struct job_message message;
        job_to_message(&job, places, &message);
        raw_send_job(&raw, &message.job);
        assert_reply(&raw, raw_reply(&raw), cases[at].status, cases[at].words);
    }
    channel_close(&raw.channel);
    daemon_finish(&daemon);
}
