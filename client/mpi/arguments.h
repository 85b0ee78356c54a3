/* The checks that all three operations make of their arguments. Each notes its failure in the team,
 * and gives false. */
#ifndef AKD_MPI_ARGUMENTS_H
#define AKD_MPI_ARGUMENTS_H

#include "../lib/structs.h"
#include "team.h"

FIRST_RELEASE(akd_mpi_sort_args, range);

/* As struct_read. */
const void *read_arguments(struct team *team, struct struct_type type, const void *args,
                           struct struct_room *room);

/* For what read_arguments gave, of a struct that begins with AKD_JOB_FIELDS. It sets the team's
 * `self.count`. */
bool check_job(struct team *team, const void *args);

/* For an array that must be there unless it is empty. */
bool check_array(struct team *team, const void *data, int64_t count, size_t alignment,
                 const char *name);
bool check_count(struct team *team, int64_t count, const char *name);

/* For the words of a request. */
static inline const char *word_if(bool condition, const char *word) {
    return condition ? word : "";
}

#endif
