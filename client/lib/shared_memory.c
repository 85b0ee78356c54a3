#include "shared_memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pages.h"

enum {
    MAX_PARTS = 64,
    /* Idle buffers hold descriptors, of which a process often has only 1024. */
    MAX_IDLE_BUFFERS = 32,
};

/* Up to this size, parts are powers of two and share a buffer. */
#define SHARED_PART_BYTES ((size_t)1 << 20)
#define SHARED_BUFFER_BYTES ((size_t)8 << 20)

struct shared_buffer {
    TAILQ_ENTRY(shared_buffer) next;
    struct descriptor descriptor;
    char *start;
    size_t part_bytes;
    int part_count;
    uint64_t held, allocated, detached, private; /* a bit for each part */
    uint32_t holders[MAX_PARTS];
    uint32_t further_gets; /* of a named array, beyond the first. Each is a holder too */
    bool is_retired;       /* never to be used for anything else */
    bool is_forked;
    struct residence residence;
    uint64_t id, generation; /* in the daemon, while that generation of the session lasts */
    uint64_t blocking_job;   /* likewise; see shared_memory_block_until_reply */
};

#define FOR_EACH_BUFFER(buffer, memory)                                                 \
    for (struct shared_buffer * (buffer) = TAILQ_FIRST(&(memory)->buffers), *following; \
         (buffer) && (following = TAILQ_NEXT(buffer, next), true); (buffer) = following)

static size_t buffer_bytes(const struct shared_buffer *buffer) {
    return buffer->part_bytes * (size_t)buffer->part_count;
}

static uint64_t bit(int part) {
    return UINT64_C(1) << part;
}

static void on_notice(void *listener, const Akd__Reply *reply);

void shared_memory_init(struct shared_memory *memory, struct session *session, size_t idle_limit,
                        size_t largest) {
    *memory =
        (struct shared_memory){.session = session, .idle_limit = idle_limit, .largest = largest};
    TAILQ_INIT(&memory->buffers);
    session->on_notice = on_notice;
    session->listener = memory;
}

/* ---- Whole buffers ---- */

/* One that is not `for_daemon` has no descriptor, and so is not subject to `ulimit -f`. */
static struct shared_buffer *create(size_t part_bytes, size_t parts, bool for_daemon,
                                    struct failure *failure) {
    struct shared_buffer made = {.descriptor = NO_DESCRIPTOR,
                                 .part_bytes = part_bytes,
                                 .part_count = parts < MAX_PARTS ? (int)parts : MAX_PARTS,
                                 .is_retired = !for_daemon};
    size_t bytes = buffer_bytes(&made);
    struct shared_buffer *buffer = malloc(sizeof *buffer);
    if (buffer && !for_daemon)
        made.start = pages_map_shared(bytes);
    else if (buffer && (made.descriptor = descriptor_adopt(pages_open_memfd(bytes))).number >= 0)
        made.start = pages_map(made.descriptor.number, bytes, true);
    if (!made.start) {
        failure_set_errno(failure, "cannot make %zu bytes of shared memory", bytes);
        descriptor_close(&made.descriptor);
        free(buffer);
        return NULL;
    }
    if (made.part_count == 1)
        pages_make_huge(made.start, bytes);
    *buffer = made;
    return buffer;
}

static void drop(struct session *session, uint64_t id) {
    Akd__Request message = drop_buffer_request(id);
    session_send(session, &message, -1, NULL, &(struct failure){0});
}

void shared_memory_withdraw(struct shared_memory *memory, struct hold hold) {
    if (hold.buffer->generation == memory->session->generation)
        drop(memory->session, hold.buffer->id);
    hold.buffer->generation = hold.buffer->blocking_job = 0;
}

