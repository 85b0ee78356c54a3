/* A stand-in card's streams and events. Work waits in its stream until an event that covers it is
 * asked about. Then either that work alone runs, with what it was told to follow, or all the other
 * streams run first. The two take turns. While a stream is captured, its work goes to a graph. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "card.h"
#include "clock.h"
#include "device/dialect/sim_link.h"

enum {
    ARGUMENT_BYTES = 4096 /* the most that a launch may have */
};

/* The moment when a stream has done that many pieces of work. */
struct mark {
    struct card_stream *stream;
    uint64_t count;
};

struct work {
    struct work *next;
    enum {
        COPY,
        FILL,
        LAUNCH,
        RECORD,
        FOLLOW,
        RELEASE,
        LOSE,
        HANG
    } kind;
    struct device_copy copy;
    uint8_t value;
    struct device_launch launch;
    struct device_argument arguments[GPU_MAX_ARGUMENTS];
    _Alignas(max_align_t) char values[ARGUMENT_BYTES];
    struct card_event *event;
    struct mark followed;
    int64_t hang_ns;
    uint64_t released;
};

/* Memory that a graph allocates in stream order is kept until the graph ends. */
struct card_graph {
    struct work *first, **end;
};

struct card_stream {
    struct card_stream *next;
    struct standin_card *card;
    struct work *first, **end;
    uint64_t queued, done;
    struct card_graph *capture; /* or NULL */
};

struct card_event {
    struct mark mark;
    bool timed, asked;
    int64_t time_ns;
};

static bool reach(struct standin_card *card, struct mark mark);

/* False if it cannot end yet. */
static bool run(struct standin_card *card, struct work *work) {
    struct failure failure = {0};
    if (work->kind == FOLLOW)
        return reach(card, work->followed);
    if (work->kind == HANG && !card->busy_until)
        card->busy_until = clock_ns() + work->hang_ns;
    if (work->kind == HANG && clock_ns() < card->busy_until)
        return false;
    if (work->kind == HANG)
        card->busy_until = 0, card->doomed = false;
    if (work->kind == COPY)
        sim_driver.copy(card->sim, QUEUE_COMPUTE, &work->copy, &failure);
    if (work->kind == FILL)
        sim_driver.fill(card->sim, work->copy.to, work->value, work->copy.bytes, &failure);
    if (work->kind == RELEASE)
        card_give_memory(card, work->released);
    if (work->kind == RECORD)
        work->event->time_ns = clock_ns();
    if (work->kind == LAUNCH && sim_driver.launch(card->sim, &work->launch, &failure) != AKD_OK)
        fprintf(stderr, "stand-in: %s\n", failure.message);
    if (work->kind == LOSE || failure.status != AKD_OK)
        card->error = STANDIN_ILLEGAL_ADDRESS;
    return true;
}

/* Once the context is lost, work is dropped. */
static bool reach(struct standin_card *card, struct mark mark) {
    for (struct card_stream *stream = mark.stream;
         stream && stream->first && stream->done < mark.count;) {
        struct work *work = stream->first;
        if (!card->error && !run(card, work))
            return false;
        if (!(stream->first = work->next))
            stream->end = &stream->first;
        stream->done++;
        free(work);
    }
    return true;
}

void card_refuse_capture(const struct standin_card *card) {
    for (const struct card_stream *stream = card->streams; stream; stream = stream->next)
        standin_require(!stream->capture, "nothing may allocate, load or wait during a capture");
}

static void note_wait(const struct standin_card *card) {
    card_refuse_capture(card);
    standin_counts()->waits++;
}

void card_finish(struct standin_card *card) {
    note_wait(card);
    for (struct card_stream *stream = card->streams; stream; stream = stream->next)
        while (!reach(card, (struct mark){stream, stream->queued}))
            nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
}

static struct card_stream *new_stream(struct standin_card *card) {
    struct card_stream *stream = malloc(sizeof *stream);
    standin_require(stream, "the host must have memory");
    *stream = (struct card_stream){.next = card->streams, .card = card, .end = &stream->first};
    return card->streams = stream;
}

/* The handles 0, 1 and 2 are the default streams, which are one here. */
static struct card_stream *find_stream(struct standin_card *card, struct card_stream *handle) {
    if ((uintptr_t)handle <= 2 && !card->default_stream)
        card->default_stream = new_stream(card);
    struct card_stream *stream = (uintptr_t)handle <= 2 ? card->default_stream : handle;
    standin_require(stream->card == card, "work goes on a stream of the current card");
    return stream;
}

