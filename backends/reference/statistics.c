/* Variances and histograms, by the rules of docs/statistics.md. */
#include "operations/statistics.h"

#include <math.h>

#include "reference/number.h"
#include "reference/reference.h"

/* ---- Variance ---- */

struct spread {
    int64_t count;
    number pivot;
    double mean, squares;
};

/* A long double holds the difference of two integers exactly, and so rounds it only once. */
static double distance(const struct job *job, number value, number pivot) {
    return type_is_float(job->input->type) ? (double)value - (double)pivot
                                           : (double)(value - pivot);
}

static struct spread spread_of_leaf(const struct job *job, int64_t start, int64_t length) {
    double sums[LEAF_LANES] = {0}, squares[LEAF_LANES] = {0};
    struct spread leaf = {0};
    for (int64_t at = 0; at < length; at++) {
        number value = operand_value(job->input, start + at * job->input->stride);
        if (isnan(value) && job_has(job, JOB_SKIP_NAN))
            continue;
        if (leaf.count++ == 0)
            leaf.pivot = value;
        double apart = distance(job, value, leaf.pivot);
        sums[at % LEAF_LANES] += apart;
        squares[at % LEAF_LANES] += apart * apart;
    }
    for (int half = LEAF_LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++) {
            sums[lane] += sums[lane + half];
            squares[lane] += squares[lane + half];
        }
    leaf.mean = sums[0] / (double)leaf.count;
    leaf.squares =
        isinf(squares[0]) && isfinite(sums[0]) ? squares[0] : squares[0] - sums[0] * leaf.mean;
    leaf.squares = leaf.squares < 0 ? 0 : leaf.squares;
    return leaf;
}

static struct spread spread_of(const struct job *job, int64_t start, int64_t length) {
    if (length <= LEAF_LENGTH)
        return spread_of_leaf(job, start, length);
    int64_t half = LEAF_LENGTH;
    while (2 * half < length)
        half *= 2;
    struct spread left = spread_of(job, start, half);
    struct spread right = spread_of(job, start + half * job->input->stride, length - half);
    if (left.count == 0 || right.count == 0)
        return left.count ? left : right;
    int64_t count = left.count + right.count;
    double apart = distance(job, right.pivot, left.pivot) + (right.mean - left.mean);
    double shift = apart * ((double)right.count / (double)count);
    return (struct spread){count, left.pivot, left.mean + shift,
                           left.squares + right.squares + apart * shift * (double)left.count};
}

akd_status reference_variance(const struct job *job, struct workspace *workspace,
                              struct failure *failure) {
    (void)workspace, (void)failure;
    akd_type type = job->output->type;
    for (int64_t index = 0; index < job_rows(job); index++) {
        struct row row = job_row(job, index);
        struct spread spread = spread_of(job, row.start, row.length);
        double freedom = (double)spread.count - job->variance.ddof;
        double result = spread.count > 0 && freedom > 0 ? spread.squares / freedom : NAN;
        result = job_has(job, VARIANCE_ROOT) ? sqrt(result) : result;
        operand_store(job->output, index,
                      isnan(result) ? format_nan(type_format(type)) : bits_of_number(result, type));
    }
    return AKD_OK;
}

/* ---- Histogram ---- */

static double as_type(akd_type type, double value) {
    return (double)number_of_bits(bits_of_number(value, type), type);
}

static double element_at(const struct job *job, int64_t at) {
    return (double)operand_value(job->input, at * job->input->stride);
}

/* False if the range is wrong. */
static bool make_edges(const struct job *job, double *edges) {
    const double *range = job->input[HISTOGRAM_BOUNDS].data;
    const int64_t bins = job->histogram.bins;
    const akd_type input = job->input->type;
    const akd_type type = input == AKD_BF16 ? AKD_F32 : type_is_float(input) ? input : AKD_F64;
    const bool is_given = job_has(job, HISTOGRAM_BY_RANGE);
    double first = is_given ? range[0] : NAN, last = is_given ? range[1] : NAN;
    for (int64_t at = 0; !is_given && at < job->input->length; at++) {
        first = isnan(first) || element_at(job, at) < first ? element_at(job, at) : first;
        last = isnan(last) || element_at(job, at) > last ? element_at(job, at) : last;
    }
    bool fits = isfinite(as_type(type, last - first)) && isfinite(as_type(type, (double)bins));
    akd_type steps = !is_given && fits ? type : AKD_F64;
    if (!is_given && isnan(first))
        first = 0, last = 1;
    if (!isfinite(first) || !isfinite(last) || first > last)
        return false;
    if (first == last)
        first = as_type(steps, first - 0.5), last = as_type(steps, last + 0.5);
    double scale = isinf(last - first) ? 2 : 1;
    first = first / scale + 0.0, last = last / scale + 0.0;
    double step = as_type(steps, as_type(steps, last - first) / as_type(steps, (double)bins));
    for (int64_t at = 0; at <= bins; at++) {
        double edge = as_type(steps, as_type(steps, as_type(steps, (double)at) * step) + first);
        edges[at] = as_type(type, scale * (at < bins && edge < last ? edge : last));
    }
    return true;
}

akd_status reference_histogram(const struct job *job, struct workspace *workspace,
                               struct failure *failure) {
    (void)workspace;
    const int64_t bins = job->histogram.bins;
    const double *edges = job->output[HISTOGRAM_EDGES].data;
    if (job_has(job, HISTOGRAM_BY_EDGES))
        edges = job->input[HISTOGRAM_BOUNDS].data;
    else if (!make_edges(job, job->output[HISTOGRAM_EDGES].data))
        return histogram_fail(job, 0, failure);
    for (int64_t at = 0; at <= bins; at++)
        if (!(edges[at] >= edges[at - (at > 0)]))
            return histogram_fail(job, at, failure);

    int64_t *counts = job->output->data;
    for (int64_t at = 0; at < bins; at++)
        counts[at] = 0;
    for (int64_t at = 0; at < job->input->length; at++) {
        double value = element_at(job, at);
        int64_t low = 0, high = bins;
        while (high - low > 1)
            *(value >= edges[(low + high) / 2] ? &low : &high) = (low + high) / 2;
        counts[low] += value >= edges[0] && value <= edges[bins];
    }
    return AKD_OK;
}
