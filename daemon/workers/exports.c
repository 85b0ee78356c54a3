#include "workers/exports.h"

#include <stdlib.h>

#include "job_message.h"

struct buffer_export {
    struct buffer_observer observer;
    LIST_ENTRY(buffer_export) siblings;
    struct export_table *table;
    struct child *worker;
    struct buffer *buffer;
    uint64_t id;
    bool is_resident;
};

static void remove_export(struct buffer_export *export) {
    LIST_REMOVE(&export->observer, siblings);
    LIST_REMOVE(export, siblings);
    free(export);
}

static void revoke_export(struct buffer_observer *observer) {
    struct buffer_export *export = (struct buffer_export *)observer;
    child_send(export->worker, drop_buffer_request(export->id), -1);
    remove_export(export);
}

static struct buffer_export *find_or_add(struct export_table *table, struct child *worker,
                                         struct buffer *buffer) {
    struct buffer_observer *each = LIST_FIRST(&buffer->observers);
    for (; each; each = LIST_NEXT(each, siblings))
        if (((struct buffer_export *)each)->table == table)
            return (struct buffer_export *)each;
    struct buffer_export *export = malloc(sizeof *export);
    if (!export)
        return NULL;
    *export =
        (struct buffer_export){.observer.on_free = revoke_export,
                               .table = table,
                               .worker = worker,
                               .buffer = buffer,
                               .id = child_send(worker, add_buffer_request(), buffer->descriptor)};
    LIST_INSERT_HEAD(&buffer->observers, &export->observer, siblings);
    LIST_INSERT_HEAD(&table->list, export, siblings);
    return export;
}

uint64_t exports_add(struct export_table *table, struct child *worker, struct buffer *buffer,
                     bool is_resident) {
    struct buffer_export *export = find_or_add(table, worker, buffer);
    if (!export)
        return 0;
    export->is_resident |= is_resident;
    return export->id;
}

bool exports_any_is_resident(const struct export_table *table) {
    const struct buffer_export *each = LIST_FIRST(&table->list);
    while (each && !each->is_resident)
        each = LIST_NEXT(each, siblings);
    return each != NULL;
}

void exports_revoke_all(struct export_table *table) {
    for (struct buffer_export *each = LIST_FIRST(&table->list), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        revoke_export(&each->observer);
    }
}

void exports_forget(struct export_table *table, const struct device *device) {
    for (struct buffer_export *each = LIST_FIRST(&table->list), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        if (each->buffer->home == device)
            buffer_set_home(each->buffer, NULL);
        remove_export(each);
    }
}
