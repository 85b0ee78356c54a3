/* Isin: the values go into one hash set, as elements of the input's type, and each element is
 * looked up. The set uses linear probing, and 0 marks an empty slot. A few values are compared with
 * each element instead. */
#include "clock.h"
#include "common/bound.h"
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "operations/distinct.h"
#include "simd/search/search.h"

enum {
    /* A second probe is a mispredicted branch, so a set is as sparse as the job and L2 allow. */
    LEAST_SLOTS_PER_VALUE = 2,
    MOST_SLOTS_PER_VALUE = 64,
    CACHED_SLOTS = 1 << 16,
    PREFETCH_DISTANCE = 16,
    /* Up to this many comparisons are quicker than a look-up. */
    FEW_VALUES = 6,
    /* Steps of about 100 µs. */
    CLEARED_SLOTS = 1 << 16,
    STEP_VALUES = 1 << 12,
    STEP_ELEMENTS = 1 << 15,
    UNCACHED_STEP_ELEMENTS = 1 << 13
};

enum isin_phase {
    ISIN_NEW,
    ISIN_CLEARING,
    ISIN_ENTERING,
    ISIN_LOOKING_UP
};

struct hash_set {
    u64 *slots;
    u64 seed; /* differs from job to job, so that no input can be made to collide */
    int shift;
};

struct isin {
    struct plan plan;
    const struct job *job;
    enum isin_phase phase;
    struct hash_set set;
    int64_t slot_count, step_elements;
    atomic_bool has_zero;

    /* Where the values are few: the kernel, and a list in place of the set. A zero takes two. */
    const struct search_kernel *kernel;
    u64 listed[2 * FEW_VALUES];
    int listed_count;
};

INLINE u64 home_of(struct hash_set set, u64 bits) {
    return (bits ^ bits >> 32 ^ set.seed) * UINT64_C(0x9e3779b97f4a7c15) >> set.shift;
}

static u64 next_slot(struct hash_set set, u64 slot) {
    return (slot + 1) & UINT64_MAX >> set.shift;
}

static void insert(struct hash_set set, u64 bits) {
    for (u64 slot = home_of(set, bits);; slot = next_slot(set, slot)) {
        u64 held = 0;
        if (__atomic_compare_exchange_n(&set.slots[slot], &held, bits, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED) ||
            held == bits)
            return;
    }
}

static void enter(struct isin *isin, u64 bits) {
    if (isin->kernel)
        isin->listed[isin->listed_count++] = bits;
    else if (bits == 0)
        atomic_store_explicit(&isin->has_zero, true, memory_order_relaxed);
    else
        insert(isin->set, bits);
}

/* A value that the input's type cannot hold equals no element. */
static void enter_values(struct isin *isin, int64_t step) {
    const struct operand *values = &isin->job->input[ISIN_VALUES];
    struct element_format from = type_format(values->type),
                          to = type_format(isin->job->input->type);
    int64_t end = step_end(step, values->length, STEP_VALUES);
    for (int64_t at = step * STEP_VALUES; at < end; at++) {
        u64 bits;
        if (!convert_exactly(FOR_SIZE(values->item_bytes, load_sized, values->data, at), from, to,
                             &bits))
            continue;
        enter(isin, bits);
        if (to.kind == KIND_FLOAT && element_is_zero(bits, to))
            enter(isin, bits ^ format_sign_bit(to));
    }
}

static __attribute__((noinline)) bool holds_further_on(struct hash_set set, u64 slot, u64 bits) {
    while (set.slots[slot] != 0 && set.slots[slot] != bits)
        slot = next_slot(set, slot);
    return set.slots[slot] != 0;
}

