/* Users' own code: each call is checked against the declaration in its source, and made a job. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "last_error.h"
#include "user_declaration.h"

/* What a call points to. */
struct user_allocation {
    struct job_fields fields;
    struct user_heading heading; /* this and the source are the job's `code` */
    char source[];
};

akd_argument akd_buffer(akd_type type, const void *data, int64_t count) {
    return (akd_argument){.data = data, .type = type, .count = count};
}

akd_argument akd_struct_buffer(size_t struct_size, const void *data, int64_t count) {
    return (akd_argument){.data = data, .struct_size = struct_size, .count = count};
}

akd_argument akd_value(akd_type type, const void *data) {
    return (akd_argument){.data = data, .type = type, .is_value = true};
}

akd_argument akd_struct_value(size_t struct_size, const void *data) {
    return (akd_argument){.data = data, .struct_size = struct_size, .is_value = true};
}

static struct user_numbers *numbers_of(struct call *call) {
    return (struct user_numbers *)call->extras.numbers;
}

/* A text that is too long is left with no end, which user_check_heading refuses. */
static void copy_name(char *to, size_t size, const char *name) {
    memcpy(to, name, strnlen(name, size));
}

static akd_status begin(struct call *call, const void *args, enum operation operation,
                        const akd_code *code, const char *conversion, struct failure *failure) {
    TRY(check_given(code->source, "code.source", failure));
    TRY(check_given(code->name, "code.name", failure));
    size_t bytes = strlen(code->source);
    struct user_allocation *own = call->allocation = calloc(1, sizeof *own + bytes);
    if (!own)
        return fail_errno(failure, "cannot copy the source");
    call->fields = memcpy(&own->fields, args, offsetof(struct job_fields, input));
    struct user_heading *heading = &own->heading;
    memcpy(own->source, code->source, bytes);
    copy_name(heading->name, sizeof heading->name, code->name);
    copy_name(heading->conversion, sizeof heading->conversion, conversion ? conversion : "");
    copy_name(heading->file, sizeof heading->file, code->file ? code->file : "kernel.c");

    call->job = (struct job){.operation = operation,
                             .input[0] = {.type = AKD_U8, .outer = 1, .inner = 1, .stride = 1},
                             .extras = &call->extras,
                             .code.data = heading};
    call->extras = (struct job_extras){.count = USER_NUMBER_COUNT};
    *numbers_of(call) = (struct user_numbers){.source_bytes = (int64_t)bytes, .block = {256, 1, 1}};
    return user_check_heading(heading, failure);
}

/* ---- Arguments ---- */

#define WORDS(words) (words).length, (words).start

/* How the code sees elements that the dialect has no type for. */
static akd_type stand_in(akd_type type) {
    return type == AKD_F16 || type == AKD_BF16 ? AKD_U16
           : type == AKD_TIME                  ? AKD_I64
           : type == AKD_BOOL                  ? AKD_U8
                                               : type;
}

static bool is_number(akd_type type) {
    return type_is_integer(type) || type == AKD_F32 || type == AKD_F64;
}

/* An integer may become any number that holds it, and a float only a float. */
static bool convert(akd_type from, const void *value, akd_type to, void *result) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } given = {0}, made;
    memcpy(&given, value, (size_t)type_size(from));
    struct element_format format = type_format(from), target = type_format(to);
    uint64_t sign = format.kind == KIND_SIGNED ? format_sign_bit(format) : 0;
    __int128 whole = (__int128)(given.bits ^ sign) - sign;
    double real = from == AKD_F32 ? given.narrow : from == AKD_F64 ? given.wide : (double)whole;
    __int128 lowest = target.kind == KIND_SIGNED ? -(__int128)format_sign_bit(target) : 0;
    bool fits = true;
    if (to == AKD_F32) {
        made.narrow = (float)real;
        fits = isinf(made.narrow) == isinf(real);
    } else if (to == AKD_F64) {
        made.wide = real;
    } else {
        made.bits = (uint64_t)whole;
        fits =
            type_is_integer(from) && whole >= lowest && whole - lowest < (__int128)1 << target.bits;
    }
    memcpy(result, &made, (size_t)type_size(to));
    return fits;
}

