#include "user/launches.h"

#include <string.h>

#include "user/user.h"

enum {
    /* The elements that one thread folds or merges: on a GPU, few enough that a warp's stay in its
     * cache, and on the CPU, enough to hide the cost of starting. Each is a power of two. */
    GPU_RUN = 16,
    CPU_RUN = 4096,
    INSERTION_RUN = 8,
    MAX_LEVELS = 12
};

static struct user_operand array_at(int memory, int64_t offset) {
    return (struct user_operand){.memory = memory, .bytes = offset};
}

static void add_operand(struct user_launch *launch, struct user_operand operand) {
    launch->operands[launch->operand_count++] = operand;
}

static void add_value(struct user_launch *launch, const void *value, int64_t bytes) {
    add_operand(launch, (struct user_operand){.value = value, .bytes = bytes});
}

static struct user_launch *add_launch(struct user_launches *launches, const struct job *job,
                                      const char *entry, const int64_t range[3]) {
    const int64_t *block = user_numbers(job)->block;
    int64_t across = divide_up(range[0], block[0]), down = divide_up(range[1], block[1]);
    struct user_launch *launch = &launches->list[launches->count++];
    *launch = (struct user_launch){
        .entry = entry,
        .grid = {{range[0], range[1], range[2]}, (uint32_t)across, (uint32_t)down},
        .blocks = across * down * divide_up(range[2], block[2])};
    add_value(launch, &launch->grid, sizeof launch->grid);
    return launch;
}

static akd_status list_kernel(const struct job *job, struct user_launches *launches,
                              struct failure *failure) {
    const struct user_numbers *numbers = user_numbers(job);
    struct user_placement placements[USER_MAX_ARGUMENTS];
    TRY(user_place_arguments(numbers, placements, failure));
    struct user_launch *launch = add_launch(launches, job, launches->code.entry, numbers->range);
    for (int at = 0; at < numbers->argument_count; at++) {
        struct user_argument argument = numbers->arguments[at];
        struct user_placement placement = placements[at];
        if (argument.access == USER_UPDATE)
            launches->copies[launches->copy_count++] = placement;
        if (argument.access == USER_VALUE)
            add_value(launch, launches->code.heading.values + placement.value_offset,
                      argument.bytes);
        else
            add_operand(launch, array_at(argument.access == USER_READ ? placement.input_slot
                                                                      : placement.output_slot,
                                         0));
    }
    return AKD_OK;
}

static int64_t element_count(const struct job *job) {
    struct user_argument input = user_numbers(job)->arguments[USER_INPUT];
    return input.bytes / input.element_bytes;
}

static struct user_operand take_scratch(struct user_launches *launches, const struct job *job,
                                        int64_t count) {
    struct user_operand start = array_at(MEMORY_SCRATCH, launches->scratch_bytes);
    launches->scratch_bytes += count * user_numbers(job)->arguments[USER_OUTPUT].element_bytes;
    return start;
}

static struct user_launch *add_level(struct user_launches *launches, const struct job *job,
                                     const char *entry, struct user_level level,
                                     struct user_operand totals, struct user_operand results) {
    int64_t runs = level.count ? divide_up(level.count, level.run) : 1;
    struct user_launch *launch = add_launch(launches, job, entry, (int64_t[]){runs, 1, 1});
    launch->level = level;
    add_value(launch, &launch->level, sizeof level);
    add_value(launch, launches->code.heading.values,
              user_numbers(job)->arguments[USER_OUTPUT].element_bytes);
    add_operand(launch, array_at(SLOT_INPUT, 0));
    add_operand(launch, totals);
    add_operand(launch, results);
    return launch;
}

