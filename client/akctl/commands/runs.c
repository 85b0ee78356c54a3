/* runs: each run of equal values, and its length. */
#include "commands.h"
#include "files/output.h"
#include "operand.h"
#include "text/print.h"

/* As uniq -c aligns them. */
enum {
    COUNT_COLUMNS = 7
};

static void write_lines(struct output_file *output, const struct array *keys,
                        const int64_t *counts) {
    bool is_aligned = output->separator == '\n';
    const char *key = keys->data;
    for (int64_t run = 0; run < keys->shape.lengths[0] && !output->sink.abandoned; run++) {
        char digits[PRINT_BYTES], *end = sink_reserve(&output->sink, (size_t)2 * PRINT_BYTES);
        int64_t length = print_integer(digits, counts[run]) - digits;
        memset(end, ' ', COUNT_COLUMNS);
        end += is_aligned ? larger(COUNT_COLUMNS - length, 0) : 0;
        end = mempcpy(end, digits, (size_t)length);
        *end++ = (char)(is_aligned ? ' ' : output->separator);
        end = print_element(end, &keys->element, key + run * size_of(keys->element.type));
        *end++ = '\n';
        sink_advance(&output->sink, end);
    }
}

void run_runs(struct akctl_session *session) {
    const struct options *options = &session->options;
    struct command_operand operand;
    struct output_pair outputs;
    operand_open(&operand, options->operands[0], options);
    operands_check_options(options);
    output_pair_open(&outputs, options->counts, operand.format, options);
    operand_load(&operand, session);
    const struct array *array = &operand.array;

    /* The first job counts the runs, so that the second has room for just those. */
    int64_t count = 0, first_offset;
    akd_runs_args args = {
        JOB_ARGUMENTS(akd_runs_args, session),
        .input = akd_vector(array->element.type, array->data, shape_count(&array->shape)),
        .offsets = &first_offset, .count = &count};
    session_job_ended(session, akd_runs(session->client, &args));
    args.keys = buffer_take(session, count, array->element.type);
    int64_t *counts = args.offsets = buffer_take(session, count + 1, AKD_I64);
    args.capacity = count;
    session_job_ended(session, akd_runs(session->client, &args));
    for (int64_t run = 0; run < count; run++)
        counts[run] = counts[run + 1] - counts[run];

    struct array distinct = {array->element, vector_shape(count), args.keys};
    bool as_lines = outputs.first.format == FORMAT_TEXT && !options->counts;
    if (as_lines)
        write_lines(&outputs.first, &distinct, counts);
    output_pair_commit(&outputs, (const char *[]){"keys", "counts"}, as_lines ? NULL : &distinct,
                       &(struct array){{.type = AKD_I64}, distinct.shape, counts});
    operand_close(&operand, session);
}
