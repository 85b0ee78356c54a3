/* Rejection sampling of one row (see common/rejection.h), in plain loops that the compiler makes of
 * vectors. A first pass notes each chunk's best, so that later ones skip the chunks below a cut. */
#include "simd/sample/sample.h"

#include "common/logit.h"

typedef struct {
    const logit *logits;
    i64 stride;
    u32 length;
    logit best_bits;
    float scale;
    struct chunk_summary *chunks;
    u64 total; /* of their weights */
    logit gathered[SAMPLE_CHUNK];
} logit_row;

INLINE logit load_logit(const logit_row *row, u32 index) {
    return row->logits[index * row->stride];
}

INLINE u32 chunk_length(const logit_row *row, u32 first) {
    return row->length - first < SAMPLE_CHUNK ? row->length - first : SAMPLE_CHUNK;
}

INLINE const logit *load_chunk(logit_row *row, u32 first) {
    if (row->stride == 1)
        return row->logits + first;
    for (u32 at = 0; at < chunk_length(row, first); at++)
        row->gathered[at] = load_logit(row, first + at);
    return row->gathered;
}

static logit find_best_key(logit_row *row) {
    logit best = 0;
    for (u32 first = 0; first < row->length; first += SAMPLE_CHUNK) {
        const logit *logits = load_chunk(row, first);
        logit own = 0;
        for (u32 at = 0, count = chunk_length(row, first); at < count; at++) {
            logit key = logit_key(logits[at]);
            own = key > own ? key : own;
        }
        row->chunks[first / SAMPLE_CHUNK] = (struct chunk_summary){.best_key = own};
        best = own > best ? own : best;
    }
    return best;
}

/* ---- Top-k ---- */

/* Counts the keys above `key`, until there are `enough`. */
static u32 count_above(logit_row *row, logit key, u32 enough) {
    u32 found = 0;
    for (u32 first = 0; first < row->length && found < enough; first += SAMPLE_CHUNK) {
        if (row->chunks[first / SAMPLE_CHUNK].best_key <= key)
            continue;
        const logit *logits = load_chunk(row, first);
        logit own = 0;
        for (u32 at = 0, count = chunk_length(row, first); at < count; at++)
            own = (logit)(own + (logit_key(logits[at]) > key));
        found += (u32)own;
    }
    return found;
}

/* Finds the k-th best key by bisection, and then the last of its ties that is kept. */
static struct token_cut find_top_k(logit_row *row, logit best_key, u32 k) {
    logit key = 0;
    for (logit high = best_key; key < high;) {
        logit middle = (logit)(key + (high - key) / 2);
        if (count_above(row, middle, k) < k)
            high = middle;
        else
            key = (logit)(middle + 1);
    }
    u32 end = 0;
    for (u32 kept = key ? count_above(row, key, k) : k; kept < k && end < row->length;)
        if (row->chunks[end / SAMPLE_CHUNK].best_key < key)
            end += SAMPLE_CHUNK;
        else
            kept += logit_key(load_logit(row, end++)) == key;
    return cut_at(key, end);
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
static u64 weigh(logit_row *row, struct token_cut cut, u64 bound) {
    for (u32 first = 0; first < row->length && row->total >= bound; first += SAMPLE_CHUNK) {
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
    }
    return row->total;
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

static i64 sample(const void *logits, i64 stride, u32 length, struct sampler sampler,
                  struct chunk_summary *chunks) {
    logit_row row;
    row.logits = logits, row.stride = stride, row.length = length, row.chunks = chunks,
    row.total = 0;
    logit best_key = find_best_key(&row);
    if (best_key == 0)
        return -1;
    row.best_bits = logit_of_key(best_key);
    row.scale = sampler_scale(sampler);
    u32 k = (u32)sampler_count(sampler, length);
    return draw_token(&row, sampler, k < length ? find_top_k(&row, best_key, k) : cut_at(0, 0));
}

const struct sample_kernel SIMD_NAME(sample) = {sample};
