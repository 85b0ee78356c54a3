/* Reductions of rows that lie side by side in memory, as the columns of a matrix.
 *
 * A wide matrix is read a tile of columns at a time. For a float operator, each lane of a leaf is
 * one band of every 32nd line, and a short stack holds the lanes and leaves that wait to combine.
 *
 * A narrow matrix with no gaps is folded: 32 lines count as one, which fills the vectors, reads
 * memory in order and gives exactly a leaf's lanes.
 *
 * A source computes a wide matrix a line of a tile at a time. It computes a narrow one into a
 * window of scratch, which is then read as memory would be. */
#include <stdlib.h>
#include <string.h>

#include "cpu/elements.h"
#include "cpu/reduce/reducing.h"
#include "pages.h"

enum {
    /* Narrower than this and not folded, vectors would be mostly empty. */
    LEAST_WIDTH = 16,
    /* A folded line's totals stay in L1 up to this width. */
    MOST_FOLDED_WIDTH = 128,
    /* A smaller folded matrix is not worth its half-dozen kernel calls. */
    LEAST_FOLDED_ELEMENTS = 64,
    /* Up to this length, it is quicker to gather each position of many rows than to fold each row.
     */
    MOST_GATHERED_LENGTH = 4,
    /* Long enough to stream from memory, with totals that stay in L1. */
    TILE_BYTES = 16384,
    /* Keep the work of joining a piece's totals, or its partials, small beside that of reading it.
     */
    LEAST_PIECE_LENGTH = 256,
    LEAST_PARTIAL_PIECE_BYTES = 2048,
    /* A column's result takes about as long as this many of its elements. */
    RESULT_COST = 8,
    /* A window holds up to this many elements of small units, which stay in L1. A unit is cut to
     * the second length where a leaf allows, and stays in L2. */
    SMALL_UNITS_WINDOW_LENGTH = 1 << 11,
    WINDOW_STEP_LENGTH = 1 << 15,
    /* Enough of a source's lines in flight to hide a miss to memory. */
    FETCHED_AHEAD_BYTES = 2048,
};

/* One piece of one tile, and the totals that wait while it is reduced. */
struct unit {
    struct reduce_plan *plan;
    int64_t start;          /* in the input, in elements */
    const char *data, *end; /* NULL for lines that a source has yet to compute */
    int64_t length, width, first_row;
    struct step_scratch scratch;
    int64_t depth;
    int64_t first_position;
};

static struct totals totals_at(const struct unit *unit, int64_t level, int64_t column) {
    size_t bytes = unit->plan->matrices.array_bytes;
    char *first = unit->scratch.memory + 2 * (size_t)level * bytes +
                  (size_t)column * unit->plan->kernel->lane_bytes;
    return (struct totals){first, first + bytes};
}

/* Combines the top `count` totals on the stack into those below them. */
static void merge_down(struct unit *unit, int64_t count) {
    for (; count > 0; count--, unit->depth--)
        unit->plan->kernel->merge(&unit->plan->reducer, totals_at(unit, unit->depth - 2, 0),
                                  totals_at(unit, unit->depth - 1, 0), (size_t)unit->width, 0);
}

/* A source fetches the line `upcoming` meanwhile. */
static void gather_line(const struct unit *unit, int64_t line, int64_t upcoming, char *to) {
    const struct reduce_plan *plan = unit->plan;
    int64_t size = plan->element_bytes, stride = plan->job->input->stride, start = line * stride;
    if (unit->data)
        gather_elements(plan->isa, to, unit->data + start * size, plan->matrices.column_stride,
                        unit->width, size);
    else
        plan->source->write(
            plan->source, unit->scratch.thread,
            (struct source_part){unit->start + start, unit->width, (upcoming - line) * stride}, to);
}

