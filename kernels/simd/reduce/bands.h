/* The loops that go across rows, for walks.h: a few lines of a matrix at a time are absorbed into
 * an array of totals. */

enum {
    /* The lines that are read at once. With fewer streams, memory gives less. */
    BAND_LINES = 8,
    BAND_PREFETCH_BYTES = STREAM_PREFETCH_BYTES / BAND_LINES,
    WOVEN_PREFETCH_BYTES = 512,
    /* Vectors of totals that share the work of stepping from line to line. */
    ABREAST = PACK_LANES > VEC_LANES ? 2 : 1,
};

_Static_assert(BAND_LINES <= 2 * SETTLE_INTERVAL, "totals settle once on the way, and at the end");

INLINE struct lanes load_totals(reduce_setup setup, struct totals totals, size_t at) {
    return (struct lanes){vec_load(firsts(totals) + at),
                          uses_second(setup) ? vec_load(seconds(totals) + at) : (vec){0}};
}

INLINE void store_totals(reduce_setup setup, struct totals totals, size_t at, struct lanes lanes) {
    vec_store(totals.first + at * sizeof(key_word), lanes.first);
    if (uses_second(setup))
        vec_store(totals.second + at * sizeof(key_word), lanes.second);
}

INLINE const element *band_at(struct band band, size_t line, size_t column) {
    return (const element *)address_after(band.data, (i64)line * band.stride_bytes +
                                                         (i64)(column * sizeof(element)));
}

INLINE vec band_positions(struct band band, size_t line) {
    return vec_splat((key_word)(band.first_position + line * band.position_step));
}

INLINE struct lanes totals_so_far(reduce_setup setup, struct band band, struct totals totals,
                                  size_t column) {
    return band.fresh ? identity(setup) : load_totals(setup, totals, column);
}

#ifdef COUNTS
INLINE void count_columns(reduce_setup setup, struct band band, struct totals totals,
                          size_t first) {
    element counts[PACK_LANES];
    pack sums = {0};
    UNROLLED for (size_t line = 0; line < BAND_LINES; line++) {
        if (line > 0 && line >= band.height)
            break;
        sums = add_counts(setup, sums, pack_load(band_at(band, line, first), PACK_LANES));
    }
    vec_store(counts, (vec)sums);
    UNROLLED for (size_t at = 0; at < PACK_LANES; at += VEC_LANES) {
        struct lanes lanes = totals_so_far(setup, band, totals, first + at);
        lanes.first += pack_widen(pack_load(counts + at, VEC_LANES));
        store_totals(setup, totals, first + at, lanes);
    }
}
#endif

/* A pack's worth of columns, from up to BAND_LINES lines. */
INLINE void absorb_columns(reduce_setup setup, struct band band, struct totals totals,
                           size_t first) {
#ifdef COUNTS
    if (only_counts(setup))
        return count_columns(setup, band, totals, first);
#endif
#ifdef SKIMS
    struct skim skim = empty_skim();
    UNROLLED for (size_t line = 0; line < BAND_LINES; line++) if (line < band.height) skim =
        skim_pack(setup, skim, pack_load(band_at(band, line, first), PACK_LANES));
    pack stand_in = skim.stand_in;
    if (skim_holds(setup, skim)) {
        band.data = address_after(&stand_in, -(i64)(first * sizeof(element)));
        band.height = 1;
    }
#endif
#pragma GCC unroll 1
    for (size_t column = first; column < first + PACK_LANES; column += ABREAST * VEC_LANES) {
        struct chains all, *chains = &all;
        UNROLLED for (size_t at = 0; at < ABREAST; at++)
            set_chain(chains, at, totals_so_far(setup, band, totals, column + at * VEC_LANES));
        UNROLLED for (size_t line = 0; line < BAND_LINES; line++) {
            if (line > 0 && line >= band.height)
                break;
            UNROLLED for (size_t at = 0; at < ABREAST; at++) {
                if (line == SETTLE_INTERVAL)
                    set_chain(chains, at, settle(chain_at(chains, at)));
                pack elements = pack_load(band_at(band, line, column + at * VEC_LANES), VEC_LANES);
                set_chain(
                    chains, at,
                    absorb(setup, chain_at(chains, at), elements, band_positions(band, line)));
            }
        }
        UNROLLED for (size_t at = 0; at < ABREAST; at++)
            store_totals(setup, totals, column + at * VEC_LANES, settle(chain_at(chains, at)));
    }
}

INLINE pack load_at_edge(reduce_setup setup, struct band band, size_t line, size_t column) {
    size_t count = band.width - column < VEC_LANES ? band.width - column : VEC_LANES;
    return pack_load_first(band_at(band, line, column), VEC_LANES, count, setup.pad, band.end);
}

