/* The takes: each step makes a stretch of the output. An index is read once, and checked. For rows
 * that are far from the caches, a batch of them goes into a private list, to prefetch through. */
#include <stdlib.h>

#include "common/partial.h"
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "operations/search.h"

enum {
    BATCH = 512,
    /* About the misses that a core can have under way. */
    PREFETCH_DISTANCE = 64,
    /* A shorter row is in the caches, where prefetching only adds work. */
    PREFETCHED_ROW_BYTES = 32 << 20,
    /* With no more indices than this, the inner loop goes down this many rows, which stay in L1. */
    MOST_PICKED = 8,
    PICKED_ROWS = 64,
    ELEMENTS_PER_STEP = 1 << 16,
    /* From an input this large, each element may be a miss to memory, so a step takes fewer. */
    UNCACHED_BYTES = 4 << 20,
    UNCACHED_ELEMENTS_PER_STEP = 1 << 14,
    /* Slices of a line or more are copied at the speed of memory, so a step takes more of them. */
    COPIED_BYTES_PER_STEP = 1 << 19
};

struct take {
    struct plan plan;
    const struct job *job;
    int64_t elements, per_step; /* of the output */
    enum isa isa;
    bool has_run;
    /* A row with gaps may first be packed, in a phase of its own. `job` is then `packed`. */
    const struct job *strided;
    struct job packed;
    _Atomic int64_t first_fault;
};

/* With a single row, take_along is a plain take. */
static bool has_rows_of_indices(const struct job *job) {
    return job->operation == OPERATION_TAKE_ALONG && job_rows(job) > 1;
}

/* What every index is checked with. */
struct checker {
    const void *indices;
    u64 sign, length;
};

INLINE struct checker checker_of(i64 size, const struct job *job) {
    bool is_signed = format_is_signed(type_format(job->input[TAKE_INDICES].type));
    return (struct checker){job->input[TAKE_INDICES].data, is_signed ? (u64)1 << (8 * size - 1) : 0,
                            (u64)job->input->length};
}

/* Counts from the row's start. False if it is out of range. */
INLINE bool read_index(i64 size, struct checker checker, int64_t position, int64_t *index) {
    u64 bits = load_element(checker.indices, position, size);
    u64 plain = checker.sign && checker.sign < checker.length ? checker.sign : checker.length;
    *index = (int64_t)bits;
    if (__builtin_expect(bits < plain, true))
        return true;
    *index = (int64_t)((bits ^ checker.sign) - checker.sign +
                       (bits & checker.sign ? checker.length : 0));
    return (u64)*index < checker.length;
}

/* Gives the place in the input of each index's element. Returns how many were in range. */
INLINE int read_places(i64 size, const struct job *job, int64_t first, int count, int64_t *places) {
    const struct checker checker = checker_of(size, job);
    const int64_t stride = job->input->stride;
    for (int at = 0; at < count; at++) {
        int64_t index;
        if (!read_index(size, checker, first + at, &index))
            return at;
        places[at] = index * stride;
    }
    return count;
}

/* One row's elements for the indices from `position` to `end`. Gives the position of a bad index,
 * or `end`. The fewer instructions each takes, the more misses the processor has under way. */
INLINE int64_t take_from_row(i64 size, i64 index_size, struct checker checker, const char *row,
                             int64_t stride, int64_t position, int64_t end, char *output) {
#pragma GCC unroll 4
    for (int64_t index; position < end; position++) {
        if (!read_index(index_size, checker, position, &index))
            break;
        store_element(output, position, size, load_element(row, index * stride, size));
    }
    return position;
}

/* The output's elements from `next` to `end`. Gives the position of a bad index, or NO_FAULT. */
INLINE int64_t take_near(i64 size, i64 index_size, const struct job *job, int64_t next,
                         int64_t end) {
    const struct checker checker = checker_of(index_size, job);
    const int64_t count = job->input[TAKE_INDICES].length, stride = job->input->stride;
    const int64_t own_indices = has_rows_of_indices(job) ? count : 0;
    for (int64_t row = next / count, done = next % count; row * count < end; row++, done = 0) {
        const char *input = input_start(job) + row * job->input->outer_stride * size;
        char *output = (char *)job->output->data + row * (count - own_indices) * size;
        const int64_t first = row * own_indices + done;
        const int64_t stop = row * own_indices + smaller(count, end - row * count);
        int64_t reached =
            stride == 1
                ? take_from_row(size, index_size, checker, input, 1, first, stop, output)
                : take_from_row(size, index_size, checker, input, stride, first, stop, output);
        if (reached < stop)
            return reached;
    }
    return NO_FAULT;
}

