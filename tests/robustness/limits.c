/* Just past each limit of docs/limits.md, the refusal names it, and takes little memory and CPU
 * time. The caps hold for akd and akctl too, which inherit them. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "raw_client.h"

#define POWER(exponent) (INT64_C(1) << (exponent))

#define CAP_BYTES ((rlim_t)1 << 30)
#define CAP_SECONDS 40

/* Stands for any array: a job that is refused reads none. */
static int64_t stub[64];

static struct test_daemon akd;
static akd_client *client;

static void start_with(const char *configuration) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    ck_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0 &&
              setrlimit(RLIMIT_DATA, &(struct rlimit){CAP_BYTES, CAP_BYTES}) == 0 &&
              setrlimit(RLIMIT_CPU, &(struct rlimit){CAP_SECONDS, CAP_SECONDS}) == 0);
    akd = daemon_start_with(configuration);
    client = daemon_client(&akd, "cpu");
}

static void start(void) {
    start_with("");
}

static void finish(void) {
    ck_assert(sorts_rightly(client, 1000, 1));
    akd_close(client);
    daemon_finish(&akd);
}

#define CALL(name, ...) \
    akd_##name(client, &(akd_##name##_args){sizeof(akd_##name##_args), __VA_ARGS__})

/* The same element over and over, which takes no memory. */
static akd_array repeated(akd_type type, int64_t rows, int64_t columns) {
    akd_array array = akd_matrix(type, stub, rows, columns);
    array.strided = true;
    return array;
}

/* `part` so many times, and then `end`. It lasts until the next call. */
static const char *text_of(const char *part, size_t count, const char *end) {
    static char text[1 << 19];
    char *at = text;
    while (count-- > 0)
        at = stpcpy(at, part);
    stpcpy(at, end);
    return text;
}

TEST(sizes_of_jobs) {
    start();
    akd_array one = akd_vector(AKD_U8, stub, 1), deep = {stub, AKD_U8, .rank = 9};
    assert_fails(CALL(sort, .input = repeated(AKD_U8, 1, POWER(40) + 1), .output = stub), AKD_LIMIT,
                 "2^40");
    assert_fails(
        CALL(topk, .input = one, .rows = akd_ragged(stub, 1), .k = POWER(40) + 1, .values = stub),
        AKD_LIMIT, "2^40");
    assert_fails(CALL(take, .input = one, .indices = stub, .count = POWER(40) + 1, .output = stub),
                 AKD_LIMIT, "2^40");
    assert_fails(CALL(sort, .input = repeated(AKD_U64, 1, POWER(40)), .output = stub),
                 AKD_NO_MEMORY, "more than this machine's");
    assert_fails(
        CALL(sort, .device = "local", .input = repeated(AKD_U64, 1, POWER(40)), .output = stub),
        AKD_NO_MEMORY, "no memory for");
    assert_fails(CALL(sort, .input = deep, .output = stub), AKD_BAD_ARGUMENT, "8");
    assert_fails(CALL(argsort, .input = repeated(AKD_U8, 1, POWER(31) + 1), .index_type = AKD_I32,
                      .indices = stub),
                 AKD_BAD_ARGUMENT, "i32 cannot hold the indices of 2147483649");
    assert_fails(CALL(argsort, .input = repeated(AKD_U8, 1, POWER(32) + 1), .index_type = AKD_U32,
                      .indices = stub),
                 AKD_BAD_ARGUMENT, "u32 cannot hold the indices of 4294967297");
    assert_fails(CALL(sort_by_key, .input = one, .values = stub, .value_size = POWER(20) + 1,
                      .sorted_values = stub),
                 AKD_BAD_ARGUMENT, "1048576 bytes");
    assert_fails(CALL(matmul, .input = repeated(AKD_F32, POWER(19), POWER(18) + 1),
                      .right = repeated(AKD_F32, POWER(18) + 1, POWER(19)), .output = stub),
                 AKD_LIMIT, "2^56 terms");
    assert_fails(CALL(nearest, .input = repeated(AKD_F32, POWER(32), 1), .scores = (float *)stub),
                 AKD_LIMIT, "2^32 - 1");
    assert_fails(CALL(nearest, .input = repeated(AKD_F32, 1, 65537), .scores = (float *)stub),
                 AKD_LIMIT, "from 1 to 65536");
    /* The output lies past the factors, so that the job is not in place. */
    assert_fails(CALL(matmul, .device = "local", .input = repeated(AKD_F32, 2, 1),
                      .right = repeated(AKD_F32, 1, POWER(31)), .output = stub + 1),
                 AKD_LIMIT, "2^31 - 1");

    akd_accumulator *accumulator;
    assert_ok(akd_accumulator_open(
        client, &(akd_reduce_args){sizeof(akd_reduce_args), .input = one}, &accumulator));
    assert_ok(akd_accumulator_seek(accumulator, POWER(62)));
    assert_fails(akd_accumulator_add(accumulator, stub, 1), AKD_LIMIT, "2^62");
    akd_accumulator_close(accumulator);
    finish();
}