static void destroy(struct shared_memory *memory, struct shared_buffer *buffer) {
    shared_memory_withdraw(memory, (struct hold){buffer, 0});
    memory->residence_count -= buffer->residence.whole.start != NULL;
    TAILQ_REMOVE(&memory->buffers, buffer, next);
    munmap(buffer->start, buffer_bytes(buffer));
    if (buffer->residence.whole.start && !buffer->residence.is_read_only)
        munmap(buffer->residence.versions, sizeof(struct versions));
    descriptor_close(&buffer->descriptor);
    free(buffer);
}

void shared_memory_clear(struct shared_memory *memory) {
    FOR_EACH_BUFFER(buffer, memory) {
        destroy(memory, buffer);
    }
}

/* Keeps the most recently used idle buffers that fit in `limit`. */
static void trim(struct shared_memory *memory, size_t limit) {
    size_t bytes = 0, count = 0;
    FOR_EACH_BUFFER(buffer, memory) {
        if (buffer->held)
            continue;
        if (buffer->is_retired || bytes + buffer_bytes(buffer) > limit ||
            ++count > MAX_IDLE_BUFFERS)
            destroy(memory, buffer);
        else
            bytes += buffer_bytes(buffer);
    }
    memory->has_large_idle = bytes >= SHARED_BUFFER_BYTES;
}

void shared_memory_trim(struct shared_memory *memory) {
    trim(memory, 0);
}

/* ---- Parts ---- */

static size_t part_size(size_t bytes) {
    if (bytes > SHARED_PART_BYTES)
        return round_up(bytes, HUGE_PAGE_BYTES);
    size_t size = (size_t)getpagesize();
    while (size < bytes)
        size *= 2;
    return size;
}

/* The buffer with the smallest free part that is large enough, and not twice that. */
static struct shared_buffer *find_room(const struct shared_memory *memory, size_t part_bytes) {
    struct shared_buffer *best = NULL;
    FOR_EACH_BUFFER(buffer, memory) {
        bool has_room =
            !buffer->is_retired && __builtin_popcountll(buffer->held) < buffer->part_count;
        if (!has_room || buffer->part_bytes < part_bytes || buffer->part_bytes / 2 >= part_bytes)
            continue;
        if (buffer->part_bytes == part_bytes)
            return buffer;
        if (!best || buffer->part_bytes < best->part_bytes)
            best = buffer;
    }
    return best;
}

static struct hold hold_part(struct shared_memory *memory, struct shared_buffer *buffer, int part) {
    buffer->holders[part]++;
    buffer->held |= bit(part);
    TAILQ_REMOVE(&memory->buffers, buffer, next);
    TAILQ_INSERT_HEAD(&memory->buffers, buffer, next);
    return (struct hold){buffer, part};
}

akd_status shared_memory_check_size(const struct shared_memory *memory, size_t bytes,
                                    struct failure *failure) {
    if (bytes > memory->largest)
        return fail(failure, AKD_NO_MEMORY, "%zu bytes are more than this machine's %zu", bytes,
                    memory->largest);
    return AKD_OK;
}

static struct shared_buffer *add(struct shared_memory *memory, size_t part_bytes, size_t parts,
                                 bool for_daemon, struct failure *failure) {
    session_unlock(memory->session);
    struct shared_buffer *buffer = create(part_bytes, parts, for_daemon, failure);
    session_lock(memory->session);
    if (buffer)
        TAILQ_INSERT_HEAD(&memory->buffers, buffer, next);
    return buffer;
}

static akd_status take(struct shared_memory *memory, size_t bytes, bool must_reach_daemon,
                       struct hold *hold, void **address, struct failure *failure) {
    TRY(shared_memory_check_size(memory, bytes, failure));
    size_t part_bytes = part_size(bytes);
    struct shared_buffer *buffer = find_room(memory, part_bytes);
    if (!buffer) {
        size_t largest = pages_largest_memfd();
        size_t parts = (largest < SHARED_BUFFER_BYTES ? largest : SHARED_BUFFER_BYTES) / part_bytes;
        buffer = add(memory, part_bytes, part_bytes > SHARED_PART_BYTES || !parts ? 1 : parts,
                     must_reach_daemon || part_bytes <= largest, failure);
    }
    if (!buffer)
        return failure_status(failure);
    *hold = hold_part(memory, buffer, __builtin_ctzll(~buffer->held));
    *address = buffer->start + (size_t)hold->part * buffer->part_bytes;
    return AKD_OK;
}

