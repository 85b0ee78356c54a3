/* A leaf whose keys repeat, so that only the different ones need sorting. A sample of the keys
 * shows it. A few frequent keys are set aside by comparison, and many are counted in a hash table.
 * For leaf.c. */
#ifndef AKD_SORT_REPEATS_H
#define AKD_SORT_REPEATS_H

#include "simd/sort/classifier.h"
#include "simd/sort/set_aside.h"
#include "simd/sort/sorter.h"

enum {
    /* Where keys repeat enough to be hashed, a sample this large has a few pairs that are equal. */
    KEYS_PER_PROBE = 128,
    MAX_PROBES = 256,
    /* With so many copies of each key, the small buckets of an interpolation sort overflow. */
    CROWDING_COPIES = 4,
    /* A pass that sets keys aside pays if it takes one key in this many... */
    ASIDE_RARITY = KEY_BITS < 32 ? 2 : 4,
    /* ...and a sample's commonest keys overstate their share by about this many copies each. */
    CHANCE_COPIES = 1,
    MAX_ASIDE = 8 * PIVOTS_PER_PASS,
    /* Hashing pays from about this many copies of each key. */
    HASHED_COPIES = KEY_BITS < 64 && VEC_BYTES == 64 ? 32 : 16,
    /* The table takes keys down to this many, in case the sample promised too much. */
    LEAST_HASHED_COPIES = HASHED_COPIES / 2,
    MAX_SLOT_BITS = 16,
    /* Vector code finds the slots of a batch, and then scalar code counts its keys. */
    HASHED_BATCH = 256,
};

struct probed_keys {
    key_word lowest, median, highest; /* but for a few at each end, which may be outliers */
    /* The different keys in order, or none if none repeats. */
    u64 keys[MAX_PROBES];
    u16 copies[MAX_PROBES];
    size_t count, probes;
    size_t mean_copies; /* of a key in the whole leaf, or fewer */
};

static void probe_keys(const struct leaf_sorter *sorter, struct probed_keys *probed) {
    size_t probes = sorter->count / KEYS_PER_PROBE, count = 0;
    probes = probes < PROBE_COUNT ? PROBE_COUNT : probes < MAX_PROBES ? probes : MAX_PROBES;
    network_word *sample = sorter->words;
    for (u32 at = 0, part = (u32)(sorter->count / probes); at < probes; at++)
        sample[at] = probe(sorter, at, part);
    KEY_NETWORK.sort(sample, probes);
    size_t repeats = 0;
    for (size_t at = 1; at < probes; at++)
        repeats += sample[at] == sample[at - 1];
    for (size_t at = 0, start = 0; repeats > 0 && at < probes; at++) {
        bool is_last = at + 1 == probes || sample[at + 1] != sample[at];
        probed->keys[count] = sample[at];
        probed->copies[count] = (u16)(at + 1 - start);
        count += is_last;
        start = is_last ? at + 1 : start;
    }
    probed->lowest = (key_word)sample[probes / PROBE_COUNT];
    probed->median = (key_word)sample[probes / 2];
    probed->highest = (key_word)sample[probes - 1 - probes / PROBE_COUNT];
    probed->count = count;
    probed->probes = probes;
    /* A sample of p among d different keys has about p² / 2d repeats. One may be chance. */
    probed->mean_copies = repeats > 1 ? 2 * repeats * sorter->count / (probes * probes) : 0;
    sorter->leaf->repetitive |= probed->mean_copies >= CROWDING_COPIES;
}

/* Delivers so many copies of each key. */
static void deliver_copies(struct sort_leaf *leaf, const key_word *keys, const u32 *copies,
                           size_t count) {
    _Alignas(VEC_BYTES) key_word room[PIECE_COUNT + 2 * VEC_LANES];
    size_t held = 0;
    for (size_t index = 0; index < count; index++) {
        vec key = vec_splat(keys[index]);
        for (size_t left = copies[index], part; left > 0; left -= part) {
            part = left < PIECE_COUNT - held ? left : PIECE_COUNT - held;
            for (size_t at = 0; at < part; at += 2 * VEC_LANES) {
                vec_store(room + held + at, key);
                vec_store(room + held + at + VEC_LANES, key);
            }
            if ((held += part) == PIECE_COUNT) {
                leaf->deliver(leaf, room, held);
                held = 0;
            }
        }
    }
    if (held)
        leaf->deliver(leaf, room, held);
}

