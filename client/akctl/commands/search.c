/* search: where each query would go among sorted values. */
#include <inttypes.h>
#include <math.h>

#include "commands.h"
#include "files/output.h"
#include "operand.h"
#include "report.h"
#include "text/print.h"

static _Noreturn void die_of_disorder(const struct command_operand *sorted, int64_t index) {
    const struct array *array = &sorted->array;
    char texts[2][PRINT_BYTES + 1];
    for (int at = 0; at < 2; at++)
        *print_element(texts[at], &array->element,
                       (const char *)array->data + (index - at) * size_of(array->element.type)) = 0;
    bool is_text = sorted->format == FORMAT_TEXT;
    die("%s is not sorted: %s %" PRId64 " has %s, after %s; akctl sort would put it in order",
        sorted->name, is_text ? "line" : "index",
        is_text ? table_line_of(&sorted->input.table, index) : index, texts[0], texts[1]);
}

/* libakd does not check that the values are sorted, and its answers would mean nothing. */
static void require_order(const struct command_operand *sorted) {
    long double last = -INFINITY;
    for (int64_t at = 0, count = shape_count(&sorted->array.shape); at < count; at++) {
        long double value = element_value(&sorted->array, at);
        if (!isnan(value) && !(value >= last))
            die_of_disorder(sorted, at);
        last = value;
    }
}

static const char *kind_name(const struct element *element) {
    return element->type == AKD_TIME ? time_meaning_name(element->meaning) : "numbers";
}

/* In months for years and months, and otherwise in the finest unit. */
static __int128 tick_length(const struct element *element) {
    /* How many of the next unit each one holds. */
    static const int steps[] = {
        [UNIT_WEEKS] = 7, [UNIT_DAYS] = 24, [UNIT_HOURS] = 60, [UNIT_MINUTES] = 60};
    __int128 length = element->multiple ? element->multiple : 1;
    if (element->unit < UNIT_WEEKS)
        return element->unit == UNIT_YEARS ? 12 * length : length;
    for (enum time_unit unit = element->unit; unit < UNIT_ATTOSECONDS; unit++)
        length *= unit < UNIT_SECONDS ? steps[unit] : 1000;
    return length;
}

/* Each file has the unit that suits it. The coarser takes the other's. */
static void match_units(struct command_operand *one, struct command_operand *other) {
    bool is_coarser = tick_length(&one->array.element) > tick_length(&other->array.element);
    struct command_operand *coarse = is_coarser ? one : other, *fine = is_coarser ? other : one;
    struct array old = coarse->array;
    __int128 from = tick_length(&old.element), to = tick_length(&fine->array.element);
    if (from % to || (old.element.unit < UNIT_WEEKS) != (fine->array.element.unit < UNIT_WEEKS))
        die("%s and %s have units of time of which neither is a multiple of the other", one->name,
            other->name);
    if (from == to)
        return;
    const int64_t *given = old.data;
    int64_t *ticks = operand_replace(coarse, fine->array.element);
    for (int64_t at = 0, count = shape_count(&old.shape); at < count; at++)
        if (given[at] == NOT_A_TIME)
            ticks[at] = NOT_A_TIME;
        else if (__builtin_mul_overflow(given[at], from / to, &ticks[at]) ||
                 ticks[at] == NOT_A_TIME)
            die("%s has a time, at index %" PRId64 ", that does not fit the finer unit of %s",
                coarse->name, at, fine->name);
}

/* Text with no values, or only missing ones, cannot show that it is a column of dates. */
static void take_kind_if_blank(struct command_operand *operand, struct element element) {
    const struct text_column *column = &operand->input.table.column;
    if (operand->format != FORMAT_TEXT || column->fixed || column->first.number ||
        column->first.date || element.type != AKD_TIME)
        return;
    int64_t *ticks = operand_replace(operand, element);
    for (int64_t at = 0; at < column_count(column); at++)
        ticks[at] = NOT_A_TIME;
}

static void make_comparable(struct command_operand *sorted, struct command_operand *queries) {
    const struct element *one = &sorted->array.element, *other = &queries->array.element;
    take_kind_if_blank(sorted, *other);
    take_kind_if_blank(queries, *one);
    if (strcmp(kind_name(one), kind_name(other)) != 0)
        die("%s holds %s, but %s holds %s", sorted->name, kind_name(one), queries->name,
            kind_name(other));
    if (one->type == AKD_TIME && other->type == AKD_TIME) {
        match_units(sorted, queries);
    } else {
        require_numbers(one, sorted->name);
        require_numbers(other, queries->name);
    }
}

void run_search(struct akctl_session *session) {
    struct options options = session->options;
    if (!options.operands[0])
        die_of_usage("name the file of sorted values");
    options.one_of_several = options.lone_column_serves = true;
    struct command_operand sorted, queries;
    struct output_file output;
    operand_open(&sorted, options.operands[0], &options);
    operand_open(&queries, options.operands[1], &options);
    operands_check_options(&options);
    output_open(&output, options.output, queries.format, &options);
    sorted.options.keeps_lines = true;
    operand_load(&sorted, session);
    require_order(&sorted);
    operand_load(&queries, session);
    make_comparable(&sorted, &queries);

    akd_type type = options.index_type ? options.index_type : AKD_I64;
    int64_t count = shape_count(&queries.array.shape);
    void *places = buffer_take(session, count, type);
    akd_searchsorted_args args = {JOB_ARGUMENTS(akd_searchsorted_args, session),
                                  .input = akd_vector(sorted.array.element.type, sorted.array.data,
                                                      shape_count(&sorted.array.shape)),
                                  .queries = queries.array.data,
                                  .query_count = count,
                                  .query_type = queries.array.element.type,
                                  .right = options.right,
                                  .index_type = type,
                                  .indices = places};
    session_job_ended(session, akd_searchsorted(session->client, &args));
    output_commit(&output, &(struct array){{.type = type}, queries.array.shape, places});
    operand_close(&sorted, session);
    operand_close(&queries, session);
}