/* The same for rows that lie side by side, each with indices of its own. */
INLINE int64_t take_across(i64 size, i64 index_size, const struct job *job, int64_t next,
                           int64_t end) {
    const struct checker checker = checker_of(index_size, job);
    const struct operand input = *job->input;
    const int64_t plane = job->output->outer_stride;
    char *output = job->output->data;
    while (next < end) {
        const char *from = input_start(job) + next / plane * input.outer_stride * size;
        const int64_t stop = smaller(next - next % plane + plane, end);
        for (int64_t column = next % input.inner, index; next < stop; next++) {
            if (!read_index(index_size, checker, next, &index))
                return next;
            store_element(
                output, next, size,
                load_element(from, index * input.stride + column * input.inner_stride, size));
            column = column + 1 < input.inner ? column + 1 : 0;
        }
    }
    return NO_FAULT;
}

INLINE int64_t take_near_by(i64 index_size, const struct job *job, int64_t next, int64_t end) {
    const int64_t size = job->input->item_bytes;
    return job->input->inner == 1 ? FOR_SIZE(size, take_near, index_size, job, next, end)
                                  : FOR_SIZE(size, take_across, index_size, job, next, end);
}

INLINE void gather(i64 size, const char *row, const int64_t *places, int count, char *output) {
    for (int at = 0; at < count && at < PREFETCH_DISTANCE; at++)
        __builtin_prefetch(row + places[at] * size, 0, 2);
    for (int at = 0; at < count; at++) {
        if (at + PREFETCH_DISTANCE < count)
            __builtin_prefetch(row + places[at + PREFETCH_DISTANCE] * size, 0, 2);
        store_element(output, at, size, load_element(row, places[at], size));
    }
}

/* Copies `length` elements of each slice, which are not empty. */
static void copy_slices(const struct take *take, const char *row, const int64_t *places,
                        int64_t count, int64_t length, char *output) {
    const struct job *job = take->job;
    const int64_t size = job->input->item_bytes, stride = job->input->inner_stride;
    if (stride == 1)
        return slice_gather_for(take->isa)(output, row, places, count, size, length * size);
    for (int64_t at = 0; at < count; at++)
        gather_elements(take->isa, output + at * length * size, row + places[at] * size, stride,
                        length, size);
}

/* The same few places in each of many rows. */
INLINE void pick_from_rows(i64 size, const char *row, int64_t row_stride, int64_t rows,
                           const int64_t *places, int64_t count, char *output) {
    for (int64_t first = 0; first < rows; first += PICKED_ROWS) {
        const int64_t end = smaller(first + PICKED_ROWS, rows);
        for (int64_t at = 0; at < count; at++) {
            const char *from = row + places[at] * size;
#pragma GCC unroll 4
            for (int64_t each = first; each < end; each++)
                store_element(output, each * count + at, size,
                              load_element(from, each * row_stride, size));
        }
    }
}

/* Makes the output from element `next`, for one batch of indices or until `end`. If the batch is
 * all of the indices, it serves every whole row that is left. Gives how many elements it has made,
 * or 0 for a bad index. */
