/* A parallel, stable sample sort, for sort, argsort and sort-by-key.
 *
 * It scatters items through small per-bucket buffers into blocks, as IPS4o does (Axtmann, Witt,
 * Ferizovic and Sanders, "Engineering In-place (Shared-memory) Sorting Algorithms", 2022), but
 * lists the blocks where IPS4o permutes them, which keeps equal keys in order.
 * docs/internals/cpu-sort.md has the outline and the terms.
 *
 * This file sets a job up and takes it through `phases`. A row that fits in the cache is a leaf,
 * the base case: rows.c hands it to simd/sort/leaf.c. A longer row goes through round.h. */
#include <math.h>
#include <stdlib.h>

#include "cpu/sort/round.h"
#include "operations/ordering.h"

enum {
    /* Some 200 µs of work, or down to 20 where that gives each thread a few steps. */
    MAX_STEP_BYTES = 384 << 10,
    MIN_STEP_ITEMS = 1 << 15,
    /* A step is a multiple of this, and so of a batch. */
    STEP_GRAIN = 1 << 13,
    /* An element in a cache line of its own makes an item take this many times as long. */
    FAR_ITEM_COST = 4,
    STEPS_PER_THREAD = 8,
    /* Shorter rows are sorted by a network, which gains little from keys in a narrow range. */
    MIN_WHOLE_LENGTH = 1 << 12,
    /* Floats that are sampled to guess whether all hold whole numbers. */
    WHOLE_SAMPLES = 32,
};

enum {
    PHASE_SURVEY,
    PHASE_SHORT_ROWS,
    PHASE_SAMPLES,
    PHASE_COPIES,
    PHASE_STORES,
    PHASE_STRIPES,
    PHASE_TOTALS,
    PHASE_LISTS,
    PHASE_BUCKETS,
    PHASE_WAVE,
    PHASE_PAYLOADS,
    PHASE_COUNT
};

static const struct phase phases[PHASE_COUNT] = {
    [PHASE_SURVEY] = {start_survey, survey_rows},
    [PHASE_SHORT_ROWS] = {start_short_rows, sort_short_rows},
    [PHASE_SAMPLES] = {start_samples, sample_row},
    [PHASE_COPIES] = {start_copies, copy_ordered},
    [PHASE_STORES] = {start_stores, touch_stores},
    [PHASE_STRIPES] = {start_stripes, scatter_stripe},
    [PHASE_TOTALS] = {start_totals, total_buckets},
    [PHASE_LISTS] = {start_lists, list_blocks},
    [PHASE_BUCKETS] = {start_buckets, write_buckets},
    [PHASE_WAVE] = {start_wave, write_wave},
    [PHASE_PAYLOADS] = {start_payloads, move_payloads},
};

static bool has_seen_fraction(const struct sorting *sorting) {
    return sorting->fraction_seen && *sorting->fraction_seen;
}

static const struct phase *next_phase(const struct sorting *sorting) {
    if (!sorting->phase)
        return &phases[job_has(sorting->job, JOB_RAGGED) ? PHASE_SURVEY : PHASE_SHORT_ROWS];
    if (sorting->phase == &phases[PHASE_STRIPES] && sorting->round->steps_left > 0)
        return sorting->phase;
    const struct round *round = sorting->round;
    if (sorting->phase == &phases[PHASE_LISTS] && is_scattering_for_waves(round))
        return &phases[PHASE_WAVE];
    if (sorting->phase != &phases[PHASE_SHORT_ROWS] && sorting->phase < &phases[PHASE_BUCKETS])
        return sorting->phase + 1;
    if (round && round->next_row_count == 0 && waves_are_left(round->waves))
        return &phases[PHASE_WAVE];
    bool more_rounds =
        round && (round->next_row_count > 0 || round->queue_start < round->queue_end);
    return &phases[more_rounds ? PHASE_SAMPLES : PHASE_PAYLOADS];
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct sorting *sorting = (struct sorting *)plan;
    sorting->failure = failure;
    *steps = 0;
    if (has_seen_fraction(sorting)) {
        sorting->fraction_seen = NULL;
        sorting->phase = NULL;
        restart_rounds(sorting);
    }
    while (*steps == 0 && sorting->phase != &phases[PHASE_PAYLOADS]) {
        sorting->phase = next_phase(sorting);
        *steps = sorting->phase->start(sorting);
    }
    return *steps < 0 ? AKD_NO_MEMORY : AKD_OK;
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct sorting *sorting = (struct sorting *)plan;
    if (!has_seen_fraction(sorting))
        sorting->phase->step(sorting, index, thread);
}

/* An operand with the stride of its rows. */
static struct strided row_array(const struct operand *operand) {
    return (struct strided){operand->data, operand->stride * operand->item_bytes,
                            (size_t)operand->item_bytes};
}

/* A payload of 1, 2, 4 or 8 bytes travels with its key. Others are moved at the end, by index. */
static bool payload_is_tag(const struct job *job) {
    i64 size = job->input[SORT_PAYLOAD].item_bytes;
    return job->operation == OPERATION_SORT_BY_KEY && size <= (i64)sizeof(u64) &&
           !(size & (size - 1));
}

static i64 tag_size(const struct job *job) {
    if (payload_is_tag(job))
        return job->input[SORT_PAYLOAD].item_bytes;
    return job->input->length - 1 > UINT32_MAX ? sizeof(u64) : sizeof(u32);
}

/* An item is a key and a tag, padded to the same size. */
static i64 tagged_key_size(const struct job *job) {
    return larger(sizeof(u32), larger(job->input->item_bytes, tag_size(job)));
}