/* ---- A few frequent keys ---- */

/* What is left of a leaf. As that is delivered, the keys that were set aside go in between. */
struct leaf_rest {
    struct sort_leaf leaf;
    struct sort_leaf *whole;
    key_word keys[MAX_ASIDE]; /* in order */
    u32 copies[MAX_ASIDE];
    size_t count, delivered;
};

static void deliver_aside(struct leaf_rest *rest, size_t end) {
    deliver_copies(rest->whole, rest->keys + rest->delivered, rest->copies + rest->delivered,
                   end - rest->delivered);
    rest->delivered = end;
}

static void deliver_rest(struct sort_leaf *leaf, const void *piece, size_t count) {
    struct leaf_rest *rest = (struct leaf_rest *)leaf;
    const key_word *keys = piece;
    for (size_t part; count > 0; keys += part, count -= part) {
        size_t end = rest->delivered;
        while (end < rest->count && rest->keys[end] < keys[0])
            end++;
        deliver_aside(rest, end);
        part = count;
        if (end < rest->count && rest->keys[end] < keys[count - 1]) {
            part = 1;
            for (size_t left = count; left > 1; left -= left / 2)
                part += keys[part - 1 + left / 2] < rest->keys[end] ? left / 2 : 0;
        }
        rest->whole->deliver(rest->whole, keys, part);
    }
}

static void note_aside(struct leaf_rest *rest, key_word key, u32 copies) {
    size_t at = rest->count++;
    for (; at > 0 && rest->keys[at - 1] > key; at--) {
        rest->keys[at] = rest->keys[at - 1];
        rest->copies[at] = rest->copies[at - 1];
    }
    rest->keys[at] = key;
    rest->copies[at] = copies;
}

/* Takes the commonest keys out of the sample, and returns their copies there. If it has too few,
 * the first is listed again. */
static size_t take_commonest(struct probed_keys *probed, u64 *pivots) {
    size_t total = 0;
    for (int pivot = 0; pivot < PIVOTS_PER_PASS; pivot++) {
        u32 best = 0;
        for (u32 at = 0; at < probed->count; at++) {
            u32 rank = probed->copies[at] * (u32)MAX_PROBES + at;
            best = rank > best ? rank : best;
        }
        pivots[pivot] = best < MAX_PROBES ? pivots[0] : probed->keys[best % MAX_PROBES];
        probed->copies[best % MAX_PROBES] = 0;
        total += best / MAX_PROBES;
    }
    return total;
}

/* False if no keys are frequent enough. Either way it uses up the sample's copies. */
static bool set_frequent_keys_aside(const struct leaf_sorter *sorter, struct probed_keys *probed,
                                    struct leaf_rest *rest) {
    u64 pivots[PIVOTS_PER_PASS] = {0};
    size_t sampled = probed->count ? take_commonest(probed, pivots) : 0, count = sorter->count;
    if (sampled <= probed->probes / ASIDE_RARITY + PIVOTS_PER_PASS * CHANCE_COPIES)
        return false;
    rest->count = rest->delivered = 0;
    for (bool pays = true; pays;) {
        u32 copies[PIVOTS_PER_PASS] = {0};
        size_t before = count;
        count = set_aside(sorter->keys, count, pivots, PIVOTS_PER_PASS, copies);
        for (int pivot = 0; pivot < PIVOTS_PER_PASS; pivot++)
            if (pivot == 0 || pivots[pivot] != pivots[0])
                note_aside(rest, (key_word)pivots[pivot], copies[pivot]);
        u32 least = UINT32_MAX;
        for (int pivot = 0; pivot < PIVOTS_PER_PASS; pivot++)
            least = copies[pivot] < least ? copies[pivot] : least;
        /* The next pivots are likely to be no more frequent than the rarest of these. */
        pays = count > 0 && count < before &&
               (size_t)least * PIVOTS_PER_PASS * ASIDE_RARITY > count &&
               rest->count + PIVOTS_PER_PASS <= MAX_ASIDE && take_commonest(probed, pivots) > 0;
    }
    rest->whole = sorter->leaf;
    rest->leaf = *sorter->leaf;
    rest->leaf.count = count;
    /* To decline would waste this work, which costs more than a network of 32-bit words does. */
    rest->leaf.may_decline &= KEY_BITS == 64;
    rest->leaf.deliver = deliver_rest;
    return true;
}

