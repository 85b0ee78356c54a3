/* The commands that ask about akd and its devices. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "report.h"
#include "views/listing.h"
#include "views/snapshot.h"

void run_devices(struct session *session) {
    json_t *devices = snapshot_devices(session->client), *device;
    if (session->options.json) {
        print_json(stdout, devices);
        return;
    }
    size_t at;
    json_array_foreach (devices, at, device) {
        const char *name = text_in(device, "name"), *problem = text_in(device, "problem");
        bool emulated = json_is_true(json_object_get(device, "emulated"));
        printf("%-10s %10s  %s%s%s%s\n", text_in(device, "id"),
               *problem ? "unusable" : SHOWN(device, "memory_bytes", STYLE_BYTES), name,
               emulated ? " (emulated)" : "", *name && *problem ? ": " : "", problem);
    }
    json_decref(devices);
}

static void add_other_daemon(const char *socket, int64_t pid, void *others) {
    json_array_append_new(
        others, json_pack("{so sI}", "socket", json_text(socket), "pid", (json_int_t)pid));
}

/* The user's daemons of other versions and batch jobs, unless a socket was named. */
static json_t *other_daemons(const struct session *session, int64_t but_pid) {
    json_t *others = allocated(json_array());
    const char *named = session->options.socket ? session->options.socket : getenv("AKD_SOCKET");
    if (!named || !*named)
        check(akd_own_daemons(add_other_daemon, others));
    for (size_t at = json_array_size(others); but_pid && at-- > 0;)
        if ((int64_t)number_in(json_array_get(others, at), "pid") == but_pid)
            json_array_remove(others, at);
    return others;
}

static void note_other_daemons(const struct session *session) {
    json_t *others = other_daemons(session, 0), *other;
    size_t at;
    json_array_foreach (others, at, other)
        note("another akd of yours is running, with pid %s: reach it with --socket %s",
             SHOWN(other, "pid", STYLE_COUNT), text_in(other, "socket"));
    json_decref(others);
}

/* Starts none. */
static void require_daemon(const struct session *session) {
    akd_daemon_info info = {.size = sizeof info};
    if (akd_daemon_status(session->client, &info) == AKD_OK)
        return;
    char *reason = allocated(strdup(akd_last_error()));
    note_other_daemons(session);
    die("%s", reason);
}

void run_status(struct session *session) {
    require_daemon(session);
    json_t *now = snapshot_daemon(session->client, false), *other;
    json_t *others = other_daemons(session, (int64_t)number_in(now, "pid"));
    json_object_set_new(now, "other_daemons", others);
    if (session->options.json) {
        print_json(stdout, now);
        return;
    }
    printf("akd        %s, pid %s, up %s\n", SHOWN(now, "version", STYLE_TEXT),
           SHOWN(now, "pid", STYLE_COUNT), SHOWN(now, "uptime_seconds", STYLE_SECONDS));
    printf("socket     %s\n", SHOWN(now, "socket", STYLE_TEXT));
    printf("threads    %s\n", SHOWN(now, "threads", STYLE_COUNT));
    printf("clients    %s, this one included\n", SHOWN(now, "clients", STYLE_COUNT));
    printf("buffers    %s, of %s\n", SHOWN(now, "buffers", STYLE_COUNT),
           SHOWN(now, "buffer_bytes", STYLE_BYTES));
    printf("workspace  %s\n", SHOWN(now, "workspace_bytes", STYLE_BYTES));
    printf("limit      %s, on buffers and workspace\n", SHOWN(now, "memory_limit", STYLE_BYTES));
    printf("jobs       %s active, %s done, %s failed\n", SHOWN(now, "jobs_active", STYLE_COUNT),
           SHOWN(now, "jobs_done", STYLE_COUNT), SHOWN(now, "jobs_failed", STYLE_COUNT));
    size_t at;
    json_array_foreach (others, at, other)
        printf("other akd  %s, pid %s\n", SHOWN(other, "socket", STYLE_TEXT),
               SHOWN(other, "pid", STYLE_COUNT));
    json_decref(now);
}

static uint64_t job_number(const char *text) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (errno || !isdigit((unsigned char)*text) || *end)
        die_of_usage("%s is not a job's number: akctl top lists them", QUOTED(text, strlen(text)));
    return number;
}

void run_cancel(struct session *session) {
    char **words = session->options.operands;
    if (!*words)
        die_of_usage("give the number of a job: akctl top lists them");
    /* Wrong usage cancels nothing. */
    for (char **word = words; *word; word++)
        job_number(*word);
    for (char **word = words; *word; word++)
        check_and_go_on(akd_daemon_cancel(session->client, job_number(*word)));
}

static void print_report(const char *text, void *context) {
    (void)context;
    printf("%s%s", text, *text && text[strlen(text) - 1] != '\n' ? "\n" : "");
}

void run_tune(struct session *session) {
    if (strcmp(session->device, "auto") == 0)
        die_of_usage("name the GPU to tune with --device: akctl devices lists them");
    if (isatty(STDERR_FILENO))
        note("tuning %s, which may take minutes", session->device);
    check(akd_tune(session->client, session->device, print_report, NULL));
}

static void add_name(const akd_named_array *array, void *names) {
    json_array_append_new(names, json_text(array->name));
}

void run_stop(struct session *session) {
    require_daemon(session);
    json_t *names = allocated(json_array()), *name;
    check_and_go_on(akd_list(session->client, add_name, names));
    check(akd_daemon_stop(session->client));
    size_t at;
    json_array_foreach (names, at, name)
        note("dropped the named array \"%s\"", show((char[SHOWN_SIZE]){0}, name, STYLE_TEXT));
    json_decref(names);
    note_other_daemons(session);
}

static void describe_case(const char *description, void *context) {
    const struct options *options = context;
    if (options->verbose)
        note("%s", description);
    else
        progress("testing", 0, 0);
}

void run_selftest(struct session *session) {
    struct options *options = &session->options;
    int64_t passed = 0;
    akd_status status = akd_selftest(session->client,
                                     &(akd_selftest_args){.size = sizeof(akd_selftest_args),
                                                          .seed = options->seed,
                                                          .cases = options->cases,
                                                          .max_length = options->max_length,
                                                          .only = options->only,
                                                          .progress = describe_case,
                                                          .progress_context = options},
                                     &passed);
    const char *error = status != AKD_OK ? akd_last_error() : NULL;
    progress_clear();
    if (options->json)
        print_json(stdout,
                   json_pack("{so sb sI so}", "device", json_text(session->device), "ok", !error,
                             "passed", (json_int_t)passed, "error", json_text(error)));
    else if (!error)
        printf("%s: all %" PRId64 " cases match the reference\n", session->device, passed);
    if (error)
        die("%s", error);
}
