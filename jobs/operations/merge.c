/* Merge: all its inputs' elements, in order. Each further input is one sorted run. So is the first
 * or, if it has offsets, each of its rows and what lies before and after them. */
#include <inttypes.h>

#include "operations.h"

static akd_status measure(struct job *job, struct failure *failure) {
    TRY(job_check_flat(job, failure));
    if (job->input->stride != 1)
        return fail(failure, AKD_BAD_ARGUMENT, "a merge's input must be contiguous");
    int64_t total = job->input->length;
    for (int at = 1; at < job->input_count; at++) {
        int64_t length = job->input[at].length;
        if (length < 0 || length > JOB_MAX_ELEMENTS - total)
            return fail(failure, length < 0 ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                        "others[%d].length is %" PRId64
                        ", but a merge takes from 0 to 2^40 elements in all",
                        at - 1, length);
        operand_describe_vector(&job->input[at], job->input->type, length);
        total += length;
    }
    operand_describe_vector(job->output, job->input->type, total);
    return AKD_OK;
}

const struct operation_entry merge_operation = {
    .name = "merge",
    .inputs = OPERANDS("input", "others[0]", "others[1]", "others[2]", "others[3]", "others[4]",
                       "others[5]", "others[6]"),
    .outputs = OPERANDS("output"),
    .takes_input_list = true,
    .flags = JOB_RAGGED | JOB_DESCENDING | JOB_NAN_FIRST,
    .one_pass = true,
    .measure = measure,
};
