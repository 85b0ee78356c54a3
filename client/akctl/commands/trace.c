/* trace: the latest jobs in Chrome's trace event format, which Perfetto opens. A client is a
 * process. Slices of one thread must nest, so jobs that overlap go in tracks of their own. */
#include <math.h>
#include <stdlib.h>

#include "commands.h"
#include "files/sink.h"
#include "report.h"
#include "views/snapshot.h"

static const char *const phases[][2] = {
    {"queued", "queued_us"}, {"copying", "copy_us"}, {"running", "run_us"}};

struct track {
    json_int_t client;
    double free_at;
};

struct trace {
    json_t *events;
    struct track *tracks;
    size_t track_count;
};

/* Eighths of a microsecond add up exactly, so that no slice ends just after its parent. */
static double microseconds_in(const json_t *job, const char *key) {
    return round(number_in(job, key) * 8) / 8;
}

static void add_event(struct trace *trace, json_t *event) {
    json_array_append_new(trace->events, allocated(event));
}

/* Gives the thread id of the client's first track that is free at `start`. */
static int take_track(struct trace *trace, const json_t *job, json_int_t client, double start,
                      double end) {
    size_t at = 0;
    bool known = false;
    for (; at < trace->track_count; at++) {
        known |= trace->tracks[at].client == client;
        if (trace->tracks[at].client == client && trace->tracks[at].free_at <= start)
            break;
    }
    if (!known)
        add_event(trace, json_pack("{ss ss sI s{ss}}", "ph", "M", "name", "process_name", "pid",
                                   client, "args", "name", text_in(job, "client_name")));
    if (at == trace->track_count)
        add_event(trace,
                  json_pack("{ss ss sI si s{ss}}", "ph", "M", "name", "thread_name", "pid", client,
                            "tid", (int)++trace->track_count, "args", "name", "jobs"));
    trace->tracks[at] = (struct track){client, end};
    return (int)at + 1;
}

static void add_job(struct trace *trace, json_t *job) {
    json_int_t client = json_integer_value(json_object_get(job, "client"));
    double start = microseconds_in(job, "arrival_us"), length = 0;
    for (size_t at = 0; at < COUNT_OF(phases); at++)
        length += microseconds_in(job, phases[at][1]);
    int track = take_track(trace, job, client, start, start + length);
    add_event(trace, json_pack("{ss ss ss sI si sf sf sO}", "ph", "X", "name",
                               text_in(job, "operation"), "cat", "job", "pid", client, "tid", track,
                               "ts", start, "dur", length, "args", job));
    for (size_t at = 0; at < COUNT_OF(phases); at++) {
        length = microseconds_in(job, phases[at][1]);
        if (length > 0)
            add_event(trace,
                      json_pack("{ss ss ss sI si sf sf}", "ph", "X", "name", phases[at][0], "cat",
                                "phase", "pid", client, "tid", track, "ts", start, "dur", length));
        start += length;
    }
}

void run_trace(struct akctl_session *session) {
    struct file_sink sink;
    sink_open(&sink, session->options.output);
    json_t *now = snapshot_daemon(session->client, true), *jobs = json_object_get(now, "jobs"),
           *job;
    struct trace trace = {json_array(),
                          allocated(calloc(json_array_size(jobs) + 1, sizeof *trace.tracks)), 0};
    size_t at;
    sort_list(jobs, (const char *const[]){"arrival_us", NULL}, false);
    json_array_foreach (jobs, at, job)
        add_job(&trace, job);
    json_t *file = json_pack("{so ss}", "traceEvents", trace.events, "displayTimeUnit", "ns");
    char *text = allocated(json_dumps(file, JSON_FLAGS));
    sink_print(&sink, text);
    sink_print(&sink, "\n");
    sink_finish(&sink);
    sink_commit_all();
    free(text);
    free(trace.tracks);
    json_decref(file);
    json_decref(now);
}
