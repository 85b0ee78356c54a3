/* reduce, in bounded memory, with the bits that one job on the whole input would give. */
#include <stdlib.h>

#include "../../lib/profile_sum.h"
#include "commands.h"
#include "durations.h"
#include "files/binary.h"
#include "files/output.h"
#include "reducer.h"
#include "report.h"
#include "simd/gather/strided_copy.h"
#include "statistics.h"
#include "table/table.h"

/* Long rows that lie side by side are read this many at a time, so that a pass over the file uses
 * whole cache lines. Each has an accumulator of up to 4 MiB. */
enum {
    STRIP_ROWS = 16
};
/* Shorter ones are gathered whole, as many as fit this. */
#define STRIP_BYTES (INT64_C(32) << 20)

static bool gives_index(akd_reduction reduction) {
    return reduction == AKD_ARGMIN || reduction == AKD_ARGMAX;
}

struct streamed_reduction {
    akd_accumulator *accumulator;
    akd_profile profile;
    int64_t length, missing; /* of durations */
};

static akd_status stream_open(struct streamed_reduction *stream,
                              const struct reduction_job *reducer) {
    akd_reduce_args args = reducer->args;
    *stream = (struct streamed_reduction){.profile.size = sizeof stream->profile};
    args.profile = &stream->profile;
    return akd_accumulator_open(reducer->session->client, &args, &stream->accumulator);
}

/* It may change the elements. */
static void stream_add(struct streamed_reduction *stream, const struct reduction_job *reducer,
                       void *elements, int64_t count) {
    if (reducer->durations)
        durations_clear_missing(&(struct rows){1, count, 1, -1}, elements, &stream->missing);
    stream->length += count;
    check(akd_accumulator_add(stream->accumulator, elements, count));
}

static void stream_finish(struct streamed_reduction *stream, const struct reduction_job *reducer,
                          void *output) {
    check(akd_accumulator_result(stream->accumulator, output));
    if (reducer->durations)
        *(int64_t *)output =
            durations_result(reducer, *(int64_t *)output, stream->length, stream->missing);
    profile_add(&reducer->session->total, &stream->profile);
    akd_accumulator_close(stream->accumulator);
    stream->accumulator = NULL;
}

/* ---- Arrays ---- */

struct pass {
    struct reduction_job reducer;
    struct binary_reader binary;
    struct rows rows;
    int64_t size; /* of an element */
    char *piece;
    int64_t room; /* elements in the piece */
    char *results;
};

static char *result_at(const struct pass *pass, int64_t index) {
    return pass->results + index * size_of(pass->reducer.result.type);
}

/* Reduces the whole rows that the piece holds. */
static void reduce_piece(struct pass *pass, const struct rows *rows, void *results) {
    if (!pass->reducer.durations) {
        reduce_rows(&pass->reducer, rows, pass->piece, results);
        return;
    }
    int64_t count = rows->outer * rows->inner, *sums = results;
    int64_t *missing = allocated(calloc((size_t)count + 1, sizeof *missing));
    durations_clear_missing(rows, (int64_t *)pass->piece, missing);
    reduce_rows(&pass->reducer, rows, pass->piece, sums);
    for (int64_t at = 0; at < count; at++)
        sums[at] = durations_result(&pass->reducer, sums[at], rows->length, missing[at]);
    free(missing);
}

static void reduce_whole_slabs(struct pass *pass) {
    struct rows part = pass->rows;
    int64_t slab = part.length * part.inner, step = slab ? pass->room / slab : part.outer, done = 0;
    do {
        part.outer = smaller(step, pass->rows.outer - done);
        binary_read(&pass->binary, pass->piece, part.outer * slab);
        reduce_piece(pass, &part, result_at(pass, done * part.inner));
        done += part.outer;
    } while (done < pass->rows.outer);
}

static void reduce_long_row(struct pass *pass, void *result) {
    struct streamed_reduction stream;
    check(stream_open(&stream, &pass->reducer));
    int64_t left = pass->rows.length == UNKNOWN_LENGTH ? INT64_MAX : pass->rows.length;
    for (int64_t count = 1; left > 0 && count > 0; left -= count) {
        count = binary_read(&pass->binary, pass->piece, smaller(pass->room, left));
        stream_add(&stream, &pass->reducer, pass->piece, count);
    }
    stream_finish(&stream, &pass->reducer, result);
}

/* Reads `length` elements of each of `width` rows that lie side by side, from element `first`. */
static void read_strip(struct pass *pass, int64_t first, int64_t length, int64_t width) {
    int64_t step = width == pass->rows.inner ? length : 1;
    for (int64_t at = 0; at < length; at += step) {
        binary_seek(&pass->binary, first + at * pass->rows.inner);
        binary_read(&pass->binary, pass->piece + at * width * pass->size, step * width);
    }
}

