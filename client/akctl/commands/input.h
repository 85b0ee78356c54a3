/* A whole input in memory, for the commands that cannot stream. */
#ifndef AKCTL_INPUT_H
#define AKCTL_INPUT_H

#include "files/binary.h"
#include "session.h"
#include "table/table.h"

struct loaded_input {
    struct array array;
    /* The data lies in one of these, or in a buffer of the session's. */
    struct bytes grown; /* from a pipe of unknown length */
    struct table table;
};

/* Of a table, the array is the first column that is wanted. If that is text, it has only a shape.
 */
void input_load(struct loaded_input *input, struct akctl_session *session,
                struct file_source *source);
void input_release(struct loaded_input *input);

#endif
