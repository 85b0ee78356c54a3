/* A multiway merge. The runs are cut into tiles that fit the cache, and each tile is merged in a
 * tree of pairs, so the elements come from memory once however many runs there are.
 *
 * Narrow elements, a great many runs, and runs with a NaN are joined and sorted instead. */
#include "cpu/cpu.h"
#include "cpu/elements.h"
#include "cpu/shares.h"
#include "job_check.h"
#include "operations/ordering.h"
#include "simd/merge/merge.h"
#include "sorted_keys.h"

enum {
    /* Two tiles stay in the second-level cache. */
    TILE_BYTES = 256 << 10,
    /* What a step moves, at all the levels of its tiles' trees together, or else one tile. */
    STEP_BYTES = 2 * TILE_BYTES,
    /* The rows, what lies before and after them, and the other inputs. */
    MOST_RUNS = MERGE_MOST_ROWS + 1 + JOB_MAX_INPUTS
};

struct merge_plan {
    struct plan plan;
    const struct cpu_backend *cpu;
    const struct job *job;
    struct workspace *workspace;
    struct sorted_order order;
    char *scratch; /* two tiles for each thread, or the joined inputs */
    i64 steps;     /* in the first phase */
    i64 share;     /* the bytes that each of those merges */
    bool has_begun;
    struct job sort;
    struct plan *sort_plan;

    pthread_mutex_t lock; /* of what is left to merge, and where that goes */
    struct sorted_run runs[MOST_RUNS];
    int run_count;
    char *output;
};

/* Moves the runs' next elements to `tile`, and gives its number of runs: 0 at the end. The run
 * whose next `most` elements end lowest gives all of them, and the others what lies below. */
static int cut_tile(struct merge_plan *merge, struct sorted_run *tile) {
    const struct sorted_order *order = &merge->order;
    struct sorted_run *runs = merge->runs, *end = runs + merge->run_count, *lowest = NULL;
    i64 size = (i64)order->size, most = TILE_BYTES / size / merge->run_count;
    u64 limit = UINT64_MAX;
    for (struct sorted_run *run = runs; run < end; run++) {
        if (run->count <= most)
            continue;
        u64 place = sorted_place(order, run->elements + most * size);
        if (place <= limit)
            lowest = run, limit = place;
    }
    int count = 0;
    for (struct sorted_run *run = runs; run < end; run++) {
        i64 taken = smaller(run->count, most);
        if (lowest && run != lowest)
            taken = sorted_count_below(order, run->elements, taken, limit);
        if (taken > 0)
            tile[count++] = (struct sorted_run){run->elements, taken};
        *run = (struct sorted_run){run->elements + taken * size, run->count - taken};
        merge->output += taken * size;
    }
    return count;
}

static void merge_tile(const struct merge_plan *merge, struct sorted_run *tile, int count,
                       char *scratch, char *output) {
    i64 size = (i64)merge->order.size;
    for (int level = 0; count > 0; level++, count = count > 2 ? (count + 1) / 2 : 0) {
        char *next = count > 2 ? scratch + level % 2 * TILE_BYTES : output;
        for (int at = 0; at < count; at += 2) {
            struct sorted_run one = tile[at];
            struct sorted_run other = at + 1 < count ? tile[at + 1] : (struct sorted_run){next, 0};
            merge_for(merge->cpu->isa, size)(next, one, other, merge->order.format,
                                             job_has(merge->job, JOB_DESCENDING));
            tile[at / 2] = (struct sorted_run){next, one.count + other.count};
            next += (one.count + other.count) * size;
        }
    }
}

/* Takes the next tiles, until it has had its share or none is left. */
static void merge_tiles(struct plan *plan, int64_t index, int thread) {
    struct merge_plan *merge = (struct merge_plan *)plan;
    char *scratch =
        merge->scratch +
        scratch_index(merge->steps, merge->cpu->backend.threads, index, thread) * 2 * TILE_BYTES;
    for (i64 bytes = 0, count = 1; bytes < merge->share && count > 0;) {
        struct sorted_run tile[MOST_RUNS];
        pthread_mutex_lock(&merge->lock);
        char *output = merge->output;
        count = cut_tile(merge, tile);
        bytes += merge->output - output;
        pthread_mutex_unlock(&merge->lock);
        merge_tile(merge, tile, (int)count, scratch, output);
    }
}

