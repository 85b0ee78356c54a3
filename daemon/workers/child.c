#include "workers/child.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "container.h"
#include "core/placement.h"
#include "job_message.h"
#include "pages.h"
#include "workers/own_libraries.h"

struct child {
    uv_process_t process;
    struct link link;
    int open_handles;
    bool running;
    char how[128]; /* it ended, once that is known */
    uint64_t last_id;
    struct ring_port port;
    struct ring_memory *ring_memory;   /* NULL until it is offered */
    struct ring_watcher *ring_watcher; /* until the offer is taken */
    uint64_t ring_request;
    uint64_t unanswered_buffer; /* the latest add_buffer's id until its reply, and then 0 */
    const struct child_handlers *handlers;
    void *context;
};

static void release_handle(struct child *child) {
    if (--child->open_handles == 0)
        free(child);
}

static void on_reply(struct link *link, const ProtobufCMessage *message, int descriptor) {
    struct child *child = CONTAINER_OF(link, struct child, link);
    const Akd__Reply *reply = (const Akd__Reply *)message;
    if (descriptor >= 0 && reply->id == child->ring_request && child->ring_watcher) {
        ring_port_connect(&child->port, child->ring_watcher, link, child->ring_memory, descriptor);
        child->ring_watcher = NULL;
        return;
    }
    if (descriptor >= 0)
        close(descriptor);
    if (reply->id == child->unanswered_buffer)
        child->unanswered_buffer = 0;
    if (reply->id != 0 || reply->status != AKD_OK || !child->ring_memory)
        child->handlers->reply(reply, child->context);
    else if (descriptor != LINK_BY_RING)
        ring_port_read_all(&child->port);
}

static void on_broken(struct link *link, const struct failure *failure) {
    struct child *child = CONTAINER_OF(link, struct child, link);
    if (failure->status != AKD_NO_DAEMON)
        snprintf(child->how, sizeof child->how, "was cut off: %.100s", failure->message);
    child_kill(child);
}

static void on_link_closed(struct link *link) {
    release_handle(CONTAINER_OF(link, struct child, link));
}

static void on_process_closed(uv_handle_t *process) {
    release_handle(CONTAINER_OF(process, struct child, process));
}

static void close_handles(struct child *child) {
    ring_port_stop_reading(&child->port);
    if (child->ring_memory)
        munmap(child->ring_memory, sizeof *child->ring_memory);
    link_close(&child->link, NULL);
    uv_close((uv_handle_t *)&child->process, on_process_closed);
}

static void on_ended(uv_process_t *process, int64_t status, int signal) {
    struct child *child = CONTAINER_OF(process, struct child, process);
    child->running = false;
    link_read_all(&child->link);
    ring_port_read_all(&child->port);
    close_handles(child);
    if (!child->how[0] && signal)
        snprintf(child->how, sizeof child->how, "ended by signal %d (%s)", signal,
                 strsignal(signal));
    else if (!child->how[0])
        snprintf(child->how, sizeof child->how, "ended with status %d", (int)status);
    child->handlers->ended(child->how, child->context);
}

/* A compiler must be found though the PATH is bare, and so must the assembler that it runs. */
#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"

/* A child's whole environment, which points into akd's own and into what is added to it. */
struct merged_environment {
    char *path, *preload;
    char card[sizeof CHILD_CARD_VARIABLE + 16];
    size_t count;
    char *variables[];
};

static void add_unless_set(struct merged_environment *merged, const char *variable) {
    size_t name_bytes = strcspn(variable, "=") + 1;
    for (size_t at = 0; at < merged->count; at++)
        if (strncmp(merged->variables[at], variable, name_bytes) == 0)
            return;
    merged->variables[merged->count++] = (char *)variable;
}

static void free_environment(struct merged_environment *merged) {
    if (merged) {
        free(merged->path);
        free(merged->preload);
    }
    free(merged);
}

/* The child's own value of a variable, or else akd's, or else "". */
static const char *value_of(const char *name, const struct variable_list *variables) {
    const char *value = getenv(name);
    FOR_EACH_VARIABLE(each, variables) {
        value = variable_is(each, name) ? each + strlen(name) + 1 : value;
    }
    return value ? value : "";
}

/* NULL if memory ran out. */
static struct merged_environment *merge_environment(const struct child_environment *added) {
    static const struct variable_list none;
    const struct variable_list *variables = added ? &added->variables : &none;
    size_t room = 4; /* the path, the preloads, the card and a NULL */
    FOR_EACH_VARIABLE(each, variables) {
        room++;
    }
    for (char **each = environ; each && *each; each++)
        room++;
    struct merged_environment *merged = calloc(1, sizeof *merged + room * sizeof(char *));
    if (!merged)
        return NULL;
    const char *path = value_of("PATH", variables);
    if (asprintf(&merged->path, "PATH=%s%s" USUAL_PATH, path, *path ? ":" : "") < 0)
        merged->path = NULL;
    if (asprintf(&merged->preload, "LD_PRELOAD=%s%s", value_of("LD_PRELOAD", variables),
                 own_libraries_preload()) < 0)
        merged->preload = NULL;
    if (!merged->path || !merged->preload) {
        free_environment(merged);
        return NULL;
    }
    add_unless_set(merged, merged->path);
    add_unless_set(merged, merged->preload);
    if (added) {
        snprintf(merged->card, sizeof merged->card, CHILD_CARD_VARIABLE "=%d", added->card_number);
        add_unless_set(merged, merged->card);
    }
    FOR_EACH_VARIABLE(each, variables) {
        add_unless_set(merged, each);
    }
    for (char **each = environ; each && *each; each++)
        add_unless_set(merged, *each);
    return merged;
}

