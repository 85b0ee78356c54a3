/* Searches of a named array through the daemon: its coded copy, and batches of queries. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "fixtures.h"

enum {
    VECTORS = 16384,
    DIMENSIONS = 128,
    ARRAY_BYTES = VECTORS * DIMENSIONS * 4,
    SIMULATED_VECTORS = 300,
    K = 5,
    QUERIES = 2, /* at most, for one asker */
    ASKERS = 6
};

struct rig {
    struct test_daemon daemon;
    akd_client *client;
    akd_array base;
};

struct answer {
    float scores[QUERIES * K];
    int64_t indices[QUERIES * K];
    akd_profile profile;
};

static akd_array get(akd_client *client, const char *name) {
    akd_named_array found = {.size = sizeof found};
    assert_ok(akd_get(client, name, &found));
    return found.array;
}

static void put(akd_client *client, const char *name, akd_array input) {
    assert_ok(akd_put(client, &(akd_put_args){sizeof(akd_put_args), name, .input = input}));
}

static akd_array put_vectors(akd_client *client, uint64_t seed) {
    uint32_t *keys = malloc(ARRAY_BYTES);
    float *vectors = malloc(ARRAY_BYTES);
    fill_shuffled(keys, (int64_t)VECTORS * DIMENSIONS, seed);
    for (int at = 0; at < VECTORS * DIMENSIONS; at++)
        vectors[at] = (float)keys[at];
    put(client, "vectors", akd_matrix(AKD_F32, vectors, VECTORS, DIMENSIONS));
    free(keys);
    free(vectors);
    return get(client, "vectors");
}

static struct rig rig_start(const char *configuration) {
    struct rig rig = {.daemon = daemon_start_with(configuration)};
    rig.client = daemon_client(&rig.daemon, "cpu");
    rig.base = put_vectors(rig.client, 1);
    return rig;
}

static void rig_finish(struct rig *rig) {
    akd_close(rig->client);
    daemon_finish(&rig->daemon);
}

/* The query is one of the vectors. */
static akd_nearest_args query_for(akd_array base, int64_t row, akd_metric metric,
                                  struct answer *answer) {
    answer->profile = (akd_profile){.size = sizeof answer->profile};
    return (akd_nearest_args){.size = sizeof(akd_nearest_args),
                              .profile = &answer->profile,
                              .input = base,
                              .k = K,
                              .metric = metric,
                              .query_count = 1,
                              .queries = (const float *)base.data + row * DIMENSIONS,
                              .scores = answer->scores,
                              .indices = answer->indices};
}

/* `local` scores every vector exactly. */
static void assert_same_as_local(akd_client *client, akd_nearest_args args) {
    struct answer local;
    const float *scores = args.scores;
    const int64_t *indices = args.indices;
    args.device = "local";
    args.profile = NULL;
    args.scores = local.scores;
    args.indices = local.indices;
    assert_ok(akd_nearest(client, &args));
    size_t count = (size_t)(args.query_count * args.k);
    ck_assert_mem_eq(scores, local.scores, count * sizeof *scores);
    ck_assert_mem_eq(indices, local.indices, count * sizeof *indices);
}

static void search_rightly(akd_client *client, akd_array base, akd_metric metric) {
    struct answer answer;
    akd_nearest_args args = query_for(base, 77, metric, &answer);
    assert_ok(akd_nearest(client, &args));
    ck_assert_uint_eq(answer.profile.batch, 0);
    ck_assert(metric == AKD_INNER_PRODUCT || answer.indices[0] == 77);
    assert_same_as_local(client, args);
}

static uint64_t workspace_bytes(const struct rig *rig) {
    return daemon_info(rig->client).workspace_bytes;
}

TEST(a_coded_copy_lasts_as_long_as_its_array) {
    struct rig rig = rig_start("");
    for (uint64_t seed = 2; seed < 4; seed++) {
        for (int turn = 0; turn < 6; turn++)
            search_rightly(rig.client, rig.base, (akd_metric)(turn % 3));
        ck_assert_uint_gt(workspace_bytes(&rig), ARRAY_BYTES / 2);
        akd_free(rig.client, rig.base.data);
        assert_ok(akd_drop(rig.client, "vectors"));
        wait_until(workspace_bytes(&rig) < ARRAY_BYTES / 4);
        rig.base = put_vectors(rig.client, seed);
    }
    rig_finish(&rig);
}