static void join_inputs(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    const struct merge_plan *merge = (struct merge_plan *)plan;
    const struct operand *input = merge->job->input;
    for (i64 start = 0; input < merge->job->input + merge->job->input_count;
         start += input++->bytes) {
        i64 first = larger(index * STEP_BYTES, start);
        i64 end = step_end(index, start + input->bytes, STEP_BYTES);
        if (first < end)
            memcpy(merge->scratch + first, (char *)input->data + (first - start),
                   (size_t)(end - first));
    }
}

static void sort_step(struct plan *plan, int64_t index, int thread) {
    struct plan *sort = ((struct merge_plan *)plan)->sort_plan;
    sort->step(sort, index, thread);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    struct merge_plan *merge = (struct merge_plan *)plan;
    *steps = merge->has_begun ? 0 : merge->steps;
    merge->has_begun = true;
    if (*steps > 0 || plan->step == merge_tiles)
        return AKD_OK;
    if (!merge->sort_plan) {
        merge->sort =
            merge_as_sort(merge->job, merge->steps ? merge->scratch : merge->job->input->data);
        TRY(job_check(&merge->sort, failure));
        TRY(cpu_plan_sort(merge->cpu, &merge->sort, merge->workspace, &merge->sort_plan, failure));
        plan->step = sort_step;
    }
    return merge->sort_plan->advance(merge->sort_plan, steps, failure);
}

static void add_run(struct merge_plan *merge, const struct operand *input, i64 start, i64 end) {
    if (start < end)
        merge->runs[merge->run_count++] =
            (struct sorted_run){(char *)input->data + start * input->item_bytes, end - start};
}

static i64 offset_count(const struct job *job) {
    return job_has(job, JOB_RAGGED) ? job->ragged_rows + 1 : 0;
}

static bool suits_kernel(const struct job *job) {
    return job->input->item_bytes >= (i64)sizeof(u32) && offset_count(job) <= MERGE_MOST_ROWS + 1;
}

/* False if the job is not one for the merge's kernel. */
static bool list_runs(struct merge_plan *merge) {
    const struct job *job = merge->job;
    const struct operand *input = job->input;
    i64 size = input->item_bytes, start = 0;
    if (!suits_kernel(job))
        return false;
    for (i64 at = 0; at < offset_count(job); start = job_offsets(job)[at++])
        add_run(merge, input, start, job_offsets(job)[at]);
    for (; input < job->input + job->input_count; input++, start = 0)
        add_run(merge, input, start, input->length);
    for (struct sorted_run *run = merge->runs; run < merge->runs + merge->run_count; run++)
        if (sorted_is_nan(&merge->order,
                          run->elements +
                              (job_has(job, JOB_NAN_FIRST) ? 0 : run->count - 1) * size))
            return false;
    return true;
}

akd_status cpu_plan_merge(const struct cpu_backend *cpu, const struct job *job,
                          struct workspace *workspace, struct plan **plan,
                          struct failure *failure) {
    struct merge_plan *merge = workspace_take(workspace, sizeof *merge, failure);
    if (!merge)
        return AKD_NO_MEMORY;
    const struct operand *input = job->input;
    *merge = (struct merge_plan){.plan = {advance, join_inputs},
                                 .cpu = cpu,
                                 .job = job,
                                 .workspace = workspace,
                                 .order = sorted_order_of(input->type, job_has(job, JOB_DESCENDING),
                                                          job_has(job, JOB_NAN_FIRST), false),
                                 .steps = divide_up(job->output->bytes, STEP_BYTES),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .output = job->output->data};
    *plan = &merge->plan;
    i64 scratch_bytes = job->output->bytes;
    if (list_runs(merge)) {
        merge->plan.step = merge_tiles;
        merge->share = STEP_BYTES / (32 - __builtin_clz((u32)larger(merge->run_count - 1, 1)));
        merge->steps = divide_up(job->output->bytes, merge->share);
        scratch_bytes = scratch_count(merge->steps, cpu->backend.threads) * 2 * TILE_BYTES;
    } else if (input->bytes == job->output->bytes) {
        merge->steps = scratch_bytes = 0;
    }
    merge->scratch = workspace_take(workspace, (size_t)scratch_bytes, failure);
    return merge->scratch ? AKD_OK : AKD_NO_MEMORY;
}

/* The joined inputs and their sort's copy, unless the kernel is sure to take the job. */
int64_t cpu_workspace_merge(const struct job *job) {
    bool may_have_nan = type_is_float(job->input->type) || job->input->type == AKD_TIME;
    return suits_kernel(job) && !may_have_nan ? 0 : 2 * job->output->bytes;
}
