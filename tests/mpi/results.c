/* Sort, top-k and reduce give the bits that one machine gives. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

static bool coin(struct random *random) {
    return random_one_in(random, 2);
}

/* The same draws on every rank. Gives this rank's weight, and the share that it should get. */
static double draw_weight(struct random *random, int64_t total, double *share) {
    bool is_weighted = random_one_in(random, 3);
    double own = 0, all = 0;
    for (int rank = 0; rank < rank_count && is_weighted; rank++) {
        double weight = random_one_in(random, 4) ? 0 : 50 * random_fraction(random);
        own = rank == own_rank ? weight : own;
        all += weight;
    }
    *share = (double)total * (all > 0 ? own / all : 1.0 / rank_count);
    return own;
}

/* `values` is replaced. */
static void sort_on_one_machine(const struct spread *spread, const akd_mpi_sort_args *args,
                                char *keys, char *values) {
    akd_sort_args alone = {.size = sizeof alone,
                           .device = "local",
                           .input = spread_whole(spread),
                           .descending = args->descending,
                           .nan_first = args->nan_first,
                           .output = keys};
    akd_sort_by_key_args paired = {.size = sizeof paired,
                                   .device = "local",
                                   .input = alone.input,
                                   .descending = args->descending,
                                   .nan_first = args->nan_first,
                                   .values = values,
                                   .value_size = args->value_size,
                                   .sorted_keys = keys,
                                   .sorted_values = values};
    expect((args->value_size ? akd_sort_by_key(client, &paired) : akd_sort(client, &alone)) ==
           AKD_OK);
}

