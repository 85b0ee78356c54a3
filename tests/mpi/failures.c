/* When one rank fails or disagrees, every rank returns that error, and the next call works. */
#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

#define expect_failure(call, status, words) \
    expect((call) == (status) && strstr(akd_mpi_last_error(), words) && is_the_same_error())

static bool is_the_same_error(void) {
    char first[1024];
    snprintf(first, sizeof first, "%s", akd_mpi_last_error());
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
    return strcmp(first, akd_mpi_last_error()) == 0;
}

/* ---- Arguments ---- */

/* Only the last rank makes the change. */
#define expect_refusal(operation, change, status, words)                                         \
    do {                                                                                         \
        __typeof__(good) args = good;                                                            \
        if (own_rank == rank_count - 1)                                                          \
            (change);                                                                            \
        snprintf(case_name, sizeof case_name, "%s", #change);                                    \
        expect_failure(akd_mpi_##operation(client, MPI_COMM_WORLD, &args), AKD_##status, words); \
    } while (0)

static float numbers[4] = {3, 1, 4, 1}, results[4];

static void refuse_sorts(void) {
    akd_mpi_sort_args good = {
        .size = sizeof good, .input = akd_vector(AKD_F32, numbers, 4), .sorted_keys = results};
    expect_refusal(sort, args.size = 8, BAD_ARGUMENT, "sizeof(akd_mpi_sort_args)");
    expect_refusal(sort, args.input.type = AKD_I32, BAD_ARGUMENT, "for a sort of i32");
    expect_refusal(sort, args.input.type = 99, BAD_TYPE, "99 is not a type");
    expect_refusal(sort, args.input.shape[0] = -1, BAD_ARGUMENT, "is -1");
    expect_refusal(sort, args.input.strided = true, BAD_ARGUMENT, "contiguous");
    expect_refusal(sort, args.input.data = NULL, BAD_ARGUMENT, "`input.data` is NULL");
    expect_refusal(sort, args.rows = akd_axis(0), BAD_ARGUMENT, "`rows`");
    expect_refusal(sort, args.rows.axis = -1, BAD_ARGUMENT, "`rows`");
    expect_refusal(sort, args.rows.count = 2, BAD_ARGUMENT, "`rows`");
    expect_refusal(sort, args.input.strides[0] = 8, BAD_ARGUMENT, "`strided` is not");
    expect_refusal(sort, args.input.shape[1] = 2, BAD_ARGUMENT, "its rank is 1");
    expect_refusal(sort, args.sorted_values = results, BAD_ARGUMENT, "value_size is 0");
    expect_refusal(sort, args.descending = true, BAD_ARGUMENT, "the ranks disagree");
    expect_refusal(sort, args.value_size = 4, BAD_ARGUMENT, "`values` is NULL");
    expect_refusal(sort, args.weight = NAN, BAD_ARGUMENT, "weight is nan");
    expect_refusal(sort, args.weight = 1, BAD_ARGUMENT, "capacity is 4");
    expect_refusal(sort, args.sorted_keys = NULL, BAD_ARGUMENT, "`sorted_keys` is NULL");
    expect_refusal(sort, args.device = "abacus", NO_DEVICE, "abacus");
    expect_failure(akd_mpi_sort(client, MPI_COMM_NULL, &good), AKD_BAD_ARGUMENT, "MPI_COMM_NULL");
    expect_failure(akd_mpi_sort(own_rank ? client : NULL, MPI_COMM_WORLD, &good), AKD_BAD_ARGUMENT,
                   "rank 0: `client` is NULL");
    akd_mpi_range range;
    expect_failure(own_rank ? akd_mpi_sort(client, MPI_COMM_WORLD, &good)
                            : akd_mpi_share(MPI_COMM_WORLD, 4, 0, &range),
                   AKD_BAD_ARGUMENT, "rank 0 asks for its share, but rank 1 for a sort");
    expect(akd_mpi_sort(client, MPI_COMM_WORLD, &good) == AKD_OK);
}

static void refuse_topks(void) {
    akd_topk_args good = {
        .size = sizeof good, .input = akd_vector(AKD_F32, numbers, 4), .k = 2, .values = results};
    expect_refusal(topk, args.k = 3, BAD_ARGUMENT, "the largest 3 of f32");
    expect_refusal(topk, args.k = -1, BAD_ARGUMENT, "k is -1");
    expect_refusal(topk, args.index_type = AKD_I32, BAD_TYPE, "i64");
    static const int64_t ids[4];
    expect_refusal(topk, args.ids = ids, BAD_ARGUMENT, "`ids` is NULL");
    expect_refusal(topk, args.values = NULL, BAD_ARGUMENT, "needs `values` or `indices`");
    good.k = 4 * rank_count + 1;
    expect_failure(akd_mpi_topk(client, MPI_COMM_WORLD, &good), AKD_BAD_ARGUMENT, "have only");
}

static void refuse_reductions(void) {
    akd_reduce_args good = {.size = sizeof good,
                            .input = akd_vector(AKD_F32, numbers, 4),
                            .initial = numbers,
                            .output = results};
    expect_refusal(reduce, args.reduction = AKD_MAX, BAD_ARGUMENT, "the max of f32");
    expect_refusal(reduce, args.reduction = 99, BAD_ARGUMENT, "99 is unknown");
    expect_refusal(reduce, args.initial = numbers + 1, BAD_ARGUMENT, "initial 0x3f800000");
    expect_refusal(reduce, args.output = NULL, BAD_ARGUMENT, "`output` is NULL");
    expect_refusal(reduce, args.device = "abacus", NO_DEVICE, "abacus");
}

void bad_arguments(int64_t unused) {
    (void)unused;
    refuse_sorts();
    refuse_topks();
    refuse_reductions();
}

/* ---- Calls of libakd ----
 *
 * These stand in front of libakd's own, and spoil the one that the countdown reaches. */

static int countdown = -1;

#define FALLIBLE(name, parameters, handle, ...)                                         \
    akd_status name parameters {                                                        \
        __typeof__(name) *real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);           \
        return real(countdown >= 0 && countdown-- == 0 ? NULL : (handle), __VA_ARGS__); \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
FALLIBLE(akd_alloc, (akd_client * own, size_t bytes, void **memory), own, bytes, memory)
FALLIBLE(akd_sort_by_key, (akd_client * own, const akd_sort_by_key_args *args), own, args)
FALLIBLE(akd_topk, (akd_client * own, const akd_topk_args *args), own, args)
FALLIBLE(akd_accumulator_add, (akd_accumulator * own, const void *data, int64_t count), own, data,
         count)
FALLIBLE(akd_accumulator_save, (akd_accumulator * own, akd_accumulator_state *state), own, state)
FALLIBLE(akd_accumulator_add_saved, (akd_accumulator * own, const akd_accumulator_state *state),
         own, state)
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */

enum {
    /* So that few keys make several slices. */
    VALUE_WORDS = 128
};

static akd_status sort_in_place(int32_t *keys, int64_t *values, int64_t count) {
    return akd_mpi_sort(client, MPI_COMM_WORLD,
                        &(akd_mpi_sort_args){.size = sizeof(akd_mpi_sort_args),
                                             .input = akd_vector(AKD_I32, keys, count),
                                             .values = values,
                                             .value_size = VALUE_WORDS * sizeof *values,
                                             .sorted_keys = keys,
                                             .sorted_values = values});
}

static akd_status take_top(int32_t *keys, int64_t *values, int64_t count) {
    (void)values;
    return akd_mpi_topk(client, MPI_COMM_WORLD,
                        &(akd_topk_args){.size = sizeof(akd_topk_args),
                                         .input = akd_vector(AKD_I32, keys, count),
                                         .k = 4,
                                         .values = results});
}

static akd_status take_max(int32_t *keys, int64_t *values, int64_t count) {
    (void)values;
    return akd_mpi_reduce(client, MPI_COMM_WORLD,
                          &(akd_reduce_args){.size = sizeof(akd_reduce_args),
                                             .input = akd_vector(AKD_I32, keys, count),
                                             .reduction = AKD_MAX,
                                             .output = results});
}

/* Spoils each of a rank's calls in turn, until none is left to spoil. */
static void spoil_each_call(akd_status (*operation)(int32_t *, int64_t *, int64_t), int victim,
                            int32_t *keys, int64_t *values, int64_t count) {
    char words[32];
    snprintf(words, sizeof words, "rank %d: `", victim);
    for (int call = 0;; call++) {
        snprintf(case_name, sizeof case_name, "call %d of rank %d", call, victim);
        countdown = own_rank == victim ? call : -1;
        akd_status status = operation(keys, values, count);
        int calls_left = countdown;
        countdown = -1;
        MPI_Bcast(&calls_left, 1, MPI_INT, victim, MPI_COMM_WORLD);
        if (calls_left >= 0) {
            expect(status == AKD_OK && call > 1);
            return;
        }
        expect_failure(status, AKD_BAD_ARGUMENT, words);
    }
}

void failing_calls(int64_t count) {
    enum {
        DISTINCT_KEYS = 8
    };
    int32_t *keys = copy_of(NULL, (size_t)count * sizeof *keys);
    int64_t *values = copy_of(NULL, (size_t)count * VALUE_WORDS * sizeof *values);
    int64_t first = own_rank * count, ties = count * rank_count / DISTINCT_KEYS;
    for (int victim = 0; victim < rank_count; victim += rank_count - 1) {
        for (int64_t at = 0; at < count; at++) {
            keys[at] = (int32_t)((first + at) % DISTINCT_KEYS);
            values[at * VALUE_WORDS] = first + at;
        }
        spoil_each_call(take_top, victim, keys, values, count);
        spoil_each_call(take_max, victim, keys, values, count);
        spoil_each_call(sort_in_place, victim, keys, values, count);
        /* The failures before it lost nothing, not even the order of ties. */
        for (int64_t at = 0, place = first; at < count; at++, place++)
            expect(keys[at] == place / ties &&
                   values[at * VALUE_WORDS] == place % ties * DISTINCT_KEYS + place / ties);
    }
    free(keys), free(values);
}
