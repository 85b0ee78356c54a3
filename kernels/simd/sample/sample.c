/* Rejection sampling of one row (see common/rejection.h), in plain loops that the compiler makes of
 * vectors. A first pass notes each chunk's best, so that later ones skip the chunks below a cut.
 *
 * A pass stops when the budget is spent, and the next call goes on from there. It gives true once
 * it is complete. */
#include "simd/sample/sample.h"

#include "common/logit.h"

/* Beside 1 for each logit that a pass reads. */
enum {
    CHUNK_COST = 8, /* even if it is skipped */
    WEIGHT_COST = 2,
    TIE_COST = 4
};

typedef struct {
    const logit *logits;
    i64 stride;
    u32 length;
    logit best_bits;
    float scale;
    struct chunk_summary *chunks;
    u64 total; /* of their weights */
    u32 next;  /* where the pass under way goes on */
    u32 found; /* what it has counted */
    i64 budget;
    logit gathered[SAMPLE_CHUNK];
} logit_row;

INLINE logit load_logit(const logit_row *row, u32 index) {
    return row->logits[index * row->stride];
}

INLINE u32 chunk_length(const logit_row *row, u32 first) {
    return row->length - first < SAMPLE_CHUNK ? row->length - first : SAMPLE_CHUNK;
}

INLINE const logit *load_chunk(logit_row *row, u32 first) {
    row->budget -= chunk_length(row, first);
    if (row->stride == 1)
        return row->logits + first;
    for (u32 at = 0; at < chunk_length(row, first); at++)
        row->gathered[at] = load_logit(row, first + at);
    return row->gathered;
}

INLINE bool may_go_on(logit_row *row) {
    row->budget -= CHUNK_COST;
    return row->next < row->length && row->budget > 0;
}

INLINE bool end_pass(logit_row *row, bool ends_early) {
    bool is_complete = ends_early || row->next >= row->length;
    row->next = is_complete ? 0 : row->next;
    return is_complete;
}

static bool find_best_key(logit_row *row, logit *best) {
    for (; may_go_on(row); row->next += SAMPLE_CHUNK) {
        const logit *logits = load_chunk(row, row->next);
        logit own = 0;
        for (u32 at = 0, count = chunk_length(row, row->next); at < count; at++) {
            logit key = logit_key(logits[at]);
            own = key > own ? key : own;
        }
        row->chunks[row->next / SAMPLE_CHUNK] = (struct chunk_summary){.best_key = own};
        *best = own > *best ? own : *best;
    }
    return end_pass(row, false);
}

/* ---- Top-k ---- */

/* Counts the keys above `key`, until there are `enough`. */
static bool count_above(logit_row *row, logit key, u32 enough) {
    row->found = row->next ? row->found : 0;
    for (; row->found < enough && may_go_on(row); row->next += SAMPLE_CHUNK) {
        if (row->chunks[row->next / SAMPLE_CHUNK].best_key <= key)
            continue;
        const logit *logits = load_chunk(row, row->next);
        logit own = 0;
        for (u32 at = 0, count = chunk_length(row, row->next); at < count; at++)
            own = (logit)(own + (logit_key(logits[at]) > key));
        row->found += (u32)own;
    }
    return end_pass(row, row->found >= enough);
}

/* Adds the ties with `key` to that count, until there are `enough`. `end` is past the last. */
static bool count_ties(logit_row *row, logit key, u32 enough, u32 *end) {
    u32 at = row->next, found = row->found;
    for (; found < enough && may_go_on(row); row->next = at) {
        u32 stop = at + chunk_length(row, at);
        if (row->chunks[at / SAMPLE_CHUNK].best_key < key)
            at = stop;
        row->budget -= TIE_COST * (i64)(stop - at);
        while (found < enough && at < stop)
            found += logit_key(load_logit(row, at++)) == key;
    }
    row->found = found;
    *end = at;
    return end_pass(row, found >= enough);
}

/* ---- The draw ---- */

/* Comparing values, not keys, keeps the loop's lanes at one width until the weights. */
INLINE u64 weigh_above(const logit_row *row, const logit *logits, u32 count, logit key) {
    const logit best_bits = row->best_bits, limit = logit_of_key(key);
    const float scale = row->scale;
    u64 total = 0;
    for (u32 at = 0; at < count; at++)
        total += logit_weight(logits[at], best_bits, scale,
                              logit_value(logits[at]) > logit_value(limit));
    return total;
}

