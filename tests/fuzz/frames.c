/* What a client can send: bytes on a socket, cut into frames, parsed, checked as jobs and run. The
 * same bytes are also read as a named array's file. */
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "array_file.h"
#include "channel.h"
#include "fuzz.h"
#include "job_check.h"
#include "job_message.h"
#include "suite/random.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* akd passes each job on to a worker, which must come to the same sizes. */
static void require_same_in_worker(const struct job *job, const struct place *places) {
    struct job_message message;
    struct job again;
    struct job_extras extras;
    struct place places_again[PLACE_COUNT];
    job_to_message(job, places, &message);
    REQUIRE(job_from_message(&message.job, &again, &extras, places_again, &(struct failure){0}) ==
            AKD_OK);
    REQUIRE(job->input_count == again.input_count && job->output_count == again.output_count);
    FOR_EACH_OPERAND (slot, job)
        REQUIRE(job->operands[slot].bytes == again.operands[slot].bytes);
}

static void serve(const Akd__Request *request) {
    struct job job;
    struct job_extras extras;
    struct place places[PLACE_COUNT];
    struct failure failure;
    char device[DEVICE_NAME_SIZE];
    if (request->kind_case != AKD__REQUEST__KIND_JOB)
        return;
    const Akd__Job *message = request->job;
    if (job_from_message(message, &job, &extras, places, &failure) != AKD_OK ||
        job_check_timeout(message->timeout_seconds, &failure) != AKD_OK ||
        device_name_copy(device, message->device ? message->device : "", &failure) != AKD_OK) {
        require_sentence(&failure);
        return;
    }
    require_same_in_worker(&job, places);
    run_if_small(&job, request->id);
}

/* False once the connection is broken. */
static bool serve_all(struct channel *channel) {
    struct failure failure;
    akd_status status = channel_receive(channel, &failure);
    while (status == AKD_OK) {
        ProtobufCMessage *message;
        int descriptor;
        status = channel_next(channel, &akd__request__descriptor, &message, &descriptor, &failure);
        if (status == AKD_OK && descriptor >= 0)
            REQUIRE(close(descriptor) == 0);
        if (status == AKD_OK)
            serve((Akd__Request *)message);
    }
    if (status != AKD_PENDING)
        require_sentence(&failure);
    return status == AKD_PENDING;
}

static void send_piece(int socket, const uint8_t *bytes, size_t size, size_t descriptors) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(8 * sizeof(int))];
    } control = {{CMSG_LEN(descriptors * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    for (size_t at = 0; at < descriptors; at++)
        memcpy(control.bytes + CMSG_LEN(at * sizeof(int)), &(int){STDERR_FILENO}, sizeof(int));
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)bytes, size},
                            .msg_iovlen = 1,
                            .msg_control = descriptors ? &control : NULL,
                            .msg_controllen =
                                descriptors ? CMSG_SPACE(descriptors * sizeof(int)) : 0};
    REQUIRE(sendmsg(socket, &packet, 0) == (ssize_t)size);
}

static void describe_as_array(const uint8_t *data, size_t size) {
    Akd__Array *array;
    struct failure failure;
    if (array_file_describe((const char *)data, size, &array, &failure) == AKD_OK)
        akd__array__free_unpacked(array, NULL);
    else
        require_sentence(&failure);
}

static int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 24; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

/* The first byte says where the stream is cut in two, and the second how many descriptors go with
 * each piece. */
enum {
    PREFIX_BYTES = 2
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    describe_as_array(data, size);
    struct input input = {data, size};
    size_t cut = take_number(&input, 1), descriptors = take_number(&input, 1);
    cut = cut < input.size ? cut : input.size;
    int ends[2], open_before = descriptors ? open_descriptors() : 0;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct channel channel;
    channel_open(&channel, ends[0], FRAME_MAX_REQUEST);
    send_piece(ends[1], input.bytes, cut, descriptors % 8);
    if (serve_all(&channel)) {
        send_piece(ends[1], input.bytes + cut, input.size - cut, descriptors / 8 % 8);
        serve_all(&channel);
    }
    channel_close(&channel);
    close(ends[1]);
    REQUIRE(!descriptors || open_descriptors() == open_before);
    return 0;
}

static uint64_t telling_number(struct random *random, uint64_t old) {
    uint64_t power = UINT64_C(1) << random_below(random, 64);
    const uint64_t numbers[] = {(uint64_t)random_below(random, 4),
                                (uint64_t)random_below(random, 34),
                                power + (uint64_t)random_below(random, 3) - 1,
                                old ^ power,
                                old + (uint64_t)random_below(random, 3) - 1,
                                -old};
    return numbers[random_below(random, sizeof numbers / sizeof *numbers)];
}

static void change_number(Akd__Job *job, struct random *random) {
    const ProtobufCFieldDescriptor *field =
        &akd__job__descriptor.fields[random_below(random, akd__job__descriptor.n_fields)];
    char *value = (char *)job + field->offset;
    if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE ||
        field->label == PROTOBUF_C_LABEL_REPEATED) {
        if (job->n_numbers == 0)
            return;
        int64_t *number = &job->numbers[random_below(random, (int64_t)job->n_numbers)];
        *number = (int64_t)telling_number(random, (uint64_t)*number);
        return;
    }
    size_t bytes =
        field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_BOOL ? 4 : 8;
    uint64_t number = 0;
    memcpy(&number, value, bytes);
    number = telling_number(random, number);
    memcpy(value, &number, bytes);
    if (field->label == PROTOBUF_C_LABEL_OPTIONAL)
        *(protobuf_c_boolean *)((char *)job + field->quantifier_offset) = true;
}

/* A change of bytes rarely leaves a valid message, so most changes are to a job's numbers. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    const size_t start = PREFIX_BYTES + sizeof(struct frame_header);
    struct random random = {seed};
    Akd__Request *request = size > start && !random_one_in(&random, 4)
                                ? akd__request__unpack(NULL, size - start, data + start)
                                : NULL;
    size_t length = SIZE_MAX - start;
    if (request && request->kind_case == AKD__REQUEST__KIND_JOB) {
        change_number(request->job, &random);
        length = akd__request__get_packed_size(request);
    }
    if (start + length <= max_size) {
        struct frame_header header = {FRAME_MAGIC, 0, (uint32_t)length};
        memcpy(data + PREFIX_BYTES, &header, sizeof header);
        size = start + akd__request__pack(request, data + start);
    } else {
        size = LLVMFuzzerMutate(data, size, max_size);
    }
    akd__request__free_unpacked(request, NULL);
    return size;
}
