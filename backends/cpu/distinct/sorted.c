/* Unique and rank from the sorted elements. One phase counts the runs in each piece of a row, and
 * the next walks them, and scatters each element's result to where the element came from. */
#include "cpu/distinct/distinct.h"
#include "simd/search/search.h"

enum {
    /* About 200 µs of stores that miss the cache. */
    PIECE_LENGTH = 1 << 15,
    /* In elements: what a row costs besides them. */
    ROW_COST = 4,
    /* Enough stores in flight to hide a miss to memory. */
    PREFETCH_DISTANCE = 24,
    /* Results are cleared in steps of this much. */
    CLEARED_BYTES = 1 << 20
};

bool needs_indices(const struct job *job) {
    return job->operation == OPERATION_RANK ||
           job_has(job, UNIQUE_GIVES(UNIQUE_INVERSE) | UNIQUE_GIVES(UNIQUE_FIRSTS));
}

akd_status begin_sort(struct distinct *distinct, const struct job *of, bool with_indices,
                      struct failure *failure) {
    struct job *sort = &distinct->sort;
    *sort = distinct_sort(of, with_indices ? OPERATION_ARGSORT : OPERATION_SORT);
    operand_describe_like(sort->output, sort->input->type, sort->input);
    FOR_EACH_OUTPUT (slot, sort) {
        struct operand *output = &sort->operands[slot];
        output->memory = MEMORY_PRIVATE;
        output->data = workspace_take(distinct->workspace, (size_t)output->bytes, failure);
        if (!output->data)
            return AKD_NO_MEMORY;
    }
    struct plan *sorting = NULL;
    if (sort->output->bytes)
        TRY(cpu_plan_sort(distinct->cpu, sort, distinct->workspace, &sorting, failure));
    distinct->sorting = sorting;
    return AKD_OK;
}

void accumulate_totals(struct distinct *distinct, int64_t count) {
    struct piece_totals sum = {0};
    for (struct piece_totals *each = distinct->totals; each < distinct->totals + count; each++) {
        struct piece_totals own = *each;
        *each = own.continues_row ? sum : (struct piece_totals){0};
        sum = (struct piece_totals){each->runs + own.runs, each->elements + own.elements, false};
    }
    const struct job *job = distinct->job;
    if (job->operation != OPERATION_UNIQUE)
        return;
    *(int64_t *)job->output[UNIQUE_COUNT].data = sum.runs;
    distinct->result_size = unique_inverse_size(job, sum.runs);
    if (job_has(job, UNIQUE_MAKES_GROUPS) && job_has(job, UNIQUE_GIVES(UNIQUE_COUNTS)))
        *(int64_t *)job->output[UNIQUE_COUNTS].data = 0;
}

/* One row of the sort's outputs. */
struct sorted_line {
    struct canonical_form form;
    const char *keys;
    int64_t first, stride, length; /* `first` is its place in the flat outputs */
};

static struct sorted_line line_of(const struct distinct *distinct, int64_t row) {
    const struct job *job = distinct->job;
    return (struct sorted_line){distinct->form, distinct->sort.output->data,
                                job_shaped_start(job, row), job->input->inner,
                                job_row(job, row).length};
}

INLINE u64 key_at(i64 size, struct sorted_line line, i64 place) {
    return canonical_bits(line.form,
                          load_element(line.keys, line.first + place * line.stride, size));
}

/* The last place that has the same key as `place`, in that direction. It is a galloping search. */
INLINE i64 run_edge(i64 size, struct sorted_line line, i64 place, i64 direction) {
    u64 key = key_at(size, line, place);
    for (i64 jump = 1, is_growing = true; jump > 0; jump = is_growing ? 2 * jump : jump / 2) {
        i64 next = place + jump * direction;
        bool is_same = next >= 0 && next < line.length && key_at(size, line, next) == key;
        place = is_same ? next : place;
        is_growing &= is_same;
    }
    return place;
}

