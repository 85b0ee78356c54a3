/* Plans a top-k: gives each row a team of threads, a block or many blocks, by its length. */
#include <inttypes.h>
#include <time.h>

#include "gpu/topk/selection.h"

/* Positions in a row are u32, with room above them for a round of loads. */
#define LONGEST_ROW INT64_C(4000000000)

enum {
    /* A team's time grows with k, and past these sizes a block is quicker. */
    MOST_MEMBER_BITS = 6,
    TEAM_MOST_WANTED = 32,
    TEAM_ANY_K_LENGTH = 64,
    /* Rows that interleave this much are read side by side, even if each could have a block. */
    LEAST_COLUMN_BITS = 2,
    /* Many rows keep their blocks to this many times the length, until the last to end would lag.
     */
    MANY_ROWS_FACTOR = 4,
    /* To sort this many more items than k, and a quarter of k, is quicker than to select exactly.
     */
    SORTED_SPARE = 32,
    /* More than a block keeps beside its items, its bins and a word for each thread. */
    SHARED_ALLOWANCE = 512
};

/* Each thread's items, for keys of up to 32 bits. It has half as many of 64. */
static const struct gpu_tunable small_items = {"topk.small_items", 16, {8, 16}};
static const struct gpu_tunable large_threads = {"topk.large_threads", 1024, {256, 512, 1024}};
static const struct gpu_tunable large_items = {"topk.large_items", 16, {8, 16}};
/* Of a few rows, the longest that has one block. It takes about as long as two more launches. */
static const struct gpu_tunable block_row = {
    "topk.block_row_kilobytes", 512, {16, 128, 256, 512, 1024}};

static int64_t shared_bytes(struct block_size size, int64_t key_bytes) {
    /* The sort skips a slot in 16 at most. */
    int64_t items = block_capacity(size) * (key_bytes + (int64_t)sizeof(u32)) * 17 / 16;
    int64_t bins = (int64_t)sizeof(u32) << SELECT_BIN_BITS(size.threads);
    return items + bins + size.threads * (int64_t)sizeof(u64) + SHARED_ALLOWANCE;
}

static struct block_size fit_block(struct gpu_plan *plan, int threads, int items,
                                   int64_t key_bytes) {
    const struct gpu_traits *traits = gpu_traits(plan);
    struct block_size size = {threads, key_bytes == sizeof(u64) ? items / 2 : items};
    while (size.threads > traits->max_threads ||
           shared_bytes(size, key_bytes) > traits->shared_bytes) {
        if (size.threads > GPU_LEAST_THREADS)
            size.threads /= 2;
        else
            size.items /= 2;
    }
    return size;
}

static struct gpu_selection selection_of(const struct row_class *batch, u32 seed) {
    struct gpu_plan *plan = batch->plan;
    const struct job *job = &batch->job->job;
    struct element_format format = type_format(job->input->type);
    int64_t length = (int64_t)batch->rows.length, key_bytes = format.bits == 64 ? 8 : 4;
    bool writes_indices = batch->job->output[OUTPUT_INDICES].buffer != NULL;
    return (struct gpu_selection){
        .batch = batch,
        .plan = plan,
        .job = {.ranking = ranking_of(job_order(job), format.bits, true),
                .k = (u64)job->topk.k,
                .padding = format_nan(format),
                .wanted = (u32)(job->topk.k < length ? job->topk.k : length),
                .element_bits = format.bits,
                .index_bits =
                    writes_indices ? type_format(job->output[OUTPUT_INDICES].type).bits : 0,
                .writes_values = batch->job->output[0].buffer != NULL,
                .has_ids = job_has(job, JOB_IDS),
                .is_reversed = job_has(job, JOB_REVERSE),
                .is_unsorted = job_has(job, JOB_UNSORTED)},
        .rows = (int64_t)batch->rows.count,
        .length = length,
        .key_bytes = key_bytes,
        .small = fit_block(plan, GPU_LEAST_THREADS, gpu_tuned(plan, &small_items), key_bytes),
        .large = fit_block(plan, gpu_tuned(plan, &large_threads), gpu_tuned(plan, &large_items),
                           key_bytes),
        .seed = seed};
}

static int team_items(const struct gpu_selection *selection) {
    return TEAM_ITEMS(8 * (int)selection->key_bytes);
}

static bool suits_teams(const struct gpu_selection *selection) {
    return selection->length <= TEAM_ANY_K_LENGTH ||
           (selection->length <= team_items(selection) << MOST_MEMBER_BITS &&
            selection->job.wanted <= TEAM_MOST_WANTED);
}

