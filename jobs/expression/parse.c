/* Python's grammar of expressions, by precedence climbing. */
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/float_bits.h"
#include "expression/typing.h"

enum precedence {
    LOOSEST,
    OR,
    AND,
    NOT,
    COMPARISON,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    SHIFT,
    SUM,
    PRODUCT,
    SIGN,
    POWER
};

/* One that starts like another comes after it. */
static const struct infix {
    const char *text;
    enum precedence precedence;
    enum step_kind kind;
    bool swaps, negates;
} operators[] = {
    {"or", OR, STEP_or, false, false},
    {"and", AND, STEP_and, false, false},
    {"<<", SHIFT, STEP_shift_left, false, false},
    {">>", SHIFT, STEP_shift_right, false, false},
    {"<=", COMPARISON, STEP_less_equal, false, false},
    {">=", COMPARISON, STEP_less_equal, true, false},
    {"<", COMPARISON, STEP_less, false, false},
    {">", COMPARISON, STEP_less, true, false},
    {"==", COMPARISON, STEP_equal, false, false},
    {"!=", COMPARISON, STEP_equal, false, true},
    {"|", BIT_OR, STEP_or, false, false},
    {"^", BIT_XOR, STEP_xor, false, false},
    {"&", BIT_AND, STEP_and, false, false},
    {"+", SUM, STEP_add, false, false},
    {"-", SUM, STEP_subtract, false, false},
    {"**", POWER, STEP_pow, false, false},
    {"*", PRODUCT, STEP_multiply, false, false},
    {"//", PRODUCT, STEP_floor_divide, false, false},
    {"/", PRODUCT, STEP_divide, false, false},
    {"%", PRODUCT, STEP_remainder, false, false},
    {0},
};

#define FUNCTION(name, operands) {#name, STEP_##name, operands},

/* isnan is the one whose kind is STEP_equal. */
static const struct function {
    const char *name;
    enum step_kind kind;
    int operands;
} functions[] = {
    {"where", STEP_select, 3},
    {"isnan", STEP_equal, 1},
    {"minimum", STEP_min, 2},
    {"maximum", STEP_max, 2},
    {"power", STEP_pow, 2},
    {"arcsin", STEP_asin, 1},
    {"arccos", STEP_acos, 1},
    {"arctan", STEP_atan, 1},
    {"arctan2", STEP_atan2, 2},
    FUNCTION(abs, 1) FUNCTION(min, 2) FUNCTION(max, 2) FUNCTION(sqrt, 1) FUNCTION(floor, 1)
        FUNCTION(ceil, 1) LIBRARY_STEPS(FUNCTION){0},
};

/* Beside akd's own names. */
static const char *const numpy_names[AKD_F64 + 1] = {[AKD_BOOL] = "bool_",
                                                     "uint8",
                                                     "int8",
                                                     "uint16",
                                                     "int16",
                                                     "uint32",
                                                     "int32",
                                                     "uint64",
                                                     "int64",
                                                     "float16",
                                                     "bfloat16",
                                                     "float32",
                                                     "float64"};

struct parser {
    struct builder builder;
    const char *text, *next;
    const struct variable *variables;
    int variable_count, depth;
};

static struct value parse_above(struct parser *parser, enum precedence floor);

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_' ||
           (unsigned char)character >= 0x80;
}

/* Moves to the next token, which is where a mistake will be reported. */
static void skip_spaces(struct parser *parser) {
    if ((unsigned char)*parser->next <= ' ')
        parser->next += strspn(parser->next, " \t\r\n");
    parser->builder.position = (size_t)(parser->next - parser->text);
}

static bool is_next(struct parser *parser, const char *token) {
    skip_spaces(parser);
    if (*parser->next != *token)
        return false;
    size_t length = strlen(token);
    return strncmp(parser->next, token, length) == 0 &&
           !(is_word_character(*token) && is_word_character(parser->next[length]));
}

static bool accept(struct parser *parser, const char *token) {
    bool found = parser->builder.failure->status == AKD_OK && is_next(parser, token);
    parser->next += found ? strlen(token) : 0;
    return found;
}

