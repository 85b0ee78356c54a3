/* An expression over two arrays, a scalar and a weak scalar, of any types. One that is accepted
 * must be steps that a back end can run. */
#include "fuzz.h"
#include "job_check.h"
#include "operations/map.h"

static akd_type take_type(struct input *input) {
    return (akd_type)(AKD_BOOL + take_number(input, 1) % AKD_F64);
}

static void require_sound_steps(const struct job *job) {
    struct expression expression;
    REQUIRE(map_parse(job, &expression, &(struct failure){0}) == AKD_OK);
    REQUIRE(expression.count >= 1 && expression.count <= EXPRESSION_MAX_STEPS);
    REQUIRE(expression.steps[expression.count - 1].result == lane_of(expression.type));
    for (int at = 0; at < expression.count; at++) {
        const struct step *step = &expression.steps[at];
        REQUIRE(step->kind < STEP_KINDS && step->lane < LANE_KINDS && step->result < LANE_KINDS);
        REQUIRE(step->kind != STEP_load || step->bits < 2);
        for (int operand = 0; operand < step->operand_count; operand++) {
            REQUIRE(step->operands[operand] < at);
            const struct step *source = &expression.steps[step->operands[operand]];
            bool is_condition = step->kind == STEP_select && operand == 0;
            REQUIRE(source->result == (is_condition ? LANE_i64 : step->lane));
            REQUIRE(source->is_uniform || !step->is_uniform);
        }
    }
}

static akd_status make_job(struct input input, struct job *job, struct job_extras *extras,
                           struct failure *failure) {
    static const akd_type weak_types[] = {AKD_I64, AKD_U64, AKD_F64};
    map_begin(job, OPERATION_MAP, 3, extras);
    akd_type first = take_type(&input);
    akd_type second = take_type(&input), scalar = take_type(&input);
    akd_type weak = weak_types[take_number(&input, 1) % 3];
    job->output->type = (akd_type)(take_number(&input, 1) % (AKD_F64 + 1));
    uint64_t bits = take_number(&input, 8);
    TRY(map_add_array(job, extras, "x", first, NULL, failure));
    TRY(map_add_array(job, extras, "y", second, NULL, failure));
    TRY(map_add_scalar(extras, "a", VARIABLE_SCALAR, scalar, bits, failure));
    TRY(map_add_scalar(extras, "w", VARIABLE_WEAK, weak, bits, failure));
    char *text = copy_of(input, 1);
    akd_status status = map_add_expression(extras, text, failure);
    free(text);
    return status == AKD_OK ? job_check(job, failure) : status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct job job;
    struct job_extras extras = {0};
    struct failure failure;
    if (make_job((struct input){data, size}, &job, &extras, &failure) != AKD_OK) {
        require_sentence(&failure);
        return 0;
    }
    require_sound_steps(&job);
    run_if_small(&job, size);
    return 0;
}