static akd_status check_expression(const char *text, int count, akd_role role) {
    akd_variable variables[33];
    char names[33][16];
    for (int at = 0; at < count; at++) {
        snprintf(names[at], sizeof names[at], "v%d", at);
        variables[at] = (akd_variable){names[at], AKD_F64, stub, 1, role};
    }
    return akd_expression_type(&(akd_expression){text, 1, variables, count}, &(akd_type){0});
}

TEST(sizes_of_expressions) {
    start();
    assert_ok(check_expression(text_of(" ", 2046, "1"), 0, AKD_ARRAY));
    assert_fails(check_expression(text_of(" ", 2047, "1"), 0, AKD_ARRAY), AKD_LIMIT, "2048 bytes");
    assert_ok(check_expression("v0", 32, AKD_SCALAR));
    assert_fails(check_expression("v0", 33, AKD_SCALAR), AKD_LIMIT, "32 variables");
    assert_ok(check_expression("v0", 8, AKD_ARRAY));
    assert_fails(check_expression("v0", 9, AKD_ARRAY), AKD_LIMIT, "8 arrays");
    assert_ok(check_expression(text_of("-", 63, "i"), 0, AKD_ARRAY));
    assert_fails(check_expression(text_of("-", 64, "i"), 0, AKD_ARRAY), AKD_LIMIT, "64 deep");
    assert_ok(check_expression(text_of("i+", 255, "-i"), 0, AKD_ARRAY));
    assert_fails(check_expression(text_of("i+", 256, "i"), 0, AKD_ARRAY), AKD_LIMIT, "512 steps");
    finish();
}

/* A kernel with `count` such parameters. */
static akd_status launch_with(const char *parameter, size_t count, akd_argument argument) {
    char source[1024];
    akd_argument arguments[17];
    snprintf(source, sizeof source, "EACH(f%.1000s) {}", text_of(parameter, count, ""));
    for (size_t at = 0; at < count; at++)
        arguments[at] = argument;
    return CALL(launch, .code = {source, "f"}, .arguments = arguments,
                .argument_count = (int)count);
}

TEST(sizes_of_your_own_code) {
    start();
    const char *kernel = "EACH(f, OUTPUT(u8, a)) {}";
    akd_argument array = akd_buffer(AKD_U8, stub, 1), wide = akd_struct_buffer(769, stub, 0);
#define LAUNCH(...) CALL(launch, .arguments = &array, .argument_count = 1, __VA_ARGS__)
    assert_fails(LAUNCH(.code = {text_of(" ", POWER(18) + 1 - strlen(kernel), kernel), "f"}),
                 AKD_LIMIT, "the limit is 262144");
    assert_fails(LAUNCH(.code = {kernel, text_of("f", 64, "")}), AKD_BAD_ARGUMENT, "63 letters");
    assert_fails(LAUNCH(.code = {kernel, "f"}, .block = {1088, 1, 1}), AKD_BAD_ARGUMENT,
                 "up to 1024");
    assert_fails(LAUNCH(.code = {kernel, "f"}, .range = {(POWER(32) - 1) * 256 + 1}), AKD_LIMIT,
                 "2^32 - 1 blocks");
    assert_fails(launch_with(", VALUE(u8, a)", 17, akd_value(AKD_U8, stub)), AKD_LIMIT,
                 "16 parameters");
    assert_fails(launch_with(", BUFFER(const u8, a)", 9, array), AKD_LIMIT,
                 "the limits are 8 and 3");
    assert_fails(launch_with(", OUTPUT(u8, a)", 4, array), AKD_LIMIT, "the limits are 8 and 3");
    assert_fails(launch_with(", VALUE(big, a)", 1, akd_struct_value(769, stub)), AKD_LIMIT,
                 "the limit is 768");
    assert_fails(CALL(sort_with, .code = {"COMPARISON(f, big, a, b) {}", "f"}, .input = wide,
                      .output = wide),
                 AKD_LIMIT, "from 1 to 768");
    finish();
}

static akd_status put(const char *name, const char *label) {
    return CALL(put, name, akd_vector(AKD_U8, stub, 1), .label = label);
}

static akd_status connect_with(akd_options options) {
    akd_client *other;
    options.size = sizeof options;
    TRY(akd_connect(&options, &other));
    akd_close(other);
    return AKD_OK;
}