/* Pushes the totals of lines first, first + step, ... up to `end`. */
static void push_band(struct unit *unit, int64_t first, int64_t step, int64_t end, int64_t next,
                      bool woven) {
    const struct reduce_plan *plan = unit->plan;
    int64_t size = plan->element_bytes, line_bytes = plan->job->input->stride * size;
    struct totals totals = totals_at(unit, unit->depth++, 0);
    if (!plan->matrices.gathers_lines) {
        struct band band = {unit->data + first * line_bytes,
                            unit->end,
                            address_after(unit->data, next * line_bytes),
                            step * line_bytes,
                            (size_t)divide_up(end - first, step),
                            (size_t)unit->width,
                            (size_t)(unit->first_position + first),
                            (size_t)step,
                            true};
        (woven ? plan->kernel->weave : plan->kernel->band)(&plan->reducer, &band, totals);
        return;
    }
    char *gathered = totals_at(unit, plan->matrices.levels, 0).first;
    int64_t ahead = divide_up(FETCHED_AHEAD_BYTES, unit->width * size) * step;
    int64_t past_last = first + divide_up(end - first, step) * step;
    for (int64_t line = first; line < end; line += step) {
        gather_line(unit, line, line + ahead + (line + ahead < end ? 0 : next - past_last),
                    gathered);
        struct band band = {gathered,
                            gathered + unit->width * size,
                            gathered,
                            .height = 1,
                            (size_t)unit->width,
                            (size_t)(unit->first_position + line),
                            .fresh = line == first};
        plan->kernel->band(&plan->reducer, &band, totals);
    }
}

/* Pushes the totals of lanes `lane`, lane + spacing, ... of a leaf, folded by halves. */
static void push_lanes(struct unit *unit, int64_t start, int64_t end, int64_t lane, int64_t spacing,
                       int64_t next) {
    if (spacing == LEAF_LANES || start + lane + spacing >= end) {
        push_band(unit, start + lane, LEAF_LANES, end, next, false);
        return;
    }
    /* In a short leaf, a band for each lane would be more merging than reading. */
    bool fits_strands =
        spacing == LEAF_LANES / WOVEN_STRANDS || end - start <= lane + WOVEN_STRANDS * spacing;
    if (fits_strands && end - start <= MOST_WOVEN_LINES * spacing &&
        !unit->plan->matrices.gathers_lines) {
        push_band(unit, start + lane, spacing, end, next, true);
        return;
    }
    push_lanes(unit, start, end, lane, 2 * spacing, start + lane + spacing);
    push_lanes(unit, start, end, lane + spacing, 2 * spacing, next);
    merge_down(unit, 1);
}

static void push_folded(struct unit *unit, int64_t start, int64_t end) {
    const struct reduce_plan *plan = unit->plan;
    int64_t width = unit->width, line_bytes = width * plan->element_bytes;
    int64_t height = (end - start) / LEAF_LANES, left = (end - start) % LEAF_LANES;
    struct totals totals = totals_at(unit, unit->depth, 0);
    struct band band = {
        unit->data + start * line_bytes, unit->end,      unit->data + (end - left) * line_bytes,
        LEAF_LANES * line_bytes,         (size_t)height, (size_t)(LEAF_LANES * width),
        (size_t)unit->first_position,    LEAF_LANES,     true};
    if (height)
        plan->kernel->band(&plan->reducer, &band, totals);
    if (left) {
        band = (struct band){band.next,
                             band.end,
                             band.next,
                             .height = 1,
                             (size_t)(left * width),
                             (size_t)(unit->first_position + height * LEAF_LANES),
                             .fresh = height == 0};
        plan->kernel->band(&plan->reducer, &band, totals);
    }
    for (int64_t half = LEAF_LANES / 2, lanes = height ? LEAF_LANES : left; half > 0; half /= 2) {
        if (lanes > half)
            plan->kernel->merge(&plan->reducer, totals, totals_at(unit, unit->depth, half * width),
                                (size_t)((lanes - half) * width), (size_t)half);
        lanes = smaller(lanes, half);
    }
    unit->depth++;
}

