#include "questions.h"

#include <stdlib.h>
#include <unistd.h>

#include "last_error.h"

struct asking {
    struct request request;
    struct daemon_answer answer;
};

static void keep_answer(struct request *request, const Akd__Reply *reply, int *descriptor) {
    struct daemon_answer *answer = &((struct asking *)request)->answer;
    answer->descriptor = *descriptor;
    *descriptor = -1;
    if (!reply->answer)
        return;
    uint8_t *bytes = malloc(akd__answer__get_packed_size(reply->answer) + 1);
    if (bytes)
        answer->content = akd__answer__unpack(NULL, akd__answer__pack(reply->answer, bytes), bytes);
    free(bytes);
    if (!answer->content)
        failure_set(&request->outcome, AKD_NO_MEMORY, "there is no memory for akd's reply");
}

akd_status ask(akd_client *client, bool for_work, Akd__Question question, int descriptor,
               struct daemon_answer *answer, struct failure *failure) {
    TRY(check_given(client, "client", failure));
    Akd__Request message = question_request(&question);
    struct asking asking = {.request.read_reply = keep_answer, .answer.descriptor = -1};
    session_lock(&client->session);
    akd_status status =
        session_ask(&client->session, for_work, &message, descriptor, &asking.request, failure);
    session_unlock(&client->session);
    /* A `put` that has stored its array has nothing to add. */
    if (status == AKD_OK && answer && !asking.answer.content && asking.answer.descriptor < 0 &&
        question.kind_case != AKD__QUESTION__KIND_PUT)
        status = fail(failure, AKD_PROTOCOL, "akd's reply holds no answer");
    if (status == AKD_OK && answer)
        *answer = asking.answer;
    else
        answer_free(&asking.answer);
    return status;
}

void answer_free(struct daemon_answer *answer) {
    akd__answer__free_unpacked(answer->content, NULL);
    if (answer->descriptor >= 0)
        close(answer->descriptor);
}
