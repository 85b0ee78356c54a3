#include "session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>

#include "../../lib/profile_sum.h"
#include "pages.h"
#include "parallel.h"
#include "report.h"
#include "views/profile.h"

void session_open(struct akctl_session *session) {
    const struct options *options = &session->options;
    const char *device = options->device ? options->device : getenv("AKD_DEVICE");
    session->device = device && *device ? device : "auto";
    session->latest.size = sizeof session->latest;
    check(akd_connect(&(akd_options){.size = sizeof(akd_options),
                                     .socket = options->socket,
                                     .device = session->device,
                                     .threads = (int)options->threads},
                      &session->client));
    parallel_set_threads(akd_threads(session->client));
}

void session_close(struct akctl_session *session) {
    progress_clear();
    if (session->options.profile)
        profile_print(&session->total, session->options.json);
    akd_close(session->client);
    for (size_t at = 0; at < session->buffers.length / sizeof(void *); at++)
        free(((void **)session->buffers.data)[at]);
    bytes_free(&session->buffers);
}

bool session_show_progress(void *context) {
    (void)context;
    progress("computing", 0, 0);
    return false;
}

void session_job_ended(struct akctl_session *session, akd_status status) {
    check(status);
    profile_add(&session->total, &session->latest);
}

/* As NumPy does: on huge pages, a large array's first touch takes a quarter of the time. */
static void *take_private(size_t bytes) {
    if (bytes < 2 * HUGE_PAGE_BYTES)
        return allocated(malloc(bytes));
    bytes += -bytes % HUGE_PAGE_BYTES;
    void *memory = allocated(aligned_alloc(HUGE_PAGE_BYTES, bytes));
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *buffer_take(struct akctl_session *session, int64_t count, akd_type type) {
    size_t bytes;
    if (__builtin_mul_overflow(count ? count : 1, akd_type_size(type), &bytes) ||
        bytes > PTRDIFF_MAX)
        die("%" PRId64 " elements do not fit in memory", count);
    void *buffer;
    if (strcasecmp(session->device, "auto") != 0 && strcasecmp(session->device, "local") != 0) {
        check(akd_alloc(session->client, bytes, &buffer));
    } else {
        buffer = take_private(bytes);
        bytes_append(&session->buffers, &buffer, sizeof buffer);
    }
    return buffer;
}
