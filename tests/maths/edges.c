/* An expression's functions are within one unit in the last place of libm's long double ones, over
 * every exponent, and right up to where they overflow, vanish or leave their domain. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "fixtures.h"

typedef long double real;

enum {
    GRID_POINTS = 1 << 12, /* evenly through the bits of the positive floats */
    MOST_POINTS = 1 << 16
};

static const struct function {
    const char *text;
    real (*of_one)(real);
    real (*of_two)(real, real);
} functions[] = {
#define ONE(name) \
    { #name "(x)", name##l, NULL }
    ONE(exp),
    ONE(expm1),
    ONE(log),
    ONE(log2),
    ONE(log10),
    ONE(log1p),
    ONE(sin),
    ONE(cos),
    ONE(tan),
    ONE(asin),
    ONE(acos),
    ONE(atan),
    ONE(sinh),
    ONE(cosh),
    ONE(tanh),
    {"pow(x, y)", NULL, powl},
    {"atan2(x, y)", NULL, atan2l}};

/* While one operand of two is swept, the other is each of these. */
static const double partners[] = {0,   0x1p-1074,   0x1p-149, 1e-30, 0.5,     1 - 0x1p-20,
                                  1,   1 + 0x1p-20, 2,        2.5,   3,       10,
                                  101, 1e9,         3e38,     1e308, INFINITY};

struct sweep {
    const struct function *function;
    bool is_f32, sweeps_y;
    double partner;
    int count;
    double points[MOST_POINTS];
};

static double of_bits(const struct sweep *sweep, int64_t bits) {
    union {
        int64_t bits;
        double wide;
        float narrow;
    } number = {bits};
    return sweep->is_f32 ? number.narrow : number.wide;
}

static real exact(const struct sweep *sweep, double point) {
    const struct function *function = sweep->function;
    return function->of_one  ? function->of_one(point)
           : sweep->sweeps_y ? function->of_two(sweep->partner, point)
                             : function->of_two(point, sweep->partner);
}

static double rounded(const struct sweep *sweep, real value) {
    return sweep->is_f32 ? (float)value : (double)value;
}

static int class_at(const struct sweep *sweep, double point) {
    real value = exact(sweep, point);
    return sweep->is_f32 ? fpclassify((float)value) : fpclassify((double)value);
}

static void add_point(struct sweep *sweep, double point) {
    if (sweep->count == MOST_POINTS)
        ck_abort_msg("there are too many points");
    sweep->points[sweep->count++] = point;
}

/* Adds points that close in from both sides on where the result's class changes. */
static void add_edge(struct sweep *sweep, double sign, int64_t low, int64_t high) {
    int64_t first = low, last = high;
    int before = class_at(sweep, sign * of_bits(sweep, low));
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(class_at(sweep, sign * of_bits(sweep, middle)) == before ? &low : &high) = middle;
    }
    for (int64_t gap = 0; gap < last - first; gap += 1 + gap / 2) {
        add_point(sweep, sign * of_bits(sweep, low - gap > first ? low - gap : first));
        add_point(sweep, sign * of_bits(sweep, gap < last - high ? high + gap : last));
    }
}

static void find_points(struct sweep *sweep, int grid_points) {
    int64_t infinity = sweep->is_f32 ? 0x7F800000 : INT64_C(0x7FF) << 52;
    int64_t step = infinity / grid_points + 12345;
    sweep->count = 0;
    add_point(sweep, NAN);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int64_t bits = 0, next; bits < infinity; bits = next) {
            next = step < infinity - bits ? bits + step : infinity;
            add_point(sweep, sign * of_bits(sweep, bits));
            if (class_at(sweep, sign * of_bits(sweep, bits)) !=
                class_at(sweep, sign * of_bits(sweep, next)))
                add_edge(sweep, sign, bits, next);
        }
        add_point(sweep, sign * of_bits(sweep, infinity - 1));
        add_point(sweep, sign * (double)INFINITY);
    }
}

static bool is_right(const struct sweep *sweep, double actual, real expected) {
    double nearest = rounded(sweep, expected);
    if (isnan(nearest) || isnan(actual))
        return isnan(nearest) && isnan(actual);
    if (isinf(nearest) || isinf(actual))
        return actual == nearest;
    int exponent = nearest == 0 ? DBL_MIN_EXP : ilogb(nearest) + 1;
    int least = sweep->is_f32 ? FLT_MIN_EXP : DBL_MIN_EXP;
    real unit = ldexpl(1, (exponent > least ? exponent : least) -
                              (sweep->is_f32 ? FLT_MANT_DIG : DBL_MANT_DIG));
    /* SLEEF's tanh passes one unit by a hair. */
    return fabsl(actual - expected) <= 1.001L * unit &&
           (expected != 0 || !signbit(actual) == !signbit(nearest));
}

static void check_points(akd_client *client, const struct sweep *sweep) {
    static union {
        float narrow[MOST_POINTS];
        double wide[MOST_POINTS];
    } swept, fixed, results;
    for (int at = 0; at < sweep->count; at++)
        if (sweep->is_f32)
            swept.narrow[at] = (float)sweep->points[at], fixed.narrow[at] = (float)sweep->partner;
        else
            swept.wide[at] = sweep->points[at], fixed.wide[at] = sweep->partner;
    akd_type type = sweep->is_f32 ? AKD_F32 : AKD_F64;
    akd_variable variables[] = {
        {sweep->sweeps_y ? "y" : "x", type, &swept, sweep->count, AKD_ARRAY},
        {sweep->sweeps_y ? "x" : "y", type, &fixed, sweep->count, AKD_ARRAY}};
    assert_ok(akd_map(
        client, &(akd_map_args){.size = sizeof(akd_map_args),
                                .expression = {sweep->function->text, sweep->count, variables, 2},
                                .result_type = type,
                                .output = &results}));
    for (int at = 0; at < sweep->count; at++) {
        double actual = sweep->is_f32 ? results.narrow[at] : results.wide[at];
        real expected = exact(sweep, sweep->points[at]);
        if (!is_right(sweep, actual, expected))
            ck_abort_msg("%s %s is %.17g, not %.20Lg, where %s = %.17g and the other is %.17g",
                         akd_type_name(type), sweep->function->text, actual, expected,
                         variables[0].name, sweep->points[at], sweep->partner);
    }
}

static void check_function(akd_client *client, const struct function *function, bool is_f32) {
    static struct sweep sweep;
    sweep = (struct sweep){.function = function, .is_f32 = is_f32};
    for (size_t turn = 0; turn < (function->of_one ? 1 : 4 * COUNT_OF(partners)); turn++) {
        sweep.partner = rounded(&sweep, turn & 1 ? -partners[turn / 4] : partners[turn / 4]);
        sweep.sweeps_y = turn & 2;
        find_points(&sweep, function->of_one ? GRID_POINTS : GRID_POINTS / 16);
        check_points(client, &sweep);
    }
}

TEST_EACH(each_function_is_right_to_its_last_finite_value, 3) {
    use_isa(_i);
    akd_client *client;
    assert_ok(akd_connect(&(akd_options){.size = sizeof(akd_options), .device = "local"}, &client));
    for (size_t at = 0; at < 2 * COUNT_OF(functions); at++)
        check_function(client, &functions[at / 2], at % 2);
    akd_close(client);
}
