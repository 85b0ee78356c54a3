/* The ten reductions, one element at a time. */
#include <inttypes.h>
#include <math.h>

#include "reference/number.h"
#include "reference/reference.h"

enum {
    LEAF_LENGTH = 512,
    LEAF_LANES = 32
};

/* One row of one job. */
struct series {
    const struct job *job;
    struct row row;
    int64_t index;
};

/* Position -1 holds `initial`, if there is one. */
static int64_t first_position(const struct series *series) {
    return job_has(series->job, JOB_INITIAL) ? -1 : 0;
}

/* False for an element that does not count: one that is not there, or a skipped NaN. */
static bool load(const struct series *series, int64_t position, number *value) {
    const struct job *job = series->job;
    if (position < first_position(series) || position >= series->row.length)
        return false;
    *value = position < 0
                 ? number_of_bits(job->reduce.initial, job_initial_type(job))
                 : operand_value(job->input, series->row.start + position * job->input->stride);
    return !(isnan(*value) && job_has(job, JOB_SKIP_NAN));
}

/* An f64 times a power of two, so that a product's exponent has no limit. A sum's is always 0. */
struct scaled {
    double value;
    int64_t exponent;
};

static struct scaled load_scaled(const struct series *series, int64_t position) {
    bool product = series->job->reduce.reduction == AKD_PROD;
    number value;
    if (!load(series, position, &value))
        return (struct scaled){product ? 1.0 : -0.0, 0};
    int exponent = 0;
    double fraction = product && isfinite(value) ? frexp((double)value, &exponent) : (double)value;
    return (struct scaled){fraction, exponent};
}

static struct scaled combine(const struct series *series, struct scaled one, struct scaled other) {
    if (series->job->reduce.reduction != AKD_PROD)
        return (struct scaled){one.value + other.value, 0};
    int exponent = 0;
    double product = one.value * other.value;
    double fraction = isfinite(product) ? frexp(product, &exponent) : product;
    return (struct scaled){fraction, one.exponent + other.exponent + exponent};
}

