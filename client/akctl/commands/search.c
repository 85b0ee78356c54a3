/* search and isin, which look for the values of one input among those of another. */
#include <inttypes.h>
#include <math.h>

#include "commands.h"
#include "files/output.h"
#include "keys.h"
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
    __int128 length = element->multiple ? element->multiple : 1;
    if (element->unit < UNIT_WEEKS)
        return element->unit == UNIT_YEARS ? 12 * length : length;
    return length * time_unit_attoseconds(element->unit);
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
    const struct text_column *column = operand->input.table.columns;
    if (!column || column->fixed || column->seen & ~(TRAIT(MISSING) | TRAIT(SPELLED)) ||
        element.type != AKD_TIME)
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

/* ---- search ---- */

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

/* ---- isin ---- */

static bool has_words(const struct command_operand *operand) {
    return operand->input.table.columns && operand->input.table.columns->is_text;
}

/* Gives both operands numbers that are equal where their words are. */
static void number_words(struct akctl_session *session, struct command_operand operands[2],
                         struct table_keys keys[2]) {
    const struct table *first = &operands[0].input.table, *second = &operands[1].input.table;
    for (int at = 0; at < 2; at++)
        if (!has_words(&operands[at]) && shape_count(&operands[at].array.shape) > 0)
            die("%s has words, but %s has none; :text reads a column of numbers as words",
                operands[!at].name, operands[at].name);
    akd_table columns = keys_describe(&keys[0], has_words(&operands[0]) ? first : second, 0, 1);
    int64_t count = shape_count(&operands[0].array.shape);
    if (has_words(&operands[0]) && has_words(&operands[1]))
        keys[0].columns[0].more = keys_describe(&keys[1], second, 0, 1).columns;
    akd_array numbers = keys_as_numbers(&keys[0], session, columns,
                                        count + shape_count(&operands[1].array.shape), true);
    for (int at = 0; at < 2; at++) {
        operands[at].array.element = (struct element){.type = numbers.type};
        operands[at].array.data = (const char *)numbers.data + at * count * size_of(numbers.type);
    }
}

void run_isin(struct akctl_session *session) {
    struct options options = session->options;
    if (!options.operands[0])
        die_of_usage("name the input, and the file of values to look for in it");
    options.one_of_several = options.lone_column_serves = true;
    options.words = WORDS_GROUPED;
    struct command_operand operands[2];
    struct output_file output;
    for (int at = 0; at < 2; at++)
        operand_open(&operands[at], options.operands[at], &options);
    operands_check_options(&options);
    output_open(&output, options.output, operands[0].format, &options);
    for (int at = 0; at < 2; at++)
        operand_load(&operands[at], session);
    struct table_keys keys[2] = {0};
    if (has_words(&operands[0]) || has_words(&operands[1]))
        number_words(session, operands, keys);
    else
        make_comparable(&operands[0], &operands[1]);

    const struct array *input = &operands[0].array, *values = &operands[1].array;
    int64_t count = shape_count(&input->shape);
    akd_isin_args args = {JOB_ARGUMENTS(akd_isin_args, session),
                          .input = akd_vector(input->element.type, input->data, count),
                          .values = values->data,
                          .value_count = shape_count(&values->shape),
                          .value_type = values->element.type,
                          .output = buffer_take(session, count, AKD_BOOL)};
    session_job_ended(session, akd_isin(session->client, &args));
    output_commit(&output, &(struct array){{.type = AKD_BOOL}, input->shape, args.output});
    for (int at = 0; at < 2; at++) {
        keys_free(&keys[at]);
        operand_close(&operands[at], session);
    }
}
