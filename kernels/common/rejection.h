/* Rejection sampling for top-p and min-p, as in FlashInfer: it needs no sort.
 *
 * Draw a token by the cumulative weights in index order. If the filters would drop it, they would
 * also drop every worse one, so draw again among the better ones.
 *
 * A template. Its user defines `logit_row`, with the members `best_bits` and `scale`, and:
 *
 *   logit load_logit(logit_row *, u32 index)
 *   u64 weigh(logit_row *, struct token_cut, u64 bound)
 *       The total weight that the cut keeps. If that is below `bound`, any number below it will do.
 *   u32 locate(logit_row *, struct token_cut, u64 place)
 *       After `weigh`: the token at which the running sum of weights passes `place`. */
#ifndef AKD_COMMON_REJECTION_H
#define AKD_COMMON_REJECTION_H

/* `cut` is the top-k's, and keeps at least one token. */
INLINE u32 draw_token(logit_row *row, struct sampler sampler, struct token_cut cut) {
    u64 least_weight = sampler_least_weight(sampler), nucleus = 0;
    u32 token = 0;
    bool passes_min_p = false;
    for (u32 round = 0; round < SAMPLE_MAX_ROUNDS; round++) {
        u64 total = weigh(row, cut, passes_min_p ? nucleus : 0);
        if (round == 0)
            nucleus = sampler_nucleus(sampler, total);
        else if (total == 0 || (passes_min_p && total < nucleus))
            break;
        token = locate(row, cut, sampler_random(sampler, round, total));
        logit bits = load_logit(row, token);
        u64 weight = logit_weight(bits, row->best_bits, row->scale, true);
        passes_min_p = weight >= least_weight;
        /* The better tokens weigh no more than all the others do. */
        if (passes_min_p && total - weight < nucleus)
            break;
        cut = cut_at(logit_key(bits), token);
    }
    return token;
}

#endif
