/* Sorts values alone. Those that sort as equal have the same bits, so no order among them is kept.
 */
#include <unistd.h>

#include "files/spill.h"
#include "files/temporary.h"
#include "report.h"
#include "simd/gather/strided_copy.h"
#include "sorting.h"

/* An element takes so many times its size: as input, as output, and a share of the workspace. */
#define COPIES 3

/* In place it would take as much memory, as workspace, and then copy the result over the input. */
void sort_values(struct akctl_session *session, const struct rows *rows, akd_type type,
                 const void *values, void *sorted) {
    akd_sort_args args = {JOB_ARGUMENTS(akd_sort_args, session),
                          .input = rows_array(rows, type, values),
                          .rows = akd_axis(ROWS_AXIS),
                          .descending = session->options.descending,
                          .nan_first = session->options.nan_first,
                          .output = sorted};
    session_job_ended(session, akd_sort(session->client, &args));
}

struct value_sort {
    struct akctl_session *session;
    struct output_file *output;
    akd_type type;
    int64_t size, memory;
    int64_t room; /* the elements that can be sorted at once */
    struct bytes unsorted, sorted, order;
    int64_t left_over; /* from the last round of a merge, at the start of `unsorted` */
    /* If it is open, the result goes there in place of the output. */
    struct file_sink *detour;
};

static struct value_sort open_sort(struct akctl_session *session, akd_type type, int64_t memory,
                                   struct output_file *output) {
    return (struct value_sort){session,       output, type,
                               size_of(type), memory, .room = memory / COPIES / size_of(type)};
}

static void close_sort(struct value_sort *sort) {
    bytes_free(&sort->unsorted);
    bytes_free(&sort->sorted);
    bytes_free(&sort->order);
}

static char *room_for(const struct value_sort *sort, struct bytes *bytes, int64_t count) {
    return bytes_reserve(bytes, (size_t)(count * sort->size));
}

static char *sort_held(struct value_sort *sort, struct rows rows) {
    char *sorted = room_for(sort, &sort->sorted, rows.outer * rows.length * rows.inner);
    sort_values(sort->session, &rows, sort->type, sort->unsorted.data, sorted);
    return sorted;
}

static struct rows one_row(int64_t length) {
    return (struct rows){1, length, 1, -1};
}

static void write_result(struct value_sort *sort, const char *values, int64_t count) {
    if (sort->detour)
        sink_write(sort->detour, values, (size_t)(count * sort->size));
    else
        output_add(sort->output, values, count);
}

/* ---- A row that is larger than memory ---- */

static void write_blocks(const struct value_sort *sort, struct spill *spill, const char *values,
                         int64_t count) {
    int64_t size = sort->size, most = spill_block_bytes(spill) / size;
    for (int64_t first = 0; first < count; first += most) {
        int64_t length = smaller(most, count - first);
        spill_add_block(spill, values + first * size, size, length, length * size);
    }
    sink_write(&spill->items, values, (size_t)(count * size));
}

static void open_spill(const struct value_sort *sort, struct spill *spill) {
    spill_open(spill, sort->room * sort->size);
}

static void spill_run(struct value_sort *sort, struct spill *spill, int64_t count) {
    write_blocks(sort, spill, sort_held(sort, one_row(count)), count);
    spill_end_run(spill);
}

/* Merges the round's parts, which it reads in after what was left over. */
static char *merge_parts(struct value_sort *sort, const struct spill_round *round, int64_t first) {
    int64_t offsets[SPILL_FAN_IN + 2] = {0, sort->left_over - first};
    for (int at = 0; at < round->part_count; at++)
        offsets[at + 2] = offsets[at + 1] + round->parts[at].count;
    int64_t count = offsets[round->part_count + 1];
    char *values = room_for(sort, &sort->unsorted, first + count) + first * sort->size;
    spill_read(round, values + offsets[1] * sort->size);
    akd_merge_args args = {JOB_ARGUMENTS(akd_merge_args, sort->session),
                           .input = akd_vector(sort->type, values, count),
                           .rows = akd_ragged(offsets, round->part_count + 1),
                           .descending = sort->session->options.descending,
                           .nan_first = sort->session->options.nan_first,
                           .output = room_for(sort, &sort->sorted, count)};
    session_job_ended(sort->session, akd_merge(sort->session->client, &args));
    return args.output;
}

