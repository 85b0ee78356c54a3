/* One connection's buffers, by id. */
#ifndef AKD_BUFFER_TABLE_H
#define AKD_BUFFER_TABLE_H

#include "core/buffers.h"

struct buffer_table {
    struct buffer_entry {
        uint64_t id;
        struct buffer *buffer;
    } * entries;
    size_t count, capacity;
    uint64_t bytes;
};

/* Takes the caller's hold on the buffer, even on failure. The id is above all in the table. */
akd_status buffer_table_add(struct buffer_table *table, uint64_t id, struct buffer *buffer,
                            struct failure *failure);
struct buffer *buffer_table_find(const struct buffer_table *table, uint64_t id);
void buffer_table_drop(struct buffer_table *table, uint64_t id);
void buffer_table_clear(struct buffer_table *table);

#endif
