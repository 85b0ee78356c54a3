/* map: an expression over files, numbers and the columns of a table. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "files/output.h"
#include "operand.h"
#include "reducer.h"
#include "report.h"

/* More than libakd takes, so that a few too many get libakd's own error message. */
enum {
    MOST_NAMES = MOST_CHOICES
};

struct binding {
    char *name;
    const char *word; /* what follows NAME=, or NULL for a name that only the expression has */
    bool is_constant; /* such as pi, unless a column has the name */
    bool is_used;     /* by the expression */
    uint64_t number;
    struct command_operand operand;
};

struct scope {
    struct akctl_session *session;
    struct options options;
    struct binding bindings[MOST_NAMES];
    int binding_count;
    const char *file; /* the operand with no NAME= */

    akd_variable variables[MOST_NAMES];
    int variable_count;
    struct shape shape;
    const char *shaped_by; /* the first array's name */
    enum format format;
};

/* ---- Names ---- */

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || !isascii(text[length]) ||
           (text[length] == '.' && isdigit((unsigned char)*text)))
        length++;
    return length;
}

static struct binding *find_name(struct scope *scope, const char *name, size_t length) {
    for (int at = 0; at < scope->binding_count; at++)
        if (strlen(scope->bindings[at].name) == length &&
            memcmp(scope->bindings[at].name, name, length) == 0)
            return &scope->bindings[at];
    return NULL;
}

static struct binding *add_name(struct scope *scope, const char *name, size_t length) {
    if (scope->binding_count == MOST_NAMES)
        die_of_usage("there are more than %d names", MOST_NAMES);
    struct binding *binding = &scope->bindings[scope->binding_count++];
    binding->name = allocated(strndup(name, length));
    return binding;
}

static void take_operands(struct scope *scope, char **words) {
    for (; *words; words++) {
        size_t length = isdigit((unsigned char)**words) ? 0 : word_length(*words);
        if (length == 0 || (*words)[length] != '=') {
            if (scope->file)
                die_of_usage("only one file can go with no name: give NAME=%s", *words);
            scope->file = *words;
            continue;
        }
        if (find_name(scope, *words, length))
            die_of_usage("%.*s is given twice", (int)length, *words);
        struct binding *binding = add_name(scope, *words, length);
        binding->word = *words + length + 1;
        if (!*binding->word)
            die_of_usage("%s needs a file or a number after it", *words);
    }
}

/* Adds the expression's other names, less its functions and operators. */
static void take_free_names(struct scope *scope, const char *text) {
    for (size_t length; *text; text += length ? length : 1) {
        length = word_length(text);
        struct text_span word = {text, text + length};
        if (length == 0 || isdigit((unsigned char)*text) ||
            word.end[strspn(word.end, " \t\r\n")] == '(' || span_is_word(word, "and") ||
            span_is_word(word, "or") || span_is_word(word, "not"))
            continue;
        struct binding *binding = find_name(scope, text, length);
        if (!binding) {
            akd_type type;
            binding = add_name(scope, text, length);
            binding->is_constant =
                akd_expression_type(&(akd_expression){.text = binding->name}, &type) == AKD_OK;
        }
        binding->is_used = true;
    }
}

/* ---- Their values ---- */

static bool bind_number(struct scope *scope, struct binding *binding) {
    struct text_cell cell = cell_of_word(binding->word);
    if (cell.kind == CELL_TEXT || cell.kind == CELL_DATE)
        return false;
    akd_type type = cell.kind == CELL_REAL || cell.kind == CELL_MISSING ? AKD_F64
                    : cell.negative || cell.magnitude <= INT64_MAX      ? AKD_I64
                                                                        : AKD_U64;
    if (cell.mark == ',' || !cell_store(&cell, type, &binding->number))
        die_of_usage("%s is %s, but a number must fit 64 bits and have no comma", binding->name,
                     binding->word);
    scope->variables[scope->variable_count++] =
        (akd_variable){binding->name, type, &binding->number, 1, AKD_WEAK_SCALAR};
    return true;
}

static void bind_array(struct scope *scope, const char *name, const struct array *array) {
    const struct shape *shape = &array->shape;
    require_numbers(&array->element, name);
    scope->variables[scope->variable_count++] =
        (akd_variable){name, array->element.type, array->data, shape_count(shape),
                       shape->rank ? AKD_ARRAY : AKD_SCALAR};
    if (shape->rank == 0)
        return;
    if (!scope->shaped_by) {
        scope->shaped_by = name;
        scope->shape = *shape;
    }
    if (!shapes_agree(shape, &scope->shape))
        die("%s has the shape %s, but %s has %s", name, SHAPE_TEXT(shape), scope->shaped_by,
            SHAPE_TEXT(&scope->shape));
}

static void bind_operand(struct scope *scope, struct binding *binding) {
    operand_load(&binding->operand, scope->session);
    bind_array(scope, binding->name, &binding->operand.array);
}

/* Reads them all in one pass. `first` finds the header. */
static void bind_columns(struct scope *scope, struct binding *first) {
    struct command_operand *operand = &first->operand;
    struct choice_list *wanted = &operand->options.columns;
    wanted->items[wanted->count++] = choice_of_name(first->name);
    for (struct binding *each = scope->bindings; each < scope->bindings + scope->binding_count;
         each++)
        if (each != first && !each->word) {
            wanted->items[wanted->count] = choice_of_name(each->name);
            wanted->items[wanted->count++].is_optional = each->is_constant;
        }
    operand->options.lone_column_serves = strcmp(first->name, "x") == 0;
    operand_load(operand, scope->session);
    const struct table *table = &operand->input.table;
    for (int at = 0; at < table->column_count; at++) {
        struct array column = column_array(&table->columns[at]);
        bind_array(scope, table->columns[at].choice.word, &column);
    }
}