static void reduce_long_strip(struct pass *pass, int64_t first, int64_t width, int64_t result) {
    struct streamed_reduction streams[STRIP_ROWS];
    for (int64_t row = 0; row < width; row++)
        check(stream_open(&streams[row], &pass->reducer));
    int64_t step = PIECE_BYTES / pass->size / STRIP_ROWS, size = pass->size;
    char *one_row = pass->piece + PIECE_BYTES;
    for (int64_t done = 0; done < pass->rows.length; done += step) {
        int64_t length = smaller(step, pass->rows.length - done);
        read_strip(pass, first + done * pass->rows.inner, length, width);
        for (int64_t row = 0; row < width; row++) {
            strided_copy(one_row, pass->piece + row * size,
                         &(struct copy_axis){length, size, width * size}, 1, size);
            stream_add(&streams[row], &pass->reducer, one_row, length);
        }
    }
    for (int64_t row = 0; row < width; row++)
        stream_finish(&streams[row], &pass->reducer, result_at(pass, result + row));
}

static void reduce_by_strips(struct pass *pass, int64_t slab) {
    const struct rows *rows = &pass->rows;
    int64_t fitting = pass->room / rows->length, step = larger(fitting, STRIP_ROWS);
    if (step < rows->inner)
        binary_make_seekable(&pass->binary);
    for (int64_t done = 0; done < rows->inner; done += step) {
        struct rows part = {1, rows->length, smaller(step, rows->inner - done), rows->axis};
        int64_t first = slab * rows->length * rows->inner + done,
                result = slab * rows->inner + done;
        if (part.inner > fitting) {
            reduce_long_strip(pass, first, part.inner, result);
        } else {
            read_strip(pass, first, part.length, part.inner);
            reduce_piece(pass, &part, result_at(pass, result));
        }
    }
}

static void reduce_binary(struct akctl_session *session, struct file_source *source,
                          akd_reduction reduction, struct output_file *output) {
    struct pass pass;
    binary_open(&pass.binary, source, &session->options);
    const struct npy_header *header = &pass.binary.header;
    reducer_open(&pass.reducer, session, reduction, &header->element);
    struct rows rows = pass.rows = rows_along(&header->shape, session->options.axis);
    pass.size = size_of(header->element.type);
    int64_t slab = rows.length == UNKNOWN_LENGTH ? INT64_MAX : rows.length * rows.inner;
    pass.room =
        (rows.inner > 1 && slab > PIECE_BYTES / pass.size ? STRIP_BYTES : PIECE_BYTES) / pass.size;
    if (pass.binary.count != UNKNOWN_LENGTH)
        pass.room = smaller(pass.room, pass.binary.count);
    pass.piece = buffer_take(session, pass.room, header->element.type);
    pass.results = buffer_take(session, rows.outer * rows.inner, pass.reducer.result.type);
    if (slab <= pass.room || rows.outer == 0)
        reduce_whole_slabs(&pass);
    else
        for (int64_t at = 0; at < rows.outer; at++)
            if (rows.inner == 1)
                reduce_long_row(&pass, result_at(&pass, at));
            else
                reduce_by_strips(&pass, at);
    output_commit(output,
                  &(struct array){pass.reducer.result,
                                  rows_result_shape(&rows, &header->shape, NO_AXIS), pass.results});
    binary_close(&pass.binary);
}

/* ---- Text, whose type is not known until its end ---- */

/* The winner so far stays in the column, where it is widened with the rest. */
static void pick_from_table(struct akctl_session *session, struct table *table,
                            akd_reduction reduction, struct reduction_job *reducer,
                            int64_t *result) {
    struct text_column *column = table->columns;
    int64_t kept = 0, seen = 0, kept_index = 0;
    for (bool last = false; !last; seen = table->rows_read) {
        last = !table_read(table);
        struct rows rows = {1, column_count(column), 1, -1};
        if (last) {
            column_settle(column);
            reducer_open(reducer, session, reduction, &column->element);
        } else if (rows.length > 0) {
            reducer_prepare(reducer, session, reduction, &column->element);
            reducer->args.initial = NULL;
        } else {
            continue;
        }
        reduce_rows(reducer, &rows, column->values.elements.data, result);
        if (!gives_index(reduction)) {
            table_keep(table, &(int64_t){0}, smaller(rows.length, 1));
            memcpy(column->values.elements.data, result, (size_t)column_size(column));
            continue;
        }
        /* An index of -1 says that none was picked. */
        int64_t place = *result, picked = place >= 0;
        if (picked)
            *result = kept_index = place < kept ? kept_index : seen + place - kept;
        table_keep(table, &(int64_t){picked ? place : 0}, kept = smaller(rows.length, 1));
    }
}