/* The columns from `first` on, which are fewer than a pack. */
INLINE void absorb_edge(reduce_setup setup, struct band band, struct totals totals, size_t first) {
    for (size_t column = first; column < band.width; column += VEC_LANES) {
        struct lanes lanes = totals_so_far(setup, band, totals, column);
#pragma GCC unroll 1
        for (size_t line = 0; line < band.height; line++)
            lanes = settle(absorb(setup, lanes, load_at_edge(setup, band, line, column),
                                  band_positions(band, line)));
        store_totals(setup, totals, column, lanes);
    }
}

/* Near a line's end, prefetches move on to the start of the line that lies `next_bytes` further. */
INLINE i64 prefetch_distance(struct band band, size_t column, i64 next_bytes) {
    i64 line_bytes = (i64)(band.width * sizeof(element));
    i64 ahead = BAND_PREFETCH_BYTES < line_bytes ? BAND_PREFETCH_BYTES : line_bytes;
    return (i64)(column * sizeof(element)) + ahead < line_bytes ? ahead
                                                                : ahead + next_bytes - line_bytes;
}

INLINE i64 bytes_to_next(struct band band) {
    return (i64)((uintptr_t)band.next - (uintptr_t)band.data);
}

/* The whole packs of up to BAND_LINES lines. */
INLINE void absorb_lines(reduce_setup setup, struct band band, size_t height,
                         struct totals totals) {
    band.height = height;
#pragma GCC unroll 1
    for (size_t column = 0; column + PACK_LANES <= band.width; column += PACK_LANES) {
        i64 distance = prefetch_distance(band, column, bytes_to_next(band));
        UNROLLED for (size_t line = 0; line < BAND_LINES; line++) {
            if (column % LINE_LENGTH != 0 || line >= band.height)
                break;
            prefetch_to_read(band_at(band, line, column), distance);
        }
        absorb_columns(setup, band, totals, column);
    }
}

INLINE void walk_band(reduce_setup setup, struct band band, struct totals totals) {
    for (size_t line = 0; line < band.height; line += BAND_LINES) {
        struct band few = band;
        few.data += (i64)line * band.stride_bytes;
        few.height = band.height - line < BAND_LINES ? band.height - line : BAND_LINES;
        few.first_position += line * band.position_step;
        few.fresh &= line == 0;
        if (line + BAND_LINES < band.height)
            few.next = few.data + BAND_LINES * band.stride_bytes;
        /* Unless widening dwarfs them, the usual height gets loops with no tests of it. */
        if (PACK_LANES <= 2 * VEC_LANES && few.height == BAND_LINES)
            absorb_lines(setup, few, BAND_LINES, totals);
        else
            absorb_lines(setup, few, few.height, totals);
        absorb_edge(setup, few, totals, few.width - few.width % PACK_LANES);
    }
}

#ifdef ORDERED

_Static_assert(MOST_WOVEN_LINES <= SETTLE_INTERVAL * WOVEN_STRANDS, "a strand settles once");

INLINE struct lanes weave_columns(reduce_setup setup, struct band band, size_t column, bool whole) {
    struct chains all, *strands = &all;
    UNROLLED for (size_t at = 0; at < WOVEN_STRANDS; at++) set_chain(strands, at, identity(setup));
    const char *from = (const char *)band_at(band, 0, column);
#pragma GCC unroll 1
    for (size_t line = 0; line < band.height; line += WOVEN_STRANDS) {
        UNROLLED for (size_t at = 0; at < WOVEN_STRANDS; at++) {
            if (at > 0 && line + at >= band.height)
                break;
            prefetch_to_read(from, WOVEN_PREFETCH_BYTES);
            pack elements = whole ? pack_load((const element *)from, VEC_LANES)
                                  : load_at_edge(setup, band, line + at, column);
            set_chain(strands, at, absorb(setup, chain_at(strands, at), elements, vec_splat(0)));
            from = address_after(from, band.stride_bytes);
        }
    }
    if (band.height > SETTLE_INTERVAL)
        settle_chains(strands, WOVEN_STRANDS);
    return settle(fold_chains(setup, strands, WOVEN_STRANDS));
}

INLINE void walk_weave(reduce_setup setup, struct band band, struct totals totals) {
    size_t column = 0;
#pragma GCC unroll 1
    for (; column + VEC_LANES <= band.width; column += VEC_LANES)
        store_totals(setup, totals, column, weave_columns(setup, band, column, true));
    if (column < band.width)
        store_totals(setup, totals, column, weave_columns(setup, band, column, false));
}

static void weave(const struct reducer *reducer, const struct band *band, struct totals totals) {
    if (mode_of(reducer))
        walk_weave(setup_of(reducer, 1), *band, totals);
    else
        walk_weave(setup_of(reducer, 0), *band, totals);
}

#endif
