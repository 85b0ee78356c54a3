#include "composite.h"

#include "job_check.h"
#include "operations/map.h"

static bool has_failed(const struct composer *composer) {
    return composer->failure.status != AKD_OK;
}

void *composite_allocate(struct composer *composer, int64_t bytes) {
    return bytes == 0 || has_failed(composer) ? NULL : composer->allocate(composer, bytes);
}

void composite_add(struct composer *composer, struct job *part) {
    if (has_failed(composer) || job_check(part, &composer->failure) != AKD_OK)
        return;
    FOR_EACH_OUTPUT (slot, part) {
        struct operand *output = &part->operands[slot];
        if (output->data)
            continue;
        output->data = composite_allocate(composer, output->bytes);
        output->memory = MEMORY_PRIVATE;
    }
    if (!has_failed(composer) && job_output_bytes(part) > 0)
        composer->add(composer, part);
}

struct operand composite_take(struct composer *composer, struct operand input,
                              struct operand indices, void *into) {
    struct job take = {
        .operation = OPERATION_TAKE, .input = {input, indices}, .output[0].data = into};
    composite_add(composer, &take);
    return *take.output;
}

struct operand composite_map(struct composer *composer, const char *expression,
                             const struct composite_variable *variables, akd_type type,
                             int64_t length, void *into) {
    struct job_extras extras;
    struct job map;
    map_begin(&map, OPERATION_MAP, length, &extras);
    *map.output = (struct operand){.data = into, .type = type};
    for (const struct composite_variable *each = variables; each->name && !has_failed(composer);
         each++) {
        if (each->array)
            map_add_array(&map, &extras, each->name, each->array->type, each->array->data,
                          &composer->failure);
        else
            map_add_scalar(&extras, each->name, VARIABLE_WEAK, AKD_I64, (uint64_t)each->integer,
                           &composer->failure);
    }
    if (!has_failed(composer))
        map_add_expression(&extras, expression, &composer->failure);
    composite_add(composer, &map);
    return *map.output;
}