static struct value expected(struct parser *parser, const char *what) {
    skip_spaces(parser);
    if (!*parser->next)
        return complain(&parser->builder, AKD_BAD_ARGUMENT, "it ends where %s should be", what);
    return complain(&parser->builder, AKD_BAD_ARGUMENT, "expected %s, but found \"%.16s\"", what,
                    parser->next);
}

static struct value weak_number(struct parser *parser, akd_type type, uint64_t bits) {
    return value_of_variable(
        &parser->builder,
        &(struct variable){.kind = type == AKD_BOOL ? VARIABLE_SCALAR : VARIABLE_WEAK,
                           .type = type,
                           .bits = bits});
}

static struct value parse_number(struct parser *parser) {
    char *end;
    bool is_hex = strncasecmp(parser->next, "0x", 2) == 0;
    errno = 0;
    uint64_t whole = strtoull(parser->next, &end, is_hex ? 16 : 10);
    if (is_hex || !*end || !strchr(".eE", *end)) {
        parser->next = end;
        if (errno)
            return complain(&parser->builder, AKD_OVERFLOW, "an integer has more than 64 bits");
        return weak_number(parser, whole > INT64_MAX ? AKD_U64 : AKD_I64, whole);
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double number = strtod_l(parser->next, &end, plain);
    freelocale(plain);
    parser->next = end;
    return weak_number(parser, AKD_F64, bits_of_f64(number));
}

struct word {
    const char *start;
    size_t length;
};

static bool word_is(struct word word, const char *name) {
    return *name == *word.start && strlen(name) == word.length &&
           memcmp(word.start, name, word.length) == 0;
}

static akd_type type_named(struct word word) {
    for (akd_type type = AKD_BOOL; type <= AKD_F64; type++)
        if (word_is(word, type_name(type)) || word_is(word, numpy_names[type]))
            return type;
    return word_is(word, "int") ? AKD_I64 : word_is(word, "float") ? AKD_F64 : AKD_DEFAULT_TYPE;
}

static struct value parse_call(struct parser *parser, struct word name) {
    struct builder *builder = &parser->builder;
    size_t position = (size_t)(name.start - parser->text);
    akd_type cast = type_named(name);
    const struct function *function = functions;
    while (function->name && !word_is(name, function->name))
        function++;
    builder->position = position;
    if (!function->name && !cast)
        return complain(builder, AKD_BAD_ARGUMENT, "there is no function \"%.*s\"",
                        (int)name.length, name.start);

    struct value operands[3];
    int count = 0, wanted = cast ? 1 : function->operands;
    do
        operands[count++ % 3] = parse_above(parser, LOOSEST);
    while (accept(parser, ","));
    if (!accept(parser, ")"))
        return expected(parser, "\",\" or \")\"");
    builder->position = position;
    if (count != wanted)
        return complain(builder, AKD_BAD_ARGUMENT, "%.*s takes %d argument%s, not %d",
                        (int)name.length, name.start, wanted, wanted == 1 ? "" : "s", count);
    if (cast)
        return value_cast(builder, operands[0], cast);
    if (count == 3)
        return value_select(builder, operands[0], operands[1], operands[2]);
    struct value result = value_apply(builder, function->kind, operands[0], operands[count - 1]);
    result.is_weak = false;
    return function->kind == STEP_equal ? value_not(builder, result) : result;
}

static struct value parse_name(struct parser *parser) {
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"e", M_E}, {"inf", INFINITY}, {"nan", NAN}};
    struct word name = {parser->next, 0};
    while (is_word_character(*parser->next))
        parser->next++, name.length++;
    if (accept(parser, "("))
        return parse_call(parser, name);
    parser->builder.position = (size_t)(name.start - parser->text);
    for (const struct variable *each = parser->variables;
         each < parser->variables + parser->variable_count; each++)
        if (each->name_length == name.length && memcmp(each->name, name.start, name.length) == 0)
            return value_of_variable(&parser->builder, each);
    for (size_t at = 0; at < sizeof constants / sizeof *constants; at++)
        if (word_is(name, constants[at].name))
            return weak_number(parser, AKD_F64, bits_of_f64(constants[at].value));
    if (word_is(name, "True") || word_is(name, "False"))
        return weak_number(parser, AKD_BOOL, word_is(name, "True"));
    if (word_is(name, "i"))
        return value_of_index(&parser->builder);
    return complain(&parser->builder, AKD_BAD_ARGUMENT, "\"%.*s\" has not been given a value",
                    (int)name.length, name.start);
}

