/* top: the daemon's devices, clients and jobs, redrawn in place on a terminal. */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clock.h"
#include "commands.h"
#include "report.h"
#include "views/listing.h"
#include "views/snapshot.h"

/* A frame starts on a clear screen, and its long lines are cut, not wrapped. */
#define FRAME_START "\033[H\033[J\033[?7l"
#define FRAME_END "\033[?7h"

enum {
    /* Lines: 2 for the summary, 1 for the cursor, and for each table a gap, its titles and "and N
     * more". */
    FIXED_LINES = 12,
    FRAME_BYTES = 1 << 16 /* a frame goes out in one write, so that it does not flicker */
};

static const struct heading device_headings[] = {{"DEVICE", "id", STYLE_TEXT},
                                                 {"BUSY", "busy", STYLE_PERCENT},
                                                 {"ACTIVE", "jobs_active", STYLE_COUNT},
                                                 {"DONE", "jobs_done", STYLE_COUNT},
                                                 {"RESERVED", "reserved_bytes", STYLE_BYTES},
                                                 {"MEMORY", "memory_bytes", STYLE_BYTES},
                                                 {"RESTARTS", "restarts", STYLE_COUNT},
                                                 {"NAME", "name", STYLE_TEXT},
                                                 {0}};

static const struct heading client_headings[] = {
    {"CLIENT", "number", STYLE_COUNT},  {"PID", "pid", STYLE_COUNT},
    {"USER", "user_name", STYLE_TEXT},  {"WEIGHT", "weight", STYLE_COUNT},
    {"BUSY", "busy", STYLE_PERCENT},    {"ACTIVE", "jobs_active", STYLE_COUNT},
    {"DONE", "jobs_done", STYLE_COUNT}, {"BUFFERS", "buffer_bytes", STYLE_BYTES},
    {"NAME", "name", STYLE_TEXT},       {0}};

static const struct heading job_headings[] = {
    {"JOB", "number", STYLE_COUNT},      {"CLIENT", "client", STYLE_COUNT},
    {"DEVICE", "device", STYLE_TEXT},    {"STATE", "state", STYLE_TEXT},
    {"AGE", "age", STYLE_SECONDS},       {"OPERATION", "operation", STYLE_TEXT},
    {"TYPE", "type", STYLE_TEXT},        {"ELEMENTS", "elements", STYLE_COUNT},
    {"NAME", "client_name", STYLE_TEXT}, {0}};

/* Device time over elapsed time: since the frame before, or else since akd started. */
static void add_busy(json_t *now, const json_t *before, const char *list, const char *key) {
    double elapsed = number_in(now, "uptime_seconds") - number_in(before, "uptime_seconds");
    size_t at, old_at;
    json_t *row, *old;
    json_array_foreach (json_object_get(now, list), at, row) {
        double busy = number_in(row, "busy_seconds");
        json_array_foreach (json_object_get(before, list), old_at, old)
            if (json_equal(json_object_get(row, key), json_object_get(old, key)))
                busy -= number_in(old, "busy_seconds");
        json_object_set_new(row, "busy", json_real(busy / elapsed));
    }
}

/* Adds the members that only this view shows. */
static void annotate(json_t *now, const json_t *before) {
    add_busy(now, before, "devices", "id");
    add_busy(now, before, "connections", "number");
    sort_list(json_object_get(now, "connections"),
              (const char *const[]){"busy", "jobs_active", "number", NULL}, true);
    sort_list(json_object_get(now, "jobs"), (const char *const[]){"number", NULL}, false);
    size_t at;
    json_t *row;
    json_array_foreach (json_object_get(now, "devices"), at, row)
        if (*text_in(row, "problem"))
            json_object_set_new(row, "name", json_sprintf("unusable: %s", text_in(row, "problem")));
    json_array_foreach (json_object_get(now, "connections"), at, row) {
        const struct passwd *user = getpwuid((uid_t)number_in(row, "user"));
        json_object_set_new(row, "user_name",
                            json_text(user ? user->pw_name : SHOWN(row, "user", STYLE_COUNT)));
    }
    json_array_foreach (json_object_get(now, "jobs"), at, row) {
        double age = number_in(now, "uptime_seconds") - number_in(row, "arrival_us") / 1e6;
        bool waits = json_is_true(json_object_get(row, "waits_for_room"));
        json_object_set_new(row, "age", json_real(age > 0 ? age : 0));
        json_object_set_new(row, "state", json_string(waits ? "no room" : "active"));
    }
}

static void draw(const json_t *now, size_t lines) {
    printf("akd %s, up %s; %s jobs active, %s done, %s failed\n", SHOWN(now, "version", STYLE_TEXT),
           SHOWN(now, "uptime_seconds", STYLE_SECONDS), SHOWN(now, "jobs_active", STYLE_COUNT),
           SHOWN(now, "jobs_done", STYLE_COUNT), SHOWN(now, "jobs_failed", STYLE_COUNT));
    printf("memory: %s of buffers and %s of workspace, of at most %s\n\n",
           SHOWN(now, "buffer_bytes", STYLE_BYTES), SHOWN(now, "workspace_bytes", STYLE_BYTES),
           SHOWN(now, "memory_limit", STYLE_BYTES));
    const json_t *devices = json_object_get(now, "devices"), *jobs = json_object_get(now, "jobs");
    const json_t *clients = json_object_get(now, "connections");
    listing_print(device_headings, devices, SIZE_MAX);
    /* Clients and jobs each get half of the lines that are left, and any that the other spares. */
    size_t fixed = FIXED_LINES + json_array_size(devices), room = lines > fixed ? lines - fixed : 0;
    size_t for_clients =
        room - (json_array_size(jobs) < room / 2 ? json_array_size(jobs) : room / 2);
    for_clients = json_array_size(clients) < for_clients ? json_array_size(clients) : for_clients;
    putchar('\n');
    listing_print(client_headings, clients, for_clients);
    putchar('\n');
    listing_print(job_headings, jobs, room - for_clients);
}

static size_t terminal_lines(void) {
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : SIZE_MAX;
}

void run_top(struct akctl_session *session) {
    static char frame[FRAME_BYTES];
    const char *terminal = getenv("TERM");
    bool live = isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    if (!live && session->options.interval > 0)
        die_of_usage("--interval is for a terminal: elsewhere top prints once");
    double seconds = session->options.interval > 0 ? session->options.interval : 1;
    struct timespec pause = timespec_of((int64_t)(seconds * NS_PER_SECOND));
    setvbuf(stdout, frame, _IOFBF, sizeof frame);
    for (json_t *before = NULL;; nanosleep(&pause, NULL)) {
        json_t *now = snapshot_daemon(session->client, false);
        /* A daemon that has started again counts from zero. */
        annotate(now, number_in(now, "pid") == number_in(before, "pid") ? before : NULL);
        json_decref(before);
        before = now;
        fputs(live ? FRAME_START : "", stdout);
        draw(now, live ? terminal_lines() : SIZE_MAX);
        fputs(live ? FRAME_END : "", stdout);
        if (!live || fflush(stdout) != 0) {
            json_decref(now);
            return;
        }
    }
}