static bool is_same(const struct value_sort *sort, const char *one, const char *other) {
    return memcmp(one, other, (size_t)sort->size) == 0;
}

/* An argsort would not do: it takes the zeros as equal, and all NaNs. */
static const int64_t *order_fences(void *context, const struct spill_round *fences, int64_t count) {
    struct value_sort *sort = context;
    const char *merged = merge_parts(sort, fences, sort->left_over);
    const char *given = sort->unsorted.data + sort->left_over * sort->size;
    int64_t *order = bytes_reserve(&sort->order, (size_t)count * sizeof *order);
    int64_t taken[SPILL_FAN_IN] = {0};
    for (int64_t at = 0; at < count; at++) {
        int64_t first = 0;
        int part = 0;
        while (taken[part] == fences->parts[part].count ||
               !is_same(sort, given + (first + taken[part]) * sort->size, merged + at * sort->size))
            first += fences->parts[part++].count;
        order[at] = first + taken[part]++;
    }
    return order;
}

static void merge_round(void *context, struct spill_round *round, struct spill *next) {
    struct value_sort *sort = context;
    const char *merged = merge_parts(sort, round, 0);
    int64_t size = sort->size, total = sort->left_over + round->count, count = total;
    const char *boundary = sort->unsorted.data + (sort->left_over + round->boundary) * size;
    while (round->boundary >= 0 && !is_same(sort, merged + (count - 1) * size, boundary))
        count--;
    if (next)
        write_blocks(sort, next, merged, count);
    else
        write_result(sort, merged, count);
    sort->left_over = total - count;
    memcpy(sort->unsorted.data, merged + count * size, (size_t)(sort->left_over * size));
    for (struct spill_part *part = round->parts; part < round->parts + round->part_count; part++)
        *part = (struct spill_part){.offset = part->offset + part->bytes};
}

static void merge_runs(struct value_sort *sort, struct spill *spill) {
    spill_merge(spill, &(struct spill_merger){sort, order_fences, merge_round},
                &sort->output->sink);
}

/* ---- A column of text ---- */

/* Some of a column's values, in the type that it had when they were read. */
struct column_stretch {
    struct element element;
    int64_t count;
};

/* They cannot be sorted yet: a later type may order them in another way, as f64 does its zeros. */
static void set_aside(struct table *table, int file, int64_t *length, struct bytes *stretches) {
    const struct bytes *values = &table->columns->values.elements;
    temporary_write(file, values->data, values->length, *length);
    *length += (int64_t)values->length;
    bytes_append(stretches, &(struct column_stretch){table->columns->element, table->rows},
                 sizeof(struct column_stretch));
    table_keep(table, NULL, 0);
}

static void sort_stretches(struct value_sort *sort, const struct table *table, int file,
                           const struct bytes *stretches) {
    struct spill spill;
    open_spill(sort, &spill);
    const struct column_stretch *each = (const struct column_stretch *)stretches->data;
    int64_t offset = 0;
    for (size_t left = stretches->length / sizeof *each; left > 0; left--, each++) {
        size_t bytes = (size_t)(each->count * size_of(each->element.type));
        char *values = bytes_reserve(&sort->unsorted, bytes);
        temporary_read(file, values, bytes, offset);
        offset += (int64_t)bytes;
        if (!values_convert(values, each->count, each->element, table->columns->element))
            die("%s has dates that are too far from 1970 for the finest of its times",
                table->source->name);
        spill_run(sort, &spill, each->count);
    }
    close(file);
    merge_runs(sort, &spill);
}