static struct value parse_operand(struct parser *parser) {
    struct builder *builder = &parser->builder;
    skip_spaces(parser);
    const char *start = parser->next;
    if (accept(parser, "(")) {
        struct value inner = parse_above(parser, LOOSEST);
        return accept(parser, ")") ? inner : expected(parser, "\")\"");
    }
    if (accept(parser, "not"))
        return value_not(builder, parse_above(parser, NOT));
    if (accept(parser, "-") || accept(parser, "+") || accept(parser, "~")) {
        struct value inner = parse_above(parser, SIGN);
        builder->position = (size_t)(start - parser->text);
        return *start == '+'   ? inner
               : *start == '~' ? value_invert(builder, inner)
                               : value_apply(builder, STEP_negate, inner, inner);
    }
    if (isdigit((unsigned char)start[*start == '.']))
        return parse_number(parser);
    return is_word_character(*start) ? parse_name(parser) : expected(parser, "a value");
}

static const struct infix *next_operator(struct parser *parser) {
    skip_spaces(parser);
    const size_t count = sizeof operators / sizeof *operators - 1;
    bool is_end = !*parser->next || *parser->next == ')' || *parser->next == ',';
    const struct infix *found = operators + (is_end ? count : 0);
    while (found->text && !(*found->text == *parser->next && is_next(parser, found->text)))
        found++;
    return found;
}

static struct value apply(struct builder *builder, const struct infix *infix, struct value left,
                          struct value right) {
    if (infix->precedence <= AND) {
        left = value_cast(builder, left, AKD_BOOL);
        right = value_cast(builder, right, AKD_BOOL);
    }
    struct value result =
        value_apply(builder, infix->kind, infix->swaps ? right : left, infix->swaps ? left : right);
    return infix->negates ? value_not(builder, result) : result;
}

/* As much as binds more tightly than `floor`. */
static struct value parse_above(struct parser *parser, enum precedence floor) {
    struct builder *builder = &parser->builder;
    if (parser->depth == EXPRESSION_MAX_DEPTH)
        return complain(builder, AKD_LIMIT, "it is nested more than %d deep", EXPRESSION_MAX_DEPTH);
    parser->depth++;
    struct value left = parse_operand(parser), compared = left;
    bool is_chain = false; /* a < b < c means a < b and b < c */
    for (const struct infix *next;
         (next = next_operator(parser))->precedence > floor && accept(parser, next->text);) {
        size_t position = builder->position;
        struct value right =
            parse_above(parser, next->precedence == POWER ? SIGN : next->precedence);
        builder->position = position;
        is_chain = is_chain && next->precedence == COMPARISON;
        struct value result = apply(builder, next, is_chain ? compared : left, right);
        left = is_chain ? value_apply(builder, STEP_and, left, result) : result;
        is_chain = next->precedence == COMPARISON;
        compared = right;
    }
    parser->depth--;
    return left;
}

akd_status expression_parse(const char *text, const struct variable *variables, int variable_count,
                            akd_type wanted, struct expression *expression,
                            struct failure *failure) {
    struct parser parser = {{expression, failure, 0}, text, text, variables, variable_count, 0};
    failure->status = AKD_OK;
    expression->count = 0;
    struct value result = parse_above(&parser, LOOSEST);
    skip_spaces(&parser);
    if (*parser.next)
        expected(&parser, "an operator");
    value_finish(&parser.builder, wanted ? value_cast(&parser.builder, result, wanted) : result);
    return failure->status;
}
