/* Rows of more than 2^32 one-byte keys. All but a few follow a short cycle, and those few lie
 * astride 2^31 and 2^32, so that each answer is known with no second array. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixtures.h"

#define GIB (INT64_C(1) << 30)
#define COUNT ((INT64_C(1) << 32) + 100003)

enum {
    CYCLE = 199
};

/* These hold 255, 254 and so on. In a shorter row they wrap round. */
static const int64_t peaks[] = {COUNT - 1,        INT64_C(1) << 32,       (INT64_C(1) << 32) - 1,
                                INT64_C(1) << 31, (INT64_C(1) << 31) - 1, 5};

static const char *const devices[] = {"cpu", "local"};

struct row {
    struct test_daemon daemon;
    akd_client *client;
    uint8_t *keys;
    int64_t count;
    int64_t counts[UINT8_MAX + 1];
};

/* The longest row that there is room for. AKD_TEST_GIB may name less than the machine has. */
static int64_t count_for(const char *job, int64_t bytes_per_key) {
    const char *setting = getenv("AKD_TEST_GIB");
    int64_t room = setting ? atoll(setting) * GIB : sysconf(_SC_PHYS_PAGES) * getpagesize() / 4 * 3;
    if (bytes_per_key * COUNT <= room)
        return COUNT;
    char need[128];
    snprintf(need, sizeof need, "%jd GiB for %s of 2^32 keys, and makes do with %jd keys",
             (intmax_t)(bytes_per_key * COUNT / GIB), job, (intmax_t)(room / bytes_per_key));
    skip_part(need);
    return room / bytes_per_key;
}

static void *take(const struct row *row, int64_t bytes) {
    void *memory;
    assert_ok(akd_alloc(row->client, (size_t)bytes, &memory));
    return memory;
}

static void open_row(struct row *row, const char *device, int64_t count) {
    *row = (struct row){.daemon = daemon_start_with("memory = 1T"), .count = count};
    row->client = daemon_client(&row->daemon, device);
    uint8_t *keys = row->keys = take(row, count);
    for (int at = 0; at < CYCLE; at++) {
        keys[at] = (uint8_t)(at * 73 % CYCLE);
        row->counts[keys[at]] = (count - at + CYCLE - 1) / CYCLE;
    }
    for (int64_t done = CYCLE; done < count; done *= 2)
        memcpy(keys + done, keys, (size_t)(done < count - done ? done : count - done));
    for (size_t at = 0; at < COUNT_OF(peaks); at++) {
        row->counts[keys[peaks[at] % count]]--;
        row->counts[keys[peaks[at] % count] = (uint8_t)(UINT8_MAX - at)]++;
    }
}

static void close_row(struct row *row) {
    akd_close(row->client);
    daemon_finish(&row->daemon);
}

#define RUN(operation, row, ...)                                                        \
    assert_ok(akd_##operation(                                                          \
        (row).client,                                                                   \
        &(akd_##operation##_args){.size = sizeof(akd_##operation##_args),               \
                                  .input = akd_vector(AKD_U8, (row).keys, (row).count), \
                                  __VA_ARGS__}))

TEST_EACH(a_sum_counts_every_key_and_argmax_finds_the_last, COUNT_OF(devices)) {
    struct row row;
    open_row(&row, devices[_i], count_for("a reduction", 1));
    int64_t expected = 0, sum, nonzero, where;
    for (int key = 0; key <= UINT8_MAX; key++)
        expected += key * row.counts[key];
    RUN(reduce, row, .reduction = AKD_SUM, .output = &sum);
    RUN(reduce, row, .reduction = AKD_COUNT_NONZERO, .output = &nonzero);
    RUN(reduce, row, .reduction = AKD_ARGMAX, .output = &where);
    ck_assert_int_eq(sum, expected);
    ck_assert_int_eq(nonzero, row.count - row.counts[0]);
    ck_assert_int_eq(where, peaks[0] % row.count);
    close_row(&row);
}

/* Whether the indices are the first `count` of the stable sort, largest first. */
static bool are_stable_order(const struct row *row, const int64_t *indices, int64_t count) {
    int64_t at = 0;
    for (int key = UINT8_MAX; key >= 0; key--)
        for (int64_t left = row->counts[key], last = -1; left > 0 && at < count; left--) {
            if (indices[at] <= last || indices[at] >= row->count || row->keys[indices[at]] != key)
                return false;
            last = indices[at++];
        }
    return true;
}

/* The larger k ends with a key's last copy, so only one set of indices passes. */
TEST_EACH(top_k_gives_indices_past_both_limits, COUNT_OF(devices)) {
    struct row row;
    open_row(&row, devices[_i], count_for("top-k", 2));
    const int64_t ks[] = {COUNT_OF(peaks), (int64_t)COUNT_OF(peaks) + row.counts[CYCLE - 1]};
    int64_t *indices = take(&row, ks[1] * (int64_t)sizeof *indices);
    for (size_t at = 0; at < COUNT_OF(ks); at++) {
        RUN(topk, row, .k = ks[at], .indices = indices);
        ck_assert(are_stable_order(&row, indices, ks[at]));
    }
    close_row(&row);
}

TEST_EACH(a_sort_keeps_every_key, COUNT_OF(devices)) {
    struct row row;
    open_row(&row, devices[_i], count_for("a sort", 3));
    uint8_t *sorted = take(&row, row.count);
    RUN(sort, row, .output = sorted);
    for (int key = 0; key <= UINT8_MAX; sorted += row.counts[key++])
        ck_assert(row.counts[key] == 0 ||
                  (*sorted == key && !memcmp(sorted, sorted + 1, (size_t)row.counts[key] - 1)));
    close_row(&row);
}

TEST_EACH(an_argsort_is_stable, COUNT_OF(devices)) {
    struct row row;
    open_row(&row, devices[_i], count_for("an argsort", 18));
    int64_t *indices = take(&row, row.count * (int64_t)sizeof *indices);
    RUN(argsort, row, .descending = true, .indices = indices);
    ck_assert(are_stable_order(&row, indices, row.count));
    close_row(&row);
}

/* The sums wrap, so that each fits in a byte. */
TEST_EACH(a_scan_carries_its_sum_to_the_end, COUNT_OF(devices)) {
    struct row row;
    open_row(&row, devices[_i], count_for("a scan", 2));
    uint8_t *sums = take(&row, row.count);
    RUN(scan, row, .wrap = true, .result_type = AKD_U8, .output = sums);
    int64_t wrong = sums[0] != row.keys[0];
    for (int64_t at = 1; at < row.count; at++)
        wrong += sums[at] != (uint8_t)(sums[at - 1] + row.keys[at]);
    ck_assert_int_eq(wrong, 0);
    close_row(&row);
}
