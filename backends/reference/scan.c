/* Scans, one element at a time. */
#include "operations/scan.h"

#include <math.h>
#include <string.h>

#include "reference/number.h"
#include "reference/reference.h"

enum {
    LEVELS = 4, /* the prefix of a run, then runs, segments and tiles */
    LEVEL_LENGTH = 16
};

/* A float is an f64 times a power of two. An integer is exact while it is in range, and past that
 * keeps its low 64 bits. */
struct exact_total {
    number value;
    int64_t exponent;
    __int128 integer;
    bool is_empty, is_too_large;
};

static struct exact_total running_of(const struct job *job, uint64_t bits, akd_type type) {
    number value = number_of_bits(bits, type);
    if (isnan(value) && job_has(job, JOB_SKIP_NAN))
        return (struct exact_total){.is_empty = true};
    int exponent = 0;
    bool is_scaled = job->reduce.reduction == AKD_PROD && isfinite(value);
    return (struct exact_total){.integer = type_has_nan(type) ? 0 : (__int128)value,
                                .value = is_scaled ? frexp((double)value, &exponent) : value,
                                .exponent = exponent};
}

static struct exact_total multiply_integers(struct exact_total one, struct exact_total other) {
    bool zero = (!one.integer && !one.is_too_large) || (!other.integer && !other.is_too_large);
    __int128 product;
    bool wrapped = __builtin_mul_overflow(one.integer, other.integer, &product);
    one.is_too_large = !zero && (one.is_too_large || wrapped || product > UINT64_MAX ||
                                 product < -(__int128)UINT64_MAX);
    one.integer = one.is_too_large ? (int64_t)product : product;
    return one;
}

static struct exact_total combine(const struct job *job, struct exact_total one,
                                  struct exact_total other) {
    if (one.is_empty || other.is_empty)
        return one.is_empty ? other : one;
    if (job->reduce.reduction == AKD_SUM) {
        one.value = (double)one.value + (double)other.value;
        one.integer += other.integer;
    } else if (job->reduce.reduction != AKD_PROD) {
        bool lower = other.value < one.value || (other.value == one.value && signbit(other.value));
        bool wins = isnan(other.value) ||
                    (!isnan(one.value) && lower == (job->reduce.reduction == AKD_MIN));
        one.value = wins ? other.value : one.value;
    } else if (type_is_float(job->input->type)) {
        int exponent = 0;
        double product = (double)one.value * (double)other.value;
        one.value = isfinite(product) ? frexp(product, &exponent) : product;
        one.exponent += other.exponent + exponent;
    } else {
        one = multiply_integers(one, other);
    }
    return one;
}

/* False if it does not fit. */
static bool result_of(const struct job *job, struct exact_total total, uint64_t *bits) {
    if (total.is_empty)
        total = (struct exact_total){.value = job->reduce.reduction == AKD_SUM    ? -0.0
                                              : job->reduce.reduction == AKD_PROD ? 1
                                                                                  : NAN,
                                     .integer = job->reduce.reduction == AKD_PROD};
    if (type_is_float(job->input->type) || job->reduce.reduction > AKD_PROD) {
        const int64_t beyond_f64 = 4000;
        number exponent = fmaxl(-beyond_f64, fminl(beyond_f64, total.exponent));
        *bits = bits_of_number(ldexpl(total.value, (int)exponent), job->output->type);
        return true;
    }
    *bits = (uint64_t)total.integer & UINT64_MAX >> (64 - type_format(job->output->type).bits);
    return job_has(job, JOB_WRAP) ||
           (!total.is_too_large &&
            (__int128)number_of_bits(*bits, job->output->type) == total.integer);
}

static bool scan_row(const struct job *job, int64_t index) {
    const struct exact_total none = {.is_empty = true};
    struct exact_total levels[LEVELS] = {
        none, none, none, {.is_empty = job->reduce.reduction != AKD_SUM}};
    struct exact_total *tiles = &levels[LEVELS - 1];
    if (job_has(job, JOB_INITIAL))
        *tiles = running_of(job, job->reduce.initial, job_initial_type(job));
    struct exact_total total = *tiles;
    struct row row = job_row(job, index);
    for (int64_t at = 0; at < row.length; at++) {
        struct exact_total before = total;
        uint64_t bits = operand_bits(job->input, row.start + at * job->input->stride);
        /* Integers are accumulated in one total: their order does not matter, and a partial product
         * may overflow where the running one does not. */
        struct exact_total *into = type_is_float(job->input->type) ? levels : tiles;
        total = *into = combine(job, *into, running_of(job, bits, job->input->type));
        for (struct exact_total *level = into + 1; level <= tiles; level++)
            total = combine(job, *level, total);
        for (int64_t done = at + 1; into < tiles && done % LEVEL_LENGTH == 0;
             done /= LEVEL_LENGTH) {
            into[1] = combine(job, into[1], *into);
            *into++ = none;
        }
        if (!result_of(job, job_has(job, SCAN_EXCLUSIVE) ? before : total, &bits))
            return false;
        operand_store(job->output, job_shaped_start(job, index) + at * job->input->inner, bits);
    }
    return true;
}

akd_status reference_scan(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    (void)workspace;
    if (job_has(job, SCAN_KEEPS_OUTSIDE) && job_has(job, JOB_RAGGED))
        memcpy(job->output->data, job->input->data, (size_t)job->output->bytes);
    else
        memset(job->output->data, 0, (size_t)job->output->bytes);
    for (int64_t index = 0; index < job_rows(job); index++)
        if (!scan_row(job, index))
            return scan_fail(job, index, failure);
    return AKD_OK;
}