static void plan_teams(const struct gpu_selection *selection) {
    struct gpu_program program =
        selection_program(selection, "device/topk/teams.c",
                          (struct block_size){GPU_LEAST_THREADS, team_items(selection)});
    struct row_layout layout = {
        .member_bits =
            capped_bits(divide_up(selection->length, team_items(selection)), MOST_MEMBER_BITS)};
    layout.column_bits = column_bits_for(
        &selection->batch->job->job, (u32)__builtin_ctz((u32)program.threads) - layout.member_bits);
    layout = lay_leaves(selection->batch, layout, program.threads, 1);
    gpu_launch(selection->plan, &program, "select_in_teams", layout.groups,
               SELECTION_ARGUMENTS(selection), OPERAND_ARGUMENTS(selection),
               GPU_VALUE(struct row_layout, layout));
}

/* How a block selects from a row or a list. It has no threads if no block can. */
struct block_choice {
    struct block_size size;
    struct sampling sampling;
};

static struct block_choice try_block(const struct gpu_selection *selection, struct block_size size,
                                     int64_t length, u32 least_spacing_bits) {
    int64_t capacity = block_capacity(size);
    if (length <= capacity)
        return (struct block_choice){.size = size};
    struct sample_plan sample = choose_sampling(
        length, selection->job.wanted,
        (struct sample_limits){capacity, capacity, least_spacing_bits}, selection->seed);
    return sample.sampling.spacing_bits ? (struct block_choice){size, sample.sampling}
                                        : (struct block_choice){0};
}

static struct block_choice choose_block(const struct gpu_selection *selection, int64_t length,
                                        u32 least_spacing_bits) {
    struct block_choice small = try_block(selection, selection->small, length, least_spacing_bits);
    struct block_choice large = try_block(selection, selection->large, length, least_spacing_bits);
    bool prefers_large = has_few_rows(selection) && length > block_capacity(selection->small);
    return !small.size.threads || (prefers_large && large.size.threads) ? large : small;
}

static void plan_blocks(const struct gpu_selection *selection, struct block_choice choice,
                        struct lists lists) {
    int64_t wanted = selection->job.wanted;
    int64_t sorted = selection->job.is_unsorted ? wanted : wanted + wanted / 4 + SORTED_SPARE;
    struct gpu_program program = blocks_program(selection, choice.size);
    gpu_launch(selection->plan, &program, "select_in_blocks", selection->rows,
               SELECTION_ARGUMENTS(selection), OPERAND_ARGUMENTS(selection), LIST_ARGUMENTS(lists),
               GPU_VALUE(struct sampling, choice.sampling), GPU_VALUE(u32, (u32)sorted));
}

/* Whether lists are quicker for rows that could each have a block. */
static bool prefers_lists(const struct gpu_selection *selection, struct sample_plan sample) {
    const struct job *job = &selection->batch->job->job;
    if (sample.survivors > selection->length / 2)
        return false;
    int64_t most_bytes = (int64_t)gpu_tuned(selection->plan, &block_row) << 10;
    most_bytes *= has_few_rows(selection) ? 1 : MANY_ROWS_FACTOR;
    return column_bits_for(job, LEAST_COLUMN_BITS) == LEAST_COLUMN_BITS ||
           selection->length * type_size(job->input->type) > most_bytes;
}

static void plan_long_rows(const struct gpu_selection *selection) {
    struct sample_plan sample = sample_for_lists(selection);
    struct block_choice for_row = choose_block(selection, selection->length, ROW_SPACING_BITS);
    struct block_choice for_list = choose_block(selection, sample.survivors, 1);
    if (for_row.size.threads && !(for_list.size.threads && prefers_lists(selection, sample)))
        plan_blocks(selection, for_row, (struct lists){0});
    else if (for_list.size.threads)
        plan_blocks(selection, for_list, plan_lists(selection, sample, false));
    else
        plan_sorted_lists(selection, plan_lists(selection, sample, true));
}

static void plan_class(const struct row_class *batch, void *seed) {
    if (batch->rows.length > LONGEST_ROW) {
        gpu_refuse(batch->plan, STATUS_NOT_OFFERED,
                   "a row has %" PRIu64 " elements, and a GPU selects from at most %" PRId64,
                   batch->rows.length, LONGEST_ROW);
        return;
    }
    struct gpu_selection selection = selection_of(batch, *(const u32 *)seed);
    plan_padding(&selection);
    if (selection.job.wanted == 0)
        return;
    if (suits_teams(&selection))
        plan_teams(&selection);
    else if (suits_tournament(&selection))
        plan_tournament(&selection);
    else
        plan_long_rows(&selection);
}

void plan_topk_with_seed(struct gpu_plan *plan, const struct gpu_job *job, u32 seed) {
    plan_row_classes(plan, job, plan_class, &seed);
}

/* With a fixed seed, a client could build a large input that misleads the sample, and hold the
 * device.
 */
void gpu_plan_topk(struct gpu_plan *plan, const struct gpu_job *job) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    bool is_small = job_elements(&job->job) <= MOST_ELEMENTS_UNSEEDED;
    plan_topk_with_seed(plan, job, is_small ? 0 : (u32)now.tv_nsec);
}
