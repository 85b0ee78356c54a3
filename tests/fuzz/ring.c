/* One queue of a ring, between an honest writer and an honest reader, while a third party damages
 * its memory. Until that happens, every message must arrive once, whole and in order. */
#include "ring.h"

#include "akd.pb-c.h"
#include "fuzz.h"

struct trial {
    struct ring writer, reader;
    struct channel channel;
    uint64_t written, read; /* messages */
    bool damaged;
};

static char letter_of(uint64_t id) {
    return (char)('a' + id % 26);
}

static void write_message(struct trial *trial, size_t length) {
    char text[RING_MAX_MESSAGE + 1] = {0};
    Akd__Reply reply = AKD__REPLY__INIT;
    reply.id = trial->written << 16 | length;
    reply.message = memset(text, letter_of(trial->written), length);
    bool has_room = ring_write(&trial->writer, &reply.base, 0);
    REQUIRE(has_room || trial->damaged || trial->written > trial->read ||
            akd__reply__get_packed_size(&reply) > RING_MAX_MESSAGE);
    trial->written += has_room;
}

static void read_message(struct trial *trial) {
    ProtobufCMessage *message;
    struct failure failure;
    akd_status status =
        ring_next(&trial->reader, &trial->channel, &akd__reply__descriptor, &message, &failure);
    if (status != AKD_OK && status != AKD_PENDING)
        require_sentence(&failure);
    if (trial->damaged)
        return;
    REQUIRE(status == (trial->read < trial->written ? AKD_OK : AKD_PENDING));
    if (status != AKD_OK)
        return;
    const Akd__Reply *reply = (Akd__Reply *)message;
    REQUIRE(reply->id >> 16 == trial->read && strlen(reply->message) == (uint16_t)reply->id);
    REQUIRE(strspn(reply->message, (char[]){letter_of(trial->read), 0}) == (uint16_t)reply->id);
    trial->read++;
}

static void damage(struct trial *trial, uint64_t choice, struct input *input) {
    struct ring_queue *queue = trial->reader.in;
    uint32_t value = (uint32_t)take_number(input, 4), position = trial->reader.read;
    trial->damaged = true;
    if (choice == 0)
        queue->written = position + value;
    else if (choice == 1)
        queue->read = trial->writer.written - value;
    else if (choice == 2)
        queue->alarm = value;
    else /* the next message's length, or its bytes */
        memcpy(&queue->bytes[(position + 4 * (choice - 3)) % RING_QUEUE_BYTES], &value,
               sizeof value);
}

static void act(struct trial *trial, struct input *input) {
    uint64_t code = take_number(input, 1), choice = code / 4;
    if (code % 4 == 0) {
        size_t length = take_number(input, 2) % (RING_MAX_MESSAGE + 1);
        for (uint64_t count = 0; count <= choice % 20; count++)
            write_message(trial, length);
        ring_take_alarm(&trial->writer);
    } else if (code % 4 == 1) {
        for (uint64_t count = 0; count <= choice % 20; count++)
            read_message(trial);
    } else if (code % 4 == 2) {
        bool is_empty = ring_set_alarm(&trial->reader, RING_DOORBELL);
        REQUIRE(trial->damaged || is_empty == (trial->read == trial->written));
    } else {
        damage(trial, choice, input);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    /* Shortly before the positions wrap round. */
    uint32_t start = -(uint32_t)take_number(&input, 1) * 64;
    static struct ring_queue queue;
    memset(&queue, 0, sizeof queue);
    queue.written = queue.read = start;
    struct trial trial = {.writer = {.out = &queue, .written = start, .read_by_peer = start},
                          .reader = {.in = &queue, .read = start}};
    channel_open(&trial.channel, -1, 0);
    while (input.size > 0)
        act(&trial, &input);
    channel_close(&trial.channel);
    return 0;
}
