/* A reduction by few groups, with no sort, and with the bits that contiguous rows would give.
 *
 * The input is cut into a stripe for each thread. A stripe scatters its elements into a buffer for
 * each group, which holds one leaf of that group's row (see common/partial.h), and reduces each
 * leaf as it fills. The label counts say where in its leaf a stripe starts. A leaf that spans
 * stripes is put together at the end, from the heads and tails that they kept. */
#include "simd/reduce/reduce.h"
#include "common/outcome.h"
#include "cpu/groups/label_counts.h"
#include "operations/groups.h"
#include "reduction.h"

enum {
    /* Past this, the buffers are larger than L2, and a scatter into memory is no slower. */
    MOST_GROUPS = 256,
    /* A stripe has this many elements for each group, which keeps its buffers below its input. */
    LEAST_GROUP_LENGTH = 2 * LEAF_LENGTH,
    /* A phase has one step for each stripe, so the steps are as long as they may be. */
    STEP_CHUNKS = 4,
    /* Buffers are this much longer than a leaf, so that they fall in different sets of the cache.
     */
    BUFFER_PADDING = 8,
    BUFFER_LENGTH = LEAF_LENGTH + BUFFER_PADDING,
    /* Leaves that one step combines, on average. */
    STEP_LEAVES = 1 << 14
};

enum striping_phase {
    STRIPING_NEW,
    STRIPING_COUNTING,
    STRIPING_SUMMING,
    STRIPING_SCATTERING,
    STRIPING_COMBINING
};

struct group_stripe {
    int64_t first_chunk, end_chunk;
    char *buffers, *heads;
    int64_t places[MOST_GROUPS + 1]; /* of each group's next element, in its row */
};

struct striping {
    struct plan plan;
    enum striping_phase phase;
    struct label_counts counts;
    struct reducer reducer;
    const struct reduce_kernel *kernel;
    struct partial *leaves;
    int64_t stripe_count, chunks_done, groups_per_step;
    _Atomic int64_t faulty_row;
    struct group_stripe *stripes;
};

static bool suits_stripes(const struct job *job) {
    return job->operation == OPERATION_REDUCE && job->ragged_rows <= MOST_GROUPS &&
           job->input->length >= (job->ragged_rows + 1) * LEAST_GROUP_LENGTH &&
           !job_has(job, JOB_PARTIAL) && !reducer_has(reduction_reducer(job), REDUCE_POSITION);
}

static struct partial *leaves_of(const struct striping *striping, int64_t group) {
    return striping->leaves + job_offsets(striping->counts.job)[group] / LEAF_LENGTH + group;
}

/* How many of the group's elements come before that chunk. */
static int64_t count_before(const struct striping *striping, int64_t chunk, int64_t group) {
    return starts_of_chunk(&striping->counts, chunk)[group] -
           job_offsets(striping->counts.job)[group];
}

static char *buffer_at(const struct striping *striping, char *buffers, int64_t group) {
    return buffers + group * BUFFER_LENGTH * striping->counts.job->input->item_bytes;
}

static struct partial reduce_leaf(const struct striping *striping, const char *leaf,
                                  int64_t length) {
    _Alignas(LINE_BYTES) char totals[2][2 * TOTALS_SLACK_BYTES];
    return partial_of_elements(striping->kernel, &striping->reducer, leaf, length,
                               (struct totals){totals[0], totals[1]});
}

static __attribute__((noinline)) void empty_buffer(struct striping *striping,
                                                   struct group_stripe *stripe, int64_t group) {
    const char *buffer = buffer_at(striping, stripe->buffers, group);
    int64_t leaf = stripe->places[group] / LEAF_LENGTH - 1;
    if ((leaf + 1) * LEAF_LENGTH > count_before(striping, stripe->end_chunk, group))
        striping->counts.has_fault = true;
    else if (leaf * LEAF_LENGTH < count_before(striping, stripe->first_chunk, group))
        memcpy(buffer_at(striping, stripe->heads, group), buffer,
               (size_t)(LEAF_LENGTH * striping->counts.job->input->item_bytes));
    else
        leaves_of(striping, group)[leaf] = reduce_leaf(striping, buffer, LEAF_LENGTH);
}

