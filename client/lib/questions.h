/* Asking the daemon anything but a job. */
#ifndef AKD_QUESTIONS_H
#define AKD_QUESTIONS_H

#include "client.h"

/* The asker's own: a visitor may not run under the session's lock. */
struct daemon_answer {
    Akd__Answer *content; /* NULL if the reply had none */
    int descriptor;       /* or -1 */
};

/* Sends `descriptor` too, unless it is -1. `for_work` is as for `dial`. `answer` may be NULL, and
 * needs freeing only after a success. */
akd_status ask(akd_client *client, bool for_work, Akd__Question question, int descriptor,
               struct daemon_answer *answer, struct failure *failure);
void answer_free(struct daemon_answer *answer);

#endif
