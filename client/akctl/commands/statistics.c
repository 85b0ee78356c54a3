/* quantile, rank and histogram, and the reductions that cannot stream. */
#include "statistics.h"

#include <math.h>
#include <stdlib.h>

#include "commands.h"
#include "report.h"
#include "row_job.h"

enum {
    USUAL_BINS = 10 /* as in NumPy */
};

/* The numbers that commas part in an option's value, in a buffer of the session's. */
static double *numbers_of(struct akctl_session *session, const char *option, const char *list) {
    double *numbers = buffer_take(session, list_length(list), AKD_F64), *next = numbers;
    char *end;
    for (const char *at = list; at == list || *end; at = end + 1) {
        *next++ = strtod(at, &end);
        if (end == at || (*end && *end != ','))
            die_of_usage("--%s is %s, but must be numbers with commas between them", option,
                         QUOTED(list, strlen(list)));
    }
    return numbers;
}

/* ---- Quantiles and variances ---- */

static void find_quantiles(struct akctl_session *session, const char *word, const char *list,
                           akd_quantile_method method, const char *names) {
    const double *quantiles = numbers_of(session, "quantiles", list);
    int64_t count = list_length(list);
    for (int64_t at = 0; at < count; at++)
        if (!(quantiles[at] >= 0 && quantiles[at] <= 1))
            die_of_usage("--quantiles has %g, but each must be from 0 to 1", quantiles[at]);
    struct row_job job;
    row_job_open(&job, session, word);
    struct element element = job.operand.array.element;
    if (element.type == AKD_TIME && akd_quantile_type(method, AKD_I64) == AKD_F64)
        die("%s holds %s, which cannot be interpolated: use akctl quantile with --method lower, "
            "higher or nearest",
            job.operand.name,
            element.meaning ? time_meaning_name(element.meaning) : "integers past 2^53, with gaps");
    element.type = akd_quantile_type(method, element.type);
    akd_quantile_args args = {ROW_JOB_ARGUMENTS(akd_quantile_args, &job),
                              .quantiles = quantiles,
                              .quantile_count = count,
                              .method = method,
                              .skip_nan = session->options.skip_nan,
                              .output = buffer_take(session, job.count * count, element.type)};
    session_job_ended(session, akd_quantile(session->client, &args));
    row_job_commit(&job, element, args.output, names);
}

void run_quantile(struct akctl_session *session) {
    const struct options *options = &session->options;
    if (!options->quantiles)
        die_of_usage("quantile needs -q, such as -q 0.5,0.99");
    int method = options_method(options, QUANTILE_METHODS);
    /* A header of bare numbers would pass for data. */
    struct bytes names = {0};
    for (const char *at = options->quantiles; *at; at++) {
        bytes_append(&names, "q", at == options->quantiles || at[-1] == ',');
        bytes_append(&names, at, 1);
    }
    bytes_append(&names, "", 1);
    find_quantiles(session, options->operands[0], options->quantiles, (akd_quantile_method)method,
                   names.data);
    bytes_free(&names);
}

static void find_variances(struct akctl_session *session, const char *word, const char *name) {
    struct row_job job;
    row_job_open(&job, session, word);
    require_numbers(&job.operand.array.element, job.operand.name);
    akd_type type = akd_result_type(AKD_MEAN, job.operand.array.element.type);
    akd_variance_args args = {
        ROW_JOB_ARGUMENTS(akd_variance_args, &job), .ddof = (double)session->options.ddof,
        .root = strcmp(name, "std") == 0, .skip_nan = session->options.skip_nan,
        .output = buffer_take(session, job.count, type)};
    session_job_ended(session, akd_variance(session->client, &args));
    row_job_commit(&job, (struct element){.type = type}, args.output, name);
}

bool is_statistic(const char *name) {
    return name &&
           (strcmp(name, "median") == 0 || strcmp(name, "std") == 0 || strcmp(name, "var") == 0);
}

void reduce_to_statistic(struct akctl_session *session) {
    const struct options *options = &session->options;
    const char *name = options->operands[0], *word = options->operands[1];
    bool is_median = strcmp(name, "median") == 0;
    options_refuse(options, "initial wrap result-type ", name);
    if (is_median) {
        options_refuse(options, "ddof ", name);
        find_quantiles(session, word, "0.5", AKD_AVERAGE, name);
    } else {
        find_variances(session, word, name);
    }
}

/* ---- Other reductions, by groups ---- */

static struct array reduce_each_group(struct row_job *job, const struct reduction_job *reducer) {
    akd_reduce_args args = {ROW_JOB_ARGUMENTS(akd_reduce_args, job), REDUCER_ARGUMENTS(*reducer),
                            .output = buffer_take(job->session, job->count, reducer->result.type)};
    session_job_ended(job->session, akd_reduce(job->session->client, &args));
    return (struct array){reducer->result, vector_shape(job->count), args.output};
}

