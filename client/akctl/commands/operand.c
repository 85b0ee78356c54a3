#include "operand.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report.h"
#include "text/half.h"

/* What the operands that have been opened are. */
static struct { bool any, file, standard_input, text, text_with_no_column; } opened;

static bool is_named_array(const char *word) {
    return word && word[0] == '@';
}

/* A file's own name may hold colons, and so may a column's: the longest path that exists wins. */
static const char *split_column(struct command_operand *operand, const char *word) {
    char *path = operand->path = allocated(strdup(word)), *colon = NULL;
    while (!is_standard_stream(path) && access(path, F_OK) != 0) {
        colon = strrchr(path, ':');
        if (!colon)
            return word;
        *colon = '\0';
    }
    if (!colon)
        return word;
    const char *column = word + (colon - path) + 1;
    struct options *options = &operand->options;
    options->columns = (struct choice_list){1, {choice_of_name_or_number(column)}};
    if (!column[strspn(column, "0")])
        die_of_usage("%s must end in a column's name, or its number from 1", word);
    options->one_of_several = options->lone_column_serves = false;
    return path;
}

void operand_open(struct command_operand *operand, const char *word,
                  const struct options *options) {
    opened.any = true;
    *operand = (struct command_operand){.name = word, .format = FORMAT_NPY, .options = *options};
    if (is_named_array(word))
        return;
    const char *path = word && !options->as_matrix ? split_column(operand, word) : word;
    if (is_standard_stream(path) && opened.standard_input)
        die_of_usage("only one input can be standard input");
    opened.standard_input |= is_standard_stream(path);
    source_open(&operand->source, path, &operand->options);
    operand->name = operand->source.name;
    operand->format = operand->source.format;
    opened.file = true;
    opened.text |= operand->format == FORMAT_TEXT;
    opened.text_with_no_column |= operand->format == FORMAT_TEXT && path == word;
}

void operands_check_options(const struct options *options) {
    const char *for_text = options_for_text(options);
    if (for_text && !opened.text)
        die_of_usage("--%s is for text, and no input is text", for_text);
    if (options->columns.count > 0 && !opened.text_with_no_column)
        die_of_usage("--%s is given, but so is the column of each text input", for_text);
    if (options->format && !opened.file)
        die_of_usage("--format is given, but no input is a file");
    if (options->type && !opened.any)
        die_of_usage(
            "--dtype is given, but there is no input: for the result's, give --result-type");
}

struct array map_named_array(struct akctl_session *session, const char *name) {
    akd_named_array named = {.size = sizeof named};
    check(akd_get(session->client, name, &named));
    struct array array = {{.type = named.array.type, .meaning = TIME_DURATION},
                          {.rank = named.array.rank},
                          named.array.data};
    memcpy(array.shape.lengths, named.array.shape, sizeof named.array.shape);
    struct npy_header labelled = {0};
    if (named.array.type == AKD_TIME &&
        !npy_parse_type(named.label, strlen(named.label), &labelled) &&
        labelled.element.type == AKD_TIME)
        array.element = labelled.element;
    return array;
}

void operand_load(struct command_operand *operand, struct akctl_session *session) {
    if (operand->source.name) {
        input_load(&operand->input, session, &operand->source);
        operand->array = operand->input.array;
        return;
    }
    operand->array = map_named_array(session, operand->name + 1);
    operand->mapping = operand->array.data;
    if (operand->options.type && operand->options.type != operand->array.element.type)
        die("%s holds %s, but --dtype is %s", operand->name,
            akd_type_name(operand->array.element.type), akd_type_name(operand->options.type));
}

void operand_close(struct command_operand *operand, struct akctl_session *session) {
    if (operand->source.name)
        source_close(&operand->source);
    input_release(&operand->input);
    akd_free(session->client, operand->mapping);
    bytes_free(&operand->converted);
    free(operand->path);
}

void *operand_replace(struct command_operand *operand, struct element element) {
    void *data = bytes_reserve(
        &operand->converted, (size_t)(shape_count(&operand->array.shape) * size_of(element.type)));
    operand->array.element = element;
    operand->array.data = data;
    return data;
}

bool operand_has_integers_with_gaps(const struct command_operand *operand) {
    const struct text_column *column = operand->input.table.columns;
    return column && !column->fixed && column->seen & TRAIT(MISSING) &&
           !(column->seen & (TRAIT(REAL) | TRAIT(DATE) | TRAIT(ABOVE_I64)));
}

void operand_fill_gaps(struct command_operand *operand, int64_t identity) {
    struct array old = operand->array;
    int64_t *values = operand_replace(operand, (struct element){.type = AKD_I64});
    for (int64_t at = 0, count = shape_count(&old.shape); at < count; at++) {
        long double value = element_value(&old, at);
        values[at] = isnan(value) ? identity : (int64_t)value;
    }
}

void require_numbers(const struct element *element, const char *name) {
    if (element->type == AKD_TIME && element->meaning == TIME_INTEGER)
        die("%s has both missing values and integers past 2^53: give --dtype f64 to round them",
            name);
    if (element->type == AKD_TIME)
        die("%s holds %s, but this needs numbers", name,
            element->meaning == TIME_DURATION ? "durations" : "dates");
}

long double element_value(const struct array *array, int64_t index) {
    const void *data = array->data;
    switch (array->element.type) {
    case AKD_BOOL:
    case AKD_U8:
        return ((const uint8_t *)data)[index];
    case AKD_I8:
        return ((const int8_t *)data)[index];
    case AKD_U16:
        return ((const uint16_t *)data)[index];
    case AKD_I16:
        return ((const int16_t *)data)[index];
    case AKD_U32:
        return ((const uint32_t *)data)[index];
    case AKD_I32:
        return ((const int32_t *)data)[index];
    case AKD_U64:
        return (long double)((const uint64_t *)data)[index];
    case AKD_F16:
    case AKD_BF16:
        return half_to_double(array->element.type, ((const uint16_t *)data)[index]);
    case AKD_F32:
        return ((const float *)data)[index];
    case AKD_F64:
        return ((const double *)data)[index];
    default:
        break;
    }
    int64_t value = ((const int64_t *)data)[index];
    return array->element.type == AKD_TIME && value == NOT_A_TIME ? NAN : (long double)value;
}

const char *shape_text(char text[SHAPE_TEXT_SIZE], const struct shape *shape) {
    text[0] = '(';
    text[1] = '\0';
    for (int axis = 0; axis < shape->rank; axis++)
        snprintf(text + strlen(text), SHAPE_TEXT_SIZE - strlen(text), "%s%" PRId64,
                 axis ? ", " : "", shape->lengths[axis]);
    snprintf(text + strlen(text), SHAPE_TEXT_SIZE - strlen(text), shape->rank == 1 ? ",)" : ")");
    return text;
}

akd_array array_for_job(const struct array *array, const char *name) {
    if (array->shape.rank > AKD_MAX_RANK)
        die("%s has %d axes, but may have at most %d", name, array->shape.rank, AKD_MAX_RANK);
    akd_array result = {
        .data = array->data, .type = array->element.type, .rank = array->shape.rank};
    memcpy(result.shape, array->shape.lengths, sizeof result.shape);
    return result;
}