enum {
    AS_I64,
    AS_U64,
    AS_F64,
    READINGS
};

/* Adds the column's batch to each reading of it that is still open. */
static void add_batch(const struct text_column *column, struct streamed_reduction streams[READINGS],
                      struct bytes *scratch) {
    akd_type type = column->element.type;
    int64_t count = column_count(column), present = 0;
    if (column->fixed || type == AKD_F64) {
        check(
            akd_accumulator_add(streams[AS_F64].accumulator, column->values.elements.data, count));
        return;
    }
    double *reals = bytes_reserve(scratch, (size_t)count * sizeof *reals);
    int64_t *integers = (int64_t *)column->values.elements.data;
    values_convert(memcpy(reals, integers, (size_t)count * sizeof *reals), count, column->element,
                   (struct element){.type = AKD_F64});
    for (int64_t at = 0; at < count && type == AKD_TIME; at++) {
        integers[present] = integers[at];
        present += integers[at] != NOT_A_TIME;
    }
    present = type == AKD_TIME ? present : count;
    for (int reading = 0; reading < READINGS; reading++)
        if (streams[reading].accumulator && !(reading == AS_U64 && column->seen & TRAIT(NEGATIVE)))
            check(reading == AS_F64
                      ? akd_accumulator_add(streams[reading].accumulator, reals, count)
                      : akd_accumulator_add(streams[reading].accumulator, integers, present));
}

/* The column is reduced as each type that it may turn out to have. With --dtype there is one,
 * which takes the place of f64. */
static void total_table(struct akctl_session *session, struct table *table, akd_reduction reduction,
                        struct reduction_job *reducer, int64_t *result) {
    const struct options *options = &session->options;
    struct text_column *column = table->columns;
    const struct element elements[READINGS] = {
        {.type = AKD_I64}, {.type = AKD_U64}, {.type = column->fixed ? options->type : AKD_F64}};
    struct streamed_reduction streams[READINGS] = {0};
    for (int reading = column->fixed ? AS_F64 : 0; reading < READINGS; reading++) {
        bool fits = reducer_prepare(reducer, session, reduction, &elements[reading]);
        reducer->args.wrap &= column->fixed || reading != AS_F64;
        if (!fits || stream_open(&streams[reading], reducer) != AKD_OK)
            streams[reading].accumulator = NULL;
    }
    struct bytes scratch = {0};
    int chosen;
    for (bool more = true; more; table_keep(table, NULL, 0)) {
        more = table_read(table);
        if (column->seen & TRAIT(DATE))
            die("%s holds dates, which take min, max, argmin and argmax alone",
                table->source->name);
        akd_type type = column->element.type;
        chosen = type == AKD_U64 ? AS_U64 : AS_I64;
        if (column->fixed || type == AKD_F64 || (type == AKD_TIME && !options->skip_nan) ||
            (!streams[chosen].accumulator && !(column->seen & TRAIT(INEXACT))))
            chosen = AS_F64;
        if (!streams[chosen].accumulator || !more)
            reducer_open(reducer, session, reduction, &elements[chosen]);
        /* Opening it again gives the reason that it failed. */
        if (!streams[chosen].accumulator)
            check(stream_open(&streams[chosen], reducer));
        add_batch(column, streams, &scratch);
    }
    stream_finish(&streams[chosen], reducer, result);
    for (int reading = 0; reading < READINGS; reading++)
        akd_accumulator_close(streams[reading].accumulator);
    bytes_free(&scratch);
}

static void reduce_text(struct akctl_session *session, struct file_source *source,
                        akd_reduction reduction, struct output_file *output) {
    struct table table;
    struct reduction_job reducer;
    int64_t result;
    table_open(&table, source, false);
    if (reduction_picks(reduction))
        pick_from_table(session, &table, reduction, &reducer, &result);
    else
        total_table(session, &table, reduction, &reducer, &result);
    output_commit(output, &(struct array){.element = reducer.result, .data = &result});
    table_close(&table);
}

void run_reduce(struct akctl_session *session) {
    const struct options *options = &session->options;
    if (is_statistic(options->operands[0])) {
        reduce_to_statistic(session);
        return;
    }
    akd_reduction reduction = reduction_from(options->operands[0], REDUCE_NAMES);
    options_refuse(options, "ddof ", options->operands[0]);
    if (options->by.count > 0) {
        reduce_groups(session, reduction);
        return;
    }
    struct file_source source;
    struct output_file output;
    source_open(&source, options->operands[1], options);
    output_open(&output, options->output, source.format, options);
    if (source.format == FORMAT_TEXT)
        reduce_text(session, &source, reduction, &output);
    else
        reduce_binary(session, &source, reduction, &output);
    source_close(&source);
}
