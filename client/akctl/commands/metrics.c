/* metrics: the daemon's figures in Prometheus's text format, version 0.0.4. */
#include <errno.h>
#include <string.h>

#include "commands.h"
#include "report.h"
#include "views/listing.h"
#include "views/snapshot.h"

enum {
    OWN_LABEL_SIZE = 64
};

struct label {
    const char *name, *key;
};

/* What a metric has one sample for. */
static const struct metric_subject {
    const char *list; /* NULL for the daemon itself */
    struct label labels[4];
} whole = {0}, build = {NULL, {{"version", "version"}}}, devices = {"devices", {{"device", "id"}}},
  clients = {"connections", {{"client", "number"}, {"name", "name"}, {"user", "user"}}},
  by_operation = {"operations", {{"operation", "name"}}};

static const struct metric {
    const char *name;
    enum {
        GAUGE,
        COUNTER,
        HISTOGRAM
    } type;
    const struct metric_subject *subject;
    const char *key; /* NULL for the constant 1. It may hold a count for each status */
    const char *help;
} metrics[] = {
    {"build_info", GAUGE, &build, NULL, "The daemon's version, as a label."},
    {"uptime_seconds", GAUGE, &whole, "uptime_seconds", "Time since the daemon started."},
    {"threads", GAUGE, &whole, "threads", "CPU worker threads."},
    {"clients", GAUGE, &whole, "clients", "Connected clients, the one that asks included."},
    {"buffers", GAUGE, &whole, "buffers", "Shared buffers."},
    {"buffer_bytes", GAUGE, &whole, "buffer_bytes", "Size of the shared buffers."},
    {"named_arrays", GAUGE, &whole, "named_arrays", "Named arrays."},
    {"named_array_bytes", GAUGE, &whole, "named_array_bytes", "The buffers that are named arrays."},
    {"workspace_bytes", GAUGE, &whole, "workspace_bytes",
     "Workspace in use or kept for the next job."},
    {"coded_copy_bytes", GAUGE, &whole, "coded_copy_bytes",
     "The workspace that holds nearest's coded copies."},
    {"memory_limit_bytes", GAUGE, &whole, "memory_limit",
     "Limit on buffers and workspace together."},
    {"jobs_active", GAUGE, &whole, "jobs_active", "Jobs waiting or running."},
    {"jobs_done_total", COUNTER, &whole, "jobs_done", "Jobs that succeeded."},
    {"jobs_failed_total", COUNTER, &whole, "jobs_failed", "Jobs that did not succeed."},
    {"jobs_total", COUNTER, &by_operation, "jobs", "Jobs that have ended, by their outcome."},
    {"refusals_total", COUNTER, &whole, "refusals",
     "Refused connections, buffers, named arrays and commands."},
    {"job_queued_seconds", HISTOGRAM, &by_operation, "queued",
     "Time until a job began, or ended if it never did."},
    {"job_running_seconds", HISTOGRAM, &by_operation, "running",
     "Time from a job's beginning to its end."},
    {"step_seconds", HISTOGRAM, &by_operation, "steps",
     "Time that a CPU thread spent on one step of a job."},
    {"device_usable", GAUGE, &devices, "usable", "Whether the device can run jobs."},
    {"device_memory_bytes", GAUGE, &devices, "memory_bytes", "The device's memory."},
    {"device_reserved_bytes", GAUGE, &devices, "reserved_bytes",
     "Device memory held for jobs and arrays."},
    {"device_jobs_active", GAUGE, &devices, "jobs_active",
     "Jobs waiting for or running on the device."},
    {"device_jobs_done_total", COUNTER, &devices, "jobs_done",
     "Jobs that the device has finished."},
    {"device_busy_seconds_total", COUNTER, &devices, "busy_seconds",
     "Time that the device spent on jobs."},
    {"device_restarts_total", COUNTER, &devices, "restarts", "Restarts of the device's worker."},
    {"client_weight", GAUGE, &clients, "weight", "The client's share of a busy device."},
    {"client_buffer_bytes", GAUGE, &clients, "buffer_bytes",
     "Size of the client's shared buffers."},
    {"client_jobs_active", GAUGE, &clients, "jobs_active",
     "The client's jobs, waiting or running."},
    {"client_jobs_done_total", COUNTER, &clients, "jobs_done", "The client's finished jobs."},
    {"client_busy_seconds_total", COUNTER, &clients, "busy_seconds",
     "Device time spent on the client."},
};