INLINE void look_up(i64 size, bool is_large, bool has_zero, const struct isin *isin, i64 step) {
    const struct operand *input = isin->job->input;
    const void *elements = input->data;
    const struct hash_set set = isin->set;
    const i64 stride = input->stride, end = step_end(step, input->length, isin->step_elements);
    const bool is_bool = input->type == AKD_BOOL;
    bool *output = isin->job->output->data;
#pragma GCC unroll 4
    for (i64 at = step * isin->step_elements; at < end; at++) {
        if (is_large && at + PREFETCH_DISTANCE < end)
            __builtin_prefetch(&set.slots[home_of(
                set, load_element(elements, (at + PREFETCH_DISTANCE) * stride, size))]);
        u64 bits = load_element(elements, at * stride, size);
        bits = size == 1 && is_bool ? bits != 0 : bits;
        u64 slot = home_of(set, bits), held = set.slots[slot], differs = held ^ bits;
        output[at] = (has_zero ? held & -(u64)(bits != 0) : held | (bits == 0)) == bits;
        /* One branch, which is taken only if the slot holds another element. */
        if (__builtin_expect((held < differs ? held : differs) != 0, false) && bits != 0)
            output[at] = holds_further_on(set, slot, bits);
    }
}

INLINE void look_up_sized(i64 size, const struct isin *isin, i64 step) {
    if (isin->slot_count > CACHED_SLOTS)
        look_up(size, true, isin->has_zero, isin, step);
    else if (isin->has_zero)
        look_up(size, false, true, isin, step);
    else
        look_up(size, false, false, isin, step);
}

static void compare(const struct isin *isin, int64_t step) {
    const struct operand *input = isin->job->input;
    int64_t start = step * isin->step_elements;
    isin->kernel->match((const char *)input->data + start * input->item_bytes,
                        step_end(step, input->length, isin->step_elements) - start, isin->listed,
                        isin->listed_count, (bool *)isin->job->output->data + start);
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct isin *isin = (struct isin *)plan;
    if (isin->phase == ISIN_CLEARING)
        memset(isin->set.slots + index * CLEARED_SLOTS, 0,
               (size_t)smaller(isin->slot_count, CLEARED_SLOTS) * sizeof(u64));
    else if (isin->phase == ISIN_ENTERING)
        enter_values(isin, index);
    else if (isin->kernel)
        compare(isin, index);
    else
        FOR_SIZE(isin->job->input->item_bytes, look_up_sized, isin, index);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)failure;
    struct isin *isin = (struct isin *)plan;
    const struct operand *input = isin->job->input;
    isin->phase++;
    *steps = isin->phase == ISIN_CLEARING ? divide_up(isin->slot_count, CLEARED_SLOTS)
             : isin->phase == ISIN_ENTERING
                 ? larger(divide_up(input[ISIN_VALUES].length, STEP_VALUES), 1)
             : isin->phase == ISIN_LOOKING_UP ? divide_up(input->length, isin->step_elements)
                                              : 0;
    return AKD_OK;
}

static int64_t slot_count_of(const struct job *job) {
    int64_t values = job->input[ISIN_VALUES].length + 1, slots = 2;
    int64_t roomy =
        smaller(MOST_SLOTS_PER_VALUE * values, smaller(job->input->length, CACHED_SLOTS));
    while (slots < larger(LEAST_SLOTS_PER_VALUE * values, roomy))
        slots *= 2;
    return slots;
}

int64_t cpu_workspace_isin(const struct job *job) {
    return slot_count_of(job) * (int64_t)sizeof(u64);
}

akd_status cpu_plan_isin(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    struct isin *isin =
        workspace_take(workspace, sizeof *isin + (size_t)cpu_workspace_isin(job), failure);
    if (!isin)
        return AKD_NO_MEMORY;
    int64_t slot_count = slot_count_of(job);
    *isin = (struct isin){
        .plan = {advance, step, NULL},
        .job = job,
        .set = {(u64 *)(isin + 1), (u64)clock_ns(), 64 - __builtin_ctzll((u64)slot_count)},
        .slot_count = slot_count,
        .step_elements = slot_count > CACHED_SLOTS ? UNCACHED_STEP_ELEMENTS : STEP_ELEMENTS};
    if (job->input[ISIN_VALUES].length <= FEW_VALUES && job->input->stride == 1 &&
        job->input->type != AKD_BOOL)
        isin->kernel = search_kernel_for(type_format(job->input->type).bits, cpu->isa);
    *plan = &isin->plan;
    return AKD_OK;
}
