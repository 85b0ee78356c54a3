/* Sets a job up and takes it through its phases. */
#include <math.h>

#include "cpu/sort/round.h"
#include "operations/ordering.h"

enum {
    /* From 20 to 200 µs of work, as small as it takes to give each thread a few steps. */
    MIN_STEP_ITEMS = 1 << 15,
    MAX_STEP_ITEMS = 1 << 17,
    STEPS_PER_THREAD = 8,
    /* Shorter rows are sorted by a network, which gains little from keys that lie close. */
    MIN_WHOLE_LENGTH = 1 << 12,
    WHOLE_LOOKS = 32,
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
    [PHASE_STRIPES] = {start_stripes, deal_stripe},
    [PHASE_TOTALS] = {start_totals, total_buckets},
    [PHASE_LISTS] = {start_lists, list_blocks},
    [PHASE_BUCKETS] = {start_buckets, write_buckets},
    [PHASE_WAVE] = {start_wave, write_wave},
    [PHASE_PAYLOADS] = {start_payloads, move_payloads},
};

bool region_fit(struct sorting *sorting, struct region *region, size_t bytes) {
    if (bytes <= region->bytes)
        return true;
    workspace_give_back(sorting->workspace, region->memory, region->bytes);
    *region = (struct region){workspace_take(sorting->workspace, bytes, sorting->failure), bytes};
    return region->memory != NULL;
}

i64 steps_with_scratch(struct sorting *sorting, i64 steps, size_t bytes) {
    sorting->scratch_stride = round_up(bytes, WORKSPACE_ALIGNMENT);
    sorting->scratch_by_step = steps < sorting->threads;
    size_t total = (size_t)smaller(steps, sorting->threads) * sorting->scratch_stride;
    return region_fit(sorting, &sorting->scratch, total) ? steps : -1;
}

void note_leaf(struct sorting *sorting, i64 count) {
    i64 longest = sorting->longest_leaf;
    while (count > longest &&
           !atomic_compare_exchange_weak(&sorting->longest_leaf, &longest, count))
        continue;
}

static u64 key_of(const struct sorting *sorting, u64 bits) {
    u64 keys[KEYS_SPARE_BYTES / sizeof(u64)];
    sorting->elements->encode(keys, &bits, 1, &sorting->order, false, 0);
    return keys[0] & UINT64_MAX >> (64 - 8 * sorting->element_size);
}

/* NaNs' keys lie beyond one of the infinities', and the zeros' side by side. The keys of bools
 * above 1 lie beyond that of 1, so any of them will do for the zero that bools lack. */
void find_ties(struct sorting *sorting) {
    u64 infinity = sorting->order.infinity, sign = (u64)1 << (8 * sorting->element_size - 1);
    /* Where the elements are not wanted, their keys are made to tie as they are read. */
    bool plain = !(infinity || sorting->order.is_bool) || !sorting->output.elements.data;
    sorting->pairs_are_keys =
        plain && sorting->tag_kind == TAG_INDEX && sorting->key_size == sizeof(u32);
    if (!has_pairs(sorting) || plain)
        return;
    bool rising = !sorting->order.flip;
    if (sorting->order.is_bool) {
        u64 of_true = key_of(sorting, 1), of_false = key_of(sorting, 0);
        sorting->ties = (struct ties){true, rising ? of_false : of_true,
                                      rising ? of_true : of_false, .zero = key_of(sorting, 2)};
        return;
    }
    u64 lowest = key_of(sorting, infinity | (rising ? sign : 0));
    u64 highest = key_of(sorting, infinity | (rising ? 0 : sign));
    sorting->ties = (struct ties){true, lowest ? lowest - 1 : 0, lowest ? highest : highest + 1,
                                  key_of(sorting, rising ? sign : 0)};
}

static bool has_guessed_wrong(const struct sorting *sorting) {
    return sorting->fraction_seen && *sorting->fraction_seen;
}

