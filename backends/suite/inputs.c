#include "suite/inputs.h"

#include <math.h>

#include "common/float_bits.h"
#include "common/sample.h"
#include "reference/number.h"
#include "suite/random.h"

const char *const input_names[INPUT_KINDS] = {
    "uniform",    "normal",   "log-normal", "zipf",          "few-distinct",
    "all-equal",  "sorted",   "reversed",   "nearly-sorted", "saw",
    "organ-pipe", "outliers", "timestamps", "some-nan",      "any-bits",
    "edges",      "near-one", "sparse",     "crowded",       "all-nan",
};

struct generator {
    struct random random;
    uint64_t seed;
    akd_type type;
    struct element_format format;
    int64_t count;
};

static uint64_t from_double(const struct generator *source, double value) {
    /* The processor's own rounding, where it has one, keeps large inputs quick to make. */
    if (source->type == AKD_F64)
        return bits_of_f64(value);
    if (source->type == AKD_F32)
        return bits_of_f32((float)value);
    return bits_of_number(value, source->type);
}

/* Takes -1 and 1 to the ends of an integer type's range. */
static uint64_t scale_to_range(const struct generator *source, double value) {
    double half_range = (double)format_sign_bit(source->format);
    if (source->format.kind == KIND_UNSIGNED)
        return from_double(source, (value + 1) * half_range);
    return from_double(source, type_is_float(source->type) ? value : value * half_range);
}

static uint64_t any_bits(struct generator *source) {
    return random_bits(&source->random) >> (source->type == AKD_BOOL ? 63 : 0);
}

static uint64_t uniform(struct generator *source) {
    if (!type_is_float(source->type))
        return any_bits(source);
    return from_double(source, 2 * random_fraction(&source->random) - 1);
}

/* The same uniform value for the same choice. */
static uint64_t chosen(const struct generator *source, int64_t choice) {
    struct generator fixed = *source;
    fixed.random.state = ~source->seed + (uint64_t)choice;
    return uniform(&fixed);
}

static double normal(struct generator *source) {
    double radius = sqrt(-2 * log(random_fraction(&source->random)));
    return radius * cos(2 * M_PI * random_fraction(&source->random));
}

static uint64_t log_normal(struct generator *source) {
    double scale = type_is_float(source->type) ? 1 : exp2(source->format.bits / 2.0 - 1);
    return from_double(source, scale * exp(2 * normal(source)));
}

/* Rises through the whole range over `period` elements. */
static uint64_t ramp(const struct generator *source, int64_t index, int64_t period) {
    return scale_to_range(source, 2 * (double)(index % period) / (double)period - 1);
}

static uint64_t outlier(struct generator *source) {
    if (random_one_in(&source->random, 1000))
        return type_is_float(source->type) ? from_double(source, 1e30 * normal(source))
                                           : any_bits(source);
    double width = source->format.bits > 16 ? 1000 : 20;
    return from_double(source, width * (1 + random_fraction(&source->random)));
}

/* Events of one year, in seconds or in nanoseconds, each logged up to an hour late. */
static uint64_t timestamp(struct generator *source, int64_t index) {
    const double start = 1.7e9, year = 365 * 86400, hour = 3600;
    double late = hour * random_fraction(&source->random);
    double elapsed = year * (double)index / (double)source->count + late;
    if (source->format.bits < 32)
        return scale_to_range(source, elapsed / (year + hour));
    bool nanoseconds = source->format.bits == 64 && !type_is_float(source->type);
    return from_double(source, (start + elapsed) * (nanoseconds ? 1e9 : 1));
}

static uint64_t any_nan(struct generator *source) {
    if (!type_is_float(source->type))
        return format_nan(source->format);
    return any_bits(source) | format_infinity(source->format) | 1;
}

static uint64_t edge(struct generator *source) {
    if (source->type == AKD_BOOL)
        return any_bits(source);
    uint64_t sign = format_sign_bit(source->format);
    uint64_t infinity = type_is_float(source->type) ? format_infinity(source->format) : sign / 2;
    const uint64_t edges[] = {0, 0, 1, infinity - 1, infinity, infinity + 1, sign - 2, sign - 1};
    uint64_t magnitude = edges[random_below(&source->random, sizeof edges / sizeof *edges)];
    return magnitude | (any_bits(source) & sign);
}

static uint64_t near_one(struct generator *source) {
    bool rare = random_one_in(&source->random, source->count / 8 + 1);
    bool can_negate = source->format.kind >= KIND_SIGNED;
    double sign = can_negate && random_one_in(&source->random, 5) ? -1 : 1;
    if (!type_is_float(source->type))
        return from_double(source, sign * (rare ? 3 : 1));
    return from_double(source, sign * exp(normal(source) / sqrt((double)source->count)));
}

static uint64_t sparse(struct generator *source) {
    if (random_one_in(&source->random, source->count))
        return uniform(source);
    return type_is_float(source->type) ? any_bits(source) & format_sign_bit(source->format) : 0;
}

static uint64_t element(struct generator *source, enum input_kind kind, int64_t index) {
    struct random *random = &source->random;
    int64_t count = source->count, from_end = count - 1 - index;
    switch (kind) {
    case INPUT_NORMAL:
        return scale_to_range(source, normal(source) / (type_is_float(source->type) ? 1 : 8));
    case INPUT_LOG_NORMAL:
        return log_normal(source);
    case INPUT_ZIPF: /* with exponent 1.25 */
        return from_double(source, floor(pow(random_fraction(random), -4)));
    case INPUT_FEW_DISTINCT:
        return chosen(source, random_below(random, 16));
    case INPUT_ALL_EQUAL:
        return chosen(source, 0);
    case INPUT_SORTED:
        return ramp(source, index, count);
    case INPUT_REVERSED:
        return ramp(source, from_end, count);
    case INPUT_NEARLY_SORTED:
        return random_one_in(random, 100) ? uniform(source) : ramp(source, index, count);
    case INPUT_SAW:
        return ramp(source, index, count / 16 + 2);
    case INPUT_ORGAN_PIPE:
        return ramp(source, index < from_end ? 2 * index : 2 * from_end + 1, count + 1);
    case INPUT_OUTLIERS:
        return outlier(source);
    case INPUT_TIMESTAMPS:
        return timestamp(source, index);
    case INPUT_SOME_NAN:
        return random_one_in(random, 100) ? format_nan(source->format) : uniform(source);
    case INPUT_ANY_BITS:
        return any_bits(source);
    case INPUT_EDGES:
        return random_one_in(random, 4) ? uniform(source) : edge(source);
    case INPUT_NEAR_ONE:
        return near_one(source);
    case INPUT_SPARSE:
        return sparse(source);
    case INPUT_CROWDED:
        return chosen(source, 0) ^ (any_bits(source) & ((1U << source->format.bits / 4) - 1));
    case INPUT_ALL_NAN:
        return any_nan(source);
    default:
        return uniform(source);
    }
}

void input_fill(enum input_kind kind, akd_type type, void *array, int64_t count, uint64_t seed) {
    struct generator source = {{seed}, seed, type, type_format(type), count};
    for (int64_t index = 0; index < count; index++)
        element_store(array, index, type, element(&source, kind, index));
}

void input_vary_bools(void *array, int64_t count, int64_t odds, uint64_t seed) {
    struct random random = {seed};
    uint8_t *bytes = array;
    for (int64_t index = 0; index < count; index++)
        if (bytes[index] && random_one_in(&random, odds))
            bytes[index] = (uint8_t)(1 + random_below(&random, UINT8_MAX));
}
