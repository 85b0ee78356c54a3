/* Top-k by a threshold filter, in one pass, for a k whose candidates stay in a thread's cache.
 *
 * The threshold is guessed from a sample, and only elements within it become candidates.
 * Whenever those fill their room, the best k are kept and the threshold tightens. A long row is
 * cut into pieces, which share their threshold and join their winners in a tree. A row that ends
 * with fewer than k had a bad guess, and is tried again. */
#include <stdatomic.h>
#include <string.h>

#include "cpu/topk/sample.h"
#include "cpu/tree.h"
#include "pages.h"
#include "simd/sort/leaf.h"

enum {
    /* From L2's reach up to about 100 µs of reading. */
    LEAST_PIECE_BYTES = 256 << 10,
    MOST_PIECE_BYTES = 4 << 20,
    /* A step of cache misses stays short. */
    GATHERED_PIECE_LENGTH = 1 << 15,
    /* A row, and each of its winners, takes about as long as reading this much. */
    ROW_COST_BYTES = 1024,
    WINNER_COST_BYTES = 256,
    /* In a row of up to this many times k, a sample saves nothing. */
    UNSAMPLED_K_TIMES = 8,
    /* Nor in this many vectors, if k is one of the few. */
    FEW_UNSAMPLED_VECTORS = 128,
    /* A row is tiny while its length times k is at most this many vectors' worth. */
    TINY_VECTORS = 64,
    LEAST_TINY_ROWS = 8,
    /* Sampling an element takes about as long as reading this many. */
    READ_PER_SAMPLED = 256,
    /* Later attempts make no guess, and cannot fail. */
    GUESSED_ATTEMPTS = 2,
};

/* Elements with higher keys cannot win. From position `strict_from` on, nor can those with it. */
struct threshold {
    uint64_t limit;
    int64_t strict_from;
};

#define NEVER_STRICT INT64_MAX

/* What the pieces of a row share, under the tree's lock. */
struct row_progress {
    struct threshold threshold;
    int attempt;
    bool has_threshold;
};

struct topk_stream {
    struct cpu_selection selection;
    const struct leaf_kernels *leaf;
    size_t k, room;
    int64_t tiny_length, unsampled_length;
    struct shares shares;
    int attempt;
    atomic_bool unfinished;
    struct row_progress *long_rows; /* each at the step in which it starts */
    struct tree tree;
};

static struct threshold guess_threshold(const struct topk_stream *stream,
                                        struct topk_scratch *scratch, struct row row, int attempt,
                                        int64_t most_sampled) {
    const struct cpu_selection *selection = &stream->selection;
    int64_t k = (int64_t)stream->k;
    if (attempt >= GUESSED_ATTEMPTS)
        return (struct threshold){selection->worst_key, NEVER_STRICT};
    struct row_sample sample =
        sample_of(input_at(selection->job, row, 0), row.length, k, most_sampled, attempt);
    void *elements = scratch->held.elements;
    sample_read(selection, elements, row, sample, 0, sample.count);
    return (struct threshold){
        sample_key(selection, elements, sample, sample_high_rank(sample, k), scratch->work),
        NEVER_STRICT};
}

/* Sets scratch->held to the best k of more than `most` candidates, or to a few more. Returns a
 * limit that their keys do not pass. */
static uint64_t keep_best(const struct topk_stream *stream, struct topk_scratch *scratch,
                          const struct candidates *from, size_t most) {
    const struct cpu_selection *selection = &stream->selection;
    struct cut cut = selection->kernels->find_cut(from->elements, from->count, stream->k, most,
                                                  &selection->order, scratch->work);
    selection->kernels->apply_cut(&scratch->held, from, &cut, &selection->order);
    if (scratch->held.count < stream->k || scratch->held.count > most) {
        /* They lie in the input, and it has changed. Any k will do. */
        struct candidates first = {from->elements, from->positions, stream->k};
        selection->kernels->apply_cut(&scratch->held, &first,
                                      &(struct cut){selection->worst_key, ALL_TIES},
                                      &selection->order);
    }
    return cut.limit;
}

static struct threshold tighten(const struct topk_stream *stream, struct topk_scratch *scratch,
                                size_t most) {
    uint64_t limit = keep_best(stream, scratch, &scratch->held, most);
    return (struct threshold){limit, (int64_t)scratch->held.positions[scratch->held.count - 1] + 1};
}

