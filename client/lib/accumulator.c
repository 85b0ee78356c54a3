/* A reduction of a row that arrives in pieces.
 *
 * The row is cut into blocks, whatever pieces it came in, and each block's partial comes from an
 * ordinary job. Blocks are nodes of the tree in which a float sum is defined, so the partials
 * combine as the digits of a binary counter carry. A stretch that starts or ends inside a leaf of
 * that tree keeps those elements as they are, until it meets its neighbour. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "job_check.h"
#include "last_error.h"
#include "profile_sum.h"
#include "reduction.h"

/* A power of two, and large enough that a round trip to the daemon is a small part of its job. */
#define BLOCK_ELEMENTS (INT64_C(1) << 19)

#define MAX_POSITION (INT64_C(1) << 62)

enum {
    /* A stretch is at most two nodes of each length, from a leaf to MAX_POSITION. */
    MAX_NODES = 2 * 54
};

/* An akd_accumulator_state. The stretch's bounds say how much of each array is in use. */
struct saved {
    struct reducer reducer;
    int64_t start, end;
    uint64_t head[LEAF_LENGTH], tail[LEAF_LENGTH];
    struct partial nodes[MAX_NODES];
};
_Static_assert(sizeof(struct saved) <= sizeof(akd_accumulator_state), "a state holds it");

struct node {
    struct partial partial;
    int64_t length;
};

struct akd_accumulator {
    akd_client *client;
    struct job job; /* for one block */
    struct job_fields fields;
    char device[DEVICE_NAME_SIZE];
    akd_profile *profile, total; /* the caller's, which may be shorter, is a copy of `total` */

    /* The stretch is `head`, up to the first whole leaf; `nodes`, up to `done`; and `waiting`. */
    int64_t start, done;
    uint64_t head[LEAF_LENGTH];
    struct node nodes[MAX_NODES];
    int node_count;
    int64_t waiting_count;
    _Alignas(uint64_t) char waiting[]; /* the start of the next block */
};

static akd_status open_accumulator(akd_client *client, const akd_reduce_args *args,
                                   akd_accumulator **opened, struct failure *failure) {
    TRY(check_given(client, "client", failure));
    TRY(check_given(opened, "accumulator", failure));
    if (client->bound)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "an accumulator reads the host's memory, so it cannot use a stream client");
    struct struct_room room;
    TRY(READ_STRUCT(akd_reduce_args, args, &room, failure));
    if (args->by)
        return fail(failure, AKD_BAD_ARGUMENT, "an accumulator has one row, so it takes no `by`");
    if (args->profile)
        TRY(CHECK_STRUCT(akd_profile, args->profile, failure));
    akd_accumulator made = {.client = client,
                            .job = {.operation = OPERATION_REDUCE,
                                    .flags = JOB_PARTIAL,
                                    .input[0] = {.type = args->input.type, .outer = 1, .inner = 1}},
                            .fields = {.timeout = args->timeout,
                                       .interrupt = args->interrupt,
                                       .interrupt_context = args->interrupt_context},
                            .profile = args->profile};
    reduce_args_to_job(args, &made.job);
    TRY(job_check(&made.job, failure));
    TRY(device_name_copy(made.device, args->device ? args->device : client->device, failure));

    *opened = malloc(sizeof made + (size_t)(BLOCK_ELEMENTS * type_size(made.job.input->type)));
    if (!*opened)
        return fail_errno(failure, "cannot make an accumulator");
    **opened = made;
    (*opened)->fields.device = (*opened)->device;
    profile_export(&(struct profile){0}, &made.job, made.device, NULL, made.profile);
    return AKD_OK;
}

static akd_status reduce_block(akd_accumulator *accumulator, const void *elements, int64_t count,
                               struct partial *partial, struct failure *failure) {
    akd_profile profile = {.size = sizeof profile};
    struct job_fields fields = accumulator->fields;
    fields.profile = accumulator->profile ? &profile : NULL;
    struct call call = {.fields = &fields, .job = accumulator->job};
    call.job.input->length = count;
    job_pack_strides(&call.job);
    call.job.input->data = (void *)elements;
    call.job.output->data = partial;
    TRY(call_run(accumulator->client, &call, NULL, failure));
    if (accumulator->profile) {
        profile_add(&accumulator->total, &profile);
        WRITE_STRUCT(accumulator->profile, &accumulator->total);
    }
    return AKD_OK;
}