/* A bit for each element of a piece, which is set where a run starts. */
struct run_marks {
    u64 words[PIECE_LENGTH / 64];
};

/* Gives how many runs start in the piece. */
static int64_t mark_runs(const struct distinct *distinct, struct piece piece,
                         struct run_marks *marks) {
    if (piece.length == 0)
        return 0;
    const struct sorted_line line = line_of(distinct, piece.row);
    const struct operand *input = distinct->job->input;
    const struct sorted_row row = {.elements = line.keys + line.first * input->item_bytes,
                                   .length = line.length,
                                   .stride = line.stride,
                                   .order = job_order(distinct->job)};
    return search_kernel_for(type_format(input->type).bits, distinct->cpu->isa)
        ->mark_runs(&row, piece.start, piece.start + piece.length, marks->words);
}

/* For a unique that gives only its values. `runs` is how many start before the piece. */
INLINE void copy_values(i64 size, const struct distinct *distinct, struct piece piece, i64 runs) {
    struct run_marks marks;
    mark_runs(distinct, piece, &marks);
    const struct sorted_line line = {distinct->form, distinct->sort.output->data, piece.start, 1,
                                     piece.length};
    void *values = distinct->job->output->data;
    const i64 capacity = distinct->job->output->length;
    for (i64 start = 0; start < piece.length; start += 64)
        for (u64 word = marks.words[start / 64]; word && runs < capacity; word &= word - 1)
            store_sized(size, values, runs++, key_at(size, line, start + __builtin_ctzll(word)));
}

INLINE i64 index_at(const struct operand *order, i64 at) {
    return order->item_bytes == 4 ? ((const u32 *)order->data)[at] : ((const i64 *)order->data)[at];
}

/* `runs` is how many start before the piece. */
INLINE void walk_runs(i64 size, const struct distinct *distinct, struct piece piece, i64 runs) {
    const struct job *job = distinct->job;
    const struct sorted_line line = line_of(distinct, piece.row);
    const struct operand order = distinct->sort.output[OUTPUT_INDICES];
    const struct element_format format = type_format(job->input->type);
    const i64 end = piece.start + piece.length, result_size = distinct->result_size;
    const bool is_rank = job->operation == OPERATION_RANK;
    const bool is_ordinal = is_rank && job->rank.method == AKD_RANK_ORDINAL;
    if (piece.length == 0)
        return;
    const bool is_spoilt = is_rank && !job_has(job, JOB_SKIP_NAN) &&
                           element_is_nan(key_at(size, line, line.length - 1), format);
    /* A ragged row's indices are into the flat array. */
    char *results = distinct->results
                        ? (char *)distinct->results->data +
                              (job_has(job, JOB_RAGGED) ? 0 : line.first * result_size)
                        : NULL;
    struct equal_run run = {.start = run_edge(size, line, piece.start, -1)};
    run.number = runs - (run.start < piece.start);
    for (i64 place = piece.start; place < end; run.start = place, run.number++) {
        const u64 key = key_at(size, line, place);
        i64 stop = place + 1;
        while (stop < end && key_at(size, line, stop) == key)
            stop++;
        run.end = stop < end ? stop : run_edge(size, line, stop - 1, 1) + 1;
        if (!is_rank && run.start == place)
            write_value(size, job, key, run, order.bytes ? index_at(&order, place) : 0);
        const bool is_nan = is_spoilt || element_is_nan(key, format);
        u64 result = result_of(job, run, place, is_nan);
        for (; results && place < stop; place++) {
            i64 at = line.first + place * line.stride;
            if (place + PREFETCH_DISTANCE < end)
                __builtin_prefetch(results +
                                       index_at(&order, at + PREFETCH_DISTANCE * line.stride) *
                                           line.stride * result_size,
                                   1);
            store_element(results, index_at(&order, at) * line.stride, result_size,
                          is_ordinal ? result_of(job, run, place, is_nan) : result);
        }
        place = stop;
    }
}

static struct piece whole_row(const struct job *job, int64_t row) {
    return (struct piece){row, 0, 1, 0, job_row(job, row).length};
}