/* Sets scratch->held to candidates that include all the winners in a part of a row. */
static void collect(const struct topk_stream *stream, struct topk_scratch *scratch, struct row row,
                    int64_t start, int64_t end, struct threshold *threshold) {
    scratch->held.count = 0;
    while (start < end) {
        if (scratch->held.count >= stream->room)
            *threshold = tighten(stream, scratch, stream->k + stream->k / 4);
        bool strict = start >= threshold->strict_from;
        if (strict && threshold->limit == 0)
            return;
        start += filter_part(&stream->selection, scratch, stream->room, row, start, end - start,
                             (uint32_t)start, threshold->limit - strict);
    }
}

/* The winners' order, among the candidates that *from is then set to. */
static const uint32_t *rank_many(const struct topk_stream *stream, struct topk_scratch *scratch,
                                 const struct candidates **from, bool sorted) {
    size_t most = sorted ? leaf_rounded(stream->k) : stream->k;
    if ((*from)->count > most) {
        keep_best(stream, scratch, *from, most);
        *from = &scratch->held;
    }
    if (!sorted)
        return NULL;
    return stream->leaf->rank((*from)->elements, (*from)->count, &stream->selection.order,
                              scratch->work);
}

/* Writes a row's results, from candidates that include all its winners. */
INLINE void finish_row(const struct topk_stream *stream, struct topk_scratch *scratch,
                       int64_t index, struct row row, const struct candidates *from) {
    const struct cpu_selection *selection = &stream->selection;
    bool sorted = !job_has(selection->job, JOB_UNSORTED);
    size_t count = from->count < stream->k ? from->count : stream->k;
    struct destination to = destination_of(selection, index, row, 0, 0);
    uint32_t few[FEW_LIST_LENGTH];
    const uint32_t *ranking = few;
    if (count > MOST_FEW || !selection->kernels->pick_few(few, from->elements, from->count, count,
                                                          sorted, &selection->order, scratch->work))
        ranking = rank_many(stream, scratch, &from, sorted);
    selection->kernels->write(&to, from, ranking, count);
}

INLINE void select_row(const struct topk_stream *stream, struct topk_scratch *scratch,
                       int64_t index, struct row row) {
    const struct cpu_selection *selection = &stream->selection;
    if (row.length > stream->unsampled_length) {
        int attempt = 0;
        do {
            struct threshold threshold =
                guess_threshold(stream, scratch, row, attempt++, STREAM_MOST_SAMPLED);
            collect(stream, scratch, row, 0, row.length, &threshold);
        } while (scratch->held.count < stream->k);
        finish_row(stream, scratch, index, row, &scratch->held);
    } else {
        struct candidates all = {(void *)packed_part(selection, scratch, row, 0, row.length), NULL,
                                 (size_t)row.length};
        finish_row(stream, scratch, index, row, &all);
    }
}

static void select_any_row(const struct topk_stream *stream, struct topk_scratch *scratch,
                           int64_t index) {
    const struct job *job = stream->selection.job;
    struct row row = job_row(job, index);
    if (row.length < job->topk.k)
        pad_ranks(&stream->selection, index, row.length, job->topk.k);
    if (row.length > 0)
        select_row(stream, scratch, index, row);
}

static void select_rows(const struct topk_stream *stream, struct topk_scratch *scratch,
                        int64_t first, int64_t end) {
    for (; stream->tiny_length > 0 && first < end; first += MOST_TINY_ROWS) {
        uint16_t others[MOST_TINY_ROWS];
        int64_t count =
            select_tiny_rows(&stream->selection, first, smaller(end - first, MOST_TINY_ROWS),
                             stream->tiny_length, others);
        for (int64_t at = 0; at < count; at++)
            select_any_row(stream, scratch, first + others[at]);
    }
    for (; first < end; first++)
        select_any_row(stream, scratch, first);
}

/* Makes both thresholds the tighter of the two. */
static void share_threshold(struct topk_stream *stream, struct row_progress *shared,
                            struct threshold *threshold) {
    pthread_mutex_lock(&stream->tree.lock);
    if (!shared->has_threshold || threshold->limit < shared->threshold.limit ||
        (threshold->limit == shared->threshold.limit &&
         threshold->strict_from < shared->threshold.strict_from))
        shared->threshold = *threshold;
    shared->has_threshold = true;
    *threshold = shared->threshold;
    pthread_mutex_unlock(&stream->tree.lock);
}

