#include "user/guarded_outputs.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pages.h"

/* On each side: more than a 32-bit index reaches in an array of 8-byte elements. Addresses cost
 * nothing, but `ulimit -v` counts them, so under it a guard is small. */
#define WIDE_GUARD_BYTES ((size_t)64 << 30)
#define NARROW_GUARD_BYTES (2 * HUGE_PAGE_BYTES)

static void unmap(struct guarded_output *mapping) {
    if (mapping->reserved.start)
        munmap(mapping->reserved.start, mapping->reserved.bytes);
    *mapping = (struct guarded_output){0};
}

/* The view has the output's place within a huge page. */
static bool reserve(struct guarded_output *mapping, size_t guard_bytes) {
    size_t bytes = round_up(mapping->bytes, HUGE_PAGE_BYTES) + 2 * guard_bytes;
    char *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    mapping->reserved = (struct extent){start, bytes};
    mapping->view = start + guard_bytes;
    mapping->view -= ((uintptr_t)mapping->view - (uintptr_t)mapping->output) % HUGE_PAGE_BYTES;
    return true;
}

static bool make(struct guarded_output *mapping) {
    struct rlimit limit;
    bool is_unlimited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
    if (!(is_unlimited && reserve(mapping, WIDE_GUARD_BYTES)) &&
        !reserve(mapping, NARROW_GUARD_BYTES))
        return false;
    size_t page = (size_t)getpagesize(), lead = (uintptr_t)mapping->output % page;
    size_t head = round_up(lead, page) - lead;
    size_t whole = mapping->bytes > head ? (mapping->bytes - head) / page * page : 0;
    /* With an old size of 0, mremap maps shared pages again. Where it cannot, all is copied. */
    bool is_remapped = mapping->buffer && whole > 0 &&
                       mremap(mapping->output + head, 0, whole, MREMAP_MAYMOVE | MREMAP_FIXED,
                              mapping->view + head) != MAP_FAILED;
    mapping->head = is_remapped ? head : mapping->bytes;
    mapping->tail = is_remapped ? mapping->bytes - head - whole : 0;
    return mprotect(mapping->view - lead, round_up(lead + mapping->bytes, page),
                    PROT_READ | PROT_WRITE) == 0;
}

static void copy_ends(const struct guarded_output *mapping, char *to, const char *from) {
    size_t tail_start = mapping->bytes - mapping->tail;
    memcpy(to, from, mapping->head);
    memcpy(to + tail_start, from + tail_start, mapping->tail);
}

/* The one for that output, or else the one that has been idle longest. */
static struct guarded_output *choose(struct guarded_outputs *guarded,
                                     const struct guarded_output *wanted) {
    struct guarded_output *oldest = guarded->list;
    for (struct guarded_output *each = guarded->list; each < guarded->list + CACHED_MAPPINGS;
         each++) {
        if (each->output == wanted->output && each->bytes == wanted->bytes &&
            each->buffer == wanted->buffer)
            return each;
        oldest = each->last_use < oldest->last_use ? each : oldest;
    }
    unmap(oldest);
    *oldest = *wanted;
    return oldest;
}

akd_status guarded_outputs_open(struct guarded_outputs *guarded, const struct job *job,
                                enum slot slot, const struct guarded_output **opened,
                                struct failure *failure) {
    struct guarded_output wanted = {.output = job->operands[slot].data,
                                    .bytes = (size_t)job->operands[slot].bytes};
    /* An in-place job's output has been moved to its workspace. */
    struct extent buffer = job->operands[slot].buffer;
    if ((uintptr_t)wanted.output - (uintptr_t)buffer.start < buffer.bytes)
        wanted.buffer = buffer.start;
    pthread_mutex_lock(&guarded->lock);
    struct guarded_output *mapping = choose(guarded, &wanted);
    mapping->last_use = ++guarded->uses;
    akd_status status = AKD_OK;
    if (!mapping->view && !make(mapping)) {
        status = fail_errno(failure, "cannot map an output of %zu bytes", wanted.bytes);
        unmap(mapping);
    }
    pthread_mutex_unlock(&guarded->lock);
    TRY(status);
    copy_ends(mapping, mapping->view, mapping->output);
    *opened = mapping;
    return AKD_OK;
}

void guarded_output_flush(const struct guarded_output *mapping) {
    copy_ends(mapping, mapping->output, mapping->view);
}

void guarded_outputs_forget(struct guarded_outputs *guarded, const void *buffer) {
    pthread_mutex_lock(&guarded->lock);
    for (int at = 0; at < CACHED_MAPPINGS; at++)
        if (guarded->list[at].buffer == buffer)
            unmap(&guarded->list[at]);
    pthread_mutex_unlock(&guarded->lock);
}

void guarded_outputs_close(struct guarded_outputs *guarded) {
    for (int at = 0; at < CACHED_MAPPINGS; at++)
        unmap(&guarded->list[at]);
}