void sort_column(struct akctl_session *session, struct table *table, int64_t memory,
                 struct output_file *output) {
    struct text_column *column = table->columns;
    struct bytes stretches = {0};
    int file = -1;
    int64_t length = 0;
    for (bool more = true; more;) {
        more = table_read(table);
        if (table_value_bytes(table) > memory / COPIES || (!more && file >= 0 && table->rows))
            set_aside(table, file = file < 0 ? temporary_open() : file, &length, &stretches);
    }
    column_settle(column);
    output_start(output, column->element, vector_shape(table->rows_read));
    struct value_sort sort = open_sort(session, column->element.type, memory, output);
    sort.unsorted = column->values.elements;
    sort.unsorted.length = 0;
    column->values.elements = (struct bytes){0};
    if (file < 0)
        output_add(output, sort_held(&sort, one_row(table->rows)), table->rows);
    else
        sort_stretches(&sort, table, file, &stretches);
    bytes_free(&stretches);
    close_sort(&sort);
}

/* ---- An array ---- */

/* Reads up to `most` elements. The memory grows with them, since a pipe may have far fewer. */
static int64_t read_values(struct value_sort *sort, struct binary_reader *binary, int64_t most) {
    int64_t count = 0;
    for (int64_t more = 1; more > 0 && count < most; count += more) {
        more = smaller(most - count, larger(count, PIECE_BYTES / sort->size));
        more = binary_read(
            binary, room_for(sort, &sort->unsorted, count + more) + count * sort->size, more);
    }
    return count;
}

static void sort_long_row(struct value_sort *sort, struct binary_reader *binary, int64_t length) {
    struct spill spill;
    open_spill(sort, &spill);
    for (; length > 0; length -= sort->room)
        spill_run(sort, &spill, read_values(sort, binary, smaller(length, sort->room)));
    merge_runs(sort, &spill);
}

/* Raw elements in a pipe. */
static void sort_unknown_length(struct value_sort *sort, struct binary_reader *binary) {
    int64_t count = read_values(sort, binary, sort->room);
    if (count < sort->room) {
        output_start(sort->output, binary->header.element, vector_shape(count));
        output_add(sort->output, sort_held(sort, one_row(count)), count);
        return;
    }
    struct spill spill;
    open_spill(sort, &spill);
    for (; count > 0; count = read_values(sort, binary, sort->room))
        spill_run(sort, &spill, count);
    output_start(sort->output, binary->header.element, vector_shape(binary->next));
    merge_runs(sort, &spill);
}

/* Rows that lie side by side, in a slab that is larger than memory. It is cut into strips, each of
 * as many rows as can be sorted at once, or else of one. A file has the strips end to end. */
struct slab_strips {
    int64_t length, inner; /* the slab's */
    int64_t width;         /* of each strip but the last */
};

enum strip_move {
    INTO_STRIPS,
    OUT_OF_STRIPS
};

/* Moves a tile, which is `height` whole lines of the slab or a part of one, to or from the file. */
static void move_tile(struct value_sort *sort, struct slab_strips strips, int file, int64_t first,
                      int64_t height, int64_t across, enum strip_move move) {
    int64_t size = sort->size, line = first / strips.inner, start = first % strips.inner;
    for (int64_t done = 0; done < across; done += strips.width) {
        int64_t bytes = smaller(strips.width, across - done) * size;
        int64_t offset = (start + done) * strips.length * size + line * bytes;
        char *tile = sort->unsorted.data + done * size;
        char *packed = bytes_reserve(&sort->sorted, (size_t)(height * bytes));
        if (move == INTO_STRIPS) {
            strided_copy(packed, tile, &(struct copy_axis){height, bytes, across * size}, 1, bytes);
            temporary_write(file, packed, (size_t)(height * bytes), offset);
        } else {
            temporary_read(file, packed, (size_t)(height * bytes), offset);
            strided_copy(tile, packed, &(struct copy_axis){height, across * size, bytes}, 1, bytes);
        }
    }
}

