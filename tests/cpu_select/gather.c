/* Strided elements, which are read a whole window at a time, and the jobs that pack them. */
#include "simd/gather/gather.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "operations/search.h"
#include "rig.h"
#include "test.h"

enum {
    ROOM_BYTES = 1 << 16,
    MOST_STRIDE_BYTES = 50,
    /* Past two windows of the narrowest elements, at the least stride. */
    MOST_COUNT = 140
};

/* Memory with a page on each side that cannot be touched. */
static char *guarded_room(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, ROOM_BYTES + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(pages, MAP_FAILED);
    ck_assert_int_eq(mprotect(pages + page, ROOM_BYTES, PROT_READ | PROT_WRITE), 0);
    return pages + page;
}

TEST_EACH(a_gather_is_exact_and_stays_within_its_elements, 4 * ISA_COUNT) {
    enum isa isa = (enum isa)(_i / 4);
    gather_function *gather = gather_for(isa < isa_best() ? isa : isa_best());
    const int64_t size = 1 << _i % 4;
    char *input = guarded_room(), *output_end = guarded_room() + ROOM_BYTES;
    input_fill(INPUT_ANY_BITS, AKD_U8, input, ROOM_BYTES, 1);
    int64_t wrong = 0;
    for (int64_t stride = -MOST_STRIDE_BYTES; stride <= MOST_STRIDE_BYTES; stride++) {
        for (int64_t count = 1; count <= MOST_COUNT; count++) {
            /* The last element touches a guard page. */
            const char *last = stride < 0 ? input : input + ROOM_BYTES - size;
            const char *first = last - (count - 1) * stride;
            char *output = output_end - count * size;
            gather(output, first, stride, count, size);
            for (int64_t at = 0; at < count; at++)
                wrong += memcmp(output + at * size, first + at * stride, (size_t)size) != 0;
        }
    }
    ck_assert_int_eq(wrong, 0);
}

TEST_EACH(a_take_of_most_of_a_long_strided_row_packs_it_first, 2) {
    const int64_t length = 100001, stride = _i ? -3 : 3;
    struct job job = {OPERATION_TAKE, .input = {operand_vector(AKD_I32, NULL, 3 * length),
                                                operand_vector(AKD_I64, NULL, length)}};
    struct trial trial = trial_of(job, INPUT_UNIFORM, 2 + _i);
    int32_t *elements = trial.job.input->data, *first = elements + (_i ? 3 * (length - 1) : 0);
    int64_t *indices = trial.job.input[TAKE_INDICES].data, wrong = 0;
    for (int64_t at = 0; at < length; at++)
        indices[at] = at * 7919 % length;
    trial.job.input->data = first;
    trial.job.input->length = length;
    trial.job.input->stride = stride;
    trial_perform(&trial);
    for (int64_t at = 0; at < length; at++)
        wrong += ((int32_t *)trial.job.output->data)[at] != first[indices[at] * stride];
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_ge(trial.workspace_bytes, length * (int64_t)sizeof *elements);
    trial.job.input->data = elements;
    trial_free(&trial);
}