TEST(the_copies_of_many_views_take_no_more_than_the_array) {
    struct rig rig = rig_start("");
    for (int turn = 0; turn < 8; turn++) {
        rig.base.shape[0]--;
        search_rightly(rig.client, rig.base, AKD_L2);
    }
    ck_assert_uint_le(workspace_bytes(&rig), ARRAY_BYTES);
    rig_finish(&rig);
}

static void search_first_rows(const struct rig *rig, int64_t rows) {
    search_rightly(rig->client, akd_matrix(AKD_F32, rig->base.data, rows, DIMENSIONS), AKD_L2);
}

/* The slices' copies leave no room for the whole's: in the array's size, or in the quota. */
TEST_EACH(a_view_in_use_displaces_idle_copies_but_not_busy_ones, 2) {
    const int64_t slices = _i ? 2 : 4, slice_rows = VECTORS * 7 / 8;
    struct rig rig = rig_start(_i ? "[users]\nworkspace = 5M\n" : "");
    for (int turn = 0; turn < slices; turn++)
        search_first_rows(&rig, slice_rows - turn);
    const uint64_t with_slices = workspace_bytes(&rig);
    for (int round = 0; round < 2; round++) {
        search_first_rows(&rig, VECTORS);
        for (int turn = 0; turn < slices; turn++)
            search_first_rows(&rig, slice_rows - turn);
        ck_assert_uint_eq(workspace_bytes(&rig), with_slices);
    }
    search_first_rows(&rig, VECTORS);
    search_first_rows(&rig, VECTORS);
    ck_assert_uint_ne(workspace_bytes(&rig), with_slices);
    ck_assert_uint_le(workspace_bytes(&rig), ARRAY_BYTES * 9 / 8);
    rig_finish(&rig);
}

TEST(a_copy_gives_way_when_memory_is_short) {
    struct rig rig = rig_start("[akd]\nmemory = 64M\n");
    search_rightly(rig.client, rig.base, AKD_L2);
    ck_assert_uint_gt(workspace_bytes(&rig), ARRAY_BYTES / 4);
    void *crowding;
    assert_ok(akd_alloc(rig.client, 54 << 20, &crowding));
    assert_ok(akd_sort(rig.client, (akd_sort_args[]){sort_args(crowding, 1, crowding)}));
    wait_until(workspace_bytes(&rig) < ARRAY_BYTES / 4);
    search_rightly(rig.client, rig.base, AKD_COSINE);
    search_rightly(rig.client, rig.base, AKD_L2);
    akd_daemon_info info = daemon_info(rig.client);
    ck_assert_uint_le(info.buffer_bytes + info.workspace_bytes, info.memory_limit);
    rig_finish(&rig);
}

TEST(copies_keep_within_their_users_workspace_quota) {
    char configuration[64];
    snprintf(configuration, sizeof configuration, "[users]\nworkspace = %d\n", ARRAY_BYTES / 2);
    struct rig rig = rig_start(configuration);
    search_rightly(rig.client, rig.base, AKD_L2);
    search_rightly(rig.client, rig.base, AKD_COSINE);
    ck_assert_uint_gt(workspace_bytes(&rig), ARRAY_BYTES / 4);
    ck_assert_uint_lt(workspace_bytes(&rig), ARRAY_BYTES / 2);

    /* This sort is promised more than the copy leaves, and then fails before it takes any. */
    const int64_t count = ARRAY_BYTES / 12 / sizeof(uint32_t);
    uint32_t *keys = shared_keys(rig.client, 2 * count);
    akd_sort_args args = sort_args(keys, count, keys + count);
    args.rows = akd_ragged((int64_t[]){1, 0}, 1);
    assert_fails(akd_sort(rig.client, &args), AKD_BAD_ARGUMENT, "offsets");
    ck_assert_uint_lt(workspace_bytes(&rig), ARRAY_BYTES / 4);
    rig_finish(&rig);
}

