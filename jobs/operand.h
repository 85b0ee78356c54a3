/* One array that a job reads or writes: where it is, its type, shape and strides, and the kind of
 * memory that it lies in. It owns nothing. */
#ifndef AKD_OPERAND_H
#define AKD_OPERAND_H

#include "element_types.h"

enum operand_memory {
    MEMORY_SHARED,  /* a client can change it at any moment */
    MEMORY_PRIVATE, /* only the job can, so it may read back what it wrote */
    MEMORY_SEALED   /* nobody can: a back end hears of its buffer's end through `detach` */
};

/* A whole buffer of shared memory. */
struct extent {
    char *start;
    size_t bytes;
};

/* It has `outer × length × inner` items, and each run of `length` items is a row: row r starts at
 * outer index r / inner and inner index r % inner. */
struct operand {
    void *data;    /* the item whose indices are all 0 */
    akd_type type; /* or 0, for items that are plain bytes */
    enum operand_memory memory;
    int64_t outer, length, inner;
    int64_t outer_stride, stride, inner_stride; /* in items, of any sign */

    /* Set by job_check. The items span `bytes`, which is 0 if the job does not use the operand.
     * The span starts `lead` bytes before `data`, which is 0 unless a stride is negative. */
    int64_t bytes, lead, item_bytes;
    uint8_t alignment;

    /* A GPU keeps its own copy of a resident operand's buffer, and reads and writes that alone. If
     * an earlier job has written to the copy, it must still be there, or the data is lost. */
    bool is_resident, was_written;
    bool is_unwanted;     /* an output that the caller left out, and that no back end need fill */
    struct extent buffer; /* in the daemon: the buffer that it lies in */
};

static inline int64_t operand_items(const struct operand *operand) {
    return operand->outer * operand->length * operand->inner;
}

/* Where its span begins. */
static inline char *operand_span(const struct operand *operand) {
    return (char *)operand->data - operand->lead;
}

/* Gives it a shape, and the strides of a contiguous array. */
static inline void operand_pack(struct operand *operand, int64_t outer, int64_t length,
                                int64_t inner) {
    operand->outer = outer;
    operand->length = length;
    operand->inner = inner;
    operand->outer_stride = length * inner;
    operand->stride = inner;
    operand->inner_stride = 1;
}

static inline struct operand operand_vector(akd_type type, const void *data, int64_t length) {
    struct operand vector = {.data = (void *)data, .type = type};
    operand_pack(&vector, 1, length, 1);
    return vector;
}

/* An operation's `measure` calls one of these for each contiguous operand that the job uses. */

static inline void operand_describe_items(struct operand *operand, int64_t item_bytes,
                                          int64_t alignment, int64_t outer, int64_t length,
                                          int64_t inner) {
    operand_pack(operand, outer, length, inner);
    operand->item_bytes = item_bytes;
    operand->alignment = (uint8_t)alignment;
    operand->bytes = operand_items(operand) * item_bytes;
    operand->lead = 0;
}

static inline void operand_describe(struct operand *operand, akd_type type, int64_t outer,
                                    int64_t length, int64_t inner) {
    operand->type = type;
    operand_describe_items(operand, type_size(type), type_size(type), outer, length, inner);
}

static inline void operand_describe_vector(struct operand *operand, akd_type type, int64_t length) {
    operand_describe(operand, type, 1, length, 1);
}

static inline void operand_describe_like(struct operand *operand, akd_type type,
                                         const struct operand *model) {
    operand_describe(operand, type, model->outer, model->length, model->inner);
}

#endif
