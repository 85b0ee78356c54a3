/* What only a C caller can do with columns: its own structs, and keys for other operations. */
#include <math.h>

#include "akd_columns.h"
#include "fixtures.h"

enum {
    ROWS = 5
};

/* "UA", "AA", a null, "UA" and "DL". */
static const void *carrier_buffers[] = {(const uint8_t[]){0x1b},
                                        (const int32_t[]){0, 2, 4, 4, 6, 8}, "UAAAUADL"};
static const struct ArrowSchema strings = {.format = "u", .name = "carrier"};
static const struct ArrowArray carriers = {
    .length = ROWS, .null_count = 1, .n_buffers = 3, .buffers = carrier_buffers};
static const akd_column carrier = {.schema = &strings, .chunks = &carriers, .chunk_count = 1};

static akd_client *local_client(void) {
    akd_client *client;
    assert_ok(akd_connect(&(akd_options){.size = sizeof(akd_options), .device = "local"}, &client));
    return client;
}

static akd_status find_keys(akd_client *client, akd_column column, int64_t *room, akd_array *keys) {
    return akd_keys(client, &(akd_keys_args){.size = sizeof(akd_keys_args),
                                             .table = {&column, 1},
                                             .nulls_as_nan = true,
                                             .room = room,
                                             .keys = keys});
}

TEST(a_table_of_a_column_and_a_vector_is_sorted_and_its_rows_taken) {
    akd_client *client = local_client();
    const int32_t delays[ROWS] = {12, 3, 7, 40, 5};
    akd_column columns[] = {carrier,
                            {.vector = akd_vector(AKD_I32, delays, ROWS), .descending = true}};
    int64_t order[ROWS];
    assert_ok(
        akd_argsort_table(client, &(akd_argsort_table_args){.size = sizeof(akd_argsort_table_args),
                                                            .table = {columns, 2},
                                                            .indices = order}));
    const int64_t expected[ROWS] = {1, 4, 3, 0, 2};
    for (int at = 0; at < ROWS; at++)
        ck_assert_int_eq(order[at], expected[at]);

    struct ArrowArray taken;
    assert_ok(akd_take_column(client, &(akd_take_column_args){.size = sizeof(akd_take_column_args),
                                                              .column = carrier,
                                                              .indices = order,
                                                              .count = ROWS,
                                                              .output = &taken}));
    akd_close(client);
    ck_assert_int_eq(taken.null_count, 1);
    ck_assert_mem_eq(taken.buffers[2], "AADLUAUA", 8);
    taken.release(&taken);
    ck_assert(!taken.release);
}

TEST(a_columns_keys_are_ranked_with_nan_for_a_null) {
    akd_client *client = local_client();
    int64_t room[ROWS];
    akd_array keys;
    double ranks[ROWS];
    assert_ok(find_keys(client, carrier, room, &keys));
    assert_ok(akd_rank(client, &(akd_rank_args){.size = sizeof(akd_rank_args),
                                                .input = keys,
                                                .skip_nan = true,
                                                .output = ranks}));
    ck_assert(ranks[0] == 3.5 && ranks[1] == 1 && isnan(ranks[2]) && ranks[4] == 2);
    akd_close(client);
}

TEST(more_rows_get_keys_that_compare_with_the_columns) {
    akd_client *client = local_client();
    struct ArrowArray last = carriers;
    last.offset = ROWS - 1;
    last.length = 1;
    last.null_count = 0;
    akd_column column = carrier;
    column.more = &(akd_column){.schema = &strings, .chunks = &last, .chunk_count = 1};
    int64_t room[ROWS + 1];
    akd_array keys;
    bool found[ROWS];
    assert_ok(find_keys(client, column, room, &keys));
    const char *query = (const char *)keys.data + ROWS * akd_type_size(keys.type);
    assert_ok(akd_isin(client, &(akd_isin_args){.size = sizeof(akd_isin_args),
                                                .input = akd_vector(keys.type, keys.data, ROWS),
                                                .values = query,
                                                .value_type = keys.type,
                                                .value_count = 1,
                                                .output = found}));
    ck_assert_mem_eq(found, ((bool[]){false, false, false, false, true}), sizeof found);
    akd_close(client);
}

TEST(a_column_that_cannot_be_read_is_named) {
    akd_client *client = local_client();
    const struct ArrowArray chunks[] = {
        {.length = -1, .n_buffers = 3, .buffers = carrier_buffers},
        {.length = 1, .offset = -1, .n_buffers = 3, .buffers = carrier_buffers},
        {.length = 1, .n_buffers = 2, .buffers = carrier_buffers},
        {.length = 1, .n_buffers = 3},
        {.length = 1, .n_buffers = 3, .buffers = (const void *[3]){0}},
    };
    int64_t room[ROWS];
    akd_array keys;
    akd_column column = carrier;
    for (column.chunks = chunks; column.chunks < chunks + sizeof chunks / sizeof *chunks;
         column.chunks++) {
        ck_assert_int_eq(find_keys(client, column, room, &keys), AKD_BAD_ARGUMENT);
        ck_assert_ptr_nonnull(strstr(akd_last_error(), "column \"carrier\""));
    }
    column = carrier;
    column.schema = &(struct ArrowSchema){.format = "+l", .name = "legs"};
    ck_assert_int_eq(find_keys(client, column, room, &keys), AKD_BAD_TYPE);
    ck_assert_ptr_nonnull(strstr(akd_last_error(), "column \"legs\" has the nested type"));
    akd_close(client);
}
