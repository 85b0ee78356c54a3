#include "session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "views/profile.h"

/* `auto` keeps a job on private memory in this process. Below this size, that is over before a
 * daemon could start. */
#define SHARED_BYTES ((size_t)32 << 20)

void session_open(struct session *session) {
    const struct options *options = &session->options;
    const char *device = options->device ? options->device : getenv("AKD_DEVICE");
    session->device = device && *device ? device : "auto";
    session->latest.size = sizeof session->latest;
    check(akd_connect(&(akd_options){.size = sizeof(akd_options),
                                     .socket = options->socket,
                                     .device = session->device,
                                     .threads = (int)options->threads},
                      &session->client));
}

void session_close(struct session *session) {
    progress_clear();
    if (session->options.profile)
        profile_print(&session->total, session->options.json);
    akd_close(session->client);
}

bool session_show_progress(void *context) {
    (void)context;
    progress("computing", 0, 0);
    return false;
}

void session_job_ended(struct session *session, akd_status status) {
    check(status);
    profile_add(&session->total, &session->latest);
}

static struct buffer take(struct session *session, int64_t count, akd_type type,
                          size_t shared_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count ? count : 1, akd_type_size(type), &bytes))
        die("%" PRId64 " elements do not fit in memory", count);
    bool may_be_local =
        strcmp(session->device, "auto") == 0 || strcmp(session->device, "local") == 0;
    struct buffer buffer = {.shared = bytes >= shared_bytes || !may_be_local};
    if (buffer.shared)
        check(akd_alloc(session->client, bytes, &buffer.data));
    else
        buffer.data = allocated(malloc(bytes));
    return buffer;
}

struct buffer buffer_take(struct session *session, int64_t count, akd_type type) {
    return take(session, count, type, SHARED_BYTES);
}

struct buffer buffer_take_piece(struct session *session, int64_t count, akd_type type) {
    return take(session, count, type, SIZE_MAX);
}

void buffer_release(struct session *session, struct buffer buffer) {
    if (buffer.shared)
        akd_free(session->client, buffer.data);
    else
        free(buffer.data);
}
