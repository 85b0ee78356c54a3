#include "reducer.h"

#include "report.h"
#include "text/cell.h"

int reduction_named(const char *name) {
    for (int reduction = 0; akd_reduction_name((akd_reduction)reduction); reduction++)
        if (strcmp(name, akd_reduction_name((akd_reduction)reduction)) == 0)
            return reduction;
    return -1;
}

akd_reduction reduction_from(const char *name, const char *choices) {
    if (!name)
        die_of_usage("name a reduction: %s", choices);
    int reduction = reduction_named(name);
    if (reduction < 0)
        die_of_usage("%s is not a reduction: name %s", QUOTED(name, strlen(name)), choices);
    return (akd_reduction)reduction;
}

static struct text_cell initial_cell(const struct options *options) {
    struct text_cell cell = cell_of_word(options->initial);
    if (cell.kind == CELL_TEXT || cell.mark == ',')
        die_of_usage("--initial is %s, but must be a number or a date",
                     QUOTED(options->initial, strlen(options->initial)));
    return cell;
}

bool reducer_prepare(struct reduction_job *reducer, struct akctl_session *session,
                     akd_reduction reduction, const struct element *input) {
    const struct options *options = &session->options;
    bool accumulates = reduction == AKD_SUM || reduction == AKD_PROD;
    if (options->wrap && !accumulates)
        die_of_usage("--wrap is for sum and prod, and not %s", akd_reduction_name(reduction));
    akd_type result =
        options->result_type ? options->result_type : akd_result_type(reduction, input->type);
    *reducer = (struct reduction_job){
        session,
        {JOB_ARGUMENTS(akd_reduce_args, session), .input.type = input->type, .reduction = reduction,
         .skip_nan = options->skip_nan, .wrap = options->wrap, .result_type = options->result_type},
        .result = *input};
    /* If the reduction does not take the type, libakd reports that. */
    reducer->result.type = result ? result : input->type;
    if (input->type == AKD_TIME && input->meaning == TIME_DURATION && !options->result_type &&
        (reduction == AKD_SUM || reduction == AKD_MEAN)) {
        reducer->durations = reduction == AKD_SUM ? DURATIONS_SUM : DURATIONS_MEAN;
        reducer->args.input.type = AKD_I64;
        reducer->args.reduction = AKD_SUM;
    }
    if (!options->initial)
        return true;
    reducer->args.initial = &reducer->initial;
    struct text_cell cell = initial_cell(options);
    if (input->type == AKD_TIME && input->meaning >= TIME_DATE)
        return cell.kind == CELL_DATE && cell.date.zoned == (input->meaning == TIME_UTC_DATE) &&
               date_to_ticks(&cell.date, input->unit, input->multiple,
                             (int64_t *)&reducer->initial);
    return cell_store(&cell, accumulates ? reducer->result.type : input->type, &reducer->initial);
}

void reducer_open(struct reduction_job *reducer, struct akctl_session *session,
                  akd_reduction reduction, const struct element *input) {
    if (!reducer_prepare(reducer, session, reduction, input))
        die("--initial is %s, which does not fit the input's type, %s", session->options.initial,
            input->type == AKD_TIME && input->meaning ? time_meaning_name(input->meaning)
                                                      : akd_type_name(input->type));
}

void reduce_rows(const struct reduction_job *reducer, const struct rows *rows, const void *data,
                 void *output) {
    akd_reduce_args args = reducer->args;
    args.input = rows_array(rows, args.input.type, data);
    args.rows = akd_axis(ROWS_AXIS);
    args.output = output;
    session_job_ended(reducer->session, akd_reduce(reducer->session->client, &args));
}
