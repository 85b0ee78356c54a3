/* What others need to know of the sorts and top-k. */
#ifndef AKD_OPERATIONS_ORDERING_H
#define AKD_OPERATIONS_ORDERING_H

#include "job.h"

/* Each of these has the first input's shape. */
enum {
    SORT_PAYLOAD = 1,   /* an input: sort-by-key's values, of any `item_bytes` */
    SORTED_PAYLOAD = 2, /* an output: those values, moved */
    TOPK_IDS = 1        /* an input, with JOB_IDS */
};

/* A lexsort's inputs are its keys, from the least significant. With this flag the first is no key,
 * but the order that less significant keys gave. */
#define LEXSORT_CONTINUES JOB_OWN_FLAG
/* That input goes in the other direction. */
#define LEXSORT_REVERSES(input) ((uint32_t)JOB_OWN_FLAG << (1 + (input)))

/* A merge of more ragged rows is no quicker than a sort, and runs as one. */
#define MERGE_MOST_ROWS 64

/* The sort that gives a merge's result, from its inputs end to end. It needs job_check. */
static inline struct job merge_as_sort(const struct job *merge, const void *joined) {
    return (struct job){
        .operation = OPERATION_SORT,
        .flags = merge->flags & ~(uint32_t)JOB_RAGGED,
        .input = {operand_vector(merge->input->type, joined, merge->output->length)},
        .output = {*merge->output}};
}

#endif