/* Leaves the unit's totals at the bottom of the stack. */
static void reduce_unit(struct unit *unit) {
    bool ordered = reducer_is_ordered(unit->plan->reducer);
    int64_t leaf_length = ordered ? LEAF_LENGTH : unit->length;
    for (int64_t leaves = 1, start = 0; start < unit->length; start += leaf_length, leaves++) {
        int64_t end = smaller(start + leaf_length, unit->length);
        if (unit->plan->matrices.folded)
            push_folded(unit, start, end);
        else if (ordered)
            push_lanes(unit, start, end, 0, 1, end);
        else
            push_band(unit, start, 1, end, end, false);
        merge_down(unit, __builtin_ctzll((uint64_t)leaves));
    }
    merge_down(unit, unit->depth - 1);
}

static void store_columns(const struct unit *unit, struct totals totals) {
    struct row_batch rows = {.length = (size_t)unit->plan->job->input->length,
                             .count = (size_t)unit->width};
    store_totals(unit->plan, unit->first_row, &rows, totals);
}

static struct totals node_totals(const struct unit *unit, const void *node) {
    return (struct totals){(char *)node, (char *)node + unit->plan->matrices.node_array_bytes};
}

static void join_totals(void *context, void *left, const void *right) {
    const struct unit *unit = context;
    unit->plan->kernel->merge(&unit->plan->reducer, node_totals(unit, left),
                              node_totals(unit, right), (size_t)unit->width, 0);
}

static void add_totals(struct unit *unit, struct piece piece) {
    struct reduce_plan *plan = unit->plan;
    struct totals totals = totals_at(unit, 0, 0), node = node_totals(unit, tree_take(&plan->tree));
    memcpy(node.first, totals.first, plan->matrices.node_array_bytes);
    memcpy(node.second, totals.second, plan->matrices.node_array_bytes);
    void *whole = tree_add(&plan->tree, node.first, piece, join_totals, unit);
    if (!whole)
        return;
    store_columns(unit, node_totals(unit, whole));
    tree_give_back(&plan->tree, whole);
}

static void join_partials(void *context, void *left, const void *right) {
    const struct unit *unit = context;
    struct reducer reducer = unit->plan->reducer;
    struct partial *partials = left;
    for (int64_t column = 0; column < unit->width; column++)
        partials[column] =
            partial_combine(reducer, partials[column], ((const struct partial *)right)[column]);
}

static void add_partials(struct unit *unit, struct piece piece) {
    struct reduce_plan *plan = unit->plan;
    struct totals totals = totals_at(unit, 0, 0);
    struct partial *partials = tree_take(&plan->tree);
    for (size_t column = 0; column < (size_t)unit->width; column++) {
        partials[column] =
            plan->kernel->partial(&plan->reducer, totals, column, (size_t)piece.length);
        partials[column].position =
            partial_shift(plan->reducer, partials[column], (uint64_t)piece.start).position;
    }
    partials = tree_add(&plan->tree, partials, piece, join_partials, unit);
    if (!partials)
        return;
    for (int64_t column = 0; column < unit->width; column++)
        store_partial(plan, unit->first_row + column, partials[column]);
    tree_give_back(&plan->tree, partials);
}

/* The elements of a source that lie at the end of a step's scratch. */
struct source_window {
    int64_t first, end;
};

/* Points the unit at its elements, in the input or in the window. `following` units are left in its
 * step, which are computed with it if they are small. */
static void find_elements(struct unit *unit, struct source_window *window, int64_t following) {
    const struct reduce_plan *plan = unit->plan;
    int64_t size = plan->element_bytes, room = plan->matrices.window_length;
    if (!plan->source) {
        unit->data = input_start(plan->job) + unit->start * size;
        unit->end = plan->input_end;
    } else if (room > 0) {
        char *memory = unit->scratch.memory + plan->matrices.window_start;
        int64_t length = unit->length * unit->width;
        if (unit->start + length > window->end) {
            length *= 1 + smaller(following, SMALL_UNITS_WINDOW_LENGTH / length);
            length = smaller(length, job_elements(plan->job) - unit->start);
            *window = (struct source_window){unit->start, unit->start + length};
            plan->source->write(plan->source, unit->scratch.thread,
                                (struct source_part){unit->start, length, 0}, memory);
        }
        unit->data = memory + (unit->start - window->first) * size;
        unit->end = memory + (window->end - window->first) * size;
    }
}

