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

/* `keep_rows` is for text. */
void input_load(struct loaded_input *input, struct akctl_session *session,
                struct file_source *source, bool keep_rows);
/* The same, for an input whose table the caller has opened. */
void input_read_table(struct loaded_input *input);
void input_release(struct loaded_input *input);

#endif
