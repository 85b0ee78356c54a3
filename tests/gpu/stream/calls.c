/* Jobs on device pointers, on a caller's stream, through akd.h and a stand-in library. */
#include <stdlib.h>
#include <string.h>

#include "caller.h"

enum {
    LENGTH = 6000,
    ROWS = 600, /* more offsets than one launch carries */
    ARENA_BYTES = 16 << 20
};

/* A caller's allocator, which never takes a byte back. */
static struct arena {
    char *memory;
    size_t used;
    int live, calls;
    void *stream;
} arena;

static void *arena_allocate(size_t bytes, void *stream, void *context) {
    struct arena *own = context;
    if (bytes > ARENA_BYTES - own->used)
        return NULL;
    own->live++, own->calls++;
    own->stream = stream;
    own->used += bytes;
    return own->memory + own->used - bytes;
}

static void arena_release(void *memory, void *stream, void *context) {
    struct arena *own = context;
    ck_assert(memory && stream == own->stream);
    own->live--;
}

static void *stream;
static akd_client *client;

static void start(bool with_arena) {
    caller_enter(0);
    stream = caller_new_stream();
    akd_stream_options options = {sizeof options, .device = caller_driver(), .stream = stream};
    if (with_arena) {
        arena.memory = caller_allocate(ARENA_BYTES);
        options.allocate = arena_allocate;
        options.release = arena_release;
        options.allocator_context = &arena;
    }
    /* Anything that needed a daemon would fail. */
    setenv("AKD_SOCKET", "/nonexistent/akd.sock", 1);
    assert_done(akd_connect_stream(&options, &client));
}

static const int32_t *numbers(unsigned seed) {
    static int32_t values[LENGTH];
    for (int at = 0; at < LENGTH; at++)
        values[at] = rand_r(&seed) % 2001 - 1000;
    return values;
}

static akd_client *local_client(void) {
    static akd_client *local;
    if (!local)
        assert_done(akd_connect(&(akd_options){sizeof(akd_options), .device = "local"}, &local));
    return local;
}

static akd_status sort(akd_client *on, const void *input, void *output) {
    return akd_sort(on, &(akd_sort_args){sizeof(akd_sort_args),
                                         .input = akd_vector(AKD_I32, input, LENGTH),
                                         .output = output});
}

static akd_status sum(akd_client *on, akd_rows rows, akd_type type, const void *input,
                      void *output) {
    return akd_reduce(on, &(akd_reduce_args){sizeof(akd_reduce_args),
                                             .input = akd_vector(AKD_I32, input, LENGTH),
                                             .rows = rows, .result_type = type, .output = output});
}

struct results {
    int32_t sorted[LENGTH], mapped[LENGTH], best[5], keys[4];
    int64_t places[5], sums[ROWS], starts[5];
    double quantiles[2];
};

/* Jobs with scratch, host tables, a fault word, sub-jobs and a count. What the host gave them is
 * gone when this returns. */
static void run_jobs(akd_client *on, const void *input, struct results *results) {
    akd_array vector = akd_vector(AKD_I32, input, LENGTH);
    int64_t *offsets = malloc((ROWS + 1) * sizeof *offsets), count;
    for (int row = 0; row <= ROWS; row++)
        offsets[row] = row * (LENGTH / ROWS) - row % 3;
    assert_done(sum(on, akd_ragged(offsets, ROWS), AKD_I64, input, results->sums));
    free(memset(offsets, 0xff, (ROWS + 1) * sizeof *offsets));

    assert_done(sort(on, input, results->sorted));
    assert_done(
        akd_topk(on, &(akd_topk_args){sizeof(akd_topk_args), .input = vector, .k = 5,
                                      .values = results->best, .indices = results->places}));
    akd_variable x = {"x", AKD_I32, results->sorted, LENGTH, AKD_ARRAY};
    assert_done(akd_map(on, &(akd_map_args){sizeof(akd_map_args),
                                            .expression = {"3 * x + 7", LENGTH, &x, 1},
                                            .result_type = AKD_I32, .output = results->mapped}));
    assert_done(
        akd_quantile(on, &(akd_quantile_args){sizeof(akd_quantile_args), .input = vector,
                                              .quantiles = (double[]){0.1, 0.5},
                                              .quantile_count = 2, .output = results->quantiles}));
    assert_done(akd_runs(on, &(akd_runs_args){sizeof(akd_runs_args), .input = vector, .capacity = 4,
                                              .keys = results->keys, .offsets = results->starts,
                                              .count = on == client ? NULL : &count}));
}

