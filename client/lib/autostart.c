#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "dial.h"

/* Long enough that a script's next command finds the kernels and workspaces warm. */
#define IDLE_EXIT_SECONDS "60"

enum {
    /* A start takes milliseconds, but a successor may wait five seconds for the old daemon. */
    START_PATIENCE_SECONDS = 10,
    START_POLL_US = 200
};

/* The akd that was installed or built with this library, or else the one on the PATH. */
static void find_program(char program[PATH_MAX]) {
    static const char *const from_library[] = {AKD_BIN_FROM_LIB, "../bin"};
    char library[PATH_MAX];
    Dl_info self;
    if (dladdr(from_library, &self) && realpath(self.dli_fname, library)) {
        const char *directory = dirname(library);
        for (size_t at = 0; at < sizeof from_library / sizeof *from_library; at++)
            if (snprintf(program, PATH_MAX, "%s/%s/akd", directory, from_library[at]) < PATH_MAX &&
                access(program, X_OK) == 0)
                return;
    }
    snprintf(program, PATH_MAX, "akd");
}

/* The daemon outlives this process and serves others, so it does not get what is set for this one
 * alone. */
static bool is_passed_on(const char *variable) {
    /* This folder may be deleted when this process ends, but is better than none. */
    if (variable_is(variable, "TMPDIR"))
        return access(P_tmpdir, W_OK) != 0;
    return !variable_picks_cards(variable) && !variable_is(variable, "AKD_ISA") &&
           !variable_is(variable, "AKD_NVRTC") && !variable_is(variable, "AKD_HIPRTC");
}

static char **make_environment(void) {
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **variables = calloc(count + 1, sizeof *variables), **next = variables;
    for (size_t at = 0; variables && at < count; at++)
        if (is_passed_on(environ[at]))
            *next++ = environ[at];
    return variables;
}

static int spawn(const char *program, int error_pipe, pid_t *child) {
    char *arguments[] = {"akd", "--automatic", "--idle-exit", IDLE_EXIT_SECONDS, NULL};
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    char **variables = make_environment();
    error =
        variables ? posix_spawn_file_actions_adddup2(&actions, error_pipe, STDERR_FILENO) : ENOMEM;
    if (!error)
        error = posix_spawnp(child, program, &actions, NULL, arguments, variables);
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return error;
}

/* False if it had to be killed, which leaves alone a daemon that it has forked. Where the caller
 * reaps all children, this still waits, but the status is lost. */
static bool await_child(pid_t child, int *status) {
    int64_t deadline = clock_ns() + START_PATIENCE_SECONDS * NS_PER_SECOND;
    while (waitpid(child, status, WNOHANG) == 0) {
        if (clock_ns() >= deadline) {
            kill(child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, status, 0));
            return false;
        }
        usleep(START_POLL_US);
    }
    return true;
}

akd_status autostart(struct failure *failure) {
    char program[PATH_MAX], complaint[FAILURE_MESSAGE_SIZE];
    find_program(program);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return fail_errno(failure, "cannot make a pipe");
    pid_t child = 0;
    int error = spawn(program, ends[1], &child), status = 0;
    close(ends[1]);
    bool has_ended = error || await_child(child, &status);
    ssize_t length = read(ends[0], complaint, sizeof complaint - 1);
    close(ends[0]);

    errno = error;
    if (error)
        return fail_errno(failure, "cannot run %s", program);
    if (!has_ended)
        return fail(failure, AKD_TIMED_OUT, "%s was not ready in %d s", program,
                    START_PATIENCE_SECONDS);
    if (length > 0)
        return fail(failure, AKD_NO_DAEMON, "%.*s", (int)length - (complaint[length - 1] == '\n'),
                    complaint);
    return status ? fail(failure, AKD_NO_DAEMON, "%s ended without a word", program) : AKD_OK;
}
