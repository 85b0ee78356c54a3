/* NumPy's type rules: each function here adds the steps of one operator or call. After a mistake
 * they add nothing, so the parser need not check each. */
#ifndef AKD_TYPING_H
#define AKD_TYPING_H

#include "expression/expression.h"

struct builder {
    struct expression *expression;
    struct failure *failure; /* its status stays AKD_OK until a mistake */
    size_t position;         /* of what is being built, from 0 */
};

/* It fits one register. Passed through memory, it took half of a short expression's parse. */
struct value {
    int step;
    akd_type type : 31;
    bool is_weak : 1;
};

__attribute__((format(printf, 3, 4))) struct value
complain(struct builder *builder, akd_status status, const char *format, ...);

struct value value_of_variable(struct builder *builder, const struct variable *variable);
struct value value_of_index(struct builder *builder);
struct value value_cast(struct builder *builder, struct value value, akd_type type);
struct value value_not(struct builder *builder, struct value value);
struct value value_invert(struct builder *builder, struct value value);
struct value value_select(struct builder *builder, struct value condition, struct value yes,
                          struct value no);
/* Any step from INTEGER_STEPS to COMPARISON_STEPS, or of LIBRARY_STEPS. One that takes a single
 * operand is given it twice. The result is weak if both are. */
struct value value_apply(struct builder *builder, enum step_kind kind, struct value one,
                         struct value other);
/* Makes it the last step. */
void value_finish(struct builder *builder, struct value value);

#endif