static struct results *new_results(void *on) {
    static const struct results zeros;
    return caller_copy_of(&zeros, sizeof zeros, on);
}

static void assert_results(const struct results *results, unsigned seed, void *on) {
    static struct results expected, actual;
    run_jobs(local_client(), numbers(seed), &expected);
    caller_download(&actual, results, sizeof actual, on);
    /* Both began as zeros, padding too. */
    ck_assert(memcmp((char *)&actual, (char *)&expected, sizeof actual) == 0);
}

static void *numbers_on_card(unsigned seed, void *on) {
    return caller_copy_of(numbers(seed), LENGTH * sizeof(int32_t), on);
}

static int64_t number_from(const char *variable, int64_t usual) {
    const char *text = getenv(variable);
    return text ? strtoll(text, NULL, 0) : usual;
}

TEST(the_seeded_suite_passes_through_device_pointers) {
    start(false);
    akd_selftest_args args = {sizeof args, .cases = number_from("AKD_TEST_CASES", 150),
                              .max_length = number_from("AKD_TEST_LENGTH", 1024)};
    int64_t passed;
    assert_done(akd_selftest(client, &args, &passed));
    ck_assert_int_gt(passed, args.cases);
    akd_close(client);
}

TEST(a_warm_call_allocates_nothing_copies_nothing_and_waits_for_nothing) {
    start(true);
    void *input = numbers_on_card(1, stream);
    struct results *results = new_results(stream);
    run_jobs(client, input, results);
    caller_upload(input, numbers(2), LENGTH * sizeof(int32_t), stream);
    caller_take_counts();
    arena.calls = 0;
    run_jobs(client, input, results);
    struct standin_counts counts = caller_take_counts();
    ck_assert_int_gt(counts.commands, 0);
    ck_assert_int_eq(counts.allocations + counts.allocations_in_order, 0);
    ck_assert_int_eq(counts.copies, 0);
    ck_assert_int_eq(counts.waits, 0);
    ck_assert(arena.calls > 0 && arena.live == 0 && arena.stream == stream);
    assert_results(results, 2, stream);
}

/* A stand-in runs a stream's work only when that stream is waited for. So a command on the wrong
 * one runs before its input is there, or after its result is read. */
TEST(work_on_two_streams_stays_in_order_on_each) {
    start(false);
    run_jobs(client, numbers_on_card(0, stream), new_results(stream));
    void *streams[] = {caller_new_stream(), NULL}, *inputs[2];
    struct results *results[2][2];
    for (int at = 0; at < 2; at++)
        inputs[at] = caller_allocate(LENGTH * sizeof(int32_t));
    for (unsigned turn = 0; turn < 4; turn++) {
        void *on = streams[turn % 2];
        caller_upload(inputs[turn % 2], numbers(turn), LENGTH * sizeof(int32_t), on);
        results[turn % 2][turn / 2] = new_results(on);
        assert_done(akd_set_stream(client, on));
        caller_take_counts();
        run_jobs(client, inputs[turn % 2], results[turn % 2][turn / 2]);
        struct standin_counts counts = caller_take_counts();
        ck_assert(counts.allocations_in_order > 0 && counts.allocations + counts.waits == 0);
    }
    for (unsigned turn = 4; turn-- > 0;)
        assert_results(results[turn % 2][turn / 2], turn, streams[turn % 2]);
}

