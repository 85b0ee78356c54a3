/* Unique and rank of a row that has few values, by hash aggregation in thread-local tables.
 *
 * The tables use linear probing and cannot grow, since a step takes no memory. When one fills, the
 * count starts again with larger ones, or gives way to a sort. They hold elements' own bits, so the
 * two zeros, or two NaNs, are joined only where the threads' entries are.
 *
 * Integers that lie close together, as codes and dates do, are addressed by their low bits. So they
 * never collide, and share lines of the cache. */
#include <math.h>

#include "cpu/distinct/distinct.h"

enum {
    /* A shorter row is sorted in the time that clearing the tables would take. */
    LEAST_LENGTH = 1 << 13,
    /* The smallest table stays in L1, and the largest is still quicker than a sort. */
    LEAST_SLOTS = 1 << 10,
    MOST_SLOTS = 1 << 21,
    /* So sparse that few elements need a second probe, which is a mispredicted branch. */
    SLOTS_PER_ENTRY = 4,
    /* All the tables together have no more slots than the row has elements, over this. */
    ELEMENTS_PER_SLOT = 2,
    GROWTH = 8,
    /* Keys that collide more than this were chosen to, and count as a full table. */
    MOST_PROBES = 48,
    /* From this size a table is past L2, and its slots are prefetched a batch at a time. One that
     * fills has also seen enough to tell how its entries will grow. */
    LARGE_SLOTS = 1 << 16,
    BATCH = 32,
    /* Equal neighbours would wait for each other, so the smallest table's slots have several
     * counters. */
    SPREAD = 4,
    /* Elements that are sampled for their range. */
    SAMPLED = 64,
    /* Steps of about 100 µs. */
    CHUNK_LENGTH = 1 << 16,
    CLEARED_SLOTS = 1 << 15,
    STEP_ENTRIES = 1 << 13
};

struct hash_slot {
    u64 bits;
    u64 value; /* its count, which is 0 if it is empty; and at the end its result */
};

struct table_entry {
    struct hash_slot *slot;
    int64_t first, count;
};

struct hash_table {
    _Alignas(LINE_BYTES) struct hash_slot *slots;
    struct table_entry *entries;
    int64_t entry_count, elements_seen;
    int64_t first_entry; /* among all the tables' */
};

struct hash_tables {
    int64_t slot_count, chunks, entry_count;
    int table_count;
    u64 range; /* of a sample of the integers; UINT64_MAX if low bits will not serve */
    /* Once a table has filled: the least that the next ones need, and what they may well need. */
    _Atomic int64_t wanted_slots, ample_slots;
    void *memory;
    size_t bytes;
    u16 *table_of_chunk;
    /* Every table's entries, end to end, and their elements. */
    struct table_entry *entries;
    void *elements;
    struct hash_table tables[];
};

static int count_tables(const struct job *job, int threads) {
    return (int)scratch_count(divide_up(job->input->length, CHUNK_LENGTH), threads);
}

bool suits_tables(const struct job *job, int threads) {
    return job_rows(job) == 1 && !job_has(job, JOB_RAGGED) && job->input->length >= LEAST_LENGTH &&
           threads <= UINT16_MAX &&
           (job->operation == OPERATION_UNIQUE || job->rank.method != AKD_RANK_ORDINAL);
}

/* The largest tables, and a second copy of their entries. The sort of those is within the row's. */
int64_t tables_workspace(const struct job *job) {
    const int64_t slot_bytes =
        sizeof(struct hash_slot) + (2 * sizeof(struct table_entry) + sizeof(u64)) / SLOTS_PER_ENTRY;
    return suits_tables(job, 1) ? job->input->length / ELEMENTS_PER_SLOT * slot_bytes : 0;
}

/* A pass over the row. `is_small` is a constant: the row is contiguous, and its table the smallest.
 */
struct probing_pass {
    bool is_small;
    const char *input;
    i64 stride, slot_count;
    u64 multiplier;
    struct hash_slot *slots;
};

/* Multiplicative hashing. Floats often differ only in their high bits, so those are folded down. */
INLINE u64 home_of(i64 size, u64 bits, struct probing_pass pass) {
    u64 product = (size == 8 ? bits + (bits >> 32) : bits) * pass.multiplier;
    return size == 1 ? bits : product >> (64 - __builtin_ctzll((u64)pass.slot_count));
}

static bool is_direct(const struct hash_tables *tables) {
    return tables->range < (u64)tables->slot_count;
}

