/* top: the daemon's devices, clients and jobs, redrawn in place on a terminal. */
#include <pwd.h>
#include <stdlib.h>

#include "clock.h"
#include "commands.h"
#include "report.h"
#include "views/listing.h"
#include "views/screen.h"
#include "views/snapshot.h"

enum {
    /* Lines: 2 for the summary, 1 for the cursor, and for each table a gap, its titles and "and N
     * more". */
    FIXED_LINES = 12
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

static void draw(FILE *frame, const json_t *now, size_t lines) {
    fprintf(frame, "akd %s, up %s; %s jobs active, %s done, %s failed\n",
            SHOWN(now, "version", STYLE_TEXT), SHOWN(now, "uptime_seconds", STYLE_SECONDS),
            SHOWN(now, "jobs_active", STYLE_COUNT), SHOWN(now, "jobs_done", STYLE_COUNT),
            SHOWN(now, "jobs_failed", STYLE_COUNT));
    fprintf(frame, "memory: %s of buffers and %s of workspace, of at most %s\n\n",
            SHOWN(now, "buffer_bytes", STYLE_BYTES), SHOWN(now, "workspace_bytes", STYLE_BYTES),
            SHOWN(now, "memory_limit", STYLE_BYTES));
    const json_t *devices = json_object_get(now, "devices"), *jobs = json_object_get(now, "jobs");
    const json_t *clients = json_object_get(now, "connections");
    listing_write(frame, device_headings, devices, SIZE_MAX);
    /* Clients and jobs each get half of the lines that are left, and any that the other spares. */
    size_t fixed = FIXED_LINES + json_array_size(devices), room = lines > fixed ? lines - fixed : 0;
    size_t for_clients =
        room - (json_array_size(jobs) < room / 2 ? json_array_size(jobs) : room / 2);
    for_clients = json_array_size(clients) < for_clients ? json_array_size(clients) : for_clients;
    fputc('\n', frame);
    listing_write(frame, client_headings, clients, for_clients);
    fputc('\n', frame);
    listing_write(frame, job_headings, jobs, room - for_clients);
}

/* False if the terminal has gone. */
static bool show_frame(const json_t *now) {
    char *text = NULL;
    size_t length;
    FILE *frame = allocated(open_memstream(&text, &length));
    draw(frame, now, screen_lines());
    fclose(frame);
    bool is_shown = screen_show(allocated(text));
    free(text);
    return is_shown;
}

/* Frees the one before, which may be NULL. */
static json_t *next_snapshot(const struct akctl_session *session, json_t *before) {
    json_t *now = snapshot_daemon(session->client, false);
    /* A daemon that has started again counts from zero. */
    annotate(now, number_in(now, "pid") == number_in(before, "pid") ? before : NULL);
    json_decref(before);
    return now;
}

void run_top(struct akctl_session *session) {
    bool is_live = screen_is_possible();
    if (!is_live && session->options.interval > 0)
        die_of_usage("--interval is for a terminal: elsewhere top prints once");
    double seconds = session->options.interval > 0 ? session->options.interval : 1;
    json_t *now = next_snapshot(session, NULL);
    if (is_live)
        screen_open();
    else
        draw(stdout, now, SIZE_MAX);
    while (is_live && show_frame(now) && screen_wait((int64_t)(seconds * NS_PER_SECOND)))
        now = next_snapshot(session, now);
    json_decref(now);
}
