/* What a sort moves in global memory, in widths of its key. Set AKD_TEST_THOROUGH to measure every
 * input at the full size, which takes minutes. */
#include <stdio.h>

#include "operations.h"
#include "operations/ordering.h"
#include "rig.h"

enum {
    FULL_LENGTH = 1 << 22,
    /* With a quarter of the usual fanout, so many keys take as many levels as the full length. */
    QUICK_LENGTH = 5 << 16,
    QUICK_FANOUT = 64
};

static const struct traffic_budget {
    enum operation operation;
    akd_type uniform_type, other_type;
    double widths;
} budgets[] = {
    {OPERATION_SORT, AKD_U32, AKD_F32, 7},     /* CUB moves 9 */
    {OPERATION_SORT, AKD_U64, AKD_F64, 9},     /* CUB moves 17 */
    {OPERATION_ARGSORT, AKD_U32, AKD_F32, 12}, /* CUB moves 17 */
};

static void assert_traffic(struct gpu_backend *sim, struct job job, enum input_kind kind,
                           double budget) {
    job.output[OUTPUT_INDICES].type =
        job.operation == OPERATION_ARGSORT ? AKD_U32 : job.output[OUTPUT_INDICES].type;
    double widths = rig_traffic(sim, job, kind);
    char text[128];
    snprintf(text, sizeof text, "%s of %ld x %ld x %ld %s %s: %.2f widths",
             operations[job.operation]->name, job.input->outer, job.input->length, job.input->inner,
             input_names[kind], type_name(job.input->type), widths);
    puts(text);
    ck_assert_msg(widths <= budget, "%s, and the budget is %.2f", text, budget);
}

TEST(uniform_keys_keep_to_the_budget_at_the_full_length) {
    struct gpu_backend *sim = rig_open("sim");
    assert_traffic(sim, rig_job(budgets->operation, budgets->uniform_type, 1, FULL_LENGTH),
                   INPUT_UNIFORM, budgets->widths);
    rig_close(sim);
}

TEST_EACH(every_input_keeps_to_the_budget, COUNT_OF(budgets) * INPUT_TIMED_KINDS) {
    const struct traffic_budget *budget = &budgets[_i / INPUT_TIMED_KINDS];
    enum input_kind kind = (enum input_kind)(_i % INPUT_TIMED_KINDS);
    akd_type type = kind == INPUT_UNIFORM ? budget->uniform_type : budget->other_type;
    struct gpu_backend *sim = rig_open("sim");
    int64_t length = is_thorough() ? FULL_LENGTH : QUICK_LENGTH;
    if (length == QUICK_LENGTH)
        settings_put(&sim->settings, "sort.fanout", QUICK_FANOUT);
    assert_traffic(sim, rig_job(budget->operation, type, 1, length), kind, budget->widths);
    rig_close(sim);
}

/* They are split once, and then only written. */
TEST(frequent_keys_are_not_sorted) {
    struct gpu_backend *sim = rig_open("sim");
    settings_put(&sim->settings, "sort.fanout", QUICK_FANOUT);
    assert_traffic(sim, rig_job(OPERATION_SORT, AKD_F32, 1, QUICK_LENGTH), INPUT_ALL_EQUAL, 3.5);
    rig_close(sim);
}

/* Each of three passes moves a key and its value, and no tag. */
TEST(values_are_carried_with_their_keys) {
    struct gpu_backend *sim = rig_open("sim");
    settings_put(&sim->settings, "sort.fanout", QUICK_FANOUT);
    struct job job = rig_job(OPERATION_SORT_BY_KEY, AKD_U32, 1, QUICK_LENGTH);
    job.input[SORT_PAYLOAD].item_bytes = sizeof(uint32_t);
    assert_traffic(sim, job, INPUT_UNIFORM, 13);
    rig_close(sim);
}

TEST(short_rows_are_read_once_and_written_once) {
    static const int64_t lengths[] = {3, 32, 100, 1024, 8192};
    struct gpu_backend *sim = rig_open("sim");
    for (size_t at = 0; at < COUNT_OF(lengths); at++)
        assert_traffic(sim, rig_job(OPERATION_SORT, AKD_F32, 50000 / lengths[at], lengths[at]),
                       INPUT_NORMAL, 2);

    struct job columns = rig_job(OPERATION_SORT, AKD_F32, 1, 500);
    columns.input->inner = 100;
    job_pack_strides(&columns);
    assert_traffic(sim, columns, INPUT_NORMAL, 2);
    rig_close(sim);
}
