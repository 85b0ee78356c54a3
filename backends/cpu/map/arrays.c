/* A stretch of the flat map is cut into boxes: along each axis, the end of one slab, some whole
 * slabs, and the start of another. Each box is copied in the way that suits its broadcast axes. */
#include "cpu/map/arrays.h"

#include <stdlib.h>
#include <string.h>

#include "counts.h"
#include "simd/gather/gather.h"
#include "simd/map/map.h"
#include "simd/map/repeat.h"

enum {
    /* A longer period's copy would crowd the first cache, and few of its blocks need gathering. */
    MOST_PERIOD_BYTES = 8192,
    /* A slab of fewer elements is not worth a call of its own. */
    LEAST_SLAB_LENGTH = 32,
    /* A panel stays in the second cache, and takes less than a step to gather. */
    MOST_PANEL_LENGTH = 1 << 16,
    LEAST_PANEL_ROWS = 4
};

/* A thread's room for an array. */
struct gathering_room {
    int64_t panel_first, panel_end;
    _Alignas(LINE_BYTES) char block[sizeof(union map_block) + REPEAT_SLACK_BYTES];
    char panel[];
};

/* Whether an array's rows lie side by side, and each row's own elements in different cache lines.
 */
static bool is_transposed(const struct map_array *array) {
    const struct copy_axis *last = &array->axes[array->rank - 1];
    return array->rank > 1 && llabs(last->from_stride) >= LINE_BYTES && last[-1].from_stride != 0 &&
           llabs(last[-1].from_stride) <= LINE_BYTES / LEAST_PANEL_ROWS;
}

/* The elements in one slab: all those at one index of the axis. */
static int64_t slab_length(const struct map_array *array, const struct copy_axis *axis) {
    return axis->to_stride >> __builtin_ctzll((uint64_t)array->size);
}

/* Fills `bytes` with copies of the first `filled`. */
static void replicate(char *to, int64_t filled, int64_t bytes) {
    for (; filled < bytes; filled *= 2)
        memcpy(to + filled, to, (size_t)smaller(filled, bytes - filled));
}

/* Copies `length` whole slabs of that axis. */
static void copy_slabs(const struct map_array *array, const struct copy_axis *axis, int64_t length,
                       char *to, const char *from) {
    int rank = (int)(array->axes + array->rank - axis);
    if (rank == 1 && axis->from_stride != 0) {
        gather_for(array->isa)(to, from, axis->from_stride, length, array->size);
    } else if (rank == 1) {
        repeat_for(array->isa)(to, from, 0, 1, length, array->size);
    } else if (rank == 2 && axis[1].from_stride == 0) {
        repeat_for(array->isa)(to, from, axis->from_stride, length, axis[1].length, array->size);
    } else if (axis->from_stride == 0) {
        copy_slabs(array, axis + 1, axis[1].length, to, from);
        replicate(to, axis->to_stride, length * axis->to_stride);
    } else if (rank == 2 && is_transposed(array)) {
        strided_copy(to, from,
                     (struct copy_axis[]){{length, axis->to_stride, axis->from_stride}, axis[1]},
                     rank, array->size);
    } else if (length == 1 || slab_length(array, axis) >= LEAST_SLAB_LENGTH) {
        for (int64_t at = 0; at < length; at++)
            copy_slabs(array, axis + 1, axis[1].length, to + at * axis->to_stride,
                       from + at * axis->from_stride);
    } else {
        /* The long axis goes innermost. */
        struct copy_axis turned[MAP_MAX_RANK];
        memcpy(turned, axis + 1, (size_t)(rank - 1) * sizeof *turned);
        turned[rank - 1] = (struct copy_axis){length, axis->to_stride, axis->from_stride};
        strided_copy(to, from, turned, rank, array->size);
    }
}

/* `first` counts the map's elements from the one at `from`, where that axis starts. */
static void copy_stretch(const struct map_array *array, const struct copy_axis *axis, char *to,
                         const char *from, int64_t first, int64_t count) {
    int64_t slab = slab_length(array, axis), index = first / slab, skipped = first % slab;
    int64_t head = skipped ? smaller(count, slab - skipped) : 0;
    if (head > 0)
        copy_stretch(array, axis + 1, to, from + index++ * axis->from_stride, skipped, head);
    if (head == count)
        return;
    int64_t whole = (count - head) / slab, tail = (count - head) % slab;
    if (whole > 0)
        copy_slabs(array, axis, whole, to + head * array->size, from + index * axis->from_stride);
    if (tail > 0)
        copy_stretch(array, axis + 1, to + (count - tail) * array->size,
                     from + (index + whole) * axis->from_stride, 0, tail);
}