akd_status shared_memory_take(struct shared_memory *memory, size_t bytes, struct hold *hold,
                              void **address, struct failure *failure) {
    return take(memory, bytes, true, hold, address, failure);
}

void shared_memory_release(struct shared_memory *memory, struct hold *hold) {
    struct shared_buffer *buffer = hold->buffer;
    hold->buffer = NULL;
    if (!buffer || --buffer->holders[hold->part] > 0)
        return;
    buffer->held &= ~bit(hold->part);
    if (!buffer->held)
        trim(memory, memory->idle_limit);
}

akd_status shared_memory_allocate(struct shared_memory *memory, size_t bytes, void **address,
                                  struct failure *failure) {
    struct hold hold;
    TRY(take(memory, bytes, false, &hold, address, failure));
    hold.buffer->allocated |= bit(hold.part);
    return AKD_OK;
}

static void allocate_whole(struct shared_memory *memory, struct shared_buffer *buffer,
                           const char *device) {
    hold_part(memory, buffer, 0);
    buffer->allocated = bit(0);
    buffer->is_retired = true;
    buffer->residence.whole = (struct extent){buffer->start, buffer->part_bytes};
    snprintf(buffer->residence.device, sizeof buffer->residence.device, "%s", device);
    memory->residence_count++;
}

akd_status shared_memory_allocate_resident(struct shared_memory *memory, size_t bytes,
                                           const char *device, void **address,
                                           struct failure *failure) {
    TRY(shared_memory_check_size(memory, bytes, failure));
    struct versions *versions = pages_map_shared(sizeof *versions);
    if (!versions)
        return fail_errno(failure, "cannot make a page of shared memory");
    struct shared_buffer *buffer = add(memory, bytes ? bytes : 1, 1, true, failure);
    if (!buffer) {
        munmap(versions, sizeof *versions);
        return failure_status(failure);
    }
    buffer->residence.versions = versions;
    allocate_whole(memory, buffer, device);
    *address = buffer->start;
    return AKD_OK;
}

static struct shared_buffer *find_named_array(const struct shared_memory *memory,
                                              const struct descriptor *file, const char *device) {
    FOR_EACH_BUFFER(buffer, memory) {
        const struct descriptor *own = &buffer->descriptor;
        if (buffer->residence.is_read_only && file->inode && own->inode == file->inode &&
            own->device == file->device && strcmp(buffer->residence.device, device) == 0 &&
            descriptor_is_own(own))
            return buffer;
    }
    return NULL;
}

akd_status shared_memory_adopt(struct shared_memory *memory, int descriptor, struct extent whole,
                               const char *device, const void **address, struct failure *failure) {
    static struct versions never_written;
    struct descriptor file = descriptor_adopt(descriptor);
    struct shared_buffer *buffer = find_named_array(memory, &file, device);
    if (buffer) {
        munmap(whole.start, whole.bytes);
        descriptor_close(&file);
        hold_part(memory, buffer, 0);
        buffer->further_gets += buffer->allocated != 0;
        buffer->allocated = bit(0);
        *address = buffer->start;
        return AKD_OK;
    }
    buffer = malloc(sizeof *buffer);
    if (!buffer)
        return fail_errno(failure, "cannot list an array");
    *address = whole.start;
    *buffer =
        (struct shared_buffer){.descriptor = file,
                               .start = whole.start,
                               .part_bytes = whole.bytes,
                               .part_count = 1,
                               .residence = {.is_read_only = true, .versions = &never_written}};
    TAILQ_INSERT_HEAD(&memory->buffers, buffer, next);
    allocate_whole(memory, buffer, device);
    return AKD_OK;
}