static void move_slab(struct value_sort *sort, struct binary_reader *binary,
                      struct slab_strips strips, int file, enum strip_move move) {
    for (int64_t first = 0, count; first < strips.length * strips.inner; first += count) {
        int64_t height =
            smaller(larger(sort->room / strips.inner, 1), strips.length - first / strips.inner);
        int64_t across = strips.inner <= sort->room
                             ? strips.inner
                             : smaller(sort->room - sort->room % strips.width,
                                       strips.inner - first % strips.inner);
        count = height * across;
        char *tile = room_for(sort, &sort->unsorted, count);
        if (move == INTO_STRIPS)
            binary_read(binary, tile, count);
        move_tile(sort, strips, file, first, height, across, move);
        if (move == OUT_OF_STRIPS)
            output_add(sort->output, tile, count);
    }
}

static void read_strip(struct value_sort *sort, int file, int64_t first, int64_t count) {
    temporary_read(file, room_for(sort, &sort->unsorted, count), (size_t)(count * sort->size),
                   first * sort->size);
}

static void sort_strip(struct value_sort *sort, int file, int64_t first, struct rows strip) {
    int64_t count = strip.length * strip.inner;
    if (count <= sort->room) {
        read_strip(sort, file, first, count);
        write_result(sort, sort_held(sort, strip), count);
        return;
    }
    struct spill spill;
    open_spill(sort, &spill);
    for (int64_t done = 0; done < count; done += sort->room) {
        read_strip(sort, file, first + done, smaller(sort->room, count - done));
        spill_run(sort, &spill, smaller(sort->room, count - done));
    }
    merge_runs(sort, &spill);
}

/* Each sorted strip is written over its old self. */
static void sort_wide_slab(struct value_sort *sort, struct binary_reader *binary,
                           struct rows slab) {
    struct slab_strips strips = {slab.length, slab.inner, larger(sort->room / slab.length, 1)};
    int file = temporary_open();
    move_slab(sort, binary, strips, file, INTO_STRIPS);
    struct file_sink sink;
    temporary_open_sink(sort->detour = &sink, file);
    for (int64_t done = 0; done < strips.inner; done += strips.width) {
        slab.inner = smaller(strips.width, strips.inner - done);
        sort_strip(sort, file, done * strips.length, slab);
    }
    sink_finish(&sink);
    sort->detour = NULL;
    move_slab(sort, binary, strips, file, OUT_OF_STRIPS);
    close(file);
}

static void sort_slabs(struct value_sort *sort, struct binary_reader *binary, struct rows rows) {
    int64_t slab = rows.length * rows.inner, step = larger(sort->room / slab, 1);
    for (int64_t done = 0; done < rows.outer && !sort->output->sink.abandoned; done += step) {
        struct rows part = {smaller(step, rows.outer - done), rows.length, rows.inner, rows.axis};
        if (slab <= sort->room) {
            int64_t count = read_values(sort, binary, part.outer * slab);
            output_add(sort->output, sort_held(sort, part), count);
        } else if (rows.inner == 1) {
            sort_long_row(sort, binary, rows.length);
        } else {
            sort_wide_slab(sort, binary, part);
        }
    }
}

/* In the session's buffers, which a device that was named can use with no copy. */
static void sort_whole(struct value_sort *sort, struct binary_reader *binary, struct rows rows) {
    void *values = buffer_take(sort->session, binary->count, sort->type);
    void *sorted = buffer_take(sort->session, binary->count, sort->type);
    binary_read(binary, values, binary->count);
    sort_values(sort->session, &rows, sort->type, values, sorted);
    output_add(sort->output, sorted, binary->count);
}

void sort_binary(struct akctl_session *session, struct file_source *source, int64_t memory,
                 struct output_file *output) {
    struct binary_reader binary;
    binary_open(&binary, source, &session->options);
    const struct npy_header *header = &binary.header;
    struct rows rows = rows_along(&header->shape, session->options.axis);
    struct value_sort sort = open_sort(session, header->element.type, memory, output);
    if (binary.count == UNKNOWN_LENGTH) {
        sort_unknown_length(&sort, &binary);
    } else {
        output_start(output, header->element,
                     rows_result_shape(&rows, &header->shape, rows.length));
        (binary.count <= sort.room ? sort_whole : sort_slabs)(&sort, &binary, rows);
    }
    close_sort(&sort);
    binary_close(&binary);
}