/* A panel is whole rows, from the one that the block starts in. */
static const char *read_panel(const struct map_array *array, int64_t first, int count,
                              struct gathering_room *room) {
    if (first < room->panel_first || first + count > room->panel_end) {
        int64_t start = first - first % array->axes[array->rank - 1].length;
        int64_t total = array->axes->length * slab_length(array, array->axes);
        room->panel_first = start;
        room->panel_end = smaller(start + array->panel_length, total);
        copy_stretch(array, array->axes, room->panel, array->data, start, room->panel_end - start);
    }
    return room->panel + (first - room->panel_first) * array->size;
}

int64_t map_array_room_bytes(const struct map_array *array) {
    return array->rank ? (int64_t)sizeof(struct gathering_room) + array->panel_length * array->size
                       : 0;
}

void map_array_clear_room(const struct map_array *array, void *room) {
    if (array->panel_length)
        memset(room, 0, offsetof(struct gathering_room, block));
}

const void *map_array_gather(const struct map_array *array, int64_t first, int count, bool goes_on,
                             void *room) {
    if (array->panel_length && goes_on)
        return read_panel(array, first, count, room);
    char *block = ((struct gathering_room *)room)->block;
    const struct copy_axis *axis = array->axes, *last = array->axes + array->rank - 1;
    const char *from = array->data;
    /* Down to the first axis that the block does not lie within one slab of. */
    for (; axis < last; axis++) {
        int64_t slab = slab_length(array, axis), index = first / slab, skipped = first % slab;
        if (skipped + count > slab)
            break;
        from += index * axis->from_stride;
        first = skipped;
    }
    if (axis == last && axis->from_stride == array->size)
        return from + first * array->size;
    if (axis == last)
        copy_slabs(array, axis, count, block, from + first * axis->from_stride);
    else
        copy_stretch(array, axis, block, from, first, count);
    return block;
}

/* It holds any block that starts in its first row. Shorter rows are gathered together anyway. */
static int64_t panel_length_of(const struct map_array *array, int block_length) {
    if (array->rank == 0 || !is_transposed(array))
        return 0;
    const struct copy_axis *last = &array->axes[array->rank - 1];
    int64_t rows =
        smaller(LINE_BYTES / llabs(last[-1].from_stride), MOST_PANEL_LENGTH / last->length);
    bool repays = rows >= LEAST_PANEL_ROWS && (rows - 1) * last->length >= block_length;
    return repays ? rows * last->length : 0;
}

akd_status map_array_open(struct map_array *array, const struct job *job,
                          const struct map_layout *layout, int number, int block_length,
                          enum isa isa, struct workspace *workspace, struct failure *failure) {
    array->data = job->input[number].data;
    array->size = job->input[number].item_bytes;
    array->period = array->panel_length = array->rank = 0;
    array->isa = isa;
    if (layout->rank == 0)
        return AKD_OK;
    struct map_layout own;
    map_layout_pick(layout, number, &own);
    array->rank = own.rank;
    for (int64_t axis = own.rank, bytes = array->size; axis-- > 0; bytes *= own.shape[axis])
        array->axes[axis] =
            (struct copy_axis){own.shape[axis], bytes, own.strides[0][axis] * array->size};
    array->panel_length = panel_length_of(array, block_length);
    if (own.rank == 0 || array->axes->from_stride != 0 ||
        array->axes->to_stride > MOST_PERIOD_BYTES)
        return AKD_OK;

    int64_t period = slab_length(array, array->axes), length = period + block_length;
    if (job_elements(job) < 2 * length)
        return AKD_OK;
    char *copy =
        workspace_take(workspace, (size_t)(length * array->size) + REPEAT_SLACK_BYTES, failure);
    if (!copy)
        return AKD_NO_MEMORY;
    copy_stretch(array, array->axes, copy, array->data, 0, length);
    *array = (struct map_array){.data = copy, .size = array->size, .period = period};
    return AKD_OK;
}