/* A value in the tree is a `struct candidates`, followed by room for `most_in_node`. */
static size_t most_in_node(const struct topk_stream *stream) {
    return 2 * stream->k;
}

static void append(const struct topk_stream *stream, struct candidates *to,
                   const struct candidates *from) {
    size_t size = (size_t)stream->selection.element_size;
    memcpy((char *)to->elements + to->count * size, from->elements, from->count * size);
    memcpy(to->positions + to->count, from->positions, from->count * sizeof(uint32_t));
    to->count += from->count;
}

struct piece_work {
    struct topk_stream *stream;
    struct topk_scratch *scratch;
    struct row_progress *shared;
    struct threshold threshold;
};

static void store_in_node(struct piece_work *work, struct candidates *node) {
    struct topk_stream *stream = work->stream;
    if (work->scratch->held.count > most_in_node(stream)) {
        work->threshold = tighten(stream, work->scratch, stream->k + stream->k / 4);
        share_threshold(stream, work->shared, &work->threshold);
    }
    node->count = 0;
    append(stream, node, &work->scratch->held);
}

static void join_nodes(void *context, void *left_node, const void *right_node) {
    struct piece_work *work = context;
    struct candidates *left = left_node;
    const struct candidates *right = right_node;
    if (left->count + right->count <= most_in_node(work->stream)) {
        append(work->stream, left, right);
        return;
    }
    work->scratch->held.count = 0;
    append(work->stream, &work->scratch->held, left);
    append(work->stream, &work->scratch->held, right);
    store_in_node(work, left);
}

static void select_piece(struct topk_stream *stream, struct topk_scratch *scratch,
                         struct piece piece, int64_t step) {
    struct piece_work work = {stream, scratch, &stream->long_rows[step - piece.index], {0}};
    pthread_mutex_lock(&stream->tree.lock);
    struct row_progress shared = *work.shared;
    pthread_mutex_unlock(&stream->tree.lock);
    if (shared.attempt != stream->attempt)
        return;
    struct row row = job_row(stream->selection.job, piece.row);
    /* Every thread that starts before the first piece ends takes the sample. */
    int64_t most_sampled = step_length(row.length / READ_PER_SAMPLED, stream->selection.threads,
                                       STREAM_MOST_SAMPLED / 4, STREAM_MOST_SAMPLED);
    work.threshold = shared.has_threshold
                         ? shared.threshold
                         : guess_threshold(stream, scratch, row, shared.attempt, most_sampled);
    collect(stream, scratch, row, piece.start, piece.start + piece.length, &work.threshold);
    share_threshold(stream, work.shared, &work.threshold);

    struct candidates *node = tree_take(&stream->tree);
    node->positions = (uint32_t *)(node + 1);
    node->elements = node->positions + most_in_node(stream);
    store_in_node(&work, node);
    node = tree_add(&stream->tree, node, piece, join_nodes, &work);
    if (!node)
        return;
    if (node->count >= stream->k) {
        finish_row(stream, scratch, piece.row, row, node);
    } else {
        *work.shared = (struct row_progress){.attempt = stream->attempt + 1};
        stream->unfinished = true;
    }
    tree_give_back(&stream->tree, node);
}

static void step(struct plan *plan, int64_t index, int thread) {
    struct topk_stream *stream = (struct topk_stream *)plan;
    const struct cpu_selection *selection = &stream->selection;
    struct topk_scratch scratch = scratch_at(
        selection, scratch_index(stream->shares.steps, selection->threads, index, thread));
    struct step_share share = share_of_step(&stream->shares, index);
    if (share.before.count)
        select_piece(stream, &scratch, share.before, index);
    if (stream->attempt == 0)
        select_rows(stream, &scratch, share.first_row, share.end_row);
    if (share.after.count)
        select_piece(stream, &scratch, share.after, index);
}

static akd_status advance(struct plan *plan, int64_t *steps, struct failure *failure) {
    (void)failure;
    struct topk_stream *stream = (struct topk_stream *)plan;
    *steps = stream->unfinished ? stream->shares.steps : 0;
    atomic_store_explicit(&stream->unfinished, false, memory_order_relaxed);
    stream->attempt++;
    return AKD_OK;
}

