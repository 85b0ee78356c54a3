/* Plans the top-k of rows that many blocks share, through a list of each row's survivors. */
#include "gpu/topk/selection.h"
#include "operations/ordering.h"

enum {
    TAG_BYTES = sizeof(u32),
    /* Tiles shrink until each multiprocessor has this many, so that all finish together... */
    LEAST_TILES = 16,
    /* ...but not below one round of loads. */
    LEAST_TILE_BYTES = 16 << 10
};

/* Its capacity is that of a block's staging buffer. */
static const struct block_size list_block = {GPU_LEAST_THREADS, 8};
/* The most that a block reads. Its start and its end each wait for memory with nothing in flight.
 */
static const struct gpu_tunable tile_tunable = {"topk.tile_kilobytes", 128, {32, 64, 128, 256}};

static struct gpu_program lists_program(const struct gpu_selection *selection) {
    return selection_program(selection, "device/topk/lists.c", list_block);
}

struct sample_plan sample_for_lists(const struct gpu_selection *selection) {
    struct sample_limits limits = {block_capacity(selection->large), selection->length,
                                   ROW_SPACING_BITS};
    return choose_sampling(selection->length, selection->job.wanted, limits, selection->seed);
}

/* Where a key and its tag fit in a u64, one sort of those orders both. */
static struct lists allocate_lists(const struct gpu_selection *selection, int64_t capacity,
                                   bool for_sorting) {
    struct gpu_plan *plan = selection->plan;

    bool paired = for_sorting && selection->key_bytes == TAG_BYTES;
    struct lists lists = {.shape = {(u32)capacity, paired ? 2 : 1}};
    lists.heads = gpu_scratch(plan, selection->rows * (int64_t)sizeof(struct list_head));
    int64_t tag_bytes = selection->rows * capacity * lists.shape.step * TAG_BYTES;
    int64_t key_bytes = paired ? 0 : selection->rows * capacity * selection->key_bytes;
    lists.tags = gpu_scratch(plan, tag_bytes);
    lists.keys = paired ? gpu_offset(lists.tags, TAG_BYTES) : gpu_scratch(plan, key_bytes);
    if (for_sorting) {
        gpu_fill(plan, lists.tags, UINT8_MAX, tag_bytes);
        gpu_fill(plan, lists.keys, UINT8_MAX, key_bytes);
    }
    return lists;
}

static int64_t tile_bytes_for(struct gpu_plan *plan, int64_t all_bytes) {
    int64_t bytes = (int64_t)gpu_tuned(plan, &tile_tunable) << 10;
    while (bytes > LEAST_TILE_BYTES &&
           all_bytes / bytes / LEAST_TILES < gpu_traits(plan)->multiprocessors)
        bytes /= 2;
    return bytes;
}

static void plan_filling(const struct gpu_selection *selection, struct lists lists) {
    const struct job *job = &selection->batch->job->job;
    u32 thread_bits = (u32)__builtin_ctz((u32)list_block.threads);
    struct row_layout layout = {.column_bits = column_bits_for(job, thread_bits)};
    layout.member_bits = thread_bits - layout.column_bits;

    int64_t row_bytes = selection->length * type_size(job->input->type);
    int64_t blocks = divide_up(row_bytes << layout.column_bits,
                               tile_bytes_for(selection->plan, selection->rows * row_bytes));
    /* Where survivors are dense, a block's share of them must fit its staging buffer. */
    int64_t stages = divide_up(lists.shape.capacity, block_capacity(list_block));
    layout = lay_leaves(selection->batch, layout, list_block.threads, larger(blocks, stages));
    struct gpu_program program = lists_program(selection);
    gpu_launch(selection->plan, &program, "fill_lists", (int64_t)layout.groups * layout.pieces,
               SELECTION_ARGUMENTS(selection), OPERAND(selection, SLOT_INPUT),
               LIST_ARGUMENTS(lists), GPU_VALUE(struct row_layout, layout));
}

