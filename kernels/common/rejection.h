/* Rejection sampling for top-p and min-p, as in FlashInfer: it needs no sort.
 *
 * Draw a token by the cumulative weights in index order. If the filters would drop it, they would
 * also drop every worse one, so draw again among the better ones.
 *
 * A template. Its user defines `logit_row`, with the members `best_bits` and `scale`, and:
 *
 *   logit load_logit(logit_row *, u32 index)
 *   u32 locate(logit_row *, struct token_cut, u64 place)
 *       The token at which the running sum of the weights that the cut keeps passes `place`. */
#ifndef AKD_COMMON_REJECTION_H
#define AKD_COMMON_REJECTION_H

struct rejection {
    struct token_cut cut; /* the tokens that the next round draws from */
    u64 nucleus;
    u32 round, token;
    bool passes_min_p;
};

/* `cut` is the top-k's, and keeps at least one token. */
INLINE struct rejection rejection_start(struct token_cut cut) {
    struct rejection draw;
    draw.cut = cut;
    draw.nucleus = 0;
    draw.round = draw.token = 0;
    draw.passes_min_p = false;
    return draw;
}

/* If the next round's total is below this, any number below it will do. */
INLINE u64 rejection_bound(const struct rejection *draw) {
    return draw->passes_min_p ? draw->nucleus : 0;
}

/* `total` is the weight that the draw's cut keeps. True once its token stands. */
INLINE bool rejection_round(struct rejection *draw, logit_row *row, struct sampler sampler,
                            u64 total) {
    if (draw->round == 0)
        draw->nucleus = sampler_nucleus(sampler, total);
    else if (total == 0 || total < rejection_bound(draw))
        return true;
    draw->token = locate(row, draw->cut, sampler_random(sampler, draw->round, total));
    logit bits = load_logit(row, draw->token);
    u64 weight = logit_weight(bits, row->best_bits, row->scale, true);
    draw->passes_min_p = weight >= sampler_least_weight(sampler);
    draw->cut = cut_at(logit_key(bits), draw->token);
    /* The better tokens weigh no more than all the others do. */
    return total - weight < rejection_bound(draw) || ++draw->round == SAMPLE_MAX_ROUNDS;
}

#endif
