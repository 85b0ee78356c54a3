/* Each rank picks its best k. Those fold into rank 0, by a top-k of two lists at a time, and each
 * rank puts the winners in order. Until then every list stays in the array's order, so that ties
 * fall as they do on one machine. */
#include <inttypes.h>
#include <stdio.h>

#include "arguments.h"

struct rank_winners {
    char *values;
    int64_t *indices;
    int64_t count;
};

struct mpi_selection {
    struct team team;
    const akd_topk_args *args;
    size_t value_size;
    struct rank_winners held, spare;
};

static bool check_arguments(struct team *team, const akd_topk_args *args) {
    if (!check_job(team, args) || !check_count(team, args->k, "k"))
        return false;
    if (args->index_type != AKD_DEFAULT_TYPE && args->index_type != AKD_I64)
        return team_fail(team, AKD_BAD_TYPE, "index_type must be i64 across ranks");
    snprintf(team->self.request, REQUEST_SIZE, "the %s %" PRId64 " of %s%s%s%s",
             args->smallest ? "smallest" : "largest", args->k, akd_type_name(args->input.type),
             word_if(args->nan_first, ", nan_first"), word_if(args->reverse, ", reverse"),
             word_if(args->unsorted, ", unsorted"));
    return true;
}

/* Holds the best k of the input, in its order. */
static void keep_best(struct mpi_selection *selection, const void *values, const int64_t *ids,
                      int64_t count, akd_profile *profile) {
    akd_topk_args job = *selection->args;
    struct rank_winners best = selection->spare;
    job.size = sizeof job;
    job.profile = profile;
    job.input = akd_vector(job.input.type, values, count);
    job.ids = ids;
    job.k = best.count = smaller(job.k, count);
    job.unsorted = true;
    job.reverse = false;
    job.values = best.values;
    job.indices = best.indices;
    if (team_is_well(&selection->team))
        team_check(&selection->team, akd_topk(selection->team.client, &job));
    selection->spare = selection->held;
    selection->held = best;
}

static bool take_candidates(void *context, int from, int end) {
    struct mpi_selection *selection = context;
    struct team *team = &selection->team;
    struct rank_winners *held = &selection->held;
    int64_t count = 0;
    for (int rank = from; rank < end; rank++)
        count = smaller(count + team->members[rank].count, selection->args->k);
    if (!team_receive(team, held->values + (size_t)held->count * selection->value_size,
                      (size_t)count * selection->value_size, from) ||
        !team_receive(team, held->indices + held->count, (size_t)count * sizeof(int64_t), from))
        return false;
    held->count += count;
    if (held->count > selection->args->k)
        keep_best(selection, held->values, held->indices, held->count, NULL);
    return true;
}

static bool give_candidates(void *context, int to) {
    struct mpi_selection *selection = context;
    size_t count = (size_t)selection->held.count;
    return team_send(&selection->team, selection->held.values, count * selection->value_size, to) &&
           team_send(&selection->team, selection->held.indices, count * sizeof(int64_t), to);
}

static struct rank_winners take_room(struct mpi_selection *selection) {
    int64_t room = smaller(2 * selection->args->k, selection->team.total);
    return (struct rank_winners){team_take(&selection->team, room, selection->value_size),
                                 team_take(&selection->team, room, sizeof(int64_t)), 0};
}

/* Ranks with no elements may have no ids either, so this is not in the request. */
static bool agree_on_ids(struct team *team, const akd_topk_args *args) {
    int any_has_ids = args->ids != NULL;
    if (team_check_mpi(
            team, MPI_Allreduce(MPI_IN_PLACE, &any_has_ids, 1, MPI_INT, MPI_LOR, team->comm)) &&
        any_has_ids && !args->ids && team->self.count > 0)
        team_fail(team, AKD_BAD_ARGUMENT, "`ids` is NULL, but another rank gives them");
    return team_agree(team);
}

static bool select_locally(struct mpi_selection *selection) {
    struct team *team = &selection->team;
    const akd_topk_args *args = selection->args;
    if (args->k > team->total)
        team_fail(team, AKD_BAD_ARGUMENT,
                  "k is %" PRId64 ", but the ranks have only %" PRId64 " elements", args->k,
                  team->total);
    selection->value_size = akd_type_size(args->input.type);
    selection->held = take_room(selection);
    selection->spare = take_room(selection);
    keep_best(selection, args->input.data, args->ids, team->self.count, args->profile);
    if (!agree_on_ids(team, args))
        return false;
    for (int64_t at = 0; at < selection->held.count && !args->ids; at++)
        selection->held.indices[at] += team->first;
    return true;
}

static void select_top(struct mpi_selection *selection) {
    struct team *team = &selection->team;
    check_arguments(team, selection->args);
    if (!team_meet(team) || !select_locally(selection) ||
        !team_fold(team, &(struct fold){take_candidates, give_candidates}, selection) ||
        !team_agree(team))
        return;
    akd_topk_args job = *selection->args;
    struct rank_winners winners = selection->held;
    if (!team_broadcast(team, winners.values, (size_t)job.k * selection->value_size) ||
        !team_broadcast(team, winners.indices, (size_t)job.k * sizeof(int64_t)))
        return;
    job.size = sizeof job;
    job.profile = NULL;
    job.input = akd_vector(job.input.type, winners.values, job.k);
    job.ids = winners.indices;
    team_check(team, akd_topk(team->client, &job));
    team_agree(team);
}

akd_status akd_mpi_topk(akd_client *client, MPI_Comm comm, const akd_topk_args *args) {
    struct mpi_selection selection = {0};
    struct struct_room room;
    if (team_open(&selection.team, client, comm)) {
        selection.args = read_arguments(&selection.team, STRUCT_TYPE(akd_topk_args), args, &room);
        select_top(&selection);
    }
    return team_close(&selection.team);
}