static akd_status check_argument(const struct parameter *parameter, const akd_argument *given,
                                 struct failure *failure) {
    bool is_value = parameter->access == USER_VALUE;
    if (given->is_value != is_value)
        return fail(failure, AKD_BAD_TYPE, "`%.*s` must be %s", WORDS(parameter->name),
                    is_value ? "a value, and not an array" : "an array, and not a value");
    if (given->type ? !type_is_known(given->type)
                    : given->struct_size == 0 || given->struct_size > JOB_MAX_PAYLOAD_SIZE)
        return fail(failure, AKD_BAD_TYPE, "`%.*s` needs a type, or a struct_size of up to 1 MiB",
                    WORDS(parameter->name));
    akd_type type = stand_in(given->type);
    bool converts = is_value && is_number(type) && is_number(parameter->type) &&
                    (given->type == type || given->type == AKD_BOOL);
    if (parameter->type && type != stand_in(parameter->type) && !converts)
        return fail(failure, AKD_BAD_TYPE, "`%.*s` is declared as %.*s, but was given %s",
                    WORDS(parameter->name), WORDS(parameter->type_name),
                    given->type ? type_name(given->type) : "structs");
    if (!is_value && (given->count < 0 || given->count > JOB_MAX_ELEMENTS))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`%.*s` has %" PRId64 " elements, but may have from 0 to 2^40",
                    WORDS(parameter->name), given->count);
    if (!given->data && (is_value || given->count))
        return fail(failure, AKD_BAD_ARGUMENT, "`%.*s` is NULL", WORDS(parameter->name));
    if (!is_value && type && (uintptr_t)given->data % (uintptr_t)type_size(type))
        return fail(failure, AKD_BAD_ARGUMENT, "`%.*s` is not aligned to its elements",
                    WORDS(parameter->name));
    if (given->is_read_only && parameter->access & USER_WRITE)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`%.*s` is not declared const, so its array must be writable and contiguous",
                    WORDS(parameter->name));
    return AKD_OK;
}

static akd_status store_value(const struct parameter *parameter, const akd_argument *given,
                              int64_t bytes, char *to, struct failure *failure) {
    if (!parameter->type || stand_in(given->type) == stand_in(parameter->type))
        memcpy(to, given->data, (size_t)bytes);
    else if (!convert(stand_in(given->type), given->data, parameter->type, to))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "`%.*s` is declared as %.*s, which cannot hold the %s that it was given",
                    WORDS(parameter->name), WORDS(parameter->type_name), type_name(given->type));
    return AKD_OK;
}

static akd_status bind_arguments(struct call *call, const struct declaration *declaration,
                                 const akd_argument *arguments, struct failure *failure) {
    struct user_numbers *numbers = numbers_of(call);
    struct job *job = &call->job;
    struct user_heading *heading = job->code.data;
    for (int at = 0; at < declaration->count; at++) {
        const struct parameter *parameter = &declaration->parameters[at];
        const akd_argument *given = &arguments[at];
        TRY(check_argument(parameter, given, failure));
        akd_type type = parameter->type ? parameter->type : given->type;
        int64_t size = type ? type_size(type) : (int64_t)given->struct_size;
        /* With no check to compile, a source's kernels share one program. */
        bool is_checked = parameter->type && job->operation == OPERATION_USER_KERNEL;
        numbers->arguments[numbers->argument_count++] = (struct user_argument){
            parameter->access, given->is_value ? size : size * given->count, is_checked ? 0 : size};
    }
    struct user_placement placements[USER_MAX_ARGUMENTS];
    TRY(user_place_arguments(numbers, placements, failure));
    for (int at = 0; at < declaration->count; at++) {
        struct user_placement placement = placements[at];
        int64_t bytes = numbers->arguments[at].bytes;
        job->input->length = placement.input_slot == SLOT_INPUT ? bytes : job->input->length;
        if (placement.input_slot >= 0)
            job->operands[placement.input_slot].data = (void *)arguments[at].data;
        if (placement.output_slot >= 0)
            job->operands[placement.output_slot].data = (void *)arguments[at].data;
        if (placement.value_offset >= 0)
            TRY(store_value(&declaration->parameters[at], &arguments[at], bytes,
                            heading->values + placement.value_offset, failure));
    }
    return AKD_OK;
}