/* Integers with gaps are added or multiplied exactly. A group's max shows whether it has a gap. */
static struct array total_with_gaps(struct row_job *job, akd_reduction reduction) {
    const struct options *options = &job->session->options;
    struct reduction_job reducer = {.args.reduction = AKD_MAX,
                                    .result = job->operand.array.element};
    struct array greatest =
        options->skip_nan ? (struct array){0} : reduce_each_group(job, &reducer);
    operand_fill_gaps(&job->operand, reduction == AKD_PROD);
    reducer_open(&reducer, job->session, reduction, &job->operand.array.element);
    struct array totals = reduce_each_group(job, &reducer);
    if (options->skip_nan)
        return totals;
    int64_t *exact = (int64_t *)totals.data;
    for (int64_t at = 0; at < job->count; at++) {
        bool has_gap = isnan(element_value(&greatest, at));
        if (exact[at] == NOT_A_TIME && !has_gap)
            die("a total is -2^63, which stands for a missing one: give --skip-nan");
        exact[at] = has_gap ? NOT_A_TIME : exact[at];
    }
    totals.element = (struct element){.type = AKD_TIME, .meaning = TIME_INTEGER};
    return totals;
}

void reduce_groups(struct akctl_session *session, akd_reduction reduction) {
    struct row_job job;
    row_job_open(&job, session, session->options.operands[1]);
    const struct options *options = &session->options;
    struct array results;
    if ((reduction == AKD_SUM || reduction == AKD_PROD) && !options->result_type &&
        operand_has_integers_with_gaps(&job.operand)) {
        results = total_with_gaps(&job, reduction);
    } else {
        struct reduction_job reducer;
        if (!reduction_picks(reduction))
            require_numbers(&job.operand.array.element, job.operand.name);
        reducer_open(&reducer, session, reduction, &job.operand.array.element);
        results = reduce_each_group(&job, &reducer);
    }
    row_job_commit(&job, results.element, results.data, akd_reduction_name(reduction));
}

/* ---- Ranks ---- */

void run_rank(struct akctl_session *session) {
    struct options *options = &session->options;
    akd_rank_method method = (akd_rank_method)options_method(options, RANK_METHODS);
    options_order_words(options, options->descending, "descending ");
    struct row_job job;
    row_job_open(&job, session, options->operands[0]);
    const struct table *table = &job.operand.input.table;
    bool descending = table->columns ? key_descends(table, table->columns) : options->descending;
    if (table->columns && table->columns->is_text) {
        akd_array numbers = keys_as_numbers(
            &job.keys, session, keys_describe(&job.keys, table, 0, 1), table->rows, true);
        job.operand.array.element.type = numbers.type;
        job.operand.array.data = numbers.data;
        descending = false; /* the numbers have the direction in them */
    }
    akd_type type = akd_rank_type(method, job.operand.array.element.type);
    akd_rank_args args = {ROW_JOB_ARGUMENTS(akd_rank_args, &job), .method = method,
                          .descending = descending, .skip_nan = options->skip_nan,
                          .output =
                              buffer_take(session, shape_count(&job.operand.array.shape), type)};
    session_job_ended(session, akd_rank(session->client, &args));
    row_job_commit_elements(&job, (struct element){.type = type}, args.output);
}

/* ---- Histograms ---- */

static void choose_bins(struct akctl_session *session, akd_histogram_args *args) {
    const char *bins = session->options.bins, *range = session->options.range;
    if (bins && list_length(bins) > 1) {
        options_refuse(&session->options, "range ", "a list of edges");
        args->bin_count = list_length(bins) - 1;
        args->edges = numbers_of(session, "bins", bins);
        return;
    }
    double count = bins ? *numbers_of(session, "bins", bins) : USUAL_BINS;
    if (!(count >= 1 && count <= INT32_MAX) || count != trunc(count))
        die_of_usage("--bins is %g, but must be a whole number from 1, or a list of edges", count);
    if (range && list_length(range) != 2)
        die_of_usage("--range is %s, but must be LOW,HIGH", QUOTED(range, strlen(range)));
    args->bin_count = (int64_t)count;
    args->range = range ? numbers_of(session, "range", range) : NULL;
    args->found_edges = buffer_take(session, args->bin_count + 1, AKD_F64);
}

void run_histogram(struct akctl_session *session) {
    akd_histogram_args args = {JOB_ARGUMENTS(akd_histogram_args, session)};
    choose_bins(session, &args);
    struct row_job job;
    row_job_open(&job, session, session->options.operands[0]);
    const struct array *array = &job.operand.array;
    require_numbers(&array->element, job.operand.name);
    args.input = akd_vector(array->element.type, array->data, job.rows.length);
    args.counts = buffer_take(session, args.bin_count, AKD_I64);
    session_job_ended(session, akd_histogram(session->client, &args));

    struct array counts = {{.type = AKD_I64}, vector_shape(args.bin_count), args.counts};
    bool is_table = output_takes_tables(&job.output);
    if (is_table) {
        const double *edges = args.edges ? args.edges : args.found_edges;
        struct result_table results = {.input = &job.operand.input.table, .lines = args.bin_count};
        results_add(&results, result_of("low", AKD_F64, edges));
        results_add(&results, result_of("high", AKD_F64, edges + 1));
        results_add(&results, result_of("count", AKD_I64, args.counts));
        results_write(&results, &job.output);
    }
    row_job_close(&job, is_table ? NULL : &counts);
}