struct asker {
    akd_client *client;
    akd_nearest_args args;
    struct answer answer;
    akd_array more;
    bool mask[VECTORS];
    akd_job *job;
};

static void open_askers(struct rig *rig, struct asker *askers, const char *device, bool with_ids) {
    static int64_t ids[VECTORS];
    for (int at = 0; at < VECTORS; at++)
        ids[at] = -at;
    put(rig->client, "ids", akd_vector(AKD_I64, ids, VECTORS));
    for (int at = 0; at < ASKERS; at++) {
        struct asker *asker = &askers[at];
        asker->client = daemon_client(&rig->daemon, device);
        akd_array base = get(asker->client, "vectors");
        base.shape[0] = strcmp(device, "cpu") == 0 ? VECTORS : SIMULATED_VECTORS;
        asker->args = query_for(base, at, AKD_L2, &asker->answer);
        asker->args.ids = with_ids ? get(asker->client, "ids").data : NULL;
        assert_ok(akd_nearest(asker->client, &asker->args));
    }
}

/* Their vectors become two matrices. One mask leaves fewer than k, and one asker has none. */
static void vary_k_and_masks(struct asker *askers) {
    for (int at = 0; at < ASKERS; at++) {
        struct asker *asker = &askers[at];
        akd_nearest_args *args = &asker->args;
        int64_t rows = args->input.shape[0], first_rows = rows * 3 / 4;
        int64_t period = (int64_t[ASKERS]){2, rows / 2, 3, 1, 10, 50}[at];
        for (int64_t row = 0; row < rows; row++)
            asker->mask[row] = (row + at) % period == 0;
        args->mask = period > 1 ? asker->mask : NULL;
        args->k = 1 + (at * 2 + 1) % K;
        args->query_count = 1 + at % QUERIES;
        asker->more = akd_matrix(AKD_F32, (const float *)args->input.data + first_rows * DIMENSIONS,
                                 rows - first_rows, DIMENSIONS);
        args->input.shape[0] = first_rows;
        args->more = &asker->more;
        args->more_count = 1;
    }
}

/* The daemon is stopped while they send, so that it finds their queries all at once. */
static void ask_together(const struct rig *rig, struct asker *askers) {
    freeze(rig->daemon.pid);
    for (struct asker *asker = askers; asker < askers + ASKERS; asker++) {
        memset(asker->answer.indices, 0, sizeof asker->answer.indices);
        assert_ok(akd_submit_nearest(asker->client, &asker->args, &asker->job));
    }
    kill(rig->daemon.pid, SIGCONT);
}

static void close_askers(struct asker *askers) {
    for (int at = 0; at < ASKERS; at++)
        akd_close(askers[at].client);
}

/* The last two differ from the rest, in their metric and in their vectors. */
TEST_EACH(waiting_queries_share_a_scan_and_get_their_own_answers, 3) {
    struct rig rig = rig_start("");
    struct asker askers[ASKERS];
    open_askers(&rig, askers, _i == 2 ? "sim" : "cpu", _i > 0);
    askers[ASKERS - 2].args.metric = AKD_COSINE;
    askers[ASKERS - 1].args.input.shape[0] = K;
    for (bool batched = false; !batched;) {
        ask_together(&rig, askers);
        for (int at = 0; at < ASKERS; at++) {
            assert_ok(akd_wait(askers[at].job, INFINITY));
            assert_same_as_local(askers[at].client, askers[at].args);
            ck_assert(at < ASKERS - 2 || askers[at].answer.profile.batch == 0);
            batched |= askers[at].answer.profile.batch > 1;
        }
    }
    close_askers(askers);
    rig_finish(&rig);
}

