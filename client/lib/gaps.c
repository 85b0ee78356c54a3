#include "gaps.h"

#include "arrays.h"
#include "counts.h"
#include "operations/map.h"
#include "simd/gather/strided_copy.h"

static bool is_expressions_array(const struct job *job, enum slot slot) {
    return (job->operation == OPERATION_MAP || job->operation == OPERATION_MAPREDUCE) &&
           slot >= SLOT_INPUT && slot < SLOT_OUTPUT;
}

/* Gives an array the strides of a copy in C order with no broadcast axis, and gives that copy's
 * bytes and the axes that lead to it. */
static int64_t pack_array(struct map_layout *layout, int array, int64_t size,
                          struct copy_axis axes[MAP_MAX_RANK]) {
    int64_t count = 1;
    for (int axis = layout->rank; axis-- > 0;) {
        int64_t *stride = &layout->strides[array][axis];
        axes[axis] =
            (struct copy_axis){*stride ? layout->shape[axis] : 1, count * size, *stride * size};
        *stride = *stride ? count : 0;
        count *= axes[axis].length;
    }
    return count * size;
}

int64_t gaps_copy_bytes(const struct job *job, enum slot slot) {
    const struct operand *operand = &job->operands[slot];
    if (!is_expressions_array(job, slot))
        return slot == SLOT_INPUT
                   ? smaller(operand->bytes, job_elements(job) * type_size(operand->type))
                   : operand->bytes;
    struct map_layout layout;
    struct copy_axis axes[MAP_MAX_RANK];
    map_read_layout(job, &layout);
    if (layout.rank == 0)
        return operand->bytes;
    return smaller(operand->bytes,
                   pack_array(&layout, (int)slot - SLOT_INPUT, operand->item_bytes, axes));
}

void gaps_gather(struct job *job, enum slot slot, void *copy) {
    if (!is_expressions_array(job, slot)) {
        akd_array input = array_of_job(job);
        array_gather(&input, copy, job);
        return;
    }
    struct operand *operand = &job->operands[slot];
    struct map_layout layout;
    struct copy_axis axes[MAP_MAX_RANK];
    map_read_layout(job, &layout);
    operand->bytes = pack_array(&layout, (int)slot - SLOT_INPUT, operand->item_bytes, axes);
    strided_copy(copy, operand->data, axes, layout.rank, operand->item_bytes);
    operand->data = copy;
    operand->lead = 0;
    map_set_layout((struct job_extras *)job->extras, &layout);
}
