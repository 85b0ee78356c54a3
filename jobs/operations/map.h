/* What libakd and the back ends need to know of map and mapreduce.
 *
 * The job's text is the variables' names, each followed by a space, then a ';' and the expression.
 * Each variable has two numbers: its type plus 256 times its kind, and a scalar's bits. The arrays
 * are contiguous, and are the job's inputs. With no array, the
 * first input only gives the length. */
#ifndef AKD_OPERATIONS_MAP_H
#define AKD_OPERATIONS_MAP_H

#include "expression/expression.h"
#include "job.h"

/* Starts a job that points to `extras`. Then add its variables, and last the expression. */
void map_begin(struct job *job, enum operation operation, int64_t length,
               struct job_extras *extras);
akd_status map_add_array(struct job *job, struct job_extras *extras, const char *name,
                         akd_type type, const void *data, struct failure *failure);
akd_status map_add_scalar(struct job_extras *extras, const char *name, enum variable_kind kind,
                          akd_type type, uint64_t bits, struct failure *failure);
akd_status map_add_expression(struct job_extras *extras, const char *text, struct failure *failure);

/* For a mapreduce, the expression keeps its own type. */
akd_status map_parse(const struct job *job, struct expression *expression, struct failure *failure);

/* The reduction that a mapreduce does, of an expression of that type. It has no operands. */
struct job map_reduction(const struct job *job, akd_type type);

#endif