static void step_across(struct plan *base, int64_t step, int thread) {
    struct reduce_plan *plan = (struct reduce_plan *)base;
    const struct matrices *matrices = &plan->matrices;
    const struct job *job = plan->job;
    struct step_scratch scratch = reduce_scratch(plan, step, thread);
    struct source_window window = {0};
    int64_t first = step * matrices->units_per_step;
    int64_t end = smaller(first + matrices->units_per_step, matrices->units);
    for (int64_t index = first; index < end; index++) {
        int64_t tile = index / matrices->pieces, matrix = tile / matrices->tiles;
        int64_t column = tile % matrices->tiles * matrices->tile_width;
        struct piece piece = {matrix * matrices->width + column, index % matrices->pieces,
                              .count = matrices->pieces};
        piece.start = piece.index * matrices->piece_length;
        piece.length = smaller(matrices->piece_length, job->input->length - piece.start);
        struct unit unit = {plan,
                            matrix * job->input->outer_stride + piece.start * job->input->stride +
                                column * matrices->column_stride,
                            .length = piece.length,
                            smaller(matrices->tile_width, matrices->width - column),
                            piece.row,
                            scratch,
                            .first_position = matrices->joins_totals ? piece.start : 0};
        find_elements(&unit, &window, end - index - 1);
        reduce_unit(&unit);
        if (piece.count == 1)
            store_columns(&unit, totals_at(&unit, 0, 0));
        else if (matrices->joins_totals)
            add_totals(&unit, piece);
        else
            add_partials(&unit, piece);
    }
}

/* With no inner axis, the outer one may still be the nearer in memory, as in Fortran's order. */
static struct matrices matrices_of(const struct job *job) {
    const struct operand *input = job->input;
    struct matrices matrices = {.width = input->inner > 1 ? input->inner : input->outer,
                                .column_stride =
                                    input->inner > 1 ? input->inner_stride : input->outer_stride};
    matrices.folded = matrices.column_stride == 1 && input->stride == matrices.width &&
                      matrices.width <= MOST_FOLDED_WIDTH &&
                      input->length * matrices.width >= LEAST_FOLDED_ELEMENTS;
    return matrices;
}

bool suits_across(const struct reduce_plan *plan) {
    const struct job *job = plan->job;
    const struct operand *input = job->input;
    if (job_has(job, JOB_RAGGED) || job_rows(job) == 1 || input->length == 0)
        return false;
    if (plan->source && input->inner > 1)
        return true;
    struct matrices matrices = matrices_of(job);
    bool nearer = llabs(matrices.column_stride) < llabs(input->stride) || input->length == 1;
    bool is_tiny = input->inner == 1 && input->length <= MOST_GATHERED_LENGTH;
    return matrices.folded || (is_tiny && matrices.width >= LEAST_WIDTH) ||
           (nearer && matrices.width >= LEAST_WIDTH && (input->stride != 1 || input->length == 1));
}

static size_t totals_bytes(int64_t lanes_bytes) {
    return round_up((size_t)lanes_bytes, WORKSPACE_ALIGNMENT) + TOTALS_SLACK_BYTES;
}

/* A tile of a source is no wider than lets it compute a leaf of each column in a step. */
static void cut_tiles(struct reduce_plan *plan, int64_t step_elements) {
    struct matrices *matrices = &plan->matrices;
    int64_t widest = smaller(TILE_BYTES / plan->element_bytes,
                             2 * TILE_BYTES / (int64_t)plan->kernel->lane_bytes);
    if (plan->source) {
        int64_t length = smaller(plan->job->input->length, LEAF_LENGTH);
        widest = smaller(widest, larger(step_elements / length, LEAST_WIDTH));
    }
    matrices->tile_width = divide_up(matrices->width, divide_up(matrices->width, widest));
    if (matrices->tile_width < matrices->width)
        matrices->tile_width = (int64_t)round_up((size_t)matrices->tile_width,
                                                 widest < LINE_BYTES ? LEAST_WIDTH : LINE_BYTES);
    matrices->tile_width = smaller(matrices->tile_width, matrices->width);
    matrices->tiles = divide_up(matrices->width, matrices->tile_width);
    matrices->folded &= matrices->tiles == 1;
}