struct lists plan_lists(const struct gpu_selection *selection, struct sample_plan sample,
                        bool for_sorting) {
    struct lists lists = allocate_lists(selection, sample.survivors, for_sorting);
    int64_t samples = selection->length >> sample.sampling.spacing_bits;
    bool is_small = samples <= block_capacity(selection->small) && !has_few_rows(selection);
    struct gpu_program program =
        blocks_program(selection, is_small ? selection->small : selection->large);
    gpu_launch(selection->plan, &program, "open_lists", selection->rows,
               SELECTION_ARGUMENTS(selection), OPERAND(selection, SLOT_INPUT),
               GPU_BUFFER(lists.heads), GPU_VALUE(struct sampling, sample.sampling));
    plan_filling(selection, lists);
    if (for_sorting && sample.sampling.spacing_bits)
        gpu_launch(selection->plan, &program, "repair_lists", selection->rows,
                   SELECTION_ARGUMENTS(selection), OPERAND(selection, SLOT_INPUT),
                   LIST_ARGUMENTS(lists));
    return lists;
}

/* A sub-job that sorts the first `length` keys of each list. */
static struct gpu_job sort_of(const struct gpu_selection *selection, akd_type type,
                              struct gpu_pointer keys, struct list_shape shape, int64_t length) {
    struct gpu_job sort = {
        .job = {.operation = OPERATION_SORT,
                .input[0] = {.type = type,
                             .outer = selection->rows,
                             .length = length,
                             .inner = 1,
                             .outer_stride = (int64_t)shape.capacity * shape.step,
                             .stride = shape.step,
                             .inner_stride = 1}}};
    sort.input[0] = keys;
    sort.output[0] = gpu_scratch(selection->plan, selection->rows * length * type_size(type));
    return sort;
}

static void add_payload(struct gpu_job *sort, struct gpu_pointer from, struct gpu_pointer to,
                        int64_t size) {
    sort->job.operation = OPERATION_SORT_BY_KEY;
    sort->job.input[SORT_PAYLOAD].item_bytes = size;
    sort->input[TOPK_IDS] = from;
    sort->output[SORTED_PAYLOAD] = to;
}

/* Returns the tags in their items' order, in the lists' shape. */
static struct gpu_pointer sort_items(const struct gpu_selection *selection, struct lists lists) {
    struct list_shape whole = {lists.shape.capacity, 1};
    if (lists.shape.step == 2) {
        struct gpu_job pairs = sort_of(selection, AKD_U64, lists.tags, whole, whole.capacity);
        gpu_plan_sort(selection->plan, &pairs);
        return pairs.output[0];
    }
    struct gpu_pointer moved_keys =
        gpu_scratch(selection->plan, selection->rows * whole.capacity * selection->key_bytes);
    struct gpu_job by_tag = sort_of(selection, AKD_U32, lists.tags, whole, whole.capacity);
    add_payload(&by_tag, lists.keys, moved_keys, selection->key_bytes);
    gpu_plan_sort(selection->plan, &by_tag);
    struct gpu_job by_key = sort_of(selection, AKD_U64, moved_keys, whole, whole.capacity);
    add_payload(&by_key, by_tag.output[0], lists.tags, TAG_BYTES);
    gpu_plan_sort(selection->plan, &by_key);
    return lists.tags;
}

static void plan_ranks(const struct gpu_selection *selection, struct list_shape shape,
                       struct gpu_pointer tags, u64 first, u64 end) {
    struct gpu_program program = lists_program(selection);
    gpu_launch(selection->plan, &program, "write_ranks",
               divide_up(selection->rows * (int64_t)(end - first), program.threads),
               SELECTION_ARGUMENTS(selection), OPERAND_ARGUMENTS(selection),
               GPU_VALUE(struct list_shape, shape), GPU_BUFFER(tags), GPU_VALUE(u64, first),
               GPU_VALUE(u64, end));
}

void plan_sorted_lists(const struct gpu_selection *selection, struct lists lists) {
    u32 wanted = selection->job.wanted;
    struct gpu_pointer tags = sort_items(selection, lists);
    if (selection->job.is_unsorted) {
        struct gpu_job winners = sort_of(selection, AKD_U32, tags, lists.shape, wanted);
        gpu_plan_sort(selection->plan, &winners);
        tags = winners.output[0];
        lists.shape = (struct list_shape){wanted, 1};
    }
    plan_ranks(selection, lists.shape, tags, 0, wanted);
}

void plan_padding(const struct gpu_selection *selection) {
    if (selection->job.wanted < selection->job.k)
        plan_ranks(selection, (struct list_shape){0}, (struct gpu_pointer){0},
                   selection->job.wanted, selection->job.k);
}