static struct work *add_work(struct standin_card *card, struct card_stream *stream, unsigned kind) {
    stream = find_stream(card, stream);
    struct work *work = calloc(1, sizeof *work);
    standin_require(work, "the host must have memory");
    work->kind = kind;
    struct work ***end = stream->capture ? &stream->capture->end : &stream->end;
    **end = work;
    *end = &work->next;
    stream->queued += !stream->capture;
    return work;
}

int card_create_stream(struct card_stream **stream, bool non_blocking) {
    CARD_CALL;
    standin_require(non_blocking, "a stream must not wait for the default stream");
    if (!card->streams)
        standin_log("context %d", card->index);
    *stream = new_stream(card);
    return 0;
}

/* It runs no other stream's work. */
int card_synchronize(struct card_stream *stream) {
    CARD_CALL;
    note_wait(card);
    stream = find_stream(card, stream);
    while (!reach(card, (struct mark){stream, stream->queued}))
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    return card->error;
}

int card_allocate_in_order(uint64_t *address, size_t bytes, struct card_stream *stream) {
    CARD_CALL;
    find_stream(card, stream);
    standin_counts()->allocations_in_order++;
    return card_take_memory(card, address, bytes);
}

int card_release_in_order(uint64_t address, struct card_stream *stream) {
    CARD_CALL;
    add_work(card, stream, RELEASE)->released = address;
    return 0;
}

int card_destroy_stream(struct card_stream *stream) {
    __attribute__((cleanup(card_unlock))) struct standin_card *card = card_lock();
    card_finish(card);
    struct card_stream **link = &card->streams;
    while (*link && *link != stream)
        link = &(*link)->next;
    standin_require(*link, "a stream belongs to the card that made it");
    *link = stream->next;
    free(stream);
    standin_require(card->streams || !card->used_bytes,
                    "memory is freed before its card is closed");
    return card->error;
}

static struct device_address on_host(uint64_t address, size_t bytes) {
    void *memory = (void *)(uintptr_t)address;
    standin_require(card_is_pinned(memory, bytes), "a copy's host memory must be pinned");
    return (struct device_address){memory, 0};
}

int card_copy(enum copy_kind kind, uint64_t to, uint64_t from, size_t bytes,
              struct card_stream *stream) {
    CARD_CALL;
    ++*(kind == COPY_WITHIN_DEVICE ? &standin_counts()->commands : &standin_counts()->copies);
    add_work(card, stream, COPY)->copy = (struct device_copy){
        kind, kind == COPY_TO_HOST ? on_host(to, bytes) : card_locate(card, to, bytes),
        kind == COPY_TO_DEVICE ? on_host(from, bytes) : card_locate(card, from, bytes), bytes};
    return 0;
}

int card_fill(uint64_t to, uint8_t value, size_t bytes, struct card_stream *stream) {
    CARD_CALL;
    standin_counts()->commands++;
    struct work *work = add_work(card, stream, FILL);
    work->copy = (struct device_copy){.to = card_locate(card, to, bytes), .bytes = bytes};
    work->value = value;
    return 0;
}

/* Gives whether the launch is to run. */
static bool add_fault(struct standin_card *card, struct card_stream *stream) {
    char line[64];
    standin_take_fault(line, sizeof line);
    if (strcmp(line, "skip") == 0)
        return false;
    if (!*line || strcmp(line, "pass") == 0)
        return true;
    card->doomed = true;
    if (strcmp(line, "crash") == 0)
        raise(SIGKILL);
    else if (strcmp(line, "lose") == 0)
        add_work(card, stream, LOSE);
    else if (strcmp(line, "hang") == 0)
        add_work(card, stream, HANG)->hang_ns = INT64_MAX / 2;
    else if (strncmp(line, "hang ", strlen("hang ")) == 0)
        add_work(card, stream, HANG)->hang_ns =
            strtoll(line + strlen("hang "), NULL, 10) * NS_PER_MS;
    else
        standin_abort("a fault is lose, hang, hang MS, crash, skip or pass");
    return true;
}

/* The first two are the launch's place in its grid. */
static void copy_arguments(struct standin_card *card, struct work *work, void **arguments) {
    struct device_launch *launch = &work->launch;
    launch->first_block = *(uint32_t *)*arguments++;
    launch->grid_blocks = *(uint32_t *)*arguments++;
    launch->arguments = work->arguments;
    const u32 *sizes = ((const struct sim_kernel *)launch->kernel)->parameter_bytes;
    for (size_t at = 0, used = 0; sizes[at]; at++, launch->argument_count++) {
        struct device_argument *argument = &work->arguments[at];
        if (sizes[at] != SIM_BUFFER) {
            standin_require(used + sizes[at] <= ARGUMENT_BYTES, "arguments must fit in 4 KB");
            argument->value = memcpy(work->values + used, arguments[at], sizes[at]);
            argument->bytes = sizes[at];
            used += (sizes[at] + 7) & ~7U;
        } else if (*(void **)arguments[at]) {
            argument->address = card_locate(card, (uintptr_t) * (void **)arguments[at], 0);
        }
    }
}