static int64_t stretch_end(const akd_accumulator *accumulator) {
    return accumulator->done + accumulator->waiting_count;
}

static int64_t rest_of_leaf(int64_t position) {
    return -position & (LEAF_LENGTH - 1);
}

/* Of the largest node that starts at `position` and has no more than `limit` elements. */
static int64_t node_length(int64_t position, int64_t limit) {
    int64_t bits = position | INT64_C(1) << (63 - __builtin_clzll((uint64_t)limit));
    return bits & -bits;
}

static void add_node(akd_accumulator *accumulator, struct node node) {
    accumulator->done += node.length;
    for (; accumulator->node_count > 0; accumulator->node_count--) {
        const struct node *left = &accumulator->nodes[accumulator->node_count - 1];
        if (left->length != node.length || accumulator->done & node.length)
            break;
        node.partial =
            reduction_combine(&accumulator->job, left->partial, left->length, node.partial);
        node.length *= 2;
    }
    accumulator->nodes[accumulator->node_count++] = node;
}

static akd_status add_block(akd_accumulator *accumulator, const void *elements, int64_t length,
                            struct failure *failure) {
    if (rest_of_leaf(accumulator->done)) {
        memcpy(accumulator->head, elements,
               (size_t)(length * type_size(accumulator->job.input->type)));
        accumulator->done += length;
        return AKD_OK;
    }
    struct node node = {.length = length};
    TRY(reduce_block(accumulator, elements, length, &node.partial, failure));
    add_node(accumulator, node);
    return AKD_OK;
}

static akd_status add(akd_accumulator *accumulator, const char *elements, int64_t count,
                      struct failure *failure) {
    TRY(check_given(accumulator, "accumulator", failure));
    if (count < 0 || (count > 0 && !elements))
        return fail(failure, AKD_BAD_ARGUMENT, "count is %" PRId64 ", and `elements` is %s", count,
                    elements ? "given" : "NULL");
    if (count > MAX_POSITION - stretch_end(accumulator))
        return fail(failure, AKD_LIMIT, "count is %" PRId64 ", which takes the row past 2^62",
                    count);
    int64_t size = type_size(accumulator->job.input->type);
    while (count > 0) {
        int64_t head = rest_of_leaf(accumulator->done);
        int64_t length = head ? head : node_length(accumulator->done, BLOCK_ELEMENTS);
        int64_t room = length - accumulator->waiting_count;
        int64_t taken = count < room ? count : room;
        const char *block = elements;
        if (taken < length || (uintptr_t)elements % (size_t)size) {
            memcpy(accumulator->waiting + accumulator->waiting_count * size, elements,
                   (size_t)(taken * size));
            block = accumulator->waiting;
        }
        if (taken == room)
            TRY(add_block(accumulator, block, length, failure));
        accumulator->waiting_count = (accumulator->waiting_count + taken) % length;
        elements += taken * size;
        count -= taken;
    }
    return AKD_OK;
}

static akd_status get_result(akd_accumulator *accumulator, void *output, struct failure *failure) {
    TRY(check_given(accumulator, "accumulator", failure));
    TRY(check_given(output, "output", failure));
    if (accumulator->start > 0)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the accumulator starts at %" PRId64 ": only one that starts at 0 has a result",
                    accumulator->start);
    struct job whole = accumulator->job;
    whole.flags &= ~(uint32_t)JOB_PARTIAL;
    if (stretch_end(accumulator) == 0)
        TRY(job_check(&whole, failure));

    struct partial total;
    TRY(reduce_block(accumulator, accumulator->waiting, accumulator->waiting_count, &total,
                     failure));
    for (int at = accumulator->node_count; at-- > 0;)
        total = reduction_combine(&whole, accumulator->nodes[at].partial,
                                  accumulator->nodes[at].length, total);
    return reduction_finish(&whole, total, stretch_end(accumulator), output, failure);
}

/* ---- Stretches ---- */

