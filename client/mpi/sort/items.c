/* Keys and their values, side by side. */
#include <string.h>

#include "sorting.h"

struct items items_take(struct mpi_sorting *sorting, int64_t count) {
    return (struct items){team_take(&sorting->team, count, sorting->order.size),
                          team_take(&sorting->team, count, sorting->args->value_size)};
}

void items_copy(const struct mpi_sorting *sorting, struct items to, struct items from,
                int64_t count) {
    if (count > 0)
        memcpy(to.keys, from.keys, (size_t)count * sorting->order.size);
    if (count > 0 && sorting->args->value_size)
        memcpy(to.values, from.values, (size_t)count * sorting->args->value_size);
}

bool items_sort(struct mpi_sorting *sorting, struct items to, struct items from, int64_t count,
                akd_profile *profile) {
    const akd_mpi_sort_args *args = sorting->args;
    akd_client *client = sorting->team.client;
#define SHARED_FIELDS                                                                        \
    .device = args->device, .timeout = args->timeout, .profile = profile,                    \
    .interrupt = args->interrupt, .interrupt_context = args->interrupt_context,              \
    .input = akd_vector(args->input.type, from.keys, count), .descending = args->descending, \
    .nan_first = args->nan_first
    akd_sort_args alone = {.size = sizeof alone, SHARED_FIELDS, .output = to.keys};
    akd_sort_by_key_args paired = {.size = sizeof paired,
                                   SHARED_FIELDS,
                                   .values = from.values,
                                   .value_size = args->value_size,
                                   .sorted_keys = to.keys,
                                   .sorted_values = to.values};
#undef SHARED_FIELDS
    return team_is_well(&sorting->team) &&
           team_check(&sorting->team, args->value_size ? akd_sort_by_key(client, &paired)
                                                       : akd_sort(client, &alone));
}
