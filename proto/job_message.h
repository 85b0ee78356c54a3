/* Jobs and their outcomes, to and from protobuf messages. */
#ifndef AKD_JOB_MESSAGE_H
#define AKD_JOB_MESSAGE_H

#include "akd.pb-c.h"
#include "failure.h"
#include "job.h"

/* A job's commit word has the place after its operands'. */
enum {
    PLACE_COMMIT = SLOT_COUNT,
    PLACE_COUNT
};

enum {
    DEVICE_NAME_SIZE = 32,
    CLIENT_NAME_SIZE = 64,
    USUAL_WEIGHT = 100,
    MAX_WEIGHT = 10000
};

/* Where an operand lies in a connection's buffers. Buffer 0 means that it is absent. */
struct place {
    uint64_t buffer, offset;
};

/* A Job message and all that it points to. It must not move. */
struct job_message {
    Akd__Job job;
    Akd__Operand operands[PLACE_COUNT];
    Akd__Operand *operand_list[PLACE_COUNT];
    int64_t numbers[JOB_MAX_NUMBERS];
};

void job_to_message(const struct job *job, const struct place places[PLACE_COUNT],
                    struct job_message *message);
/* Whether job_from_message will need room for extras. */
static inline bool job_message_has_extras(const Akd__Job *message) {
    return message->n_numbers > 0 || message->text;
}

/* The job has no operands yet, and has passed job_check. */
akd_status job_from_message(const Akd__Job *message, struct job *job, struct job_extras *extras,
                            struct place places[PLACE_COUNT], struct failure *failure);

enum {
    REASON_SIZE = 128
};

/* Likewise. It points into the profile and both strings. */
struct profile_message {
    Akd__Profile profile;
    Akd__Kernel kernels[PROFILE_MAX_KERNELS];
    Akd__Kernel *kernel_list[PROFILE_MAX_KERNELS];
};

void profile_to_message(const struct profile *profile, const char *device, const char *reason,
                        struct profile_message *message);
void profile_from_message(const Akd__Profile *message, struct profile *profile);

Akd__Request add_buffer_request(void);
Akd__Request drop_buffer_request(uint64_t buffer);
Akd__Request cancel_request(uint64_t job);
Akd__Request job_request(Akd__Job *job);
Akd__Request unsent_job_request(Akd__UnsentJob *job);
Akd__Request question_request(Akd__Question *question);

/* It holds an Empty, until the caller gives it what its kind holds. */
#define QUESTION_OF_KIND(kind) question_of_kind(AKD__QUESTION__KIND_##kind)
Akd__Question question_of_kind(Akd__Question__KindCase kind);

akd_status weight_check(int64_t weight, struct failure *failure);

/* In lower case, so that "CPU" names `cpu`. */
akd_status device_name_copy(char copy[DEVICE_NAME_SIZE], const char *name, struct failure *failure);

/* `failure` may be NULL for a success, and must outlive the reply. */
Akd__Reply reply_to(uint64_t id, const struct failure *failure);
akd_status reply_status(const Akd__Reply *reply, struct failure *failure);

#endif