INLINE void scatter(i64 label_size, i64 size, struct striping *striping,
                    struct group_stripe *stripe, i64 start, i64 end) {
    const struct job *job = striping->counts.job;
    const void *labels = job->input[INPUT_LABELS].data, *input = job->input->data;
    const i64 groups = striping->counts.groups;
    char *buffers = stripe->buffers;
#pragma GCC unroll 4
    for (i64 at = start; at < end; at++) {
        prefetch_to_read(input, at * size + READ_AHEAD_BYTES);
        i64 group = label_at(label_size, labels, at, groups);
        i64 place = stripe->places[group]++ & (LEAF_LENGTH - 1);
        store_sized(size, buffers, group * BUFFER_LENGTH + place, load_element(input, at, size));
        if (__builtin_expect(place == LEAF_LENGTH - 1, false))
            empty_buffer(striping, stripe, group);
    }
}

INLINE void scatter_sized(i64 size, struct striping *striping, struct group_stripe *stripe,
                          i64 start, i64 end) {
    FOR_LABEL_SIZE(striping->counts.job, scatter, size, striping, stripe, start, end);
}

static void scatter_stripe(struct striping *striping, struct group_stripe *stripe) {
    const struct operand *input = striping->counts.job->input;
    int64_t first = stripe->first_chunk + striping->chunks_done, groups = striping->counts.groups;
    int64_t end = smaller(first + STEP_CHUNKS, stripe->end_chunk);
    for (int64_t group = 0; group <= groups; group++)
        stripe->places[group] = count_before(striping, first, group);
    FOR_SIZE(input->item_bytes, scatter_sized, striping, stripe, first * LABEL_CHUNK_LENGTH,
             smaller(end * LABEL_CHUNK_LENGTH, input->length));
    for (int64_t group = 0; group <= groups; group++)
        if (stripe->places[group] != count_before(striping, end, group))
            striping->counts.has_fault = true;
}

/* Reduces the group's leaves that no one stripe had the whole of, and gives its count of leaves. */
static int64_t join_stripes(const struct striping *striping, int64_t group) {
    const int64_t size = striping->counts.job->input->item_bytes;
    struct partial *leaves = leaves_of(striping, group);
    char *open = buffer_at(striping, striping->stripes->buffers, group);
    int64_t end = 0;
    for (int64_t at = 0; at < striping->stripe_count; at++) {
        const struct group_stripe *stripe = &striping->stripes[at];
        int64_t start = end, held = start % LEAF_LENGTH;
        end = count_before(striping, stripe->end_chunk, group);
        char *tail = buffer_at(striping, stripe->buffers, group);
        if (held > 0 && end - start < LEAF_LENGTH - held) {
            memcpy(open + held * size, tail + held * size, (size_t)((end - start) * size));
            continue;
        }
        if (held > 0) {
            memcpy(open + held * size, buffer_at(striping, stripe->heads, group) + held * size,
                   (size_t)((LEAF_LENGTH - held) * size));
            leaves[start / LEAF_LENGTH] = reduce_leaf(striping, open, LEAF_LENGTH);
        }
        open = tail;
    }
    if (end % LEAF_LENGTH > 0)
        leaves[end / LEAF_LENGTH] = reduce_leaf(striping, open, end % LEAF_LENGTH);
    return divide_up(end, LEAF_LENGTH);
}

