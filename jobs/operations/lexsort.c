/* Lexsort, as a composite: a least-significant-key-first sort. It argsorts the first key. Then for
 * each further key, it takes that key in the order so far, and sorts the order by it, stably. */
#include "composite.h"
#include "operations.h"
#include "operations/ordering.h"

static akd_status measure(struct job *job, struct failure *failure) {
    int64_t length = job->input->length;
    TRY(job_check_flat(job, failure));
    TRY(job_check_index_type(job, length - 1, failure));
    akd_type index_type = job->output[OUTPUT_INDICES].type;
    if (job_has(job, LEXSORT_CONTINUES) &&
        (job->input->type != index_type || job->input->stride != 1 || job->input_count < 2))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "an input that is an order must be contiguous %s, and have a key after it",
                    type_name(index_type));
    for (int key = 1; key < job->input_count; key++) {
        akd_type type = job->input[key].type;
        if (!type_is_known(type))
            return fail(failure, AKD_BAD_TYPE, "key %d has the type %u, which is unknown", key,
                        type);
        operand_describe_vector(&job->input[key], type, length);
    }
    operand_describe_vector(&job->output[OUTPUT_INDICES], index_type, length);
    return AKD_OK;
}

static struct job sort_by(const struct job *job, int key, enum operation operation) {
    uint32_t flags = job->flags & (JOB_RAGGED | JOB_DESCENDING | JOB_NAN_FIRST);
    return (struct job){.operation = operation,
                        .flags = flags ^ (job_has(job, LEXSORT_REVERSES(key)) ? JOB_DESCENDING : 0),
                        .ragged_rows = job->ragged_rows,
                        .offsets = job->offsets};
}

static void compose(struct composer *composer, const struct job *job) {
    int last = job->input_count - 1;
    int64_t widest = 0;
    for (int key = 1; key <= last; key++)
        widest = job->input[key].bytes > widest ? job->input[key].bytes : widest;
    void *taken = composite_allocate(composer, widest);
    struct operand sorted_keys = {.data = composite_allocate(composer, widest),
                                  .memory = MEMORY_PRIVATE,
                                  .is_unwanted = true};
    /* The order so far alternates between two temporaries, and ends in the output. */
    struct operand order = *job->input, next = job->output[OUTPUT_INDICES], spare[2] = {next, next};
    for (int at = 0; at < 2; at++) {
        spare[at].data = composite_allocate(composer, at < last ? next.bytes : 0);
        spare[at].memory = MEMORY_PRIVATE;
    }

    for (int key = job_has(job, LEXSORT_CONTINUES); key <= last; key++, order = next) {
        next = key == last ? job->output[OUTPUT_INDICES] : spare[key % 2];
        struct job sort = sort_by(job, key, key == 0 ? OPERATION_ARGSORT : OPERATION_SORT_BY_KEY);
        if (key == 0) {
            *sort.input = *job->input;
            sort.output[OUTPUT_INDICES] = next;
        } else {
            *sort.input = composite_take(composer, job->input[key], order, taken);
            sort.input[SORT_PAYLOAD] = order;
            *sort.output = sorted_keys;
            sort.output[SORTED_PAYLOAD] = next;
        }
        composite_add(composer, &sort);
    }
}

const struct operation_entry lexsort_operation = {
    .name = "lexsort",
    .inputs = OPERANDS("input", "keys[0]", "keys[1]", "keys[2]", "keys[3]", "keys[4]", "keys[5]",
                       "keys[6]"),
    .outputs = OPERANDS(NULL, "indices"),
    .takes_input_list = true,
    .flags = JOB_RAGGED | JOB_DESCENDING | JOB_NAN_FIRST | LEXSORT_CONTINUES |
             (LEXSORT_REVERSES(JOB_MAX_INPUTS) - LEXSORT_REVERSES(0)),
    .measure = measure,
    .compose = compose,
};
