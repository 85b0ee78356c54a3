#include "gpu/map/generate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEP_NAME(name, operands) [STEP_##name] = #name,
static const char *const step_names[STEP_KINDS] = {[STEP_narrow] = "narrow",
                                                   NAMED_STEPS(STEP_NAME)};
static const char *const lane_names[LANE_KINDS] = {"i64", "u64", "f32", "f64"};

static void write_format(FILE *out, struct element_format format) {
    fprintf(out, "format_of(%u, %u, %u)", format.bits, format.kind, format.fraction_bits);
}

static void write_step(FILE *out, const struct step *step, int number) {
    const char *lane = lane_names[step->lane];
    fprintf(out, "    %s v%d = ", lane_names[step->result], number);
    if (step->kind == STEP_index)
        fputs("(at", out);
    else if (step->kind == STEP_constant)
        fprintf(out, "%s(constants[%d]",
                step->lane == LANE_f64   ? "f64_of_bits"
                : step->lane == LANE_f32 ? "f32_of_bits"
                                         : "",
                number);
    else if (step->kind == STEP_load)
        fprintf(out, "unpack_%s(load_element(array_%d, places[%d], %u)", lane, (int)step->bits,
                (int)step->bits, step->format.bits);
    else if (step->kind >= STEP_exp)
        fprintf(out, "MATH_%s(%s)(", lane, step_names[step->kind]);
    else
        fprintf(out, "step_%s_%s(", step_names[step->kind], lane);
    for (int at = 0; at < step->operand_count; at++)
        fprintf(out, "%sv%d", at ? ", " : "", step->operands[at]);
    if (step->kind == STEP_load || step->kind == STEP_narrow) {
        fputs(", ", out);
        write_format(out, step->format);
    }
    fputs(");\n", out);
}

static void write_source(FILE *out, const struct expression *expression, bool has_layout) {
    fputs("#include \"device/map/prelude.h\"\n#define RESULT_FORMAT ", out);
    write_format(out, type_format(expression->type));
    fputs("\nINLINE u64 evaluate(i64 at, EACH_ARRAY(AS_PARAMETER)) {\n", out);
    fputs("    i64 places[MAP_ARRAYS] = {at, at, at, at, at, at, at, at};\n", out);
    if (has_layout)
        fprintf(out, "    place_in_arrays((u64)at, constants + %d, places);\n", expression->count);
    for (int at = 0; at < expression->count; at++)
        write_step(out, &expression->steps[at], at);
    fprintf(out, "    return pack_%s(v%d, RESULT_FORMAT);\n}\n#include \"device/map/kernels.h\"\n",
            lane_names[lane_of(expression->type)], expression->count - 1);
}

const char *generate_source(struct gpu_plan *plan, const struct expression *expression,
                            bool has_layout) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out)
        write_source(out, expression, has_layout);
    if (!out || fclose(out) != 0)
        gpu_refuse(plan, AKD_NO_MEMORY, "there is no memory to generate a kernel");
    char *source = gpu_host_memory(plan, (int64_t)length + 1);
    if (source && text)
        memcpy(source, text, length + 1);
    free(text);
    return source;
}