static void combine_groups(struct striping *striping, int64_t step) {
    const struct job *job = striping->counts.job;
    int64_t end = step_end(step, job->ragged_rows, striping->groups_per_step);
    for (int64_t group = step * striping->groups_per_step; group < end; group++) {
        int64_t leaves = join_stripes(striping, group);
        struct partial row =
            leaves ? partial_of_chunks(&striping->reducer, leaves_of(striping, group), leaves)
                   : partial_identity(striping->reducer);
        struct outcome outcome =
            partial_finish(striping->reducer, row, job_row(job, group).length, 0);
        if (outcome.fault)
            note_fault(&striping->faulty_row, group);
        store_element(job->output->data, group, job->output->item_bytes, outcome.bits);
    }
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct striping *striping = (struct striping *)plan;
    if (striping->phase == STRIPING_COUNTING)
        label_counts_count(&striping->counts, index);
    else if (striping->phase == STRIPING_SUMMING)
        label_counts_sum(&striping->counts, index);
    else if (striping->phase == STRIPING_SCATTERING)
        scatter_stripe(striping, &striping->stripes[index]);
    else
        combine_groups(striping, index);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct striping *striping = (struct striping *)plan;
    const struct label_counts *counts = &striping->counts;
    if (counts->has_fault)
        return groups_fail(failure);
    if (striping->faulty_row != NO_FAULT)
        return reduction_fail(counts->job, striping->faulty_row, failure);
    if (striping->phase == STRIPING_SCATTERING)
        striping->chunks_done += STEP_CHUNKS;
    if (striping->phase != STRIPING_SCATTERING ||
        striping->chunks_done * striping->stripe_count >= counts->chunks)
        striping->phase++;
    *steps = striping->phase == STRIPING_COUNTING     ? counts->chunks
             : striping->phase == STRIPING_SUMMING    ? label_counts_summing_steps(counts)
             : striping->phase == STRIPING_SCATTERING ? striping->stripe_count
             : striping->phase == STRIPING_COMBINING
                 ? divide_up(counts->groups, striping->groups_per_step)
                 : 0;
    return AKD_OK;
}

static int64_t leaf_count(const struct job *job) {
    return job->input->length / LEAF_LENGTH + job->ragged_rows + 1;
}

static akd_status lay_out_stripes(struct striping *striping, int threads,
                                  struct workspace *workspace, struct failure *failure) {
    const struct job *job = striping->counts.job;
    int64_t chunks = striping->counts.chunks, buffers = job->ragged_rows + 1;
    int64_t count =
        smaller(smaller(threads, chunks), job->input->length / (buffers * LEAST_GROUP_LENGTH));
    size_t buffer_bytes = (size_t)(buffers * BUFFER_LENGTH * job->input->item_bytes);
    striping->stripe_count = count;
    striping->stripes = workspace_take(
        workspace, (size_t)count * (sizeof *striping->stripes + 2 * buffer_bytes), failure);
    if (!striping->stripes)
        return AKD_NO_MEMORY;
    char *next = (char *)(striping->stripes + count);
    for (int64_t at = 0; at < count; at++, next += 2 * buffer_bytes) {
        struct group_stripe *stripe = &striping->stripes[at];
        stripe->first_chunk = chunks * at / count;
        stripe->end_chunk = chunks * (at + 1) / count;
        stripe->buffers = next;
        stripe->heads = next + buffer_bytes;
    }
    return AKD_OK;
}

/* The buffers of all the stripes hold little more than the input, at most. */
int64_t cpu_workspace_by_groups(const struct job *job) {
    if (!suits_stripes(job))
        return cpu_workspace_composite(job);
    return label_counts_bytes(job) + leaf_count(job) * (int64_t)sizeof(struct partial) +
           job->input->bytes / LEAF_LENGTH * BUFFER_LENGTH;
}

akd_status cpu_plan_by_groups(const struct cpu_backend *cpu, const struct job *job,
                              struct workspace *workspace, struct plan **plan,
                              struct failure *failure) {
    if (!suits_stripes(job))
        return cpu_plan_composite(cpu, job, workspace, plan, failure);
    struct striping *striping = workspace_take(
        workspace, sizeof *striping + (size_t)leaf_count(job) * sizeof(struct partial), failure);
    if (!striping)
        return AKD_NO_MEMORY;
    *striping = (struct striping){
        .plan = {advance, step, NULL},
        .reducer = reduction_reducer(job),
        .leaves = (struct partial *)(striping + 1),
        .groups_per_step = divide_up(job->ragged_rows, divide_up(leaf_count(job), STEP_LEAVES)),
        .faulty_row = NO_FAULT};
    striping->kernel = reduce_kernel_for(&striping->reducer, cpu->isa);
    *plan = &striping->plan;
    TRY(label_counts_init(&striping->counts, job, workspace, failure));
    return lay_out_stripes(striping, cpu->backend.threads, workspace, failure);
}