/* Each chunk's new weight replaces its last, which was no less. */
static bool weigh(logit_row *row, struct token_cut cut, u64 bound) {
    for (; row->total >= bound && may_go_on(row); row->next += SAMPLE_CHUNK) {
        const u32 first = row->next;
        struct chunk_summary *chunk = &row->chunks[first / SAMPLE_CHUNK];
        row->total -= chunk->weight;
        chunk->weight = 0;
        if (!cut_keeps(cut, (logit)chunk->best_key, first))
            continue;
        const logit *logits = load_chunk(row, first);
        u32 count = chunk_length(row, first), with_ties = cut.end > first ? cut.end - first : 0;
        with_ties = with_ties < count ? with_ties : count;
        chunk->weight = weigh_above(row, logits, with_ties, (logit)(cut.key - 1)) +
                        weigh_above(row, logits + with_ties, count - with_ties, cut.key);
        row->total += chunk->weight;
        row->budget -= WEIGHT_COST * (i64)count;
    }
    return end_pass(row, row->total < bound);
}

/* It stays within the row even if a client has changed the logits since they were weighed. */
static u32 locate(logit_row *row, struct token_cut cut, u64 place) {
    u32 first = 0;
    for (; row->length - first > SAMPLE_CHUNK && place >= row->chunks[first / SAMPLE_CHUNK].weight;
         first += SAMPLE_CHUNK)
        place -= row->chunks[first / SAMPLE_CHUNK].weight;
    const logit *logits = load_chunk(row, first), best_bits = row->best_bits;
    const float scale = row->scale;
    u64 weights[SAMPLE_CHUNK];
    u32 count = chunk_length(row, first), at = 0;
    for (u32 each = 0; each < count; each++)
        weights[each] = logit_weight(logits[each], best_bits, scale, true);
    for (; at + 1 < count; at++) {
        u64 weight = cut_keeps(cut, logit_key(logits[at]), first + at) ? weights[at] : 0;
        if (place < weight)
            break;
        place -= weight;
    }
    return first + at;
}

#include "common/rejection.h"

struct row_draw {
    enum {
        FINDING_BEST,
        BISECTING, /* for the k-th best key */
        COUNTING_BETTER,
        COUNTING_TIES,
        WEIGHING,
        DRAWN
    } stage;
    struct sampler sampler;
    u32 k;
    logit low_key, high_key;
    struct rejection rejection;
    logit_row row;
    struct chunk_summary chunks[];
};

static void start(void *memory, const void *logits, i64 stride, u32 length,
                  struct sampler sampler) {
    struct row_draw *draw = memory;
    logit_row *row = &draw->row;
    row->logits = logits, row->stride = stride, row->length = length, row->chunks = draw->chunks;
    row->scale = sampler_scale(sampler), row->total = 0, row->next = row->found = 0;
    draw->stage = FINDING_BEST, draw->sampler = sampler, draw->low_key = draw->high_key = 0;
    draw->k = (u32)sampler_count(sampler, length);
    draw->rejection = rejection_start(cut_at(0, 0));
}

static void bisect(struct row_draw *draw) {
    logit middle = (logit)(draw->low_key + (draw->high_key - draw->low_key) / 2);
    if (!count_above(&draw->row, middle, draw->k))
        return;
    if (draw->row.found < draw->k)
        draw->high_key = middle;
    else
        draw->low_key = (logit)(middle + 1);
    draw->rejection.cut.key = draw->low_key;
    if (draw->low_key == draw->high_key)
        draw->stage = draw->low_key ? COUNTING_BETTER : WEIGHING;
}

static i64 resume(void *memory, i64 *budget) {
    struct row_draw *draw = memory;
    struct rejection *rejection = &draw->rejection;
    logit_row *row = &draw->row;
    row->budget = *budget;
    if (draw->stage == FINDING_BEST && find_best_key(row, &draw->high_key)) {
        *budget = row->budget;
        if (draw->high_key == 0)
            return -1;
        row->best_bits = logit_of_key(draw->high_key);
        draw->stage = draw->k < row->length ? BISECTING : WEIGHING;
    }
    while (draw->stage == BISECTING && row->budget > 0)
        bisect(draw);
    if (draw->stage == COUNTING_BETTER && count_above(row, draw->low_key, draw->k))
        draw->stage = COUNTING_TIES;
    if (draw->stage == COUNTING_TIES &&
        count_ties(row, draw->low_key, draw->k, &rejection->cut.end))
        draw->stage = WEIGHING;
    while (draw->stage == WEIGHING && weigh(row, rejection->cut, rejection_bound(rejection)))
        draw->stage = rejection_round(rejection, row, draw->sampler, row->total) ? DRAWN : WEIGHING;
    *budget = row->budget;
    return draw->stage == DRAWN ? (i64)rejection->token : SAMPLE_UNFINISHED;
}

const struct sample_kernel SIMD_NAME(sample) = {sizeof(struct row_draw), start, resume};
