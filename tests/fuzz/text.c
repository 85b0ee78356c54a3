/* Text, as one cell and as a whole table. A cell's value must be the C library's, and must read
 * back the same once printed. A table's rows must be the file's own. Read in small pieces, it must
 * give the same rows, values and messages as when it is read a record at a time. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "escape.h"
#include "fuzz.h"
#include "parallel.h"
#include "table/rows.h"
#include "text/print.h"
#include "text_harness.h"

static void require_libcs_number(const struct text_cell *cell, char *text) {
    char *comma = strchr(text, ','), *end;
    if (comma)
        *comma = '.';
    double value, expected = strtod(text, &end);
    REQUIRE(*end == '\0');
    if (cell->kind == CELL_OUT_OF_RANGE)
        REQUIRE(isinf(expected));
    else
        REQUIRE(cell_store(cell, AKD_F64, &value) && value == expected);
    if (cell->kind == CELL_INTEGER)
        REQUIRE(cell->magnitude == strtoull(text + (*text == '-'), NULL, 10));
}

static struct text_cell printed(struct element element, const void *value) {
    char text[PRINT_BYTES + 1];
    *print_element(text, &element, value) = '\0';
    return cell_of_word(text);
}

static void require_number_reads_back(const struct text_cell *cell) {
    for (akd_type type = AKD_U8; type <= AKD_F64; type++) {
        union {
            uint64_t bits;
            double real;
        } value = {0}, again = {0};
        if (!cell_store(cell, type, &value))
            continue;
        struct text_cell reread = printed((struct element){.type = type}, &value);
        REQUIRE(cell_store(&reread, type, &again) && again.bits == value.bits);
    }
}

static void require_date_reads_back(const struct date *date) {
    for (enum time_unit unit = UNIT_DAYS; unit < UNIT_COUNT; unit++) {
        int64_t ticks;
        /* A zone can take a date past the last year that has a name. */
        if (date->zoned || !date_to_ticks(date, unit, 1, &ticks))
            continue;
        struct text_cell reread = printed((struct element){AKD_TIME, TIME_DATE, unit, 1}, &ticks);
        REQUIRE(reread.kind == CELL_DATE && reread.date.seconds == date->seconds &&
                reread.date.attoseconds == date->attoseconds);
    }
}

static void read_cell(struct input input) {
    char *text = copy_of(input, sizeof(uint64_t)), shown[64];
    for (const char *at = escape(shown, sizeof shown, text, input.size, KEEP_VISIBLE); *at; at++)
        REQUIRE((unsigned char)*at >= ' ' && *at != 0x7f);

    struct text_span span = span_trim((struct text_span){text, text + input.size});
    struct text_cell cell;
    cell_parse(span, &(struct cell_form){0}, &cell);
    double quick;
    if (take_fraction(span, &quick) == span.end)
        REQUIRE(cell.kind == CELL_REAL && cell.real == quick);
    text[span.end - text] = '\0';
    if (cell.kind == CELL_DATE) {
        require_date_reads_back(&cell.date);
    } else if (cell.kind != CELL_TEXT && cell.kind != CELL_MISSING) {
        if (cell_of_word(span.start).kind != CELL_TEXT)
            require_libcs_number(&cell, (char *)span.start);
        require_number_reads_back(&cell);
    }
    free(text);
}

struct reading {
    struct options options;
    struct input text;
    size_t piece_bytes; /* or 0, to take a record at a time */
    struct file_source source;
    struct table table;
    FILE *transcript;
};

static void require_own_rows(const struct table *table, struct input text) {
    const int64_t *starts = (const int64_t *)table->starts.data;
    REQUIRE(table->starts.length == (size_t)(table->rows_read + 1) * sizeof *starts);
    const uint8_t *at = text.bytes + table->layout.preamble, *end = text.bytes + text.size;
    for (int64_t row = 0; row < table->rows_read; row++) {
        const char *kept = table->text.data + starts[row];
        size_t length = (size_t)(starts[row + 1] - starts[row]);
        while (length > 0 && (kept[length - 1] == '\n' || kept[length - 1] == '\r'))
            length--;
        REQUIRE(at = memmem(at, (size_t)(end - at), kept, length));
        at += length;
    }
}

static void transcribe(FILE *transcript, const struct bytes *bytes) {
    fprintf(transcript, "%zu:", bytes->length);
    if (bytes->length > 0)
        fwrite(bytes->data, 1, bytes->length, transcript);
}

