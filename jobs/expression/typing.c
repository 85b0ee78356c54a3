#include "expression/typing.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/partial.h"

/* A whole power up to this is a few multiplications: faster than pow, and the same everywhere. */
enum {
    LARGEST_MULTIPLIED_POWER = 16
};

#define OPERAND_COUNT(name, operands) [STEP_##name] = (operands),
static const uint8_t operand_counts[STEP_KINDS] = {[STEP_narrow] = 1, NAMED_STEPS(OPERAND_COUNT)};

struct value complain(struct builder *builder, akd_status status, const char *format, ...) {
    char text[FAILURE_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (builder->failure->status == AKD_OK)
        failure_set(builder->failure, status, "the expression, at character %zu: %s",
                    builder->position + 1, text);
    return (struct value){0, AKD_F64, false};
}

INLINE struct value add(struct builder *builder, struct step step, akd_type type) {
    struct expression *expression = builder->expression;
    if (builder->failure->status != AKD_OK || expression->count == EXPRESSION_MAX_STEPS)
        return complain(builder, AKD_LIMIT, "it passes the limit of %d steps",
                        EXPRESSION_MAX_STEPS);
    struct step *added = &expression->steps[expression->count];
    bool is_uniform = step.kind != STEP_load && step.kind != STEP_index;
    for (int at = 0; at < 3; at++)
        is_uniform &=
            at >= operand_counts[step.kind] || expression->steps[step.operands[at]].is_uniform;
    *added = step;
    added->result = (u8)lane_of(type);
    added->operand_count = operand_counts[step.kind];
    added->is_uniform = is_uniform;
    return (struct value){expression->count++, type, false};
}

/* In the lane of `one`. */
static struct value compute(struct builder *builder, enum step_kind kind, struct value one,
                            struct value other, akd_type type) {
    return add(builder,
               (struct step){.kind = (u8)kind,
                             .lane = (u8)lane_of(one.type),
                             .operands = {(u16)one.step, (u16)other.step}},
               type);
}

static struct value constant(struct builder *builder, akd_type type, uint64_t bits) {
    return add(builder,
               (struct step){.kind = STEP_constant, .lane = (u8)lane_of(type), .bits = bits}, type);
}

static const struct step *as_constant(const struct builder *builder, struct value value) {
    const struct step *step = &builder->expression->steps[value.step];
    return builder->failure->status == AKD_OK && step->kind == STEP_constant ? step : NULL;
}

static __int128 constant_as_integer(const struct step *step, akd_type type) {
    return type == AKD_U64 ? (__int128)step->bits : (int64_t)step->bits;
}

static double constant_as_f64(const struct step *step, akd_type type) {
    return type == AKD_F64 ? f64_of_bits(step->bits) : (double)constant_as_integer(step, type);
}

static struct value weak_if(bool is_weak, struct value value) {
    value.is_weak = is_weak;
    return value;
}

/* Brings a lane's value into the type's range, and leaves it in that lane. */
static struct value narrow(struct builder *builder, struct value value, akd_type type) {
    if (type_size(type) >= (type_is_float(type) ? 4 : 8) || type == AKD_BOOL)
        return value;
    return add(builder,
               (struct step){.kind = STEP_narrow,
                             .lane = (u8)lane_of(value.type),
                             .operands = {(u16)value.step},
                             .format = type_format(type)},
               value.type);
}

static struct value convert(struct builder *builder, struct value value, akd_type type) {
    if (lane_of(value.type) == lane_of(type))
        return (struct value){value.step, type, false};
    return compute(builder, (enum step_kind)(STEP_to_i64 + lane_of(type)), value, value, type);
}

struct value value_not(struct builder *builder, struct value value) {
    return compute(builder, STEP_equal, value, constant(builder, value.type, 0), AKD_BOOL);
}

struct value value_cast(struct builder *builder, struct value value, akd_type type) {
    if (value.type == type || value.type == AKD_BOOL)
        return convert(builder, value, type);
    if (type == AKD_BOOL)
        return value_not(builder, value_not(builder, value));
    /* By way of f32, a 16-bit float could be rounded twice. */
    if (type_is_float(type) && type_size(type) == 2 && lane_of(value.type) != LANE_f32)
        return convert(builder, narrow(builder, convert(builder, value, AKD_F64), type), type);
    return narrow(builder, convert(builder, value, type), type);
}

/* An array is loaded once, however often the text names it. */
static struct value load(struct builder *builder, akd_type type, uint64_t array) {
    const struct step *steps = builder->expression->steps;
    for (int at = 0; at < builder->expression->count; at++)
        if (steps[at].kind == STEP_load && steps[at].bits == array)
            return (struct value){at, type, false};
    return add(builder,
               (struct step){.kind = STEP_load,
                             .lane = (u8)lane_of(type),
                             .format = type_format(type),
                             .bits = array},
               type);
}

struct value value_of_variable(struct builder *builder, const struct variable *variable) {
    akd_type type = variable->type;
    struct element_format format = type_format(type);
    if (variable->kind == VARIABLE_ARRAY)
        return load(builder, type, variable->bits);
    uint64_t bits = variable->bits & format_mask(format);
    if (type_is_float(type))
        return weak_if(variable->kind == VARIABLE_WEAK,
                       convert(builder,
                               constant(builder, AKD_F64, bits_of_f64(float_widen(bits, format))),
                               type));
    bits = type == AKD_BOOL                    ? bits != 0
           : integer_is_negative(bits, format) ? bits | ~format_mask(format)
                                               : bits;
    return weak_if(variable->kind == VARIABLE_WEAK, constant(builder, type, bits));
}

struct value value_of_index(struct builder *builder) {
    return add(builder, (struct step){.kind = STEP_index, .lane = LANE_i64}, AKD_I64);
}

/* The smallest float that holds a type's values, or failing that f64. */
static akd_type float_for(akd_type type) {
    return type_is_float(type)    ? type
           : type_size(type) == 1 ? AKD_F16
           : type_size(type) == 2 ? AKD_F32
                                  : AKD_F64;
}

static akd_type promote_types(akd_type one, akd_type other) {
    akd_type low = one < other ? one : other, high = one < other ? other : one;
    if (low == high || low == AKD_BOOL)
        return high;
    if (type_is_float(high)) {
        if (low == AKD_F16 && high == AKD_BF16)
            return AKD_F32;
        return type_size(float_for(low)) > type_size(high) ? float_for(low) : high;
    }
    /* Each signed integer type follows the unsigned one of its size, and precedes a wider one. */
    if (type_format(low).kind == KIND_UNSIGNED || type_format(high).kind == KIND_SIGNED)
        return type_size(low) < type_size(high) || type_format(low).kind == KIND_SIGNED ? high
               : high == AKD_I64                                                        ? AKD_F64
                                                                                        : high + 2;
    return high == AKD_U64 ? AKD_F64 : high + 3;
}

static int category(akd_type type) {
    return type_is_float(type) ? 2 : type != AKD_BOOL;
}

static akd_type promote(struct value one, struct value other) {
    if (one.is_weak == other.is_weak)
        return promote_types(one.type, other.type);
    struct value weak = one.is_weak ? one : other, strong = one.is_weak ? other : one;
    return category(weak.type) <= category(strong.type) ? strong.type : weak.type;
}

static struct value operand(struct builder *builder, struct value value, akd_type type) {
    const struct step *known =
        value.is_weak && type_is_integer(type) ? as_constant(builder, value) : NULL;
    if (known) {
        struct element_format format = type_format(type);
        bool negative = value.type != AKD_U64 && (int64_t)known->bits < 0;
        uint64_t size = negative ? ~known->bits : known->bits;
        if (format_is_signed(format) ? size >= format_sign_bit(format)
                                     : negative || size > format_mask(format))
            return complain(builder, AKD_OVERFLOW, "%s%" PRIu64 " does not fit %s",
                            negative ? "-" : "", size + negative, type_name(type));
        return convert(builder, value, type);
    }
    /* Rounded here, a constant is not rounded again for each lane of a block. */
    known = value.is_weak && type_is_float(type) && type_size(type) == 2
                ? as_constant(builder, value)
                : NULL;
    if (known) {
        uint64_t bits = float_round(constant_as_f64(known, value.type), 0, type_format(type));
        return value_of_variable(
            builder, &(struct variable){.kind = VARIABLE_SCALAR, .type = type, .bits = bits});
    }
    bool widens = !value.is_weak && category(value.type) == category(type);
    return widens ? convert(builder, value, type) : value_cast(builder, value, type);
}

/* Integers compare by value, whatever their types. */
static struct value compare(struct builder *builder, enum step_kind kind, struct value one,
                            struct value other) {
    if (type_is_float(one.type) || type_is_float(other.type)) {
        akd_type type = promote(one, other);
        one = operand(builder, one, type);
        return compute(builder, kind, one, operand(builder, other, type), AKD_BOOL);
    }
    if (lane_of(one.type) == lane_of(other.type))
        return compute(builder, kind, one, other, AKD_BOOL);
    struct value sign = one.type == AKD_U64 ? other : one;
    struct value negative =
        compute(builder, STEP_less, sign, constant(builder, AKD_I64, 0), AKD_BOOL);
    struct value if_negative =
        constant(builder, AKD_BOOL, kind != STEP_equal && other.type == AKD_U64);
    one = convert(builder, one, AKD_U64);
    other = convert(builder, other, AKD_U64);
    return value_select(builder, negative, if_negative,
                        compute(builder, kind, one, other, AKD_BOOL));
}

struct value value_select(struct builder *builder, struct value condition, struct value yes,
                          struct value no) {
    akd_type type = promote(yes, no);
    condition = value_cast(builder, condition, AKD_BOOL);
    yes = operand(builder, yes, type);
    no = operand(builder, no, type);
    return add(builder,
               (struct step){.kind = STEP_select,
                             .lane = (u8)lane_of(type),
                             .operands = {(u16)condition.step, (u16)yes.step, (u16)no.step}},
               type);
}

struct value value_invert(struct builder *builder, struct value value) {
    if (type_is_float(value.type))
        return complain(builder, AKD_BAD_TYPE, "~ takes integers and bools, not %s",
                        type_name(value.type));
    struct value ones = constant(builder, value.type, value.type == AKD_BOOL ? 1 : UINT64_MAX);
    return weak_if(
        value.is_weak,
        narrow(builder, compute(builder, STEP_xor, value, ones, value.type), value.type));
}

/* In f64, so that an f32's result is rounded once. */
static struct value multiply_out(struct builder *builder, struct value base, int power) {
    struct value one = constant(builder, AKD_F64, F64_ONE), product = one;
    base = convert(builder, base, AKD_F64);
    base = power < 0 ? compute(builder, STEP_divide, one, base, AKD_F64) : base;
    for (int left = power < 0 ? -power : power; left > 0; left /= 2) {
        if (left % 2)
            product = product.step == one.step
                          ? base
                          : compute(builder, STEP_multiply, product, base, AKD_F64);
        base = left > 1 ? compute(builder, STEP_multiply, base, base, AKD_F64) : base;
    }
    return product;
}

static struct value raise(struct builder *builder, struct value base, struct value exponent,
                          akd_type type) {
    const struct step *known = as_constant(builder, exponent);
    double power = known ? constant_as_f64(known, exponent.type) : NAN;
    if (power < 0 && !type_is_float(type))
        return complain(builder, AKD_BAD_ARGUMENT,
                        "an integer has no negative powers: make it a float");
    base = operand(builder, base, type);
    if (power == 2 || (power == 0.5 && type_is_float(type)))
        return narrow(builder,
                      compute(builder, power == 2 ? STEP_multiply : STEP_sqrt, base, base, type),
                      type);
    if (type_is_float(type) && __builtin_fabs(power) <= LARGEST_MULTIPLIED_POWER &&
        power == (int)power)
        return value_cast(builder, multiply_out(builder, base, (int)power), type);
    exponent = operand(builder, exponent, type);
    return narrow(
        builder,
        compute(builder, type_is_float(type) ? STEP_pow : STEP_raise, base, exponent, type), type);
}

/* So that -1 is a constant too, whose range can be checked. */
static struct value negate_constant(struct builder *builder, struct value value) {
    uint64_t bits = as_constant(builder, value)->bits;
    if (value.type == AKD_U64 && bits > F64_SIGN)
        return complain(builder, AKD_OVERFLOW, "-%" PRIu64 " does not fit i64", bits);
    return weak_if(true, value.type == AKD_F64 ? constant(builder, AKD_F64, bits ^ F64_SIGN)
                                               : constant(builder, AKD_I64, 0 - bits));
}

static bool fits_64_bits(__int128 number) {
    return number >= INT64_MIN && number <= UINT64_MAX;
}

/* False if it has more than 64 bits. */
static bool raise_exactly(__int128 base, __int128 exponent, __int128 *power) {
    /* Only the parity of a larger exponent matters to a power that can fit. */
    exponent = exponent > 64 ? 64 + exponent % 2 : exponent;
    for (*power = 1; exponent > 0; exponent--)
        if (__builtin_mul_overflow(*power, base, power) || !fits_64_bits(*power))
            return false;
    return true;
}

/* Python's arithmetic on two of its integers, but a divisor of 0 gives 0, as it does in an array.
 */
static struct value fold_integers(struct builder *builder, enum step_kind kind, __int128 one,
                                  __int128 other) {
    __int128 result = 0;
    bool fits = true;
    if (kind == STEP_add || kind == STEP_subtract) {
        result = kind == STEP_add ? one + other : one - other;
    } else if (kind == STEP_multiply) {
        fits = !__builtin_mul_overflow(one, other, &result);
    } else if (kind == STEP_pow) {
        fits = raise_exactly(one, other, &result);
    } else if (other != 0) {
        __int128 quotient = one / other - (one % other != 0 && (one < 0) != (other < 0));
        result = kind == STEP_floor_divide ? quotient : one - quotient * other;
    }
    if (!fits || !fits_64_bits(result))
        return complain(builder, AKD_OVERFLOW, "an integer has more than 64 bits: make it a float");
    return weak_if(true,
                   constant(builder, result > INT64_MAX ? AKD_U64 : AKD_I64, (uint64_t)result));
}

/* Python works out the arithmetic between its own numbers before NumPy sees them, so 2**-1 is 0.5
 * and 10**20 does not wrap round. This does the same, and is false for any other step. */
static bool fold(struct builder *builder, enum step_kind kind, struct value one, struct value other,
                 struct value *folded) {
    const struct step *left = as_constant(builder, one), *right = as_constant(builder, other);
    if (!one.is_weak || !other.is_weak || !left || !right)
        return false;
    bool has_float = type_is_float(one.type) || type_is_float(other.type);
    if (kind == STEP_pow && (has_float || constant_as_integer(right, other.type) < 0)) {
        double power = pow(constant_as_f64(left, one.type), constant_as_f64(right, other.type));
        *folded = weak_if(true, constant(builder, AKD_F64, bits_of_f64(power)));
        return true;
    }
    if (has_float || !(kind == STEP_add || kind == STEP_subtract || kind == STEP_multiply ||
                       kind == STEP_floor_divide || kind == STEP_remainder || kind == STEP_pow))
        return false;
    *folded = fold_integers(builder, kind, constant_as_integer(left, one.type),
                            constant_as_integer(right, other.type));
    return true;
}

/* The type that a step works in, or AKD_DEFAULT_TYPE if it takes none such. */
static akd_type working_type(enum step_kind kind, struct value one, struct value other) {
    akd_type type = promote(one, other);
    if (kind <= STEP_shift_right && type_is_float(type))
        return AKD_DEFAULT_TYPE;
    if (kind == STEP_divide)
        return type_is_float(type) ? type : AKD_F64;
    if (kind == STEP_atan2 && !one.is_weak && !other.is_weak)
        return promote_types(float_for(one.type), float_for(other.type));
    if (kind == STEP_sqrt || (kind >= STEP_exp && kind != STEP_pow))
        return float_for(type);
    if (type != AKD_BOOL || kind <= STEP_xor || kind >= STEP_abs || kind == STEP_add ||
        kind == STEP_multiply)
        return type == AKD_BOOL && kind == STEP_pow ? AKD_I8 : type;
    return kind == STEP_subtract || kind == STEP_negate ? AKD_DEFAULT_TYPE : AKD_I8;
}

struct value value_apply(struct builder *builder, enum step_kind kind, struct value one,
                         struct value other) {
    if (kind >= STEP_less && kind <= STEP_equal)
        return compare(builder, kind, one, other);
    if (kind == STEP_negate && one.is_weak && as_constant(builder, one))
        return negate_constant(builder, one);
    struct value folded;
    if (fold(builder, kind, one, other, &folded))
        return folded;
    bool is_weak = one.is_weak && other.is_weak;
    akd_type type = working_type(kind, one, other);
    if (type == AKD_DEFAULT_TYPE)
        return complain(builder, AKD_BAD_TYPE, "this operator does not take %s",
                        type_name(promote(one, other)));
    if (kind == STEP_pow)
        return weak_if(is_weak, raise(builder, one, other, type));
    if ((kind == STEP_floor || kind == STEP_ceil) && !type_is_float(type))
        return one;
    /* NumPy divides integers as floats, so a Python number need not fit the other's type. */
    one = operand(builder, one, type);
    other = operand_counts[kind] == 2 ? operand(builder, other, type) : one;
    kind = type == AKD_BOOL && kind == STEP_add ? STEP_or : kind;
    struct value result = compute(builder, kind, one, other, type);
    bool stays_in_range = kind <= STEP_xor || kind == STEP_min || kind == STEP_max;
    return weak_if(is_weak, stays_in_range ? result : narrow(builder, result, type));
}

void value_finish(struct builder *builder, struct value value) {
    builder->expression->type = value.type;
    builder->expression->count = value.step + 1;
}
