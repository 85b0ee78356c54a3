/* Moving parts of an operand between a job and its pieces. */
#ifndef AKD_PIECES_VIEWS_H
#define AKD_PIECES_VIEWS_H

#include "job.h"

/* Items of `size` bytes along a job's three axes. The strides are in bytes. */
struct view {
    char *start;
    int64_t size;
    int64_t outer_stride, stride, inner_stride;
};

/* Whether the operand has an item for each element, rather than a fixed number for each row. */
bool slot_is_shaped(const struct job *job, enum slot slot);
/* 0 if the job has no such operand. */
int64_t slot_item_bytes(const struct job *job, enum slot slot);

/* From one item of a row onwards. In a shaped operand of ragged rows, the position is an index of
 * the flat array. */
struct view view_of(const struct job *job, enum slot slot, int64_t row, int64_t position);

static inline struct view view_of_vector(void *items, int64_t size, int64_t position) {
    return (struct view){.start = (char *)items + position * size, .size = size, .stride = size};
}

/* Takes the first to.size bytes of each item, which narrows an integer. */
void view_copy_box(struct view to, struct view from, int64_t outer, int64_t length, int64_t inner);

static inline void view_copy(struct view to, struct view from, int64_t length) {
    view_copy_box(to, from, 1, length, 1);
}

static inline void view_fill(struct view to, uint64_t bits, int64_t length) {
    view_copy(to, (struct view){.start = (char *)&bits}, length);
}

/* Makes a piece's indices count from the start of the whole. One of -1 is padding, and stays. */
void shift_indices(const struct job *piece, int64_t first_index);

#endif