/* See kernels/device/user/fold.h. */
static void list_fold(const struct job *job, int64_t run, struct user_launches *launches) {
    struct user_level levels[MAX_LEVELS] = {{.count = element_count(job), .run = run}};
    struct user_operand totals[MAX_LEVELS] = {array_at(MEMORY_SCRATCH, 0)};
    struct user_operand output = array_at(SLOT_OUTPUT, 0);
    uint32_t top = 0;
    for (; levels[top].count > run; top++) {
        levels[top + 1] = (struct user_level){
            .count = divide_up(levels[top].count, run), .run = run, .number = top + 1};
        totals[top + 1] = take_scratch(launches, job, levels[top + 1].count);
        add_level(launches, job, "user_akd_fold_runs", levels[top], totals[top], totals[top + 1]);
    }
    if (job->operation == OPERATION_USER_REDUCE) {
        levels[top].has_initial = job_has(job, JOB_INITIAL);
        add_level(launches, job, "user_akd_fold_runs", levels[top], totals[top], output);
        return;
    }
    struct user_operand carries = totals[0];
    for (int at = (int)top; at >= 0 && levels[0].count > 0; at--) {
        levels[at].has_initial = job_has(job, JOB_INITIAL);
        levels[at].is_exclusive = at == 0 && job_has(job, USER_EXCLUSIVE);
        struct user_operand results = at ? take_scratch(launches, job, levels[at].count) : output;
        add_operand(add_level(launches, job, "user_akd_scan_runs", levels[at], totals[at], results),
                    carries);
        carries = results;
    }
}

static struct user_launch *add_pass(struct user_launches *launches, const struct job *job,
                                    const char *entry, struct user_pass pass,
                                    struct user_operand from, struct user_operand to) {
    int64_t range[] = {divide_up(pass.count, pass.share), 1, 1};
    struct user_launch *launch = add_launch(launches, job, entry, range);
    launch->pass = pass;
    add_value(launch, &launch->pass, sizeof pass);
    add_operand(launch, from);
    add_operand(launch, to);
    return launch;
}

/* See kernels/device/user/merge_sort.h. */
static void list_sort(const struct job *job, int64_t run, struct user_launches *launches) {
    int64_t count = element_count(job);
    int merges = 0;
    while ((int64_t)INSERTION_RUN << merges < count)
        merges++;
    /* The passes alternate between these, and end in the first. */
    struct user_operand sides[] = {array_at(SLOT_OUTPUT, 0),
                                   take_scratch(launches, job, merges ? count : 0)};
    add_pass(launches, job, "user_akd_sort_runs",
             (struct user_pass){count, INSERTION_RUN, INSERTION_RUN}, array_at(SLOT_INPUT, 0),
             sides[merges % 2]);
    launches->may_fault = true;
    for (int64_t width = INSERTION_RUN; merges > 0; width *= 2, merges--)
        add_operand(add_pass(launches, job, "user_akd_merge_runs",
                             (struct user_pass){count, width, run}, sides[merges % 2],
                             sides[(merges - 1) % 2]),
                    array_at(MEMORY_FAULT, 0));
}

static void list_algorithm(const struct job *job, bool on_cpu, struct user_launches *launches) {
    (job->operation == OPERATION_USER_SORT ? list_sort : list_fold)(job, on_cpu ? CPU_RUN : GPU_RUN,
                                                                    launches);
}

akd_status user_launches_of(const struct job *job, bool on_cpu, struct user_launches *launches,
                            struct failure *failure) {
    memset(launches, 0, offsetof(struct user_launches, list));
    TRY(user_program_of(job, on_cpu, &launches->code, failure));
    if (job->operation == OPERATION_USER_KERNEL)
        return list_kernel(job, launches, failure);
    list_algorithm(job, on_cpu, launches);
    return AKD_OK;
}

int64_t user_scratch_bytes(const struct job *job, bool on_cpu) {
    struct user_launches launches;
    memset(&launches, 0, offsetof(struct user_launches, list));
    if (job->operation != OPERATION_USER_KERNEL)
        list_algorithm(job, on_cpu, &launches);
    return launches.scratch_bytes;
}

akd_status user_fail_by_fault(const struct job *job, int64_t row, struct failure *failure) {
    (void)job, (void)row;
    return fail(failure, AKD_BAD_ARGUMENT,
                "the comparison contradicts itself on this input, as `<` does on NaN");
}