static akd_status seek(akd_accumulator *accumulator, int64_t position, struct failure *failure) {
    TRY(check_given(accumulator, "accumulator", failure));
    if (position < 0 || position > MAX_POSITION)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "position is %" PRId64 ", but must be from 0 to 2^62", position);
    if (stretch_end(accumulator) > accumulator->start)
        return fail(failure, AKD_BAD_ARGUMENT, "an accumulator cannot seek once it has elements");
    accumulator->start = accumulator->done = position;
    return AKD_OK;
}

/* Leaves less than a leaf waiting. */
static akd_status flush(akd_accumulator *accumulator, struct failure *failure) {
    int64_t size = type_size(accumulator->job.input->type);
    while (accumulator->waiting_count >= LEAF_LENGTH) {
        int64_t length = node_length(accumulator->done, accumulator->waiting_count);
        TRY(add_block(accumulator, accumulator->waiting, length, failure));
        accumulator->waiting_count -= length;
        memcpy(accumulator->waiting, accumulator->waiting + length * size,
               (size_t)(accumulator->waiting_count * size));
    }
    return AKD_OK;
}

static akd_status save(akd_accumulator *accumulator, akd_accumulator_state *state,
                       struct failure *failure) {
    TRY(check_given(accumulator, "accumulator", failure));
    TRY(check_given(state, "state", failure));
    TRY(flush(accumulator, failure));
    struct saved saved = {.reducer = reduction_reducer(&accumulator->job),
                          .start = accumulator->start,
                          .end = stretch_end(accumulator)};
    memcpy(saved.head, accumulator->head, sizeof saved.head);
    memcpy(rest_of_leaf(accumulator->done) ? saved.head : saved.tail, accumulator->waiting,
           (size_t)(accumulator->waiting_count * type_size(accumulator->job.input->type)));
    for (int at = 0; at < accumulator->node_count; at++)
        saved.nodes[at] = accumulator->nodes[at].partial;
    *state = (akd_accumulator_state){0};
    memcpy(state, &saved, sizeof saved);
    return AKD_OK;
}

static akd_status add_saved(akd_accumulator *accumulator, const akd_accumulator_state *state,
                            struct failure *failure) {
    TRY(check_given(accumulator, "accumulator", failure));
    TRY(check_given(state, "state", failure));
    struct saved saved;
    memcpy(&saved, state, sizeof saved);
    struct reducer reducer = reduction_reducer(&accumulator->job);
    if (memcmp(&saved.reducer, &reducer, sizeof reducer) != 0 || saved.end < saved.start ||
        saved.end > MAX_POSITION)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the state was not saved by an accumulator with these arguments");
    if (saved.start != stretch_end(accumulator))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the state starts at %" PRId64 ", but the accumulator ends at %" PRId64,
                    saved.start, stretch_end(accumulator));

    int64_t left = saved.end - saved.start;
    int64_t head = rest_of_leaf(saved.start) < left ? rest_of_leaf(saved.start) : left;
    TRY(add(accumulator, (const char *)saved.head, head, failure));
    TRY(flush(accumulator, failure));
    left -= head;
    for (const struct partial *partial = saved.nodes; left >= LEAF_LENGTH; partial++) {
        struct node node = {*partial, node_length(accumulator->done, left)};
        add_node(accumulator, node);
        left -= node.length;
    }
    return add(accumulator, (const char *)saved.tail, left, failure);
}

/* ---- The public calls ---- */

akd_status akd_accumulator_open(akd_client *client, const akd_reduce_args *args,
                                akd_accumulator **accumulator) {
    return PUBLISH(open_accumulator, client, args, accumulator);
}

akd_status akd_accumulator_add(akd_accumulator *accumulator, const void *elements, int64_t count) {
    return PUBLISH(add, accumulator, elements, count);
}

akd_status akd_accumulator_result(akd_accumulator *accumulator, void *output) {
    return PUBLISH(get_result, accumulator, output);
}

akd_status akd_accumulator_seek(akd_accumulator *accumulator, int64_t position) {
    return PUBLISH(seek, accumulator, position);
}

akd_status akd_accumulator_save(akd_accumulator *accumulator, akd_accumulator_state *state) {
    return PUBLISH(save, accumulator, state);
}

akd_status akd_accumulator_add_saved(akd_accumulator *accumulator,
                                     const akd_accumulator_state *state) {
    return PUBLISH(add_saved, accumulator, state);
}

void akd_accumulator_close(akd_accumulator *accumulator) {
    free(accumulator);
}
