/* What libakd and the back ends need to know of map and mapreduce.
 *
 * The job's text is the variables' names, each followed by a space, then a ';' and the expression.
 * Each variable has two numbers: its type plus 256 times its kind, and a scalar's bits. The arrays
 * are the job's inputs. They are contiguous, unless the numbers go on with a layout: a shape, and
 * then each array's strides. The first input has the map's shape and the strides of a contiguous
 * array, whatever its own layout. With no array, it only gives that shape. */
#ifndef AKD_OPERATIONS_MAP_H
#define AKD_OPERATIONS_MAP_H

#include "expression/expression.h"
#include "job.h"
#include "operations/map_layout.h"

/* Starts a job that points to `extras`. Then add its variables, and last the expression. */
void map_begin(struct job *job, enum operation operation, int64_t length,
               struct job_extras *extras);
akd_status map_add_array(struct job *job, struct job_extras *extras, const char *name,
                         akd_type type, const void *data, struct failure *failure);
akd_status map_add_scalar(struct job_extras *extras, const char *name, enum variable_kind kind,
                          akd_type type, uint64_t bits, struct failure *failure);
akd_status map_add_expression(struct job_extras *extras, const char *text, struct failure *failure);

/* These two may follow the expression. The first simplifies the layout, and replaces any other. */
void map_set_layout(struct job_extras *extras, struct map_layout *layout);
/* The rows of a mapreduce, which hold all its elements. */
void map_set_rows(struct job *job, int64_t outer, int64_t length, int64_t inner);

/* Of a checked job. */
void map_read_layout(const struct job *job, struct map_layout *layout);

/* For a mapreduce, the expression keeps its own type. */
akd_status map_parse(const struct job *job, struct expression *expression, struct failure *failure);

/* The reduction that a mapreduce does, of a contiguous map of that type. Of the operands, only the
 * offsets have data, and only the input is measured. */
struct job map_reduction(const struct job *job, akd_type type);

#endif
