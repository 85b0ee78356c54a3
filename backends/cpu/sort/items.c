/* Items pass through the first-level cache a batch at a time, with one kernel call for each stage:
 * packing, encoding, widening and pairing on the way in, and their inverses on the way out. */
#include "cpu/sort/items.h"

#include <string.h>

void read_keys(const struct sorting *sorting, void *keys, const struct strided *elements, i64 count,
               bool tied, ptrdiff_t ahead) {
    const void *packed = packed_items(sorting, elements, count, keys);
    ahead = strided_is_packed(elements) ? ahead : 0;
    const struct key_kernels *kernels = sorting->elements;
    if (!sorting->fraction_seen)
        kernels->encode(keys, packed, (size_t)count, &sorting->order, tied, ahead);
    else if (!kernels->encode_wholes(keys, packed, (size_t)count, &sorting->order, tied, ahead))
        *sorting->fraction_seen = true;
}

/* Numbers of `size` bytes as the keys' size: where they are, or else put in `room`. */
static const void *widened(const struct sorting *sorting, const void *numbers, size_t size,
                           i64 count, struct item_batch *room) {
    if (size == sorting->key_size)
        return numbers;
    sorting->moves->resize(room, sorting->key_size, numbers, size, (size_t)count);
    return room;
}

static void read_pairs(const struct sorting *sorting, void *pairs, struct item_arrays from,
                       i64 first_index, i64 count) {
    struct item_batch keys, wide_keys, payloads, wide_payloads;
    read_keys(sorting, &keys, &from.elements, count, !sorting->output.elements.data,
              KEYS_AHEAD_BYTES);
    const void *tags = from.tags.data ? packed_items(sorting, &from.tags, count, &payloads) : NULL;
    if (tags)
        tags = widened(sorting, tags, from.tags.size, count, &wide_payloads);
    sorting->keys->zip(pairs, widened(sorting, &keys, sorting->element_size, count, &wide_keys),
                       tags, (u64)first_index, (size_t)count);
}

void read_items(const struct sorting *sorting, void *items, const struct stretch *stretch,
                i64 start, i64 count) {
    if (stretch->runs) {
        sorting->moves->join(items, stretch->runs + (start >> stretch->run_levels),
                             stretch->runs->start + start, (size_t)count, sorting->item_size,
                             stretch->upcoming != NULL);
        return;
    }
    struct item_arrays from = arrays_from(stretch->from, start);
    if (has_pairs(sorting))
        read_pairs(sorting, items, from, stretch->first_index + start, count);
    else
        read_keys(sorting, items, &from.elements, count, false, KEYS_AHEAD_BYTES);
}

const void *compared_keys(const struct sorting *sorting, const void *items, i64 count, void *room) {
    if (!has_pairs(sorting))
        return items;
    sorting->keys->tie(room, items, (size_t)count, &sorting->ties);
    return room;
}

/* Where to put the next batch, packed. */
INLINE void *writer_room(const struct sorting *sorting, struct writer *writer) {
    bool direct = !sorting->streamed && strided_is_packed(&writer->to);
    return direct ? writer->to.data : writer->buffer + writer->held_bytes;
}

INLINE void writer_commit(const struct sorting *sorting, struct writer *writer, i64 count) {
    struct strided *to = &writer->to;
    if (!strided_is_packed(to)) {
        struct strided buffer = strided_packed(writer->buffer, to->size);
        sorting->moves->move(to, &buffer, NULL, (size_t)count);
    } else if (sorting->streamed) {
        size_t bytes = writer->held_bytes + (size_t)count * to->size;
        size_t loose = ((uintptr_t)to->data + bytes) % LINE_BYTES;
        writer->held_bytes = loose < bytes ? loose : bytes;
        bytes -= writer->held_bytes;
        sorting->moves->stream(to->data, writer->buffer, bytes);
        char line[LINE_BYTES];
        memcpy(writer->buffer, memcpy(line, writer->buffer + bytes, LINE_BYTES), LINE_BYTES);
        to->data += bytes;
        return;
    }
    to->data += count * to->stride;
}

INLINE void writer_close(struct writer *writer) {
    if (writer->held_bytes)
        memcpy(writer->to.data, writer->buffer, writer->held_bytes);
}

INLINE void writer_seek(struct writer *writer, struct strided to) {
    if (!to.data || to.data == writer->to.data + writer->held_bytes)
        return;
    writer_close(writer);
    writer->to.data = to.data;
    writer->held_bytes = 0;
}

