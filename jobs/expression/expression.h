/* An expression, from its text to a typed list of steps. parse.c knows its grammar, and typing.c
 * what NumPy would make of each operator. Nothing later sees the text. */
#ifndef AKD_EXPRESSION_H
#define AKD_EXPRESSION_H

#include "common/steps.h"
#include "element_types.h"
#include "failure.h"

enum {
    EXPRESSION_MAX_STEPS = 512,
    EXPRESSION_MAX_DEPTH = 64,
    EXPRESSION_MAX_VARIABLES = 32
};

enum variable_kind {
    VARIABLE_ARRAY,
    VARIABLE_SCALAR,
    VARIABLE_WEAK /* a scalar that takes the other operand's type, as a Python number does */
};

struct variable {
    const char *name; /* with no NUL */
    size_t name_length;
    enum variable_kind kind;
    akd_type type;
    uint64_t bits; /* a scalar's, or an array's number */
};

/* Each step's operands come before it, and the last step is the result. */
struct expression {
    akd_type type;
    int count;
    struct step steps[EXPRESSION_MAX_STEPS];
};

/* `wanted` is a type to cast the result to, or AKD_DEFAULT_TYPE. */
akd_status expression_parse(const char *text, const struct variable *variables, int variable_count,
                            akd_type wanted, struct expression *expression,
                            struct failure *failure);

static inline enum lane lane_of(akd_type type) {
    if (type_is_float(type))
        return type == AKD_F64 ? LANE_f64 : LANE_f32;
    return type == AKD_U64 ? LANE_u64 : LANE_i64;
}

#endif
