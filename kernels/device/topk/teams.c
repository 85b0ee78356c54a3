/* Partial selection sort (Knuth, TAOCP 5.2.3), for the top few of short rows. A team of threads
 * holds a row in registers, and takes out its lowest item k times. A warp has several teams, or
 * where rows interleave, a member of each of several. */
#define RESIDENT_BLOCKS (1024 / THREADS)

#include "device/topk/winners.h"

#include "device/reduce/coordinates.h"

#define MEMBER_ITEMS TEAM_ITEMS(KEY_BITS)

struct team_shared {
    struct exchange_space exchange;
    struct ragged_row rows[THREADS];
};

/* A member's elements: those at its own index and then a team's size apart. */
struct member_keys {
    word keys[MEMBER_ITEMS];
    u32 held; /* a bit for each that is there and not yet taken */
};

INLINE struct member_keys load_keys(struct source row, u32 member, u32 member_bits) {
    struct member_keys own;
    own.held = 0;
    UNROLL
    for (u32 turn = 0; turn < MEMBER_ITEMS; turn++) {
        u32 at = (turn << member_bits) + member;
        own.keys[turn] = at < row.length ? source_element(row, at) : 0;
        own.held |= at < row.length ? 1U << turn : 0;
    }
    UNROLL
    for (u32 turn = 0; turn < MEMBER_ITEMS; turn++)
        own.keys[turn] = source_key(row, own.keys[turn]);
    return own;
}

INLINE struct item team_lowest(SHARED struct exchange_space *exchange, struct row_layout layout,
                               struct item item) {
    NO_UNROLL
    for (u32 bit = 0; bit < layout.member_bits; bit++) {
        u64 words[2] = {(u64)item.key << (64 - KEY_BITS), item.tag};
        words[0] |= KEY_BITS == 32 ? item.tag : 0;
        shuffle_exchange(exchange, words, KEY_BITS / 32, 1U << (layout.column_bits + bit));
        struct item other = item_of(top_word(words[0]), (u32)words[KEY_BITS / 64]);
        item = item_select(item_before(other, item), other, item);
    }
    return item;
}

/* Gives item_last() once the row has no more. */
INLINE struct item take_lowest(SHARED struct exchange_space *exchange, struct row_layout layout,
                               u32 member, struct member_keys *own) {
    word key = WORD_MAX;
    u32 chosen = 0;
    UNROLL
    for (u32 turn = MEMBER_ITEMS; turn > 0; turn--) {
        bool is_lower = (own->held >> (turn - 1) & 1) && own->keys[turn - 1] <= key;
        key = is_lower ? own->keys[turn - 1] : key;
        chosen = is_lower ? turn - 1 : chosen;
    }
    u32 tag = own->held ? (chosen << layout.member_bits) + member : item_last().tag;
    struct item lowest = team_lowest(exchange, layout, item_of(key, tag));
    own->held &= lowest.tag == tag ? ~(1U << chosen) : ~0U;
    return lowest;
}

/* Leaves only the winners, to be taken in their input order. */
INLINE void discard_losers(SHARED struct exchange_space *exchange, struct row_layout layout,
                           u32 member, u32 wanted, struct member_keys *own) {
    u32 loaded = own->held;
    NO_UNROLL
    for (u32 rank = 0; rank < wanted; rank++)
        take_lowest(exchange, layout, member, own);
    own->held ^= loaded;
    UNROLL
    for (u32 turn = 0; turn < MEMBER_ITEMS; turn++)
        own->keys[turn] = NO_KEY;
}

KERNEL(select_in_teams, struct team_shared, ROW_PARAMETERS, VALUE(struct topk_job, job),
       OPERAND_PARAMETERS, VALUE(struct row_layout, layout)) {
    struct topk_operands operands = {input, ids, values, indices};
    struct thread_coordinates self = coordinates_of(layout, rows, block_index());
    struct row_place place =
        row_share(shared->rows + self.row_in_block, self.leads, rows, offsets, row_list, self.slot);
    struct member_keys own =
        load_keys(row_source(job, rows, place, input), self.member, layout.member_bits);
    if (job.is_unsorted)
        discard_losers(&shared->exchange, layout, self.member, job.wanted, &own);

    /* Members keep the winners in turn, and write them side by side. */
    u32 last_member = (1U << layout.member_bits) - 1;
    struct item winner = item_last();
    NO_UNROLL
    for (u32 rank = 0; rank < job.wanted; rank++) {
        struct item lowest = take_lowest(&shared->exchange, layout, self.member, &own);
        u32 keeper = rank & last_member;
        winner = item_select(keeper == self.member, lowest, winner);
        bool is_due = keeper == last_member || rank + 1 == job.wanted;
        if (is_due && self.member <= keeper && self.slot < rows.count)
            write_winner(job, rows, place, operands, rank - keeper + self.member, winner);
    }
}