static bool is_small(const struct distinct *distinct) {
    return distinct->tables->slot_count == LEAST_SLOTS && distinct->job->input->stride == 1;
}

INLINE struct probing_pass pass_of(bool small, const struct distinct *distinct, i64 chunk) {
    const struct hash_tables *tables = distinct->tables;
    return (struct probing_pass){small,
                                 distinct->job->input->data,
                                 small ? 1 : distinct->job->input->stride,
                                 small ? LEAST_SLOTS : tables->slot_count,
                                 is_direct(tables) ? UINT64_MAX / (u64)tables->slot_count + 1
                                                   : UINT64_C(0x9e3779b97f4a7c15),
                                 tables->tables[tables->table_of_chunk[chunk]].slots};
}

/* Gives the end of the batch that starts there, and prefetches the next batch's slots. */
INLINE i64 begin_batch(i64 size, struct probing_pass pass, i64 start, i64 end) {
    if (pass.is_small || pass.slot_count < LARGE_SLOTS || start + 2 * BATCH > end)
        return end;
#pragma GCC unroll 8
    for (i64 at = start + BATCH; at < start + 2 * BATCH; at++)
        __builtin_prefetch(
            &pass.slots[home_of(size, load_element(pass.input, at * pass.stride, size), pass)]);
    return start + BATCH;
}

/* ---- Counting ---- */

