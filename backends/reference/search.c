/* Searchsorted, take and runs, on the elements' values. */
#include "operations/search.h"

#include <math.h>

#include "reference/number.h"
#include "reference/reference.h"

static number value_at(const struct job *job, enum slot slot, int64_t index) {
    akd_type type = job->operands[slot].type;
    int64_t stride = slot == SLOT_INPUT ? job->input->stride : 1;
    return number_of_bits(element_load(job->operands[slot].data, index * stride, type), type);
}

static bool is_below(number one, number other) {
    return one < other || (isnan(other) && !isnan(one));
}

akd_status reference_searchsorted(const struct job *job, struct workspace *workspace,
                                  struct failure *failure) {
    (void)workspace, (void)failure;
    for (int64_t at = 0; at < job->input[SEARCH_QUERIES].length; at++) {
        number query = value_at(job, SLOT_INPUT + SEARCH_QUERIES, at);
        int64_t low = 0, high = job->input->length;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            number element = value_at(job, SLOT_INPUT, middle);
            if (job_has(job, SEARCH_RIGHT) ? !is_below(query, element) : is_below(element, query))
                low = middle + 1;
            else
                high = middle;
        }
        element_store(job->output[OUTPUT_INDICES].data, at, job->output[OUTPUT_INDICES].type,
                      (uint64_t)low);
    }
    return AKD_OK;
}

akd_status reference_take(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    (void)workspace;
    for (int64_t at = 0; at < job->input[TAKE_INDICES].length; at++) {
        number index = value_at(job, SLOT_INPUT + TAKE_INDICES, at);
        if (index < -job->input->length || index >= job->input->length)
            return take_fail(job, at, failure);
        int64_t place =
            (int64_t)(index < 0 ? index + job->input->length : index) * job->input->stride;
        for (int64_t row = 0; row < job_rows(job); row++)
            element_store(
                job->output->data,
                job_packed_start(job, row, job->input[TAKE_INDICES].length) +
                    at * job->input->inner,
                job->input->type,
                element_load(job->input->data, job_row(job, row).start + place, job->input->type));
    }
    return AKD_OK;
}

akd_status reference_runs(const struct job *job, struct workspace *workspace,
                          struct failure *failure) {
    (void)workspace, (void)failure;
    int64_t *offsets = job->output[OUTPUT_INDICES].data, count = 0;
    for (int64_t rank = 0; rank <= job->output->length; rank++)
        offsets[rank] = job->input->length;
    for (int64_t at = 0; at < job->input->length; at++) {
        number value = value_at(job, SLOT_INPUT, at),
               last = value_at(job, SLOT_INPUT, at - (at > 0));
        if (at > 0 && !is_below(value, last) && !is_below(last, value))
            continue;
        if (count <= job->output->length)
            offsets[count] = at;
        count++;
    }
    for (int64_t rank = 0; rank < job->output->length; rank++)
        element_store(job->output->data, rank, job->input->type,
                      rank < count
                          ? element_load(job->input->data, offsets[rank] * job->input->stride,
                                         job->input->type)
                          : 0);
    *(int64_t *)job->output[RUNS_COUNT].data = count;
    return AKD_OK;
}
