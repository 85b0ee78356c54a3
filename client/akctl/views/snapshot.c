#include "snapshot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "escape.h"
#include "report.h"

json_t *json_text(const char *text) {
    if (!text)
        return json_null();
    size_t length = strlen(text), size = ESCAPED_SIZE(length);
    char *escaped = escape(allocated(malloc(size)), size, text, length, KEEP_UTF8);
    json_t *string = allocated(json_string(escaped));
    free(escaped);
    return string;
}

void print_json(FILE *stream, json_t *value) {
    progress_clear();
    json_dumpf(allocated(value), stream, JSON_FLAGS);
    fputc('\n', stream);
    json_decref(value);
}

static int compare(const void *left, const void *right, void *keys) {
    for (const char *const *key = keys; *key; key++) {
        double lead =
            number_in(*(json_t *const *)left, *key) - number_in(*(json_t *const *)right, *key);
        if (lead != 0)
            return lead < 0 ? -1 : 1;
    }
    return 0;
}

void sort_list(json_t *list, const char *const keys[], bool descending) {
    size_t count = json_array_size(list);
    json_t **objects = allocated(calloc(count + 1, sizeof *objects));
    for (size_t at = 0; at < count; at++)
        objects[at] = json_incref(json_array_get(list, at));
    qsort_r(objects, count, sizeof *objects, compare, (void *)keys);
    for (size_t at = 0; at < count; at++)
        json_array_set_new(list, descending ? count - 1 - at : at, objects[at]);
    free(objects);
}

static json_t *json_count(uint64_t count) {
    return json_integer((json_int_t)count);
}

static void set(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) != 0)
        allocated(NULL);
}

/* A member has the name of its field in akd.h. */
#define SET(object, info, field, convert) set(object, #field, convert((info)->field))

static json_t *add_to(json_t *list) {
    json_t *object = allocated(json_object());
    return allocated(json_array_append_new(list, object) == 0 ? object : NULL);
}

static void add_device(const akd_device_info *device, void *snapshot) {
    json_t *object = add_to(json_object_get(snapshot, "devices"));
    SET(object, device, id, json_text);
    SET(object, device, name, json_text);
    set(object, "usable", json_boolean(!device->problem));
    SET(object, device, problem, json_text);
    SET(object, device, note, json_text);
    SET(object, device, emulated, json_boolean);
    SET(object, device, memory_bytes, json_count);
    SET(object, device, reserved_bytes, json_count);
    SET(object, device, jobs_active, json_count);
    SET(object, device, jobs_done, json_count);
    SET(object, device, busy_seconds, json_real);
    SET(object, device, restarts, json_count);
}

static void add_client(const akd_client_info *client, void *snapshot) {
    json_t *object = add_to(json_object_get(snapshot, "connections"));
    SET(object, client, number, json_count);
    SET(object, client, name, json_text);
    SET(object, client, user, json_count);
    SET(object, client, pid, json_integer);
    SET(object, client, weight, json_count);
    SET(object, client, buffer_bytes, json_count);
    SET(object, client, jobs_active, json_count);
    SET(object, client, jobs_done, json_count);
    SET(object, client, busy_seconds, json_real);
}

static json_t *json_type_name(akd_type type) {
    return json_text(akd_type_name(type));
}

static void add_job(const akd_job_info *job, void *snapshot) {
    json_t *object = add_to(json_object_get(snapshot, "jobs"));
    SET(object, job, number, json_count);
    SET(object, job, client, json_count);
    SET(object, job, client_name, json_text);
    SET(object, job, operation, json_text);
    set(object, "type", json_type_name(job->type));
    SET(object, job, elements, json_integer);
    SET(object, job, device, json_text);
    set(object, "status", json_text(akd_status_name(job->status)));
    SET(object, job, waits_for_room, json_boolean);
    SET(object, job, arrival_us, json_real);
    if (job->status == AKD_PENDING)
        return;
    SET(object, job, queued_us, json_real);
    SET(object, job, copy_us, json_real);
    SET(object, job, run_us, json_real);
}