/* Lane j takes every 32nd element in turn, and the lanes fold by halves. */
static struct scaled fold_leaf(const struct series *series, int64_t start) {
    struct scaled lanes[LEAF_LANES];
    for (int at = 0; at < LEAF_LANES; at++)
        lanes[at] = load_scaled(series, start + at);
    for (int at = LEAF_LANES; at < LEAF_LENGTH && start + at < series->row.length; at++)
        lanes[at % LEAF_LANES] =
            combine(series, lanes[at % LEAF_LANES], load_scaled(series, start + at));
    for (int half = LEAF_LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            lanes[lane] = combine(series, lanes[lane], lanes[lane + half]);
    return lanes[0];
}

/* Leaves combine in a tree of adjacent pairs. */
static struct scaled fold_tree(const struct series *series, int64_t start, int64_t width) {
    if (width == LEAF_LENGTH)
        return fold_leaf(series, start);
    return combine(series, fold_tree(series, start, width / 2),
                   fold_tree(series, start + width / 2, width / 2));
}

static number float_total(const struct series *series) {
    int64_t width = LEAF_LENGTH;
    while (width < series->row.length)
        width *= 2;
    struct scaled initial = load_scaled(series, -1);
    number given;
    if (series->job->reduce.reduction != AKD_PROD && !load(series, -1, &given))
        initial.value = +0.0;
    struct scaled total = combine(series, fold_tree(series, 0, width), initial);
    const int64_t beyond_f64 = 4000;
    int64_t exponent = total.exponent > beyond_f64 ? beyond_f64 : total.exponent;
    return ldexpl(total.value, (int)(exponent < -beyond_f64 ? -beyond_f64 : exponent));
}

static __int128 integer_sum(const struct series *series) {
    __int128 sum = 0;
    number value;
    for (int64_t position = -1; position < series->row.length; position++)
        if (load(series, position, &value))
            sum += (__int128)value;
    return sum;
}

/* Exact while it fits in 64 bits. Past that it keeps its low 64 bits, and stays out of range. */
static __int128 integer_product(const struct series *series) {
    uint64_t magnitude = 1;
    bool negative = false, too_large = false;
    number value;
    for (int64_t position = -1; position < series->row.length; position++) {
        if (!load(series, position, &value))
            continue;
        if (value == 0)
            return 0;
        negative ^= value < 0;
        too_large |= __builtin_mul_overflow(magnitude, (uint64_t)fabsl(value), &magnitude);
    }
    __int128 product = (__int128)too_large << 64 | magnitude;
    return negative ? -product : product;
}

static akd_status sum_or_product(const struct series *series, uint64_t *result,
                                 struct failure *failure) {
    const struct job *job = series->job;
    if (type_is_float(job->input->type)) {
        *result = bits_of_number(float_total(series), job->output->type);
        return AKD_OK;
    }
    __int128 exact =
        job->reduce.reduction == AKD_SUM ? integer_sum(series) : integer_product(series);
    *result = (uint64_t)exact & UINT64_MAX >> (64 - type_format(job->output->type).bits);
    if (job_has(job, JOB_WRAP) || (__int128)number_of_bits(*result, job->output->type) == exact)
        return AKD_OK;
    return fail(failure, AKD_OVERFLOW, "row %" PRId64 " overflows", series->index);
}

struct element_counts {
    int64_t elements, nonzero;
};

static struct element_counts count(const struct series *series) {
    struct element_counts counts = {0, 0};
    number value;
    for (int64_t position = -1; position < series->row.length; position++) {
        if (load(series, position, &value)) {
            counts.elements++;
            counts.nonzero += value != 0;
        }
    }
    return counts;
}

static uint64_t mean(const struct series *series) {
    const struct job *job = series->job;
    double sum =
        type_is_float(job->input->type) ? (double)float_total(series) : (double)integer_sum(series);
    int64_t elements = count(series).elements;
    return bits_of_number(elements ? sum / (double)elements : NAN, job->output->type);
}

struct extreme {
    bool found;
    number value;
    int64_t position;
};

/* The first NaN, or else the first of the best. */
static struct extreme find_extreme(const struct series *series, bool largest, bool signed_zeros) {
    struct extreme best = {false, NAN, -1};
    number value;
    for (int64_t position = -1; position < series->row.length; position++) {
        if (!load(series, position, &value))
            continue;
        if (isnan(value))
            return (struct extreme){true, value, position};
        number low = largest ? best.value : value, high = largest ? value : best.value;
        bool lower_zero = signed_zeros && low == high && signbit(low) && !signbit(high);
        if (!best.found || low < high || lower_zero)
            best = (struct extreme){true, value, position};
    }
    return best;
}

static akd_status position_of_extreme(const struct series *series, uint64_t *result,
                                      struct failure *failure) {
    const struct job *job = series->job;
    struct extreme best = find_extreme(series, job->reduce.reduction == AKD_ARGMAX, false);
    *result = (uint64_t)(best.position < 0 ? -1 : series->row.first_index + best.position);
    if (best.found || job_has(job, JOB_RAGGED) || job_has(job, JOB_INITIAL))
        return AKD_OK;
    return fail(failure, AKD_BAD_ARGUMENT, "row %" PRId64 " has only NaN", series->index);
}

static akd_status reduce_row(const struct series *series, uint64_t *result,
                             struct failure *failure) {
    akd_reduction reduction = series->job->reduce.reduction;
    switch (reduction) {
    case AKD_SUM:
    case AKD_PROD:
        return sum_or_product(series, result, failure);
    case AKD_ARGMIN:
    case AKD_ARGMAX:
        return position_of_extreme(series, result, failure);
    case AKD_MIN:
    case AKD_MAX:
        *result = bits_of_number(find_extreme(series, reduction == AKD_MAX, true).value,
                                 series->job->input->type);
        break;
    case AKD_MEAN:
        *result = mean(series);
        break;
    case AKD_ANY:
        *result = count(series).nonzero > 0;
        break;
    case AKD_ALL:
        *result = count(series).nonzero == count(series).elements;
        break;
    case AKD_COUNT_NONZERO:
        *result = (uint64_t)count(series).nonzero;
    }
    return AKD_OK;
}

akd_status reference_reduce(const struct job *job, struct workspace *workspace,
                            struct failure *failure) {
    (void)workspace;
    for (int64_t index = 0; index < job_rows(job); index++) {
        uint64_t result = 0;
        TRY(reduce_row(&(struct series){job, job_row(job, index), index}, &result, failure));
        operand_store(job->output, index, result);
    }
    return AKD_OK;
}
