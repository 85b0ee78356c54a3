/* A sort's arguments, the ranks' shares, and the local sort. sorting.h has the outline. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "sorting.h"

enum {
    /* Smaller slices would save little memory, and cost more messages. */
    MIN_SLICE_BYTES = 1 << 20,
    MAX_SLICES = 16
};

static bool check_weight(struct team *team, double weight) {
    team->self.weight = weight;
    return (isfinite(weight) && weight >= 0) ||
           team_fail(team, AKD_BAD_ARGUMENT, "weight is %g, but must be finite and not negative",
                     weight);
}

/* `rank` may be the team's size. */
static int64_t share_start(const struct team *team, int rank) {
    long double before = 0, all = 0;
    for (int other = 0; other < team->size; other++) {
        all += team->members[other].weight;
        before = other < rank ? all : before;
    }
    long double total = (long double)team->total;
    return (int64_t)((all > 0 ? total * before / all : total * rank / team->size) + 0.5L);
}

static akd_mpi_range own_range(const struct team *team) {
    int64_t first = share_start(team, team->rank);
    return (akd_mpi_range){first, share_start(team, team->rank + 1) - first};
}

akd_status akd_mpi_share(MPI_Comm comm, int64_t count, double weight, akd_mpi_range *range) {
    struct team team;
    if (team_open(&team, NULL, comm)) {
        team.self = (struct member){.count = count, .request = "its share"};
        check_count(&team, count, "count");
        check_weight(&team, weight);
        check_array(&team, range, 1, 1, "range");
        if (team_meet(&team))
            *range = own_range(&team);
    }
    return team_close(&team);
}

static bool check_arguments(struct team *team, const akd_mpi_sort_args *args) {
    if (!check_job(team, args) || !check_weight(team, args->weight) ||
        !check_count(team, args->capacity, "capacity"))
        return false;
    if ((args->values || args->sorted_values) && !args->value_size)
        return team_fail(team, AKD_BAD_ARGUMENT, "`%s` is given, but value_size is 0",
                         args->values ? "values" : "sorted_values");
    snprintf(team->self.request, REQUEST_SIZE, "a sort of %s with %zu-byte values%s%s",
             akd_type_name(args->input.type), args->value_size,
             word_if(args->descending, ", descending"), word_if(args->nan_first, ", nan_first"));
    return !args->value_size || check_array(team, args->values, team->self.count, 1, "values");
}

static bool check_outputs(struct team *team, const akd_mpi_sort_args *args, int64_t count) {
    int64_t capacity = args->capacity ? args->capacity : team->self.count;
    if (capacity < count)
        return team_fail(team, AKD_BAD_ARGUMENT,
                         "its share is %" PRId64 " keys, but capacity is %" PRId64
                         ": size the outputs with akd_mpi_share",
                         count, capacity);
    size_t key_size = akd_type_size(args->input.type);
    return check_array(team, args->sorted_keys, count, key_size, "sorted_keys") &&
           (!args->value_size || check_array(team, args->sorted_values, count, 1, "sorted_values"));
}

/* Every rank comes to the same slices. */
static void plan_shares(struct mpi_sorting *sorting) {
    struct team *team = &sorting->team;
    sorting->shares = team_take(team, team->size + 1, sizeof *sorting->shares);
    if (!sorting->shares)
        return;
    int64_t largest = sorting->shares[0] = 0;
    for (int rank = 0; rank < team->size; rank++) {
        sorting->shares[rank + 1] = share_start(team, rank + 1);
        largest = larger(largest, sorting->shares[rank + 1] - sorting->shares[rank]);
    }
    double bytes = (double)largest * (double)(sorting->order.size + sorting->args->value_size);
    sorting->slice_count = (int)fmax(1, fmin(bytes / MIN_SLICE_BYTES, MAX_SLICES));
}

static struct items input_of(const akd_mpi_sort_args *args) {
    return (struct items){(char *)args->input.data, (char *)args->values};
}

static void sort_runs(struct mpi_sorting *sorting) {
    const akd_mpi_sort_args *args = sorting->args;
    int64_t count = sorting->team.self.count, *starts = sorting->run_starts;
    int run_count = sorting->slice_count > 1 && count >= RUN_COUNT ? RUN_COUNT : 1;
    for (int run = 0; run <= RUN_COUNT; run++)
        starts[run] = smaller(count, count * run / run_count);
    sorting->runs = items_take(sorting, count);

    akd_profile own = {.size = sizeof own}, *profile = args->profile ? args->profile : &own;
    if (!items_sort(sorting, sorting->runs, input_of(args), starts[1], profile))
        return;
    sorting->sorted_on_cpu = !strcmp(profile->device, "local") || !strcmp(profile->device, "cpu");
    for (int run = 1; run < run_count; run++)
        items_sort(sorting, items_from(sorting, sorting->runs, starts[run]),
                   items_from(sorting, input_of(args), starts[run]), starts[run + 1] - starts[run],
                   NULL);
}

static bool overlap(const void *one, size_t one_bytes, const void *other, size_t other_bytes) {
    return one_bytes && other_bytes && (uintptr_t)one < (uintptr_t)other + other_bytes &&
           (uintptr_t)other < (uintptr_t)one + one_bytes;
}

static bool overwrites_input(const struct mpi_sorting *sorting, int64_t share) {
    const akd_mpi_sort_args *args = sorting->args;
    const void *inputs[] = {args->input.data, args->values};
    const void *outputs[] = {args->sorted_keys, args->sorted_values};
    size_t sizes[] = {sorting->order.size, args->value_size};
    bool found = false;
    for (int in = 0; in < 2; in++)
        for (int out = 0; out < 2; out++)
            found |= overlap(inputs[in], (size_t)sorting->team.self.count * sizes[in], outputs[out],
                             (size_t)share * sizes[out]);
    return found;
}

static void sort(struct mpi_sorting *sorting) {
    struct team *team = &sorting->team;
    const akd_mpi_sort_args *args = sorting->args;
    check_arguments(team, args);
    if (!team_meet(team))
        return;
    akd_mpi_range range = own_range(team);
    sorting->order =
        sorted_order_of(args->input.type, args->descending, args->nan_first, args->value_size > 0);
    check_outputs(team, args, range.count);
    plan_shares(sorting);
    sort_runs(sorting);
    if (find_cuts(sorting) && exchange_and_merge(sorting) && team_agree(team)) {
        if (args->range)
            *args->range = range;
    } else if (sorting->has_written && overwrites_input(sorting, range.count)) {
        items_copy(sorting, input_of(args), sorting->runs, team->self.count);
    }
}

akd_status akd_mpi_sort(akd_client *client, MPI_Comm comm, const akd_mpi_sort_args *args) {
    struct mpi_sorting sorting = {0};
    struct struct_room room;
    if (team_open(&sorting.team, client, comm)) {
        sorting.args = read_arguments(&sorting.team, STRUCT_TYPE(akd_mpi_sort_args), args, &room);
        sort(&sorting);
    }
    return team_close(&sorting.team);
}
