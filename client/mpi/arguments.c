#include "arguments.h"

#include <inttypes.h>

#include "../lib/array_check.h"

/* libakd's limit on one job. */
#define MAX_COUNT (INT64_C(1) << 40)

struct mpi_job_fields {
    AKD_JOB_FIELDS;
};

bool check_array(struct team *team, const void *data, int64_t count, size_t alignment,
                 const char *name) {
    if (count > 0 && !data)
        return team_fail(team, AKD_BAD_ARGUMENT, "`%s` is NULL", name);
    return count == 0 || (uintptr_t)data % alignment == 0 ||
           team_fail(team, AKD_BAD_ARGUMENT, "`%s` is not aligned to %zu bytes", name, alignment);
}

bool check_count(struct team *team, int64_t count, const char *name) {
    return (count >= 0 && count <= MAX_COUNT) ||
           team_fail(team, AKD_BAD_ARGUMENT, "%s is %" PRId64 ", but must be from 0 to 2^40", name,
                     count);
}

const void *read_arguments(struct team *team, struct struct_type type, const void *args,
                           struct struct_room *room) {
    struct failure failure;
    args = struct_read(type, args, room, &failure);
    if (!args)
        team_fail(team, failure.status, "%s", failure.message);
    return args;
}

static bool check_input(struct team *team, const akd_array *input) {
    int64_t size = (int64_t)akd_type_size(input->type), count = 1;
    if (size == 0)
        return team_fail(team, AKD_BAD_TYPE, "the input's type %u is not a type", input->type);
    struct failure failure;
    if (array_check(input, "the input", &failure) != AKD_OK)
        return team_fail(team, failure.status, "%s", failure.message);
    bool has_gaps = false;
    for (int axis = input->rank; axis-- > 0; count *= input->shape[axis])
        has_gaps |=
            input->strided && input->shape[axis] > 1 && input->strides[axis] != count * size;
    if (has_gaps && count > 0)
        return team_fail(team, AKD_BAD_ARGUMENT, "the input must be contiguous, in C order");
    team->self.count = count;
    return check_array(team, input->data, count, (size_t)size, "input.data");
}

bool check_job(struct team *team, const void *args) {
    if (!args || !check_array(team, team->client, 1, 1, "client"))
        return false;
    const struct mpi_job_fields *fields = args;
    if (rows_are_set(&fields->rows))
        return team_fail(team, AKD_BAD_ARGUMENT,
                         "`rows` is set, but the ranks' inputs make one flat array");
    return check_input(team, &fields->input);
}
