/* What a block sorts, and the shared memory that it sorts in. A program that includes this defines:
 *
 *   KEY_BITS      8, 16, 32 or 64
 *   SORT_TAGGED   1 if each key comes with a u32 tag, which breaks ties: with an element's position
 *                 as its tag, any sort is stable
 *   SORT_ITEMS    items for each thread: 4, 8, 16 or 32
 *
 * THREADS must be a power of two. */
#ifndef AKD_DEVICE_SORT_ITEM_H
#define AKD_DEVICE_SORT_ITEM_H

#include "device/dialect.h"

#include "common/key.h"

#define SORT_CAPACITY (THREADS * SORT_ITEMS)

#if KEY_BITS == 64
typedef u64 item_key;
#else
typedef u32 item_key;
#endif

/* Without SORT_TAGGED, the tag is neither stored nor compared. */
struct item {
    item_key key;
    u32 tag;
};

/* A narrow key shares a word of shared memory with its tag, and a 64-bit key's tag lies apart. */
#define TAG_SHARES_WORD (SORT_TAGGED && KEY_BITS < 64)
#define TAG_LIES_APART (SORT_TAGGED && KEY_BITS == 64)

#if SORT_TAGGED || KEY_BITS == 64
typedef u64 item_word;
#else
typedef u32 item_word;
#endif

/* A slot is skipped after each round of the banks, so that threads can take items in turn, or a
 * run each, without conflicts. */
#define SORT_BANK_ROUND (128 / (u32)sizeof(item_word))
#define SORT_SLOT(at) ((at) + (at) / SORT_BANK_ROUND)

/* Holds SORT_CAPACITY items, through space_put and space_get. */
struct sort_space {
    item_word words[SORT_SLOT(SORT_CAPACITY)];
#if TAG_LIES_APART
    u32 tags[SORT_SLOT(SORT_CAPACITY)];
#endif
};

INLINE struct item item_of(item_key key, u32 tag) {
    struct item item = {key, tag};
    return item;
}

/* No item goes after it. */
INLINE struct item item_last(void) {
    return item_of(KEY_MAX, ~0U);
}

INLINE bool item_before_by_tag(struct item one, struct item other) {
#if KEY_BITS == 64
    return one.key == other.key ? one.tag < other.tag : one.key < other.key;
#else
    return ((u64)one.key << 32 | one.tag) < ((u64)other.key << 32 | other.tag);
#endif
}

INLINE bool item_before(struct item one, struct item other) {
    return SORT_TAGGED ? item_before_by_tag(one, other) : one.key < other.key;
}

INLINE struct item item_select(bool condition, struct item yes, struct item no) {
    return item_of(condition ? yes.key : no.key, condition ? yes.tag : no.tag);
}

/* A slot in two terms. In an unrolled loop the step is a constant, which costs no instruction. */
struct split_index {
    u32 base, step;
};

INLINE void slot_put(SHARED struct sort_space *space, struct split_index slot, struct item item) {
#if TAG_SHARES_WORD
    (space->words + slot.base)[slot.step] = (u64)item.key << 32 | item.tag;
#else
    (space->words + slot.base)[slot.step] = item.key;
#endif
#if TAG_LIES_APART
    (space->tags + slot.base)[slot.step] = item.tag;
#endif
}

INLINE struct item slot_get(SHARED const struct sort_space *space, struct split_index slot) {
    item_word word = (space->words + slot.base)[slot.step];
#if TAG_SHARES_WORD
    return item_of((u32)(word >> 32), (u32)word);
#elif TAG_LIES_APART
    return item_of(word, (space->tags + slot.base)[slot.step]);
#else
    return item_of(word, 0);
#endif
}

/* The step is whole rounds of the banks, or stays within the one that `at` is in. */
INLINE struct split_index slot_of(u32 at, u32 step) {
    struct split_index slot = {SORT_SLOT(at), SORT_SLOT(step)};
    return slot;
}

INLINE void space_put(SHARED struct sort_space *space, u32 at, struct item item) {
    slot_put(space, slot_of(at, 0), item);
}

INLINE struct item space_get(SHARED const struct sort_space *space, u32 at) {
    return slot_get(space, slot_of(at, 0));
}

/* The position of one of a thread's items, when all the threads take them in turn. */
INLINE u32 striped(u32 turn) {
    return turn * THREADS + thread_index();
}

/* Or each 32 threads own a stretch of a block's positions, and take them in turn. So when a block
 * is part full, whole warps rest, and the others run without a branch for each item. */
INLINE u32 stretch_start(void) {
    return thread_index() / 32 * 32 * SORT_ITEMS;
}

INLINE u32 own_position(u32 turn) {
    return stretch_start() + thread_index() % 32 + turn * 32;
}

INLINE struct split_index own_slot(u32 turn) {
    return slot_of(own_position(0), turn * 32);
}

/* Whether the position is below `count`, in a form that compares with a constant. */
INLINE bool owns_item(u32 turn, u32 count) {
    return (i32)(turn * 32) < (i32)(count - own_position(0));
}

INLINE u32 smaller(u32 one, u32 other) {
    return one < other ? one : other;
}

INLINE u32 larger(u32 one, u32 other) {
    return one > other ? one : other;
}

#endif