static u64 sampled_range(const struct operand *input) {
    if (!type_is_integer(input->type))
        return UINT64_MAX;
    const u64 sign = type_format(input->type).kind == KIND_SIGNED
                         ? format_sign_bit(type_format(input->type))
                         : 0;
    u64 least = UINT64_MAX, greatest = 0;
    for (int64_t at = 0; at < SAMPLED; at++) {
        int64_t place = (input->length - 1) * at / (SAMPLED - 1) * input->stride;
        u64 key = FOR_SIZE(input->item_bytes, load_sized, input->data, place) ^ sign;
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    return greatest - least;
}

static akd_status start_clearing(struct distinct *distinct, int64_t *steps,
                                 struct failure *failure) {
    struct hash_tables *tables = distinct->tables;
    if (!tables) {
        int count = count_tables(distinct->job, distinct->cpu->backend.threads);
        int64_t chunks = divide_up(distinct->job->input->length, CHUNK_LENGTH);
        size_t bytes = sizeof *tables + (size_t)count * sizeof *tables->tables;
        tables = workspace_take(distinct->workspace, bytes + (size_t)chunks * sizeof(u16), failure);
        if (!tables)
            return AKD_NO_MEMORY;
        *tables = (struct hash_tables){LEAST_SLOTS, chunks, .table_count = count,
                                       .range = sampled_range(distinct->job->input),
                                       .table_of_chunk = (u16 *)((char *)tables + bytes)};
        distinct->tables = tables;
    }
    int64_t slots = tables->slot_count * tables->table_count;
    tables->bytes = (size_t)slots * sizeof(struct hash_slot) +
                    (size_t)slots / SLOTS_PER_ENTRY * sizeof(struct table_entry);
    struct hash_slot *memory = tables->memory =
        workspace_take(distinct->workspace, tables->bytes, failure);
    if (!memory)
        return AKD_NO_MEMORY;
    for (int at = 0; at < tables->table_count; at++)
        tables->tables[at] =
            (struct hash_table){.slots = memory + at * tables->slot_count,
                                .entries = (struct table_entry *)(memory + slots) +
                                           at * tables->slot_count / SLOTS_PER_ENTRY};
    tables->wanted_slots = 0;
    *steps = divide_up(slots, CLEARED_SLOTS);
    return AKD_OK;
}

static void clear_slots(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    const struct hash_tables *tables = distinct->tables;
    int64_t start = index * CLEARED_SLOTS,
            end = step_end(index, tables->slot_count * tables->table_count, CLEARED_SLOTS);
    memset((struct hash_slot *)tables->memory + start, 0,
           (size_t)(end - start) * sizeof(struct hash_slot));
}

static akd_status start_counting(struct distinct *distinct, int64_t *steps,
                                 struct failure *failure) {
    (void)failure;
    /* The element 0 has the first slot for its home, and must not seem to be there already. */
    for (int at = 0; at < distinct->tables->table_count; at++)
        distinct->tables->tables[at].slots->bits = 1;
    *steps = distinct->tables->chunks;
    return AKD_OK;
}

/* For an element that is not in its home slot. False if the table is full. */
static __attribute__((noinline)) bool count_by_probing(struct hash_table *table, int64_t slot_count,
                                                       u64 home, u64 bits, int64_t position) {
    for (u64 at = home; at < home + MOST_PROBES; at++) {
        struct hash_slot *slot = &table->slots[at & (u64)(slot_count - 1)];
        if (slot->value == 0) {
            if (table->entry_count == slot_count / SLOTS_PER_ENTRY)
                return false;
            table->entries[table->entry_count++] = (struct table_entry){slot, position, 0};
            slot->bits = bits;
        }
        if (slot->bits == bits) {
            slot->value++;
            return true;
        }
    }
    return false;
}

/* Gives the position at which the table filled, or `end`. */
INLINE i64 count_elements(i64 size, struct probing_pass pass, struct hash_table *table, i64 at,
                          i64 end) {
    u32 spread[LEAST_SLOTS][SPREAD];
    if (pass.is_small)
        memset(spread, 0, sizeof spread);
    while (at < end) {
        const i64 batch_end = begin_batch(size, pass, at, end);
#pragma GCC unroll 8
        for (; at < batch_end; at++) {
            prefetch_to_read(pass.input, at * pass.stride * size + READ_AHEAD_BYTES);
            u64 bits = load_element(pass.input, at * pass.stride, size);
            struct hash_slot *home = &pass.slots[home_of(size, bits, pass)];
            if (__builtin_expect(home->bits != bits, false)) {
                if (!count_by_probing(table, pass.slot_count, (u64)(home - pass.slots), bits, at))
                    return at;
            } else if (pass.is_small) {
                spread[home - pass.slots][at & (SPREAD - 1)]++;
            } else {
                home->value++;
            }
        }
    }
    for (i64 entry = 0; pass.is_small && entry < table->entry_count; entry++) {
        struct hash_slot *slot = table->entries[entry].slot;
        for (i64 lane = 0; lane < SPREAD; lane++)
            slot->value += spread[slot - pass.slots][lane];
    }
    return end;
}

/* Guesses how many values the row has, from a table that filled at that position. */
static void ask_for_slots(struct hash_tables *tables, const struct hash_table *table,
                          int64_t position, int64_t length) {
    /* At least the birthday bound: m draws from d equally likely values repeat m² / 2d times. */
    int64_t count = table->entry_count, repeats = table->elements_seen - count;
    int64_t least = count * count / (2 * repeats + 2) * SLOTS_PER_ENTRY;
    int64_t ample = GROWTH * tables->slot_count;
    /* Skewed values follow Heaps' law: their count goes on rising as a power of the position. */
    if (tables->slot_count >= LARGE_SLOTS && repeats > 2 * count) {
        const struct table_entry *earlier = &table->entries[count * 7 / 8];
        double power = fmin(log(8.0 / 7) / log((double)position / (double)earlier->first), 1);
        ample =
            (int64_t)((double)tables->slot_count * pow((double)length / (double)position, power));
    }
    tables->ample_slots = larger(ample, least);
    tables->wanted_slots = larger(least, tables->slot_count + 1);
}

static void count_chunk(struct distinct *distinct, int64_t index, int thread) {
    struct hash_tables *tables = distinct->tables;
    if (atomic_load_explicit(&tables->wanted_slots, memory_order_relaxed))
        return;
    const struct operand *input = distinct->job->input;
    tables->table_of_chunk[index] =
        (u16)scratch_index(tables->chunks, distinct->cpu->backend.threads, index, thread);
    struct hash_table *table = &tables->tables[tables->table_of_chunk[index]];
    int64_t start = index * CHUNK_LENGTH, end = step_end(index, input->length, CHUNK_LENGTH);
    int64_t reached = is_small(distinct)
                          ? FOR_SIZE(input->item_bytes, count_elements,
                                     pass_of(true, distinct, index), table, start, end)
                          : FOR_SIZE(input->item_bytes, count_elements,
                                     pass_of(false, distinct, index), table, start, end);
    table->elements_seen += reached - start;
    if (reached < end)
        ask_for_slots(tables, table, reached, input->length);
}

/* ---- Joining the tables ---- */

static void try_again(struct distinct *distinct) {
    struct hash_tables *tables = distinct->tables;
    workspace_give_back(distinct->workspace, tables->memory, tables->bytes);
    /* The sample was not like the rest. */
    if (tables->range < (u64)tables->slot_count / SLOTS_PER_ENTRY / 2)
        tables->range = UINT64_MAX;
    int64_t most =
        smaller(MOST_SLOTS, distinct->job->input->length / ELEMENTS_PER_SLOT / tables->table_count);
    int64_t wanted = tables->wanted_slots, ample = larger(wanted, tables->ample_slots);
    while (tables->slot_count < ample && 2 * tables->slot_count <= most)
        tables->slot_count *= 2;
    distinct->next = tables->slot_count >= wanted ? table_phases : sorted_phases;
}

static akd_status start_listing(struct distinct *distinct, int64_t *steps,
                                struct failure *failure) {
    struct hash_tables *tables = distinct->tables;
    if (tables->wanted_slots) {
        try_again(distinct);
        return AKD_OK;
    }
    for (int at = 0; at < tables->table_count; at++) {
        tables->tables[at].first_entry = tables->entry_count;
        tables->entry_count += tables->tables[at].entry_count;
    }
    size_t count = (size_t)tables->entry_count;
    tables->entries = workspace_take(distinct->workspace,
                                     count * (sizeof *tables->entries + sizeof(u64)), failure);
    if (!tables->entries)
        return AKD_NO_MEMORY;
    tables->elements = tables->entries + count;
    *steps = divide_up(tables->entry_count, STEP_ENTRIES);
    return AKD_OK;
}

static void list_entries(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    struct hash_tables *tables = distinct->tables;
    const struct hash_table *table = tables->tables;
    int64_t end = step_end(index, tables->entry_count, STEP_ENTRIES);
    for (int64_t at = index * STEP_ENTRIES; at < end; at++) {
        while (at >= table->first_entry + table->entry_count)
            table++;
        struct table_entry entry = table->entries[at - table->first_entry];
        entry.count = (int64_t)entry.slot->value;
        tables->entries[at] = entry;
        store_element(tables->elements, at, distinct->job->input->item_bytes,
                      canonical_bits(distinct->form, entry.slot->bits));
    }
}

static akd_status start_sort(struct distinct *distinct, int64_t *steps, struct failure *failure) {
    *steps = 0;
    const struct hash_tables *tables = distinct->tables;
    const struct job entries = {.flags = distinct->job->flags,
                                .input = {operand_vector(distinct->job->input->type,
                                                         tables->elements, tables->entry_count)}};
    return begin_sort(distinct, &entries, true, failure);
}

static u64 sorted_key(const struct distinct *distinct, int64_t place) {
    const struct operand *keys = distinct->sort.output;
    return FOR_SIZE(keys->item_bytes, load_sized, keys->data, place);
}

static const struct table_entry *sorted_entry(const struct distinct *distinct, int64_t place) {
    return &distinct->tables
                ->entries[((const u32 *)distinct->sort.output[OUTPUT_INDICES].data)[place]];
}

/* A step takes whole runs: those that start among its entries. */
static int64_t first_place_of(const struct distinct *distinct, int64_t step) {
    int64_t count = distinct->tables->entry_count, place = smaller(step * STEP_ENTRIES, count);
    while (place > 0 && place < count &&
           sorted_key(distinct, place) == sorted_key(distinct, place - 1))
        place++;
    return place;
}

static akd_status start_totals(struct distinct *distinct, int64_t *steps, struct failure *failure) {
    *steps = divide_up(distinct->tables->entry_count, STEP_ENTRIES);
    distinct->totals =
        workspace_take(distinct->workspace, (size_t)*steps * sizeof *distinct->totals, failure);
    return distinct->totals ? AKD_OK : AKD_NO_MEMORY;
}

static void total_entries(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    struct piece_totals totals = {.continues_row = true};
    int64_t start = first_place_of(distinct, index), end = first_place_of(distinct, index + 1);
    for (int64_t place = start; place < end; place++) {
        totals.runs +=
            place == start || sorted_key(distinct, place) != sorted_key(distinct, place - 1);
        totals.elements += sorted_entry(distinct, place)->count;
    }
    distinct->totals[index] = totals;
}

static akd_status start_results(struct distinct *distinct, int64_t *steps,
                                struct failure *failure) {
    (void)failure;
    *steps = divide_up(distinct->tables->entry_count, STEP_ENTRIES);
    accumulate_totals(distinct, *steps);
    return AKD_OK;
}

static void find_results(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    const struct job *job = distinct->job;
    const struct element_format format = type_format(job->input->type);
    bool is_spoilt =
        !job_has(job, JOB_SKIP_NAN) &&
        element_is_nan(sorted_key(distinct, distinct->tables->entry_count - 1), format);
    struct equal_run run = {distinct->totals[index].runs, .end = distinct->totals[index].elements};
    int64_t end = first_place_of(distinct, index + 1);
    for (int64_t place = first_place_of(distinct, index); place < end; run.number++) {
        u64 key = sorted_key(distinct, place);
        int64_t stop = place, first = INT64_MAX;
        for (run.start = run.end; stop < end && sorted_key(distinct, stop) == key; stop++) {
            run.end += sorted_entry(distinct, stop)->count;
            first = smaller(first, sorted_entry(distinct, stop)->first);
        }
        if (job->operation == OPERATION_UNIQUE)
            FOR_SIZE(job->input->item_bytes, write_value, job, key, run, first);
        u64 result = result_of(job, run, run.start, is_spoilt || element_is_nan(key, format));
        for (; place < stop; place++)
            sorted_entry(distinct, place)->slot->value = result;
    }
}

/* ---- Looking the results up ---- */

static akd_status start_look_ups(struct distinct *distinct, int64_t *steps,
                                 struct failure *failure) {
    (void)failure;
    *steps = distinct->results ? distinct->tables->chunks : 0;
    return AKD_OK;
}

/* An element that has changed since it was counted gets 0. */
static __attribute__((noinline)) u64 find_by_probing(const struct hash_slot *slots,
                                                     int64_t slot_count, u64 home, u64 bits) {
    for (u64 at = home + 1; at < home + MOST_PROBES; at++)
        if (slots[at & (u64)(slot_count - 1)].bits == bits)
            return slots[at & (u64)(slot_count - 1)].value;
    return 0;
}

INLINE void look_up(i64 result_size, i64 size, struct probing_pass pass, void *results, i64 at,
                    i64 end) {
    while (at < end) {
        const i64 batch_end = begin_batch(size, pass, at, end);
#pragma GCC unroll 4
        for (; at < batch_end; at++) {
            u64 bits = load_element(pass.input, at * pass.stride, size);
            u64 home = home_of(size, bits, pass);
            store_sized(result_size, results, at,
                        __builtin_expect(size == 1 || pass.slots[home].bits == bits, true)
                            ? pass.slots[home].value
                            : find_by_probing(pass.slots, pass.slot_count, home, bits));
        }
    }
}

/* Whether the values are consecutive integers, so that each one's number is its distance from the
 * least. */
static bool are_consecutive(const struct distinct *distinct) {
    const struct job *job = distinct->job;
    if (job->operation != OPERATION_UNIQUE || !is_direct(distinct->tables) ||
        job->input->stride != 1)
        return false;
    u64 range = sorted_key(distinct, distinct->tables->entry_count - 1) - sorted_key(distinct, 0);
    return range + 1 == (u64) * (const i64 *)job->output[UNIQUE_COUNT].data;
}

INLINE void subtract_least(i64 result_size, i64 size, const struct distinct *distinct, i64 chunk) {
    const void *restrict input = distinct->job->input->data;
    void *restrict results = distinct->results->data;
    const u64 least = sorted_key(distinct, 0);
    const i64 end = step_end(chunk, distinct->job->input->length, CHUNK_LENGTH);
#pragma GCC unroll 8
    for (i64 at = chunk * CHUNK_LENGTH; at < end; at++) {
        prefetch_to_read(input, at * size + READ_AHEAD_BYTES);
        store_sized(result_size, results, at, load_element(input, at, size) - least);
    }
}

INLINE void subtract_sized(i64 size, const struct distinct *distinct, i64 chunk) {
    FOR_SIZE(distinct->result_size, subtract_least, size, distinct, chunk);
}

INLINE void look_up_sized(i64 size, bool small, const struct distinct *distinct, i64 chunk) {
    FOR_SIZE(distinct->result_size, look_up, size, pass_of(small, distinct, chunk),
             distinct->results->data, chunk * CHUNK_LENGTH,
             step_end(chunk, distinct->job->input->length, CHUNK_LENGTH));
}

static void look_up_chunk(struct distinct *distinct, int64_t index, int thread) {
    (void)thread;
    if (are_consecutive(distinct))
        FOR_SIZE(distinct->job->input->item_bytes, subtract_sized, distinct, index);
    else if (is_small(distinct))
        FOR_SIZE(distinct->job->input->item_bytes, look_up_sized, true, distinct, index);
    else
        FOR_SIZE(distinct->job->input->item_bytes, look_up_sized, false, distinct, index);
}

const struct distinct_phase table_phases[] = {
    {start_clearing, clear_slots},   {start_counting, count_chunk},
    {start_listing, list_entries},   {start_sort, NULL},
    {start_totals, total_entries},   {start_results, find_results},
    {start_look_ups, look_up_chunk}, {0}};