static int64_t take_batch(struct take *take, int64_t next, int64_t end) {
    const struct job *job = take->job;
    const struct operand *input = job->input, *indices = &job->input[TAKE_INDICES];
    const int64_t size = input->item_bytes, inner = input->inner, row_stride = input->outer_stride;
    const int64_t slice = next / inner, skipped = next % inner, position = slice % indices->length;
    /* A slice that the step has only part of goes alone. */
    const int64_t length = smaller(inner - skipped, end - next);
    const int64_t slices = length < inner ? 1 : (end - next) / inner;
    const int count = (int)smaller(smaller(slices, indices->length - position), BATCH);
    int64_t places[BATCH];
    int valid = FOR_SIZE(indices->item_bytes, read_places, job, position, count, places);
    if (valid < count) {
        note_fault(&take->first_fault, position + valid);
        return 0;
    }
    const int64_t rows = count == indices->length ? slices / count : 1;
    const int64_t start = slice / indices->length * row_stride + skipped * input->inner_stride;
    const char *row = (const char *)input->data + start * size;
    char *output = (char *)job->output->data + next * size;
    if (inner == 1 && count <= MOST_PICKED) {
        FOR_SIZE(size, pick_from_rows, row, row_stride, rows, places, count, output);
        return rows * count;
    }
    for (int64_t each = 0; each < rows; each++, output += count * length * size) {
        if (inner == 1)
            FOR_SIZE(size, gather, row + each * row_stride * size, places, count, output);
        else
            copy_slices(take, row + each * row_stride * size, places, count, length, output);
    }
    return rows * count * length;
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct take *take = (struct take *)plan;
    const struct job *job = take->job;
    int64_t next = index * take->per_step;
    int64_t end = step_end(index, take->elements, take->per_step);
    bool is_near = job->input->inner == 1 && job->input[TAKE_INDICES].length > MOST_PICKED &&
                   llabs(job->input->stride) * job->input->length * job->input->item_bytes <
                       PREFETCHED_ROW_BYTES;
    if (is_near || has_rows_of_indices(job)) {
        note_fault(&take->first_fault,
                   FOR_SIZE(job->input[TAKE_INDICES].item_bytes, take_near_by, job, next, end));
        return;
    }
    for (int64_t made = 1; next < end && made > 0; next += made)
        made = take_batch(take, next, end);
}

static void pack_step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    const struct take *take = (struct take *)plan;
    const struct operand *input = take->strided->input;
    const int64_t size = input->item_bytes, first = index * ELEMENTS_PER_STEP;
    gather_elements(take->isa, (char *)take->packed.input->data + first * size,
                    input_at(take->strided, (struct row){0}, first), input->stride,
                    step_end(index, input->length, ELEMENTS_PER_STEP) - first, size);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct take *take = (struct take *)plan;
    if (take->strided && !plan->step) {
        plan->step = pack_step;
        *steps = divide_up(take->job->input->length, ELEMENTS_PER_STEP);
        return AKD_OK;
    }
    plan->step = step;
    *steps = take->has_run ? 0 : divide_up(take->elements, take->per_step);
    take->has_run = true;
    return take->first_fault == NO_FAULT ? AKD_OK
                                         : take_fail(take->job, take->first_fault, failure);
}

/* The CPU packs one long row with gaps before it takes much of it, so that more of it stays in the
 * caches. This is the size of that copy, or 0. */
int64_t cpu_workspace_take(const struct job *job) {
    /* A row that spans less stays in the second cache as it is. */
    const int64_t least_span_bytes = 1 << 20;
    bool repays = job_rows(job) == 1 && llabs(job->input->stride) > 1 &&
                  job->input->bytes >= least_span_bytes &&
                  2 * job->input[TAKE_INDICES].length >= job->input->length;
    return repays ? job->input->length * job->input->item_bytes : 0;
}

akd_status cpu_plan_take(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    struct take *take = workspace_take(workspace, sizeof *take, failure);
    if (!take)
        return AKD_NO_MEMORY;
    take->plan = (struct plan){.advance = advance};
    take->job = job;
    take->isa = cpu->isa;
    take->elements = operand_items(job->output);
    const int64_t size = job->input->item_bytes;
    bool copies_lines = job->input->inner_stride == 1 && job->input->inner * size >= LINE_BYTES &&
                        !has_rows_of_indices(job);
    take->per_step = copies_lines                          ? COPIED_BYTES_PER_STEP / size
                     : job->input->bytes >= UNCACHED_BYTES ? UNCACHED_ELEMENTS_PER_STEP
                                                           : ELEMENTS_PER_STEP;
    take->has_run = false;
    take->strided = NULL;
    atomic_init(&take->first_fault, NO_FAULT);
    *plan = &take->plan;
    size_t packed_bytes = (size_t)cpu_workspace_take(job);
    if (packed_bytes == 0)
        return AKD_OK;
    take->strided = job;
    take->packed = *job;
    take->job = &take->packed;
    job_pack_strides(&take->packed);
    take->packed.input->data = workspace_take(workspace, packed_bytes, failure);
    return take->packed.input->data ? AKD_OK : AKD_NO_MEMORY;
}
