#include "job_message.h"

#include <stdio.h>
#include <string.h>

#include "job_check.h"
#include "operations/matmul.h"
#include "operations/nearest.h"
#include "operations/ordering.h"

/* Leaving defaults out keeps a small job's message quick to pack and to parse. */
#define SET_UNLESS(message, field, value, usual) \
    ((message)->field = (value), (message)->has_##field = (message)->field != (usual))

/* Each place's slot on the wire. */
static const uint8_t wire_slots[PLACE_COUNT] = {1, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14, 12};

enum {
    MATMUL_NUMBERS = 8,
    NUMBERS_PER_MATRIX = 3
};

/* What the wire's `k` is: a parameter, the room in an output, or the second input's length. */
static int64_t *k_of(struct job *job) {
    if (job->operation == OPERATION_TOPK || job->operation == OPERATION_NEAREST)
        return &job->topk.k;
    return job->operation == OPERATION_RUNS || job->operation == OPERATION_UNIQUE
               ? &job->output->length
               : &job->input[1].length;
}

static akd_type *payload_type_of(struct job *job) {
    return &job->input[job->operation == OPERATION_NEAREST ? NEAREST_QUERIES : 1].type;
}

/* Where a matmul keeps each of its numbers: B's shape and strides, then alpha and beta. */
static void *matmul_number(struct job *job, size_t at) {
    struct operand *right = &job->input[MATMUL_RIGHT];
    return (void *[MATMUL_NUMBERS]){&right->outer,        &right->length,   &right->inner,
                                    &right->outer_stride, &right->stride,   &right->inner_stride,
                                    &job->matmul.alpha,   &job->matmul.beta}[at];
}

/* Where nearest keeps each of its numbers: the count of queries, and then the rows and strides of
 * each further matrix. */
static int64_t *nearest_number(struct job *job, size_t at) {
    if (at-- == 0)
        return &job->input[NEAREST_QUERIES].outer;
    struct operand *matrix = &job->input[NEAREST_MORE + at / NUMBERS_PER_MATRIX];
    return (int64_t *[]){&matrix->outer, &matrix->outer_stride,
                         &matrix->stride}[at % NUMBERS_PER_MATRIX];
}

/* The wire places B at its lowest address, and every other operand at its first element. */
static uint64_t wire_lead(const struct job *job, int place) {
    bool is_right = job->operation == OPERATION_MATMUL && place == SLOT_INPUT + MATMUL_RIGHT;
    return is_right ? (uint64_t)job->operands[place].lead : 0;
}

static void write_parameters(const struct job *job, struct job_message *message) {
    Akd__Job *wire = &message->job;
    wire->numbers = message->numbers;
    if (job->operation == OPERATION_MATMUL) {
        for (; wire->n_numbers < MATMUL_NUMBERS; wire->n_numbers++)
            memcpy(&wire->numbers[wire->n_numbers],
                   matmul_number((struct job *)job, wire->n_numbers), sizeof *wire->numbers);
    } else if (job->operation == OPERATION_NEAREST) {
        size_t count = 1 + NUMBERS_PER_MATRIX * (size_t)(nearest_matrix_count(job) - 1);
        for (; wire->n_numbers < count; wire->n_numbers++)
            wire->numbers[wire->n_numbers] = *nearest_number((struct job *)job, wire->n_numbers);
    } else if (job->operation == OPERATION_LEXSORT) {
        for (int key = 1; key < job->input_count; key++)
            wire->numbers[wire->n_numbers++] = job->input[key].type;
    } else if (job->operation == OPERATION_MERGE) {
        for (int run = 1; run < job->input_count; run++)
            wire->numbers[wire->n_numbers++] = job->input[run].length;
    } else if (job->operation != OPERATION_TOPK) {
        SET_UNLESS(wire, reduction, job->reduce.reduction, 0);
        SET_UNLESS(wire, initial, job->reduce.initial, 0);
    }
    if (job->extras) {
        wire->n_numbers = (size_t)job->extras->count;
        wire->numbers = (int64_t *)job->extras->numbers;
        wire->text = (char *)job->extras->text;
    }
}

void job_to_message(const struct job *job, const struct place places[PLACE_COUNT],
                    struct job_message *message) {
    const struct operand *input = job->input;
    Akd__Job *wire = &message->job;
    *wire = (Akd__Job)AKD__JOB__INIT;
    wire->operation = job->operation;
    wire->type = input->type;
    wire->length = input->length;
    SET_UNLESS(wire, flags, job->flags, 0);
    SET_UNLESS(wire, outer, input->outer, 1);
    SET_UNLESS(wire, inner, input->inner, 1);
    SET_UNLESS(wire, outer_stride, input->outer_stride, input->length * input->inner);
    SET_UNLESS(wire, stride, input->stride, input->inner);
    SET_UNLESS(wire, inner_stride, input->inner_stride, 1);
    SET_UNLESS(wire, ragged_rows, job->ragged_rows, 0);
    SET_UNLESS(wire, k, *k_of((struct job *)job), 0);
    SET_UNLESS(wire, payload_size, job->input[SORT_PAYLOAD].item_bytes, 0);
    SET_UNLESS(wire, payload_type, *payload_type_of((struct job *)job), 0);
    SET_UNLESS(wire, result_type, job->output->type, 0);
    SET_UNLESS(wire, index_type, job->output[OUTPUT_INDICES].type, 0);
    SET_UNLESS(wire, profile, job->profiled, false);
    write_parameters(job, message);
    FOR_EACH_OPERAND (slot, job) {
        wire->resident_slots |= (uint32_t)job->operands[slot].is_resident << wire_slots[slot];
        wire->written_slots |= (uint32_t)job->operands[slot].was_written << wire_slots[slot];
    }
    wire->has_resident_slots = wire->resident_slots != 0;
    wire->has_written_slots = wire->written_slots != 0;

    wire->operands = message->operand_list;
    for (int at = 0; at < PLACE_COUNT; at++) {
        if (!places[at].buffer)
            continue;
        Akd__Operand *operand = &message->operands[at];
        *operand = (Akd__Operand)AKD__OPERAND__INIT;
        operand->slot = wire_slots[at];
        operand->buffer = places[at].buffer;
        SET_UNLESS(operand, offset, places[at].offset - wire_lead(job, at), 0);
        wire->operands[wire->n_operands++] = operand;
    }
}

static akd_status read_places(const Akd__Job *message, const struct job *job,
                              struct place places[PLACE_COUNT], struct failure *failure) {
    memset(places, 0, PLACE_COUNT * sizeof *places);
    for (size_t at = 0; at < message->n_operands; at++) {
        const Akd__Operand *operand = message->operands[at];
        if (operand->slot >= PLACE_COUNT)
            return fail(failure, AKD_BAD_ARGUMENT, "slot %u is unknown: the last is %d",
                        operand->slot, PLACE_COUNT - 1);
        int place = 0;
        while (wire_slots[place] != operand->slot)
            place++;
        if (places[place].buffer)
            return fail(failure, AKD_BAD_ARGUMENT, "slot %u is given twice", operand->slot);
        places[place] = (struct place){operand->buffer, operand->offset + wire_lead(job, place)};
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

static akd_status read_parameters(const Akd__Job *message, struct job *job,
                                  struct job_extras *extras, struct failure *failure) {
    size_t count = message->n_numbers;
    switch (job->operation) {
    case OPERATION_TOPK:
        return AKD_OK;
    case OPERATION_MATMUL:
        if (count != MATMUL_NUMBERS)
            return fail(failure, AKD_BAD_ARGUMENT, "matmul needs %d numbers, and has %zu",
                        MATMUL_NUMBERS, count);
        for (size_t at = 0; at < count; at++)
            memcpy(matmul_number(job, at), &message->numbers[at], sizeof *message->numbers);
        return AKD_OK;
    case OPERATION_NEAREST:
        if (count % NUMBERS_PER_MATRIX != 1 || count / NUMBERS_PER_MATRIX > NEAREST_MAX_MORE)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "nearest takes one number, the count of queries, and %d for each of up to "
                        "%d further matrices",
                        NUMBERS_PER_MATRIX, NEAREST_MAX_MORE);
        job->input_count = NEAREST_MORE + (int)(count / NUMBERS_PER_MATRIX);
        for (size_t at = 0; at < count; at++)
            *nearest_number(job, at) = message->numbers[at];
        return AKD_OK;
    case OPERATION_LEXSORT:
        if (count >= JOB_MAX_INPUTS)
            return fail(failure, AKD_LIMIT, "lexsort takes %d keys, and no more", JOB_MAX_INPUTS);
        job->input_count = 1;
        for (const int64_t *type = message->numbers; count > 0; count--, type++)
            job->input[job->input_count++].type =
                (akd_type)((uint64_t)*type < UINT32_MAX ? *type : UINT32_MAX);
        return AKD_OK;
    case OPERATION_MERGE:
        if (count >= JOB_MAX_INPUTS)
            return fail(failure, AKD_LIMIT, "merge takes %d inputs, and no more", JOB_MAX_INPUTS);
        for (job->input_count = 1; job->input_count <= (int)count; job->input_count++)
            job->input[job->input_count].length = message->numbers[job->input_count - 1];
        return AKD_OK;
    default:
        job->reduce.reduction = (akd_reduction)message->reduction;
        job->reduce.initial = message->initial;
        job->extras = job_message_has_extras(message) ? extras : NULL;
        return job->extras ? read_extras(message, extras, failure) : AKD_OK;
    }
}

akd_status job_from_message(const Akd__Job *message, struct job *job, struct job_extras *extras,
                            struct place places[PLACE_COUNT], struct failure *failure) {
    /* This may wrap, but then job_check refuses the shape. */
    int64_t packed = (int64_t)((uint64_t)message->length * (uint64_t)message->inner);
    *job = (struct job){
        .operation = (enum operation)message->operation,
        .flags = message->flags,
        .ragged_rows = message->ragged_rows,
        .profiled = message->profile,
        .input[0] = {.type = (akd_type)message->type,
                     .outer = message->outer,
                     .length = message->length,
                     .inner = message->inner,
                     .outer_stride = message->has_outer_stride ? message->outer_stride : packed,
                     .stride = message->has_stride ? message->stride : message->inner,
                     .inner_stride = message->has_inner_stride ? message->inner_stride : 1},
        .input[SORT_PAYLOAD].item_bytes = message->payload_size,
        .output = {{.type = (akd_type)message->result_type},
                   {.type = (akd_type)message->index_type}},
    };
    *k_of(job) = message->k;
    *payload_type_of(job) = (akd_type)message->payload_type;
    for (enum slot slot = SLOT_INPUT; message->resident_slots && slot < SLOT_COUNT; slot++) {
        job->operands[slot].is_resident = message->resident_slots >> wire_slots[slot] & 1;
        job->operands[slot].was_written = message->written_slots >> wire_slots[slot] & 1;
    }
    TRY(read_parameters(message, job, extras, failure));
    TRY(job_check(job, failure));
    return read_places(message, job, places, failure);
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

Akd__Request unsent_job_request(Akd__UnsentJob *job) {
    return REQUEST(UNSENT_JOB, unsent_job, job);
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