static void print_label(const struct label *label, const json_t *object) {
    bool is_text = json_is_string(json_object_get(object, label->key));
    printf("%s=\"", label->name);
    /* The third character that the format escapes, a line end, is shown as \x0a. */
    for (const char *at = SHOWN(object, label->key, is_text ? STYLE_TEXT : STYLE_COUNT); *at; at++)
        printf("%s%c", *at == '\\' || *at == '"' ? "\\" : "", *at);
    putchar('"');
}

/* `own` is a last label of the sample's own, such as le="0.5", or "". */
static void print_sample(const struct metric *metric, const char *suffix, const json_t *object,
                         const char *own, double value) {
    const struct label *labels = metric->subject->labels;
    printf("akd_%s%s%s", metric->name, suffix, labels->name || *own ? "{" : "");
    for (const struct label *label = labels; label->name; label++) {
        print_label(label, object);
        fputs(label[1].name || *own ? "," : "", stdout);
    }
    printf("%s%s %.15g\n", own, labels->name || *own ? "}" : "", value);
}

static void print_statuses(const struct metric *metric, const json_t *object, json_t *counts) {
    const char *status;
    json_t *count;
    json_object_foreach(counts, status, count) {
        char label[OWN_LABEL_SIZE];
        snprintf(label, sizeof label, "status=\"%s\"", status);
        print_sample(metric, "", object, label, json_number_value(count));
    }
}

static void print_histogram(const struct metric *metric, const json_t *object,
                            const json_t *times) {
    double count = 0;
    size_t at;
    json_t *bound;
    json_array_foreach (json_object_get(times, "bounds"), at, bound) {
        char label[OWN_LABEL_SIZE] = "le=\"+Inf\"";
        if (json_is_number(bound))
            snprintf(label, sizeof label, "le=\"%g\"", json_number_value(bound));
        count += json_number_value(json_array_get(json_object_get(times, "counts"), at));
        print_sample(metric, "_bucket", object, label, count);
    }
    print_sample(metric, "_sum", object, "", number_in(times, "total_seconds"));
    print_sample(metric, "_count", object, "", count);
}

static void print_samples(const struct metric *metric, const json_t *object) {
    json_t *value = metric->key ? json_object_get(object, metric->key) : json_true();
    if (metric->type == HISTOGRAM)
        print_histogram(metric, object, value);
    else if (json_is_object(value))
        print_statuses(metric, object, value);
    else
        print_sample(metric, "", object, "", json_is_true(value) + json_number_value(value));
}

/* Each scrape is a new client, and would add series. Its pid may be another namespace's. */
static void leave_out_idle_akctls(json_t *connections) {
    for (size_t at = json_array_size(connections); at-- > 0;) {
        const json_t *client = json_array_get(connections, at);
        if (strcmp(text_in(client, "name"), program_invocation_short_name) == 0 &&
            number_in(client, "buffer_bytes") + number_in(client, "jobs_active") +
                    number_in(client, "jobs_done") ==
                0)
            json_array_remove(connections, at);
    }
}

void run_metrics(struct akctl_session *session) {
    static const char *const type_names[] = {"gauge", "counter", "histogram"};
    json_t *now = snapshot_daemon(session->client, false), *object;
    leave_out_idle_akctls(json_object_get(now, "connections"));
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        printf("# HELP akd_%s %s\n# TYPE akd_%s %s\n", metric->name, metric->help, metric->name,
               type_names[metric->type]);
        size_t at;
        if (!metric->subject->list)
            print_samples(metric, now);
        else
            json_array_foreach (json_object_get(now, metric->subject->list), at, object)
                print_samples(metric, object);
    }
    json_decref(now);
}