static void check_sort(struct random *random, const struct spread *spread, size_t value_size) {
    size_t total = (size_t)spread->total, count = (size_t)spread->count, size = spread->size;
    char *keys = copy_of(NULL, total * size), *values = copy_of(NULL, total * value_size + 8);
    input_fill(INPUT_ANY_BITS, AKD_U64, values, (int64_t)(total * value_size / 8 + 1), 1);
    double share;
    akd_mpi_range planned, range;
    akd_mpi_sort_args args = {.size = sizeof args, .value_size = value_size, .range = &range};
    args.descending = coin(random);
    args.nan_first = coin(random);
    args.weight = draw_weight(random, spread->total, &share);
    expect(akd_mpi_share(MPI_COMM_WORLD, spread->count, args.weight, &planned) == AKD_OK);
    expect(fabs((double)planned.count - share) <= 1);

    bool in_place = coin(random);
    size_t kept = (size_t)planned.count, room = in_place && count > kept ? count : kept;
    args.capacity = (int64_t)room;
    args.sorted_keys = copy_of(NULL, room * size);
    args.sorted_values = value_size ? copy_of(NULL, room * value_size) : NULL;
    args.input = spread_own(spread);
    args.values = value_size ? values + (size_t)spread->first * value_size : NULL;
    if (in_place && count) {
        args.input.data = memcpy(args.sorted_keys, args.input.data, count * size);
        args.values =
            value_size ? memcpy(args.sorted_values, args.values, count * value_size) : NULL;
    }
    expect(akd_mpi_sort(client, MPI_COMM_WORLD, &args) == AKD_OK);
    expect(range.first == planned.first && range.count == planned.count);
    int64_t end;
    MPI_Scan(&range.count, &end, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect(end == range.first + range.count && (own_rank < rank_count - 1 || end == spread->total));

    sort_on_one_machine(spread, &args, keys, values);
    size_t first = (size_t)range.first;
    expect(memcmp(args.sorted_keys, keys + first * size, kept * size) == 0);
    expect(!value_size ||
           memcmp(args.sorted_values, values + first * value_size, kept * value_size) == 0);
    free(keys), free(values), free(args.sorted_keys), free(args.sorted_values);
}

static void check_topk(struct random *random, const struct spread *spread, int64_t k) {
    size_t value_bytes = (size_t)k * spread->size, index_bytes = (size_t)k * sizeof(int64_t);
    int64_t *ids = NULL;
    if (random_one_in(random, 4)) {
        ids = copy_of(NULL, (size_t)spread->total * sizeof *ids);
        input_fill(INPUT_UNIFORM, AKD_I64, ids, spread->total, 2);
    }
    akd_topk_args many = {.size = sizeof many, .input = spread_own(spread), .k = k};
    many.smallest = coin(random);
    many.nan_first = coin(random);
    many.reverse = coin(random);
    many.unsorted = !many.reverse && coin(random);
    many.ids = ids && spread->count ? ids + spread->first : NULL;
    many.values = copy_of(NULL, value_bytes);
    many.indices = copy_of(NULL, index_bytes);
    akd_topk_args one = many;
    one.device = "local";
    one.input = spread_whole(spread);
    one.ids = ids;
    one.values = copy_of(NULL, value_bytes);
    one.indices = copy_of(NULL, index_bytes);
    expect(akd_mpi_topk(client, MPI_COMM_WORLD, &many) == AKD_OK);
    expect(akd_topk(client, &one) == AKD_OK);
    expect(memcmp(many.values, one.values, value_bytes) == 0);
    expect(memcmp(many.indices, one.indices, index_bytes) == 0);
    free(ids), free(many.values), free(many.indices), free(one.values), free(one.indices);
}

/* Overflow, and the min of nothing, must fail alike too. */
static void check_reduce(struct random *random, const struct spread *spread,
                         akd_reduction reduction) {
    uint64_t initial = 1, of_many = 0, of_one = 0;
    akd_reduce_args args = {.size = sizeof args,
                            .input = spread_own(spread),
                            .reduction = reduction,
                            .output = &of_many};
    args.skip_nan = coin(random);
    args.wrap = coin(random);
    args.initial = random_one_in(random, 4) ? &initial : NULL;
    if (type_is_float(spread->type) && (reduction <= AKD_PROD || reduction == AKD_MEAN))
        args.result_type = coin(random) ? AKD_F64 : AKD_DEFAULT_TYPE;
    akd_status status = akd_mpi_reduce(client, MPI_COMM_WORLD, &args);
    args.device = "local";
    args.input = spread_whole(spread);
    args.output = &of_one;
    expect(status == akd_reduce(client, &args));
    expect(status != AKD_OK || of_many == of_one);
}

static struct spread start_case(struct random *random, enum input_kind kind, akd_type type,
                                int64_t total) {
    snprintf(case_name, sizeof case_name, "%" PRId64 " %s of %s", total, input_names[kind],
             akd_type_name(type));
    return spread_make(random, kind, type, total);
}

void random_cases(int64_t count) {
    static const size_t value_sizes[] = {1, 4, 8, 19};
    for (int64_t number = 0; number < count; number++) {
        struct random random = {(uint64_t)(number * 100 + rank_count)};
        enum input_kind kind = (enum input_kind)random_below(&random, INPUT_KINDS);
        akd_type type = (akd_type)(AKD_BOOL + number % AKD_TIME);
        int64_t total =
            random_below(&random, coin(&random) ? 20000 : 1 << random_below(&random, 11));
        struct spread spread =
            start_case(&random, random_one_in(&random, 4) ? INPUT_EDGES : kind, type, total);
        check_sort(&random, &spread, 0);
        check_sort(&random, &spread, value_sizes[random_below(&random, 4)]);
        check_topk(&random, &spread, coin(&random) ? total / 16 : random_below(&random, total + 1));
        check_reduce(&random, &spread, AKD_SUM);
        check_reduce(&random, &spread, (akd_reduction)random_below(&random, AKD_COUNT_NONZERO + 1));
        free(spread.whole);
    }
}

/* With enough elements, these have two runs on each rank, and several slices and tiles. */
void large_cases(int64_t total) {
    static const struct {
        enum input_kind kind;
        akd_type type;
        size_t value_size;
    } cases[] = {{INPUT_UNIFORM, AKD_F64, 0}, {INPUT_SOME_NAN, AKD_F32, 0},
                 {INPUT_ZIPF, AKD_U64, 0},    {INPUT_ALL_EQUAL, AKD_F64, 4},
                 {INPUT_UNIFORM, AKD_U32, 0}, {INPUT_FEW_DISTINCT, AKD_F32, 8}};
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        struct random random = {at * 100 + (uint64_t)rank_count};
        struct spread spread = start_case(&random, cases[at].kind, cases[at].type, total);
        check_sort(&random, &spread, cases[at].value_size);
        check_topk(&random, &spread, at == 0 ? total / 2 : 100);
        check_reduce(&random, &spread, at % 2 ? AKD_ARGMAX : AKD_SUM);
        free(spread.whole);
    }
}

/* One type, for a device that is slow to compile its kernels. */
void float_case(int64_t total) {
    struct random random = {1};
    struct spread spread = start_case(&random, INPUT_SOME_NAN, AKD_F32, total);
    expect(spread.count > 0);
    check_sort(&random, &spread, 0);
    check_sort(&random, &spread, 4);
    check_topk(&random, &spread, 100);
    check_reduce(&random, &spread, AKD_SUM);
    free(spread.whole);
}

/* Rank 0 sends all that it has to the last rank. */
void huge_message(int64_t bytes) {
    snprintf(case_name, sizeof case_name, "%" PRId64 " bytes", bytes);
    int64_t total = bytes / 4;
    bool sends = own_rank == 0, receives = own_rank == rank_count - 1;
    uint32_t *keys = copy_of(NULL, sends || receives ? (size_t)bytes : 0);
    for (int64_t at = 0; sends && at < total; at++)
        keys[at] = (uint32_t)(total - 1 - at);
    akd_mpi_sort_args args = {.size = sizeof args,
                              .input = akd_vector(AKD_U32, keys, sends ? total : 0),
                              .weight = receives,
                              .sorted_keys = keys,
                              .capacity = total};
    expect(akd_mpi_sort(client, MPI_COMM_WORLD, &args) == AKD_OK);
    for (int64_t at = 0; receives && at < total; at++)
        expect(keys[at] == at);
    free(keys);
}
