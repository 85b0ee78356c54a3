/* Decoupled look-back: how a tile learns the row's total before it, while earlier tiles still run.
 *
 * A tile publishes its own total at once, and the row's so far when it knows that. Each thread
 * watches one of the nearest earlier tiles, until one of those has the row's total. One thread then
 * adds the tiles after it from left to right, so the bits do not depend on which tile that was.
 *
 * Each word of a status has 32 bits of the total beside the state. A status whose words agree on
 * the state is whole, so neither side needs a fence. */
#ifndef AKD_DEVICE_SCAN_LOOK_BACK_H
#define AKD_DEVICE_SCAN_LOOK_BACK_H

#define STATUS_WORDS SCAN_STATUS_WORDS(FLOATS)
#define STATE_EMPTY 0U
#define STATE_OWN 1U       /* the tile's own total */
#define STATE_INCLUSIVE 2U /* the row's, up to and with the tile */

/* Totals that are loaded ahead of their additions. At an H100's bandwidth a tile comes every 19
 * clocks, which is less than one load from shared memory takes. */
#define ADDED_TOGETHER 8

INLINE void publish(GLOBAL u64 *status, u32 state, struct scan_total total) {
    UNROLL
    for (u32 at = 0; at < STATUS_WORDS; at++) {
        u32 part = (u32)((at < 2 ? total.value : total.extra) >> at % 2 * 32);
        store_relaxed_64(status + at, (u64)state << 32 | part);
    }
}

/* Waits for a status, and returns its state. */
INLINE u32 await_status(GLOBAL const u64 *status, struct scan_total *total) {
    for (;;) {
        u32 state = STATE_OWN | STATE_INCLUSIVE;
        u64 parts[4] = {0, 0, 0, 0};
        UNROLL
        for (u32 at = 0; at < STATUS_WORDS; at++) {
            u64 word = load_relaxed_64(status + at);
            state &= (u32)(word >> 32);
            parts[at] = (u32)word;
        }
        total->value = parts[1] << 32 | parts[0];
        total->extra = parts[3] << 32 | parts[2];
        if (state != STATE_EMPTY)
            return state;
    }
}

/* The row's total up to and with the tile `nearest` + 1 places back, plus each tile since. */
INLINE struct partial add_earlier(SHARED const struct scan_total *earlier, struct reducer reducer,
                                  u32 nearest) {
    struct partial total = unpack(reducer, earlier[nearest]);
    NO_UNROLL
    for (u32 batch = (nearest + ADDED_TOGETHER - 1) / ADDED_TOGETHER; batch > 0; batch--) {
        UNROLL_IF_SUM
        for (u32 turn = 1; turn <= ADDED_TOGETHER; turn++) {
            u32 at = batch * ADDED_TOGETHER - turn;
            struct partial next = unpack(reducer, earlier[at]);
            total =
                partial_combine(reducer, total, at < nearest ? next : partial_identity(reducer));
        }
    }
    return total;
}

/* `status` is this tile's, and follows those of the row's earlier ones. The row's total up to and
 * with the tile is left in `shared->inclusive`. */
INLINE struct partial look_back(SHARED struct scan_shared *shared, struct reducer reducer, u32 tile,
                                struct partial start, GLOBAL u64 *status) {
    u32 self = thread_index(), nearest;
    if (self == THREADS - 1) {
        shared->inclusive = pack(reducer, tile_total(shared, reducer));
        publish(status, STATE_OWN, shared->inclusive);
    }
    do {
        /* Before the first tile there is only the row's start. */
        struct scan_total total = pack(reducer, start);
        u32 state = STATE_INCLUSIVE;
        if (self < tile)
            state = await_status(status - (self + 1) * STATUS_WORDS, &total);
        shared->earlier[self] = total;
        nearest =
            block_reduce_32(&shared->scratch, COMBINE_MIN, state == STATE_INCLUSIVE ? self : ~0U);
    } while (nearest == ~0U);
    if (self == THREADS - 1) {
        struct partial before = add_earlier(shared->earlier, reducer, nearest);
        struct partial own = unpack(reducer, shared->inclusive);
        shared->inclusive = pack(reducer, partial_combine(reducer, before, own));
        publish(status, STATE_INCLUSIVE, shared->inclusive);
        shared->before = pack(reducer, before);
    }
    block_barrier();
    return unpack(reducer, shared->before);
}

#endif