/* After the stack of totals come a gathered line, and then a window. */
static void lay_scratch(struct reduce_plan *plan, int64_t length, bool has_window) {
    struct matrices *matrices = &plan->matrices;
    int64_t size = plan->element_bytes, lanes = matrices->folded ? smaller(length, LEAF_LANES) : 1;
    matrices->array_bytes =
        totals_bytes(lanes * matrices->tile_width * (int64_t)plan->kernel->lane_bytes);
    /* One for each level of the tree over leaves, and over lanes unless those are folded. */
    int64_t bands =
        divide_up(length, LEAF_LENGTH) * (matrices->folded ? 1 : smaller(length, LEAF_LANES));
    matrices->levels =
        reducer_is_ordered(plan->reducer) ? 64 - __builtin_clzll((uint64_t)bands) + 1 : 1;
    matrices->gathers_lines = matrices->column_stride != 1 || (plan->source && !has_window);
    matrices->window_length =
        has_window ? length * matrices->tile_width + SMALL_UNITS_WINDOW_LENGTH : 0;
    size_t line_bytes = matrices->gathers_lines ? (size_t)(matrices->tile_width * size) : 0;
    matrices->window_start = 2 * (size_t)matrices->levels * matrices->array_bytes +
                             round_up(line_bytes, WORKSPACE_ALIGNMENT);
    plan->scratch_bytes = matrices->window_start + (size_t)(matrices->window_length * size);
}

akd_status plan_across(struct reduce_plan *plan, struct workspace *workspace,
                       struct failure *failure) {
    const struct job *job = plan->job;
    struct matrices *matrices = &plan->matrices;
    bool ordered = reducer_is_ordered(plan->reducer);
    *matrices = matrices_of(job);
    if (!ordered && matrices->width >= LEAST_WIDTH && job->input->length < LEAF_LENGTH)
        matrices->folded = false;

    int64_t size = plan->element_bytes, step_elements = reduce_step_length(plan);
    int64_t lane_bytes = (int64_t)plan->kernel->lane_bytes;
    cut_tiles(plan, step_elements);
    /* Such units are stretches of the source with no gaps. */
    bool has_window =
        plan->source &&
        (job->input->inner == 1 || (matrices->tiles == 1 && matrices->width <= MOST_FOLDED_WIDTH));
    step_elements = has_window ? smaller(step_elements, WINDOW_STEP_LENGTH) : step_elements;
    matrices->joins_totals = job->input->length <= TOTAL_MAX_LENGTH;
    matrices->piece_length = larger(ordered ? LEAF_LENGTH : LEAST_PIECE_LENGTH,
                                    matrices->joins_totals ? 0 : LEAST_PARTIAL_PIECE_BYTES / size);
    while (2 * matrices->piece_length * matrices->tile_width <= step_elements)
        matrices->piece_length *= 2;
    matrices->pieces = divide_up(job->input->length, matrices->piece_length);
    matrices->units = job_rows(job) / matrices->width * matrices->tiles * matrices->pieces;
    int64_t length = smaller(job->input->length, matrices->piece_length);
    int64_t unit_cost = (length + RESULT_COST) * (matrices->tile_width + LEAST_WIDTH);
    matrices->units_per_step = matrices->pieces > 1 ? 1 : larger(step_elements / unit_cost, 1);

    lay_scratch(plan, length, has_window);
    plan->plan.step = step_across;
    plan->steps = divide_up(matrices->units, matrices->units_per_step);
    if (matrices->pieces == 1)
        return AKD_OK;
    matrices->node_array_bytes = totals_bytes(matrices->tile_width * lane_bytes);
    size_t node_bytes = matrices->joins_totals
                            ? 2 * matrices->node_array_bytes
                            : (size_t)matrices->tile_width * sizeof(struct partial);
    return tree_init(&plan->tree, plan->steps, matrices->pieces, plan->threads, node_bytes,
                     workspace, failure);
}
