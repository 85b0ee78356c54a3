#include "server/buffer_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

akd_status buffer_table_add(struct buffer_table *table, uint64_t id, struct buffer *buffer,
                            struct failure *failure) {
    /* Idle buffers stop counting against the quota, so one connection's total is limited too. */
    uint64_t quota = buffer->account->quota.shared_memory;
    if (table->bytes + buffer->bytes > quota) {
        failure_set(failure, AKD_LIMIT,
                    "%zu bytes, with the %" PRIu64 " that this connection already shares, pass its "
                    "user's shared_memory quota of %" PRIu64,
                    buffer->bytes, table->bytes, quota);
        buffer_release(buffer);
        return AKD_LIMIT;
    }
    if (table->count == table->capacity) {
        size_t capacity = 2 * table->capacity + 8;
        struct buffer_entry *grown = reallocarray(table->entries, capacity, sizeof *grown);
        if (!grown) {
            buffer_release(buffer);
            return fail(failure, AKD_NO_MEMORY, "there is no memory to list a buffer");
        }
        table->entries = grown;
        table->capacity = capacity;
    }
    table->entries[table->count++] = (struct buffer_entry){id, buffer};
    table->bytes += buffer->bytes;
    buffer->tables++;
    return AKD_OK;
}

static int compare_id(const void *id, const void *entry) {
    uint64_t wanted = *(const uint64_t *)id, found = ((const struct buffer_entry *)entry)->id;
    return (wanted > found) - (wanted < found);
}

static struct buffer_entry *find_entry(const struct buffer_table *table, uint64_t id) {
    return table->count
               ? bsearch(&id, table->entries, table->count, sizeof *table->entries, compare_id)
               : NULL;
}

struct buffer *buffer_table_find(const struct buffer_table *table, uint64_t id) {
    const struct buffer_entry *entry = find_entry(table, id);
    return entry ? entry->buffer : NULL;
}

void buffer_table_drop(struct buffer_table *table, uint64_t id) {
    struct buffer_entry *entry = find_entry(table, id);
    if (!entry)
        return;
    struct buffer *buffer = entry->buffer;
    table->bytes -= buffer->bytes;
    buffer->tables--;
    table->count--;
    memmove(entry, entry + 1, (size_t)(table->entries + table->count - entry) * sizeof *entry);
    buffer_release(buffer);
}

void buffer_table_clear(struct buffer_table *table) {
    while (table->count > 0)
        buffer_table_drop(table, table->entries[table->count - 1].id);
    free(table->entries);
    *table = (struct buffer_table){0};
}
