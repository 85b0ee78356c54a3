#include "cpu/topk/selection.h"

#include "pages.h"

void selection_init(struct cpu_selection *selection, const struct cpu_backend *cpu,
                    const struct job *job) {
    int64_t size = job->input->item_bytes;
    selection->job = job;
    selection->kernels = topk_kernels_for(cpu->isa, (size_t)size);
    selection->isa = cpu->isa;
    selection->order = job_order(job);
    selection->element_size = size;
    selection->index_size = job->output[OUTPUT_INDICES].item_bytes;
    selection->worst_key = UINT64_MAX >> (64 - 8 * size);
    selection->threads = cpu->backend.threads;
    selection->values = job->output->data;
    selection->indices = job->output[OUTPUT_INDICES].data;
}

/* Scratch memory has positions, elements, gathered elements and the kernels' memory, in that order.
 */
static size_t elements_bytes(const struct cpu_selection *selection) {
    return candidates_capacity(selection->capacity) * (size_t)selection->element_size;
}

static size_t positions_bytes(const struct cpu_selection *selection) {
    return candidates_capacity(selection->capacity) * sizeof(uint32_t);
}

static size_t work_offset(const struct cpu_selection *selection) {
    return positions_bytes(selection) +
           (selection->job->input->stride == 1 ? 1 : 2) * elements_bytes(selection);
}

akd_status take_scratch(struct cpu_selection *selection, int64_t count, size_t capacity,
                        size_t work_bytes, struct workspace *workspace, struct failure *failure) {
    selection->capacity = capacity;
    selection->scratch_bytes = work_offset(selection) + round_up(work_bytes, WORKSPACE_ALIGNMENT);
    selection->scratch =
        workspace_take(workspace, (size_t)count * selection->scratch_bytes, failure);
    return selection->scratch ? AKD_OK : AKD_NO_MEMORY;
}

struct topk_scratch scratch_at(const struct cpu_selection *selection, int64_t index) {
    char *memory = selection->scratch + (size_t)index * selection->scratch_bytes;
    char *elements = memory + positions_bytes(selection);
    return (struct topk_scratch){{elements, (uint32_t *)memory, 0},
                                 elements + elements_bytes(selection),
                                 memory + work_offset(selection)};
}

int64_t filter_part(const struct cpu_selection *selection, struct topk_scratch *scratch,
                    size_t room, struct row row, int64_t start, int64_t length,
                    uint32_t first_position, uint64_t limit) {
    int64_t done = 0, chunk = selection->job->input->stride == 1 ? length : CHUNK_LENGTH;
    while (done < length && scratch->held.count < room) {
        int64_t count = smaller(chunk, length - done);
        done += (int64_t)selection->kernels->filter(
            &scratch->held, room, packed_part(selection, scratch, row, start + done, count),
            (size_t)count, first_position + (uint32_t)done, limit, &selection->order);
    }
    return done;
}

void pad_ranks(const struct cpu_selection *selection, int64_t index, int64_t first, int64_t end) {
    if (first >= end)
        return;
    struct destination to = destination_of(selection, index, (struct row){0}, first, 0);
    uint64_t missing = format_nan(type_format(selection->job->input->type));
    for (int64_t rank = 0; rank < end - first; rank++) {
        store_element(to.values, rank * to.step, selection->element_size, missing);
        store_element(to.indices, rank * to.step, selection->index_size, UINT64_MAX);
    }
}
