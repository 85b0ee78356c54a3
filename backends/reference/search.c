/* Searchsorted, take and runs, on the elements' values. */
#include "operations/search.h"

#include <math.h>

#include "reference/number.h"
#include "reference/reference.h"

static number value_at(const struct operand *vector, int64_t index) {
    return operand_value(vector, index * vector->stride);
}

static bool is_below(number one, number other) {
    return one < other || (isnan(other) && !isnan(one));
}

akd_status reference_searchsorted(const struct job *job, struct workspace *workspace,
                                  struct failure *failure) {
    (void)workspace, (void)failure;
    for (int64_t at = 0; at < job->input[SEARCH_QUERIES].length; at++) {
        number query = value_at(&job->input[SEARCH_QUERIES], at);
        int64_t low = 0, high = job->input->length;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            number element = value_at(job->input, middle);
            if (job_has(job, SEARCH_RIGHT) ? !is_below(query, element) : is_below(element, query))
                low = middle + 1;
            else
                high = middle;
        }
        operand_store(&job->output[OUTPUT_INDICES], at, (uint64_t)low);
    }
    return AKD_OK;
}

akd_status reference_take(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    (void)workspace;
    const struct operand *input = job->input, *indices = &job->input[TAKE_INDICES];
    for (int64_t to = 0; to < operand_items(job->output); to++) {
        int64_t slice = to / input->inner;
        int64_t at = job->operation == OPERATION_TAKE_ALONG ? to : slice % indices->length;
        number index = operand_value(indices, at);
        if (index < -input->length || index >= input->length)
            return take_fail(job, at, failure);
        int64_t position = (int64_t)(index < 0 ? index + input->length : index);
        struct row row = job_row(job, slice / indices->length * input->inner + to % input->inner);
        operand_store(job->output, to, operand_bits(input, row.start + position * input->stride));
    }
    return AKD_OK;
}

akd_status reference_runs(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    (void)workspace, (void)failure;
    const struct operand *input = job->input;
    int64_t *offsets = job->output[OUTPUT_INDICES].data, count = 0;
    for (int64_t rank = 0; rank <= job->output->length; rank++)
        offsets[rank] = input->length;
    for (int64_t at = 0; at < input->length; at++) {
        number value = value_at(input, at), last = value_at(input, at - (at > 0));
        if (at > 0 && !is_below(value, last) && !is_below(last, value))
            continue;
        if (count <= job->output->length)
            offsets[count] = at;
        count++;
    }
    for (int64_t rank = 0; rank < job->output->length; rank++)
        operand_store(job->output, rank,
                      rank < count ? operand_bits(input, offsets[rank] * input->stride) : 0);
    *(int64_t *)job->output[RUNS_COUNT].data = count;
    return AKD_OK;
}
