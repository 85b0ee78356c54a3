/* A short lane holds a value's low bits, which are all that sums, products and bitwise steps need.
 * A step that compares needs the whole value. So this works out, for each step, the ways in which
 * its lane can be read to give that. */
#include "cpu/map/lane_width.h"

#include "common/partial.h"

enum lane_reading {
    AS_SIGNED = 1 << 0,
    AS_UNSIGNED = 1 << 1,
    AS_BIT = 1 << 2, /* it is 0 or 1 */
    IN_ANY_WAY = AS_SIGNED | AS_UNSIGNED | AS_BIT,
    /* The step cannot be done in such lanes. */
    NOT_AT_ALL = -1
};

static int readings_of_format(struct element_format format, unsigned bits) {
    if (format.bits > bits)
        return NOT_AT_ALL;
    if (format.kind == KIND_BOOL)
        return IN_ANY_WAY;
    return format_is_signed(format) ? AS_SIGNED
                                    : AS_UNSIGNED | (format.bits < bits ? AS_SIGNED : 0);
}

static int readings_of_constant(uint64_t value, unsigned bits) {
    return ((value + (UINT64_C(1) << (bits - 1))) >> bits == 0 ? AS_SIGNED : 0) |
           (value >> bits == 0 ? AS_UNSIGNED : 0) | (value <= 1 ? AS_BIT : 0);
}

/* Those that hold for all of a step's operands, but for a choice's condition. */
static int common_readings(const struct step *step, const int8_t *readings) {
    int common = IN_ANY_WAY;
    for (int which = step->kind == STEP_select; which < step->operand_count; which++)
        common &= readings[step->operands[which]];
    return common;
}

static int readings_of_step(const struct step *step, const int8_t *readings, unsigned bits) {
    if (step->lane != LANE_i64 || step->result != LANE_i64)
        return NOT_AT_ALL;
    int common = common_readings(step, readings);
    switch (step->kind) {
    case STEP_load:
    case STEP_narrow:
        return readings_of_format(step->format, bits);
    case STEP_constant:
        return readings_of_constant(step->bits, bits);
    case STEP_and:
    case STEP_or:
    case STEP_xor:
        return common;
    case STEP_select:
        return readings[step->operands[0]] & AS_BIT ? common : NOT_AT_ALL;
    case STEP_add:
    case STEP_subtract:
    case STEP_negate:
        return 0;
    case STEP_multiply:
        return common & AS_BIT ? common : 0;
    case STEP_abs:
        return common & AS_UNSIGNED ? common : common ? AS_UNSIGNED : NOT_AT_ALL;
    case STEP_min:
    case STEP_max:
        return common ? common : NOT_AT_ALL;
    case STEP_less:
    case STEP_less_equal:
    case STEP_equal:
        return common ? IN_ANY_WAY : NOT_AT_ALL;
    default:
        return NOT_AT_ALL;
    }
}

static bool find_readings(const struct expression *expression, unsigned bits, int8_t *readings) {
    for (int at = 0; at < expression->count; at++)
        if ((readings[at] = (int8_t)readings_of_step(&expression->steps[at], readings, bits)) < 0)
            return false;
    return type_format(expression->type).bits <= bits;
}

/* To narrow a value to the lane's own width is to do nothing, so those steps go. */
static void rewrite(struct expression *expression, unsigned bits, const int8_t *readings) {
    uint16_t places[EXPRESSION_MAX_STEPS], kept = 0, last = 0;
    for (int at = 0; at < expression->count; at++) {
        struct step step = expression->steps[at];
        step.lane = common_readings(&step, readings) & AS_UNSIGNED ? LANE_u64 : LANE_i64;
        for (int which = 0; which < step.operand_count; which++)
            step.operands[which] = places[step.operands[which]];
        bool is_idle = step.kind == STEP_narrow && step.format.bits == bits;
        last = places[at] = is_idle ? step.operands[0] : kept;
        if (!is_idle)
            expression->steps[kept++] = step;
    }
    expression->count = last + 1;
}

unsigned shorten_lanes(struct expression *expression) {
    int8_t readings[EXPRESSION_MAX_STEPS];
    unsigned bits = 8;
    while (bits < 64 && !find_readings(expression, bits, readings))
        bits *= 2;
    if (bits < 64)
        rewrite(expression, bits, readings);
    return bits;
}
