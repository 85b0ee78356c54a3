/* Each rank gives its stretch of the array to an accumulator, whose saved states fold into rank 0.
 * That follows the one-machine order of a float sum, wherever the stretches begin. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"

struct reduction {
    struct team team;
    akd_accumulator *accumulator;
    akd_accumulator_state state;
    size_t result_size;
};

/* A short stretch runs no job, but a device that cannot is still an error. */
static bool try_device(struct team *team, const akd_reduce_args *args) {
    uint64_t initial = 0, result;
    akd_reduce_args job = *args;
    job.size = sizeof job;
    job.profile = NULL;
    job.input = akd_vector(args->input.type, NULL, 0);
    job.initial = &initial;
    job.output = &result;
    return team_check(team, akd_reduce(team->client, &job));
}

static bool prepare(struct reduction *reduction, const akd_reduce_args *args) {
    struct team *team = &reduction->team;
    if (!check_job(team, args) || !check_array(team, args->output, 1, 1, "output") ||
        !try_device(team, args) ||
        !team_check(team, akd_accumulator_open(team->client, args, &reduction->accumulator)))
        return false;
    akd_type type = args->input.type;
    akd_type result =
        args->result_type ? args->result_type : akd_result_type(args->reduction, type);
    reduction->result_size = akd_type_size(result);

    char initial[32] = "";
    if (args->initial) {
        bool accumulates = args->reduction == AKD_SUM || args->reduction == AKD_PROD;
        uint64_t bits = 0;
        memcpy(&bits, args->initial, akd_type_size(accumulates ? result : type));
        snprintf(initial, sizeof initial, ", initial 0x%" PRIx64, bits);
    }
    snprintf(team->self.request, REQUEST_SIZE, "the %s of %s as %s%s%s%s",
             akd_reduction_name(args->reduction), akd_type_name(type), akd_type_name(result),
             word_if(args->skip_nan, ", skip_nan"), word_if(args->wrap, ", wrap"), initial);
    return true;
}

static bool take_state(void *context, int from, int end) {
    (void)end;
    struct reduction *reduction = context;
    if (!team_receive(&reduction->team, &reduction->state, sizeof reduction->state, from))
        return false;
    /* If the sender failed, its own error is the one to tell. */
    static const akd_accumulator_state none;
    if (memcmp(&reduction->state, &none, sizeof none) == 0) {
        akd_accumulator_close(reduction->accumulator);
        reduction->accumulator = NULL;
    }
    if (reduction->accumulator && team_is_well(&reduction->team))
        team_check(&reduction->team,
                   akd_accumulator_add_saved(reduction->accumulator, &reduction->state));
    return true;
}

static bool give_state(void *context, int to) {
    struct reduction *reduction = context;
    reduction->state = (akd_accumulator_state){0};
    if (reduction->accumulator && team_is_well(&reduction->team))
        team_check(&reduction->team,
                   akd_accumulator_save(reduction->accumulator, &reduction->state));
    return team_send(&reduction->team, &reduction->state, sizeof reduction->state, to);
}

static void reduce(struct reduction *reduction, const akd_reduce_args *args) {
    struct team *team = &reduction->team;
    struct struct_room room;
    args = read_arguments(team, STRUCT_TYPE(akd_reduce_args), args, &room);
    prepare(reduction, args);
    if (!team_meet(team))
        return;
    if (team_check(team, akd_accumulator_seek(reduction->accumulator, team->first)))
        team_check(team,
                   akd_accumulator_add(reduction->accumulator, args->input.data, team->self.count));
    if (!team_fold(team, &(struct fold){take_state, give_state}, reduction))
        return;
    uint64_t result = 0;
    if (team->rank == 0 && reduction->accumulator && team_is_well(team))
        team_check(team, akd_accumulator_result(reduction->accumulator, &result));
    if (team_agree(team) && team_broadcast(team, &result, sizeof result))
        memcpy(args->output, &result, reduction->result_size);
}

akd_status akd_mpi_reduce(akd_client *client, MPI_Comm comm, const akd_reduce_args *args) {
    struct reduction reduction = {0};
    if (team_open(&reduction.team, client, comm))
        reduce(&reduction, args);
    akd_accumulator_close(reduction.accumulator);
    return team_close(&reduction.team);
}