TEST(names_and_named_arrays) {
    start();
    assert_ok(connect_with((akd_options){.socket = text_of("/", 107, ""), .weight = 10000}));
    assert_fails(connect_with((akd_options){.socket = text_of("/", 108, "")}), AKD_BAD_ARGUMENT,
                 "107");
    assert_fails(connect_with((akd_options){.weight = 10001}), AKD_BAD_ARGUMENT, "to 10000");
    assert_fails(connect_with((akd_options){.device = text_of("d", 32, "")}), AKD_NO_DEVICE,
                 "31 bytes");
    assert_ok(put(text_of("n", 255, ""), NULL));
    assert_fails(put(text_of("n", 256, ""), NULL), AKD_BAD_ARGUMENT, "to 255");
    assert_ok(put("0", text_of("l", 31, "")));
    assert_fails(put("0", text_of("l", 32, "")), AKD_BAD_ARGUMENT, "31 bytes");
    for (int count = 2; count < 1024; count++) {
        char name[16];
        snprintf(name, sizeof name, "%d", count);
        assert_ok(put(name, NULL));
    }
    assert_fails(put("more", NULL), AKD_LIMIT, "1024 named arrays");
    assert_ok(put("0", NULL));
    finish();
}

static akd_status send_job(struct raw_client *raw, Akd__Job job) {
    raw_send_job(raw, &job);
    return raw_reply(raw);
}

TEST(what_one_connection_may_send_and_hold) {
    start();
    struct raw_client raw;
    raw_connect(&raw, &akd);
    for (int count = 0; count < 4096; count++)
        ck_assert_int_eq(raw_add_buffer(&raw, make_memfd(4096, true)), AKD_OK);
    assert_reply(&raw, raw_add_buffer(&raw, make_memfd(4096, true)), AKD_LIMIT, "4096 buffers");

    struct job endless = {
        .operation = OPERATION_REDUCE,
        .input[0] = {.type = AKD_F64, .outer = 1, .length = POWER(38), .inner = 1},
        .reduce.reduction = AKD_PROD};
    struct job_message message;
    job_to_message(&endless,
                   (struct place[PLACE_COUNT]){[SLOT_INPUT] = {1, 0}, [SLOT_OUTPUT] = {2, 0}},
                   &message);
    message.job.device = "cpu";
    Akd__Job job = message.job;
    job.text = (char *)text_of("t", 2049, "");
    assert_reply(&raw, send_job(&raw, job), AKD_LIMIT, "2048 bytes of text");
    job = message.job;
    job.numbers = (int64_t[JOB_MAX_NUMBERS + 1]){0};
    job.n_numbers = JOB_MAX_NUMBERS + 1;
    assert_reply(&raw, send_job(&raw, job), AKD_LIMIT, "136 numbers");
    job.operation = OPERATION_LEXSORT;
    job.n_numbers = 8;
    assert_reply(&raw, send_job(&raw, job), AKD_LIMIT, "8 keys");
    for (int count = 0; count < 4096; count++)
        raw_send_job(&raw, &message.job);
    assert_reply(&raw, send_job(&raw, message.job), AKD_LIMIT, "4096 jobs");
    channel_close(&raw.channel);

    raw_connect(&raw, &akd);
    raw_send_bytes(&raw, &(struct frame_header){FRAME_MAGIC, 0, 4097}, sizeof(struct frame_header),
                   NULL, 0);
    assert_reply(&raw, raw_reply(&raw), AKD_PROTOCOL, "the limit of 4096");
    channel_close(&raw.channel);

    /* In one write, so that all are read before any device is found. */
    raw_connect(&raw, &akd);
    Akd__Request request = question_request((Akd__Question[]){QUESTION_OF_KIND(LIST_DEVICES)});
    for (request.id = 1; request.id <= 256; request.id++)
        channel_queue(&raw.channel, &request.base, -1, &raw.failure);
    raw_send(&raw, request, -1);
    assert_reply(&raw, raw_reply(&raw), AKD_LIMIT, "256 lists");
    channel_close(&raw.channel);
    finish();
}