/* The name by which to read the file that has none, or NULL if no such file is read. */
static struct binding *first_free_name(struct scope *scope) {
    struct binding *first = NULL;
    for (int at = 0; at < scope->binding_count; at++) {
        struct binding *each = &scope->bindings[at];
        if (!each->word && (!first || (first->is_constant && !each->is_constant)))
            first = each;
    }
    if (scope->file && !first)
        die_of_usage("the expression uses nothing of %s", scope->file);
    return first && (scope->file || (!scope->format && !first->is_constant)) ? first : NULL;
}

static void bind_file(struct scope *scope, struct binding *first) {
    const struct command_operand *operand = &first->operand;
    const struct options *options = &operand->options;
    if (operand->format == FORMAT_TEXT && options->columns.count == 0 && !options->no_header) {
        bind_columns(scope, first);
        return;
    }
    if (strcmp(first->name, "x") != 0)
        die("%s is read as one array, which the expression must call x, and no %s=VALUE is given",
            operand->name, first->name);
    bind_operand(scope, first);
}

static void open_operand(struct scope *scope, struct binding *binding, const char *word) {
    operand_open(&binding->operand, word, &scope->options);
    scope->format = scope->format ? scope->format : binding->operand.format;
}

/* The only input need not be used, since it gives the result its shape. */
static void refuse_unused(const struct scope *scope, int given) {
    int inputs = 0;
    for (int at = 0; at < scope->binding_count; at++)
        inputs += scope->bindings[at].operand.name != NULL;
    for (const struct binding *each = scope->bindings; each < scope->bindings + given; each++)
        if (!each->is_used && (!each->operand.name || inputs > 1))
            die_of_usage("%s is given, but the expression does not use it", each->name);
}

/* Gives the expression, with the output open. */
static akd_expression bind_all(struct scope *scope, struct output_file *output) {
    struct options *options = &scope->options;
    const char *text = options->operands[0];
    take_operands(scope, options->operands + 1);
    int given = scope->binding_count;
    take_free_names(scope, text);
    options->one_of_several = options->lone_column_serves = given + (scope->file != NULL) > 1;
    for (int at = 0; at < given; at++)
        if (!bind_number(scope, &scope->bindings[at]))
            open_operand(scope, &scope->bindings[at], scope->bindings[at].word);
    struct binding *first = first_free_name(scope);
    if (first)
        open_operand(scope, first, scope->file);
    operands_check_options(options);
    refuse_unused(scope, given);
    output_open(output, options->output, scope->format ? scope->format : FORMAT_TEXT, options);
    for (int at = 0; at < given; at++)
        if (scope->bindings[at].operand.name)
            bind_operand(scope, &scope->bindings[at]);
    if (first)
        bind_file(scope, first);
    return (akd_expression){text, shape_count(&scope->shape), scope->variables,
                            scope->variable_count};
}

/* ---- The job ---- */

static void *compute(struct akctl_session *session, const akd_expression *expression,
                     akd_type type) {
    void *results = buffer_take(session, expression->length, type);
    akd_map_args args = {JOB_ARGUMENTS(akd_map_args, session), .expression = *expression,
                         .result_type = type, .output = results};
    session_job_ended(session, akd_map(session->client, &args));
    return results;
}

/* Only the whole array's reduction is fused with the map. */
static void *compute_and_reduce(struct akctl_session *session, const akd_expression *expression,
                                struct array *result) {
    struct reduction_job reducer;
    reducer_open(&reducer, session, reduction_from(session->options.reduction, REDUCTION_NAMES),
                 &result->element);
    struct rows rows = rows_along(&result->shape, session->options.axis);
    void *totals = buffer_take(session, rows.outer * rows.inner, reducer.result.type);
    if (rows.outer * rows.inner == 1) {
        akd_mapreduce_args args = {JOB_ARGUMENTS(akd_mapreduce_args, session),
                                   .expression = *expression, REDUCER_ARGUMENTS(reducer),
                                   .output = totals};
        session_job_ended(session, akd_mapreduce(session->client, &args));
    } else {
        reduce_rows(&reducer, &rows, compute(session, expression, result->element.type), totals);
    }
    result->element = reducer.result;
    result->shape = rows_result_shape(&rows, &result->shape, NO_AXIS);
    return totals;
}

void run_map(struct akctl_session *session) {
    const struct options *options = &session->options;
    if (!options->operands[0])
        die_of_usage("give an expression, such as 'x * 2'");
    if (options->reduction)
        reduction_from(options->reduction, REDUCTION_NAMES);
    else if (options->skip_nan || options->initial || options->wrap || options->axis != NOT_GIVEN)
        die_of_usage("--skip-nan, --initial, --wrap and --axis need --reduce");
    struct scope *scope = allocated(calloc(1, sizeof *scope));
    scope->session = session;
    scope->options = *options;
    scope->options.axis = NOT_GIVEN;
    struct output_file output;
    akd_expression expression = bind_all(scope, &output);

    struct array result = {.shape = scope->shape};
    check(akd_expression_type(&expression, &result.element.type));
    if (options->result_type && !options->reduction)
        result.element.type = options->result_type;
    result.data = options->reduction ? compute_and_reduce(session, &expression, &result)
                                     : compute(session, &expression, result.element.type);
    output_commit(&output, &result);

    for (int at = 0; at < scope->binding_count; at++) {
        operand_close(&scope->bindings[at].operand, session);
        free(scope->bindings[at].name);
    }
    free(scope);
}