TEST(a_captured_graph_can_be_replayed_on_new_input) {
    start(false);
    void *input = numbers_on_card(1, stream);
    struct results *results = new_results(stream);
    run_jobs(client, input, results);
    caller_begin_capture(stream);
    run_jobs(client, input, results);
    void *graph = caller_end_capture(stream);
    for (unsigned seed = 2; seed < 4; seed++) {
        caller_upload(input, numbers(seed), LENGTH * sizeof(int32_t), stream);
        caller_replay(graph, stream);
        assert_results(results, seed, stream);
    }
    caller_destroy_graph(graph);
}

static void assert_refused(akd_status status, akd_status expected, const char *words) {
    ck_assert_int_eq(status, expected);
    assert_contains(akd_last_error(), words);
    ck_assert_int_eq(caller_take_counts().commands, 0);
    ck_assert_int_eq(caller_last_error(), 0);
}

/* The stand-in aborts at any call that would spoil the capture. */
TEST(what_a_capture_cannot_hold_is_refused) {
    start(false);
    void *input = numbers_on_card(1, stream);
    caller_begin_capture(stream);
    assert_refused(sort(client, input, input), AKD_BAD_ARGUMENT, "once before the capture");
    assert_refused(akd_synchronize(client), AKD_BAD_ARGUMENT, "being captured");
    akd_stream_options options = {sizeof options, .device = caller_driver(), .stream = stream};
    assert_refused(akd_connect_stream(&options, &(akd_client *){0}), AKD_BAD_ARGUMENT,
                   "once before the capture");
}

TEST(a_fault_is_reported_once_by_the_first_call_after_the_card_meets_it) {
    start(false);
    static int32_t values[LENGTH] = {[LENGTH - 1] = 200};
    void *input = caller_copy_of(values, sizeof values, stream), *output = caller_allocate(16);
    akd_rows halves = akd_ragged((int64_t[]){0, LENGTH / 2, LENGTH}, 2);
    const char *message = "an earlier job failed on the device: the sum of row 1 does not fit i8";
    assert_done(sum(client, halves, AKD_I8, input, output));
    assert_done(sum(client, halves, AKD_I16, input, output));
    ck_assert_int_eq(akd_synchronize(client), AKD_OVERFLOW);
    assert_contains(akd_last_error(), message);
    assert_done(akd_synchronize(client));

    caller_begin_capture(stream);
    assert_done(sum(client, halves, AKD_I8, input, output));
    void *graph = caller_end_capture(stream);
    for (int replay = 0; replay < 2; replay++) {
        caller_replay(graph, stream);
        caller_wait(stream);
        caller_take_counts();
        assert_refused(sum(client, halves, AKD_I16, input, output), AKD_OVERFLOW, message);
        assert_done(sum(client, halves, AKD_I16, input, output));
    }
    assert_done(akd_synchronize(client));
    caller_destroy_graph(graph);
}

TEST(memory_that_is_not_the_cards_is_refused_and_nothing_is_launched) {
    setenv("STANDIN_CARDS", "2", 1);
    static int32_t on_host[LENGTH];
    caller_enter(1);
    void *elsewhere = caller_allocate(sizeof on_host);
    start(false);
    void *own = caller_allocate(sizeof on_host), *pinned = caller_allocate_pinned(sizeof on_host);
    assert_refused(sort(client, on_host, own), AKD_BAD_ARGUMENT, "`input` is not in a GPU's");
    assert_refused(sort(client, own, pinned), AKD_BAD_ARGUMENT, "`output` is not in a GPU's");
    assert_refused(sort(client, elsewhere, elsewhere), AKD_BAD_ARGUMENT, caller_card_name(1));
    assert_refused(sort(client, own, elsewhere), AKD_BAD_ARGUMENT, "`output` is on ");

    int card;
    assert_done(akd_find_card(caller_driver(), elsewhere, &card));
    ck_assert_int_eq(card, 1);
    assert_refused(akd_find_card(caller_driver(), on_host, &card), AKD_BAD_ARGUMENT,
                   "is not in the memory of any");
}

