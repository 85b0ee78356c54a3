#include "user/windows.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pages.h"

/* On each side: more than a 32-bit index reaches in an array of 8-byte elements. Addresses cost
 * nothing, but `ulimit -v` counts them, so under it a guard is small. */
#define WIDE_GUARD_BYTES ((size_t)64 << 30)
#define NARROW_GUARD_BYTES (2 * HUGE_PAGE_BYTES)

static void close_window(struct window *window) {
    if (window->reserved.start)
        munmap(window->reserved.start, window->reserved.bytes);
    *window = (struct window){0};
}

/* The view has the output's place within a huge page. */
static bool reserve(struct window *window, size_t guard_bytes) {
    size_t bytes = round_up(window->bytes, HUGE_PAGE_BYTES) + 2 * guard_bytes;
    char *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    window->reserved = (struct extent){start, bytes};
    window->view = start + guard_bytes;
    window->view -= ((uintptr_t)window->view - (uintptr_t)window->output) % HUGE_PAGE_BYTES;
    return true;
}

static bool make(struct window *window) {
    struct rlimit limit;
    bool is_unlimited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
    if (!(is_unlimited && reserve(window, WIDE_GUARD_BYTES)) &&
        !reserve(window, NARROW_GUARD_BYTES))
        return false;
    size_t page = (size_t)getpagesize(), lead = (uintptr_t)window->output % page;
    size_t head = round_up(lead, page) - lead;
    size_t whole = window->bytes > head ? (window->bytes - head) / page * page : 0;
    /* With an old size of 0, mremap maps shared pages again. Where it cannot, all is copied. */
    bool is_shown = window->buffer && whole > 0 &&
                    mremap(window->output + head, 0, whole, MREMAP_MAYMOVE | MREMAP_FIXED,
                           window->view + head) != MAP_FAILED;
    window->head = is_shown ? head : window->bytes;
    window->tail = is_shown ? window->bytes - head - whole : 0;
    return mprotect(window->view - lead, round_up(lead + window->bytes, page),
                    PROT_READ | PROT_WRITE) == 0;
}

static void copy_ends(const struct window *window, char *to, const char *from) {
    size_t tail_start = window->bytes - window->tail;
    memcpy(to, from, window->head);
    memcpy(to + tail_start, from + tail_start, window->tail);
}

/* The one for that output, or else the one that has been idle longest. */
static struct window *choose(struct windows *windows, const struct window *wanted) {
    struct window *oldest = windows->list;
    for (struct window *each = windows->list; each < windows->list + WINDOW_COUNT; each++) {
        if (each->output == wanted->output && each->bytes == wanted->bytes &&
            each->buffer == wanted->buffer)
            return each;
        oldest = each->last_use < oldest->last_use ? each : oldest;
    }
    close_window(oldest);
    *oldest = *wanted;
    return oldest;
}

akd_status windows_open(struct windows *windows, const struct job *job, enum slot slot,
                        const struct window **opened, struct failure *failure) {
    struct window wanted = {.output = job->data[slot], .bytes = (size_t)job->bytes[slot]};
    /* An in-place job's output has been moved to its workspace. */
    if (job->buffers &&
        (uintptr_t)wanted.output - (uintptr_t)job->buffers[slot].start < job->buffers[slot].bytes)
        wanted.buffer = job->buffers[slot].start;
    pthread_mutex_lock(&windows->lock);
    struct window *window = choose(windows, &wanted);
    window->last_use = ++windows->uses;
    akd_status status = AKD_OK;
    if (!window->view && !make(window)) {
        status = fail_errno(failure, "cannot map an output of %zu bytes", wanted.bytes);
        close_window(window);
    }
    pthread_mutex_unlock(&windows->lock);
    TRY(status);
    copy_ends(window, window->view, window->output);
    *opened = window;
    return AKD_OK;
}

void window_flush(const struct window *window) {
    copy_ends(window, window->output, window->view);
}

void windows_forget(struct windows *windows, const void *buffer) {
    pthread_mutex_lock(&windows->lock);
    for (int at = 0; at < WINDOW_COUNT; at++)
        if (windows->list[at].buffer == buffer)
            close_window(&windows->list[at]);
    pthread_mutex_unlock(&windows->lock);
}

void windows_close(struct windows *windows) {
    for (int at = 0; at < WINDOW_COUNT; at++)
        close_window(&windows->list[at]);
}