/* ---- The operations ---- */

static akd_status build_launch(const void *given, struct call *call, struct failure *failure) {
    static const int64_t usual_blocks[3][3] = {{256, 1, 1}, {32, 8, 1}, {16, 4, 4}};
    const akd_launch_args *args = given;
    TRY(begin(call, args, OPERATION_USER_KERNEL, &args->code, NULL, failure));
    int rank = args->rank ? args->rank : 1;
    if (rank < 1 || rank > 3)
        return fail(failure, AKD_BAD_ARGUMENT, "the range has %d axes, but may have 1, 2 or 3",
                    rank);
    bool has_block = args->block[0] || args->block[1] || args->block[2];
    for (int axis = 0; axis < 3; axis++) {
        numbers_of(call)->range[axis] = axis < rank ? args->range[axis] : 1;
        numbers_of(call)->block[axis] = !has_block          ? usual_blocks[rank - 1][axis]
                                        : args->block[axis] ? args->block[axis]
                                                            : 1;
        if (axis >= rank && args->range[axis] != 0 && args->range[axis] != 1)
            return fail(failure, AKD_BAD_ARGUMENT, "range[%d] is set, but the rank is %d", axis,
                        rank);
    }
    struct declaration kernel;
    TRY(declaration_read(args->code.source, DECLARED_KERNEL, args->code.name, &kernel, failure));
    if (args->argument_count != kernel.count)
        return fail(failure, AKD_BAD_ARGUMENT, "%s takes %d arguments, but was given %d",
                    args->code.name, kernel.count, args->argument_count);
    TRY(check_given(args->arguments, "arguments", failure));
    return bind_arguments(call, &kernel, args->arguments, failure);
}

static akd_status build_fold(const akd_fold_args *args, enum operation operation, struct call *call,
                             struct failure *failure) {
    TRY(begin(call, args, operation, &args->code, args->conversion, failure));
    struct declaration fold, conversion;
    TRY(declaration_read(args->code.source, DECLARED_OPERATOR, args->code.name, &fold, failure));
    if (args->conversion) {
        TRY(declaration_read(args->code.source, DECLARED_CONVERSION, args->conversion, &conversion,
                             failure));
        fold.parameters[USER_INPUT] = conversion.parameters[USER_INPUT];
    }
    akd_argument arguments[] = {args->input, args->output, args->output};
    if (args->initial) {
        struct parameter *initial = &fold.parameters[fold.count++];
        *initial = fold.parameters[USER_OUTPUT];
        initial->access = USER_VALUE;
        arguments[USER_INITIAL].data = args->initial;
        arguments[USER_INITIAL].is_value = true;
    }
    call->job.flags =
        flag_if(args->initial, JOB_INITIAL) | flag_if(args->exclusive, USER_EXCLUSIVE);
    return bind_arguments(call, &fold, arguments, failure);
}

static akd_status build_reduce_with(const void *args, struct call *call, struct failure *failure) {
    return build_fold(args, OPERATION_USER_REDUCE, call, failure);
}

static akd_status build_scan_with(const void *args, struct call *call, struct failure *failure) {
    return build_fold(args, OPERATION_USER_SCAN, call, failure);
}

static akd_status build_sort_with(const void *given, struct call *call, struct failure *failure) {
    const akd_sort_with_args *args = given;
    TRY(begin(call, args, OPERATION_USER_SORT, &args->code, NULL, failure));
    struct declaration sort;
    TRY(declaration_read(args->code.source, DECLARED_COMPARISON, args->code.name, &sort, failure));
    return bind_arguments(call, &sort, (akd_argument[]){args->input, args->output}, failure);
}

PUBLIC_OPERATION(launch)
PUBLIC_OPERATION_OF(reduce_with, akd_fold_args)
PUBLIC_OPERATION_OF(scan_with, akd_fold_args)
PUBLIC_OPERATION(sort_with)