struct residence *shared_memory_residence(struct hold hold) {
    return hold.buffer && hold.buffer->residence.whole.start ? &hold.buffer->residence : NULL;
}

static struct hold find_allocated(const struct shared_memory *memory, const void *start,
                                  size_t bytes) {
    FOR_EACH_BUFFER(buffer, memory) {
        size_t offset = (uintptr_t)start - (uintptr_t)buffer->start;
        if (offset >= buffer_bytes(buffer))
            continue;
        int part = (int)(offset / buffer->part_bytes);
        if (buffer->allocated & bit(part) &&
            bytes <= buffer->part_bytes - offset % buffer->part_bytes)
            return (struct hold){buffer, part};
    }
    return (struct hold){NULL, 0};
}

void shared_memory_free(struct shared_memory *memory, const void *address) {
    struct hold hold = find_allocated(memory, address, 1);
    if (hold.buffer && hold.buffer->further_gets > 0)
        hold.buffer->further_gets--;
    else if (hold.buffer)
        hold.buffer->allocated &= ~bit(hold.part);
    shared_memory_release(memory, &hold);
}

bool shared_memory_find(struct shared_memory *memory, const void *start, size_t bytes,
                        struct hold *hold) {
    struct hold found = find_allocated(memory, start, bytes);
    if (found.buffer && hold)
        *hold = hold_part(memory, found.buffer, found.part);
    return found.buffer != NULL;
}

/* ---- The daemon ---- */

struct registration {
    struct request request;
    uint64_t generation;
    const struct session *session;
};

static void note_generation(struct request *request, const Akd__Reply *reply, int *descriptor) {
    (void)reply, (void)descriptor;
    struct registration *registration = (struct registration *)request;
    registration->generation = registration->session->generation;
}

bool shared_memory_is_reachable(const struct shared_memory *memory, struct hold hold) {
    return hold.buffer->generation == memory->session->generation ||
           (hold.buffer->descriptor.number >= 0 && !hold.buffer->detached);
}

/* A program that has closed one has most likely closed them all. */
static void forget_closed_descriptors(struct shared_memory *memory) {
    FOR_EACH_BUFFER(buffer, memory) {
        if (!descriptor_is_own(&buffer->descriptor)) {
            buffer->descriptor = NO_DESCRIPTOR;
            buffer->is_retired = true;
        }
    }
    trim(memory, memory->idle_limit);
}

/* Whether the daemon had any. */
static bool withdraw_idle(struct shared_memory *memory) {
    bool any = false;
    FOR_EACH_BUFFER(buffer, memory) {
        if (buffer->held || buffer->generation != memory->session->generation)
            continue;
        session_drop_now(memory->session, buffer->id);
        buffer->generation = 0;
        any = true;
    }
    return any;
}

static akd_status register_buffer(struct shared_memory *memory, struct shared_buffer *buffer,
                                  struct failure *failure) {
    struct session *session = memory->session;
    if (!descriptor_is_own(&buffer->descriptor)) {
        forget_closed_descriptors(memory);
        return AKD_PENDING;
    }
    Akd__Request message = add_buffer_request();
    struct registration added = {.request.read_reply = note_generation, .session = session};
    akd_status status =
        session_ask(session, true, &message, buffer->descriptor.number, &added.request, failure);
    /* The client's own cache may be what fills its quota. */
    if (status == AKD_LIMIT && withdraw_idle(memory))
        return AKD_PENDING;
    TRY(status);
    /* Another thread may have done the same meanwhile, or detached it. */
    if (buffer->generation < added.generation && !buffer->detached) {
        buffer->id = added.request.id;
        buffer->generation = added.generation;
        buffer->blocking_job = 0;
    } else if (added.generation == session->generation) {
        drop(session, added.request.id);
    }
    return buffer->generation == session->generation ? AKD_OK : AKD_PENDING;
}

