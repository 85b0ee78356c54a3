#include "cpu/sort/sorting.h"

bool region_fit(struct sorting *sorting, struct region *region, size_t bytes) {
    if (bytes <= region->bytes)
        return true;
    workspace_give_back(sorting->workspace, region->memory, region->bytes);
    *region = (struct region){workspace_take(sorting->workspace, bytes, sorting->failure), bytes};
    return region->memory != NULL;
}

i64 steps_with_scratch(struct sorting *sorting, i64 steps, size_t bytes) {
    sorting->scratch_stride = round_up(bytes, WORKSPACE_ALIGNMENT);
    sorting->scratch_by_step = steps < sorting->threads;
    size_t total = (size_t)smaller(steps, sorting->threads) * sorting->scratch_stride;
    return region_fit(sorting, &sorting->scratch, total) ? steps : -1;
}

void note_leaf(struct sorting *sorting, i64 count) {
    i64 longest = sorting->longest_leaf;
    while (count > longest &&
           !atomic_compare_exchange_weak(&sorting->longest_leaf, &longest, count))
        continue;
}

static u64 key_of(const struct sorting *sorting, u64 bits) {
    u64 keys[KEYS_SPARE_BYTES / sizeof(u64)];
    sorting->elements->encode(keys, &bits, 1, &sorting->order, false, 0);
    return keys[0] & UINT64_MAX >> (64 - 8 * sorting->element_size);
}

/* NaNs' keys lie beyond one infinity's, so clamping makes them tie, and the keys of -0 and +0 are
 * adjacent. Bools have only one zero, so `zero` is set to the key of 2, where it changes nothing.
 */
void find_ties(struct sorting *sorting) {
    u64 infinity = sorting->order.infinity, sign = (u64)1 << (8 * sorting->element_size - 1);
    /* Where the elements are not wanted, their keys are made to tie as they are read. */
    bool plain = !(infinity || sorting->order.is_bool) || !sorting->output.elements.data;
    sorting->pairs_are_keys =
        plain && sorting->tag_kind == TAG_INDEX && sorting->key_size == sizeof(u32);
    if (!has_pairs(sorting) || plain)
        return;
    bool rising = !sorting->order.flip;
    if (sorting->order.is_bool) {
        u64 of_true = key_of(sorting, 1), of_false = key_of(sorting, 0);
        sorting->ties = (struct ties){true, rising ? of_false : of_true,
                                      rising ? of_true : of_false, .zero = key_of(sorting, 2)};
        return;
    }
    u64 lowest = key_of(sorting, infinity | (rising ? sign : 0));
    u64 highest = key_of(sorting, infinity | (rising ? 0 : sign));
    sorting->ties = (struct ties){true, lowest ? lowest - 1 : 0, lowest ? highest : highest + 1,
                                  key_of(sorting, rising ? sign : 0)};
}