static int spawn(uv_loop_t *loop, struct child *child, char **arguments, char **variables,
                 int socket, int liveness_pipe) {
    /* What a vendor's library prints belongs in the log. */
    uv_stdio_container_t descriptors[] = {
        [STDIN_FILENO] = {UV_IGNORE, {0}},
        [STDOUT_FILENO] = {UV_INHERIT_FD, {.fd = STDERR_FILENO}},
        [STDERR_FILENO] = {UV_INHERIT_FD, {.fd = STDERR_FILENO}},
        [CHILD_SOCKET] = {UV_INHERIT_FD, {.fd = socket}},
        [CHILD_LIVENESS_PIPE] = {UV_INHERIT_FD, {.fd = liveness_pipe}},
    };
    /* This path still gives the running version after an upgrade has replaced the file. */
    uv_process_options_t options = {.exit_cb = on_ended,
                                    .file = "/proc/self/exe",
                                    .args = arguments,
                                    .env = variables,
                                    .stdio_count = CHILD_LIVENESS_PIPE + 1,
                                    .stdio = descriptors};
    placement_begin_spawning();
    int error = uv_spawn(loop, &child->process, &options);
    placement_end_spawning();
    return error;
}

akd_status child_start_in(const struct child_environment *environment, uv_loop_t *loop,
                          int liveness_pipe, const char *flag, const char *value,
                          const struct child_handlers *handlers, void *context,
                          struct child **started, struct failure *failure) {
    static const struct link_handlers link_handlers = {&akd__reply__descriptor, FRAME_MAX_REPLY,
                                                       on_reply, on_broken, on_link_closed};
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail_errno(failure, "cannot start a process for %s", value);
    struct merged_environment *merged = merge_environment(environment);
    struct child *child = merged ? calloc(1, sizeof *child) : NULL;
    akd_status status = child ? link_open(&child->link, loop, sockets[0], &link_handlers, failure)
                              : fail_errno(failure, "cannot start a process for %s", value);
    if (status != AKD_OK) {
        close(sockets[0]);
        close(sockets[1]);
        free(child);
        free_environment(merged);
        return status;
    }

    char *arguments[] = {"akd", (char *)flag, (char *)value, NULL};
    int error = spawn(loop, child, arguments, merged->variables, sockets[1], liveness_pipe);
    free_environment(merged);
    close(sockets[1]);
    child->open_handles = 2;
    child->running = !error;
    child->handlers = handlers;
    child->context = context;
    if (error) {
        close_handles(child);
        return fail(failure, AKD_SYSTEM, "cannot start a process for %s: %s", value,
                    uv_strerror(error));
    }
    *started = child;
    return AKD_OK;
}

uint64_t child_send(struct child *child, Akd__Request request, int descriptor) {
    request.id = ++child->last_id;
    if (request.kind_case == AKD__REQUEST__KIND_ADD_BUFFER)
        child->unanswered_buffer = request.id;
    link_send(&child->link, &request.base, descriptor);
    return request.id;
}

void child_offer_ring(struct child *child, struct ring_watcher *watcher) {
    int descriptor = pages_open_memfd(sizeof *child->ring_memory);
    if (descriptor < 0)
        return;
    child->ring_memory = pages_map(descriptor, sizeof *child->ring_memory, true);
    if (child->ring_memory) {
        Akd__Question question = QUESTION_OF_KIND(OPEN_RING);
        child->ring_watcher = watcher;
        child->ring_request = child_send(child, question_request(&question), descriptor);
    }
    close(descriptor);
}

uint64_t child_post(struct child *child, Akd__Request request) {
    request.id = ++child->last_id;
    if (child->unanswered_buffer || !ring_port_post(&child->port, &request))
        link_send(&child->link, &request.base, -1);
    return request.id;
}

/* It goes both ways, since a cancel that arrives before its job, or after its end, does nothing. */
void child_cancel(struct child *child, uint64_t job) {
    Akd__Request request = cancel_request(job);
    request.id = child_send(child, request, -1);
    ring_port_post(&child->port, &request);
}

void child_kill(struct child *child) {
    if (!child->running)
        return;
    /* One that leads a group takes its compiler with it. */
    uv_kill(-child->process.pid, SIGKILL);
    uv_process_kill(&child->process, SIGKILL);
}

bool child_continue(struct child *child) {
    siginfo_t stop = {0};
    return child->running &&
           waitid(P_PID, (id_t)child->process.pid, &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           stop.si_pid != 0 && uv_process_kill(&child->process, SIGCONT) == 0;
}
