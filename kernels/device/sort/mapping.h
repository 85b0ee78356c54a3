/* A linear bin mapping cuts a range of items into equal bins, by the leading bits of their offsets
 * from its low end: bits that the whole range shares play no part. */
#ifndef AKD_DEVICE_SORT_MAPPING_H
#define AKD_DEVICE_SORT_MAPPING_H

#include "device/sort/arguments.h"
#include "device/sort/item.h"

/* Of a block's counting sort. */
#define BIN_COUNT (SORT_CAPACITY / 2)
#define OFFSET_BITS (8 * (u32)sizeof(item_word))

/* A key that is below the range gets the offset of its high end. */
INLINE item_word mapping_offset(struct sort_mapping mapping, struct item item) {
    item_key range = (item_key)(mapping.high - mapping.low);
    item_key above = (item_key)(item.key - (item_key)mapping.low);
    item_word offset = above < range ? above : range;
    if (!SORT_TAGGED)
        return offset;
    u32 tag = KEY_BITS == 64 && mapping.key_weight == 1 ? 0 : item.tag;
    return offset * mapping.key_weight + tag - mapping.low_tag;
}

/* The offset as a 32-bit fraction of the least power of two that is above the range. */
INLINE u32 mapping_fraction(struct sort_mapping mapping, item_word offset) {
    return (u32)((item_word)(offset << mapping.shift) >> (OFFSET_BITS - 32));
}

/* For a mapping that has no tags: the key's bin in the high half, and its place within the bin in
 * the low. A higher key never gets an earlier place. */
INLINE u64 mapped_place(struct sort_mapping mapping, item_key key) {
    mapping.key_weight = 1;
    mapping.low_tag = 0;
    key = key > (item_key)mapping.low ? key : (item_key)mapping.low;
    return (u64)mapping_fraction(mapping, mapping_offset(mapping, item_of(key, 0))) * mapping.scale;
}

INLINE u32 mapped_bin(struct sort_mapping mapping, item_key key) {
    return (u32)(mapped_place(mapping, key) >> 32);
}

/* The lowest key that gets this place, which is not 0, or a later one. */
INLINE u64 first_key_at(struct sort_mapping mapping, u64 place) {
    item_word fraction = (item_word)((place - 1) / mapping.scale + 1);
    return mapping.low + (((fraction << (OFFSET_BITS - 32)) - 1) >> mapping.shift) + 1;
}

/* For a mapping to BIN_COUNT bins. Where a key is several bins wide, its items are spread over
 * them, by their tags or else by their threads, so that they do not queue for one counter. The rare
 * key below the range goes to the last bin, which costs its block a merge sort. */
INLINE u32 finishing_bin(struct sort_mapping mapping, struct item item) {
    u32 fraction = mapping_fraction(mapping, mapping_offset(mapping, item));
    if (!SORT_TAGGED)
        fraction += mapping_fraction(mapping, 1) / 32 * (thread_index() % 32);
    u32 bin = (u32)((u64)fraction * mapping.scale >> 32);
    return SORT_TAGGED ? smaller(bin, BIN_COUNT - 1) : bin;
}

/* If `tags` is not 0, tags are below it, and count in the offset where that has room. The last
 * bin may stay empty. */
INLINE struct sort_mapping mapping_of(struct sort_bound low, struct sort_bound high, u32 tags,
                                      u32 bins) {
    bool with_tags = SORT_TAGGED && tags && (high.key - low.key) >> 32 == 0;
    struct sort_mapping mapping = {low.key, high.key, 1, 0, 0, 0};
    if (with_tags) {
        mapping.key_weight = tags;
        mapping.low_tag = (u32)low.tag;
    }
    item_word range =
        mapping_offset(mapping, item_of((item_key)high.key, with_tags ? (u32)high.tag : 0));
    mapping.shift = leading_zeros_64(range | 1) - (64 - OFFSET_BITS);
    u32 highest = (u32)((item_word)(((range + 1) << mapping.shift) - 1) >> (OFFSET_BITS - 16));
    mapping.scale = (bins << 16) / (highest + 1);
    return mapping;
}

#endif
