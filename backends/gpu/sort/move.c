/* Plans the copies round a sort: transposing interleaved rows, and gathering a payload. */
#include <stdlib.h>

#include "gpu/sort/sorter.h"
#include "operations/ordering.h"

enum {
    MOVE_THREADS = 256,
    TRANSPOSE_ROW_BITS = 5 /* a warp reads one position of 32 rows */
};

static struct gpu_program move_program(int64_t unit_bytes) {
    return (struct gpu_program){.file = "device/sort/move.c",
                                .threads = MOVE_THREADS,
                                .defines = {{"UNIT_BITS", 8 * unit_bytes}}};
}

static bool is_finer(int64_t stride, int64_t other) {
    return stride != 0 && llabs(stride) < llabs(other);
}

int64_t interleaved_rows(struct sort_shape shape, struct sort_strides strides) {
    if (shape.inner > 1)
        return is_finer(strides.inner, strides.position) ? (int64_t)shape.inner : 1;
    return is_finer(strides.outer, strides.position) ? (int64_t)shape.rows : 1;
}

bool interleaves_outer(struct sort_shape shape, struct sort_strides strides) {
    return shape.inner > 1 && shape.rows > shape.inner &&
           is_finer(strides.outer, strides.position) && is_finer(strides.outer, strides.inner);
}

static struct sort_strides swap_axes(struct sort_strides strides) {
    return (struct sort_strides){strides.inner, strides.position, strides.outer};
}

void plan_transpose(struct gpu_plan *plan, struct sort_shape shape, int64_t bytes,
                    struct gpu_pointer from, struct sort_strides from_strides,
                    struct gpu_pointer to, struct sort_strides to_strides) {
    int64_t rows = (int64_t)shape.rows, length = (int64_t)shape.length;
    if (interleaves_outer(shape, from_strides)) {
        shape = sort_shape_of(rows, length, rows / (int64_t)shape.inner);
        from_strides = swap_axes(from_strides);
        to_strides = swap_axes(to_strides);
    }
    struct sort_packing packing = {
        .row_bits = fewer_bits(bits_for(rows), TRANSPOSE_ROW_BITS),
        .read_bits = bits_for(interleaved_rows(shape, from_strides)),
        .write_bits = bits_for(interleaved_rows(shape, to_strides)),
    };
    packing.span_bits = TRANSPOSE_TILE_BITS - packing.row_bits;
    packing.read_bits = fewer_bits(packing.read_bits, packing.row_bits);
    packing.write_bits = fewer_bits(packing.write_bits, packing.row_bits);

    struct gpu_program program = move_program(bytes);
    int64_t across = divide_up(rows, INT64_C(1) << packing.row_bits);
    gpu_launch(
        plan, &program, "transpose", across * divide_up(length, INT64_C(1) << packing.span_bits),
        GPU_VALUE(struct sort_shape, shape), GPU_VALUE(struct sort_packing, packing),
        GPU_VALUE(u32, (u32)across), GPU_BUFFER(from), GPU_VALUE(struct sort_strides, from_strides),
        GPU_BUFFER(to), GPU_VALUE(struct sort_strides, to_strides));
}

int64_t payload_unit(const struct gpu_job *job) {
    int64_t sizes = (int64_t)sizeof(u64) | job->job.input[SORT_PAYLOAD].item_bytes |
                    job->input[SORT_PAYLOAD].offset | job->output[SORTED_PAYLOAD].offset;
    return sizes & -sizes;
}

void plan_gather_payload(struct gpu_plan *plan, const struct gpu_job *job,
                         struct gpu_pointer places, uint32_t place_bytes) {
    int64_t unit = payload_unit(job), per_element = job->job.input[SORT_PAYLOAD].item_bytes / unit;
    int64_t units = job_elements(&job->job) * per_element;
    struct gpu_program program = move_program(unit);
    gpu_launch(plan, &program, "gather_payload", divide_up(units, MOVE_THREADS * GATHER_ITEMS),
               GPU_VALUE(struct sort_shape, sort_shape_of(units, 1, per_element)),
               GPU_VALUE(u32, place_bytes), GPU_BUFFER(places),
               GPU_BUFFER(job->input[SORT_PAYLOAD]), GPU_BUFFER(job->output[SORTED_PAYLOAD]));
}
