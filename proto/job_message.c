#include "job_message.h"

#include <stdio.h>
#include <string.h>

#include "job_check.h"

/* Leaving defaults out keeps a small job's message quick to pack and to parse. */
#define SET_UNLESS(message, field, value, usual) \
    ((message)->field = (value), (message)->has_##field = (message)->field != (usual))

void job_to_message(const struct job *job, const struct place places[PLACE_COUNT],
                    struct job_message *message) {
    Akd__Job *wire = &message->job;
    *wire = (Akd__Job)AKD__JOB__INIT;
    wire->operation = job->operation;
    wire->type = job->type;
    wire->length = job->length;
    SET_UNLESS(wire, flags, job->flags, 0);
    SET_UNLESS(wire, outer, job->outer, 1);
    SET_UNLESS(wire, inner, job->inner, 1);
    SET_UNLESS(wire, outer_stride, job->outer_stride, job->length * job->inner);
    SET_UNLESS(wire, stride, job->stride, job->inner);
    SET_UNLESS(wire, inner_stride, job->inner_stride, 1);
    SET_UNLESS(wire, ragged_rows, job->ragged_rows, 0);
    SET_UNLESS(wire, k, job->k, 0);
    SET_UNLESS(wire, payload_size, job->payload_size, 0);
    SET_UNLESS(wire, index_type, job->index_type, 0);
    SET_UNLESS(wire, reduction, job->reduction, 0);
    SET_UNLESS(wire, result_type, job->result_type, 0);
    SET_UNLESS(wire, payload_type, job->payload_type, 0);
    SET_UNLESS(wire, initial, job->initial, 0);
    SET_UNLESS(wire, profile, job->profiled, false);
    SET_UNLESS(wire, resident_slots, job->resident_slots, 0);
    SET_UNLESS(wire, written_slots, job->written_slots, 0);
    if (job->extras) {
        wire->n_numbers = (size_t)job->extras->count;
        wire->numbers = (int64_t *)job->extras->numbers;
        wire->text = (char *)job->extras->text;
    }

    wire->operands = message->operand_list;
    for (uint32_t slot = 0; slot < PLACE_COUNT; slot++) {
        if (!places[slot].buffer)
            continue;
        Akd__Operand *operand = &message->operands[slot];
        *operand = (Akd__Operand)AKD__OPERAND__INIT;
        operand->slot = slot;
        operand->buffer = places[slot].buffer;
        SET_UNLESS(operand, offset, places[slot].offset, 0);
        wire->operands[wire->n_operands++] = operand;
    }
}

static akd_status read_places(const Akd__Job *message, struct place places[PLACE_COUNT],
                              struct failure *failure) {
    memset(places, 0, PLACE_COUNT * sizeof *places);
    for (size_t at = 0; at < message->n_operands; at++) {
        const Akd__Operand *operand = message->operands[at];
        if (operand->slot >= PLACE_COUNT)
            return fail(failure, AKD_BAD_ARGUMENT, "slot %u is unknown: the last is %d",
                        operand->slot, PLACE_COUNT - 1);
        if (places[operand->slot].buffer)
            return fail(failure, AKD_BAD_ARGUMENT, "slot %u is given twice", operand->slot);
        places[operand->slot] = (struct place){operand->buffer, operand->offset};
    }
    return AKD_OK;
}

static akd_status read_extras(const Akd__Job *message, struct job_extras *extras,
                              struct failure *failure) {
    const char *text = message->text ? message->text : "";
    if (message->n_numbers > JOB_MAX_NUMBERS || strlen(text) > JOB_MAX_TEXT)
        return fail(failure, AKD_LIMIT,
                    "a job may have %d numbers and %d bytes of text, and no more", JOB_MAX_NUMBERS,
                    JOB_MAX_TEXT);
    *extras = (struct job_extras){.count = (int)message->n_numbers};
    for (int at = 0; at < extras->count; at++)
        extras->numbers[at] = message->numbers[at];
    memcpy(extras->text, text, strlen(text) + 1);
    return AKD_OK;
}

akd_status job_from_message(const Akd__Job *message, struct job *job, struct job_extras *extras,
                            struct place places[PLACE_COUNT], struct failure *failure) {
    /* This may wrap, but then job_check refuses the shape. */
    int64_t packed = (int64_t)((uint64_t)message->length * (uint64_t)message->inner);
    *job = (struct job){
        .operation = (enum operation)message->operation,
        .flags = message->flags,
        .type = (akd_type)message->type,
        .index_type = (akd_type)message->index_type,
        .result_type = (akd_type)message->result_type,
        .payload_type = (akd_type)message->payload_type,
        .reduction = (akd_reduction)message->reduction,
        .outer = message->outer,
        .length = message->length,
        .inner = message->inner,
        .outer_stride = message->has_outer_stride ? message->outer_stride : packed,
        .stride = message->has_stride ? message->stride : message->inner,
        .inner_stride = message->has_inner_stride ? message->inner_stride : 1,
        .ragged_rows = message->ragged_rows,
        .k = message->k,
        .payload_size = message->payload_size,
        .initial = message->initial,
        .profiled = message->profile,
        .resident_slots = message->resident_slots,
        .written_slots = message->written_slots,
    };
    if (job_message_has_extras(message)) {
        TRY(read_extras(message, extras, failure));
        job->extras = extras;
    }
    TRY(read_places(message, places, failure));
    return job_check(job, failure);
}

void profile_to_message(const struct profile *profile, const char *device, const char *reason,
                        struct profile_message *message) {
    Akd__Profile *wire = &message->profile;
    *wire = (Akd__Profile)AKD__PROFILE__INIT;
    wire->device = (char *)device;
    wire->reason = (char *)reason;
    wire->queued_ns = profile->queued_ns;
    wire->copy_ns = profile->copy_ns;
    wire->run_ns = profile->run_ns;
    wire->busy_ns = profile->busy_ns;
    wire->launches = profile->launches;
    wire->traffic_bytes = profile->traffic_bytes;
    wire->workspace_bytes = profile->workspace_bytes;
    wire->batch = profile->batch;
    wire->has_wants_restart = wire->wants_restart = profile->wants_restart;
    wire->kernels = message->kernel_list;
    for (; wire->n_kernels < profile->kernel_count; wire->n_kernels++) {
        const struct kernel_time *time = &profile->kernels[wire->n_kernels];
        Akd__Kernel *kernel = wire->kernels[wire->n_kernels] = &message->kernels[wire->n_kernels];
        *kernel = (Akd__Kernel)AKD__KERNEL__INIT;
        kernel->name = (char *)time->name;
        kernel->launches = time->launches;
        kernel->ns = time->ns;
    }
}

void profile_from_message(const Akd__Profile *message, struct profile *profile) {
    *profile = (struct profile){.queued_ns = message->queued_ns,
                                .copy_ns = message->copy_ns,
                                .run_ns = message->run_ns,
                                .busy_ns = message->busy_ns,
                                .launches = message->launches,
                                .traffic_bytes = message->traffic_bytes,
                                .workspace_bytes = message->workspace_bytes,
                                .batch = message->batch,
                                .wants_restart = message->wants_restart};
    for (size_t at = 0; at < message->n_kernels && at < PROFILE_MAX_KERNELS; at++) {
        struct kernel_time *time = &profile->kernels[profile->kernel_count++];
        snprintf(time->name, sizeof time->name, "%s", message->kernels[at]->name);
        time->launches = message->kernels[at]->launches;
        time->ns = message->kernels[at]->ns;
    }
}

static Akd__Empty empty = AKD__EMPTY__INIT;

#define REQUEST(kind, field, value)                                     \
    ((Akd__Request){PROTOBUF_C_MESSAGE_INIT(&akd__request__descriptor), \
                    .kind_case = AKD__REQUEST__KIND_##kind, .field = (value)})

Akd__Request add_buffer_request(void) {
    return REQUEST(ADD_BUFFER, add_buffer, &empty);
}

Akd__Request drop_buffer_request(uint64_t buffer) {
    return REQUEST(DROP_BUFFER, drop_buffer, buffer);
}

Akd__Request cancel_request(uint64_t job) {
    return REQUEST(CANCEL, cancel, job);
}

Akd__Request job_request(Akd__Job *job) {
    return REQUEST(JOB, job, job);
}

Akd__Request question_request(Akd__Question *question) {
    return REQUEST(QUESTION, question, question);
}

Akd__Question question_of_kind(Akd__Question__KindCase kind) {
    Akd__Question question = AKD__QUESTION__INIT;
    question.kind_case = kind;
    question.status = &empty; /* the kinds share a union */
    return question;
}

akd_status weight_check(int64_t weight, struct failure *failure) {
    if (weight < 1 || weight > MAX_WEIGHT)
        return fail(failure, AKD_BAD_ARGUMENT, "weight is %lld, but must be from 1 to %d",
                    (long long)weight, MAX_WEIGHT);
    return AKD_OK;
}

akd_status device_name_copy(char copy[DEVICE_NAME_SIZE], const char *name,
                            struct failure *failure) {
    for (int at = 0; at < DEVICE_NAME_SIZE; at++) {
        copy[at] = (char)(name[at] >= 'A' && name[at] <= 'Z' ? name[at] - 'A' + 'a' : name[at]);
        if (!name[at])
            return AKD_OK;
    }
    return fail(failure, AKD_NO_DEVICE,
                "\"%.*s...\" is too long to name a device: the limit is %d bytes", DEVICE_NAME_SIZE,
                name, DEVICE_NAME_SIZE - 1);
}

Akd__Reply reply_to(uint64_t id, const struct failure *failure) {
    Akd__Reply reply = AKD__REPLY__INIT;
    reply.id = id;
    if (failure && failure->status != AKD_OK) {
        SET_UNLESS(&reply, status, public_status(failure->status), AKD_OK);
        reply.has_not_offered = reply.not_offered = failure->status == STATUS_NOT_OFFERED;
        reply.message = (char *)failure->message;
    }
    return reply;
}

akd_status reply_status(const Akd__Reply *reply, struct failure *failure) {
    failure->status = AKD_OK;
    if (reply->status != AKD_OK)
        failure_set(failure, reply->not_offered ? STATUS_NOT_OFFERED : (akd_status)reply->status,
                    "%s", reply->message ? reply->message : "");
    return failure->status;
}