akd_status shared_memory_place(struct shared_memory *memory, struct hold hold, const void *address,
                               struct place *place, struct failure *failure) {
    struct session *session = memory->session;
    struct shared_buffer *buffer = hold.buffer;
    while (buffer->blocking_job && buffer->generation == session->generation) {
        TRY(session_open(session, true, failure));
        if (buffer->blocking_job)
            session_await_change(session, NO_DEADLINE);
    }
    if (buffer->generation != session->generation)
        TRY(register_buffer(memory, buffer, failure));
    *place = (struct place){buffer->id, (uint64_t)((const char *)address - buffer->start)};
    return AKD_OK;
}

/* A daemon that stops cleanly fetches each resident array, and says so with its buffer's id. */
static void on_notice(void *listener, const Akd__Reply *reply) {
    struct shared_memory *memory = listener;
    FOR_EACH_BUFFER(buffer, memory) {
        struct residence *residence = shared_memory_residence((struct hold){buffer, 0});
        if (!residence || buffer->generation != memory->session->generation)
            continue;
        if (reply->id == buffer->blocking_job) {
            buffer->blocking_job = 0;
            if (reply->status == AKD_OK)
                shared_memory_withdraw(memory, (struct hold){buffer, 0});
        } else if (reply->id == buffer->id && reply->status == AKD_OK) {
            residence->saved_generation = buffer->generation;
            if (residence->known == residence->versions->written)
                residence->versions->fetched = residence->known;
        }
    }
}

/* ---- Jobs that were given up ---- */

void shared_memory_retire(struct hold hold) {
    hold.buffer->is_retired = true;
}

static bool move_part_to_fresh_pages(struct shared_buffer *buffer, int part) {
    return pages_replace(buffer->start + (size_t)part * buffer->part_bytes, buffer->part_bytes,
                         pages_map_shared(buffer->part_bytes));
}

akd_status shared_memory_detach(struct shared_memory *memory, struct hold hold,
                                struct failure *failure) {
    struct shared_buffer *buffer = hold.buffer;
    if (buffer->detached & bit(hold.part))
        return AKD_OK;
    size_t offset = (size_t)hold.part * buffer->part_bytes;
    if (descriptor_is_own(&buffer->descriptor) &&
        pages_make_private(buffer->start + offset, buffer->part_bytes, buffer->descriptor.number,
                           offset))
        buffer->private |= bit(hold.part);
    else if (!move_part_to_fresh_pages(buffer, hold.part))
        return fail_errno(failure, "cannot take an output back from a stalled akd");
    buffer->detached |= bit(hold.part);
    buffer->is_retired = true;
    shared_memory_withdraw(memory, hold);
    return AKD_OK;
}

void shared_memory_block_until_reply(struct hold hold, uint64_t job) {
    hold.buffer->blocking_job = job;
}

bool shared_memory_is_detached(struct hold hold) {
    return hold.buffer && hold.buffer->detached;
}

/* ---- Fork ---- */

bool shared_memory_is_forked(struct hold hold) {
    return hold.buffer->is_forked;
}

void shared_memory_before_fork(struct shared_memory *memory) {
    FOR_EACH_BUFFER(buffer, memory) {
        buffer->is_forked |= buffer->allocated != 0;
        buffer->is_retired |= buffer->is_forked;
        for (int part = 0; part < buffer->part_count; part++)
            if (buffer->private & bit(part) && move_part_to_fresh_pages(buffer, part))
                buffer->private &= ~bit(part);
    }
}

void shared_memory_disown(struct shared_memory *memory) {
    FOR_EACH_BUFFER(buffer, memory) {
        buffer->held = buffer->allocated;
        for (int part = 0; part < buffer->part_count; part++)
            buffer->holders[part] = (buffer->allocated & bit(part)) != 0;
        buffer->holders[0] += buffer->further_gets;
    }
    trim(memory, 0);
}
