/* The two halves of sort. Each keeps within `memory`, by spilling sorted runs if it must. */
#ifndef AKCTL_SORTING_H
#define AKCTL_SORTING_H

#include "files/binary.h"
#include "files/output.h"
#include "session.h"
#include "table/table.h"

/* Writes the table's whole rows. */
void sort_rows(struct akctl_session *session, struct table *table, int64_t memory,
               struct file_sink *sink);

/* These write values alone: those of a table's one column, or of a .npy or raw file. */
void sort_column(struct akctl_session *session, struct table *table, int64_t memory,
                 struct output_file *output);
void sort_binary(struct akctl_session *session, struct file_source *source, int64_t memory,
                 struct output_file *output);
/* For those, in memory. The direction is that of the session's options. */
void sort_values(struct akctl_session *session, const struct rows *rows, akd_type type,
                 const void *values, void *sorted);

#endif