int card_launch(struct card_kernel *kernel, const unsigned blocks[3], const unsigned threads[3],
                struct card_stream *stream, void **arguments) {
    CARD_CALL;
    standin_require(kernel->module->card == card, "a kernel belongs to the card that loaded it");
    standin_require(blocks[1] * blocks[2] * threads[1] * threads[2] == 1 &&
                        threads[0] == kernel->threads,
                    "a launch has one dimension, and the threads that its kernel was compiled for");
    if (blocks[0] == 0 || blocks[0] > INT32_MAX)
        return STANDIN_INVALID_VALUE;
    standin_counts()->commands++;
    if (!card->doomed && !add_fault(card, stream))
        return 0;
    struct work *work = add_work(card, stream, LAUNCH);
    work->launch = (struct device_launch){
        .kernel = kernel->handle, .threads = threads[0], .blocks = blocks[0]};
    copy_arguments(card, work, arguments);
    return 0;
}

int card_is_capturing(struct card_stream *stream, bool *is_capturing) {
    CARD_CALL;
    *is_capturing = find_stream(card, stream)->capture;
    return 0;
}

int card_begin_capture(struct card_stream *stream) {
    CARD_CALL;
    struct card_graph *graph = find_stream(card, stream)->capture = malloc(sizeof *graph);
    standin_require(graph, "the host must have memory");
    *graph = (struct card_graph){.end = &graph->first};
    return 0;
}

int card_end_capture(struct card_stream *stream, struct card_graph **graph) {
    CARD_CALL;
    *graph = find_stream(card, stream)->capture;
    find_stream(card, stream)->capture = NULL;
    return *graph ? 0 : STANDIN_INVALID_VALUE;
}

/* A copy of a launch goes on pointing at the graph's arguments. */
int card_launch_graph(const struct card_graph *graph, struct card_stream *stream) {
    CARD_CALL;
    for (const struct work *captured = graph->first; captured; captured = captured->next) {
        if (captured->kind == RELEASE)
            continue;
        struct work *work = add_work(card, stream, captured->kind);
        *work = *captured;
        work->next = NULL;
    }
    return 0;
}

int card_destroy_graph(struct card_graph *graph) {
    CARD_CALL;
    card_finish(card);
    for (struct work *work; (work = graph->first); free(work)) {
        graph->first = work->next;
        if (work->kind == RELEASE)
            card_give_memory(card, work->released);
    }
    free(graph);
    return 0;
}

int card_create_event(struct card_event **event, bool timed) {
    CARD_CALL;
    standin_require(*event = malloc(sizeof **event), "the host must have memory");
    **event = (struct card_event){.timed = timed};
    return 0;
}

int card_destroy_event(struct card_event *event) {
    __attribute__((cleanup(card_unlock))) struct standin_card *card = card_lock();
    card_finish(card);
    free(event);
    return card->error;
}

int card_record(struct card_event *event, struct card_stream *stream) {
    CARD_CALL;
    if (event->timed)
        standin_log("timer");
    add_work(card, stream, RECORD)->event = event;
    stream = find_stream(card, stream);
    event->mark = (struct mark){stream, stream->queued};
    event->asked = false;
    return 0;
}

int card_follow(struct card_stream *stream, struct card_event *event) {
    CARD_CALL;
    add_work(card, stream, FOLLOW)->followed = event->mark;
    return 0;
}

/* No event has happened the first time that it is asked about. */
int card_query(struct card_event *event) {
    CARD_CALL;
    note_wait(card);
    bool asked = event->asked;
    event->asked = true;
    if (!asked)
        return STANDIN_NOT_READY;
    card->hurries = !card->hurries;
    for (struct card_stream *other = card->streams; other && card->hurries; other = other->next)
        if (other != event->mark.stream)
            reach(card, (struct mark){other, other->queued});
    return reach(card, event->mark) ? card->error : STANDIN_NOT_READY;
}

int card_elapsed(float *ms, struct card_event *earlier, struct card_event *later) {
    CARD_CALL;
    if (!earlier->timed || !later->timed || !earlier->mark.stream || !later->mark.stream)
        return STANDIN_INVALID_HANDLE;
    if (later->mark.stream->done < later->mark.count)
        return STANDIN_NOT_READY;
    *ms = (float)(later->time_ns - earlier->time_ns) / (float)NS_PER_MS;
    return 0;
}
