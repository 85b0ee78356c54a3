#include "workers/child.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "container.h"
#include "core/placement.h"

struct child {
    uv_process_t process;
    struct link link;
    int open_handles;
    bool running;
    char how[128]; /* it ended, once that is known */
    uint64_t last_id;
    const struct child_handlers *handlers;
    void *context;
};

static void release_handle(struct child *child) {
    if (--child->open_handles == 0)
        free(child);
}

static void on_reply(struct link *link, const ProtobufCMessage *message, int descriptor) {
    struct child *child = CONTAINER_OF(link, struct child, link);
    if (descriptor >= 0)
        close(descriptor);
    child->handlers->reply((const Akd__Reply *)message, child->context);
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
    link_close(&child->link, NULL);
    uv_close((uv_handle_t *)&child->process, on_process_closed);
}

static void on_ended(uv_process_t *process, int64_t status, int signal) {
    struct child *child = CONTAINER_OF(process, struct child, process);
    child->running = false;
    link_read_all(&child->link);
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
    char *path;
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

/* NULL if memory ran out. */
static struct merged_environment *merge_environment(const struct child_environment *added) {
    static const struct variable_list none;
    const struct variable_list *variables = added ? &added->variables : &none;
    const char *path = getenv("PATH");
    size_t room = 3; /* the path, the card and a NULL */
    FOR_EACH_VARIABLE(each, variables) {
        path = variable_is(each, "PATH") ? each + strlen("PATH=") : path;
        room++;
    }
    for (char **each = environ; each && *each; each++)
        room++;
    struct merged_environment *merged = calloc(1, sizeof *merged + room * sizeof(char *));
    bool has_path = path && *path;
    if (!merged || asprintf(&merged->path, "PATH=%s%s" USUAL_PATH, has_path ? path : "",
                            has_path ? ":" : "") < 0) {
        free(merged);
        return NULL;
    }
    add_unless_set(merged, merged->path);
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

static void free_environment(struct merged_environment *merged) {
    if (merged)
        free(merged->path);
    free(merged);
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
    struct child *child = merged ? malloc(sizeof *child) : NULL;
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
    child->last_id = 0;
    child->how[0] = '\0';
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
    link_send(&child->link, &request.base, descriptor);
    return request.id;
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
