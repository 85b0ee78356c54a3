/* topk of a table, in bounded memory: as it is read, it is cut back to the best rows so far. */
#ifndef AKCTL_TOPK_ROWS_H
#define AKCTL_TOPK_ROWS_H

#include "files/output.h"
#include "session.h"

/* If the output is text, this writes the best rows to it, and the array has only a shape. */
struct array best_of_text(struct akctl_session *session, struct file_source *source,
                          struct output_file *output, int64_t **indices);

#endif
