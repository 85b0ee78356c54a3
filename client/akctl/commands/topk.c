/* topk, in bounded memory. The best elements so far are put in front of each new piece of a row, in
 * their input order. One stable top-k of both then gives the new best so far. */
#include <inttypes.h>
#include <stdlib.h>

#include "commands.h"
#include "files/binary.h"
#include "files/output.h"
#include "report.h"
#include "table/table.h"

/* A text column is cut back once it has this many rows more than twice k. */
#define PIECE_ROWS (INT64_C(1) << 16)

struct best {
    struct array values;
    struct job_memory buffer; /* the values' */
    int64_t *indices;
};

/* Picks k of each row. The last round gives them in the order that the user asked for. */
static void pick(struct akctl_session *session, const struct rows *rows, akd_type type,
                 const void *data, bool last, void *values, int64_t *places) {
    const struct options *options = &session->options;
    if (last && options->k > rows->length)
        die("-k is %" PRId64 ", but there are only %" PRId64 " to choose from", options->k,
            rows->length);
    akd_topk_args args = {JOB_ARGUMENTS(akd_topk_args, session),
                          .input = rows_array(rows, type, data),
                          .rows = akd_axis(ROWS_AXIS),
                          .k = options->k,
                          .smallest = options->smallest,
                          .nan_first = options->nan_first,
                          .reverse = last && options->reverse,
                          .unsorted = !last || options->unsorted,
                          .values = values,
                          .indices = places};
    session_job_ended(session, akd_topk(session->client, &args));
}

/* Turns places among the `kept` and the new ones after them into indices in the whole row, where
 * the new ones start at `seen`. */
static void place_to_index(const int64_t *places, int64_t count, int64_t inner,
                           const int64_t *kept_indices, int64_t kept, int64_t seen,
                           int64_t *indices) {
    for (int64_t at = 0; at < count; at++)
        indices[at] = places[at] < kept ? kept_indices[places[at] * inner + at % inner]
                                        : seen + places[at] - kept;
}

static int64_t *new_indices(int64_t count) {
    return allocated(calloc((size_t)larger(count, 1), sizeof(int64_t)));
}

/* Takes the next `part.outer` slabs of the array. Several are taken only if one piece holds them.
 */
static void pick_from_slabs(struct akctl_session *session, struct binary_reader *binary,
                            struct rows part, int64_t piece_length, char *piece, char *values,
                            int64_t *indices) {
    akd_type type = binary->header.element.type;
    int64_t k = session->options.k, length = part.length, across = part.outer * part.inner;
    int64_t *kept_indices = NULL;
    for (int64_t seen = 0, kept = 0;; kept = k) {
        int64_t wanted =
            length == UNKNOWN_LENGTH ? piece_length : smaller(piece_length, length - seen);
        int64_t taken =
            binary_read(binary, piece + kept * across * size_of(type), wanted * across) / across;
        bool last = taken < piece_length || seen + taken == length;
        part.length = kept + taken;
        pick(session, &part, type, piece, last, values, indices);
        if (kept_indices)
            place_to_index(indices, k * across, across, kept_indices, kept, seen, indices);
        if (last)
            break;
        kept_indices = kept_indices ? kept_indices : new_indices(k * across);
        memcpy(kept_indices, indices, (size_t)(k * across) * sizeof *indices);
        memcpy(piece, values, (size_t)(k * across * size_of(type)));
        seen += taken;
    }
    free(kept_indices);
}

static struct best best_of_binary(struct akctl_session *session, struct file_source *source) {
    struct binary_reader binary;
    binary_open(&binary, source, &session->options);
    struct rows rows = rows_along(&binary.header.shape, session->options.axis);
    akd_type type = binary.header.element.type;
    int64_t k = session->options.k;
    if (rows.length != UNKNOWN_LENGTH && k > rows.length)
        pick(session, &rows, type, NULL, true, NULL, NULL);
    struct best best = {.buffer = buffer_take(session, rows.outer * k * rows.inner, type),
                        .indices = new_indices(rows.outer * k * rows.inner)};
    best.values = (struct array){
        binary.header.element, rows_result_shape(&rows, &binary.header.shape, k), best.buffer.data};

    /* A piece is longer than k, so that most of each round's work is on new elements. */
    int64_t room = PIECE_BYTES / size_of(type) / larger(rows.inner, 1);
    int64_t piece_length = larger(room, 2 * k + 1), held = k + piece_length, slabs = 1;
    if (rows.length != UNKNOWN_LENGTH && rows.length <= piece_length) {
        held = rows.length;
        slabs = larger(1, room / larger(held, 1));
    }
    struct job_memory piece =
        buffer_take(session, smaller(slabs, rows.outer) * held * rows.inner, type);
    for (int64_t done = 0; done < rows.outer && binary.count != 0; done += slabs) {
        struct rows part = {smaller(slabs, rows.outer - done), rows.length, rows.inner, rows.axis};
        int64_t first = done * k * rows.inner;
        pick_from_slabs(session, &binary, part, piece_length, piece.data,
                        (char *)best.buffer.data + first * size_of(type), best.indices + first);
    }
    buffer_release(session, piece);
    binary_close(&binary);
    return best;
}

/* Leaves the best among the table's rows, and their places there in `*places`. */
static struct best best_of_table(struct akctl_session *session, struct table *table,
                                 int64_t **places) {
    struct text_column *column = &table->column;
    int64_t k = session->options.k, kept = 0, seen = 0;
    struct best best = {.indices = new_indices(0)};
    for (bool last = false; !last;) {
        last = !table_read(table);
        if (!last && (column_count(column) - PIECE_ROWS) / 2 < k)
            continue;
        struct rows rows = {1, column_count(column), 1, -1};
        int64_t count = smaller(k, rows.length), *indices = new_indices(count);
        *places = *places ? *places : new_indices(count);
        if (last) {
            column_settle(column);
            best.buffer = buffer_take(session, count, column->element.type);
        }
        pick(session, &rows, column->element.type, column->values.data, last, best.buffer.data,
             *places);
        place_to_index(*places, k, 1, best.indices, kept, seen, indices);
        free(best.indices);
        best.indices = indices;
        if (!last)
            table_keep(table, *places, k);
        kept = k;
        seen = table->rows_read;
    }
    best.values = (struct array){column->element, vector_shape(k), best.buffer.data};
    return best;
}

void run_topk(struct akctl_session *session) {
    const struct options *options = &session->options;
    if (options->k == NOT_GIVEN)
        die_of_usage("topk needs -k, the number to give");
    struct file_source source;
    struct output_pair outputs;
    source_open(&source, options->operands[0], options);
    output_pair_open(&outputs, options->indices, source.format, options);

    bool gives_rows = source.format == FORMAT_TEXT && outputs.first.format == FORMAT_TEXT;
    struct table table = {0};
    int64_t *places = NULL;
    if (source.format == FORMAT_TEXT)
        table_open(&table, &source, options, gives_rows);
    struct best best = source.format == FORMAT_TEXT ? best_of_table(session, &table, &places)
                                                    : best_of_binary(session, &source);
    struct array indices = {{.type = AKD_I64}, best.values.shape, best.indices};
    if (gives_rows && table.rows_are_values)
        table_write_values(&table, &outputs.first.sink, best.values.data, options->k);
    else if (gives_rows)
        table_write(&table, &outputs.first.sink, places, options->k);
    output_pair_commit(&outputs, (const char *[]){"values", "indices"},
                       gives_rows ? NULL : &best.values, &indices);

    buffer_release(session, best.buffer);
    free(best.indices);
    free(places);
    table_close(&table);
    source_close(&source);
}