/* Within the cap on CPU time, only if a job that waits costs the same however many others do. */
TEST(a_users_whole_quota_of_jobs_can_wait_for_memory) {
    enum {
        CLIENTS = 16,
        JOBS_EACH = 4096,
        LENGTH = 1 << 17
    };
    start_with("[users]\nworkspace = 5M");
    static double products[1 << 18];
    akd_reduce_args hog = endless_args();
    hog.input.shape[0] = COUNT_OF(products);
    hog.input.shape[1] = 1 << 20;
    hog.output = products;
    akd_job *job;
    assert_ok(akd_submit_reduce(client, &hog, &job));
    await_jobs(client, 1);

    struct job sort = {.input[0] = operand_vector(AKD_U32, NULL, LENGTH)};
    struct job_message message;
    job_to_message(&sort,
                   (struct place[PLACE_COUNT]){[SLOT_INPUT] = {1, 0}, [SLOT_OUTPUT] = {1, 0}},
                   &message);
    message.job.device = "cpu";
    struct raw_client raws[CLIENTS];
    for (struct raw_client *raw = raws; raw < raws + CLIENTS; raw++) {
        raw_connect(raw, &akd);
        ck_assert_int_eq(raw_add_buffer(raw, make_memfd(sizeof(uint32_t[LENGTH]), true)), AKD_OK);
        for (int count = 0; count < JOBS_EACH; count++)
            raw_send_job(raw, &message.job);
        await_jobs(client, 1 + (uint64_t)(raw - raws + 1) * JOBS_EACH);
    }
    struct raw_client *last = &raws[CLIENTS - 1];
    assert_reply(last, raw_reply(last), AKD_LIMIT, "quota of 65536 jobs");
    for (struct raw_client *raw = raws; raw < raws + CLIENTS; raw++)
        channel_close(&raw->channel);
    wait_until(daemon_info(client).jobs_active == 1);
    ck_assert_int_eq(akd_cancel(job), AKD_CANCELLED);
    finish();
}

static rlim_t address_space_of(pid_t process) {
    char path[64];
    unsigned long pages;
    snprintf(path, sizeof path, "/proc/%d/statm", process);
    FILE *file = fopen(path, "re");
    ck_assert(file && fscanf(file, "%lu", &pages) == 1 && fclose(file) == 0);
    return pages * (rlim_t)getpagesize();
}

/* libuv aborts if it cannot start its pool of threads, so akd must have done that already. */
TEST(akd_outlives_a_time_with_no_address_space) {
    start();
    struct rlimit before;
    ck_assert_int_eq(prlimit(akd.pid, RLIMIT_AS, NULL, &before), 0);
    wait_until(daemon_info(client).clients == 1);
    /* Room for its stack to grow, but not for a thread's, or for these keys. */
    struct rlimit tight = {address_space_of(akd.pid) + (1 << 20), before.rlim_max};
    ck_assert_int_eq(prlimit(akd.pid, RLIMIT_AS, &tight, NULL), 0);
    ck_assert(!sorts_rightly(client, 1 << 22, 1));
    assert_contains(akd_last_error(), "memory");
    ck_assert_int_eq(prlimit(akd.pid, RLIMIT_AS, &before, NULL), 0);
    akd_close(client);
    client = daemon_client(&akd, "cpu");
    finish();
}

static const struct {
    const char *command, *words;
} commands[] = {
    {"\"$AKD\" --socket \"$AKD_SOCKET\" --threads 1025", "up to 1024"},
    {"{ seq 20; head -c 64M /dev/zero | tr '\\0' 1; echo; } | \"$AKCTL\" sort",
     "line 21: it is longer than 64 MiB"},
    {"tr '\\0' , </dev/zero | \"$AKCTL\" sort", "line 1: it is longer than 64 MiB"},
    {"{ echo 1; printf '\"'; yes ,; } | \"$AKCTL\" sort --field 1",
     "line 2: a quote is not closed"},
    {"{ echo 1,2; yes , | head -2000000; echo x,2; } | \"$AKCTL\" sort --field 1",
     "line 2000002: \"x\""},
    {"printf '\\223NUMPY\\2\\0\\1\\0\\20\\0' | \"$AKCTL\" sort", "longer than 1 MiB"},
    {"printf '\\223NUMPY\\1\\0\\377\\0%-255s' \"{'shape':($(yes 1, | head -65 | tr -d '\\n'))}\" | "
     "\"$AKCTL\" sort",
     "more than 64 dimensions"},
    {"\"$AKCTL\" map v1 $(seq -f v%g=1 65)", "more than 64 names"},
};

TEST_EACH(what_the_programs_take, COUNT_OF(commands)) {
    start();
    setenv("AKD", AKD_PROGRAM, true);
    setenv("AKCTL", AKCTL_PROGRAM, true);
    setenv("AKD_SOCKET", akd.socket, true);
    char command[256], said[4096] = "";
    snprintf(command, sizeof command, "%s 2>&1", commands[_i].command);
    FILE *output = popen(command, "r");
    ck_assert(output && fread(said, 1, sizeof said - 1, output) > 0);
    ck_assert_int_ne(pclose(output), 0);
    assert_contains(said, commands[_i].words);
    finish();
}