TEST(the_current_card_is_left_as_it_was) {
    setenv("STANDIN_CARDS", "2", 1);
    caller_enter(1);
    void *input = numbers_on_card(1, NULL);
    struct results *results = new_results(NULL);
    caller_enter(0);
    assert_done(akd_connect_stream(
        &(akd_stream_options){sizeof(akd_stream_options), .device = caller_card_name(1)}, &client));
    ck_assert_int_eq(caller_current_card(), 0);
    run_jobs(client, input, results);
    assert_done(akd_synchronize(client));
    ck_assert_int_eq(caller_current_card(), 0);
    akd_close(client);
    client = NULL;
    ck_assert_int_eq(caller_current_card(), 0);
    caller_enter(1);
    assert_results(results, 1, NULL);
}

TEST(a_view_of_any_layout_is_read_where_it_lies) {
    start(false);
    const char *on_card = numbers_on_card(1, stream), *on_host = (const char *)numbers(1);
    static int32_t expected[LENGTH], actual[LENGTH];
    void *output = caller_allocate(sizeof actual);
    const struct {
        int64_t first_byte, strides[3];
    } views[] = {{4, {800, 80, 8}}, {9000, {-4, 1000, -44}}, {3, {480, 40, 4}}, {8, {0, 6, 400}}};
    for (size_t at = 0; at < sizeof views / sizeof *views; at++) {
        akd_scan_args args = {
            sizeof args,
            .reduction = AKD_SUM,
            .wrap = true,
            .result_type = AKD_I32,
            .input = {on_host + views[at].first_byte, AKD_I32, 3, {7, 9, 10}, .strided = true},
            .output = expected};
        memcpy(args.input.strides, views[at].strides, sizeof views[at].strides);
        assert_done(akd_scan(local_client(), &args));
        args.input.data = on_card + views[at].first_byte;
        args.output = output;
        assert_done(akd_scan(client, &args));
        caller_download(actual, output, sizeof actual, stream);
        ck_assert(memcmp(actual, expected, sizeof(int32_t[7][9][10])) == 0);
    }
}

TEST(an_allocator_that_fails_stops_the_job_before_it_starts) {
    start(true);
    void *input = numbers_on_card(1, stream);
    arena.used = 8;
    assert_refused(sort(client, input, input), AKD_BAD_ARGUMENT, "not aligned to 128 bytes");
    ck_assert_int_eq(arena.live, 0);
    arena.used = ARENA_BYTES;
    assert_refused(sort(client, input, input), AKD_NO_MEMORY, "allocator has no room");
}

TEST(what_a_stream_cannot_do_is_refused) {
    start(false);
    void *input = numbers_on_card(1, stream);
    akd_sort_args args = {sizeof args, .input = akd_vector(AKD_I32, input, 9), .output = input};
    assert_refused(akd_submit_sort(client, &args, &(akd_job *){0}), AKD_BAD_ARGUMENT, "submitted");
    args.device = "cpu";
    assert_refused(akd_sort(client, &args), AKD_NO_DEVICE, caller_card_name(0));
    args.device = NULL;
    args.timeout = 1;
    assert_refused(akd_sort(client, &args), AKD_BAD_ARGUMENT, "no timeout");
    akd_argument words = akd_buffer(AKD_I32, input, 9);
    akd_sort_with_args own = {sizeof own, .input = words, .output = words,
                              .code = {"COMPARISON(less, i32, a, b) { return a < b; }", "less"}};
    assert_refused(akd_sort_with(client, &own), AKD_NO_DEVICE, "not on a caller's stream");
    assert_refused(akd_accumulator_open(client, NULL, &(akd_accumulator *){0}), AKD_BAD_ARGUMENT,
                   "cannot use a stream client");
    assert_refused(akd_synchronize(local_client()), AKD_BAD_ARGUMENT, "akd_connect_stream");

    const char *const wrong[][2] = {{"opencl:0", "only cuda and hip"},
                                    {"cuda:x", "is not a card"},
                                    {caller_card_name(7), "the last is"}};
    for (int at = 0; at < 3; at++) {
        akd_stream_options options = {sizeof options, .device = wrong[at][0]};
        assert_refused(akd_connect_stream(&options, &(akd_client *){0}), AKD_NO_DEVICE,
                       wrong[at][1]);
    }
}