/* Those that are not 0, by the status's name. */
static json_t *json_by_status(const uint64_t counts[AKD_MAX_STATUSES]) {
    json_t *object = allocated(json_object());
    for (int status = 0; status < AKD_MAX_STATUSES; status++)
        if (counts[status] && akd_status_name((akd_status)status))
            set(object, akd_status_name((akd_status)status), json_count(counts[status]));
    return object;
}

/* JSON has no infinity, so the last bound is null. */
static json_t *json_times(const akd_times *times) {
    json_t *object = allocated(json_pack("{s[] s[]}", "bounds", "counts"));
    for (int bucket = 0; bucket < AKD_TIME_BUCKETS; bucket++) {
        double bound = times->bounds[bucket];
        json_array_append_new(json_object_get(object, "bounds"),
                              isinf(bound) ? json_null() : json_real(bound));
        json_array_append_new(json_object_get(object, "counts"), json_count(times->counts[bucket]));
    }
    SET(object, times, total_seconds, json_real);
    SET(object, times, longest_seconds, json_real);
    return object;
}

static void add_operation(const akd_operation_info *operation, void *snapshot) {
    json_t *object = add_to(json_object_get(snapshot, "operations"));
    SET(object, operation, name, json_text);
    SET(object, operation, jobs, json_by_status);
    SET(object, operation, queued, json_times);
    SET(object, operation, running, json_times);
    SET(object, operation, steps, json_times);
}

json_t *snapshot_daemon(akd_client *client, bool history) {
    json_t *lists =
        allocated(json_pack("{s[] s[] s[] s[]}", "devices", "connections", "operations", "jobs"));
    akd_daemon_info info = {.size = sizeof info};
    check(akd_daemon_inspect(client, &(akd_inspect_args){.size = sizeof(akd_inspect_args),
                                                         .daemon = &info,
                                                         .visit_device = add_device,
                                                         .visit_client = add_client,
                                                         .visit_job = add_job,
                                                         .visit_operation = add_operation,
                                                         .context = lists,
                                                         .history = history}));
    json_t *object = json_object();
    SET(object, &info, version, json_text);
    SET(object, &info, socket, json_text);
    SET(object, &info, pid, json_integer);
    SET(object, &info, uptime_seconds, json_real);
    SET(object, &info, threads, json_count);
    SET(object, &info, clients, json_count);
    SET(object, &info, buffers, json_count);
    SET(object, &info, buffer_bytes, json_count);
    SET(object, &info, workspace_bytes, json_count);
    SET(object, &info, memory_limit, json_count);
    SET(object, &info, jobs_active, json_count);
    SET(object, &info, jobs_done, json_count);
    SET(object, &info, jobs_failed, json_count);
    SET(object, &info, named_arrays, json_count);
    SET(object, &info, named_array_bytes, json_count);
    SET(object, &info, coded_copy_bytes, json_count);
    SET(object, &info, refusals, json_by_status);
    json_object_update(object, lists);
    json_decref(lists);
    return object;
}

json_t *snapshot_devices(akd_client *client) {
    json_t *list = json_array(), *holder = allocated(json_pack("{sO}", "devices", list));
    check(akd_devices(client, add_device, holder));
    json_decref(holder);
    return list;
}

static void add_array(const akd_named_array *named, void *list) {
    json_t *object = add_to(list), *shape = json_array();
    int64_t bytes = size_of(named->array.type);
    for (int axis = 0; axis < named->array.rank; axis++) {
        json_array_append_new(shape, json_integer(named->array.shape[axis]));
        bytes *= named->array.shape[axis];
    }
    SET(object, named, name, json_text);
    set(object, "type", json_type_name(named->array.type));
    set(object, "shape", shape);
    set(object, "bytes", json_integer(bytes));
    SET(object, named, device, json_text);
    SET(object, named, label, json_text);
}

json_t *snapshot_arrays(akd_client *client) {
    json_t *list = json_array();
    check(akd_list(client, add_array, list));
    return list;
}
