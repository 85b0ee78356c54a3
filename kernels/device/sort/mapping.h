/* A linear bin mapping cuts a range of items into equal bins, by the leading bits of their offsets
 * from its low end: bits that the whole range shares play no part. Keys outside it go to the end
 * bins. */
#ifndef AKD_DEVICE_SORT_MAPPING_H
#define AKD_DEVICE_SORT_MAPPING_H

#include "device/sort/arguments.h"
#include "device/sort/item.h"

enum {
    /* Of an offset's leading bits, enough for even bins, and few enough for an exact scale. */
    MAPPING_BITS = 20
};

INLINE item_word mapping_offset(struct sort_mapping mapping, struct item item) {
    item_key low = (item_key)mapping.low, high = (item_key)mapping.high;
    item_key above = item.key > low ? item.key : low;
    item_word offset = (item_key)((above < high ? above : high) - low);
    if (!SORT_TAGGED)
        return offset;
    u32 tag = KEY_BITS == 64 && mapping.key_weight == 1 ? 0 : item.tag;
    return offset * mapping.key_weight + tag - mapping.low_tag;
}

INLINE u32 mapping_mark(struct sort_mapping mapping, item_word offset) {
    return (u32)((item_word)(offset << mapping.shift) >> (8 * sizeof(item_word) - MAPPING_BITS));
}

INLINE u32 mapped_bin(struct sort_mapping mapping, struct item item) {
    u64 mark = mapping_mark(mapping, mapping_offset(mapping, item));
    u32 bin = (u32)(mark * mapping.scale >> 32);
    return SORT_TAGGED ? smaller(bin, (u32)mapping.last) : bin;
}

/* For a mapping that has no tags. A higher key never gets an earlier bin. */
INLINE u32 mapped_bin_of_key(struct sort_mapping mapping, item_key key) {
    mapping.key_weight = 1;
    mapping.low_tag = 0;
    return mapped_bin(mapping, item_of(key, 0));
}

/* If `tags` is not 0, tags are below it, and spread tied keys over bins where the offset has room.
 */
INLINE struct sort_mapping mapping_of(struct sort_bound low, struct sort_bound high, u32 tags,
                                      u32 bins) {
    bool with_tags = SORT_TAGGED && tags && (high.key - low.key) >> 32 == 0;
    struct sort_mapping mapping = {low.key, high.key, 1, 0, 0, 0, bins - 1};
    if (with_tags) {
        mapping.key_weight = tags;

        mapping.low_tag = (u32)low.tag;
    }
    item_word range =
        mapping_offset(mapping, item_of((item_key)high.key, with_tags ? (u32)high.tag : 0));
    range += range == 0 ? 1 : 0;
    mapping.shift = leading_zeros_64(range) - (64 - 8 * (u32)sizeof(item_word));
    mapping.scale = (u32)(((u64)bins << 32) / (mapping_mark(mapping, range) + 1));
    return mapping;
}

#endif
