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

void run_devices(struct akctl_session *session) {
    json_t *devices = snapshot_devices(session->client), *device;
    if (session->options.json) {
        print_json(stdout, devices);
        return;
    }
    size_t at;
    json_array_foreach (devices, at, device) {
        const char *name = text_in(device, "name"), *problem = text_in(device, "problem");
        const char *remark = *problem ? problem : text_in(device, "note");
        bool emulated = json_is_true(json_object_get(device, "emulated"));
        printf("%-10s %10s  %s%s%s%s\n", text_in(device, "id"),
               *problem ? "unusable" : SHOWN(device, "memory_bytes", STYLE_BYTES), name,
               emulated ? " (emulated)" : "", *name && *remark ? ": " : "", remark);
    }
    json_decref(devices);
}

static void add_other_daemon(const char *socket, int64_t pid, void *others) {
    json_array_append_new(
        others, json_pack("{so sI}", "socket", json_text(socket), "pid", (json_int_t)pid));
}

/* The user's daemons of other versions and batch jobs, unless a socket was named. */
static json_t *other_daemons(const struct akctl_session *session, int64_t but_pid) {
    json_t *others = allocated(json_array());
    const char *named = session->options.socket ? session->options.socket : getenv("AKD_SOCKET");
    if (!named || !*named)
        check(akd_own_daemons(add_other_daemon, others));
    for (size_t at = json_array_size(others); but_pid && at-- > 0;)
        if ((int64_t)number_in(json_array_get(others, at), "pid") == but_pid)
            json_array_remove(others, at);
    return others;
}

static void note_other_daemons(const struct akctl_session *session, int64_t but_pid) {
    json_t *others = other_daemons(session, but_pid), *other;
    size_t at;
    json_array_foreach (others, at, other)
        note("another akd of yours is running, with pid %s: reach it with --socket %s",
             SHOWN(other, "pid", STYLE_COUNT), text_in(other, "socket"));
    json_decref(others);
}

/* Starts none. */
static void require_daemon(const struct akctl_session *session) {
    akd_daemon_info info = {.size = sizeof info};
    if (akd_daemon_status(session->client, &info) == AKD_OK)
        return;
    char *reason = allocated(strdup(akd_last_error()));
    note_other_daemons(session, info.pid);
    die("%s", reason);
}

void run_status(struct akctl_session *session) {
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
    printf("named      %s, of %s\n", SHOWN(now, "named_arrays", STYLE_COUNT),
           SHOWN(now, "named_array_bytes", STYLE_BYTES));
    printf("workspace  %s, with %s of coded copies\n", SHOWN(now, "workspace_bytes", STYLE_BYTES),
           SHOWN(now, "coded_copy_bytes", STYLE_BYTES));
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

void run_cancel(struct akctl_session *session) {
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

void run_tune(struct akctl_session *session) {
    if (strcmp(session->device, "auto") == 0)
        die_of_usage("name the GPU to tune with --device: akctl devices lists them");
    if (isatty(STDERR_FILENO))
        note("tuning %s, which may take minutes", session->device);
    check(akd_tune(session->client, session->device, print_report, NULL));
}

static void add_name(const akd_named_array *array, void *names) {
    json_array_append_new(names, json_text(array->name));
}

void run_stop(struct akctl_session *session) {
    require_daemon(session);
    json_t *names = allocated(json_array()), *name;
    check_and_go_on(akd_list(session->client, add_name, names));
    check(akd_daemon_stop(session->client));
    size_t at;
    json_array_foreach (names, at, name)
        note("dropped the named array \"%s\"", show((char[SHOWN_SIZE]){0}, name, STYLE_TEXT));
    json_decref(names);
    note_other_daemons(session, 0);
}

struct selftest_log {
    const struct options *options;
    json_t *refusals; /* how many cases the device refused, by its reason */
    int64_t refused;
};

static void describe_case(const char *description, void *context) {
    const struct selftest_log *log = context;
    if (log->options->verbose)
        note("%s", description);
    else
        progress("testing", 0, 0);
}

static void count_refusal(const char *description, const char *reason, void *context) {
    (void)description;
    struct selftest_log *log = context;
    json_int_t count = json_integer_value(json_object_get(log->refusals, reason));
    json_object_set_new(log->refusals, reason, json_integer(count + 1));
    log->refused++;
}

static void print_selftest(const char *device, int64_t passed, const struct selftest_log *log) {
    if (log->refused == 0)
        printf("%s: all %" PRId64 " cases match the reference\n", device, passed);
    else
        printf("%s: %" PRId64 " cases match the reference, and it refused %" PRId64 ":\n", device,
               passed, log->refused);
    const char *reason;
    json_t *count;
    json_object_foreach(log->refusals, reason, count)
        printf("%8" JSON_INTEGER_FORMAT "  %s\n", json_integer_value(count), reason);
}

void run_selftest(struct akctl_session *session) {
    const struct options *options = &session->options;
    struct selftest_log log = {.options = options, .refusals = json_object()};
    akd_selftest_args args = {.size = sizeof args,
                              .seed = options->seed,
                              .cases = options->cases,
                              .max_length = options->max_length,
                              .only = options->only,
                              .progress = describe_case,
                              .refused = count_refusal,
                              .progress_context = &log};
    int64_t passed = 0;
    const char *error =
        akd_selftest(session->client, &args, &passed) != AKD_OK ? akd_last_error() : NULL;
    progress_clear();
    if (options->json)
        print_json(stdout, json_pack("{so sb sI sI sO so}", "device", json_text(session->device),
                                     "ok", !error, "passed", (json_int_t)passed, "refused",
                                     (json_int_t)log.refused, "refusals", log.refusals, "error",
                                     json_text(error)));
    else if (!error)
        print_selftest(session->device, passed, &log);
    json_decref(log.refusals);
    if (error)
        die("%s", error);
}