/* False for want of memory. */
static bool choose_tags(struct sorting *sorting, struct failure *failure) {
    const struct job *job = sorting->job;
    i64 size = tag_size(job);
    if (payload_is_tag(job)) {
        sorting->tag_kind = TAG_PAYLOAD;
        sorting->input.tags = row_array(&job->input[SORT_PAYLOAD]);
        sorting->output.tags = row_array(&job->output[SORTED_PAYLOAD]);
        return true;
    }
    sorting->tag_kind = TAG_INDEX;
    if (job->operation == OPERATION_ARGSORT) {
        sorting->output.tags = row_array(&job->output[OUTPUT_INDICES]);
        return true;
    }
    void *indices = workspace_take(sorting->workspace, (size_t)(job_elements(job) * size), failure);
    sorting->output.tags = (struct strided){indices, job->input->inner * size, (size_t)size};
    return indices;
}

/* Whether floats from the first row are whole, and most of them small enough to be counted. */
static bool seem_whole(const struct sorting *sorting) {
    const struct job *job = sorting->job;
    const struct operand *input = job->input;
    if ((input->type != AKD_F32 && input->type != AKD_F64) ||
        input->length / MIN_WHOLE_LENGTH < larger(job->ragged_rows, 1))
        return false;
    const struct strided *floats = &sorting->input.elements;
    int small = 0;
    for (i64 sample = 0; sample < WHOLE_SAMPLES; sample++) {
        const char *at = floats->data + input->length / WHOLE_SAMPLES * sample * floats->stride;
        double magnitude = fabs(input->type == AKD_F32 ? *(const float *)at : *(const double *)at);
        if (floor(magnitude) < magnitude)
            return false;
        small += magnitude < MAX_WINDOW;
    }
    return small >= WHOLE_SAMPLES / 2;
}

/* A leaf is one step however long it is, and long rows of wide items take no longer in a round. */
static void size_steps(struct sorting *sorting) {
    const struct operand *input = sorting->job->input;
    i64 count = operand_items(input), item_size = (i64)sorting->item_size;
    bool is_far = input->inner == 1 && llabs(input->stride) * input->item_bytes >= LINE_BYTES &&
                  (input->outer == 1 || llabs(input->outer_stride) > llabs(input->stride));
    i64 most = MAX_STEP_BYTES >> __builtin_ctzll((u64)larger(item_size, sizeof(u32)));
    /* A tile of columns should still take whole cache lines. */
    if (input->stride != 1 && !is_far)
        most = smaller(larger(most, input->length * LINE_BYTES / input->item_bytes), 2 * most);
    most = is_far ? most / FAR_ITEM_COST : most;
    i64 share = count > MIN_STEP_ITEMS ? count / (STEPS_PER_THREAD * sorting->threads) : 0;
    sorting->step_items =
        larger(smaller(larger(share, MIN_STEP_ITEMS), most) & -STEP_GRAIN, STEP_GRAIN);
    sorting->longest_row = is_far                         ? LEAF_MAX_COUNT / FAR_ITEM_COST
                           : item_size > (i64)sizeof(u32) ? LEAF_MAX_COUNT / 2
                                                          : LEAF_MAX_COUNT;
}

akd_status cpu_plan_sort(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    struct sorting *sorting = workspace_take(workspace, sizeof *sorting, failure);
    if (!sorting)
        return AKD_NO_MEMORY;
    i64 size = job->input->item_bytes, count = job_elements(job);
    /* An argsort gives its sorted elements too, if a planner has described that output. */
    void *result = job->output->bytes ? job->output->data : NULL;
    *sorting = (struct sorting){
        .plan = {.advance = advance, .step = step},
        .job = job,
        .workspace = workspace,
        .threads = cpu->backend.threads,
        .isa = cpu->isa,
        .moves = move_kernels_for(cpu->isa),
        .elements = key_kernels_for(cpu->isa, (size_t)size),
        .order = job_order(job),
        .element_size = (size_t)size,
        .key_size = (size_t)size,
        .item_size = (size_t)size,
        .input.elements = row_array(job->input),
        .output.elements = {result, job->input->inner * size, (size_t)size},
    };
    if (job->operation != OPERATION_SORT) {
        if (!choose_tags(sorting, failure))
            return AKD_NO_MEMORY;
        sorting->key_size = (size_t)tagged_key_size(job);
        sorting->item_size = 2 * sorting->key_size;
    }
    sorting->keys = key_kernels_for(cpu->isa, sorting->key_size);
    sorting->batch_items = BATCH_BYTES >> __builtin_ctzll(sorting->item_size);
    size_steps(sorting);
    sorting->streamed = count * (i64)sorting->item_size >= STREAMED_SORT_BYTES;
    if (seem_whole(sorting)) {
        sorting->fraction_seen = workspace_take(workspace, sizeof(atomic_bool), failure);
        if (!sorting->fraction_seen)
            return AKD_NO_MEMORY;
        atomic_init(sorting->fraction_seen, false);
    }
    *plan = &sorting->plan;
    return AKD_OK;
}

/* Rows that are longer than a leaf are scattered into a copy of their items. */
int64_t cpu_workspace_sort(const struct job *job) {
    i64 item_size =
        job->operation == OPERATION_SORT ? job->input->item_bytes : 2 * tagged_key_size(job);
    bool keeps_indices = job->operation == OPERATION_SORT_BY_KEY && !payload_is_tag(job);
    return job_elements(job) * ((job->input->length > LEAF_MAX_COUNT / 4 ? item_size : 0) +
                                (keeps_indices ? tag_size(job) : 0));
}