static akd_status start_sort(struct distinct *distinct, int64_t *steps, struct failure *failure) {
    *steps = 0;
    /* Down columns, the loads miss the cache too. */
    int64_t piece_length = distinct->job->input->inner > 1 ? PIECE_LENGTH / 4 : PIECE_LENGTH;
    if (job_rows(distinct->job) > 0)
        distinct->shares = shares_of(distinct->job, piece_length, ROW_COST);
    return begin_sort(distinct, distinct->job, needs_indices(distinct->job), failure);
}

/* Only unique and dense ranks number their runs. Each step has two totals, one for each piece. */
static akd_status start_counts(struct distinct *distinct, int64_t *steps, struct failure *failure) {
    const struct job *job = distinct->job;
    if (job->operation == OPERATION_RANK && job->rank.method != AKD_RANK_DENSE)
        return AKD_OK;
    *steps = distinct->shares.steps;
    distinct->totals = workspace_take(distinct->workspace,
                                      (size_t)(2 * *steps) * sizeof *distinct->totals, failure);
    return distinct->totals ? AKD_OK : AKD_NO_MEMORY;
}

static void count_pieces(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    const struct job *job = distinct->job;
    struct step_share share = share_of_step(&distinct->shares, index);
    if (job->operation == OPERATION_UNIQUE && share.first_row < share.end_row)
        share.before = whole_row(job, 0);
    for (int side = 0; side < 2; side++) {
        struct piece piece = side ? share.after : share.before;
        struct run_marks marks;
        int64_t runs = mark_runs(distinct, piece, &marks);
        distinct->totals[2 * index + side] =
            (struct piece_totals){runs, 0, piece.count == 0 || piece.index > 0};
    }
}

/* Clearing gives 0 outside ragged rows. It also takes the page faults, which a scatter's first step
 * would meet all at once. */
static akd_status start_clearing(struct distinct *distinct, int64_t *steps,
                                 struct failure *failure) {
    (void)failure;
    if (distinct->totals)
        accumulate_totals(distinct, 2 * distinct->shares.steps);
    const struct job *job = distinct->job;
    if (distinct->results && (job_has(job, JOB_RAGGED) || job->input->length > PIECE_LENGTH))
        *steps = divide_up(job_elements(job) * distinct->result_size, CLEARED_BYTES);
    return AKD_OK;
}

static void clear_results(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    char *results = distinct->results->data;
    int64_t start = index * CLEARED_BYTES,
            end =
                step_end(index, job_elements(distinct->job) * distinct->result_size, CLEARED_BYTES);
    if (job_has(distinct->job, JOB_RAGGED))
        memset(results + start, 0, (size_t)(end - start));
    else
        touch_pages(results + start, end - start);
}

static akd_status start_walk(struct distinct *distinct, int64_t *steps, struct failure *failure) {
    (void)failure;
    *steps = distinct->shares.steps;
    return AKD_OK;
}

static void walk(const struct distinct *distinct, struct piece piece, int64_t runs) {
    const struct job *job = distinct->job;
    if (needs_indices(job) || job_has(job, UNIQUE_GIVES(UNIQUE_COUNTS)))
        FOR_SIZE(job->input->item_bytes, walk_runs, distinct, piece, runs);
    else if (!job->output->is_unwanted)
        FOR_SIZE(job->input->item_bytes, copy_values, distinct, piece, runs);
}

static void walk_share(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    struct step_share share = share_of_step(&distinct->shares, index);
    walk(distinct, share.before, distinct->totals ? distinct->totals[2 * index].runs : 0);
    for (int64_t row = share.first_row; row < share.end_row; row++)
        walk(distinct, whole_row(distinct->job, row), 0);
    walk(distinct, share.after, 0);
}

const struct distinct_phase sorted_phases[] = {{start_sort, NULL},
                                               {start_counts, count_pieces},
                                               {start_clearing, clear_results},
                                               {start_walk, walk_share},
                                               {0}};
