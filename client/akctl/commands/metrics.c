/* metrics: the daemon's figures in Prometheus's text format, version 0.0.4. */
#include <string.h>

#include "commands.h"
#include "report.h"
#include "views/listing.h"
#include "views/snapshot.h"

struct label {
    const char *name, *key;
};

/* What a metric has one sample for. */
static const struct metric_subject {
    const char *list; /* NULL for the daemon itself */
    struct label labels[4];
} whole = {0}, build = {NULL, {{"version", "version"}}}, devices = {"devices", {{"device", "id"}}},
  clients = {"connections", {{"client", "number"}, {"name", "name"}, {"user", "user"}}};

static const struct metric {
    const char *name; /* a counter's ends in _total */
    const struct metric_subject *subject;
    const char *key; /* NULL for the constant 1 */
    const char *help;
} metrics[] = {
    {"build_info", &build, NULL, "The daemon's version, as a label."},
    {"uptime_seconds", &whole, "uptime_seconds", "Time since the daemon started."},
    {"threads", &whole, "threads", "CPU worker threads."},
    {"clients", &whole, "clients", "Connected clients, the one that asks included."},
    {"buffers", &whole, "buffers", "Shared buffers."},
    {"buffer_bytes", &whole, "buffer_bytes", "Size of the shared buffers."},
    {"workspace_bytes", &whole, "workspace_bytes", "Workspace in use or kept for the next job."},
    {"memory_limit_bytes", &whole, "memory_limit", "Limit on buffers and workspace together."},
    {"jobs_active", &whole, "jobs_active", "Jobs waiting or running."},
    {"jobs_done_total", &whole, "jobs_done", "Jobs that succeeded."},
    {"jobs_failed_total", &whole, "jobs_failed", "Jobs that did not succeed."},
    {"device_usable", &devices, "usable", "Whether the device can run jobs."},
    {"device_memory_bytes", &devices, "memory_bytes", "The device's memory."},
    {"device_reserved_bytes", &devices, "reserved_bytes",
     "Device memory held for jobs and arrays."},
    {"device_jobs_active", &devices, "jobs_active", "Jobs waiting for or running on the device."},
    {"device_jobs_done_total", &devices, "jobs_done", "Jobs that the device has finished."},
    {"device_busy_seconds_total", &devices, "busy_seconds", "Time that the device spent on jobs."},
    {"device_restarts_total", &devices, "restarts", "Restarts of the device's worker."},
    {"client_weight", &clients, "weight", "The client's share of a busy device."},
    {"client_buffer_bytes", &clients, "buffer_bytes", "Size of the client's shared buffers."},
    {"client_jobs_active", &clients, "jobs_active", "The client's jobs, waiting or running."},
    {"client_jobs_done_total", &clients, "jobs_done", "The client's finished jobs."},
    {"client_busy_seconds_total", &clients, "busy_seconds", "Device time spent on the client."},
};

static void print_label(const struct label *label, const json_t *object) {
    bool is_text = json_is_string(json_object_get(object, label->key));
    printf("%s=\"", label->name);
    /* The third character that the format escapes, a line end, is shown as \x0a. */
    for (const char *at = SHOWN(object, label->key, is_text ? STYLE_TEXT : STYLE_COUNT); *at; at++)
        printf("%s%c", *at == '\\' || *at == '"' ? "\\" : "", *at);
    putchar('"');
}

static void print_sample(const struct metric *metric, const json_t *object) {
    const struct label *labels = metric->subject->labels;
    printf("akd_%s", metric->name);
    for (const struct label *label = labels; label->name; label++) {
        putchar(label == labels ? '{' : ',');
        print_label(label, object);
    }
    const json_t *value = metric->key ? json_object_get(object, metric->key) : json_true();
    printf("%s %.15g\n", labels->name ? "}" : "", json_is_true(value) + json_number_value(value));
}

void run_metrics(struct akctl_session *session) {
    json_t *now = snapshot_daemon(session->client, false), *object;
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        printf("# HELP akd_%s %s\n# TYPE akd_%s %s\n", metric->name, metric->help, metric->name,
               strstr(metric->name, "_total") ? "counter" : "gauge");
        size_t at;
        if (!metric->subject->list)
            print_sample(metric, now);
        else
            json_array_foreach (json_object_get(now, metric->subject->list), at, object)
                print_sample(metric, object);
    }
    json_decref(now);
}