static const struct phase *next_phase(const struct sorting *sorting) {
    if (!sorting->phase)
        return &phases[job_has(sorting->job, JOB_RAGGED) ? PHASE_SURVEY : PHASE_SHORT_ROWS];
    if (sorting->phase == &phases[PHASE_STRIPES] && sorting->round->steps_left > 0)
        return sorting->phase;
    const struct round *round = sorting->round;
    if (sorting->phase == &phases[PHASE_LISTS] && is_dealing_for_waves(round))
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
    if (has_guessed_wrong(sorting)) {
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
    if (!has_guessed_wrong(sorting))
        sorting->phase->step(sorting, index, thread);
}

/* An operand that has the input's shape. */
static struct column shaped_column(const struct job *job, void *data, i64 size) {
    return (struct column){data, job->input->inner * size, (size_t)size};
}

/* Returns the size of a tag, or 0 for want of memory. */
static i64 choose_tags(struct sorting *sorting, struct failure *failure) {
    const struct job *job = sorting->job;
    i64 size = job->input[SORT_PAYLOAD].item_bytes;
    if (job->operation == OPERATION_SORT_BY_KEY && size <= (i64)sizeof(u64) &&
        !(size & (size - 1))) {
        sorting->tag_kind = TAG_PAYLOAD;
        sorting->input.tags = shaped_column(job, job->input[SORT_PAYLOAD].data, size);
        sorting->output.tags = shaped_column(job, job->output[SORTED_PAYLOAD].data, size);
        return size;
    }
    sorting->tag_kind = TAG_INDEX;
    size = job->input->length - 1 > UINT32_MAX ? sizeof(u64) : sizeof(u32);
    if (job->operation == OPERATION_ARGSORT) {
        sorting->output.tags = shaped_column(job, job->output[OUTPUT_INDICES].data,
                                             type_size(job->output[OUTPUT_INDICES].type));
        return size;
    }
    void *indices = workspace_take(sorting->workspace, (size_t)(job_elements(job) * size), failure);
    sorting->output.tags = shaped_column(job, indices, size);
    return indices ? size : 0;
}

/* Whether floats from the first row are whole, and most of them small enough to be counted. */
static bool look_whole(const struct sorting *sorting) {
    const struct job *job = sorting->job;
    if ((job->input->type != AKD_F32 && job->input->type != AKD_F64) ||
        job->input->length / MIN_WHOLE_LENGTH < larger(job->ragged_rows, 1))
        return false;
    const struct column *floats = &sorting->input.elements;
    int small = 0;
    for (i64 look = 0; look < WHOLE_LOOKS; look++) {
        const char *at = floats->data + job->input->length / WHOLE_LOOKS * look * floats->stride;
        double magnitude =
            fabs(job->input->type == AKD_F32 ? *(const float *)at : *(const double *)at);
        if (floor(magnitude) < magnitude)
            return false;
        small += magnitude < MAX_WINDOW;
    }
    return small >= WHOLE_LOOKS / 2;
}

akd_status cpu_plan_sort(const struct cpu_backend *cpu, const struct job *job,
                         struct workspace *workspace, struct plan **plan, struct failure *failure) {
    struct sorting *sorting = workspace_take(workspace, sizeof *sorting, failure);
    if (!sorting)
        return AKD_NO_MEMORY;
    i64 size = type_size(job->input->type), count = job_elements(job);
    i64 share = count > MIN_STEP_ITEMS ? count / (STEPS_PER_THREAD * cpu->backend.threads) : 0;
    void *result = job->operation == OPERATION_ARGSORT ? NULL : job->output->data;
    *sorting = (struct sorting){
        .plan = {.advance = advance, .step = step},
        .job = job,
        .workspace = workspace,
        .threads = cpu->backend.threads,
        .isa = cpu->isa,
        .columns = column_kernels_for(cpu->isa),
        .elements = key_kernels_for(cpu->isa, (size_t)size),
        .order = job_order(job),
        .element_size = (size_t)size,
        .key_size = (size_t)size,
        .item_size = (size_t)size,
        .input.elements = {job->input->data, job->input->stride * size, (size_t)size},
        .output.elements = shaped_column(job, result, size),
        .step_items = larger(MIN_STEP_ITEMS, smaller(share, MAX_STEP_ITEMS) & -MIN_STEP_ITEMS),
    };
    if (job->operation != OPERATION_SORT) {
        i64 tag_size = choose_tags(sorting, failure);
        if (!tag_size)
            return AKD_NO_MEMORY;
        sorting->key_size = (size_t)larger(sizeof(u32), larger(size, tag_size));
        sorting->item_size = 2 * sorting->key_size;
    }
    sorting->keys = key_kernels_for(cpu->isa, sorting->key_size);
    sorting->batch_items = BATCH_BYTES >> __builtin_ctzll(sorting->item_size);
    sorting->streamed = count * (i64)sorting->item_size >= STREAMED_BYTES;
    if (look_whole(sorting)) {
        sorting->fraction_seen = workspace_take(workspace, sizeof(atomic_bool), failure);
        if (!sorting->fraction_seen)
            return AKD_NO_MEMORY;
        atomic_init(sorting->fraction_seen, false);
    }
    *plan = &sorting->plan;
    return AKD_OK;
}