TEST_EACH(queries_share_a_scan_whatever_their_k_and_mask, 2) {
    struct rig rig = rig_start("");
    struct asker askers[ASKERS];
    open_askers(&rig, askers, _i ? "sim" : "cpu", true);
    vary_k_and_masks(askers);
    for (uint64_t largest = 0; largest < ASKERS - 2;) {
        ask_together(&rig, askers);
        for (struct asker *asker = askers; asker < askers + ASKERS; asker++) {
            assert_ok(akd_wait(asker->job, INFINITY));
            assert_same_as_local(asker->client, asker->args);
            largest = asker->answer.profile.batch > largest ? asker->answer.profile.batch : largest;
        }
    }
    ck_assert_int_eq(askers[1].answer.indices[2], -1);
    close_askers(askers);
    rig_finish(&rig);
}

/* Each round cancels one more, and the last all of them. */
TEST(cancelling_some_of_a_batch_leaves_the_others_their_answers) {
    struct rig rig = rig_start("");
    struct asker askers[ASKERS];
    open_askers(&rig, askers, "cpu", false);
    vary_k_and_masks(askers);
    for (int round = 0; round < 5 * ASKERS; round++) {
        ask_together(&rig, askers);
        for (int at = 0; at < ASKERS; at++) {
            bool cancels = at <= round % ASKERS;
            akd_status status =
                cancels ? akd_cancel(askers[at].job) : akd_wait(askers[at].job, INFINITY);
            ck_assert(status == AKD_OK || (cancels && status == AKD_CANCELLED));
            if (status == AKD_OK)
                assert_same_as_local(askers[at].client, askers[at].args);
        }
    }
    ask_together(&rig, askers);
    close_askers(askers);
    wait_until(daemon_info(rig.client).jobs_active == 0);
    rig_finish(&rig);
}

TEST(bad_arguments_are_named) {
    akd_client *client;
    assert_ok(akd_connect(NULL, &client));
    static const float vectors[K][DIMENSIONS];
    struct answer answer;
    akd_nearest_args good = query_for(akd_matrix(AKD_F32, vectors, K, DIMENSIONS), 0, 0, &answer);
    good.device = "local";
#define assert_refused(change, status, words)                    \
    do {                                                         \
        akd_nearest_args args = good;                            \
        args.change;                                             \
        assert_fails(akd_nearest(client, &args), status, words); \
    } while (0)
    assert_refused(k = K + 1, AKD_BAD_ARGUMENT, "k is 6");
    assert_refused(metric = (akd_metric)3, AKD_BAD_ARGUMENT, "metric is 3");
    assert_refused(query_count = -1, AKD_BAD_ARGUMENT, "query_count is -1");
    assert_refused(query_count = INT64_MAX, AKD_LIMIT, "query_count is");
    assert_refused(queries = NULL, AKD_BAD_ARGUMENT, "`queries`");
    assert_refused(query_type = AKD_I16, AKD_BAD_TYPE, "queries are i16");
    assert_refused(input.type = AKD_I32, AKD_BAD_TYPE, "vectors are i32");
    assert_refused(input.rank = 1, AKD_BAD_ARGUMENT, "rank 1");
    assert_refused(input.shape[1] = 65537, AKD_LIMIT, "65537 dimensions");
    assert_refused(input.shape[0] = INT64_C(1) << 32, AKD_LIMIT, "4294967296 vectors");
    assert_refused(rows.along_axis = true, AKD_BAD_ARGUMENT, "last axis");
    assert_refused(more_count = 1, AKD_BAD_ARGUMENT, "`more` is NULL");
    akd_array more = good.input;
    good.more = &more;
    good.more_count = 1;
    assert_refused(more_count = 5, AKD_LIMIT, "more_count is 5");
    assert_refused(more_count = -1, AKD_BAD_ARGUMENT, "more_count is -1");
    assert_refused(k = 2 * K + 1, AKD_BAD_ARGUMENT, "the 10 vectors");
    assert_refused(input.shape[1] = 3, AKD_BAD_ARGUMENT, "`more[0]` must be a matrix with");
    assert_refused(input.type = AKD_F16, AKD_BAD_TYPE, "`more[0]` must have the input's type");
    more.data = (const char *)vectors + 1;
    assert_refused(k = K, AKD_BAD_ARGUMENT, "`more[0]` is not aligned");
    more.data = NULL;
    assert_refused(k = K, AKD_BAD_ARGUMENT, "needs `more[0]`");
    akd_close(client);
}