static struct shares share_rows(const struct topk_stream *stream, int64_t longest) {
    const struct cpu_selection *selection = &stream->selection;
    const struct job *job = selection->job;
    int shift = __builtin_ctzll((uint64_t)selection->element_size);
    int64_t row_cost = (ROW_COST_BYTES + WINNER_COST_BYTES * job->topk.k) >> shift;
    int64_t work = job_elements(job) + (job_rows(job) - 1) * row_cost;
    int64_t piece_length = job->input->stride == 1
                               ? step_length(work, selection->threads, LEAST_PIECE_BYTES >> shift,
                                             MOST_PIECE_BYTES >> shift)
                               : GATHERED_PIECE_LENGTH;
    while (piece_length < smaller(longest, stream->unsampled_length))
        piece_length *= 2;
    struct shares shares = shares_of(job, piece_length, row_cost);
    shares.most_pieces = larger(divide_up(longest, piece_length), 1);
    return shares;
}

static akd_status prepare_pieces(struct topk_stream *stream, struct workspace *workspace,
                                 struct failure *failure) {
    size_t bytes = (size_t)stream->shares.steps * sizeof *stream->long_rows;
    stream->long_rows = workspace_take(workspace, bytes, failure);
    if (!stream->long_rows)
        return AKD_NO_MEMORY;
    memset(stream->long_rows, 0, bytes);
    size_t item_bytes = sizeof(uint32_t) + (size_t)stream->selection.element_size;
    return tree_init(
        &stream->tree, stream->shares.steps, stream->shares.most_pieces, stream->selection.threads,
        sizeof(struct candidates) + most_in_node(stream) * item_bytes, workspace, failure);
}

static void choose_lengths(struct topk_stream *stream) {
    const struct job *job = stream->selection.job;
    int64_t lanes = (int64_t)stream->selection.kernels->lanes;
    bool few = job->topk.k <= MOST_FEW;
    stream->tiny_length = 0;
    if (few && job_rows(job) >= LEAST_TINY_ROWS && !job_has(job, JOB_UNSORTED))
        stream->tiny_length = smaller(TINY_VECTORS * lanes / job->topk.k, MOST_TINY_LENGTH);
    if (!job_has(job, JOB_RAGGED) && job->input->length > stream->tiny_length)
        stream->tiny_length = 0;
    stream->unsampled_length = larger(UNSAMPLED_LENGTH, few ? FEW_UNSAMPLED_VECTORS * lanes
                                                            : UNSAMPLED_K_TIMES * job->topk.k);
    stream->room = (size_t)larger(UNSAMPLED_LENGTH, 4 * job->topk.k);
}

akd_status plan_stream(const struct cpu_backend *cpu, const struct job *job, int64_t longest,
                       struct workspace *workspace, struct plan **plan, struct failure *failure) {
    struct topk_stream *stream = workspace_take(workspace, sizeof *stream, failure);
    if (!stream)
        return AKD_NO_MEMORY;
    struct cpu_selection *selection = &stream->selection;
    selection_init(selection, cpu, job);
    selection->plan = (struct plan){.advance = advance, .step = step};
    size_t size = (size_t)selection->element_size;
    stream->leaf = leaf_kernels_for(cpu->isa, size);
    stream->k = (size_t)job->topk.k;
    choose_lengths(stream);
    stream->shares = share_rows(stream, longest);
    stream->attempt = -1;
    atomic_init(&stream->unfinished, true);
    *plan = &selection->plan;

    size_t capacity =
        (size_t)smaller(longest, larger(stream->unsampled_length, STREAM_MOST_SAMPLED));
    size_t ranked = (size_t)smaller(longest, (int64_t)leaf_rounded(stream->k));
    int64_t work_bytes =
        larger((int64_t)topk_work_bytes(capacity, size), (int64_t)leaf_scratch_bytes(ranked, size));
    TRY(take_scratch(selection, scratch_count(stream->shares.steps, selection->threads), capacity,
                     (size_t)work_bytes, workspace, failure));
    return stream->shares.most_pieces > 1 ? prepare_pieces(stream, workspace, failure) : AKD_OK;
}
