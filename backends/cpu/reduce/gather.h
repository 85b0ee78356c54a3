/* Elements of any size, in and out of a job's operands, for reductions and top-k. */
#ifndef AKD_CPU_GATHER_H
#define AKD_CPU_GATHER_H

#include "job.h"
#include "simd/gather/gather.h"

/* Copies elements that lie `stride` elements apart, and puts them side by side. */
static inline void gather_elements(enum isa isa, void *to, const void *from, int64_t stride,
                                   int64_t count, int64_t size) {
    gather_for(isa)(to, from, stride * size, count, size);
}

/* A job of no elements may have no input: this is then some other address, with nothing to read. */
static inline const char *input_start(const struct job *job) {
    return job->input->bytes ? job->input->data : (const char *)job;
}

static inline const char *input_end(const struct job *job) {
    return input_start(job) - job->input->lead + job->input->bytes;
}

static inline const char *input_at(const struct job *job, struct row row, int64_t position) {
    return input_start(job) +
           (row.start + position * job->input->stride) * type_size(job->input->type);
}

static inline void store_element(void *array, int64_t index, int64_t size, uint64_t bits) {
    if (size == 8)
        ((uint64_t *)array)[index] = bits;
    else if (size == 4)
        ((uint32_t *)array)[index] = (uint32_t)bits;
    else if (size == 2)
        ((uint16_t *)array)[index] = (uint16_t)bits;
    else
        ((uint8_t *)array)[index] = (uint8_t)bits;
}

#endif
