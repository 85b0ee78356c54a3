/* An expression's steps, on one element's plain numbers at a time. A mapreduce is the whole map,
 * and then its reduction. */
#include "operations/map.h"

#include <math.h>

#include "reference/number.h"
#include "reference/reference.h"

static const akd_type lane_types[LANE_KINDS] = {AKD_I64, AKD_U64, AKD_F32, AKD_F64};

static akd_type type_with(struct element_format format) {
    akd_type type = AKD_BOOL;
    while (type_format(type).bits != format.bits || type_format(type).kind != format.kind ||
           type_format(type).fraction_bits != format.fraction_bits)
        type++;
    return type;
}

static number wrapped(unsigned __int128 integer, akd_type type) {
    return number_of_bits((uint64_t)integer & UINT64_MAX >> (64 - type_format(type).bits), type);
}

static number rounded(number value, akd_type type) {
    return number_of_bits(bits_of_number(value, type), type);
}

static unsigned __int128 integer_power(__int128 base, __int128 exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    unsigned __int128 half = exponent / 2 ? integer_power(base, exponent / 2) : 1;
    return half * half * (unsigned __int128)(exponent % 2 ? base : 1);
}

static __int128 integer_step(enum step_kind kind, __int128 a, __int128 b) {
    __int128 quotient = b ? a / b - (a % b && (a < 0) != (b < 0)) : 0;
    int shift = b < 0 || b > 64 ? 64 : (int)b;
    const __int128 results[] = {
        [STEP_and] = a & b,
        [STEP_or] = a | b,
        [STEP_xor] = a ^ b,
        [STEP_shift_left] = (__int128)((unsigned __int128)a << shift),
        [STEP_shift_right] = a >> shift,
        [STEP_raise] = kind == STEP_raise ? (__int128)integer_power(a, b) : 0,
        [STEP_add] = a + b,
        [STEP_subtract] = a - b,
        [STEP_multiply] = (__int128)((unsigned __int128)a * (unsigned __int128)b),
        [STEP_floor_divide] = quotient,
        [STEP_remainder] = b ? a - quotient * b : 0,
        [STEP_negate] = -a,
        [STEP_abs] = a < 0 ? -a : a,
        [STEP_min] = a < b ? a : b,
        [STEP_max] = a < b ? b : a};
    return results[kind];
}

/* Python's divmod, with each operation rounded to the type. */
static double float_divmod(double a, double b, akd_type type, bool wants_quotient) {
    double rest = fmod(a, b), quotient = (double)rounded((double)rounded(a - rest, type) / b, type);
    if (rest != 0 && (rest < 0) != (b < 0)) {
        rest += b;
        quotient = (double)rounded(quotient - 1, type);
    }
    if (!wants_quotient)
        return rest == 0 ? copysign(0, b) : rest;
    if (b == 0 || quotient == 0)
        return b == 0 ? a / b : copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

#define CALL_1(name) name(a)
#define CALL_2(name) name(a, b)
#define LIBRARY_CASE(name, operands) \
    case STEP_##name:                \
        return CALL_##operands(name);

/* An f32's +, -, *, / and square root are the same by way of f64. */
static double float_step(enum step_kind kind, double a, double b, akd_type type) {
    bool is_lower = a < b || (a == b && signbit(a));
    switch (kind) {
        LIBRARY_STEPS(LIBRARY_CASE)
        LIBRARY_CASE(sqrt, 1)
        LIBRARY_CASE(floor, 1)
        LIBRARY_CASE(ceil, 1)
    case STEP_floor_divide:
    case STEP_remainder:
        return float_divmod(a, b, type, kind == STEP_floor_divide);
    case STEP_min:
    case STEP_max:
        return isnan(a) || isnan(b) ? NAN : is_lower == (kind == STEP_min) ? a : b;
    default:
        return (const double[]){
            [STEP_add] = a + b, [STEP_subtract] = a - b, [STEP_multiply] = a * b,
            [STEP_negate] = -a, [STEP_abs] = fabs(a),    [STEP_divide] = a / b}[kind];
    }
}

static int64_t place_in_array(const struct map_layout *layout, uint64_t array, int64_t at) {
    int64_t place = layout->rank ? 0 : at;
    for (int axis = layout->rank; axis-- > 0; at /= layout->shape[axis])
        place += at % layout->shape[axis] * layout->strides[array][axis];
    return place;
}

static number take_step(const struct job *job, const struct map_layout *layout,
                        const struct step *step, const number *values, int64_t at) {
    number a = step->operand_count > 0 ? values[step->operands[0]] : 0;
    number b = step->operand_count > 1 ? values[step->operands[1]] : 0;
    akd_type lane = lane_types[step->lane], result = lane_types[step->result];
    if (step->kind == STEP_load)
        return operand_value(&job->input[step->bits], place_in_array(layout, step->bits, at));
    if (step->kind == STEP_constant || step->kind == STEP_index)
        return step->kind == STEP_index ? at : number_of_bits(step->bits, lane);
    if (step->kind == STEP_select)
        return a != 0 ? b : values[step->operands[2]];
    if (step->kind >= STEP_less && step->kind <= STEP_equal)
        return (a < b && step->kind != STEP_equal) || (a == b && step->kind != STEP_less);
    if (step->kind == STEP_narrow || (step->kind >= STEP_to_i64 && step->kind <= STEP_to_f64)) {
        akd_type type = step->kind == STEP_narrow ? type_with(step->format) : result;
        return type_is_float(lane) || type_is_float(type)
                   ? rounded(a, type)
                   : wrapped((unsigned __int128)(__int128)a, type);
    }
    if (type_is_float(lane))
        return rounded(float_step(step->kind, (double)a, (double)b, lane), lane);
    return wrapped((unsigned __int128)integer_step(step->kind, (__int128)a, (__int128)b), lane);
}

akd_status reference_map(const struct job *job, struct workspace *workspace,
                         struct failure *failure) {
    struct expression expression;
    TRY(map_parse(job, &expression, failure));
    struct map_layout layout;
    map_read_layout(job, &layout);
    void *mapped =
        job->operation == OPERATION_MAP
            ? job->output->data
            : workspace_take(workspace, (size_t)job_elements(job) * sizeof(uint64_t), failure);
    if (!mapped)
        return AKD_NO_MEMORY;
    number values[EXPRESSION_MAX_STEPS] = {0};
    for (int64_t at = 0; at < job_elements(job); at++) {
        for (int step = 0; step < expression.count; step++)
            if (at == 0 || !expression.steps[step].is_uniform)
                values[step] = take_step(job, &layout, &expression.steps[step], values, at);
        element_store(mapped, at, expression.type,
                      bits_of_number(values[expression.count - 1], expression.type));
    }
    struct job reduction = map_reduction(job, expression.type);
    reduction.input->data = mapped;
    *reduction.output = *job->output;
    return job->operation == OPERATION_MAP ? AKD_OK
                                           : reference_reduce(&reduction, workspace, failure);
}
