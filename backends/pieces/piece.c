#include "pieces/piece.h"

#include <string.h>

#include "job_check.h"
#include "operations/ordering.h"
#include "pages.h"

struct job piece_model(const struct pieces_plan *plan, int64_t outer, int64_t length,
                       int64_t inner) {
    const struct job *whole = plan->job;
    struct job piece = {.operation = whole->operation,
                        .flags = whole->flags & ~(uint32_t)JOB_RAGGED,
                        .input[0].type = whole->input->type,
                        .input[SORT_PAYLOAD].item_bytes = whole->input[SORT_PAYLOAD].item_bytes,
                        .output[0].type = whole->output->type};
    memcpy(piece.parameters, whole->parameters, sizeof piece.parameters);
    piece.flags |= whole->operation == OPERATION_REDUCE ? JOB_PARTIAL : 0;
    operand_pack(piece.input, outer, length, inner);
    return piece;
}

akd_status piece_lay_out(const struct pieces_plan *plan, struct staged_piece *piece,
                         struct failure *failure) {
    struct job *job = &piece->job;
    TRY(job_check(job, failure));
    char *next = plan->staging + piece->buffer * plan->buffer_bytes;
    FOR_EACH_OPERAND (slot, job) {
        job->operands[slot].data = job->operands[slot].bytes ? next : NULL;
        next += round_up((size_t)job->operands[slot].bytes, OPERAND_ALIGNMENT);
    }
    return AKD_OK;
}

akd_status piece_gather(const struct pieces_plan *plan, struct staged_piece *piece,
                        struct failure *failure) {
    TRY(piece_lay_out(plan, piece, failure));
    int64_t position = plan->row.first_index + piece->index * plan->stretch;
    for (enum slot slot = 0; slot < SLOT_OUTPUT; slot++)
        if (slot_item_bytes(plan->job, slot))
            view_copy(view_of(&piece->job, slot, 0, 0),
                      view_of(plan->job, slot, plan->row_index, position),
                      piece->job.input->length);
    return AKD_OK;
}