/* ---- Many keys, each with many copies ---- */

/* With linear probing. A slot holds a key's number, and is empty if that is 0: the first key needs
 * no slot, since its search ends at any empty one. */
struct key_table {
    u16 *slots;
    key_word *keys;
    u32 *copies;
    u32 count, most, shift;
    size_t collisions_left; /* so that no choice of keys takes long */
};

#define SLOT_FACTOR 0x9e3779b1U

/* The key's number, which is new if the key is. It is `most` once the table gives up. */
INLINE u32 find_key(struct key_table *table, key_word key, u32 slot) {
    for (; table->keys[table->slots[slot]] != key; slot = (slot + 1) & UINT32_MAX >> table->shift) {
        if (table->slots[slot] == 0) {
            table->keys[table->count] = key;
            table->copies[table->count] = 0;
            table->slots[slot] = (u16)table->count;
            return table->count++;
        }
        if (--table->collisions_left == 0)
            return table->most;
    }
    return table->slots[slot];
}

/* Lists the numbers of up to a batch of keys. False if the table gives up. */
INLINE bool find_keys(struct key_table *table, const key_word *keys, size_t count,
                      u16 *restrict numbers) {
    const struct key_table own = *table;
    _Alignas(VEC_BYTES) u32 slots[HASHED_BATCH];
    for (size_t at = 0; at < leaf_rounded(count); at++)
        slots[at] = key_slot(keys[at], SLOT_FACTOR, own.shift);
    _Pragma("GCC unroll 4") for (size_t at = 0; at < count; at++) {
        u32 number = own.slots[slots[at]];
        if (__builtin_expect(own.keys[number] != keys[at], 0) &&
            (number = find_key(table, keys[at], slots[at])) == own.most)
            return false;
        numbers[at] = (u16)number;
    }
    return true;
}

/* A ranking keeps every key's number. False if the table gives up. */
static bool fill_table(struct key_table *table, const struct leaf_sorter *sorter, u16 *numbers) {
    u32 *restrict copies = table->copies;
    for (size_t done = 0, part; done < sorter->count; done += part) {
        part = sorter->count - done < HASHED_BATCH ? sorter->count - done : HASHED_BATCH;
        u16 *these = sorter->ranking ? numbers + done : numbers;
        if (!find_keys(table, sorter->keys + done, part, these))
            return false;
        _Pragma("GCC unroll 8") for (size_t at = 0; at < part; at++) copies[these[at]]++;
    }
    return true;
}

/* False if too many keys differ, and then they are as they were. */
__attribute__((noinline)) static bool sort_by_hashing(const struct leaf_sorter *sorter) {
    unsigned bits = sorter->position_bits < MAX_SLOT_BITS ? sorter->position_bits : MAX_SLOT_BITS;
    size_t count = sorter->count, most = count / LEAST_HASHED_COPIES, room = leaf_rounded(most + 1);
    u16 *numbers = sorter->words;
    u32 *copies = (u32 *)(numbers + leaf_rounded(count)), *ordered_copies = copies + room;
    key_word *keys = (key_word *)(ordered_copies + room), *ordered = keys + room;
    struct key_table table = {
        (u16 *)sorter->positions, keys, copies, 1, (u32)most, 32 - bits, count / 4};
    memset(table.slots, 0, sizeof *table.slots << bits);
    keys[0] = sorter->keys[0];
    copies[0] = 0;
    if (!fill_table(&table, sorter, numbers))
        return false;

    memcpy(ordered, keys, table.count * sizeof *keys);
    KEY_NETWORK.sort(ordered, table.count);
    table.collisions_left = SIZE_MAX;
    u32 *places = copies;
    for (u32 at = 0, place = 0; at < table.count; place += ordered_copies[at++]) {
        u32 number = find_key(&table, ordered[at], key_slot(ordered[at], SLOT_FACTOR, table.shift));
        ordered_copies[at] = copies[number];
        places[number] = place;
    }
    if (!sorter->ranking) {
        deliver_copies(sorter->leaf, ordered, ordered_copies, table.count);
        return true;
    }
    u32 *restrict positions = sorter->positions;
    _Pragma("GCC unroll 4") for (u32 at = 0; at < count; at++) positions[places[numbers[at]]++] =
        at;
    deliver_positions(sorter, positions, count, NULL);
    return true;
}

#endif