static void read_table(void *context) {
    struct reading *reading = context;
    struct table *table = &reading->table;
    parallel_set_threads(reading->piece_bytes ? 2 : 1);
    source_open(&reading->source, "-", &reading->options);
    table_open(table, &reading->source, true);
    table->rules.is_unindexed = !reading->piece_bytes;
    if (reading->piece_bytes) {
        table->piece_bytes = reading->piece_bytes;
        table_limit_batches(table, 5 * reading->piece_bytes);
    }
    while (table_read(table))
        continue;
    rows_spell_out(table);
    table_read_all(table);
    if (!reading->source.decoder)
        require_own_rows(table, reading->text);
    transcribe(reading->transcript, &table->text);
    for (int64_t row = 0; row < table->rows; row++)
        fprintf(reading->transcript, "%ld,", (long)table_line_of(table, row));
    for (int at = 0; at < table->column_count; at++) {
        const struct text_column *column = &table->columns[at];
        REQUIRE(column_count(column) == table->rows_read * (int64_t)table->rules.row_cells);
        fprintf(reading->transcript, "%d,%d,", column->element.type, column->element.unit);
        transcribe(reading->transcript, &column->values.elements);
        transcribe(reading->transcript, &column->values.characters);
    }
}

static void close_table(void *context) {
    struct reading *reading = context;
    table_close(&reading->table);
    source_close(&reading->source);
}

/* A number below `count`, from those that `choices` still holds. */
static unsigned choose(uint64_t *choices, unsigned count) {
    unsigned choice = (unsigned)(*choices % count);
    *choices /= count;
    return choice;
}

static void choose_columns(struct options *options, uint64_t choices) {
    struct choice_list *columns = &options->columns;
    unsigned field = choose(&choices, 4);
    if (choose(&choices, 2))
        columns->items[columns->count++] = choice_of_name("b");
    if (field)
        columns->items[columns->count++] =
            choice_of_name_or_number((const char *[]){"1", "2", "3:text"}[field - 1]);
    if (choose(&choices, 2) && columns->count > 0)
        columns->items[columns->count++] = choice_of_name("\xC3\xA9");
    options->words = choose(&choices, 3);
    options->lone_column_serves = choose(&choices, 2);
    options->as_matrix = choose(&choices, 2) && columns->count == 0 && !options->words;
}

static struct options options_of(struct input *input) {
    struct options options = {.format = FORMAT_TEXT, .axis = NOT_GIVEN, .keeps_lines = true};
    choose_columns(&options, take_number(input, 1));
    uint64_t choices = take_number(input, 1);
    options.header = choose(&choices, 2);
    options.no_header = choose(&choices, 2);
    options.skip = choose(&choices, 4);
    options.quotes = choose(&choices, 3);
    options.date_order = choose(&choices, 4);
    choices = take_number(input, 1);
    options.decimal = choose(&choices, 3);
    options.totals = choose(&choices, 3);
    options.units = choose(&choices, 3);
    options.comments = choose(&choices, 3);
    options.missing = choose(&choices, 2) ? "-" : NULL;
    choices = take_number(input, 1);
    options.type = choose(&choices, AKD_F64 + 1);
    options.delimiter = "\0,;\t |.-#"[choose(&choices, 9)];
    return options;
}

/* Standard input becomes a file that holds the text. */
static void redirect_input(struct input text) {
    int file = memfd_create("text", 0);
    REQUIRE(pwrite(file, text.bytes, text.size, 0) == (ssize_t)text.size);
    REQUIRE(file == STDIN_FILENO || (dup2(file, STDIN_FILENO) == 0 && close(file) == 0));
}

/* The caller frees it. */
static char *transcript_of(struct reading reading, size_t *length) {
    char *transcript;
    REQUIRE(reading.transcript = open_memstream(&transcript, length));
    survive(read_table, close_table, &reading, reading.transcript);
    REQUIRE(fclose(reading.transcript) == 0);
    return transcript;
}

/* Five bytes of choices come before the text. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reading reading = {.text = {data, size}, .source.descriptor = -1};
    uint64_t choices = take_number(&reading.text, 1);
    reading.options = options_of(&reading.text);
    if (choose(&choices, 2)) {
        read_cell(reading.text);
        return 0;
    }
    redirect_input(reading.text);
    size_t lengths[2];
    char *serial = transcript_of(reading, &lengths[0]);
    highest_isa = choose(&choices, ISA_AVX512 + 1);
    reading.piece_bytes = 1 + 3 * choices;
    char *parallel = transcript_of(reading, &lengths[1]);
    REQUIRE(lengths[0] == lengths[1] && memcmp(serial, parallel, lengths[0]) == 0);
    free(serial);
    free(parallel);
    return 0;
}
