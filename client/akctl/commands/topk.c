/* topk, in bounded memory. The best elements so far are put in front of each new piece of a row, in
 * their input order. One stable top-k of both then gives the new best so far. */
#include <stdlib.h>

#include "commands.h"
#include "files/binary.h"
#include "files/output.h"
#include "report.h"
#include "topk_rows.h"

/* The best k of each row so far, which are at the front of the next piece. */
struct winners {
    int64_t count;    /* in each row: 0 before the first round */
    int64_t losers;   /* elements of each row that have been dropped */
    int64_t *indices; /* in the whole row */
};

/* One round. It writes the winners' values and their places in the piece. The last round gives them
 * in the order that the user asked for. */
static void pick(struct akctl_session *session, struct winners *winners, akd_array piece, bool last,
                 void *values, int64_t *places) {
    const struct options *options = &session->options;
    akd_topk_args args = {JOB_ARGUMENTS(akd_topk_args, session),
                          .input = piece,
                          .rows = akd_axis(ROWS_AXIS),
                          .k = options->k,
                          .smallest = options->smallest,
                          .nan_first = options->nan_first,
                          .reverse = last && options->reverse,
                          .unsorted = !last || options->unsorted,
                          .values = values,
                          .indices = places};
    session_job_ended(session, akd_topk(session->client, &args));
    int64_t across = piece.shape[0] * piece.shape[2], count = options->k * across;
    int64_t *indices = allocated(calloc((size_t)count + 1, sizeof *indices));
    for (int64_t at = 0; at < count; at++)
        indices[at] = winners->indices && places[at] < winners->count
                          ? winners->indices[places[at] * across + at % across]
                          : places[at] + winners->losers;
    free(winners->indices);
    *winners = (struct winners){options->k, winners->losers + piece.shape[ROWS_AXIS] - options->k,
                                indices};
}

/* Takes the next `part.outer` slabs of the array. Several are taken only if one piece holds them.
 */
static void pick_from_slabs(struct akctl_session *session, struct binary_reader *binary,
                            struct rows part, int64_t piece_length, char *piece, char *values,
                            int64_t *indices) {
    akd_type type = binary->header.element.type;
    int64_t left = part.length == UNKNOWN_LENGTH ? INT64_MAX : part.length;
    int64_t across = part.outer * part.inner;
    struct winners winners = {0};
    for (bool last = false; !last;) {
        size_t kept_bytes = (size_t)(winners.count * across * size_of(type));
        int64_t taken = binary_read(binary, mempcpy(piece, values, kept_bytes),
                                    smaller(piece_length, left) * across) /
                        across;
        left -= taken;
        last = taken < piece_length || left == 0;
        part.length = winners.count + taken;
        pick(session, &winners, rows_array(&part, type, piece), last, values, indices);
    }
    memcpy(indices, winners.indices, (size_t)(winners.count * across) * sizeof *indices);
    free(winners.indices);
}

/* The length of a row, or `most` if that is less. In a pipe, it looks ahead. */
static int64_t count_up_to(const struct binary_reader *binary, const struct rows *rows,
                           int64_t most) {
    struct file_source *source = binary->source;
    int64_t size = size_of(binary->header.element.type);
    if (rows->length != UNKNOWN_LENGTH)
        return smaller(rows->length, most);
    while (!source->ended && (int64_t)source->window.length / size < most)
        source_fill(source, 2 * source->window.length);
    return smaller((int64_t)source->window.length / size, most);
}

static struct array best_of_binary(struct akctl_session *session, struct file_source *source,
                                   int64_t **indices) {
    struct binary_reader binary;
    binary_open(&binary, source, &session->options);
    struct rows rows = rows_along(&binary.header.shape, session->options.axis);
    akd_type type = binary.header.element.type;
    int64_t k = session->options.k = count_up_to(&binary, &rows, session->options.k);
    char *values = buffer_take(session, rows.outer * k * rows.inner, type);
    *indices = buffer_take(session, rows.outer * k * rows.inner, AKD_I64);

    /* A piece is longer than k, so that most of each round's work is on new elements. */
    int64_t room = PIECE_BYTES / size_of(type) / larger(rows.inner, 1);
    int64_t piece_length = larger(room, 2 * k + 1), held = k + piece_length, slabs = 1;
    if (rows.length != UNKNOWN_LENGTH && rows.length <= piece_length) {
        held = rows.length;
        slabs = larger(1, room / larger(held, 1));
    }
    char *piece = buffer_take(session, smaller(slabs, rows.outer) * held * rows.inner, type);
    for (int64_t done = 0; done < rows.outer && binary.count != 0; done += slabs) {
        struct rows part = {smaller(slabs, rows.outer - done), rows.length, rows.inner, rows.axis};
        int64_t first = done * k * rows.inner;
        pick_from_slabs(session, &binary, part, piece_length, piece, values + first * size_of(type),
                        *indices + first);
    }
    binary_close(&binary);
    return (struct array){binary.header.element, rows_result_shape(&rows, &binary.header.shape, k),
                          values};
}

void run_topk(struct akctl_session *session) {
    struct options *options = &session->options;
    if (options->k == NOT_GIVEN)
        die_of_usage("topk needs -k, the number to give");
    struct file_source source;
    struct output_pair outputs;
    options_order_words(options, !options->smallest, "smallest ");
    source_open(&source, options->operands[0], options);
    output_pair_open(&outputs, options->indices, source.format, options);

    int64_t *indices;
    bool is_text = source.format == FORMAT_TEXT;
    struct array values = is_text ? best_of_text(session, &source, &outputs.first, &indices)
                                  : best_of_binary(session, &source, &indices);
    output_pair_commit(&outputs, (const char *[]){"values", "indices"},
                       is_text && outputs.first.format == FORMAT_TEXT ? NULL : &values,
                       &(struct array){{.type = AKD_I64}, values.shape, indices});
    source_close(&source);
}