void output_open(struct sort_output *output, const struct sorting *sorting, struct item_arrays to) {
    output->sorting = sorting;
    output->elements.to = to.elements;
    output->tags.to = to.tags;
    output->elements.held_bytes = output->tags.held_bytes = 0;
}

void output_seek(struct sort_output *output, struct item_arrays to) {
    writer_seek(&output->elements, to.elements);
    writer_seek(&output->tags, to.tags);
}

void output_close(struct sort_output *output) {
    writer_close(&output->elements);
    writer_close(&output->tags);
    if (output->sorting->streamed)
        output->sorting->moves->end_streams();
}

INLINE void write_keys(struct sort_output *output, const void *keys, i64 count) {
    const struct sorting *sorting = output->sorting;
    const struct key_kernels *kernels = sorting->elements;
    (sorting->fraction_seen ? kernels->decode_wholes : kernels->decode)(
        writer_room(sorting, &output->elements), keys, (size_t)count, &sorting->order);
    writer_commit(sorting, &output->elements, count);
}

static void write_pairs(struct sort_output *output, const void *pairs, i64 count) {
    const struct sorting *sorting = output->sorting;
    struct item_batch keys, other;
    size_t size = sorting->key_size, tag_size = output->tags.to.size;
    void *tags = writer_room(sorting, &output->tags);
    sorting->keys->unzip(&keys, tag_size == size ? tags : &other, pairs, (size_t)count);
    if (tag_size != size)
        sorting->moves->resize(tags, tag_size, &other, size, (size_t)count);
    writer_commit(sorting, &output->tags, count);
    if (!output->elements.to.data)
        return;
    if (sorting->element_size != size)
        sorting->moves->resize(&other, sorting->element_size, &keys, size, (size_t)count);
    write_keys(output, sorting->element_size != size ? &other : &keys, count);
}

void write_items(struct sort_output *output, const void *items, const u32 *positions, i64 count) {
    const struct sorting *sorting = output->sorting;
    struct item_batch batch;
    struct strided from = strided_packed(items, sorting->item_size);
    struct strided picked = strided_packed(&batch, sorting->item_size);
    for (i64 done = 0; done < count; done += sorting->batch_items) {
        i64 part = smaller(sorting->batch_items, count - done);
        if (positions)
            sorting->moves->move(&picked, &from, positions + done, (size_t)part);
        const void *next = positions ? picked.data : strided_from(from, done).data;
        if (has_pairs(sorting))
            write_pairs(output, next, part);
        else
            write_keys(output, next, part);
    }
}

INLINE void write_array(const struct sorting *sorting, struct writer *writer,
                        const struct strided *from, const u32 *positions, i64 count) {
    size_t bytes = (size_t)count * from->size;
    if (sorting->streamed && !positions && strided_is_packed(from) &&
        strided_is_packed(&writer->to) && !writer->held_bytes &&
        ((uintptr_t)writer->to.data | bytes) % LINE_BYTES == 0) {
        sorting->moves->stream(writer->to.data, from->data, bytes);
        writer->to.data += bytes;
        return;
    }
    struct strided room = strided_packed(writer_room(sorting, writer), from->size);
    sorting->moves->move(&room, from, positions, (size_t)count);
    writer_commit(sorting, writer, count);
}

void write_input(struct sort_output *output, const struct stretch *stretch, const u32 *positions,
                 const u32 *row_starts, i64 count) {
    const struct sorting *sorting = output->sorting;
    for (i64 done = 0; done < count; done += sorting->batch_items) {
        i64 part = smaller(sorting->batch_items, count - done), skipped = positions ? 0 : done;
        const u32 *these = positions ? positions + done : NULL;
        struct item_arrays from = arrays_from(stretch->from, skipped);
        if (output->elements.to.data)
            write_array(sorting, &output->elements, &from.elements, these, part);
        if (sorting->tag_kind == TAG_PAYLOAD)
            write_array(sorting, &output->tags, &from.tags, these, part);
        if (sorting->tag_kind != TAG_INDEX)
            continue;
        void *room = writer_room(sorting, &output->tags);
        i64 step = stretch->backward ? -1 : 1;
        if (positions)
            sorting->moves->index(room, output->tags.to.size, these,
                                  row_starts ? row_starts + done : NULL, (size_t)part,
                                  (u64)stretch->first_index);
        else
            sorting->moves->number(room, output->tags.to.size, (size_t)part,
                                   (u64)(stretch->first_index + done * step), step);
        writer_commit(sorting, &output->tags, part);
    }
}
